//! Finds where each value is live, what each mention of it needs, and what it would like to share a place with.

use cranelift_entity::EntityRef;
use dagr_ir::{Groups, refill};

use super::occupancy::Occupancy;
use super::{DEF, GAP, NONE, POINTS, Point, Segment, USE, exile};
use crate::*;

/// Liveness is values times blocks. Past this many steps for each instruction, and the allowance, the values that take
/// more than as many for each block that uses them are [exiled](exile).
const STEPS: usize = 48;
const ALLOWANCE: usize = 100_000;

/// A use or a definition.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    /// Where the value must be in a register for the mention to find it there.
    pub at: Segment,
    pub frequency: f32,
    pub need: Need,
    pub is_def: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Register,
    /// The instruction can read the slot instead.
    RegisterOrSlot,
    /// One end of a move.
    Anywhere,
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// The head of a list in [`Liveness::links`], in ascending order.
    pub ranges: u32,
    /// The index of the instruction that defines it, if that can be repeated.
    pub recipe: u32,
    /// The narrowest class that a mention asks for.
    pub class: Class,
    /// The register that an instruction fixes it to most often, then another, and how often the first.
    pub hints: [Option<PReg>; 2],
    pub hint_frequency: f32,
    block: u32,
    /// The last block in which a use was noted.
    noted: u32,
    /// The parameter that it comes from, and the one that it goes to, through tied operands.
    comes_from: u32,
    goes_to: u32,
    /// Nothing ties its definition to a parameter or to a fixed register.
    is_free: bool,
    /// The value that its definition is tied to.
    overwrites: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub segment: Segment,
    pub next: u32,
}

/// Two values with a move between them, unless they share a place.
#[derive(Clone, Copy)]
pub(super) struct Affinity {
    pub from: VReg,
    pub to: VReg,
    pub frequency: f32,
    /// The move would need a block of its own, on a common edge.
    pub splits_edge: bool,
}

#[derive(Default)]
pub(super) struct Liveness {
    pub values: Vec<Value>,
    pub links: Vec<Link>,
    /// Last first.
    pub mentions: Vec<(VReg, Mention)>,
    pub affinities: Vec<Affinity>,
    /// By block, without its parameters.
    pub live_in: Groups<VReg>,
    pub predecessors: Groups<Block>,
    pub block_of_inst: Vec<Block>,
    /// The registers that instructions name or clobber.
    pub written: RegSet,
    /// Uses outside the block that defines the value.
    exposed: Vec<(VReg, Block)>,
    exposed_by_value: Groups<Block>,
    pairs: Vec<(u32, VReg)>,
    visited: Vec<u32>,
    stack: Vec<Block>,
}

pub(super) fn block_segment(function: &Function, block: Block) -> Segment {
    let insts = function.blocks[block].insts;
    Segment { start: insts.start * POINTS, end: insts.end * POINTS }
}

#[inline]
pub(super) fn virtual_register(operand: Operand) -> Option<(VReg, RegOperand)> {
    let Operand::Reg(operand) = operand else { return None };
    Some((operand.reg.as_virtual()?, operand))
}

impl Liveness {
    /// Also reserves fixed and clobbered registers, and turns commutative operands the way that saves a copy.
    pub fn compute(&mut self, function: &mut Function, isa: &Isa, occupancy: &mut Occupancy) {
        let blocks = function.blocks.len();
        let edges = |from| function.edges_of(from).iter().map(move |edge| (edge.target.index(), from));
        self.predecessors.fill(blocks, (0..blocks).map(Block::new).flat_map(edges));
        self.reset(function, isa);
        if self.find_live_in(STEPS * function.insts.len() + ALLOWANCE).is_none() {
            let widespread = self.find_widespread(function);
            exile::run(function, isa, &widespread);
            self.reset(function, isa);
            self.find_live_in(usize::MAX);
        }
        occupancy.reset(function.insts.len(), isa.register_names.len());
        for block in function.blocks.keys().rev() {
            self.block(function, isa, occupancy, block);
        }
        occupancy.fix();
    }

