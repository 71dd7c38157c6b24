//! Masked loads and stores, gathers and scatters: with the target's masked instructions, or else one lane at a time.

use dagr_ir::{self as ir, Access, Intrinsic, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

/// The operands of a masked memory intrinsic.
#[derive(Clone, Copy)]
pub(in crate::build) struct MaskedAccess {
    /// What is stored, or for a load the passthrough value.
    pub data: ir::Value,
    /// One pointer, or a vector of them.
    pub pointer: ir::Value,
    pub mask: ir::Value,
    pub is_store: bool,
}

/// Where the lanes of a masked access are in memory.
enum LanePointers {
    Contiguous(Value),
    Scattered(Vector),
}

/// A lane that is masked off accesses its copy in a stack slot instead, so that nothing needs to branch.
#[derive(Clone, Copy)]
struct Redirection {
    mask_bits: Value,
    slot: Value,
}

impl FunctionBuilder<'_> {
    pub(in crate::build) fn masked_access(&self, intrinsic: Intrinsic, args: &[ir::Value]) -> MaskedAccess {
        // Before LLVM 22, one more argument gave the alignment.
        let args: Vec<_> = args.iter().copied().filter(|&arg| self.body.as_int(arg).is_none()).collect();
        if matches!(intrinsic, Intrinsic::MaskedStore | Intrinsic::Scatter | Intrinsic::CompressStore) {
            MaskedAccess { data: args[0], pointer: args[1], mask: args[2], is_store: true }
        } else {
            MaskedAccess { pointer: args[0], mask: args[1], data: args[2], is_store: false }
        }
    }

    pub(super) fn try_masked_access(&mut self, inst: ir::Value, access: MaskedAccess) -> Result<bool> {
        let Some(lane) = self.memory_lane_type(self.body[access.data].ty) else { return Ok(false) };
        let data = self.vector(access.data)?;
        let int_lane = Ty::holding(lane.bits());
        let (register, _) = self.graph.shape(int_lane, data.lanes);
        let is_contiguous = !self.body[access.pointer].ty.is_vector();
        let has_instruction =
            self.graph.has_mask_registers(register) || self.graph.has(Op::MASKED_LOAD, register, register);
        let result = if let Some(result) = self.try_scattered_access(&data, access)? {
            result
        } else if is_contiguous && has_instruction {
            let address = self.node(access.pointer)?;
            let mask = self.mask(access.mask, int_lane)?;
            let ints = self.graph.types().bitcast_lanes(&data, int_lane);
            let result = self.access_by_registers(&ints, address, &mask, access.is_store);
            self.graph.types().bitcast_lanes(&result, lane)
        } else if data.lanes <= u64::BITS {
            self.access_by_lanes(&data, access)?
        } else {
            return Ok(false);
        };
        if !access.is_store {
            self.define_legal(inst, &result.parts);
        }
        Ok(true)
    }

    fn access_by_registers(&mut self, data: &Vector, base: Value, mask: &Vector, is_store: bool) -> Vector {
        let register = self.graph.ty(data.parts[0]);
        let mut types = self.graph.types();
        let not_padding = types.vector_from(register.lane(), data.lanes, |graph, ty, first| {
            graph.constant_lanes(ty, |lane| if first + lane < data.lanes { u64::MAX } else { 0 })
        });
        let is_padded = !data.lanes.is_multiple_of(register.lanes());
        let mask = if is_padded { types.lanewise(Op::AND, &[mask, &not_padding]) } else { mask.clone() };
        let mut offset = 0;
        types.zip(&[&mask, data], |graph, args| {
            let &[mask, data] = args else { unreachable!("two vectors are zipped") };
            let address = graph.offset(base, offset);
            offset += i64::from(register.bytes());
            if graph.has_mask_registers(register) {
                let mask = graph.mask_register(mask);
                let op = if is_store { Op::STORE_BY_MASK } else { Op::LOAD_BY_MASK };
                let loaded = graph.effect(op, register, &[data, mask, address], Access::default());
                return if is_store { data } else { loaded };
            }
            if is_store {
                graph.effect(Op::MASKED_STORE, register, &[data, mask, address], Access::default());
                return data;
            }
            // The instruction zeroes the inactive lanes.
            let loaded = graph.effect(Op::MASKED_LOAD, register, &[mask, address], Access::default());
            if graph.as_constant(data) == Some(0) {
                loaded
            } else {
                graph.make(Op::SELECT, register, &[mask, loaded, data])
            }
        })
    }

    fn access_by_lanes(&mut self, data: &Vector, access: MaskedAccess) -> Result<Vector> {
        let lane = self.graph.lane_of(data);
        let pointers = if self.body[access.pointer].ty.is_vector() {
            LanePointers::Scattered(self.vector(access.pointer)?)
        } else {
            LanePointers::Contiguous(self.node(access.pointer)?)
        };
        let is_all_active = self.body.uniform_int(access.mask).is_some_and(|bit| bit != 0);
        let mut redirection = None;
        if !is_all_active {
            let mask = self.vector(access.mask)?;
            let mask_bits = self.graph.types().mask_bits(&mask);
            let slot = self.graph.types().in_new_slot(data, !access.is_store);
            redirection = Some(Redirection { mask_bits, slot });
        }
        Ok(self.graph.types().vector_from(lane, data.lanes, |graph, register, first| {
            let mut loaded = Vec::new();
            for index in first..data.lanes.min(first + register.lanes()) {
                let address = lane_address(graph, &pointers, redirection, lane, index);
                if access.is_store {
                    let scalar = graph.types().extract_lane(lane, data, index);
                    graph.store(scalar, address, Access::default());
                    loaded.push(None);
                } else {
                    loaded.push(Some(graph.load(lane, address, Access::default())));
                }
            }
            graph.build_vector(register, None, &loaded)
        }))
    }
}

fn lane_address(
    graph: &mut Combiner,
    pointers: &LanePointers,
    redirection: Option<Redirection>,
    lane: Ty,
    index: u32,
) -> Value {
    let offset = i64::from(index * lane.bytes());
    // A contiguous vector has the lane at the same offset as the slot does, so that is added after the select.
    let (mut address, offset_in_slot) = match pointers {
        LanePointers::Contiguous(base) => (*base, 0),
        LanePointers::Scattered(pointers) => {
            let pointer_type = graph.pointer_type;
            (graph.types().extract_lane(pointer_type, pointers, index), offset)
        }
    };
    if let Some(Redirection { mask_bits, slot }) = redirection {
        let bit = graph.binary_with(Op::AND, mask_bits, 1 << index);
        let copy = graph.offset(slot, offset_in_slot);
        let is_active = graph.compare_with(Op::NE, bit, 0);
        address = graph.select(is_active, address, copy);
    }
    graph.offset(address, offset - offset_in_slot)
}
