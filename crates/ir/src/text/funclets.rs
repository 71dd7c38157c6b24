//! Parses the funclet instructions of Windows' exceptions, which are refused when they are compiled.

use super::Parser;
use crate::{Exotic, Inst, Op, Result, Type};

impl Parser<'_, '_> {
    pub(super) fn funclet(&mut self, kind: Exotic, at: u32) -> Result<Inst> {
        let mark = self.stack.len();
        let is_return = matches!(kind, Exotic::CatchRet | Exotic::CleanupRet);
        self.cursor.expect_word(if is_return { "from" } else { "within" })?;
        let parent = self.value(Type::TOKEN)?;
        self.stack.push(parent);
        match kind {
            Exotic::CatchSwitch => {
                self.edge_list()?;
                self.unwind_edge()?;
            }
            Exotic::CleanupRet => self.unwind_edge()?,
            Exotic::CatchRet => {
                self.cursor.expect_word("to")?;
                self.edge()?;
            }
            _ => {
                self.cursor.expect(b'[')?;
                self.list(b']', Self::push_typed_value)?;
            }
        }
        let ty = if is_return { Type::VOID } else { Type::TOKEN };
        Ok(Inst::new(Op::Exotic(kind), ty, self.take_operands(mark), at))
    }

    fn unwind_edge(&mut self) -> Result<()> {
        self.cursor.expect_word("unwind")?;
        if self.cursor.eat_word("to") { self.cursor.expect_word("caller") } else { self.edge() }
    }
}
