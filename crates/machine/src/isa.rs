//! The static tables, generated from a target's descriptions, that explain its instructions and registers.

use bitflags::bitflags;

use crate::{Class, Constraint, PReg, RegSet, Role};

/// An index into [`Isa::insts`]. The first few mean the same on every target, which lowers them after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// `to, from`, in one bank of registers. After allocation a third operand counts the bytes that matter.
    pub const COPY: Self = Self(0);
    /// `slot, from, bytes`, made by the allocator.
    pub const SPILL: Self = Self(1);
    /// `to, slot, bytes`, made by the allocator.
    pub const RELOAD: Self = Self(2);
    /// Defines its one operand, whose contents do not matter. It emits nothing.
    pub const UNDEFINED: Self = Self(3);
    /// Defines values in the registers where they arrive: first in the entry block or in a landing pad.
    pub const ARRIVE: Self = Self(4);
    /// Ends a block that has one edge.
    pub const JUMP: Self = Self(5);
    /// Ends a block whose end is never reached. It emits nothing.
    pub const UNREACHABLE: Self = Self(6);
    /// How many opcodes the targets share.
    pub const SHARED: u16 = 7;
}

/// What [`Isa::insts`] starts with.
pub const SHARED_INSTS: [InstInfo; Opcode::SHARED as usize] = [
    InstInfo::new("copy", Traits::empty()),
    InstInfo::new("spill", Traits::STORES),
    InstInfo::new("reload", Traits::LOADS),
    InstInfo::new("undefined", Traits::REMATERIALIZABLE),
    InstInfo::new("arrive", Traits::EFFECT),
    InstInfo::new("jump", Traits::TERMINATOR),
    InstInfo::new("unreachable", Traits::TERMINATOR),
];

bitflags! {
    /// What an instruction does beyond its operands. A description names these in lower case.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        const LOADS = 1;
        const STORES = 1 << 1;
        /// Must happen although nothing uses its results.
        const EFFECT = 1 << 2;
        const READS_FLAGS = 1 << 3;
        const WRITES_FLAGS = 1 << 4;
        const CALL = 1 << 5;
        /// The last instruction of its block.
        const TERMINATOR = 1 << 6;
        /// A terminator that goes to its first edge, which its `block` operand names, or falls to its second.
        const BRANCH = 1 << 7;
        /// A terminator that jumps to a block's own address, so that its edges cannot be split.
        const INDIRECT = 1 << 8;
        /// A terminator that leaves the function, after the epilogue: a return or a tail call.
        const EXIT = 1 << 9;
        /// With no virtual register among its uses, it may be repeated anywhere to define its first operand again.
        const REMATERIALIZABLE = 1 << 10;
        /// The use that a definition is tied to may change places with the operand after it.
        const COMMUTATIVE = 1 << 11;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InstInfo {
    pub name: &'static str,
    pub traits: Traits,
    /// In the description's order, with each compound operand replaced by its fields. Calls and returns have more.
    pub operands: &'static [OperandInfo],
    pub clobbers: RegSet,
    /// For a use that memory can stand in for: its index, and the instruction that takes an address there.
    pub memory_forms: &'static [(u8, Opcode)],
}

impl InstInfo {
    pub const fn new(name: &'static str, traits: Traits) -> Self {
        Self { name, traits, operands: &[], clobbers: RegSet::EMPTY, memory_forms: &[] }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum OperandInfo {
    Reg(RegInfo),
    /// A number, or a symbol where the description allows one.
    Imm,
    Block,
}

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub role: Role,
    pub constraint: Constraint,
    pub class: Class,
    /// How many of the register's low bits the instruction reads or writes.
    pub bits: u16,
    /// For a definition, what becomes of the bits above those.
    pub upper: Upper,
    /// The address of a stack slot may stand in for the register.
    pub is_base: bool,
}

/// What an instruction is known to leave in the high bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upper {
    Unknown,
    /// Every bit from this one up is zero.
    ZeroFrom(u8),
    /// Every bit from this one up repeats the bit below it.
    SignFrom(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub name: &'static str,
    /// The registers that may be allocated, the preferred ones first.
    pub order: &'static [PReg],
    pub members: RegSet,
    /// The widest class that includes this one. A copy or a spill works on any of its registers.
    pub bank: Class,
    pub bytes: u8,
}

#[derive(Debug)]
pub struct Isa {
    pub insts: &'static [InstInfo],
    pub classes: &'static [ClassInfo],
    /// By register number.
    pub register_names: &'static [&'static str],
}

impl Isa {
    #[inline]
    pub fn inst(&self, opcode: Opcode) -> &'static InstInfo {
        &self.insts[usize::from(opcode.0)]
    }

    #[inline]
    pub fn class(&self, class: Class) -> &'static ClassInfo {
        &self.classes[usize::from(class.0)]
    }
}

/// The optional parts of an instruction set that a function may use, numbered by the target's descriptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub u64);

impl Features {
    #[inline]
    pub const fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
