//! Loop strength reduction. Addresses are formed by stepping instead of multiplying, as `addresses` chooses. Then:
//!
//! - A counter that is left only for the exit test gives way to one that counts down to zero. On a target with hardware
//!   loops, every loop that can have such a counter gets one.
//! - A counter that is left only for its value after the loop goes, and that value is computed from the trip count.

use dagr_ir::{Binary, Block, BlockData, Body, Edge, Flags, IntPredicate, Op, Span, Type, Value};

use super::addresses::{AddressPlan, Planner, Register};
use super::counters::{self, Counter, Liveness};
use crate::editor::Editor;
use crate::sequence::Sequence;
use crate::{Affine, BackedgeCount, BlockFrequencies, Linear, ScalarEvolution, Settings};

/// A loop that runs less often is not worth setting the count register for.
const MIN_HARDWARE_BACKEDGE_COUNT: u64 = 2;

pub(super) struct Plan {
    entering: Block,
    latch: Block,
    /// The header is first.
    blocks: Vec<Block>,
    addresses: AddressPlan,
    /// That of the latch's test. There is one if `counts_down`, and if there are exit values.
    count: Option<BackedgeCount>,
    counts_down: bool,
    exit_values: Vec<(Value, Affine)>,
    /// The parameters and the instructions that go, sorted.
    dead: Vec<Value>,
}

pub(super) fn plan(
    editor: &Editor,
    scev: &ScalarEvolution,
    frequencies: &BlockFrequencies,
    settings: Settings,
    liveness: &mut Liveness,
) -> Option<Plan> {
    let ScalarEvolution { body, this, .. } = *scev;
    let counters = counters::find(scev);
    if counters.is_empty() {
        return None;
    }
    let types = &editor.module.types;
    let mut addresses = AddressPlan::default();
    if settings.optimizes_for_speed() {
        addresses = Planner { scev, types, counters: &counters, addressing: settings.addressing }.plan(frequencies);
    }
    let condition = body.operands_of(body.terminator(scev.latch)).first().copied();
    let is_leaf = !this.insts(body).any(|inst| calls_or_jumps_indirectly(body, inst));
    let wants_hardware_loop = settings.has_hardware_loops && is_leaf;
    let is_only_tested = |counter: &Counter| editor.use_count(counter.param) + editor.use_count(counter.next) <= 3;
    // Beside a call a counter costs nothing, and a debugger can show it.
    let may_lose_counter =
        settings.optimizes_for_speed() && is_leaf && (counters.len() > 1 || is_only_tested(&counters[0]));
    if addresses.rewrites.is_empty() && !wants_hardware_loop && !may_lose_counter {
        return None;
    }

    liveness.compute(editor, scev, &counters, &addresses);
    let is_spare =
        |liveness: &Liveness, counter: &Counter| !liveness.is_live(counter.param) && !liveness.is_live(counter.next);
    let is_seen = |counter: &Counter| liveness.is_used_outside(counter.param) || liveness.is_used_outside(counter.next);
    let tested = condition.and_then(|condition| tested_counter(body, &counters, condition));
    let is_counting_down = tested.is_some_and(|counter| tests_for_zero(scev, counter, wants_hardware_loop));
    let has_one_exit = this.has_one_exit(body);
    let may_go = |counter: &Counter| is_spare(liveness, counter) && (has_one_exit || !is_seen(counter));
    let wants_count_down = !is_counting_down && (wants_hardware_loop || tested.as_ref().is_some_and(may_go));
    let wants_exit_values =
        counters.iter().any(|counter| Some(*counter) != tested && may_go(counter) && is_seen(counter));
    let mut count = None;
    if wants_count_down || wants_exit_values {
        count = latch_count(scev, wants_hardware_loop);
    }
    let counts_down = wants_count_down && count.is_some();
    if !counts_down && let Some(condition) = condition {
        liveness.keep(condition);
        liveness.propagate(scev, &counters);
    }

    let mut dead = Vec::new();
    let mut exit_values = Vec::new();
    for counter in &counters {
        let seen = [counter.param, counter.next].into_iter().filter(|&value| liveness.is_used_outside(value));
        let last_value =
            |value: Value| if has_one_exit && count.is_some() { Some((value, scev.affine(value)?)) } else { None };
        if is_spare(liveness, counter)
            && let Some(values) = seen.map(last_value).collect::<Option<Vec<_>>>()
        {
            exit_values.extend(values);
            dead.push(counter.param);
        } else {
            liveness.keep(counter.next);
        }
    }
    if addresses.rewrites.is_empty() && !counts_down && dead.is_empty() {
        return None;
    }
    dead.extend(this.insts(body).filter(|&inst| !liveness.is_live(inst)));
    dead.sort_unstable();
    let entering = this.block(this.entering()[0]);
    Some(Plan {
        entering,
        latch: scev.latch,
        blocks: this.blocks().collect(),
        addresses,
        count,
        counts_down,
        exit_values,
        dead,
    })
}

