//! Lowers the addresses of globals and callees: the table of contents (TOC), and the four models of thread-local
//! storage (TLS).

use dagr_dag::{CalledGlobal, Combiner, Value};
use dagr_ir::{Access, Global, GlobalKind, Linkage, TlsModel};
use dagr_machine::{Reference, Symbol, Via};

use crate::lowering::{plain_address, symbol_via, tls_step};
use crate::powerpc::ppc64::nodes;

pub(super) fn global_address(graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
    if let Some(model) = graph.options.tls_model(global) {
        return thread_local_address(graph, symbol, model);
    }
    // lld cannot put an ifunc in the GOT.
    if let (GlobalKind::IFunc, Symbol::Global(id)) = (&global.kind, symbol) {
        let pointer = symbol_via(graph, Symbol::Pointer(id), Via::Direct);
        return graph.load_constant(graph.pointer_type, pointer, Access::default());
    }
    let is_near_toc = graph.options.is_local(global) && global.is_emitted();
    plain_address(graph, symbol, is_near_toc)
}

fn thread_local_address(graph: &mut Combiner, symbol: Symbol, model: TlsModel) -> Value {
    let (op, via) = match model {
        TlsModel::LocalExec => (nodes::LOCAL_EXEC, Via::ThreadOffset),
        TlsModel::InitialExec => (nodes::INITIAL_EXEC, Via::GotThreadOffset),
        TlsModel::LocalDynamic => (nodes::LOCAL_DYNAMIC, Via::GotThreadBlock),
        TlsModel::GeneralDynamic => (nodes::GENERAL_DYNAMIC, Via::GotThreadIndex),
    };
    let entry = symbol_via(graph, symbol, via);
    let address = tls_step(graph, op, entry);
    if model != TlsModel::LocalDynamic {
        return address;
    }
    let offset = symbol_via(graph, symbol, Via::BlockOffset);
    graph.binary(nodes::BLOCK_OFFSET, address, offset)
}

/// Only a function that is sure to be this module's own is sure to share its TOC.
pub(super) fn callee(graph: &Combiner, symbol: Symbol, global: Option<CalledGlobal>) -> Reference {
    let shares_toc = global.is_some_and(|CalledGlobal { global, shares_subtarget }| {
        shares_subtarget && global.linkage != Linkage::Weak && graph.options.is_local(global)
    });
    Reference::new(symbol, if shares_toc { Via::Direct } else { Via::Plt })
}
