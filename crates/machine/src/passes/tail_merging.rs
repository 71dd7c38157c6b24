//! Tail merging, or cross-jumping: keeps one copy of the instructions that several blocks end in.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::empty_blocks::EmptyBlockRemover;
use crate::{Block, BlockData, Edge, Framing, Function, Inst, Isa, Opcode, Operand, Place, Role, Span, Traits};

/// A block in a loop keeps its own tail if it brings more than this share of its successor's runs.
const HOT_SHARE: f32 = 0.15;

/// Blocks that have the same ending are likely to have a common tail.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ending {
    successor: Option<Block>,
    terminator: u16,
    last_inst_hash: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    ending: Ending,
    block: Block,
}

pub fn merge_tails(function: &mut Function, isa: &Isa) {
    // After a second return from `setjmp`, control comes from a place that no edge shows.
    if function.calls_returns_twice || function.forbids_merging {
        return;
    }
    let block_count = function.blocks.len();
    let mut candidates: Vec<_> = function.blocks.keys().filter_map(|block| candidate(function, isa, block)).collect();
    while candidates.len() > 1 {
        candidates.sort_unstable();
        let mut next_round = Vec::new();
        for alike in candidates.chunk_by(|a, b| a.ending == b.ending).filter(|alike| alike.len() > 1) {
            let blocks: Vec<_> = alike.iter().map(|candidate| candidate.block).collect();
            let length = common_tail_length(function, isa, &blocks);
            if length > 0 {
                split_off_tail(function, &blocks, length);
                // Some of them may go on being alike further up.
                next_round.extend(blocks.iter().filter_map(|&block| candidate(function, isa, block)));
            }
        }
        candidates = next_round;
    }
    // A block that was all tail is now empty.
    if function.blocks.len() > block_count {
        EmptyBlockRemover::default().run(function, true);
    }
}

/// What is compared: all of a block but a final jump or `UNREACHABLE`.
fn body(function: &Function, block: Block) -> &[Inst] {
    match function.insts_of(block) {
        [rest @ .., last] if matches!(last.opcode, Opcode::JUMP | Opcode::UNREACHABLE) => rest,
        all => all,
    }
}

/// An instruction's operands, without the constraints that led to their registers.
fn bare_operands(function: &Function, inst: Inst) -> impl Iterator<Item = Operand> {
    function.operands_of(inst).iter().map(|&operand| match operand.as_physical() {
        Some(register) => Operand::physical(register, Role::Use),
        None => operand,
    })
}

/// `None` if the block is to keep its tail.
fn candidate(function: &Function, isa: &Isa, block: Block) -> Option<Candidate> {
    if function.blocks[block].framing == Framing::Outside {
        return None;
    }
    let terminator = function.terminator(block).opcode;
    let successor = if terminator == Opcode::JUMP {
        Some(function.edges_of(block)[0].target)
    } else if terminator == Opcode::UNREACHABLE || isa.inst(terminator).traits.contains(Traits::EXIT) {
        None
    } else {
        return None;
    };
    if successor.is_some_and(|successor| is_too_hot(function, isa, block, successor)) {
        return None;
    }
    let last = *body(function, block).last()?;
    let mut hasher = FxHasher::default();
    last.opcode.hash(&mut hasher);
    for operand in bare_operands(function, last) {
        operand.hash(&mut hasher);
    }
    Some(Candidate { ending: Ending { successor, terminator: terminator.0, last_inst_hash: hasher.finish() }, block })
}

/// Whether one more jump on the way to the successor would cost too much.
fn is_too_hot(function: &Function, isa: &Isa, block: Block, successor: Block) -> bool {
    let frequency = function.blocks[block].place.frequency;
    if frequency <= 1.0 || function.prefers_size {
        return false;
    }
    let dispatches = isa.inst(function.terminator(successor).opcode).traits.contains(Traits::INDIRECT);
    dispatches || frequency > HOT_SHARE * function.blocks[successor].place.frequency
}

/// How many instructions at the end of their bodies the blocks can share.
fn common_tail_length(function: &Function, isa: &Isa, blocks: &[Block]) -> usize {
    let model = body(function, blocks[0]);
    let are_equal =
        |a: Inst, b: Inst| a.opcode == b.opcode && bare_operands(function, a).eq(bare_operands(function, b));
    let mut common = model.len();
    for &block in &blocks[1..] {
        let pairs = model.iter().rev().zip(body(function, block).iter().rev()).take(common);
        common = pairs.take_while(|&(&a, &b)| are_equal(a, b)).count();
    }

    // Flags cannot live from one block to the next.
    let mut length = 0;
    let mut are_flags_live = false;
    for (count, inst) in (1..=common).zip(model.iter().rev()) {
        let traits = isa.inst(inst.opcode).traits;
        are_flags_live =
            traits.contains(Traits::READS_FLAGS) || are_flags_live && !traits.contains(Traits::WRITES_FLAGS);
        if !are_flags_live {
            length = count;
        }
    }
    length
}

/// Moves the last `length` instructions of the blocks' bodies, and what follows them, to one new block.
fn split_off_tail(function: &mut Function, blocks: &[Block], length: usize) {
    let first = function.blocks[blocks[0]];
    let length = length + (first.insts.len() - body(function, blocks[0]).len());
    let start = function.insts.len();
    function.insts.extend_from_within(first.insts.end as usize - length..first.insts.end as usize);
    // The blocks may disagree about where variables are.
    for inst in &mut function.insts[start..] {
        inst.origin = function.debug_values.step_without_variables(inst.origin);
    }
    let frequency = blocks.iter().map(|&block| function.blocks[block].place.frequency).sum();
    let tail = function.blocks.push(BlockData {
        insts: Span::new(start, function.insts.len()),
        edges: first.edges,
        place: Place { frequency, label: None, ..first.place },
        ..BlockData::default()
    });
    for &block in blocks {
        let cut = function.blocks[block].insts.end as usize - length;
        function.insts[cut] = function.make(Opcode::JUMP, &[], function.insts[cut].origin);
        function.blocks[block].insts.end = cut as u32 + 1;
        function.blocks[block].edges = Span::append(&mut function.edges, [Edge::always(tail)]);
    }
}