fn calls_or_jumps_indirectly(body: &Body, inst: Value) -> bool {
    matches!(body[inst].op, Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_) | Op::TableJump(_) | Op::IndirectBranch)
}

fn tested_counter(body: &Body, counters: &[Counter], condition: Value) -> Option<Counter> {
    let (Op::ICmp(_), sides) = (body[condition].op, body.operands_of(condition)) else { return None };
    counters.iter().copied().find(|counter| sides.contains(&counter.param) || sides.contains(&counter.next))
}

/// Whether the latch already compares the counter's next value with zero. The count register steps by one, and is wide.
fn tests_for_zero(scev: &ScalarEvolution, counter: Counter, is_for_hardware: bool) -> bool {
    let body = scev.body;
    let condition = body.operands_of(body.terminator(scev.latch))[0];
    let (Op::ICmp(IntPredicate::Eq | IntPredicate::Ne), &[left, right]) =
        (body[condition].op, body.operands_of(condition))
    else {
        return false;
    };
    let suits_hardware = || {
        body[left].ty == scev.layout.index_type() && scev.affine(left).is_some_and(|affine| affine.stride() == Some(-1))
    };
    left == counter.next && body.as_int(right) == Some(0) && (!is_for_hardware || suits_hardware())
}

fn latch_count(quick: &ScalarEvolution, is_for_hardware: bool) -> Option<BackedgeCount> {
    let scev = ScalarEvolution::new(quick.body, quick.definitions, quick.this, quick.layout)?;
    if is_for_hardware && scev.max_backedge_count().is_some_and(|most| most < MIN_HARDWARE_BACKEDGE_COUNT) {
        return None;
    }
    let exit = scev.exits().iter().find(|exit| exit.block == scev.latch)?;
    exit.count.clone().filter(|count| is_for_hardware || !count.needs_division())
}

pub(super) fn apply(editor: &mut Editor, plans: &[Plan]) {
    // For the debugger: the values that the loops no longer compute, each with one that stands for it.
    let mut stand_ins = Vec::new();
    for plan in plans {
        editor.note_edit();
        let preheader = plan.make_preheader(editor.body);
        let mut code = Sequence::new(editor.body, preheader, editor.module.types.data_layout);
        plan.remove_dead(code.body, preheader);
        plan.rewrite_addresses(&mut code, preheader, &mut stand_ins);
        if let Some(count) = &plan.count {
            let count = count.emit(&mut code);
            if plan.counts_down {
                plan.count_down(&mut code, preheader, count);
            }
            for (value, affine) in &plan.exit_values {
                compute_in_preheader(&mut code, *value, affine, count);
                stand_ins.push((*value, None));
            }
        }
        code.flush(preheader);
    }
    update_debug_records(editor.body, stand_ins);
}

/// The value becomes an instruction of the preheader, so that none of its uses has to change.
fn compute_in_preheader(code: &mut Sequence, value: Value, affine: &Affine, iteration: Value) {
    let ty = code.body[value].ty;
    let last = affine.emit_at(code, ty, iteration);
    if ty.is_pointer() {
        redefine(code.body, value, Op::Address(0), &[last]);
    } else {
        let zero = code.int(ty, 0);
        redefine(code.body, value, Op::Binary(Binary::Add), &[last, zero]);
    }
    code.body[value].at = code.at;
    code.push(value);
}

fn redefine(body: &mut Body, value: Value, op: Op, operands: &[Value]) {
    body[value].op = op;
    body[value].flags = Flags::empty();
    body[value].operands = Span::append(&mut body.operands, operands.iter().copied());
}

fn update_debug_records(body: &mut Body, mut stand_ins: Vec<(Value, Option<Value>)>) {
    if body.debug.records.is_empty() {
        return;
    }
    // The sort is stable, so a multiple is kept in preference to nothing.
    stand_ins.sort_by_key(|&(old, _)| old);
    stand_ins.dedup_by_key(|&mut (old, _)| old);
    for record in &mut body.debug.records {
        for position in 0..record.values.len() {
            if let Some(old) = record.values[position]
                && let Ok(index) = stand_ins.binary_search_by_key(&old, |&(old, _)| old)
            {
                match stand_ins[index].1 {
                    Some(new) => record.values[position] = Some(new),
                    None => record.values = [None; 2],
                }
            }
        }
    }
}

