//! Select to branch: where a select's condition is on a loop-carried critical path, each iteration has to wait for it.
//! A predicted branch takes it off that path.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Cfg, Flags, Op, Value};

use super::simple_loop::{SimpleLoop, ValueInfo};
use crate::editor::{Editor, edge_to};

/// Half the cost of a misprediction, so that even a branch that goes at random loses nothing.
const MIN_GAIN_CYCLES: u32 = 8;

/// A rough latency, in cycles.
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

/// Finds the selects that should be branches, with their blocks.
pub(super) fn find_profitable(
    body: &Body,
    cfg: &Cfg,
    the_loop: &SimpleLoop,
    infos: &mut [ValueInfo],
) -> Vec<(Block, Value)> {
    for (position, param) in (0..u32::BITS).zip(body.params_of(the_loop.header)) {
        infos[param.index()].dependences = 1 << position;
    }
    let mut selects = Vec::new();
    for block in the_loop.blocks(cfg) {
        for &inst in body.insts_of(block) {
            if is_profitable(body, the_loop, infos, inst) {
                selects.push((block, inst));
            }
            let mut dependences = 0;
            let mut depth = 0;
            for &operand in body.operands_of(inst) {
                let info = the_loop.info(infos, operand).unwrap_or_default();
                dependences |= info.dependences;
                depth = depth.max(info.depth);
            }
            if dependences != 0 {
                let info = &mut infos[inst.index()];
                info.dependences = dependences;
                info.depth = depth + latency(body[inst].op);
            }
        }
    }
    selects
}

/// Whether `inst` is a select that gives a header parameter its next value, on a late condition that depends on the
/// parameter's last value.
fn is_profitable(body: &Body, the_loop: &SimpleLoop, infos: &[ValueInfo], inst: Value) -> bool {
    let (Op::Select, &[condition, if_true, if_false]) = (body[inst].op, body.operands_of(inst)) else { return false };
    let ty = body[inst].ty;
    let is_scalar_integer = (ty.is_int() || ty.is_pointer()) && !ty.is_vector();
    if !is_scalar_integer || body[inst].flags.contains(Flags::UNPREDICTABLE) {
        return false;
    }
    let info = |value| the_loop.info(infos, value).unwrap_or_default();
    let condition = info(condition);
    let is_late = condition.depth >= info(if_true).depth.max(info(if_false).depth) + MIN_GAIN_CYCLES;
    let depends_on_param = |position: u32| condition.dependences & (1 << position) != 0;
    let next_values = body.args_of(body.edges[the_loop.back_edge]);
    is_late && (0..u32::BITS).zip(next_values).any(|(position, &next)| next == inst && depends_on_param(position))
}

pub(super) fn convert(editor: &mut Editor, block: Block, select: Value) {
    let &[condition, if_true, if_false] = editor.body.operands_of(select) else {
        unreachable!("a select has three operands")
    };
    let true_block = editor.new_block(&[]);
    let false_block = editor.new_block(&[]);
    let tail = editor.split_at(block, select);
    editor.branch(condition, edge_to(true_block), edge_to(false_block));
    let join = editor.join_block(tail, select);
    editor.open(true_block);
    editor.jump_to(join, &[if_true]);
    editor.open(false_block);
    editor.jump_to(join, &[if_false]);
}
