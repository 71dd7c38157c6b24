//! Argument parts: converts between the legalized parts of a scalar or a vector, and the registers that pass it to or
//! from a function.
//!
//! The two differ for floats that are held as integers, and for vectors, which are passed whole in vector registers.

use dagr_ir::Kind;

use super::CallLowering;
use crate::Part;
use crate::graph::{Graph, Op, Ty, Value, Values};
use crate::legalize::types::{Member, Number, Vector};
use crate::shuffle::Pick;

/// How a value is packed into vector registers.
#[derive(Clone, Copy)]
struct Packing {
    /// How many bits apart the lanes are.
    stride: u32,
    register: Ty,
    count: u32,
}

/// `None` if the value is passed as scalars.
///
/// No ABI has vectors of odd sizes, so these rules are those that LLVM is seen to follow.
fn packing(graph: &Graph, member: &Member) -> Option<Packing> {
    graph.vector_registers?;
    let abi_facts = graph.abi_facts;
    let lanes = member.ty.lanes();
    let bits = graph.lane_bits(member.ty);
    let is_half = bits == 16 && member.ty.is_float();
    if member.ty.kind() == Kind::Fp128 {
        return Some(Packing { stride: 128, register: Ty::V128, count: lanes.max(1) });
    }
    if lanes == 0 || is_half && !abi_facts.passes_halves_as_floats {
        return None;
    }
    if bits == 128 && member.ty.is_int() && abi_facts.has_i128_lanes {
        return Some(Packing { stride: 128, register: Ty::V128, count: lanes });
    }

    let least_bytes = if abi_facts.has_short_vectors { 8 } else { 16 };
    let total_bytes = |stride: u32| stride / 8 * lanes.next_power_of_two();
    let fills_register = |stride: u32| (least_bytes..=graph.vector_bytes()).contains(&total_bytes(stride));
    // An odd number of lanes is rounded up, or lanes of an odd width are widened, only to fill one register.
    let stride = if is_half && lanes < 8 && !abi_facts.has_short_vectors {
        bits
    } else if lanes == 1 {
        return None;
    } else if let Some(stride) = short_vector_stride(graph, member) {
        stride
    } else if matches!(bits, 8 | 16 | 32 | 64) && (lanes.is_power_of_two() || fills_register(bits)) {
        bits
    } else if (bits, lanes) == (1, Ty::I1X64.lanes()) {
        // It is passed as bytes only where a mask register could hold it.
        if graph.has(Op::MASK_OF_BITS, Ty::I1X64, Ty::I64) { 8 } else { return None }
    } else if lanes.is_power_of_two() {
        [8, 16, 32, 64].into_iter().find(|&stride| stride > bits && fills_register(stride))?
    } else {
        return None;
    };
    let register = Ty::V128.filling(total_bytes(stride).min(graph.vector_bytes()));
    Some(Packing { stride, register, count: total_bytes(stride).div_ceil(register.bytes()) })
}

/// The stride of a vector of integers whose lanes are widened until they fill 64 bits.
fn short_vector_stride(graph: &Graph, member: &Member) -> Option<u32> {
    let lanes = member.ty.lanes();
    let is_short = member.ty.is_int() && matches!(lanes, 2 | 4 | 8) && lanes * member.ty.bits() < 64;
    if is_short && graph.abi_facts.has_short_vectors { Some(64 / lanes) } else { None }
}

/// The type of the lanes in the registers that pass a vector whole.
fn passed_lane(graph: &Graph, member: &Member) -> Ty {
    short_vector_stride(graph, member).map_or(member.part, Ty::holding)
}

/// The type of each part of a value that is passed as scalars.
fn scalar_part_type(graph: &Graph, member: &Member) -> Ty {
    let is_short_vector = matches!((member.ty.lanes(), graph.lane_bits(member.ty)), (1, 8 | 16 | 32) | (1.., 64));
    match member.ty.kind() {
        Kind::Half | Kind::BFloat if graph.abi_facts.passes_halves_as_floats => Ty::F32,

        _ if is_short_vector && graph.abi_facts.has_short_vectors => Ty::F64,
        _ => member.part,
    }
}

/// The same value as it is passed in scalars. LLVM pads each lane of a vector to a number of words that is a power of
/// two.
fn with_padded_lanes(member: &Member) -> Member {
    if !member.ty.is_vector() {
        return *member;
    }
    Member { count: member.ty.lanes() as usize * member.parts_per_lane().next_power_of_two(), ..*member }
}

impl Graph {
    /// The argument parts of a scalar or a vector, which have no values and no places yet.
    pub(crate) fn argument_parts(&self, member: &Member) -> impl Iterator<Item = Part> + use<> {
        let (ty, count) = match packing(self, member) {
            Some(packing) => (packing.register, packing.count),
            None if member.ty.kind() == Kind::PpcFp128 => (Ty::F64, 2 * member.ty.lanes().max(1)),
            None => (scalar_part_type(self, member), with_padded_lanes(member).count as u32),
        };
        let source = member.ty;
        let lane_bits = self.lane_bits(source);
        (0..count).map(move |index| Part { source, lane_bits, index, ..Part::new(Value::ENTRY, ty) })
    }

    /// Whether a value is a vector that is passed in registers like those that it is kept in.
    pub(crate) fn is_passed_whole(&self, member: &Member) -> bool {
        self.lane_type(member.ty).is_some() && packing(self, member).is_some()
    }
}

