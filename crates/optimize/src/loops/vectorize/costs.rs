//! The cost model: chooses how many iterations the vector loop does at once, or leaves the loop alone. The target says
//! what each operation costs, in simple instructions.

use cranelift_entity::SecondaryMap;
use dagr_dag::{Operand, VectorCosts};
use dagr_ir::{Binary, Cast, Intrinsic, Op, Type};
use dagr_prepare::ScalarEvolution;
use smallvec::SmallVec;

use super::Verdict;
use super::accesses::{Group, Memory, Shape, Stream};
use super::dependences::Dependences;
use super::legality::Request;
use super::plan::{Carried, Kind, NodeId, Plan};
use super::reductions::Operator;
use super::skeleton::Skeleton;

/// The increment, the comparison, and a branch that is taken, which ends a cycle's fetching.
const COUNTING_COST: u32 = 4;
/// The same in a loop that is left scalar, and so may be unrolled.
const SCALAR_COUNTING_COST: u32 = 1;
/// The comparison and the branch of each further exit, which the vector loop does without.
const EXIT_COST: u32 = 2;
/// One check at run time, and the combining of the lanes of one reduction.
const CHECK_COST: u32 = 4;
const HORIZONTAL_COST: u32 = 6;
/// What could be done in the time that a multiplication, or any operation on floats, takes to give its result.
const LATENCY_COST: u32 = 12;
/// A load that needs parts of two stores waits for both to reach the cache, if they are among the last few.
const STALL_COST: u32 = 40;
const STORES_IN_FLIGHT: u32 = 8;
/// One lane of a masked access, on a target that has no instruction for it.
const MASKED_LANE_COST: u32 = 6;
const SPILL_COST: u32 = 2;
/// Adding a register of narrow lanes, or of their products, to one of wide lanes.
const PARTIAL_SUM_COST: u32 = 3;

/// At most this many registers' worth of the narrowest type is done at once.
const MAX_INTERLEAVING: u32 = 4;
/// What vectors may cost at most, as a share of the scalar loop, and more lanes as a share of fewer.
const MAX_SHARE_OF_SCALAR: f32 = 0.8;
const MAX_SHARE_OF_NARROWER: f32 = 0.87;
/// A vector loop that may leave this many iterations is followed by one with a quarter of its lanes.
const MIN_EPILOGUE_ITERATIONS: u64 = 12;
/// A loop that costs more is not worth having twice.
const MAX_EPILOGUE_COST: u32 = 48;
/// Each instruction of a new loop counts as this many that are run, for the room and the compile time that it takes.
const SIZE_WEIGHT: u32 = 3;
/// A loop whose trip count is not known is taken to go through this many registers of its narrowest type.
const USUAL_REGISTERS: u32 = 128;

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub lanes: u32,
    /// Those of a second vector loop, which does most of what the first leaves.
    pub epilogue_lanes: Option<u32>,
    /// Of one iteration of each loop.
    pub scalar_cost: u32,
    pub vector_cost: u32,
}

pub(super) struct CostModel<'a> {
    pub target: VectorCosts,
    pub scev: &'a ScalarEvolution<'a>,
    pub memory: &'a Memory,
    pub dependences: &'a Dependences,
    pub skeleton: &'a Skeleton,
}

