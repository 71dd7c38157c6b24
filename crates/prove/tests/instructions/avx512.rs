//! What the EVEX prefix adds to the operands of x86-64.

use dagr_describe::{FieldKind, Inst, Model};
use dagr_machine::{Opcode, Operand, PReg, Role};
use dagr_targets::x86_64::isa::{Encoding, HAS_AVX512F, HAS_GFNI, K1, XMM16, XMM31};
use fastrand::Rng;

/// GFNI counts too, since the emulator has it and most hosts that lack AVX-512 do not.
pub fn needs_it(model: &Model, inst: &Inst) -> bool {
    let features = model.features.iter().enumerate().filter(|(bit, _)| inst.features & (1 << bit) != 0);
    features.into_iter().any(|(_, feature)| feature.name.starts_with("avx512"))
        || inst.features & (HAS_AVX512F.0 | HAS_GFNI.0) != 0
}

fn encoding(model: &Model, inst: &Inst) -> &'static Encoding {
    let opcode = model.insts.element_offset(inst).expect("it is the model's");
    Encoding::of(Opcode(opcode as u16))
}

/// Moves the operands of an instruction that has no EVEX form to lower registers that the others leave free.
pub fn keep_to_vex(rng: &mut Rng, model: &Model, inst: &Inst, operands: &mut [Operand]) {
    if encoding(model, inst).has_evex_form() {
        return;
    }
    for upper in (XMM16.0..=XMM31.0).map(|number| Operand::physical(PReg(number), Role::Use)) {
        let lower = (XMM16.0 - 16..XMM16.0).map(|number| Operand::physical(PReg(number), Role::Use));
        let free = rng.choice(Vec::from_iter(lower.filter(|lower| !operands.contains(lower)))).expect("there are 16");
        operands.iter_mut().filter(|operand| **operand == upper).for_each(|operand| *operand = free);
    }
}

/// At times adds a broadcast or a predicate, where the description says that the instruction can have one.
pub fn decorate(rng: &mut Rng, model: &Model, inst: &Inst, operands: &mut Vec<Operand>) {
    if !encoding(model, inst).has_evex_form() {
        return;
    }
    let evex = encoding(model, inst).evex;
    if let Some(Operand::Imm(scale)) = inst.field_named("scale").map(|field| &mut operands[field])
        && evex.broadcast_bits != 0
        && rng.bool()
    {
        *scale += dagr_targets::x86_64::isa::BROADCAST;
    }
    if evex.masked_bits != 0 && inst.fields[0].is_def() && inst.field_named("k").is_none() && rng.bool() {
        let gives_vector = matches!(inst.fields[0].kind, FieldKind::Register { bits: 128.., .. });
        operands.push(Operand::physical(PReg(K1.0 + rng.u8(..7)), Role::Use));
        operands.push(if gives_vector && rng.bool() { Operand::None } else { Operand::Imm(0) });
    }
}
