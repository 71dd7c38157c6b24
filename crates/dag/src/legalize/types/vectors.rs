//! Vector widening and splitting: vectors of any length, as lists of registers.
//!
//! A short vector is widened and a long one split. The lanes beyond its length are padding, with arbitrary bits. A
//! vector of `i1` is a *mask*: its truth values fill lanes of whatever width they were made with.

use dagr_ir::{Access, Align, Kind, Type};
use dagr_machine::{Opcode, SlotKind};

use super::TypeLegalizer;
use super::Values;
use crate::shuffle::Pick;
use crate::{Combiner, Graph, Op, Ty, Value};

/// Its registers have one type, with lanes.
#[derive(Clone, Debug)]
pub(crate) struct Vector {
    pub lanes: u32,
    pub parts: Values,
}

impl Graph {
    /// The type of the lanes of a vector that is kept in vector registers. Floats of 16 bits are held as integers.
    #[inline]
    pub(crate) fn lane_type(&self, ty: Type) -> Option<Ty> {
        if ty.lanes() < 2 || !self.options.has_vectors || self.facts.vector_registers.is_none() || ty.is_scalable() {
            return None;
        }
        if self.legal_type(ty.scalar()).is_none() && !matches!(ty.kind(), Kind::Half | Kind::BFloat | Kind::Pointer) {
            return None;
        }
        self.lane_parts(ty).map(|(part, _)| part)
    }

    /// The type of its registers, and their number. A mask that nothing else decides is as wide as fills 128 bits.
    pub(crate) fn shape(&self, lane: Ty, lanes: u32) -> (Ty, u32) {
        let lane = if lane == Ty::I1 { Ty::holding(128 / lanes.next_power_of_two()) } else { lane };
        let ty = lane.filling((lane.bytes() * lanes).min(self.vector_bytes()));
        (ty, lanes.div_ceil(ty.lanes()))
    }

    pub(crate) fn lane_of(&self, vector: &Vector) -> Ty {
        self.ty(vector.parts[0]).lane()
    }
}

impl TypeLegalizer<'_, '_> {
    /// `part` gets the type of a register, and the number of its first lane.
    pub(crate) fn vector_from(
        &mut self,
        lane: Ty,
        lanes: u32,
        mut part: impl FnMut(&mut Combiner, Ty, u32) -> Value,
    ) -> Vector {
        let (ty, count) = self.graph.shape(lane, lanes);
        Vector { lanes, parts: (0..count).map(|index| part(self.graph, ty, index * ty.lanes())).collect() }
    }

    /// Each lane is one of those of the sources, which are numbered on from one source to the next.
    pub(crate) fn shuffle(&mut self, sources: &[&Vector], lanes: u32, pick: impl Fn(u32) -> Option<u32>) -> Vector {
        let source_lanes = sources[0].lanes;
        let register_lanes = self.graph.ty(sources[0].parts[0]).lanes();
        let find = |at: u32| {
            let source = sources[(at / source_lanes) as usize];
            let lane = at % source_lanes;
            Pick::Of(source.parts[(lane / register_lanes) as usize], lane % register_lanes)
        };
        self.vector_from(self.graph.lane_of(sources[0]), lanes, |graph, ty, first| {
            graph.shuffle(
                ty,
                |lane| if first + lane < lanes { pick(first + lane).map_or(Pick::Any, find) } else { Pick::Any },
            )
        })
    }

    /// The first `each` lanes of each register, one after the other.
    fn join(&mut self, registers: &[Value], each: u32, lanes: u32) -> Vector {
        self.vector_from(self.graph.ty(registers[0]).lane(), lanes, |graph, ty, first| {
            graph.shuffle(ty, |lane| {
                let at = first + lane;
                match registers.get((at / each) as usize) {
                    Some(&register) if at < lanes => Pick::Of(register, at % each),
                    _ => Pick::Any,
                }
            })
        })
    }

