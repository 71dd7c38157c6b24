//! The AAPCS64 calling convention, and how code reaches symbols.

use dagr_dag::{
    Callee, Combiner, Constrained, Facts, Graph, MemoryOrder, Op, Part, PartPlace, Parts, Signature, Target, Ty, Usage,
    Value, VarargsState, WideFloatOp,
};
use dagr_ir::{Access, Align, Convention, Global, Intrinsic, Ordering, ParamFlags, TlsModel, Type};
use dagr_machine::{Features, Frame, Libcall, Opcode, PReg, Reference, RegSet, SlotKind, Symbol, Via};
use smallvec::SmallVec;

use super::encode::Encoding;
use super::isa::*;
use super::{AArch64, constraints, frame, nodes};

/// How many registers of each kind carry arguments.
const REGISTERS: u32 = 8;
/// In a `va_list`, after the next argument on the stack: the ends of the saved registers of each kind, and then the
/// distances of the next ones from those, which are negative while any are left.
const LIST_ENDS: u64 = 8;
const LIST_DISTANCES: u64 = 24;
/// Where the rounding mode is in the control register. It is one less than C's number.
const ROUNDING_SHIFT: u64 = 22;
/// The bits of the control register that hold rounding, flushing and traps. All are zero by default.
const MODE_BITS: u64 = 0x07ff_bf07;

const HALF_SAVED: RegSet = RegSet::span(V8, V15);
const SAVED: RegSet = RegSet(RegSet::span(X19, X28).0 | HALF_SAVED.0);

static FACTS: Facts = Facts {
    isa: &ISA,
    tables: &nodes::TABLES,
    registers: RegSet(CLASSES[GPR.0 as usize].members.0 | CLASSES[VEC.0 as usize].members.0),
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    // A function's start may be marked to accept a jump through only this register, or x16.
    tail_call_registers: &[X17],
    exception_registers: [X0, X1],
    call_register: None,
    jumps_to_any_callee: Features(0),
    stack_align: 16,
    extended: Ty::I32,
    wide_vectors: None,
    reads_unaligned: Features(0),
    half_conversions: Some([[WIDEN_HALVES; 2], [NARROW_TO_HALVES; 2]]),
    address_fields: 5,
    max_scale: 8,
    trusts_extension: false,
    extends_truth: true,
    long_double: Type::FP128,
    holds_floats_as_doubles: false,
    detects_tininess_after_rounding: false,
    quad_mode: "tf",
    passes_halves_as_floats: true,
    has_short_vectors: true,
    has_quad_lanes: false,
    aligns_copies_by_vectors: false,
    aligns_arguments: true,
    has_builtin_jumps: false,
    partly_saved: (HALF_SAVED, 8),
    modifiers: "wxbhsdqzHacln",
    dialect: 0,
    general_bank: &constraints::GENERAL,
    intrinsics: &INTRINSICS,
    frame_to_caller: Some(16),
    va_list_bytes: 32,
    return_address_offset: -8,
    memory_order: MemoryOrder::InAccesses,
    wide_access: HAS_LSE2,
};

/// Zero for the general registers, and one for the vector registers.
fn kind(ty: Ty) -> usize {
    usize::from(!ty.is_int())
}

fn register(kind: usize, number: u32) -> PReg {
    PReg(32 * kind as u8 + number as u8)
}

/// If the first part starts an array of one type, how many parts that has. They go in registers all together or not at
/// all, unless they are narrow integers.
fn block_length(parts: &[Part]) -> Option<usize> {
    let first = parts[0];
    let position = |part: &Part| (part.member, part.index);
    if !first.is_element || position(&first) != (Some(0), 0) || first.ty.is_int() && first.ty != Ty::I64 {
        return None;
    }
    let length = 1 + parts[1..].iter().take_while(|part| part.is_element && position(part) > (Some(0), 0)).count();
    let plain = |ty: Type| if ty.is_pointer() { Type::I64.with_lanes(ty.lanes()) } else { ty };
    parts[..length].iter().all(|part| plain(part.source) == plain(first.source)).then_some(length)
}

/// How many of a carrier's bytes hold its value.
fn size(part: &Part) -> u32 {
    match part.ty {
        Ty::F32 if part.source.bits() == 16 => 2,
        Ty::V128 if part.source_bits() <= 64 && part.source.lanes() <= 8 => 8,
        ty => ty.bytes(),
    }
}

