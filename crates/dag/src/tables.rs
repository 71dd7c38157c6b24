//! The matcher tables and the tables of legality, which are generated from the descriptions for each target.

use bitflags::bitflags;
pub use dagr_formula as formula;
use dagr_formula::{Facet, Formula};
use dagr_machine::Features;
pub use dagr_machine::{Class, Libcall, Opcode};

use crate::graph::ANY;
pub use crate::{Op, Ty};

pub struct Tables {
    pub ops: &'static [OpInfo],
    pub form_index: &'static [FormIndex],
    pub forms: &'static [Form],
    pub rules: Rules,
    pub actions: &'static [Action],
    pub formulas: &'static [Formula],
    /// For registers of 16, of 32 and of 64 bytes.
    pub permuters: &'static [PermuterTable; 3],
    pub rule_names: &'static [&'static str],
    /// For each rule, a line with its place, one with the reason if it is not proved, its text, and a zero byte.
    pub rule_notes: &'static str,
    /// The class that holds each type.
    pub classes: [Class; Ty::COUNT],
}

impl Tables {
    /// Runs the formula with this number.
    #[inline]
    pub fn evaluate(&self, formula: u16, inputs: &mut dyn FnMut(u32, Facet) -> u64) -> u64 {
        self.formulas[usize::from(formula)](inputs)
    }

    /// Whether an operation is legal with these features: a node of its kind can be selected, whatever its operands
    /// are.
    #[inline]
    pub fn has(&self, op: Op, ty: Ty, from: Ty, features: Features) -> bool {
        let form = self.form_index[usize::from(op.0)][ty as usize][from as usize];
        features.includes(Features(self.forms[usize::from(form)].needs))
    }
}

/// The instructions that permute registers of one size.
pub struct PermuterTable {
    /// The preferred ones first.
    pub permuters: &'static [Permuter],
    /// Those of each byte of a result.
    pub providers: &'static [Providers],
}

/// An instruction that only moves bytes. A byte of its result is given as in a shuffle.
pub struct Permuter {
    pub opcode: Opcode,
    pub needs: u64,
    /// The size of its widest operand.
    pub bytes: u32,
    pub result_bytes: u32,
    pub inputs: usize,
    pub selection: Selection,
    /// For each byte of the result, the size of the aligned runs of choices over which it stays the same, which is a
    /// power of two. A search skips the rest of a run that has a wrong byte.
    pub strides: &'static [u16],
    /// The values of its last operand that do different things.
    pub selectors: &'static [u8],
    /// What it does for each of those, in [`bytes`](Self::bytes) bytes each.
    pub masks: &'static [u8],
}

impl Permuter {
    /// A value of its last operand, and what it does for that.
    #[inline]
    pub fn choice(&self, index: usize) -> Option<(u8, &'static [u8])> {
        let bytes = self.bytes as usize;
        Some((*self.selectors.get(index)?, &self.masks[index * bytes..][..bytes]))
    }
}

/// For each value that a byte of a shuffle can have, the set of the permuters that can give it, by their indices.
pub type Providers = [u128; ANY as usize + 1];

/// What tells an instruction how to permute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    Fixed,
    Immediate,
    /// A vector with lanes of this many bytes, each of which chooses for its own lane of the result.
    Control(usize),
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u8 {
        /// In its first two operands.
        const COMMUTATIVE = 1;
        const LEAF = 1 << 1;
        const LOADS = 1 << 2;
        /// It counts as a write: it has its own place on the chain, and is never shared or dropped.
        const ORDERED = 1 << 3;
        const TERMINATOR = 1 << 4;
        const LOWERED = 1 << 5;
    }
}

pub struct OpInfo {
    pub name: &'static str,
    pub arity: u8,
    pub properties: Properties,
    /// For double precision. The function for single precision is the one before it.
    pub library: Option<Libcall>,
}

/// One op's forms, by [`Node::ty`](crate::Node::ty) and then by [`Node::from`](crate::Node::from).
pub type FormIndex = [[u16; Ty::COUNT]; Ty::COUNT];

/// Makes the index of a table of forms, whose first is [`Form::UNKNOWN`].
pub const fn index_forms<const OPS: usize>(forms: &[Form]) -> [FormIndex; OPS] {
    let mut index = [[[0; Ty::COUNT]; Ty::COUNT]; OPS];
    let mut number = 1;
    while number < forms.len() {
        let form = &forms[number];
        index[form.op.0 as usize][form.ty as usize][form.from as usize] = number as u16;
        number += 1;
    }
    index
}

/// An op at particular types. Where it has an index into the rule sets or the formulas, zero means none.
pub struct Form {
    pub op: Op,
    pub ty: Ty,
    pub from: Ty,
    /// The features with which it is legal.
    pub needs: u64,
    /// The [`RuleSet`] for each [`Table`].
    pub entries: [u16; 7],
    pub value: u16,
    pub traps: u16,
    pub zeros: u16,
    pub ones: u16,
    pub signs: u16,
    pub demands: [u16; 3],
    /// It may spare some bits of an operand even when all of its own are demanded.
    pub narrows_demand: bool,
    /// The guard of some combine on it asks which bits are demanded.
    pub combines_by_demand: bool,
}

