//! What the constraints of inline assembly mean, and how its operands are written.

use std::fmt::{Result, Write};

use dagr_dag::{Constrained, Constrained::*, SpecialBank, Ty};
use dagr_emit::{AsmOperandUse, Names};
use dagr_machine::{AsmOperand, Operand, PReg};

use super::isa::*;
use super::print::register_name;
use crate::constraints::{register_in_braces, split_bank};

/// For each flag output, the assembly that turns its condition into 0 or 1.
macro_rules! conditions {
    ($($name:literal)*) => { [$(($name, concat!("set", $name, " ${0:b}\n\tmovzbl ${0:b}, ${0:k}"))),*] };
}
#[rustfmt::skip]
const CONDITIONS: [(&str, &str); 30] = conditions!(
    "a" "ae" "b" "be" "c" "e" "g" "ge" "l" "le" "na" "nae" "nb" "nbe" "nc" "ne" "ng" "nge" "nl" "nle" "no" "np" "ns" "nz"
    "o" "p" "s" "z" "pe" "po"
);

macro_rules! bank {
    ($name:literal, $class:expr, $move:literal, $ordinary:literal) => {
        SpecialBank {
            name: $name,
            written: |number| number,
            class: $class,
            move_in: concat!($move, " ", $ordinary, ", $0"),
            move_out: concat!($move, " $0, ", $ordinary),
            link: 0,
        }
    };
}
pub(super) static GENERAL: SpecialBank = SpecialBank {
    name: "r",
    written: |number| number,
    class: GPR,
    move_in: "movq ${1:q}, ${0:q}",
    move_out: "movq ${0:q}, ${1:q}",
    link: 0,
};
static MMX: SpecialBank = bank!("mm", GPR, "movq", "${1:q}");
/// The vector registers that AVX-512 adds. Like the masks, they hold nothing else during a statement.
static HIGH_XMM: SpecialBank = bank!("xmm", XMM, "vmovaps", "$1");
/// Not every processor that has masks can move more than 16 bits of one.
static MASKS: [SpecialBank; 3] =
    [bank!("k", GPR, "kmovw", "${1:k}"), bank!("k", GPR, "kmovd", "${1:k}"), bank!("k", GPR, "kmovq", "${1:q}")];

pub(super) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    Some(match code {
        "r" | "q" | "l" | "jr" | "jR" => Class(GPR),
        "R" => Class(LEGACY),
        "Q" => Class(LETTERED),
        "x" | "v" | "Yi" | "Yt" | "Y2" => Class(XMM),
        "Yz" => Register(XMM0),
        "a" => return named_register("rax", ty),
        "b" => return named_register("rbx", ty),
        "c" => return named_register("rcx", ty),
        "d" => return named_register("rdx", ty),
        "S" => return named_register("rsi", ty),
        "D" => return named_register("rdi", ty),
        "A" => Pair(RAX, RDX),
        "t" => Stack(Some(0)),
        "u" => Stack(Some(1)),
        "f" => Stack(None),
        "y" | "Ym" => Special(&MMX, 0xff),
        // k0 cannot mask an instruction.
        "k" => Special(mask_bank(ty), 0xff),
        "Yk" => Special(mask_bank(ty), 0xfe),
        "m" => AnyMemory,
        "p" => Address,
        "Ws" => Symbol,
        "I" => Unsigned(|number| number < 32),
        "J" => Unsigned(|number| number < 64),
        "K" => Signed(|number| i8::try_from(number).is_ok()),
        "L" => Unsigned(|number| matches!(number, 0xff | 0xffff | 0xffff_ffff)),
        "M" => Unsigned(|number| number < 4),
        "N" => Unsigned(|number| number < 256),
        "O" => Unsigned(|number| number < 128),
        "e" => Signed(|number| i32::try_from(number).is_ok()),
        "Z" => Unsigned(|number| u32::try_from(number).is_ok()),
        _ => return named_register(&register_in_braces(code)?, ty),
    })
}

fn mask_bank(ty: Ty) -> &'static SpecialBank {
    match ty.bits() {
        ..32 => &MASKS[0],
        32..64 => &MASKS[1],
        _ => &MASKS[2],
    }
}

