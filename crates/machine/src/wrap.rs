//! Moves the prologue past early exits, so that a path that needs no frame makes none.

use cranelift_entity::EntityRef;

use crate::*;

/// Each way into the frame has a prologue of its own.
const MAX_PROLOGUES: usize = 2;
/// An exit that is reached both with and without the frame is copied, up to this length.
const MAX_EXIT: usize = 4;
/// A larger frame may be probed or realigned, which takes registers that are only free on entry.
const MAX_BYTES: u64 = 2048;

/// Gives each block its [`Framing`], after allocation.
pub fn wrap(function: &mut Function, isa: &Isa, optimize: bool) {
    let (frame, entry) = (&function.frame, Block::new(0));
    if frame.is_bare() {
        return function.blocks.values_mut().for_each(|block| block.framing = Framing::Outside);
    }
    let is_small = || {
        let bytes = frame.slots.values().map(|slot| if slot.align > 16 { MAX_BYTES } else { slot.size + 15 });
        !frame.is_probed && frame.slots.values().all(|slot| slot.align <= 16)
            || bytes.sum::<u64>() + u64::from(frame.outgoing_bytes) < MAX_BYTES
    };
    let may_move = optimize && !function.calls_returns_twice && frame.is_plain() && !needs_frame(function, isa, entry);
    if !(may_move && is_small() && move_prologue(function, isa)) {
        function.blocks[entry].framing = Framing::Enters;
    }
}

fn needs_frame(function: &Function, isa: &Isa, block: Block) -> bool {
    function.insts_of(block).iter().any(|&inst| {
        let (info, saved) = (isa.inst(inst.opcode), function.frame.callee_saved);
        let is_in_frame = |&operand: &Operand| match operand {
            Operand::Slot(_) | Operand::Spilled(_) | Operand::Clobbers(_) => true,
            _ => operand.as_physical().is_some_and(|register| saved.contains(register)),
        };
        // Assembly may make a call, or destroy the link register.
        info.traits.intersects(Traits::CALL | Traits::INDIRECT)
            || inst.opcode == Opcode::STATEMENT && function.frame.makes_calls
            || !(info.clobbers & saved).is_empty()
            || function.operands_of(inst).iter().any(is_in_frame)
    })
}

/// False, with nothing changed, if it does not pay.
fn move_prologue(function: &mut Function, isa: &Isa) -> bool {
    let needs: Vec<_> = function.blocks.keys().map(|block| needs_frame(function, isa, block)).collect();
    let (mut inside, mut pending): (_, Vec<_>) =
        (needs.clone(), function.blocks.keys().filter(|it| needs[it.index()]).collect());
    while let Some(block) = pending.pop() {
        let targets = function.edges_of(block).iter().map(|edge| edge.target);
        pending.extend(targets.filter(|target| !std::mem::replace(&mut inside[target.index()], true)));
    }
    let is_exit = |block: Block| isa.inst(function.terminator(block).opcode).traits.contains(Traits::EXIT);
    let outside: Vec<_> = function.blocks.keys().filter(|block| !inside[block.index()]).collect();
    let borders = outside.iter().flat_map(|&block| function.blocks[block].edges.range().map(move |edge| (block, edge)));
    let (exits, mut entries): (Vec<_>, Vec<_>) =
        borders.filter(|it| inside[function.edges[it.1].target.index()]).partition(|it| {
            let target = function.edges[it.1].target;
            let insts = function.insts_of(target);
            is_exit(target) && !needs[target.index()] && insts.len() <= MAX_EXIT && function.can_duplicate(insts)
        });
    entries.sort_by_key(|it| function.edges[it.1].target);
    let entries: Vec<_> = entries.chunk_by(|a, b| function.edges[a.1].target == function.edges[b.1].target).collect();
    if entries.len() > MAX_PROLOGUES || exits.is_empty() && !outside.iter().any(|&block| is_exit(block)) {
        return false;
    }
    outside.iter().for_each(|&block| function.blocks[block].framing = Framing::Outside);
    for edges in
        exits.chunks(1).map(|it| (it, Framing::Outside)).chain(entries.into_iter().map(|it| (it, Framing::Enters)))
    {
        divert(function, edges);
    }
    true
}

/// Leads edges with one target to a new block: a copy of that exit, or a prologue.
fn divert(function: &mut Function, (edges, framing): (&[(Block, usize)], Framing)) {
    let (edge, start) = (function.edges[edges[0].1], function.insts.len());
    let frequency =
        edges.iter().map(|it| function.blocks[it.0].place.frequency * function.edges[it.1].probability).sum();
    let onward = if framing == Framing::Outside {
        function.copy_insts(function.blocks[edge.target].insts);
        Span::default()
    } else {
        let jump = function.make(Opcode::JUMP, &[], function.terminator(edges[0].0).origin);
        function.insts.push(jump);
        Span::append(&mut function.edges, [Edge { probability: 1.0, ..edge }])
    };
    let (insts, place) = (Span::new(start, function.insts.len()), Place { frequency, ..Place::default() });
    let block = function.blocks.push(BlockData { insts, edges: onward, place, framing, ..BlockData::default() });
    edges.iter().for_each(|it| function.edges[it.1].target = block);
}
