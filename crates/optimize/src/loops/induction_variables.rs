//! Induction variable simplification.
//!
//! - **Widening.** A narrow counter that is extended to the index type is replaced by a wide one, which its comparisons
//!   then use too.
//! - **Merging.** A counter that is a constant away from another is computed from that one.
//!
//! `simplify` removes the counters that have been replaced.

use dagr_ir::{Binary, Block, Body, Cast, Flags, IntPredicate::*, Op, Type, Value};
use dagr_prepare::{Affine, Definitions, Linear, ScalarEvolution};
use rustc_hash::FxHashMap;

use super::forest::Loop;
use super::preheaders;
use crate::context::Context;
use crate::edit::Substitution;
use crate::function::Function;
use crate::sequence::Sequence;

/// How many counters of a loop are looked at, and how many bases it may have.
const MAX_COUNTERS: usize = 12;
const MAX_BASES: usize = 32;
/// A wide counter with steps up to this size cannot wrap in the life of a program.
const MAX_SHORT_STEP: u64 = 1 << 16;

/// An integer parameter of the header that is an induction variable.
struct Counter {
    param: Value,
    next: Value,
    affine: Affine,
    /// An exit tests it in every iteration, so it is not poison.
    is_tested: bool,
}

/// A counter that other values may be computed from.
struct Base {
    ty: Type,
    affine: Affine,
    origin: Origin,
    /// Some formula needs it.
    is_used: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Existing(Value),
    /// It is to be made, as this extension of a narrow counter.
    Widened(Value, Cast),
    /// It is to be made, for an extension that steps as no counter does.
    Own,
    /// It has been merged into another.
    Gone,
}

/// `base * ratio + offset`, truncated to a type.
struct Formula {
    ty: Type,
    base: Option<usize>,
    ratio: i64,
    offset: Linear,
}

struct Plan {
    preheader: Block,
    header: Block,
    latch: Block,
    bases: Vec<Base>,
    /// Each of these is for a parameter of the header, or for an extension.
    replacements: Vec<(Value, Formula)>,
    comparisons: Vec<(Value, [Formula; 2])>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    let definitions = loops.definitions(function);
    let body = &function.body;
    let plans: Vec<_> =
        loops.inner_first(&function.cfg).filter_map(|this| plan(cx, body, &definitions, this)).collect();
    if plans.is_empty() {
        return false;
    }
    let mut substitution = Substitution::new(body);
    function.body.describe_joined_variables();
    for plan in &plans {
        plan.apply(cx, &mut function.body, &definitions, &mut substitution);
    }
    substitution.apply(function);
    true
}

fn plan(cx: Context, body: &Body, definitions: &Definitions, this: Loop) -> Option<Plan> {
    let index_type = cx.layout().index_type();
    let preheader = this.preheader(body)?;
    let types = || body.params_of(this.header()).iter().map(|&param| body[param].ty);
    let is_narrow = |ty: Type| ty.is_scalar_int() && ty.bits() < index_type.bits();
    if types().filter(|ty| ty.is_int()).count() < 2 && !types().any(is_narrow) {
        return None;
    }
    let scev = ScalarEvolution::new(body, definitions, this, cx.layout())?;
    let mut counters = find_counters(&scev);
    if counters.is_empty() {
        return None;
    }
    let mut plan = Plan {
        preheader,
        header: this.header(),
        latch: scev.latch,
        bases: Vec::new(),
        replacements: Vec::new(),
        comparisons: Vec::new(),
    };
    counters.sort_by_key(|counter| (u64::BITS - body[counter.param].ty.bits(), !counter.is_tested));
    plan.list_bases(&scev, &counters, index_type);

    let own_insts = || this.blocks().filter(|&block| this.contains_directly(block)).flat_map(|it| body.insts_of(it));
    for &inst in own_insts() {
        if matches!(body[inst].op, Op::Cast(Cast::SExt | Cast::ZExt)) && body[inst].ty == index_type {
            plan.widen_extension(&scev, inst);
        }
    }
    let mut has_merged_narrow = false;
    for counter in &counters {
        has_merged_narrow |= plan.merge(&scev, counter) && is_narrow(body[counter.param].ty);
    }
    if has_merged_narrow {
        for &inst in own_insts() {
            if matches!(body[inst].op, Op::ICmp(_)) && is_narrow(body[body.operands_of(inst)[0]].ty) {
                plan.widen_comparison(&scev, inst, index_type);
            }
        }
    }
    if plan.replacements.is_empty() { None } else { Some(plan) }
}

