//! Finishes a 64-bit function: adds its entry points and its frame, and expands its pseudo-instructions. On POWER10 it
//! also replaces the uses of the TOC with PC-relative ones.

use dagr_machine::{Cfi, Frame, Function, Inst, Layout, Opcode, Operand, PReg, Slot, Traits, Via};

use super::common::expand::{choose_with_zero, expand};
use super::common::frame::FRAMELESS;
use super::common::materialize::access;
use super::frame::FrameLayout;
use super::isa::*;
use crate::finish::Lowering;
use crate::target::StackRules;
use crate::writer::{Writer, physical, used};

/// A prefixed instruction must not cross a boundary of 64 bytes, so it may need four bytes of padding.
const PREFIX_ALIGNMENT: [Operand; 2] = [Operand::Imm(6), Operand::Imm(4)];

struct Lowerer {
    frame_layout: FrameLayout,
    is_pc_relative: bool,
}

pub(super) fn run(function: &mut Function, layout: &Layout, stack: StackRules) -> Option<()> {
    let frame_layout = FrameLayout::new(&mut function.frame, stack, function.restrictions)?;
    function.frame.size = frame_layout.place.greatest_size();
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
        self.frame_layout.place.slot_address(frame, slot)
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
        match (inst.opcode, out.function.operands_of(inst)) {
            (Opcode::COPY, &[to, from, _]) if physical(to) >= V0 => out.emit(MOVE_VECTOR, &[to, from]),
            (Opcode::SPILL, &[slot, register, _]) | (Opcode::RELOAD, &[register, slot, _])
                if physical(register) >= V0 =>
            {
                let (store, load) = if out.function.features.includes(HAS_ISA30) { (STXV, LXV) } else { (STVX, LVX) };
                let (base, offset) = self.base_address(&out.function.frame, slot);
                access(out, if inst.opcode == Opcode::SPILL { store } else { load }, register, base, offset);
            }
            (SET, _) if out.function.features.includes(HAS_ISA31) => out.keep(Inst { opcode: SETBC, ..inst }),
            (SET, &[to, code]) => {
                out.emit(LI, &[to, Operand::Imm(1)]);
                choose_with_zero(out, to, [used(physical(to)), Operand::None], code);
            }
            // The linker may turn the `nop` into a reload of the TOC pointer.
            (CALL, &[Operand::Symbol(callee), ..]) if callee.via == Via::Plt => {
                out.keep(inst);
                out.emit(NOP, &[]);
            }
            _ => expand(out, &self.frame_layout.place, inst),
        }
    }
}

/// What does the same without the TOC. All but the calls start with a prefix.
fn pc_relative_form(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        TOC_ADDRESS => RELATIVE_ADDRESS,
        LOAD_TOC_FLOAT_F32 => RELATIVE_FLOAT_F32,
        LOAD_TOC_FLOAT_F64 => RELATIVE_FLOAT_F64,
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
