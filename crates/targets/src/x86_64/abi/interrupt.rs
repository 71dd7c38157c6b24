//! The convention of interrupt handlers. The processor pushes the interrupted state where a call would push its return
//! address, and for some exceptions an error code below that. The handler takes the state's address, and the code.

use dagr_dag::{Combiner, Part, PartPlace, Signature, Ty, Usage};
use dagr_ir::{Access, Align, ParamFlags};
use dagr_machine::SlotKind;

const WORD_BYTES: u32 = 8;

/// The places are provisional, since the arguments start below those of a call.
pub(super) fn place_arguments(parts: &mut [Part], signature: Signature) -> Usage {
    let has_right_params = match parts {
        [state] => state.flags.contains(ParamFlags::BY_VALUE),
        [state, code] => state.flags.contains(ParamFlags::BY_VALUE) && code.ty == Ty::I64 && !code.is_copied_to_stack(),
        _ => false,
    };
    for part in parts {
        part.place = PartPlace::Stack(0);
    }
    let unsupported = if !has_right_params || signature.is_variadic {
        Some("an interrupt handler that takes anything but a `byval` frame and an `i64`")
    } else {
        None
    };
    Usage { signature, unsupported, ..Usage::default() }
}

/// Gives the arguments their values, and tells the frame how the handler is entered.
pub(super) fn find_arguments(graph: &mut Combiner, parts: &mut [Part], stack_align: u32) {
    let top = graph.new_slot(SlotKind::Incoming(-(WORD_BYTES as i32)), 0, Align(0));
    if let [state, code] = parts {
        code.value = graph.load(Ty::I64, top, Access::default());
        state.value = graph.new_slot(SlotKind::Incoming(0), 0, Align(0));
        graph.function.frame.popped_bytes = WORD_BYTES;
        // The state alone leaves the stack aligned as a call does.
        graph.function.frame.forced_align.get_or_insert(stack_align);
    } else {
        parts[0].value = top;
    }
    graph.function.frame.is_interrupt_handler = true;
    graph.function.frame.avoids_red_zone = true;
}
