//! Pseudo-instruction expansion and frame index elimination: turns copies, spills, reloads, constants and slots into
//! real instructions after register allocation.

use dagr_machine::{Cfi, Frame, Function, Inst, Layout, Opcode, Operand, PReg, PatchTarget, RegSet, Slot};

use super::encode::Encoding;
use super::frame::{FRAMELESS, FrameLayout, move_stack_pointer};
use super::isa::*;
use super::load_store_pairs;
use super::materialize::{UNSCALED_OFFSETS, access, add_offset, constant};
use crate::finish::Lowering;
use crate::target::StackRules;
use crate::words::WORD_BYTES;
use crate::writer::{Writer, def, physical, used};

pub(super) const TYPE_CHECK_REGISTER: PReg = X9;

struct Lowerer {
    frame_layout: FrameLayout,
    optimize: bool,
}

pub(super) fn run(function: &mut Function, layout: &Layout, stack: StackRules, optimize: bool) -> Option<()> {
    let frame_layout = FrameLayout::new(&mut function.frame, stack, function.branch_protection)?;
    function.frame.size = frame_layout.greatest_size();
    crate::finish::lower(function, &ISA, layout, &mut Lowerer { frame_layout, optimize });
    Some(())
}

impl Lowering for Lowerer {
    const TEMPLATES: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;
    const MARKS_SWITCH_CASES: bool = true;
    const SCRATCH: RegSet = RegSet::only(X16);

    fn function_entry(&mut self, out: &mut Writer) {
        if out.function.branch_protection.marks_targets {
            out.emit(PROTECT_CALL_TARGET, &[]);
            out.function.tracing.nop_offset = WORD_BYTES as u8;
        }
        for _ in 0..out.function.tracing.nops {
            out.emit(NOP, &[]);
        }
    }

    fn clear_register(&self, out: &mut Writer, register: PReg) {
        if register < V0 {
            constant(out, register, 0, true);
        } else {
            out.emit(CLEAR_FLOAT_F64, &[def(register)]);
        }
    }

    fn mark_branch_target(&self, out: &mut Writer) {
        out.emit(PROTECT_JUMP_TARGET, &[]);
    }

    fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.frame_layout.slot_address(frame, slot)
    }

    fn frame_bytes(&self, _: &Frame) -> Option<u64> {
        self.frame_layout.fixed_size()
    }

    fn patchable_region(&mut self, out: &mut Writer, call: Inst, target: PatchTarget, bytes: u32) {
        let end = out.function.insts.len() + (bytes / WORD_BYTES) as usize;
        match target {
            PatchTarget::None => {}
            PatchTarget::Symbol => out.keep(call),
            // An address has 48 bits.
            PatchTarget::Address(address) => {
                let piece = |shift: i64| [Operand::Imm(address as i64 >> shift & 0xffff), Operand::Imm(shift)];
                out.emit(MOVE_WIDE_MOVZ_I64, &[&[def(X16)], &piece(32)[..]].concat());
                for shift in [16, 0] {
                    out.emit(MOVE_KEEPING_I64, &[[def(X16), used(X16)], piece(shift)].concat());
                }
                out.emit(CALL_INDIRECT, &[used(X16)]);
            }
        }
        while out.function.insts.len() < end {
            out.emit(NOP, &[]);
        }
    }

    fn prologue(&self, out: &mut Writer) {
        self.frame_layout.prologue(out);
    }

    fn epilogue(&self, out: &mut Writer, _: Inst) {
        self.frame_layout.epilogue(out);
    }

    fn lower_inst(&mut self, out: &mut Writer, inst: Inst) {
        if let Some(hash) = out.function.checked_type_hash(inst) {
            check_callee_type(out, inst, hash);
        }
        let count_before = out.function.insts.len();
        self.expand(out, inst);
        if self.optimize && out.function.insts.len() == count_before + 1 {
            load_store_pairs::pair_last_inst(out);
        }
    }
}

