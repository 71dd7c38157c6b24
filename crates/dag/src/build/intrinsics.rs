//! Sorts out intrinsics, and builds those that work on each lane by itself.

use dagr_ir::{self as ir, Access, Flags, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::Libcall;

use super::Pass;
use crate::legalize::types::{Number, OnNan, Values, lane_bits, simple};
use crate::{Op, Ty};

/// The node that an intrinsic is, or that stands for what it does to each lane.
pub(super) fn node_for(intrinsic: Intrinsic) -> Option<Op> {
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
        Round => Op::ROUND,
        Rint => Op::RINT,
        NearbyInt => Op::NEARBYINT,
        CopySign => Op::COPYSIGN,
        Fma => Op::FMA,
        _ => return None,
    })
}

impl Pass<'_> {
    pub(super) fn intrinsic(&mut self, value: ir::Value, intrinsic: Intrinsic) -> Result<()> {
        if intrinsic.is_hint() {
            return Ok(());
        }
        // Some of these are calls, which would stay although nothing uses them.
        if (Fabs..=SinCos).contains(&intrinsic) && self.uses(value) == 0 && !self.graph.is_strict {
            return Ok(());
        }
        let (&callee, args) = self.body.operands_of(value).split_last().expect("it has a declaration");
        let (ty, op) = (self.body[value].ty, node_for(intrinsic));
        let parts = match intrinsic {
            Unknown => {
                let ir::Op::Global(id) = self.body[callee].op else { unreachable!("an intrinsic is called by name") };
                return self.vendor_intrinsic(value, &self.module.globals[id], args);
            }
            // These are written out, and grow as the width squared.
            SMulOverflow | UMulOverflow | SMulFix | UMulFix | SMulFixSat | UMulFixSat
                if self.body[args[0]].ty.bits() > 4096 =>
            {
                return Err(self.unsupported("a checked or fixed-point product of more than 4096 bits"));
            }
            CarrylessMul if ty.bits() > 1024 => {
                return Err(self.unsupported("a carry-less product of more than 1,024 bits"));
            }
            Expect | ExpectWithProbability | Annotation | Launder | Strip | PtrAnnotation | ThreadLocalAddress => {
                self.parts(args[0])?
            }
            // No fold that rounds differently looks through a freeze.
            ArithmeticFence => self.parts(args[0])?.into_iter().map(|it| self.graph.unary(Op::FREEZE, it)).collect(),
            InvariantStart | IsConstant | ObjectSize | AllowCheck | AllowRuntimeCheck => {
                let is_all_ones = match intrinsic {
                    IsConstant => matches!(self.body[args[0]].op, ir::Op::Int(_) | ir::Op::Float(_) | ir::Op::Zero),
                    ObjectSize => self.body.as_int(args[1]) == Some(0),
                    _ => intrinsic != InvariantStart,
                };
                self.part_types(ty)?
                    .into_iter()
                    .map(|ty| self.graph.constant(ty, u64::from(is_all_ones).wrapping_neg()))
                    .collect()
            }
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => return self.block_operation(intrinsic, args),
            GetEnvironment | SetEnvironment | ResetEnvironment | GetModes | SetModes | ResetModes => {
                self.float_environment(intrinsic, args.first().copied(), ty)?
            }
            _ if intrinsic < Ctpop && intrinsic != PtrMask => {
                if self.members(ty)?.iter().any(|member| member.count > 1) || ty.is_vector() {
                    let (name, ty) = (intrinsic.word(), self.module.types.display(ty));
                    return Err(self.unsupported(format_args!("`llvm.{name}` with a result of type {ty}")));
                }
                let result = self.system(intrinsic, args)?;
                result
                    .into_iter()
                    .zip(self.part_types(ty)?)
                    .map(|(value, ty)| self.graph.resize(Op::ZEXT, value, ty))
                    .collect()
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                let mut overflows = Values::new();
                let mut results = self.lanewise(args, |this, args| {
                    let (result, overflow) =
                        this.graph.types().with_overflow(op.expect("it has a node"), args[0], args[1]);
                    overflows.push(overflow);
                    Ok(result)
                })?;
                results.extend(overflows);
                results
            }
            Frexp | Modf | SinCos => {
                let (format, mut seconds) = (self.body[args[0]].ty.scalar(), Values::new());
                let second = self.members(ty)?[1].ty.scalar();
                let mut firsts = self.lanewise(args, |this, args| {
                    let (first, other) = this.two_results(intrinsic, args[0], format, second)?;
                    this.graph.types().append_lane(&other, &mut seconds);
                    Ok(first)
                })?;
                firsts.extend(seconds);
                firsts
            }
            _ if intrinsic >= MaskedLoad => self.whole_vector(intrinsic, args, ty)?,
            _ => {
                self.members(ty)?;
                let from = self.members(self.body[args[0]].ty)?[0].ty.scalar();
                self.lanewise(args, |this, args| this.intrinsic_lane(intrinsic, args, from, ty.scalar()))?
            }
        };
        self.define(value, &parts)
    }

    fn block_operation(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<()> {
        let (to, source, size) =
            (self.single(args[0])?, self.single(args[1])?, self.integer(args[2], Op::ZEXT, Ty::POINTER)?);
        let (graph, access) =
            (&mut self.graph, Access { is_volatile: self.body.as_int(args[3]) != Some(0), ..Access::default() });
        let (function, source) = match (intrinsic, graph.as_constant(size)) {
            (Memset, Some(size)) if graph.types().fill_inline(to, source, size, 1, access) => return Ok(()),
            (MemsetInline, Some(size)) if graph.types().fill_inline(to, source, size, 64, access) => return Ok(()),
            (Memcpy | MemcpyInline | Memmove, Some(size))
                if graph.types().copy_inline(to, source, size, intrinsic == Memmove, access) =>
            {
                return Ok(());
            }
            (MemcpyInline, Some(size @ ..0x7fff_ffff)) => {
                graph.calls().copy_bytes(to, source, size);
                return Ok(());
            }
            (Memcpy, _) => (const { Libcall::named("memcpy") }, source),
            (Memmove, _) => (const { Libcall::named("memmove") }, source),
            (Memset, _) => (const { Libcall::named("memset") }, graph.resize(Op::ZEXT, source, Ty::I32)),
            _ => return Err(self.unsupported(format_args!("`llvm.{}` of a variable or huge size", intrinsic.word()))),
        };
        graph.calls().libcall(function, &[to, source, size]);
        Ok(())
    }

    fn two_results(
        &mut self,
        intrinsic: Intrinsic,
        float: &Number,
        format: Type,
        second: Type,
    ) -> Result<(Number, Number)> {
        if format.bits() == 16 {
            let double = self.graph.types().convert_float(float, format, Type::DOUBLE);
            let (first, other) = if intrinsic == Frexp {
                let (fraction, exponent) = self.graph.types().frexp_widened(&double);
                (fraction, self.graph.types().resize(Op::SEXT, &exponent, second.bits()))
            } else {
                let (first, other) = self.two_results(intrinsic, &double, Type::DOUBLE, second)?;
                (first, self.graph.types().convert_float(&other, Type::DOUBLE, format))
            };
            return Ok((self.graph.types().convert_float(&first, Type::DOUBLE, format), other));
        }
        Ok(match intrinsic {
            Frexp => {
                let (fraction, exponent) = self.graph.types().frexp(float, format);
                (fraction, self.graph.types().resize(Op::SEXT, &exponent, second.bits()))
            }
            Modf => {
                let place = self.temporary(format, None)?;
                let fraction = self.math(
                    const { Libcall::named("modf") },
                    format,
                    &[float],
                    Some((Type::PTR, self.graph.number(place))),
                );
                (
                    fraction,
                    Number { bits: float.bits, words: self.load_parts(format, place, Access::default())?[..].into() },
                )
            }
            _ => [const { Libcall::named("sin") }, const { Libcall::named("cos") }]
                .map(|it| self.math(it, format, &[float], None))
                .into(),
        })
    }

    /// `from` is the type of the first argument.
    pub(super) fn intrinsic_lane(
        &mut self,
        intrinsic: Intrinsic,
        args: &[&Number],
        from: Type,
        ty: Type,
    ) -> Result<Number> {
        if ty.is_float() {
            return Ok(self.float_lane(intrinsic, args, ty));
        }
        let (graph, a, b, bits) = (&mut self.graph, args[0], args[args.len() - 1], lane_bits(ty));
        Ok(match (intrinsic, node_for(intrinsic)) {
            (SAddSat | UAddSat | SSubSat | USubSat, Some(op)) => graph.types().saturating(op, a, b),
            (Fshl | Fshr, Some(op)) => graph.types().funnel_shift(op, a, args[1], b),
            (Bswap | Bitreverse, Some(op)) => graph.types().reverse(op, a),
            (_, Some(op)) => graph.types().binary(op, a, b).expect("it is no division"),
            (Abs, _) => graph.types().abs(a),
            (CarrylessMul, _) => {
                let zero = graph.types().signed_constant(bits, 0);
                (0..bits).fold(zero.clone(), |total, place| {
                    let bit = graph.types().extract_bits(b, place, 1);
                    let is_set = graph.types().truth(&bit);
                    let shifted = graph.types().shift_by(Op::SHL, a, place);
                    let term = graph.types().select(is_set, &shifted, &zero);
                    graph.types().wordwise(Op::XOR, &total, &term)
                })
            }
            (Ctpop, _) => graph.types().count_ones(a),
            (Ctlz | Cttz, _) => {
                let is_nonzero = graph.as_constant(b.low()).is_some_and(|flag| flag & 1 != 0);
                graph.types().count_zeros(a, intrinsic == Ctlz, is_nonzero)
            }
            (PtrMask, _) => {
                let mask = graph.types().resize(Op::SEXT, b, a.bits);
                graph.types().wordwise(Op::AND, a, &mask)
            }
            (SCmp | UCmp, _) => {
                let [greater, less] =
                    if intrinsic == SCmp { [Op::SGT, Op::SLT] } else { [Op::UGT, Op::ULT] }.map(|op| {
                        let holds = graph.types().compare(op, a, b);
                        graph.resize(Op::ZEXT, holds, Ty::I8)
                    });
                let difference = graph.binary(Op::SUB, greater, less);
                let difference = graph.number(difference);
                graph.types().resize(Op::SEXT, &difference, bits)
            }
            (SShlSat | UShlSat, _) => {
                let shifted = graph.types().shift(Op::SHL, a, b);
                let restored = graph.types().shift(if intrinsic == SShlSat { Op::ASHR } else { Op::LSHR }, &shifted, b);
                let limit = if intrinsic == SShlSat {
                    graph.types().limit_toward(a)
                } else {
                    graph.types().signed_constant(bits, -1)
                };
                let overflows = graph.types().compare(Op::NE, a, &restored);
                graph.types().select(overflows, &limit, &shifted)
            }
            (FpToSiSat | FpToUiSat, _) => {
                let result = graph.types().float_to_int_saturated(a, from, intrinsic == FpToSiSat, bits);
                return result.ok_or_else(|| self.unsupported("a saturating conversion to 1,024 bits or more"));
            }
            _ if (SMulFix..=UDivFixSat).contains(&intrinsic) => {
                let (word, scale) = (intrinsic.word(), graph[b.low()].bits().min(bits.into()) as u32);
                let is_signed = word.starts_with('s');
                let op = if word.contains("mul") {
                    Op::MUL
                } else if is_signed {
                    Op::SDIV
                } else {
                    Op::UDIV
                };
                let result = graph.types().fixed_point(op, [a, args[1]], scale, is_signed, word.ends_with("sat"));
                return result.ok_or_else(|| self.unsupported("a fixed-point division of more than 64 bits"));
            }
            (IsFpClass, _) => {
                let classes = graph[b.low()].bits();
                let is_member = graph.types().is_fp_class(from, a, classes);
                graph.types().boolean(is_member)
            }
            _ => {
                let op = if matches!(intrinsic, LRint | LLRint) { Op::RINT } else { Op::ROUND };
                graph.types().round_to_int(op, Libcall::named(intrinsic.word()), a, from, bits)
            }
        })
    }

    fn float_lane(&mut self, intrinsic: Intrinsic, args: &[&Number], format: Type) -> Number {
        let (graph, a, b, plain) = (&mut self.graph, args[0], args[args.len() - 1], Flags::empty());
        match intrinsic {
            _ if let Some(op) = node_for(intrinsic) => graph.types().float_operation(op, format, args, plain),
            FMulAdd if !graph.options.never_fuses && simple(format).is_some_and(|ty| graph.has(Op::FMA, ty, ty)) => {
                graph.types().float_operation(Op::FMA, format, args, plain)
            }
            FMulAdd => {
                let product = graph.types().float_operation(Op::FMUL, format, &args[..2], plain);
                graph.types().float_operation(Op::FADD, format, &[&product, b], plain)
            }
            MinNum | MaxNum | ReduceFMin | ReduceFMax => {
                graph.types().minnum_or_maxnum(matches!(intrinsic, MaxNum | ReduceFMax), format, a, b)
            }
            Minimum | Maximum | ReduceFMinimum | ReduceFMaximum => graph.types().minimum_or_maximum(
                matches!(intrinsic, Maximum | ReduceFMaximum),
                OnNan::Nan,
                format,
                a,
                b,
            ),
            MinimumNum | MaximumNum => {
                graph.types().minimum_or_maximum(intrinsic == MaximumNum, OnNan::Number, format, a, b)
            }
            // No rule takes this product away, and it makes a NaN quiet.
            Canonicalize => {
                let one = graph.types().float_constant(format, 1.0);
                graph.types().float_operation(Op::FMUL, format, &[a, &one], plain)
            }
            Powi | Ldexp => {
                let mut exponent = graph.types().resize(Op::SEXT, b, b.bits.max(32));
                for (op, limit) in [(Op::SMIN, i32::MAX), (Op::SMAX, i32::MIN)].into_iter().filter(|_| b.bits > 32) {
                    let limit = graph.types().signed_constant(b.bits, limit.into());
                    exponent = graph.types().binary(op, &exponent, &limit).expect("it is no division");
                }
                let exponent = graph.types().resize(Op::SEXT, &exponent, 32);
                if intrinsic == Ldexp {
                    graph.types().ldexp(format, a, exponent.low())
                } else {
                    graph.types().powi(format, a, exponent)
                }
            }
            _ => self.math(Libcall::named(intrinsic.word()), format, args, None),
        }
    }
}