    /// Some lanes of one of its registers, at the bottom of one of 128 bits.
    fn slice(&mut self, vector: &Vector, first: u32, count: u32) -> Value {
        let register_lanes = self.graph.ty(vector.parts[0]).lanes();
        let lane = self.graph.lane_of(vector);
        let part = vector.parts[(first / register_lanes) as usize];
        let count = count.min(vector.lanes - first);
        let first = first % register_lanes;
        if count < vector.lanes.min(register_lanes)
            && let Some(load) = self.graph.narrow_vector_load(part, (first + count) * lane.bytes())
        {
            let offset = u64::from(first * lane.bytes());
            let address = self.graph.offset(load.address(), offset as i64);
            return self.graph.load_vector(lane.filling(16), address, count * lane.bytes(), load.access.at(offset));
        }
        self.graph.subvector(lane.filling(16), part, first, count)
    }

    pub(crate) fn splat(&mut self, scalar: Value, lanes: u32) -> Vector {
        self.vector_from(self.graph.ty(scalar), lanes, |graph, ty, _| {
            let lane = if graph.ty(scalar) == Ty::I1 { graph.resize(Op::SEXT, scalar, ty.lane()) } else { scalar };
            graph.splat(ty, lane)
        })
    }

    pub(crate) fn splat_constant(&mut self, lane: Ty, lanes: u32, bits: u64) -> Vector {
        self.vector_from(lane, lanes, |graph, ty, _| graph.constant(ty, bits))
    }

    /// A lane that has no scalar is that of `base`, or else arbitrary.
    pub(crate) fn build_vector(&mut self, lane: Ty, base: Option<&Vector>, scalars: &[Option<Value>]) -> Vector {
        let held_lane = base.map_or(lane, |base| self.graph.lane_of(base));
        self.vector_from(held_lane, scalars.len() as u32, |graph, ty, first| {
            let mut own: Vec<_> = scalars[first as usize..].iter().copied().take(ty.lanes() as usize).collect();
            if lane == Ty::I1 {
                for scalar in own.iter_mut().flatten() {
                    *scalar = graph.resize(Op::SEXT, *scalar, ty.lane());
                }
            }
            let base = match base {
                Some(base) if own.contains(&None) => Some(base.parts[(first / ty.lanes()) as usize]),
                _ => None,
            };
            graph.build_vector(ty, base, &own)
        })
    }

    /// For a mask, `ty` is `i1`.
    pub(crate) fn extract_lane(&mut self, ty: Ty, vector: &Vector, lane: u32) -> Value {
        let each = self.graph.ty(vector.parts[0]).lanes();
        let scalar = self.graph.extract(self.graph.lane_of(vector), vector.parts[(lane / each) as usize], lane % each);
        if ty == Ty::I1 { self.graph.resize(Op::ZEXT, scalar, ty) } else { scalar }
    }

    /// The address of room for a power of two of its lanes, which may be given a copy of them.
    pub(crate) fn in_new_slot(&mut self, vector: &Vector, is_copied: bool) -> Value {
        let ty = self.graph.ty(vector.parts[0]);
        let bytes = ty.bytes() as usize * vector.parts.len().next_power_of_two();
        let slot = self.graph.new_slot(SlotKind::Local, bytes as u64, Align(4));
        if is_copied {
            for (offset, &part) in (0..).step_by(ty.bytes() as usize).zip(&vector.parts) {
                let whole = self.graph.view(part, ty.whole());
                self.graph.store_at(whole, slot, offset, Access::default());
            }
        }
        slot
    }

    /// `operate` gets one register of each operand.
    pub(crate) fn zip(
        &mut self,
        operands: &[&Vector],
        mut operate: impl FnMut(&mut Combiner, &[Value]) -> Value,
    ) -> Vector {
        let part = |index: usize| {
            operate(self.graph, &operands.iter().map(|operand| operand.parts[index]).collect::<Values>())
        };
        Vector { lanes: operands[0].lanes, parts: (0..operands[0].parts.len()).map(part).collect() }
    }

