//! Tail merging, or cross-jumping: keeps one copy of the instructions that several blocks end in.

use std::hash::{Hash, Hasher};

use cranelift_entity::EntityRef;
use dagr_containers::refill;
use rustc_hash::FxHasher;

use super::empty_blocks::EmptyBlockRemover;
use crate::{Block, BlockData, Edge, Framing, Function, Inst, Isa, Opcode, Operand, Place, Role, Span, Traits};

/// A block in a loop keeps its own tail if it brings more than this share of its successor's runs.
const HOT_SHARE: f32 = 0.15;
/// To share a branch takes a new jump, so the tail must be this long, or else the whole block.
const MIN_BRANCH_TAIL: usize = 3;
const MAX_ROUNDS: usize = 8;

/// Blocks that have the same ending are likely to have a common tail.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ending {
    successors: [Option<Block>; 2],
    terminator: u16,
    has_frame: bool,
    /// Of the shortest tail that is worth merging.
    hash: u64,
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
    let mut entries = Vec::new();
    let mut first_new = 0;
    // Once blocks have become one, their predecessors may end alike too.
    for _ in 0..MAX_ROUNDS {
        refill(&mut entries, function.blocks.len(), 0u32);
        for block in function.blocks.keys() {
            for edge in function.edges_of(block) {
                entries[edge.target.index()] += 1;
            }
        }
        let may_be_alike = |&block: &Block| {
            let edges = function.edges_of(block);
            edges.iter().all(|edge| entries[edge.target.index()] > 1)
                && (first_new == 0 || edges.iter().any(|edge| edge.target.index() >= first_new))
        };
        let candidates =
            function.blocks.keys().filter(may_be_alike).filter_map(|block| candidate(function, isa, block));
        let candidates = candidates.collect();
        first_new = function.blocks.len();
        if !merge_alike(function, isa, candidates) {
            break;
        }
        EmptyBlockRemover::default().run(function, true);
    }
}

/// Tells whether a block was all tail, and is now empty.
fn merge_alike(function: &mut Function, isa: &Isa, mut candidates: Vec<Candidate>) -> bool {
    let mut has_emptied = false;
    while candidates.len() > 1 {
        candidates.sort_unstable();
        let mut remaining = Vec::new();
        for alike in candidates.chunk_by(|a, b| a.ending == b.ending).filter(|alike| alike.len() > 1) {
            let blocks: Vec<_> = alike.iter().map(|candidate| candidate.block).collect();
            let length = common_tail_length(function, isa, &blocks);
            if length > 0 {
                has_emptied |= blocks.iter().any(|&block| body(function, block).len() == length);
                split_off_tail(function, &blocks, length);
                // Some of them may go on being alike further up.
                remaining.extend(blocks.iter().filter_map(|&block| candidate(function, isa, block)));
            }
        }
        candidates = remaining;
    }
    has_emptied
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
    let terminator = function.terminator(block).opcode;
    let traits = isa.inst(terminator).traits;
    let is_branch = traits.contains(Traits::BRANCH);
    if !is_branch && !matches!(terminator, Opcode::JUMP | Opcode::UNREACHABLE) && !traits.contains(Traits::EXIT) {
        return None;
    }
    let edges = function.edges_of(block);
    if edges.iter().any(|edge| is_too_hot(function, isa, block, edge.target)) {
        return None;
    }
    let body = body(function, block);
    let length = if is_branch { MIN_BRANCH_TAIL.min(body.len()) } else { 1 };
    let mut hasher = FxHasher::default();
    for &inst in &body[body.len().checked_sub(length)?..] {
        inst.opcode.hash(&mut hasher);
        for operand in bare_operands(function, inst) {
            operand.hash(&mut hasher);
        }
    }
    let ending = Ending {
        successors: [0, 1].map(|side| edges.get(side).map(|edge| edge.target)),
        terminator: terminator.0,
        has_frame: function.blocks[block].framing != Framing::Outside,
        hash: hasher.finish(),
    };
    Some(Candidate { ending, block })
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
        framing: if first.framing == Framing::Outside { Framing::Outside } else { Framing::Inside },
        ..BlockData::default()
    });
    for &block in blocks {
        let cut = function.blocks[block].insts.end as usize - length;
        function.insts[cut] = function.make(Opcode::JUMP, &[], function.insts[cut].origin);
        function.blocks[block].insts.end = cut as u32 + 1;
        function.blocks[block].edges = Span::append(&mut function.edges, [Edge::always(tail)]);
    }
}
