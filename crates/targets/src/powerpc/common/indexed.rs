//! Pre-indexed addressing: the update forms of loads and stores, which also put the address in their base register.

use dagr_machine::{Function, IndexedForms, Indexing, Opcode};

use super::isa::*;
use super::size;

pub(crate) fn form_indexed_accesses(function: &mut Function) {
    IndexedForms { add: size::ADDI, form: update_form }.join(function, &ISA);
}

fn update_form(access: Opcode, indexing: Indexing, step: i64) -> Option<Opcode> {
    if indexing == Indexing::Post {
        return None;
    }
    Some(match access {
        LOAD_I8 => LOAD_UPDATE_I8,
        LOAD_I16 => LOAD_UPDATE_I16,
        LOAD_I32 => LOAD_UPDATE_I32,
        LOAD_FLOAT_F32 => LOAD_FLOAT_UPDATE_F32,
        LOAD_FLOAT_F64 => LOAD_FLOAT_UPDATE_F64,
        STORE_I8 => STORE_UPDATE_I8,
        STORE_I16 => STORE_UPDATE_I16,
        STORE_I32 => STORE_UPDATE_I32,
        STORE_FLOAT_F32 => STORE_FLOAT_UPDATE_F32,
        STORE_FLOAT_F64 => STORE_FLOAT_UPDATE_F64,
        // These are of doublewords, and have the DS form.
        _ if access == size::LOAD && step % 4 == 0 => size::LOAD_UPDATE,
        _ if access == size::STORE && step % 4 == 0 => size::STORE_UPDATE,
        _ => return None,
    })
}
