//! Pseudo-instruction expansion and frame index elimination: turns copies, spills, reloads and slots into real
//! instructions after register allocation.

use dagr_machine::{Block, Cfi, Frame, Function, Inst, Layout, Opcode, Operand, PReg, PatchTarget, Slot, Traits, Via};
use smallvec::SmallVec;

use super::frame::{FRAMELESS, FrameLayout, access, add_offset, address_operands, align_down, probe_stack, update};
use super::isa::*;
use super::peephole::{self, LiveFlags};
use super::{hardening, symbols};
use crate::finish::Lowering;
use crate::target::StackRules;
use crate::writer::{Writer, def, physical, used};

/// How many operands after an address's base its displacement is.
const DISPLACEMENT: usize = 3;
const END_BRANCH_BYTES: u8 = 4;
const LONG_NOP_BYTES: u32 = 4;
const DIRECT_CALL_BYTES: u32 = 5;
/// Loading any address into r11, and calling it.
pub(super) const ABSOLUTE_CALL_BYTES: u32 = 13;

struct Lowerer {
    frame_layout: FrameLayout,
    optimize: bool,
    is_hardened: bool,
    /// The block ends in a jump through a table, in a function with branch protection.
    has_untracked_jump: bool,
    /// The last instruction was a copy that the allocator made.
    follows_copy: bool,
    /// What is live after each instruction of the block that is still to come, last first. Without optimization it
    /// is empty, and all flags count as live.
    live_flags: SmallVec<[LiveFlags; 64]>,
}

pub(super) fn run(function: &mut Function, layout: &Layout, stack: StackRules, optimize: bool) -> Option<()> {
    let frame_layout = FrameLayout::new(&mut function.frame, stack, function.features)?;
    function.frame.size = frame_layout.greatest_size();
    let is_hardened = hardening::is_wanted(function);
    let mut lowerer = Lowerer {
        frame_layout,
        optimize,
        is_hardened,
        has_untracked_jump: false,
        follows_copy: false,
        live_flags: SmallVec::new(),
    };
    crate::finish::lower(function, &ISA, layout, &mut lowerer);
    Some(())
}

impl Lowering for Lowerer {
    const TEMPLATES: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;

    fn function_entry(&mut self, out: &mut Writer) {
        if out.function.branch_protection.marks_targets && !out.function.branch_protection.skips_entry {
            self.mark_branch_target(out);
            out.function.tracing.nop_offset = END_BRANCH_BYTES;
        }
        for _ in 0..out.function.tracing.nops {
            out.emit(ALONE_NOP, &[]);
        }
        if out.function.tracing.calls_fentry {
            out.emit(CALL, &[symbols::FENTRY]);
        }
        // The interrupted code may have been copying backwards.
        if out.function.frame.is_interrupt_handler {
            out.emit(CLEAR_DIRECTION, &[]);
        }
    }

    fn clear_register(&self, out: &mut Writer, register: PReg) {
        let opcode = match register {
            _ if register < XMM0 => CLEAR,
            _ if register < XMM16 => ISA.upgraded(CLEAR_VECTOR_V128, out.function.features),
            _ if register < K0 => CLEAR_VECTOR_V512,
            _ => FILL_MASK_XOR_I1X16,
        };
        out.emit(opcode, &[def(register)]);
    }

    fn mark_branch_target(&self, out: &mut Writer) {
        out.emit(END_BRANCH, &[]);
    }

    fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.frame_layout.slot_address(frame, slot)
    }

    fn begin_block(&mut self, function: &Function, block: Block) {
        self.has_untracked_jump = function.branch_protection.marks_targets && function.has_jump_table(block);
        if !self.optimize {
            return;
        }
        let mut live = LiveFlags::None;
        for &inst in function.insts_of(block).iter().rev() {
            self.live_flags.push(live);
            live = peephole::live_flags_before(function, inst, live);
        }
    }

    fn frame_bytes(&self, frame: &Frame) -> Option<u64> {
        self.frame_layout.fixed_size(frame)
    }

    fn patchable_region(&mut self, out: &mut Writer, call: Inst, target: PatchTarget, bytes: u32) {
        self.live_flags.pop();
        let call_bytes = match target {
            PatchTarget::None => 0,
            PatchTarget::Symbol => {
                out.keep(call);
                DIRECT_CALL_BYTES
            }
            PatchTarget::Address(address) => {
                out.emit(MOVE_WIDE, &[def(R11), Operand::Imm(address as i64)]);
                out.emit(CALL_INDIRECT, &[used(R11)]);
                ABSOLUTE_CALL_BYTES
            }
        };
        let rest = bytes - call_bytes;
        for _ in 0..rest / LONG_NOP_BYTES {
            out.emit(LONG_NOP, &[]);
        }
        for _ in 0..rest % LONG_NOP_BYTES {
            out.emit(ALONE_NOP, &[]);
        }
    }

    fn prologue(&self, out: &mut Writer) {
        self.frame_layout.prologue(out);
    }

    fn epilogue(&self, out: &mut Writer, exit: Inst) {
        self.frame_layout.epilogue(out, out.function.call_info(exit).stack_shift.into());
    }

    #[inline(always)]
    fn lower_inst(&mut self, out: &mut Writer, inst: Inst) {
        debug_assert!(!self.optimize || !self.live_flags.is_empty(), "each instruction has its live flags");
        let live_flags = self.live_flags.pop().unwrap_or(LiveFlags::All);
        let may_be_protected = ISA.inst(inst.opcode).traits.intersects(Traits::CALL | Traits::TERMINATOR);
        if may_be_protected || self.is_hardened {
            self.lower_with_protections(out, inst, live_flags);
        } else {
            self.expand(out, inst, live_flags);
        }
        self.follows_copy = inst.opcode == Opcode::COPY;
    }
}

impl Lowerer {
    #[inline(never)]
    fn lower_with_protections(&self, out: &mut Writer, inst: Inst, live_flags: LiveFlags) {
        // A table is constant, so its targets need no marks.
        if self.has_untracked_jump && ISA.inst(inst.opcode).traits.contains(Traits::INDIRECT) {
            out.emit(NO_TRACK, &[]);
        }
        let inst = Inst { opcode: without_plt(out.function, inst), ..inst };
        if let Some(hash) = out.function.checked_type_hash(inst) {
            hardening::check_callee_type(out, inst, hash);
        }
        let count_before = out.function.insts.len();
        self.expand(out, inst, live_flags);
        if self.is_hardened && out.function.insts.len() == count_before + 1 {
            hardening::protect_last_inst(out);
        }
        // A second return is a jump.
        if out.function.branch_protection.marks_targets
            && out.function.calls_returns_twice
            && ISA.inst(inst.opcode).traits.contains(Traits::CALL)
        {
            self.mark_branch_target(out);
        }
    }

