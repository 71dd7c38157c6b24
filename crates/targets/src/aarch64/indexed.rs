//! Pre-indexed and post-indexed addressing: the loads and stores that also update their base register.

use dagr_machine::{Function, IndexedForms, Indexing, Opcode, Traits};

use super::encode::Encoding;
use super::isa::*;
use super::materialize::UNSCALED_OFFSETS;

/// An indexed form has the bits of the plain access, and these.
const PRE_INDEXED_BITS: u32 = 0xc00;
const POST_INDEXED_BITS: u32 = 0x400;

pub(super) fn form_indexed_accesses(function: &mut Function) {
    IndexedForms { add: ADD_IMM_I64, form: indexed_form }.join(function, &ISA);
}

/// Whether an access may be merged with another instruction. One that is volatile or atomic may not.
pub(super) fn is_plain_access(opcode: Opcode) -> bool {
    !Encoding::of(opcode).is_volatile && !ISA.inst(opcode).traits.contains(Traits::EFFECT | Traits::LOADS)
}

fn indexed_form(access: Opcode, indexing: Indexing, step: i64) -> Option<Opcode> {
    let encoding = Encoding::of(access);
    if encoding.access_size().is_none() || !UNSCALED_OFFSETS.contains(&step) || !is_plain_access(access) {
        return None;
    }
    let bits = encoding.bits() | if indexing == Indexing::Pre { PRE_INDEXED_BITS } else { POST_INDEXED_BITS };
    let mut forms = (LOAD_MOVING_I8_PRE.0..=STORE_VECTOR_MOVING_V128_POST.0).map(Opcode);
    forms.find(|&form| Encoding::of(form).bits() == bits)
}
