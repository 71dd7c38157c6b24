//! Copies the instructions that are neither calls nor terminators.

use dagr_ir::{
    Access, Block, Call, Flags, FunctionFlags, HintsId, Inst, Intrinsic, Intrinsic::*, ModRef, Op, Type, Value,
};

use super::Copier;
use super::frame::Frame;
use crate::analysis::effects::{always_continues, is_mem_intrinsic, is_memset, is_pure_intrinsic, memory_effects};
use crate::analysis::pointers::alloca_size;
use crate::context::Stage;

impl Copier<'_> {
    pub(super) fn copy_inst(&mut self, frame: &mut Frame, block: Block, old: Value) {
        let source = frame.source;
        let inst = source[old];
        let operands = self.values(frame, source.operands_of(old));
        let builder = &mut self.builder;
        let new = match inst.op {
            _ if inst.flags.contains(Flags::STRICT) => Some(builder.emit(inst, &operands)),
            Op::Load(access) => Some(builder.load(inst.ty, operands[0], access, inst.hints)),
            Op::Store(access) => return builder.store(operands[0], operands[1], access, inst.hints),
            Op::Call(_) => self.copy_call(frame, block, old, operands),
            Op::Intrinsic(intrinsic) => self.copy_intrinsic(frame, old, intrinsic, &operands),
            Op::Alloca { .. } => Some(self.copy_alloca(frame, block, old, operands[0])),
            Op::LandingPad { .. } => Some(self.copy_landing_pad(frame, old)),
            Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) | Op::VaArg => Some(builder.emit(inst, &operands)),
            _ => Some(builder.add(inst.op, inst.ty, inst.flags, &operands)),
        };
        if let Some(new) = new {
            self.define(frame, old, new);
        }
    }

    fn copy_alloca(&mut self, frame: &mut Frame, block: Block, old: Value, count: Value) -> Value {
        let source = frame.source;
        if block != Block::ENTRY || alloca_size(self.builder.cx.types(), source, old).is_none() {
            return self.builder.emit(source[old], &[count]);
        }
        let alloca = self.builder.static_alloca(source[old], count);
        if frame.is_inlined() && !frame.survey.objects.has_lifetime_markers(old) {
            self.builder.emit_intrinsic(LifetimeStart, Type::VOID, &[alloca]);
            frame.unmarked_allocas.push(alloca);
        }
        alloca
    }

    /// The landing pad of an inlined callee also catches all that the pad around the call did.
    pub(super) fn copy_landing_pad(&mut self, frame: &mut Frame, old: Value) -> Value {
        let (is_cleanup, clauses) = self.clauses_of(frame, old);
        self.builder.emit(Inst { op: Op::LandingPad { is_cleanup }, ..frame.source[old] }, &clauses)
    }

    /// `operands` end in the declaration.
    fn copy_intrinsic(&mut self, frame: &Frame, old: Value, intrinsic: Intrinsic, operands: &[Value]) -> Option<Value> {
        let source = frame.source;
        let inst = source[old];
        let builder = &mut self.builder;
        let module = builder.cx.module;
        match intrinsic {
            // Later passes look among the calls for one that returns twice.
            SetJump => builder.body.calls.push(Call { flags: FunctionFlags::RETURNS_TWICE, ..Call::default() }),
            _ if !builder.folds => {}
            // What was expected has become the weights of edges.
            Expect | ExpectWithProbability | Annotation | Launder | Strip | PtrAnnotation => return Some(operands[0]),
            NoAliasScope | DoNothing | InvariantEnd | VarAnnotation | PseudoProbe => return None,
            InvariantStart => return Some(builder.undefined(inst.ty)),
            Assume => {
                self.assume(inst, operands);
                return None;
            }
            _ if is_mem_intrinsic(inst.op) => {
                self.transfer(inst, operands);
                return None;
            }
            _ if is_pure_intrinsic(intrinsic) => return Some(builder.add(inst.op, inst.ty, inst.flags, operands)),
            Unknown
                if memory_effects(module, source, old) == ModRef::empty() && always_continues(module, source, old) =>
            {
                return Some(builder.share(inst, operands));
            }
            _ => {}
        }
        Some(builder.emit(inst, operands))
    }

    /// An assumption stays for as long as a caller may learn from it.
    fn assume(&mut self, inst: Inst, operands: &[Value]) {
        let builder = &mut self.builder;
        match builder.bits_of(operands[0]) {
            Some(0) => builder.terminate(Op::Unreachable, &[], &[]),
            Some(_) => {}
            None => {
                if builder.cx.stage != Stage::Late {
                    builder.emit(inst, operands);
                }
                builder.learn(operands[0], true);
            }
        }
    }

    /// Makes a `memcpy`, a `memmove` or a `memset`. One of a single integer is a load and a store.
    pub(super) fn transfer(&mut self, inst: Inst, operands: &[Value]) {
        let builder = &mut self.builder;
        let &[to, from, size, is_volatile, _] = operands else { unreachable!("the verifier counted them") };
        let size = builder.bits_of(size);
        let is_plain = builder.bits_of(is_volatile) == Some(0);
        let fits_in_word = |size: u64| size.is_power_of_two() && size <= builder.cx.layout().word_bytes().into();
        match size {
            _ if !is_plain => {}
            Some(0) => return,
            _ if to == from || builder.is_undefined(from) => return,
            Some(size) if fits_in_word(size) && (!is_memset(inst.op) || builder.bits_of(from).is_some()) => {
                let ty = Type::int(8 * size as u32);
                let value = match builder.bits_of(from) {
                    Some(byte) if is_memset(inst.op) => builder.int(ty, i64::from_ne_bytes([byte as u8; 8])),
                    _ => builder.load(ty, from, Access::default(), HintsId::NONE),
                };
                return builder.store(value, to, Access::default(), HintsId::NONE);
            }
            _ => {}
        }
        builder.emit(inst, operands);
    }
}