/// The numbers of the registers of each kind that no named argument has, with where they are saved.
fn unnamed(usage: Usage) -> impl Iterator<Item = (usize, u32, u64)> {
    let floats =
        (usage.float_registers..REGISTERS).map(move |it| (1, it, u64::from(16 * (it - usage.float_registers))));
    let integers =
        (usage.integer_registers..REGISTERS).map(move |it| (0, it, ends(usage)[0] - u64::from(8 * (REGISTERS - it))));
    integers.chain(floats)
}

/// Where the saved registers of each kind end. A pair of general ones is aligned as it is in the registers.
fn ends(usage: Usage) -> [u64; 2] {
    let floats = 16 * (REGISTERS - usage.float_registers);
    [floats + (8 * (REGISTERS - usage.integer_registers)).next_multiple_of(16), floats].map(u64::from)
}

impl Target for AArch64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn saved_by(&self, convention: Convention) -> Option<RegSet> {
        match convention {
            Convention::C | Convention::FAST | Convention::COLD => Some(SAVED),
            Convention::PRESERVE_MOST => Some(SAVED | RegSet::span(X9, X15)),
            _ => None,
        }
    }

    fn reserved(&self, frame: &Frame) -> RegSet {
        frame::reserved(frame)
    }

    fn place_arguments(&self, mut parts: &mut [Part], signature: Signature) -> Usage {
        let (mut next, mut end) = ([0u32; 2], 0u32);
        while !parts.is_empty() {
            let length = block_length(parts);
            let is_block = length.is_some();
            let block = parts.split_off_mut(..length.unwrap_or(1)).expect("it has that many");
            let (first, count) = (block[0], block.len() as u32);
            let (next, is_by_value) = (&mut next[kind(first.ty)], first.flags.contains(ParamFlags::BY_VALUE));
            // With `inreg`, the address of the result is an ordinary argument while x0 or x1 is free.
            let is_ordinary = first.flags.contains(ParamFlags::STRUCT_RETURN | ParamFlags::IN_REGISTER) && *next < 2;
            if first.flags.intersects(ParamFlags::STRUCT_RETURN | ParamFlags::NEST) && !is_ordinary {
                block[0].place = PartPlace::Register(if first.flags.contains(ParamFlags::NEST) { X15 } else { X8 });
                continue;
            }
            // A value of several words starts in an even register, or at 16 bytes.
            let is_long = first.ty == Ty::I64 && first.source_bits() > 64 && first.index == 0;
            if is_long && !is_block {
                *next = next.next_multiple_of(2);
            }
            if !is_by_value && *next + count <= REGISTERS {
                block
                    .iter_mut()
                    .zip(*next..)
                    .for_each(|(part, it)| part.place = PartPlace::Register(register(kind(first.ty), it)));
                *next += count;
                continue;
            }
            *next = if is_by_value { *next } else { REGISTERS };
            let natural = if is_long || is_block && first.source_bits() > 64 { 16 } else { size(&first) };
            let asked = if is_by_value || is_block { first.align.bytes() as u32 } else { 1 };
            end = end.next_multiple_of(
                if asked > 1 { asked.min(if is_by_value { asked } else { 16 }) } else { natural }.max(8),
            );
            for part in block {
                part.bytes = if is_by_value { part.bytes } else { size(part) };
                (part.place, end) = (PartPlace::Stack(end), end + part.bytes.max(is_by_value.into()));
            }
        }
        Usage {
            signature,
            integer_registers: next[0],
            float_registers: next[1],
            stack_bytes: end.next_multiple_of(8),
            ..Usage::default()
        }
    }

    fn place_results(&self, parts: &mut [Part], _: Signature) -> bool {
        let mut numbers = [0..REGISTERS, 0..REGISTERS];
        parts.iter_mut().all(|part| {
            let (kind, place) = (kind(part.ty), &mut part.place);
            numbers[kind].next().map(|number| *place = PartPlace::Register(register(kind, number))).is_some()
        })
    }

    fn finish_call(&self, _: &mut Combiner, _: Usage, _: &mut Parts) {}

    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
        let part =
            |(kind, number, _)| Part::in_register(Value::ENTRY, [Ty::I64, Ty::V128][kind], register(kind, number));
        parts.extend(unnamed(usage).filter(|_| takes_unnamed).map(part));
    }

    fn save_arrivals(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        _: &mut [Part],
        added: &[Part],
        takes_unnamed: bool,
    ) -> Option<VarargsState> {
        let saved_registers =
            takes_unnamed.then(|| graph.function.frame.add_slot(SlotKind::Local, ends(usage)[0], 16))?;
        let area = graph.slot(saved_registers);
        added
            .iter()
            .zip(unnamed(usage))
            .for_each(|(part, it)| graph.store_at(part.value, area, it.2, Access::default()));
        Some(VarargsState { usage, saved_registers })
    }

    fn va_start(&self, graph: &mut Combiner, VarargsState { usage, saved_registers }: VarargsState, list: Value) {
        let stack = graph.new_slot(SlotKind::Incoming(usage.stack_bytes as i32), 0, Align(0));
        graph.store(stack, list, Access::default());
        let (area, sizes) = (
            graph.slot(saved_registers),
            [8 * (REGISTERS - usage.integer_registers), 16 * (REGISTERS - usage.float_registers)],
        );
        for (kind, (end, size)) in (0..).zip(ends(usage).into_iter().zip(sizes)) {
            let (end, distance) = (graph.offset(area, end as i64), graph.constant(Ty::I32, size.wrapping_neg().into()));
            graph.store_at(end, list, LIST_ENDS + 8 * kind, Access::default());
            graph.store_at(distance, list, LIST_DISTANCES + 4 * kind, Access::default());
        }
    }

    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
        let (kind, plain, bytes) = (kind(part) as u64, Access::default(), u64::from(part.bytes().max(8) * count));
        let aligned = |graph: &mut Combiner, place: Value| {
            let beyond = graph.binary_with(Op::ADD, place, bytes.min(16) - 8);
            graph.binary_with(Op::AND, beyond, bytes.min(16).wrapping_neg())
        };
        let (stack, distance) =
            (graph.load(Ty::POINTER, list, plain), graph.load_at(Ty::I32, list, LIST_DISTANCES + 4 * kind, plain));
        let (stack, distance) = ([stack, aligned(graph, stack)], aligned(graph, distance));
        let after = graph.binary_with(Op::ADD, distance, if kind == 1 { 16 * u64::from(count) } else { bytes });
        let (fits, zero) = (graph.compare_with(Op::SLE, after, 0), graph.constant(Ty::I32, 0));
        let (end, distance) =
            (graph.load_at(Ty::POINTER, list, LIST_ENDS + 8 * kind, plain), graph.resize(Op::SEXT, distance, Ty::I64));
        let (saved, stack_after) = (graph.binary(Op::ADD, end, distance), graph.offset(stack[1], bytes as i64));
        let (after, stack_after) = (graph.select(fits, after, zero), graph.select(fits, stack[0], stack_after));
        graph.store_at(after, list, LIST_DISTANCES + 4 * kind, plain);
        graph.store(stack_after, list, plain);
        graph.select(fits, saved, stack[1])
    }

    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        match intrinsic {
            Intrinsic::StackGuard => {
                let guard =
                    graph.got(Reference::new(Symbol::Libcall(const { Libcall::named("__stack_chk_guard") }), Via::Got));
                Some(graph.load(Ty::POINTER, guard, Access { is_volatile: true, ..Access::aligned(Align(3)) }))
            }
            Intrinsic::ReturnAddress => graph.instruction(STRIP_SIGNATURE, &[argument], &[Ty::I64]).pop(),
            Intrinsic::CycleCounter => graph.instruction(READ_COUNTER, &[], &[Ty::I64]).pop(),
            Intrinsic::GetRounding => {
                let control = graph.instruction(GET_FLOAT_CONTROL, &[], &[Ty::I64])[0];
                let mode = graph.binary_with(Op::LSHR, control, ROUNDING_SHIFT);
                let number = graph.binary_with(Op::ADD, mode, 1);
                Some(graph.binary_with(Op::AND, number, 3))
            }
            _ => {
                let (control, number) = (
                    graph.instruction(GET_FLOAT_CONTROL, &[], &[Ty::I64])[0],
                    graph.resize(Op::ZEXT, argument, Ty::I64),
                );
                let steps = [(Op::ADD, 3), (Op::AND, 3), (Op::SHL, ROUNDING_SHIFT)];
                let mode = steps.into_iter().fold(number, |value, (op, bits)| graph.binary_with(op, value, bits));
                let kept = graph.binary_with(Op::AND, control, !(3 << ROUNDING_SHIFT));
                let control = graph.binary(Op::OR, kept, mode);
                graph.instruction(SET_FLOAT_CONTROL, &[control], &[]).pop()
            }
        }
    }

    /// `fenv_t` has 32 bits each of the control and the status register, and `femode_t` only the first.
    fn float_environment(&self, graph: &mut Combiner, intrinsic: Intrinsic, state: Value) -> bool {
        use Intrinsic::*;
        let registers = [(0, GET_FLOAT_CONTROL, SET_FLOAT_CONTROL), (4, GET_FLOAT_STATUS, SET_FLOAT_STATUS)];
        let count = if matches!(intrinsic, GetModes | SetModes | ResetModes) { 1 } else { 2 };
        for &(offset, get, set) in &registers[..count] {
            let new = match intrinsic {
                GetEnvironment | GetModes => {
                    let bits = graph.instruction(get, &[], &[Ty::I64])[0];
                    let word = graph.resize(Op::ZEXT, bits, Ty::I32);
                    graph.store_at(word, state, offset, Access::default());
                    continue;
                }
                SetEnvironment | SetModes => {
                    let word = graph.load_at(Ty::I32, state, offset, Access::default());
                    graph.resize(Op::ZEXT, word, Ty::I64)
                }
                _ if get == GET_FLOAT_STATUS => graph.constant(Ty::I64, 0),
                _ => {
                    let control = graph.instruction(get, &[], &[Ty::I64])[0];
                    graph.binary_with(Op::AND, control, !MODE_BITS)
                }
            };
            graph.instruction(set, &[new], &[]);
        }
        true
    }

    fn wide_load(&self, graph: &mut Combiner, address: Value, ordering: Ordering) -> [Value; 2] {
        if ordering == Ordering::SeqCst {
            // Only a load that acquires is kept after an earlier store that releases.
            graph.load(Ty::I64, address, Access { ordering: Some(ordering), ..Access::aligned(Align(4)) });
        }
        let words = graph.instruction(LOAD_ATOMIC_PAIR, &[address], &[Ty::I64; 2]);
        if ordering >= Ordering::Acquire {
            graph.instruction(LOAD_FENCE, &[], &[]);
        }
        [words[0], words[1]]
    }

    fn wide_store(&self, graph: &mut Combiner, address: Value, words: [Value; 2], ordering: Ordering) {
        if ordering >= Ordering::Release {
            graph.instruction(FENCE, &[], &[]);
        }
        graph.instruction(STORE_ATOMIC_PAIR, &[words[0], words[1], address], &[]);
        if ordering == Ordering::SeqCst {
            graph.instruction(FENCE, &[], &[]);
        }
    }

    fn wide_exchange(&self, graph: &mut Combiner, address: Value, words: [[Value; 2]; 2]) -> Option<[Value; 2]> {
        graph
            .instruction(EXCHANGE_PAIR, &[words.as_flattened(), &[address]].concat(), &[Ty::I64; 4])
            .first_chunk()
            .copied()
    }

    fn wide_float_op(&self, _: &mut Combiner, _: Type, _: WideFloatOp, _: &[Value]) -> Option<SmallVec<[Value; 2]>> {
        None
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }

    fn holds_immediate(&self, opcode: Opcode, number: u64) -> bool {
        Encoding::of(opcode).holds(number)
    }

    fn address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        let via = |via| Reference::new(symbol, via);
        let Some(model) = graph.options.tls_model(global) else {
            if !graph.options.is_local(global) {
                return graph.got(via(Via::Got));
            }
            graph.symbol_aligns.extend(global.align.map(|align| (symbol, align)));
            return graph.symbol(via(Via::Direct));
        };
        let (op, via) = match model {
            TlsModel::LocalExec => (nodes::LOCAL_EXEC, via(Via::ThreadOffset)),
            TlsModel::InitialExec => (nodes::INITIAL_EXEC, via(Via::GotThreadOffset)),
            _ => (nodes::ASK_DESCRIPTOR, via(Via::GotThreadDescriptor)),
        };
        let entry = graph.symbol(via);
        let offset = (op != nodes::LOCAL_EXEC).then(|| graph.effect(op, Ty::POINTER, &[entry], Access::default()));
        let thread = graph.effect(Op::THREAD_POINTER, Ty::POINTER, &[], Access::default());
        offset.map(|offset| graph.binary(Op::ADD, thread, offset)).unwrap_or_else(|| graph.binary(op, thread, entry))
    }

    fn callee(&self, _: &Graph, symbol: Symbol, _: Option<&Global>) -> Reference {
        Reference::new(symbol, Via::Plt)
    }

    fn callee_through_got(&self, graph: &mut Combiner, symbol: Symbol) -> Option<Callee> {
        Some(Callee::Indirect(graph.got(Reference::new(symbol, Via::Got))))
    }
}
