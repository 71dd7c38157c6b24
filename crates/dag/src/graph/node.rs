//! Nodes and their types.

use cranelift_entity::entity_impl;
use dagr_ir::{Access, Flags};
use dagr_machine::{Library, Reference, Slot, Span, Symbol, Via};

use crate::tables::Properties;

/// A node, which has one result at most. Nodes are numbered in the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);
entity_impl!(Value, "n");

impl Value {
    /// The first node is the token that every chain starts from. It also fills operands that a node lacks.
    pub const ENTRY: Self = Self(0);
}

/// The generic ops have constants, and a target's own follow them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Op(pub u16);

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

/// A type that fits in a register. The bits above it in the register are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    VOID,
    I1,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    V128,
}

impl Ty {
    pub const COUNT: usize = 9;
    pub const POINTER: Self = Self::I64;

    #[inline]
    pub fn bits(self) -> u32 {
        [0, 1, 8, 16, 32, 64, 32, 64, 128][self as usize]
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// All the bits of a scalar.
    #[inline]
    pub fn mask(self) -> u64 {
        [0, 1, 0xff, 0xffff, 0xffff_ffff, u64::MAX, 0xffff_ffff, u64::MAX, u64::MAX][self as usize]
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (Self::I1..=Self::I64).contains(&self)
    }

    /// The narrowest integer of whole bytes that holds this many bits, or as many of them as any does.
    #[inline]
    pub fn holding(bits: u32) -> Self {
        match bits {
            ..=8 => Self::I8,
            9..=16 => Self::I16,
            17..=32 => Self::I32,
            _ => Self::I64,
        }
    }
}

/// It never changes once it is made, except that a dead store becomes a token.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    /// An index into the target's forms.
    pub form: u16,
    pub flags: Flags,
    /// Of its result, or of what a store writes.
    pub ty: Ty,
    /// Of its first operand, or of what an extending load reads.
    pub from: Ty,
    pub properties: Properties,
    pub arity: u8,
    /// Its operands. What a node does not need for them holds its payload.
    pub args: [Value; 3],
    /// What must happen before it, or for a `result`, the node that it is glued to.
    pub chain: Value,
    pub access: Access,
}

impl Node {
    #[inline]
    pub fn operands(&self) -> &[Value] {
        &self.args[..usize::from(self.arity)]
    }

    /// The nodes whose results it uses, given the graph's lists.
    #[inline]
    pub(crate) fn inputs<'a>(&'a self, lists: &'a [Value]) -> &'a [Value] {
        if matches!(self.op, Op::CALL | Op::TAIL_CALL | Op::RETURN) {
            &lists[self.list().range()]
        } else {
            self.operands()
        }
    }

    #[inline]
    pub fn is(&self, properties: Properties) -> bool {
        self.properties.intersects(properties)
    }

    /// The bits of a constant, with zeros above.
    #[inline]
    pub fn bits(&self) -> u64 {
        u64::from(self.args[0].0) | u64::from(self.args[1].0) << 32
    }

    /// The bits of a constant, with its sign above.
    #[inline]
    pub fn signed(&self) -> i64 {
        let spare = 64 - self.ty.bits();
        (self.bits() as i64) << spare >> spare
    }

    pub fn slot(&self) -> Slot {
        Slot::from_u32(self.args[0].0)
    }

    /// Of a token, a call or a return: its operands, in the graph's lists.
    #[inline]
    pub fn list(&self) -> Span {
        Span { start: self.args[0].0, end: self.args[1].0 }
    }

    /// The position of a `param` or a `result`, or the number of a call's instruction.
    #[inline]
    pub fn index(&self) -> usize {
        self.args[2].0 as usize
    }

    /// The address that a node reads or writes is its last operand.
    #[inline]
    pub fn address(&self) -> Value {
        self.args[usize::from(self.arity) - 1]
    }

    /// The type of what a load or a store touches.
    #[inline]
    pub fn memory_type(&self) -> Ty {
        if matches!(self.op, Op::ZEXTLOAD | Op::SEXTLOAD) { self.from } else { self.ty }
    }

    /// Of a `symbol` or a `got`.
    pub fn reference(&self) -> Reference {
        let [Value(number), Value(offset), Value(kinds)] = self.args;
        let symbol = match kinds & 0xff {
            0 => Symbol::Global(number),
            1 => Symbol::Library(Library(number as u16)),
            2 => Symbol::Constant(number),
            3 => Symbol::JumpTable(number),
            _ => Symbol::Label(number),
        };
        Reference { symbol, offset: offset as i32, via: Via::ALL[kinds as usize >> 8] }
    }

    pub(super) fn pack(reference: Reference) -> [u32; 3] {
        let (kind, number) = match reference.symbol {
            Symbol::Global(number) => (0, number),
            Symbol::Library(Library(number)) => (1, number.into()),
            Symbol::Constant(number) => (2, number),
            Symbol::JumpTable(number) => (3, number),
            Symbol::Label(number) => (4, number),
        };
        [number, reference.offset as u32, kind | (reference.via as u32) << 8]
    }
}
