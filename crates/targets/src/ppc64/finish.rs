//! Lowers what allocation leaves abstract.

use dagr_machine::*;

use super::frame::{FRAMELESS, Shape, access, add_offset, constant, move_stack};
use super::isa::*;
use crate::finish::Lowering;
use crate::writer::{Writer, def, used};

struct Lowerer {
    shape: Shape,
    is_relative: bool,
}

pub(super) fn run(function: &mut Function, layout: &Layout) -> Option<()> {
    let lowerer =
        &mut Lowerer { shape: Shape::new(&mut function.frame)?, is_relative: function.features.includes(HAS_PCREL) };
    crate::finish::lower(function, &ISA, layout, lowerer);
    Some(())
}

impl Lowering for Lowerer {
    const TEXTS: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;

    fn enter(&mut self, out: &mut Writer) {
        let function = &*out.function;
        let has_assembly = function.inline_asms.iter().any(|statement| !statement.pieces.is_empty());
        let leaves = function.frame.makes_calls
            || function.insts.iter().any(|inst| matches!(inst.opcode, TAIL_CALL | TAIL_CALL_INDIRECT));
        let has_symbols = || function.operands.iter().any(|operand| matches!(operand, Operand::Symbol(_)));
        if !function.frame.is_naked && (leaves || has_assembly || !self.is_relative && has_symbols()) {
            out.emit(if self.is_relative { ENTRY_WITHOUT_TOC } else { GLOBAL_ENTRY }, &[]);
        }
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
        let Some(opcode) = relative(inst.opcode).filter(|_| self.is_relative) else {
            return lower(out, &self.shape, inst);
        };
        if !ISA.inst(opcode).traits.intersects(Traits::CALL | Traits::EXIT) {
            out.emit(Opcode::ALIGN, &[Operand::Imm(6), Operand::Imm(4)]);
        }
        out.function.insts.push(Inst { opcode, ..inst });
    }
}

/// What does the same without the TOC. All but the calls start with a prefix.
fn relative(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        TOC_ADDRESS => RELATIVE_ADDRESS,
        LOAD_GOT => RELATIVE_GOT,
        INITIAL_EXEC => RELATIVE_INITIAL_EXEC,
        DYNAMIC_GENERAL_DYNAMIC => RELATIVE_DYNAMIC_GENERAL_DYNAMIC,
        DYNAMIC_LOCAL_DYNAMIC => RELATIVE_DYNAMIC_LOCAL_DYNAMIC,
        CALL => CALL_WITHOUT_TOC,
        TAIL_CALL => TAIL_CALL_WITHOUT_TOC,
        CALL_INDIRECT => CALL_INDIRECT_WITHOUT_TOC,
        _ => return None,
    })
}

fn lower(out: &mut Writer, shape: &Shape, inst: Inst) {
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
                (false, _) if out.function.features.includes(HAS_ISA30) => [STXV, LXV],
                (false, _) => [STVX, LVX],
            };
            let (base, offset) = base(slot);
            access(out, if inst.opcode == Opcode::SPILL { spill } else { reload }, other, base, offset);
        }
        (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE, _) => {}
        (CONSTANT, &[to, Operand::Imm(value)]) => constant(out, register(to), value),
        (SLOT_ADDRESS, &[to, slot, _, Operand::Imm(offset)]) => {
            let (base, distance) = base(slot);
            add_offset(out, register(to), base, distance + offset);
        }
        (GET_STACK_TOP, &[to]) => add_offset(out, register(to), R1, outgoing),
        (SET_STACK_TOP, &[scratch, top]) => {
            add_offset(out, register(scratch), register(top), -outgoing);
            if let Some(align) = out.function.frame.outgoing_align {
                out.emit(RLDICR, &[scratch, scratch, Operand::Imm(0), Operand::Imm((63 - align.ilog2()).into())]);
            }
            out.emit(SUB_I64, &[scratch, scratch, used(R1)]);
            shape.compute_back_chain(out, R0);
            move_stack(out, register(scratch), out.function.frame.is_probed);
        }
        (GET_STACK_POINTER, &[to]) => out.emit(MOVE, &[to, used(R1)]),
        (GET_FRAME_POINTER, &[to]) => out.emit(MOVE, &[to, used(R31)]),
        (CALL, &[Operand::Symbol(callee), ..]) if callee.via == Via::Plt => {
            out.function.insts.push(inst);
            out.emit(NOP, &[]);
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
