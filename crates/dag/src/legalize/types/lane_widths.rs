//! Changes the width of a vector's lanes, and with that the number of its registers.

use super::{TypeLegalizer, Values, Vector};
use crate::shuffle::Pick;
use crate::{Graph, Op, Ty, Value};

/// The node for a step of saturation. Before the last, a signed number stays signed.
fn saturating_step(pack: Op, is_last: bool) -> Op {
    if pack == Op::PACK_UNSIGNED && !is_last { Op::PACK_SIGNED } else { pack }
}

impl Graph {
    /// Whether the target has each step of [`TypeLegalizer::saturate_lanes`].
    pub(crate) fn can_saturate(&self, pack: Op, from: Ty, to: Ty) -> bool {
        let mut steps = [Ty::I16, Ty::I32, Ty::I64].into_iter().filter(|&lane| to < lane && lane <= from);
        steps.all(|lane| self.has(saturating_step(pack, lane.bits() == 2 * to.bits()), Ty::V128, lane.filling(16)))
    }

    /// Whether [`TypeLegalizer::multiply_long`] is better than to extend such lanes first.
    pub(crate) fn multiplies_long(&self, lane: Ty) -> bool {
        let narrow = lane.filling(16);
        let wide = Ty::holding(2 * lane.bits()).filling(16);
        self.has(Op::UMUL_LONG, wide, narrow)
            || self.has(Op::UMULHI, narrow, narrow) && lane == Ty::I16 && !self.has(Op::MUL, wide, wide)
    }
}

impl TypeLegalizer<'_, '_> {
    /// A conversion of each lane, by a node that takes or gives only the low lanes of the narrower type.
    pub(crate) fn convert(&mut self, op: Op, vector: &Vector, lane: Ty) -> Vector {
        let from = self.graph.ty(vector.parts[0]);
        match lane.bits().cmp(&from.lane().bits()) {
            std::cmp::Ordering::Equal => {
                self.zip(&[vector], |graph, args| graph.make(op, lane.filling(from.bytes()), args))
            }
            std::cmp::Ordering::Greater => self.vector_from(lane, vector.lanes, |graph, ty, first| {
                let low = graph.types().slice(vector, first, ty.lanes());
                graph.make(op, ty, &[low])
            }),
            std::cmp::Ordering::Less => {
                let pieces: Values = vector
                    .parts
                    .iter()
                    .map(|&part| self.graph.make(op, lane.with_lanes(from.lanes()), &[part]))
                    .collect();
                self.join(&pieces, from.lanes(), vector.lanes)
            }
        }
    }

    /// Its registers of 128 bits.
    pub(super) fn halves(&mut self, vector: &Vector) -> Values {
        let each = 16 / self.graph.lane_of(vector).bytes();
        (0..vector.lanes).step_by(each as usize).map(|first| self.slice(vector, first, each)).collect()
    }

    /// Truncates the lanes, or extends them by `extension`.
    pub(crate) fn resize_lanes(&mut self, extension: Op, vector: &Vector, lane: Ty) -> Vector {
        match self.graph.lane_of(vector).cmp(&lane) {
            std::cmp::Ordering::Equal => vector.clone(),
            std::cmp::Ordering::Greater => self.truncate_lanes(vector, lane, false),
            _ if self.graph.has(Op::UPPER_LANES, Ty::I8X16, Ty::I8X16) => self.extend_in_steps(extension, vector, lane),
            _ if let (ty, _) = self.graph.shape(lane, vector.lanes)
                && self.graph.has(extension, ty, self.graph.lane_of(vector).with_lanes(ty.lanes())) =>
            {
                self.convert(extension, vector, lane)
            }
            _ => self.interleave(extension, vector, lane, false),
        }
    }

    pub(crate) fn resize_mask(&mut self, mask: &Vector, lane: Ty) -> Vector {
        let from = self.graph.lane_of(mask);
        let lane = self.graph.shape(lane, mask.lanes).0.ints().lane();
        if from != lane
            && let Some(resized) = self.resize_through_mask_registers(mask, lane)
        {
            return resized;
        }
        match from.cmp(&lane) {
            std::cmp::Ordering::Greater => self.truncate_lanes(mask, lane, true),
            std::cmp::Ordering::Less if self.graph.shape(lane, mask.lanes).0.bytes() == 16 => {
                self.interleave(Op::SEXT, mask, lane, true)
            }
            _ => self.resize_lanes(Op::SEXT, mask, lane),
        }
    }

    /// Extends lanes by doubling them, with zeros or with themselves. In the second case a shift then brings the sign.
    fn interleave(&mut self, extension: Op, vector: &Vector, lane: Ty, is_mask: bool) -> Vector {
        let from = self.graph.lane_of(vector);
        let shifts = extension == Op::SEXT && !is_mask;
        let last = if shifts && from < Ty::I32 { lane.min(Ty::I32) } else { lane };
        let mut registers = self.halves(vector);
        for width in (from.bytes().ilog2()..last.bytes().ilog2()).map(|power| 1u32 << power) {
            let ty = Ty::of_bytes(width).filling(16);
            let count = 8 / width;
            let double = |first: u32| {
                let source = registers[(first / (2 * count)) as usize];
                let above = if shifts && width == 4 { self.graph.binary_with(Op::ASHR, source, 31) } else { source };
                self.graph.shuffle(ty, |at| match at % 2 {
                    1 if extension == Op::ZEXT => Pick::Zero,
                    odd => Pick::Of(if odd == 1 { above } else { source }, first % (2 * count) + at / 2),
                })
            };
            registers = (0..vector.lanes).step_by(count as usize).map(double).collect();
        }
        for register in &mut registers {
            *register = self.graph.view(*register, last.filling(16));
            if shifts && from < Ty::I32 {
                *register = self.graph.binary_with(Op::ASHR, *register, (last.bits() - from.bits()).into());
            }
        }
        let joined = self.join(&registers, 16 / last.bytes(), vector.lanes);
        self.resize_lanes(extension, &joined, lane)
    }

