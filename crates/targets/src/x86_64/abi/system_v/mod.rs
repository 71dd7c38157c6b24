//! The System V ABI. Beside its own calling convention, a function may ask for one of LLVM's or for Microsoft's.

mod aggregates;
mod arguments;
mod symbols;
mod varargs;

use dagr_dag::{
    AbiFacts, AbiLowering, Callee, Combiner, Part, Parts, Signature, StackGuard, Trampoline, Ty, Usage, Value,
    VarargsState,
};
use dagr_ir::{Convention, FunctionFlags, Global, Intrinsic, Type, Types, ZeroedRegisters};
use dagr_machine::{Frame, Function, Layout, PReg, Reference, RegSet, Restrictions, Symbol, Via};

use super::{interrupt, win64};
use crate::aggregates::Passing;
use crate::lowering::{global_stack_guard, plain_address, start_pointer_va_list};
use crate::target::{Abi, CodeModel, StackRules};
use crate::x86_64::frame::FramePointers;
use crate::x86_64::isa::*;
use crate::x86_64::{fenv, finish, hardening};

pub(crate) struct SystemV;

const STACK: StackRules = StackRules { align: 16, red_zone_bytes: 128 };
/// Where the stack protector's guard is in its segment.
const GUARD_OFFSET: i32 = 40;
const GENERAL: RegSet = RegSet(RegSet::span(RAX, R15).0 & !RegSet::of(&[RSP]).0);
/// No convention but that of interrupts preserves the registers that AVX-512 adds.
const BEFORE_AVX512: RegSet = RegSet(GENERAL.0 | RegSet::span(XMM0, XMM15).0);
const ALLOCATABLE: RegSet = RegSet(BEFORE_AVX512.0 | RegSet::span(XMM16, K7).0);
const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);

/// `movabs $function, %r11`, `movabs $chain, %r10` and `jmp *%r11`. The last halfword overlaps the one before it.
const TRAMPOLINE: Trampoline = Trampoline::Code {
    halfwords: &[(0, 0xbb49), (10, 0xba49), (20, 0xff49), (21, 0xe3ff)],
    function_offset: 2,
    chain_offset: 12,
    flushed_bytes: 0,
};

static FACTS: AbiFacts = AbiFacts {
    allocatable: ALLOCATABLE,
    partly_saved: (RegSet::EMPTY, 0),
    exception_registers: [RAX, RDX],
    tail_call_registers: &hardening::THUNK_REGISTERS,
    call_register: None,
    callers_copy_indirect: false,
    swift_error_register: Some(arguments::SWIFT_ERROR),
    trampoline: TRAMPOLINE,
    patch_point_call_bytes: Some(finish::ABSOLUTE_CALL_BYTES),
    stack_align: STACK.align,
    return_address_offset: -8,
    frame_to_caller: Some(16),
    extended_type: Ty::I32,
    trusts_extension: false,
    extends_i1: false,
    passes_halves_as_floats: true,
    has_short_vectors: false,
    has_i128_lanes: false,
    aligns_byval_by_vectors: false,
    honours_alignstack: false,
    long_double: Type::X86_FP80,
    fp128_libcall_mode: Some("tf"),
    has_half_libcalls: true,
};

impl Abi for SystemV {
    fn pass_aggregates(&self, types: &Types, result: Type, arguments: &[Type]) -> Result<Vec<Passing>, &'static str> {
        aggregates::classify(types, result, arguments)
    }

    fn large_data_threshold(&self, model: CodeModel) -> Option<u64> {
        match model {
            CodeModel::Small | CodeModel::Kernel => Some(u64::MAX),
            CodeModel::Medium => Some(1 << 16),
            CodeModel::Large => Some(0),
            CodeModel::Tiny => None,
        }
    }

    fn has_far_addresses(&self) -> bool {
        true
    }

    fn note_frame_needs(&self, function: &mut Function) {
        // A retpoline pushes, and no call may go through the global offset table.
        function.frame.avoids_red_zone |= function.restrictions.contains(Restrictions::NO_INDIRECT_JUMPS);
        function.libcalls_avoid_plt &= !function.restrictions.contains(Restrictions::NO_INDIRECT_CALLS);
    }

    fn finish(&self, function: &mut Function, layout: &Layout, optimize: bool) -> Option<()> {
        finish::run(function, layout, STACK, optimize)
    }
}

