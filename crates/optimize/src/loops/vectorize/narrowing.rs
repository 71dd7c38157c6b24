//! Narrowing: C computes with bytes in `int`, where lanes of 8 or 16 bits would often do. It also drops the nodes that
//! nothing needs.
//!
//! An operation may have lanes that hold all its values, or else all the low bits that its users *demand*. A node that
//! has been narrowed is thus right in those bits once it is extended, with its sign if it may be negative. No operation
//! is narrower than its operands, so lanes are truncated only where the loop did so itself.

use cranelift_entity::{EntityRef, SecondaryMap};
use dagr_ir::{Binary::*, Cast, IntPredicate, Intrinsic::*, Op, Type};
use dagr_prepare::ScalarEvolution;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::{Carried, Kind, Node, NodeId, Plan};

const ALL_BITS: u32 = u64::BITS;
/// The narrowest lanes that a counter is given, and that are converted to floats.
const WORD_BITS: u32 = 32;

/// The least and the greatest value of an integer, as a signed number of its type.
#[derive(Clone, Copy)]
struct Interval(i128, i128);

impl Interval {
    fn signed(bits: u32) -> Self {
        Self(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    }

    fn unsigned(bits: u32) -> Self {
        Self(0, (1 << bits) - 1)
    }

    fn around(numbers: [i128; 4]) -> Self {
        numbers.into_iter().fold(Self(i128::MAX, i128::MIN), |interval, number| interval.union(Self(number, number)))
    }

    fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn is_within(self, other: Self) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    fn is_non_negative(self) -> bool {
        self.0 >= 0
    }

    /// The narrowest lanes that hold it as a signed number.
    fn signed_width(self) -> u32 {
        [8, 16, 32].into_iter().find(|&bits| self.is_within(Self::signed(bits))).unwrap_or(ALL_BITS)
    }

    /// The narrowest that hold it, as an unsigned number if it is not negative.
    fn width(self) -> u32 {
        if self.is_non_negative() { lane_width(i128::BITS - self.1.leading_zeros()) } else { self.signed_width() }
    }
}

fn lane_width(bits: u32) -> u32 {
    bits.next_power_of_two().clamp(8, ALL_BITS)
}

fn is_number(ty: Type) -> bool {
    ty.is_int() && ty != Type::I1
}

struct Narrower<'a> {
    old: &'a Plan,
    new: Plan,
    intervals: Vec<Interval>,
    /// How many of the low bits of each node its users depend on.
    demanded: SecondaryMap<NodeId, u32>,
    /// What stands for each old node, in lanes that may be narrower.
    replacements: FxHashMap<NodeId, NodeId>,
    /// The same, in lanes of a given width.
    resized: FxHashMap<(NodeId, u32), NodeId>,
}

pub(super) fn narrow(scev: &ScalarEvolution, old: &Plan) -> Plan {
    let new = Plan { inductions: old.inductions.clone(), ..Plan::default() };
    let mut narrower = Narrower {
        old,
        new,
        intervals: Vec::new(),
        demanded: demanded_bits(old),
        replacements: FxHashMap::default(),
        resized: FxHashMap::default(),
    };
    for (id, node) in &old.nodes {
        let interval = narrower.interval_of(scev, id);
        narrower.intervals.push(interval);
        if narrower.demanded[id] != 0 {
            let replacement = narrower.replace(id, node);
            narrower.replacements.insert(id, replacement);
        }
    }
    for carried in &old.carried {
        let carried = match *carried {
            Carried::Induction(_) => carried.clone(),
            Carried::Reduction(reduction, node) => Carried::Reduction(reduction, narrower.whole(node)),
            Carried::Recurrence(node) => Carried::Recurrence(narrower.whole(node)),
        };
        narrower.new.carried.push(carried);
    }
    narrower.new
}

