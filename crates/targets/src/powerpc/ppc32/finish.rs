//! Finishes a 32-bit function: adds its frame, expands its pseudo-instructions, and sends calls through the PLT.

use dagr_machine::{Cfi, Frame, Function, Inst, Layout, Libcall, Opcode, Operand, PReg, Slot, Symbol, Via};

use super::common::expand::expand;
use super::common::frame::FRAMELESS;
use super::frame::FrameLayout;
use super::global_pointer::{load_address, plt_entry};
use super::isa::*;
use crate::finish::Lowering;
use crate::target::StackRules;
use crate::writer::{Writer, physical, used};

const TLS_GET_ADDR: Symbol = Symbol::Libcall(Libcall::named("__tls_get_addr"));

struct Lowerer {
    frame_layout: FrameLayout,
}

pub(super) fn run(function: &mut Function, layout: &Layout, stack: StackRules) -> Option<()> {
    let frame_layout = FrameLayout::new(&mut function.frame, stack)?;
    function.frame.size = frame_layout.place.greatest_size();
    crate::finish::lower(function, &ISA, layout, &mut Lowerer { frame_layout });
    Some(())
}

impl Lowering for Lowerer {
    const TEMPLATES: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;

    fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.frame_layout.place.slot_address(frame, slot)
    }

    fn prologue(&self, out: &mut Writer) {
        self.frame_layout.prologue(out);
    }

    fn epilogue(&self, out: &mut Writer, exit: Inst) {
        self.frame_layout.epilogue(out, exit.opcode != RETURN);
    }

    fn lower_inst(&mut self, out: &mut Writer, inst: Inst) {
        match (inst.opcode, out.function.operands_of(inst)) {
            (PIC_ADDRESS, &[to, Operand::Symbol(address)]) => load_address(out, physical(to), address),
            (SET, &[to, code]) => {
                out.emit(LI, &[to, Operand::Imm(1)]);
                out.emit(LI_UNLESS, &[to, used(physical(to)), Operand::Imm(0), code]);
            }
            (CALL | TAIL_CALL, &[Operand::Symbol(callee), ..]) if callee.via == Via::Plt => {
                let opcode = if inst.opcode == CALL { CALL_PLT } else { TAIL_CALL_PLT };
                out.emit(opcode, &[plt_entry(out.function.features, callee.symbol)]);
            }
            (DYNAMIC_GENERAL_DYNAMIC, &[_, table, variable, ..]) => {
                call_tls_get_addr(out, CALL_TLS_GET_ADDR_GENERAL_DYNAMIC, table, variable);
            }
            (DYNAMIC_LOCAL_DYNAMIC, &[_, table, variable, ..]) => {
                call_tls_get_addr(out, CALL_TLS_GET_ADDR_LOCAL_DYNAMIC, table, variable);
            }
            _ => expand(out, &self.frame_layout.place, inst),
        }
    }
}

fn call_tls_get_addr(out: &mut Writer, opcode: Opcode, table: Operand, variable: Operand) {
    out.emit(opcode, &[plt_entry(out.function.features, TLS_GET_ADDR), table, variable]);
}
