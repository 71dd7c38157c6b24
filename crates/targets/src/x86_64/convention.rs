//! The calling conventions, of which System V's is the usual one, and how code reaches symbols.

use dagr_dag::{
    Callee, Combiner, Constrained, Facts, Graph, Op, Part, Parts, Signature, Target, Ty, Usage, Value, VarargsState,
    WideFloatOp,
};
use dagr_ir::{Access, Align, Convention, Global, Intrinsic, Ordering, TlsModel, Type};
use dagr_machine::{Features, Frame, Reference, RegSet, SlotKind, Symbol, Via};
use smallvec::SmallVec;

use super::arguments::{self, FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};
use super::isa::*;
use super::{X86_64, avx512, constraints, frame, nodes, state, windows};

const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);
const GENERAL: u128 = 0xffff & !RegSet::of(&[RSP]).0;
const VECTORS: u128 = 0xffff << XMM0.0;

/// The area where a variadic function saves its argument registers has the integers first.
const SAVED_INTEGERS: u64 = 8 * INTEGER_ARGUMENTS.len() as u64;
const SAVED_ALL: u64 = SAVED_INTEGERS + 16 * FLOAT_ARGUMENTS.len() as u64;

/// The fields of a `va_list`: two offsets into that area, the next argument on the stack, and the area.
const NEXT_INTEGER: u64 = 0;
const NEXT_FLOAT: u64 = 4;
const NEXT_ON_STACK: u64 = 8;
const SAVED_REGISTERS: u64 = 16;

static FACTS: Facts = Facts {
    isa: &ISA,
    tables: &nodes::TABLES,
    registers: RegSet(GENERAL | VECTORS),
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    tail_call_registers: &[R11, R10, RAX],
    exception_registers: [RAX, RDX],
    call_register: None,
    jumps_to_any_callee: Features(0),
    wide_vectors: Some([HAS_AVX, HAS_AVX2]),
    reads_unaligned: HAS_AVX,
    half_conversions: Some([[FROM_HALVES_F32X4, FROM_HALVES_F32X8], [TO_HALVES_F32X4, TO_HALVES_F32X8]]),
    address_fields: 4,
    max_scale: 8,
    memory_order: dagr_dag::MemoryOrder::Strong,
    extends_truth: false,
    has_short_vectors: false,
    has_quad_lanes: false,
    aligns_copies_by_vectors: false,
    aligns_arguments: false,
    has_builtin_jumps: true,
    partly_saved: (RegSet::EMPTY, 0),
    wide_access: Features(HAS_AVX.0 | HAS_CX16.0),
    stack_align: 16,
    extended: Ty::I32,
    trusts_extension: false,
    long_double: Type::X86_FP80,
    holds_floats_as_doubles: false,
    detects_tininess_after_rounding: true,
    quad_mode: "tf",
    passes_halves_as_floats: true,
    modifiers: "aAbcghHklnpPqtVwx",
    dialect: 0,
    general_bank: &constraints::GENERAL,
    intrinsics: &INTRINSICS,
    frame_to_caller: Some(16),
    va_list_bytes: 24,
    return_address_offset: -8,
};

