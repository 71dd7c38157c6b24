//! Inline assembly.

use crate::{Function, Inst, Opcode, Operand, Reference};

/// What a template refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The instruction's operand at a position, of which this many bits matter.
    Register {
        position: u8,
        bits: u32,
    },
    /// A register that is never allocated, by its bank's name and its number there.
    Special {
        bank: &'static str,
        number: u8,
        bits: u32,
    },
    /// The memory at an offset from the operand at a position.
    Memory {
        position: u8,
        offset: i32,
    },
    /// The memory at the address whose fields start at a position: a slot, no index, no scale, and an offset.
    InFrame {
        position: u8,
    },
    AtSymbol(Reference),
    Number(i64),
    Address(Reference),
    /// Where this edge of the block leads.
    Edge(u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// With the letter that says how to print it.
    Argument(Argument, Option<char>),
    /// A number that no other statement in the module gets.
    Unique,
}

#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// Lines in the usual syntax that move inputs to registers which are never allocated.
    pub before: Vec<Piece>,
    /// The user's text. None, if that has nothing but blanks and comments.
    pub pieces: Vec<Piece>,
    /// Lines that fetch outputs from such registers and from the flags. They run on the way to a label too.
    pub after: Vec<Piece>,
    pub is_intel: bool,
}

impl Function {
    /// The inline assembly that an instruction stands for, if it does.
    #[inline]
    pub fn statement_of(&self, inst: Inst) -> Option<&Statement> {
        if inst.opcode != Opcode::STATEMENT {
            return None;
        }
        let Some(&Operand::Imm(index)) = self.operands_of(inst).last() else { unreachable!("it ends in its number") };
        Some(&self.statements[index as usize])
    }

    /// Inline assembly may define a label or add to a table, so it is written only once.
    pub(crate) fn can_duplicate(&self, insts: &[Inst]) -> bool {
        insts.iter().all(|&inst| self.statement_of(inst).is_none_or(|statement| statement.pieces.is_empty()))
    }
}
