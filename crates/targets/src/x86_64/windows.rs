//! Microsoft's calling convention. Each argument has one word on the stack, and the first four a register as well.

use dagr_dag::{Combiner, Part, PartPlace, Parts, Signature, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align, ParamFlags, Type};
use dagr_machine::{PReg, SlotKind};

use super::isa::*;

const INTEGERS: [PReg; 4] = [RCX, RDX, R8, R9];
/// The place of a vector or an `x86_fp80`, whose address is what is passed. The latter's second word has the same home.
const BY_ADDRESS: PartPlace = PartPlace::Aside(u8::MAX);
const SECOND_WORD: PartPlace = PartPlace::Aside(u8::MAX - 1);

fn word(value: Value, home: u32) -> Part {
    let place =
        INTEGERS.get(home as usize / 8).map_or(PartPlace::Stack(home), |&register| PartPlace::Register(register));
    Part { home, place, ..Part::new(value, Ty::I64) }
}

pub(super) fn place_arguments(parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    for part in parts {
        if part.flags.contains(ParamFlags::NEST) {
            part.place = PartPlace::Register(R10);
            continue;
        }
        let is_extended = part.source.scalar() == Type::X86_FP80;
        if is_extended && part.index % 2 == 1 {
            (part.home, part.place) = (8 * (usage.integer_registers - 1), SECOND_WORD);
            continue;
        }
        part.home = 8 * usage.integer_registers;
        part.is_indirect = part.flags.contains(ParamFlags::BY_VALUE);
        usage.has_indirect |= part.is_indirect;
        part.place = match part.ty {
            _ if part.ty.is_vector() || is_extended => BY_ADDRESS,
            Ty::F32 | Ty::F64 if usage.integer_registers < 4 => {
                PartPlace::Register(PReg(XMM0.0 + usage.integer_registers as u8))
            }
            _ => word(part.value, part.home).place,
        };
        usage.integer_registers += 1;
    }
    Usage { stack_bytes: 8 * usage.integer_registers.max(4), ..usage }
}

/// A variadic callee looks for a float in the general register too.
pub(super) fn finish_call(graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
    for index in 0..parts.len() {
        let part = parts[index];
        if part.place == BY_ADDRESS {
            let bytes = part.ty.bytes().max(16).into();
            let copy = graph.new_slot(SlotKind::Local, bytes, Align::of(bytes));
            graph.store(part.value, copy, Access::default());
            if let Some(second) = parts.get(index + 1).filter(|next| next.place == SECOND_WORD) {
                graph.store_at(second.value, copy, 8, Access::default());
            }
            parts.push(word(copy, part.home));
        } else if usage.signature.is_variadic && !part.ty.is_int() && matches!(part.place, PartPlace::Register(_)) {
            parts.push(word(graph.reinterpret(part.value, Ty::I64), part.home));
        }
    }
}

pub(super) fn add_arrivals(usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
    let unnamed = (8 * usage.integer_registers..32).step_by(8).filter(|_| takes_unnamed);
    let homes: Vec<_> =
        parts.iter().filter(|part| part.place == BY_ADDRESS).map(|part| part.home).chain(unnamed).collect();
    parts.extend(homes.into_iter().map(|home| word(Value::ENTRY, home)));
}

pub(super) fn save_arrivals(
    graph: &mut Combiner,
    usage: Usage,
    named: &mut [Part],
    added: &[Part],
    takes_unnamed: bool,
) -> Option<VarargsState> {
    let (mut added, first) = (added.iter(), 8 * usage.integer_registers);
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
    let saved_registers =
        takes_unnamed.then(|| graph.function.frame.add_slot(SlotKind::Incoming(first as i32), 0, 1))?;
    let area = graph.slot(saved_registers);
    added.for_each(|part| graph.store_at(part.value, area, (part.home - first).into(), Access::default()));
    Some(VarargsState { usage, saved_registers })
}
