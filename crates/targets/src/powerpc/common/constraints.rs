//! What the constraints of inline assembly mean, and how its operands are written.

use std::fmt::{Result, Write};

use dagr_dag::{Constrained, Constrained::*, SpecialBank, Ty};
use dagr_emit::{AsmOperandUse, Names};
use dagr_machine::{AsmOperand, PReg};

use super::isa::*;
use super::size;
use crate::constraints::{register_in_braces, split_bank};

pub(crate) static GENERAL: SpecialBank = SpecialBank {
    name: "r",
    written: |number| number,
    class: GPR,
    move_in: "mr $0, $1",
    move_out: "mr $1, $0",
    link: 0,
};
/// By their numbers: XER is 1, the link register 8, and the count register 9.
static SPECIAL_PURPOSE: SpecialBank = SpecialBank {
    name: "spr",
    written: |number| number,
    class: GPR,
    move_in: "mtspr $0, $1",
    move_out: "mfspr $1, $0",
    link: 1 << 8,
};
/// The fields of the condition register. An input is turned until its low bits are at the field, and then back.
static FIELDS: SpecialBank = SpecialBank {
    name: "cr",
    written: |field| field,
    class: GPR,
    move_in: size::MOVE_TO_FIELD,
    move_out: "mfcr $1\n\trlwinm $1, $1, (4*$0+4)%32, 28, 31",
    link: 0,
};
/// The last bit of each field.
static CONDITION_BITS: SpecialBank = SpecialBank {
    written: |field| 4 * field + 3,
    move_in: size::MOVE_TO_CONDITION_BIT,
    move_out: "mfcr $1\n\trlwinm $1, $1, ($0+1)%32, 31, 31",
    ..FIELDS
};
/// Those that a callee need not save.
const VOLATILE_FIELDS: u32 = 0b1110_0011;

pub(crate) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    Some(match code {
        "r" | "b" => Class(GPR),
        "f" | "d" => Class(FPR),
        "y" => Special(&FIELDS, VOLATILE_FIELDS),
        "wc" => Special(&CONDITION_BITS, VOLATILE_FIELDS),
        "c" => Special(&SPECIAL_PURPOSE, 1 << 9),
        "l" => Special(&SPECIAL_PURPOSE, 1 << 8),
        "Z" | "Y" | "Q" | "Zy" | "es" => Memory,
        "I" => Signed(|number| i16::try_from(number).is_ok()),
        "J" => Unsigned(|number| number & !0xffff_0000 == 0),
        "K" => Unsigned(|number| number <= 0xffff),
        "L" => Signed(|number| number & 0xffff == 0 && i32::try_from(number).is_ok()),
        "M" => Signed(|number| number > 31),
        "N" => Signed(|number| number > 0 && number.count_ones() == 1),
        "O" => Signed(|number| number == 0),
        "P" => Signed(|number| i16::try_from(number.wrapping_neg()).is_ok()),
        _ => return named_register(&register_in_braces(code)?, ty),
    })
}

/// A clobber has the type `VOID`.
fn named_register(name: &str, ty: Ty) -> Option<Constrained> {
    let is_clobber = ty == Ty::VOID;
    let (bank, digits) = split_bank(name);
    Some(match (bank, digits.parse::<u8>().ok()) {
        // The scratch register, and the pointers to the stack, to data and to the thread.
        ("r" | "x" | "", Some(number @ (..=2 | 13))) => Special(&GENERAL, 1 << number),
        ("r" | "x" | "", Some(number @ ..32)) => Register(PReg(number)),
        ("f" | "fr" | "vs", Some(number @ ..32)) => Register(PReg(F0.0 + number)),
        ("xer", _) => Special(&SPECIAL_PURPOSE, 1 << 1),
        ("lr", _) => Special(&SPECIAL_PURPOSE, 1 << 8),
        ("ctr", _) => Special(&SPECIAL_PURPOSE, 1 << 9),
        ("cc", _) => Special(&FIELDS, 1),
        ("cr", Some(number @ (0 | 1 | 5..=7))) => Special(&FIELDS, 1 << number),
        ("cr", _) if is_clobber => SavedFlags,
        _ if is_clobber => Unused,
        _ => return None,
    })
}

pub(crate) fn print_asm_operand(operand_use: AsmOperandUse, names: &Names, out: &mut String) -> Result {
    let AsmOperandUse { operand: argument, modifier, operands, .. } = operand_use;
    let register = |position: u8| operands[usize::from(position)].as_physical().expect("it has been allocated");
    // `L` asks for the second word.
    let word = u8::from(modifier == Some('L'));
    match (argument, modifier) {
        (AsmOperand::Number(_), Some('I')) => out.write_char('i'),
        // No address here is indexed, or updated.
        (_, Some('I' | 'U' | 'X')) => Ok(()),
        (AsmOperand::Memory { position, .. }, Some('y')) => write!(out, "0, {}", register(position).0),
        (AsmOperand::Memory { position, .. }, _) | (AsmOperand::Register { position, .. }, Some('a')) => {
            write!(out, "{}({})", size::BYTES * u32::from(word), register(position).0)
        }
        (AsmOperand::Register { position, .. }, Some('x')) if register(position) >= F0 => {
            write!(out, "{}", register(position).0 - F0.0)
        }
        (AsmOperand::Register { position, .. }, _) => write!(out, "{}", register(position).0 % 32 + word),
        (AsmOperand::Special { number, .. }, _) => write!(out, "{number}"),
        (AsmOperand::Number(number), Some('n')) => write!(out, "{}", number.wrapping_neg()),
        (AsmOperand::Number(number), _) => write!(out, "{number}"),
        (AsmOperand::Address(to), _) => write!(out, "{}", names.reference(to)),
        (AsmOperand::InFrame { .. } | AsmOperand::AtSymbol(_), _) => unreachable!("every address is in a register"),
        (AsmOperand::Edge(_), _) => unreachable!("a label is the same on every target"),
    }
}
