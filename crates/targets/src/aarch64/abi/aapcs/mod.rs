//! Arm's procedure call standard, AAPCS64, as ELF systems have it.

mod aggregates;
mod arguments;
mod symbols;
mod varargs;

use dagr_dag::{
    AbiFacts, AbiLowering, Callee, Combiner, Part, Parts, Signature, Trampoline, Ty, Usage, Value, VarargsState,
};
use dagr_ir::{Convention, FunctionFlags, Global, Intrinsic, Type, Types, ZeroedRegisters};
use dagr_machine::{Frame, Function, Layout, PReg, Reference, RegSet, Symbol, Via};

use crate::aarch64::isa::*;
use crate::aarch64::{fenv, finish, frame};
use crate::aggregates::Passing;
use crate::lowering::{GUARD_ACCESS, global_stack_guard};
use crate::target::{Abi, CodeModel, StackRules};

pub(crate) struct Aapcs;

const STACK: StackRules = StackRules { align: 16, red_zone_bytes: 0 };
/// A callee preserves only the low 64 bits of these.
const SAVED_VECTORS: RegSet = RegSet::span(V8, V15);
const CALLEE_SAVED: RegSet = RegSet(RegSet::span(X19, X28).0 | SAVED_VECTORS.0);

/// `ldr x15, chain`, `ldr x17, function` and `br x17`.
const TRAMPOLINE: Trampoline = Trampoline::Code {
    halfwords: &[(0, 0x008f), (2, 0x5800), (4, 0x00b1), (6, 0x5800), (8, 0x0220), (10, 0xd61f)],
    function_offset: 24,
    chain_offset: 16,
    flushed_bytes: 12,
};

static FACTS: AbiFacts = AbiFacts {
    allocatable: RegSet(CLASSES[GPR.0 as usize].members.0 | CLASSES[VEC.0 as usize].members.0),
    partly_saved: (SAVED_VECTORS, 8),
    exception_registers: [X0, X1],
    // A function's start may be marked to accept a jump through only this register, or x16.
    tail_call_registers: &[X17],
    call_register: None,
    callers_copy_indirect: false,
    swift_error_register: Some(arguments::SWIFT_ERROR),
    trampoline: TRAMPOLINE,
    patch_point_call_bytes: Some(16),
    stack_align: STACK.align,
    return_address_offset: -8,
    frame_to_caller: Some(16),
    extended_type: Ty::I32,
    trusts_extension: false,
    extends_i1: true,
    passes_halves_as_floats: true,
    has_short_vectors: true,
    has_i128_lanes: false,
    aligns_byval_by_vectors: false,
    honours_alignstack: true,
    long_double: Type::FP128,
    fp128_libcall_mode: Some("tf"),
    has_half_libcalls: false,
};

impl Abi for Aapcs {
    fn pass_aggregates(&self, types: &Types, result: Type, arguments: &[Type]) -> Result<Vec<Passing>, &'static str> {
        Ok([result].iter().chain(arguments).map(|&ty| aggregates::classify(types, ty)).collect())
    }

    fn large_data_threshold(&self, model: CodeModel) -> Option<u64> {
        match model {
            CodeModel::Tiny | CodeModel::Small | CodeModel::Large => Some(u64::MAX),
            _ => None,
        }
    }

    fn has_far_addresses(&self) -> bool {
        true
    }

    fn finish(&self, function: &mut Function, layout: &Layout, optimize: bool) -> Option<()> {
        finish::run(function, layout, STACK, optimize)
    }
}

impl AbiLowering for Aapcs {
    fn facts(&self) -> &'static AbiFacts {
        &FACTS
    }

    fn callee_saved(&self, convention: Convention) -> Option<RegSet> {
        match convention {
            Convention::C | Convention::FAST | Convention::COLD | Convention::SWIFT => Some(CALLEE_SAVED),
            Convention::SWIFT_TAIL => Some(CALLEE_SAVED - RegSet::of(&[X20, X22])),
            Convention::GHC => Some(RegSet::EMPTY),
            Convention::PRESERVE_MOST => Some(CALLEE_SAVED | RegSet::span(X9, X15)),
            _ => None,
        }
    }

    fn reserved_registers(&self, frame: &Frame) -> RegSet {
        frame::reserved(frame)
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        match signature.convention {
            Convention::GHC => arguments::place_for_ghc(parts, signature),
            _ => arguments::place_arguments(parts, signature),
        }
    }

    fn place_results(&self, parts: &mut [Part], _: Signature) -> bool {
        arguments::place_results(parts)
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
        let guard = graph.options.stack_guard;
        if guard.register.is_none() {
            return global_stack_guard(graph, guard.is_global && graph.options.is_static);
        }
        let task = graph.instruction(GET_USER_STACK_POINTER, &[], &[Ty::I64])[0];
        let address = graph.offset(task, guard.offset.unwrap_or(0).into());
        graph.load(Ty::I64, address, GUARD_ACCESS)
    }

    fn guard_registers(&self) -> Option<&'static [&'static str]> {
        Some(&["sp_el0"])
    }

    fn optional_attributes(&self) -> FunctionFlags {
        FunctionFlags::SHADOW_CALL_STACK
    }

    fn has_patchable_entries(&self) -> bool {
        true
    }

    fn call_used_registers(&self, kind: ZeroedRegisters) -> Option<RegSet> {
        let (general, vectors) = if kind.only_arguments {
            (RegSet::span(X0, X8), RegSet::span(V0, V7))
        } else {
            (RegSet::span(X0, X17), RegSet::span(V0, V31) - SAVED_VECTORS)
        };
        Some(if kind.only_general { general } else { general | vectors })
    }

    fn float_environment(&self, graph: &mut Combiner, intrinsic: Intrinsic, state: Value) -> bool {
        fenv::lower_environment(graph, intrinsic, state);
        true
    }

    fn global_address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        symbols::global_address(graph, symbol, global)
    }

    fn far_address(&self, graph: &mut Combiner, symbol: Symbol, _: bool) -> Value {
        symbols::far_address(graph, symbol)
    }

    fn type_check_register(&self) -> Option<PReg> {
        Some(finish::TYPE_CHECK_REGISTER)
    }

    fn callee_through_got(&self, graph: &mut Combiner, symbol: Symbol) -> Option<Callee> {
        Some(Callee::Indirect(graph.got(Reference::new(symbol, Via::Got))))
    }
}
