//! Gathers, scatters, expanding loads and compressing stores, on a target that has instructions for them.
//!
//! The descriptions name those instructions as intrinsics, such as `masked.gather.16x32.32` for sixteen lanes of 32
//! bits with indices of 32 bits.

use dagr_ir::{self as ir, Cast, Result};

use super::masked_memory::MaskedAccess;
use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty, Value, Values};

/// Fewer lanes than this are loaded or stored faster one by one.
const MIN_SCATTERED_LANES: u32 = 4;

/// The addresses `base + indices * scale`, with signed indices.
struct ScaledIndices {
    base: Value,
    indices: Vector,
    scale: u64,
}

impl FunctionBuilder<'_> {
    /// For a gather, this gives the result.
    pub(super) fn try_scattered_access(&mut self, data: &Vector, access: MaskedAccess) -> Result<Option<Vector>> {
        let lane = self.graph.lane_of(data);
        let is_suitable = data.lanes.is_power_of_two() && (MIN_SCATTERED_LANES..=u64::BITS).contains(&data.lanes);
        let has_masks = self.graph.has_mask_registers(self.graph.ty(data.parts[0]));
        if !self.body[access.pointer].ty.is_vector() || !is_suitable || !has_masks {
            return Ok(None);
        }
        let ScaledIndices { base, indices, scale } = self.scaled_indices(access.pointer)?;
        let index = self.graph.lane_of(&indices);
        let count = data.lanes.min(self.graph.vector_bytes() / lane.bytes().max(index.bytes()));
        let kind = if access.is_store { "scatter" } else { "gather" };
        let name = format!("masked.{kind}.{count}x{}.{}", lane.bits(), index.bits());
        let Some(intrinsic) = self.available_intrinsic(&name) else { return Ok(None) };

        let mask = self.vector(access.mask)?;
        let scale = self.graph.constant(Ty::I8, scale);
        let ty = lane.with_lanes(count);
        let mut pieces = Values::new();
        for first in (0..data.lanes).step_by(count as usize) {
            let mask = self.mask_of_lanes(&mask, first, count);
            let [data, indices] = [data, &indices].map(|vector| self.graph.types().slice(vector, first, count));
            let results = if access.is_store { &[Ty::I1X16][..] } else { &[ty.whole(), Ty::I1X16] };
            let loaded = self.graph.instruction(intrinsic.opcode, &[data, base, indices, mask, scale], results);
            pieces.push(if access.is_store { data } else { self.graph.view(loaded[0], ty) });
        }
        Ok(Some(self.graph.types().join(&pieces, count, data.lanes)))
    }

    /// A mask register with some of a mask's lanes.
    fn mask_of_lanes(&mut self, mask: &Vector, first: u32, count: u32) -> Value {
        if count == mask.lanes {
            return self.graph.types().in_one_mask_register(mask);
        }
        let bits = self.graph.types().mask_bits(mask);
        let own = self.graph.binary_with(Op::LSHR, bits, first.into());
        self.graph.mask_of_word(count, own)
    }

    fn scaled_indices(&mut self, pointers: ir::Value) -> Result<ScaledIndices> {
        // A value from another block is there only if that block has handed it on.
        let is_at_hand = |value: ir::Value| self.body.is_constant(value) || self.buffers.values.get(value).is_some();
        let has_word_lanes = |value: ir::Value| matches!(self.arithmetic_lane_type(value), Some(Ty::I32 | Ty::I64));
        if let ir::Op::Address(offset) = self.body[pointers].op
            && let &[base, mut indices, scale] = self.body.operands_of(pointers)
            && let Some(scale @ (1 | 2 | 4 | 8)) = self.body.as_int(scale)
            && !self.body[base].ty.is_vector()
            && is_at_hand(base)
            && is_at_hand(indices)
            && has_word_lanes(indices)
        {
            if self.body[indices].op == ir::Op::Cast(Cast::SExt)
                && let &[narrow] = self.body.operands_of(indices)
                && is_at_hand(narrow)
                && has_word_lanes(narrow)
            {
                indices = narrow;
            }
            let base = self.node(base)?;
            let base = self.graph.offset(base, offset);
            return Ok(ScaledIndices { base, indices: self.vector(indices)?, scale: scale as u64 });
        }
        let pointer_type = self.graph.pointer_type;
        Ok(ScaledIndices { base: self.graph.constant(pointer_type, 0), indices: self.vector(pointers)?, scale: 1 })
    }

    /// `llvm.masked.expandload` and `llvm.masked.compressstore`, of a vector that fills one register.
    pub(super) fn try_packed_access(&mut self, inst: ir::Value, access: MaskedAccess) -> Result<bool> {
        let ty = self.body[access.data].ty;
        let Some(lane) = self.memory_lane_type(ty) else { return Ok(false) };
        let kind = if access.is_store { "compressstore" } else { "expandload" };
        let Some(intrinsic) = self.available_intrinsic(&format!("masked.{kind}.{}x{}", ty.lanes(), lane.bits())) else {
            return Ok(false);
        };
        let [data] = self.vector(access.data)?.parts[..] else { return Ok(false) };
        let mask = self.vector(access.mask)?;
        let mask = self.graph.types().in_one_mask_register(&mask);
        let operands = [data, mask, self.node(access.pointer)?];
        let register = self.graph.ty(data);
        let results = if access.is_store { &[][..] } else { &[register.whole()] };
        if let Some(&loaded) = self.graph.instruction(intrinsic.opcode, &operands, results).first() {
            let lanes = self.graph.view(loaded, register);
            self.define_legal(inst, &[lanes]);
        }
        Ok(true)
    }
}
