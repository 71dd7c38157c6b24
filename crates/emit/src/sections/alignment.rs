//! The alignment of each definition, and the room that it takes in its section.

use dagr_ir::{Compound, FunctionFlags, Global, Type};
use dagr_machine::Data;

use crate::context::Context;

/// A variable that is larger than this is aligned to it.
const LARGE_VARIABLE_BYTES: u64 = 16;
const STRUCT_ALIGN: u32 = 8;

/// Where the IR states no alignment, this is LLVM's preferred one, on which its optimizer may have counted.
pub(crate) fn variable_align(context: Context, global: &Global) -> u64 {
    if let Some(align) = global.align {
        return align.bytes();
    }
    let layout = context.module.types.layout(global.ty).expect("a variable has a size");
    // Programs read a named section as an array, which padding would spoil.
    if global.section.is_some() {
        return layout.align.into();
    }
    let align = u64::from(layout.align.max(preferred_align(context, global.ty)));
    if layout.size > LARGE_VARIABLE_BYTES { align.max(LARGE_VARIABLE_BYTES) } else { align }
}

fn preferred_align(context: Context, ty: Type) -> u32 {
    match context.module.types.compound(ty) {
        Some(&Compound::Array { element, .. }) => preferred_align(context, element),
        Some(Compound::Struct { .. }) => STRUCT_ALIGN,
        _ if ty.is_scalar_int() => context.format.preferred_integer_align,
        _ => 1,
    }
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
