//! Prints instructions. A template has the letter before each register, and this adds its number.

use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand, Traits};

use super::encode::{Encoding, opposite};
use super::isa::*;
use crate::template;

pub(super) const CONDITIONS: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

pub(super) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let text = if opcode == Opcode::JUMP { "b {0}" } else { ASSEMBLY[usize::from(opcode.0)] };
    // The assembler does not lengthen a branch.
    if ISA.inst(opcode).traits.contains(Traits::BRANCH) && names.max_bytes as i64 >= Encoding::of(opcode).reach() {
        fill(&text.replace("{0}", ".+8"), &opposite(operands), names, out)?;
        return inst(Opcode::JUMP, &operands[..1], names, out);
    }
    match (opcode, operands) {
        (SMALL_FLOAT_F32 | SMALL_FLOAT_F64, &[_, Operand::Imm(bits)]) => {
            let magnitude = (16 + (bits & 15)) as f64 * f64::from(1 << (bits >> 4 & 7 ^ 4)) / 128.0;
            fill(
                &text.replace("{1}", &format!("{:?}", if bits < 128 { magnitude } else { -magnitude })),
                operands,
                names,
                out,
            )
        }
        (ADD_IMM_I32 | ADD_IMM_I64, &[_, _, Operand::Imm(amount @ ..0)]) => {
            fill(&text.replace("add", "sub").replace("{2}", &(-amount).to_string()), operands, names, out)
        }
        (_, &[.., Operand::Imm(turn), Operand::Imm(top)]) if text.contains("bfm ") => {
            fill(&bitfield(text, turn, top), operands, names, out)
        }
        (ZERO_EXTEND_I32, _) => inst(MOVE_I32, operands, names, out),
        _ => fill(text, operands, names, out),
    }
}

/// The usual name for what a move of a field does.
fn bitfield(text: &str, turn: i64, top: i64) -> String {
    let (sign, rest) = text.split_once("bfm ").expect("it is one");
    let (registers, bits) = (rest.split(", #").next().unwrap_or_default(), if rest.starts_with('x') { 64 } else { 32 });
    match sign {
        "u" | "s" if top == bits - 1 => format!("{} {registers}, #{turn}", if sign == "u" { "lsr" } else { "asr" }),
        "u" if top + 1 == turn => format!("lsl {registers}, #{}", bits - turn),
        "" if top >= turn => format!("bfxil {registers}, #{turn}, #{}", top + 1 - turn),
        _ if top >= turn => format!("{sign}bfx {registers}, #{turn}, #{}", top + 1 - turn),
        _ => format!("{sign}bfi{} {registers}, #{}, #{}", if sign.is_empty() { "" } else { "z" }, bits - turn, top + 1),
    }
}

/// A `!` before a condition asks for its opposite, and a `?` before a number for the sense of a branch.
fn fill(text: &str, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let start = out.len();
    template::fill(text, out, |compound, index, out| match (compound, &operands[index..]) {
        (Some('m'), &[base, index, Operand::Imm(widening), Operand::Imm(scale), Operand::Imm(offset), ..]) => {
            out.push_str("[x");
            register(base, out)?;
            match (index, widening) {
                (Operand::None, _) if offset == 0 => {}
                (Operand::None, _) => write!(out, ", #{offset}")?,
                (_, 0) if scale == 0 => write!(out, ", x{}", number(index))?,
                (_, 0) => write!(out, ", x{}, lsl #{scale}", number(index))?,
                _ => write!(out, ", w{}, {}xtw", number(index), if widening == 1 { 'u' } else { 's' })?,
            }
            if widening != 0 && scale != 0 { write!(out, " #{scale}]") } else { out.write_char(']') }
        }
        (Some(_), &[Operand::Imm(code), ..]) => {
            let is_opposite = out.ends_with('!') && out.pop().is_some();
            out.write_str(CONDITIONS[code as usize ^ usize::from(is_opposite)])
        }
        (_, &[Operand::Imm(sense), ..]) if out.ends_with('?') => {
            out.pop();
            out.write_str(["z", "nz"][sense as usize])
        }
        (_, &[Operand::Imm(value), ..]) => write!(out, "{value}"),
        (_, &[Operand::Block(block), ..]) => write!(out, "{}", names.block(block)),
        (_, &[Operand::Symbol(to), ..]) => write!(out, "{}", names.reference(to)),
        (_, rest) => register(rest[0], out),
    })?;
    // An instruction with a list of registers names no symbol.
    if text.contains('(') {
        let listed = out.split_off(start).replace('(', "{").replace(')', "}");
        out.push_str(&listed);
    }
    Ok(())
}

/// It follows its letter.
fn register(operand: Operand, out: &mut String) -> Result {
    match operand.as_physical() {
        None => out.write_str("zr"),
        Some(SP) => {
            out.pop();
            out.write_str("sp")
        }
        Some(_) => write!(out, "{}", number(operand)),
    }
}

fn number(operand: Operand) -> u8 {
    operand.as_physical().expect("it has been lowered").0 & 31
}
