//! Refinement checking: the proof obligation that a rule's result may replace its pattern.
//!
//! Both sides are executed symbolically. Wherever the pattern is not poison and does not trap, the result must be equal
//! in the demanded bits, must not be poison, must not trap, must have the same effect, and must read no other memory.

mod effects;
mod insts;
mod lanes;
mod nodes;
mod results;
mod translator;
mod value;

use dagr_describe::{Case, Model, Replacement, Rule, TermPool, Ty};
use dagr_formula::{Facet, Prim, TermId};

use self::translator::Translator;
use crate::memory::MemoryModel;
use crate::obligation::{Claim, Fault, Obligation, Shown};

const ADDS_POISON: &str = "its result is poison where its pattern is not";

pub(crate) fn obligation(
    model: &Model,
    memory: MemoryModel,
    terms: &mut TermPool,
    rule: &Rule,
    case: &Case,
) -> Obligation {
    let mut translator = Translator::new(model, terms, case, None);
    let mut claim = translator.claim(rule, memory);
    if let Some(window) = translator.lanes.needed_window() {
        claim = Translator::new(model, terms, case, Some(window)).claim(rule, memory);
    }
    Obligation::new(case.name.clone(), memory, terms, claim)
}

impl Translator<'_> {
    fn claim(&mut self, rule: &Rule, memory: MemoryModel) -> Claim {
        let case = self.case;
        let pattern = self.pattern(&case.pattern);
        let pattern_effects = std::mem::take(&mut self.side_effects);
        let guard = self.compile_time_formula(case.guard);
        let result = match &case.replacement {
            Replacement::Rewrite(rewrite) => self.rewrite(rewrite),
            Replacement::Selection(selection) => self.selection(selection, rule.compound),
        };

        let mut shown = self.shown_variables();
        let mut faults = effects::faults(self.terms, memory, &pattern_effects, &self.side_effects, &self.pool_reads);
        // Under these conditions the pattern is undefined or poison, so any result will do.
        let mut undefined_cases = pattern_effects.traps;
        if let Some(pattern_bits) = pattern.bits
            && result.bits.is_some()
        {
            let comparison = self.compare_values(pattern, result);
            undefined_cases.extend(comparison.pattern_is_poison);
            faults.push(Fault { description: ADDS_POISON, condition: comparison.adds_poison });
            faults.push(Fault { description: "its result differs from its pattern", condition: comparison.differs });
            shown.push(Shown::new("pattern", pattern_bits, case.ty));
            shown.push(Shown::new("result", comparison.result, case.ty));
        } else {
            undefined_cases.push(pattern.poison);
            faults.push(Fault { description: ADDS_POISON, condition: result.poison });
        }
        let loses_lanes = pattern.shape.is_some() && result.valid_bits() < pattern.valid_bits();
        if self.lanes.crosses_halves || loses_lanes {
            let condition = self.terms.boolean(true);
            faults.push(Fault { description: "it cannot be shown to hold for all of its lanes", condition });
        }
        Claim { premise: self.premise(guard, &undefined_cases), faults, shown, constants: self.constants() }
    }

    fn premise(&mut self, guard: TermId, undefined_cases: &[TermId]) -> TermId {
        let mut premise = guard;
        for &assumption in &self.premises {
            premise = self.terms.and(premise, assumption);
        }
        for &is_undefined in undefined_cases {
            let is_defined = self.terms.not(is_undefined);
            premise = self.terms.and(premise, is_defined);
        }
        premise
    }

    fn constants(&mut self) -> Vec<TermId> {
        let mut constants = Vec::new();
        for (index, variable) in (0..).zip(&self.case.variables) {
            if variable.is_constant {
                constants.push(self.terms.input(index, Facet::Value, variable.ty.bits()));
            }
        }
        constants
    }

    fn shown_variables(&self) -> Vec<Shown> {
        let mut shown = Vec::new();
        for (variable, value) in self.case.variables.iter().zip(self.variables.iter().flatten()) {
            if let Some(bits) = value.bits {
                shown.push(Shown::new(&variable.name, bits, variable.ty));
            }
            if self.terms.get(value.poison).prim == Prim::Input(Facet::IsPoison) {
                shown.push(Shown::new(format!("{} is poison", variable.name), value.poison, Ty::Int(1)));
            }
        }
        shown
    }
}
