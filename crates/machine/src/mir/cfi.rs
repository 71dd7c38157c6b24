//! Call frame information (CFI): what an unwinder needs to find the caller's frame and registers.

use super::block::Block;

/// A CFI directive. The CFA is the canonical frame address, and registers have their DWARF numbers.
///
/// The last four are no directives. They mark offsets in the code, and the assembler takes them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cfi {
    /// The CFA is this far above this register.
    DefCfa {
        register: u16,
        offset: i32,
    },
    /// The CFA is this far above the register that was last named.
    DefCfaOffset(i32),
    /// The caller's value of the register is saved at this distance from the CFA.
    Offset {
        register: u16,
        offset: i32,
    },
    /// The register holds the caller's value again.
    Restore {
        register: u16,
    },
    /// The register is this many bytes beyond the caller's value, as the pointer of a shadow call stack is.
    Advanced {
        register: u16,
        bytes: u8,
    },
    /// The return address has been signed, or is plain again.
    NegateRaState,
    RememberState,
    RestoreState,
    /// An instruction starts here.
    Step,
    /// The trap of a failed `kcfi` check is here.
    TypeTrap,
    /// The stack map record with this index is for here.
    StackMap(u32),
    /// The next instruction is a call that unwinds to a landing pad.
    CallSiteStart,
    /// The last instruction was such a call.
    CallSiteEnd {
        pad: Block,
        action: u32,
    },
}
