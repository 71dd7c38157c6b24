//! Operation legality. It is derived from the selection rules, and not declared.
//!
//! The coverage check makes sure that every other form can be legalized, so that "cannot select" is a build error.

use super::Model;
use super::nodes::Form;
use super::rewrites::Rewrite;
use super::rules::{Case, Replacement};
use crate::error::{Result, fail};
use crate::syntax::ast::RuleKind;
use crate::types::Ty;

impl Model {
    /// For each form that some selection rule always covers, the smallest set of features with which one does.
    pub fn legality(&self) -> Vec<Option<u64>> {
        let mut legality: Vec<Option<u64>> = vec![None; self.forms.len()];
        for (form, case) in self.total_cases(RuleKind::Select) {
            let features = case.features(self);
            if legality[form].is_none_or(|best| features.count_ones() < best.count_ones()) {
                legality[form] = Some(features);
            }
        }
        legality
    }

    /// Checks that every node and every compound operand can be selected in the end.
    ///
    /// More features only make more forms legal, so it is enough to check without any.
    pub fn check_coverage(&self) -> Result<()> {
        self.check_forms_are_covered()?;
        self.check_compounds_are_covered()
    }

    fn check_forms_are_covered(&self) -> Result<()> {
        let expansions = self.default_expansions();
        let can_legalize = self.legalizable_forms(&expansions);
        let stuck: Vec<_> = (0..self.forms.len()).filter(|&form| !can_legalize[form]).collect();
        let without_rule: Vec<_> = stuck.iter().copied().filter(|&form| expansions[form].is_none()).collect();
        if let Some(&first) = without_rule.first() {
            fail!(self.node_of(first).location, "no rule always selects or expands {}", self.names_of(&without_rule));
        }
        if let Some(&first) = stuck.first() {
            fail!(self.node_of(first).location, "the expansions of {} never end", self.names_of(&stuck));
        }
        Ok(())
    }

    fn check_compounds_are_covered(&self) -> Result<()> {
        for (index, compound) in self.compounds.iter().enumerate() {
            let mut cases = self.rules.iter().filter(|rule| rule.compound == Some(index)).flat_map(|rule| &rule.cases);
            if !cases.any(|case| case.is_total(self) && case.pattern.root_form().is_none()) {
                fail!(compound.location, "no rule makes a `{}` from any value", compound.name);
            }
        }
        Ok(())
    }

    /// The cases that apply to every node of a form, each with that form.
    fn total_cases(&self, kind: RuleKind) -> impl Iterator<Item = (usize, &Case)> {
        let rules = self.rules.iter().filter(move |rule| rule.kind == kind && rule.compound.is_none());
        let cases = rules.flat_map(|rule| &rule.cases).filter(|case| case.is_total(self));
        cases.filter_map(|case| Some((case.pattern.root_form()?, case)))
    }

    /// For each form, the expansion that the legalizer falls back on.
    fn default_expansions(&self) -> Vec<Option<&Rewrite>> {
        // The last one wins: a target's over a generic one, and one that is written for vectors over a vectorized one.
        let (vectorized, written): (Vec<_>, Vec<_>) =
            self.total_cases(RuleKind::Expand).partition(|(_, case)| case.is_vectorized);
        let mut expansions = vec![None; self.forms.len()];
        for (form, case) in vectorized.into_iter().chain(written) {
            if let Replacement::Rewrite(rewrite) = &case.replacement {
                expansions[form] = Some(rewrite);
            }
        }
        expansions
    }

    /// Finds the forms whose legalization ends, as a least fixed point.
    fn legalizable_forms(&self, expansions: &[Option<&Rewrite>]) -> Vec<bool> {
        let legality = self.legality();
        let mut can_legalize = Vec::new();
        for (index, (form, needs)) in self.forms.iter().zip(legality).enumerate() {
            let node = &self.nodes[form.node];
            // An operation on more than 128 bits is split unless the target has it, so only its halves matter.
            let can_split = form.types().any(|ty| ty.size() > Ty::V128.size());
            let needs_no_rule = node.has("lowered") || form.is_optional || can_split || !self.has_types_of(index);
            can_legalize.push(needs == Some(0) || needs_no_rule);
        }
        let follows = |can_legalize: &[bool], form: usize| match expansions[form] {
            Some(rewrite) => rewrite.forms().all(|made| can_legalize[made]),
            None => self.node_of(form).libcall.is_some() || self.can_scalarize(&self.forms[form]),
        };
        while let Some(form) = (0..self.forms.len()).find(|&form| !can_legalize[form] && follows(&can_legalize, form)) {
            can_legalize[form] = true;
        }
        can_legalize
    }

    /// Whether a form is on vectors, and its node has a form on scalars.
    fn can_scalarize(&self, form: &Form) -> bool {
        let is_scalar = |form: &Form| !form.types().any(Ty::is_vector);
        !is_scalar(form) && self.forms.iter().any(|other| other.node == form.node && is_scalar(other))
    }

    fn names_of(&self, forms: &[usize]) -> String {
        let names: Vec<_> = forms.iter().map(|&form| self.forms[form].name.as_str()).collect();
        names.join(", ")
    }
}
