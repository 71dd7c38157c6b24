//! Writes a target's `Tables` for `dagr-dag`: its nodes, its matcher table and its shuffles.

use dagr_formula::{Prim, Term};

use super::alternatives::RuleSet;
use super::decision_tree::Step;
use super::forms::{form_table, node_tables};
use super::matcher::MatcherTable;
use super::rust::{array, list};
use super::shuffles::shuffle_table;
use crate::error::Result;
use crate::{Model, Rule, Source, TermPool, Ty};

/// The source needs `dagr_dag::tables::*` in scope.
pub fn tables(model: &Model, sources: &[Source]) -> Result<String> {
    model.check_coverage()?;
    let mut out = matcher_tables(model, &model.legality())?;
    out += &shuffle_table(model)?;

    let rule_names = list(model.rules.iter().map(|rule| format!("{:?}", rule.name)));
    let notes: String = model.rules.iter().map(|rule| rule_note(rule, sources)).collect();
    let classes = list(Ty::all().into_iter().map(|ty| format!("Class({})", model.class_of(ty).unwrap_or(0))));
    out += &format!(
        "pub static TABLES: Tables = Tables {{ ops: &OPS, form_index: &FORM_INDEX, forms: &FORMS, rules: RULES, \
         actions: &ACTIONS, terms: &TERMS, permuters: &PERMUTERS, rule_names: &[{rule_names}], \
         rule_notes: {notes:?}, classes: [{classes}] }};\n"
    );
    Ok(out)
}

/// Writes only the nodes and the matcher's tables, with every form taken to be legal.
pub fn combine_tables(model: &Model) -> Result<String> {
    matcher_tables(model, &vec![Some(0); model.forms.len()])
}

fn matcher_tables(model: &Model, legality: &[Option<u64>]) -> Result<String> {
    // This pool gets only the terms that the code generator evaluates. A placeholder takes index zero, which means
    // none.
    let mut terms = TermPool::default();
    terms.arbitrary(1);
    let matcher = MatcherTable::build(model, legality, &mut terms)?;

    let mut out = form_table(model, legality, &matcher, &mut terms);
    out += &array("RULE_SETS", "RuleSet", matcher.rules.rule_sets.iter().map(rule_set_row));
    out += &array("FILTERS", "Filter", matcher.rules.filters.iter().map(|filter| format!("{filter:?}")));
    out += &array("ALTERNATIVES", "u16", matcher.rules.alternatives.iter().map(usize::to_string));
    out += &array("STEPS", "Step", matcher.rules.steps.iter().map(step_row));
    out += "pub const RULES: Rules = \
            Rules { sets: &RULE_SETS, filters: &FILTERS, alternatives: &ALTERNATIVES, steps: &STEPS };\n";
    out += &array("ACTIONS", "Action", matcher.actions.iter().map(|action| format!("Action::{action}")));
    out += &array("TERMS", "Term", terms.table().iter().map(term_row));
    out += &node_tables(model);
    Ok(out)
}

fn rule_set_row(set: &RuleSet) -> String {
    format!("RuleSet {{ filters: {:?}, first_alternative: {} }}", set.filters, set.first_alternative)
}

fn step_row(step: &Step) -> String {
    format!("Step {{ test: Test::{:?}, otherwise: {} }}", step.test, step.otherwise)
}

fn term_row(term: &Term) -> String {
    let prim = match term.prim {
        Prim::Input(facet) => format!("Input(Facet::{facet:?})"),
        prim => format!("{prim:?}"),
    };
    format!("Term {{ prim: Prim::{prim}, bits: {}, args: {:?} }}", term.bits, term.args)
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