    /// The same, for an operation that takes and gives registers with no type of lane.
    pub(crate) fn on_wholes(
        &mut self,
        operands: &[&Vector],
        mut operate: impl FnMut(&mut Combiner, &[Value]) -> Value,
    ) -> Vector {
        self.zip(operands, |graph, args| {
            let ty = graph.ty(args[0]);
            let wholes: Values = args.iter().map(|&arg| graph.view(arg, graph.ty(arg).whole())).collect();
            let result = operate(graph, &wholes);
            graph.view(result, ty)
        })
    }

    pub(crate) fn lanewise(&mut self, op: Op, operands: &[&Vector]) -> Vector {
        self.zip(operands, |graph, args| graph.make(op, graph.ty(args[args.len() - 1]), args))
    }

    pub(crate) fn lanewise_with(&mut self, op: Op, vector: &Vector, bits: u64) -> Vector {
        self.zip(&[vector], |graph, args| graph.binary_with(op, args[0], bits))
    }

    /// The same bytes, in lanes of another type.
    pub(crate) fn bitcast_lanes(&mut self, vector: &Vector, lane: Ty) -> Vector {
        let lanes = vector.lanes * self.graph.lane_of(vector).bytes() / lane.bytes();
        Vector {
            lanes,
            ..self.zip(&[vector], |graph, args| graph.view(args[0], lane.filling(graph.ty(args[0]).bytes())))
        }
    }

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
                let pieces: Values =
                    vector.parts.iter().map(|&part| self.graph.make(op, lane.filling(16), &[part])).collect();
                self.join(&pieces, from.lanes(), vector.lanes)
            }
        }
    }

    /// Its registers of 128 bits.
    fn halves(&mut self, vector: &Vector) -> Values {
        let each = 16 / self.graph.lane_of(vector).bytes();
        (0..vector.lanes).step_by(each as usize).map(|first| self.slice(vector, first, each)).collect()
    }

    /// Truncates the lanes, or extends them by `extension`.
    pub(crate) fn resize_lanes(&mut self, extension: Op, vector: &Vector, lane: Ty) -> Vector {
        match self.graph.lane_of(vector).cmp(&lane) {
            std::cmp::Ordering::Equal => vector.clone(),
            std::cmp::Ordering::Greater => self.truncate_lanes(vector, lane, false),
            _ if self.graph.has(
                extension,
                self.graph.shape(lane, vector.lanes).0,
                self.graph.lane_of(vector).filling(16),
            ) =>
            {
                self.convert(extension, vector, lane)
            }
            _ => self.interleave(extension, vector, lane, false),
        }
    }

    pub(crate) fn resize_mask(&mut self, mask: &Vector, lane: Ty) -> Vector {
        let from = self.graph.lane_of(mask);
        let lane = self.graph.shape(lane, mask.lanes).0.ints().lane();
        match from.cmp(&lane) {
            std::cmp::Ordering::Greater => self.truncate_lanes(mask, lane, true),
            std::cmp::Ordering::Less if self.graph.shape(lane, mask.lanes).0.bytes() == 16 => {
                self.interleave(Op::SEXT, mask, lane, true)
            }
            _ => self.resize_lanes(Op::SEXT, mask, lane),
        }
    }

    /// Makes a mask of the lowest bit of each lane.
    pub(crate) fn spread_low_bits(&mut self, vector: &Vector) -> Vector {
        let bits = self.lanewise_with(Op::AND, vector, 1);
        let zero = self.splat_constant(self.graph.lane_of(vector), vector.lanes, 0);
        self.lanewise(Op::SUB, &[&zero, &bits])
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
        if from.bytes() == 32 && lane == Ty::I32 {
            let words = self.bitcast_lanes(vector, lane);
            return self.shuffle(&[&words], vector.lanes, |lane| Some(2 * lane));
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

    /// The truth values of a mask of up to 64 lanes, as the low bits of a word. Those above are arbitrary.
    pub(crate) fn mask_bits(&mut self, mask: &Vector) -> Value {
        let mut mask = mask.clone();
        while let ty = self.graph.ty(mask.parts[0])
            && ty.lane() > Ty::I8
            && (mask.parts.len() > 1 || !self.graph.has(Op::SIGN_BITS, Ty::I32, ty.filling(16)))
        {
            mask = self.truncate_lanes(&mask, Ty::holding(ty.lane().bits() / 2), true);
        }
        let parts = if self.graph.has(Op::SIGN_BITS, Ty::I32, self.graph.ty(mask.parts[0])) {
            mask.parts
        } else {
            self.halves(&mask)
        };
        let ty = Ty::holding(mask.lanes.max(32));
        let each = self.graph.ty(parts[0]).lanes();
        let mut all = self.graph.constant(ty, 0);
        for (index, part) in (0..).zip(parts) {
            let bits = self.graph.make(Op::SIGN_BITS, Ty::I32, &[part]);
            let bits = self.graph.resize(Op::ZEXT, bits, ty);
            let placed = self.graph.binary_with(Op::SHL, bits, (index * each).into());
            all = self.graph.binary(Op::OR, all, placed);
        }
        all
    }

    /// The opposite: each lane looks at its own bit of a word.
    pub(crate) fn mask_of_bits(&mut self, bits: Value, lanes: u32) -> Vector {
        let lane = self.graph.shape(Ty::I1, lanes).0.lane();
        let source = self.graph.scalar_to_vector(bits);
        let width = lane.bits();
        self.vector_from(lane, lanes, |graph, ty, first| {
            let copies = graph.shuffle(ty, |at| Pick::Of(source, (first + at) % 64 / width));
            let own = graph.constant_lanes(ty, |at| 1 << ((first + at) % width));
            let masked = graph.binary(Op::AND, copies, own);
            graph.binary(Op::EQ, masked, own)
        })
    }

    /// Combines all its lanes, in any order. Padding is first replaced by `identity`.
    pub(crate) fn reduce(
        &mut self,
        vector: &Vector,
        identity: u64,
        mut combine: impl FnMut(&mut Combiner, Value, Value) -> Value,
    ) -> Value {
        let mut ty = self.graph.ty(vector.parts[0]);
        let mut parts = vector.parts.clone();
        let mut count = vector.lanes.next_power_of_two().min(ty.lanes());
        let used = (vector.lanes - 1) % ty.lanes() + 1;
        if used < count {
            let last = parts.len() - 1;
            let filler = self.graph.constant(ty, identity);
            parts[last] = self.graph.shuffle(ty, |lane| Pick::Of(if lane < used { parts[last] } else { filler }, lane));
        }
        while parts.len() > 1 {
            parts = parts
                .chunks(2)
                .map(|pair| if let [a, b] = *pair { combine(self.graph, a, b) } else { pair[0] })
                .collect();
        }
        let mut total = parts[0];
        while count > 1 {
            ty = ty.filling(16);
            count /= 2;
            let low = self.graph.view(total, ty);
            let high = self.graph.subvector(ty, total, count, count);
            total = combine(self.graph, low, high);
        }
        self.graph.extract(ty.lane(), total, 0)
    }

    pub(super) fn half_conversions(&self) -> Option<[[Opcode; 2]; 2]> {
        self.graph
            .facts
            .vector_registers?
            .half_conversions
            .filter(|[widen, _]| self.graph.features.includes(self.graph.facts.isa.inst(widen[0]).needs))
    }

    /// Between `half` and `float`, if the function's features have an instruction for it.
    pub(crate) fn convert_halves(&mut self, vector: &Vector) -> Option<Vector> {
        let [widen, narrow] = self.half_conversions()?;
        let from = self.graph.ty(vector.parts[0]);
        if from.lane() == Ty::I16 {
            return Some(self.vector_from(Ty::F32, vector.lanes, |graph, ty, first| {
                let low = graph.types().slice(vector, first, ty.lanes());
                let floats = graph.compute(widen[ty.bytes() as usize / 32], ty.whole(), &[low]);
                graph.view(floats, ty)
            }));
        }
        let piece = |&part: &Value| {
            let halves = self.graph.compute(narrow[from.bytes() as usize / 32], Ty::V128, &[part]);
            self.graph.view(halves, Ty::I16X8)
        };
        let pieces: Values = vector.parts.iter().map(piece).collect();
        Some(self.join(&pieces, from.lanes(), vector.lanes))
    }
}
