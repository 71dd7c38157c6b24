//! The passes, and the order in which each stage runs them. There is no fixed point: the lists are all that happens.
//!
//! To add a pass, write `run` in a file of its own, and give it a constant here and a place in a list. Any buffers that
//! it keeps from one function to the next are a field of [`Buffers`].

use crate::context::{Context, Stage};
use crate::function::Function;
use crate::simplify::Simplifier;
use crate::sroa::Sroa;
use crate::{
    branch_hints, copy_elision, dead_stores, if_conversion, jump_threading, loops, memcpy_forwarding,
    merge_comparisons, redundant_params, simplify_cfg, sink, slp, switch_tables, tail_calls, tail_recursion,
};

pub struct Pass {
    pub name: &'static str,
    /// Tells whether it has left anything for `simplify` to clean up.
    pub(crate) run: for<'a> fn(&mut Buffers<'a>, Context<'a>, &mut Function) -> bool,
    /// It is a form of `simplify`. It runs only if there is something to clean up.
    pub(crate) is_cleanup: bool,
}

impl Pass {
    const fn new(name: &'static str, run: for<'a> fn(&mut Buffers<'a>, Context<'a>, &mut Function) -> bool) -> Self {
        Self { name, run, is_cleanup: false }
    }

    const fn cleanup(self) -> Self {
        Self { is_cleanup: true, ..self }
    }

    /// Each pass once, in the order in which they first run.
    pub fn all() -> Vec<&'static Self> {
        let mut all: Vec<&Self> = Vec::new();
        for &pass in [EARLY, BOTTOM_UP, SMALL_CALLEE, LATE].concat().iter() {
            if all.iter().all(|known| known.name != pass.name) {
                all.push(pass);
            }
        }
        all
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().into_iter().find(|pass| pass.name == name)
    }

    pub(crate) fn of_stage(stage: Stage) -> &'static [&'static Self] {
        match stage {
            Stage::Early => EARLY,
            Stage::BottomUp => BOTTOM_UP,
            Stage::Late => LATE,
        }
    }
}

/// What one thread's passes keep between functions.
pub struct Buffers<'a> {
    simplifier: Simplifier<'a>,
    sroa: Sroa,
}

impl<'a> Buffers<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self { simplifier: Simplifier::new(cx), sroa: Sroa::default() }
    }

    /// It leaves nothing to be cleaned up.
    fn simplify(&mut self, cx: Context<'a>, function: &mut Function, inlines: bool) -> bool {
        self.simplifier.run(cx, function, inlines);
        false
    }
}

const PROMOTE: &Pass = &Pass::new("promote", |buffers, cx, function| buffers.sroa.promote(cx, function));
const SROA: &Pass = &Pass::new("sroa", |buffers, cx, function| buffers.sroa.run(cx, function));
pub const SIMPLIFY: &Pass =
    &Pass::new("simplify", |buffers, cx, function| buffers.simplify(cx, function, false)).cleanup();
pub const INLINE: &Pass = &Pass::new("inline", |buffers, cx, function| buffers.simplify(cx, function, true)).cleanup();
const BRANCH_HINTS: &Pass = &Pass::new("branch-hints", |_, cx, function| branch_hints::run(cx, function));
const SIMPLIFY_CFG: &Pass = &Pass::new("simplify-cfg", |_, cx, function| simplify_cfg::run(cx, function));
const JUMP_THREADING: &Pass = &Pass::new("jump-threading", |_, cx, function| jump_threading::run(cx, function));
const IF_CONVERSION: &Pass = &Pass::new("if-conversion", |_, cx, function| if_conversion::run(cx, function));
const MEMCPY_FORWARDING: &Pass =
    &Pass::new("memcpy-forwarding", |_, cx, function| memcpy_forwarding::run(cx, function));
const ARGUMENT_FORWARDING: &Pass =
    &Pass::new("argument-forwarding", |_, cx, function| memcpy_forwarding::run_with_arguments(cx, function));
