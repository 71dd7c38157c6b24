//! Shrink-wrapping: moves the prologue past early exits, so that a path that needs no frame makes none.
//!
//! The copies that put arguments in callee-saved registers move down with it.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::mir::frame::BASE_STACK_ALIGN;
use crate::{
    Block, BlockData, Constraint, Edge, Frame, Framing, Function, Inst, Isa, Opcode, Operand, PReg, Place, RegOperand,
    RegSet, Span, Traits,
};

/// Each way into the frame has a prologue of its own.
const MAX_PROLOGUES: usize = 2;
/// An exit that is reached both with and without the frame is copied, up to this length.
const MAX_EXIT_INSTS: usize = 4;
/// A frame that is to be probed needs no probes if it is smaller than this.
const MAX_UNPROBED_BYTES: u64 = 2048;

/// An edge from a block that has no frame to one that has.
#[derive(Clone, Copy)]
struct BorderEdge {
    from: Block,
    /// In [`Function::edges`].
    index: usize,
    target: Block,
}

/// Gives each block its [`Framing`], after allocation. Without optimization, the prologue stays in the entry block.
pub fn shrink_wrap(function: &mut Function, isa: &Isa, optimize: bool) {
    if function.frame.is_empty() {
        for block in function.blocks.values_mut() {
            block.framing = Framing::Outside;
        }
        return;
    }
    let may_sink = optimize
        && !function.calls_returns_twice
        && function.frame.has_movable_prologue()
        && !may_probe_or_realign(&function.frame);
    if !(may_sink && sink_prologue(function, isa)) {
        function.blocks[Block::ENTRY].framing = Framing::Enters;
    }
}

/// Either takes registers that are only free on entry.
fn may_probe_or_realign(frame: &Frame) -> bool {
    if frame.slots.values().any(|slot| slot.align > BASE_STACK_ALIGN) {
        return true;
    }
    let padding = u64::from(BASE_STACK_ALIGN) - 1;
    let padded_sizes = frame.slots.values().map(|slot| slot.size + padding);
    frame.is_probed && padded_sizes.sum::<u64>() + u64::from(frame.outgoing_bytes) >= MAX_UNPROBED_BYTES
}

/// A copy from a register that calls destroy to one that they preserve, in the entry block.
#[derive(Clone, Copy)]
struct SavingCopy {
    /// In [`Function::insts`].
    index: usize,
    inst: Inst,
    to: PReg,
    from: PReg,
}

/// The copies that wait for the prologue. Until then their sources stand in for their destinations.
#[derive(Default)]
struct DelayedCopies(SmallVec<[SavingCopy; 6]>);

impl DelayedCopies {
    /// `None` if the entry block needs the frame even so.
    fn find(function: &Function, isa: &Isa) -> Option<Self> {
        let callee_saved = function.frame.callee_saved;
        let mut copies = Self::default();
        for index in function.blocks[Block::ENTRY].insts.range() {
            let inst = function.insts[index];
            if inst.opcode == Opcode::COPY
                && let [Some(to), Some(from)] =
                    [0, 1].map(|position| function.operands_of(inst)[position].as_physical())
                && callee_saved.contains(to)
                && !callee_saved.contains(from)
                && copies.source_of(to).is_none()
            {
                copies.0.push(SavingCopy { index, inst, to, from });
            } else if copies.needs_frame(function, isa, inst, copies.sources()) {
                return None;
            }
        }
        Some(copies)
    }

    fn source_of(&self, register: PReg) -> Option<PReg> {
        self.0.iter().find(|copy| copy.to == register).map(|copy| copy.from)
    }

    fn sources(&self) -> RegSet {
        self.0.iter().fold(RegSet::EMPTY, |set, copy| set | RegSet::only(copy.from))
    }

    /// For a block other than the entry.
    fn block_needs_frame(&self, function: &Function, isa: &Isa, block: Block) -> bool {
        let insts = function.insts_of(block);
        let is_exit = function.edges_of(block).is_empty();
        // An exit may overwrite a source once it has no more use for it.
        let mut kept = if is_exit { RegSet::EMPTY } else { self.sources() };
        insts.iter().rev().any(|&inst| {
            if self.needs_frame(function, isa, inst, kept) {
                return true;
            }
            for register in function.operands_of(inst).iter().filter_map(|operand| operand.as_physical()) {
                if let Some(source) = self.source_of(register) {
                    kept.insert(source);
                    // A result that is written early must not share a register with a use.
                    if inst.opcode != Opcode::COPY && self.needs_frame(function, isa, inst, kept) {
                        return true;
                    }
                }
            }
            false
        })
    }

    /// It counts as a need to overwrite a register of `kept`.
    fn needs_frame(&self, function: &Function, isa: &Isa, inst: Inst, kept: RegSet) -> bool {
        let callee_saved = function.frame.callee_saved;
        let info = isa.inst(inst.opcode);
        let is_in_frame = |&operand: &Operand| match operand {
            Operand::Slot(_) | Operand::Spilled(_) | Operand::Clobbers(_) => true,
            Operand::Reg(RegOperand { reg, role, constraint }) if let Some(register) = reg.as_physical() => {
                if role.is_def() {
                    return (callee_saved | kept).contains(register);
                }
                let can_stand_in = |source| match constraint {
                    Constraint::Class(class) => isa.class(class).members.contains(source),
                    _ => inst.opcode == Opcode::COPY,
                };
                callee_saved.contains(register) && !self.source_of(register).is_some_and(can_stand_in)
            }
            _ => false,
        };
        // Inline assembly may make a call, destroy the link register, or rely on which registers it has.
        info.traits.intersects(Traits::CALL | Traits::INDIRECT | Traits::NEEDS_FRAME)
            || inst.opcode == Opcode::INLINE_ASM && (function.frame.makes_calls || !self.0.is_empty())
            || info.clobbers.intersects(callee_saved | kept)
            || function.operands_of(inst).iter().any(is_in_frame)
    }

