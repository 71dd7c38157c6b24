//! Lowers what allocation leaves abstract, and picks shorter instructions where the registers and the flags allow.

use dagr_machine::{Block, Cfi, Frame, Function, Inst, Layout, Opcode, Operand, PReg, Slot, Traits, Via};
use smallvec::SmallVec;

use super::frame::{FRAMELESS, Shape};
use super::isa::*;
use crate::finish::Lowering;
use crate::writer::{Writer, used};

/// What later instructions need of the flags, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needs {
    Nothing,
    ZeroAndSign,
    All,
}

struct Lowerer {
    shape: Shape,
    optimize: bool,
    /// The block ends in a jump through a table, in a function that marks its targets.
    has_table: bool,
    /// For each instruction of the block that is still to come, last first.
    needs: SmallVec<[Needs; 64]>,
}

struct Finisher<'a, 'f> {
    out: &'a mut Writer<'f>,
    shape: &'a Shape,
}

pub(super) fn run(function: &mut Function, layout: &Layout, optimize: bool) -> Option<()> {
    let shape = Shape::new(&mut function.frame, function.features.includes(HAS_AVX))?;
    crate::finish::lower(
        function,
        &ISA,
        layout,
        &mut Lowerer { shape, optimize, has_table: false, needs: SmallVec::new() },
    );
    Some(())
}

/// How far a call or a tail call leaves the stack pointer above its usual place.
fn shift(function: &Function, inst: Inst) -> i64 {
    if let Some(&Operand::Imm(shift)) = function.operands_of(inst).last() { shift } else { 0 }
}

impl Lowering for Lowerer {
    const TEXTS: &[&str] = &ASSEMBLY;
    const FRAMELESS: Cfi = FRAMELESS;

    fn enter(&mut self, out: &mut Writer) {
        if out.function.branch_protection.marks_targets && !out.function.branch_protection.skips_entry {
            self.mark_target(out);
        }
    }

    fn mark_target(&self, out: &mut Writer) {
        out.emit(END_BRANCH, &[]);
    }

    fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.shape.address(frame, slot)
    }

    fn begin_block(&mut self, function: &Function, block: Block) {
        self.has_table = function.branch_protection.marks_targets && function.has_jump_table(block);
        let mut later = Needs::Nothing;
        for &inst in function.insts_of(block).iter().rev() {
            self.needs.push(if self.optimize { later } else { Needs::All });
            later = needs_before(function, inst, later);
        }
    }

    fn prologue(&self, out: &mut Writer) {
        self.shape.prologue(out);
    }

    fn epilogue(&self, out: &mut Writer, exit: Inst) {
        self.shape.epilogue(out, shift(out.function, exit));
    }

    #[inline]
    fn inst(&mut self, out: &mut Writer, inst: Inst) {
        // A table is constant, so its targets need no marks.
        if self.has_table && ISA.inst(inst.opcode).traits.contains(Traits::INDIRECT) {
            out.emit(NO_TRACK, &[]);
        }
        let inst = Inst { opcode: without_plt(out.function, inst), ..inst };
        Finisher { out, shape: &self.shape }.inst(inst, self.needs.pop().expect("each has one"));
        // A second return is a jump.
        if out.function.branch_protection.marks_targets
            && out.function.calls_returns_twice
            && ISA.inst(inst.opcode).traits.contains(Traits::CALL)
        {
            self.mark_target(out);
        }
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

#[inline]
fn needs_before(function: &Function, inst: Inst, after: Needs) -> Needs {
    let traits = ISA.inst(inst.opcode).traits;
    let kept = if traits.contains(Traits::WRITES_FLAGS) { Needs::Nothing } else { after };
    // A condition is the last operand of an instruction that only reads the flags.
    match function.operands_of(inst).last() {
        _ if !traits.contains(Traits::READS_FLAGS) => kept,
        Some(Operand::Imm(4 | 5 | 8 | 9)) if !traits.contains(Traits::WRITES_FLAGS) => kept.max(Needs::ZeroAndSign),
        _ => Needs::All,
    }
}

impl Finisher<'_, '_> {
    fn slot(&self, slot: Slot) -> [Operand; 4] {
        let (base, offset) = self.shape.address(&self.out.function.frame, slot);
        [used(base), Operand::None, Operand::Imm(0), Operand::Imm(offset)]
    }

    /// The last instruction that has been written for this block.
    fn previous(&self) -> Option<(Opcode, &[Operand])> {
        let function = &*self.out.function;
        function.insts[self.out.start..].last().map(|&inst| (inst.opcode, function.operands_of(inst)))
    }

    #[inline]
    fn inst(&mut self, mut inst: Inst, needs: Needs) {
        let outgoing = i64::from(self.out.function.frame.outgoing_bytes);
        let register = |operand: Operand| operand.as_physical().expect("it has been allocated");
        match (inst.opcode, self.out.function.operands_of(inst)) {
            (Opcode::COPY, &[to, from, Operand::Imm(bytes)]) => {
                let opcode = if register(to) >= XMM0 {
                    self.out.upgraded(if bytes > 16 { MOVE_VECTOR_V256 } else { MOVE_VECTOR_V128 })
                } else if bytes > 4 {
                    MOVE_I64
                } else {
                    MOVE_I32
                };
                self.out.emit(opcode, &[to, from]);
            }
            (Opcode::SPILL, &[Operand::Slot(slot), other, Operand::Imm(bytes)])
            | (Opcode::RELOAD, &[other, Operand::Slot(slot), Operand::Imm(bytes)]) => {
                let [spill, reload] = match (register(other) >= XMM0, bytes) {
                    (false, 4) => [STORE_I32, LOAD_UNSIGNED_I32],
                    (false, _) => [STORE_I64, LOAD],
                    (true, 4) => [STORE_VECTOR_F32, LOAD_VECTOR_F32],
                    (true, 8) => [STORE_VECTOR_F64, LOAD_VECTOR_F64],
                    (true, 16) => [STORE_VECTOR_V128, LOAD_VECTOR_V128],
                    (true, _) => [STORE_VECTOR_V256, LOAD_VECTOR_V256],
                };
                let [base, index, scale, offset] = self.slot(slot);
                self.out.emit(
                    self.out.upgraded(if inst.opcode == Opcode::SPILL { spill } else { reload }),
                    &[other, base, index, scale, offset],
                );
            }
            (Opcode::LIVE_IN | Opcode::UNDEFINED | Opcode::UNREACHABLE | FREEZE | PIN | PIN_VECTOR, _) => {}
            (FREEZE_VECTOR_V128 | FREEZE_VECTOR_V256, _) => {}
            (GET_STACK_TOP, &[to]) => self.out.lea(register(to), RSP, outgoing),
            (SET_STACK_TOP, &[top]) => self.set_stack_top(register(top)),
            (GET_STACK_POINTER, &[to]) => self.out.lea(register(to), RSP, 0),
            (SET_JUMP, _) => {
                self.out.function.insts.push(inst);
                self.shape.recompute_base_pointer(self.out);
            }
            (GET_FRAME_POINTER, &[to]) => self.out.lea(register(to), RBP, 0),
            (MOVE_UNSIGNED, &[to, Operand::Imm(0)]) if needs == Needs::Nothing => self.out.emit(CLEAR, &[to]),
            (TEST_I32 | TEST_I64, &[a, b]) if needs == Needs::ZeroAndSign && self.is_tested(inst.opcode, a, b) => {}
            (RETURN, _) if let bytes @ 1.. = self.out.function.frame.popped_bytes => {
                self.out.emit(RETURN_AND_POP, &[Operand::Imm(bytes.into())])
            }
            (CALL | CALL_THROUGH_GOT | CALL_INDIRECT | CALL_INDIRECT_CALLEE, &[.., Operand::Imm(popped)]) => {
                self.resolve_slots(&mut inst);
                self.out.function.insts.push(inst);
                self.shape.rebase(self.out, popped);
                self.out.on_stack_pointer(ALU_IMM_SUB_I64, popped);
                self.shape.rebase(self.out, 0);
            }
            _ => {
                self.resolve_slots(&mut inst);
                if needs != Needs::Nothing || !self.add_by_lea(inst) {
                    self.step(&mut inst, needs);
                    self.out.function.insts.push(inst);
                }
            }
        }
    }

    /// Puts the area for the arguments of calls below `top`, which keeps its value.
    fn set_stack_top(&mut self, top: PReg) {
        let frame = &self.out.function.frame;
        let outgoing = i64::from(frame.outgoing_bytes);
        let align = frame.outgoing_align.map(i64::from);
        if frame.is_probed {
            let depth = outgoing + align.unwrap_or(0);
            self.out.lea(top, top, -depth);
            self.out.probe(top);
            self.out.lea(top, top, depth);
        }
        if !self.out.function.frame.is_probed || align.is_some() {
            self.out.lea(RSP, top, -outgoing);
        }
        if let Some(align) = align {
            self.out.on_stack_pointer(ALU_IMM_AND_I64, -align);
        }
    }

    #[inline]
    fn resolve_slots(&mut self, inst: &mut Inst) {
        for (position, index) in inst.operands.range().enumerate() {
            match self.out.function.operands[index] {
                Operand::Slot(slot) => {
                    let (base, distance) = self.shape.address(&self.out.function.frame, slot);
                    let Operand::Imm(offset) = self.out.function.operands[index + 3] else {
                        unreachable!("a slot is a base")
                    };
                    let displacement = i32::try_from(offset + distance).expect("frames and offsets have limits");
                    self.out.function.operands[index + 3] = Operand::Imm(displacement.into());
                    self.out.function.operands[index] = used(base);
                }
                Operand::Spilled(slot) => {
                    let mut operands = SmallVec::<[Operand; 16]>::from(self.out.function.operands_of(*inst));
                    operands.remove(position);
                    operands.insert_from_slice(position, &self.slot(slot));
                    *inst = self.out.function.make(ISA.inst(inst.opcode).memory_forms[0].1, &operands, inst.origin);
                    return;
                }
                _ => {}
            }
        }
    }

    /// Whether the flags were last set by what is in this register, with at most a store since.
    fn is_tested(&self, test: Opcode, a: Operand, b: Operand) -> bool {
        let function = &*self.out.function;
        let is_store = |inst: &&Inst| matches!(inst.opcode, STORE_I32 | STORE_I64);
        function.insts[self.out.start..].iter().rev().take(2).find(|inst| !is_store(inst)).is_some_and(|&inst| {
            let encoding = &ENCODINGS[usize::from(inst.opcode.0)];
            encoding.tests_result
                && encoding.bits == ENCODINGS[usize::from(test.0)].bits
                && [a, b].iter().all(|tested| tested.as_physical() == function.operands_of(inst)[0].as_physical())
        })
    }

    /// `inc` and `dec` are shorter than an addition, but leave the carry alone.
    #[inline]
    fn step(&self, inst: &mut Inst, needs: Needs) {
        let [up, down] = match inst.opcode {
            ALU_IMM_ADD_I32 if needs != Needs::All => [STEP_INC_I32, STEP_DEC_I32],
            ALU_IMM_ADD_I64 if needs != Needs::All => [STEP_INC_I64, STEP_DEC_I64],
            _ => return,
        };
        if let &[_, _, Operand::Imm(amount @ (1 | -1))] = self.out.function.operands_of(*inst) {
            (inst.opcode, inst.operands.end) = (if amount == 1 { up } else { down }, inst.operands.end - 1);
        }
    }

    /// Makes one `lea` of a copy and the addition or the small shift that follows it.
    #[inline]
    fn add_by_lea(&mut self, inst: Inst) -> bool {
        let lea = match inst.opcode {
            ALU_ADD_I32 | ALU_IMM_ADD_I32 | SHIFT_IMM_SHL_I32 => LEA_I32,
            ALU_ADD_I64 | ALU_IMM_ADD_I64 | SHIFT_IMM_SHL_I64 => LEA_I64,
            _ => return false,
        };
        let (&[to, _, other], Some((copy @ (MOVE_I32 | MOVE_I64), &[copied, source]))) =
            (self.out.function.operands_of(inst), self.previous())
        else {
            return false;
        };
        let (zero, is_shift) = (Operand::Imm(0), matches!(inst.opcode, SHIFT_IMM_SHL_I32 | SHIFT_IMM_SHL_I64));
        let [base, index, scale, offset] = match other {
            _ if copied.as_physical() != to.as_physical() || other.as_physical() == to.as_physical() => return false,
            // A narrow copy may be there to clear the upper half.
            _ if (copy, lea) == (MOVE_I32, LEA_I64) => return false,
            Operand::Imm(2 | 3) if is_shift => [Operand::None, source, other, zero],
            _ if is_shift => return false,
            Operand::Imm(_) => [source, Operand::None, zero, other],
            _ => [source, other, zero, zero],
        };
        self.out.function.insts.pop();
        self.out.emit(lea, &[to, base, index, scale, offset]);
        true
    }
}
