//! The assembly printer. A register is printed as its bare number.

use std::borrow::Cow;
use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand};

use super::encode::{CR0_EQUAL, Condition, Logic, REGISTER_MASK, isel_operands};
use super::isa::*;
use crate::template::{self, ADDRESS, Placeholder};

pub(crate) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    if opcode == BRANCH_COUNTED {
        return inst(BRANCH, operands, names, out);
    }
    // The assembler does not relax branches, so one that may be out of range skips a jump.
    if opcode == BRANCH
        && names.max_bytes > i16::MAX as usize
        && let &[target, Operand::Imm(code)] = operands
    {
        let (bo, bi) = Condition(code as u32).inverted().branch_fields();
        writeln!(out, "\tbc {bo}, {bi}, .+8")?;
        return inst(Opcode::JUMP, &[target], names, out);
    }
    let operands = if opcode == ISEL { &isel_operands(operands) } else { operands };
    template::fill(&template_for(opcode, operands), out, |Placeholder { compound, index }, out| {
        match (compound, operands[index]) {
            (Some(ADDRESS), _) => address(&operands[index..], names, out),
            (Some(_), Operand::Imm(code)) if opcode != ISEL => {
                let (bo, bi) = Condition(code as u32).branch_fields();
                write!(out, "{bo}, {bi}")
            }
            (_, Operand::Block(block)) => write!(out, "{}", names.block(block)),
            (_, Operand::Symbol(to)) => write!(out, "{}", names.reference(to)),
            (_, other) => write!(out, "{}", number(other)),
        }
    })
}

/// The mnemonics of some instructions depend on their operands.
fn template_for(opcode: Opcode, operands: &[Operand]) -> Cow<'static, str> {
    let text = if opcode == Opcode::JUMP { "b {0}" } else { ASSEMBLY[usize::from(opcode.0)] };
    match operands {
        [_, _, conditions @ ..] if let Some(line) = text.lines().nth(1).filter(|line| line.starts_with("cr")) => {
            Cow::Owned(text.replacen(line, &joining_line(line, conditions), 1))
        }
        // The indexed form of a load or a store ends in `x`.
        &[_, _, index, ..] if index != Operand::None && text.contains("{m") => Cow::Owned(text.replacen(' ', "x ", 1)),
        _ => Cow::Borrowed(text),
    }
}

/// The instruction that takes the place of a template's line that joins two conditions.
fn joining_line(line: &str, conditions: &[Operand]) -> String {
    let written = Logic::NAMES.iter().find(|(name, _)| line.split(' ').next() == Some(name));
    let Logic { table, first, second } = Logic::joining(written.expect("it is one of them").1, conditions);
    let (name, _) = Logic::NAMES.iter().find(|named| named.1 == table).expect("the table depends on both bits");
    format!("{name} {CR0_EQUAL}, {first}, {second}")
}

fn address(fields: &[Operand], names: &Names, out: &mut String) -> Result {
    match *fields {
        [base, Operand::None, Operand::Imm(displacement), ..] => write!(out, "{displacement}({})", number(base)),
        [base, _, Operand::Symbol(to), ..] => write!(out, "{}@l({})", names.reference(to), number(base)),
        [base, index, ..] => write!(out, "{}, {}", number(base), number(index)),
        _ => unreachable!("an address has three fields"),
    }
}

fn number(operand: Operand) -> i64 {
    match operand {
        Operand::Imm(value) => value,
        _ => (operand.as_physical().expect("it has been lowered").0 & REGISTER_MASK).into(),
    }
}
