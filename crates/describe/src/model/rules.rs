//! Rewrite rules and selection rules. A generic rule is instantiated to one case for each combination of its generics.

use dagr_formula::{Facet, Prim, TermId};

use super::patterns::{Pattern, PatternBuilder, Variable};
use super::rewrites::Rewrite;
use super::selections::Selection;
use super::{Model, with_generics};
use crate::error::{Location, Result, fail};
use crate::evaluate::{Scope, Value};
use crate::syntax::ast::{self, RuleKind};
use crate::types::Ty;

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub location: Location,
    pub kind: RuleKind,
    /// The compound operand that the rule selects, if it selects an operand and not a node.
    pub compound: Option<usize>,
    /// The reason why the rule is tested and not proved.
    pub tested: Option<String>,
    pub cases: Vec<Case>,
}

/// An instance of a rule, with a value for each generic. In its terms, a variable is an index into `variables`.
#[derive(Clone, Debug)]
pub struct Case {
    /// The rule's name with the generic arguments.
    pub name: String,
    /// The type of the pattern's value.
    pub ty: Ty,
    pub variables: Vec<Variable>,
    pub pattern: Pattern,
    pub guard: TermId,
    pub replacement: Replacement,
    /// The features that the rule asks for, beyond those of its instructions.
    pub needs: u64,
    /// The features that rule it out.
    pub unless: u64,
    /// It applies only where all the nodes that it makes are legal.
    pub is_direct: bool,
    /// It is derived from a case on scalars, and does the same in each lane of a vector.
    pub is_vectorized: bool,
}

/// The right side of a rule.
#[derive(Clone, Debug)]
pub enum Replacement {
    Rewrite(Rewrite),
    Selection(Selection),
}

impl Case {
    /// All the features that the case needs, including those of its instructions.
    pub fn features(&self, model: &Model) -> u64 {
        let mut features = self.needs;
        if let Replacement::Selection(selection) = &self.replacement {
            for selected in &selection.insts {
                features |= model.insts[selected.inst].features;
            }
        }
        features
    }

    pub fn is_guarded(&self, model: &Model) -> bool {
        model.terms().as_constant(self.guard).is_none()
    }

    /// Whether its pattern and its guard accept every node of its root's form.
    pub fn is_irrefutable(&self, model: &Model) -> bool {
        !self.is_guarded(model) && self.pattern.is_irrefutable()
    }

    /// Whether it applies to every node of its root's form, given only the features that its instructions need.
    pub fn is_total(&self, model: &Model) -> bool {
        self.is_irrefutable(model) && self.needs == 0 && self.unless == 0 && !self.is_direct
    }
}

/// What becomes of a rule for one combination of its generics.
enum Instance {
    Case(Box<Case>),
    /// It needs a type that this target lacks.
    NotForTarget,
    /// Its pattern needs a form that does not exist, or its guard folds to false.
    CannotMatch,
}

impl Model {
    pub(super) fn add_rule(&mut self, rule: &ast::Rule) -> Result<()> {
        if let Some(name) = rule.properties.find_unknown(&["needs", "unless", "direct", "scalar"]) {
            fail!(rule.location, "a rule has no property `{name}`");
        }
        let compound = self.selected_compound(rule)?;
        let mut cases = Vec::new();
        let scopes = self.evaluator.instances(&rule.family)?;
        let mut may_suit_other_targets = scopes.is_empty();
        for scope in scopes {
            let name = with_generics(&rule.name, scope.values());
            match self.instantiate_case(rule, compound, &name, scope) {
                Ok(Instance::Case(case)) => cases.push(*case),
                Ok(Instance::NotForTarget) => may_suit_other_targets = true,
                Ok(Instance::CannotMatch) => {}
                Err(error) => fail!(error.location, "{} (in {name})", error.message),
            }
        }
        if cases.is_empty() && may_suit_other_targets {
            return Ok(());
        }
        if cases.is_empty() {
            fail!(rule.location, "`{}` has no case that can match", rule.name);
        }
        if !rule.properties.has("scalar") {
            cases.extend(self.vectorized_cases(&cases));
        }
        self.rules.push(Rule {
            name: rule.name.to_string(),
            location: rule.location.clone(),
            kind: rule.kind,
            compound,
            tested: rule.tested.as_deref().map(str::to_owned),
            cases,
        });
        Ok(())
    }

