//! Loads and stores of vectors, which touch no padding.

use dagr_ir::{self as ir, Access, Intrinsic, Result, Type};

use crate::build::Pass;
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

impl Pass<'_> {
    /// The address of the register that starts at a lane, how many bytes of it are the vector's, and the access to
    /// them.
    fn place_of(&mut self, address: Value, access: Access, ty: Ty, first: u32, lanes: u32) -> (Value, u32, Access) {
        let offset = u64::from(first * ty.lane().bytes());
        let address = self.graph.offset(address, offset as i64);
        (address, ty.lanes().min(lanes - first) * ty.lane().bytes(), self.aligned(access.at(offset), ty, address))
    }

    /// `None` unless its lanes are in memory as they are in its registers.
    pub(in crate::build) fn load_vector(&mut self, ty: Type, address: Value, access: Access) -> Option<Vector> {
        let (register, count) = self.graph.shape(self.graph.lane_type(ty).filter(|&lane| lane != Ty::I1)?, ty.lanes());
        let load = |index| {
            let (address, bytes, access) =
                self.place_of(address, access, register, index * register.lanes(), ty.lanes());
            self.graph.load_vector(register, address, bytes, access)
        };
        Some(Vector { lanes: ty.lanes(), parts: (0..count).map(load).collect() })
    }

    pub(in crate::build) fn store_vector(&mut self, stored: ir::Value, address: Value, access: Access) -> Result<bool> {
        if self.graph.lane_type(self.body[stored].ty).is_none_or(|lane| lane == Ty::I1) {
            return Ok(false);
        }
        let vector = self.vector(stored)?;
        for (index, &part) in (0..).zip(&vector.parts) {
            let ty = self.graph.ty(part);
            let (address, bytes, access) = self.place_of(address, access, ty, index * ty.lanes(), vector.lanes);
            self.graph.store_vector(part, address, bytes, access);
        }
        Ok(true)
    }

    /// False for lanes that are not in memory as they are in registers.
    pub(super) fn masked_access(&mut self, value: ir::Value, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<bool> {
        let [data, pointer, mask] = self.masked_arguments(intrinsic, args);
        let Some(lane) = self.graph.lane_type(self.body[data].ty).filter(|&lane| lane != Ty::I1) else {
            return Ok(false);
        };
        let (data, word) = (self.vector(data)?, Ty::holding(lane.bits()));
        let (ty, stores) =
            (self.graph.shape(word, data.lanes).0, matches!(intrinsic, Intrinsic::MaskedStore | Intrinsic::Scatter));
        let result = if !self.body[pointer].ty.is_vector() && self.graph.has(Op::MASKED_LOAD, ty, ty) {
            let (address, mask, words) =
                (self.single(pointer)?, self.mask(mask, word)?, self.graph.types().bitcast_lanes(&data, word));
            let result = self.mask_registers(&words, address, &mask, stores);
            self.graph.types().bitcast_lanes(&result, lane)
        } else if data.lanes <= 64 {
            self.mask_lanes(&data, pointer, mask, stores)?
        } else {
            return Ok(false);
        };
        if stores { Ok(true) } else { self.define_as_held(value, &result.parts).map(|()| true) }
    }

    fn mask_registers(&mut self, data: &Vector, address: Value, mask: &Vector, stores: bool) -> Vector {
        let (ty, graph) = (self.graph.ty(data.parts[0]), &mut self.graph);
        let is_lane = graph.types().vector_from(ty.lane(), data.lanes, |graph, ty, first| {
            graph.constant_lanes(ty, |at| if first + at < data.lanes { u64::MAX } else { 0 })
        });
        let (mask, mut offsets) =
            (graph.types().lanewise(Op::AND, &[mask, &is_lane]), (0..).step_by(ty.bytes() as usize));
        graph.types().zip(&[&mask, data], |graph, args| {
            let address = graph.offset(address, offsets.next().expect("it is endless"));
            if stores {
                graph.effect(Op::MASKED_STORE, ty, &[args[1], args[0], address], Access::default());
                return args[1];
            }
            let loaded = graph.effect(Op::MASKED_LOAD, ty, &[args[0], address], Access::default());
            if graph.as_constant(args[1]) == Some(0) {
                loaded
            } else {
                graph.make(Op::SELECT, ty, &[args[0], loaded, args[1]])
            }
        })
    }

    /// A lane that is masked off touches its copy in a slot instead, so that nothing need branch.
    fn mask_lanes(&mut self, data: &Vector, pointer: ir::Value, mask: ir::Value, stores: bool) -> Result<Vector> {
        let (lane, is_full) = (self.graph.lane_of(data), self.body.uniform_int(mask).is_some_and(|all| all != 0));
        let pointers = self.body[pointer].ty.is_vector().then(|| self.vector(pointer)).transpose()?;
        let base = if pointers.is_some() { Value::ENTRY } else { self.single(pointer)? };
        let masking = match is_full {
            true => None,
            false => Some((
                self.vector(mask).map(|mask| self.graph.types().mask_bits(&mask))?,
                self.graph.types().in_new_slot(data, !stores),
            )),
        };
        let graph = &mut self.graph;
        let access = |graph: &mut Combiner, index: u32| {
            let offset = i64::from(index * lane.bytes());
            // Either base of a vector in one piece has the lane at the same offset.
            let (mut address, distance) =
                pointers.as_ref().map_or((base, 0), |it| (graph.types().extract_lane(Ty::POINTER, it, index), offset));
            if let Some((bits, slot)) = masking {
                let (bit, copy) = (graph.binary_with(Op::AND, bits, 1 << index), graph.offset(slot, distance));
                let is_on = graph.compare_with(Op::NE, bit, 0);
                address = graph.select(is_on, address, copy);
            }
            let address = graph.offset(address, offset - distance);
            if !stores {
                return Some(graph.load(lane, address, Access::default()));
            }
            let scalar = graph.types().extract_lane(lane, data, index);
            graph.store(scalar, address, Access::default());
            None
        };
        Ok(graph.types().vector_from(lane, data.lanes, |graph, ty, first| {
            let scalars: Vec<_> =
                (first..data.lanes.min(first + ty.lanes())).map(|index| access(graph, index)).collect();
            graph.build_vector(ty, None, &scalars)
        }))
    }
}
