//! The options that decide what graph a function gets.

use dagr_ir::{Global, Linkage, TlsModel};
use dagr_machine::Symbol;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub optimize: bool,
    /// The code may be part of a shared library, and not only of an executable.
    pub may_be_shared: bool,
    /// Every symbol is in the same executable as the code.
    pub is_static: bool,
    /// The JIT loads it: all that is not this module's own may be far away, and thread-locals have no fixed offsets.
    pub is_jit: bool,
    /// The large code model: nothing outside the function's own section is within the reach of an instruction.
    pub is_far: bool,
    /// The kernel code model: every symbol is in the top 2 GiB.
    pub is_kernel: bool,
    /// Two globals may have one address.
    pub has_aliases: bool,
    /// An alias may lead to an ifunc.
    pub has_ifuncs: bool,
    /// Some function asks for the address of a frame or for a return address, its own or a caller's.
    pub inspects_frames: bool,
    /// Vectors are kept whole. Otherwise each lane is a scalar, which is what tests compare them with.
    pub has_vectors: bool,
    /// Larger variables may be out of the code's reach.
    pub reach: Option<u64>,
    /// For the functions that do not say whether they want a frame pointer.
    pub frame_pointer: dagr_ir::FunctionFlags,
    /// `llvm.fmuladd` rounds twice.
    pub never_fuses: bool,
    pub uses_tls_descriptors: bool,
    /// The run-time library is called through the global offset table.
    pub libcalls_avoid_plt: bool,
    /// `unreachable` traps, and does so even after a call that does not return.
    pub traps: bool,
    pub traps_after_calls: bool,
    pub stack_guard: StackGuard,
}

/// Where the stack protector's guard is. The default is the ABI's usual place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackGuard {
    /// It is the variable `__stack_chk_guard`, and the other fields mean nothing.
    pub is_global: bool,
    /// One of the ABI's [`guard_registers`](crate::AbiLowering::guard_registers), from which the guard's place counts.
    pub register: Option<&'static str>,
    pub offset: Option<i32>,
    /// Its address takes the place of the offset.
    pub symbol: Option<Symbol>,
}

impl Options {
    /// Whether a global is sure to be in the same executable or shared library as the code, and within its reach.
    pub fn is_local(self, global: &Global) -> bool {
        if self.is_jit {
            return global.is_emitted() && !matches!(global.linkage, Linkage::Weak | Linkage::Common);
        }
        // On some targets, GNU ld rejects a distance to an ifunc, or takes it for one to the resolver.
        if self.has_ifuncs && matches!(global.kind, dagr_ir::GlobalKind::IFunc | dagr_ir::GlobalKind::Alias) {
            return false;
        }
        if self.may_be_shared && global.is_exported_dso_local() && !global.binds_through_local_alias() {
            return false;
        }
        (global.is_local() || self.is_static && global.is_emitted())
            && !global.is_large_data(self.reach.unwrap_or(u64::MAX))
    }

    /// The fastest way that is sure to find a thread-local.
    pub fn tls_model(self, global: &Global) -> Option<TlsModel> {
        let requested = global.tls?;
        if self.is_jit {
            return Some(TlsModel::GeneralDynamic);
        }
        let allowed = if self.may_be_shared {
            TlsModel::GeneralDynamic
        } else if global.is_local() || global.is_emitted() {
            TlsModel::LocalExec
        } else {
            TlsModel::InitialExec
        };
        Some(requested.max(allowed))
    }
}