impl Form {
    pub const UNKNOWN: Self = Self {
        op: Op::TOKEN,
        ty: Ty::VOID,
        from: Ty::VOID,
        needs: u64::MAX,
        entries: [0; 7],
        value: 0,
        traps: 0,
        zeros: 0,
        ones: 0,
        signs: 0,
        demands: [0; 3],
        narrows_demand: false,
        combines_by_demand: false,
    };
}

/// The tables for compound operands follow these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Combine,
    Expand,
    Select,
    FirstCompound,
}

/// The patterns of all rules. Those for one root are sorted into *alternatives* by the ops that they want of its
/// operands, and each alternative is a decision tree of [`Step`]s.
pub struct Rules {
    pub sets: &'static [RuleSet],
    pub filters: &'static [Filter],
    /// The first step of each.
    pub alternatives: &'static [u16],
    pub steps: &'static [Step],
}

/// The rules of one table for one form.
pub struct RuleSet {
    /// The set of all its alternatives.
    pub all: u64,
    /// One for each operand of the root.
    pub filters: [u16; 3],
    pub first_alternative: u16,
}

/// For each op of an operand, modulo 64, the set of the alternatives that may match.
pub type Filter = [u64; 64];

impl Rules {
    /// The alternatives of a rule set that may match a root whose operands have these ops.
    #[inline(always)]
    pub fn candidates(&self, set: u16, ops: impl IntoIterator<Item = Op>) -> Candidates {
        let set = &self.sets[usize::from(set)];
        let mut members = set.all;
        for (filter, op) in set.filters.into_iter().zip(ops) {
            let filter = &self.filters[usize::from(filter)];
            members &= filter[usize::from(op.0) % filter.len()];
        }
        Candidates { members, first_steps: &self.alternatives[set.first_alternative.into()..] }
    }
}

/// Some alternatives of a rule set. It gives the first step of each, in the order of their priority.
pub struct Candidates {
    members: u64,
    first_steps: &'static [u16],
}

impl Candidates {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.members == 0
    }
}

impl Iterator for Candidates {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        let member = self.members.trailing_zeros() as usize;
        self.members &= self.members - 1;
        Some(self.first_steps[member].into())
    }
}

/// If its test holds, the next step follows. Step zero means that the alternative has failed.
#[derive(Clone, Copy)]
pub struct Step {
    pub test: Test,
    pub otherwise: u16,
}

/// A slot holds a node that the matcher has reached: the root in the first, and its operands in the next.
#[derive(Clone, Copy)]
pub enum Test {
    /// Also puts the node's operands in the slots from `into`.
    Form {
        slot: u8,
        form: u16,
        into: u8,
    },
    /// The value is in two halves, the low one first, which keeps every step small.
    Literal {
        slot: u8,
        value: [u32; 2],
    },
    Same {
        slot: u8,
        other: u8,
    },
    Flags {
        slot: u8,
        flags: u16,
    },
    Once {
        slot: u8,
    },
    Guard {
        formula: u16,
    },
    /// It tests one half of the features, for the same reason.
    Features {
        half: u8,
        mask: u32,
        wanted: u32,
    },
    /// After legalization, a combine makes only what is legal. A strict test holds for nothing else at any time.
    Legal {
        form: u16,
        is_strict: bool,
    },
    /// An expansion that always applies is for nodes that cannot be selected.
    Illegal {
        form: u16,
    },
    Accept {
        actions: u16,
        rule: u16,
    },
}

#[derive(Clone, Copy)]
pub enum Action {
    Constant {
        into: u8,
        ty: Ty,
        formula: u16,
    },
    /// A load or a store takes its access from the node in the slot `memory`, if the pattern has just one.
    Node {
        into: u8,
        form: u16,
        flags: u16,
        args: [u8; 3],
        memory: Option<u8>,
    },
    Replace {
        slot: u8,
    },

    /// The actions of selection push operands on a stack. This one is a definition, a block, or no register.
    Blank,
    Value {
        slot: u8,
        is_only_use: bool,
    },
    /// Counts the definitions of the rule's instructions.
    Output {
        index: u8,
    },
    Immediate {
        formula: u16,
    },
    Symbol {
        slot: u8,
    },
    /// An immediate that says whether the root is an atomic that acquires.
    Acquires,
    /// The same for one that releases.
    Releases,
    Pooled {
        slot: u8,
        bytes: u8,
    },
    Convert {
        slot: u8,
        compound: u8,
    },
    Emit {
        opcode: Opcode,
    },
    /// What is left on the stack is the result.
    Finish,
}