fn find_counters(scev: &ScalarEvolution) -> Vec<Counter> {
    let body = scev.body;
    let mut tested = Vec::new();
    for exit in scev.exits().iter().filter(|exit| scev.runs_in_every_iteration(exit.block)) {
        let branch = body.terminator(exit.block);
        if let (Op::Branch, &[condition]) = (body[branch].op, body.operands_of(branch))
            && let Op::ICmp(_) = body[condition].op
        {
            tested.extend(body.operands_of(condition));
        }
    }
    let with_next = body.params_of(scev.this.header()).iter().zip(body.args_of(scev.back_edge));
    let counters = with_next.filter(|&(&param, _)| body[param].ty.is_int()).filter_map(|(&param, &next)| {
        let affine = scev.affine(param).filter(|affine| !affine.is_invariant())?;
        Some(Counter { param, next, affine, is_tested: tested.contains(&param) || tested.contains(&next) })
    });
    counters.take(MAX_COUNTERS).collect()
}

impl Plan {
    fn list_bases(&mut self, scev: &ScalarEvolution, counters: &[Counter], index_type: Type) {
        let body = scev.body;
        for Counter { param, next, affine, is_tested } in counters {
            let is_plain_step = body.operands_of(*next).contains(param) && !body[*next].flags.intersects(Flags::POISON);
            if *is_tested || is_plain_step {
                let origin = Origin::Existing(*param);
                self.bases.push(Base { ty: body[*param].ty, affine: affine.clone(), origin, is_used: false });
            }
        }
        for counter in counters.iter().filter(|counter| body[counter.param].ty.bits() < index_type.bits()) {
            for extension in [Cast::SExt, Cast::ZExt] {
                if let Some(affine) = scev.extended(counter.param, extension) {
                    let origin = Origin::Widened(counter.param, extension);
                    self.bases.push(Base { ty: index_type, affine, origin, is_used: false });
                }
            }
        }
    }

    /// The cheapest way to compute an expression of the index type.
    fn best_formula(&self, affine: &Affine, ty: Type) -> Option<Formula> {
        let formulas =
            self.bases.iter().enumerate().filter(|(_, base)| base.ty == ty && base.origin != Origin::Gone).filter_map(
                |(index, base)| {
                    let ratio = affine.step.ratio_to(&base.affine.step)?;
                    let offset = affine.start.plus_multiple(&base.affine.start, ratio.checked_neg()?)?;
                    let formula = Formula { ty, base: Some(index), ratio, offset };
                    // A counter that is wide already may be about to go, as Fortran's count of iterations is.
                    let is_existing = matches!(base.origin, Origin::Existing(_));
                    if is_existing && !formula.is_offset() { None } else { Some((formula, base.is_at_hand())) }
                },
            );
        formulas
            .min_by_key(|(formula, is_at_hand)| (formula.ratio != 1, !formula.is_offset(), !is_at_hand))
            .map(|it| it.0)
    }

    fn widen_extension(&mut self, scev: &ScalarEvolution, extension: Value) {
        let ty = scev.body[extension].ty;
        let Some(affine) = scev.affine(extension).filter(|affine| !affine.is_invariant()) else { return };
        let formula = match self.best_formula(&affine, ty) {
            Some(formula) => formula,
            None if self.bases.len() >= MAX_BASES || !scev.this.is_innermost() => return,
            None => {
                self.bases.push(Base { ty, affine, origin: Origin::Own, is_used: true });
                Formula { ty, base: Some(self.bases.len() - 1), ratio: 1, offset: Linear::default() }
            }
        };
        self.replace(extension, formula);
    }

    fn replace(&mut self, value: Value, formula: Formula) {
        self.bases[formula.base.expect("it varies")].is_used = true;
        self.replacements.push((value, formula));
    }

    /// Tells whether the counter is replaced. It goes to a wider base, or else to one that is listed before it.
    fn merge(&mut self, scev: &ScalarEvolution, counter: &Counter) -> bool {
        let ty = scev.body[counter.param].ty;
        let own = self.bases.iter().position(|base| base.origin == Origin::Existing(counter.param));
        if own.is_some_and(|own| self.bases[own].is_used) {
            return false;
        }
        let formulas = self.bases.iter().enumerate().filter_map(|(index, base)| {
            // A test that stays narrow needs the flags of its own counter.
            let is_better = match base.origin {
                Origin::Existing(_) => {
                    base.ty.bits() >= ty.bits() && !counter.is_tested && own.is_none_or(|own| index < own)
                }
                _ => base.ty.bits() > ty.bits(),
            };
            if !base.is_at_hand() || !is_better {
                return None;
            }
            let distance = counter.affine.distance_from(&scev.truncated(&base.affine, ty.bits())?)?;
            Some(Formula { ty, base: Some(index), ratio: 1, offset: Linear::constant(distance) })
        });
        let Some(formula) = formulas.min_by_key(|formula| formula.offset.constant != 0) else { return false };
        if let Some(own) = own {
            self.bases[own].origin = Origin::Gone;
        }
        self.replace(counter.param, formula);
        true
    }