    fn selected_compound(&self, rule: &ast::Rule) -> Result<Option<usize>> {
        let Some(name) = &rule.compound else { return Ok(None) };
        match self.compound_named(name) {
            Some(compound) if rule.kind == RuleKind::Select => Ok(Some(compound)),
            _ => fail!(rule.location, "`as` takes a compound operand, in a selection rule"),
        }
    }

    fn instantiate_case(
        &mut self,
        rule: &ast::Rule,
        compound: Option<usize>,
        name: &str,
        mut scope: Scope,
    ) -> Result<Instance> {
        let expected = compound.map(|compound| self.compounds[compound].ty);
        let mut variables = Vec::new();
        let mut builder = PatternBuilder { model: self, scope: &mut scope, variables: &mut variables };
        let Some((pattern, ty)) = builder.build(&rule.pattern, expected)? else { return Ok(Instance::CannotMatch) };
        let mut matched_forms = pattern.subpatterns().into_iter().filter_map(Pattern::root_form);
        if !self.has_type(ty) || !matched_forms.all(|form| self.has_types_of(form)) {
            return Ok(Instance::NotForTarget);
        }
        if compound.is_none() && matches!(pattern, Pattern::Variable(_)) {
            fail!(rule.location, "the root of a pattern must be a node");
        }

        if ty != Ty::Void && rule.kind == RuleKind::Combine {
            scope.bind("demanded", Value::Term(self.evaluator.terms.input(0, Facet::Demanded, ty.bits())));
        }
        for (name, expr) in &rule.bindings {
            let value = self.evaluator.value(expr, &scope)?;
            scope.bind(name.clone(), value);
        }
        let mut guard = self.evaluator.condition_or(rule.guard.as_ref(), &scope, true)?;
        if self.terms().as_constant(guard) == Some(0) {
            return Ok(Instance::CannotMatch);
        }
        let replacement = if rule.kind == RuleKind::Select {
            Replacement::Selection(self.selection(&rule.result, compound, ty, &scope, &variables, &mut guard)?)
        } else {
            let rewrite = self.rewrite(&rule.result, ty, &scope)?;
            if !rewrite.forms().all(|form| self.has_types_of(form)) {
                return Ok(Instance::NotForTarget);
            }
            Replacement::Rewrite(rewrite)
        };

        let case = Case {
            name: name.to_owned(),
            ty,
            variables,
            pattern,
            guard,
            replacement,
            needs: self.feature_set(rule.properties.argument("needs"), &scope)?,
            unless: without_implied(self.feature_set(rule.properties.argument("unless"), &scope)?),
            is_direct: rule.properties.has("direct"),
            is_vectorized: false,
        };
        self.check_computable(&case, &rule.location)?;
        Ok(Instance::Case(Box::new(case)))
    }

    /// Guards and constants are evaluated at compile time, so they may not depend on what is only known at run time.
    fn check_computable(&self, case: &Case, location: &Location) -> Result<()> {
        let mut roots = match &case.replacement {
            Replacement::Rewrite(rewrite) => rewrite.constants(),
            Replacement::Selection(selection) => selection.immediates(),
        };
        roots.push(case.guard);
        for (_, term) in self.terms().postorder(&roots).into_iter().rev() {
            let unknown = match term.prim {
                Prim::Input(Facet::Value) if !case.variables[term.args[0] as usize].is_constant => {
                    &case.variables[term.args[0] as usize].name
                }
                Prim::Input(Facet::Arbitrary | Facet::IsPoison | Facet::Lane) | Prim::Read => "this formula",
                Prim::Input(facet) if facet.quarter().is_some() => "this formula",
                _ => continue,
            };
            fail!(location, "the compiler cannot know the value of `{unknown}`");
        }
        Ok(())
    }
}

/// Takes a feature out of its closure. It has the highest bit there, since it is declared after those that it implies.
fn without_implied(closure: u64) -> u64 {
    match closure.checked_ilog2() {
        Some(highest_bit) => 1 << highest_bit,
        None => 0,
    }
}
