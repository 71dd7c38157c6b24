//! Lowers the addresses of globals and callees, and the four models of thread-local storage (TLS).

use dagr_dag::{CalledGlobal, Combiner, Op, Ty, Value};
use dagr_ir::{Access, Global, Linkage, TlsModel};
use dagr_machine::{Reference, Symbol, Via};

use crate::lowering::{plain_address, symbol_via, tls_step};
use crate::powerpc::ppc32::global_pointer::GLOBAL_OFFSET_TABLE;
use crate::powerpc::ppc32::nodes;

pub(super) fn global_address(graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
    if let Some(model) = graph.options.tls_model(global) {
        return thread_local_address(graph, symbol, model);
    }
    // Position-independent code loads every address from a table. Offsets stay apart, so that all share one entry.
    let is_direct = graph.options.is_static && global.linkage != Linkage::ExternWeak;
    plain_address(graph, symbol, is_direct)
}

fn thread_local_address(graph: &mut Combiner, symbol: Symbol, model: TlsModel) -> Value {
    match model {
        TlsModel::LocalExec => {
            let offset = symbol_via(graph, symbol, Via::ThreadOffset);
            tls_step(graph, nodes::LOCAL_EXEC, offset)
        }
        TlsModel::InitialExec => through_got(graph, nodes::INITIAL_EXEC, symbol, Via::GotThreadOffset),
        TlsModel::GeneralDynamic => through_got(graph, nodes::GENERAL_DYNAMIC, symbol, Via::GotThreadIndex),
        TlsModel::LocalDynamic => {
            let block = through_got(graph, nodes::LOCAL_DYNAMIC, symbol, Via::GotThreadBlock);
            let offset = symbol_via(graph, symbol, Via::BlockOffset);
            graph.binary(nodes::BLOCK_OFFSET, block, offset)
        }
    }
}

/// The entries for thread-locals are in the global offset table, wherever other addresses are.
fn through_got(graph: &mut Combiner, op: Op, symbol: Symbol, via: Via) -> Value {
    let table = symbol_via(graph, GLOBAL_OFFSET_TABLE, Via::Direct);
    let entry = symbol_via(graph, symbol, via);
    graph.effect(op, Ty::I32, &[table, entry], Access::default())
}

/// For static code, the linker adds a PLT entry by itself where it needs one.
pub(super) fn callee(graph: &Combiner, symbol: Symbol, called: Option<CalledGlobal>) -> Reference {
    let is_direct = graph.options.is_static || called.is_some_and(|called| graph.options.is_local(called.global));
    Reference::new(symbol, if is_direct { Via::Direct } else { Via::Plt })
}
