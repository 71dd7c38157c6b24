//! Conversions of vectors, and bitcasts to and from them.

use dagr_ir::{self as ir, Cast, Flags, Kind, Result, Type};

use super::floats::float_bits;
use super::lane_ranges::{LaneRange, Signedness};
use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Graph, Op, Ty, Value, Values};

/// The type and the number of a scalar's words, if it fills them.
fn exact_words(graph: &Graph, ty: Type) -> Option<(Ty, u32)> {
    let (word, count) = graph.lane_parts(ty)?;
    let count = count as u32;
    if !ty.is_vector() && word.bits() * count == ty.bits() { Some((word, count)) } else { None }
}

fn is_integer_in_one_word(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector() && ty.bits() <= Ty::I64.bits()
}

impl FunctionBuilder<'_> {
    pub(super) fn try_vector_cast(&mut self, inst: ir::Value, cast: Cast) -> Result<Option<Vector>> {
        let source = self.body.operands_of(inst)[0];
        if cast == Cast::Trunc
            && let (None, Some(to)) = (self.arithmetic_lane_type(source), self.arithmetic_lane_type(inst))
        {
            return self.try_truncate_odd_lanes(inst, to);
        }
        let (Some(from), Some(to)) = (self.arithmetic_lane_type(source), self.arithmetic_lane_type(inst)) else {
            return self.try_half_conversion(inst, source);
        };
        let vector = match cast {
            Cast::SiToFp | Cast::UiToFp => return self.try_ints_to_floats(inst, cast == Cast::SiToFp, from, to),
            Cast::FpToSi | Cast::FpToUi => {
                let floats = self.vector(source)?;
                return Ok(self.try_floats_to_ints(&floats, cast == Cast::FpToSi, to));
            }
            Cast::FpExt | Cast::FpTrunc => {
                let op = if cast == Cast::FpExt { Op::WIDEN_FLOATS } else { Op::NARROW_FLOATS };
                let vector = self.vector(source)?;
                self.graph.types().convert(op, &vector, to)
            }
            Cast::Trunc if to != Ty::I1 => self.truncate_vector(inst, from, to)?,
            Cast::SExt => self.resize_operand(source, Op::SEXT, to)?,
            _ => self.resize_operand(source, Op::ZEXT, to)?,
        };
        Ok(Some(vector))
    }

    fn try_half_conversion(&mut self, inst: ir::Value, source: ir::Value) -> Result<Option<Vector>> {
        let kinds = (self.body[source].ty.kind(), self.body[inst].ty.kind());
        if !matches!(kinds, (Kind::Half, Kind::Float) | (Kind::Float, Kind::Half)) {
            return Ok(None);
        }
        let vector = self.vector(source)?;
        Ok(self.graph.types().convert_halves(&vector))
    }

    /// Whether the target has an instruction for an operation on 128-bit vectors with these lanes.
    pub(super) fn has_vector_op(&self, op: Op, result_lane: Ty, operand_lane: Ty) -> bool {
        let bytes = Ty::V128.bytes();
        self.graph.has(op, result_lane.filling(bytes), operand_lane.filling(bytes))
    }

    fn try_ints_to_floats(&mut self, inst: ir::Value, is_signed: bool, from: Ty, to: Ty) -> Result<Option<Vector>> {
        // Without an instruction, scalars have no need to go through the vector's types. Only one case has an expansion
        // on vectors.
        let has_expansion = !is_signed && to == Ty::F64;
        if from == Ty::I64 && !self.has_vector_op(Op::SITOFP, to, from) && !has_expansion {
            return Ok(None);
        }
        let source = self.body.operands_of(inst)[0];
        let extension = if is_signed { Op::SEXT } else { Op::ZEXT };
        let ints = self.resize_operand(source, extension, from.max(Ty::I32))?;
        let fits_signed = is_signed || from < Ty::I32 || self.body[inst].flags.contains(Flags::NNEG);
        let op = if fits_signed { Op::SITOFP } else { Op::UITOFP };
        Ok(Some(self.graph.types().convert(op, &ints, to)))
    }

    /// Floats that convert to such integers by a node: the same ones, or singles as doubles.
    fn convertible_floats(&mut self, floats: &Vector, to: Ty) -> Option<Vector> {
        match self.graph.lane_of(floats) {
            _ if to != Ty::I64 => Some(floats.clone()),
            _ if !self.has_vector_op(Op::FPTOSI, to, Ty::F64) => None,
            Ty::F32 => Some(self.graph.types().convert(Op::WIDEN_FLOATS, floats, Ty::F64)),
            _ => Some(floats.clone()),
        }
    }

    pub(super) fn try_floats_to_ints(&mut self, floats: &Vector, is_signed: bool, to: Ty) -> Option<Vector> {
        let floats = self.convertible_floats(floats, to)?;
        let fits_signed = is_signed || to < Ty::I32;
        let op = if fits_signed { Op::FPTOSI } else { Op::FPTOUI };
        let ints = self.graph.types().convert(op, &floats, to.max(Ty::I32));
        // What does not fit is poison.
        if is_signed && matches!(to, Ty::I8 | Ty::I16) {
            return Some(self.graph.types().truncate_lanes(&ints, to, true));
        }
        Some(self.resize_ints(&ints, Op::ZEXT, to))
    }

    /// `llvm.fptosi.sat` and `llvm.fptoui.sat`, to lanes that are no mask.
    pub(super) fn try_saturate_to_ints(&mut self, floats: &Vector, is_signed: bool, to: Ty) -> Option<Vector> {
        let floats = self.convertible_floats(floats, to)?;
        let from = self.graph.lane_of(&floats);
        let mut types = self.graph.types();
        if from.bits() == to.bits() {
            return Some(types.convert(if is_signed { Op::FPTOSI_SAT } else { Op::FPTOUI_SAT }, &floats, to));
        }
        // The limits of narrower integers are exact as floats, and a NaN is clamped to the lower.
        let limits = LaneRange::of_width(to.bits(), if is_signed { Signedness::Signed } else { Signedness::Unsigned });
        let clamped = types.zip(&[&floats], |graph, args| {
            let ty = graph.ty(args[0]);
            let [low, high] = [limits.low, limits.high].map(|limit| graph.constant(ty, float_bits(from, limit as f64)));
            let is_above = graph.make(Op::FLT, ty.ints(), &[low, args[0]]);
            let raised = graph.select(is_above, args[0], low);
            let is_below = graph.make(Op::FLT, ty.ints(), &[raised, high]);
            let clamped = graph.select(is_below, raised, high);
            if !is_signed {
                return clamped;
            }
            let is_number = graph.make(Op::FEQ, ty.ints(), &[args[0], args[0]]);
            let zero = graph.constant(ty, 0);
            graph.select(is_number, clamped, zero)
        });
        self.try_floats_to_ints(&clamped, is_signed, to)
    }

    /// Extends or truncates a vector of integers, which may be a mask.
    pub(super) fn resize_operand(&mut self, source: ir::Value, extension: Op, to: Ty) -> Result<Vector> {
        if self.arithmetic_lane_type(source) != Some(Ty::I1) {
            let vector = self.vector(source)?;
            return Ok(self.resize_ints(&vector, extension, to));
        }
        let mask = self.mask(source, to)?;
        Ok(match (extension, to) {
            (Op::SEXT, _) => mask,
            (_, Ty::I8) => self.graph.types().lanewise_with(Op::AND, &mask, 1),
            _ => self.graph.types().lanewise_with(Op::LSHR, &mask, (to.bits() - 1).into()),
        })
    }

    /// The result may be a mask.
    fn resize_ints(&mut self, vector: &Vector, extension: Op, to: Ty) -> Vector {
        if to == Ty::I1 {
            self.graph.types().spread_low_bits(vector)
        } else {
            self.graph.types().resize_lanes(extension, vector, to)
        }
    }

    /// The integer that has a bit for each lane of a mask.
    pub(super) fn bits_of_mask(&mut self, mask: ir::Value) -> Result<Value> {
        let mask = self.vector(mask)?;
        let bits = self.graph.types().mask_bits(&mask);
        Ok(self.graph.resize(Op::ZEXT, bits, Ty::holding(mask.lanes)))
    }

    pub(super) fn try_vector_bitcast(&mut self, inst: ir::Value, source: ir::Value) -> Result<bool> {
        let from = self.body[source].ty;
        let to = self.body[inst].ty;
        let parts: Values = match (self.graph.lane_type(from), self.graph.lane_type(to)) {
            (Some(Ty::I1), None) if is_integer_in_one_word(to) => {
                if self.try_test_mask_bits(inst, source)? {
                    return Ok(true);
                }
                smallvec::smallvec![self.bits_of_mask(source)?]
            }
            (None, Some(Ty::I1)) if is_integer_in_one_word(from) => {
                let bits = self.node(source)?;
                self.graph.types().mask_of_bits(bits, to.lanes()).parts
            }
            (Some(Ty::I1), Some(lane)) if lane != Ty::I1 && from.lanes() <= u64::BITS => {
                let bits = self.bits_of_mask(source)?;
                let register = self.graph.scalar_to_vector(bits);
                smallvec::smallvec![self.graph.view(register, lane.filling(16))]
            }
            (Some(lane), Some(Ty::I1)) if lane != Ty::I1 && to.lanes() <= u64::BITS => {
                let vector = self.vector(source)?;
                let bits = self.graph.extract(Ty::holding(to.lanes()), vector.parts[0], 0);
                self.graph.types().mask_of_bits(bits, to.lanes()).parts
            }
            (Some(Ty::I1), _) | (_, Some(Ty::I1)) => return Ok(false),
            (Some(_), Some(lane)) => {
                let vector = self.vector(source)?;
                self.graph.types().bitcast_lanes(&vector, lane).parts
            }
            (Some(_), None) if let Some((word, count)) = exact_words(&self.graph, to) => {
                let vector = self.vector(source)?;
                let words = self.graph.types().bitcast_lanes(&vector, word);
                (0..count).map(|index| self.graph.types().extract_lane(word, &words, index)).collect()
            }
            (None, Some(lane)) if let Some((word, _)) = exact_words(&self.graph, from) => {
                let scalars: Vec<_> = self.scalar_parts(source)?.into_iter().map(Some).collect();
                let words = self.graph.types().build_vector(word, None, &scalars);
                self.graph.types().bitcast_lanes(&words, lane).parts
            }
            _ => return Ok(false),
        };
        self.define_legal(inst, &parts);
        Ok(true)
    }
}