    fn reset(&mut self, function: &Function, isa: &Isa) {
        let blank = |data: &VRegData| Value {
            ranges: NONE,
            recipe: NONE,
            class: data.class,
            hints: [None; 2],
            hint_frequency: 0.0,
            block: NONE,
            noted: NONE,
            comes_from: NONE,
            goes_to: NONE,
            overwrites: NONE,
            is_free: false,
        };
        self.values.clear();
        self.values.extend(function.vregs.values().map(blank));
        self.links.clear();
        self.mentions.clear();
        self.affinities.clear();
        self.written = RegSet::EMPTY;
        self.find_exposed_uses(function, isa);
        let exposed = self.exposed.iter().map(|&(value, block)| (value.index(), block));
        self.exposed_by_value.fill(self.values.len(), exposed);
        self.pairs.clear();
        refill(&mut self.visited, function.blocks.len(), NONE);
    }

    fn find_exposed_uses(&mut self, function: &Function, isa: &Isa) {
        self.exposed.clear();
        self.block_of_inst.clear();
        for (block, data) in &function.blocks {
            self.block_of_inst.resize(data.insts.end as usize, block);
            for param in function.params_of(block) {
                let value = &mut self.values[param.index()];
                (value.block, value.noted, value.comes_from) = (block.as_u32(), block.as_u32(), param.as_u32());
            }
            for index in data.insts.range() {
                let inst = function.insts[index];
                let (mut source, mut has_uses) = (NONE, false);
                let operands = function.operands_of(inst);
                // Backward, because definitions are listed first.
                for (register, operand) in operands.iter().rev().filter_map(|&operand| virtual_register(operand)) {
                    if !operand.role.is_def() {
                        self.note_use(register, block);
                        source = source.min(self.values[register.index()].comes_from);
                        has_uses = true;
                        continue;
                    }
                    let is_free = match operand.constraint {
                        Constraint::Tied(source) => virtual_register(operands[usize::from(source)])
                            .is_some_and(|it| self.values[it.0.index()].is_free),
                        constraint => matches!(constraint, Constraint::Class(_)),
                    };
                    let value = &mut self.values[register.index()];
                    (value.block, value.noted, value.is_free) = (block.as_u32(), block.as_u32(), is_free);
                    if let Constraint::Tied(tied) = operand.constraint {
                        value.comes_from = source;
                        value.overwrites = operands[usize::from(tied)].used().map_or(NONE, VReg::as_u32);
                    } else if !has_uses && can_repeat(function, isa, inst) {
                        value.recipe = index as u32;
                    }
                }
            }
            for &edge in function.edges_of(block) {
                function.args_of(edge).iter().for_each(|&arg| self.note_use(arg, block));
            }
        }
    }

    #[inline]
    fn note_use(&mut self, register: VReg, block: Block) {
        let value = &mut self.values[register.index()];
        assert!(value.block != NONE, "{register} is used before it is defined");
        if std::mem::replace(&mut value.noted, block.as_u32()) != block.as_u32() {
            self.exposed.push((register, block));
        }
    }

    /// `None` if that takes more steps than the budget.
    fn find_live_in(&mut self, mut budget: usize) -> Option<()> {
        for index in 0..self.exposed.len() {
            let register = self.exposed[index].0;
            if std::mem::replace(&mut self.values[register.index()].noted, NONE) != NONE {
                budget = self.walk_up(register, budget)?;
            }
        }
        self.live_in.fill(self.visited.len(), self.pairs.iter().map(|&(block, value)| (block as usize, value)));
        Some(())
    }

