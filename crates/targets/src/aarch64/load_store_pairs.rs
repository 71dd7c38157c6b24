//! Load and store pairing: makes one `ldp` or `stp` of two accesses to neighbouring memory. It needs their registers
//! and offsets, so it shares the walk of `finish`, which calls it for each instruction.

use dagr_machine::{Function, Inst, Opcode, Operand, PReg, RegOperand, Traits};

use super::encode::Encoding;
use super::indexed::is_plain_access;
use super::isa::*;
use crate::writer::{Writer, used};

/// How many instructions back a partner is looked for.
const WINDOW: usize = 6;
/// The offsets that a pair can hold, in units of one register.
const PAIR_OFFSETS: std::ops::Range<i64> = -64..64;

/// A plain load or store with no index.
#[derive(Clone, Copy)]
struct Access {
    data: Operand,
    base: PReg,
    offset: i64,
    bytes: i64,
}

impl Access {
    fn of(function: &Function, inst: Inst) -> Option<Self> {
        let &[data, base, Operand::None, _, _, Operand::Imm(offset)] = function.operands_of(inst) else { return None };
        if !is_plain_access(inst.opcode) {
            return None;
        }
        let size = Encoding::of(inst.opcode).access_size()?;
        Some(Self { data, base: base.as_physical()?, offset, bytes: 1 << size })
    }

    fn is_disjoint_from(self, other: Self) -> bool {
        self.base == other.base
            && (other.offset + other.bytes <= self.offset || self.offset + self.bytes <= other.offset)
    }

    /// The operands of one instruction that does both, which are of one kind.
    fn paired_with(self, other: Self) -> Option<[Operand; 4]> {
        let (low, high) = if self.offset < other.offset { (self, other) } else { (other, self) };
        let are_neighbours = low.base == high.base && high.offset - low.offset == self.bytes;
        if !are_neighbours || low.offset % self.bytes != 0 || !PAIR_OFFSETS.contains(&(low.offset / self.bytes)) {
            return None;
        }
        Some([low.data, high.data, used(self.base), Operand::Imm(low.offset)])
    }
}

/// Moves the instruction that was just written up to a partner, if nothing between them stands in its way.
pub(super) fn pair_last_inst(out: &mut Writer) {
    let Some(&last) = out.block_insts().last() else { return };
    let Some(pair_opcode) = pair_opcode(last.opcode) else { return };
    let function = &mut *out.function;
    let Some(access) = Access::of(function, last) else { return };
    let data = access.data.as_physical();
    let is_load = ISA.inst(last.opcode).traits.contains(Traits::LOADS);
    let mut barriers = Traits::STORES | Traits::EFFECT | Traits::CALL;
    if !is_load {
        barriers |= Traits::LOADS;
    }

    let last_index = function.insts.len() - 1;
    let window_start = out.block_start.max(last_index.saturating_sub(WINDOW));
    for index in (window_start..last_index).rev() {
        let earlier = function.insts[index];
        if writes(function, earlier, Some(access.base)) || writes(function, earlier, data) {
            return;
        }
        let other = Access::of(function, earlier);
        if earlier.opcode == last.opcode
            && let Some(operands) = other.and_then(|other| access.paired_with(other))
        {
            function.insts[index] = function.make(pair_opcode, &operands, earlier.origin);
            function.insts.pop();
            return;
        }
        let may_alias = !other.is_some_and(|other| access.is_disjoint_from(other));
        if may_alias && ISA.inst(earlier.opcode).traits.intersects(barriers) {
            return;
        }
        if is_load && register_operands(function, earlier).any(|operand| operand.reg.as_physical() == data) {
            return;
        }
    }
}

fn register_operands(function: &Function, inst: Inst) -> impl Iterator<Item = &RegOperand> {
    function.operands_of(inst).iter().filter_map(|operand| match operand {
        Operand::Reg(register) => Some(register),
        _ => None,
    })
}

/// `register` is `None` for the zero register.
fn writes(function: &Function, inst: Inst, register: Option<PReg>) -> bool {
    register_operands(function, inst).any(|operand| operand.role.is_def() && operand.reg.as_physical() == register)
        || register.is_some_and(|register| ISA.inst(inst.opcode).clobbers.contains(register))
}

fn pair_opcode(single: Opcode) -> Option<Opcode> {
    Some(match single {
        LOAD_I32_PLAIN => LOAD_PAIR_I32_FIXED,
        LOAD_I64_PLAIN => LOAD_PAIR_I64_FIXED,
        LOAD_SIGNED_I32 => LOAD_SIGNED_PAIR,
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
