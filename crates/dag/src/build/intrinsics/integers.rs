//! The arithmetic intrinsics whose results are integers, on scalars of any width.

use dagr_ir::{self as ir, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::Libcall;

use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::intrinsic_op;
use crate::legalize::types::Number;
use crate::{Op, Ty, Values};

impl FunctionBuilder<'_> {
    /// Returns the parts of the wrapped results, and then the overflow bits.
    pub(super) fn lower_with_overflow(&mut self, op: Op, args: &[ir::Value]) -> Result<Values> {
        let mut overflows = Values::new();
        let mut parts = self.scalarize(args, |this, args| {
            let (result, overflow) = this.graph.types().with_overflow(op, args[0], args[1]);
            overflows.push(overflow);
            Ok(result)
        })?;
        parts.extend(overflows);
        Ok(parts)
    }

    /// `from` is the type of the first argument, and `ty` that of the result.
    pub(super) fn integer_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[&Number],
        from: Type,
        ty: Type,
    ) -> Result<Number> {
        let first = args[0];
        let last = args[args.len() - 1];
        let bits = self.graph.lane_bits(ty);
        let graph = &mut self.graph;
        if let Some(op) = intrinsic_op(intrinsic) {
            return Ok(match intrinsic {
                SAddSat | UAddSat | SSubSat | USubSat => graph.types().saturating(op, first, last),
                Fshl | Fshr => graph.types().funnel_shift(op, first, args[1], last),
                Bswap | Bitreverse => graph.types().reverse(op, first),
                _ => graph.types().operate(op, first, last),
            });
        }
        Ok(match intrinsic {
            Abs => graph.types().abs(first),
            Ctpop => graph.types().count_ones(first),
            Ctlz | Cttz => {
                let is_zero_poison = graph.as_constant(last.low()).is_some_and(|flag| flag & 1 != 0);
                graph.types().count_zeros(first, intrinsic == Ctlz, is_zero_poison)
            }
            PtrMask => {
                let mask = graph.types().resize(Op::SEXT, last, first.bits);
                graph.types().wordwise(Op::AND, first, &mask)
            }
            IsFpClass => {
                let classes = graph[last.low()].bits();
                let is_member = graph.types().is_fp_class(from, first, classes);
                graph.types().boolean(is_member)
            }
            FpToSiSat | FpToUiSat => {
                let result = graph.types().float_to_int_saturated(first, from, intrinsic == FpToSiSat, bits);
                result.ok_or_else(|| self.unsupported("a saturating conversion to 1,024 bits or more"))?
            }
            CarrylessMul => self.carryless_multiply(first, last, bits),
            SCmp | UCmp => self.three_way_compare(intrinsic == SCmp, first, last, bits),
            SShlSat | UShlSat => self.saturating_shift_left(intrinsic == SShlSat, first, last, bits),
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
                self.fixed_point(intrinsic, args, bits)?
            }
            _ => {
                let op = if matches!(intrinsic, LRint | LLRint) { Op::RINT } else { Op::ROUND };
                // A `long` is as wide as a pointer.
                let name = match op {
                    _ if graph.pointer_type == Ty::I64 => intrinsic.word(),
                    Op::RINT => LLRint.word(),
                    _ => LLRound.word(),
                };
                graph.types().round_to_int(op, Libcall::named(name), first, from, bits)
            }
        })
    }

    fn carryless_multiply(&mut self, left: &Number, right: &Number, bits: u32) -> Number {
        let mut types = self.graph.types();
        let zero = types.signed_constant(bits, 0);
        let mut product = zero.clone();
        for position in 0..bits {
            let bit = types.extract_bits(right, position, 1);
            let is_set = types.truth(&bit);
            let shifted = types.shift_by(Op::SHL, left, position);
            let term = types.select(is_set, &shifted, &zero);
            product = types.wordwise(Op::XOR, &product, &term);
        }
        product
    }

    /// Computes `(left > right) - (left < right)`.
    fn three_way_compare(&mut self, is_signed: bool, left: &Number, right: &Number, bits: u32) -> Number {
        let graph = &mut self.graph;
        let comparisons = if is_signed { [Op::SGT, Op::SLT] } else { [Op::UGT, Op::ULT] };
        let [is_greater, is_less] = comparisons.map(|op| {
            let holds = graph.types().compare(op, left, right);
            graph.resize(Op::ZEXT, holds, Ty::I8)
        });
        let difference = graph.binary(Op::SUB, is_greater, is_less);
        let difference = graph.number(difference);
        graph.types().resize(Op::SEXT, &difference, bits)
    }

    /// The shift has overflowed if shifting back does not restore the number.
    fn saturating_shift_left(&mut self, is_signed: bool, number: &Number, amount: &Number, bits: u32) -> Number {
        let mut types = self.graph.types();
        let shifted = types.shift(Op::SHL, number, amount);
        let restored = types.shift(if is_signed { Op::ASHR } else { Op::LSHR }, &shifted, amount);
        let limit = if is_signed { types.limit_toward(number) } else { types.signed_constant(bits, -1) };
        let overflows = types.compare(Op::NE, number, &restored);
        types.select(overflows, &limit, &shifted)
    }

    fn fixed_point(&mut self, intrinsic: Intrinsic, args: &[&Number], bits: u32) -> Result<Number> {
        let op = match intrinsic {
            SDivFix | SDivFixSat => Op::SDIV,
            UDivFix | UDivFixSat => Op::UDIV,
            _ => Op::MUL,
        };
        let is_signed = matches!(intrinsic, SMulFix | SMulFixSat | SDivFix | SDivFixSat);
        let saturates = matches!(intrinsic, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat);
        let scale = self.graph[args[2].low()].bits().min(bits.into()) as u32;
        let result = self.graph.types().fixed_point(op, [args[0], args[1]], scale, is_signed, saturates);
        result.ok_or_else(|| {
            self.unsupported(format_args!("a fixed-point division of more than {} bits", self.graph.word_bits()))
        })
    }
}