    /// From each use to the definition, so the cost is that of the answer. Gives what is left of the budget.
    #[inline]
    fn walk_up(&mut self, register: VReg, mut budget: usize) -> Option<usize> {
        self.stack.clear();
        self.visited[self.values[register.index()].block as usize] = register.as_u32();
        let mut blocks = self.exposed_by_value.of(register.index());
        loop {
            budget = budget.checked_sub(blocks.len())?;
            for &block in blocks {
                if std::mem::replace(&mut self.visited[block.index()], register.as_u32()) != register.as_u32() {
                    self.pairs.push((block.as_u32(), register));
                    self.stack.push(block);
                }
            }
            let Some(block) = self.stack.pop() else { return Some(budget) };
            blocks = self.predecessors.of(block.index());
        }
    }

    fn find_widespread(&mut self, function: &Function) -> Vec<VReg> {
        self.visited.fill(NONE);
        let is_widespread = |&value: &VReg| {
            let (uses, block) = (self.exposed_by_value.of(value.index()).len(), self.values[value.index()].block);
            self.pairs.clear();
            // What a terminator defines cannot be stored in its block.
            uses > 0
                && self.walk_up(value, STEPS * uses).is_none()
                && function
                    .operands_of(function.terminator(Block::from_u32(block)))
                    .iter()
                    .all(|it| it.defined() != Some(value))
        };
        function.vregs.keys().filter(is_widespread).collect()
    }

    /// Makes the value live from the start of its block to `end`. Its definition, when that is reached, shortens this.
    #[inline]
    fn extend(values: &mut [Value], links: &mut Vec<Link>, register: VReg, start: Point, end: Point) {
        let head = &mut values[register.index()].ranges;
        match links.get_mut(*head as usize) {
            Some(Link { segment, .. }) if segment.start <= end => {
                *segment = Segment { start: segment.start.min(start), end: segment.end.max(end) };
            }
            _ => {
                links.push(Link { segment: Segment { start, end }, next: *head });
                *head = links.len() as u32 - 1;
            }
        }
    }

    /// During the backward walk: whether a later instruction needs the value.
    #[inline]
    fn is_live(&self, register: VReg, point: Point) -> bool {
        self.links.get(self.values[register.index()].ranges as usize).is_some_and(|link| link.segment.start <= point)
    }

    fn block(&mut self, function: &mut Function, isa: &Isa, occupancy: &mut Occupancy, block: Block) {
        let (Segment { start, end }, data) = (block_segment(function, block), function.blocks[block]);
        for &edge in function.edges_of(block) {
            for &live in self.live_in.of(edge.target.index()).iter().chain(function.args_of(edge)) {
                Self::extend(&mut self.values, &mut self.links, live, start, end);
            }
            for (&from, &to) in function.args_of(edge).iter().zip(function.params_of(edge.target)) {
                let (frequency, splits_edge) =
                    (data.place.frequency * edge.probability, data.edges.len() == 2 && edge.probability > 0.2);
                self.affinities.push(Affinity { from, to, frequency, splits_edge });
                self.values[from.index()].goes_to = to.as_u32();
            }
        }
        for index in data.insts.range().rev() {
            let (inst, gap) = (function.insts[index], index as Point * POINTS);
            let info = isa.inst(inst.opcode);
            if info.traits.contains(Traits::COMMUTATIVE) {
                self.commute(&mut function.operands[inst.operands.range()], gap, info.traits.contains(Traits::INVERTS));
            }
            let operands = function.operands_of(inst);
            let (mut clobbers, mut tied) = (info.clobbers, 0u64);
            let arrives = inst.opcode == Opcode::ARRIVE;
            let site = Site { function, isa, info, block_start: start, gap, frequency: data.place.frequency, arrives };
            for (position, &operand) in operands.iter().enumerate() {
                match (operand, virtual_register(operand)) {
                    (_, Some((register, operand))) if operand.role.is_def() => {
                        if let Constraint::Tied(source) = operand.constraint {
                            tied |= 1 << source;
                            self.tie(operands[usize::from(source)], register, site.frequency);
                            // In assembly, only the source says which registers will do.
                            if let (Opcode::STATEMENT, Operand::Reg(source)) =
                                (inst.opcode, operands[usize::from(source)])
                            {
                                self.narrow(&site, register, source, position);
                            }
                        }
                        self.def(&site, occupancy, register, operand, position);
                    }
                    (_, Some((register, operand))) => {
                        let is_tied = position < 64 && tied >> position & 1 != 0
                            || tied != 0 && repeats_tied(info, operands, position);
                        self.use_(&site, occupancy, register, operand, position, is_tied);
                    }
                    (Operand::Clobbers(index), _) => clobbers |= function.clobbers[index as usize],
                    _ => {}
                }
            }
            if !clobbers.is_empty() {
                occupancy.clobber(clobbers, gap, info.traits.contains(Traits::CALL));
                self.written |= clobbers;
                // Assembly may destroy a register at any time, so no operand may be there.
                if inst.opcode == Opcode::STATEMENT {
                    clobbers
                        .iter()
                        .for_each(|it| occupancy.reserve(it, Segment { start: gap + USE, end: gap + POINTS }));
                }
            }
        }
        for &param in function.params_of(block) {
            Self::extend(&mut self.values, &mut self.links, param, start, start + 1);
        }
    }