/// The amount of a shift, if it is a constant that is in range.
fn shift_amount(plan: &Plan, shift: NodeId) -> Option<u32> {
    let amount = u32::try_from(plan.as_int(plan[shift].operands[1])?).ok()?;
    if amount < plan[shift].ty.bits() { Some(amount) } else { None }
}

fn demanded_bits(plan: &Plan) -> SecondaryMap<NodeId, u32> {
    let mut demanded = SecondaryMap::new();
    for node in plan.carried.iter().filter_map(Carried::node) {
        demanded[node] = ALL_BITS;
    }
    for (id, node) in plan.nodes.iter().rev() {
        if let Kind::Store(_) = node.kind {
            demanded[id] = ALL_BITS;
        }
        if demanded[id] == 0 {
            continue;
        }
        if is_number(node.ty) {
            demanded[id] = demanded[id].min(node.ty.bits());
        }
        let own = demanded[id];
        let of_operands = match plan.lanewise(id) {
            _ if !is_number(node.ty) => ALL_BITS,
            Some((Op::Binary(And), &[_, mask])) if let Some(mask) = plan.as_int(mask) => {
                own.min(i64::BITS - mask.leading_zeros()).max(1)
            }
            Some((Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select, _)) => own,
            Some((Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt), _)) => own,
            Some((Op::Binary(Shl), _)) if shift_amount(plan, id).is_some() => own,
            Some((Op::Binary(LShr | AShr), _)) if let Some(amount) = shift_amount(plan, id) => own + amount,
            _ => ALL_BITS,
        };
        for &operand in &node.operands {
            demanded[operand] = of_operands.max(demanded[operand]);
        }
    }
    demanded
}

