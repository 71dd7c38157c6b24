//! The tree of vector operations that computes what some stores store, and its cost.

use dagr_dag::{Operand, VectorCosts};
use dagr_ir::{Binary, Body, Cast, Flags, Intrinsic, Intrinsic::*, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lane_bytes;
use crate::analysis::pointers::strip_offsets;

const MAX_DEPTH: u32 = 12;
const MAX_NODES: usize = 48;
/// How deep the operands of two lanes are compared, to choose the order of a commutative operation's.
const LOOKAHEAD: u32 = 2;

pub(super) type Lanes = SmallVec<[Value; 4]>;

#[derive(PartialEq)]
pub(super) enum Kind {
    /// It is put together from scalars.
    Gather,
    /// Loads of consecutive addresses, with the place in memory of each lane.
    Load(SmallVec<[usize; 4]>),
    /// The same operation in each lane, on other nodes. Additions and subtractions may be mixed.
    Operation(SmallVec<[usize; 3]>),
}

pub(super) struct Node {
    pub lanes: Lanes,
    pub kind: Kind,
}

/// Operands come before their users, and the last node is what is stored.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
}

pub(super) fn is_lane_type(ty: Type) -> bool {
    !ty.is_vector() && VectorCosts::lane_bytes(ty).is_some()
}

/// Whether an instruction has a vector form that gives each lane the very same result.
pub(super) fn is_lanewise(body: &Body, inst: Value) -> bool {
    let has_vector_form = match body[inst].op {
        Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select => true,
        Op::Cast(cast) => cast <= Cast::SiToFp || cast == Cast::Bitcast,
        Op::Intrinsic(intrinsic) => is_lanewise_intrinsic(intrinsic),
        _ => false,
    };
    let fits_lane = |&value: &Value| body[value].ty == Type::I1 || is_lane_type(body[value].ty);
    has_vector_form
        && !body[inst].flags.intersects(Flags::STRICT | Flags::CONSTANT)
        && fits_lane(&inst)
        && arguments(body, inst).iter().all(fits_lane)
}

fn is_lanewise_intrinsic(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, FMulAdd | Fma | Fabs | Sqrt | CopySign | Fshl | Fshr | Bswap)
        || matches!(intrinsic, SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat)
}

/// The operands, less an intrinsic's declaration.
fn arguments(body: &Body, inst: Value) -> &[Value] {
    let operands = body.operands_of(inst);
    if let Op::Intrinsic(_) = body[inst].op { &operands[..operands.len() - 1] } else { operands }
}

fn is_commutative(op: Op) -> bool {
    use Binary::*;
    matches!(
        op,
        Op::Binary(Add | Mul | And | Or | Xor | FAdd | FMul) | Op::Intrinsic(FMulAdd | Fma | SMin | SMax | UMin | UMax)
    )
}

/// Whether two operations can be lanes of one node.
fn are_alike(a: Op, b: Op) -> bool {
    use Binary::*;
    a == b
        || matches!(
            (a, b),
            (Op::Binary(Add | Sub), Op::Binary(Add | Sub)) | (Op::Binary(FAdd | FSub), Op::Binary(FAdd | FSub))
        )
}

/// How well a value suits the lane after another's.
fn affinity(body: &Body, first: Value, second: Value, depth: u32) -> u32 {
    match (body[first].op, body[second].op) {
        _ if first == second || body.is_constant(first) && body.is_constant(second) => 3,
        (Op::Load(_), Op::Load(_)) => {
            let [(base, offset), (next_base, next_offset)] =
                [first, second].map(|it| strip_offsets(body, body.operands_of(it)[0]));
            if base != next_base {
                return 1;
            }
            let size = VectorCosts::lane_bytes(body[first].ty).map(i64::from);
            if Some(next_offset.wrapping_sub(offset)) == size { 4 } else { 2 }
        }
        (a, b) if are_alike(a, b) && depth > 0 && is_lanewise(body, first) => {
            let best = |&operand: &Value| {
                arguments(body, second).iter().map(|&it| affinity(body, operand, it, depth - 1)).max()
            };
            1 + arguments(body, first).iter().filter_map(best).sum::<u32>()
        }
        (a, b) => are_alike(a, b).into(),
    }
}

struct Builder<'a> {
    body: &'a Body,
    positions: &'a FxHashMap<Value, usize>,
    can_gather_loads: &'a dyn Fn(&[Value]) -> bool,
    nodes: Vec<Node>,
}