    fn commute(&self, operands: &mut [Operand], gap: Point, inverts: bool) {
        let Some((result, RegOperand { constraint: Constraint::Tied(index), .. })) = virtual_register(operands[0])
        else {
            return;
        };
        let index = usize::from(index);
        let [Some((a, _)), Some((b, _))] = [index, index + 1].map(|index| virtual_register(operands[index])) else {
            return;
        };
        let goes_to = self.values[result.index()].goes_to;
        let is_carried = |value: VReg| goes_to != NONE && self.values[value.index()].comes_from == goes_to;
        // An operand that was made here is free to be anywhere, and one that arrived in a register is not.
        let is_freer = |a: VReg, b: VReg| {
            (self.values[b.index()].is_free || self.values[b.index()].overwrites == a.as_u32())
                && !self.values[a.index()].is_free
                && !is_carried(a)
        };
        if !self.is_live(b, gap + DEF)
            && (self.is_live(a, gap + DEF) || is_carried(b) && !is_carried(a) || is_freer(a, b))
        {
            operands.swap(index, index + 1);
            if let (true, Some(Operand::Imm(condition))) = (inverts, operands.last_mut()) {
                *condition ^= 1;
            }
        }
    }

    fn tie(&mut self, source: Operand, to: VReg, frequency: f32) {
        let (from, _) = virtual_register(source).expect("a definition is tied to a virtual register");
        self.affinities.push(Affinity { from, to, frequency, splits_edge: false });
        self.values[from.index()].goes_to = self.values[from.index()].goes_to.min(self.values[to.index()].goes_to);
    }

    #[inline]
    fn fix(&mut self, site: &Site, occupancy: &mut Occupancy, value: VReg, register: PReg, at: Segment) {
        occupancy.reserve(register, at);
        self.written.insert(register);
        let value = &mut self.values[value.index()];
        if site.frequency >= value.hint_frequency {
            let other = if value.hints[0] == Some(register) { value.hints[1] } else { value.hints[0] };
            (value.hints, value.hint_frequency) = ([Some(register), other], site.frequency);
        }
    }

    #[inline]
    fn narrow(&mut self, site: &Site, register: VReg, operand: RegOperand, position: usize) {
        let class = match (operand.constraint, site.info.operands.get(position)) {
            (Constraint::Class(class), _) | (_, Some(&OperandInfo::Reg(RegInfo { class, .. }))) => class,
            _ => return,
        };
        let current = &mut self.values[register.index()].class;
        if class != *current && site.isa.class(class).order.len() < site.isa.class(*current).order.len() {
            *current = class;
        }
        // A tail call's target must survive the epilogue, and its class says so.
        debug_assert!((site.isa.class(*current).members - site.isa.class(class).members).is_empty(), "classes nest");
    }

