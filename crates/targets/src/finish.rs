//! Prologue and epilogue insertion, and the expansion of pseudo-instructions after register allocation.
//!
//! This is the walk that all targets share. It puts prologues and epilogues where shrink-wrapping wants them, keeps the
//! call frame information (CFI) right from one block to the next, and marks the targets of indirect branches. A target
//! supplies the instructions, as a [`Lowering`].

use dagr_machine::{
    Block, Cfi, Frame, Framing, Function, Inst, Isa, Layout, Operand, PReg, PatchTarget, RegSet, Restrictions, Slot,
    Span, Traits,
};

use crate::writer::{Writer, physical};
use crate::{simple_asm, stack_maps};

/// A target's part in finishing one function.
pub(crate) trait Lowering {
    /// The assembly of each opcode.
    const TEMPLATES: &[&str];
    /// How to find the caller where there is no frame.
    const FRAMELESS: Cfi;
    /// With branch protection, the jump of a switch must land on a marked instruction too.
    const MARKS_SWITCH_CASES: bool = false;
    /// The registers that expansions write, which the allocator does not know of.
    const SCRATCH: RegSet = RegSet::EMPTY;

    /// Writes what comes before anything else in the function.
    fn function_entry(&mut self, _: &mut Writer) {}

    fn begin_block(&mut self, _: &Function, _: Block) {}

    /// Writes the instruction that an indirect branch must land on, under branch protection.
    fn mark_branch_target(&self, _: &mut Writer) {}

    /// A base register, and the slot's offset from it.
    fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64);

    /// The same for the base of an address, which is a slot or a register.
    #[inline]
    fn base_address(&self, frame: &Frame, base: Operand) -> (PReg, i64) {
        match base {
            Operand::Slot(slot) => self.slot_address(frame, slot),
            _ => (physical(base), 0),
        }
    }

    /// How far the prologue moves the stack pointer, unless that varies. Only stack maps need it.
    fn frame_bytes(&self, _: &Frame) -> Option<u64> {
        None
    }

    /// Writes a region of so many bytes that a runtime may patch. It takes the place of `call`.
    fn patchable_region(&mut self, _: &mut Writer, _call: Inst, _: PatchTarget, _bytes: u32) {
        unreachable!("the ABI has no stack maps")
    }

    /// Makes a register zero. Only an ABI with [such registers](dagr_dag::AbiLowering::call_used_registers) needs it.
    fn clear_register(&self, _: &mut Writer, _: PReg) {
        unreachable!("the ABI clears no registers")
    }

    fn prologue(&self, out: &mut Writer);

    fn epilogue(&self, out: &mut Writer, exit: Inst);

    /// Writes the real instructions for one. It sees every instruction of each block, in order.
    fn lower_inst(&mut self, out: &mut Writer, inst: Inst);
}

pub(crate) fn lower<L: Lowering>(function: &mut Function, isa: &Isa, layout: &Layout, lowering: &mut L) {
    if function.debug_values.is_enabled {
        let frame = &function.frame;
        let addresses = frame.slots.keys().map(|slot| lowering.slot_address(frame, slot));
        function.debug_values.slot_addresses.extend(addresses);
    }
    let branch_targets = indirect_branch_targets::<L>(function, isa, layout);
    let out = &mut Writer { function, origin: 0, block_start: 0 };
    // What the CFI so far says. It follows the order of the code, and not the flow of control.
    let mut has_frame = false;
    for (position, block) in layout.blocks().enumerate() {
        let data = out.function.blocks[block];
        out.origin = out.function.insts_of(block).first().map_or(data.origin, |inst| inst.origin);
        lowering.begin_block(out.function, block);
        out.block_start = out.function.insts.len();
        if position == 0 {
            lowering.function_entry(out);
        }
        let starts_with_frame = data.framing == Framing::Inside;
        if has_frame != starts_with_frame {
            restate_cfi(out, lowering, starts_with_frame);
        }
        if branch_targets.binary_search(&block).is_ok() {
            lowering.mark_branch_target(out);
        }
        if data.framing == Framing::Enters {
            lowering.prologue(out);
        }
        has_frame = data.framing != Framing::Outside;
        for index in data.insts.range() {
            let inst = out.function.insts[index];
            out.origin = inst.origin;
            if let Some(action) = data.action
                && index + 1 == data.insts.end as usize
            {
                out.cfi(Cfi::CallSiteStart);
                lower_inst(out, isa, lowering, inst);
                out.cfi(Cfi::CallSiteEnd { pad: landing_pad(out.function, block), action });
            } else if !isa.inst(inst.opcode).traits.contains(Traits::EXIT) {
                lower_inst(out, isa, lowering, inst);
            } else if has_frame {
                let is_last_block = position + 1 == layout.order.len();
                lower_exit(out, isa, lowering, inst, is_last_block);
            } else {
                clear_registers(out, isa, lowering, inst);
                lowering.lower_inst(out, inst);
            }
        }
        out.function.blocks[block].insts = Span::new(out.block_start, out.function.insts.len());
    }
}

