//! The alignment of each definition, and the room that it takes in its section.

use dagr_ir::{FunctionFlags, Global};

use crate::context::Context;
use crate::definition::Data;

const LARGE_VARIABLE_BYTES: u64 = 16;

pub(crate) fn variable_align(context: Context, global: &Global) -> u64 {
    if let Some(align) = global.align {
        return align.bytes();
    }
    let layout = context.module.types.layout(global.ty).expect("a variable has a size");
    let mut align = layout.align;
    if layout.size >= LARGE_VARIABLE_BYTES && global.section.is_none() {
        align = align.max(context.format.large_variable_align);
    }
    align.into()
}

pub(crate) fn function_align(context: Context, global: &Global) -> u64 {
    let flags = global.function().map(|function| function.attributes.flags).unwrap_or_default();
    let format = context.format;
    let usual =
        if flags.contains(FunctionFlags::PREFERS_SIZE) { format.min_function_align } else { format.function_align };
    global.align.map_or(1, |align| align.bytes()).max(usual.into())
}

/// An empty variable takes a byte, so that it has an address of its own. In a named section it takes none, because
/// programs read such a section as an array.
pub(crate) fn stored_size(global: &Global, data: &Data) -> u64 {
    if global.section.is_some() { data.size } else { data.size.max(1) }
}

/// How many bytes bring a length up to a multiple of `align`.
pub(crate) fn padding(length: usize, align: u64) -> usize {
    length.next_multiple_of(align as usize) - length
}
