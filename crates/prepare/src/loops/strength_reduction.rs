//! Loop strength reduction: an induction variable that is only ever multiplied, as an index is, counts in larger steps
//! instead, so that the multiplications go.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Body, Edge, Flags, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::simple_loop::{SimpleLoop, ValueInfo};
use crate::editor::Editor;

/// How many of a loop's induction variables are tried, each at the cost of a walk through the loop.
const MAX_CANDIDATES: usize = 3;

#[derive(Clone, Copy)]
struct InductionVariable {
    /// Its position among the header's parameters.
    position: usize,
    param: Value,
    /// Its value in the next iteration.
    next: Value,
}

/// The uses of an induction variable, and of the values that are a constant away from it. Operands are named by their
/// indices among the body's operands.
#[derive(Default)]
struct Uses {
    /// The additions of constants.
    additions: Vec<Value>,
    /// The constant operands that these values are multiplied by.
    factors: Vec<usize>,
    /// The operand that the exit test in the latch compares one of them with.
    bound: Option<usize>,
    /// One of them indexes memory that every iteration accesses.
    indexes_memory: bool,
}

impl Uses {
    fn factor_values(&self, body: &Body) -> impl Iterator<Item = u64> {
        self.factors.iter().map(|&operand| constant_operand(body, operand) as u64)
    }
}

pub(super) fn run(editor: &mut Editor, the_loop: &SimpleLoop, infos: &mut [ValueInfo], max_scale: u8) {
    let index_ty = editor.module.types.data_layout.index_type();
    for variable in find_candidates(editor.body, the_loop, index_ty) {
        let Some(uses) = find_uses(editor, the_loop, infos, variable) else { continue };
        let scale = uses.factor_values(editor.body).fold(0, gcd);
        let fits_addressing_mode = |factor: u64| factor.is_power_of_two() && factor <= max_scale.into();
        let is_profitable = scale > 1 && !uses.factor_values(editor.body).all(fits_addressing_mode);
        if is_profitable && keeps_trip_count(editor, the_loop, variable, &uses, scale) {
            rescale(editor, the_loop, variable, &uses, scale as i64);
        }
    }
}

