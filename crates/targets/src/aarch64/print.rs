//! The assembly printer. A template has the letter before each register, and the printer adds its number.
//!
//! In a template, a `!` before a condition asks for its opposite, and a `?` before an operand for `z` or `nz`.
//! A letter before `&` is kept only if the operand after it is set, and `$` asks for libgcc's name of an ordering.
//! Parentheses stand for the braces around a list of registers.

use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand, Traits};

use super::encode::{Encoding, OUTLINE_ORDERINGS, REGISTER_MASK, inverted_branch, outline_ordering};
use super::isa::*;
use crate::template::{self, ADDRESS, Placeholder};

pub(super) const CONDITIONS: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

/// The ways in which an address extends its index.
const WHOLE_INDEX: i64 = 0;
const ZERO_EXTENDED_INDEX: i64 = 1;

pub(super) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let text = if opcode == Opcode::JUMP { "b {0}" } else { ASSEMBLY[usize::from(opcode.0)] };
    // The assembler does not relax branches, so one that may be out of range skips a jump.
    if ISA.inst(opcode).traits.contains(Traits::BRANCH) && names.max_bytes as i64 >= Encoding::of(opcode).reach() {
        fill(&text.replace("{0}", ".+8"), &inverted_branch(operands), names, out)?;
        return inst(Opcode::JUMP, &operands[..1], names, out);
    }
    match (opcode, operands) {
        (SMALL_FLOAT_F32 | SMALL_FLOAT_F64 | SMALL_FLOATS_F32X4 | SMALL_FLOATS_F64X2, &[_, Operand::Imm(imm8)]) => {
            fill(&text.replace("{1}", &format!("{:?}", float_immediate(imm8))), operands, names, out)
        }
        (BYTE_MASK, &[_, Operand::Imm(imm8)]) => {
            let bytes = std::array::from_fn(|byte| if imm8 >> byte & 1 == 0 { 0 } else { 0xff });
            fill(&text.replace("{1}", &format!("{:#x}", u64::from_le_bytes(bytes))), operands, names, out)
        }
        (ADD_IMM_I32 | ADD_IMM_I64, &[_, _, Operand::Imm(amount @ ..0)]) => {
            fill(&text.replace("add", "sub").replace("{2}", &(-amount).to_string()), operands, names, out)
        }
        (_, &[.., Operand::Imm(immr), Operand::Imm(imms)]) if text.contains("bfm ") => {
            fill(&bitfield_alias(text, immr, imms), operands, names, out)
        }
        (LIGHT_FENCE, [Operand::Imm(0)]) => inst(LOAD_FENCE, &[], names, out),
        (ZERO_EXTEND_I32, _) => inst(MOVE_I32, operands, names, out),
        _ => fill(text, operands, names, out),
    }
}

/// The value of the immediate of `fmov`, which has a sign, three bits of exponent and four of fraction.
fn float_immediate(imm8: i64) -> f64 {
    let sixteenths = 16 + (imm8 & 0xf);
    let exponent = (imm8 >> 4 & 0b111 ^ 0b100) as i32 - 3;
    let magnitude = sixteenths as f64 / 16.0 * 2f64.powi(exponent);
    if imm8 & 0x80 == 0 { magnitude } else { -magnitude }
}

/// The template of the preferred alias of `ubfm`, `sbfm` or `bfm`.
fn bitfield_alias(text: &str, immr: i64, imms: i64) -> String {
    let (sign, operands) = text.split_once("bfm ").expect("it is a bitfield move");
    let registers = operands.split(", #").next().unwrap_or_default();
    let bits = if operands.starts_with('x') { 64 } else { 32 };
    let extracts = imms >= immr;
    match sign {
        "u" if imms == bits - 1 => format!("lsr {registers}, #{immr}"),
        "s" if imms == bits - 1 => format!("asr {registers}, #{immr}"),
        "u" if imms + 1 == immr => format!("lsl {registers}, #{}", bits - immr),
        "" if extracts => format!("bfxil {registers}, #{immr}, #{}", imms + 1 - immr),
        "" => format!("bfi {registers}, #{}, #{}", bits - immr, imms + 1),
        _ if extracts => format!("{sign}bfx {registers}, #{immr}, #{}", imms + 1 - immr),
        _ => format!("{sign}bfiz {registers}, #{}, #{}", bits - immr, imms + 1),
    }
}

fn fill(text: &str, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let start = out.len();
    template::fill(text, out, |placeholder, out| operand(placeholder, operands, names, out))?;
    // An instruction with a list of registers names no symbol, so every parenthesis is the template's.
    if text.contains('(') {
        let with_braces = out.split_off(start).replace('(', "{").replace(')', "}");
        out.push_str(&with_braces);
    }
    Ok(())
}

/// Removes `mark` if `out` ends with it, and says whether it did.
fn take_mark(mark: char, out: &mut String) -> bool {
    let is_marked = out.ends_with(mark);
    if is_marked {
        out.pop();
    }
    is_marked
}

fn operand(placeholder: Placeholder, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    match (placeholder.compound, operands[placeholder.index]) {
        (Some(ADDRESS), _) => address(&operands[placeholder.index..], out),
        (Some(_), Operand::Imm(code)) => {
            let code = if take_mark('!', out) { code ^ 1 } else { code };
            out.write_str(CONDITIONS[code as usize])
        }
        (_, Operand::Imm(value)) => {
            if take_mark('?', out) {
                out.write_str(if value == 0 { "z" } else { "nz" })
            } else if take_mark('&', out) {
                if value == 0 {
                    out.pop();
                }
                Ok(())
            } else if take_mark('$', out) {
                out.write_str(OUTLINE_ORDERINGS[outline_ordering(&operands[placeholder.index..])])
            } else {
                write!(out, "{value}")
            }
        }
        (_, Operand::Block(block)) => write!(out, "{}", names.block(block)),
        (_, Operand::Symbol(to)) => write!(out, "{}", names.reference(to)),
        (_, other) => register(other, out),
    }
}

fn address(fields: &[Operand], out: &mut String) -> Result {
    let &[base, index, Operand::Imm(extension), Operand::Imm(scale), Operand::Imm(offset), ..] = fields else {
        unreachable!("an address has five fields");
    };
    out.push_str("[x");
    register(base, out)?;
    match (index, extension) {
        (Operand::None, _) if offset == 0 => {}
        (Operand::None, _) => write!(out, ", #{offset}")?,
        (_, WHOLE_INDEX) if scale == 0 => write!(out, ", x{}", register_number(index))?,
        (_, WHOLE_INDEX) => write!(out, ", x{}, lsl #{scale}", register_number(index))?,
        (_, ZERO_EXTENDED_INDEX) => write!(out, ", w{}, uxtw", register_number(index))?,
        _ => write!(out, ", w{}, sxtw", register_number(index))?,
    }
    if extension != WHOLE_INDEX && scale != 0 {
        write!(out, " #{scale}")?;
    }
    out.write_char(']')
}

/// The register's letter has been printed. The stack pointer has none, so it takes that back.
fn register(operand: Operand, out: &mut String) -> Result {
    match operand.as_physical() {
        None => out.write_str("zr"),
        Some(SP) => {
            out.pop();
            out.write_str("sp")
        }
        Some(_) => write!(out, "{}", register_number(operand)),
    }
}

fn register_number(operand: Operand) -> u8 {
    operand.as_physical().expect("it has been lowered").0 & REGISTER_MASK
}
