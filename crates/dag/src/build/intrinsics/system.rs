//! The intrinsics that deal with the stack, the thread or the processor. Each has one scalar result, or none.

use dagr_ir::{self as ir, Access, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::Libcall;

use super::frame::MAX_FRAME_DEPTH;
use crate::build::builder::FunctionBuilder;
use crate::build::inline_asm::names_stack_pointer;
use crate::{Op, Ty, Value, Values};

/// The locality of a prefetch is from 0 to 3.
const LOCALITY_MASK: u64 = 3;

impl FunctionBuilder<'_> {
    pub(super) fn lower_system_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
        ty: Type,
    ) -> Result<Values> {
        match intrinsic {
            CycleCounter if ty == Type::I64 => {
                return Ok(self.graph.target.isa.cycle_counter(&mut self.graph)[..].into());
            }
            // Zero says that the target has none.
            SteadyCounter if ty == Type::I64 => return Ok(self.graph.types().signed_constant(64, 0).words[..].into()),
            _ => {}
        }
        if self.members(ty)?.iter().any(|member| member.count > 1) || ty.is_vector() {
            let name = intrinsic.word();
            let ty = self.module.types.display(ty);
            return Err(self.unsupported(format_args!("`llvm.{name}` with a result of type {ty}")));
        }
        let result = self.system_intrinsic_result(intrinsic, args)?;
        let mut parts = Values::new();
        if let Some(result) = result
            && let Some(&part) = self.scalar_part_types(ty)?.first()
        {
            parts.push(self.graph.resize(Op::ZEXT, result, part));
        }
        Ok(parts)
    }

    fn system_intrinsic_result(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Option<Value>> {
        if matches!(intrinsic, ReadRegister | ReadVolatileRegister | WriteRegister) {
            return self.access_named_register(args);
        }
        let first = match args.first() {
            Some(&arg) => self.node(arg)?,
            None => Value::ENTRY,
        };
        let depth = self.graph.as_constant(first).unwrap_or(0);
        let target = self.graph.target;
        Ok(match intrinsic {
            StackSave | StackAddress => Some(self.stack_top()),
            // What `stacksave` gives is above the outgoing arguments already.
            DynamicAreaOffset => Some(self.graph.constant(self.graph.word_type, 0)),

            ThreadPointer => {
                Some(self.graph.effect(Op::THREAD_POINTER, self.graph.pointer_type, &[], Access::default()))
            }
            ReturnAddressAddress => Some(self.address_of_return_address()),
            ReturnAddress if depth < MAX_FRAME_DEPTH => self.return_address(depth),
            FrameAddress if depth < MAX_FRAME_DEPTH => Some(self.frame_address(depth)),
            CanonicalFrameAddress => Some(self.canonical_frame_address(first)),
            LoadRelative => Some(self.load_relative(first, args[1])?),
            TypeId => {
                let selector = self.type_selector(args[0])?;
                Some(self.graph.constant(Ty::I32, selector as u64))
            }
            SetJump | LongJump => {
                self.check_builtin_jumps()?;
                target.isa.intrinsic(&mut self.graph, intrinsic, first)
            }
            GetRounding | FloatRounds => target.isa.intrinsic(&mut self.graph, GetRounding, first),
            StackGuard => Some(target.abi.stack_guard(&mut self.graph)),
            SetRounding => target.isa.intrinsic(&mut self.graph, intrinsic, first),
            _ => {
                self.lower_void_intrinsic(intrinsic, first, args)?;
                None
            }
        })
    }

    /// `first` is the node of the first argument, if there is one.
    fn lower_void_intrinsic(&mut self, intrinsic: Intrinsic, first: Value, args: &[ir::Value]) -> Result<()> {
        match intrinsic {
            VaStart => self.lower_va_start(first)?,
            VaCopy => {
                let from = self.node(args[1])?;
                self.lower_va_copy(first, from);
            }
            VaEnd => {}
            InitTrampoline => self.init_trampoline(first, args[1], args[2])?,
            StackRestore => {
                self.graph.function.frame.is_dynamic = true;
                self.void_effect(Op::SET_STACK_TOP, &[first]);
            }
            // Empty assembly that clobbers all the callee-saved registers makes the prologue save them.
            UnwindInit => {
                let callee_saved = self.graph.usually_saved();
                self.graph.inline_asm(Default::default(), Default::default(), callee_saved, &[]);
            }
            Prefetch => {
                let locality = self.body.as_int(args[2]).unwrap_or(0) as u64 & LOCALITY_MASK;
                let locality = self.graph.constant(Ty::I8, locality);
                self.void_effect(Op::PREFETCH, &[first, locality]);
            }
            ClearCache => {
                let end = self.node(args[1])?;
                self.graph.calls().libcall(const { Libcall::named("__clear_cache") }, &[first, end]);
            }
            Trap => self.void_effect(Op::TRAP, &[]),
            SanitizerTrap => {
                let code = self.body.as_int(args[0]).unwrap_or(0) as u8;
                let code = self.graph.constant(Ty::I32, code.into());
                self.void_effect(Op::SANITIZER_TRAP, &[code]);
            }
            DebugTrap => self.void_effect(Op::DEBUG_TRAP, &[]),
            SpinHint => self.void_effect(Op::SPIN_HINT, &[]),
            StackCheckFail => self.graph.calls().libcall(const { Libcall::named("__stack_chk_fail") }, &[]),
            _ => return Err(self.unsupported(format_args!("this use of `llvm.{}`", intrinsic.word()))),
        }
        Ok(())
    }

    /// `args` has the register's name, and then the value if it is written.
    fn access_named_register(&mut self, args: &[ir::Value]) -> Result<Option<Value>> {
        let members = match self.body[args[0]].op {
            ir::Op::Metadata(_, Some(node)) => self.module.members(ir::Field::Node(node))?,
            _ => Vec::new(),
        };
        let [name @ ir::Field::Text(_)] = members[..] else {
            ir::fail!(self.graph.origin, "a register is named by a metadata node with one string")
        };
        let name = self.module.text(name);
        let name = String::from_utf8_lossy(&name);
        let isa = self.graph.target.isa;
        let is_stack_pointer = names_stack_pointer(&name);
        // What the stack pointer is depends on whether the prologue has run.
        self.graph.function.frame.is_pinned = true;
        if let Some(&value) = args.get(1) {
            let value = self.integer(value, Op::ZEXT, self.graph.word_type)?;
            if is_stack_pointer && self.is_stack_pointer_now(value) {
                return Ok(None);
            }
            self.abi.seen_stack_pointer = None;
            if isa.write_register(&mut self.graph, &name, value) {
                return Ok(None);
            }
        } else if let Some(value) = isa.read_register(&mut self.graph, &name) {
            if is_stack_pointer {
                self.abi.seen_stack_pointer = Some(value);
            }
            return Ok(Some(value));
        }
        Err(self.unsupported(format_args!("a variable in the register `{name}`, which is not reserved,")))
    }

    /// Assembly that makes a call names the stack pointer as an input and an output, only to stay inside the frame.
    /// Writing it back would cost moves, and hide the frame from tools that follow the code.
    pub(in crate::build) fn is_stack_pointer_now(&self, value: Value) -> bool {
        self.abi.seen_stack_pointer == Some(value) && !self.graph.function.frame.is_dynamic
    }

    /// Adds the 32-bit distance that is stored at `base + offset` to `base`.
    fn load_relative(&mut self, base: Value, offset: ir::Value) -> Result<Value> {
        let offset = self.integer(offset, Op::SEXT, self.graph.pointer_type)?;
        let address = self.graph.binary(Op::ADD, base, offset);
        let entry = self.graph.load(Ty::I32, address, Access::default());
        let distance = self.graph.resize(Op::SEXT, entry, self.graph.pointer_type);
        Ok(self.graph.binary(Op::ADD, distance, base))
    }

    fn check_builtin_jumps(&self) -> Result<()> {
        if !self.graph.facts.has_builtin_setjmp {
            return Err(self.unsupported("on this target, `__builtin_setjmp` or `__builtin_longjmp`"));
        }
        if self.graph.function.branch_protection.marks_targets || self.module.is_set("cf-protection-return") {
            return Err(self.unsupported("`__builtin_setjmp` or `__builtin_longjmp` with protected control flow"));
        }
        Ok(())
    }
}
