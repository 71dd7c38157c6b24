//! The instructions that only compute, which are also the constant expressions.
//!
//! There are three paths: one node for an operation on legal scalar types, vector nodes for vectors that are kept in
//! vector registers, and for all the rest scalarization, which hands each lane to the type legalizer.

use dagr_ir::{self as ir, Binary, Cast, Flags, Result, Type};
use dagr_machine::Libcall;
use smallvec::SmallVec;

use super::builder::FunctionBuilder;
use super::opcodes::{FloatComparison, binary_op, comparison_op, float_comparison};
use crate::legalize::types::Number;
use crate::{Combiner, Op, Ty, Value, Values};

impl FunctionBuilder<'_> {
    #[inline]
    pub(super) fn visit_operation(&mut self, inst: ir::Value) -> Result<()> {
        if let Some(node) = self.try_legal_scalar_operation(inst)? {
            self.define(inst, &[node]);
        } else if !self.try_vector_operation(inst)? {
            let parts = self.scalarized_operation(inst)?;
            self.define(inst, &parts);
        }
        Ok(())
    }

    /// The common case: an operation on types that nodes have.
    #[inline]
    fn try_legal_scalar_operation(&mut self, value: ir::Value) -> Result<Option<Value>> {
        let inst = &self.body[value];
        let operands = self.body.operands_of(value);
        let (Some(ty), Some(from)) = (self.graph.legal_type(inst.ty), self.graph.legal_type(self.body[operands[0]].ty))
        else {
            return Ok(None);
        };
        let op = match inst.op {
            ir::Op::Address(offset) => return self.compute_address(operands, offset).map(Some),
            ir::Op::ICmp(predicate) if from != Ty::I1 => comparison_op(predicate),
            ir::Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => binary_op(op),
            ir::Op::Binary(op) if ty != Ty::I1 && op != Binary::FRem => binary_op(op),
            ir::Op::Cast(Cast::ZExt) => Op::ZEXT,
            ir::Op::Cast(Cast::SExt) => Op::SEXT,
            ir::Op::Cast(Cast::Trunc) => Op::TRUNC,
            ir::Op::Cast(Cast::PtrToInt | Cast::IntToPtr) if ty == from => {
                let node = self.node(operands[0])?;
                self.graph.drop_use(node);
                return Ok(Some(node));
            }
            ir::Op::Select if let Some(arm) = self.only_defined_arm(operands) => {
                let arm = self.node(arm)?;
                return Ok(Some(self.graph.unary(Op::FREEZE, arm)));
            }
            ir::Op::Select => Op::SELECT,
            ir::Op::Freeze => Op::FREEZE,
            _ => return Ok(None),
        };
        let mut args = [Value::ENTRY; 3];
        for (arg, &operand) in args.iter_mut().zip(operands) {
            *arg = self.node(operand)?;
        }
        Ok(Some(self.graph.make_flagged(op, ty, &args, inst.flags - Flags::CONSTANT)))
    }

    /// One arm of a select, if the other is `undef`.
    fn only_defined_arm(&self, operands: &[ir::Value]) -> Option<ir::Value> {
        match (self.body[operands[1]].op, self.body[operands[2]].op) {
            (ir::Op::Undefined, _) => Some(operands[2]),
            (_, ir::Op::Undefined) => Some(operands[1]),
            _ => None,
        }
    }

    /// A `getelementptr`, whose operands are a base and then pairs of an index and its scale.
    fn compute_address(&mut self, operands: &[ir::Value], offset: i64) -> Result<Value> {
        let mut address = self.node(operands[0])?;
        for pair in operands[1..].chunks(2) {
            let index = self.integer(pair[0], Op::SEXT, self.graph.pointer_type)?;
            let scale = self.body.as_int(pair[1]).expect("scales are constants");
            address = self.add_scaled(address, index, scale as u64);
        }
        Ok(self.graph.offset(address, offset))
    }

    fn add_scaled(&mut self, address: Value, index: Value, scale: u64) -> Value {
        let scaled = if scale == 1 {
            index
        } else if scale.is_power_of_two() {
            self.graph.binary_with(Op::SHL, index, scale.ilog2().into())
        } else {
            self.graph.binary_with(Op::MUL, index, scale)
        };
        self.graph.binary(Op::ADD, address, scaled)
    }

    /// Applies `operate` to each lane of the operands. A scalar among vectors is in every lane.
    pub(super) fn scalarize(
        &mut self,
        operands: &[ir::Value],
        mut operate: impl FnMut(&mut Self, &[&Number]) -> Result<Number>,
    ) -> Result<Values> {
        let mut inputs = SmallVec::<[_; 3]>::new();
        for &operand in operands {
            let parts = self.scalar_parts(operand)?;
            inputs.push(self.graph.types().lanes(self.body[operand].ty, &parts));
        }
        let lane_count = inputs.iter().map(|lanes| lanes.len()).max().unwrap_or(0);
        let mut parts = Values::new();
        for lane in 0..lane_count {
            let args: SmallVec<[&Number; 3]> = inputs.iter().map(|lanes| &lanes[lane % lanes.len()]).collect();
            let result = operate(self, &args)?;
            self.graph.types().append_lane(&result, &mut parts);
        }
        Ok(parts)
    }

    /// The general case, which takes any types and returns scalar parts.
    pub(super) fn scalarized_operation(&mut self, value: ir::Value) -> Result<Values> {
        let inst = self.body[value];
        let operands = self.body.operands_of(value);
        let from = self.body[operands[0]].ty;
        self.check_type(from)?;
        self.check_type(inst.ty)?;
        match inst.op {
            ir::Op::Freeze => {
                let parts = self.scalar_parts(operands[0])?;
                Ok(parts.into_iter().map(|part| self.graph.unary(Op::FREEZE, part)).collect())
            }
            ir::Op::Select => self.scalarized_select(operands),
            ir::Op::Cast(Cast::Bitcast) => {
                let bits = self.packed_bits(operands[0])?;
                Ok(self.unpack_bits(&bits, inst.ty))
            }
            ir::Op::ExtractElement => self.scalarized_extract_element(operands),
            ir::Op::InsertElement => self.scalarized_insert_element(operands),
            ir::Op::ShuffleVector => self.scalarized_shuffle(operands),
            _ => self.scalarize(operands, |this, args| this.lane_operation(&inst, from.scalar(), args)),
        }
    }

    /// A scalar or a vector, as one integer.
    pub(super) fn packed_bits(&mut self, value: ir::Value) -> Result<Number> {
        let parts = self.scalar_parts(value)?;
        let lanes = self.graph.types().lanes(self.body[value].ty, &parts);
        Ok(self.graph.types().pack(&lanes))
    }

    /// The scalar parts of the value of the type `ty` that has these bits.
    pub(super) fn unpack_bits(&mut self, bits: &Number, ty: Type) -> Values {
        let mut parts = Values::new();
        let stride = self.graph.lane_bits(ty);
        self.graph.types().unpack(bits, ty, stride, &mut parts);
        parts
    }

    fn scalarized_select(&mut self, operands: &[ir::Value]) -> Result<Values> {
        let conditions = self.scalar_parts(operands[0])?;
        let if_true = self.scalar_parts(operands[1])?;
        let if_false = self.scalar_parts(operands[2])?;
        let mut parts = Values::new();
        for index in 0..if_true.len() {
            // There is one condition for all the parts, or one for those of each lane.
            let condition = conditions[index * conditions.len() / if_true.len()];
            parts.push(self.graph.select(condition, if_true[index], if_false[index]));
        }
        Ok(parts)
    }

    fn scalarized_shuffle(&mut self, operands: &[ir::Value]) -> Result<Values> {
        let mut parts = self.scalar_parts(operands[0])?;
        let parts_per_lane = parts.len() / self.body[operands[0]].ty.lanes() as usize;
        parts.extend(self.scalar_parts(operands[1])?);
        let mask = self.scalar_parts(operands[2])?.into_iter().map(|lane| self.graph[lane].bits() as usize);
        Ok(mask.flat_map(|lane| &parts[lane * parts_per_lane..][..parts_per_lane]).copied().collect())
    }

    fn scalarized_extract_element(&mut self, operands: &[ir::Value]) -> Result<Values> {
        let parts = self.scalar_parts(operands[0])?;
        let parts_per_lane = parts.len() / self.body[operands[0]].ty.lanes() as usize;
        let index = self.integer(operands[1], Op::ZEXT, self.graph.word_type)?;
        let mut element: Values = parts[..parts_per_lane].into();
        for (lane, lane_parts) in (0..).zip(parts.chunks(parts_per_lane)) {
            self.copy_if_index_is(index, lane, lane_parts, &mut element);
        }
        Ok(element)
    }

    fn scalarized_insert_element(&mut self, operands: &[ir::Value]) -> Result<Values> {
        let mut parts = self.scalar_parts(operands[0])?;
        let index = self.integer(operands[2], Op::ZEXT, self.graph.word_type)?;
        let element = self.scalar_parts(operands[1])?;
        for (lane, lane_parts) in (0..).zip(parts.chunks_mut(element.len())) {
            self.copy_if_index_is(index, lane, &element, lane_parts);
        }
        Ok(parts)
    }

    /// Replaces `to` by `from` if `index` equals `lane`, which takes selects unless the index is a constant.
    fn copy_if_index_is(&mut self, index: Value, lane: u64, from: &[Value], to: &mut [Value]) {
        let constant_index = self.graph.as_constant(index);
        if constant_index.is_some_and(|index| index != lane) {
            return;
        }
        let is_lane = self.graph.compare_with(Op::EQ, index, lane);
        for (to, &from) in to.iter_mut().zip(from) {
            *to = if constant_index.is_some() { from } else { self.graph.select(is_lane, from, *to) };
        }
    }

    /// One lane of an operation. `from` is the scalar type of its first operand.
    fn lane_operation(&mut self, inst: &ir::Inst, from: Type, args: &[&Number]) -> Result<Number> {
        let first = args[0];
        let last = args[args.len() - 1];
        let flags = inst.flags - Flags::CONSTANT;
        let to = inst.ty.scalar();
        let word = match inst.op {
            ir::Op::Binary(op) => return self.lane_binary(op, to, args, flags),
            ir::Op::Cast(cast) => return Ok(self.lane_cast(cast, first, from, to, flags)),
            ir::Op::FNeg => return Ok(self.graph.types().float_operation(Op::FNEG, to, args, Flags::empty())),
            ir::Op::ICmp(predicate) => self.graph.types().compare(comparison_op(predicate), first, last),
            ir::Op::FCmp(predicate) => match float_comparison(predicate) {
                FloatComparison::Direct(op) => self.graph.types().compare_floats(op, from, first, last, flags),
                FloatComparison::Swapped(op) => self.graph.types().compare_floats(op, from, last, first, flags),
                FloatComparison::Constant(result) => self.graph.constant(Ty::I1, result.into()),
            },
            ir::Op::Address(offset) => {
                let mut address = first.low();
                for pair in args[1..].chunks(2) {
                    let index = self.graph.types().resize(Op::SEXT, pair[0], first.bits).low();
                    let scale = self.graph[pair[1].low()].bits();
                    address = self.add_scaled(address, index, scale);
                }
                self.graph.offset(address, offset)
            }
            op => unreachable!("{op:?} is no operation on lanes"),
        };
        let (part, _) = self.graph.lane_parts(inst.ty).expect("its type has been checked");
        Ok(if part == Ty::I1 { self.graph.types().boolean(word) } else { self.graph.number(word) })
    }

    fn lane_binary(&mut self, op: Binary, ty: Type, args: &[&Number], flags: Flags) -> Result<Number> {
        if op == Binary::FRem {
            let inline = self.graph.types().remainder_by_power_of_two(ty, args[0], args[1]);
            return Ok(inline.unwrap_or_else(|| self.call_libm(const { Libcall::named("fmod") }, ty, args, None)));
        }
        if op.is_float() {
            return Ok(self.graph.types().float_operation(binary_op(op), ty, args, flags));
        }
        let result = self.graph.types().binary(binary_op(op), args[0], args[1]);
        result.ok_or_else(|| {
            self.unsupported(format_args!("dividing lanes of more than {} bits", 2 * self.graph.word_bits()))
        })
    }

    fn lane_cast(&mut self, cast: Cast, number: &Number, from: Type, to: Type, flags: Flags) -> Number {
        let bits = self.graph.lane_bits(to);
        let mut types = self.graph.types();
        match cast {
            Cast::FpExt | Cast::FpTrunc => types.convert_float(number, from, to),
            Cast::FpToSi | Cast::FpToUi => types.float_to_int(number, from, cast == Cast::FpToSi, bits),
            Cast::SiToFp | Cast::UiToFp => {
                let is_signed = cast == Cast::SiToFp || flags.contains(Flags::NNEG);
                types.int_to_float(number, is_signed, to)
            }
            Cast::SExt => types.resize(Op::SEXT, number, bits),
            _ => types.resize(Op::ZEXT, number, bits),
        }
    }

    /// Calls a function of libm, which is named by its version for `double`, on floats of one format and perhaps one
    /// more argument. Floats of 16 bits are promoted to `double`.
    pub(super) fn call_libm(
        &mut self,
        function: Libcall,
        format: Type,
        args: &[&Number],
        extra_arg: Option<(Type, Number)>,
    ) -> Number {
        let call = |graph: &mut Combiner, format, args: &[&Number]| {
            let args: Vec<_> = args.iter().map(|&arg| (format, arg.clone())).chain(extra_arg).collect();
            graph.calls().math_libcall(function, &args, format)
        };
        if format.bits() == 16 {
            self.graph
                .types()
                .in_wider_format(format, Type::DOUBLE, args, |graph, args| call(graph, Type::DOUBLE, args))
        } else {
            call(&mut self.graph, format, args)
        }
    }
}
