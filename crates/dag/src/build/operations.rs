//! Instructions that only compute, which are also the constant expressions.

use dagr_ir::{self as ir, Binary, Cast, Flags, FloatPredicate, IntPredicate, Result};
use dagr_machine::Libcall;
use smallvec::SmallVec;

use super::Pass;
use crate::legalize::types::{Number, Values, lane_bits, lane_parts, simple};
use crate::{Op, Ty, Value};

pub(super) fn binary_op(op: Binary) -> Op {
    #[rustfmt::skip]
    const OPS: [Op; 17] = [
        Op::ADD, Op::SUB, Op::MUL, Op::UDIV, Op::SDIV, Op::UREM, Op::SREM, Op::SHL, Op::LSHR, Op::ASHR,
        Op::AND, Op::OR, Op::XOR, Op::FADD, Op::FSUB, Op::FMUL, Op::FDIV,
    ];
    OPS[op as usize]
}

/// With whether its operands change places. The error is the answer of a predicate that needs no operands.
pub(super) fn float_comparison_op(predicate: FloatPredicate) -> std::result::Result<(Op, bool), bool> {
    use FloatPredicate::*;
    let op = match predicate {
        False | True => return Err(predicate == True),
        Oeq => Op::FEQ,
        Une => Op::FNE,
        One => Op::FONE,
        Ueq => Op::FUEQ,
        Ord => Op::FORD,
        Uno => Op::FUNO,
        Olt | Ogt => Op::FLT,
        Ole | Oge => Op::FLE,
        Ult | Ugt => Op::FULT,
        Ule | Uge => Op::FULE,
    };
    Ok((op, matches!(predicate, Ogt | Oge | Ugt | Uge)))
}

pub(super) fn comparison_op(predicate: IntPredicate) -> Op {
    [Op::EQ, Op::NE, Op::ULT, Op::ULE, Op::UGT, Op::UGE, Op::SLT, Op::SLE, Op::SGT, Op::SGE][predicate as usize]
}

