//! Joins two loads, or two stores, of neighbouring memory, once their registers and their offsets are known.

use dagr_machine::{Inst, Opcode, Operand, PReg, Traits};

use super::encode::Encoding;
use super::isa::*;
use crate::writer::Writer;

/// How many instructions back a partner is looked for.
const WINDOW: usize = 6;

struct Access {
    data: Operand,
    base: PReg,
    offset: i64,
    bytes: i64,
}

fn paired(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        LOAD_I32_PLAIN => LOAD_PAIR_I32_FIXED,
        LOAD_I64_PLAIN => LOAD_PAIR_I64_FIXED,
        LOAD_VECTOR_I32_PLAIN => LOAD_VECTOR_PAIR_I32_FIXED,
        LOAD_VECTOR_I64_PLAIN => LOAD_VECTOR_PAIR_I64_FIXED,
        LOAD_VECTOR_V128_PLAIN => LOAD_VECTOR_PAIR_V128_FIXED,
        STORE_I32_PLAIN => STORE_PAIR_I32_FIXED,
        STORE_I64_PLAIN => STORE_PAIR_I64_FIXED,
        STORE_VECTOR_I32_PLAIN => STORE_VECTOR_PAIR_I32_FIXED,
        STORE_VECTOR_I64_PLAIN => STORE_VECTOR_PAIR_I64_FIXED,
        STORE_VECTOR_V128_PLAIN => STORE_VECTOR_PAIR_V128_FIXED,
        _ => return None,
    })
}

/// `None` unless it is a plain one, with no index.
fn access(out: &Writer, inst: Inst) -> Option<Access> {
    let encoding = Encoding::of(inst.opcode);
    let is_plain = !encoding.is_volatile && !ISA.inst(inst.opcode).traits.contains(Traits::EFFECT | Traits::LOADS);
    let &[data, base, Operand::None, _, _, Operand::Imm(offset)] = out.function.operands_of(inst) else { return None };
    Some(Access { data, base: base.as_physical().filter(|_| is_plain)?, offset, bytes: 1 << encoding.access_size()? })
}

/// Moves the last instruction up to a partner, if nothing between them stands in its way.
pub(super) fn join_last(out: &mut Writer) -> Option<()> {
    let index = out.function.insts.len() - 1;
    let last = *out.function.insts.get(index).filter(|_| index >= out.start)?;
    let (opcode, own) = (paired(last.opcode)?, access(out, last)?);
    let (is_load, data) = (ISA.inst(last.opcode).traits.contains(Traits::LOADS), own.data.as_physical());
    for earlier in (out.start.max(index.saturating_sub(WINDOW))..index).rev() {
        let inst = out.function.insts[earlier];
        let (info, other) = (ISA.inst(inst.opcode), access(out, inst).filter(|other| other.base == own.base));
        let names = |register: Option<PReg>, only_defs: bool| {
            let is_named = |operand: &Operand| match operand {
                Operand::Reg(it) => it.reg.as_physical() == register && (it.role.is_def() || !only_defs),
                _ => false,
            };
            out.function.operands_of(inst).iter().any(is_named) || register.is_some_and(|it| info.clobbers.contains(it))
        };
        if names(Some(own.base), true) || names(data, true) {
            return None;
        }
        if let Some(other) =
            other.as_ref().filter(|it| inst.opcode == last.opcode && (it.offset - own.offset).abs() == own.bytes)
        {
            let [low, high] = if own.offset < other.offset { [&own, other] } else { [other, &own] };
            if low.offset % own.bytes == 0 && (-64..64).contains(&(low.offset / own.bytes)) {
                let operands = [low.data, high.data, crate::writer::used(own.base), Operand::Imm(low.offset)];
                out.function.insts[earlier] = out.function.make(opcode, &operands, inst.origin);
                return out.function.insts.pop().map(drop);
            }
        }
        let is_apart =
            other.is_some_and(|it| it.offset + it.bytes <= own.offset || own.offset + own.bytes <= it.offset);
        let barriers =
            Traits::STORES | Traits::EFFECT | Traits::CALL | if is_load { Traits::empty() } else { Traits::LOADS };
        if info.traits.intersects(barriers) && !is_apart || is_load && names(data, false) {
            return None;
        }
    }
    None
}