impl CallLowering<'_, '_> {
    /// The values of the argument parts of a vector that [is passed whole](Graph::is_passed_whole).
    pub fn split_vector(&mut self, member: &Member, vector: &Vector) -> Values {
        let graph = &mut *self.graph;
        let Packing { register, count, .. } = packing(graph, member).expect("it is passed whole");
        let lane = passed_lane(graph, member);
        let vector = match member.part {
            Ty::I1 => graph.types().resize_mask(vector, lane),
            _ => graph.types().resize_lanes(Op::ZEXT, vector, lane),
        };
        let part = |index| match vector.parts.get(index) {
            Some(&part) => graph.view(part, register),
            None => graph.undefined(register),
        };
        (0..count as usize).map(part).collect()
    }

    /// The inverse of [`split_vector`](Self::split_vector). Of a boolean lane, only the lowest bit is defined.
    pub fn join_vector(&mut self, member: &Member, registers: &[Value]) -> Vector {
        let lane = passed_lane(self.graph, member);
        let mut types = self.graph.types();
        let vector = types.vector_from(lane, member.ty.lanes(), |graph, ty, first_lane| {
            graph.view(registers[(first_lane / ty.lanes()) as usize], ty)
        });
        if member.part == Ty::I1 {
            types.spread_low_bits(&vector)
        } else {
            types.resize_lanes(Op::ZEXT, &vector, member.part)
        }
    }

    /// The values of the argument parts of any scalar or vector, given its scalar parts.
    pub fn split_value(&mut self, member: &Member, parts: &[Value]) -> Values {
        if self.graph.is_passed_whole(member) {
            let scalars: Vec<_> = parts.iter().copied().map(Some).collect();
            let vector = self.graph.types().build_vector(member.part, None, &scalars);
            return self.split_vector(member, &vector);
        }
        let graph = &mut *self.graph;
        let Some(Packing { stride, register, count }) = packing(graph, member) else {
            return self.split_into_scalars(member, parts);
        };
        let mut types = graph.types();
        let mut lanes = types.lanes(member.ty, parts);
        for lane in &mut lanes {
            if lane.bits != stride {
                *lane = types.resize(Op::SEXT, lane, stride);
            }
        }
        let packed = types.pack(&lanes);
        let words = types.resize(Op::ANYEXT, &packed, register.bits() * count).words;
        let halves: Values = words.chunks(2).map(|pair| graph.make(Op::PAIR, Ty::V128, pair)).collect();
        let concatenate = |halves: &[Value]| match *halves {
            [only] => only,
            _ => graph.shuffle(register, |half| Pick::Of(halves[half as usize], 0)),
        };
        halves.chunks(register.lanes() as usize).map(concatenate).collect()
    }

    fn split_into_scalars(&mut self, member: &Member, parts: &[Value]) -> Values {
        let graph = &mut *self.graph;
        if member.ty.kind() == Kind::PpcFp128 {
            return parts.chunks(member.parts_per_lane()).flat_map(|pair| graph.doubles_of(pair)).collect();
        }
        let ty = scalar_part_type(graph, member);
        let padded = with_padded_lanes(member);
        let mut values = Values::new();
        for lane in parts.chunks(member.parts_per_lane()) {
            values.extend(lane.iter().map(|&part| graph.reinterpret(part, ty)));
            for _ in lane.len()..padded.parts_per_lane() {
                values.push(graph.constant(ty, 0));
            }
        }
        graph.order_as_in_memory(&padded, &mut values);
        values
    }

    fn join_scalars(&mut self, member: &Member, registers: &[Value], parts: &mut Values) {
        let graph = &mut *self.graph;
        if member.ty.kind() == Kind::PpcFp128 {
            for doubles in registers.chunks(2) {
                let larger = graph.double_to_words(doubles[0]);
                let smaller = graph.double_to_words(doubles[1]);
                parts.extend(graph.pair_from_halves(&larger, &smaller));
            }
            return;
        }
        let padded = with_padded_lanes(member);
        let mut values: Values = registers.iter().map(|&value| graph.reinterpret(value, member.part)).collect();
        graph.order_as_in_memory(&padded, &mut values);
        for lane in values.chunks(padded.parts_per_lane()) {
            parts.extend_from_slice(&lane[..member.parts_per_lane()]);
        }
    }

    /// The inverse of [`split_value`](Self::split_value). It appends the scalar parts to `parts`.
    pub fn join_value(&mut self, member: &Member, registers: &[Value], parts: &mut Values) {
        if self.graph.is_passed_whole(member) {
            let vector = self.join_vector(member, registers);
            for lane in 0..vector.lanes {
                parts.push(self.graph.types().extract_lane(member.part, &vector, lane));
            }
            return;
        }
        let graph = &mut *self.graph;
        let Some(Packing { stride, register, count }) = packing(graph, member) else {
            return self.join_scalars(member, registers, parts);
        };
        let words_each = register.bytes() / 8;
        let word = |index: u32| graph.extract(Ty::I64, registers[(index / words_each) as usize], index % words_each);
        let packed = Number { bits: register.bits() * count, words: (0..words_each * count).map(word).collect() };
        graph.types().unpack(&packed, member.ty, stride, parts);
    }
}
