//! Checks what the descriptions say of each instruction: its bytes against GNU `as`, and its meaning against the
//! processor, or qemu.

mod aarch64;
mod encodings;
mod meanings;

use std::process::Command;

use dagr_describe::{FieldKind, Inst, Model};
use dagr_formula::signed;
use dagr_machine::{Code, Encoder, Opcode, Operand, PReg};
use dagr_prove::interesting;
use dagr_targets::aarch64::AArch64;
use dagr_targets::ppc64::Ppc64;
use dagr_targets::x86_64::X86_64;
use fastrand::Rng;

struct Machine {
    /// That of its folder, and of the C program here that runs its instructions.
    name: &'static str,
    triple: &'static str,
    runner: &'static [&'static str],
    /// The one whose features can run.
    processor: &'static str,
    encoder: fn(Opcode, &[Operand], &mut Code),
    branch_size: fn(Opcode, i64) -> u32,
    branch_encoder: fn(Opcode, &[Operand], u32, i64, &mut Vec<u8>),
    /// Complements register 3 and changes nothing else. It shows that a branch was not taken.
    mark: &'static [u8],
    /// What ends a piece of code.
    ret: &'static [u8],
    /// Where the C program keeps each flag, in the order that the descriptions give them.
    flag_bits: &'static [u32],
    /// An address has an index or an offset but not both, and a register holds a single in the format of a double.
    is_power: bool,
    /// How many of its last registers have 256 bits.
    wide_registers: usize,
}

const MACHINES: [Machine; 3] = [
    Machine {
        name: "x86_64",
        triple: "x86_64-linux-gnu",
        runner: &["env"],
        processor: "native",
        encoder: X86_64::encode,
        branch_size: X86_64::branch_size,
        branch_encoder: X86_64::encode_branch,
        mark: &[0x48, 0xf7, 0xd3],
        ret: &[0xc3],
        flag_bits: &[0, 2, 6, 7, 11],
        is_power: false,
        wide_registers: 16,
    },
    Machine {
        name: "ppc64",
        triple: "powerpc64le-linux-gnu",
        runner: &["qemu-ppc64le", "-cpu", "power10"],
        processor: "pwr10",
        encoder: Ppc64::encode,
        branch_size: Ppc64::branch_size,
        branch_encoder: Ppc64::encode_branch,
        mark: &[0xf8, 0x18, 0x63, 0x7c],
        ret: &[0x20, 0, 0x80, 0x4e],
        flag_bits: &[31, 30, 29, 28, 64 + 29, 27],
        is_power: true,
        wide_registers: 0,
    },
    Machine {
        name: "aarch64",
        triple: "aarch64-linux-gnu",
        runner: &["qemu-aarch64", "-cpu", "neoverse-n1"],
        processor: "neoverse-n1",
        encoder: AArch64::encode,
        branch_size: AArch64::branch_size,
        branch_encoder: AArch64::encode_branch,
        mark: &[0xe3, 0x03, 0x23, 0xaa],
        ret: &[0xc0, 0x03, 0x5f, 0xd6],
        flag_bits: &[28, 29, 30, 31],
        is_power: false,
        wide_registers: 0,
    },
];

impl Machine {
    fn tool(&self, name: &str) -> Command {
        Command::new(format!("{}-{name}", self.triple))
    }

    fn all_flags(&self) -> u128 {
        (1 << self.flag_bits.len()) - 1
    }

    fn encode(&self, opcode: usize, operands: &[Operand]) -> Vec<u8> {
        let mut code = Code::default();
        (self.encoder)(Opcode(opcode as u16), operands, &mut code);
        code.bytes
    }
}

/// For each field, a register or an immediate.
fn choose_operands(rng: &mut Rng, machine: &Machine, model: &Model, inst: &Inst) -> Vec<Operand> {
    let mut taken: Vec<_> = inst
        .fields
        .iter()
        .filter_map(|it| if let FieldKind::Register { fixed, .. } = it.kind { fixed } else { None })
        .collect();
    let mut operands = Vec::new();
    for (index, field) in inst.fields.iter().enumerate() {
        operands.push(match field.kind {
            FieldKind::Register { .. } if field.name == "index" && rng.bool() && !inst.name.ends_with("vx") => {
                Operand::None
            }
            FieldKind::Register { class, fixed, .. } => {
                let free: Vec<_> = model.classes[class].registers.iter().filter(|it| !taken.contains(it)).collect();
                let register = fixed.unwrap_or(*free[rng.usize(..free.len())]);
                taken.push(register);
                Operand::physical(PReg(register as u8), dagr_machine::Role::Use)
            }
            FieldKind::Immediate { .. } if field.name == "scale" && operands[index - 1] == Operand::None => {
                Operand::Imm(0)
            }
            FieldKind::Immediate { bits, .. } if machine.is_power && field.name == "offset" => {
                Operand::Imm(if operands[index - 1] == Operand::None {
                    signed(interesting(rng, bits), bits) as i64 & if inst.name.ends_with("xv") { !15 } else { !3 }
                } else {
                    0
                })
            }
            FieldKind::Immediate { bits, .. } if field.name == "step" => {
                Operand::Imm(signed(interesting(rng, bits), bits) as i64 & !3)
            }
            FieldKind::Immediate { .. } if field.name == "stride" => Operand::Imm(1 << rng.u8(..4)),
            FieldKind::Immediate { .. } if inst.name == "BranchOnEqual" => Operand::Imm(rng.i64(16..18)),
            // Selection never asks for an immediate that is wider than its operation.
            FieldKind::Immediate { is_signed: true, bits } => {
                let bits = if field.name == "i" { bits.min(own_width(inst)) } else { bits };
                Operand::Imm(signed(interesting(rng, bits), bits) as i64)
            }
            FieldKind::Immediate { bits, .. } => Operand::Imm(interesting(rng, bits) as i64),
            FieldKind::Block | FieldKind::Flags => Operand::None,
        });
    }
    for (index, field) in inst.fields.iter().enumerate() {
        if let FieldKind::Register { tied: Some(source), .. } = field.kind {
            operands[source] = operands[index];
        }
    }
    if machine.name == "aarch64" {
        aarch64::mend(rng, model, inst, &mut operands);
    }
    operands
}

fn own_width(inst: &Inst) -> u32 {
    [8, 16].into_iter().find(|bits| inst.name.contains(&format!("i{bits}>"))).unwrap_or(64)
}

fn without_flags(inst: &Inst, operands: &[Operand]) -> Vec<Operand> {
    inst.fields
        .iter()
        .zip(operands)
        .filter(|(field, _)| field.kind != FieldKind::Flags)
        .map(|(_, &operand)| operand)
        .collect()
}

/// A field that is not part of an address, and is always a symbol.
fn takes_symbol(inst: &Inst) -> Option<usize> {
    inst.fields.iter().position(|field| field.allows("symbol") && field.name != "offset")
}

fn succeed(command: &mut Command) {
    let output = command.output().expect("it is installed");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?} ended with {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}
