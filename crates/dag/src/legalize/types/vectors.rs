//! Vector widening and splitting: vectors of any length, as lists of registers.
//!
//! A short vector is widened and a long one split. The lanes beyond its length are padding, with arbitrary bits. A
//! vector of `i1` is a *mask*: its truth values fill lanes of whatever width they were made with.

use cranelift_entity::EntityRef;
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
        if ty.lanes() < 2 || !self.options.has_vectors || self.vector_registers.is_none() || ty.is_scalable() {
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
        if let Some(shuffled) = self.try_shuffle_in_rounds(sources, lanes, &pick) {
            return shuffled;
        }
        self.shuffle_at_once(sources, lanes, &pick)
    }

    /// Takes every fourth lane as every second of every second, and interleaves four vectors as two pairs. Each round
    /// has shuffles of two registers, which other shuffles of the same vectors share.
    fn try_shuffle_in_rounds(
        &mut self,
        sources: &[&Vector],
        lanes: u32,
        pick: &dyn Fn(u32) -> Option<u32>,
    ) -> Option<Vector> {
        let ty = self.graph.ty(sources[0].parts[0]);
        let follows = |rule: &dyn Fn(u32) -> u32| (0..lanes).all(|at| pick(at) == Some(rule(at)));
        if lanes < ty.lanes() || ty.lanes() < 4 || !self.graph.may_combine() {
            return None;
        }
        let first = pick(0)?;
        if first < 4 && follows(&|at| first + 4 * at) {
            let halved = self.shuffle_at_once(sources, 2 * lanes, &|at| Some(first % 2 + 2 * at));
            return Some(self.shuffle_at_once(&[&halved], lanes, &|at| Some(first / 2 + 2 * at)));
        }
        let each = lanes / 4;
        if lanes.is_multiple_of(4 * ty.lanes()) && follows(&|at| at % 4 * each + at / 4) {
            let pairs = [0, 2 * each]
                .map(|start| self.shuffle_at_once(sources, 2 * each, &|at| Some(start + at % 2 * each + at / 2)));
            return Some(
                self.shuffle_at_once(&pairs.each_ref(), lanes, &|at| Some(at / 2 % 2 * 2 * each + at / 4 * 2 + at % 2)),
            );
        }
        None
    }

    fn shuffle_at_once(&mut self, sources: &[&Vector], lanes: u32, pick: &dyn Fn(u32) -> Option<u32>) -> Vector {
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
    pub(crate) fn join(&mut self, registers: &[Value], each: u32, lanes: u32) -> Vector {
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

    /// Some lanes of one of its registers, at the bottom of the shortest register that holds `count`.
    pub(crate) fn slice(&mut self, vector: &Vector, first: u32, count: u32) -> Value {
        let register_lanes = self.graph.ty(vector.parts[0]).lanes();
        let lane = self.graph.lane_of(vector);
        let part = vector.parts[(first / register_lanes) as usize];
        let ty = lane.with_lanes(count);
        let count = count.min(vector.lanes - first);
        let first = first % register_lanes;
        if count < vector.lanes.min(register_lanes)
            && let Some(load) = self.graph.narrow_vector_load(part, (first + count) * lane.bytes())
        {
            let offset = u64::from(first * lane.bytes());
            let address = self.graph.offset(load.address(), offset as i64);
            return self.graph.load_vector(ty, address, count * lane.bytes(), load.access.at(offset));
        }
        self.graph.subvector(ty, part, first, count)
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

    /// `bits` gives the lane with each number. The padding repeats the last.
    pub(crate) fn constant_list(&mut self, lane: Ty, lanes: u32, bits: impl Fn(u32) -> u64) -> Vector {
        self.vector_from(lane, lanes, |graph, ty, first| {
            graph.constant_lanes(ty, |at| bits((first + at).min(lanes - 1)))
        })
    }

    /// A lane that has no scalar is that of `base`, or else arbitrary.
    pub(crate) fn build_vector(&mut self, lane: Ty, base: Option<&Vector>, scalars: &[Option<Value>]) -> Vector {
        let is_variable = |&&scalar: &&Value| !self.graph.is_constant(scalar);
        if lane == Ty::I1 && base.is_none() && scalars.iter().flatten().filter(is_variable).count() > 1 {
            // The truth values are spread all at once.
            let held_lane = self.graph.shape(lane, scalars.len() as u32).0.lane();
            let extend = |scalar: &Option<Value>| scalar.map(|scalar| self.graph.resize(Op::ANYEXT, scalar, held_lane));
            let extended: Vec<_> = scalars.iter().map(extend).collect();
            let low_bits = self.build_vector(held_lane, None, &extended);
            return self.spread_low_bits(&low_bits);
        }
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
        let part = vector.parts[(lane / each) as usize];
        let source = if ty == Ty::I1 { self.graph.low_bit_source(part) } else { part };
        let scalar = self.graph.extract(self.graph.lane_of(vector), source, lane % each);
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

    /// Combines all its lanes, in any order. Padding is first replaced by `identity`. `across` is the node that does
    /// so for a whole register, which the target may have.
    pub(crate) fn reduce(
        &mut self,
        vector: &Vector,
        identity: u64,
        across: Option<Op>,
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
            if let Some(reduced) = across.and_then(|across| self.graph.try_reduce_register(across, total, count)) {
                return self.graph.extract(ty.lane(), reduced, 0);
            }
            count /= 2;
            ty = ty.with_lanes(count);
            // No combine may take it for one that has a single user.
            self.graph.infos[total.index()].uses += 2;
            let low = self.graph.view(total, ty);
            let high = self.graph.subvector(ty, total, count, count);
            total = combine(self.graph, low, high);
        }
        self.graph.extract(ty.lane(), total, 0)
    }

    pub(super) fn half_conversions(&self) -> Option<[&'static [Opcode]; 2]> {
        self.graph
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
            let ty = Ty::I16.with_lanes(from.lanes());
            let halves = self.graph.compute(narrow[from.bytes() as usize / 32], ty.whole(), &[part]);
            self.graph.view(halves, ty)
        };
        let pieces: Values = vector.parts.iter().map(piece).collect();
        Some(self.join(&pieces, from.lanes(), vector.lanes))
    }
}
