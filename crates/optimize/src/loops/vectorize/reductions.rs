//! Reductions: values that each iteration combines with something, by an operation whose order does not matter.
//!
//! The values that depend on such a carried value are its *chain*. Each of them must be the carried value
//! combined with a *contribution* that does not depend on it. The vector loop combines the contributions lane by lane,
//! and the lanes are combined after it.

use dagr_ir::{Binary, Cast, Flags, IntPredicate, Intrinsic, Op, Type, Value};
use dagr_prepare::{Affine, ScalarEvolution};
use rustc_hash::FxHashMap;

use super::Verdict;
use super::plan::{Carried, Kind, NodeId};
use super::planner::{Planner, UNKNOWN_RECURRENCE, check_lane_type};
use crate::analysis::extrema::{float_extremum, integer_extremum};

const NEEDS_FLAGS: &str = "a reduction of floats lacks the fast-math flags that allow another order";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Binary(Binary),
    /// A minimum or a maximum. That of floats sees no NaN, and may give either zero.
    Extremum(Intrinsic),
    /// It becomes this invariant value if the condition of any iteration holds.
    AnyOf(Value),
}

#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub operator: Operator,
    /// Those that all its operations on floats have.
    pub flags: Flags,
    /// Its contribution is a product that may be fused with the addition.
    pub is_fused: bool,
    /// For a truth value that is carried as a number, the `trunc` or the `icmp` that reads it.
    pub as_truth: Option<Op>,
    pub at: u32,
}

impl Operator {
    /// The constant that changes nothing.
    pub fn identity(self, ty: Type) -> Op {
        let float = |number: f32| {
            Op::Float(if ty == Type::FLOAT { number.to_bits().into() } else { f64::from(number).to_bits() })
        };
        let least = || -1 << (ty.bits() - 1);
        match self {
            Self::Binary(Binary::FAdd) => float(-0.0),
            Self::Binary(Binary::FMul) => float(1.0),
            Self::Extremum(Intrinsic::MinNum) => float(f32::INFINITY),
            Self::Extremum(Intrinsic::MaxNum) => float(f32::NEG_INFINITY),
            Self::Binary(Binary::Mul) => Op::Int(dagr_ir::sign_extend(1, ty.bits())),
            Self::Binary(Binary::And) | Self::Extremum(Intrinsic::UMin) => Op::Int(-1),
            Self::Extremum(Intrinsic::SMax) => Op::Int(least()),
            Self::Extremum(Intrinsic::SMin) => Op::Int(!least()),
            _ => Op::Int(0),
        }
    }

    /// The instruction that combines two contributions.
    pub fn op(self) -> Op {
        match self {
            Self::Binary(op) => Op::Binary(op),
            Self::Extremum(intrinsic) => Op::Intrinsic(intrinsic),
            Self::AnyOf(_) => Op::Binary(Binary::Or),
        }
    }

    /// The intrinsic that combines the lanes of a vector.
    pub fn horizontal(self) -> Intrinsic {
        use Intrinsic::*;
        match self.op() {
            Op::Binary(Binary::Add) => ReduceAdd,
            Op::Binary(Binary::Mul) => ReduceMul,
            Op::Binary(Binary::And) => ReduceAnd,
            Op::Binary(Binary::Or) => ReduceOr,
            Op::Binary(Binary::Xor) => ReduceXor,
            Op::Binary(Binary::FAdd) => ReduceFAdd,
            Op::Binary(Binary::FMul) => ReduceFMul,
            Op::Intrinsic(SMin) => ReduceSMin,
            Op::Intrinsic(SMax) => ReduceSMax,
            Op::Intrinsic(UMin) => ReduceUMin,
            Op::Intrinsic(UMax) => ReduceUMax,
            Op::Intrinsic(MinNum) => ReduceFMin,
            Op::Intrinsic(MaxNum) => ReduceFMax,
            _ => unreachable!("it is no reduction's"),
        }
    }
}

