//! Makes the plan of a loop. It starts from the stores and from what an iteration passes on, and makes a node for each
//! value that those need. So the arithmetic of addresses and of exit tests gets none.

use dagr_dag::VectorCosts;
use dagr_ir::{Block, Body, Cast, Flags, IntPredicate::*, Intrinsic, Op, Type, Value};
use dagr_prepare::{Affine, ScalarEvolution};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Verdict;
use super::accesses::{Memory, Shape, Stream};
use super::assumptions::assumed_arm;
use super::masks::Mask;
use super::plan::{Carried, Kind, NodeId, Plan};
use super::reductions::Chains;
use crate::analysis::effects::is_speculatable;
use crate::analysis::range::swapped;

pub(super) const UNKNOWN_RECURRENCE: &str = "an iteration needs a value that the one before it computes";

pub(super) struct Planner<'a> {
    pub body: &'a Body,
    pub scev: &'a ScalarEvolution<'a>,
    memory: &'a Memory,
    pub chains: Chains,
    /// What each of the header's parameters is in the next iteration, if the assumptions hold.
    pub nexts: Vec<Value>,
    pub plan: Plan,
    /// The location that new nodes get.
    pub at: u32,
    /// The node of each value, or `None` while that is being made.
    nodes: FxHashMap<Value, Option<NodeId>>,
    /// The mask of a block, among the iterations that reach one of its dominators.
    pub masks: FxHashMap<(Block, Block), Mask>,
    /// For each group that has been loaded.
    loads: Vec<Option<NodeId>>,
    /// The position of the first store that has no node yet. No load may be made before it that comes after it.
    next_store: usize,
}

pub(super) fn plan(scev: &ScalarEvolution, memory: &Memory) -> Verdict<Plan> {
    let body = scev.body;
    let params = body.params_of(scev.this.header());
    let inductions: Vec<_> = params.iter().map(|&param| scev.affine(param)).collect();
    let nexts: Vec<_> =
        body.args_of(scev.back_edge).iter().map(|&it| assumed_arm(&memory.assumptions, body, it)).collect();
    let mut planner = Planner {
        body,
        scev,
        memory,
        chains: Chains::of(scev, &inductions, &nexts)?,
        nexts,
        plan: Plan::default(),
        at: body[body.terminator(scev.latch)].at,
        nodes: FxHashMap::default(),
        masks: FxHashMap::default(),
        loads: vec![None; memory.groups.len()],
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
            if !access.is_store || group.position() != position {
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
            for load in memory.accesses[..position].iter().filter(|earlier| !earlier.is_store) {
                self.load(load.group)?;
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

    fn load(&mut self, index: usize) -> Verdict<NodeId> {
        if let Some(load) = self.loads[index] {
            return Ok(load);
        }
        let group = &self.memory.groups[index];
        if group.position() > self.next_store {
            return Err(UNKNOWN_RECURRENCE);
        }
        let operand = self.mask_or_index(index)?;
        let at = self.body[self.memory.accesses[group.position()].inst].at;
        let load = self.plan.add(Kind::Load(index), group.ty, operand.as_slice(), at);
        self.plan.nodes[load].is_invariant = group.shape == Shape::Invariant;
        self.loads[index] = Some(load);
        Ok(load)
    }

    pub fn node(&mut self, value: Value) -> Verdict<NodeId> {
        if let Some(&known) = self.nodes.get(&value) {
            return known.ok_or(UNKNOWN_RECURRENCE);
        }
        let ty = self.body[value].ty;
        if ty.is_vector() || ty != Type::I1 && VectorCosts::lane_bytes(ty).is_none() {
            return Err("it computes with a type that no vector has");
        }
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
        let is_carried = inst.op == Op::Param && block == self.scev.this.header();
        // A narrow copy of a counter is cheaper to count than to truncate.
        if (is_carried || inst.op == Op::Cast(Cast::Trunc))
            && let Some(affine) = self.scev.affine(value)
            && inst.ty != Type::I1
        {
            if inst.ty.is_pointer() {
                return Err("it uses an address as a value");
            }
            self.plan.inductions.push(affine);
            return Ok(self.plan.add(Kind::Induction(self.plan.inductions.len() - 1), inst.ty, &[], inst.at));
        }
        match inst.op {
            Op::Param if is_carried => self.previous(value),
            Op::Param => self.blend(value, &mut |planner, arg| planner.node(arg)),
            Op::Address(_) => Err("it uses an address as a value"),
            Op::Load(_) => {
                let access = self.memory.accesses.iter().find(|access| access.inst == value).expect("all are listed");
                let load = self.load(access.group)?;
                let is_interleaved = self.memory.groups[access.group].factor() > 1;
                Ok(if is_interleaved {
                    self.plan.add(Kind::Member(access.member), inst.ty, &[load], inst.at)
                } else {
                    load
                })
            }
            _ => self.instruction(value, !self.scev.runs_in_every_iteration(block)),
        }
    }

    /// The node of a header's parameter that is no induction variable.
    fn previous(&mut self, param: Value) -> Verdict<NodeId> {
        let params = self.body.params_of(self.scev.this.header());
        let position = params.iter().position(|&it| it == param).expect("it is the header's");
        if self.chains.is_cyclic(position) {
            return Err(UNKNOWN_RECURRENCE);
        }
        let next = self.node(self.nexts[position])?;
        Ok(self.plan.add(Kind::Previous(position), self.body[param].ty, &[next], self.at))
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
        let node = self.add(op, inst.ty, &operands);
        self.plan.nodes[node].is_conditional = is_conditional;
        // The flags of integers would not survive narrowing.
        self.plan.nodes[node].flags = inst.flags & Flags::FAST;
        Ok(node)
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

/// The intrinsic that a select is, if it chooses the lesser or the greater of the integers that it compares.
pub(super) fn integer_extremum(body: &Body, select: Value) -> Option<Intrinsic> {
    let &[condition, if_true, if_false] = body.operands_of(select) else { return None };
    let (Op::ICmp(mut predicate), &[left, right]) = (body[condition].op, body.operands_of(condition)) else {
        return None;
    };
    if (right, left) == (if_true, if_false) {
        predicate = swapped(predicate);
    } else if (left, right) != (if_true, if_false) {
        return None;
    }
    match predicate {
        _ if !body[select].ty.is_int() => None,
        Slt | Sle => Some(Intrinsic::SMin),
        Sgt | Sge => Some(Intrinsic::SMax),
        Ult | Ule => Some(Intrinsic::UMin),
        Ugt | Uge => Some(Intrinsic::UMax),
        Eq | Ne => None,
    }
}
