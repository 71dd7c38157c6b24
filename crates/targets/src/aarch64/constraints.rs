//! What the constraints of inline assembly mean, and how its operands are written.

use std::fmt::{Result, Write};

use dagr_dag::{Constrained, Constrained::*, SpecialBank, Ty};
use dagr_emit::{AsmOperandUse, Names};
use dagr_machine::{AsmOperand, PReg, RegSet};

use super::encode::bitmask_fields;
use super::isa::*;
use crate::constraints::{register_in_braces, split_bank};

/// For each flag output, the assembly that turns its condition into 0 or 1.
macro_rules! conditions {
    ($($name:literal)*) => { [$((concat!("{@cc", $name, "}"), concat!("cset $0, ", $name))),*] };
}
const CONDITIONS: [(&str, &str); 16] =
    conditions!("eq" "ne" "hs" "cs" "lo" "cc" "mi" "pl" "vs" "vc" "hi" "ls" "ge" "lt" "gt" "le");

/// The stack pointer has the number 31.
pub(super) static GENERAL: SpecialBank = SpecialBank {
    name: "x",
    written: |number| number,
    class: GPR,
    move_in: "mov $0, $1",
    move_out: "mov $1, $0",
    link: 1 << 30,
};

pub(super) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    Some(match code {
        "r" => Class(GPR),
        "w" => Class(VEC),
        "x" => Class(LOW_VEC),
        "y" => Among(RegSet::span(V0, V7)),
        "Uci" => Among(RegSet::span(X8, X11)),
        "Ucj" => Among(RegSet::span(X12, X15)),
        "Q" | "Ump" => Memory,
        "S" => Symbol,
        "I" => Unsigned(is_add_immediate),
        "J" => Signed(|number| is_add_immediate(number.wrapping_neg() as u64)),
        "K" => Unsigned(|number| is_bitmask(number, 32)),
        "L" => Unsigned(|number| is_bitmask(number, 64)),
        "M" => Unsigned(|number| is_one_move(number, 32)),
        "N" => Unsigned(|number| is_one_move(number, 64)),
        "Z" => Unsigned(|number| number == 0),
        "z" => ZeroRegister,
        _ if let Some(&(_, template)) = CONDITIONS.iter().find(|(name, _)| *name == code) => Condition(template),
        _ => return named_register(&register_in_braces(code)?, ty == Ty::VOID),
    })
}

/// Twelve bits, which may be shifted by twelve.
fn is_add_immediate(number: u64) -> bool {
    number & !0xfff == 0 || number & !0xff_f000 == 0
}

fn is_bitmask(number: u64, bits: u8) -> bool {
    number.unbounded_shr(bits.into()) == 0 && bitmask_fields(number, bits).is_some()
}

fn is_one_move(number: u64, bits: u8) -> bool {
    let is_one_halfword = |number: u64| (0..bits).step_by(16).any(|place| number & !(0xffff << place) == 0);
    is_bitmask(number, bits) || is_one_halfword(number) || is_one_halfword(number ^ u64::MAX >> (64 - bits))
}

fn named_register(name: &str, is_clobber: bool) -> Option<Constrained> {
    let (bank, digits) = split_bank(name);
    Some(match (bank, digits.parse::<u8>().ok()) {
        ("x" | "w" | "r", Some(number @ (..=15 | 17 | 19..=29))) => Register(PReg(number)),
        ("x" | "w" | "r", Some(number @ (16 | 18 | 30))) => Special(&GENERAL, 1 << number),
        ("lr", _) => Special(&GENERAL, 1 << 30),
        ("sp" | "wsp", _) => Special(&GENERAL, 1 << 31),
        ("fp", _) => Register(X29),
        ("v" | "q" | "d" | "s" | "h" | "b" | "z", Some(number @ ..32)) => Register(PReg(V0.0 + number)),
        _ if is_clobber => Unused,
        _ => return None,
    })
}

pub(super) fn print_asm_operand(operand_use: AsmOperandUse, names: &Names, out: &mut String) -> Result {
    let AsmOperandUse { operand: argument, modifier, operands, .. } = operand_use;
    let register = |position: u8| operands[usize::from(position)].as_physical().expect("it has been allocated");
    let letter = |usual: char| modifier.filter(|&letter| "wxbhsdqz".contains(letter)).unwrap_or(usual);
    match (argument, modifier) {
        (AsmOperand::Memory { position, .. }, _) | (AsmOperand::Register { position, .. }, Some('a')) => {
            write!(out, "[x{}]", register(position).0)
        }
        // The second register of a pair.
        (AsmOperand::Register { position, .. }, Some('H')) => write!(out, "x{}", register(position).0 + 1),
        (AsmOperand::Register { position, .. }, _) => {
            let register = register(position);
            write!(out, "{}{}", letter(if register < V0 { 'x' } else { 'v' }), register.0 & 31)
        }
        (AsmOperand::Special { bank: "zr", bits, .. }, _) => {
            write!(out, "{}zr", letter(if bits > 32 { 'x' } else { 'w' }))
        }
        (AsmOperand::Special { number: 31, .. }, _) => out.write_str(if modifier == Some('w') { "wsp" } else { "sp" }),
        (AsmOperand::Special { number, .. }, Some('a')) => write!(out, "[x{number}]"),
        (AsmOperand::Special { number, .. }, _) => write!(out, "{}{number}", letter('x')),
        (AsmOperand::Number(0), Some(letter @ ('w' | 'x'))) => write!(out, "{letter}zr"),
        (AsmOperand::Number(number), Some('n')) => write!(out, "{}", number.wrapping_neg()),
        (AsmOperand::Number(number), _) => write!(out, "{number}"),
        (AsmOperand::Address(to), _) => write!(out, "{}", names.reference(to)),
        (AsmOperand::InFrame { .. } | AsmOperand::AtSymbol(_), _) => unreachable!("every address is in a register"),
        (AsmOperand::Edge(_), _) => unreachable!("a label is the same on every target"),
    }
}
