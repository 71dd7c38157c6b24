//! What the assembler needs of a target.

use super::code::Code;
use crate::{Opcode, Operand};

pub trait Encoder {
    /// What the start of a hot loop is aligned to.
    const LOOP_ALIGN: u32;

    /// Appends the bytes and the relocations of an instruction that names no block.
    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code);

    /// The size of the shortest jump or conditional branch that reaches `distance` bytes from its own start.
    fn branch_size(opcode: Opcode, distance: i64) -> u32;

    /// Appends a branch in its form of this size. A jump has no operands.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>);

    /// Appends instructions that do nothing.
    fn pad(length: u32, bytes: &mut Vec<u8>);
}
