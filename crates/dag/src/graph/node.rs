//! The nodes of the SelectionDAG, and the payloads that they keep in place of operands.

use cranelift_entity::entity_impl;
use dagr_ir::{Access, Flags};
use dagr_machine::{Libcall, Reference, Slot, Span, Symbol, Via};

use super::Ty;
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
        if matches!(self.op, Op::CALL | Op::INSTRUCTION | Op::TAIL_CALL | Op::RETURN) {
            &lists[self.list().range()]
        } else {
            self.operands()
        }
    }

    #[inline]
    pub fn is(&self, properties: Properties) -> bool {
        self.properties.intersects(properties)
    }

    #[inline]
    pub fn has_vectors(&self) -> bool {
        self.ty.max(self.from).is_vector()
    }

    /// The bits of a constant, or of each of its lanes, with zeros above.
    #[inline]
    pub fn bits(&self) -> u64 {
        u64::from(self.args[0].0) | u64::from(self.args[1].0) << 32
    }

    /// The bits of a constant, with its sign above.
    #[inline]
    pub fn signed(&self) -> i64 {
        let spare = 64 - self.ty.lane().bits();
        (self.bits() as i64) << spare >> spare
    }

    pub fn slot(&self) -> Slot {
        Slot::from_u32(self.args[0].0)
    }

    /// In bytes, of a `slot`.
    pub(crate) fn slot_align(&self) -> u64 {
        self.args[1].0.into()
    }

    /// Of a token, an instruction, a call or a return: its operands, in the graph's lists.
    #[inline]
    pub fn list(&self) -> Span {
        Span { start: self.args[0].0, end: self.args[1].0 }
    }

    /// The position of a `param` or a `result`, the number of an instruction, or that of a shuffle's or a constant's
    /// bytes.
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
            1 => Symbol::Libcall(Libcall(number as u16)),
            2 => Symbol::Constant(number),
            3 => Symbol::JumpTable(number),
            4 => Symbol::Label(number),
            5 => Symbol::External(number),
            6 => Symbol::Pointer(number),
            _ => Symbol::OfTarget(number as u16),
        };
        Reference { symbol, offset: offset as i32, via: Via::ALL[kinds as usize >> 8] }
    }

    pub(crate) fn reference_payload(reference: Reference) -> [u32; 3] {
        let (kind, number) = match reference.symbol {
            Symbol::Global(number) => (0, number),
            Symbol::Libcall(Libcall(number)) => (1, number.into()),
            Symbol::Constant(number) => (2, number),
            Symbol::JumpTable(number) => (3, number),
            Symbol::Label(number) => (4, number),
            Symbol::External(number) => (5, number),
            Symbol::Pointer(number) => (6, number),
            Symbol::OfTarget(number) => (7, number.into()),
            Symbol::AddressTable => unreachable!("only encoders name it"),
        };
        [number, reference.offset as u32, kind | (reference.via as u32) << 8]
    }
}