impl AbiLowering for SystemV {
    fn facts(&self) -> &'static AbiFacts {
        &FACTS
    }

    fn callee_saved(&self, convention: Convention) -> Option<RegSet> {
        Some(match convention {
            Convention::C | Convention::FAST | Convention::TAIL | Convention::SYSTEM_V | Convention::SWIFT => {
                CALLEE_SAVED
            }
            Convention::SWIFT_TAIL => CALLEE_SAVED - RegSet::of(&[R13, R14]),
            Convention::COLD => BEFORE_AVX512 - RegSet::of(&[RAX]),
            Convention::PRESERVE_MOST => GENERAL - RegSet::of(&[R11]),
            Convention::PRESERVE_ALL => BEFORE_AVX512 - RegSet::of(&[R11]),
            Convention::PRESERVE_NONE => RegSet::of(&[RBP]),
            Convention::X86_INTERRUPT => ALLOCATABLE,
            Convention::GHC => RegSet::EMPTY,
            Convention::WINDOWS => win64::CALLEE_SAVED,
            _ => return None,
        })
    }

    fn reserved_registers(&self, frame: &Frame) -> RegSet {
        FramePointers::of(frame, STACK).reserved()
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        match signature.convention {
            Convention::WINDOWS => win64::place_arguments(parts, signature),
            Convention::X86_INTERRUPT => interrupt::place_arguments(parts, signature),
            _ => arguments::place_arguments(parts, signature),
        }
    }

    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool {
        arguments::place_results(parts, signature)
    }

    fn add_outgoing_parts(&self, graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
        if usage.signature.convention == Convention::WINDOWS {
            win64::add_outgoing_parts(graph, usage, parts);
        } else if usage.signature.is_variadic {
            // A variadic callee is told how many vector registers hold arguments.
            let count = graph.constant(Ty::I32, usage.float_registers.into());
            parts.push(Part::in_register(count, Ty::I32, RAX));
        }
    }

    fn add_incoming_parts(&self, usage: Usage, parts: &mut Parts, uses_varargs: bool) {
        if usage.signature.convention == Convention::WINDOWS {
            win64::add_incoming_parts(usage, parts, uses_varargs);
        } else if uses_varargs {
            varargs::add_registers(usage, parts);
        }
    }

    fn save_incoming_parts(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        uses_varargs: bool,
    ) -> Option<VarargsState> {
        if usage.signature.convention == Convention::WINDOWS {
            win64::save_incoming_parts(graph, usage, named, added, uses_varargs)
        } else if usage.signature.convention == Convention::X86_INTERRUPT {
            interrupt::find_arguments(graph, named, STACK.align);
            None
        } else if uses_varargs {
            Some(varargs::save_registers(graph, usage, added))
        } else {
            None
        }
    }

    fn va_list_bytes(&self, convention: Convention) -> u32 {
        if convention == Convention::WINDOWS { win64::VA_LIST_BYTES } else { varargs::VA_LIST_BYTES }
    }

    fn supports_va_arg(&self, convention: Convention) -> bool {
        convention != Convention::WINDOWS
    }

    fn va_start(&self, graph: &mut Combiner, state: VarargsState, list: Value) {
        if state.usage.signature.convention == Convention::WINDOWS {
            start_pointer_va_list(graph, state, list);
        } else {
            varargs::va_start(graph, state, list);
        }
    }

    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
        varargs::va_arg(graph, list, part, count)
    }

    fn stack_guard(&self, graph: &mut Combiner) -> Value {
        let guard = graph.options.stack_guard;
        if guard == StackGuard::default() && !graph.options.is_kernel {
            return graph.instruction(GET_STACK_GUARD, &[], &[Ty::I64])[0];
        }
        if guard.is_global {
            return global_stack_guard(graph, graph.options.is_static);
        }
        let address = match guard.symbol {
            Some(symbol) => plain_address(graph, symbol, graph.options.is_static),
            None => graph.constant(Ty::I64, i64::from(guard.offset.unwrap_or(GUARD_OFFSET)) as u64),
        };
        let is_in_gs = guard.register.map_or(graph.options.is_kernel, |register| register == "gs");
        let load = if is_in_gs { LOAD_FROM_SEGMENT_GS_I64 } else { LOAD_FROM_SEGMENT_FS_I64 };
        graph.instruction(load, &[address], &[Ty::I64])[0]
    }

    fn guard_registers(&self) -> Option<&'static [&'static str]> {
        Some(&["fs", "gs"])
    }

    fn optional_attributes(&self) -> FunctionFlags {
        FunctionFlags::CALLS_FENTRY | FunctionFlags::RETURN_THUNK
    }

    fn has_patchable_entries(&self) -> bool {
        true
    }

    fn type_check_register(&self) -> Option<PReg> {
        Some(hardening::TYPE_CHECK_REGISTER)
    }

    fn call_used_registers(&self, kind: ZeroedRegisters) -> Option<RegSet> {
        let arguments = RegSet::of(&arguments::INTEGER_ARGUMENTS) | RegSet::of(&arguments::FLOAT_ARGUMENTS);
        let registers = if kind.only_arguments { arguments } else { ALLOCATABLE - CALLEE_SAVED };
        Some(if kind.only_general { registers & GENERAL } else { registers })
    }

    fn float_environment(&self, graph: &mut Combiner, intrinsic: Intrinsic, state: Value) -> bool {
        fenv::lower_environment(graph, intrinsic, state);
        true
    }

    fn global_address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        symbols::global_address(graph, symbol, global)
    }

    fn far_address(&self, graph: &mut Combiner, symbol: Symbol, is_local: bool) -> Value {
        symbols::far_address(graph, symbol, is_local)
    }

    fn has_far_calls(&self) -> bool {
        true
    }

    fn callee_through_got(&self, graph: &mut Combiner, symbol: Symbol) -> Option<Callee> {
        let entry = Reference::new(symbol, Via::Got);
        let needs_retpoline = graph.function.restrictions.contains(Restrictions::NO_INDIRECT_CALLS);
        Some(if needs_retpoline { Callee::Indirect(graph.got(entry)) } else { Callee::Direct(entry) })
    }
}
