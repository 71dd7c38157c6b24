//! The ELFv2 calling convention, and how code reaches symbols.
//!
//! Every argument has a *home* in the caller's parameter save area, whose first eight words go with r3 to r10. The area
//! exists only if some argument is in it, or the callee is variadic.

use dagr_dag::{Facts, Graph, Op, Part, PartPlace, Parts, Target, Ty, Unnamed, Usage, Value};
use dagr_ir::{Access, Align, Global, ParamFlags, Rmw, TlsModel};
use dagr_machine::{Features, PReg, Reference, RegSet, SlotKind, Symbol, Via};

use super::frame::HEADER_BYTES;
use super::isa::*;
use super::{Ppc64, nodes};

/// Where the homes of the arguments in registers end.
const REGISTERS_END: u32 = HEADER_BYTES + 64;
const FLOAT_ARGUMENTS: u32 = 13;
const VECTOR_ARGUMENTS: u8 = 12;

const fn span(first: PReg, last: PReg) -> u128 {
    (2 << last.0) - (1 << first.0)
}

static FACTS: Facts = Facts {
    isa: &ISA,
    tables: &nodes::TABLES,
    callee_saved: RegSet(span(R14, R31) | span(F14, F31)),
    call_clobbers: RegSet(span(R3, R12) | span(F0, F13) | span(V0, V19)),
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    tail_call_register: R12,
    call_register: Some(R12),
    jumps_to_any_callee: false,
    stack_align: 16,
    extended: Ty::I64,
    widest_copy: Ty::I64,
    wide_vectors: Features(0),
    va_list_bytes: 8,
    return_address_offset: 16,
    is_strongly_ordered: false,
    has_atomic: |op, is_used| match op {
        Rmw::Xchg | Rmw::Add | Rmw::Sub => true,
        Rmw::And | Rmw::Or | Rmw::Xor => !is_used,
        _ => false,
    },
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

impl Target for Ppc64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn place_arguments(&self, parts: &mut [Part], is_variadic: bool) -> Usage {
        let (mut usage, mut end, mut vectors, mut has_area) = (Usage::default(), HEADER_BYTES, 0, is_variadic);
        for part in parts {
            if part.flags.contains(ParamFlags::NEST) {
                part.place = PartPlace::Register(R11);
                continue;
            }
            // The singles of an array are packed, and anything else starts a word.
            let is_by_value = part.flags.contains(ParamFlags::BY_VALUE);
            let size = if is_by_value { part.bytes } else { part.ty.bytes() };
            let align = match (part.ty, part.member) {
                (Ty::F32, Some(1..)) => 4,
                (Ty::V128, _) => 16,
                (_, Some(_)) if part.group == 2 => 16,
                _ => part.align.bytes().max(8) as u32,
            };
            part.home = HEADER_BYTES + (end - HEADER_BYTES).next_multiple_of(align);
            end = part.home + size;
            part.place = match part.ty {
                _ if is_by_value => PartPlace::Stack(part.home),
                Ty::F32 | Ty::F64 if usage.float_registers < FLOAT_ARGUMENTS => {
                    usage.float_registers += 1;
                    PartPlace::Register(PReg(F0.0 + usage.float_registers as u8))
                }
                Ty::V128 if vectors < VECTOR_ARGUMENTS => {
                    vectors += 1;
                    PartPlace::Register(PReg(V1.0 + vectors))
                }
                _ => word_place(part.home),
            };
            has_area |= matches!(part.place, PartPlace::Stack(_));
            if align > 16 {
                usage.unsupported = Some("a `byval` argument that is aligned to more than 16 bytes");
            } else if !part.ty.is_int() && part.place == word_place(part.home) && part.home < REGISTERS_END {
                usage.unsupported = Some("passing arrays of more than 13 floats in general registers");
            }
        }
        usage.integer_registers = (end - HEADER_BYTES).div_ceil(8);
        usage.stack_bytes = if has_area { end.next_multiple_of(8).max(REGISTERS_END) } else { 0 };
        usage
    }

    fn place_results(&self, parts: &mut [Part]) -> bool {
        let mut registers = [R3.0..=R6.0, F1.0..=F8.0, V2.0..=V9.0];
        parts.iter_mut().all(|part| {
            let register = registers[if part.ty.is_int() { 0 } else { 1 + usize::from(part.ty == Ty::V128) }].next();
            register.map(|register| part.place = PartPlace::Register(PReg(register))).is_some()
        })
    }

    /// A variadic callee may look for a float or a vector in either kind of register, so it goes in both.
    fn finish_call(&self, graph: &mut Graph, _: Usage, parts: &mut Parts, is_variadic: bool) {
        for index in 0..parts.len() {
            let part = parts[index];
            parts.extend(leading_homes(&part).map(|home| word(leading_word(graph, &part, home), home)));
            match (part.ty, part.place) {
                (_, PartPlace::Stack(_)) => {}
                (Ty::V128, _) if is_variadic => {
                    let halves = [(Op::LOW_WORD, part.home), (Op::HIGH_WORD, part.home + 8)];
                    parts.extend(halves.map(|(op, home)| word(graph.make(op, Ty::I64, &[part.value]), home)));
                }
                (Ty::F32 | Ty::F64, _) if is_variadic => {
                    let bits = graph.bitcast(part.value, Ty::holding(part.ty.bits()));
                    let bits = graph.resize(Op::ZEXT, bits, Ty::I64);
                    match parts.last_mut().filter(|_| !part.home.is_multiple_of(8)) {
                        Some(low) => {
                            let high = graph.binary_with(Op::SHL, bits, 32);
                            low.value = graph.binary(Op::OR, low.value, high);
                        }
                        None => parts.push(word(bits, part.home)),
                    }
                }
                _ => {}
            }
        }
    }

    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
        let unnamed = (HEADER_BYTES + 8 * usage.integer_registers..REGISTERS_END).step_by(8).filter(|_| takes_unnamed);
        let homes: Vec<_> = parts.iter().flat_map(leading_homes).chain(unnamed).collect();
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
            let owner = named.iter().find(|owner| (owner.home..owner.home + owner.bytes).contains(&part.home));
            let (address, start) = owner.map(|it| (it.value, it.home)).or_else(|| Some((graph.slot(slot?), first)))?;
            graph.store_at(part.value, address, (part.home - start).into(), Access::default());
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

    fn copy_argument(&self, graph: &mut Graph, to: Value, from: Value, bytes: u32) {
        let count = graph.constant(Ty::I64, bytes.into());
        graph.effect(nodes::COPY_BYTES, Ty::VOID, &[to, from, count], Access::default());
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
            _ => (nodes::GENERAL_DYNAMIC, Via::GotThreadIndex),
        };
        let symbol = graph.symbol(Reference::new(symbol, via));
        graph.effect(op, Ty::POINTER, &[symbol], Access::default())
    }

    /// Only a function that is sure to be this module's own is sure to share its TOC.
    fn callee(&self, graph: &Graph, symbol: Symbol, global: Option<&Global>) -> Reference {
        let is_own = |it: &Global| it.function().is_some() && it.is_emitted() && it.linkage != dagr_ir::Linkage::Weak;
        Reference::new(
            symbol,
            if global.is_some_and(|it| is_own(it) && graph.options.is_local(it)) { Via::Direct } else { Via::Plt },
        )
    }
}
