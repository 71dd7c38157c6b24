//! Keeps one copy of the instructions that several blocks end in, after allocation.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::*;

/// A block in a loop keeps its own tail if it brings more than this share of its target's runs.
const HOT_SHARE: f32 = 0.15;

/// Tells whether it changed anything. Blocks may be left empty.
pub(crate) fn merge(function: &mut Function, isa: &Isa) -> bool {
    let count = function.blocks.len();
    let mut keys: Vec<_> = function.blocks.keys().filter_map(|block| key(function, isa, block)).collect();
    let mut next = Vec::new();
    while keys.len() > 1 {
        keys.sort_unstable();
        for alike in keys.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
            let blocks: Vec<_> = alike.iter().map(|it| it.1).collect();
            if share(function, isa, &blocks) {
                // Some of them may go on being alike further up.
                next.extend(blocks.iter().filter_map(|&block| key(function, isa, block)));
            }
        }
        keys = std::mem::take(&mut next);
    }
    function.blocks.len() > count
}

/// What could be shared: all but a jump, or a mark, at the end.
fn body(function: &Function, block: Block) -> &[Inst] {
    match function.insts_of(block) {
        [rest @ .., last] if matches!(last.opcode, Opcode::JUMP | Opcode::UNREACHABLE) => rest,
        all => all,
    }
}

/// Where a block goes, which way it ends, and a hash of its last instruction.
type Ending = (Option<Block>, u16, u64);

/// `None` if it is to keep its tail.
fn key(function: &Function, isa: &Isa, block: Block) -> Option<(Ending, Block)> {
    let (data, end) = (&function.blocks[block], function.terminator(block).opcode);
    let target = match end {
        _ if data.framing == Framing::Outside => return None,
        Opcode::JUMP => Some(function.edges_of(block)[0].target),
        _ if end == Opcode::UNREACHABLE || isa.inst(end).traits.contains(Traits::EXIT) => None,
        _ => return None,
    };
    if let Some(target) = target.filter(|_| data.place.frequency > 1.0 && !function.prefers_size) {
        let dispatches = isa.inst(function.terminator(target).opcode).traits.contains(Traits::INDIRECT);
        if dispatches || data.place.frequency > HOT_SHARE * function.blocks[target].place.frequency {
            return None;
        }
    }
    let (last, mut hasher) = (*body(function, block).last()?, FxHasher::default());
    last.opcode.hash(&mut hasher);
    function.essence(last).for_each(|operand| operand.hash(&mut hasher));
    Some(((target, end.0, hasher.finish()), block))
}

/// Moves what all the blocks end in to a new one, if that is shorter.
fn share(function: &mut Function, isa: &Isa, blocks: &[Block]) -> bool {
    let (model, first) = (body(function, blocks[0]), function.blocks[blocks[0]]);
    let common = blocks[1..].iter().fold(model.len(), |most, &block| {
        let pairs = model.iter().rev().zip(body(function, block).iter().rev()).take(most);
        pairs.take_while(|&(&a, &b)| a.opcode == b.opcode && function.essence(a).eq(function.essence(b))).count()
    });
    // Flags cannot live from one block to the next.
    let (mut length, mut needs_flags) = (0, false);
    for (count, inst) in (1..=common).zip(model.iter().rev()) {
        let traits = isa.inst(inst.opcode).traits;
        needs_flags = traits.contains(Traits::READS_FLAGS) || needs_flags && !traits.contains(Traits::WRITES_FLAGS);
        length = if needs_flags { length } else { count };
    }
    if length == 0 {
        return false;
    }
    let (ending, start) = (first.insts.len() - model.len(), function.insts.len());
    function.insts.extend_from_within(first.insts.end as usize - ending - length..first.insts.end as usize);
    function.insts[start..].iter_mut().for_each(|inst| inst.origin = function.watch.blind(inst.origin));
    let frequency = blocks.iter().map(|&block| function.blocks[block].place.frequency).sum();
    let target = function.blocks.push(BlockData {
        insts: Span::new(start, function.insts.len()),
        edges: first.edges,
        place: Place { frequency, label: None, ..first.place },
        ..BlockData::default()
    });
    for &block in blocks {
        let cut = function.blocks[block].insts.end as usize - ending - length;
        function.insts[cut] = function.make(Opcode::JUMP, &[], function.insts[cut].origin);
        let edges = Span::append(&mut function.edges, [Edge { target, args: Span::default(), probability: 1.0 }]);
        (function.blocks[block].insts.end, function.blocks[block].edges) = (cut as u32 + 1, edges);
    }
    true
}