impl Target for X86_64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn saved_by(&self, convention: Convention) -> Option<RegSet> {
        Some(match convention {
            Convention::C | Convention::FAST | Convention::TAIL | Convention::SYSTEM_V => CALLEE_SAVED,
            Convention::COLD => RegSet(GENERAL | VECTORS) - RegSet::of(&[RAX]),
            Convention::PRESERVE_MOST => RegSet(GENERAL) - RegSet::of(&[R11]),
            Convention::PRESERVE_ALL => RegSet(GENERAL | VECTORS) - RegSet::of(&[R11]),
            Convention::PRESERVE_NONE => RegSet::of(&[RBP]),
            Convention::GHC => RegSet::EMPTY,
            Convention::WINDOWS => CALLEE_SAVED | RegSet::of(&[RSI, RDI]) | RegSet(0x3ff << XMM6.0),
            _ => return None,
        })
    }

    fn reserved(&self, frame: &Frame) -> RegSet {
        frame::Pointers::of(frame).reserved()
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        let mut usage = match signature.convention {
            Convention::WINDOWS => windows::place_arguments(parts, signature),
            _ => arguments::place(parts, signature),
        };
        // A mask, or lanes of a few bits, would be widened to 64 bytes.
        let is_wide = |part: &Part| part.source.is_vector() && (part.source_bits() > 256 || part.source.lanes() == 64);
        if signature.features.includes(HAS_AVX512F) && parts.iter().any(is_wide) {
            usage.unsupported = Some("passing a vector in a register of AVX-512");
        }
        usage
    }

    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool {
        arguments::place_results(parts, signature)
    }

    /// A variadic callee is told how many vector registers hold arguments.
    fn finish_call(&self, graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
        if usage.signature.convention == Convention::WINDOWS {
            windows::finish_call(graph, usage, parts);
        } else if usage.signature.is_variadic {
            parts.push(Part::in_register(graph.constant(Ty::I32, usage.float_registers.into()), Ty::I32, RAX));
        }
    }

    fn put_aside(&self, graph: &mut Combiner, parts: &[Part]) {
        state::put_aside(graph, parts);
    }

    fn take_aside(&self, graph: &mut Combiner, parts: &mut [Part]) {
        state::take_aside(graph, parts);
    }

    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
        if usage.signature.convention == Convention::WINDOWS {
            return windows::add_arrivals(usage, parts, takes_unnamed);
        }
        if !takes_unnamed {
            return;
        }
        let integers = INTEGER_ARGUMENTS[usage.integer_registers as usize..].iter().map(|&it| (Ty::I64, it));
        let floats = FLOAT_ARGUMENTS[usage.float_registers as usize..].iter().map(|&it| (Ty::V128, it));
        parts.extend(integers.chain(floats).map(|(ty, register)| Part::in_register(Value::ENTRY, ty, register)));
    }

    fn save_arrivals(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        named: &mut [Part],
        parts: &[Part],
        takes_unnamed: bool,
    ) -> Option<VarargsState> {
        if usage.signature.convention == Convention::WINDOWS {
            return windows::save_arrivals(graph, usage, named, parts, takes_unnamed);
        }
        let saved_registers = takes_unnamed.then(|| graph.function.frame.add_slot(SlotKind::Local, SAVED_ALL, 16))?;
        let (area, mut offsets) = (graph.slot(saved_registers), first_unnamed(usage));
        for part in parts {
            let offset = &mut offsets[usize::from(!part.ty.is_int())];
            graph.store_at(part.value, area, *offset, Access::default());
            *offset += u64::from(part.ty.bytes());
        }
        Some(VarargsState { usage, saved_registers })
    }

    fn va_start(&self, graph: &mut Combiner, unnamed: VarargsState, list: Value) {
        if unnamed.usage.signature.convention == Convention::WINDOWS {
            let first = graph.slot(unnamed.saved_registers);
            return graph.store(first, list, Access::default());
        }
        let [integer, float] = first_unnamed(unnamed.usage).map(|offset| graph.constant(Ty::I32, offset));
        let stack = graph.new_slot(SlotKind::Incoming(unnamed.usage.stack_bytes as i32), 0, Align(0));
        let saved = graph.slot(unnamed.saved_registers);
        for (field, value) in
            [(NEXT_INTEGER, integer), (NEXT_FLOAT, float), (NEXT_ON_STACK, stack), (SAVED_REGISTERS, saved)]
        {
            graph.store_at(value, list, field, Access::default());
        }
    }

    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
        let size = u64::from(part.bytes().max(8) * count);
        let (field, step, end) =
            if part.is_int() { (NEXT_INTEGER, size, SAVED_INTEGERS) } else { (NEXT_FLOAT, 16, SAVED_ALL) };
        let [offset, stack, saved] = [(Ty::I32, field), (Ty::POINTER, NEXT_ON_STACK), (Ty::POINTER, SAVED_REGISTERS)]
            .map(|(ty, field)| graph.load_at(ty, list, field, Access::default()));
        let is_saved = graph.compare_with(Op::ULE, offset, end - step);
        let wide_offset = graph.resize(Op::ZEXT, offset, Ty::POINTER);
        let (in_area, rounded_up) = (graph.binary(Op::ADD, saved, wide_offset), graph.offset(stack, size as i64 - 1));
        let on_stack = graph.binary_with(Op::AND, rounded_up, size.wrapping_neg());
        let (next_offset, next_stack) = (graph.offset(offset, step as i64), graph.offset(on_stack, size as i64));
        for (field, if_saved, if_not) in [(field, next_offset, offset), (NEXT_ON_STACK, stack, next_stack)] {
            let value = graph.select(is_saved, if_saved, if_not);
            graph.store_at(value, list, field, Access::default());
        }
        graph.select(is_saved, in_area, on_stack)
    }

    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        state::intrinsic(graph, intrinsic, argument)
    }

    fn intrinsic_on_half(&self, name: &str) -> Option<String> {
        avx512::intrinsic_on_half(name)
    }

    fn float_environment(&self, graph: &mut Combiner, intrinsic: Intrinsic, address: Value) -> bool {
        state::float_environment(graph, intrinsic, address);
        true
    }

    fn wide_load(&self, graph: &mut Combiner, address: Value, _: Ordering) -> [Value; 2] {
        let vector = graph.instruction(LOAD_ATOMIC_VECTOR, &[address], &[Ty::V128])[0];
        [0, 1].map(|lane| graph.extract(Ty::I64, vector, lane))
    }

    fn wide_store(&self, graph: &mut Combiner, address: Value, words: [Value; 2], ordering: Ordering) {
        let vector = graph.make(Op::PAIR, Ty::V128, &words);
        graph.instruction(STORE_ATOMIC_VECTOR, &[vector, address], &[]);
        if ordering == Ordering::SeqCst {
            graph.effect(Op::FENCE, Ty::VOID, &[], Access::default());
        }
    }

    fn wide_exchange(&self, graph: &mut Combiner, address: Value, words: [[Value; 2]; 2]) -> Option<[Value; 2]> {
        if !graph.function.features.includes(HAS_CX16) {
            return None;
        }
        graph
            .instruction(CMPXCHG16B, &[words.as_flattened(), &[address]].concat(), &[Ty::I64; 2])
            .first_chunk()
            .copied()
    }

    fn wide_float_op(
        &self,
        graph: &mut Combiner,
        format: Type,
        operation: WideFloatOp,
        words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>> {
        if format == Type::X86_FP80 { state::coprocess(graph, operation, words) } else { None }
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }

    fn address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        let (is_local, via) = (graph.options.is_local(global), |via| Reference::new(symbol, via));
        let Some(model) = graph.options.tls_model(global) else {
            return if is_local { graph.symbol(via(Via::Direct)) } else { graph.got(via(Via::Got)) };
        };
        if model <= TlsModel::LocalDynamic && graph.options.uses_tls_descriptors {
            let descriptor = graph.symbol(via(Via::GotThreadDescriptor));
            let [offset, thread] = [(nodes::ASK_DESCRIPTOR, &[descriptor][..]), (Op::THREAD_POINTER, &[])]
                .map(|(op, operands)| graph.effect(op, Ty::POINTER, operands, Access::default()));
            return graph.binary(Op::ADD, thread, offset);
        }
        if model == TlsModel::LocalDynamic {
            let [index, offset] = [Via::GotThreadBlock, Via::BlockOffset].map(|it| graph.symbol(via(it)));
            let block = graph.effect(nodes::FIND_THREAD_BLOCK, Ty::POINTER, &[index], Access::default());
            return graph.binary(nodes::THREAD_OFFSET, block, offset);
        }
        if model == TlsModel::GeneralDynamic {
            let index = graph.symbol(via(Via::GotThreadIndex));
            return graph.effect(nodes::FIND_THREAD_LOCAL, Ty::POINTER, &[index], Access::default());
        }
        let thread = graph.effect(Op::THREAD_POINTER, Ty::POINTER, &[], Access::default());
        let (op, offset) = match model {
            TlsModel::LocalExec => (nodes::THREAD_OFFSET, graph.symbol(via(Via::ThreadOffset))),
            _ => (Op::ADD, graph.got(via(Via::GotThreadOffset))),
        };
        graph.binary(op, thread, offset)
    }

    fn callee(&self, _: &Graph, symbol: Symbol, _: Option<&Global>) -> Reference {
        Reference::new(symbol, Via::Plt)
    }

    fn callee_through_got(&self, _: &mut Combiner, symbol: Symbol) -> Option<Callee> {
        Some(Callee::Direct(Reference::new(symbol, Via::Got)))
    }
}

/// Where the first unnamed integer and the first unnamed float are among the saved registers.
fn first_unnamed(usage: Usage) -> [u64; 2] {
    [8 * u64::from(usage.integer_registers), SAVED_INTEGERS + 16 * u64::from(usage.float_registers)]
}