/// Where a block that ends in an invoke unwinds to.
fn landing_pad(function: &Function, block: Block) -> Block {
    function.edges_of(block)[1].target
}

/// The blocks that branch protection must mark, sorted: those whose addresses are taken, and landing pads.
fn indirect_branch_targets<L: Lowering>(function: &Function, isa: &Isa, layout: &Layout) -> Vec<Block> {
    let mut targets = Vec::new();
    if !function.branch_protection.marks_targets {
        return targets;
    }
    let is_indirect = |inst: &Inst| isa.inst(inst.opcode).traits.contains(Traits::INDIRECT);
    for block in layout.blocks() {
        if function.blocks[block].place.label.is_some() {
            targets.push(block);
        }
        if function.blocks[block].action.is_some() {
            targets.push(landing_pad(function, block));
        }
        if L::MARKS_SWITCH_CASES && function.insts_of(block).last().is_some_and(is_indirect) {
            targets.extend(function.edges_of(block).iter().map(|edge| edge.target));
        }
    }
    targets.sort_unstable();
    targets
}

/// Tells the unwinder of a frame that some other block's prologue made, or that there is none.
fn restate_cfi<L: Lowering>(out: &mut Writer, lowering: &L, has_frame: bool) {
    // The prologue is written only to learn its directives.
    let inst_count = out.function.insts.len();
    let cfi_count = out.function.cfi.len();
    lowering.prologue(out);
    out.function.insts.truncate(inst_count);
    for directive in out.function.cfi.split_off(cfi_count) {
        if has_frame || matches!(directive, Cfi::NegateRaState) {
            out.cfi(directive);
        } else if let Cfi::Offset { register, .. } | Cfi::Advanced { register, .. } = directive {
            out.cfi(Cfi::Restore { register });
        }
    }
    if !has_frame {
        out.cfi(L::FRAMELESS);
    }
}

/// Writes the epilogue and a return or a tail call. The code after it still has the frame, so the CFI is restored.
fn lower_exit(out: &mut Writer, isa: &Isa, lowering: &mut impl Lowering, exit: Inst, is_last_block: bool) {
    let remember_index = out.function.insts.len();
    out.cfi(Cfi::RememberState);
    let cfi_count = out.function.cfi.len();
    lowering.epilogue(out, exit);
    let must_restore = !is_last_block && out.function.cfi.len() > cfi_count;
    if !must_restore {
        out.function.insts.remove(remember_index);
    }
    clear_registers(out, isa, lowering, exit);
    lowering.lower_inst(out, exit);
    if must_restore {
        out.cfi(Cfi::RestoreState);
    }
}

/// Clears the registers that are to leak nothing to the caller, just before a return or a tail call.
fn clear_registers<L: Lowering>(out: &mut Writer, isa: &Isa, lowering: &L, exit: Inst) {
    let function = &*out.function;
    let mut cleared = function.cleared_registers.candidates;
    if cleared.is_empty() {
        return;
    }
    if function.cleared_registers.only_used {
        cleared = cleared & (function.frame.written | function.frame.arguments | L::SCRATCH);
    }
    if function.restrictions.contains(Restrictions::NO_VECTOR_REGISTERS) {
        cleared -= isa.vector_registers();
    }
    cleared -= function.frame.callee_saved | function.fixed_registers;
    for passed in function.operands_of(exit).iter().filter_map(|operand| operand.as_physical()) {
        cleared.remove(passed);
    }
    for register in cleared.iter() {
        lowering.clear_register(out, register);
    }
}

#[inline]
fn lower_inst<L: Lowering>(out: &mut Writer, isa: &Isa, lowering: &mut L, inst: Inst) {
    if !out.function.stack_maps.is_empty()
        && let Some(index) = out.function.call_info(inst).stack_map
    {
        return stack_maps::lower_call(out, lowering, inst, index);
    }
    lowering.lower_inst(out, inst);
    if let Some(asm) = out.function.inline_asm_of(inst)
        && let Some(replacement) = simple_asm::parse(asm, isa, L::TEMPLATES)
    {
        out.function.insts.pop();
        for (opcode, operands) in replacement {
            out.emit(opcode, &operands);
        }
    }
}
