//! The decision tree of the pattern matcher. Rules whose tests start alike share those tests.

/// The index of the step that stands for "no rule matches".
pub const NO_STEP: usize = 0;

/// The matcher keeps the nodes that it has reached in numbered slots.
pub type Slot = usize;

/// The code generator's own `Test`, where the variants are documented. This one's `Debug` output is its source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Form { slot: Slot, form: usize, into: Slot },
    Literal { slot: Slot, value: [u32; 2] },
    Same { slot: Slot, other: Slot },
    Flags { slot: Slot, flags: u16 },
    Once { slot: Slot },
    Guard { formula: usize },
    Features { half: u8, mask: u32, wanted: u32 },
    Legal { form: usize, is_strict: bool },
    Illegal { form: usize },
    Accept { actions: usize, rule: usize },
}

impl Test {
    /// Whether the two tests cannot both hold.
    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Form { slot, form, .. }, Self::Form { slot: other_slot, form: other_form, .. }) => {
                slot == other_slot && form != other_form
            }
            (Self::Literal { slot, value }, Self::Literal { slot: other_slot, value: other_value }) => {
                slot == other_slot && value != other_value
            }
            _ => false,
        }
    }
}

/// An entry of the matcher table. If its test holds, the next step follows.
pub struct Step {
    pub test: Test,
    /// The step to go to if the test fails.
    pub otherwise: usize,
}

#[derive(Default)]
pub struct DecisionTree {
    /// The alternatives, in the order in which they are tried.
    branches: Vec<Branch>,
}

struct Branch {
    test: Test,
    /// What is tried if the test holds.
    subtree: DecisionTree,
}

impl DecisionTree {
    /// Adds a rule, at a lower priority than all before it.
    pub fn insert(&mut self, tests: &[Test]) {
        let Some((first, rest)) = tests.split_first() else { return };
        // Sharing a test moves the rule ahead of all later branches, so none of those may be able to match as well.
        let last_compatible = self.branches.iter().rposition(|branch| !branch.test.excludes(first));
        let index = match last_compatible {
            Some(index) if self.branches[index].test == *first => index,
            _ => {
                self.branches.push(Branch { test: first.clone(), subtree: Self::default() });
                self.branches.len() - 1
            }
        };
        self.branches[index].subtree.insert(rest);
    }

    pub fn step_count(&self) -> usize {
        self.branches.iter().map(|branch| 1 + branch.subtree.step_count()).sum()
    }

    /// Appends the tree to the matcher table, in preorder. If no branch matches, the matcher goes to `otherwise`.
    pub fn flatten(&self, steps: &mut Vec<Step>, otherwise: usize) {
        let mut starts = Vec::new();
        let mut next_start = steps.len();
        for branch in &self.branches {
            starts.push(next_start);
            next_start += 1 + branch.subtree.step_count();
        }
        for (index, branch) in self.branches.iter().enumerate() {
            let after_test_fails = starts.get(index + 1).copied().unwrap_or(otherwise);
            steps.push(Step { test: branch.test.clone(), otherwise: after_test_fails });

            // Within the subtree the test is known to hold, so backtracking skips the branches that it excludes.
            let mut later = index + 1..self.branches.len();
            let next_possible = later.find(|&later| !branch.test.excludes(&self.branches[later].test));
            branch.subtree.flatten(steps, next_possible.map_or(otherwise, |later| starts[later]));
        }
    }
}
