//! What a function's body says of its source: where each instruction comes from, and where its variables are.
//!
//! All of it lies beside the instructions and is matched with them by offsets, so that it cannot change the code.

use crate::{Block, Body, Intrinsic, NodeId, Op, Span, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: Option<NodeId>,
}

/// From its offset on, a variable is what an expression makes of some values.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub block: Block,
    pub at: u32,
    pub variable: NodeId,
    pub inlined_at: Option<NodeId>,
    /// The expression gives the variable's address.
    pub is_address: bool,
    /// With none, or with more than these, it is not known.
    pub values: [Option<Value>; 2],
    /// In [`BodyDebug::operations`].
    pub expression: Span,
    /// The offset and the size in bits of the part that it is about.
    pub fragment: Option<(u32, u32)>,
}

#[derive(Clone, Debug, Default)]
pub struct BodyDebug {
    pub subprogram: Option<NodeId>,
    /// Each after the offset of its instruction. These two are in ascending order.
    pub locations: Vec<(u32, Location)>,
    pub records: Vec<Record>,
    pub operations: Vec<u64>,
    /// The values that have been multiplied since, and by what.
    pub scaled: Vec<(Value, i64)>,
    /// The body has calls of the intrinsics that older IR has in place of records.
    pub(crate) has_calls: bool,
}

/// The operations that LLVM adds to DWARF's.
pub mod operation {
    pub const FRAGMENT: u64 = 0x1000;
    pub const CONVERT: u64 = 0x1001;
    pub const ARGUMENT: u64 = 0x1005;
    pub const EXTRACT_SIGNED: u64 = 0x1006;
    pub const EXTRACT_UNSIGNED: u64 = 0x1007;

    /// Each operation with its operands.
    pub fn split(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
        std::iter::from_fn(move || {
            let length = match *words.first()? {
                FRAGMENT | CONVERT | EXTRACT_SIGNED | EXTRACT_UNSIGNED => 3,
                // `constu`, `consts`, `plus_uconst` and `deref_size` come first.
                0x10 | 0x11 | 0x23 | 0x94 | 0x1002 | 0x1003 | ARGUMENT => 2,
                _ => 1,
            };
            words.split_off(..length.min(words.len()))
        })
    }

    /// An expression without the fragment that it ends in, and that fragment.
    pub fn fragment(words: &[u64]) -> (&[u64], Option<(u32, u32)>) {
        match split(words).last() {
            Some(&[FRAGMENT, offset, size]) => (&words[..words.len() - 3], Some((offset as u32, size as u32))),
            _ => (words, None),
        }
    }
}

impl BodyDebug {
    pub(crate) fn clear(&mut self) {
        (self.subprogram, self.has_calls) = (None, false);
        self.locations.clear();
        self.records.clear();
        self.operations.clear();
        self.scaled.clear();
    }

    /// The index of the location that the instruction at an offset has.
    pub fn locate(&self, at: u32) -> Option<usize> {
        self.locations.binary_search_by_key(&at, |it| it.0).ok()
    }
}

/// A record as the input has it.
pub(crate) struct Written {
    pub variable: NodeId,
    pub inlined_at: Option<NodeId>,
    pub is_address: bool,
    pub values: [Option<Value>; 2],
    /// With its fragment.
    pub expression: Span,
    /// For an assignment: where the variable is stored, if that takes no expression.
    pub home: Option<Value>,
}

impl Body {
    /// A variable that is assigned to in an alloca is taken to live there throughout.
    pub(crate) fn add_record(&mut self, block: Block, at: u32, written: Written) {
        let Written { variable, inlined_at, mut is_address, mut values, mut expression, home } = written;
        let (operations, fragment) = operation::fragment(&self.debug.operations[expression.range()]);
        expression.end = expression.start + operations.len() as u32;
        if home.is_some_and(|home| matches!(self[home].op, Op::Alloca { .. })) {
            (is_address, values, expression) = (true, [home, None], Span::default());
        }
        self.debug.records.push(Record { block, at, variable, inlined_at, is_address, values, expression, fragment });
    }

    /// Takes out the calls that have become records.
    pub(crate) fn drop_debug_calls(&mut self) {
        if !self.debug.has_calls {
            return;
        }
        for block in self.blocks.values_mut() {
            let mut end = block.insts.start as usize;
            for position in block.insts.range() {
                self.order[end] = self.order[position];
                end += usize::from(!matches!(self.values[self.order[end]].op, Op::Intrinsic(it) if it.is_debug()));
            }
            block.insts.end = end as u32;
        }
        for index in 0..self.debug.records.len() {
            if let Some(found) = self.debug.locate(self.debug.records[index].at) {
                self.debug.records[index].inlined_at = self.debug.locations[found].1.inlined_at;
            }
        }
    }
}

impl Intrinsic {
    pub(crate) fn is_debug(self) -> bool {
        (Self::DbgValue..=Self::DbgAssign).contains(&self)
    }
}
