//! What the tests need to know of each target, beyond its descriptions.

use std::ops::Range;
use std::process::Command;

use dagr_describe::{Inst, Model};
use dagr_machine::{Code, Encoder, Opcode, Operand};
use dagr_targets::aarch64::AArch64;
use dagr_targets::powerpc::ppc32::Ppc32;
use dagr_targets::powerpc::ppc64::Ppc64;
use dagr_targets::x86_64::X86_64;
use fastrand::Rng;

use crate::{aarch64, avx512};

/// The register that [`Machine::fall_through_marker`] changes.
pub const MARKED_REGISTER: usize = 3;

pub struct Machine {
    /// The name of the C program here that runs its instructions.
    pub name: &'static str,
    /// The name of its descriptions' folder.
    pub target: &'static str,
    /// Whether an instruction is this machine's to run, if its processor has it.
    pub runs: fn(&Model, &Inst) -> bool,
    /// How many random states an instruction on vectors is run in. Each lane is a trial of its own.
    pub vector_trials: usize,
    pub triple: &'static str,
    /// What comes before a program on its command line.
    pub runner: &'static [&'static str],
    /// The processor whose instructions can run.
    pub processor: &'static str,
    pub encoder: fn(Opcode, &[Operand], &mut Code),
    pub branch_size: fn(Opcode, i64) -> u32,
    pub branch_encoder: fn(Opcode, &[Operand], u32, i64, &mut Vec<u8>),
    /// Code that complements [`MARKED_REGISTER`] and changes nothing else. It shows that a branch was not taken.
    pub fall_through_marker: &'static [u8],
    /// A return instruction.
    pub ret: &'static [u8],
    /// The bit in which the C program keeps each flag, in the order that the descriptions give them.
    pub flag_bits: &'static [u32],
    /// A register holds a single in the format of a double.
    pub widens_singles: bool,
    /// An address has an index or an offset, but not both.
    pub has_index_or_offset: bool,
    /// How many of the target's last registers it lacks.
    pub missing_registers: usize,
    /// The registers that have more than 128 bits, and how many they have.
    pub wide_registers: Range<usize>,
    pub widest_bits: u32,
    /// The letters that the names of the registers for floats start with.
    pub float_register_initials: &'static [char],
    /// Changes random operands into ones that an instruction can encode.
    pub adjust_operands: fn(&mut Rng, &Model, &Inst, &mut [Operand]),
}

const X86_WITH_AVX2: Machine = Machine {
    name: "x86_64",
    target: "x86_64",
    runs: |model, inst| !avx512::needs_it(model, inst),
    vector_trials: 40,
    triple: "x86_64-linux-gnu",
    runner: &["env"],
    processor: "native",
    encoder: X86_64::encode,
    branch_size: X86_64::branch_size,
    branch_encoder: X86_64::encode_branch,
    fall_through_marker: &[0x48, 0xf7, 0xd3],
    ret: &[0xc3],
    flag_bits: &[0, 2, 6, 7, 11],
    widens_singles: false,
    has_index_or_offset: false,
    missing_registers: 24,
    wide_registers: 16..32,
    widest_bits: 256,
    float_register_initials: &['x'],
    adjust_operands: |_, _, _, _| {},
};

static MACHINES: [Machine; 5] = [
    X86_WITH_AVX2,
    Machine {
        name: "avx512",
        runs: avx512::needs_it,
        vector_trials: 6,
        runner: &[concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/support/avx512/run")],
        processor: "tigerlake",
        missing_registers: 0,
        wide_registers: 16..48,
        widest_bits: 512,
        adjust_operands: avx512::keep_to_vex,
        ..X86_WITH_AVX2
    },
    Machine {
        name: "ppc64",
        target: "ppc64",
        runs: |_, _| true,
        vector_trials: 40,
        triple: "powerpc64le-linux-gnu",
        runner: &["qemu-ppc64le", "-cpu", "power10"],
        processor: "pwr10",
        encoder: Ppc64::encode,
        branch_size: Ppc64::branch_size,
        branch_encoder: Ppc64::encode_branch,
        fall_through_marker: &[0xf8, 0x18, 0x63, 0x7c],
        ret: &[0x20, 0, 0x80, 0x4e],
        flag_bits: &[31, 30, 29, 28, 64 + 29],
        widens_singles: true,
        has_index_or_offset: true,
        missing_registers: 0,
        wide_registers: 0..0,
        widest_bits: 128,
        float_register_initials: &['f'],
        adjust_operands: |_, _, _, _| {},
    },
    Machine {
        name: "ppc32",
        target: "ppc32",
        runs: |_, _| true,
        vector_trials: 40,
        triple: "powerpc-linux-gnu",
        // The optional instructions that it lacks have the descriptions of ppc64's.
        runner: &["qemu-ppc", "-cpu", "e500mc"],
        processor: "e500mc",
        encoder: Ppc32::encode,
        branch_size: Ppc32::branch_size,
        branch_encoder: Ppc32::encode_branch,
        fall_through_marker: &[0x7c, 0x63, 0x18, 0xf8],
        ret: &[0x4e, 0x80, 0, 0x20],
        flag_bits: &[31, 30, 29, 28, 64 + 29],
        widens_singles: true,
        has_index_or_offset: true,
        missing_registers: 0,
        wide_registers: 0..0,
        widest_bits: 128,
        float_register_initials: &['f'],
        adjust_operands: |_, _, _, _| {},
    },
    Machine {
        name: "aarch64",
        target: "aarch64",
        runs: |_, _| true,
        vector_trials: 40,
        triple: "aarch64-linux-gnu",
        runner: &["qemu-aarch64", "-cpu", "neoverse-n1"],
        processor: "neoverse-n1",
        encoder: AArch64::encode,
        branch_size: AArch64::branch_size,
        branch_encoder: AArch64::encode_branch,
        fall_through_marker: &[0xe3, 0x03, 0x23, 0xaa],
        ret: &[0xc0, 0x03, 0x5f, 0xd6],
        flag_bits: &[28, 29, 30, 31],
        widens_singles: false,
        has_index_or_offset: false,
        missing_registers: 0,
        wide_registers: 0..0,
        widest_bits: 128,
        float_register_initials: &['v'],
        adjust_operands: aarch64::redraw_immediates,
    },
];

impl Machine {
    pub fn named(name: &str) -> &'static Self {
        MACHINES.iter().find(|machine| machine.name == name).expect("it is in the list")
    }

    /// One of the GNU tools for this target.
    pub fn tool(&self, name: &str) -> Command {
        Command::new(format!("{}-{name}", self.triple))
    }

    pub fn all_flags(&self) -> u128 {
        (1 << self.flag_bits.len()) - 1
    }

    pub fn encode(&self, opcode: usize, operands: &[Operand]) -> Vec<u8> {
        let mut code = Code::default();
        (self.encoder)(Opcode(opcode as u16), operands, &mut code);
        code.bytes
    }
}