/// A clobber has the type `VOID`.
fn named_register(name: &str, ty: Ty) -> Option<Constrained> {
    let is_clobber = ty == Ty::VOID;
    if let Some(condition) = name.strip_prefix("@cc") {
        return CONDITIONS.iter().find(|(name, _)| *name == condition).map(|&(_, template)| Condition(template));
    }
    // A clobber of any part of a register is one of the whole.
    if is_clobber && matches!(name, "ah" | "bh" | "ch" | "dh") {
        return named_register(&name.replace('h', "l"), ty);
    }
    let has_name = |&register: &PReg| [8, 16, 32, 64].iter().any(|&bits| register_name(register, bits) == name);
    match (0..XMM0.0).map(PReg).find(has_name) {
        Some(RSP) => return Some(Special(&GENERAL, 1 << RSP.0)),
        // Compilers do not agree on which register would have the second word.
        Some(_) if ty.is_vector() => return None,
        Some(register) => return Some(Register(register)),
        None => {}
    }
    let (bank, digits) = split_bank(name);
    Some(match (bank, digits.trim_end_matches(')').parse::<u8>().ok()) {
        ("xmm" | "ymm" | "zmm", Some(number @ ..16)) => Register(PReg(XMM0.0 + number)),
        ("xmm" | "ymm" | "zmm", Some(number @ ..32)) => Special(&HIGH_XMM, 1 << number),
        ("mm", Some(number @ ..8)) => Special(&MMX, 1 << number),
        ("k", Some(number @ ..8)) => Special(mask_bank(ty), 1 << number),
        ("st", None) => Stack(Some(0)),
        ("st(" | "st", Some(depth @ ..8)) => Stack(Some(depth)),
        _ if is_clobber => Unused,
        _ => return None,
    })
}

pub(super) fn print_asm_operand(operand_use: AsmOperandUse, names: &Names, out: &mut String) -> Result {
    let AsmOperandUse { operand: argument, modifier, operands, is_intel } = operand_use;
    let register = |position: u8| operands[usize::from(position)].as_physical().expect("it has been allocated");
    let percent = if is_intel || modifier == Some('V') { "" } else { "%" };
    let memory = |out: &mut String, base: &str, offset: i64| {
        let offset = offset + if modifier == Some('H') { 8 } else { 0 };
        match (is_intel, offset) {
            (true, 0) => write!(out, "[{base}]"),
            (true, _) => write!(out, "[{base}{offset:+}]"),
            (false, 0) => write!(out, "(%{base})"),
            (false, _) => write!(out, "{offset}(%{base})"),
        }
    };
    let width = |bits: u32| match modifier {
        Some('b' | 'h') => 8,
        Some('w') => 16,
        Some('k') => 32,
        Some('q' | 'A') => 64,
        Some('x') => 128,
        Some('t') => 256,
        Some('g') => 512,
        _ => bits.max(8) as u16,
    };
    let vector = |out: &mut String, number: u8, bits: u32| {
        write!(out, "{percent}{}mm{number}", ['x', 'y', 'z'][usize::from(width(bits) / 256).min(2)])
    };
    match (argument, modifier) {
        (AsmOperand::Memory { position, offset }, _) => {
            memory(out, &register_name(register(position), 64), offset.into())
        }
        (AsmOperand::Register { position, .. }, Some('a')) => memory(out, &register_name(register(position), 64), 0),
        (AsmOperand::InFrame { position }, _) => {
            let Operand::Imm(offset) = operands[usize::from(position) + 3] else { unreachable!("it is an address") };
            memory(out, &register_name(register(position), 64), offset)
        }
        (AsmOperand::AtSymbol(mut to), _) | (AsmOperand::Address(mut to), Some('a')) => {
            to.offset += if modifier == Some('H') { 8 } else { 0 };
            let to = names.reference(to);
            if is_intel { write!(out, "[rip+{to}]") } else { write!(out, "{to}(%rip)") }
        }
        (AsmOperand::Register { position, bits }, _) if register(position) >= XMM0 => {
            vector(out, register(position).0 - XMM0.0, bits)
        }
        (AsmOperand::Register { position, bits }, _) => {
            let name = register_name(register(position), width(bits));
            match modifier {
                Some('h') => write!(out, "{percent}{}", name.replace('l', "h")),
                Some('A') if !is_intel => write!(out, "*{percent}{name}"),
                _ => write!(out, "{percent}{name}"),
            }
        }
        (AsmOperand::Special { bank: "xmm", number, bits }, _) => vector(out, number, bits),
        (AsmOperand::Special { bank: "r", number, bits }, _) => {
            write!(out, "{percent}{}", register_name(PReg(number), width(bits)))
        }
        (AsmOperand::Special { bank: "st", number, .. }, _) => write!(out, "{percent}st({number})"),
        (AsmOperand::Special { bank, number, .. }, _) => write!(out, "{percent}{bank}{number}"),
        (AsmOperand::Number(number), Some('n')) => write!(out, "{}", number.wrapping_neg()),
        (AsmOperand::Number(number), Some('a' | 'c' | 'P' | 'p')) => write!(out, "{number}"),
        (AsmOperand::Number(number), _) => write!(out, "{}{number}", if is_intel { "" } else { "$" }),
        (AsmOperand::Address(to), Some('n')) => write!(out, "-({})", names.reference(to)),
        (AsmOperand::Address(to), Some('c' | 'P' | 'p' | 'l')) => write!(out, "{}", names.reference(to)),
        (AsmOperand::Address(to), _) => {
            write!(out, "{}{}", if is_intel { "offset " } else { "$" }, names.reference(to))
        }
        (AsmOperand::Edge(_), _) => unreachable!("a label is the same on every target"),
    }
}
