//! Prints instructions. A register is its bare number.

use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand};

use super::encode::{branch_fields, isel_operands};
use super::isa::*;
use crate::template;

pub(super) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let operands = if opcode == ISEL { &isel_operands(operands) } else { operands };
    let mut text = if opcode == Opcode::JUMP { "b {0}" } else { ASSEMBLY[usize::from(opcode.0)] }.to_owned();
    if text.contains("{m") && operands[2] != Operand::None {
        text = text.replacen(' ', "x ", 1);
    }
    // These have other names for a bit that must be clear.
    if let (KEEP, &[Operand::Imm(code)]) | (SETBC, &[_, Operand::Imm(code)]) = (opcode, operands) {
        let bits = if opcode == KEEP { format!("{0}, {0}", code / 2) } else { (code / 2).to_string() };
        text = text.replace(if opcode == KEEP { "{c0}" } else { "{c1}" }, &bits);
        text = if code % 2 == 1 { text.replace("cror", "crnor").replace("setbc", "setbcr") } else { text };
    }
    if opcode == BRANCH_COUNTED {
        return inst(BRANCH, operands, names, out);
    }
    if let (BRANCH, true, &[target, Operand::Imm(code)]) = (opcode, names.max_bytes > i16::MAX as usize, operands) {
        // The assembler does not lengthen a branch.
        let (sense, bit) = branch_fields(code as u32 ^ 1);
        writeln!(out, "\tbc {sense}, {bit}, .+8")?;
        return inst(Opcode::JUMP, &[target], names, out);
    }
    template::fill(&text, out, |compound, index, out| match (compound, &operands[index..]) {
        (Some('m'), &[base, Operand::None, Operand::Imm(offset), ..]) => write!(out, "{offset}({})", number(base)),
        (Some('m'), &[base, index, ..]) => write!(out, "{}, {}", number(base), number(index)),
        (Some(_), &[Operand::Imm(code), ..]) if opcode != ISEL => {
            let (sense, bit) = branch_fields(code as u32);
            write!(out, "{sense}, {bit}")
        }
        (_, &[Operand::Block(block), ..]) => write!(out, "{}", names.block(block)),
        (_, &[Operand::Symbol(to), ..]) => write!(out, "{}", names.reference(to)),
        (_, rest) => write!(out, "{}", number(rest[0])),
    })?;
    if let GLOBAL_ENTRY | ENTRY_WITHOUT_TOC = opcode {
        writeln!(out, "\t.localentry {}, {}", names.own(), if opcode == GLOBAL_ENTRY { 8 } else { 1 })?;
    }
    Ok(())
}

fn number(operand: Operand) -> i64 {
    match operand {
        Operand::Imm(value) => value,
        _ => (operand.as_physical().expect("it has been lowered").0 & 31).into(),
    }
}
