//! Lowers the addresses of globals: position-independent code, and thread-local storage (TLS). Both dynamic models of
//! TLS use descriptors.

use dagr_dag::{Combiner, Op, Value};
use dagr_ir::{Global, TlsModel};
use dagr_machine::{Reference, Symbol, Via};

use crate::aarch64::nodes;
use crate::lowering::{plain_address, symbol_via, thread_pointer, tls_step, whole_symbol};

pub(super) fn global_address(graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
    let Some(model) = graph.options.tls_model(global) else {
        let is_local = graph.options.is_local(global);
        // An access can take the low bits of the address as its offset only if the symbol is aligned.
        if is_local && let Some(align) = global.align {
            graph.symbol_aligns.insert(symbol, align);
        }
        return plain_address(graph, symbol, is_local);
    };
    let (find_offset, via) = match model {
        TlsModel::GeneralDynamic | TlsModel::LocalDynamic => (nodes::ASK_DESCRIPTOR, Via::GotThreadDescriptor),
        TlsModel::InitialExec => (nodes::INITIAL_EXEC, Via::GotThreadOffset),
        TlsModel::LocalExec => {
            let offset = symbol_via(graph, symbol, Via::ThreadOffset);
            let thread = thread_pointer(graph);
            return graph.binary(nodes::LOCAL_EXEC, thread, offset);
        }
    };
    let entry = symbol_via(graph, symbol, via);
    let offset = tls_step(graph, find_offset, entry);
    let thread = thread_pointer(graph);
    graph.binary(Op::ADD, thread, offset)
}

/// The ABI has no relocations for position-independent code at any distance, so that relies on reaching its table.
pub(super) fn far_address(graph: &mut Combiner, symbol: Symbol) -> Value {
    if graph.options.is_static {
        whole_symbol(graph, nodes::FAR_ABSOLUTE, symbol, Via::Direct)
    } else {
        graph.got(Reference::new(symbol, Via::Got))
    }
}
