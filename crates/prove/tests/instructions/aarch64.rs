//! AArch64's immediates, few of whose values an instruction can hold.

use dagr_describe::{FieldKind, Inst, Model};
use dagr_formula::{Facet, Inputs, evaluate};
use dagr_machine::Operand;
use fastrand::Rng;

/// Draws each again until the instruction does not trap because of it.
pub fn mend(rng: &mut Rng, model: &Model, inst: &Inst, operands: &mut [Operand]) {
    for _ in 0..5000 {
        for (field, operand) in inst.fields.iter().zip(&mut *operands) {
            let FieldKind::Immediate { bits, .. } = field.kind else { continue };
            *operand = Operand::Imm(match &field.name[..] {
                "code" => rng.i64(0..14),
                "amount" => rng.i64(-0xfff..=0xfff) << (12 * rng.u8(..2)),
                "pattern" => pattern(rng, if inst.name.contains("i32") { 32 } else { 64 }),
                "step" if bits > 9 => 4 * rng.i64(-128..128),
                "n" | "place" | "turn" | "top" => rng.i64(0..1 << bits),
                _ => continue,
            });
        }
        if inst.fields.iter().all(|it| it.name != "s" || !it.allows("symbol"))
            && evaluate(model.terms().table(), inst.traps, &mut Immediates(operands)) != 0
        {
            continue;
        }
        if let Some(base) = inst.fields.iter().position(|field| field.name == "base") {
            address(rng, inst, &mut operands[base + 1..base + 5]);
        }
        return;
    }
    panic!("{} always traps", inst.name);
}

fn pattern(rng: &mut Rng, bits: u32) -> i64 {
    let period = 1 << rng.u32(1..=bits.ilog2());
    let repeated = u64::MAX / (u64::MAX >> (64 - period)) * ((1 << rng.u32(1..period)) - 1);
    (repeated.rotate_right(rng.u32(..64)) & u64::MAX >> (64 - bits)) as i64
}

/// One of the forms that are left once the frame is laid out.
fn address(rng: &mut Rng, inst: &Inst, fields: &mut [Operand]) {
    let size = ["i8", "i16", "i32", "i64", "v128"].iter().position(|it| inst.name.contains(it)).expect("it has one");
    let numbers = match fields[0] {
        Operand::None => [0, 0, if rng.bool() { rng.i64(-256..256) } else { rng.i64(0..0x1000) << size }],
        _ => [rng.i64(0..3), rng.i64(0..2) * size as i64, 0],
    };
    fields[1..].copy_from_slice(&numbers.map(Operand::Imm));
}

/// Every register holds one.
struct Immediates<'a>(&'a [Operand]);

impl Inputs for Immediates<'_> {
    fn input(&mut self, field: u32, _: Facet) -> u128 {
        if let Some(&Operand::Imm(value)) = self.0.get(field as usize) { value as u128 } else { 1 }
    }

    fn read(&mut self, _: u128, _: u32) -> u128 {
        0
    }
}