/// Which of the carried values each value depends on within an iteration, not counting induction variables.
pub(super) struct Chains {
    /// Each is a set of positions.
    sets: FxHashMap<Value, u32>,
    /// Those whose next values depend on themselves.
    cyclic: u32,
}

impl Chains {
    pub fn of(
        scev: &ScalarEvolution,
        params: &[Value],
        inductions: &[Option<Affine>],
        nexts: &[Value],
    ) -> Verdict<Self> {
        let body = scev.body;
        if params.len() > u32::BITS as usize {
            return Err("an iteration passes too many values to the next");
        }
        let mut chains = Self { sets: FxHashMap::default(), cyclic: 0 };
        for (position, &param) in params.iter().enumerate() {
            chains.add(param, u32::from(inductions[position].is_none()) << position);
        }
        if chains.sets.is_empty() {
            return Ok(chains);
        }
        for block in scev.this.blocks() {
            for &inst in body.insts_of(block) {
                chains.add(inst, body.operands_of(inst).iter().fold(0, |set, &operand| set | chains.set_of(operand)));
            }
            for &edge in body.edges_of(block).iter().filter(|edge| edge.target != scev.this.header()) {
                for (&param, &arg) in body.params_of(edge.target).iter().zip(body.args_of(edge)) {
                    if !scev.is_invariant(param) {
                        chains.add(param, chains.set_of(arg));
                    }
                }
            }
        }
        for (position, &next) in nexts.iter().enumerate() {
            chains.cyclic |= chains.set_of(next) & 1 << position;
        }
        Ok(chains)
    }

    fn add(&mut self, value: Value, set: u32) {
        if set != 0 {
            *self.sets.entry(value).or_default() |= set;
        }
    }

    fn set_of(&self, value: Value) -> u32 {
        self.sets.get(&value).copied().unwrap_or(0)
    }

    fn contains(&self, position: usize, value: Value) -> bool {
        self.set_of(value) & 1 << position != 0
    }

    pub fn is_cyclic(&self, position: usize) -> bool {
        self.cyclic & 1 << position != 0
    }
}

/// How one value of a chain comes from an earlier one.
#[derive(Clone, Copy)]
enum Link {
    /// The earlier value is combined with a term.
    Combines { operator: Operator, flags: Flags, earlier: Value, term: Term },
    /// A select, or a block's parameter.
    Chooses,
}

#[derive(Clone, Copy)]
enum Term {
    Plain(Value),
    Negated(Value),
    /// It may be poison where the earlier value has decided the result.
    Frozen(Value),
    Product(Value, Value),
}

/// The state of the walk along one chain.
struct Chain {
    position: usize,
    param: Value,
    operator: Operator,
    flags: Flags,
    contributions: FxHashMap<Value, NodeId>,
}

