//! Debug locations and debug records: where in the source each instruction comes from, and where its variables are.
//!
//! All of it lies beside the instructions and is matched with them by offsets, so that it cannot change the code.

use crate::{Block, NodeId, Span, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: Option<NodeId>,
}

/// A debug record, such as `#dbg_value`: from its offset on, a variable is an expression of some values.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub block: Block,
    pub at: u32,
    /// A label has a record too, with no values.
    pub variable: NodeId,
    pub inlined_at: Option<NodeId>,
    /// The expression gives the variable's address.
    pub is_address: bool,
    /// Both are `None` if the variable's value is not known, or is made of more than two.
    pub values: [Option<Value>; 2],
    /// In [`BodyDebug::operations`].
    pub expression: Span,
    /// The offset and the size in bits of the part of the variable that it describes.
    pub fragment: Option<(u32, u32)>,
}

#[derive(Clone, Debug, Default)]
pub struct BodyDebug {
    pub subprogram: Option<NodeId>,
    /// Each with the offset of its instruction. This and `records` are sorted by offset.
    pub locations: Vec<(u32, Location)>,
    pub records: Vec<Record>,
    pub operations: Vec<u64>,
    /// The values that a pass has since multiplied by a constant, and that constant.
    pub scaled: Vec<(Value, i64)>,
    /// The body has calls of the intrinsics that older IR has in place of records.
    pub(crate) has_calls: bool,
    /// Once instructions have keys in place of offsets: the first key, and the offset that each key stands for.
    pub(super) first_key: u32,
    pub(super) input_offsets: Vec<u32>,
}

/// The operations that LLVM adds to DWARF's.
pub mod operation {
    pub const FRAGMENT: u64 = 0x1000;
    pub const CONVERT: u64 = 0x1001;
    pub(crate) const TAG_OFFSET: u64 = 0x1002;
    pub(crate) const ENTRY_VALUE: u64 = 0x1003;
    pub(crate) const IMPLICIT_POINTER: u64 = 0x1004;
    pub const ARGUMENT: u64 = 0x1005;
    pub const EXTRACT_SIGNED: u64 = 0x1006;
    pub const EXTRACT_UNSIGNED: u64 = 0x1007;

    // DWARF's own operations that take an operand.
    const CONSTU: u64 = gimli::DW_OP_constu.0 as u64;
    const CONSTS: u64 = gimli::DW_OP_consts.0 as u64;
    pub const PLUS_UCONST: u64 = gimli::DW_OP_plus_uconst.0 as u64;
    const DEREF_SIZE: u64 = gimli::DW_OP_deref_size.0 as u64;

    /// Each operation with its operands.
    pub fn split(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
        std::iter::from_fn(move || {
            let length = match *words.first()? {
                FRAGMENT | CONVERT | EXTRACT_SIGNED | EXTRACT_UNSIGNED => 3,
                CONSTU | CONSTS | PLUS_UCONST | DEREF_SIZE | TAG_OFFSET | ENTRY_VALUE | ARGUMENT => 2,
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
        self.subprogram = None;
        self.has_calls = false;
        self.locations.clear();
        self.records.clear();
        self.operations.clear();
        self.scaled.clear();
        self.first_key = 0;
        self.input_offsets.clear();
    }

    /// The location of the instruction at an offset.
    pub fn location(&self, at: u32) -> Option<Location> {
        self.locate(at).map(|index| self.locations[index].1)
    }

    /// The index of the location that the instruction at an offset has.
    pub fn locate(&self, at: u32) -> Option<usize> {
        self.locations.binary_search_by_key(&at, |&(offset, _)| offset).ok()
    }
}