impl Pass<'_> {
    /// The common case: an operation on types that nodes have. `None` for any other.
    #[inline]
    pub(super) fn simple_operation(&mut self, value: ir::Value) -> Result<Option<Value>> {
        let (inst, operands) = (&self.body[value], self.body.operands_of(value));
        let (Some(ty), Some(from)) = (simple(inst.ty), simple(self.body[operands[0]].ty)) else { return Ok(None) };
        let op = match inst.op {
            ir::Op::Address(offset) => return self.address(operands, offset).map(Some),
            ir::Op::ICmp(predicate) if from != Ty::I1 => comparison_op(predicate),
            ir::Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => binary_op(op),
            ir::Op::Binary(op) if ty != Ty::I1 && op != Binary::FRem => binary_op(op),
            ir::Op::Cast(Cast::ZExt) => Op::ZEXT,
            ir::Op::Cast(Cast::SExt) => Op::SEXT,
            ir::Op::Cast(Cast::Trunc) => Op::TRUNC,
            ir::Op::Cast(Cast::PtrToInt | Cast::IntToPtr) if ty == from => return self.single(operands[0]).map(Some),
            ir::Op::Select => Op::SELECT,
            ir::Op::Freeze => Op::FREEZE,
            _ => return Ok(None),
        };
        let mut args = [Value::ENTRY; 3];
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = self.single(operand)?;
        }
        Ok(Some(self.graph.make_flagged(op, ty, &args, inst.flags - Flags::CONSTANT)))
    }

    fn address(&mut self, operands: &[ir::Value], offset: i64) -> Result<Value> {
        let mut address = self.single(operands[0])?;
        for pair in operands[1..].chunks(2) {
            let index = self.integer(pair[0], Op::SEXT, Ty::POINTER)?;
            address = self.add_scaled(address, index, self.body.as_int(pair[1]).expect("scales are constants") as u64);
        }
        Ok(self.graph.offset(address, offset))
    }

    fn add_scaled(&mut self, address: Value, index: Value, scale: u64) -> Value {
        let scaled = match scale {
            1 => index,
            _ if scale.is_power_of_two() => self.graph.binary_with(Op::SHL, index, scale.ilog2().into()),
            _ => self.graph.binary_with(Op::MUL, index, scale),
        };
        self.graph.binary(Op::ADD, address, scaled)
    }

    /// Applies `operate` to each lane of the operands. A scalar among vectors is in every lane.
    pub(super) fn lanewise(
        &mut self,
        operands: &[ir::Value],
        mut operate: impl FnMut(&mut Self, &[&Number]) -> Result<Number>,
    ) -> Result<Values> {
        let (mut inputs, mut parts) = (SmallVec::<[_; 3]>::new(), Values::new());
        for &operand in operands {
            let parts = self.parts(operand)?;
            inputs.push(self.graph.types().lanes(self.body[operand].ty, &parts));
        }
        for lane in 0..inputs.iter().map(|lanes| lanes.len()).max().unwrap_or(0) {
            let args: SmallVec<[&Number; 3]> = inputs.iter().map(|lanes| &lanes[lane % lanes.len()]).collect();
            let result = operate(self, &args)?;
            self.graph.types().append_lane(&result, &mut parts);
        }
        Ok(parts)
    }

    pub(super) fn operation(&mut self, value: ir::Value) -> Result<Values> {
        let (inst, operands) = (self.body[value], self.body.operands_of(value));
        self.members(self.body[operands[0]].ty)?;
        let (count, from) = (self.members(inst.ty)?.iter().map(|member| member.count).sum(), self.body[operands[0]].ty);
        let mut parts = Values::new();
        match inst.op {
            ir::Op::Freeze => {
                parts.extend(self.parts(operands[0])?.into_iter().map(|part| self.graph.unary(Op::FREEZE, part)))
            }
            ir::Op::Select => {
                let [conditions, a, b] = [self.parts(operands[0])?, self.parts(operands[1])?, self.parts(operands[2])?];
                parts.extend(
                    (0..count).map(|index| {
                        self.graph.select(conditions[index * conditions.len() / count], a[index], b[index])
                    }),
                );
            }
            ir::Op::Cast(Cast::Bitcast) => {
                let given = self.parts(operands[0])?;
                let lanes = self.graph.types().lanes(from, &given);
                let packed = self.graph.types().pack(&lanes);
                self.graph.types().unpack(&packed, inst.ty, lane_bits(inst.ty), &mut parts);
            }
            ir::Op::ExtractElement | ir::Op::InsertElement | ir::Op::ShuffleVector => {
                return self.move_lanes(inst.op, operands);
            }
            _ => return self.lanewise(operands, |this, args| this.lane(&inst, from.scalar(), args)),
        }
        Ok(parts)
    }

    fn move_lanes(&mut self, op: ir::Op, operands: &[ir::Value]) -> Result<Values> {
        let mut parts = self.parts(operands[0])?;
        let width = parts.len() / self.body[operands[0]].ty.lanes() as usize;
        if op == ir::Op::ShuffleVector {
            parts.extend(self.parts(operands[1])?);
            let lanes = self.parts(operands[2])?.into_iter().map(|lane| self.graph[lane].bits() as usize);
            return Ok(lanes.flat_map(|lane| &parts[lane * width..][..width]).copied().collect());
        }
        let index = self.integer(operands[operands.len() - 1], Op::ZEXT, Ty::I64)?;
        let mut element = if op == ir::Op::InsertElement { self.parts(operands[1])? } else { parts[..width].into() };
        let known = self.graph.as_constant(index);
        for (lane, words) in
            (0..).zip(parts.chunks_mut(width)).filter(|(lane, _)| known.is_none_or(|known| known == *lane))
        {
            let (to, from) =
                if op == ir::Op::InsertElement { (words, &mut element[..]) } else { (&mut element[..], words) };
            let is_lane = self.graph.compare_with(Op::EQ, index, lane);
            for (to, &mut from) in to.iter_mut().zip(from) {
                *to = if known.is_some() { from } else { self.graph.select(is_lane, from, *to) };
            }
        }
        Ok(if op == ir::Op::InsertElement { parts } else { element })
    }

    fn lane(&mut self, inst: &ir::Inst, from: ir::Type, args: &[&Number]) -> Result<Number> {
        let (a, b, flags) = (args[0], args[args.len() - 1], inst.flags - Flags::CONSTANT);
        let (ty, bits, to) = (lane_parts(inst.ty).expect("it has members").0, lane_bits(inst.ty), inst.ty.scalar());
        let word = match inst.op {
            ir::Op::Binary(Binary::FRem) => {
                let inline = self.graph.types().remainder_by_power_of_two(to, a, b);
                return Ok(inline.unwrap_or_else(|| self.math(const { Libcall::named("fmod") }, to, args, None)));
            }
            ir::Op::Binary(op) if op.is_float() => {
                return Ok(self.graph.types().float_operation(binary_op(op), to, args, flags));
            }
            ir::Op::Binary(op) => {
                return self
                    .graph
                    .types()
                    .binary(binary_op(op), a, b)
                    .ok_or_else(|| self.unsupported("dividing lanes of more than 128 bits"));
            }
            ir::Op::FNeg => return Ok(self.graph.types().float_operation(Op::FNEG, to, args, Flags::empty())),
            ir::Op::ICmp(predicate) => self.graph.types().compare(comparison_op(predicate), a, b),
            ir::Op::FCmp(predicate) => match float_comparison_op(predicate) {
                Ok((op, false)) => self.graph.types().compare_floats(op, from, a, b, flags),
                Ok((op, true)) => self.graph.types().compare_floats(op, from, b, a, flags),
                Err(answer) => self.graph.constant(Ty::I1, answer.into()),
            },
            ir::Op::Address(offset) => {
                let mut address = a.low();
                for pair in args[1..].chunks(2) {
                    let index = self.graph.types().resize(Op::SEXT, pair[0], Ty::POINTER.bits()).low();
                    address = self.add_scaled(address, index, self.graph[pair[1].low()].bits());
                }
                self.graph.offset(address, offset)
            }
            ir::Op::Cast(Cast::FpExt | Cast::FpTrunc) => return Ok(self.graph.types().convert_float(a, from, to)),
            ir::Op::Cast(cast @ (Cast::FpToSi | Cast::FpToUi)) => {
                return Ok(self.graph.types().float_to_int(a, from, cast == Cast::FpToSi, bits));
            }
            ir::Op::Cast(cast @ (Cast::SiToFp | Cast::UiToFp)) => {
                return Ok(self.graph.types().int_to_float(a, cast == Cast::SiToFp || flags.contains(Flags::NNEG), to));
            }
            ir::Op::Cast(cast) => {
                return Ok(self.graph.types().resize(if cast == Cast::SExt { Op::SEXT } else { Op::ZEXT }, a, bits));
            }
            op => unreachable!("{op:?} is no operation on lanes"),
        };
        Ok(if ty == Ty::I1 { self.graph.types().boolean(word) } else { self.graph.number(word) })
    }

    /// A function of libm on floats of one format, and perhaps one more argument.
    pub(super) fn math(
        &mut self,
        double: Libcall,
        format: ir::Type,
        args: &[&Number],
        last: Option<(ir::Type, Number)>,
    ) -> Number {
        let call = |graph: &mut crate::Combiner, format, args: &[&Number]| {
            let args: Vec<_> = args.iter().map(|&arg| (format, arg.clone())).chain(last).collect();
            graph.calls().math_libcall(double, &args, format)
        };
        if format.bits() == 16 {
            self.graph
                .types()
                .in_wider_format(format, ir::Type::DOUBLE, args, |graph, args| call(graph, ir::Type::DOUBLE, args))
        } else {
            call(&mut self.graph, format, args)
        }
    }
}
