//! Lowers what allocation leaves abstract.

use dagr_machine::*;

use super::encode::Encoding;
use super::frame::{FRAMELESS, Shape, access, add_offset, constant, move_stack};
use super::isa::*;
use super::pairs;
use crate::finish::Lowering;
use crate::writer::{Writer, def, used};

struct Lowerer {
    shape: Shape,
    optimize: bool,
}

pub(super) fn run(function: &mut Function, layout: &Layout, optimize: bool) -> Option<()> {
    let lowerer = &mut Lowerer { shape: Shape::new(&mut function.frame, function.branch_protection)?, optimize };
    crate::finish::lower(function, &ISA, layout, lowerer);
    Some(())
}

impl Lowering for Lowerer {
    const TEXTS: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;
    const MARKS_CASES: bool = true;

    fn enter(&mut self, out: &mut Writer) {
        if out.function.branch_protection.marks_targets {
            out.emit(PROTECT_CALL_TARGET, &[]);
        }
    }

    fn mark_target(&self, out: &mut Writer) {
        out.emit(PROTECT_JUMP_TARGET, &[]);
    }

    fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.shape.address(frame, slot)
    }

    fn prologue(&self, out: &mut Writer) {
        self.shape.prologue(out);
    }

    fn epilogue(&self, out: &mut Writer, _: Inst) {
        self.shape.epilogue(out);
    }

    fn inst(&mut self, out: &mut Writer, inst: Inst) {
        let before = out.function.insts.len();
        lower(out, &self.shape, inst);
        if self.optimize && out.function.insts.len() == before + 1 {
            pairs::join_last(out);
        }
    }
}

fn register(operand: Operand) -> PReg {
    operand.as_physical().expect("it has been allocated")
}

fn lower(out: &mut Writer, shape: &Shape, inst: Inst) {
    let function = &*out.function;
    let base = |operand| {
        if let Operand::Slot(slot) = operand { shape.address(&function.frame, slot) } else { (register(operand), 0) }
    };
    let outgoing = i64::from(function.frame.outgoing_bytes);
    match (inst.opcode, function.operands_of(inst)) {
        (Opcode::COPY, &[to, from, Operand::Imm(bytes)]) => {
            let opcode = if register(to) >= V0 { MOVE_VECTOR } else { [MOVE_I64, MOVE_I32][usize::from(bytes == 4)] };
            out.emit(opcode, &[def(register(to)), used(register(from))]);
        }
        (Opcode::SPILL, &[slot, other, Operand::Imm(bytes)])
        | (Opcode::RELOAD, &[other, slot, Operand::Imm(bytes)]) => {
            let [spill, reload] = match (register(other) < V0, bytes) {
                (true, 4) => [STORE_I32_PLAIN, LOAD_I32_PLAIN],
                (true, _) => [STORE_I64_PLAIN, LOAD_I64_PLAIN],
                (false, 4) => [STORE_VECTOR_I32_PLAIN, LOAD_VECTOR_I32_PLAIN],
                (false, 8) => [STORE_VECTOR_I64_PLAIN, LOAD_VECTOR_I64_PLAIN],
                (false, _) => [STORE_VECTOR_V128_PLAIN, LOAD_VECTOR_V128_PLAIN],
            };
            let ((base, offset), other) = (base(slot), register(other));
            let (opcode, other) =
                if inst.opcode == Opcode::SPILL { (spill, used(other)) } else { (reload, def(other)) };
            access(out, opcode, other, base, offset);
        }
        (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE, _) => {}
        (CONSTANT_I32 | CONSTANT_I64, &[to, Operand::Imm(value)]) => {
            constant(out, register(to), value as u64, inst.opcode == CONSTANT_I64)
        }
        (SLOT_ADDRESS, &[to, slot, .., Operand::Imm(offset)]) => {
            let (base, distance) = base(slot);
            add_offset(out, register(to), base, distance + offset);
        }
        (GET_STACK_TOP, &[to]) => add_offset(out, register(to), SP, outgoing),
        (SET_STACK_TOP, &[top]) => {
            add_offset(out, X16, register(top), -outgoing);
            move_stack(out, out.function.frame.outgoing_align, out.function.frame.is_probed);
        }
        (GET_STACK_POINTER, &[to]) => add_offset(out, register(to), SP, 0),
        (GET_FRAME_POINTER, &[to]) => out.emit(MOVE_I64, &[to, used(X29)]),
        // `longjmp` comes back by a jump.
        (CALL | CALL_INDIRECT, _) if function.branch_protection.marks_targets && function.calls_returns_twice => {
            out.function.insts.push(inst);
            out.emit(PROTECT_JUMP_TARGET, &[]);
        }
        (opcode, &[other, first, index, Operand::Imm(widening), Operand::Imm(scale), Operand::Imm(offset)])
            if let Some(size) = Encoding::of(opcode).access_size() =>
        {
            let (mut base, distance) = base(first);
            if index == Operand::None {
                return access(out, opcode, other, base, distance + offset);
            }
            if scale != 0 && scale != size.into() {
                let sum =
                    [ADD_TO_POINTER, ALU_EXTENDED_ADD_ZEXT_I32_I64, ALU_EXTENDED_ADD_SEXT_I32_I64][widening as usize];
                let is_near = (0..256).contains(&distance);
                (!is_near).then(|| add_offset(out, X16, std::mem::replace(&mut base, X16), distance));
                out.emit(sum, &[def(X16), used(base), index, Operand::Imm(scale)]);
                return access(out, opcode, other, X16, if is_near { distance } else { 0 });
            }
            (distance != 0).then(|| add_offset(out, X16, std::mem::replace(&mut base, X16), distance));
            out.emit(opcode, &[other, used(base), index, Operand::Imm(widening), Operand::Imm(scale), Operand::Imm(0)]);
        }
        _ => out.function.insts.push(inst),
    }
}
