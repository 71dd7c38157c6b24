//! The inliner's decisions: whether a call may be inlined, and whether it is worth it.
//!
//! The cost of a callee is the size of what would be left of it, given the arguments that are constants or allocas. It
//! is inlined if that is below a threshold, or if this is its only call. Budgets keep the total work linear.

use cranelift_entity::EntityRef;
use dagr_ir::{
    Block, Body, Call, Edge, Flags, FunctionFlags, FunctionHints, GlobalId, Intrinsic, Module, Op, Tail, Type, Value,
};

use crate::analysis::cost::{CALL_COST, inst_cost};
use crate::analysis::effects::direct_callee;
use crate::analysis::evaluate::{Evaluator, Known, known_by_definition};
use crate::analysis::pointers::alloca_size;
use crate::analysis::survey::{Entry, Survey, Temperature};
use crate::context::Context;
use crate::function::Function;
use crate::summary::{Inlinable, Summary};

// By how many instructions inlining one call may grow the caller.
const THRESHOLD: u32 = 50;
const HINTED_THRESHOLD: u32 = 70;
const SIZE_THRESHOLD: u32 = 10;
const COLD_THRESHOLD: u32 = 9;
const ONLY_CALL_THRESHOLD: u32 = 3000;

/// The most that a callee can cost and be inlined, unless this is its only call or it must be.
pub const MAX_ORDINARY_COST: u32 = 2 * HINTED_THRESHOLD;
/// A callee that costs this many times the threshold is not looked into, whatever the arguments are.
const MAX_SHRINKAGE: u32 = 20;
/// How many calls deep one walk inlines. Callees have had their own calls inlined, so it rarely gets far.
const MAX_DEPTH: usize = 8;
/// A function of this many instructions takes in only the calls that must be inlined, and from the second on, none.
const MAX_CALLER_SIZE: u32 = 40_000;
const MAX_FORCED_CALLER_SIZE: u32 = 2_000_000;
/// In a chain of functions that each have one caller, the same code is copied at most about this many times.
const MAX_COPIES: u32 = 8;
/// A recursive function takes in no callee with a larger frame, which every level would pay for.
const MAX_RECURSIVE_STACK_BYTES: u64 = 1024;

/// The attributes of a function that its code relies on, and that a caller must therefore have too.
const ENVIRONMENT_FLAGS: FunctionFlags = FunctionFlags::NO_JUMP_TABLES.union(FunctionFlags::NO_BUILTIN);
const ENVIRONMENT_HINTS: FunctionHints = FunctionHints::NULL_IS_VALID.union(FunctionHints::NO_BUILTIN_CALLS);

/// Finds out whether a function can be inlined at all, and measures it.
pub fn measure(cx: Context, function: &Function) -> Result<Inlinable, &'static str> {
    let global = &cx.module.globals[cx.id];
    let attributes = cx.attributes();
    let body = &function.body;
    if cx.module.may_be_replaced(cx.id) && !attributes.hints.contains(FunctionHints::ALWAYS_INLINE) {
        return Err("the linker may replace it");
    }
    let has_own_frame = FunctionFlags::NAKED | FunctionFlags::SME_INTERFACE | FunctionFlags::RETURNS_TWICE;
    if attributes.flags.intersects(has_own_frame) || attributes.unsupported.is_some() || global.unsupported.is_some() {
        return Err("one of its attributes needs it to be a function");
    }
    if global.function().is_some_and(|function| function.prologue_data.is_some() || function.has_null_personality) {
        return Err("it has prologue data, or a personality that is null");
    }
    if body.blocks.values().any(|block| block.label.is_some()) {
        return Err("it takes the address of a block");
    }
    let mut inlinable = Inlinable {
        survey: Survey::default(),
        inst_count: 0,
        inlined: function.inlined,
        cost: 0,
        stack_size: 0,
        has_dynamic_alloca: false,
        passes_vectors: false,
        exception_type: None,
    };
    for &block in &function.cfg.order {
        for &inst in body.insts_of(block) {
            measure_inst(cx, body, block, inst, &mut inlinable)?;
        }
    }
    let is_forced = attributes.hints.contains(FunctionHints::ALWAYS_INLINE);
    if !is_forced && inlinable.cost > ONLY_CALL_THRESHOLD + MAX_ORDINARY_COST {
        return Err("it is too large");
    }
    inlinable.survey.compute(cx.parameters(), function);
    Ok(inlinable)
}

