//! Intrinsics.

use dagr_ir::{self as ir, Access, Align, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::{Library, SlotKind};

use super::Pass;
use crate::legalize::{Number, Values, lane_bits, lane_parts};
use crate::{Op, Ty, Value};

/// The node that an intrinsic is, or that stands for what it does to each lane.
fn node_for(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        SMin | ReduceSMin => Op::SMIN,
        SMax | ReduceSMax => Op::SMAX,
        UMin | ReduceUMin => Op::UMIN,
        UMax | ReduceUMax => Op::UMAX,
        ReduceAdd => Op::ADD,
        ReduceMul => Op::MUL,
        ReduceAnd => Op::AND,
        ReduceOr => Op::OR,
        ReduceXor => Op::XOR,
        SAddOverflow | SAddSat => Op::SADD_OVERFLOW,
        UAddOverflow | UAddSat => Op::UADD_OVERFLOW,
        SSubOverflow | SSubSat => Op::SSUB_OVERFLOW,
        USubOverflow | USubSat => Op::USUB_OVERFLOW,
        SMulOverflow => Op::SMUL_OVERFLOW,
        UMulOverflow => Op::UMUL_OVERFLOW,
        Fshl => Op::FSHL,
        Fshr => Op::FSHR,
        Bswap => Op::BSWAP,
        Bitreverse => Op::BITREVERSE,
        ReduceFAdd => Op::FADD,
        ReduceFMul => Op::FMUL,
        Fabs => Op::FABS,
        Sqrt => Op::FSQRT,
        Floor => Op::FLOOR,
        Ceil => Op::CEIL,
        Trunc => Op::FTRUNC,
        RoundEven => Op::ROUNDEVEN,
        CopySign => Op::COPYSIGN,
        Fma => Op::FMA,
        Trap => Op::TRAP,
        DebugTrap => Op::DEBUG_TRAP,
        SpinHint => Op::SPIN_HINT,
        _ => return None,
    })
}