    #[inline]
    fn def(&mut self, site: &Site, occupancy: &mut Occupancy, register: VReg, operand: RegOperand, position: usize) {
        let is_early = operand.role == Role::EarlyDef || matches!(operand.constraint, Constraint::Tied(_));
        let mut at = Segment { start: site.gap + if is_early { USE } else { DEF }, end: site.gap + POINTS };
        let (is_live, mut need) = (self.is_live(register, site.gap + DEF), Need::Register);
        if let Constraint::Fixed(fixed) = operand.constraint {
            // What arrives is there already while the moves of an edge are made.
            self.fix(
                site,
                occupancy,
                register,
                fixed,
                Segment { start: if site.arrives { site.gap } else { at.start }, ..at },
            );
            if !is_live {
                return;
            }
            (at, need) = (Segment { start: at.end, end: at.end + 1 }, Need::Anywhere);
        } else {
            self.narrow(site, register, operand, position);
        }
        if is_live {
            self.links[self.values[register.index()].ranges as usize].segment.start = at.start;
        } else {
            Self::extend(&mut self.values, &mut self.links, register, at.start, at.end);
        }
        self.mentions.push((register, Mention { at, frequency: site.frequency, need, is_def: true }));
    }

    #[inline]
    fn use_(
        &mut self,
        site: &Site,
        occupancy: &mut Occupancy,
        register: VReg,
        operand: RegOperand,
        position: usize,
        is_tied: bool,
    ) {
        let mut at = Segment {
            start: site.gap + USE,
            end: site.gap + if operand.role == Role::LateUse { POINTS } else { USE + 1 },
        };
        let mut need = Need::Anywhere;
        if let Constraint::Fixed(fixed) = operand.constraint {
            self.fix(site, occupancy, register, fixed, at);
        } else if !is_tied {
            self.narrow(site, register, operand, position);
            need = if can_fold(site.function, site.info, position, register) {
                Need::RegisterOrSlot
            } else {
                Need::Register
            };
        }
        if need == Need::Anywhere {
            at = Segment { start: site.gap + GAP, end: site.gap + USE };
        }
        Self::extend(&mut self.values, &mut self.links, register, site.block_start, at.end);
        self.mentions.push((register, Mention { at, frequency: site.frequency, need, is_def: false }));
    }
}

/// Whether a use names the same value as the tied one just before it, and so can be read from the result's register.
pub(super) fn repeats_tied(info: &InstInfo, operands: &[Operand], position: usize) -> bool {
    matches!(
        (position, info.operands),
        (2, [OperandInfo::Reg(result), _, OperandInfo::Reg(other), ..])
            if result.constraint == Constraint::Tied(1)
                && (other.role, other.constraint) == (Role::Use, Constraint::Class(result.class))
                && operands[1].used() == operands[2].used()
    )
}

/// Whether an instruction that uses no value may run again anywhere.
#[inline]
pub(super) fn can_repeat(function: &Function, isa: &Isa, inst: Inst) -> bool {
    let traits = isa.inst(inst.opcode).traits;
    let is_constant = |&it: &Operand| matches!(it, Operand::Slot(slot) if function.frame.slots[slot].is_constant);
    traits.contains(Traits::REMATERIALIZABLE)
        || traits == Traits::LOADS && function.operands_of(inst).iter().any(is_constant)
}

/// An instruction has one memory operand at most, and must not read past the slot.
#[inline]
fn can_fold(function: &Function, info: &InstInfo, position: usize, register: VReg) -> bool {
    info.memory_forms.first().is_some_and(|form| usize::from(form.0) == position)
        && matches!(info.operands[position], OperandInfo::Reg(it) if it.bits <= 8 * u16::from(function.vregs[register].bytes))
}

/// The instruction whose operands are being visited.
struct Site<'a> {
    function: &'a Function,
    isa: &'a Isa,
    info: &'a InstInfo,
    block_start: Point,
    gap: Point,
    frequency: f32,
    arrives: bool,
}