impl CostModel<'_> {
    /// `scalar_plan` is the plan before it was narrowed. With a reason not to grow, no scalar loop may be left.
    pub fn choose(
        &self,
        scalar_plan: &Plan,
        plan: &Plan,
        request: Request,
        reason_not_to_grow: Option<&'static str>,
    ) -> Verdict<Choice> {
        let scalar_cost = self.scalar_cost(scalar_plan);
        let trip_count = self.skeleton.count.constant().map(|count| count.saturating_add(1));
        let most_trips = self.scev.max_backedge_count().map_or(u64::MAX, |count| count.saturating_add(1));
        let usual_trips = u64::from(USUAL_REGISTERS * self.natural_width(plan));
        let likely_trips = trip_count.or(self.profiled_trip_count()).unwrap_or(usual_trips).min(most_trips);
        let checks = (self.memory.assumptions.len() + self.dependences.checks.len()) as u32;
        let reductions = plan.carried.iter().filter(|carried| matches!(carried, Carried::Reduction(..))).count() as u32;
        let setup_cost = CHECK_COST * checks + HORIZONTAL_COST * reductions;

        let mut candidates = self.candidates(plan, request, reason_not_to_grow.is_none());
        let room = if request.is_forced { most_trips } else { likely_trips };
        candidates.retain(|&lanes| self.leftover(room, lanes) < room);
        if candidates.is_empty() {
            return Err("it has too few iterations");
        }
        if let Some(reason) = reason_not_to_grow {
            candidates.retain(|&lanes| checks == 0 && trip_count.is_some_and(|trips| self.leftover(trips, lanes) == 0));
            if candidates.is_empty() {
                return Err(reason);
            }
        }

        let scalar_total = scalar_cost as f32 * likely_trips as f32;
        let mut budget = if request.is_forced { f32::INFINITY } else { MAX_SHARE_OF_SCALAR * scalar_total };
        let mut best = None;
        let mut least_total = f32::INFINITY;
        for lanes in candidates {
            let vector_cost = self.vector_cost(plan, lanes);
            // A count that is only likely leaves half a vector on average, which matters if it is low.
            let usually_left = if likely_trips < usual_trips { u64::from(lanes / 2) } else { 0 };
            let left = trip_count.map_or(usually_left, |trips| self.leftover(trips, lanes));
            let iterations = likely_trips.saturating_sub(left) as f32 / lanes as f32;
            let growth = if trip_count.is_some() && left == 0 && checks == 0 { 0 } else { SIZE_WEIGHT * vector_cost };
            let total = iterations * vector_cost as f32 + (left as u32 * scalar_cost + setup_cost + growth) as f32;
            if total < budget {
                budget = MAX_SHARE_OF_NARROWER * total;
                best = Some(Choice { lanes, epilogue_lanes: None, scalar_cost, vector_cost });
            }
            if total > least_total {
                break;
            }
            least_total = total;
        }

        let mut choice = best.ok_or("vectors would not be faster")?;
        let most_left = trip_count.map_or(choice.lanes.into(), |trips| self.leftover(trips, choice.lanes));
        let lanes = choice.lanes / 4;
        if most_left >= MIN_EPILOGUE_ITERATIONS
            && most_left > lanes.into()
            && request.width.is_none()
            && let cost = self.vector_cost(plan, lanes)
            && cost <= MAX_EPILOGUE_COST
            && (cost as f32) < MAX_SHARE_OF_SCALAR * (scalar_cost * lanes) as f32
        {
            choice.epilogue_lanes = Some(lanes);
        }
        Ok(choice)
    }

    /// How many iterations a vector loop leaves.
    fn leftover(&self, trip_count: u64, lanes: u32) -> u64 {
        let reserved = u64::from(self.skeleton.leaves_last_iteration());
        (trip_count - reserved) % u64::from(lanes) + reserved
    }

    /// The lanes that a register of the narrowest type has.
    fn natural_width(&self, plan: &Plan) -> u32 {
        let varying = plan.nodes.values().filter(|node| !node.is_invariant);
        let narrowest = varying.filter_map(|node| VectorCosts::lane_bytes(node.ty)).min().unwrap_or(u64::BITS / 8);
        self.target.register_bytes() / narrowest
    }

    /// The numbers of lanes to choose from, in ascending order.
    fn candidates(&self, plan: &Plan, request: Request, may_grow: bool) -> Vec<u32> {
        let width = request.width.unwrap_or_else(|| self.natural_width(plan));
        let unless_hinted = if may_grow && request.width.is_none() { MAX_INTERLEAVING } else { 1 };
        let most = (width * request.interleaving.unwrap_or(unless_hinted)).min(self.dependences.max_lanes).ilog2();
        let is_exact = request.width.is_some() || request.interleaving > Some(1);
        let fewest = if is_exact { most } else { 1 };
        (fewest..=most).map(|power| 1 << power).collect()
    }

    /// How often the loop runs each time that it is entered, by the weights of its latch's edges.
    fn profiled_trip_count(&self) -> Option<u64> {
        let &[first, second] = self.scev.body.edges_of(self.scev.latch) else { return None };
        let (back, exit) = if first.target == self.scev.this.header() { (first, second) } else { (second, first) };
        if exit.weight > 0.0 { Some(1 + (back.weight / exit.weight) as u64) } else { None }
    }

    fn scalar_cost(&self, plan: &Plan) -> u32 {
        let mut halves = 0;
        for (id, node) in plan.nodes.iter().filter(|(_, node)| !node.is_invariant) {
            let cost = match node.kind {
                Kind::Load(_) | Kind::Store(_) => self.group_of(node.kind).factor(),
                // A load extends its result.
                Kind::Lanewise(Op::Cast(Cast::ZExt | Cast::SExt)) if plan.lanewise(node.operands[0]).is_none() => 0,
                Kind::Lanewise(op) => self.lanewise_cost(plan, id, op, 0),
                _ => 0,
            };
            halves += if node.is_conditional { cost } else { 2 * cost };
        }
        halves += 2 * self.memory.groups.iter().filter(|group| group.shape == Shape::Promoted).count() as u32;
        let exits = self.scev.exits().len() as u32;
        self.with_reductions(plan, halves.div_ceil(2) + SCALAR_COUNTING_COST + EXIT_COST * (exits - 1), 0)
    }

    fn vector_cost(&self, plan: &Plan, lanes: u32) -> u32 {
        let absorbed = absorbed_nodes(plan);
        let mut cost = COUNTING_COST + self.spill_cost(plan, lanes, &absorbed);
        for (id, node) in plan.nodes.iter().filter(|(id, node)| !node.is_invariant && !absorbed.contains(id)) {
            let ty = node.ty.with_lanes(lanes);
            cost += match node.kind {
                Kind::Input(_) | Kind::Constant(_) | Kind::Member(_) => 0,
                Kind::Induction(_) => self.target.registers(ty),
                Kind::Previous(_) => self.target.shuffle(ty) + self.target.registers(ty),
                Kind::Load(_) | Kind::Store(_) => self.access_cost(self.group_of(node.kind), lanes),
                Kind::Lanewise(op) => self.lanewise_cost(plan, id, op, lanes),
            };
        }
        for &(age, ty) in &self.dependences.forwarded {
            let register_lanes = lanes / self.target.registers(ty.with_lanes(lanes));
            if !age.is_multiple_of(register_lanes) && age < STORES_IN_FLIGHT * register_lanes {
                cost += STALL_COST * (lanes / register_lanes);
            }
        }
        self.with_reductions(plan, cost, lanes)
    }

    /// Adds the cost of accumulating. An iteration takes at least as long as each accumulator waits for the last.
    fn with_reductions(&self, plan: &Plan, mut cost: u32, lanes: u32) -> u32 {
        let mut latency = 0;
        for carried in &plan.carried {
            let Carried::Reduction(reduction, node) = *carried else { continue };
            let ty = plan[node].ty.with_lanes(plan.accumulator_lanes(carried, lanes));
            let operands = [Operand::Varying; 3];
            cost += match plan.summed_type(carried) {
                Some(narrow) if lanes > 0 => PARTIAL_SUM_COST * self.target.registers(narrow.with_lanes(lanes)),
                _ if reduction.is_fused && lanes > 0 => {
                    self.target.operation(Op::Intrinsic(Intrinsic::FMulAdd), ty, ty, &operands)
                }
                _ => self.target.operation(reduction.operator.op(), ty, ty, &operands[..2]),
            };
            if ty.is_float() || reduction.operator == Operator::Binary(Binary::Mul) {
                latency = LATENCY_COST;
            }
        }
        cost.max(latency)
    }

    fn group_of(&self, kind: Kind) -> &Group {
        let (Kind::Load(group) | Kind::Store(group)) = kind else { unreachable!("it is an access") };
        &self.memory.groups[group]
    }

    fn access_cost(&self, group: &Group, lanes: u32) -> u32 {
        let target = &self.target;
        let ty = group.ty.with_lanes(lanes);
        match group.shape {
            Shape::Invariant | Shape::Promoted => 0,
            Shape::Contiguous { factor: 1, is_reversed } => {
                let masked = || target.masked_load_or_store(ty).unwrap_or(MASKED_LANE_COST * lanes);
                let reversals = u32::from(is_reversed) * (1 + u32::from(group.is_masked));
                reversals * target.shuffle(ty) + if group.is_masked { masked() } else { target.load_or_store(ty) }
            }
            Shape::Contiguous { factor, is_reversed } => {
                target.load_or_store(ty.with_lanes(factor * lanes))
                    + target.interleaving(ty, factor, group.is_store)
                    + u32::from(is_reversed) * factor * target.shuffle(ty)
            }
            Shape::Scattered => {
                let address = match self.memory.streams[group.stream] {
                    Stream::Indexed { .. } => VectorCosts::LANE_MOVE + 2,
                    Stream::Affine(ref affine) => affine.stride().is_none().into(),
                };
                lanes * (address + 1 + VectorCosts::LANE_MOVE)
            }
        }
    }

    /// With no lanes, that of the scalar instruction.
    fn lanewise_cost(&self, plan: &Plan, id: NodeId, op: Op, lanes: u32) -> u32 {
        let node = &plan[id];
        let described: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| describe(plan, operand)).collect();
        let mut ty = node.ty;
        let mut from = if op == Op::Select { ty } else { plan[node.operands[0]].ty };
        if lanes == 0 {
            return self.target.operation(op, ty, from, &described);
        }
        // A mask fills lanes of some width, and is resized for a user that has others.
        if from == Type::I1 && ty == Type::I1 {
            ty = plan.mask_lane(id).unwrap_or(Type::I8);
            from = ty;
        }
        let mut cost = self.target.operation(op, ty.with_lanes(lanes), from.with_lanes(lanes), &described);
        let wanted = Type::int(8 * VectorCosts::lane_bytes(ty).unwrap_or(1));
        for &mask in node.operands.iter().filter(|&&operand| plan[operand].ty == Type::I1) {
            if let Some(lane) = plan.mask_lane(mask) {
                let cast = if lane.bits() < wanted.bits() { Cast::ZExt } else { Cast::Trunc };
                let [to, from] = [wanted, lane].map(|ty| ty.with_lanes(lanes));
                cost += self.target.operation(Op::Cast(cast), to, from, &[Operand::Varying]);
            }
        }
        cost
    }

    /// The cost of the registers that are wanted at once beyond those that there are.
    fn spill_cost(&self, plan: &Plan, lanes: u32, absorbed: &[NodeId]) -> u32 {
        let registers = |id: NodeId| {
            let node = &plan[id];
            let lane = if node.ty == Type::I1 { plan.mask_lane(id).unwrap_or(Type::I8) } else { node.ty };
            match node.kind {
                Kind::Store(_) => 0,
                _ if absorbed.contains(&id) => 0,
                // All the registers of a splat are one.
                _ if node.is_invariant => 1,
                Kind::Load(_) => self.target.registers(lane.with_lanes(lanes * self.group_of(node.kind).factor())),
                _ => self.target.registers(lane.with_lanes(lanes)),
            }
        };
        let mut is_live = SecondaryMap::<NodeId, bool>::new();
        let mut live = 0;
        let mut most = 0;
        let mut throughout = 0;
        for carried in &plan.carried {
            let Some(node) = carried.node() else { continue };
            throughout += self.target.registers(plan[node].ty.with_lanes(plan.accumulator_lanes(carried, lanes)));
            live += registers(node);
            is_live[node] = true;
        }
        for (id, node) in plan.nodes.iter().rev().filter(|(_, node)| !node.is_invariant) {
            for &operand in &node.operands {
                if !std::mem::replace(&mut is_live[operand], true) {
                    let is_kept = plan[operand].is_invariant || matches!(plan[operand].kind, Kind::Induction(_));
                    *(if is_kept { &mut throughout } else { &mut live }) += registers(operand);
                }
            }
            if !matches!(node.kind, Kind::Induction(_)) {
                live = u32::saturating_sub(live, registers(id));
            }
            most = most.max(live);
        }
        SPILL_COST * (most + throughout).saturating_sub(self.target.register_count())
    }
}

