//! Calls of the functions that attributes name: in the place of a trap, and for a profiler on entry and on exit.

use dagr_ir::{self as ir, Result};
use dagr_machine::Symbol;

use crate::build::builder::FunctionBuilder;
use crate::{Callee, Op, Part, Parts};

impl FunctionBuilder<'_> {
    /// `args` has the code of `llvm.ubsantrap`, which is passed on.
    pub(super) fn call_trap_function(&mut self, name: u32, args: &[ir::Value]) -> Result<()> {
        let mut parts = Parts::new();
        for &code in args {
            let word_type = self.graph.word_type;
            parts.push(Part::new(self.integer(code, Op::ZEXT, word_type)?, word_type));
        }
        self.call_named(name, parts)
    }

    /// The hooks of `-finstrument-functions` take the function and its return address. The various `mcount` take the
    /// latter, or nothing.
    #[cold]
    pub(in crate::build) fn call_profiler(&mut self, name: u32) -> Result<()> {
        if self.graph.function.frame.is_naked {
            return Ok(());
        }
        let pointer_type = self.graph.pointer_type;
        let mut parts = Parts::new();
        if matches!(self.module.string(name), "__cyg_profile_func_enter" | "__cyg_profile_func_exit") {
            let is_own = |(_, global): &(ir::GlobalId, &ir::Global)| std::ptr::eq(*global, self.function);
            let named = self.module.global_named(&self.function.name).map(|id| (id, &self.module.globals[id]));
            let (id, _) = named.filter(is_own).or_else(|| self.module.globals.iter().find(is_own)).expect("it is one");
            let abi = self.graph.target.abi;
            let own = abi.global_address(&mut self.graph, Symbol::Global(id.as_u32()), self.function);
            parts.push(Part::new(own, pointer_type));
        }
        parts.extend(self.return_address(0).map(|address| Part::new(address, pointer_type)));
        self.call_named(name, parts)
    }

    fn call_named(&mut self, name: u32, parts: Parts) -> Result<()> {
        let symbol = self.symbol_named(name)?;
        let direct = Callee::Direct(self.graph.target.abi.callee(&self.graph, symbol, None));
        let is_static = self.graph.options.is_static;
        let callee = self.graph.calls().far_callee(symbol, is_static).unwrap_or(direct);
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
            return Err(
                self.unsupported("a trap function or a hook that is not declared, and whose name is no identifier,")
            );
        }
        Ok(Symbol::External(number))
    }
}
