//! Argument parts: the pieces that arguments and results are split into, for a calling convention to place.

use dagr_ir::{Align, ParamFlags, Type};
use dagr_machine::{PReg, Reference};
use smallvec::SmallVec;

use crate::{Ty, Value};

/// One register's worth of an argument or a result, or a whole `byval` argument.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// For an incoming part, it is set once the part has been received.
    pub value: Value,
    pub ty: Ty,
    pub flags: ParamFlags,
    /// The scalar or the vector that was split.
    pub source: Type,
    /// The width of the source, or of its lanes.
    pub lane_bits: u32,
    /// Which of the source's parts it is. They are in the order that they have in memory.
    pub index: u32,
    /// The size of a `byval` argument. For another, how much of the stack it takes if that is less than its type does.
    pub bytes: u32,
    /// The alignment of a `byval` argument, or the one that another asks for on the stack.
    pub align: Align,
    /// For a member of an aggregate, which it is.
    pub member: Option<u32>,
    /// That aggregate is an array, or the contents of a `byval` argument are.
    pub is_element: bool,
    /// It belongs to an argument of a call that the callee does not name. Some ABIs place those differently.
    pub is_variadic: bool,
    pub place: PartPlace,
    /// It is `byval`, but its place holds only the address of the copy.
    pub is_indirect: bool,
    /// Where it would be on the stack, in a convention that gives every argument a place there.
    pub home: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartPlace {
    Register(PReg),
    /// An offset from the stack pointer, as it is just before the call. In big-endian order, an integer that is
    /// narrower than a word is at the end of the word that starts there.
    Stack(u32),
    /// A place that the target's own code deals with, and numbers as it likes.
    Custom(u8),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(Reference),
    Indirect(Value),
}

pub type Parts = SmallVec<[Part; 8]>;

impl Part {
    pub fn new(value: Value, ty: Ty) -> Self {
        Self {
            value,
            ty,
            flags: ParamFlags::empty(),
            source: Type::VOID,
            lane_bits: 0,
            index: 0,
            bytes: 0,
            align: Align(0),
            member: None,
            is_element: false,
            is_variadic: false,
            home: 0,
            place: PartPlace::Stack(0),
            is_indirect: false,
        }
    }

    pub fn in_register(value: Value, ty: Ty, register: PReg) -> Self {
        Self { place: PartPlace::Register(register), ..Self::new(value, ty) }
    }

    /// The size of what it is a part of.
    pub fn source_bits(&self) -> u32 {
        self.lane_bits * self.source.lanes().max(1)
    }

    /// Whether its place holds the contents of what its value points at.
    pub fn is_copied_to_stack(&self) -> bool {
        self.flags.contains(ParamFlags::BY_VALUE) && !self.is_indirect
    }
}