fn measure_inst(
    cx: Context,
    body: &Body,
    block: Block,
    inst: Value,
    totals: &mut Inlinable,
) -> Result<(), &'static str> {
    use Intrinsic::*;
    totals.inst_count += 1;
    totals.cost += inst_cost(body, inst);
    let operands = body.operands_of(inst);
    match body[inst].op {
        _ if body[inst].ty == Type::TOKEN => return Err("it has an instruction that cannot be copied"),
        Op::Alloca { .. } => match alloca_size(cx.types(), body, inst) {
            Some(size) if block == Block::ENTRY => totals.stack_size = totals.stack_size.saturating_add(size),
            _ => totals.has_dynamic_alloca = true,
        },
        Op::LandingPad { .. } => totals.exception_type = Some(body[inst].ty),
        Op::Resume => totals.exception_type = Some(body[operands[0]].ty),
        Op::Intrinsic(VaStart) => return Err("it takes a variable number of arguments"),
        Op::Intrinsic(SetJump | UnwindInit) => return Err("it saves its registers"),
        Op::IndirectBranch | Op::Unsupported(_) => return Err("it has an instruction that cannot be copied"),
        // The condition of an assumption costs nothing in the end.
        Op::Intrinsic(Assume) => totals.cost = totals.cost.saturating_sub(1),
        _ => {}
    }
    let Some(call) = body.call_of(inst) else { return Ok(()) };
    totals.passes_vectors |= operands.iter().chain([&inst]).any(|&value| body[value].ty.is_vector());
    if call.flags.contains(FunctionFlags::RETURNS_TWICE) {
        Err("it makes a call that returns twice")
    } else if call.tail == Tail::Must {
        Err("it makes a `musttail` call")
    } else if call.hints.contains(FunctionHints::NO_DUPLICATE) {
        Err("it makes a `noduplicate` call")
    } else if direct_callee(body, inst) == Some(cx.id) {
        Err("it calls itself")
    } else {
        Ok(())
    }
}

/// The function that a call is in, as far as it has been rebuilt.
pub struct Caller<'a> {
    pub cx: Context<'a>,
    pub body: &'a Body,
    /// The functions that the call is inside: this one, and any that are being inlined.
    pub active: &'a [GlobalId],
    pub personality: Option<GlobalId>,
    pub size: u32,
    pub is_recursive: bool,
}

/// A direct call of a function that has a body.
pub struct Candidate<'a> {
    pub id: GlobalId,
    pub call: &'a Call,
    pub args: &'a [Value],
    pub temperature: Temperature,
    /// The type of the landing pad that it unwinds to.
    pub exception_type: Option<Type>,
}

pub struct Verdict {
    pub is_inlined: bool,
    pub reason: &'static str,
    /// The cost and the threshold.
    pub cost: Option<(u32, u32)>,
}

