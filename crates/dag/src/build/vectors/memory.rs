//! Loads and stores of vectors. They touch none of the padding that widens a vector to its registers.

use dagr_ir::{self as ir, Access, Result, Type};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Ty, Value, Values};

/// The memory of one of a vector's registers.
struct Piece {
    address: Value,
    /// How many bytes of the register are not padding.
    bytes: u32,
    access: Access,
}

impl FunctionBuilder<'_> {
    /// The type of a vector's lanes, if they are in memory as they are in its registers.
    pub(super) fn memory_lane_type(&self, ty: Type) -> Option<Ty> {
        self.graph.lane_type(ty).filter(|&lane| lane != Ty::I1)
    }

    /// The integer that a mask is in memory, if it fills one.
    fn mask_memory_type(&self, ty: Type) -> Option<Ty> {
        let word = Ty::holding(ty.lanes());
        if self.graph.lane_type(ty) == Some(Ty::I1) && word.bits() == ty.lanes() { Some(word) } else { None }
    }

    /// The piece for the register at `index`, of a vector that has `lanes` lanes.
    fn piece(&mut self, base: Value, access: Access, register: Ty, index: u32, lanes: u32) -> Piece {
        let first_lane = index * register.lanes();
        let lane_bytes = register.lane().bytes();
        let offset = u64::from(first_lane * lane_bytes);
        let address = self.graph.offset(base, offset as i64);
        let bytes = register.lanes().min(lanes - first_lane) * lane_bytes;
        Piece { address, bytes, access: self.refine_alignment(access.at(offset), register, address) }
    }

    pub(in crate::build) fn try_load_vector(&mut self, ty: Type, address: Value, access: Access) -> Option<Vector> {
        if let Some(word) = self.mask_memory_type(ty) {
            let bits = self.graph.load(word, address, access);
            return Some(self.graph.types().mask_of_bits(bits, ty.lanes()));
        }
        let (register, count) = self.graph.shape(self.memory_lane_type(ty)?, ty.lanes());
        let mut parts = Values::new();
        for index in 0..count {
            let piece = self.piece(address, access, register, index, ty.lanes());
            parts.push(self.graph.load_vector(register, piece.address, piece.bytes, piece.access));
        }
        Some(Vector { lanes: ty.lanes(), parts })
    }

    pub(in crate::build) fn try_store_vector(
        &mut self,
        stored: ir::Value,
        address: Value,
        access: Access,
    ) -> Result<bool> {
        if self.mask_memory_type(self.body[stored].ty).is_some() {
            let bits = self.bits_of_mask(stored)?;
            self.graph.store(bits, address, access);
            return Ok(true);
        }
        if self.memory_lane_type(self.body[stored].ty).is_none() {
            return Ok(false);
        }
        if self.try_interleaving_store(stored, address, access)? {
            return Ok(true);
        }
        let vector = self.vector(stored)?;
        for (index, &part) in (0..).zip(&vector.parts) {
            let piece = self.piece(address, access, self.graph.ty(part), index, vector.lanes);
            self.graph.store_vector(part, piece.address, piece.bytes, piece.access);
        }
        Ok(true)
    }
}
