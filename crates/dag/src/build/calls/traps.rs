//! Traps that call a function of the user's choice, as `-ftrap-function` asks.

use dagr_ir::{self as ir, Result};
use dagr_machine::Symbol;

use crate::build::builder::FunctionBuilder;
use crate::{Callee, Op, Part, Parts};

impl FunctionBuilder<'_> {
    /// `args` has the code of `llvm.ubsantrap`, which is passed on.
    pub(super) fn call_trap_function(&mut self, name: u32, args: &[ir::Value]) -> Result<()> {
        let symbol = self.symbol_named(name)?;
        let mut parts = Parts::new();
        for &code in args {
            let word_type = self.graph.word_type;
            parts.push(Part::new(self.integer(code, Op::ZEXT, word_type)?, word_type));
        }
        let callee = Callee::Direct(self.graph.target.abi.callee(&self.graph, symbol, None));
        self.graph.calls().call_in_c_convention(callee, parts, &mut []);
        Ok(())
    }

    fn symbol_named(&self, number: u32) -> Result<Symbol> {
        let name = self.module.string(number);
        if let Some(id) = self.module.global_named(name.as_bytes()) {
            return Ok(Symbol::Global(id.as_u32()));
        }
        let is_identifier = !name.starts_with(|first: char| first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        if !is_identifier {
            return Err(self.unsupported("a trap function that is not declared, and whose name is no identifier,"));
        }
        Ok(Symbol::External(number))
    }
}