const DEAD_STORES: &Pass = &Pass::new("dead-stores", |_, cx, function| dead_stores::run(cx, function));
const COPY_ELISION: &Pass = &Pass::new("copy-elision", |_, cx, function| copy_elision::run(cx, function));
const TAIL_RECURSION: &Pass = &Pass::new("tail-recursion", |_, cx, function| tail_recursion::run(cx, function));
const SWITCH_TABLES: &Pass = &Pass::new("switch-tables", |_, cx, function| switch_tables::run(cx, function));
const LICM: &Pass = &Pass::new("licm", |_, cx, function| loops::licm::run(cx, function));
const LOOP_UNROLLING: &Pass = &Pass::new("loop-unrolling", |_, cx, function| loops::unroll::run(cx, function));
const LOOP_IDIOMS: &Pass = &Pass::new("loop-idioms", |_, cx, function| loops::idioms::run(cx, function));
const LOOP_DELETION: &Pass = &Pass::new("loop-deletion", |_, cx, function| loops::deletion::run(cx, function));
const LOOP_ROTATION: &Pass = &Pass::new("loop-rotation", |_, cx, function| loops::rotate::run(cx, function));
const LOOP_CHECKS: &Pass = &Pass::new("loop-checks", |_, cx, function| loops::checks::run(cx, function));
const LOOP_UNSWITCHING: &Pass = &Pass::new("loop-unswitching", |_, cx, function| loops::unswitch::run(cx, function));
const INDUCTION_VARIABLES: &Pass =
    &Pass::new("induction-variables", |_, cx, function| loops::induction_variables::run(cx, function));
const PARTIAL_UNROLLING: &Pass =
    &Pass::new("partial-unrolling", |_, cx, function| loops::partial_unroll::run(cx, function));
const LOOP_VECTORIZATION: &Pass =
    &Pass::new("loop-vectorization", |_, cx, function| loops::vectorize::run(cx, function));
const STORE_FORWARDING: &Pass =
    &Pass::new("store-forwarding", |_, cx, function| loops::store_forwarding::run(cx, function));
const SCALAR_PROMOTION: &Pass =
    &Pass::new("scalar-promotion", |_, cx, function| loops::scalar_promotion::run(cx, function));
const REDUNDANT_PARAMS: &Pass = &Pass::new("redundant-params", |_, cx, function| redundant_params::run(cx, function));
const SLP_VECTORIZATION: &Pass = &Pass::new("slp-vectorization", |_, cx, function| slp::run(cx, function));
const SINK: &Pass = &Pass::new("sink", |_, cx, function| sink::run(cx, function));
const MERGE_COMPARISONS: &Pass =
    &Pass::new("merge-comparisons", |_, cx, function| merge_comparisons::run(cx, function));
const TAIL_CALLS: &Pass = &Pass::new("tail-calls", |_, cx, function| tail_calls::run(cx, function));

/// On each function as it is read.
#[rustfmt::skip]
const EARLY: &[&Pass] = &[
    PROMOTE, BRANCH_HINTS, SROA,
];

/// On each function after its callees.
#[rustfmt::skip]
const BOTTOM_UP: &[&Pass] = &[
    INLINE,
    SROA, SIMPLIFY_CFG, JUMP_THREADING, TAIL_RECURSION, INLINE,
];

/// After those, on a function that is small enough for its callers to inline. A larger one gets these in the late
/// stage.
#[rustfmt::skip]
pub const SMALL_CALLEE: &[&Pass] = &[
    SROA, MEMCPY_FORWARDING, DEAD_STORES, SIMPLIFY_CFG, JUMP_THREADING, IF_CONVERSION, SIMPLIFY,
];

/// On each function that is emitted.
#[rustfmt::skip]
const LATE: &[&Pass] = &[
    REDUNDANT_PARAMS, SIMPLIFY_CFG, JUMP_THREADING,
    ARGUMENT_FORWARDING, DEAD_STORES, COPY_ELISION, SROA, SIMPLIFY,
    LOOP_UNROLLING, SIMPLIFY, LOOP_UNROLLING, SIMPLIFY, SROA,
    SIMPLIFY_CFG, MERGE_COMPARISONS, SWITCH_TABLES, IF_CONVERSION,
    LICM, LOOP_ROTATION, LICM, LOOP_CHECKS, LOOP_UNSWITCHING, SCALAR_PROMOTION,
    LOOP_IDIOMS, INDUCTION_VARIABLES, LOOP_DELETION, SIMPLIFY,
    LOOP_VECTORIZATION, PARTIAL_UNROLLING, SIMPLIFY,
    STORE_FORWARDING, SLP_VECTORIZATION, SINK, TAIL_CALLS,
];
