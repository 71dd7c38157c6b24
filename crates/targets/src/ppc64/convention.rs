//! The ELFv2 calling convention, and how code reaches symbols.
//!
//! Every argument has a *home* in the caller's parameter save area, whose first eight words go with r3 to r10. The area
//! exists only if some argument is in it, or the callee is variadic.

use dagr_dag::{
    Constrained, Coprocessed, Facts, Graph, Op, Part, PartPlace, Parts, Signature, Target, Ty, Unnamed, Usage, Value,
};
use dagr_ir::{Access, Align, Convention, Global, Intrinsic, ParamFlags, TlsModel, Type};
use dagr_machine::{Features, Frame, PReg, Reference, RegSet, SlotKind, Symbol, Via};
use smallvec::{SmallVec, smallvec};

use super::frame::{HEADER_BYTES, Pointers};
use super::isa::*;
use super::{Ppc64, constraints, nodes, state};

/// Where the homes of the arguments in registers end.
const REGISTERS_END: u32 = HEADER_BYTES + 64;
const FLOAT_ARGUMENTS: u32 = 13;
const VECTOR_ARGUMENTS: u8 = 12;

const fn span(first: PReg, last: PReg) -> u128 {
    RegSet::span(first, last).0
}

/// The place of a float of an array that has run out of registers for floats, and is in a general one.
const IN_WORD: PartPlace = PartPlace::Aside(0);
pub(super) const SAVED_SCALARS: RegSet = RegSet(span(R14, R31) | span(F14, F31));

static FACTS: Facts = Facts {
    isa: &ISA,
    tables: &nodes::TABLES,
    registers: RegSet(span(R3, R12) | span(R14, V31)),
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    tail_call_registers: &[R12],
    exception_registers: [R3, R4],
    call_register: Some(R12),
    jumps_to_any_callee: HAS_PCREL,
    stack_align: 16,
    extended: Ty::I64,
    wide_vectors: None,
    reads_unaligned: Features(0),
    half_conversions: None,
    address_fields: 3,
    max_scale: 1,
    trusts_extension: true,
    long_double: Type::PPC_FP128,
    quad_mode: "kf",
    passes_halves_as_floats: false,
    modifiers: "acILlnUxXy",
    dialect: 1,
    intrinsics: &INTRINSICS,
    frame_to_caller: None,
    va_list_bytes: 8,
    return_address_offset: 16,
    memory_order: dagr_dag::MemoryOrder::Fenced,
    extends_truth: false,
    has_short_vectors: false,
    has_quad_lanes: true,
    aligns_arguments: false,
    has_builtin_jumps: true,
    partly_saved: (RegSet::EMPTY, 0),
    wide_store: Some(STORE_QUAD),
};

/// Where an integer with this home is passed.
fn word_place(home: u32) -> PartPlace {
    if home < REGISTERS_END {
        PartPlace::Register(PReg(R3.0 + ((home - HEADER_BYTES) / 8) as u8))
    } else {
        PartPlace::Stack(home)
    }
}

fn word(value: Value, home: u32) -> Part {
    Part { home, place: word_place(home), ..Part::new(value, Ty::I64) }
}

/// The homes of the words of a `byval` argument that travel in registers.
fn leading_homes(part: &Part) -> impl Iterator<Item = u32> + use<> {
    (part.home..(part.home + part.bytes).min(REGISTERS_END)).step_by(8)
}

/// The last word may be a part of one, and what lies beyond it must not be read.
fn leading_word(graph: &mut Graph, part: &Part, home: u32) -> Value {
    let offset = home - part.home;
    if offset + 8 <= part.bytes {
        return graph.load_at(Ty::I64, part.value, offset.into(), Access::default());
    }
    let zero = graph.constant(Ty::I64, 0);
    (offset..part.bytes).rfold(zero, |high, offset| {
        let (byte, high) =
            (graph.load_at(Ty::I8, part.value, offset.into(), Access::default()), graph.binary_with(Op::SHL, high, 8));
        let byte = graph.resize(Op::ZEXT, byte, Ty::I64);
        graph.binary(Op::OR, high, byte)
    })
}

/// Which of the general, the floating-point and the vector registers carry it.
fn kind(ty: Ty) -> usize {
    if ty.is_int() { 0 } else { 1 + usize::from(ty == Ty::V128) }
}

fn float_bits(graph: &mut Graph, float: Value) -> Value {
    let bits = graph.bitcast(float, Ty::holding(graph.ty(float).bits()));
    graph.resize(Op::ZEXT, bits, Ty::I64)
}