    fn expand(&self, out: &mut Writer, mut inst: Inst, live_flags: LiveFlags) {
        let features = out.function.features;
        peephole::use_test(out.function, &mut inst);
        match (inst.opcode, out.function.operands_of(inst)) {
            (Opcode::COPY, &[to, from, Operand::Imm(bytes)]) => {
                out.emit(ISA.upgraded(copy_opcode(physical(to), bytes), features), &[to, from]);
            }
            (Opcode::SPILL, &[Operand::Slot(slot), register, Operand::Imm(bytes)])
            | (Opcode::RELOAD, &[register, Operand::Slot(slot), Operand::Imm(bytes)]) => {
                let (store, load) = spill_opcodes(physical(register), bytes);
                let opcode = if inst.opcode == Opcode::SPILL { store } else { load };
                let (base, offset) = self.slot_address(&out.function.frame, slot);
                access(out, ISA.upgraded(opcode, features), register, base, offset);
            }
            (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE | FREEZE | PIN | PIN_VECTOR, _) => {}
            (FREEZE_VECTOR_V128 | FREEZE_VECTOR_V256 | FREEZE_VECTOR_V512, _) => {}
            (GET_STACK_TOP, &[to]) => add_offset(out, physical(to), RSP, out.function.frame.outgoing_bytes.into()),
            (SET_STACK_TOP, &[top]) => set_stack_top(out, physical(top)),
            (GET_STACK_POINTER, &[to]) => add_offset(out, physical(to), RSP, 0),
            (GET_FRAME_POINTER, &[to]) => add_offset(out, physical(to), RBP, 0),
            (LEA_I32 | LEA_I64, &[to, Operand::None, Operand::None, _, symbol @ Operand::Symbol(_)])
                if out.function.has_absolute_addresses =>
            {
                out.emit(MOVE_ADDRESS, &[to, symbol]);
                if inst.opcode == LEA_I32 {
                    out.emit(MOVE_I32, &[to, used(physical(to))]);
                }
            }
            (SET_JUMP, _) => {
                out.keep(inst);
                self.frame_layout.recompute_base_pointer(out);
            }
            (MOVE_UNSIGNED, &[to, Operand::Imm(0)]) if live_flags == LiveFlags::None => out.emit(CLEAR, &[to]),
            (TEST_I8 | TEST_I16 | TEST_I32 | TEST_I64, &[a, b])
                if live_flags == LiveFlags::ZeroAndSign && peephole::is_redundant_test(out, inst.opcode, a, b) => {}
            (RETURN, _) if out.function.frame.is_interrupt_handler => {
                add_offset(out, RSP, RSP, out.function.frame.popped_bytes.into());
                out.emit(RETURN_FROM_INTERRUPT, &[]);
            }
            (RETURN, _) if let bytes @ 1.. = out.function.frame.popped_bytes => {
                out.emit(RETURN_AND_POP, &[Operand::Imm(bytes.into())])
            }
            (CALL | CALL_THROUGH_GOT | CALL_INDIRECT | CALL_INDIRECT_CALLEE, &[.., Operand::CallInfo(info)])
                if info.stack_shift != 0 =>
            {
                self.resolve_slots(out.function, &mut inst);
                out.keep(inst);
                hardening::protect_last_inst(out);
                self.undo_callee_pop(out, info.stack_shift.into());
            }
            _ => {
                self.resolve_slots(out.function, &mut inst);
                if live_flags == LiveFlags::None && peephole::convert_to_lea(out, inst, self.follows_copy) {
                    return;
                }
                peephole::use_inc_or_dec(out.function, &mut inst, live_flags);
                out.keep(inst);
            }
        }
    }

    /// Puts the stack pointer back in its usual place, after a callee that pops its arguments.
    fn undo_callee_pop(&self, out: &mut Writer, popped: i64) {
        self.frame_layout.describe_stack_pointer(out, popped);
        update(out, ALU_IMM_SUB_I64, RSP, popped);
        self.frame_layout.describe_stack_pointer(out, 0);
    }

    /// Replaces the slots among an instruction's operands with their addresses.
    #[inline(always)]
    fn resolve_slots(&self, function: &mut Function, inst: &mut Inst) {
        if function.operands_of(*inst).iter().any(|operand| matches!(operand, Operand::Slot(_) | Operand::Spilled(_))) {
            self.replace_slots(function, inst);
        }
    }