impl Lowerer {
    fn expand(&self, out: &mut Writer, inst: Inst) {
        let function = &*out.function;
        let outgoing_bytes = i64::from(function.frame.outgoing_bytes);
        match (inst.opcode, function.operands_of(inst)) {
            (Opcode::COPY, &[to, from, Operand::Imm(bytes)]) => {
                let opcode = if physical(to) >= V0 {
                    MOVE_VECTOR
                } else if bytes == 4 {
                    MOVE_I32
                } else {
                    MOVE_I64
                };
                out.emit(opcode, &[def(physical(to)), used(physical(from))]);
            }
            (Opcode::SPILL, &[slot, from, Operand::Imm(bytes)]) => {
                let (store, _) = spill_opcodes(physical(from), bytes);
                let (base, offset) = self.base_address(&function.frame, slot);
                access(out, store, used(physical(from)), base, offset);
            }
            (Opcode::RELOAD, &[to, slot, Operand::Imm(bytes)]) => {
                let (_, load) = spill_opcodes(physical(to), bytes);
                let (base, offset) = self.base_address(&function.frame, slot);
                access(out, load, def(physical(to)), base, offset);
            }
            (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE, _) => {}
            (CONSTANT_I32 | CONSTANT_I64, &[to, Operand::Imm(value)]) => {
                constant(out, physical(to), value as u64, inst.opcode == CONSTANT_I64)
            }
            (SLOT_ADDRESS, &[to, slot, .., Operand::Imm(offset)]) => {
                let (base, slot_offset) = self.base_address(&function.frame, slot);
                add_offset(out, physical(to), base, slot_offset + offset);
            }
            (GET_STACK_TOP, &[to]) => add_offset(out, physical(to), SP, outgoing_bytes),
            (SET_STACK_TOP, &[top]) => {
                add_offset(out, X16, physical(top), -outgoing_bytes);
                move_stack_pointer(out, out.function.frame.outgoing_align, out.function.frame.is_probed);
            }
            (GET_STACK_POINTER, &[to]) => add_offset(out, physical(to), SP, 0),
            (GET_FRAME_POINTER, &[to]) => out.emit(MOVE_I64, &[to, used(X29)]),
            // `longjmp` comes back by a jump.
            (CALL | CALL_INDIRECT, _) if function.branch_protection.marks_targets && function.calls_returns_twice => {
                out.keep(inst);
                self.mark_branch_target(out);
            }
            (opcode, &[data, base, index, Operand::Imm(extension), Operand::Imm(shift), Operand::Imm(offset)])
                if let Some(size) = Encoding::of(opcode).access_size() =>
            {
                let (base, slot_offset) = self.base_address(&function.frame, base);
                let address = IndexedAddress { base, slot_offset, index, extension, shift };
                if index == Operand::None {
                    access(out, opcode, data, base, slot_offset + offset);
                } else if shift == 0 || shift == size.into() {
                    address.access_directly(out, opcode, data);
                } else {
                    address.access_through_sum(out, opcode, data);
                }
            }
            _ => out.keep(inst),
        }
    }
}

/// Traps unless `hash` stands before the callee. The trap's code tells Linux which registers hold the two.
fn check_callee_type(out: &mut Writer, call: Inst, hash: u32) {
    const TRAP_CODES: i64 = 0x8000;
    let callee = physical(out.function.operands_of(call)[0]);
    let words_before = 1 + i64::from(out.function.tracing.nops_before);
    access(out, LOAD_I32_PLAIN, def(X16), callee, -words_before * i64::from(WORD_BYTES));
    constant(out, TYPE_CHECK_REGISTER, hash.into(), false);
    out.emit(COMPARE_I32, &[used(X16), used(TYPE_CHECK_REGISTER)]);
    out.emit(SKIP_TRAP_IF_EQUAL, &[]);
    let code = TRAP_CODES | i64::from(TYPE_CHECK_REGISTER.0) << 5 | i64::from(callee.0);
    out.emit(TRAP_WITH_CODE, &[Operand::Imm(code)]);
}

/// `base + slot_offset + (extension(index) << shift)`. No load or store has both an offset and an index.
struct IndexedAddress {
    base: PReg,
    slot_offset: i64,
    index: Operand,
    extension: i64,
    shift: i64,
}

impl IndexedAddress {
    fn add_offset_to_base(&mut self, out: &mut Writer) {
        add_offset(out, X16, self.base, self.slot_offset);
        self.base = X16;
        self.slot_offset = 0;
    }

    /// The access keeps the index. It can shift that by its own size, or not at all.
    fn access_directly(mut self, out: &mut Writer, opcode: Opcode, data: Operand) {
        if self.slot_offset != 0 {
            self.add_offset_to_base(out);
        }
        let Self { base, index, extension, shift, .. } = self;
        out.emit(opcode, &[data, used(base), index, Operand::Imm(extension), Operand::Imm(shift), Operand::Imm(0)]);
    }

    /// An addition takes the index, and the access keeps a small offset.
    fn access_through_sum(mut self, out: &mut Writer, opcode: Opcode, data: Operand) {
        const ADDITIONS: [Opcode; 3] = [ADD_TO_POINTER, ALU_EXTENDED_ADD_ZEXT_I32_I64, ALU_EXTENDED_ADD_SEXT_I32_I64];
        if !(0..UNSCALED_OFFSETS.end).contains(&self.slot_offset) {
            self.add_offset_to_base(out);
        }
        let add = ADDITIONS[self.extension as usize];
        out.emit(add, &[def(X16), used(self.base), self.index, Operand::Imm(self.shift)]);
        access(out, opcode, data, X16, self.slot_offset);
    }
}

/// The store and the load for so many bytes of a register.
fn spill_opcodes(register: PReg, bytes: i64) -> (Opcode, Opcode) {
    if register < V0 {
        return if bytes == 4 { (STORE_I32_PLAIN, LOAD_I32_PLAIN) } else { (STORE_I64_PLAIN, LOAD_I64_PLAIN) };
    }
    match bytes {
        4 => (STORE_VECTOR_I32_PLAIN, LOAD_VECTOR_I32_PLAIN),
        8 => (STORE_VECTOR_I64_PLAIN, LOAD_VECTOR_I64_PLAIN),
        _ => (STORE_VECTOR_V128_PLAIN, LOAD_VECTOR_V128_PLAIN),
    }
}
