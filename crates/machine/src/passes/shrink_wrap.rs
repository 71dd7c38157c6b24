//! Shrink-wrapping: moves the prologue past early exits, so that a path that needs no frame makes none.

use cranelift_entity::EntityRef;

use crate::mir::frame::BASE_STACK_ALIGN;
use crate::{Block, BlockData, Edge, Frame, Framing, Function, Isa, Opcode, Operand, Place, Span, Traits};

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
        && !needs_frame(function, isa, Block::ENTRY)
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

fn needs_frame(function: &Function, isa: &Isa, block: Block) -> bool {
    let callee_saved = function.frame.callee_saved;
    let is_in_frame = |&operand: &Operand| match operand {
        Operand::Slot(_) | Operand::Spilled(_) | Operand::Clobbers(_) => true,
        _ => operand.as_physical().is_some_and(|register| callee_saved.contains(register)),
    };
    function.insts_of(block).iter().any(|&inst| {
        let info = isa.inst(inst.opcode);
        // Inline assembly may make a call, or destroy the link register.
        info.traits.intersects(Traits::CALL | Traits::INDIRECT | Traits::NEEDS_FRAME)
            || inst.opcode == Opcode::INLINE_ASM && function.frame.makes_calls
            || info.clobbers.intersects(callee_saved)
            || function.operands_of(inst).iter().any(is_in_frame)
    })
}

/// False, with nothing changed, if it does not pay.
fn sink_prologue(function: &mut Function, isa: &Isa) -> bool {
    let needs: Vec<_> = function.blocks.keys().map(|block| needs_frame(function, isa, block)).collect();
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

    for block in outside {
        function.blocks[block].framing = Framing::Outside;
    }
    for edge in to_exits {
        add_frameless_exit(function, edge);
    }
    for edges in prologues {
        add_prologue_block(function, edges);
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
fn add_frameless_exit(function: &mut Function, edge: BorderEdge) {
    let start = function.insts.len();
    function.copy_insts(function.blocks[edge.target].insts);
    let insts = Span::new(start, function.insts.len());
    redirect(function, &[edge], BlockData { insts, framing: Framing::Outside, ..BlockData::default() });
}

/// Leads edges that have one target through a block that makes the frame.
fn add_prologue_block(function: &mut Function, edges: &[BorderEdge]) {
    let jump = function.make(Opcode::JUMP, &[], function.terminator(edges[0].from).origin);
    let insts = Span::append(&mut function.insts, [jump]);
    let onward = Span::append(&mut function.edges, [Edge::always(edges[0].target)]);
    redirect(function, edges, BlockData { insts, edges: onward, framing: Framing::Enters, ..BlockData::default() });
}

/// Adds a block, and makes it the target of the edges.
fn redirect(function: &mut Function, edges: &[BorderEdge], data: BlockData) {
    let frequency_of =
        |edge: &BorderEdge| function.blocks[edge.from].place.frequency * function.edges[edge.index].probability;
    let place = Place { frequency: edges.iter().map(frequency_of).sum(), ..Place::default() };
    let block = function.blocks.push(BlockData { place, ..data });
    for edge in edges {
        function.edges[edge.index].target = block;
    }
}