impl Caller<'_> {
    pub fn decide(&self, site: &Candidate, summary: Option<&Summary>) -> Verdict {
        self.try_decide(site, summary).unwrap_or_else(|reason| Verdict { is_inlined: false, reason, cost: None })
    }

    fn try_decide(&self, site: &Candidate, summary: Option<&Summary>) -> Result<Verdict, &'static str> {
        let own_hints = self.callee(site).attributes.hints;
        let hints = site.call.hints;
        // Where the call and the callee disagree, the call has the last word.
        let is_forced = hints.contains(FunctionHints::ALWAYS_INLINE)
            && (!hints.contains(FunctionHints::NO_INLINE) || own_hints.contains(FunctionHints::NO_INLINE));
        if !is_forced && hints.intersects(FunctionHints::NO_INLINE | FunctionHints::OPT_NONE) {
            return Err("it is `noinline`");
        }
        if self.active.contains(&site.id) {
            return Err("the call is recursive");
        }
        let summary = summary.ok_or("it is in a cycle of calls with this function, and is not small")?;
        let callee = summary.inlining.as_ref().map_err(|&reason| reason)?;
        self.check_legality(site, summary, callee)?;
        if is_forced && self.size < MAX_FORCED_CALLER_SIZE {
            return Ok(Verdict { is_inlined: true, reason: "it is `alwaysinline`", cost: None });
        }
        self.check_prudence(site, callee)?;

        let is_only_call = self.cx.program.of(site.id).only_caller == Some(self.cx.id)
            && self.active.len() == 1
            && callee.inlined <= MAX_COPIES * callee.inst_count.max(THRESHOLD);
        // Inlining saves the call itself.
        let saved = CALL_COST + site.args.len() as u32;
        let threshold = saved + if is_only_call { ONLY_CALL_THRESHOLD } else { self.threshold(site, callee) };
        let cost = self.estimate(site, &summary.body, callee, threshold);
        let reason = match (cost <= threshold, is_only_call) {
            (false, _) => "it costs too much",
            (true, true) => "this is its only call",
            (true, false) => "it is small",
        };
        Ok(Verdict { is_inlined: cost <= threshold, reason, cost: Some((cost, threshold)) })
    }

    fn callee(&self, site: &Candidate) -> &dagr_ir::Function {
        self.cx.module.globals[site.id].function().expect("it has a function's type")
    }

    /// What holds even of a callee that is `alwaysinline`.
    fn check_legality(&self, site: &Candidate, summary: &Summary, callee: &Inlinable) -> Result<(), &'static str> {
        let cx = self.cx;
        let (own, theirs) = (cx.attributes(), &self.callee(site).attributes);
        let passes_unusually = self.body.attributes[site.call.args.range()].iter().any(|arg| arg.unsupported.is_some());
        if site.call.tail == Tail::Must || site.call.bundle.is_some() || passes_unusually {
            return Err("the call is of a special kind");
        }
        if (own.flags ^ theirs.flags).contains(FunctionFlags::STRICT_FLOATS) && has_float_operations(&summary.body) {
            return Err("it has another floating-point environment");
        }
        let text = |string: Option<u32>| string.map(|string| cx.module.string(string));
        let is_same = |a: Option<u32>, b: Option<u32>| a == b || text(a) == text(b);
        let has_same_widths = own.required_vector_width == theirs.required_vector_width
            && own.preferred_vector_width == theirs.preferred_vector_width;
        if !is_same(own.cpu, theirs.cpu) || !is_same(own.features, theirs.features) || !has_same_widths {
            let may_pass_otherwise = callee.passes_vectors && !cx.host.has_features_of(site.id, cx.id);
            if may_pass_otherwise || !cx.host.has_features_of(cx.id, site.id) {
                return Err("it has other target features");
            }
        }
        if let Some(exception_type) = callee.exception_type {
            let has_other_personality = self.personality.is_some() && self.personality != summary.personality;
            if has_other_personality || site.exception_type.is_some_and(|ty| ty != exception_type) {
                return Err("it handles exceptions in another way");
            }
        }
        if callee.stack_size > 0 && protection(theirs.flags) > protection(own.flags) {
            return Err("its stack is better protected");
        }
        Ok(())
    }

    /// What `alwaysinline` overrides.
    fn check_prudence(&self, site: &Candidate, callee: &Inlinable) -> Result<(), &'static str> {
        let (own, theirs) = (self.cx.attributes(), &self.callee(site).attributes);
        let lacks_environment = !own.flags.contains(theirs.flags & ENVIRONMENT_FLAGS)
            || !own.hints.contains(theirs.hints & ENVIRONMENT_HINTS)
            || (own.hints ^ theirs.hints).contains(FunctionHints::FLUSHES_DENORMALS);
        let needs_own_frame = theirs.stack_align > own.stack_align
            || !own.flags.contains(theirs.flags & (FunctionFlags::REALIGNS_STACK | FunctionFlags::PROBES_STACK));
        if own.hints.contains(FunctionHints::OPT_NONE) {
            Err("the caller is `optnone`")
        } else if lacks_environment || needs_own_frame {
            Err("it has attributes that the caller lacks")
        } else if theirs.error_if_called.is_some() || theirs.warning_if_called.is_some() {
            Err("a call of it must be reported")
        } else if callee.has_dynamic_alloca {
            Err("it has a dynamic alloca")
        } else if self.is_recursive && callee.stack_size > MAX_RECURSIVE_STACK_BYTES {
            Err("the caller is recursive, and it has a large frame")
        } else if self.active.len() > MAX_DEPTH || self.size > MAX_CALLER_SIZE && callee.cost > CALL_COST {
            Err("the caller has used up its budget")
        } else {
            Ok(())
        }
    }

    fn threshold(&self, site: &Candidate, callee: &Inlinable) -> u32 {
        if site.temperature == Temperature::Doomed || self.cx.attributes().hints.contains(FunctionHints::MIN_SIZE) {
            return 0;
        }
        if site.temperature == Temperature::Cold || site.call.flags.contains(FunctionFlags::COLD) {
            return COLD_THRESHOLD;
        }
        let threshold = if self.cx.prefers_size() {
            SIZE_THRESHOLD
        } else if site.call.hints.intersects(FunctionHints::INLINE_HINT | FunctionHints::HOT) {
            HINTED_THRESHOLD
        } else {
            THRESHOLD
        };
        // Straight-line code mixes best with the caller's.
        if callee.survey.order.len() == 1 { threshold + threshold / 2 } else { threshold }
    }

    /// The cost of the callee at this call. It may give up with any number above `limit`.
    fn estimate(&self, site: &Candidate, body: &Body, callee: &Inlinable, limit: u32) -> u32 {
        if callee.cost <= limit || callee.cost > MAX_SHRINKAGE * limit {
            return callee.cost;
        }
        let module = self.cx.module;
        let mut evaluator = Evaluator::default();
        let mut knows_any = false;
        for (&param, &arg) in body.params_of(Block::ENTRY).iter().zip(site.args) {
            let known = known_by_definition(module, self.body, arg);
            knows_any |= known.is_some_and(|known| known != Known::NonZero);
            evaluator.set(param, known);
        }
        if knows_any { cost_of_what_is_left(module, body, &callee.survey, &mut evaluator, limit) } else { callee.cost }
    }
}

