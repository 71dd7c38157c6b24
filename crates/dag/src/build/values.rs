//! Defines and looks up the nodes of IR values.
//!
//! A value has two forms, which differ only for a vector that is kept in vector registers. Its *scalar parts* are one
//! list of all its members, lanes and words. Its *legal parts* are the registers that hold it, and are what the value
//! map and the parameters of blocks keep.

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Result, Type};
use smallvec::SmallVec;

use super::builder::FunctionBuilder;
use crate::legalize::types::{Member, Members, Number, Vector};
use crate::{Op, Ty, Value, Values};

/// Operations on lanes wider than this are unrolled, and a product grows as the square of their width.
const MAX_NARROW_LANE_BITS: u32 = 128;
/// So a vector of such lanes may have only this many bits.
const MAX_WIDE_VECTOR_BITS: u32 = 16384;

pub(super) type PartTypes = SmallVec<[Ty; 16]>;

impl FunctionBuilder<'_> {
    /// Defines a value by its scalar parts.
    #[inline]
    pub(super) fn define(&mut self, value: ir::Value, parts: &[Value]) {
        match self.graph.lane_type(self.body[value].ty) {
            None => self.define_legal(value, parts),
            Some(lane) => {
                let scalars: Vec<_> = parts.iter().copied().map(Some).collect();
                let vector = self.graph.types().build_vector(lane, None, &scalars);
                self.define_legal(value, &vector.parts);
            }
        }
    }

    /// Defines a value by its legal parts.
    #[inline]
    pub(super) fn define_legal(&mut self, value: ir::Value, parts: &[Value]) {
        let uses = self.use_count(value);
        for part in parts {
            self.graph.infos[part.index()].uses += uses;
            self.graph.note_result(*part);
        }
        self.buffers.values.insert(value, parts);
    }

    /// The node of a value that has one part, if its type is supported at all.
    #[inline]
    pub(super) fn node(&mut self, value: ir::Value) -> Result<Value> {
        match self.buffers.values.entry(value).as_single() {
            Some(node) => Ok(node),
            None => self.constant_node(value),
        }
    }

    pub(super) fn scalar_parts(&mut self, value: ir::Value) -> Result<Values> {
        let Some(parts) = self.buffers.values.get(value) else { return self.constant_parts(value) };
        let ty = self.body[value].ty;
        let Some(lane) = self.graph.lane_type(ty) else { return Ok(parts) };
        let vector = Vector { lanes: ty.lanes(), parts };
        Ok((0..ty.lanes()).map(|index| self.graph.types().extract_lane(lane, &vector, index)).collect())
    }

    /// The legal parts of a value that is only passed on, so that `undef` need not become zero.
    pub(super) fn legal_parts_or_undef(&mut self, value: ir::Value) -> Result<Values> {
        let ty = self.body[value].ty;
        if matches!(self.body[value].op, ir::Op::Undefined) {
            return Ok(self.legal_part_types(ty)?.into_iter().map(|ty| self.graph.undefined(ty)).collect());
        }
        match self.graph.lane_type(ty) {
            Some(Ty::I1) => Ok(self.mask(value, Ty::I1)?.parts),
            Some(_) => Ok(self.vector(value)?.parts),
            None => self.scalar_parts(value),
        }
    }

    /// The lanes of a vector, or a scalar as one lane.
    pub(super) fn lanes(&mut self, value: ir::Value) -> Result<Vec<Number>> {
        let parts = self.scalar_parts(value)?;
        Ok(self.graph.types().lanes(self.body[value].ty, &parts).into_vec())
    }

    /// A scalar of any width.
    pub(super) fn scalar(&mut self, value: ir::Value) -> Result<Number> {
        let parts = self.scalar_parts(value)?;
        Ok(self.graph.types().lanes(self.body[value].ty, &parts).remove(0))
    }

    /// A scalar integer, extended or truncated to one node of the type `ty`.
    pub(super) fn integer(&mut self, value: ir::Value, extension: Op, ty: Ty) -> Result<Value> {
        if self.graph.legal_type(self.body[value].ty).is_some() {
            let node = self.node(value)?;
            return Ok(self.graph.resize(extension, node, ty));
        }
        let number = self.scalar(value)?;
        Ok(self.graph.types().resize(extension, &number, ty.bits()).low())
    }

    /// The scalars and vectors inside a type. Refuses a type that is not supported.
    pub(super) fn members(&self, ty: Type) -> Result<Members> {
        let members = match self.graph.members(&self.module.types, ty) {
            Ok(members) => members,
            Err(Some(unsupported)) => return Err(self.unsupported_type(unsupported)),
            Err(None) => return Err(self.unsupported("a value that needs more than 65536 registers")),
        };
        // Each target has one format for `long double`, and no use for another's.
        let is_foreign =
            |&ty: &Type| matches!(ty, Type::X86_FP80 | Type::PPC_FP128) && ty != self.graph.abi_facts.long_double;
        if let Some(foreign) = members.iter().map(|member| member.ty.scalar()).find(is_foreign) {
            return Err(self.unsupported_type(foreign));
        }
        let is_too_large = |&Member { ty, .. }: &Member| {
            ty.is_vector() && ty.bits() > MAX_NARROW_LANE_BITS && ty.bits() * ty.lanes() > MAX_WIDE_VECTOR_BITS
        };
        if members.iter().any(is_too_large) {
            return Err(self.unsupported("a vector of more than 16384 bits whose lanes have more than 128"));
        }
        Ok(members)
    }

    /// Refuses a type that is not supported.
    pub(super) fn check_type(&self, ty: Type) -> Result<()> {
        self.members(ty)?;
        Ok(())
    }

    pub(super) fn scalar_part_types(&self, ty: Type) -> Result<PartTypes> {
        Ok(self.members(ty)?.iter().flat_map(|member| std::iter::repeat_n(member.part, member.count)).collect())
    }

    pub(super) fn legal_part_types(&self, ty: Type) -> Result<PartTypes> {
        let Some(lane) = self.graph.lane_type(ty) else { return self.scalar_part_types(ty) };
        let (register, count) = self.graph.shape(lane, ty.lanes());
        Ok(smallvec::smallvec![register; count as usize])
    }
}
