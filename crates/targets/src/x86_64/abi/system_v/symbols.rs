//! Lowers the addresses of globals: position-independent code, the large code model, and the four models of
//! thread-local storage (TLS).

use dagr_dag::{Combiner, Op, Ty, Value};
use dagr_ir::{Access, Global, TlsModel};
use dagr_machine::{Reference, Symbol, Via};

use crate::lowering::{plain_address, symbol_via, thread_pointer, tls_step, whole_symbol};
use crate::x86_64::nodes;
use crate::x86_64::symbols::GLOBAL_OFFSET_TABLE;

pub(super) fn global_address(graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
    let Some(model) = graph.options.tls_model(global) else {
        let is_local = graph.options.is_local(global);
        return plain_address(graph, symbol, is_local);
    };
    match model {
        TlsModel::GeneralDynamic | TlsModel::LocalDynamic if graph.options.uses_tls_descriptors => {
            let descriptor = symbol_via(graph, symbol, Via::GotThreadDescriptor);
            let offset = tls_step(graph, nodes::ASK_DESCRIPTOR, descriptor);
            let thread = thread_pointer(graph);
            graph.binary(Op::ADD, thread, offset)
        }
        TlsModel::GeneralDynamic => {
            let index = symbol_via(graph, symbol, Via::GotThreadIndex);
            tls_step(graph, nodes::FIND_THREAD_LOCAL, index)
        }
        TlsModel::LocalDynamic => {
            let index = symbol_via(graph, symbol, Via::GotThreadBlock);
            let offset = symbol_via(graph, symbol, Via::BlockOffset);
            let block = tls_step(graph, nodes::FIND_THREAD_BLOCK, index);
            graph.binary(nodes::THREAD_OFFSET, block, offset)
        }
        TlsModel::InitialExec => {
            let thread = thread_pointer(graph);
            let offset = graph.got(Reference::new(symbol, Via::GotThreadOffset));
            graph.binary(Op::ADD, thread, offset)
        }
        TlsModel::LocalExec => {
            let thread = thread_pointer(graph);
            let offset = symbol_via(graph, symbol, Via::ThreadOffset);
            graph.binary(nodes::THREAD_OFFSET, thread, offset)
        }
    }
}

pub(super) fn far_address(graph: &mut Combiner, symbol: Symbol, is_local: bool) -> Value {
    if !is_local {
        let table = whole_symbol(graph, nodes::FAR_RELATIVE, GLOBAL_OFFSET_TABLE, Via::Direct);
        let offset = whole_symbol(graph, nodes::FAR_ABSOLUTE, symbol, Via::Got);
        let entry = graph.binary(Op::ADD, table, offset);
        return graph.load_constant(Ty::I64, entry, Access::default());
    }
    let op = if graph.options.is_static { nodes::FAR_ABSOLUTE } else { nodes::FAR_RELATIVE };
    whole_symbol(graph, op, symbol, Via::Direct)
}
