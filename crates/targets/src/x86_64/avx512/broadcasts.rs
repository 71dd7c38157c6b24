//! Folds a broadcast from memory into its user, which then reads the one lane itself.

use dagr_machine::{Constraint, Inst, Operand, Traits};
use smallvec::SmallVec;

use super::folder::Folder;
use crate::x86_64::encode::{BROADCAST, Encoding, Purpose, SCALE};
use crate::x86_64::isa::ISA;

pub(super) fn absorb(folder: &mut Folder, user: Inst) -> Option<Inst> {
    let info = ISA.inst(user.opcode);
    let encoding = Encoding::of(user.opcode);
    let &(position, memory_form) = info.memory_forms.first()?;
    let position = usize::from(position);
    if encoding.evex.broadcast_bits == 0 || !folder.has_evex(encoding.vector_bits) {
        return None;
    }
    let as_broadcast = |operand: Operand| {
        let source = folder.absorbable(operand.used()?)?;
        let Encoding { purpose, vector_bits, evex, .. } = *Encoding::of(source.opcode);
        let fits = vector_bits == encoding.vector_bits && evex.access_bytes == encoding.evex.broadcast_bits / 8;
        (purpose == Purpose::Broadcast && fits).then_some(source)
    };
    let mut operands = SmallVec::<[Operand; 12]>::from(folder.function.operands_of(user));
    if info.traits.contains(Traits::COMMUTATIVE) && as_broadcast(operands[position]).is_none() {
        operands.swap(position - 1, position);
    }
    let broadcast = as_broadcast(operands.remove(position))?;
    let address = &folder.function.operands_of(broadcast)[1..];
    operands.insert_from_slice(position, address);
    if let Operand::Imm(scale) = &mut operands[position + SCALE] {
        *scale += BROADCAST;
    }
    // The source of a predicate's inactive lanes has moved.
    if let Operand::Reg(result) = &mut operands[0]
        && let Constraint::Tied(tied) = &mut result.constraint
        && usize::from(*tied) > position
    {
        *tied += address.len() as u8 - 1;
    }
    Some(folder.function.make(memory_form, &operands, user.origin))
}
