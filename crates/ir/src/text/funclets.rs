//! Reads the instructions of Windows' exceptions, which no target here has.

use super::Parser;
use crate::{Exotic, Flags, Inst, Op, Result, Type};

impl Parser<'_, '_> {
    pub(super) fn funclet(&mut self, kind: Exotic, at: u32) -> Result<Inst> {
        let (mark, returns) = (self.stack.len(), matches!(kind, Exotic::CatchRet | Exotic::CleanupRet));
        self.cursor.expect_word(if returns { "from" } else { "within" })?;
        let parent = self.value(Type::TOKEN)?;
        self.stack.push(parent);
        match kind {
            Exotic::CatchSwitch => self.edge_list().and_then(|()| self.unwind_edge())?,
            Exotic::CleanupRet => self.unwind_edge()?,
            Exotic::CatchRet => self.cursor.expect_word("to").and_then(|()| self.edge())?,
            _ => {
                self.cursor.expect(b'[')?;
                self.list(b']', |this| this.typed_value().map(|argument| this.stack.push(argument)))?;
            }
        }
        let ty = if returns { Type::VOID } else { Type::TOKEN };
        Ok(Inst { op: Op::Exotic(kind), flags: Flags::empty(), ty, operands: self.take_operands(mark), at })
    }

    fn unwind_edge(&mut self) -> Result<()> {
        self.cursor.expect_word("unwind")?;
        if self.cursor.eat_word("to") { self.cursor.expect_word("caller") } else { self.edge() }
    }
}