impl Plan {
    fn header(&self) -> Block {
        self.blocks[0]
    }

    fn is_dead(&self, value: Value) -> bool {
        self.dead.binary_search(&value).is_ok()
    }

    fn edge_to_header(&self, body: &Body, from: Block) -> usize {
        body.blocks[from].edges.range().find(|&edge| body.edges[edge].target == self.header()).expect("it leads there")
    }

    fn make_preheader(&self, body: &mut Body) -> Block {
        if body.edges_of(self.entering).len() == 1 {
            return self.entering;
        }
        let index = self.edge_to_header(body, self.entering);
        let edge = body.edges[index];
        let jump = body.add(Op::Jump, Type::VOID, &[], body[body.terminator(self.entering)].at);
        let insts = Span::append(&mut body.order, [jump]);
        let edges = Span::append(&mut body.edges, [Edge { weight: 0.0, ..edge }]);
        let preheader = body.blocks.push(BlockData { insts, edges, ..BlockData::default() });
        body.edges[index] = Edge { weight: edge.weight, ..Edge::to(preheader) };
        preheader
    }

    fn remove_dead(&self, body: &mut Body, preheader: Block) {
        let params = body.params_of(self.header()).to_vec();
        for from in [preheader, self.latch] {
            let edge = self.edge_to_header(body, from);
            let pairs = params.iter().zip(body.args_of(body.edges[edge]));
            let args: Vec<_> = pairs.filter(|&(&param, _)| !self.is_dead(param)).map(|(_, &arg)| arg).collect();
            body.edges[edge].args = Span::append(&mut body.operands, args);
        }
        body.blocks[self.header()].params =
            Span::append(&mut body.order, params.into_iter().filter(|&it| !self.is_dead(it)));
        for &block in &self.blocks {
            let insts: Vec<_> = body.insts_of(block).iter().copied().filter(|&inst| !self.is_dead(inst)).collect();
            body.blocks[block].insts = Span::append(&mut body.order, insts);
        }
    }

    fn rewrite_addresses(&self, code: &mut Sequence, preheader: Block, stand_ins: &mut Vec<(Value, Option<Value>)>) {
        let mut new_params = Vec::new();
        for new in &self.addresses.new_counters {
            let (param, next) = code.new_counter(&new.affine, new.ty, preheader, self.header(), self.latch);
            new_params.push(param);
            if let Some((old, factor)) = new.multiple_of
                && self.is_dead(old.param)
                && !code.body.debug.records.is_empty()
            {
                stand_ins.extend([(old.param, Some(param)), (old.next, Some(next))]);
                code.body.debug.scaled.extend([(param, factor), (next, factor)]);
            }
        }
        for rewrite in &self.addresses.rewrites {
            let register = match rewrite.register {
                Register::Existing(param) => param,
                Register::New(index) => new_params[index],
            };
            let operands = match &rewrite.indexed {
                Some((base, scale)) => vec![base.emit(code, Type::PTR), register, code.int(code.index_type, *scale)],
                None => vec![register],
            };
            for &(root, offset) in &rewrite.roots {
                redefine(code.body, root, Op::Address(offset), &operands);
            }
        }
    }

    fn count_down(&self, code: &mut Sequence, preheader: Block, backedge_count: Value) {
        let ty = code.index_type;
        let trips = code.with_constant(Binary::Add, backedge_count, 1);
        let affine = Affine { start: Linear::leaf(code.body, trips, false), step: Linear::constant(-1) };
        let (_, next) = code.new_counter(&affine, ty, preheader, self.header(), self.latch);
        let goes_on_if_true = code.body.edges_of(self.latch)[0].target == self.header();
        let predicate = if goes_on_if_true { IntPredicate::Ne } else { IntPredicate::Eq };
        let mut in_latch = code.at_end_of(self.latch);
        let zero = in_latch.int(ty, 0);
        let condition = in_latch.add(Op::ICmp(predicate), Type::I1, &[next, zero]);
        in_latch.flush(self.latch);
        let branch = code.body.terminator(self.latch);
        redefine(code.body, branch, Op::Branch, &[condition]);
    }
}
