//! Strength reduction: a counter that is only ever multiplied, as an index is, counts in larger steps instead.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Body, Flags, IntPredicate, Op, Type, Value};

use super::{Loop, Note};
use crate::edit::Editor;

/// How many of a loop's counters are tried, each at the cost of a walk through it.
const MAX_COUNTERS: usize = 3;
/// In bytes. Steps up to this long cannot go round the address space and touch only memory that is there.
const MAX_STRIDE: u64 = 1 << 32;

/// The uses of a counter, and of the values that are a constant away from it. Operands are named by their indices.
#[derive(Default)]
struct Uses {
    /// The sums with constants.
    sums: Vec<Value>,
    /// The constants that they are multiplied by.
    factors: Vec<usize>,
    /// What the test at the loop's end compares one of them with.
    bound: Option<usize>,
    /// One is an index into memory that every turn touches.
    walks_memory: bool,
}

pub(super) fn scale(editor: &mut Editor, it: &Loop, notes: &mut [Note], max_scale: u8) {
    let body = &*editor.body;
    let pairs = body.params_of(it.header).iter().zip(body.args_of(body.edges[it.back])).enumerate();
    let counts = |&(_, (&param, &next)): &(usize, _)| body[param].ty == Type::I64 && sum_of(body, next).is_some();
    let counters: smallvec::SmallVec<[_; MAX_COUNTERS]> =
        pairs.filter(counts).take(MAX_COUNTERS).map(|(position, (&param, &next))| (position, param, next)).collect();
    for (position, counter, next) in counters {
        let Some(uses) = find_uses(editor, it, notes, counter, next) else { continue };
        let factors =
            || uses.factors.iter().map(|&at| editor.body.as_int(editor.body.operands[at]).unwrap_or(1) as u64);
        let unit = factors().fold(0, common_divisor);
        // Multiples of an even number wrap early, so the loop might meet its bound too soon. But it would have had
        // to step through all of memory to get to the true one.
        let step = editor.body.as_int(editor.body.operands_of(next)[1]).unwrap_or(0).unsigned_abs();
        let is_steady = sum_of(editor.body, next) == Some(counter)
            && factors().all(|factor| (1..=MAX_STRIDE).contains(&factor.saturating_mul(step)));
        let is_sound =
            uses.bound.is_none() || unit % 2 == 1 || uses.walks_memory && is_steady && ends_at_bound(editor, it);
        if unit > 1 && is_sound && factors().any(|factor| !factor.is_power_of_two() || factor > max_scale.into()) {
            multiply(editor, it, &uses, position, unit as i64);
            let changed = uses.sums.iter().chain([&counter]).filter(|_| !editor.body.debug.records.is_empty());
            editor.body.debug.scaled.extend(changed.map(|&value| (value, unit as i64)));
        }
    }
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// What a value adds a constant to.
fn sum_of(body: &Body, value: Value) -> Option<Value> {
    let (inst, &[base, amount]) = (&body[value], body.operands_of(value)) else { return None };
    let adds =
        inst.op == Op::Binary(Binary::Add) || inst.op == Op::Binary(Binary::Or) && inst.flags.contains(Flags::DISJOINT);
    (adds && body.as_int(amount).is_some()).then_some(base)
}

/// The base and the one index of an address, or of the array element that it is a field of.
fn indexed(body: &Body, address: Value) -> Option<(Value, Value)> {
    let parts = |value: Value| Some(body.operands_of(value)).filter(|_| matches!(body[value].op, Op::Address(_)));
    let element = if let &[element] = parts(address)? { element } else { address };
    if let &[base, index, _] = parts(element)? { Some((base, index)) } else { None }
}

/// `None` if there are uses of other kinds.
fn find_uses(editor: &Editor, it: &Loop, notes: &mut [Note], counter: Value, next: Value) -> Option<Uses> {
    let (body, cfg, mut uses) = (&*editor.body, editor.cfg, Uses::default());
    let test = body.operands_of(body.terminator(it.latch)).first().copied();
    notes[counter.index()].counter = Some(counter);
    for block in it.blocks(cfg) {
        for &value in body.insts_of(block) {
            let is_own = |value| it.note(notes, value).is_some_and(|note| note.counter == Some(counter));
            let is_factor = |value| body.as_int(value).is_some_and(|factor| factor > 0);
            let first = body[value].operands.start as usize;
            match (body[value].op, body.operands_of(value)) {
                (Op::Address(_), [_, indices @ ..]) => {
                    let pairs = (first + 2..).step_by(2).zip(indices.chunks(2));
                    uses.factors.extend(pairs.filter(|it| is_own(it.1[0]) && is_factor(it.1[1])).map(|it| it.0));
                }
                (Op::Load(_) | Op::Store(_), &[.., address]) if cfg.dominates(cfg.rank(block), cfg.rank(it.latch)) => {
                    uses.walks_memory |= indexed(body, address)
                        .is_some_and(|(base, index)| is_own(index) && it.note(notes, base).is_none());
                }
                (Op::Binary(Binary::Mul), &[a, b]) if is_own(a) && is_factor(b) => uses.factors.push(first + 1),
                (Op::ICmp(IntPredicate::Eq | IntPredicate::Ne), &[a, b])
                    if Some(value) == test && editor.uses(value) == 1 && is_own(a) && it.note(notes, b).is_none() =>
                {
                    uses.bound = Some(first + 1);
                }
                _ if sum_of(body, value).is_some_and(is_own) => {
                    notes[value.index()].counter = Some(counter);
                    uses.sums.push(value);
                }
                _ => {}
            }
        }
    }
    let all: u32 = uses.sums.iter().chain([&counter]).map(|&value| editor.uses(value)).sum();
    let found = uses.sums.len() + uses.factors.len() + usize::from(uses.bound.is_some()) + 1;
    (notes.get(next.index())?.counter == Some(counter) && all as usize == found).then_some(uses)
}

/// Whether the loop ends when the latch's test finds equality, and in no other way. A call might never come back.
fn ends_at_bound(editor: &Editor, it: &Loop) -> bool {
    let (body, cfg) = (&*editor.body, editor.cfg);
    let stays =
        |edge: &dagr_ir::Edge| cfg.try_rank(edge.target).is_some_and(|to| it.members.binary_search(&to).is_ok());
    let goes_on = |&value: &Value| match body[value].op {
        Op::Load(access) | Op::Store(access) => access.is_plain(),
        op => !matches!(op, Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_)),
    };
    let is_equality = body[body.operands_of(body.terminator(it.latch))[0]].op == Op::ICmp(IntPredicate::Eq);
    !stays(&body.edges_of(it.latch)[usize::from(!is_equality)])
        && it.blocks(cfg).all(|block| {
            (block == it.latch || body.edges_of(block).iter().all(stays)) && body.insts_of(block).iter().all(goes_on)
        })
}

fn multiply(editor: &mut Editor, it: &Loop, uses: &Uses, position: usize, unit: i64) {
    let constant = |editor: &Editor, at| editor.body.as_int(editor.body.operands[at]).expect("it is a constant");
    for &at in &uses.factors {
        editor.body.operands[at] = editor.int(Type::I64, constant(editor, at) / unit);
    }
    for &sum in &uses.sums {
        let at = editor.body[sum].operands.start as usize + 1;
        editor.body.operands[at] = editor.int(Type::I64, constant(editor, at).wrapping_mul(unit));
        (editor.body[sum].op, editor.body[sum].flags) = (Op::Binary(Binary::Add), Flags::empty());
    }
    // Edges may share their arguments, so this one gets its own.
    let args = editor.body.args_of(editor.body.edges[it.entry]).to_vec();
    let args = editor.edge(it.header, &args).args;
    editor.body.edges[it.entry].args = args;
    editor.extend(it.before, |editor| {
        for at in uses.bound.into_iter().chain([args.start as usize + position]) {
            editor.body.operands[at] = editor.binary_with(Binary::Mul, editor.body.operands[at], unit);
        }
    });
}