/// The extensions and the products that become part of the instructions which accumulate them.
fn absorbed_nodes(plan: &Plan) -> SmallVec<[NodeId; 4]> {
    let mut absorbed = SmallVec::new();
    for carried in &plan.carried {
        let Carried::Reduction(reduction, node) = *carried else { continue };
        let is_partial = plan.summed_type(carried).is_some();
        if is_partial || reduction.is_fused {
            absorbed.push(node);
        }
        if is_partial && let Some((Op::Binary(_), factors)) = plan.lanewise(node) {
            absorbed.extend_from_slice(factors);
        }
    }
    absorbed
}

fn describe(plan: &Plan, id: NodeId) -> Operand {
    let node = &plan[id];
    match node.kind {
        Kind::Constant(Op::Int(number)) => Operand::constant(node.ty, number),
        Kind::Constant(Op::Float(bits)) => Operand::Constant(bits),
        _ if node.is_invariant => Operand::Uniform,
        Kind::Lanewise(Op::Cast(Cast::ZExt)) => Operand::ZeroExtended(plan[node.operands[0]].ty.bits()),
        Kind::Lanewise(Op::Cast(Cast::SExt)) => Operand::SignExtended(plan[node.operands[0]].ty.bits()),
        _ => Operand::Varying,
    }
}
