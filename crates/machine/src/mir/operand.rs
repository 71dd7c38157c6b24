//! Machine operands, and the constraints on their registers.

use super::block::Block;
use super::frame::Slot;
use super::register::{Class, PReg, Reg, VReg};
use super::symbol::Reference;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// An optional register that is absent, or a branch's destination before block placement.
    None,
    Reg(RegOperand),
    Imm(i64),
    Symbol(Reference),
    /// The address of a stack slot. It stands where a base register would.
    Slot(Slot),
    /// A folded reload: a spill slot's contents, where the instruction has a [memory
    /// form](crate::InstInfo::memory_forms).
    Spilled(Slot),
    Block(Block),
    /// An index into [`Function::clobbers`](crate::Function::clobbers).
    Clobbers(u32),
    /// The last operand of a call, a tail call or a return, unless it would be the default.
    CallInfo(CallInfo),
    /// The last operand of inline assembly: an index into [`Function::inline_asms`](crate::Function::inline_asms).
    InlineAsm(u32),
}

/// What the registers of a call, a tail call or a return do not say about it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallInfo {
    /// How far above its usual place the stack pointer ends up, if callees pop their arguments.
    pub stack_shift: i32,
    /// Some register that it passes holds a vector of more than 128 bits.
    pub passes_wide_vector: bool,
    /// The operand before this one is the hash of the type that the callee must have.
    pub checks_type: bool,
    /// An index into [`Function::stack_maps`](crate::Function::stack_maps).
    pub stack_map: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegOperand {
    pub reg: Reg,
    pub role: Role,
    pub constraint: Constraint,
}

/// An instruction reads its uses, then destroys what it clobbers, then writes its definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Use,
    /// Read after the early definitions and the clobbers: shares a register with no definition and no clobber.
    LateUse,
    Def,
    /// An early clobber, written before the uses are read: shares a register with none of them.
    EarlyDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// Any register of the class, which may be narrower than the value's own.
    Class(Class),
    Fixed(PReg),
    /// A definition in the register of the use that has this index.
    Tied(u8),
}

impl Role {
    #[inline]
    pub fn is_def(self) -> bool {
        matches!(self, Self::Def | Self::EarlyDef)
    }
}

impl Operand {
    #[inline]
    pub fn register(reg: impl Into<Reg>, role: Role, constraint: Constraint) -> Self {
        Self::Reg(RegOperand { reg: reg.into(), role, constraint })
    }

    /// A register that needs no allocation.
    #[inline]
    pub fn physical(register: PReg, role: Role) -> Self {
        Self::register(register, role, Constraint::Fixed(register))
    }

    /// The virtual register that it defines, if any.
    #[inline]
    pub fn defined(self) -> Option<VReg> {
        match self {
            Self::Reg(operand) if operand.role.is_def() => operand.reg.as_virtual(),
            _ => None,
        }
    }

    /// The virtual register that it uses, if any.
    #[inline]
    pub fn used(self) -> Option<VReg> {
        match self {
            Self::Reg(operand) if !operand.role.is_def() => operand.reg.as_virtual(),
            _ => None,
        }
    }

    #[inline]
    pub fn as_physical(self) -> Option<PReg> {
        match self {
            Self::Reg(operand) => operand.reg.as_physical(),
            _ => None,
        }
    }
}
