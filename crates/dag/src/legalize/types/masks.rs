//! Converts between masks and numbers that have a bit for each lane.

use super::{TypeLegalizer, Vector};
use crate::shuffle::Pick;
use crate::{Combiner, Op, Ty, Value};

/// How many lanes of a mask must be true.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quantifier {
    Any,
    All,
}

impl Combiner<'_> {
    /// The operand of a node of this kind whose second operand is this constant.
    fn operand_before(&self, value: Value, op: Op, bits: u64) -> Option<Value> {
        let node = &self[value];
        let is_at_hand = self.may_combine() && self.info(value).block == self.block;
        if is_at_hand && node.op == op && self.as_constant(node.args[1]) == Some(bits) {
            Some(node.args[0])
        } else {
            None
        }
    }

    /// A vector whose lanes have the signs of a mask's, without the node that spreads those.
    pub(crate) fn sign_source(&mut self, mask: Value) -> Value {
        let ty = self.ty(mask);
        let top_bit = u64::from(ty.lane().bits() - 1);
        let source = self.operand_before(mask, Op::SLT, 0).or(self.operand_before(mask, Op::ASHR, top_bit));
        let Some(source) = source else { return mask };
        // For their signs, bytes may be shifted in pairs.
        if ty.lane() == Ty::I8
            && let Some(bytes) = self.operand_before(source, Op::SHL, top_bit)
        {
            let pairs = self.view(bytes, Ty::I16.filling(ty.bytes()));
            let shifted = self.binary_with(Op::SHL, pairs, top_bit);
            return self.view(shifted, ty);
        }
        source
    }

    /// A vector whose lanes have the opposite signs of a mask's, if that takes fewer instructions than the mask.
    fn inverse_sign_source(&mut self, mask: Value) -> Option<Value> {
        let node = self[mask];
        if !self.may_combine() || self.info(mask).block != self.block || self.info(mask).uses > 1 {
            return None;
        }
        let inverse = match node.op {
            Op::SGT => return self.operand_before(mask, Op::SGT, node.ty.mask()),
            Op::XOR => return self.operand_before(mask, Op::XOR, node.ty.mask()),
            Op::NE => Op::EQ,
            Op::SLE => Op::SGT,
            Op::SGE => Op::SLT,
            _ => return None,
        };
        Some(self.make(inverse, node.ty, node.operands()))
    }

    /// A vector whose lanes have the lowest bits of a mask's, without the nodes that spread those.
    pub(super) fn low_bit_source(&self, mask: Value) -> Value {
        let top_bit = u64::from(self.ty(mask).lane().bits() - 1);
        let raised = self.operand_before(mask, Op::ASHR, top_bit);
        raised.and_then(|raised| self.operand_before(raised, Op::SHL, top_bit)).unwrap_or(mask)
    }

    /// Two lanes from `first` on, each twice.
    fn subvector_doubled(&mut self, ty: Ty, value: Value, first: u32) -> Value {
        self.shuffle(ty, |lane| if lane < 4 { Pick::Of(value, first + lane / 2) } else { Pick::Any })
    }

    /// The truth values of the first `count` lanes of a register, as the low bits of a word. Those above are arbitrary.
    fn register_bits(&mut self, register: Value, count: u32) -> Value {
        let ty = self.ty(register);
        if self.has(Op::SIGN_BITS, Ty::I32, ty) {
            let inverse = self.inverse_sign_source(register);
            let source = inverse.unwrap_or_else(|| self.sign_source(register));
            let bits = self.make(Op::SIGN_BITS, Ty::I32, &[source]);
            return if inverse.is_some() { self.binary_with(Op::XOR, bits, (1 << ty.lanes()) - 1) } else { bits };
        }
        // Each lane keeps a bit of its own, and they are summed. Sixteen bytes are summed as eight pairs.
        let weights = self.constant_lanes(ty, |lane| 1 << (lane % 8));
        let mut bits = self.binary(Op::AND, register, weights);
        if count > 8 {
            let pairs = self.shuffle(ty, |lane| Pick::Of(bits, lane % 2 * 8 + lane / 2));
            bits = self.view(pairs, Ty::I16X8);
        }
        let terms = self.ty(bits).lanes().min(8);
        let sum = self.try_reduce_register(Op::REDUCE_ADD, bits, terms).expect("it has one of the two ways");
        self.extract(Ty::I32, sum, 0)
    }
}

impl TypeLegalizer<'_, '_> {
    /// Makes a mask of the lowest bit of each lane.
    pub(crate) fn spread_low_bits(&mut self, vector: &Vector) -> Vector {
        let top_bit = u64::from(self.graph.lane_of(vector).bits() - 1);
        let raised = self.lanewise_with(Op::SHL, vector, top_bit);
        self.lanewise_with(Op::ASHR, &raised, top_bit)
    }

    /// The inverse of [`spread_low_bits`](Self::spread_low_bits), where that is free.
    pub(crate) fn low_bit_sources(&mut self, mask: &Vector) -> Vector {
        self.zip(&[mask], |graph, args| graph.low_bit_source(args[0]))
    }

