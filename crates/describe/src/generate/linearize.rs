//! Linearizes tree patterns to sequences of tests, one for each order of their commutative operands.

use super::decision_tree::{Slot, Test};
use super::rust::form_number;
use crate::{Case, Model, NodePattern, Pattern};

/// The largest number of operands that a node has.
pub const MAX_OPERANDS: usize = 3;

/// The tests for one order of a pattern's operands, and where they leave the matched nodes.
pub struct LinearPattern {
    pub tests: Vec<Test>,
    /// The slots of the loads and of the store in the pattern.
    pub memory_accesses: Vec<Slot>,
    pub slot_count: usize,
    variable_slots: Vec<Option<Slot>>,
}

impl LinearPattern {
    /// The slot of the root. Those of its operands follow.
    pub const ROOT: Slot = 0;

    /// `pattern` is one of the [`commuted_patterns`] of `case`.
    pub fn new(model: &Model, case: &Case, pattern: &Pattern) -> Self {
        let variable_slots = vec![None; case.variables.len()];
        let linear = Self { tests: Vec::new(), memory_accesses: Vec::new(), slot_count: 1, variable_slots };
        let mut linearizer = Linearizer { model, linear, late_tests: Vec::new() };
        linearizer.visit(pattern, Self::ROOT);
        linearizer.linear.tests.append(&mut linearizer.late_tests);
        linearizer.linear
    }

    pub fn slot_of(&self, variable: u32) -> Slot {
        self.variable_slots[variable as usize].expect("every variable is in the pattern")
    }
}

struct Linearizer<'a> {
    model: &'a Model,
    linear: LinearPattern,
    /// The tests of flags and of uses come after those of the shape, so that more rules share a prefix.
    late_tests: Vec<Test>,
}

impl Linearizer<'_> {
    fn visit(&mut self, pattern: &Pattern, slot: Slot) {
        let node = match pattern {
            Pattern::Variable(variable) => return self.bind(*variable, slot),
            Pattern::Node(node) => node,
        };
        let is_root = slot == LinearPattern::ROOT;
        let first_operand = self.linear.slot_count;
        self.linear.slot_count += node.args.len();
        // The root's form needs no test, since it is what chooses the decision tree.
        if !is_root {
            self.linear.tests.push(Test::Form { slot, form: form_number(node.form), into: first_operand });
        }
        if let Some(literal) = node.literal {
            self.linear.tests.push(Test::Literal { slot, value: [literal as u32, (literal >> 32) as u32] });
        }
        if node.flags != 0 {
            self.late_tests.push(Test::Flags { slot, flags: node.flags });
        }
        // Whatever is between the root and a folded load must die with it, or memory would be read twice.
        if node.has_one_use || (!is_root && contains_load(self.model, pattern)) {
            self.late_tests.push(Test::Once { slot });
        }
        let declared = self.model.node_of(node.form);
        if declared.has("loads") || declared.has("ordered") {
            self.linear.memory_accesses.push(slot);
        }
        if let Some(variable) = node.binds {
            self.bind(variable, slot);
        }
        // Constants are tested first, since they are the quickest way to fail.
        let mut args: Vec<_> = node.args.iter().enumerate().collect();
        args.sort_by_key(|(_, arg)| !is_constant(self.model, arg));
        for (index, arg) in args {
            self.visit(arg, first_operand + index);
        }
    }

    fn bind(&mut self, variable: u32, slot: Slot) {
        match self.linear.variable_slots[variable as usize] {
            Some(other) => self.linear.tests.push(Test::Same { slot, other }),
            None => self.linear.variable_slots[variable as usize] = Some(slot),
        }
    }
}

fn is_constant(model: &Model, pattern: &Pattern) -> bool {
    pattern.root_form().is_some_and(|form| model.node_of(form).name == "const")
}

/// Leaves out the loads that the pattern marks `shared`.
fn contains_load(model: &Model, pattern: &Pattern) -> bool {
    let Pattern::Node(node) = pattern else { return false };
    model.node_of(node.form).has("loads") && !node.may_be_shared
        || node.args.iter().any(|arg| contains_load(model, arg))
}

/// Lists a pattern with its commutative operands in every order that can make a difference.
pub fn commuted_patterns(model: &Model, pattern: &Pattern) -> Vec<Pattern> {
    commute(model, pattern, pattern)
}

fn commute(model: &Model, root: &Pattern, pattern: &Pattern) -> Vec<Pattern> {
    let Pattern::Node(node) = pattern else { return vec![pattern.clone()] };
    let mut operand_lists = vec![Vec::new()];
    for arg in &node.args {
        let choices = commute(model, root, arg);
        let mut extended = Vec::new();
        for operands in &operand_lists {
            for choice in &choices {
                extended.push([operands, std::slice::from_ref(choice)].concat());
            }
        }
        operand_lists = extended;
    }
    if order_matters(model, root, node) {
        let mut swapped = operand_lists.clone();
        for operands in &mut swapped {
            operands.swap(0, 1);
        }
        // After the reversal, the orders that are as written are tried first.
        swapped.append(&mut operand_lists);
        swapped.reverse();
        operand_lists = swapped;
    }
    operand_lists.into_iter().map(|args| Pattern::Node(NodePattern { args, ..node.clone() })).collect()
}

/// Whether a node is commutative, and swapping its operands in the pattern would match more.
fn order_matters(model: &Model, root: &Pattern, node: &NodePattern) -> bool {
    if !model.node_of(node.form).has("commutative") {
        return false;
    }
    let matches_anything = |arg: &Pattern| {
        let occurrences = root.subpatterns().into_iter().filter(|&other| other == arg).count();
        matches!(arg, Pattern::Variable(_)) && occurrences == 1
    };
    let (left, right) = (&node.args[0], &node.args[1]);
    // The code generator keeps a constant on the right.
    let is_symmetric = left == right || (matches_anything(left) && matches_anything(right));
    !is_constant(model, right) && !is_symmetric
}
