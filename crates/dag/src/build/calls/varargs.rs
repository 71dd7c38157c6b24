//! Varargs: `va_start`, `va_copy` and `va_arg`. The layout of a `va_list` is the target's.

use dagr_ir::{self as ir, Access, Result, Type};

use crate::build::builder::FunctionBuilder;
use crate::{Parts, Ty, Value};

impl FunctionBuilder<'_> {
    pub(in crate::build) fn lower_va_start(&mut self, list: Value) -> Result<()> {
        let Some(varargs) = self.abi.varargs else {
            ir::fail!(self.graph.origin, "`llvm.va_start` needs a variadic function")
        };
        self.graph.target.abi.va_start(&mut self.graph, varargs, list);
        Ok(())
    }

    pub(in crate::build) fn lower_va_copy(&mut self, to: Value, from: Value) {
        let convention = self.abi.usage.signature.convention;
        let bytes = self.graph.target.abi.va_list_bytes(convention);
        self.graph.types().copy_inline(to, from, bytes.into(), false, Access::default());
    }

    /// Supports the types that are passed in one register, and an integer of two words.
    pub(in crate::build) fn visit_va_arg(&mut self, inst: ir::Value) -> Result<()> {
        let ty = self.body[inst].ty;
        let list = self.node(self.body.operands_of(inst)[0])?;
        let mut parts = Parts::new();
        self.append_empty_parts(ty, Default::default(), &mut parts)?;
        let is_supported = match parts[..] {
            [part] if ty.is_vector() => part.ty == Ty::V128 && (part.source_bits() > 64 || ty.lanes() > 8),
            [_] => !ty.is_compound(),
            _ => ty == Type::int(2 * self.graph.word_bits()),
        };
        if !is_supported {
            return Err(self.unsupported(format_args!("`va_arg` of the type {}", self.module.types.display(ty))));
        }
        let convention = self.abi.usage.signature.convention;
        if !self.graph.target.abi.supports_va_arg(convention) {
            return Err(self.unsupported(format_args!("`va_arg` in a `{convention}` function")));
        }
        let address = self.graph.target.abi.va_arg(&mut self.graph, list, parts[0].ty, parts.len() as u32);
        let word_bytes = self.module.types.data_layout.word_bytes() as usize;
        for (offset, part) in (0..).step_by(word_bytes).zip(&mut parts) {
            let offset = offset + u64::from(self.graph.stack_padding(part.ty));
            part.value = self.graph.load_at(part.ty.max(Ty::I8), address, offset, Access::default());
        }
        self.define_from_parts(inst, &mut &parts[..])
    }
}
