//! Inline assembly.

use crate::Reference;

/// What a template refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The instruction's operand at a position, of which this many bits matter.
    Register {
        position: u8,
        bits: u32,
    },
    /// What that operand points at.
    Memory {
        position: u8,
    },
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
    /// None, if it has nothing but blanks and comments.
    pub pieces: Vec<Piece>,
    pub is_intel: bool,
}
