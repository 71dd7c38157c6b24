//! Prints the instructions that only 64-bit code has, where their templates do not say all.

use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand};

use super::common::encode::{Condition, number};
use super::common::print;
use super::isa::*;

pub(super) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    if let (SETBC, &[result, code]) = (opcode, operands) {
        let condition = Condition(number(code));
        let mnemonic = if condition.wants_clear() { "setbcr" } else { "setbc" };
        return writeln!(out, "\t{mnemonic} {}, {}", number(result), condition.bit());
    }
    print::inst(opcode, operands, names, out)?;
    match opcode {
        GLOBAL_ENTRY => writeln!(out, "\t.localentry {}, 8", names.own()),
        ENTRY_WITHOUT_TOC => writeln!(out, "\t.localentry {}, 1", names.own()),
        _ => Ok(()),
    }
}