impl Pass<'_> {
    pub(super) fn intrinsic(&mut self, value: ir::Value, intrinsic: Intrinsic) -> Result<()> {
        if intrinsic.is_hint() {
            return Ok(());
        }
        let (&callee, args) = self.body.operands_of(value).split_last().expect("it has a declaration");
        let (ty, op) = (self.body[value].ty, node_for(intrinsic));
        let parts = match intrinsic {
            Unknown => {
                let ir::Op::Global(id) = self.body[callee].op else { unreachable!("an intrinsic is called by name") };
                return Err(
                    self.unsupported(format_args!("the intrinsic `{}`", self.module.globals[id].display_name()))
                );
            }
            Expect
            | ExpectWithProbability
            | Annotation
            | Launder
            | Strip
            | PtrAnnotation
            | ThreadLocalAddress
            | ArithmeticFence => self.parts(args[0])?,
            InvariantStart | IsConstant | ObjectSize => {
                let is_all_ones = match intrinsic {
                    IsConstant => matches!(self.body[args[0]].op, ir::Op::Int(_) | ir::Op::Float(_) | ir::Op::Zero),
                    ObjectSize => self.body.as_int(args[1]) == Some(0),
                    _ => false,
                };
                self.part_types(ty)?
                    .into_iter()
                    .map(|ty| self.graph.constant(ty, u64::from(is_all_ones).wrapping_neg()))
                    .collect()
            }
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => return self.block_operation(intrinsic, args),
            _ if intrinsic < Ctpop && intrinsic != PtrMask => self.system(intrinsic, args)?.into_iter().collect(),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                let mut overflows = Values::new();
                let mut results = self.lanewise(args, |this, args| {
                    let (result, overflow) = this.graph.checked(op.expect("it has a node"), args[0], args[1]);
                    overflows.push(overflow);
                    Ok(result)
                })?;
                results.extend(overflows);
                results
            }
            _ if intrinsic >= ReduceAdd => self.reduce(intrinsic, args, ty)?,
            _ => {
                self.members(ty)?;
                self.lanewise(args, |this, args| this.intrinsic_lane(intrinsic, args, ty))?
            }
        };
        self.define(value, &parts)
    }

    fn block_operation(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<()> {
        let (to, source, size) =
            (self.single(args[0])?, self.single(args[1])?, self.integer(args[2], Op::ZEXT, Ty::POINTER)?);
        let (graph, access) =
            (&mut *self.graph, Access { is_volatile: self.body.as_int(args[3]) != Some(0), ..Access::default() });
        let (function, source) = match (intrinsic, graph.as_constant(size)) {
            (Memset, Some(size)) if graph.fill_inline(to, source, size, 1, access) => return Ok(()),
            (MemsetInline, Some(size)) if graph.fill_inline(to, source, size, 64, access) => return Ok(()),
            (Memcpy | MemcpyInline | Memmove, Some(size))
                if graph.copy_inline(to, source, size, intrinsic == Memmove, access) =>
            {
                return Ok(());
            }
            (MemcpyInline, Some(size @ ..0x7fff_ffff)) => {
                graph.target.copy_argument(graph, to, source, size as u32);
                return Ok(());
            }
            (Memcpy, _) => (const { Library::named("memcpy") }, source),
            (Memmove, _) => (const { Library::named("memmove") }, source),
            (Memset, _) => (const { Library::named("memset") }, graph.resize(Op::ZEXT, source, Ty::I32)),
            _ => return Err(self.unsupported(format_args!("`llvm.{}` of a variable or huge size", intrinsic.word()))),
        };
        graph.call_library(function, &[to, source, size], 1, &[]);
        Ok(())
    }

    /// Those that deal with the stack, the thread or the processor.
    fn system(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Option<Value>> {
        let first = args.first().map(|&arg| self.single(arg)).transpose()?.unwrap_or(Value::ENTRY);
        let (plain, target, level) = (Access::default(), self.graph.target, self.graph.as_constant(first));
        match intrinsic {
            VaStart => match self.unnamed {
                Some(unnamed) => target.va_start(self.graph, unnamed, first),
                None => ir::fail!(self.graph.origin, "`llvm.va_start` needs a variadic function"),
            },
            VaCopy => {
                let from = self.single(args[1])?;
                self.graph.copy_inline(first, from, self.graph.facts.va_list_bytes.into(), false, plain);
            }
            VaEnd => {}
            StackSave => return Ok(Some(self.stack_top())),
            StackRestore => {
                self.graph.function.frame.is_dynamic = true;
                self.graph.effect(Op::SET_STACK_TOP, Ty::VOID, &[first], plain);
            }
            ThreadPointer => return Ok(Some(self.graph.effect(Op::THREAD_POINTER, Ty::POINTER, &[], plain))),
            ReturnAddress if level == Some(0) => {
                // Where it is in a register, a function that makes calls saves it.
                self.graph.function.frame.makes_calls = true;
                let slot = self.graph.new_slot(SlotKind::Incoming(self.graph.facts.return_address_offset), 8, Align(0));
                return Ok(Some(self.graph.load(Ty::POINTER, slot, plain)));
            }
            FrameAddress if let Some(level @ ..1024) = level => {
                self.graph.function.frame.keeps_frame_pointer = true;
                let own = self.graph.effect(Op::FRAME_ADDRESS, Ty::POINTER, &[], plain);
                return Ok(Some((0..level).fold(own, |frame, _| self.graph.load(Ty::POINTER, frame, plain))));
            }
            LoadRelative => {
                let offset = self.integer(args[1], Op::SEXT, Ty::POINTER)?;
                let address = self.graph.binary(Op::ADD, first, offset);
                let entry = self.graph.load(Ty::I32, address, plain);
                let distance = self.graph.resize(Op::SEXT, entry, Ty::POINTER);
                return Ok(Some(self.graph.binary(Op::ADD, distance, first)));
            }
            Prefetch => {
                let locality = self.graph.constant(Ty::I8, self.body.as_int(args[2]).map_or(0, |it| it as u64 & 3));
                self.graph.effect(Op::PREFETCH, Ty::VOID, &[first, locality], plain);
            }
            _ if let Some(op) = node_for(intrinsic) => drop(self.graph.effect(op, Ty::VOID, &[], plain)),
            ReturnAddress | FrameAddress => {
                return Err(self.unsupported(format_args!("`llvm.{}` of an outer frame", intrinsic.word())));
            }
            _ => return Err(self.unsupported(format_args!("the intrinsic `llvm.{}`", intrinsic.word()))),
        }
        Ok(None)
    }

    fn reduce(&mut self, intrinsic: Intrinsic, args: &[ir::Value], ty: Type) -> Result<Values> {
        let (mut lanes, mut parts) = (Vec::new(), Values::new());
        for &arg in if intrinsic == CountTrailingZeroLanes { &args[..1] } else { args } {
            let parts = self.parts(arg)?;
            lanes.extend(self.graph.lanes(self.body[arg].ty, &parts));
        }
        let mut total = lanes[0].clone();
        if intrinsic == CountTrailingZeroLanes {
            total = self.graph.small_number(ty.bits(), lanes.len() as i64);
            for (index, lane) in lanes.iter().enumerate().rev() {
                let [zero, index] = [(lane.bits, 0), (ty.bits(), index as i64)]
                    .map(|(bits, value)| self.graph.small_number(bits, value));
                let is_set = self.graph.compared(Op::NE, lane, &zero);
                total = self.graph.choose(is_set, &index, &total);
            }
        } else {
            for lane in &lanes[1..] {
                total = self.intrinsic_lane(intrinsic, &[&total, lane], ty)?;
            }
        }
        self.graph.append_lane(&total, &mut parts);
        Ok(parts)
    }

    fn intrinsic_lane(&mut self, intrinsic: Intrinsic, args: &[&Number], ty: Type) -> Result<Number> {
        if ty.is_float() {
            let args: Values = args.iter().map(|arg| arg.low()).collect();
            let result = self.float_lane(intrinsic, &args, lane_parts(ty).expect("it has members").0)?;
            return Ok(self.graph.number(result));
        }
        let (graph, a, b, bits) = (&mut *self.graph, args[0], args[args.len() - 1], lane_bits(ty));
        Ok(match (intrinsic, node_for(intrinsic)) {
            (SAddSat | UAddSat | SSubSat | USubSat, Some(op)) => graph.saturated(op, a, b),
            (Fshl | Fshr, Some(op)) => graph.funnel(op, a, args[1], b),
            (Bswap | Bitreverse, Some(op)) => graph.reversed(op, a),
            (_, Some(op)) => graph.calculate(op, a, b).expect("it is no division"),
            (Abs, _) => graph.absolute(a),
            (Ctpop, _) => graph.population(a),
            (Ctlz | Cttz, _) => {
                graph.count_zeros(a, intrinsic == Ctlz, graph.as_constant(b.low()).is_some_and(|it| it & 1 != 0))
            }
            (PtrMask, _) => {
                let mask = graph.resized(Op::SEXT, b, a.bits);
                graph.wordwise(Op::AND, a, &mask)
            }
            (SCmp | UCmp, _) => {
                let [greater, less] =
                    if intrinsic == SCmp { [Op::SGT, Op::SLT] } else { [Op::UGT, Op::ULT] }.map(|op| {
                        let holds = graph.compared(op, a, b);
                        graph.resize(Op::ZEXT, holds, Ty::I8)
                    });
                let difference = graph.binary(Op::SUB, greater, less);
                graph.resized(Op::SEXT, &graph.number(difference), bits)
            }
            (SShlSat | UShlSat, _) => {
                let shifted = graph.shifted(Op::SHL, a, b);
                let restored = graph.shifted(if intrinsic == SShlSat { Op::ASHR } else { Op::LSHR }, &shifted, b);
                let limit = if intrinsic == SShlSat { graph.limit_toward(a) } else { graph.small_number(bits, -1) };
                let overflows = graph.compared(Op::NE, a, &restored);
                graph.choose(overflows, &limit, &shifted)
            }
            (FpToSiSat | FpToUiSat, _) => {
                return graph
                    .float_to_int_saturated(a.low(), intrinsic == FpToSiSat, bits)
                    .ok_or_else(|| self.too_wide());
            }
            (IsFpClass, _) => {
                let is_member = graph.is_in_classes(a.low(), graph[b.low()].bits());
                graph.boolean(is_member)
            }
            _ => {
                let rounded = graph.call_math(Library::named(intrinsic.word()), &[a.low()], Ty::I64);
                graph.resized(Op::SEXT, &graph.number(rounded), bits)
            }
        })
    }

    fn float_lane(&mut self, intrinsic: Intrinsic, args: &[Value], ty: Ty) -> Result<Value> {
        let graph = &mut *self.graph;
        Ok(match intrinsic {
            _ if let Some(op) = node_for(intrinsic) => graph.make(op, ty, args),
            FMulAdd if graph.is_legal(graph.form(&graph.with_operands(Op::FMA, ty, args))) => {
                graph.make(Op::FMA, ty, args)
            }
            FMulAdd => {
                let product = graph.binary(Op::FMUL, args[0], args[1]);
                graph.binary(Op::FADD, product, args[2])
            }
            MinNum | MaxNum | ReduceFMin | ReduceFMax => {
                graph.extreme_number(matches!(intrinsic, MaxNum | ReduceFMax), args[0], args[1])
            }
            Minimum | Maximum | ReduceFMinimum | ReduceFMaximum => {
                graph.extreme(matches!(intrinsic, Maximum | ReduceFMaximum), args[0], args[1])
            }
            Powi | Ldexp if graph.ty(args[1]) == Ty::I32 => {
                graph.call_math(Library::named(if intrinsic == Powi { "__powidf2" } else { "ldexp" }), args, ty)
            }
            Powi | Ldexp | Canonicalize => {
                return Err(self.unsupported(format_args!("this form of `llvm.{}`", intrinsic.word())));
            }
            _ => graph.call_math(Library::named(intrinsic.word()), args, ty),
        })
    }
}
