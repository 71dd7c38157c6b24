//! Pre-indexed addressing: the update forms of loads and stores, which also put the address in their base register.

use dagr_machine::{Function, IndexedForms, Indexing, Opcode};

use super::isa::*;

pub(super) fn form_indexed_accesses(function: &mut Function) {
    IndexedForms { add: ADDI_I64, form: update_form }.join(function, &ISA);
}

fn update_form(access: Opcode, indexing: Indexing, step: i64) -> Option<Opcode> {
    if indexing == Indexing::Post {
        return None;
    }
    Some(match access {
        LOAD_I8 => LOAD_UPDATE_I8,
        LOAD_I16 => LOAD_UPDATE_I16,
        LOAD_I32 => LOAD_UPDATE_I32,
        LOAD_I64 if step % 4 == 0 => LOAD_UPDATE_I64,
        LOAD_FLOAT_F32 => LOAD_FLOAT_UPDATE_F32,
        LOAD_FLOAT_F64 => LOAD_FLOAT_UPDATE_F64,
        STORE_I8 => STORE_UPDATE_I8,
        STORE_I16 => STORE_UPDATE_I16,
        STORE_I32 => STORE_UPDATE_I32,
        STORE_I64 if step % 4 == 0 => STORE_UPDATE_I64,
        STORE_FLOAT_F32 => STORE_FLOAT_UPDATE_F32,
        STORE_FLOAT_F64 => STORE_FLOAT_UPDATE_F64,
        _ => return None,
    })
}
