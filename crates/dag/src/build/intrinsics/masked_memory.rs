//! Scalarization of masked loads and stores, gathers, scatters, expanding loads and compressing stores.
//!
//! A lane that is masked off accesses a dummy stack slot instead, so that nothing needs to branch.

use dagr_ir::{self as ir, Access, Align, Intrinsic, Result};
use dagr_machine::SlotKind;

use crate::Values;
use crate::build::builder::FunctionBuilder;

impl FunctionBuilder<'_> {
    pub(super) fn scalarize_masked_access(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Values> {
        let access = self.masked_access(intrinsic, args);
        let lane_ty = self.body[access.data].ty.scalar();
        let data = self.scalar_parts(access.data)?;
        let pointers = self.scalar_parts(access.pointer)?;
        let mask = self.scalar_parts(access.mask)?;
        let is_contiguous = pointers.len() == 1;
        if is_contiguous && !self.graph.lane_bits(lane_ty).is_multiple_of(8) {
            return Err(self.unsupported("a masked access to lanes that are not whole bytes"));
        }
        let skips_inactive_lanes = matches!(intrinsic, Intrinsic::ExpandLoad | Intrinsic::CompressStore);
        let lane_bytes = self.graph.lane_bits(lane_ty).div_ceil(8);
        let dummy = self.graph.new_slot(SlotKind::Local, lane_bytes.into(), Align(0));

        let mut next = pointers[0];
        let mut result = Values::new();
        for (index, (lane, &is_active)) in data.chunks(data.len() / mask.len()).zip(&mask).enumerate() {
            let pointer = if is_contiguous { next } else { pointers[index] };
            let address = self.graph.select(is_active, pointer, dummy);
            if access.is_store {
                self.store_parts(lane_ty, lane, address, Access::default())?;
            } else {
                let loaded = self.load_parts(lane_ty, address, Access::default())?;
                for (loaded, &passthrough) in loaded.into_iter().zip(lane) {
                    result.push(self.graph.select(is_active, loaded, passthrough));
                }
            }
            let advanced = self.graph.offset(next, lane_bytes.into());
            next = if skips_inactive_lanes { self.graph.select(is_active, advanced, next) } else { advanced };
        }
        Ok(result)
    }
}
