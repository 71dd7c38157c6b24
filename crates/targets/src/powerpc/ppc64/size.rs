//! What the shared Rust needs to know of 64-bit code.

use dagr_dag::{Combiner, Ty, Value};
use dagr_ir::ByteOrder;
use dagr_machine::PReg;

pub(super) use super::Ppc64 as Processor;
pub(super) use super::encode::{OwnField, offset_in_word};
use super::isa::R30;
/// The instructions that work on a whole general register.
pub(super) use super::isa::{
    ADD_I64 as ADD, ADDI_I64 as ADDI, ADDIS_I64 as ADDIS, CMPI_I64 as CMPI, LOAD_I64 as LOAD,
    LOAD_UPDATE_I64 as LOAD_UPDATE, LOGIC_IMM_OR_0_I64 as ORI, STORE_I64 as STORE, STORE_UPDATE_I64 as STORE_UPDATE,
    SUB_I64 as SUB,
};
pub(super) use super::materialize::{align_down, constant};

/// The size of a general register.
pub(super) const BYTES: u32 = 8;
pub(super) const BYTE_ORDER: ByteOrder = ByteOrder::Little;
pub(super) const LOOP_ALIGN: u32 = 16;
/// In a realigned frame, it keeps the caller's stack pointer.
pub(super) const BASE_POINTER: PReg = R30;

/// For inline assembly: these put the low bits of the register `$1` in the field or the bit `$0` of the condition
/// register.
pub(super) const MOVE_TO_FIELD: &str = "rotldi $1, $1, 28-4*$0\n\tmtocrf 128>>$0, $1\n\trotldi $1, $1, (36+4*$0)%64";
pub(super) const MOVE_TO_CONDITION_BIT: &str =
    "rotldi $1, $1, 31-$0\n\tmtocrf 128>>($0/4), $1\n\trotldi $1, $1, (33+$0)%64";

/// As many of a floating-point register's low bits as a general register holds.
pub(super) fn word_from_float_register(graph: &mut Combiner, bits: Value) -> Value {
    graph.bitcast(bits, Ty::I64)
}

pub(super) fn word_to_float_register(graph: &mut Combiner, word: Value) -> Value {
    graph.bitcast(word, Ty::F64)
}
