//! The pieces of custom lowering that several targets share.

use dagr_dag::{Combiner, Op, Ty, Value, VarargsState};
use dagr_ir::{Access, Align};
use dagr_machine::{Libcall, Opcode, Reference, Symbol, Via};

/// The stack protector's guard is loaded again for the check, so that no copy of it is left on the stack.
pub(crate) const GUARD_ACCESS: Access =
    Access { align: Align(3), ordering: None, is_volatile: true, is_single_thread: false };

pub(crate) fn thread_pointer(graph: &mut Combiner) -> Value {
    graph.effect(Op::THREAD_POINTER, graph.pointer_type, &[], Access::default())
}

/// A node for a symbol, as one kind of relocation sees it.
pub(crate) fn symbol_via(graph: &mut Combiner, symbol: Symbol, via: Via) -> Value {
    graph.symbol(Reference::new(symbol, via))
}

/// A node of a target's own that finds all 64 bits of what a relocation gives for a symbol.
pub(crate) fn whole_symbol(graph: &mut Combiner, op: Op, symbol: Symbol, via: Via) -> Value {
    let symbol = symbol_via(graph, symbol, via);
    graph.unary(op, symbol)
}

/// The address of a symbol that is not thread-local: directly, or from the global offset table.
pub(crate) fn plain_address(graph: &mut Combiner, symbol: Symbol, is_direct: bool) -> Value {
    if graph.options.is_far {
        let abi = graph.target.abi;
        return abi.far_address(graph, symbol, is_direct);
    }
    if is_direct { symbol_via(graph, symbol, Via::Direct) } else { graph.got(Reference::new(symbol, Via::Got)) }
}

/// Loads the stack protector's guard from the variable `__stack_chk_guard`.
pub(crate) fn global_stack_guard(graph: &mut Combiner, is_direct: bool) -> Value {
    let address = plain_address(graph, Symbol::Libcall(const { Libcall::named("__stack_chk_guard") }), is_direct);
    graph.load(graph.pointer_type, address, GUARD_ACCESS)
}

pub(crate) fn stack_pointer(graph: &mut Combiner) -> Value {
    graph.effect(Op::STACK_POINTER, graph.pointer_type, &[], Access::default())
}

/// The function then keeps one.
pub(crate) fn frame_pointer(graph: &mut Combiner) -> Value {
    graph.function.frame.keeps_frame_pointer = true;
    graph.effect(Op::FRAME_ADDRESS, graph.pointer_type, &[], Access::default())
}

/// One step of reaching a thread-local variable, which finds an address or an offset from a symbol's node.
pub(crate) fn tls_step(graph: &mut Combiner, op: Op, entry: Value) -> Value {
    graph.effect(op, graph.pointer_type, &[entry], Access::default())
}

/// `va_start`, where a `va_list` is only a pointer and the registers are saved just below the arguments on the stack.
pub(crate) fn start_pointer_va_list(graph: &mut Combiner, varargs: VarargsState, list: Value) {
    let first = graph.slot(varargs.saved_registers);
    graph.store(first, list, Access::default());
}

/// A compare-and-swap of two words, with an instruction that takes the expected words, the new ones and the address.
/// Its first results are the old words, and any others are its scratch registers.
pub(crate) fn compare_exchange_pair(
    graph: &mut Combiner,
    opcode: Opcode,
    address: Value,
    [expected, new]: [[Value; 2]; 2],
    result_types: &[Ty],
) -> [Value; 2] {
    let results = graph.instruction(opcode, &[expected[0], expected[1], new[0], new[1], address], result_types);
    [results[0], results[1]]
}
