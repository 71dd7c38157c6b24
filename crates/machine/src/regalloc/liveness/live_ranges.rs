//! Builds live ranges and use positions, in one backward walk over the instructions.

use cranelift_entity::EntityRef;

use super::{Affinity, Liveness, RangeNode, ValueInfo};
use crate::regalloc::occupancy::Occupancy;
use crate::regalloc::operands::{SECOND_SOURCE, fits_slot, repeats_tied_source, virtual_register};
use crate::regalloc::point::{DEF, GAP, POINTS_PER_INST, Point, Segment, USE, first_point};
use crate::regalloc::use_position::{Need, UsePosition};
use crate::{
    Block, Constraint, Function, Inst, InstInfo, Isa, Opcode, Operand, OperandInfo, PReg, RegOperand, RegSet, Role,
    Traits, VReg,
};

/// An edge that is taken more often than this is worth keeping free of moves.
const COMMON_EDGE: f32 = 0.6;
const COMMON_EDGE_IN_LOOP: f32 = 0.2;

/// The instruction whose operands are being visited.
struct Site<'a> {
    function: &'a Function,
    isa: &'a Isa,
    info: &'a InstInfo,
    opcode: Opcode,
    block_start: Point,
    gap: Point,
    frequency: f32,
}

impl Site<'_> {
    /// Whether the use can be read from its spill slot. An instruction has one memory operand at most.
    #[inline]
    fn can_fold_reload(&self, position: usize, value: VReg, is_big_endian: bool) -> bool {
        self.info.memory_forms.first().is_some_and(|&(foldable, _)| usize::from(foldable) == position)
            && fits_slot(self.function, self.isa, self.info, position, value, is_big_endian)
    }
}

/// The positions of an instruction's uses that a definition is tied to.
#[derive(Clone, Copy, Default)]
struct TiedUses(u64);

impl TiedUses {
    #[inline]
    fn insert(&mut self, position: u8) {
        self.0 |= 1 << position;
    }

    #[inline]
    fn contains(self, position: usize) -> bool {
        position < 64 && self.0 & (1 << position) != 0
    }

    #[inline]
    fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// Makes the value live from `start`, the start of its block, to `end`. Its definition shortens this when it is
/// reached.
#[inline]
fn extend_range(values: &mut [ValueInfo], nodes: &mut Vec<RangeNode>, value: VReg, start: Point, end: Point) {
    let head = &mut values[value.index()].range;
    match nodes.get_mut(*head as usize) {
        Some(RangeNode { segment, .. }) if segment.start <= end => {
            *segment = Segment { start: segment.start.min(start), end: segment.end.max(end) };
        }
        _ => {
            nodes.push(RangeNode { segment: Segment { start, end }, next: *head });
            *head = nodes.len() as u32 - 1;
        }
    }
}

impl Liveness {
    /// During the backward walk: whether a later instruction needs the value.
    #[inline]
    pub(super) fn is_live(&self, value: VReg, point: Point) -> bool {
        let first = self.range_nodes.get(self.values[value.index()].range as usize);
        first.is_some_and(|node| node.segment.start <= point)
    }

    /// Blocks must be given last first.
    pub(super) fn build_ranges(&mut self, function: &mut Function, isa: &Isa, occupancy: &mut Occupancy, block: Block) {
        let data = function.blocks[block];
        let block_start = Segment::of_block(function, block).start;
        self.visit_live_out(function, block);
        for index in data.insts.range().rev() {
            let inst = function.insts[index];
            let info = isa.inst(inst.opcode);
            let gap = first_point(index);
            if info.traits.contains(Traits::COMMUTATIVE) {
                self.commute(&mut function.operands[inst.operands.range()], info.traits, gap);
            }
            let frequency = data.place.frequency;
            let site = Site { function, isa, info, opcode: inst.opcode, block_start, gap, frequency };
            self.visit_inst(&site, occupancy, inst);
        }
        for &param in function.params_of(block) {
            extend_range(&mut self.values, &mut self.range_nodes, param, block_start, block_start + 1);
        }
    }

    #[inline]
    fn visit_live_out(&mut self, function: &Function, block: Block) {
        let data = &function.blocks[block];
        let Segment { start, end } = Segment::of_block(function, block);
        let common = if data.place.loop_depth > 0 { COMMON_EDGE_IN_LOOP } else { COMMON_EDGE };
        for &edge in function.edges_of(block) {
            let args = function.args_of(edge);
            for &value in self.live_in.of(edge.target.index()).iter().chain(args) {
                extend_range(&mut self.values, &mut self.range_nodes, value, start, end);
            }
            for (&from, &to) in args.iter().zip(function.params_of(edge.target)) {
                let frequency = data.place.frequency * edge.probability;
                let splits_edge = data.edges.len() == 2 && edge.probability > common;
                self.affinities.push(Affinity {
                    from,
                    to,
                    frequency,
                    splits_edge,
                    is_absorbed: false,
                    edge: Some((block, edge.target)),
                });
                self.values[from.index()].target_param = to.as_u32();
            }
        }
    }

