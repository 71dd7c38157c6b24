//! Where arguments go under ELFv2, and under `fastcc`.
//!
//! Every argument has a *home* in the caller's parameter save area, whose first eight words go with r3 to r10. The area
//! exists only if some argument is in it, or the callee is variadic.
//!
//! With `fastcc` each kind of register is filled by itself. Only `byval` arguments and those that find no register take
//! room in the area, and a home says no more than which general register comes next.

use dagr_dag::{Combiner, Op, Part, PartPlace, Parts, Signature, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align, Convention, ParamFlags, Type};
use dagr_machine::{PReg, SlotKind};

use super::frame::HEADER_BYTES;
use super::isa::*;

/// Where the homes of the arguments in registers end.
const REGISTERS_END: u32 = HEADER_BYTES + 64;
/// The place of a float that has run out of registers for floats, and is in a general one.
const IN_WORD: PartPlace = PartPlace::Aside(0);
/// The place of a `byval` argument that general registers hold whole.
const IN_WORDS: PartPlace = PartPlace::Aside(1);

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
fn leading_word(graph: &mut Combiner, part: &Part, home: u32) -> Value {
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
pub(super) fn kind(ty: Ty) -> usize {
    if ty.is_int() { 0 } else { 1 + usize::from(ty == Ty::V128) }
}

fn float_bits(graph: &mut Combiner, float: Value) -> Value {
    let bits = graph.bitcast(float, Ty::holding(graph.ty(float).bits()));
    graph.resize(Op::ZEXT, bits, Ty::I64)
}

/// The alignment of a part's home. The members of an array are packed, and anything else starts a word. LLVM aligns an
/// array that is `byval` to no more than that, whatever it asks for.
fn home_align(part: &Part, is_split: bool) -> u32 {
    if !part.is_element {
        return if part.ty == Ty::V128 { 16 } else { part.align.bytes().max(8) as u32 };
    }
    let own = part.ty.bytes().max(4);
    let align = if is_split && part.source != Type::PPC_FP128 {
        own.max(1 << part.source_bits().div_ceil(8).ilog2())
    } else {
        own
    };
    if (part.member.unwrap_or(0), part.index) == (0, 0) { align.max(8) } else { align }
}

pub(super) fn place(parts: &mut [Part], signature: Signature) -> Usage {
    let is_fast = signature.convention == Convention::FAST && !signature.is_variadic;
    let mut free = [R3.0..R10.0 + 1, F1.0..F13.0 + 1, V2.0..V13.0 + 1];
    let mut end = HEADER_BYTES;
    let mut has_area = signature.is_variadic;
    for index in 0..parts.len() {
        let is_split = parts[index].index == 0 && parts.get(index + 1).is_some_and(|next| next.index == 1);
        let follows_word = index > 0 && parts[index - 1].place == IN_WORD;
        let part = &mut parts[index];
        if part.flags.contains(ParamFlags::NEST) {
            part.place = PartPlace::Register(R11);
            continue;
        }
        let is_by_value = part.flags.contains(ParamFlags::BY_VALUE);
        let takes_next_register = if part.ty.is_int() { is_fast && !is_by_value } else { true };
        let register = if takes_next_register { free[kind(part.ty)].next().map(PReg) } else { None };
        if is_fast && let Some(register) = register {
            (part.home, part.place) = (REGISTERS_END, PartPlace::Register(register));
            continue;
        }
        // An integer cannot share its register with a float.
        let align = home_align(part, is_split).max(if follows_word && part.ty.is_int() { 8 } else { 1 });
        let offset = end.next_multiple_of(align);
        end = offset
            + match part.ty {
                _ if is_by_value => part.bytes.next_multiple_of(8),
                Ty::F32 if part.is_element => 4,
                ty => ty.bytes().max(8),
            };
        part.home = offset;
        if is_fast && is_by_value {
            let words = &mut free[0];
            part.home = HEADER_BYTES + 8 * u32::from(words.start - R3.0);
            words.start += part.bytes.div_ceil(8).min(words.len() as u32) as u8;
        }
        part.place = match register {
            Some(register) => PartPlace::Register(register),
            None if is_by_value && part.bytes > 0 && part.home + part.bytes <= REGISTERS_END => IN_WORDS,
            None if is_by_value || is_fast => PartPlace::Stack(offset),
            None if !part.ty.is_int() && offset < REGISTERS_END => IN_WORD,
            None => word_place(offset),
        };
        // llc's `fastcc` callees may store a `byval` argument in the area even if it came in registers.
        has_area |= matches!(part.place, PartPlace::Stack(_)) || is_fast && is_by_value;
    }
    Usage {
        signature,
        integer_registers: (end - HEADER_BYTES).div_ceil(8),
        stack_bytes: if has_area { end.next_multiple_of(8).max(REGISTERS_END) } else { 0 },
        ..Usage::default()
    }
}

/// A variadic callee may look for a float or a vector in either kind of register, so it goes in both.
pub(super) fn finish_call(graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
    let count = parts.len();
    for index in 0..count {
        let part = parts[index];
        parts.extend(leading_homes(&part).map(|home| word(leading_word(graph, &part, home), home)));
        let is_doubled = usage.signature.is_variadic && matches!(part.place, PartPlace::Register(_));
        if part.ty.is_int() || !is_doubled && part.place != IN_WORD {
            continue;
        }
        if part.home >= REGISTERS_END {
            parts.push(Part { place: PartPlace::Stack(part.home), ..part });
        } else if part.ty == Ty::V128 {
            parts.extend([0, 1].map(|half| word(graph.extract(Ty::I64, part.value, half), part.home + 8 * half)));
        } else {
            let bits = float_bits(graph, part.value);
            let bits = graph.binary_with(Op::SHL, bits, (part.home % 8 * 8).into());
            // Two singles may share a word.
            match parts.iter().position(|other| other.place == word_place(part.home)) {
                None => parts.push(word(bits, part.home & !7)),
                Some(other) if other >= count => parts[other].value = graph.binary(Op::OR, parts[other].value, bits),
                Some(_) => {}
            }
        }
    }
}

pub(super) fn add_arrivals(usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
    let floats = parts.iter().filter(|part| part.place == IN_WORD).map(|part| part.home & !7);
    let mut homes: Vec<_> = parts.iter().flat_map(leading_homes).chain(floats).collect();
    homes.dedup();
    if takes_unnamed {
        homes.extend((HEADER_BYTES + 8 * usage.integer_registers..REGISTERS_END).step_by(8));
    }
    parts.extend(homes.into_iter().map(|home| word(Value::ENTRY, home)));
}

/// Each word goes to memory through the slot that the program knows that memory by.
pub(super) fn save_arrivals(
    graph: &mut Combiner,
    usage: Usage,
    named: &mut [Part],
    added: &[Part],
    takes_unnamed: bool,
) -> Option<VarargsState> {
    let first = HEADER_BYTES + 8 * usage.integer_registers;
    let slot = takes_unnamed.then(|| graph.function.frame.add_slot(SlotKind::Incoming(first as i32), 0, 1));
    for part in named.iter_mut().filter(|part| part.place == IN_WORDS) {
        part.value = graph.new_slot(SlotKind::Local, part.bytes.next_multiple_of(8).into(), part.align.max(Align(3)));
    }
    for part in added {
        for float in named.iter_mut().filter(|it| it.place == IN_WORD && it.home & !7 == part.home) {
            let bits = graph.binary_with(Op::LSHR, part.value, (float.home % 8 * 8).into());
            float.value = graph.reinterpret(bits, float.ty);
        }
        if let Some(owner) = named.iter().find(|owner| (owner.home..owner.home + owner.bytes).contains(&part.home)) {
            graph.store_at(part.value, owner.value, (part.home - owner.home).into(), Access::default());
        } else if let Some(slot) = slot
            && part.home >= first
        {
            let area = graph.slot(slot);
            graph.store_at(part.value, area, (part.home - first).into(), Access::default());
        }
    }
    slot.map(|saved_registers| VarargsState { usage, saved_registers })
}