    fn widen_comparison(&mut self, scev: &ScalarEvolution, comparison: Value, ty: Type) {
        let operands = scev.body.operands_of(comparison);
        let extensions: &[Cast] = match scev.body[comparison].op {
            Op::ICmp(Eq | Ne) => &[Cast::SExt, Cast::ZExt],
            Op::ICmp(Slt | Sle | Sgt | Sge) => &[Cast::SExt],
            _ => &[Cast::ZExt],
        };
        let side = |operand: Value, extension: Cast| {
            let affine = scev.extended(operand, extension)?;
            if affine.is_invariant() {
                return Some(Formula { ty, base: None, ratio: 0, offset: affine.start });
            }
            self.best_formula(&affine, ty)
                .filter(|it| it.is_offset() && it.base.is_some_and(|base| self.bases[base].is_at_hand()))
        };
        let sides = extensions.iter().find_map(|&it| Some([side(operands[0], it)?, side(operands[1], it)?]));
        self.comparisons.extend(sides.map(|sides| (comparison, sides)));
    }

    fn apply(&self, cx: Context, body: &mut Body, definitions: &Definitions, substitution: &mut Substitution) {
        let mut code = Sequence::new(body, self.preheader, cx.layout());
        let bases: Vec<_> = self.bases.iter().map(|base| self.materialize(base, &mut code)).collect();
        let replaced = self.replacements.iter().map(|(value, formula)| (*value, std::slice::from_ref(formula)));
        let compared = self.comparisons.iter().map(|(value, formulas)| (*value, &formulas[..]));
        // For each instruction, the values that are computed in front of it, with their formulas and offsets.
        let mut pending: FxHashMap<Value, Vec<_>> = FxHashMap::default();
        let mut blocks = Vec::new();
        for (value, formulas) in replaced.chain(compared) {
            let anchor = if code.body[value].op == Op::Param { code.body.insts_of(self.header)[0] } else { value };
            for (position, formula) in formulas.iter().enumerate() {
                let offset = formula.offset.emit(&mut code, formula.ty);
                pending.entry(anchor).or_default().push((value, position, formula, offset));
            }
            blocks.push(definitions.block(value));
        }
        code.flush(self.preheader);

        blocks.sort_unstable();
        blocks.dedup();
        for block in blocks {
            code.weave(block, |code, inst| {
                for (value, position, formula, offset) in pending.remove(&inst).unwrap_or_default() {
                    let new = self.emit(code, formula, &bases, offset, value);
                    if let Op::ICmp(_) = code.body[value].op {
                        let operand = code.body[value].operands.start as usize + position;
                        code.body.operands[operand] = new;
                    } else {
                        substitution.insert(value, new);
                    }
                }
            });
        }
    }

    /// Makes a base if it is new and used. `code` is for the preheader.
    fn materialize(&self, base: &Base, code: &mut Sequence) -> Option<Value> {
        match base.origin {
            Origin::Existing(param) => Some(param),
            _ if !base.is_used => None,
            _ => {
                let (param, next) = code.new_counter(&base.affine, base.ty, self.preheader, self.header, self.latch);
                code.body[next].flags = base.no_wrap_flags();
                Some(param)
            }
        }
    }

    fn emit(
        &self,
        code: &mut Sequence,
        formula: &Formula,
        bases: &[Option<Value>],
        offset: Value,
        old: Value,
    ) -> Value {
        let Some(index) = formula.base else { return offset };
        let (base, wide) = (&self.bases[index], bases[index].expect("it is used"));
        let counter = code.resize(wide, formula.ty, Cast::Trunc);
        if let Origin::Widened(narrow, extension) = base.origin
            && narrow == old
        {
            code.body[counter].flags = if extension == Cast::SExt { Flags::NSW } else { Flags::NUW };
        }
        let scaled = code.with_constant(Binary::Mul, counter, formula.ratio);
        if formula.offset.as_constant() == Some(0) {
            return scaled;
        }
        let sum = code.binary(Binary::Add, scaled, offset);
        // It may be the same as the base's own step, whose flags must then survive.
        if scaled == wide && formula.offset == base.affine.step {
            code.body[sum].flags = base.no_wrap_flags();
        }
        sum
    }
}

impl Base {
    /// Whether the loop will have it in any case.
    fn is_at_hand(&self) -> bool {
        self.is_used || matches!(self.origin, Origin::Existing(_))
    }

    fn no_wrap_flags(&self) -> Flags {
        match (self.origin, self.affine.stride()) {
            (Origin::Widened(..), Some(step))
                if self.ty.bits() == u64::BITS && step.unsigned_abs() <= MAX_SHORT_STEP =>
            {
                Flags::NSW
            }
            _ => Flags::empty(),
        }
    }
}

impl Formula {
    /// Whether it is a base plus a constant.
    fn is_offset(&self) -> bool {
        self.ratio == 1 && self.offset.as_constant().is_some()
    }
}
