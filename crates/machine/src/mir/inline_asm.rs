//! Inline assembly: the template of each statement, with its operands picked out.

use super::symbol::Reference;

/// What a template refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmOperand {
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
pub enum AsmPiece {
    Text(String),
    /// With the modifier that says how to print it.
    Operand(AsmOperand, Option<char>),
    /// A number that no other statement in the module gets.
    Unique,
}

#[derive(Clone, Debug, Default)]
pub struct InlineAsm {
    /// Lines in the usual syntax that move inputs to registers which are never allocated.
    pub before: Vec<AsmPiece>,
    /// The user's text. None, if that has nothing but blanks and comments.
    pub pieces: Vec<AsmPiece>,
    /// Lines that fetch outputs from such registers and from the flags. They run on the way to a label too.
    pub after: Vec<AsmPiece>,
    pub is_intel: bool,
    /// Its offset in the input, for the assembler's messages.
    pub at: u32,
}
