//! A function's encoded bytes and their tables, as an object writer or a JIT takes them.

use crate::{Cfi, ConstantPool, EntryData, ExceptionTable, Reference, Span, StackMapTable};

/// A place in the code that the linker completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    /// One of the kinds that the target's descriptions declare. The object format maps it to its own number.
    pub kind: u16,
    /// Its `offset` is the whole addend, and `kind` already accounts for its `via`.
    pub to: Reference,
}

/// A call that unwinds to a landing pad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub start: u32,
    pub end: u32,
    pub pad: u32,
    /// One more than an offset in [`ExceptionTable::actions`], or zero for a pad that only cleans up.
    pub action: u32,
}

/// Offsets count from the function's first byte.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// What the first byte must be aligned to, for the loops inside to be aligned.
    pub align: u32,
    /// What the ABI keeps in the `st_other` of the function's symbol.
    pub symbol_flags: u8,
    pub makes_trampolines: bool,
    /// As in [`BranchProtection`](crate::BranchProtection).
    pub uses_b_key: bool,
    /// The offsets of the traps of `kcfi` checks, where a kernel is to find them in a table.
    pub type_traps: Vec<u32>,
    pub relocations: Vec<Relocation>,
    /// Each directive holds from its offset on.
    pub cfi: Vec<(u32, Cfi)>,
    pub call_sites: Vec<CallSite>,
    pub exception_table: ExceptionTable,
    /// The label and the offset of each block whose address is taken.
    pub labels: Vec<(u32, u32)>,
    /// In `table_targets`. In memory an entry is 32 bits: the distance from the table's start to its target.
    pub jump_tables: Vec<Span>,
    pub table_targets: Vec<u32>,
    pub constants: ConstantPool,
    pub stack_map_table: Option<Box<StackMapTable>>,
    /// The bytes start with its prologue data.
    pub entry_data: Option<Box<EntryData>>,
    /// With debug information: where each of [`Layout::steps`](crate::Layout::steps) starts, and then the end.
    pub offsets: Vec<u32>,
}
