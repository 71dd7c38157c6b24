//! A loop's counters, and which of them and of its other values it still needs once its addresses are rewritten.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Flags, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::addresses::{AddressPlan, Register};
use crate::ScalarEvolution;
use crate::editor::Editor;

const MAX_COUNTERS: usize = 8;

/// A parameter of the header, to which one instruction adds an invariant for the next iteration.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Counter {
    pub param: Value,
    pub next: Value,
}

pub(super) fn find(scev: &ScalarEvolution) -> SmallVec<[Counter; MAX_COUNTERS]> {
    let body = scev.body;
    let is_counter = |&Counter { param, next }: &Counter| match (body[next].op, body.operands_of(next)) {
        (Op::Binary(Binary::Add | Binary::Sub) | Op::Address(_), &[previous, ref steps @ ..]) => {
            previous == param && steps.iter().all(|&step| scev.is_invariant(step))
        }
        _ => false,
    };
    let pairs = body.params_of(scev.this.header()).iter().zip(body.args_of(scev.back_edge));
    pairs.map(|(&param, &next)| Counter { param, next }).filter(is_counter).take(MAX_COUNTERS).collect()
}

/// Moves a step whose result the latch compares with zero, and that comparison, to just before the branch. The flags
/// that the step sets then serve for the test.
pub(super) fn count_down_last(body: &mut Body, latch: Block) {
    const MAX_DISTANCE: usize = 16;
    let Some(&condition) = body.operands_of(body.terminator(latch)).first() else { return };
    let (Op::ICmp(_), &[next, zero]) = (body[condition].op, body.operands_of(condition)) else { return };
    if body.as_int(zero) != Some(0) || body[next].op != Op::Binary(Binary::Add) {
        return;
    }
    let insts = body.blocks[latch].insts.range();
    let end = insts.end - 1;
    let Some(start) = (insts.start..end).rev().take(MAX_DISTANCE).find(|&at| body.order[at] == next) else { return };
    let is_independent =
        |&inst: &Value| inst == condition || body.operands_of(inst).iter().all(|&it| it != next && it != condition);
    if body.order[start..end].iter().all(is_independent) {
        body.order[start..end].sort_by_key(|&inst| inst == next || inst == condition);
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    /// Its uses that are not in the loop.
    outside_uses: u32,
    is_live: bool,
    is_rewritten: bool,
}

/// It holds the values of one loop at a time.
#[derive(Default)]
pub(super) struct Liveness {
    states: Vec<State>,
}

/// Whether an instruction is one that addresses, counters and tests are made of, and so may go if it is not used.
fn is_arithmetic(body: &Body, inst: Value) -> bool {
    matches!(body[inst].op, Op::Binary(_) | Op::Cast(_) | Op::Address(_) | Op::ICmp(_))
        && !body[inst].flags.contains(Flags::STRICT)
}

impl Liveness {
    /// Finds what the loop needs, apart from the steps of its counters and the test in its latch.
    pub fn compute(&mut self, editor: &Editor, scev: &ScalarEvolution, counters: &[Counter], addresses: &AddressPlan) {
        let ScalarEvolution { body, this, .. } = *scev;
        if self.states.len() < body.values.len() {
            self.states.resize(body.values.len(), State::default());
        }
        for block in this.blocks() {
            for &value in body.params_of(block).iter().chain(body.insts_of(block)) {
                self.states[value.index()] = State { outside_uses: editor.use_count(value), ..State::default() };
            }
        }
        // Entries of values from outside the loop are never read.
        let is_marker =
            |inst: Value| matches!(body[inst].op, Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd));
        for operand in this.insts(body).filter(|&inst| !is_marker(inst)).flat_map(|inst| body.operands_of(inst)) {
            self.count_inside_use(*operand);
        }
        for &edge in this.blocks().flat_map(|block| body.edges_of(block)).filter(|edge| this.contains(edge.target)) {
            for (&param, &arg) in body.params_of(edge.target).iter().zip(body.args_of(edge)) {
                self.count_inside_use(arg);
                self.states[arg.index()].is_live |= !counters.contains(&Counter { param, next: arg });
            }
        }
        for rewrite in &addresses.rewrites {
            for (root, _) in &rewrite.roots {
                self.states[root.index()].is_rewritten = true;
            }
            if let Register::Existing(param) = rewrite.register {
                self.keep(param);
            }
        }
        self.propagate(scev, counters);
    }

    fn count_inside_use(&mut self, value: Value) {
        let state = &mut self.states[value.index()];
        state.outside_uses = state.outside_uses.saturating_sub(1);
    }

    /// Marks the operands of what is live. Definitions come before their uses, so one backward walk is enough.
    pub fn propagate(&mut self, scev: &ScalarEvolution, counters: &[Counter]) {
        let ScalarEvolution { body, this, .. } = *scev;
        let latch_branch = body.terminator(scev.latch);
        for &rank in this.members.iter().rev() {
            for &inst in body.insts_of(this.block(rank)).iter().rev() {
                let is_step = || counters.iter().any(|counter| counter.next == inst);
                let state = &mut self.states[inst.index()];
                state.is_live |= !is_arithmetic(body, inst) || state.outside_uses > 0 && !is_step();
                if state.is_live && !state.is_rewritten && inst != latch_branch {
                    for &operand in body.operands_of(inst) {
                        self.keep(operand);
                    }
                }
            }
        }
    }

    pub fn keep(&mut self, value: Value) {
        self.states[value.index()].is_live = true;
    }

    pub fn is_live(&self, value: Value) -> bool {
        self.states[value.index()].is_live
    }

    pub fn is_used_outside(&self, value: Value) -> bool {
        self.states[value.index()].outside_uses > 0
    }
}