impl Builder<'_> {
    fn node(&mut self, lanes: Lanes, depth: u32) -> usize {
        if let Some(known) = self.nodes.iter().position(|node| node.lanes == lanes) {
            return known;
        }
        let is_in_block = lanes.iter().all(|lane| self.positions.contains_key(lane));
        let is_uniform = lanes.iter().all(|&lane| lane == lanes[0]);
        let mut kind = None;
        if is_in_block && !is_uniform && depth < MAX_DEPTH && self.nodes.len() < MAX_NODES {
            kind = self.load(&lanes).or_else(|| self.operation(&lanes, depth));
        }
        self.nodes.push(Node { lanes, kind: kind.unwrap_or(Kind::Gather) });
        self.nodes.len() - 1
    }

    fn load(&self, lanes: &[Value]) -> Option<Kind> {
        let body = self.body;
        let ty = body[lanes[0]].ty;
        if !is_lane_type(ty)
            || !lanes.iter().all(|&lane| matches!(body[lane].op, Op::Load(access) if access.is_plain()))
        {
            return None;
        }
        let address = |&lane: &Value| strip_offsets(body, body.operands_of(lane)[0]);
        let (base, lowest) = lanes.iter().map(address).min_by_key(|&(_, offset)| offset)?;
        let size = lane_bytes(ty) as i64;
        let place =
            |lane| (0..lanes.len()).find(|&place| address(lane) == (base, lowest.wrapping_add(place as i64 * size)));
        let places: SmallVec<_> = lanes.iter().map(place).collect::<Option<_>>()?;
        // Memory that no lane loads might not be there.
        let has_no_gap = (0..lanes.len()).all(|place| places.contains(&place));
        if has_no_gap && (self.can_gather_loads)(lanes) { Some(Kind::Load(places)) } else { None }
    }

    fn operation(&mut self, lanes: &[Value], depth: u32) -> Option<Kind> {
        let body = self.body;
        let first = lanes[0];
        let types = |inst: Value| arguments(body, inst).iter().map(|&operand| body[operand].ty);
        let fast_math = |inst: Value| body[inst].flags & Flags::FAST;
        let is_alike = |&lane: &Value| {
            are_alike(body[first].op, body[lane].op)
                && is_lanewise(body, lane)
                && types(lane).eq(types(first))
                && fast_math(lane) == fast_math(first)
        };
        if !lanes.iter().all(is_alike) {
            return None;
        }
        let mut columns = vec![Lanes::new(); arguments(body, first).len()];
        for &lane in lanes {
            let mut operands = Lanes::from_slice(arguments(body, lane));
            if is_commutative(body[lane].op)
                && let Some((&left, &right)) = columns[0].last().zip(columns[1].last())
            {
                let score =
                    |a: Value, b: Value| affinity(body, left, a, LOOKAHEAD) + affinity(body, right, b, LOOKAHEAD);
                if score(operands[1], operands[0]) > score(operands[0], operands[1]) {
                    operands.swap(0, 1);
                }
            }
            for (column, operand) in columns.iter_mut().zip(operands) {
                column.push(operand);
            }
        }
        Some(Kind::Operation(columns.into_iter().map(|column| self.node(column, depth + 1)).collect()))
    }
}

impl Tree {
    /// `positions` has the instructions of the stores' block.
    pub fn build(
        body: &Body,
        stores: &[Value],
        positions: &FxHashMap<Value, usize>,
        can_gather_loads: &dyn Fn(&[Value]) -> bool,
    ) -> Self {
        let mut builder = Builder { body, positions, can_gather_loads, nodes: Vec::new() };
        builder.node(stores.iter().map(|&store| body.operands_of(store)[0]).collect(), 0);
        Self { nodes: builder.nodes }
    }

    /// With the store.
    pub fn cost(&self, body: &Body, costs: &VectorCosts) -> u32 {
        let stored = self.nodes.last().expect("it has a root").ty(body);
        costs.load_or_store(stored) + self.nodes.iter().map(|node| self.cost_of(node, body, costs)).sum::<u32>()
    }

    fn cost_of(&self, node: &Node, body: &Body, costs: &VectorCosts) -> u32 {
        let ty = node.ty(body);
        match &node.kind {
            Kind::Gather if node.lanes.iter().all(|&lane| is_number(body, lane)) => 1,
            // A mask has to be made of bits.
            Kind::Gather if ty.scalar() == Type::I1 => 2 * costs.build(ty),
            Kind::Gather if node.is_uniform(body) => costs.splat(ty),
            Kind::Gather => costs.build(ty),
            Kind::Load(places) => costs.load_or_store(ty) + if places.is_sorted() { 0 } else { costs.shuffle(ty) },
            Kind::Operation(operands) => {
                let op = body[node.lanes[0]].op;
                let from = if op == Op::Select { ty } else { self.nodes[operands[0]].ty(body) };
                let known: Vec<_> = operands.iter().map(|&operand| self.nodes[operand].as_operand(body)).collect();
                let cost = costs.operation(op, ty, from, &known);
                if node.other_op(body).is_some() { 2 * cost + costs.shuffle(ty) } else { cost }
            }
        }
    }
}

/// Whether a value can be a lane of a constant vector.
pub(super) fn is_number(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Int(_) | Op::Float(_) | Op::Zero)
}

impl Node {
    pub fn ty(&self, body: &Body) -> Type {
        body[self.lanes[0]].ty.with_lanes(self.lanes.len() as u32)
    }

    pub fn is_uniform(&self, body: &Body) -> bool {
        self.lanes.iter().all(|&lane| body.are_same(lane, self.lanes[0]))
    }

    /// The operation of the lanes that do not have that of the first.
    pub fn other_op(&self, body: &Body) -> Option<Op> {
        self.lanes.iter().map(|&lane| body[lane].op).find(|&op| op != body[self.lanes[0]].op)
    }

    fn as_operand(&self, body: &Body) -> Operand {
        let first = Operand::of(body, self.lanes[0]);
        match first {
            Operand::Varying if self.is_uniform(body) => Operand::Uniform,
            _ if self.lanes.iter().all(|&lane| Operand::of(body, lane) == first) => first,
            _ => Operand::Varying,
        }
    }
}
