//! A finished function, as an object writer or a JIT takes it.

use crate::{Block, CallSite, ConstantPool, Handlers, Reference, Span};

/// A place in the code that the linker completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    /// The number that the target's ABI gives this kind of relocation.
    pub kind: u16,
    /// Its `offset` is the whole addend, and `kind` already accounts for its `via`.
    pub to: Reference,
}

/// A change in how to find the caller's frame. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unwind {
    /// The frame's canonical address is this far above this register.
    Frame {
        register: u16,
        offset: i32,
    },
    /// The same, from the register that was last named.
    FrameOffset(i32),
    /// The caller's value of the register is at this distance from the canonical address.
    Saved {
        register: u16,
        offset: i32,
    },
    /// The register holds the caller's value again.
    Restored {
        register: u16,
    },
    /// The return address has been signed, or is plain again.
    ToggleSignature,
    Remember,
    Recall,
    /// An instruction starts here.
    Step,
    /// The next instruction is a call that unwinds to a landing pad.
    Try,
    /// The last one was.
    Catch {
        pad: Block,
        action: u32,
    },
}

/// Offsets count from the function's first byte.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    /// What the first byte must be aligned to, for the loops inside to be aligned.
    pub align: u32,
    /// What the ABI keeps in the `st_other` of the function's symbol.
    pub symbol_flags: u8,
    pub relocations: Vec<Relocation>,
    /// Each change holds from its offset on.
    pub unwind: Vec<(u32, Unwind)>,
    pub call_sites: Vec<CallSite>,
    pub handlers: Handlers,
    /// The label and the offset of each block whose address is taken.
    pub labels: Vec<(u32, u32)>,
    /// In `table_targets`. In memory an entry is 32 bits: the distance from the table's start to its target.
    pub jump_tables: Vec<Span>,
    pub table_targets: Vec<u32>,
    pub constants: ConstantPool,
    /// If the function is watched: where each of [`Layout::steps`](crate::Layout::steps) starts, and then its end.
    pub offsets: Vec<u32>,
}
