//! Rules, and the cases that their families expand to.

use dagr_formula::{Facet, Prim, TermId};

use super::{Model, Pattern, Plan, Rewrite, Ty, Variable, with_generics};
use crate::evaluate::{Scope, Val};
use crate::{Place, Result, fail, syntax};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Combine,
    Expand,
    Select,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub place: Place,
    pub kind: RuleKind,
    /// The compound operand that it selects, if it selects no instruction.
    pub compound: Option<usize>,
    /// Why it is tested and not proved.
    pub tested: Option<String>,
    pub cases: Vec<Case>,
}

/// A rule with a value for each generic. In its terms, a variable is one of the pattern's.
#[derive(Clone, Debug)]
pub struct Case {
    /// The rule's name with its generics.
    pub name: String,
    /// The type of the pattern's value.
    pub ty: Ty,
    pub variables: Vec<Variable>,
    pub pattern: Pattern,
    pub guard: TermId,
    pub outcome: Outcome,
    /// The features that it asks for, beyond those of its instructions, and those that rule it out.
    pub needs: u64,
    pub unless: u64,
    /// It applies only where all that it makes is legal.
    pub is_direct: bool,
    /// It is another case, for each lane of a vector.
    pub is_lifted: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Rewrite(Rewrite),
    Plan(Plan),
}

impl Case {
    /// All that it needs.
    pub fn features(&self, model: &Model) -> u64 {
        match &self.outcome {
            Outcome::Plan(plan) => {
                plan.emits.iter().fold(self.needs, |all, emit| all | model.insts[emit.inst].features)
            }
            Outcome::Rewrite(_) => self.needs,
        }
    }

    pub fn is_guarded(&self, model: &Model) -> bool {
        model.terms().as_constant(self.guard).is_none()
    }

    /// Whether its pattern and its guard take every node of its root's form.
    pub fn is_general(&self, model: &Model) -> bool {
        !self.is_guarded(model) && self.pattern.is_general()
    }

    /// Whether it then applies, given the features that its instructions need.
    pub fn is_total(&self, model: &Model) -> bool {
        self.is_general(model) && self.needs | self.unless == 0 && !self.is_direct
    }
}

impl Model {
    pub(super) fn add_rule(&mut self, rule: &syntax::Rule) -> Result<()> {
        let compound = rule.operand.as_ref().map(|name| match self.compound_named(name) {
            Some(compound) if rule.kind == RuleKind::Select => Ok(compound),
            _ => fail!(rule.place, "`as` takes a compound operand, in a selection rule"),
        });
        if let Some(name) = rule.properties.unknown(&["needs", "unless", "direct", "scalar"]) {
            fail!(rule.place, "a rule has no property `{name}`");
        }
        let (compound, mut cases) = (compound.transpose()?, Vec::new());
        for scope in self.evaluator.instances(&rule.family)? {
            let name = with_generics(&rule.name, scope.iter().map(|entry| &entry.1));
            let in_case =
                |error: crate::Error| crate::Error { message: format!("{} (in {name})", error.message), ..error };
            cases.extend(self.case(rule, compound, name.clone(), scope).map_err(in_case)?);
        }
        if cases.is_empty() {
            fail!(rule.place, "`{}` has no case that can match", rule.name);
        }
        if !rule.properties.has("scalar") {
            cases.extend(self.lifted_cases(&cases));
        }
        let (name, place, tested) =
            (rule.name.to_string(), rule.place.clone(), rule.tested.as_deref().map(str::to_owned));
        self.rules.push(Rule { name, place, kind: rule.kind, compound, tested, cases });
        Ok(())
    }

    /// `None` if the pattern needs a form that does not exist, or the guard is plainly false.
    fn case(
        &mut self,
        rule: &syntax::Rule,
        compound: Option<usize>,
        name: String,
        mut scope: Scope,
    ) -> Result<Option<Case>> {
        let (mut variables, expected) = (Vec::new(), compound.map(|compound| self.compounds[compound].ty));
        let Some((pattern, ty)) = self.pattern(&rule.pattern, expected, &mut scope, &mut variables)? else {
            return Ok(None);
        };
        if variables.iter().map(|it| it.ty).chain([ty]).any(|ty| ty.is_vector() && !self.is_held(ty)) {
            return Ok(None);
        }
        if compound.is_none() && matches!(pattern, Pattern::Variable(_)) {
            fail!(rule.place, "the root of a pattern must be a node");
        }
        if ty != Ty::Void && rule.kind == RuleKind::Combine {
            scope.push(("demanded".into(), Val::Term(self.evaluator.terms.input(0, Facet::Demanded, ty.bits()))));
        }
        for (name, expr) in &rule.lets {
            let value = self.evaluator.value(expr, &scope, None)?;
            scope.push((name.clone(), value));
        }
        let always = self.evaluator.terms.truth(true);
        let mut guard = self.clause_term(rule.guard.as_slice(), &scope, 1)?.unwrap_or(always);
        if self.terms().as_constant(guard) == Some(0) {
            return Ok(None);
        }
        let outcome = match rule.kind {
            RuleKind::Select => Outcome::Plan(self.plan(&rule.result, compound, ty, &scope, &variables, &mut guard)?),
            _ => Outcome::Rewrite(self.rewrite(&rule.result, ty, &scope)?),
        };
        let needs = self.feature_set(rule.properties.get("needs"), &scope)?;
        // Only the feature itself, which is the last of those that it implies.
        let unless = self.feature_set(rule.properties.get("unless"), &scope)?.checked_ilog2().map_or(0, |bit| 1 << bit);
        let is_direct = rule.properties.has("direct");
        let case = Case { name, ty, variables, pattern, guard, outcome, needs, unless, is_direct, is_lifted: false };
        self.check_computable(&case, &rule.place).map(|()| Some(case))
    }

    /// The compiler evaluates guards and constants, so they may not depend on what only the program knows.
    fn check_computable(&self, case: &Case, place: &Place) -> Result<()> {
        let mut roots = match &case.outcome {
            Outcome::Rewrite(rewrite) => rewrite.constants(),
            Outcome::Plan(plan) => plan.constants(),
        };
        roots.push(case.guard);
        let mut unknown = None;
        self.terms().walk(&roots, |_, term| match term.prim {
            Prim::Input(Facet::Value) if !case.variables[term.args[0] as usize].is_constant => {
                unknown = Some(case.variables[term.args[0] as usize].name.as_str());
            }
            Prim::Input(Facet::Arbitrary | Facet::IsPoison | Facet::Lane | Facet::Low | Facet::High) | Prim::Read => {
                unknown = Some("this formula")
            }
            _ => {}
        });
        unknown.map_or(Ok(()), |name| fail!(place, "the compiler cannot know the value of `{name}`"))
    }
}