/// How many edges that may be taken lead to a block, and the last of them.
#[derive(Clone, Copy, Default)]
struct Reach {
    count: u32,
    last: Option<Edge>,
}

/// Adds up the instructions that can be reached and do not fold.
fn cost_of_what_is_left(module: &Module, body: &Body, survey: &Survey, evaluator: &mut Evaluator, limit: u32) -> u32 {
    let mut reaches = vec![Reach::default(); body.block_count()];
    reaches[Block::ENTRY.index()].count = 1;
    let mut cost = 0;
    for &block in &survey.order {
        let reach = reaches[block.index()];
        if reach.count == 0 {
            continue;
        }
        if let (1, Some(edge), Entry::Forward) = (reach.count, reach.last, survey.entry(block)) {
            for (&param, &arg) in body.params_of(block).iter().zip(body.args_of(edge)) {
                evaluator.set(param, evaluator.get(module, body, arg));
            }
        }
        let (&terminator, insts) = body.insts_of(block).split_last().expect("a block has a terminator");
        for &inst in insts {
            if !is_free(module, body, inst, evaluator) {
                cost += inst_cost(body, inst);
            }
            if cost > limit {
                return cost;
            }
        }
        let taken = evaluator.taken_edge(module, body, block);
        if taken.is_none() {
            cost += inst_cost(body, terminator);
        }
        for &edge in taken.as_ref().map_or(body.edges_of(block), std::slice::from_ref) {
            let reach = &mut reaches[edge.target.index()];
            *reach = Reach { count: reach.count + 1, last: Some(edge) };
        }
    }
    cost
}

/// Whether an instruction folds, or is an access to one of the caller's allocas, which SROA may then remove.
fn is_free(module: &Module, body: &Body, inst: Value, evaluator: &mut Evaluator) -> bool {
    match (body[inst].op, body.operands_of(inst)) {
        (Op::Load(access), &[address]) | (Op::Store(access), &[_, address]) => {
            access.is_plain() && evaluator.get(module, body, address) == Some(Known::Local)
        }
        _ => evaluator.step(module, body, inst).is_some_and(|known| known != Known::NonZero),
    }
}

fn has_float_operations(body: &Body) -> bool {
    body.values.values().any(|inst| inst.ty.is_float() && !inst.flags.contains(Flags::CONSTANT))
        || !body.calls.is_empty()
}

/// The strength of a function's stack protector.
fn protection(flags: FunctionFlags) -> usize {
    let levels =
        [FunctionFlags::STACK_PROTECT, FunctionFlags::STACK_PROTECT_STRONG, FunctionFlags::STACK_PROTECT_REQUIRED];
    levels.iter().rposition(|&level| flags.contains(level)).map_or(0, |index| index + 1)
}
