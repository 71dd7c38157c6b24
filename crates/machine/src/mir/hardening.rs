//! What kernels, firmware and security ask of a function's code, beyond what it computes.

use bitflags::bitflags;

use super::register::RegSet;

/// Branch protection: what the processor is told of control flow, so that it can stop an attacker's.
#[derive(Clone, Copy, Debug, Default)]
pub struct BranchProtection {
    /// The places where computed jumps and calls may land are marked.
    pub marks_targets: bool,
    /// The function's own start is no such place.
    pub skips_entry: bool,
    /// The return address is signed while it is on the stack.
    pub signs_return: bool,
    /// It is signed with AArch64's second key.
    pub uses_b_key: bool,
    /// It has a second copy of the return address on a shadow call stack, and returns to that.
    pub has_shadow_stack: bool,
    /// It returns through a thunk.
    pub has_return_thunk: bool,
}

/// The registers that are cleared as the function leaves, unless it must preserve them or passes something in them.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClearedRegisters {
    pub candidates: RegSet,
    pub only_used: bool,
}

/// What a tracer needs at the function's entry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracing {
    pub calls_fentry: bool,
    /// How many instructions that do nothing it starts with.
    pub nops: u16,
    /// How many come before its entry, and so before that of any function whose type it checks.
    pub nops_before: u16,
    /// Where those start, once the function is finished: after any mark of branch protection.
    pub nop_offset: u8,
}

bitflags! {
    /// What a function's features keep its code from doing.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Restrictions: u16 {
        /// The registers for vectors and floats are not to be touched.
        const NO_VECTOR_REGISTERS = 1;
        /// Nor is a stack of float registers.
        const NO_FLOAT_STACK = 1 << 1;
        /// Each access is aligned to its size.
        const STRICT_ALIGN = 1 << 2;
        /// Retpolines take the places of indirect calls.
        const NO_INDIRECT_CALLS = 1 << 3;
        /// They take those of computed jumps, and there are no jump tables.
        const NO_INDIRECT_JUMPS = 1 << 4;
        /// The program defines the retpolines of calls.
        const EXTERNAL_THUNKS = 1 << 5;
        /// Against straight-line speculation, a trap follows each return.
        const TRAP_AFTER_RETURN = 1 << 6;
        const TRAP_AFTER_INDIRECT_JUMP = 1 << 7;
        /// A return address is not trusted without the hash that was saved with it.
        const HASHES_RETURN_ADDRESS = 1 << 8;
        /// That hash has the key of privileged code.
        const PRIVILEGED = 1 << 9;
    }
}
