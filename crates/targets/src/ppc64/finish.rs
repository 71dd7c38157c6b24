//! Lowers what allocation leaves abstract.

use dagr_machine::{Function, Inst, Layout, Opcode, Operand, OperandInfo, RegInfo, Span, Traits, Unwind, Via};

use super::frame::{Shape, access, add_offset, constant};
use super::isa::*;
use crate::writer::{Writer, def, used};

pub(super) fn run(function: &mut Function, layout: &Layout) -> Option<()> {
    let shape = Shape::new(&mut function.frame)?;
    let needs_toc =
        function.frame.makes_calls || function.operands.iter().any(|operand| matches!(operand, Operand::Symbol(_)));
    let out = &mut Writer { function, origin: 0 };
    for (position, &(block, _)) in layout.order.iter().enumerate() {
        let (old, start) = (out.function.blocks[block].insts, out.function.insts.len());
        if position == 0 {
            if needs_toc {
                out.emit(GLOBAL_ENTRY, &[]);
            }
            shape.prologue(out);
        }
        old.range().for_each(|index| lower(out, &shape, out.function.insts[index]));
        out.function.blocks[block].insts = Span::new(start, out.function.insts.len());
    }
    Some(())
}

fn lower(out: &mut Writer, shape: &Shape, inst: Inst) {
    out.origin = inst.origin;
    let (frame, info) = (&out.function.frame, ISA.inst(inst.opcode));
    let register = |operand: Operand| operand.as_physical().expect("it has been allocated");
    let base =
        |operand| if let Operand::Slot(slot) = operand { shape.address(frame, slot) } else { (register(operand), 0) };
    let outgoing = i64::from(frame.outgoing_bytes);
    match (inst.opcode, out.function.operands_of(inst)) {
        (Opcode::COPY, &[to, from, _]) => {
            out.emit([MOVE, MOVE_FLOAT, MOVE_VECTOR][usize::from(register(to).0 / 32)], &[to, from])
        }
        (Opcode::SPILL, &[slot, other, Operand::Imm(bytes)])
        | (Opcode::RELOAD, &[other, slot, Operand::Imm(bytes)]) => {
            let [spill, reload] = match (register(other) < F0, bytes) {
                (true, 4) => [STORE_I32, LOAD_I32],
                (true, _) => [STORE_I64, LOAD_I64],
                (false, 4) => [STORE_FLOAT_F32, LOAD_FLOAT_F32],
                (false, 8) => [STORE_FLOAT_F64, LOAD_FLOAT_F64],
                (false, _) => [STVX, LVX],
            };
            let (base, offset) = base(slot);
            access(out, if inst.opcode == Opcode::SPILL { spill } else { reload }, other, base, offset);
        }
        (Opcode::ARRIVE | Opcode::UNDEFINED | Opcode::UNREACHABLE, _) => {}
        (CONSTANT, &[to, Operand::Imm(value)]) => constant(out, register(to), value),
        (SLOT_ADDRESS, &[to, slot, _, Operand::Imm(offset)]) => {
            let (base, distance) = base(slot);
            add_offset(out, register(to), base, distance + offset);
        }
        (GET_STACK_TOP, &[to]) => add_offset(out, register(to), R1, outgoing),
        // One instruction moves the stack pointer and stores the back chain, so a signal never finds them apart.
        (SET_STACK_TOP, &[scratch, top]) => {
            add_offset(out, register(scratch), register(top), -outgoing);
            out.emit(SUB_I64, &[scratch, scratch, used(R1)]);
            access(out, LOAD_I64, def(R0), R1, 0);
            out.emit(STDU, &[used(R0), used(R1), scratch, Operand::Imm(0)]);
        }
        (GET_FRAME_POINTER, &[to]) => out.emit(MOVE, &[to, used(R31)]),
        (CALL, &[Operand::Symbol(callee), ..]) if callee.via == Via::Plt => {
            out.function.insts.push(inst);
            out.emit(NOP, &[]);
        }
        _ if info.traits.contains(Traits::EXIT) => {
            let changes = [Unwind::Remember, Unwind::Recall].map(|change| shape.is_allocated().then_some(change));
            changes[0].into_iter().for_each(|change| out.unwind(change));
            shape.epilogue(out);
            out.function.insts.push(inst);
            changes[1].into_iter().for_each(|change| out.unwind(change));
        }
        (opcode, &[other, first, index, Operand::Imm(offset)])
            if matches!(info.operands.get(1), Some(OperandInfo::Reg(RegInfo { is_base: true, .. }))) =>
        {
            match (base(first), index) {
                ((base, distance), Operand::None) => access(out, opcode, other, base, distance + offset),
                ((base, 0), _) => out.emit(opcode, &[other, used(base), index, Operand::Imm(0)]),
                ((base, distance), _) => {
                    constant(out, R0, distance);
                    out.emit(ADD_I64, &[def(R0), used(R0), index]);
                    out.emit(opcode, &[other, used(base), used(R0), Operand::Imm(0)]);
                }
            }
        }
        _ => out.function.insts.push(inst),
    }
}
