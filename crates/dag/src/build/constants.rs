//! Constants and constant expressions. One is built again at each use, since an expression's nodes belong to one block.

use dagr_ir::{self as ir, GlobalId, Result};
use dagr_machine::{Reference, Symbol, Via};

use super::builder::FunctionBuilder;
use crate::{Ty, Value, Values};

impl FunctionBuilder<'_> {
    /// The node of a constant that has one part.
    pub(super) fn constant_node(&mut self, value: ir::Value) -> Result<Value> {
        let inst = &self.body[value];
        match (inst.op, self.graph.legal_type(inst.ty)) {
            (ir::Op::Int(number), Some(ty)) => Ok(self.graph.constant(ty, number as u64)),
            (ir::Op::Zero, Some(ty)) => Ok(self.graph.constant(ty, 0)),
            (ir::Op::Global(global), Some(_)) => self.global_address(global),
            _ => Ok(self.scalar_parts(value)?[0]),
        }
    }

    /// The scalar parts of a constant.
    pub(super) fn constant_parts(&mut self, value: ir::Value) -> Result<Values> {
        let inst = &self.body[value];
        let operands = self.body.operands_of(value);
        let types = self.scalar_part_types(inst.ty)?;
        Ok(match inst.op {
            ir::Op::Zero | ir::Op::Undefined => types.iter().map(|&ty| self.graph.constant(ty, 0)).collect(),
            ir::Op::Int(_) | ir::Op::Float(_) | ir::Op::Words(_) => {
                let mut parts = Values::new();
                for (index, &ty) in types.iter().enumerate() {
                    let position = index * ty.bits() as usize;
                    let bits = self.body.word_of(value, position / 64).unwrap_or(0) >> (position % 64);
                    parts.push(self.graph.constant(ty, bits));
                }
                // The IR lists the larger double of a pair first.
                if inst.ty == ir::Type::PPC_FP128 {
                    let (larger, smaller) = parts.split_at(parts.len() / 2);
                    parts = self.graph.pair_from_halves(larger, smaller)[..].into();
                }
                parts
            }
            ir::Op::Bytes(bytes) => {
                self.body.bytes[bytes.range()].iter().map(|&byte| self.graph.constant(Ty::I8, byte.into())).collect()
            }
            ir::Op::Global(global) => smallvec::smallvec![self.global_address(global)?],
            ir::Op::BlockAddress(label) => {
                smallvec::smallvec![self.graph.symbol(Reference::new(Symbol::Label(label), Via::Direct))]
            }
            ir::Op::Splat => self.scalar_parts(operands[0])?.into_iter().cycle().take(types.len()).collect(),
            ir::Op::Aggregate => {
                let mut parts = Values::new();
                for &member in operands {
                    parts.extend(self.scalar_parts(member)?);
                }
                parts
            }
            ir::Op::Assembly(_) => ir::fail!(inst.at, "inline assembly has no address"),
            ir::Op::Unsupported(op) => return Err(self.unsupported_op(op)),
            _ => {
                assert!(self.body.is_constant(value), "a value is used before it is built");
                self.scalarized_operation(value)?
            }
        })
    }

    fn global_address(&mut self, id: GlobalId) -> Result<Value> {
        let global = &self.module.globals[id];
        if is_intrinsic(global) {
            ir::fail!(self.graph.origin, "an intrinsic has no address");
        }
        Ok(self.graph.target.abi.global_address(&mut self.graph, Symbol::Global(id.as_u32()), global))
    }
}

pub(super) fn is_intrinsic(global: &ir::Global) -> bool {
    global.function().is_some_and(|function| function.intrinsic.is_some())
}