    /// `fits` says that each lane is a signed number of the narrower type.
    pub(crate) fn truncate_lanes(&mut self, vector: &Vector, lane: Ty, fits: bool) -> Vector {
        let from = self.graph.ty(vector.parts[0]);
        if from.bytes() > 16 && lane == Ty::I32 {
            let words = self.bitcast_lanes(vector, lane);
            return self.shuffle(&[&words], vector.lanes, |lane| Some(2 * lane));
        }
        // Registers that can be masked can also be truncated by one instruction each.
        if from.bytes() > 16 && self.graph.has_mask_registers(from) {
            let step = from.lane().bytes() / lane.bytes();
            let truncate = |&part: &Value| {
                let pick = |at| if at < from.lanes() { Pick::Of(part, step * at) } else { Pick::Any };
                self.graph.shuffle(lane.with_lanes(from.lanes()), pick)
            };
            let pieces: Values = vector.parts.iter().map(truncate).collect();
            return self.join(&pieces, from.lanes(), vector.lanes);
        }
        // Once each lane is a byte, no later step can saturate.
        let is_cleared = !fits && (from.lane(), lane) == (Ty::I32, Ty::I8) && !self.graph.can_pick_bytes(vector.lanes);
        let cleared = if is_cleared { self.lanewise_with(Op::AND, vector, 0xff) } else { vector.clone() };
        let mut registers = self.halves(&cleared);
        while let ty = self.graph.ty(registers[0])
            && ty.lane() > lane
        {
            let pack = if is_cleared && ty.lane() == Ty::I16 { Op::PACK_UNSIGNED } else { Op::PACK_SIGNED };
            let pack = if fits || is_cleared { Some(pack) } else { None };
            let nothing = self.graph.undefined(ty);
            registers = registers
                .chunks(2)
                .map(|pair| self.graph.narrow([pair[0], *pair.get(1).unwrap_or(&nothing)], pack))
                .collect();
        }
        self.join(&registers, 16 / lane.bytes(), vector.lanes)
    }

    /// Narrows the lanes with saturation. `pack` is the node for the last step.
    pub(crate) fn saturate_lanes(&mut self, pack: Op, vector: &Vector, lane: Ty) -> Vector {
        let mut registers = self.halves(vector);
        while let ty = self.graph.ty(registers[0])
            && ty.lane() > lane
        {
            let half = Ty::holding(ty.lane().bits() / 2);
            let op = saturating_step(pack, half == lane);
            let pack_pair = |pair: &[Value]| {
                // A target that fills one half at a time leaves the second out if it is zero.
                let second = match pair.get(1) {
                    Some(&second) => second,
                    None if self.graph.has(Op::NARROW_LANES, half.filling(16), ty) => self.graph.constant(ty, 0),
                    None => pair[0],
                };
                let packed = self.graph.make(op, Ty::V128, &[pair[0], second]);
                self.graph.view(packed, half.filling(16))
            };
            registers = registers.chunks(2).map(pack_pair).collect();
        }
        self.join(&registers, 16 / lane.bytes(), vector.lanes)
    }

    /// The whole products of the lanes, in lanes that are twice as wide.
    pub(crate) fn multiply_long(&mut self, is_signed: bool, left: &Vector, right: &Vector) -> Vector {
        let narrow = self.graph.lane_of(left);
        let wide = Ty::holding(2 * narrow.bits());
        let lanes = left.lanes;
        let (long, high) = if is_signed { (Op::SMUL_LONG, Op::SMULHI) } else { (Op::UMUL_LONG, Op::UMULHI) };
        if self.graph.has(long, wide.filling(16), narrow.filling(16)) {
            return self.vector_from(wide, lanes, |graph, ty, first| {
                let factors = [left, right].map(|factor| graph.types().half_register(factor, first));
                graph.make(long, ty, &factors)
            });
        }
        let halves = [Op::MUL, high].map(|op| self.lanewise(op, &[left, right]));
        let products = self.shuffle(&halves.each_ref(), 2 * lanes, |at| Some(at % 2 * lanes + at / 2));
        self.bitcast_lanes(&products, wide)
    }

    /// The half of a register that starts at the lane `first`, for a target that has `upper_lanes`.
    fn half_register(&mut self, vector: &Vector, first: u32) -> Value {
        let each = self.graph.ty(vector.parts[0]).lanes();
        let register = vector.parts[(first / each) as usize];
        if first.is_multiple_of(each) { register } else { self.graph.unary(Op::UPPER_LANES, register) }
    }

    /// Extends lanes by one instruction for each half of a register, and for each doubling of their width.
    fn extend_in_steps(&mut self, extension: Op, vector: &Vector, lane: Ty) -> Vector {
        let doubled = Ty::holding(2 * self.graph.lane_of(vector).bits());
        let extended = self.vector_from(doubled, vector.lanes, |graph, ty, first| {
            let is_constant = graph.constant_bytes(vector.parts[0]).is_some();
            let mut types = graph.types();
            let half =
                if is_constant { types.slice(vector, first, ty.lanes()) } else { types.half_register(vector, first) };
            graph.make(extension, ty, &[half])
        });
        self.resize_lanes(extension, &extended, lane)
    }
}
