//! Sorts the rules for one root into alternatives, by the ops that they want of its operands.
//!
//! Filters tell the matcher which alternatives fit a node, so that it runs the decision trees of those alone.

use rustc_hash::FxHashMap;

use super::decision_tree::{DecisionTree, NO_STEP, Step, Test};
use super::linearize::MAX_OPERANDS;

/// The code generator's `Filter` has this many sets, each of as many alternatives.
const FILTER_SIZE: usize = 64;

/// For each operand of a root, the op that a rule wants there, if it cares.
pub type OperandOps = [Option<usize>; MAX_OPERANDS];

pub type Filter = [u64; FILTER_SIZE];

/// The code generator's own `RuleSet`, where the fields are documented.
#[derive(Default)]
pub struct RuleSet {
    pub all: u64,
    pub filters: [usize; MAX_OPERANDS],
    pub first_alternative: usize,
}

/// The rules for one root, in the order in which they are tried.
#[derive(Default)]
pub struct Alternatives(Vec<(OperandOps, DecisionTree)>);

impl Alternatives {
    /// Adds a rule, at a lower priority than all before it.
    pub fn insert(&mut self, ops: OperandOps, tests: &[Test]) {
        // Joining an alternative moves the rule ahead of all later ones, so none of those may be able to match as well.
        let last_compatible = self.0.iter().rposition(|(other, _)| are_compatible(ops, *other));
        let index = match last_compatible {
            Some(index) if self.0[index].0 == ops => index,
            _ => {
                self.0.push((ops, DecisionTree::default()));
                self.0.len() - 1
            }
        };
        self.0[index].1.insert(tests);
    }
}

/// Whether some node has both.
fn are_compatible(a: OperandOps, b: OperandOps) -> bool {
    a.into_iter().zip(b).all(|(a, b)| a.is_none() || b.is_none() || a == b)
}

/// The alternatives of all roots, as the code generator has them.
pub struct FlatRules {
    pub rule_sets: Vec<RuleSet>,
    pub filters: Vec<Filter>,
    /// The first step of each.
    pub alternatives: Vec<usize>,
    pub steps: Vec<Step>,
    filter_numbers: FxHashMap<Filter, usize>,
}

impl FlatRules {
    /// The first rule set is empty. The first step never runs.
    pub fn new() -> Self {
        Self {
            rule_sets: vec![RuleSet::default()],
            filters: Vec::new(),
            alternatives: Vec::new(),
            steps: vec![Step { test: Test::Once { slot: 0 }, otherwise: NO_STEP }],
            filter_numbers: FxHashMap::default(),
        }
    }

    /// Gives the number of the new rule set.
    pub fn add(&mut self, rules: &Alternatives) -> usize {
        let first_alternative = self.alternatives.len();
        let mut filters = [[0; FILTER_SIZE]; MAX_OPERANDS];
        // If there are more than a filter has bits, neighbours become one.
        for (bit, neighbours) in rules.0.chunks(rules.0.len().div_ceil(FILTER_SIZE)).enumerate() {
            self.alternatives.push(self.steps.len());
            for (position, (ops, tree)) in neighbours.iter().enumerate() {
                let is_last = position + 1 == neighbours.len();
                let otherwise = if is_last { NO_STEP } else { self.steps.len() + tree.step_count() };
                tree.flatten(&mut self.steps, otherwise);
                for (filter, op) in filters.iter_mut().zip(ops) {
                    match op {
                        Some(op) => filter[op % FILTER_SIZE] |= 1 << bit,
                        None => filter.iter_mut().for_each(|set| *set |= 1 << bit),
                    }
                }
            }
        }
        let all = filters[0].iter().fold(0, |all, set| all | set);
        let filters = filters.map(|filter| self.intern_filter(filter));
        self.rule_sets.push(RuleSet { all, filters, first_alternative });
        self.rule_sets.len() - 1
    }

    fn intern_filter(&mut self, filter: Filter) -> usize {
        *self.filter_numbers.entry(filter).or_insert_with(|| {
            self.filters.push(filter);
            self.filters.len() - 1
        })
    }
}
