//! Passes in general registers what is not an integer: the start of a `byval` argument, a float that found no
//! floating-point register, and the floats and vectors of a variadic call. A callee puts those back together, and saves
//! its unnamed arguments in their homes.

use dagr_dag::{Combiner, Op, Part, PartPlace, Parts, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align};
use dagr_machine::SlotKind;

use super::arguments::{BYVAL_IN_GENERAL, FLOAT_IN_GENERAL, REGISTER_HOMES_END, integer_place};
use crate::powerpc::ppc64::frame::HEADER_BYTES;

fn word_part(value: Value, home: u32) -> Part {
    Part { home, place: integer_place(home), ..Part::new(value, Ty::I64) }
}

/// The home of the word that a part is in. Two singles may share one.
fn word_home(part: &Part) -> u32 {
    part.home - part.home % 8
}

/// Where a part starts in that word, in bits.
fn shift_in_word(part: &Part) -> u64 {
    8 * u64::from(part.home % 8)
}

/// The homes of the words of a `byval` argument that travel in registers. Any other part has none.
fn byval_register_homes(part: &Part) -> impl Iterator<Item = u32> + use<> {
    (part.home..(part.home + part.bytes).min(REGISTER_HOMES_END)).step_by(8)
}

fn first_unnamed_home(usage: Usage) -> u32 {
    HEADER_BYTES + 8 * usage.integer_registers
}

pub(super) fn add_outgoing_parts(graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
    let argument_count = parts.len();
    for index in 0..argument_count {
        let part = parts[index];
        for home in byval_register_homes(&part) {
            parts.push(word_part(load_byval_word(graph, &part, home), home));
        }
        // A variadic callee may look for a float or a vector in either kind of register, so it goes in both. So does
        // the single in f13 if the next one shares its word: GCC's callees take both from the general register.
        let shares_word = |next: &Part| next.place == FLOAT_IN_GENERAL && word_home(next) == part.home;
        let is_doubled = matches!(part.place, PartPlace::Register(_))
            && (usage.signature.is_variadic || parts[..argument_count].get(index + 1).is_some_and(shares_word));
        if part.ty.is_int() || !is_doubled && part.place != FLOAT_IN_GENERAL {
            continue;
        }
        if part.home >= REGISTER_HOMES_END {
            parts.push(Part { place: PartPlace::Stack(part.home), ..part });
        } else if part.ty == Ty::V128 {
            for half in 0..2 {
                parts.push(word_part(graph.extract(Ty::I64, part.value, half), part.home + 8 * half));
            }
        } else {
            add_float_bits(graph, &part, parts, argument_count);
        }
    }
}

/// The last word may be a part of one, and what lies beyond it must not be read.
fn load_byval_word(graph: &mut Combiner, part: &Part, home: u32) -> Value {
    let start = home - part.home;
    if start + 8 <= part.bytes {
        return graph.load_at(Ty::I64, part.value, start.into(), Access::default());
    }
    let mut word = graph.constant(Ty::I64, 0);
    for offset in (start..part.bytes).rev() {
        let byte = graph.load_at(Ty::I8, part.value, offset.into(), Access::default());
        let shifted = graph.binary_with(Op::SHL, word, 8);
        let extended = graph.resize(Op::ZEXT, byte, Ty::I64);
        word = graph.binary(Op::OR, shifted, extended);
    }
    word
}

/// Puts a float in the general register of its home. The parts from `first_added` on are no arguments of their own.
fn add_float_bits(graph: &mut Combiner, float: &Part, parts: &mut Parts, first_added: usize) {
    let integer_type = Ty::holding(graph.ty(float.value).bits());
    let bits = graph.bitcast(float.value, integer_type);
    let extended = graph.resize(Op::ZEXT, bits, Ty::I64);
    let shifted = graph.binary_with(Op::SHL, extended, shift_in_word(float));
    match parts.iter().position(|other| other.place == integer_place(float.home)) {
        None => parts.push(word_part(shifted, word_home(float))),
        Some(other) if other >= first_added => parts[other].value = graph.binary(Op::OR, parts[other].value, shifted),
        Some(_) => {}
    }
}

pub(super) fn add_incoming_parts(usage: Usage, parts: &mut Parts, uses_varargs: bool) {
    let float_homes = parts.iter().filter(|part| part.place == FLOAT_IN_GENERAL).map(word_home);
    let mut homes: Vec<_> = parts.iter().flat_map(byval_register_homes).chain(float_homes).collect();
    homes.dedup();
    if uses_varargs {
        homes.extend((first_unnamed_home(usage)..REGISTER_HOMES_END).step_by(8));
    }
    parts.extend(homes.into_iter().map(|home| word_part(Value::ENTRY, home)));
}

/// Each word goes to memory through the slot that the program knows that memory by.
pub(super) fn save_incoming_parts(
    graph: &mut Combiner,
    usage: Usage,
    named: &mut [Part],
    added: &[Part],
    uses_varargs: bool,
) -> Option<VarargsState> {
    let first_unnamed = first_unnamed_home(usage);
    let mut varargs = None;
    if uses_varargs {
        let saved_registers = graph.function.frame.add_slot(SlotKind::Incoming(first_unnamed as i32), 0, 1);
        varargs = Some(VarargsState { usage, saved_registers });
    }
    for part in named.iter_mut().filter(|part| part.place == BYVAL_IN_GENERAL) {
        part.value = graph.new_slot(SlotKind::Local, part.bytes.next_multiple_of(8).into(), part.align.max(Align(3)));
    }
    for word in added {
        for float in named.iter_mut().filter(|part| part.place == FLOAT_IN_GENERAL && word_home(part) == word.home) {
            let bits = graph.binary_with(Op::LSHR, word.value, shift_in_word(float));
            float.value = graph.reinterpret(bits, float.ty);
        }
        if let Some(byval) = named.iter().find(|part| (part.home..part.home + part.bytes).contains(&word.home)) {
            graph.store_at(word.value, byval.value, (word.home - byval.home).into(), Access::default());
        } else if let Some(varargs) = varargs
            && word.home >= first_unnamed
        {
            let area = graph.slot(varargs.saved_registers);
            graph.store_at(word.value, area, (word.home - first_unnamed).into(), Access::default());
        }
    }
    varargs
}
