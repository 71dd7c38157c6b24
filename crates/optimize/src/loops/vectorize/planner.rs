//! Makes the plan of a loop. It starts from the stores and from what an iteration passes on, and makes a node for each
//! value that those need. So the arithmetic of addresses and of exit tests gets none.

use dagr_dag::VectorCosts;
use dagr_ir::{Block, Body, Cast, Flags, FloatPredicate, IntPredicate::*, Intrinsic, Op, Type, Value};
use dagr_prepare::{Affine, ScalarEvolution};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Verdict;
use super::accesses::{Memory, Shape, Stream};
use super::assumptions::assumed_arm;
use super::masks::Mask;
use super::plan::{Carried, Kind, NodeId, Plan};
use super::reductions::Chains;
use crate::analysis::effects::is_speculatable;
use crate::analysis::extrema::integer_extremum;

pub(super) const UNKNOWN_RECURRENCE: &str = "an iteration needs a value that the one before it computes";

pub(super) struct Planner<'a> {
    pub body: &'a Body,
    pub scev: &'a ScalarEvolution<'a>,
    memory: &'a Memory,
    pub chains: Chains,
    /// The values that are carried: the header's parameters, and then an access of each promoted location.
    pub params: Vec<Value>,
    /// What each of them is in the next iteration, if the assumptions hold.
    pub nexts: Vec<Value>,
    pub plan: Plan,
    /// The location that new nodes get.
    pub at: u32,
    /// The node of each value, or `None` while that is being made.
    nodes: FxHashMap<Value, Option<NodeId>>,
    /// The mask of a block, among the iterations that reach one of its dominators.
    pub masks: FxHashMap<(Block, Block), Mask>,
    /// The members of each group that has been loaded.
    loads: Vec<SmallVec<[NodeId; 4]>>,
    /// The position of the first store that has no node yet. No load may be made before it that comes after it.
    next_store: usize,
}

pub(super) fn plan(scev: &ScalarEvolution, memory: &Memory) -> Verdict<Plan> {
    let body = scev.body;
    let mut params = body.params_of(scev.this.header()).to_vec();
    let mut nexts = body.args_of(scev.back_edge).to_vec();
    for promoted in &memory.promoted {
        params.push(promoted.load.unwrap_or(promoted.store));
        nexts.push(body.operands_of(promoted.store)[0]);
    }
    for next in &mut nexts {
        *next = assumed_arm(&memory.assumptions, body, *next);
    }
    let inductions: Vec<_> = params.iter().map(|&param| scev.affine(param)).collect();
    let mut planner = Planner {
        body,
        scev,
        memory,
        chains: Chains::of(scev, &params, &inductions, &nexts)?,
        params,
        nexts,
        plan: Plan::default(),
        at: body[body.terminator(scev.latch)].at,
        nodes: FxHashMap::default(),
        masks: FxHashMap::default(),
        loads: vec![SmallVec::new(); memory.groups.len()],
        next_store: 0,
    };
    planner.add_stores()?;
    for (position, induction) in inductions.into_iter().enumerate() {
        let carried = match induction {
            Some(affine) => Carried::Induction(affine),
            None if planner.chains.is_cyclic(position) => planner.reduction(position)?,
            None => Carried::Recurrence(planner.node(planner.nexts[position])?),
        };
        planner.plan.carried.push(carried);
    }
    let mut plan = planner.plan;
    // The last value of a counter can be computed, if no iteration wants it from the one before.
    for (position, carried) in plan.carried.iter_mut().enumerate() {
        if let Carried::Recurrence(next) = *carried
            && let Kind::Induction(index) = plan.nodes[next].kind
            && plan.nodes.values().all(|node| node.kind != Kind::Previous(position))
            && let Affine { start, step } = &plan.inductions[index]
            && let Some(start) = start.minus(step)
        {
            *carried = Carried::Induction(Affine { start, step: step.clone() });
        }
    }
    Ok(plan)
}

