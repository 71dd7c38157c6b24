//! Builds the matcher table: all rules, in order of priority, as decision trees that are flattened to steps.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::actions::ActionWriter;
use super::alternatives::{Alternatives, FlatRules, OperandOps};
use super::decision_tree::Test;
use super::formulas::Formulas;
use super::linearize::{LinearPattern, MAX_OPERANDS, commuted_patterns};
use super::rust::form_number;
use crate::error::{Result, fail};
use crate::{Case, Model, Pattern, Replacement, Rewrite, Rule, RuleKind};

/// The number of slots that the code generator's matcher has.
const MAX_SLOTS: usize = 64;

/// The number of the code generator's `Table`s: for combining, expanding and selecting, and for each compound operand.
const TABLE_COUNT: usize = 7;

/// The number of the rule set that is empty.
const NO_RULES: usize = 0;

/// A form's rule set in each table.
pub type Entries = [usize; TABLE_COUNT];

pub struct MatcherTable {
    pub rules: FlatRules,
    pub actions: Vec<String>,
    /// The entries of a node that has no form.
    pub default_entries: Entries,
    /// The entries of each form.
    pub entries: Vec<Entries>,
}

impl MatcherTable {
    /// What the rules evaluate is added to `formulas`.
    pub fn build(model: &Model, legality: &[Option<u64>], formulas: &mut Formulas) -> Result<Self> {
        let mut builder = Builder {
            model,
            legality,
            formulas,
            trees: FxHashMap::default(),
            actions: Vec::new(),
            action_starts: FxHashMap::default(),
        };
        let mut cases = Vec::new();
        for (rule_index, rule) in model.rules.iter().enumerate() {
            cases.extend(rule.cases.iter().map(|case| (rule_index, case)));
        }
        // The sort is stable, so among equals the earlier rule wins.
        let priority = |&(rule_index, case): &(usize, &Case)| Priority::of(model, rule_index, case);
        cases.sort_by_cached_key(|case| Reverse(priority(case)));
        for equals in cases.chunk_by(|a, b| a.0 == b.0 && priority(a) == priority(b)) {
            builder.add_cases(equals)?;
        }
        Ok(builder.finish())
    }
}

/// Of the rules that match, the greatest wins. The fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// Maximal munch: each node counts twice, and a literal or a flag on it once more.
    pattern_size: usize,
    is_conditional: bool,
    is_written_for_its_type: bool,
    /// Of the expansions that always apply, the last wins, so that a target's overrides a generic one.
    override_rank: usize,
}

impl Priority {
    fn of(model: &Model, rule_index: usize, case: &Case) -> Self {
        let mut pattern_size = 0;
        for pattern in case.pattern.subpatterns() {
            if let Pattern::Node(node) = pattern {
                pattern_size += if node.literal.is_some() || node.flags != 0 { 3 } else { 2 };
            }
        }
        let is_conditional = !case.is_total(model) || case.features(model) != 0;
        let can_override = model.rules[rule_index].kind == RuleKind::Expand && !is_conditional;
        let override_rank = if can_override { rule_index } else { 0 };
        Self { pattern_size, is_conditional, is_written_for_its_type: !case.is_vectorized, override_rank }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TreeKey {
    table: usize,
    /// The tree without a form has the rules whose pattern is a variable, and serves every form that has no tree.
    root_form: Option<usize>,
}

struct Builder<'a> {
    model: &'a Model,
    legality: &'a [Option<u64>],
    formulas: &'a mut Formulas,
    trees: FxHashMap<TreeKey, Alternatives>,
    actions: Vec<String>,
    /// Where each sequence starts in `actions`. Rules that do the same share one.
    action_starts: FxHashMap<Vec<String>, usize>,
}

impl Builder<'_> {
    /// Adds cases of one rule that have the same priority. Those that want the same ops of their operands go together,
    /// and so become one alternative.
    fn add_cases(&mut self, cases: &[(usize, &Case)]) -> Result<()> {
        let mut patterns = Vec::new();
        for &(rule_index, case) in cases {
            self.linearize(rule_index, case, &mut patterns)?;
        }
        let order: Vec<_> = patterns.iter().map(|&(key, ops, _)| (key, ops)).collect();
        patterns.sort_by_cached_key(|&(key, ops, _)| order.iter().position(|&other| other == (key, ops)));
        for (key, ops, tests) in patterns {
            self.insert(key, ops, &tests);
        }
        Ok(())
    }