impl Target for Ppc64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn saved_by(&self, convention: Convention) -> Option<RegSet> {
        match convention {
            Convention::C | Convention::FAST => Some(SAVED_SCALARS | RegSet(span(V20, V31))),
            Convention::COLD => Some(FACTS.registers - RegSet::of(&[R3, R11, R12, F1, V2])),
            _ => None,
        }
    }

    fn reserved(&self, frame: &Frame) -> RegSet {
        Pointers::of(frame).reserved()
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        let (mut usage, mut end, mut vectors, mut has_area) =
            (Usage { signature, ..Usage::default() }, HEADER_BYTES, 0, signature.is_variadic);
        // With `fastcc` each kind of register is filled by itself, and only what is left takes room on the stack.
        let is_packed = signature.convention == Convention::FAST
            && !signature.is_variadic
            && !parts.iter().any(|part| part.flags.contains(ParamFlags::BY_VALUE));
        let mut packed = [R3.0..=R10.0, F1.0..=F13.0, V2.0..=V13.0];
        for part in parts {
            if part.flags.contains(ParamFlags::NEST) {
                part.place = PartPlace::Register(R11);
                continue;
            }
            if is_packed && let Some(register) = packed[kind(part.ty)].next() {
                (part.home, part.place) = (REGISTERS_END, PartPlace::Register(PReg(register)));
                continue;
            }
            // The singles of an array are packed, and anything else starts a word.
            let is_by_value = part.flags.contains(ParamFlags::BY_VALUE);
            let size = if is_by_value { part.bytes } else { part.ty.bytes() };
            let align = match (part.ty, part.member.filter(|_| part.is_element)) {
                (Ty::F32, Some(1..)) => 4,
                (Ty::V128, _) => 16,
                (_, Some(_)) if part.source == Type::I128 && part.index == 0 => 16,
                _ => part.align.bytes().max(8) as u32,
            };
            part.home = HEADER_BYTES + (end - HEADER_BYTES).next_multiple_of(align);
            end = part.home + size;
            part.place = match part.ty {
                _ if is_by_value || is_packed => PartPlace::Stack(part.home),
                Ty::F32 | Ty::F64 if usage.float_registers < FLOAT_ARGUMENTS => {
                    usage.float_registers += 1;
                    PartPlace::Register(PReg(F0.0 + usage.float_registers as u8))
                }
                Ty::V128 if vectors < VECTOR_ARGUMENTS => {
                    vectors += 1;
                    PartPlace::Register(PReg(V1.0 + vectors))
                }
                Ty::F32 | Ty::F64 if part.home < REGISTERS_END => IN_WORD,
                _ => word_place(part.home),
            };
            has_area |= matches!(part.place, PartPlace::Stack(_));
            if align > 16 {
                usage.unsupported = Some("a `byval` argument that is aligned to more than 16 bytes");
            }
        }
        usage.integer_registers = (end - HEADER_BYTES).div_ceil(8);
        usage.stack_bytes = if has_area { end.next_multiple_of(8).max(REGISTERS_END) } else { 0 };
        usage
    }

    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool {
        let is_cold = signature.convention == Convention::COLD;
        let mut registers =
            [(R3, 4), (F1, 8), (V2, 8)].map(|(first, count)| first.0..first.0 + if is_cold { 1 } else { count });
        parts.iter_mut().all(|part| {
            let register = registers[kind(part.ty)].next();
            register.map(|register| part.place = PartPlace::Register(PReg(register))).is_some()
        })
    }

    /// A variadic callee may look for a float or a vector in either kind of register, so it goes in both.
    /// Two singles that share a word go there together, if either must.
    fn finish_call(&self, graph: &mut Graph, usage: Usage, parts: &mut Parts) {
        let (is_variadic, count) = (usage.signature.is_variadic, parts.len());
        for index in 0..count {
            let part = parts[index];
            parts.extend(leading_homes(&part).map(|home| word(leading_word(graph, &part, home), home)));
            match (part.ty, part.place) {
                (_, PartPlace::Stack(_)) => {}
                (Ty::V128, _) if is_variadic => {
                    parts.extend(
                        [0, 1].map(|half| word(graph.extract(Ty::I64, part.value, half), part.home + 8 * half)),
                    );
                }
                (Ty::F32 | Ty::F64, place) if part.home.is_multiple_of(8) => {
                    let second = parts[..count].get(index + 1).copied().filter(|next| next.home == part.home + 4);
                    if is_variadic || !matches!(second.map_or(place, |it| it.place), PartPlace::Register(_)) {
                        let [low, high] = [Some(part), second].map(|it| it.map(|it| float_bits(graph, it.value)));
                        let high = high.map(|high| graph.binary_with(Op::SHL, high, 32));
                        parts.extend(
                            low.into_iter()
                                .chain(high)
                                .reduce(|low, high| graph.binary(Op::OR, low, high))
                                .map(|bits| word(bits, part.home)),
                        );
                    }
                }
                _ => {}
            }
        }
    }

    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
        let unnamed = (HEADER_BYTES + 8 * usage.integer_registers..REGISTERS_END).step_by(8).filter(|_| takes_unnamed);
        let floats = parts.iter().filter(|part| part.place == IN_WORD).map(|part| part.home & !7);
        let mut homes: Vec<_> = parts.iter().flat_map(leading_homes).chain(floats).chain(unnamed).collect();
        homes.dedup();
        parts.extend(homes.into_iter().map(|home| word(Value::ENTRY, home)));
    }

    /// Each goes to its home, through the slot that the program knows that memory by.
    fn save_arrivals(
        &self,
        graph: &mut Graph,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        takes_unnamed: bool,
    ) -> Option<Unnamed> {
        let first = HEADER_BYTES + 8 * usage.integer_registers;
        let slot = takes_unnamed.then(|| graph.function.frame.add_slot(SlotKind::Incoming(first as i32), 0, 1));
        // One that came whole in registers may have no home.
        for part in named.iter_mut().filter(|part| part.bytes > 0 && part.home + part.bytes <= REGISTERS_END) {
            part.value =
                graph.new_slot(SlotKind::Local, part.bytes.next_multiple_of(8).into(), part.align.max(Align(3)));
        }
        for part in added {
            for float in named.iter_mut().filter(|it| it.place == IN_WORD && it.home & !7 == part.home) {
                let bits = graph.binary_with(Op::LSHR, part.value, (float.home % 8 * 8).into());
                float.value = graph.reinterpret(bits, float.ty);
            }
            let owner = named.iter().find(|owner| (owner.home..owner.home + owner.bytes).contains(&part.home));
            let unnamed = || Some((graph.slot(slot.filter(|_| part.home >= first)?), first));
            if let Some((address, start)) = owner.map(|it| (it.value, it.home)).or_else(unnamed) {
                graph.store_at(part.value, address, (part.home - start).into(), Access::default());
            }
        }
        slot.map(|saved_registers| Unnamed { usage, saved_registers })
    }

    fn va_start(&self, graph: &mut Graph, unnamed: Unnamed, list: Value) {
        let first = graph.slot(unnamed.saved_registers);
        graph.store(first, list, Access::default());
    }

    fn va_arg(&self, graph: &mut Graph, list: Value, part: Ty, count: u32) -> Value {
        let (next, step) = (graph.load(Ty::POINTER, list, Access::default()), i64::from(part.bytes().max(8)));
        let rounded_up = graph.offset(next, step - 8);
        let address = graph.binary_with(Op::AND, rounded_up, -step as u64);
        let after = graph.offset(address, step * i64::from(count));
        graph.store(after, list, Access::default());
        address
    }

    fn intrinsic(&self, graph: &mut Graph, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        state::intrinsic(graph, intrinsic, argument)
    }

    fn wide_atomic(&self, graph: &mut Graph, address: Value, exchange: Option<[[Value; 2]; 2]>) -> Option<[Value; 2]> {
        let (opcode, operands) =
            exchange.as_ref().map_or((LOAD_QUAD, &[][..]), |pairs| (COMPARE_EXCHANGE_QUAD, pairs.as_flattened()));
        graph.instruction(opcode, &[operands, &[address]].concat(), &[Ty::I64; 2]).first_chunk().copied()
    }

    fn coprocess(&self, graph: &mut Graph, operation: Coprocessed, words: &[Value]) -> Option<SmallVec<[Value; 2]>> {
        match operation {
            Coprocessed::To(Ty::I32) => Some(smallvec![state::pair_to_word(graph, words)]),
            _ => None,
        }
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }

    fn address(&self, graph: &mut Graph, symbol: Symbol, global: &Global) -> Value {
        let Some(model) = graph.options.tls_model(global) else {
            let is_near = graph.options.is_local(global) && global.is_emitted();
            return if is_near {
                graph.symbol(Reference::new(symbol, Via::Direct))
            } else {
                graph.got(Reference::new(symbol, Via::Got))
            };
        };
        let (op, via) = match model {
            TlsModel::LocalExec => (nodes::LOCAL_EXEC, Via::ThreadOffset),
            TlsModel::InitialExec => (nodes::INITIAL_EXEC, Via::GotThreadOffset),
            TlsModel::LocalDynamic => (nodes::LOCAL_DYNAMIC, Via::GotThreadBlock),
            TlsModel::GeneralDynamic => (nodes::GENERAL_DYNAMIC, Via::GotThreadIndex),
        };
        let entry = graph.symbol(Reference::new(symbol, via));
        let found = graph.effect(op, Ty::POINTER, &[entry], Access::default());
        if model != TlsModel::LocalDynamic {
            return found;
        }
        let offset = graph.symbol(Reference::new(symbol, Via::BlockOffset));
        graph.binary(nodes::BLOCK_OFFSET, found, offset)
    }

    /// Only a function that is sure to be this module's own is sure to share its TOC.
    fn callee(&self, graph: &Graph, symbol: Symbol, global: Option<&Global>) -> Reference {
        let is_own = |it: &Global| it.linkage != dagr_ir::Linkage::Weak;
        Reference::new(
            symbol,
            if global.is_some_and(|it| is_own(it) && graph.options.is_local(it)) { Via::Direct } else { Via::Plt },
        )
    }
}
