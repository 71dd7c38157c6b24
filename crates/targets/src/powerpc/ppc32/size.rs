//! What the shared Rust needs to know of 32-bit code.

use dagr_dag::{Combiner, Ty, Value};
use dagr_ir::ByteOrder;
use dagr_machine::{Operand, PReg};

pub(super) use super::Ppc32 as Processor;
pub(super) use super::common::materialize::word_constant as constant;
pub(super) use super::encode::{OwnField, offset_in_word};
/// The instructions that work on a whole general register.
pub(super) use super::isa::{
    ADD_I32 as ADD, ADDI_I32 as ADDI, ADDIS_I32 as ADDIS, CMPI_I32 as CMPI, LOAD_I32 as LOAD,
    LOAD_UPDATE_I32 as LOAD_UPDATE, LOGIC_IMM_OR_0_I32 as ORI, STORE_I32 as STORE, STORE_UPDATE_I32 as STORE_UPDATE,
    SUB_I32 as SUB,
};
use super::isa::{R29, RLWINM};
use crate::writer::{Writer, def, used};

/// The size of a general register.
pub(super) const BYTES: u32 = 4;
pub(super) const BYTE_ORDER: ByteOrder = ByteOrder::Big;
/// These processors gain too little from aligned loops to pay for the padding.
pub(super) const LOOP_ALIGN: u32 = 4;
/// In a realigned frame, it keeps the caller's stack pointer.
pub(super) const BASE_POINTER: PReg = R29;

/// For inline assembly: these put the low bits of the register `$1` in the field or the bit `$0` of the condition
/// register.
pub(super) const MOVE_TO_FIELD: &str = "rotlwi $1, $1, 28-4*$0\n\tmtcrf 128>>$0, $1\n\trotlwi $1, $1, (4+4*$0)%32";
pub(super) const MOVE_TO_CONDITION_BIT: &str =
    "rotlwi $1, $1, 31-$0\n\tmtcrf 128>>($0/4), $1\n\trotlwi $1, $1, (1+$0)%32";

/// Rounds a register down to a multiple of a power of two.
pub(super) fn align_down(out: &mut Writer, register: PReg, align: u32) {
    let last_kept = Operand::Imm((31 - align.ilog2()).into());
    out.emit(RLWINM, &[def(register), used(register), Operand::Imm(0), Operand::Imm(0), last_kept]);
}

/// As many of a floating-point register's low bits as a general register holds.
pub(super) fn word_from_float_register(graph: &mut Combiner, bits: Value) -> Value {
    let [low, _] = graph.split_double(bits);
    low
}

pub(super) fn word_to_float_register(graph: &mut Combiner, word: Value) -> Value {
    let high = graph.constant(Ty::I32, 0);
    graph.join_double([word, high])
}