    /// Appends the tests for each order of a case's operands.
    fn linearize(
        &mut self,
        rule_index: usize,
        case: &Case,
        out: &mut Vec<(TreeKey, OperandOps, Vec<Test>)>,
    ) -> Result<()> {
        let rule = &self.model.rules[rule_index];
        let key = TreeKey { table: table_of(rule), root_form: case.pattern.root_form() };
        let new_nodes = match &case.replacement {
            Replacement::Rewrite(rewrite) => rewrite.nodes.len(),
            Replacement::Selection(_) => 0,
        };
        for pattern in commuted_patterns(self.model, &case.pattern) {
            let linear = LinearPattern::new(self.model, case, &pattern);
            if key.table >= TABLE_COUNT || linear.slot_count + new_nodes + MAX_OPERANDS > MAX_SLOTS {
                fail!(rule.location, "this rule is beyond the limits of the matcher");
            }
            let tests = self.tests(rule_index, case, &linear);
            out.push((key, operand_ops(self.model, &pattern), tests));
        }
        Ok(())
    }

    /// A rule whose pattern is a variable goes into all the trees of its table. Having the smallest pattern, it comes
    /// last.
    fn insert(&mut self, key: TreeKey, ops: OperandOps, tests: &[Test]) {
        self.trees.entry(key).or_default().insert(ops, tests);
        if key.root_form.is_none() {
            for (other, tree) in &mut self.trees {
                if other.table == key.table && other.root_form.is_some() {
                    tree.insert(ops, tests);
                }
            }
        }
    }

    /// All the tests of a case: those of its pattern, of its features, of its guard and of legality, and then `Accept`.
    fn tests(&mut self, rule_index: usize, case: &Case, pattern: &LinearPattern) -> Vec<Test> {
        let model = self.model;
        let mut tests = pattern.tests.clone();
        let wanted = case.features(model);
        for half in 0..2 {
            let [mask, wanted] = [wanted | case.unless, wanted].map(|features| (features >> (32 * half)) as u32);
            if mask != 0 {
                tests.push(Test::Features { half, mask, wanted });
            }
        }
        let mut writer = ActionWriter { model, pattern, formulas: self.formulas };
        if case.is_guarded(model) {
            tests.push(Test::Guard { formula: writer.formula(case.guard) });
        }
        let actions = match &case.replacement {
            Replacement::Selection(selection) => writer.selection(selection),
            Replacement::Rewrite(rewrite) => {
                let actions = writer.rewrite(rewrite);
                self.add_legality_tests(model.rules[rule_index].kind, case, rewrite, &mut tests);
                actions
            }
        };
        tests.push(Test::Accept { actions: self.intern_actions(actions), rule: rule_index });
        tests
    }

    fn add_legality_tests(&self, kind: RuleKind, case: &Case, rewrite: &Rewrite, tests: &mut Vec<Test>) {
        if kind == RuleKind::Combine || case.is_direct {
            for form in rewrite.forms() {
                let is_always_legal = self.legality[form] == Some(0);
                if !is_always_legal {
                    tests.push(Test::Legal { form: form_number(form), is_strict: case.is_direct });
                }
            }
        }
        // An expansion that matches every node of its form is only for those that cannot be selected.
        if kind == RuleKind::Expand
            && case.is_irrefutable(self.model)
            && let Some(form) = case.pattern.root_form()
        {
            tests.push(Test::Illegal { form: form_number(form) });
        }
    }

    fn intern_actions(&mut self, actions: Vec<String>) -> usize {
        if let Some(&start) = self.action_starts.get(&actions) {
            return start;
        }
        let start = self.actions.len();
        self.actions.extend_from_slice(&actions);
        self.action_starts.insert(actions, start);
        start
    }

    fn finish(self) -> MatcherTable {
        let mut rules = FlatRules::new();
        let default_entries = self.flatten_trees(None, [NO_RULES; TABLE_COUNT], &mut rules);
        let mut entries = Vec::new();
        for form in 0..self.model.forms.len() {
            entries.push(self.flatten_trees(Some(form), default_entries, &mut rules));
        }
        MatcherTable { rules, actions: self.actions, default_entries, entries }
    }

    /// Appends the trees of a form to `rules`. The form keeps the given entry in each table where it has no tree.
    fn flatten_trees(&self, root_form: Option<usize>, mut entries: Entries, rules: &mut FlatRules) -> Entries {
        for (table, entry) in entries.iter_mut().enumerate() {
            if let Some(tree) = self.trees.get(&TreeKey { table, root_form }) {
                *entry = rules.add(tree);
            }
        }
        entries
    }
}

fn operand_ops(model: &Model, pattern: &Pattern) -> OperandOps {
    let Pattern::Node(root) = pattern else { return OperandOps::default() };
    std::array::from_fn(|operand| Some(model.forms[root.args.get(operand)?.root_form()?].node))
}

fn table_of(rule: &Rule) -> usize {
    const FIRST_COMPOUND_TABLE: usize = RuleKind::Select as usize + 1;
    match rule.compound {
        Some(compound) => FIRST_COMPOUND_TABLE + compound,
        None => rule.kind as usize,
    }
}
