//! Known alignment: what follows for an address from the object that it is in, wherever in the function it is used.

use dagr_ir::{Align, Body, Op};

use super::alias::Location;
use crate::context::Context;

pub fn known_alignment(cx: Context, body: &Body, location: &Location) -> Align {
    let of_base = match body[location.base].op {
        Op::Alloca { align, .. } => Some(align),
        Op::Global(id) => cx.module.globals[id].align,
        _ => cx.parameter(body, location.base).and_then(|param| param.align),
    };
    of_base.unwrap_or_default().at(location.offset as u64)
}

/// Tells whether a location has an alignment. If it is in an alloca, that is aligned further if need be.
pub fn enforce_alignment(cx: Context, body: &mut Body, location: &Location, wanted: Align) -> bool {
    /// More than this would make the function realign its stack.
    const STACK_ALIGN: Align = Align(4);
    if known_alignment(cx, body, location) >= wanted {
        return true;
    }
    match &mut body[location.base].op {
        Op::Alloca { align, .. } if wanted <= STACK_ALIGN && wanted.at(location.offset as u64) == wanted => {
            *align = wanted;
            true
        }
        _ => false,
    }
}
