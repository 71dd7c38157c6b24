//! Derives which forms are legal, and checks that all others can be made so: "cannot select" is a build error.

use super::{Case, Form, Model, Outcome, RuleKind, Ty};
use crate::{Result, fail};

impl Model {
    /// For each form, the features with which a selection rule always covers it, if one does.
    pub fn legality(&self) -> Vec<Option<u64>> {
        let mut needs = vec![None; self.forms.len()];
        for (form, case) in self.total_cases(RuleKind::Select) {
            let features = case.features(self);
            needs[form] = [needs[form], Some(features)].into_iter().flatten().min_by_key(|it: &u64| it.count_ones());
        }
        needs
    }

    fn total_cases(&self, kind: RuleKind) -> impl Iterator<Item = (usize, &Case)> {
        let rules = self.rules.iter().filter(move |rule| rule.kind == kind && rule.compound.is_none());
        let cases = rules.flat_map(|rule| &rule.cases).filter(|case| case.is_total(self));
        cases.filter_map(|case| Some((case.pattern.root_form()?, case)))
    }

    /// Whether it is on vectors, and can be done on each lane instead.
    fn falls_apart(&self, form: usize) -> bool {
        let (form, is_scalar) = (&self.forms[form], |it: &Form| !it.types().any(Ty::is_vector));
        !is_scalar(form) && self.forms.iter().any(|other| other.node == form.node && is_scalar(other))
    }

    /// More features only make more forms legal, so it is enough to check without any.
    pub fn check_coverage(&self) -> Result<()> {
        let legality = self.legality();
        let is_free =
            |form| legality[form] == Some(0) || ["lowered", "optional"].iter().any(|it| self.node_of(form).has(it));
        // What is done in 256 bits is split until a target does in them all that it does in 128.
        let is_wide = |form: usize| self.forms[form].types().any(|ty| ty.size() > 128);
        let mut ends: Vec<bool> = (0..self.forms.len()).map(|form| is_free(form) || is_wide(form)).collect();
        let mut expansions = vec![None; self.forms.len()];
        // A target's own expansion comes later, and wins. So does one that is written for vectors.
        let (lifted, written): (Vec<_>, Vec<_>) = self.total_cases(RuleKind::Expand).partition(|it| it.1.is_lifted);
        for (form, case) in lifted.into_iter().chain(written) {
            if let Outcome::Rewrite(rewrite) = &case.outcome {
                expansions[form] = Some(rewrite);
            }
        }
        let becomes_legal = |ends: &[bool], form: usize| match expansions[form] {
            Some(rewrite) => rewrite.forms().all(|made| ends[made]),
            None => self.node_of(form).library.is_some() || self.falls_apart(form),
        };
        while let Some(form) = (0..ends.len()).find(|&form| !ends[form] && becomes_legal(&ends, form)) {
            ends[form] = true;
        }
        let stuck = || (0..ends.len()).filter(|&form| !ends[form]);
        let names =
            |forms: Vec<usize>| forms.iter().map(|&form| &self.forms[form].name[..]).collect::<Vec<_>>().join(", ");
        match (stuck().filter(|&form| expansions[form].is_none()).collect::<Vec<_>>(), stuck().next()) {
            (bare, _) if !bare.is_empty() => {
                fail!(self.node_of(bare[0]).place, "no rule always selects or expands {}", names(bare))
            }
            (_, Some(form)) => {
                fail!(self.node_of(form).place, "the expansions of {} never end", names(stuck().collect()))
            }
            _ => {}
        }
        for (index, compound) in self.compounds.iter().enumerate() {
            let cases = self.rules.iter().filter(|rule| rule.compound == Some(index)).flat_map(|rule| &rule.cases);
            if !cases.into_iter().any(|case| case.is_total(self) && case.pattern.root_form().is_none()) {
                fail!(compound.place, "no rule makes a `{}` from any value", compound.name);
            }
        }
        Ok(())
    }
}
