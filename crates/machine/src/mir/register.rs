//! Registers, virtual and physical, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use cranelift_entity::entity_impl;

/// A register of the processor. Classes that overlap share numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PReg(pub u8);

/// A value that has no register yet. It is defined once, by an instruction or as a block's parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(u32);
entity_impl!(VReg, "v");

/// A register class: an index into [`Isa::classes`](crate::Isa::classes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub u8);

/// Either kind of register. Before allocation, a physical one is reserved, like the stack pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(u32);

impl Reg {
    const FIRST_VIRTUAL: u32 = RegSet::CAPACITY;

    #[inline]
    pub const fn physical(register: PReg) -> Self {
        Self(register.0 as u32)
    }

    #[inline]
    pub fn as_virtual(self) -> Option<VReg> {
        self.0.checked_sub(Self::FIRST_VIRTUAL).map(VReg)
    }

    #[inline]
    pub fn as_physical(self) -> Option<PReg> {
        (self.0 < Self::FIRST_VIRTUAL).then_some(PReg(self.0 as u8))
    }
}

impl From<VReg> for Reg {
    #[inline]
    fn from(register: VReg) -> Self {
        Self(register.0 + Self::FIRST_VIRTUAL)
    }
}

impl From<PReg> for Reg {
    #[inline]
    fn from(register: PReg) -> Self {
        Self::physical(register)
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegSet(pub u128);

impl RegSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u128::MAX);
    pub const CAPACITY: u32 = u128::BITS;

    #[inline]
    pub const fn only(register: PReg) -> Self {
        Self(1 << register.0)
    }

    pub const fn of(registers: &[PReg]) -> Self {
        let mut bits = 0;
        let mut index = 0;
        while index < registers.len() {
            bits |= 1 << registers[index].0;
            index += 1;
        }
        Self(bits)
    }

    /// From one to another, both included.
    pub const fn span(first: PReg, last: PReg) -> Self {
        let from_first = u128::MAX << first.0;
        let through_last = u128::MAX >> (Self::CAPACITY - 1 - last.0 as u32);
        Self(from_first & through_last)
    }

    #[inline]
    pub const fn contains(self, register: PReg) -> bool {
        (self.0 >> register.0) & 1 != 0
    }

    #[inline]
    pub const fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn insert(&mut self, register: PReg) {
        self.0 |= 1 << register.0;
    }

    #[inline]
    pub fn remove(&mut self, register: PReg) {
        self.0 &= !(1 << register.0);
    }

    /// The members, lowest number first.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = PReg> {
        std::iter::from_fn(move || {
            if self.is_empty() {
                return None;
            }
            let lowest = PReg(self.0.trailing_zeros() as u8);
            // This clears the lowest bit that is set.
            self.0 &= self.0 - 1;
            Some(lowest)
        })
    }
}

impl BitOr for RegSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl SubAssign for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        self.0 &= !other.0;
    }
}
