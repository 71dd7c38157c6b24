//! Random immediates for AArch64, whose instructions can encode few of the values that their fields have room for.

use dagr_describe::{FieldKind, Inst, Model};
use dagr_formula::{Facet, Inputs, evaluate, mask};
use dagr_machine::Operand;
use fastrand::Rng;

const MAX_ATTEMPTS: usize = 5000;

/// The description of an instruction says that it traps if it cannot encode an immediate, so this draws until it does
/// not.
pub fn redraw_immediates(rng: &mut Rng, model: &Model, inst: &Inst, operands: &mut [Operand]) {
    let takes_symbol = inst.fields.iter().any(|field| field.name == "s" && field.allows("symbol"));
    for _ in 0..MAX_ATTEMPTS {
        for (field, operand) in inst.fields.iter().zip(&mut *operands) {
            let FieldKind::Immediate { bits, .. } = field.kind else { continue };
            *operand = Operand::Imm(match field.name.as_str() {
                "code" => rng.i64(0..14),
                "amount" => rng.i64(-0xfff..=0xfff) << (12 * rng.u8(..2)),
                "pattern" => logical_immediate(rng, if inst.name.contains("i32") { 32 } else { 64 }),
                "step" if bits > 9 => 4 * rng.i64(-128..128),
                // There is no x31.
                "n" if inst.name.ends_with("Numbered") => rng.i64(0..31),
                "n" | "place" | "turn" | "top" => rng.i64(0..1 << bits),
                _ => continue,
            });
        }
        if takes_symbol || evaluate(model.terms().table(), inst.traps, &mut Immediates(operands)) == 0 {
            if let Some(base) = inst.field_named("base") {
                choose_addressing_mode(rng, inst, &mut operands[base + 1..]);
            }
            return;
        }
    }
    panic!("{} always traps", inst.name);
}

/// A logical immediate is a run of ones, repeated at a period that is a power of two, and rotated.
fn logical_immediate(rng: &mut Rng, bits: u32) -> i64 {
    let period = 1 << rng.u32(1..=bits.ilog2());
    let run = mask(rng.u32(1..period)) as u64;
    let lowest_bit_of_each_period = u64::MAX / mask(period) as u64;
    let rotated = (run * lowest_bit_of_each_period).rotate_right(rng.u32(..64));
    (rotated & mask(bits) as u64) as i64
}

/// Chooses among the modes that are left once the frame is laid out. `fields` are those that follow the base.
fn choose_addressing_mode(rng: &mut Rng, inst: &Inst, fields: &mut [Operand]) {
    let [index, extension, scale, offset, ..] = fields else { panic!("an address has five fields") };
    let types = ["i8", "i16", "i32", "i64", "v128"];
    let log_size = types.iter().position(|ty| inst.name.contains(ty)).expect("an access has a type") as i64;
    if *index == Operand::None {
        *extension = Operand::Imm(0);
        *scale = Operand::Imm(0);
        let is_unscaled = rng.bool();
        *offset = Operand::Imm(if is_unscaled { rng.i64(-256..256) } else { rng.i64(0..0x1000) << log_size });
    } else {
        *extension = Operand::Imm(rng.i64(0..3));
        *scale = Operand::Imm(rng.i64(0..2) * log_size);
        *offset = Operand::Imm(0);
    }
}

/// Gives a formula the immediates of an instruction. Every register holds 1, and memory holds zeros.
struct Immediates<'a>(&'a [Operand]);

impl Inputs for Immediates<'_> {
    fn input(&mut self, field: u32, _: Facet) -> u128 {
        if let Some(&Operand::Imm(value)) = self.0.get(field as usize) { value as u128 } else { 1 }
    }

    fn read(&mut self, _: u128, _: u32) -> u128 {
        0
    }
}