fn find_candidates(
    body: &Body,
    the_loop: &SimpleLoop,
    index_ty: Type,
) -> SmallVec<[InductionVariable; MAX_CANDIDATES]> {
    let params = body.params_of(the_loop.header);
    let next_values = body.args_of(body.edges[the_loop.back_edge]);
    params
        .iter()
        .zip(next_values)
        .enumerate()
        .map(|(position, (&param, &next))| InductionVariable { position, param, next })
        .filter(|variable| body[variable.param].ty == index_ty && base_of_addition(body, variable.next).is_some())
        .take(MAX_CANDIDATES)
        .collect()
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn constant_operand(body: &Body, operand: usize) -> i64 {
    body.as_int(body.operands[operand]).expect("it is a constant")
}

/// If `value` adds a constant to something, returns that.
fn base_of_addition(body: &Body, value: Value) -> Option<Value> {
    let &[base, amount] = body.operands_of(value) else { return None };
    let is_addition = match body[value].op {
        Op::Binary(Binary::Add) => true,
        Op::Binary(Binary::Or) => body[value].flags.contains(Flags::DISJOINT),
        _ => false,
    };
    if is_addition && body.as_int(amount).is_some() { Some(base) } else { None }
}

/// The base and the one index of an address, or of the array element that it is a field of.
fn base_and_index(body: &Body, address: Value) -> Option<(Value, Value)> {
    let element = match (body[address].op, body.operands_of(address)) {
        (Op::Address(_), &[element]) => element,
        _ => address,
    };
    match (body[element].op, body.operands_of(element)) {
        (Op::Address(_), &[base, index, _scale]) => Some((base, index)),
        _ => None,
    }
}

/// Returns `None` if there are uses of other kinds.
fn find_uses(
    editor: &Editor,
    the_loop: &SimpleLoop,
    infos: &mut [ValueInfo],
    variable: InductionVariable,
) -> Option<Uses> {
    let body = &*editor.body;
    let cfg = editor.cfg;
    let exit_test = body.operands_of(body.terminator(the_loop.latch)).first().copied();
    let mut uses = Uses::default();
    infos[variable.param.index()].induction_variable = Some(variable.param);
    for block in the_loop.blocks(cfg) {
        for &inst in body.insts_of(block) {
            let is_derived =
                |value| the_loop.info(infos, value).is_some_and(|info| info.induction_variable == Some(variable.param));
            let is_factor = |value| body.as_int(value).is_some_and(|factor| factor > 0);
            let first_operand = body[inst].operands.start as usize;
            match (body[inst].op, body.operands_of(inst)) {
                (Op::Address(_), operands) => {
                    // After the base, each index is followed by its scale.
                    for scale in (2..operands.len()).step_by(2) {
                        if is_derived(operands[scale - 1]) && is_factor(operands[scale]) {
                            uses.factors.push(first_operand + scale);
                        }
                    }
                }
                (Op::Load(_) | Op::Store(_), &[.., address])
                    if cfg.dominates(cfg.rank(block), cfg.rank(the_loop.latch)) =>
                {
                    uses.indexes_memory |= base_and_index(body, address)
                        .is_some_and(|(base, index)| is_derived(index) && the_loop.is_invariant(infos, base));
                }
                (Op::Binary(Binary::Mul), &[left, right]) if is_derived(left) && is_factor(right) => {
                    uses.factors.push(first_operand + 1);
                }
                (Op::ICmp(IntPredicate::Eq | IntPredicate::Ne), &[left, right])
                    if Some(inst) == exit_test
                        && editor.use_count(inst) == 1
                        && is_derived(left)
                        && the_loop.is_invariant(infos, right) =>
                {
                    uses.bound = Some(first_operand + 1);
                }
                _ if base_of_addition(body, inst).is_some_and(is_derived) => {
                    infos[inst.index()].induction_variable = Some(variable.param);
                    uses.additions.push(inst);
                }
                _ => {}
            }
        }
    }
    if infos.get(variable.next.index())?.induction_variable != Some(variable.param) {
        return None;
    }
    let all_uses: u32 = uses.additions.iter().chain([&variable.param]).map(|&value| editor.use_count(value)).sum();
    let back_edge_uses = 1;
    let known_uses = uses.additions.len() + uses.factors.len() + uses.bound.iter().count() + back_edge_uses;
    if all_uses as usize == known_uses { Some(uses) } else { None }
}

/// Whether the exit test still ends the loop in the same iteration, once both its sides are multiplied by `scale`.
fn keeps_trip_count(
    editor: &Editor,
    the_loop: &SimpleLoop,
    variable: InductionVariable,
    uses: &Uses,
    scale: u64,
) -> bool {
    if uses.bound.is_none() || scale % 2 == 1 {
        return true;
    }
    // Multiples of an even number wrap early, so the loop might meet its bound too soon. But to get to the true bound
    // it would have had to step through all of memory, and short strides cannot do that and touch only memory that is
    // there.
    let body = &*editor.body;
    let max_stride = 1u64 << (editor.module.types.data_layout.pointer_bits / 2);
    let step = body.as_int(body.operands_of(variable.next)[1]).unwrap_or(0).unsigned_abs();
    let has_short_strides = base_of_addition(body, variable.next) == Some(variable.param)
        && uses.factor_values(body).all(|factor| (1..=max_stride).contains(&factor.saturating_mul(step)));
    uses.indexes_memory && has_short_strides && exits_only_at_bound(editor, the_loop)
}

/// Whether the loop ends when the latch's test finds equality, and in no other way. A call might never come back.
fn exits_only_at_bound(editor: &Editor, the_loop: &SimpleLoop) -> bool {
    let body = &*editor.body;
    let cfg = editor.cfg;
    let stays_in_loop =
        |edge: &Edge| cfg.try_rank(edge.target).is_some_and(|rank| the_loop.members.binary_search(&rank).is_ok());
    let always_continues = |&inst: &Value| match body[inst].op {
        Op::Load(access) | Op::Store(access) => access.is_plain(),
        Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_) => false,
        _ => true,
    };
    let exit_test = body.operands_of(body.terminator(the_loop.latch))[0];
    let latch_edges = body.edges_of(the_loop.latch);
    let edge_if_equal = if body[exit_test].op == Op::ICmp(IntPredicate::Eq) { latch_edges[0] } else { latch_edges[1] };
    !stays_in_loop(&edge_if_equal)
        && the_loop.blocks(cfg).all(|block| {
            let has_early_exit = block != the_loop.latch && !body.edges_of(block).iter().all(stays_in_loop);
            !has_early_exit && body.insts_of(block).iter().all(always_continues)
        })
}

/// Multiplies the variable's start, steps and bound by `scale`, and divides its factors by that.
fn rescale(editor: &mut Editor, the_loop: &SimpleLoop, variable: InductionVariable, uses: &Uses, scale: i64) {
    let ty = editor.body[variable.param].ty;
    for &factor in &uses.factors {
        editor.body.operands[factor] = editor.int(ty, constant_operand(editor.body, factor) / scale);
    }
    for &addition in &uses.additions {
        let amount = editor.body[addition].operands.start as usize + 1;
        editor.body.operands[amount] = editor.int(ty, constant_operand(editor.body, amount).wrapping_mul(scale));
        editor.body[addition].op = Op::Binary(Binary::Add);
        editor.body[addition].flags = Flags::empty();
    }
    // Edges may share their arguments, so the entry edge gets its own.
    let args = editor.body.args_of(editor.body.edges[the_loop.entry_edge]).to_vec();
    let args = editor.edge(the_loop.header, &args).args;
    editor.body.edges[the_loop.entry_edge].args = args;
    editor.insert_before_terminator(the_loop.preheader, |editor| {
        let mut multiply = |operand: usize| {
            editor.body.operands[operand] = editor.binary_with(Binary::Mul, editor.body.operands[operand], scale);
        };
        if let Some(bound) = uses.bound {
            multiply(bound);
        }
        multiply(args.start as usize + variable.position);
    });
    if !editor.body.debug.records.is_empty() {
        let changed = uses.additions.iter().chain([&variable.param]);
        editor.body.debug.scaled.extend(changed.map(|&value| (value, scale)));
    }
}
