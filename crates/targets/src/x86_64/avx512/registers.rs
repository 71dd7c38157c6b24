//! Which of the registers that AVX-512 adds a function has, and which instructions can name them.

use dagr_machine::{ClassInfo, Constraint, Features, Function, Isa, Opcode, Operand, RegSet};
use smallvec::SmallVec;

use crate::x86_64::encode::Encoding;
use crate::x86_64::isa::*;

/// With all of these, every instruction that has an EVEX form has it for each size and each kind of lane.
const FOR_UPPER_REGISTERS: Features = Features(HAS_AVX512VL.0 | HAS_AVX512BW.0 | HAS_AVX512DQ.0);

static LOWER_CLASSES: [ClassInfo; CLASSES.len()] = {
    let mut classes = CLASSES;
    classes[XMM.0 as usize].order = CLASSES[LOW_XMM.0 as usize].order;
    classes[XMM.0 as usize].members = CLASSES[LOW_XMM.0 as usize].members;
    classes
};

static WITH_MASKS: Isa = Isa { classes: &LOWER_CLASSES, ..ISA };
/// The allocator's tables grow with the number of registers, so other functions do not pay for those that they lack.
pub(crate) static WITHOUT_AVX512: Isa =
    Isa { classes: &LOWER_CLASSES, register_names: ISA.register_names.split_at(XMM16.0 as usize).0, ..ISA };

#[inline]
pub(crate) fn tables_for(features: Features) -> &'static Isa {
    if !features.includes(HAS_AVX512F) {
        &WITHOUT_AVX512
    } else if features.includes(FOR_UPPER_REGISTERS) {
        &ISA
    } else {
        &WITH_MASKS
    }
}

/// Keeps the operands of an instruction that has no EVEX form in the lower registers. Those of inline assembly stay
/// there too, and the statement may use the upper ones and the masks as it likes.
pub(crate) fn constrain(function: &mut Function) {
    if !function.features.includes(HAS_AVX512F) {
        return;
    }
    for index in 0..function.insts.len() {
        let inst = function.insts[index];
        let encoding = Encoding::of(inst.opcode);
        let is_assembly = inst.opcode == Opcode::INLINE_ASM;
        if !is_assembly && (encoding.has_evex_form() || encoding.opcode == 0) {
            continue;
        }
        for position in inst.operands.range() {
            let Operand::Reg(operand) = &mut function.operands[position] else { continue };
            let Some(value) = operand.reg.as_virtual() else { continue };
            match operand.constraint {
                Constraint::Class(XMM) => operand.constraint = Constraint::Class(LOW_XMM),
                Constraint::Tied(_) if function.vregs[value].class == XMM => function.vregs[value].class = LOW_XMM,
                _ => {}
            }
        }
        if function.inline_asm_of(inst).is_some_and(|assembly| !assembly.pieces.is_empty()) {
            let mut operands = SmallVec::<[Operand; 16]>::from(function.operands_of(inst));
            let text = operands.pop().expect("it names its text");
            let mut clobbers = RegSet::span(XMM16, K7);
            if let Some(&Operand::Clobbers(set)) = operands.last() {
                clobbers |= function.clobbers[set as usize];
                operands.pop();
            }
            operands.extend([function.clobbering(clobbers), text]);
            function.insts[index] = function.make(inst.opcode, &operands, inst.origin);
        }
    }
}