    fn replace_slots(&self, function: &mut Function, inst: &mut Inst) {
        for (position, index) in inst.operands.range().enumerate() {
            match function.operands[index] {
                Operand::Slot(slot) => {
                    let (base, slot_offset) = self.slot_address(&function.frame, slot);
                    let Operand::Imm(offset) = function.operands[index + DISPLACEMENT] else {
                        unreachable!("a slot is a base")
                    };
                    let displacement = i32::try_from(offset + slot_offset).expect("frames and offsets have limits");
                    function.operands[index + DISPLACEMENT] = Operand::Imm(displacement.into());
                    function.operands[index] = used(base);
                }
                // The allocator has folded a reload, so the instruction takes its memory form.
                Operand::Spilled(slot) => {
                    let (base, offset) = self.slot_address(&function.frame, slot);
                    let mut operands = SmallVec::<[Operand; 16]>::from(function.operands_of(*inst));
                    operands.remove(position);
                    operands.insert_from_slice(position, &address_operands(base, offset));
                    let mut forms = ISA.inst(inst.opcode).memory_forms.iter();
                    let &(_, memory_form) = forms.find(|form| usize::from(form.0) == position).expect("it has one");
                    *inst = function.make(memory_form, &operands, inst.origin);
                    return;
                }
                _ => {}
            }
        }
    }
}

/// The move for so many bytes of a register.
#[inline]
fn copy_opcode(register: PReg, bytes: i64) -> Opcode {
    if register < XMM0 {
        return if bytes > 4 { MOVE_I64 } else { MOVE_I32 };
    }
    match bytes {
        ..=4 if register >= K0 => MOVE_MASK_I1X16,
        _ if register >= K0 => MOVE_MASK_I1X64,
        ..=16 => MOVE_VECTOR_V128,
        32 => MOVE_VECTOR_V256,
        _ => MOVE_VECTOR_V512,
    }
}

/// The store and the load for so many bytes of a register.
#[inline]
pub(super) fn spill_opcodes(register: PReg, bytes: i64) -> (Opcode, Opcode) {
    if register < XMM0 {
        return if bytes == 4 { (STORE_I32, LOAD_UNSIGNED_I32) } else { (STORE_I64, LOAD) };
    }
    match bytes {
        4 if register >= K0 => (STORE_MASK_I1X16, LOAD_MASK_I1X16),
        _ if register >= K0 => (STORE_MASK_I1X64, LOAD_MASK_I1X64),
        4 => (STORE_VECTOR_F32, LOAD_VECTOR_F32),
        8 => (STORE_VECTOR_F64, LOAD_VECTOR_F64),
        16 => (STORE_VECTOR_V128, LOAD_VECTOR_V128),
        32 => (STORE_VECTOR_V256, LOAD_VECTOR_V256),
        _ => (STORE_VECTOR_V512, LOAD_VECTOR_V512),
    }
}

/// The form of a call that takes its target from the global offset table, if it is to do that.
#[inline]
fn without_plt(function: &Function, inst: Inst) -> Opcode {
    let names_got_entry = || matches!(function.operands_of(inst)[0], Operand::Symbol(callee) if callee.via == Via::Got);
    match inst.opcode {
        CALL if names_got_entry() => CALL_THROUGH_GOT,
        TAIL_CALL if names_got_entry() => TAIL_CALL_THROUGH_GOT,
        FIND_THREAD_LOCAL if function.libcalls_avoid_plt => FIND_THREAD_LOCAL_THROUGH_GOT,
        FIND_THREAD_BLOCK if function.libcalls_avoid_plt => FIND_THREAD_BLOCK_THROUGH_GOT,
        other => other,
    }
}

/// Ends a dynamic allocation: puts the area for the arguments of calls below `top`, which keeps its value.
fn set_stack_top(out: &mut Writer, top: PReg) {
    let outgoing_bytes = i64::from(out.function.frame.outgoing_bytes);
    let align = out.function.frame.outgoing_align;
    let is_probed = out.function.frame.is_probed;
    if is_probed {
        let depth = outgoing_bytes + i64::from(align.unwrap_or(0));
        add_offset(out, top, top, -depth);
        probe_stack(out, top);
        add_offset(out, top, top, depth);
    }
    if !is_probed || align.is_some() {
        add_offset(out, RSP, top, -outgoing_bytes);
    }
    if let Some(align) = align {
        align_down(out, RSP, align);
    }
}
