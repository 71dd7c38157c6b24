//! Select to branch: where a select's condition is on a loop-carried critical path, each iteration has to wait for it.
//! A predicted branch takes it off that path.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Flags, Op, Value};

use crate::ScalarEvolution;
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

/// How a value follows from the parameters of its loop's header.
#[derive(Clone, Copy, Default)]
struct Path {
    /// Those that it depends on, with a bit for each.
    dependences: u32,
    /// The length in cycles of the critical path from them.
    depth: u32,
}

/// It holds the values of one loop at a time.
#[derive(Default)]
pub(super) struct CriticalPaths(Vec<Path>);

impl CriticalPaths {
    fn of(&self, scev: &ScalarEvolution, value: Value) -> Path {
        if scev.is_invariant(value) { Path::default() } else { self.0[value.index()] }
    }

    /// Appends the selects that should be branches, with their blocks.
    pub fn find_profitable(&mut self, scev: &ScalarEvolution, selects: &mut Vec<(Block, Value)>) {
        let body = scev.body;
        if self.0.len() < body.values.len() {
            self.0.resize(body.values.len(), Path::default());
        }
        for block in scev.this.blocks() {
            for (position, param) in (0..).zip(body.params_of(block)) {
                let dependences = if block == scev.this.header() { 1u32.unbounded_shl(position) } else { 0 };
                self.0[param.index()] = Path { dependences, depth: 0 };
            }
            for &inst in body.insts_of(block) {
                if self.is_profitable(scev, inst) {
                    selects.push((block, inst));
                }
                let mut path = Path::default();
                for &operand in body.operands_of(inst) {
                    let before = self.of(scev, operand);
                    path.dependences |= before.dependences;
                    path.depth = path.depth.max(before.depth);
                }
                if path.dependences != 0 {
                    path.depth += latency(body[inst].op);
                }
                self.0[inst.index()] = path;
            }
        }
    }

    /// Whether `inst` is a select that gives a header parameter its next value, on a late condition that depends on the
    /// parameter's last value.
    fn is_profitable(&self, scev: &ScalarEvolution, inst: Value) -> bool {
        let body = scev.body;
        let (Op::Select, &[condition, if_true, if_false]) = (body[inst].op, body.operands_of(inst)) else {
            return false;
        };
        let ty = body[inst].ty;
        let is_scalar_integer = (ty.is_int() || ty.is_pointer()) && !ty.is_vector();
        if !is_scalar_integer || body[inst].flags.contains(Flags::UNPREDICTABLE) {
            return false;
        }
        let [condition, if_true, if_false] = [condition, if_true, if_false].map(|value| self.of(scev, value));
        let is_late = condition.depth >= if_true.depth.max(if_false.depth) + MIN_GAIN_CYCLES;
        let depends_on_param = |position: u32| condition.dependences & (1 << position) != 0;
        let next_values = body.args_of(scev.back_edge);
        is_late && (0..u32::BITS).zip(next_values).any(|(position, &next)| next == inst && depends_on_param(position))
    }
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
