//! The tables for exception handling and for walking the stack: `.eh_frame`, and each function's LSDA.

pub(crate) mod eh_frame;
pub(crate) mod encodings;
pub(crate) mod lsda;

use dagr_ir::{FunctionFlags, Global, GlobalId, Module};

pub(crate) fn needs_unwind_table(module: &Module, global: &Global) -> bool {
    let flags = global.function().map(|function| function.attributes.flags).unwrap_or_default();
    module.has_debug_info()
        || personality(global).is_some()
        || flags.contains(FunctionFlags::UNWIND_TABLE)
        || !flags.contains(FunctionFlags::NO_UNWIND)
}

pub(crate) fn personality(global: &Global) -> Option<GlobalId> {
    global.function()?.personality
}