impl Planner<'_> {
    /// The reduction that the carried value at this position is.
    pub fn reduction(&mut self, position: usize) -> Verdict<Carried> {
        let body = self.body;
        let truths = self.as_truths(position);
        let (param, next) = truths.unwrap_or((self.params[position], self.nexts[position]));
        check_lane_type(body[param].ty)?;
        let operator = self.operator_of(position, param, next)?;
        let mut chain = Chain { position, param, operator, flags: Flags::FAST, contributions: FxHashMap::default() };
        let contribution = self.contribution(&mut chain, next)?;
        let is_fused = matches!(
            self.link(position, next),
            Ok(Link::Combines { earlier, term: Term::Product(..), .. }) if earlier == param
        );
        // The identity of a minimum is infinite.
        let flags = if body[param].ty.is_float() { chain.flags - Flags::NINF } else { Flags::empty() };
        let as_truth = truths.map(|_| body[param].op);
        Ok(Carried::Reduction(Reduction { operator, flags, is_fused, as_truth, at: body[next].at }, contribution))
    }

    /// A `bool` is carried in a byte. This gives its current and its next value as an `i1`.
    fn as_truths(&self, position: usize) -> Option<(Value, Value)> {
        let body = self.body;
        let param = self.params[position];
        let next = self.nexts[position];
        let (Op::Cast(Cast::ZExt), &[next]) = (body[next].op, body.operands_of(next)) else { return None };
        let reads_param = |&inst: &Value| match (body[inst].op, body.operands_of(inst)) {
            (Op::Cast(Cast::Trunc), &[byte]) => byte == param && body[inst].ty == Type::I1,
            (Op::ICmp(IntPredicate::Ne), &[byte, zero]) => byte == param && body.as_int(zero) == Some(0),
            _ => false,
        };
        if body[next].ty == Type::I1 { Some((self.scev.this.insts(body).find(reads_param)?, next)) } else { None }
    }

    /// The operator of the last operation in a chain. The others are held to it.
    fn operator_of(&self, position: usize, param: Value, last: Value) -> Verdict<Operator> {
        let mut value = last;
        while value != param {
            if let Link::Combines { operator, .. } = self.link(position, value)? {
                return Ok(operator);
            }
            let arms = self.arms(value);
            match arms.iter().find(|&&arm| !self.chains.contains(position, arm)) {
                Some(&other) if self.scev.is_invariant(other) => return Ok(Operator::AnyOf(other)),
                Some(_) => break,
                None => value = arms.into_iter().find(|&arm| arm != param).unwrap_or(param),
            }
        }
        Err(UNKNOWN_RECURRENCE)
    }

    /// What a select or a block's parameter chooses from.
    fn arms(&self, value: Value) -> Vec<Value> {
        let body = self.body;
        if body[value].op == Op::Select {
            return body.operands_of(value)[1..].to_vec();
        }
        let block = self.scev.definitions.block(value);
        let position = body.params_of(block).iter().position(|&it| it == value).expect("it is the block's");
        let edges = self.scev.this.blocks().flat_map(|from| body.edges_of(from));
        edges.filter(|edge| edge.target == block).map(|&edge| body.args_of(edge)[position]).collect()
    }

    fn link(&self, position: usize, value: Value) -> Verdict<Link> {
        use Binary::*;
        use Intrinsic::{FMulAdd, MaxNum, MinNum, SMax, SMin, UMax, UMin};
        let body = self.body;
        let mut flags = body[value].flags;
        let is_in_chain = |value: Value| self.chains.contains(position, value);
        let is_truth = |value: Value, truth: i64| body[value].ty == Type::I1 && body.as_int(value) == Some(truth);
        let either_way = |operator: Operator, left: Value, right: Value| {
            let (earlier, term) = if is_in_chain(left) { (left, right) } else { (right, left) };
            (operator, earlier, Term::Plain(term))
        };
        let (operator, earlier, term) = match (body[value].op, body.operands_of(value)) {
            (Op::Binary(op @ (Add | Mul | And | Or | Xor | FAdd | FMul)), &[left, right]) => {
                either_way(Operator::Binary(op), left, right)
            }
            (Op::Binary(Sub), &[left, right]) => (Operator::Binary(Add), left, Term::Negated(right)),
            (Op::Binary(FSub), &[left, right]) => (Operator::Binary(FAdd), left, Term::Negated(right)),
            (Op::Intrinsic(FMulAdd), &[left, right, addend, _]) => {
                (Operator::Binary(FAdd), addend, Term::Product(left, right))
            }
            (Op::Intrinsic(extremum @ (SMin | SMax | UMin | UMax | MinNum | MaxNum)), &[left, right, _]) => {
                either_way(Operator::Extremum(extremum), left, right)
            }
            (Op::Select, &[earlier, term, never]) if is_in_chain(earlier) && is_truth(never, 0) => {
                (Operator::Binary(And), earlier, Term::Frozen(term))
            }
            (Op::Select, &[earlier, always, term]) if is_in_chain(earlier) && is_truth(always, -1) => {
                (Operator::Binary(Or), earlier, Term::Frozen(term))
            }
            (Op::Select, &[condition, left, right]) if is_in_chain(condition) => {
                flags |= body[condition].flags;
                let extremum = integer_extremum(body, value).or_else(|| float_extremum(body, value));
                either_way(Operator::Extremum(extremum.ok_or(UNKNOWN_RECURRENCE)?), left, right)
            }
            (Op::Select | Op::Param, _) if value != self.params[position] => return Ok(Link::Chooses),
            _ => return Err(UNKNOWN_RECURRENCE),
        };
        if !is_in_chain(earlier) {
            return Err(UNKNOWN_RECURRENCE);
        }
        let needed = match operator {
            Operator::Binary(FAdd | FMul) => Flags::REASSOC,
            Operator::Extremum(MinNum | MaxNum) => Flags::NNAN | Flags::NSZ,
            _ => Flags::empty(),
        };
        if flags.contains(needed) { Ok(Link::Combines { operator, flags, earlier, term }) } else { Err(NEEDS_FLAGS) }
    }

    /// The node that the parameter is combined with to give a value. A term that is in the chain has no node, so a
    /// reduction that uses its partial result is refused.
    fn contribution(&mut self, chain: &mut Chain, value: Value) -> Verdict<NodeId> {
        if let Some(&known) = chain.contributions.get(&value) {
            return Ok(known);
        }
        let body = self.body;
        let ty = if let Operator::AnyOf(_) = chain.operator { Type::I1 } else { body[value].ty };
        let node = if value == chain.param {
            self.plan.add(Kind::Constant(chain.operator.identity(ty)), ty, &[], self.at)
        } else if chain.operator == Operator::AnyOf(value) {
            self.plan.int(ty, -1, self.at)
        } else if !self.chains.contains(chain.position, value) {
            return Err(UNKNOWN_RECURRENCE);
        } else {
            match (self.link(chain.position, value)?, body.operands_of(value)) {
                (Link::Combines { operator, .. }, _) if operator != chain.operator => return Err(UNKNOWN_RECURRENCE),
                (Link::Combines { flags, earlier, term, .. }, _) => {
                    chain.flags &= flags;
                    self.combined(chain, earlier, term, value)?
                }
                (Link::Chooses, &[condition, if_true, if_false]) => {
                    let condition = self.node(condition)?;
                    let arms = [self.contribution(chain, if_true)?, self.contribution(chain, if_false)?];
                    self.select(condition, arms[0], arms[1])
                }
                (Link::Chooses, _) => self.blend(value, &mut |planner, arm| planner.contribution(chain, arm))?,
            }
        };
        chain.contributions.insert(value, node);
        Ok(node)
    }

    /// The contribution of `value`, which combines an earlier one of the chain with a term.
    fn combined(&mut self, chain: &mut Chain, earlier: Value, term: Term, value: Value) -> Verdict<NodeId> {
        let inst = &self.body[value];
        let ty = inst.ty;
        let so_far = if earlier == chain.param { None } else { Some(self.contribution(chain, earlier)?) };
        let (Term::Plain(first) | Term::Negated(first) | Term::Frozen(first) | Term::Product(first, _)) = term;
        let mut first = self.node(first)?;
        if let Term::Frozen(_) = term {
            first = self.add(Op::Freeze, ty, &[first]);
        }
        let (op, operands) = match (term, so_far) {
            (Term::Plain(_) | Term::Frozen(_), None) => return Ok(first),
            (Term::Plain(_) | Term::Frozen(_), Some(so_far)) => (chain.operator.op(), vec![so_far, first]),
            (Term::Negated(_), None) if ty.is_float() => (Op::FNeg, vec![first]),
            (Term::Negated(_), None) => (inst.op, vec![self.plan.int(ty, 0, inst.at), first]),
            (Term::Negated(_), Some(so_far)) => (inst.op, vec![so_far, first]),
            (Term::Product(_, second), None) => (Op::Binary(Binary::FMul), vec![first, self.node(second)?]),
            (Term::Product(_, second), Some(so_far)) => (inst.op, vec![first, self.node(second)?, so_far]),
        };
        self.at = inst.at;
        Ok(self.add(op, ty, &operands))
    }
}
