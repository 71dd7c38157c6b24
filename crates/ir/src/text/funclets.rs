//! Parses the funclet instructions of Windows' exceptions, which are refused when they are compiled.

use super::Parser;
use crate::{Inst, Op, Result, Type, UnsupportedOp};

impl Parser<'_, '_> {
    pub(super) fn funclet(&mut self, kind: UnsupportedOp, at: u32) -> Result<Inst> {
        let mark = self.stack.len();
        let is_return = matches!(kind, UnsupportedOp::CatchRet | UnsupportedOp::CleanupRet);
        self.cursor.expect_word(if is_return { "from" } else { "within" })?;
        let parent = self.value(Type::TOKEN)?;
        self.stack.push(parent);
        match kind {
            UnsupportedOp::CatchSwitch => {
                self.edge_list()?;
                self.unwind_edge()?;
            }
            UnsupportedOp::CleanupRet => self.unwind_edge()?,
            UnsupportedOp::CatchRet => {
                self.cursor.expect_word("to")?;
                self.edge()?;
            }
            _ => {
                self.cursor.expect(b'[')?;
                self.list(b']', Self::push_typed_value)?;
            }
        }
        let ty = if is_return { Type::VOID } else { Type::TOKEN };
        Ok(Inst::new(Op::Unsupported(kind), ty, self.take_operands(mark), at))
    }

    fn unwind_edge(&mut self) -> Result<()> {
        self.cursor.expect_word("unwind")?;
        if self.cursor.eat_word("to") { self.cursor.expect_word("caller") } else { self.edge() }
    }
}
