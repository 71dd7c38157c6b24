//! Trampolines: code that is made at run time, and calls a nested function with its static chain.

use dagr_ir::{self as ir, Access, Result};
use dagr_machine::Libcall;

use crate::build::builder::FunctionBuilder;
use crate::{Trampoline, Ty, Value};

impl FunctionBuilder<'_> {
    pub(super) fn init_trampoline(&mut self, memory: Value, function: ir::Value, chain: ir::Value) -> Result<()> {
        let function = self.node(function)?;
        let chain = self.node(chain)?;
        let graph = &mut self.graph;
        graph.function.makes_trampolines = true;
        match graph.abi_facts.trampoline {
            Trampoline::Code { halfwords, function_offset, chain_offset, flushed_bytes } => {
                for &(offset, bits) in halfwords {
                    let halfword = graph.constant(Ty::I16, bits.into());
                    graph.store_at(halfword, memory, offset, Access::default());
                }
                graph.store_at(function, memory, function_offset, Access::default());
                graph.store_at(chain, memory, chain_offset, Access::default());
                if flushed_bytes != 0 {
                    let end = graph.offset(memory, flushed_bytes as i64);
                    graph.calls().libcall(const { Libcall::named("__clear_cache") }, &[memory, end]);
                }
            }
            Trampoline::Libcall(size) => {
                let size = graph.constant(graph.word_type, size);
                graph.calls().libcall(const { Libcall::named("__trampoline_setup") }, &[memory, size, function, chain]);
            }
        }
        Ok(())
    }
}
