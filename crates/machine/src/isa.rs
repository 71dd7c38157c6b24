//! Instruction and register information: the static tables that are generated from a target's descriptions.

use bitflags::bitflags;

use crate::mir::operand::{Constraint, Role};
use crate::mir::register::{Class, PReg, RegSet};

/// An index into [`Isa::insts`]. The first few are those of `machine.dagr`, on every target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// `to, from, bytes`, in one bank of registers, made by the allocator.
    pub const COPY: Self = Self(0);
    /// `slot, from, bytes`, made by the allocator.
    pub const SPILL: Self = Self(1);
    /// `to, slot, bytes`, made by the allocator.
    pub const RELOAD: Self = Self(2);
    /// An implicit definition of its one operand, whose contents do not matter. It emits nothing.
    pub const UNDEFINED: Self = Self(3);
    /// Defines values in the registers that are live into its block: arguments, an invoke's results, or an exception.
    pub const LIVE_IN: Self = Self(4);
    /// Ends a block that has one edge.
    pub const JUMP: Self = Self(5);
    /// Ends a block whose end is never reached. It emits nothing.
    pub const UNREACHABLE: Self = Self(6);
    /// Stands for the entry of [`Function::cfi`](crate::Function::cfi) that its operand numbers.
    pub const CFI: Self = Self(7);
    /// `exponent, limit`: pads the code to a multiple of a power of two, if that takes no more bytes than the limit.
    pub const ALIGN: Self = Self(8);
    /// Inline assembly. Its last operand [names its text](crate::Operand::InlineAsm).
    pub const INLINE_ASM: Self = Self(9);

    /// Whether it is a copy, a spill or a reload, whose operands are a destination, a source and a size.
    #[inline]
    pub fn is_move(self) -> bool {
        matches!(self, Self::COPY | Self::SPILL | Self::RELOAD)
    }
}

/// The opposite of a condition code. Every target numbers them so that opposites differ in the lowest bit.
#[inline]
pub fn invert_condition(condition: i64) -> i64 {
    condition ^ 1
}

/// The instructions of a target that passes make after register allocation. The allocation checker must know them too.
#[derive(Clone, Copy, Debug, Default)]
pub struct LateInsts {
    pub conditional_exit: Option<ConditionalExit>,
    pub partial_clobber: Option<PartialClobber>,
}

/// A return or a tail call that has a form with a condition.
#[derive(Clone, Copy, Debug)]
pub struct ConditionalExit {
    pub branch: Opcode,
    pub exit: Opcode,
    /// Takes the exit's callee, if it has one, and then the branch's condition.
    pub conditional: Opcode,
}

/// An instruction with no operands that leaves the low bytes of its clobbers as they are.
#[derive(Clone, Copy, Debug)]
pub struct PartialClobber {
    pub opcode: Opcode,
    pub kept_bytes: u8,
}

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
        /// Its next operand is a condition, whose lowest bit makes it the opposite.
        const BRANCH = 1 << 7;
        /// A terminator that jumps to a block's own address, so that its edges cannot be split.
        const INDIRECT = 1 << 8;
        /// A terminator that leaves the function, after the epilogue: a return or a tail call.
        const EXIT = 1 << 9;
        /// With no virtual register among its uses, it may be repeated anywhere to define its first operand again.
        const REMATERIALIZABLE = 1 << 10;
        /// The use that a definition is tied to may change places with the operand after it. With no tie, the
        /// first two uses may.
        const COMMUTATIVE = 1 << 11;
        /// It only copies its use, with zeros above, so it may go where those are there already.
        const ZERO_EXTENDS = 1 << 12;
        /// The same, with copies of the sign.
        const SIGN_EXTENDS = 1 << 13;
        /// An exchange of commutative operands also flips the lowest bit of the last operand, which is a condition.
        const INVERTS = 1 << 14;
        /// It does the same in each 64 bits of its vectors, so their order does not matter to it.
        const LANEWISE = 1 << 15;
        /// Each 64 bits of its result are the same.
        const SPLAT = 1 << 16;
        /// It reads a register that the prologue sets up, and that is none of its operands.
        const NEEDS_FRAME = 1 << 17;
        /// Together with a copy to its tied operand it becomes one three-address instruction, so that copy is free.
        const ABSORBS_COPY = 1 << 24;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InstInfo {
    pub name: &'static str,
    pub traits: Traits,
    /// In the description's order, with each compound operand replaced by its fields. Calls, returns and
    /// [predicated](crate::Predicate) instructions have more.
    pub operands: &'static [OperandInfo],
    pub clobbers: RegSet,
    /// For a use that memory can stand in for: its index, and the instruction that takes an address there.
    pub memory_forms: &'static [(u8, Opcode)],
    /// An instruction that computes the same, and leaves the flags alone.
    pub plain: Option<Opcode>,
    /// Two sets of operands, as bits by their indices. The first result has no more significant bits than the longest
    /// operand of each set that is not empty.
    pub length_bounds: [u8; 2],
    pub needs: Features,
    /// A form with the same operands and no ties, which takes its place if a function has the features for it.
    pub upgrade: Option<Opcode>,
}

