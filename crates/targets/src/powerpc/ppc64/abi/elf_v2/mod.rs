//! The ELFv2 ABI.

mod aggregates;
mod arguments;
mod general_registers;
mod symbols;

use dagr_dag::{
    AbiFacts, AbiLowering, CalledGlobal, Callee, Combiner, Op, Part, Parts, Signature, Trampoline, Ty, Usage, Value,
    VarargsState,
};
use dagr_ir::{Access, Convention, Global, Type, Types};
use dagr_machine::{Features, Frame, Function, Layout, Reference, RegSet, Symbol, Via};

use crate::aggregates::Passing;
use crate::lowering::{GUARD_ACCESS, start_pointer_va_list, thread_pointer};
use crate::powerpc::ppc64::common::frame::FramePointers;
use crate::powerpc::ppc64::finish;
use crate::powerpc::ppc64::frame::{LINK_OFFSET, SAVED_SCALARS, SAVED_SCALARS_BYTES};
use crate::powerpc::ppc64::isa::*;
use crate::target::{Abi, CodeModel, StackRules};

pub(crate) struct ElfV2;

const STACK: StackRules = StackRules { align: 16, red_zone_bytes: SAVED_SCALARS_BYTES };
/// Where the stack protector's guard is, from the thread pointer.
const GUARD_OFFSET: i64 = -0x7010;

static FACTS: AbiFacts = AbiFacts {
    allocatable: RegSet(RegSet::span(R3, R12).0 | RegSet::span(R14, V31).0),
    partly_saved: (RegSet::EMPTY, 0),
    exception_registers: [R3, R4],
    tail_call_registers: &[R12],
    call_register: Some(R12),
    callers_copy_indirect: false,
    swift_error_register: None,
    trampoline: Trampoline::Libcall(48),
    patch_point_call_bytes: None,
    stack_align: STACK.align,
    return_address_offset: LINK_OFFSET as i32,
    frame_to_caller: None,
    extended_type: Ty::I64,
    trusts_extension: true,
    extends_i1: false,
    passes_halves_as_floats: false,
    has_short_vectors: false,
    has_i128_lanes: true,
    aligns_byval_by_vectors: true,
    honours_alignstack: false,
    long_double: Type::PPC_FP128,
    fp128_libcall_mode: Some("kf"),
    has_half_libcalls: false,
};

impl Abi for ElfV2 {
    fn pass_aggregates(&self, types: &Types, result: Type, arguments: &[Type]) -> Result<Vec<Passing>, &'static str> {
        Ok(aggregates::classify(types, result, arguments))
    }

    fn large_data_threshold(&self, model: CodeModel) -> Option<u64> {
        match model {
            CodeModel::Small | CodeModel::Medium => Some(u64::MAX),
            CodeModel::Large => Some(0),
            _ => None,
        }
    }

    fn finish(&self, function: &mut Function, layout: &Layout, _: bool) -> Option<()> {
        finish::run(function, layout, STACK)
    }
}

impl AbiLowering for ElfV2 {
    fn facts(&self) -> &'static AbiFacts {
        &FACTS
    }

    fn callee_saved(&self, convention: Convention) -> Option<RegSet> {
        match convention {
            Convention::C | Convention::FAST => Some(SAVED_SCALARS | RegSet::span(V20, V31)),
            Convention::COLD => Some(FACTS.allocatable - RegSet::of(&[R3, R11, R12, F1, V2])),
            _ => None,
        }
    }

    fn reserved_registers(&self, frame: &Frame) -> RegSet {
        FramePointers::of(frame, STACK).reserved()
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        arguments::place_arguments(parts, signature)
    }

    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool {
        arguments::place_results(parts, signature)
    }

    fn add_outgoing_parts(&self, graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
        general_registers::add_outgoing_parts(graph, usage, parts);
    }

    fn add_incoming_parts(&self, usage: Usage, parts: &mut Parts, uses_varargs: bool) {
        general_registers::add_incoming_parts(usage, parts, uses_varargs);
    }

    fn save_incoming_parts(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        uses_varargs: bool,
    ) -> Option<VarargsState> {
        general_registers::save_incoming_parts(graph, usage, named, added, uses_varargs)
    }

    /// A `va_list` is a pointer into the parameter save area.
    fn va_list_bytes(&self, _: Convention) -> u32 {
        8
    }

    fn va_start(&self, graph: &mut Combiner, state: VarargsState, list: Value) {
        start_pointer_va_list(graph, state, list);
    }

    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
        let part_bytes = i64::from(part.bytes().max(8));
        let next = graph.load(graph.pointer_type, list, Access::default());
        let rounded_up = graph.offset(next, part_bytes - 8);
        let address = graph.binary_with(Op::AND, rounded_up, -part_bytes as u64);
        let after = graph.offset(address, part_bytes * i64::from(count));
        graph.store(after, list, Access::default());
        address
    }

    fn stack_guard(&self, graph: &mut Combiner) -> Value {
        let thread = thread_pointer(graph);
        graph.load_at(graph.pointer_type, thread, GUARD_OFFSET as u64, GUARD_ACCESS)
    }

    fn global_address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        symbols::global_address(graph, symbol, global)
    }

    fn callee(&self, graph: &Combiner, symbol: Symbol, global: Option<CalledGlobal>) -> Reference {
        symbols::callee(graph, symbol, global)
    }

    /// The TOC pointer must be restored after a callee that may not share it.
    fn can_tail_call(&self, features: Features, callee: Callee) -> bool {
        features.includes(HAS_PCREL) || matches!(callee, Callee::Direct(Reference { via: Via::Direct, .. }))
    }
}