    /// The truth values of a mask of up to 64 lanes, as the low bits of a word. Those above are arbitrary.
    pub(crate) fn mask_bits(&mut self, mask: &Vector) -> Value {
        if self.prefers_mask_registers(mask) {
            return self.bits_from_mask_registers(mask);
        }
        let gathers_signs = self.graph.has(Op::SIGN_BITS, Ty::I32, Ty::I8X16);
        let mut mask = mask.clone();
        while let ty = self.graph.ty(mask.parts[0])
            && ty.lane() > Ty::I8
            && (mask.parts.len() > 1 || gathers_signs && !self.graph.has(Op::SIGN_BITS, Ty::I32, ty.filling(16)))
        {
            let half = Ty::holding(ty.lane().bits() / 2);
            if !gathers_signs || !self.graph.truncates_by_packing(Ty::I16) {
                mask = self.truncate_lanes(&mask, half, true);
                continue;
            }
            // The high halves of lanes have their signs, and so do saturated lanes.
            let signs = self.zip(&[&mask], |graph, args| graph.sign_source(args[0]));
            mask = if half == Ty::I32 {
                let words = self.bitcast_lanes(&signs, half);
                self.shuffle(&[&words], signs.lanes, |lane| Some(2 * lane + 1))
            } else {
                self.saturate_lanes(Op::PACK_SIGNED, &signs, half)
            };
        }
        let is_whole = self.graph.has(Op::SIGN_BITS, Ty::I32, self.graph.ty(mask.parts[0]));
        let parts = if is_whole { mask.parts.clone() } else { self.halves(&mask) };
        let ty = Ty::holding(mask.lanes.max(32));
        let each = self.graph.ty(parts[0]).lanes();
        let mut all = self.graph.constant(ty, 0);
        for (first, part) in (0..).step_by(each as usize).zip(parts) {
            let bits = self.graph.register_bits(part, each.min(mask.lanes - first));
            let bits = self.graph.resize(Op::ZEXT, bits, ty);
            let placed = self.graph.binary_with(Op::SHL, bits, first.into());
            all = self.graph.binary(Op::OR, all, placed);
        }
        all
    }

    /// The opposite: each lane looks at its own bit of a word.
    pub(crate) fn mask_of_bits(&mut self, bits: Value, lanes: u32) -> Vector {
        if let Some(lane) = self.maskable_lane(lanes) {
            return self.spread_bits(bits, lane, lanes);
        }
        let lane = self.graph.shape(Ty::I1, lanes).0.lane();
        let source = self.graph.scalar_to_vector(bits);
        let width = lane.bits();
        self.vector_from(lane, lanes, |graph, ty, first| {
            let copies = if ty == Ty::I8X16 {
                // Three doublings are one instruction each, and are joined where one does them all.
                let twice = graph.shuffle(ty, |at| Pick::Of(source, at / 2));
                let four_times = graph.subvector_doubled(Ty::I16X8, twice, first / 8);
                let eight_times = graph.subvector_doubled(Ty::I32X4, four_times, 0);
                graph.view(eight_times, ty)
            } else {
                graph.shuffle(ty, |at| Pick::Of(source, (first + at) % 64 / width))
            };
            let own = graph.constant_lanes(ty, |at| 1 << ((first + at) % width));
            let masked = graph.binary(Op::AND, copies, own);
            graph.binary(Op::EQ, masked, own)
        })
    }

    /// Whether any or all of the lanes of a mask are true. It has 64 lanes at most.
    pub(crate) fn test_mask(&mut self, quantifier: Quantifier, mask: &Vector) -> Value {
        let (join, across) =
            if quantifier == Quantifier::Any { (Op::OR, Op::REDUCE_UMAX) } else { (Op::AND, Op::REDUCE_UMIN) };
        let ty = self.graph.ty(mask.parts[0]);
        let mut mask = mask.clone();
        if mask.lanes.is_multiple_of(ty.lanes()) {
            let joined = mask.parts.into_iter().reduce(|all, part| self.graph.binary(join, all, part));
            mask = Vector { lanes: ty.lanes(), parts: joined.into_iter().collect() };
        }
        let bytes = mask.lanes * ty.lane().bytes();
        let register = mask.parts[0];
        let gathers_signs = self.graph.has(Op::SIGN_BITS, Ty::I32, ty) || self.prefers_mask_registers(&mask);
        if !gathers_signs && bytes.is_power_of_two() && bytes <= 8 {
            let word = self.graph.extract(Ty::of_bytes(bytes), register, 0);
            return self.test_bits(quantifier, word, u64::MAX);
        }
        if bytes == 16 {
            let words = self.graph.view(register, ty.min(Ty::I32X4));
            if let Some(extreme) = self.graph.try_reduce_register(across, words, self.graph.ty(words).lanes()) {
                let word = self.graph.extract(Ty::I32, extreme, 0);
                return self.graph.resize(Op::ZEXT, word, Ty::I1);
            }
        }
        // The bytes of a lane are all alike, so they need not be packed.
        if !gathers_signs && mask.parts.len() == 1 && self.graph.sign_source(register) == register {
            mask = self.bitcast_lanes(&mask, Ty::I8);
        }
        let all_lanes = u64::MAX >> (u64::BITS - mask.lanes);
        let padded_bits = self.mask_bits(&mask);
        let bits = self.graph.binary_with(Op::AND, padded_bits, all_lanes);
        self.test_bits(quantifier, bits, all_lanes)
    }

    fn test_bits(&mut self, quantifier: Quantifier, bits: Value, all: u64) -> Value {
        match quantifier {
            Quantifier::Any => self.graph.compare_with(Op::NE, bits, 0),
            Quantifier::All => self.graph.compare_with(Op::EQ, bits, all),
        }
    }
}
