//! Pseudo-instruction expansion and frame index elimination: turns copies, spills, reloads, constants and slots into
//! real instructions after register allocation.

use dagr_machine::{Inst, Opcode, Operand, OperandInfo, PReg, RegInfo};

use super::encode::{Condition, number};
use super::frame::{FramePlace, move_stack_pointer};
use super::isa::*;
use super::materialize::{access, add_offset, word_constant};
use super::size;
use crate::writer::{Writer, def, physical, used};

/// Writes the real instructions for one that is not about a vector register.
#[inline]
pub(crate) fn expand(out: &mut Writer, place: &FramePlace, inst: Inst) {
    let frame = &out.function.frame;
    match (inst.opcode, out.function.operands_of(inst)) {
        (Opcode::COPY, &[to, from, _]) => out.emit(if physical(to) < F0 { MOVE } else { MOVE_FLOAT }, &[to, from]),
        (Opcode::SPILL, &[slot, register, Operand::Imm(bytes)])
        | (Opcode::RELOAD, &[register, slot, Operand::Imm(bytes)]) => {
            let (store, load) = spill_opcodes(physical(register), bytes);
            let (base, offset) = place.base_address(frame, slot);
            access(out, if inst.opcode == Opcode::SPILL { store } else { load }, register, base, offset);
        }
        (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE, _) => {}
        (CONSTANT, &[to, Operand::Imm(value)]) => size::constant(out, physical(to), value),
        (ISEL_ZERO, &[to, then, otherwise, code]) => choose_with_zero(out, to, [then, otherwise], code),
        (SLOT_ADDRESS, &[to, slot, _, Operand::Imm(offset)]) => {
            let (base, slot_offset) = place.base_address(frame, slot);
            add_offset(out, physical(to), base, slot_offset + offset);
        }
        (GET_STACK_TOP, &[to]) => add_offset(out, physical(to), R1, out.function.frame.outgoing_bytes.into()),
        (SET_STACK_TOP, &[scratch, top]) => set_stack_top(out, place, physical(top), physical(scratch)),
        (GET_STACK_POINTER, &[to]) => out.emit(MOVE, &[to, used(R1)]),
        (GET_FRAME_POINTER, &[to]) => out.emit(MOVE, &[to, used(R31)]),
        (opcode, &[data, base, index, Operand::Imm(offset)]) if has_address(opcode) => {
            let (base, slot_offset) = place.base_address(frame, base);
            if index == Operand::None {
                access(out, opcode, data, base, slot_offset + offset);
            } else if slot_offset == 0 {
                out.emit(opcode, &[data, used(base), index, Operand::Imm(0)]);
            } else {
                word_constant(out, R0, slot_offset);
                out.emit(size::ADD, &[def(R0), used(R0), index]);
                out.emit(opcode, &[data, used(base), used(R0), Operand::Imm(0)]);
            }
        }
        _ => out.keep(inst),
    }
}

/// An `isel` of which one value is absent, and stands for zero. r0 reads as zero only where the bit is set.
pub(crate) fn choose_with_zero(out: &mut Writer, to: Operand, values: [Operand; 2], code: Operand) {
    let [then, otherwise] = values.map(|value| if value == Operand::None { used(R0) } else { value });
    let if_clear = if Condition(number(code)).wants_clear() { then } else { otherwise };
    if if_clear == used(R0) {
        out.emit(LI, &[def(R0), Operand::Imm(0)]);
    }
    out.emit(ISEL, &[to, then, otherwise, code]);
}

/// Ends a dynamic allocation: puts the header and the area for the arguments of calls below `top`.
fn set_stack_top(out: &mut Writer, place: &FramePlace, top: PReg, scratch: PReg) {
    add_offset(out, scratch, top, -i64::from(out.function.frame.outgoing_bytes));
    if let Some(align) = out.function.frame.outgoing_align {
        size::align_down(out, scratch, align);
    }
    out.emit(size::SUB, &[def(scratch), used(scratch), used(R1)]);
    place.compute_back_chain(out, R0);
    move_stack_pointer(out, scratch, out.function.frame.is_probed);
}

/// Whether its operands after the first are an address.
fn has_address(opcode: Opcode) -> bool {
    matches!(ISA.inst(opcode).operands.get(1), Some(OperandInfo::Reg(RegInfo { is_base: true, .. })))
}

/// The store and the load for so many bytes of a register.
fn spill_opcodes(register: PReg, bytes: i64) -> (Opcode, Opcode) {
    match (register < F0, bytes) {
        (true, 4) => (STORE_I32, LOAD_I32),
        (true, _) => (size::STORE, size::LOAD),
        (false, 4) => (STORE_FLOAT_F32, LOAD_FLOAT_F32),
        (false, _) => (STORE_FLOAT_F64, LOAD_FLOAT_F64),
    }
}
