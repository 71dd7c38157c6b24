//! Writes a target's `Tables` for `dagr-dag`: its nodes, its matcher table and its shuffles.

use super::alternatives::RuleSet;
use super::decision_tree::Step;
use super::forms::{form_table, node_tables};
use super::formulas::Formulas;
use super::matcher::MatcherTable;
use super::rust::{array, list};
use super::shuffles::shuffle_table;
use crate::error::Result;
use crate::{Model, Rule, Source, Ty};

/// The source needs `dagr_dag::tables::*` in scope, and the `FORMULAS` of `formulas`.
pub fn tables(model: &Model, sources: &[Source], formulas: &mut Formulas) -> Result<String> {
    model.check_coverage()?;
    let mut out = matcher_tables(model, &model.legality(), formulas)?;
    out += &shuffle_table(model)?;

    let rule_names = list(model.rules.iter().map(|rule| format!("{:?}", rule.name)));
    let notes: String = model.rules.iter().map(|rule| rule_note(rule, sources)).collect();
    let classes = list(Ty::all().into_iter().map(|ty| format!("Class({})", model.class_of(ty).unwrap_or(0))));
    out += &format!(
        "pub static TABLES: Tables = Tables {{ ops: &OPS, form_index: &FORM_INDEX, forms: &FORMS, rules: RULES, \
         actions: &ACTIONS, formulas: &FORMULAS, permuters: &PERMUTERS, rule_names: &[{rule_names}], \
         rule_notes: {notes:?}, classes: [{classes}] }};\n"
    );
    Ok(out)
}

/// Writes only the nodes and the matcher's tables, with every form taken to be legal.
pub fn combine_tables(model: &Model, formulas: &mut Formulas) -> Result<String> {
    matcher_tables(model, &vec![Some(0); model.forms.len()], formulas)
}

fn matcher_tables(model: &Model, legality: &[Option<u64>], formulas: &mut Formulas) -> Result<String> {
    let matcher = MatcherTable::build(model, legality, formulas)?;
    let mut out = form_table(model, legality, &matcher, formulas);
    out += &array("RULE_SETS", "RuleSet", matcher.rules.rule_sets.iter().map(rule_set_row));
    out += &array("FILTERS", "Filter", matcher.rules.filters.iter().map(|filter| format!("{filter:?}")));
    out += &array("ALTERNATIVES", "u16", matcher.rules.alternatives.iter().map(usize::to_string));
    out += &array("STEPS", "Step", matcher.rules.steps.iter().map(step_row));
    out += "pub const RULES: Rules = \
            Rules { sets: &RULE_SETS, filters: &FILTERS, alternatives: &ALTERNATIVES, steps: &STEPS };\n";
    out += &array("ACTIONS", "Action", matcher.actions.iter().map(|action| format!("Action::{action}")));
    out += &node_tables(model);
    Ok(out)
}

fn rule_set_row(set: &RuleSet) -> String {
    let RuleSet { all, filters, first_alternative } = set;
    format!("RuleSet {{ all: {all}, filters: {filters:?}, first_alternative: {first_alternative} }}")
}

fn step_row(step: &Step) -> String {
    format!("Step {{ test: Test::{:?}, otherwise: {} }}", step.test, step.otherwise)
}

/// What `dagr explain` shows of a rule: its location, the reason if it is only tested, and its text.
fn rule_note(rule: &Rule, sources: &[Source]) -> String {
    let source = sources.iter().find(|source| *source.name == *rule.location.file);
    let source = source.expect("the model was loaded from these sources");
    let mut lines = source.text.lines().skip(rule.location.line as usize - 1);
    // A rule goes on for as long as its lines are indented.
    let mut text = vec![lines.next().unwrap_or_default()];
    text.extend(lines.take_while(|line| line.starts_with(' ')));
    format!("{}\n{}\n{}\0", rule.location, rule.tested.as_deref().unwrap_or_default(), text.join("\n"))
}
