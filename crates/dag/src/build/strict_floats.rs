//! Constrained floating-point operations. One is built as the ordinary operation, with its operands and its result
//! pinned to the chain, so that it is neither folded, nor dropped, nor moved past another effect.

use dagr_ir::{self as ir, Result};

use super::builder::FunctionBuilder;
use crate::Values;

impl FunctionBuilder<'_> {
    pub(super) fn visit_strict_float(&mut self, inst: ir::Value) -> Result<()> {
        let op = self.body[inst].op;
        let operands = match op {
            ir::Op::Intrinsic(_) => self.callee_and_args(inst).1,
            _ => self.body.operands_of(inst),
        };
        if self.try_strict_vector(inst, operands)? {
            return Ok(());
        }
        // The operands stand for their pins only while this instruction is built.
        let mut unpinned = Vec::new();
        for &operand in operands {
            unpinned.push((operand, self.buffers.values.entry(operand)));
            self.pin(operand)?;
        }
        self.graph.is_strict = true;
        if let ir::Op::Intrinsic(intrinsic) = op {
            self.visit_intrinsic(inst, intrinsic)?;
        } else {
            let parts = self.scalarized_operation(inst)?;
            self.define(inst, &parts);
        }
        self.graph.is_strict = false;
        for (operand, entry) in unpinned.into_iter().rev() {
            self.buffers.values.set_entry(operand, entry);
        }
        self.pin(inst)
    }

    fn pin(&mut self, value: ir::Value) -> Result<()> {
        let parts = self.scalar_parts(value)?;
        let pins: Values = parts.into_iter().map(|part| self.graph.types().pin(part)).collect();
        self.define(value, &pins);
        Ok(())
    }
}