impl Planner<'_> {
    /// Each store comes after all the loads that are before it. Other loads are made when they are first needed.
    fn add_stores(&mut self) -> Verdict<()> {
        let memory = self.memory;
        for (position, access) in memory.accesses.iter().enumerate() {
            let group = &memory.groups[access.group];
            if !access.is_store || group.position() != position || group.shape == Shape::Promoted {
                continue;
            }
            self.next_store = position;
            let mut operands = SmallVec::<[NodeId; 4]>::new();
            for member in 0..group.factor() {
                let mut stored = None;
                let stores = group.accesses.iter().map(|&position| &memory.accesses[position]);
                for store in stores.filter(|store| store.member == member) {
                    let value = self.node(self.body.operands_of(store.inst)[0])?;
                    stored = Some(match stored {
                        Some(earlier) if let Some(mask) = self.mask_of(store.block)? => {
                            self.select(mask, value, earlier)
                        }
                        _ => value,
                    });
                }
                operands.extend(stored);
            }
            operands.extend(self.mask_or_index(access.group)?);
            for earlier in &memory.accesses[..position] {
                if !earlier.is_store && memory.groups[earlier.group].shape != Shape::Promoted {
                    self.load(earlier.group)?;
                }
            }
            self.plan.add(Kind::Store(access.group), group.ty, &operands, self.body[access.inst].at);
        }
        self.next_store = memory.accesses.len();
        Ok(())
    }

    fn mask_or_index(&mut self, group: usize) -> Verdict<Option<NodeId>> {
        let group = &self.memory.groups[group];
        match self.memory.streams[group.stream] {
            Stream::Indexed { index, .. } => self.node(index).map(Some),
            Stream::Affine(_) if group.is_masked => self.mask_of(self.memory.accesses[group.position()].block),
            Stream::Affine(_) => Ok(None),
        }
    }

    /// The members of a group of loads. They follow it at once, since a target may separate them as it loads.
    fn load(&mut self, index: usize) -> Verdict<&[NodeId]> {
        if !self.loads[index].is_empty() {
            return Ok(&self.loads[index]);
        }
        let group = &self.memory.groups[index];
        if group.position() > self.next_store {
            return Err(UNKNOWN_RECURRENCE);
        }
        let operand = self.mask_or_index(index)?;
        let at = self.body[self.memory.accesses[group.position()].inst].at;
        let load = self.plan.add(Kind::Load(index), group.ty, operand.as_slice(), at);
        self.plan.nodes[load].is_invariant = group.shape == Shape::Invariant;
        self.loads[index] = match group.factor() {
            1 => smallvec![load],
            factor => (0..factor).map(|member| self.plan.add(Kind::Member(member), group.ty, &[load], at)).collect(),
        };
        Ok(&self.loads[index])
    }

    pub fn node(&mut self, value: Value) -> Verdict<NodeId> {
        if let Some(&known) = self.nodes.get(&value) {
            return known.ok_or(UNKNOWN_RECURRENCE);
        }
        let ty = self.body[value].ty;
        check_lane_type(ty)?;
        self.nodes.insert(value, None);
        let node = if self.scev.is_invariant(value) {
            let kind = match self.body[value].op {
                Op::Zero if ty.is_int() => Kind::Constant(Op::Int(0)),
                Op::Zero if ty.is_float() => Kind::Constant(Op::Float(0)),
                op @ (Op::Int(_) | Op::Float(_)) => Kind::Constant(op),
                _ => Kind::Input(value),
            };
            self.plan.add(kind, ty, &[], self.at)
        } else {
            self.varying_node(value)?
        };
        self.nodes.insert(value, Some(node));
        Ok(node)
    }

    fn varying_node(&mut self, value: Value) -> Verdict<NodeId> {
        let body = self.body;
        let inst = &body[value];
        let block = self.scev.definitions.block(value);
        let position = self.params.iter().position(|&param| param == value);
        // A narrow copy of a counter is cheaper to count than to truncate.
        if (position.is_some() || inst.op == Op::Cast(Cast::Trunc) || inst.ty.is_pointer())
            && inst.ty != Type::I1
            && let Some(affine) = self.scev.affine(value)
        {
            let ty = if inst.ty.is_pointer() { Type::I64 } else { inst.ty };
            self.plan.inductions.push(affine);
            let counter = self.plan.add(Kind::Induction(self.plan.inductions.len() - 1), ty, &[], inst.at);
            return Ok(if ty == inst.ty { counter } else { self.add(Op::Cast(Cast::IntToPtr), inst.ty, &[counter]) });
        }
        match inst.op {
            _ if let Some(position) = position => self.previous(position),
            Op::Param => self.blend(value, &mut |planner, arg| planner.node(arg)),
            Op::Address(_) => Err("it computes an address that follows no pattern"),
            Op::Load(_) => {
                let access = self.memory.accesses.iter().find(|access| access.inst == value).expect("all are listed");
                Ok(self.load(access.group)?[access.member as usize])
            }
            _ => self.instruction(value, !self.scev.runs_in_every_iteration(block)),
        }
    }

    /// The node of a carried value that is no induction variable.
    fn previous(&mut self, position: usize) -> Verdict<NodeId> {
        if self.chains.is_cyclic(position) {
            return Err(UNKNOWN_RECURRENCE);
        }
        let next = self.node(self.nexts[position])?;
        Ok(self.plan.add(Kind::Previous(position), self.plan[next].ty, &[next], self.at))
    }

    fn instruction(&mut self, value: Value, is_conditional: bool) -> Verdict<NodeId> {
        let body = self.body;
        let inst = &body[value];
        if is_conditional && !is_speculatable(body, value) {
            return Err("it divides under a condition");
        }
        let (op, args) = match (inst.op, body.operands_of(value)) {
            (Op::Select, args) if let Some(extremum) = integer_extremum(body, value) => {
                (Op::Intrinsic(extremum), &args[1..])
            }
            // The second argument only says which inputs give poison.
            (Op::Intrinsic(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz), args) => (inst.op, &args[..1]),
            (Op::Intrinsic(_), [args @ .., _declaration]) => (inst.op, args),
            other => other,
        };
        let operands: SmallVec<[_; 3]> = args.iter().map(|&arg| self.node(arg)).collect::<Verdict<_>>()?;
        self.at = inst.at;
        if let (Op::Select, &[condition, if_true, if_false]) = (op, &operands[..]) {
            return Ok(self.select(condition, if_true, if_false));
        }
        if let (Op::Intrinsic(extremum @ (Intrinsic::MinNum | Intrinsic::MaxNum)), &[first, second]) =
            (op, &operands[..])
            && !inst.flags.contains(Flags::NSZ)
        {
            return Ok(self.first_unless_beaten(extremum, first, second));
        }
        let node = self.add(op, inst.ty, &operands);
        self.plan.nodes[node].is_conditional = is_conditional;
        // The flags of integers would not survive narrowing.
        self.plan.nodes[node].flags = inst.flags & Flags::FAST;
        Ok(node)
    }

    /// `minnum` and `maxnum` may give either of two zeros. The scalar code gives the first, and an instruction for
    /// vectors may not.
    fn first_unless_beaten(&mut self, extremum: Intrinsic, first: NodeId, second: NodeId) -> NodeId {
        let ordered = if extremum == Intrinsic::MinNum { [second, first] } else { [first, second] };
        let is_beaten = self.add(Op::FCmp(FloatPredicate::Olt), Type::I1, &ordered);
        let winner = self.select(is_beaten, second, first);
        let is_nan = self.add(Op::FCmp(FloatPredicate::Uno), Type::I1, &[first, first]);
        self.select(is_nan, second, winner)
    }

    pub fn add(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> NodeId {
        self.plan.add(Kind::Lanewise(op), ty, operands, self.at)
    }

    pub fn select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        let ty = self.plan[if_true].ty;
        if if_true == if_false {
            if_true
        } else if ty == Type::I1 && [if_true, if_false].map(|arm| self.plan.as_int(arm)) == [Some(-1), Some(0)] {
            condition
        } else if let Some(opposite) = self.negated(condition) {
            self.select(opposite, if_false, if_true)
        } else if let Some((Op::Select, &[inner, chosen, other])) = self.plan.lanewise(if_true)
            && other == if_false
            && ty != Type::I1
        {
            let both = self.and(condition, inner);
            self.select(both, chosen, other)
        } else if let Some(extremum) = self.clamp(condition, if_true, if_false) {
            self.add(Op::Intrinsic(extremum), ty, &[if_false, if_true])
        } else {
            self.add(Op::Select, ty, &[condition, if_true, if_false])
        }
    }

    /// `x < low ? low : min(x, high)` is the maximum of its two arms, and likewise with the bounds exchanged.
    fn clamp(&self, condition: NodeId, bound: NodeId, rest: NodeId) -> Option<Intrinsic> {
        let plan = &self.plan;
        let (Op::ICmp(predicate), &[tested, limit]) = plan.lanewise(condition)? else { return None };
        let (Op::Intrinsic(inner), &[first, second]) = plan.lanewise(rest)? else { return None };
        let other = if first == tested { second } else { first };
        let bound = plan.as_int(bound)?;
        if plan.as_int(limit)? != bound || first != tested && second != tested {
            return None;
        }
        match (predicate, inner) {
            (Slt | Sle, Intrinsic::SMin) if bound <= plan.as_int(other)? => Some(Intrinsic::SMax),
            (Sgt | Sge, Intrinsic::SMax) if bound >= plan.as_int(other)? => Some(Intrinsic::SMin),
            _ => None,
        }
    }
}

pub(super) fn check_lane_type(ty: Type) -> Verdict<()> {
    let is_lane = ty == Type::I1 || !ty.is_vector() && VectorCosts::lane_bytes(ty).is_some();
    if is_lane { Ok(()) } else { Err("it computes with a type that no vector has") }
}