/// An intrinsic that is one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Intrinsic {
    /// Without `llvm.`.
    pub name: &'static str,
    pub opcode: Opcode,
    /// One for each of the intrinsic's. The list is empty if they are the instruction's inputs, in order.
    pub arguments: &'static [Argument],
}

/// What an argument of an intrinsic is to its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The input with this index. An address counts as one.
    Operand(u8),
    /// The instruction applies only if the argument is this number.
    Constant(u8),
    /// The mask of a [predicated](crate::Predicate) instruction.
    Mask,
    /// The same, where inactive lanes become zero.
    ZeroingMask,
    /// The vector that inactive lanes come from.
    Inactive,
}

/// Where an operand starts among an instruction's, as descriptions pass it to an encoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Register(u8),
    Immediate(u8),
    Compound(u8),
    /// No operand, but a field that always has this value.
    Fixed(i16),
}

impl At {
    pub fn index(self) -> usize {
        match self {
            Self::Register(index) | Self::Immediate(index) | Self::Compound(index) => index.into(),
            Self::Fixed(_) => unreachable!("it is no operand"),
        }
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
    /// For a definition.
    pub upper: Upper,
    /// The address of a stack slot may stand in for the register.
    pub is_base: bool,
    /// The constant zero needs no register there.
    pub takes_zero: bool,
}

/// What an instruction is known to leave in the high bits of a register.
#[derive(Clone, Copy, Debug)]
pub struct Upper {
    /// From this bit up, all are zero.
    pub zero_from: u8,
    /// From this bit up, all repeat the one below it.
    pub sign_from: u8,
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
    /// By the number of each feature's bit: its name as LLVM spells it, and itself with all that it implies.
    pub features: &'static [(&'static str, Features)],
}

impl Isa {
    #[inline]
    pub fn inst(&self, opcode: Opcode) -> &'static InstInfo {
        &self.insts[usize::from(opcode.0)]
    }

    /// Adds a feature with all that it implies, or removes it with all that implies it. An unknown name changes
    /// nothing.
    pub fn changed(&self, features: Features, name: &str, is_added: bool) -> Features {
        let Some(changed) = self.features.iter().position(|&(own, _)| own == name) else { return features };
        if is_added {
            let (_, implied) = self.features[changed];
            return Features(features.0 | implied.0);
        }
        let mut remaining = features;
        for (index, &(_, implied)) in self.features.iter().enumerate() {
            if implied.includes(Features::only(changed)) {
                remaining.0 &= !Features::only(index).0;
            }
        }
        remaining
    }

    /// An instruction's [upgrade](InstInfo::upgrade) if the features allow it, and otherwise itself.
    #[inline]
    pub fn upgraded(&self, opcode: Opcode, features: Features) -> Opcode {
        match self.inst(opcode).upgrade {
            Some(upgrade) if features.includes(self.inst(upgrade).needs) => upgrade,
            _ => opcode,
        }
    }

    #[inline]
    pub fn class(&self, class: Class) -> &'static ClassInfo {
        &self.classes[usize::from(class.0)]
    }

    /// All that have names.
    pub fn registers(&self) -> RegSet {
        RegSet::span(PReg(0), PReg(self.register_names.len() as u8 - 1))
    }

    /// Those that hold floats and vectors: the members of every bank but the first, which has the general registers.
    pub fn vector_registers(&self) -> RegSet {
        let others = self.classes.iter().filter(|class| class.bank != Class(0));
        others.fold(RegSet::EMPTY, |all, class| all | class.members)
    }
}

/// The optional parts of an instruction set that a function may use, numbered by the target's descriptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub u64);

impl Features {
    const fn only(index: usize) -> Self {
        Self(1 << index)
    }

    /// The first 32 features, or the second.
    #[inline]
    pub const fn half(self, index: u8) -> u32 {
        (self.0 >> (32 * index)) as u32
    }

    #[inline]
    pub const fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}
