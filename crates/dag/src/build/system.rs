//! The intrinsics that deal with the stack, the thread or the processor.

use dagr_ir::{self as ir, Access, Align, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::{Libcall, SlotKind};

use super::Pass;
use crate::{Op, Ty, Value, Values};

/// No chain of frames is followed further.
const MAX_LEVEL: u64 = 1024;
/// No target's `fenv_t` is larger.
const ENVIRONMENT_BYTES: u64 = 32;

impl Pass<'_> {
    /// Without its signature.
    fn return_address(&mut self, base: Value, offset: i32) -> Option<Value> {
        let saved = self.graph.load_at(Ty::POINTER, base, i64::from(offset) as u64, Access::default());
        if self.graph.function.branch_protection.signs_return {
            self.graph.target.intrinsic(&mut self.graph, ReturnAddress, saved)
        } else {
            Some(saved)
        }
    }

    /// Reads, sets or resets the floating-point environment or its modes. Their bits are those of the C library's
    /// `fenv_t` and `femode_t`.
    pub(super) fn float_environment(
        &mut self,
        intrinsic: Intrinsic,
        new: Option<ir::Value>,
        ty: Type,
    ) -> Result<Values> {
        let ty = new.map_or(ty, |new| self.body[new].ty);
        let size = if ty == Type::VOID { 0 } else { self.module.types.size(ty) };
        let state = self.graph.new_slot(SlotKind::Local, size.max(ENVIRONMENT_BYTES), Align(4));
        if let Some(new) = new {
            // What a short integer does not reach keeps its value.
            if size < ENVIRONMENT_BYTES {
                self.access_environment(if intrinsic == SetModes { GetModes } else { GetEnvironment }, state);
            }
            let parts = self.parts(new)?;
            self.store_parts(ty, &parts, state, Access::default())?;
        }
        self.access_environment(intrinsic, state);
        if matches!(intrinsic, GetEnvironment | GetModes) {
            self.load_parts(ty, state, Access::default())
        } else {
            Ok(Values::new())
        }
    }

    fn access_environment(&mut self, intrinsic: Intrinsic, state: Value) {
        if self.graph.target.float_environment(&mut self.graph, intrinsic, state) {
            return;
        }
        let function = match intrinsic {
            GetEnvironment => const { Libcall::named("fegetenv") },
            GetModes => const { Libcall::named("fegetmode") },
            SetEnvironment | ResetEnvironment => const { Libcall::named("fesetenv") },
            _ => const { Libcall::named("fesetmode") },
        };
        if matches!(intrinsic, ResetEnvironment | ResetModes) {
            let zero = self.graph.constant(Ty::I8, 0);
            self.graph.types().fill_inline(state, zero, ENVIRONMENT_BYTES, 1, Access::default());
        }
        self.graph.calls().libcall(function, &[state]);
    }

    pub(super) fn system(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Option<Value>> {
        let first = args.first().map(|&arg| self.single(arg)).transpose()?.unwrap_or(Value::ENTRY);
        let (plain, target, level) = (Access::default(), self.graph.target, self.graph.as_constant(first));
        let graph = &mut self.graph;
        let return_address = SlotKind::Incoming(graph.facts.return_address_offset);
        match intrinsic {
            VaStart => match self.unnamed {
                Some(unnamed) => target.va_start(graph, unnamed, first),
                None => ir::fail!(graph.origin, "`llvm.va_start` needs a variadic function"),
            },
            VaCopy => {
                let from = self.single(args[1])?;
                let bytes = if self.usage.signature.convention == ir::Convention::WINDOWS {
                    8
                } else {
                    self.graph.facts.va_list_bytes
                };
                self.graph.types().copy_inline(first, from, bytes.into(), false, plain);
            }
            VaEnd => {}
            StackSave | StackAddress => return Ok(Some(self.stack_top())),
            // What `stacksave` gives is above the arguments of calls already.
            DynamicAreaOffset => return Ok(Some(graph.constant(Ty::I64, 0))),
            // Zero says that the target has none.
            SteadyCounter => return Ok(Some(graph.constant(Ty::I64, 0))),
            StackRestore => {
                graph.function.frame.is_dynamic = true;
                graph.effect(Op::SET_STACK_TOP, Ty::VOID, &[first], plain);
            }
            ThreadPointer => return Ok(Some(graph.effect(Op::THREAD_POINTER, Ty::POINTER, &[], plain))),
            ReturnAddress | ReturnAddressAddress if level.unwrap_or(0) == 0 => {
                // Where it is in a register, a function that makes calls saves it.
                graph.function.frame.makes_calls = true;
                let slot = graph.new_slot(return_address, 8, Align(0));
                return Ok(if intrinsic == ReturnAddress { self.return_address(slot, 0) } else { Some(slot) });
            }
            ReturnAddress | FrameAddress if let Some(level @ ..MAX_LEVEL) = level => {
                graph.function.frame.keeps_frame_pointer = true;
                let own = graph.effect(Op::FRAME_ADDRESS, Ty::POINTER, &[], plain);
                let frame = (0..level).fold(own, |frame, _| graph.load(Ty::POINTER, frame, plain));
                if intrinsic == FrameAddress {
                    return Ok(Some(frame));
                }
                let caller = match graph.facts.frame_to_caller {
                    Some(distance) => graph.offset(frame, distance),
                    None => graph.load(Ty::POINTER, frame, plain),
                };
                return Ok(self.return_address(caller, self.graph.facts.return_address_offset));
            }
            CanonicalFrameAddress => {
                let (start, offset) =
                    (graph.new_slot(SlotKind::Incoming(0), 0, Align(0)), graph.resize(Op::SEXT, first, Ty::POINTER));
                return Ok(Some(graph.binary(Op::ADD, start, offset)));
            }
            SaveRegisters => {
                graph.inline_asm(Default::default(), Default::default(), graph.usually_saved(), &[]);
            }
            LoadRelative => {
                let offset = self.integer(args[1], Op::SEXT, Ty::POINTER)?;
                let address = self.graph.binary(Op::ADD, first, offset);
                let entry = self.graph.load(Ty::I32, address, plain);
                let distance = self.graph.resize(Op::SEXT, entry, Ty::POINTER);
                return Ok(Some(self.graph.binary(Op::ADD, distance, first)));
            }
            Prefetch => {
                let locality = graph.constant(Ty::I8, self.body.as_int(args[2]).map_or(0, |it| it as u64 & 3));
                graph.effect(Op::PREFETCH, Ty::VOID, &[first, locality], plain);
            }
            ClearCache => {
                let end = self.single(args[1])?;
                self.graph.calls().libcall(const { Libcall::named("__clear_cache") }, &[first, end]);
            }
            TypeId => {
                return self.selector(args[0]).map(|selector| Some(self.graph.constant(Ty::I32, selector as u64)));
            }
            Trap => drop(graph.effect(Op::TRAP, Ty::VOID, &[], plain)),
            SanitizerTrap => {
                let code = graph.constant(Ty::I32, self.body.as_int(args[0]).unwrap_or(0) as u64 & 0xff);
                graph.effect(Op::SANITIZER_TRAP, Ty::VOID, &[code], plain);
            }
            DebugTrap => drop(graph.effect(Op::DEBUG_TRAP, Ty::VOID, &[], plain)),
            SpinHint => drop(graph.effect(Op::SPIN_HINT, Ty::VOID, &[], plain)),
            StackSmashed => graph.calls().libcall(const { Libcall::named("__stack_chk_fail") }, &[]),
            SetJump | LongJump if !graph.facts.has_builtin_jumps => {
                return Err(self.unsupported("on this target, `__builtin_setjmp` or `__builtin_longjmp`"));
            }
            SetJump | LongJump
                if graph.function.branch_protection.marks_targets || self.module.is_set("cf-protection-return") =>
            {
                return Err(self.unsupported("`__builtin_setjmp` or `__builtin_longjmp` with protected control flow"));
            }
            StackGuard | SetJump | LongJump | GetRounding | FloatRounds | SetRounding | CycleCounter => {
                return Ok(target.intrinsic(
                    graph,
                    if intrinsic == FloatRounds { GetRounding } else { intrinsic },
                    first,
                ));
            }
            _ => return Err(self.unsupported(format_args!("this use of `llvm.{}`", intrinsic.word()))),
        }
        Ok(None)
    }
}
