//! What a target's constraints in inline assembly can stand for.

use dagr_machine::{Class, PReg, RegSet};

/// The meaning of one code of a constraint.
#[derive(Clone, Copy, Debug)]
pub enum Constrained {
    Class(Class),
    /// Some registers of a class, which are no class of their own.
    Among(RegSet),
    Register(PReg),
    /// The first for a value of one word, and both for a value of two.
    Pair(PReg, PReg),
    /// One of the registers of a bank, which are given as a mask of their numbers.
    Special(&'static SpecialBank, u32),
    /// The x87's stack: at this depth, or at any.
    Stack(Option<u8>),
    /// Memory, at an address that is in a register.
    Memory,
    /// Memory, whose address may also have an offset, be in the frame, or be a symbol.
    AnyMemory,
    /// A pointer that is written as the memory which it points at.
    Address,
    /// A number that passes the test once it is extended with its sign.
    Signed(fn(i64) -> bool),
    Unsigned(fn(u64) -> bool),
    /// A symbol or a label, with an offset.
    Symbol,
    /// Zero, which is written as the register that always holds it.
    ZeroRegister,
    /// An output that this template makes of the flags: 0 or 1 in all of the register `$0`.
    Condition(&'static str),
    /// A clobber of flags that a callee must save.
    SavedFlags,
    /// A clobber of what no compiled code uses.
    Unused,
}

/// Registers that the allocator never gives out. An operand in one is moved there from an ordinary register as the
/// statement starts, and back as it ends.
#[derive(Debug)]
pub struct SpecialBank {
    /// Banks with one name have the same registers.
    pub name: &'static str,
    /// The number that is written for a register, which differs where an operand is only a part of it.
    pub written: fn(u8) -> u8,
    /// That of the ordinary register.
    pub class: Class,
    /// Templates in which `$0` is the special register and `$1` the ordinary one.
    pub move_in: &'static str,
    pub move_out: &'static str,
    /// The mask of the one that holds the return address, which the frame must then save.
    pub link: u32,
}
