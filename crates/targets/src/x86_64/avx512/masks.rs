//! Predicates an instruction whose result only goes through a mask.

use dagr_machine::{Constraint, Inactive, Inst, Operand, OperandInfo};

use super::folder::Folder;
use super::ternary_logic::Logic;
use crate::x86_64::encode::{Encoding, Purpose};
use crate::x86_64::isa::*;

/// `blend(k, op(a, b), c)` becomes `op(a, b)` under `k`, merged into `c`.
pub(super) fn absorb_blend(folder: &mut Folder, blend: Inst) -> Option<Inst> {
    let Encoding { purpose: Purpose::Blend { lane_bits }, vector_bits, .. } = *Encoding::of(blend.opcode) else {
        return None;
    };
    let (mask, mut inactive, active) = match *folder.function.operands_of(blend) {
        [_, mask, active] => (mask.used()?, Inactive::Zeroed, active.used()?),
        [_, mask, inactive, active] => (mask.used()?, Inactive::From(inactive.used()?), active.used()?),
        _ => return None,
    };
    let mut source = folder.absorbable(active)?;
    let OperandInfo::Reg(result) = ISA.inst(source.opcode).operands[0] else { return None };
    if result.bits != vector_bits {
        return None;
    }
    let suits_blend = |folder: &Folder, source: Inst| {
        let operands = folder.function.operands_of(source);
        let overwritten = match operands[0] {
            Operand::Reg(result) if let Constraint::Tied(position) = result.constraint => {
                operands[usize::from(position)].used()
            }
            _ => None,
        };
        match (inactive, overwritten) {
            _ if Encoding::of(source.opcode).evex.masked_bits != lane_bits => None,
            (Inactive::From(kept), Some(overwritten)) => (kept == overwritten).then_some(Inactive::Implied),
            _ => Some(inactive),
        }
    };
    // Logic is the same for any lanes, and can overwrite any of its inputs.
    if suits_blend(folder, source).is_none() && lane_bits >= 32 {
        let logic = Logic::of(folder, source)?;
        let first = if let Inactive::From(kept) = inactive { Some(kept) } else { None };
        source = logic.as_ternary(folder, source, lane_bits, first)?;
    }
    inactive = suits_blend(folder, source)?;
    let moved = folder.in_place_of(source, blend);
    Some(folder.function.predicated(moved, mask, inactive))
}

/// `k & compare(a, b)` becomes `compare(a, b)` under `k`.
pub(super) fn absorb_conjunction(folder: &mut Folder, conjunction: Inst) -> Option<Inst> {
    if !matches!(conjunction.opcode, MASK_LOGIC_AND_I1X16 | MASK_LOGIC_AND_I1X64) {
        return None;
    }
    let &[_, first, second] = folder.function.operands_of(conjunction) else { return None };
    [(first, second), (second, first)].into_iter().find_map(|(mask, compared)| {
        let comparison = folder.absorbable(compared.used()?)?;
        if Encoding::of(comparison.opcode).purpose != Purpose::Comparison {
            return None;
        }
        let moved = folder.in_place_of(comparison, conjunction);
        Some(folder.function.predicated(moved, mask.used()?, Inactive::Implied))
    })
}
