//! A plan: the body of a vector loop as straight-line code, for any number of lanes. Both its cost and its
//! instructions are made from this.

use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use dagr_dag::VectorCosts;
use dagr_ir::{Binary, Cast, Flags, Op, Type, Value, sign_extend};
use dagr_prepare::Affine;
use smallvec::SmallVec;

use super::reductions::{Operator, Reduction};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);
entity_impl!(NodeId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A value from before the loop.
    Input(Value),
    /// An `Op::Int` or an `Op::Float`.
    Constant(Op),
    /// One of the plan's `inductions`.
    Induction(usize),
    /// An instruction that works on each lane of its operands. An intrinsic has only the arguments that are vectors.
    Lanewise(Op),
    /// What its operand was one iteration before, for the carried value at this position.
    Previous(usize),
    /// The loads of a group. Its operand, if any, is the mask or the index.
    Load(usize),
    /// One member of the interleaved group that its operand loads.
    Member(u32),
    /// The stores of a group. Its operands are the members, and then the mask or the index, if any.
    Store(usize),
}

#[derive(Clone)]
pub(super) struct Node {
    pub kind: Kind,
    /// That of a lane.
    pub ty: Type,
    pub flags: Flags,
    pub operands: SmallVec<[NodeId; 3]>,
    pub at: u32,
    /// It is the same in all iterations, and is computed before the loop as a scalar.
    pub is_invariant: bool,
    /// The scalar loop computes it only on some paths.
    pub is_conditional: bool,
}

/// What becomes of a value that one iteration passes to the next.
#[derive(Clone)]
pub(super) enum Carried {
    Induction(Affine),
    /// The node is what one iteration contributes.
    Reduction(Reduction, NodeId),
    /// A first-order recurrence: the node is its next value, which does not depend on its current one.
    Recurrence(NodeId),
}

#[derive(Default)]
pub(super) struct Plan {
    /// In the order in which they run.
    pub nodes: PrimaryMap<NodeId, Node>,
    pub inductions: Vec<Affine>,
    /// For each of the header's parameters, and then for each promoted location.
    pub carried: Vec<Carried>,
}

impl Index<NodeId> for Plan {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Carried {
    pub fn node(&self) -> Option<NodeId> {
        match *self {
            Self::Induction(_) => None,
            Self::Reduction(_, node) | Self::Recurrence(node) => Some(node),
        }
    }
}

impl Plan {
    pub fn add(&mut self, kind: Kind, ty: Type, operands: &[NodeId], at: u32) -> NodeId {
        let is_invariant = match kind {
            Kind::Input(_) | Kind::Constant(_) => true,
            Kind::Lanewise(_) => operands.iter().all(|&operand| self[operand].is_invariant),
            _ => false,
        };
        let operands = operands.into();
        self.nodes.push(Node { kind, ty, flags: Flags::empty(), operands, at, is_invariant, is_conditional: false })
    }

    pub fn int(&mut self, ty: Type, number: i64, at: u32) -> NodeId {
        self.add(Kind::Constant(Op::Int(sign_extend(number, ty.bits()))), ty, &[], at)
    }

    pub fn as_int(&self, id: NodeId) -> Option<i64> {
        if let Kind::Constant(Op::Int(number)) = self[id].kind { Some(number) } else { None }
    }

    /// The integer whose lanes a mask fills: it is as wide as what was compared. An invariant one takes any.
    pub fn mask_lane(&self, mut mask: NodeId) -> Option<Type> {
        loop {
            mask = *self[mask].operands.iter().find(|&&operand| !self[operand].is_invariant)?;
            if let Some(bytes) = VectorCosts::lane_bytes(self[mask].ty) {
                return Some(Type::int(8 * bytes));
            }
        }
    }

    /// For a sum of extended integers or of their products, the type that they were extended from. It is a *partial*
    /// reduction: several of its lanes go into each lane of the accumulator, for which targets have instructions.
    pub fn summed_type(&self, carried: &Carried) -> Option<Type> {
        let Carried::Reduction(Reduction { operator: Operator::Binary(Binary::Add), .. }, node) = *carried else {
            return None;
        };
        let source = |id: NodeId| match self.lanewise(id)? {
            (Op::Cast(Cast::ZExt | Cast::SExt), &[source]) if self[source].ty != Type::I1 => Some(self[source].ty),
            _ => None,
        };
        match self.lanewise(node)? {
            _ if self[node].is_invariant => None,
            (Op::Binary(Binary::Mul), &[left, right]) if self[node].ty == Type::I32 => {
                Some(Type::int(source(left)?.bits().max(source(right)?.bits())))
            }
            _ => source(node),
        }
    }

    /// The lanes of the vector that a loop with this many passes on.
    pub fn accumulator_lanes(&self, carried: &Carried, lanes: u32) -> u32 {
        const LEAST_REGISTER_BITS: u32 = 128;
        let (Some(narrow), Some(node)) = (self.summed_type(carried), carried.node()) else { return lanes };
        lanes.min((lanes * narrow.bits()).max(LEAST_REGISTER_BITS) / self[node].ty.bits())
    }

    /// The instruction that a node is, with its operands.
    pub fn lanewise(&self, id: NodeId) -> Option<(Op, &[NodeId])> {
        if let Kind::Lanewise(op) = self[id].kind { Some((op, &self[id].operands)) } else { None }
    }
}
