//! Microsoft's x64 calling convention, `win64cc`. Each argument has one word on the stack, its *home*, and the first
//! four have a register as well.

use dagr_dag::{Combiner, Part, PartPlace, Parts, Signature, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align, ParamFlags, Type};
use dagr_machine::{PReg, RegSet, SlotKind};

use crate::x86_64::isa::*;

pub(super) const CALLEE_SAVED: RegSet =
    RegSet(RegSet::of(&[RBX, RBP, RSI, RDI, R12, R13, R14, R15]).0 | RegSet::span(XMM6, XMM15).0);
/// A `va_list` is a pointer to the next home.
pub(super) const VA_LIST_BYTES: u32 = 8;

const INTEGER_ARGUMENTS: [PReg; 4] = [RCX, RDX, R8, R9];
const FLOAT_ARGUMENTS: [PReg; 4] = [XMM0, XMM1, XMM2, XMM3];
const HOME_BYTES: u32 = 8;
/// The shadow space: the homes of the arguments in registers, which the caller always allocates.
const SHADOW_BYTES: u32 = 4 * HOME_BYTES;
/// The place of a vector or an `x86_fp80`, whose address is what is passed. The latter's second word has the same home.
const BY_ADDRESS: PartPlace = PartPlace::Custom(u8::MAX);
const SECOND_WORD: PartPlace = PartPlace::Custom(u8::MAX - 1);

fn place_for_home(registers: &[PReg], home: u32) -> PartPlace {
    match registers.get((home / HOME_BYTES) as usize) {
        Some(&register) => PartPlace::Register(register),
        None => PartPlace::Stack(home),
    }
}

fn integer_part(value: Value, home: u32) -> Part {
    Part { home, place: place_for_home(&INTEGER_ARGUMENTS, home), ..Part::new(value, Ty::I64) }
}

/// [`Usage::integer_registers`] counts the homes.
pub(super) fn place_arguments(parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    for part in parts {
        if part.flags.contains(ParamFlags::NEST) {
            part.place = PartPlace::Register(R10);
            continue;
        }
        let is_x87 = part.source.scalar() == Type::X86_FP80;
        if is_x87 && part.index % 2 == 1 {
            part.home = HOME_BYTES * (usage.integer_registers - 1);
            part.place = SECOND_WORD;
            continue;
        }
        part.home = HOME_BYTES * usage.integer_registers;
        part.is_indirect = part.flags.contains(ParamFlags::BY_VALUE);
        part.place = if part.ty.is_vector() || is_x87 {
            BY_ADDRESS
        } else if matches!(part.ty, Ty::F32 | Ty::F64) {
            place_for_home(&FLOAT_ARGUMENTS, part.home)
        } else {
            place_for_home(&INTEGER_ARGUMENTS, part.home)
        };
        usage.has_indirect |= part.is_indirect;
        usage.has_temporary_copy |= part.place == BY_ADDRESS;
        usage.integer_registers += 1;
    }
    Usage { stack_bytes: SHADOW_BYTES.max(HOME_BYTES * usage.integer_registers), ..usage }
}

pub(super) fn add_outgoing_parts(graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
    for index in 0..parts.len() {
        let part = parts[index];
        if part.place == BY_ADDRESS {
            let bytes = part.ty.bytes().max(16).into();
            let copy = graph.new_slot(SlotKind::Local, bytes, Align::of(bytes));
            graph.store(part.value, copy, Access::default());
            if let Some(second) = parts.get(index + 1).filter(|next| next.place == SECOND_WORD) {
                graph.store_at(second.value, copy, 8, Access::default());
            }
            parts.push(integer_part(copy, part.home));
        } else if usage.signature.is_variadic && !part.ty.is_int() && matches!(part.place, PartPlace::Register(_)) {
            // A variadic callee looks for a float in the general register too.
            parts.push(integer_part(graph.reinterpret(part.value, Ty::I64), part.home));
        }
    }
}

/// Adds the address of each argument that is passed by one, and then the registers of unnamed arguments.
pub(super) fn add_incoming_parts(usage: Usage, parts: &mut Parts, uses_varargs: bool) {
    for index in 0..parts.len() {
        if parts[index].place == BY_ADDRESS {
            parts.push(integer_part(Value::ENTRY, parts[index].home));
        }
    }
    if uses_varargs {
        let homes = (HOME_BYTES * usage.integer_registers..SHADOW_BYTES).step_by(HOME_BYTES as usize);
        parts.extend(homes.map(|home| integer_part(Value::ENTRY, home)));
    }
}

pub(super) fn save_incoming_parts(
    graph: &mut Combiner,
    usage: Usage,
    named: &mut [Part],
    added: &[Part],
    uses_varargs: bool,
) -> Option<VarargsState> {
    let mut added = added.iter();
    let mut address = Value::ENTRY;
    for part in named {
        if part.place == BY_ADDRESS {
            address = added.next().expect("each has its address").value;
            part.value = graph.load(part.ty, address, Access::default());
        } else if part.place == SECOND_WORD {
            let exponent = graph.load_at(Ty::I16, address, 8, Access::default());
            part.value = graph.reinterpret(exponent, Ty::I64);
        }
    }
    if !uses_varargs {
        return None;
    }
    let first_home = HOME_BYTES * usage.integer_registers;
    let saved_registers = graph.function.frame.add_slot(SlotKind::Incoming(first_home as i32), 0, 1);
    let area = graph.slot(saved_registers);
    for part in added {
        graph.store_at(part.value, area, (part.home - first_home).into(), Access::default());
    }
    Some(VarargsState { usage, saved_registers })
}