    /// Takes the copies out of the entry block.
    fn remove(&self, function: &mut Function) {
        let insts = &mut function.blocks[Block::ENTRY].insts;
        for copy in &self.0 {
            function.insts[insts.start as usize..=copy.index].rotate_right(1);
            insts.start += 1;
        }
    }

    /// Makes instructions that run before the prologue read the sources.
    fn substitute(&self, function: &mut Function, insts: Span) {
        for index in insts.range() {
            for operand in &mut function.operands[function.insts[index].operands.range()] {
                if let Some(source) = operand.as_physical().and_then(|register| self.source_of(register))
                    && let Operand::Reg(operand) = operand
                {
                    operand.reg = source.into();
                }
            }
        }
    }
}

/// False, with nothing changed, if it does not pay.
fn sink_prologue(function: &mut Function, isa: &Isa) -> bool {
    let Some(copies) = DelayedCopies::find(function, isa) else { return false };
    let needs_frame = |block| block != Block::ENTRY && copies.block_needs_frame(function, isa, block);
    let needs: Vec<_> = function.blocks.keys().map(needs_frame).collect();
    let is_inside = reachable_from(function, &needs);
    let outside: Vec<_> = function.blocks.keys().filter(|block| !is_inside[block.index()]).collect();
    let is_exit = |block: Block| isa.inst(function.terminator(block).opcode).traits.contains(Traits::EXIT);

    let mut to_exits = Vec::new();
    let mut into_frame = Vec::new();
    for &from in &outside {
        for index in function.blocks[from].edges.range() {
            let target = function.edges[index].target;
            if !is_inside[target.index()] {
                continue;
            }
            let insts = function.insts_of(target);
            let edge = BorderEdge { from, index, target };
            if is_exit(target)
                && !needs[target.index()]
                && insts.len() <= MAX_EXIT_INSTS
                && function.can_duplicate(insts)
            {
                to_exits.push(edge);
            } else {
                into_frame.push(edge);
            }
        }
    }
    into_frame.sort_by_key(|edge| edge.target);
    let prologues = into_frame.chunk_by(|a, b| a.target == b.target);
    let has_early_exit = !to_exits.is_empty() || outside.iter().any(|&block| is_exit(block));
    if prologues.clone().count() > MAX_PROLOGUES || !has_early_exit {
        return false;
    }

    copies.remove(function);
    for block in outside {
        function.blocks[block].framing = Framing::Outside;
        copies.substitute(function, function.blocks[block].insts);
    }
    for edge in to_exits {
        add_frameless_exit(function, edge, &copies);
    }
    for edges in prologues {
        add_prologue_block(function, edges, &copies);
    }
    true
}

/// For each block, whether it is among the roots or can be reached from one.
fn reachable_from(function: &Function, is_root: &[bool]) -> Vec<bool> {
    let mut is_reached = is_root.to_vec();
    let mut worklist: Vec<_> = function.blocks.keys().filter(|block| is_root[block.index()]).collect();
    while let Some(block) = worklist.pop() {
        for edge in function.edges_of(block) {
            if !is_reached[edge.target.index()] {
                is_reached[edge.target.index()] = true;
                worklist.push(edge.target);
            }
        }
    }
    is_reached
}

/// Leads an edge to a copy of its target that has no epilogue.
fn add_frameless_exit(function: &mut Function, edge: BorderEdge, copies: &DelayedCopies) {
    let start = function.insts.len();
    function.copy_insts(function.blocks[edge.target].insts);
    let insts = Span::new(start, function.insts.len());
    copies.substitute(function, insts);
    let exit = redirect(function, &[edge], BlockData { insts, framing: Framing::Outside, ..BlockData::default() });
    let moved = function.blocks[exit].place.frequency;
    let frequency = &mut function.blocks[edge.target].place.frequency;
    *frequency = (*frequency - moved).max(f32::MIN_POSITIVE);
}

/// Leads edges that have one target through a block that makes the frame.
fn add_prologue_block(function: &mut Function, edges: &[BorderEdge], copies: &DelayedCopies) {
    let origin = function.terminator(edges[0].from).origin;
    let start = function.insts.len();
    for copy in &copies.0 {
        let operands = SmallVec::<[Operand; 3]>::from(function.operands_of(copy.inst));
        let inst = function.make(Opcode::COPY, &operands, origin);
        function.insts.push(inst);
    }
    let jump = function.make(Opcode::JUMP, &[], origin);
    function.insts.push(jump);
    let insts = Span::new(start, function.insts.len());
    let onward = Span::append(&mut function.edges, [Edge::always(edges[0].target)]);
    redirect(function, edges, BlockData { insts, edges: onward, framing: Framing::Enters, ..BlockData::default() });
}

/// Adds a block, and makes it the target of the edges.
fn redirect(function: &mut Function, edges: &[BorderEdge], data: BlockData) -> Block {
    let frequency_of =
        |edge: &BorderEdge| function.blocks[edge.from].place.frequency * function.edges[edge.index].probability;
    let place = Place { frequency: edges.iter().map(frequency_of).sum(), ..Place::default() };
    let block = function.blocks.push(BlockData { place, ..data });
    for edge in edges {
        function.edges[edge.index].target = block;
    }
    block
}
