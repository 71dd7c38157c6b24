//! Turns patterns into sequences of tests, and sequences that start alike into one decision tree.

use dagr_formula::TermId;

use crate::{Model, NodePattern, Pattern};

/// The matcher keeps the nodes that it has reached in numbered slots. The root is in 0, and its operands follow.
pub(super) type Slot = usize;

/// The compiler's `Test`, which this spells by `Debug`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// Also puts the node's operands in the slots from `into`.
    Form {
        slot: Slot,
        form: usize,
        into: Slot,
    },
    Literal {
        slot: Slot,
        value: TermId,
    },
    Same {
        slot: Slot,
        other: Slot,
    },
    Flags {
        slot: Slot,
        flags: u16,
    },
    Once {
        slot: Slot,
    },
    Guard {
        term: TermId,
    },
    Features {
        mask: u32,
        wanted: u32,
    },
    Legal {
        form: usize,
        is_strict: bool,
    },
    Illegal {
        form: usize,
    },
    Accept {
        actions: usize,
        rule: usize,
    },
}

impl Test {
    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Form { slot, form, .. }, Self::Form { slot: a, form: b, .. }) => slot == a && form != b,
            (Self::Literal { slot, value }, Self::Literal { slot: a, value: b }) => slot == a && value != b,
            _ => false,
        }
    }
}

/// The tests for one order of a pattern's operands.
#[derive(Default)]
pub(super) struct Sequence {
    pub tests: Vec<Test>,
    /// For each variable.
    pub slots: Vec<Option<Slot>>,
    /// The loads and the store in the pattern.
    pub memory: Vec<Slot>,
    pub slot_count: usize,
    /// Tests that come after those of the shape.
    late: Vec<Test>,
}

impl Sequence {
    /// `literal` puts a number among the compiler's terms.
    pub fn new(model: &Model, pattern: &Pattern, variables: usize, literal: &mut impl FnMut(u64) -> TermId) -> Self {
        let mut sequence = Self { slots: vec![None; variables], slot_count: 1, ..Self::default() };
        sequence.visit(model, pattern, 0, literal);
        sequence.tests.append(&mut sequence.late);
        sequence
    }

    fn bind(&mut self, variable: u32, slot: Slot) {
        match self.slots[variable as usize] {
            Some(other) => self.tests.push(Test::Same { slot, other }),
            None => self.slots[variable as usize] = Some(slot),
        }
    }

    fn visit(&mut self, model: &Model, pattern: &Pattern, slot: Slot, literal: &mut impl FnMut(u64) -> TermId) {
        let node = match pattern {
            Pattern::Variable(variable) => return self.bind(*variable, slot),
            Pattern::Node(node) => node,
        };
        let into = self.slot_count;
        self.slot_count += node.args.len();
        if slot != 0 {
            self.tests.push(Test::Form { slot, form: node.form + 1, into });
        }
        self.tests.extend(node.literal.map(|value| Test::Literal { slot, value: literal(value) }));
        self.late.extend((node.flags != 0).then_some(Test::Flags { slot, flags: node.flags }));
        // Whatever is between the root and a load goes when the load does, or memory would be read twice.
        let mut has_load = false;
        pattern.walk(&mut |inner| has_load |= inner.root_form().is_some_and(|form| model.node_of(form).has("loads")));
        self.late.extend((node.is_once || has_load && slot != 0).then_some(Test::Once { slot }));
        if ["loads", "ordered"].iter().any(|property| model.node_of(node.form).has(property)) {
            self.memory.push(slot);
        }
        node.binds.into_iter().for_each(|variable| self.bind(variable, slot));
        // Constants first: they are the quickest way to fail.
        let mut args: Vec<_> = node.args.iter().enumerate().collect();
        args.sort_by_key(|(_, arg)| !is_constant(model, arg));
        args.into_iter().for_each(|(index, arg)| self.visit(model, arg, into + index, literal));
    }
}

fn is_constant(model: &Model, pattern: &Pattern) -> bool {
    pattern.root_form().is_some_and(|form| model.node_of(form).name == "const")
}

/// The pattern with its commutative operands in every order that can make a difference.
pub(super) fn orders(model: &Model, whole: &Pattern, pattern: &Pattern) -> Vec<Pattern> {
    let Pattern::Node(node) = pattern else { return vec![pattern.clone()] };
    let mut lists = vec![Vec::new()];
    for arg in &node.args {
        let choices = orders(model, whole, arg);
        lists = lists
            .iter()
            .flat_map(|list| choices.iter().map(move |it| [&list[..], std::slice::from_ref(it)].concat()))
            .collect();
    }
    let is_free = |arg: &Pattern| {
        let mut count = 0;
        whole.walk(&mut |other| count += usize::from(other == arg));
        matches!(arg, Pattern::Variable(_)) && count == 1
    };
    // The compiler keeps a constant on the right.
    if model.node_of(node.form).has("commutative")
        && !is_constant(model, &node.args[1])
        && !node.args[..2].iter().all(is_free)
        && node.args[0] != node.args[1]
    {
        for index in 0..lists.len() {
            lists.push(lists[index].clone());
            lists[index].swap(0, 1);
        }
        lists.reverse();
    }
    lists.into_iter().map(|args| Pattern::Node(NodePattern { args, ..node.clone() })).collect()
}

/// Alternatives, in the order in which they are tried.
#[derive(Default)]
pub(super) struct Tree(Vec<(Test, Tree)>);

impl Tree {
    /// A sequence shares a test with an earlier one unless that would move it ahead of a rule that could also match.
    pub fn insert(&mut self, tests: &[Test]) {
        let Some((first, rest)) = tests.split_first() else { return };
        let index =
            self.0.iter().rposition(|(test, _)| !test.excludes(first)).filter(|&index| self.0[index].0 == *first);
        let index = index.unwrap_or_else(|| {
            self.0.push((first.clone(), Self::default()));
            self.0.len() - 1
        });
        self.0[index].1.insert(rest);
    }

    fn size(&self) -> usize {
        self.0.iter().map(|(_, rest)| 1 + rest.size()).sum()
    }

    /// Appends each test with the step to go to if it fails. When one holds, the next step follows.
    pub fn flatten(&self, steps: &mut Vec<(Test, usize)>, otherwise: usize) {
        let mut starts = vec![steps.len()];
        self.0.iter().for_each(|(_, rest)| starts.push(starts[starts.len() - 1] + 1 + rest.size()));
        let next = |from: usize, held: Option<&Test>| {
            let can_hold = |&index: &usize| held.is_none_or(|held| !held.excludes(&self.0[index].0));
            (from..self.0.len()).find(can_hold).map_or(otherwise, |index| starts[index])
        };
        for (index, (test, rest)) in self.0.iter().enumerate() {
            steps.push((test.clone(), next(index + 1, None)));
            rest.flatten(steps, next(index + 1, Some(test)));
        }
    }
}
