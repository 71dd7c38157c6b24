//! The attributes that matter to code generation. The reader checks the spelling of the others, and drops them.

use bitflags::bitflags;

use crate::Type;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u8 {
        const ZERO_EXTEND = 1;
        const SIGN_EXTEND = 1 << 1;
        const BY_VALUE = 1 << 2;
        const STRUCT_RETURN = 1 << 3;
        const NEST = 1 << 4;
    }
}

/// Of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: Option<Align>,
    /// What a `byval` pointer points at.
    pub pointee: Type,
    /// An attribute that changes the convention in a way that dagr does not implement.
    pub unsupported: Option<UnsupportedParam>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnsupportedParam(pub(crate) u8);

impl UnsupportedParam {
    pub(crate) const NAMES: [&str; 6] =
        ["inalloca", "preallocated", "swiftself", "swiftasync", "swifterror", "alignstack"];

    pub fn name(self) -> &'static str {
        Self::NAMES[usize::from(self.0)]
    }
}

/// A power of two, by its exponent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(pub u8);

impl Align {
    /// The largest alignment that a multiple of `bytes` is sure to have.
    #[inline]
    pub fn of(bytes: u64) -> Self {
        Self(bytes.trailing_zeros().min(32) as u8)
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// What remains of the alignment at a distance.
    #[inline]
    pub fn at(self, offset: u64) -> Self {
        self.min(Self::of(offset))
    }
}

bitflags! {
    /// Of a function or a call.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u16 {
        const NO_RETURN = 1;
        const NO_UNWIND = 1 << 1;
        const UNWIND_TABLE = 1 << 2;
        const RETURNS_TWICE = 1 << 3;
        const COLD = 1 << 4;
        const PREFERS_SIZE = 1 << 5;
        const NO_OPTIMIZE = 1 << 6;
        const NO_RED_ZONE = 1 << 7;
        const NO_BUILTIN = 1 << 8;
        const NON_LAZY_BIND = 1 << 9;
        const NO_JUMP_TABLES = 1 << 10;
        const NO_TAIL_CALLS = 1 << 11;
        const FRAME_POINTER = 1 << 12;
        const FRAME_POINTER_FOR_CALLS = 1 << 13;
        const REALIGNS_STACK = 1 << 14;
        const NO_IMPLICIT_FLOAT = 1 << 15;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionAttributes<'a> {
    pub flags: FunctionFlags,
    pub cpu: Option<&'a [u8]>,
    pub features: Option<&'a [u8]>,
    pub stack_align: Option<Align>,
    /// An attribute that changes a definition's code in a way that dagr does not implement, and its offset.
    pub unsupported: Option<(&'a [u8], u32)>,
}

impl FunctionAttributes<'_> {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.cpu = other.cpu.or(self.cpu);
        self.features = other.features.or(self.features);
        self.stack_align = other.stack_align.or(self.stack_align);
        self.unsupported = self.unsupported.or(other.unsupported);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    #[default]
    C,
    Fast,
    Cold,
    /// Any other, by the offset of its name.
    Other(u32),
}
