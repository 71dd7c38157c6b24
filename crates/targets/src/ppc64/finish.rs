//! Pseudo-instruction expansion and frame index elimination: turns copies, spills, reloads, constants and slots into
//! real instructions after register allocation. On POWER10 it also replaces the uses of the TOC with PC-relative ones.

use dagr_machine::{
    Cfi, Frame, Function, Inst, Layout, Opcode, Operand, OperandInfo, PReg, RegInfo, Slot, Traits, Via,
};

use super::frame::{FRAMELESS, FrameLayout, for_bank, move_stack_pointer};
use super::isa::*;
use super::materialize::{access, add_offset, constant};
use crate::finish::Lowering;
use crate::target::StackRules;
use crate::writer::{Writer, def, physical, used};

/// A prefixed instruction must not cross a boundary of 64 bytes, so it may need four bytes of padding.
const PREFIX_ALIGNMENT: [Operand; 2] = [Operand::Imm(6), Operand::Imm(4)];

struct Lowerer {
    frame_layout: FrameLayout,
    is_pc_relative: bool,
}

pub(super) fn run(function: &mut Function, layout: &Layout, stack: StackRules) -> Option<()> {
    let frame_layout = FrameLayout::new(&mut function.frame, stack)?;
    let mut lowerer = Lowerer { frame_layout, is_pc_relative: function.features.includes(HAS_PCREL) };
    crate::finish::lower(function, &ISA, layout, &mut lowerer);
    Some(())
}

impl Lowering for Lowerer {
    const TEMPLATES: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;

    /// A function that may use or change the TOC pointer sets that up, or says that it does not keep it.
    fn function_entry(&mut self, out: &mut Writer) {
        let function = &*out.function;
        if function.frame.is_naked {
            return;
        }
        let concerns_toc = function.frame.makes_calls
            || function.insts.iter().any(|inst| matches!(inst.opcode, TAIL_CALL | TAIL_CALL_INDIRECT))
            || function.inline_asms.iter().any(|asm| !asm.pieces.is_empty())
            || !self.is_pc_relative && function.operands.iter().any(|operand| matches!(operand, Operand::Symbol(_)));
        if concerns_toc {
            out.emit(if self.is_pc_relative { ENTRY_WITHOUT_TOC } else { GLOBAL_ENTRY }, &[]);
        }
    }

    fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.frame_layout.slot_address(frame, slot)
    }

    fn prologue(&self, out: &mut Writer) {
        self.frame_layout.prologue(out);
    }

    fn epilogue(&self, out: &mut Writer, _: Inst) {
        self.frame_layout.epilogue(out);
    }

    fn lower_inst(&mut self, out: &mut Writer, inst: Inst) {
        if self.is_pc_relative
            && let Some(opcode) = pc_relative_form(inst.opcode)
        {
            if !ISA.inst(opcode).traits.intersects(Traits::CALL | Traits::EXIT) {
                out.emit(Opcode::ALIGN, &PREFIX_ALIGNMENT);
            }
            out.keep(Inst { opcode, ..inst });
        } else {
            self.expand(out, inst);
        }
    }
}

impl Lowerer {
    fn expand(&self, out: &mut Writer, inst: Inst) {
        let frame = &out.function.frame;
        match (inst.opcode, out.function.operands_of(inst)) {
            (Opcode::COPY, &[to, from, _]) => {
                out.emit(for_bank(physical(to), [MOVE, MOVE_FLOAT, MOVE_VECTOR]), &[to, from])
            }
            (Opcode::SPILL, &[slot, register, Operand::Imm(bytes)])
            | (Opcode::RELOAD, &[register, slot, Operand::Imm(bytes)]) => {
                let (store, load) = spill_opcodes(out.function, physical(register), bytes);
                let (base, offset) = self.base_address(frame, slot);
                access(out, if inst.opcode == Opcode::SPILL { store } else { load }, register, base, offset);
            }
            (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE, _) => {}
            (CONSTANT, &[to, Operand::Imm(value)]) => constant(out, physical(to), value),
            (SLOT_ADDRESS, &[to, slot, _, Operand::Imm(offset)]) => {
                let (base, slot_offset) = self.base_address(frame, slot);
                add_offset(out, physical(to), base, slot_offset + offset);
            }
            (GET_STACK_TOP, &[to]) => add_offset(out, physical(to), R1, out.function.frame.outgoing_bytes.into()),
            (SET_STACK_TOP, &[scratch, top]) => self.set_stack_top(out, physical(top), scratch),
            (GET_STACK_POINTER, &[to]) => out.emit(MOVE, &[to, used(R1)]),
            (GET_FRAME_POINTER, &[to]) => out.emit(MOVE, &[to, used(R31)]),
            // The linker may turn the `nop` into a reload of the TOC pointer.
            (CALL, &[Operand::Symbol(callee), ..]) if callee.via == Via::Plt => {
                out.keep(inst);
                out.emit(NOP, &[]);
            }
            (opcode, &[data, base, index, Operand::Imm(offset)]) if has_address(opcode) => {
                let (base, slot_offset) = self.base_address(frame, base);
                if index == Operand::None {
                    access(out, opcode, data, base, slot_offset + offset);
                } else if slot_offset == 0 {
                    out.emit(opcode, &[data, used(base), index, Operand::Imm(0)]);
                } else {
                    constant(out, R0, slot_offset);
                    out.emit(ADD_I64, &[def(R0), used(R0), index]);
                    out.emit(opcode, &[data, used(base), used(R0), Operand::Imm(0)]);
                }
            }
            _ => out.keep(inst),
        }
    }

    /// Ends a dynamic allocation: puts the header and the area for the arguments of calls below `top`.
    fn set_stack_top(&self, out: &mut Writer, top: PReg, scratch: Operand) {
        add_offset(out, physical(scratch), top, -i64::from(out.function.frame.outgoing_bytes));
        if let Some(align) = out.function.frame.outgoing_align {
            out.emit(RLDICR, &[scratch, scratch, Operand::Imm(0), Operand::Imm((63 - align.ilog2()).into())]);
        }
        out.emit(SUB_I64, &[scratch, scratch, used(R1)]);
        self.frame_layout.compute_back_chain(out, R0);
        move_stack_pointer(out, physical(scratch), out.function.frame.is_probed);
    }
}

/// Whether its operands after the first are an address.
fn has_address(opcode: Opcode) -> bool {
    matches!(ISA.inst(opcode).operands.get(1), Some(OperandInfo::Reg(RegInfo { is_base: true, .. })))
}

/// The store and the load for so many bytes of a register.
fn spill_opcodes(function: &Function, register: PReg, bytes: i64) -> (Opcode, Opcode) {
    if register < F0 {
        return if bytes == 4 { (STORE_I32, LOAD_I32) } else { (STORE_I64, LOAD_I64) };
    }
    match bytes {
        4 => (STORE_FLOAT_F32, LOAD_FLOAT_F32),
        8 => (STORE_FLOAT_F64, LOAD_FLOAT_F64),
        _ if function.features.includes(HAS_ISA30) => (STXV, LXV),
        _ => (STVX, LVX),
    }
}

/// What does the same without the TOC. All but the calls start with a prefix.
fn pc_relative_form(opcode: Opcode) -> Option<Opcode> {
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
