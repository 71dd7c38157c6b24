//! Turns a select into a branch where each turn of a loop would have to wait for its condition.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Cfg, Flags, Op, Value};

use super::{Loop, Note};
use crate::edit::{Editor, edge_to};

/// In cycles: half the cost of a wrong prediction, so that even a branch that goes at random loses nothing.
const MIN_GAIN: u32 = 8;

/// Roughly, in cycles.
fn latency(op: Op) -> u32 {
    match op {
        Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem | Binary::FDiv) => 12,
        Op::Load(_) => 5,
        Op::Binary(op) if op == Binary::Mul || op.is_float() => 3,
        Op::FCmp(_) => 3,
        Op::Address(_) | Op::Freeze => 0,
        _ => 1,
    }
}

/// The selects that give a parameter of the loop its next value, on a late condition that depends on its last.
pub(super) fn find(body: &Body, cfg: &Cfg, it: &Loop, notes: &mut [Note]) -> Vec<(Block, Value)> {
    for (bit, param) in (0..u32::BITS).zip(body.params_of(it.header)) {
        notes[param.index()].sources = 1 << bit;
    }
    let (next, mut found) = (body.args_of(body.edges[it.back]), Vec::new());
    for (block, &value) in it.blocks(cfg).flat_map(|block| body.insts_of(block).iter().map(move |it| (block, it))) {
        let (inst, operands) = (&body[value], body.operands_of(value));
        let note = |value| it.note(notes, value).unwrap_or_default();
        if let (Op::Select, &[condition, a, b]) = (inst.op, operands)
            && (inst.ty.is_int() || inst.ty.is_pointer())
            && !inst.ty.is_vector()
            && !inst.flags.contains(Flags::UNPREDICTABLE)
            && note(condition).depth >= note(a).depth.max(note(b).depth) + MIN_GAIN
            && (0..u32::BITS).zip(next).any(|(bit, &arg)| arg == value && note(condition).sources >> bit & 1 != 0)
        {
            found.push((block, value));
        }
        let inputs = operands.iter().map(|&operand| note(operand));
        let (sources, depth) = inputs.fold((0, 0), |all, it| (all.0 | it.sources, it.depth.max(all.1)));
        if sources != 0 {
            (notes[value.index()].sources, notes[value.index()].depth) = (sources, depth + latency(inst.op));
        }
    }
    found
}

pub(super) fn branch(editor: &mut Editor, block: Block, select: Value) {
    let &[condition, a, b] = editor.body.operands_of(select) else { unreachable!("a select has three operands") };
    let sides = [editor.new_block(&[]), editor.new_block(&[])];
    let rest = editor.cut(block, select);
    editor.branch(condition, edge_to(sides[0]), edge_to(sides[1]));
    let done = editor.resume(rest, select);
    for (side, chosen) in sides.into_iter().zip([a, b]) {
        editor.open(side);
        editor.jump_with(done, chosen);
    }
}