    #[inline]
    fn visit_inst(&mut self, site: &Site, occupancy: &mut Occupancy, inst: Inst) {
        let operands = site.function.operands_of(inst);
        let mut clobbers = site.info.clobbers;
        let mut tied_uses = TiedUses::default();
        for (position, &operand) in operands.iter().enumerate() {
            if let Operand::Clobbers(index) = operand {
                clobbers |= site.function.clobbers[index as usize];
            }
            let Some((value, operand)) = virtual_register(operand) else { continue };
            if operand.role.is_def() {
                if let Constraint::Tied(source) = operand.constraint {
                    tied_uses.insert(source);
                    self.visit_tie(site, operands[usize::from(source)], value, position);
                }
                self.visit_def(site, occupancy, value, operand, position);
            } else {
                let is_tied = tied_uses.contains(position)
                    || !tied_uses.is_empty() && position == SECOND_SOURCE && repeats_tied_source(site.info, operands);
                self.visit_use(site, occupancy, value, operand, position, is_tied);
            }
        }
        if !clobbers.is_empty() {
            self.visit_clobbers(site, occupancy, clobbers);
        }
    }

    #[inline]
    fn visit_clobbers(&mut self, site: &Site, occupancy: &mut Occupancy, clobbers: RegSet) {
        occupancy.clobber(clobbers, site.gap, site.info.traits.contains(Traits::CALL));
        self.written |= clobbers;
        // Inline assembly may destroy a register at any time, so no operand may be there.
        if site.opcode == Opcode::INLINE_ASM {
            for register in clobbers.iter() {
                occupancy.reserve(register, Segment { start: site.gap + USE, end: site.gap + POINTS_PER_INST });
            }
        }
    }

    /// For the definition of `to`, which is at `position` and is tied to `source`.
    fn visit_tie(&mut self, site: &Site, source: Operand, to: VReg, position: usize) {
        let (from, source) = virtual_register(source).expect("a definition is tied to a virtual register");
        let is_absorbed = site.info.traits.contains(Traits::ABSORBS_COPY);
        self.affinities.push(Affinity {
            from,
            to,
            frequency: site.frequency,
            splits_edge: false,
            is_absorbed,
            edge: None,
        });
        let target_param = self.values[to.index()].target_param;
        let info = &mut self.values[from.index()];
        info.target_param = info.target_param.min(target_param);
        // In inline assembly, only the source says which registers will do.
        if site.opcode == Opcode::INLINE_ASM {
            self.narrow_class(site, to, source, position);
        }
    }

    #[inline]
    fn visit_def(&mut self, site: &Site, occupancy: &mut Occupancy, value: VReg, operand: RegOperand, position: usize) {
        let is_early = operand.role == Role::EarlyDef || matches!(operand.constraint, Constraint::Tied(_));
        let start = site.gap + if is_early { USE } else { DEF };
        let end = site.gap + POINTS_PER_INST;
        let is_live = self.is_live(value, site.gap + DEF);
        let (at, need) = if let Constraint::Fixed(register) = operand.constraint {
            // A live-in register holds its value already while the moves of an edge are made.
            let start = if site.opcode == Opcode::LIVE_IN { site.gap } else { start };
            self.fix_register(site, occupancy, value, register, Segment { start, end });
            if !is_live {
                return;
            }
            (Segment::single(end), Need::Anywhere)
        } else {
            self.narrow_class(site, value, operand, position);
            (Segment { start, end }, Need::Register)
        };
        if is_live {
            self.range_nodes[self.values[value.index()].range as usize].segment.start = at.start;
        } else {
            extend_range(&mut self.values, &mut self.range_nodes, value, at.start, at.end);
        }
        self.use_positions.push((value, UsePosition { at, frequency: site.frequency, need, is_def: true }));
    }

    #[inline]
    fn visit_use(
        &mut self,
        site: &Site,
        occupancy: &mut Occupancy,
        value: VReg,
        operand: RegOperand,
        position: usize,
        is_tied: bool,
    ) {
        let end = site.gap + if operand.role == Role::LateUse { POINTS_PER_INST } else { USE + 1 };
        let in_inst = Segment { start: site.gap + USE, end };
        let before_inst = Segment::single(site.gap + GAP);
        let (at, need) = if let Constraint::Fixed(register) = operand.constraint {
            self.fix_register(site, occupancy, value, register, in_inst);
            (before_inst, Need::Anywhere)
        } else if is_tied {
            (before_inst, Need::Anywhere)
        } else {
            self.narrow_class(site, value, operand, position);
            let can_fold = site.can_fold_reload(position, value, self.is_big_endian);
            (in_inst, if can_fold { Need::RegisterOrSlot } else { Need::Register })
        };
        extend_range(&mut self.values, &mut self.range_nodes, value, site.block_start, at.end);
        self.use_positions.push((value, UsePosition { at, frequency: site.frequency, need, is_def: false }));
    }

    /// Reserves a register that an operand is fixed to, and makes it a hint for the value.
    #[inline]
    fn fix_register(&mut self, site: &Site, occupancy: &mut Occupancy, value: VReg, register: PReg, at: Segment) {
        occupancy.reserve(register, at);
        self.written.insert(register);
        let info = &mut self.values[value.index()];
        if site.frequency >= info.hint_frequency {
            let [first, second] = info.hints;
            info.hints = [Some(register), if first == Some(register) { second } else { first }];
            info.hint_frequency = site.frequency;
        }
    }

    #[inline]
    fn narrow_class(&mut self, site: &Site, value: VReg, operand: RegOperand, position: usize) {
        let class = match (operand.constraint, site.info.operands.get(position)) {
            (Constraint::Class(class), _) => class,
            (_, Some(OperandInfo::Reg(described))) => described.class,
            _ => return,
        };
        let current = &mut self.values[value.index()].class;
        if class != *current && site.isa.class(class).order.len() < site.isa.class(*current).order.len() {
            *current = class;
        }
        // A tail call's target must survive the epilogue, and its class says so.
        debug_assert!(site.isa.class(class).members.includes(site.isa.class(*current).members), "classes nest");
    }
}
