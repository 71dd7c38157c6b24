//! The symbols that only this target's code refers to.

use dagr_machine::{Operand, Reference, Symbol, Via};

/// The thunks of indirect calls come first.
pub(super) const NAMES: &[&str] = &[
    "__x86_indirect_thunk_r11",
    "__x86_indirect_thunk_r10",
    "__x86_indirect_thunk_rax",
    "__x86_return_thunk",
    "__fentry__",
    "_GLOBAL_OFFSET_TABLE_",
];
pub(super) const RETURN_THUNK: Operand = callee(3);
pub(super) const FENTRY: Operand = callee(4);
pub(super) const GLOBAL_OFFSET_TABLE: Symbol = Symbol::OfTarget(5);

pub(super) const fn callee(index: u16) -> Operand {
    Operand::Symbol(Reference::new(Symbol::OfTarget(index), Via::Plt))
}
