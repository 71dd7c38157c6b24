//! Draws random operands for an instruction. Its fields say what they are by their names.

use dagr_describe::{FieldKind, Inst, Model};
use dagr_formula::signed;
use dagr_machine::{Operand, PReg, Role};
use dagr_prove::interesting;
use fastrand::Rng;

use crate::machine::Machine;

/// Gives an operand for each field. The registers all differ, unless they are tied.
pub fn choose_operands(rng: &mut Rng, machine: &Machine, model: &Model, inst: &Inst) -> Vec<Operand> {
    let mut taken = Vec::new();
    for field in &inst.fields {
        if let FieldKind::Register { fixed: Some(register), .. } = field.kind {
            taken.push(register);
        }
    }
    let mut operands = Vec::new();
    for field in &inst.fields {
        let operand = match field.kind {
            // PowerPC's indexed accesses to vectors, whose names end in `vx`, must have their index.
            FieldKind::Register { .. } if field.name == "index" && rng.bool() && !inst.name.ends_with("vx") => {
                Operand::None
            }
            FieldKind::Register { class, fixed, .. } => {
                let mut free = model.classes[class].registers.clone();
                let count = model.registers.len() - machine.missing_registers;
                free.retain(|register| !taken.contains(register) && *register < count);
                let register = fixed.unwrap_or(free[rng.usize(..free.len())]);
                taken.push(register);
                Operand::physical(PReg(register as u8), Role::Use)
            }
            FieldKind::Immediate { is_signed, bits } => {
                let field = Immediate { name: &field.name, is_signed, bits };
                let follows_absent_index = operands.last() == Some(&Operand::None);
                Operand::Imm(choose_immediate(rng, machine, inst, field, follows_absent_index))
            }
            FieldKind::Block | FieldKind::Flags => Operand::None,
        };
        operands.push(operand);
    }
    for (index, field) in inst.fields.iter().enumerate() {
        if let FieldKind::Register { tied: Some(source), .. } = field.kind {
            operands[source] = operands[index];
        }
    }
    (machine.adjust_operands)(rng, model, inst, &mut operands);
    operands
}

struct Immediate<'a> {
    name: &'a str,
    is_signed: bool,
    bits: u32,
}

fn choose_immediate(
    rng: &mut Rng,
    machine: &Machine,
    inst: &Inst,
    field: Immediate,
    follows_absent_index: bool,
) -> i64 {
    let Immediate { name, is_signed, bits } = field;
    match name {
        "scale" if follows_absent_index => 0,
        "offset" if machine.has_index_or_offset && !follows_absent_index => 0,
        // PowerPC's displacements count words, or whole vectors in the instructions whose names end in `xv`.
        "offset" if machine.has_index_or_offset => {
            round_down(signed_value(rng, bits), if inst.name.ends_with("xv") { 16 } else { 4 })
        }
        "step" => round_down(signed_value(rng, bits), 4),
        "stride" => 1 << rng.u8(..4),
        // For POWER4 and later, GNU `as` makes `mtocrf` of an `mtcrf` that has only one field.
        "fields" if inst.name == "Mtcrf" => rng.i64(0..256) | 0b1001,
        _ if inst.name == "BranchOnEqual" => rng.i64(16..18),
        // Selection never asks for an immediate that is wider than its operation.
        "i" if is_signed => signed_value(rng, bits.min(operation_bits(inst))),
        _ if is_signed => signed_value(rng, bits),
        _ => interesting(rng, bits) as i64,
    }
}

fn signed_value(rng: &mut Rng, bits: u32) -> i64 {
    signed(interesting(rng, bits), bits) as i64
}

fn round_down(value: i64, multiple: i64) -> i64 {
    value - value.rem_euclid(multiple)
}

/// The width of an operation on a narrow type, or else 64.
fn operation_bits(inst: &Inst) -> u32 {
    [8, 16].into_iter().find(|bits| inst.name.contains(&format!("i{bits}>"))).unwrap_or(64)
}

/// Turns the operands of the fields into those of the machine instruction, which has none for the flags.
pub fn without_flags(inst: &Inst, operands: &[Operand]) -> Vec<Operand> {
    inst.fields.iter().zip(operands).filter(|(field, _)| !field.is_flags()).map(|(_, &operand)| operand).collect()
}

/// The fields that are always symbols, unlike the offset of an address.
pub fn symbol_fields(inst: &Inst) -> impl Iterator<Item = usize> {
    (0..inst.fields.len()).filter(|&index| inst.fields[index].allows("symbol") && inst.fields[index].name != "offset")
}
