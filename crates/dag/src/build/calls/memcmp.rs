//! Inline expansion of a short `bcmp`, and of a short `memcmp` whose result is only compared with zero.

use dagr_ir::{self as ir, Call, FunctionFlags, IntPredicate, Result, Type};

use crate::build::builder::FunctionBuilder;
use crate::{Op, Ty};

impl FunctionBuilder<'_> {
    /// Tells whether the call was one of these, and has been expanded.
    pub(super) fn try_expand_memcmp(
        &mut self,
        inst: ir::Value,
        callee: &ir::Global,
        call: Call,
        args: &[ir::Value],
    ) -> Result<bool> {
        let &[left, right, size] = args else { return Ok(false) };
        let tests_only_equality = match &*callee.name {
            b"bcmp" => true,
            b"memcmp" => self.is_only_compared_with_zero(inst),
            _ => false,
        };
        if !tests_only_equality || !self.graph.options.optimize {
            return Ok(false);
        }
        let is_builtin = callee.definition.is_none()
            && !(call.flags | self.header().attributes.flags).contains(FunctionFlags::NO_BUILTIN)
            && [left, right, inst].map(|value| self.body[value].ty) == [Type::PTR, Type::PTR, Type::I32];
        if !is_builtin {
            return Ok(false);
        }
        let Some(size) = self.body.as_int(size) else { return Ok(false) };
        let left = self.node(left)?;
        let right = self.node(right)?;
        let Some(differs) = self.graph.types().differ_inline(left, right, size as u64) else { return Ok(false) };
        let result = self.graph.resize(Op::ZEXT, differs, Ty::I32);
        self.define(inst, &[result]);
        Ok(true)
    }

    /// Whether the only use of the current instruction is the next, which tests it for zero.
    fn is_only_compared_with_zero(&self, inst: ir::Value) -> bool {
        let next = self.remaining_insts[0];
        match (self.body[next].op, self.body.operands_of(next)) {
            (ir::Op::ICmp(IntPredicate::Eq | IntPredicate::Ne), &[tested, other]) => {
                tested == inst && self.body.as_int(other) == Some(0) && self.use_count(inst) == 1
            }
            _ => false,
        }
    }
}