impl Narrower<'_> {
    fn interval(&self, id: NodeId) -> Interval {
        self.intervals[id.index()]
    }

    fn interval_of(&self, scev: &ScalarEvolution, id: NodeId) -> Interval {
        let node = &self.old[id];
        let full = Interval::signed(if node.ty.is_int() { node.ty.bits() } else { ALL_BITS });
        let found = match node.kind {
            _ if !is_number(node.ty) => None,
            Kind::Constant(Op::Int(number)) => Some(Interval(number.into(), number.into())),
            Kind::Input(value) => match (scev.body[value].op, scev.body.operands_of(value)) {
                (Op::Cast(Cast::ZExt), &[source]) => Some(Interval::unsigned(scev.body[source].ty.bits())),
                (Op::Cast(Cast::SExt), &[source]) => Some(Interval::signed(scev.body[source].ty.bits())),
                _ => None,
            },
            Kind::Induction(index) => {
                let affine = &self.old.inductions[index];
                match (affine.start.as_constant(), affine.stride(), scev.max_backedge_count()) {
                    (Some(start), Some(stride), Some(count)) if count <= u32::MAX.into() => {
                        let last = i128::from(start) + i128::from(stride) * i128::from(count);
                        Some(Interval(last.min(start.into()), last.max(start.into())))
                    }
                    _ => None,
                }
            }
            Kind::Lanewise(op) => self.interval_of_operation(id, op, &node.operands),
            _ => None,
        };
        found.filter(|interval| interval.is_within(full)).unwrap_or(full)
    }

    /// As if nothing could overflow.
    fn interval_of_operation(&self, id: NodeId, op: Op, operands: &[NodeId]) -> Option<Interval> {
        let a = self.interval(operands[0]);
        let b = self.interval(operands[operands.len().min(2) - 1]);
        let are_non_negative = a.is_non_negative() && b.is_non_negative();
        let operand_bits = self.old[operands[0]].ty.bits();
        let unsigned = || if a.is_non_negative() { a } else { Interval::unsigned(operand_bits) };
        let amount = || shift_amount(self.old, id);
        Some(match op {
            Op::Cast(Cast::SExt | Cast::Trunc) => a,
            Op::Cast(Cast::ZExt) => unsigned(),
            Op::Select => b.union(self.interval(operands[2])),
            Op::Binary(Add) => Interval(a.0 + b.0, a.1 + b.1),
            Op::Binary(Sub) => Interval(a.0 - b.1, a.1 - b.0),
            Op::Binary(Mul) => Interval::around([a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1]),
            Op::Binary(Shl) => Interval(a.0 << amount()?, a.1 << amount()?),
            Op::Binary(AShr) => Interval(a.0 >> amount()?, a.1 >> amount()?),
            Op::Binary(LShr) => Interval(unsigned().0 >> amount()?, unsigned().1 >> amount()?),
            Op::Binary(And) | Op::Intrinsic(UMin) => {
                Interval(0, [a, b].iter().filter(|it| it.is_non_negative()).map(|it| it.1).min()?)
            }
            Op::Binary(Or | Xor) if are_non_negative => Interval::unsigned(i128::BITS - a.1.max(b.1).leading_zeros()),
            Op::Binary(UDiv) if are_non_negative => Interval(0, a.1 / b.0.max(1)),
            Op::Binary(URem) if b.is_non_negative() => Interval(0, b.1),
            Op::Intrinsic(SMin) => Interval(a.0.min(b.0), a.1.min(b.1)),
            Op::Intrinsic(SMax) => Interval(a.0.max(b.0), a.1.max(b.1)),
            Op::Intrinsic(UMax) if are_non_negative => a.union(b),
            Op::Intrinsic(Abs) => Interval(0, a.1.max(-a.0)),
            _ => return None,
        })
    }

    fn replace(&mut self, id: NodeId, node: &Node) -> NodeId {
        let bits = node.ty.bits();
        match (node.kind, &node.operands[..]) {
            (Kind::Induction(_), _) => {
                let width = lane_width(self.demanded[id]).min(self.interval(id).width());
                self.add_like(node, node.kind, Type::int(width.max(WORD_BITS).min(bits)), &[])
            }
            (Kind::Lanewise(Op::Cast(cast @ (Cast::ZExt | Cast::SExt | Cast::Trunc))), &[source]) if bits > 1 => {
                let source_type = self.old[source].ty;
                if source_type == Type::I1 {
                    let mask = self.replacements[&source];
                    self.add_like(node, node.kind, Type::int(self.mask_width(mask).min(bits)), &[mask])
                } else if cast == Cast::ZExt && !self.interval(source).is_non_negative() {
                    self.in_lanes(source, source_type.bits())
                } else {
                    self.in_lanes(source, self.width(source).min(bits))
                }
            }
            (Kind::Lanewise(op), _) if let Some(narrowed) = self.try_narrow(id, node, op) => narrowed,
            _ => {
                let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&operand| self.whole(operand)).collect();
                self.add_like(node, node.kind, node.ty, &operands)
            }
        }
    }

    /// `None` unless it is an operation on integers that can be done in other lanes.
    fn try_narrow(&mut self, id: NodeId, node: &Node, op: Op) -> Option<NodeId> {
        let numbers = if op == Op::Select { &node.operands[1..] } else { &node.operands[..] };
        let ty = self.old[numbers[0]].ty;
        // The products of a partial reduction are computed by the instructions that add them.
        let is_summed = |carried: &Carried| carried.node() == Some(id) && self.old.summed_type(carried).is_some();
        if !is_number(ty) || self.old.carried.iter().any(is_summed) {
            return None;
        }
        let first = self.interval(numbers[0]);
        let all = numbers.iter().fold(first, |all, &operand| all.union(self.interval(operand)));
        let demanded = self.demanded[id];
        let wrapping = lane_width(demanded).min(self.interval(id).width());
        let needed = match op {
            Op::Binary(Add | Sub | Mul | And | Or | Xor) => wrapping,
            Op::Select if numbers.iter().all(|&arm| self.old[arm].is_invariant) => {
                wrapping.max(self.mask_width(self.replacements[&node.operands[0]]))
            }
            Op::Select => wrapping,
            Op::Binary(Shl) => wrapping.max(lane_width(shift_amount(self.old, id)? + 1)),
            Op::Binary(shift @ (LShr | AShr)) => {
                let amount = shift_amount(self.old, id)?;
                let exact = if shift == AShr || first.is_non_negative() { first.width() } else { ALL_BITS };
                lane_width(demanded + amount).min(exact).max(lane_width(amount + 1))
            }
            Op::ICmp(_) | Op::Intrinsic(SMin | SMax | UMin | UMax) => all.width(),
            Op::Binary(UDiv | URem) if all.is_non_negative() => all.width(),
            Op::Intrinsic(Abs) => first.signed_width(),
            Op::Cast(Cast::SiToFp) => first.signed_width().max(WORD_BITS),
            Op::Cast(Cast::UiToFp) if first.is_non_negative() => first.signed_width().max(WORD_BITS),
            _ => return None,
        };
        let varying = numbers.iter().filter(|&&operand| !self.old[operand].is_invariant);
        let width = varying.fold(needed, |width, &operand| width.max(self.width(operand))).min(ty.bits());

        let is_unsigned = width < all.signed_width();
        let op = match op {
            Op::Binary(AShr) if first.is_non_negative() => Op::Binary(LShr),
            Op::Cast(Cast::UiToFp) => Op::Cast(Cast::SiToFp),
            Op::Intrinsic(SMin) if is_unsigned => Op::Intrinsic(UMin),
            Op::Intrinsic(SMax) if is_unsigned => Op::Intrinsic(UMax),
            Op::ICmp(predicate) if is_unsigned => Op::ICmp(unsigned_predicate(predicate)),
            _ => op,
        };
        let mut operands = SmallVec::<[NodeId; 3]>::new();
        for &operand in &node.operands {
            let is_condition = self.old[operand].ty != ty;
            operands.push(if is_condition { self.whole(operand) } else { self.in_lanes(operand, width) });
        }
        let result_type = if node.ty == ty { Type::int(width) } else { node.ty };
        Some(self.add_like(node, Kind::Lanewise(op), result_type, &operands))
    }

    fn add_like(&mut self, node: &Node, kind: Kind, ty: Type, operands: &[NodeId]) -> NodeId {
        self.new.nodes.push(Node { kind, ty, operands: operands.into(), ..*node })
    }

    /// The width of the lanes that an old node has been given.
    fn width(&self, id: NodeId) -> u32 {
        self.new[self.replacements[&id]].ty.bits()
    }

    fn mask_width(&self, mask: NodeId) -> u32 {
        self.new.mask_lane(mask).map_or(8, |lane| lane.bits())
    }

    /// An old node, with the type that it had.
    fn whole(&mut self, id: NodeId) -> NodeId {
        let ty = self.old[id].ty;
        if is_number(ty) { self.in_lanes(id, ty.bits()) } else { self.replacements[&id] }
    }

    fn in_lanes(&mut self, id: NodeId, width: u32) -> NodeId {
        let replacement = self.replacements[&id];
        if self.width(id) == width {
            return replacement;
        }
        if let Some(&known) = self.resized.get(&(id, width)) {
            return known;
        }
        let ty = Type::int(width);
        let at = self.old[id].at;
        let resized = if let Some(number) = self.old.as_int(id) {
            self.new.int(ty, number, at)
        } else {
            let extension = if self.interval(id).is_non_negative() { Cast::ZExt } else { Cast::SExt };
            let cast = if width < self.width(id) { Cast::Trunc } else { extension };
            self.new.add(Kind::Lanewise(Op::Cast(cast)), ty, &[replacement], at)
        };
        self.resized.insert((id, width), resized);
        resized
    }
}

fn unsigned_predicate(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        IntPredicate::Slt => IntPredicate::Ult,
        IntPredicate::Sle => IntPredicate::Ule,
        IntPredicate::Sgt => IntPredicate::Ugt,
        IntPredicate::Sge => IntPredicate::Uge,
        _ => predicate,
    }
}
