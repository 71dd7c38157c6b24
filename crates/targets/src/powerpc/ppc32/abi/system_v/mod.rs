//! The System V ABI, as Linux has it.

mod aggregates;
mod arguments;
mod symbols;
mod varargs;

use dagr_dag::{
    AbiFacts, AbiLowering, CalledGlobal, Callee, Combiner, Options, Part, Parts, Signature, Trampoline, Ty, Usage,
    Value, VarargsState,
};
use dagr_ir::{Convention, Global, Module, Type, Types};
use dagr_machine::{Features, Frame, Function, Layout, Reference, RegSet, Symbol, Via};

use crate::aggregates::Passing;
use crate::lowering::{GUARD_ACCESS, thread_pointer};
use crate::powerpc::ppc32::isa::*;
use crate::powerpc::ppc32::{finish, frame, global_pointer};
use crate::target::{Abi, CodeModel, RelocationModel, StackRules};

pub(crate) struct SystemV;

const STACK: StackRules = StackRules { align: 16, red_zone_bytes: 0 };
/// Where the stack protector's guard is, from the thread pointer.
const GUARD_OFFSET: i64 = -0x7008;

static FACTS: AbiFacts = AbiFacts {
    allocatable: RegSet(RegSet::span(R3, R12).0 | RegSet::span(R14, F31).0),
    partly_saved: (RegSet::EMPTY, 0),
    exception_registers: [R3, R4],
    tail_call_registers: &[R12],
    call_register: None,
    callers_copy_indirect: true,
    swift_error_register: None,
    trampoline: Trampoline::Libcall(40),
    patch_point_call_bytes: None,
    stack_align: STACK.align,
    return_address_offset: frame::LINK_OFFSET,
    frame_to_caller: None,
    extended_type: Ty::I32,
    trusts_extension: true,
    extends_i1: false,
    passes_halves_as_floats: false,
    has_short_vectors: false,
    has_i128_lanes: false,
    aligns_byval_by_vectors: false,
    honours_alignstack: false,
    long_double: Type::PPC_FP128,
    // libgcc's functions take it in vector registers.
    fp128_libcall_mode: None,
    has_half_libcalls: false,
};

impl Abi for SystemV {
    fn pass_aggregates(&self, _: &Types, result: Type, arguments: &[Type]) -> Result<Vec<Passing>, &'static str> {
        Ok(aggregates::classify(result, arguments))
    }

    /// Every address is within reach.
    fn large_data_threshold(&self, model: CodeModel) -> Option<u64> {
        match model {
            CodeModel::Small | CodeModel::Medium | CodeModel::Large => Some(u64::MAX),
            CodeModel::Tiny | CodeModel::Kernel => None,
        }
    }

    fn module_features(&self, module: &Module, model: RelocationModel) -> Features {
        global_pointer::module_features(module, model)
    }

    fn note_frame_needs(&self, function: &mut Function) {
        function.frame.has_global_pointer = global_pointer::is_needed(function);
    }

    fn finish(&self, function: &mut Function, layout: &Layout, _: bool) -> Option<()> {
        finish::run(function, layout, STACK)
    }
}

impl AbiLowering for SystemV {
    fn facts(&self) -> &'static AbiFacts {
        &FACTS
    }

    fn callee_saved(&self, convention: Convention) -> Option<RegSet> {
        match convention {
            Convention::C | Convention::FAST => Some(RegSet::span(R14, R31) | RegSet::span(F14, F31)),
            Convention::COLD => Some(FACTS.allocatable - RegSet::of(&[R3, R11, R12, F1])),
            _ => None,
        }
    }

    fn reserved_registers(&self, frame: &Frame) -> RegSet {
        frame::reserved_registers(frame, STACK)
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        arguments::place_arguments(parts, signature)
    }

    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool {
        arguments::place_results(parts, signature)
    }

    fn add_outgoing_parts(&self, _: &mut Combiner, usage: Usage, parts: &mut Parts) {
        if usage.signature.is_variadic {
            parts.push(varargs::float_notice(usage));
        }
    }

    fn add_incoming_parts(&self, usage: Usage, parts: &mut Parts, uses_varargs: bool) {
        if uses_varargs {
            varargs::add_registers(usage, parts);
        }
    }

    fn save_incoming_parts(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        _: &mut [Part],
        added: &[Part],
        uses_varargs: bool,
    ) -> Option<VarargsState> {
        if uses_varargs { Some(varargs::save_registers(graph, usage, added)) } else { None }
    }

    fn va_list_bytes(&self, _: Convention) -> u32 {
        varargs::VA_LIST_BYTES
    }

    fn va_start(&self, graph: &mut Combiner, state: VarargsState, list: Value) {
        varargs::va_start(graph, state, list);
    }

    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
        varargs::va_arg(graph, list, part, count)
    }

    fn stack_guard(&self, graph: &mut Combiner) -> Value {
        let thread = thread_pointer(graph);
        let address = graph.offset(thread, GUARD_OFFSET);
        graph.load(Ty::I32, address, GUARD_ACCESS)
    }

    fn global_address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        symbols::global_address(graph, symbol, global)
    }

    fn callee(&self, graph: &Combiner, symbol: Symbol, global: Option<CalledGlobal>) -> Reference {
        symbols::callee(graph, symbol, global)
    }

    /// The epilogue gives the global pointer back to the caller.
    fn can_tail_call(&self, features: Features, callee: Callee) -> bool {
        !matches!(callee, Callee::Direct(callee) if global_pointer::is_read_by_call(features, callee))
    }

    /// llc makes none here, and the back chain leads to every caller, so programs that look at frames count on finding
    /// them all.
    fn allows_sibling_calls(&self, options: Options) -> bool {
        !options.inspects_frames
    }

    fn callee_through_got(&self, graph: &mut Combiner, symbol: Symbol) -> Option<Callee> {
        if graph.options.is_static { None } else { Some(Callee::Indirect(graph.got(Reference::new(symbol, Via::Got)))) }
    }
}
