//! The cost of one node on a vector register, found by following the rules that would combine, select or expand it.
//!
//! The matcher tables are walked as `matcher.rs` walks them, but on descriptions of the operands in place of nodes. A
//! pattern that looks further than the root's operands never matches.

use dagr_formula::Facet;

use super::{Operand, VectorCosts};
use crate::tables::{Action, Form, Table, Test};
use crate::{Known, Op, Ty};

/// How deep rewrites are followed into each other.
const MAX_DEPTH: u32 = 8;
/// As many as the matcher has.
const SLOTS: usize = 64;
/// Taking the upper halves out of a node's operands, and putting that of its result back.
const SPLIT_COST: u32 = 2;
/// What a division or a square root of floats costs, on a scalar or a vector.
const FLOAT_DIVISION_COST: u32 = 12;
const INTEGER_DIVISION_COST: u32 = 16;
pub(super) const LIBCALL_COST: u32 = 20;

/// The root is in the first, and its operands are in the next.
type Slots = [Operand; SLOTS];

/// The cost of an operation that the target has an instruction for.
pub(super) fn weight(op: Op) -> u32 {
    match op {
        Op::FDIV | Op::FSQRT => FLOAT_DIVISION_COST,
        Op::UDIV | Op::SDIV | Op::UREM | Op::SREM => INTEGER_DIVISION_COST,
        Op::VIEW => 0,
        _ => 1,
    }
}

impl VectorCosts {
    pub(super) fn has(&self, op: Op, ty: Ty, from: Ty) -> bool {
        self.tables.has(op, ty, from, self.features)
    }

    pub(super) fn node(&self, op: Op, ty: Ty, from: Ty, operands: &[Operand]) -> u32 {
        self.nested_node(op, ty, from, operands, 0)
    }

    /// It tries what the combiner and the operation legalizer do, in their order.
    fn nested_node(&self, op: Op, ty: Ty, from: Ty, operands: &[Operand], depth: u32) -> u32 {
        // A comparison gives its mask at no extra cost.
        if op == Op::MASK_OF_SIGNS {
            return 0;
        }
        if !ty.is_vector() || op == Op::VIEW {
            return weight(op);
        }
        let form =
            &self.tables.forms[usize::from(self.tables.form_index[usize::from(op.0)][ty as usize][from as usize])];
        let mut slots = [Operand::Varying; SLOTS];
        slots[1..=operands.len()].copy_from_slice(operands);
        let find = |table| if depth < MAX_DEPTH { self.find_rule(form, table, &slots) } else { None };

        if let Some(actions) = find(Table::Combine) {
            return self.rewrite(actions, slots, depth);
        }
        if let Some(actions) = find(Table::Select) {
            let actions = actions.iter().take_while(|action| !matches!(action, Action::Finish));
            return weight(op) * actions.filter(|action| matches!(action, Action::Emit { .. })).count() as u32;
        }
        let is_wide = [ty, from].iter().any(|ty| ty.bytes() > 16);
        if ![ty, from].iter().any(|&ty| self.vectors.are_limited(ty, self.features))
            && let Some(actions) = find(Table::Expand)
        {
            return self.rewrite(actions, slots, depth);
        }
        if is_wide {
            let lanes = if from.is_vector() { ty.lanes().min(from.lanes()) } else { ty.lanes() };
            let half = |ty: Ty| if ty.is_vector() { ty.with_lanes(lanes / 2) } else { ty };
            return 2 * self.nested_node(op, half(ty), half(from), operands, depth) + SPLIT_COST;
        }
        self.scalarized(weight(op), ty.lanes().min(from.lanes()), operands)
    }

    /// Each lane of each operand is extracted, and each of the result is inserted.
    pub(super) fn scalarized(&self, scalar_cost: u32, lanes: u32, operands: &[Operand]) -> u32 {
        let varying = operands.iter().filter(|operand| !matches!(operand, Operand::Constant(_) | Operand::Uniform));
        lanes * (scalar_cost + Self::LANE_MOVE * (varying.count() as u32 + 1))
    }

    /// The actions of the first rule of a table that matches, and all that follow them.
    fn find_rule(&self, root: &Form, table: Table, slots: &Slots) -> Option<&'static [Action]> {
        let ops = slots[1..4].iter().map(|operand| match operand {
            Operand::Constant(_) => Op::CONST,
            Operand::Uniform => Op::SPLAT,
            _ => Op::PARAM,
        });
        let mut candidates = self.tables.rules.candidates(root.entries[table as usize], ops);
        candidates.find_map(|first_step| self.run_steps(root, table, slots, first_step))
    }

    fn run_steps(&self, root: &Form, table: Table, slots: &Slots, mut next: usize) -> Option<&'static [Action]> {
        let tables = self.tables;
        let is_legal = |form: u16| {
            let form = &tables.forms[usize::from(form)];
            self.has(form.op, form.ty, form.from)
        };
        while next != 0 {
            let step = &tables.rules.steps[next];
            let holds = match step.test {
                Test::Form { slot, form, .. } => matches!(
                    (tables.forms[usize::from(form)].op, slots[usize::from(slot)]),
                    (Op::CONST, Operand::Constant(_)) | (Op::SPLAT, Operand::Uniform)
                ),
                Test::Literal { slot, value: [low, high] } => {
                    slots[usize::from(slot)] == Operand::Constant(u64::from(low) | u64::from(high) << 32)
                }
                Test::Same { .. } | Test::Flags { .. } => false,
                Test::Once { .. } => true,
                Test::Guard { formula } => self.evaluate(formula, root, slots) != 0,
                Test::Features { half, mask, wanted } => self.features.half(half) & mask == wanted,
                Test::Legal { form, is_strict } => is_legal(form) || table == Table::Combine && !is_strict,
                Test::Illegal { form } => !is_legal(form),
                Test::Accept { actions, .. } => return Some(&tables.actions[usize::from(actions)..]),
            };
            next = if holds { next + 1 } else { step.otherwise.into() };
        }
        None
    }

    /// The cost of the nodes that a combine or an expansion makes.
    fn rewrite(&self, actions: &[Action], mut slots: Slots, depth: u32) -> u32 {
        let mut cost = 0;
        for &action in actions {
            match action {
                Action::Constant { into, formula, .. } => {
                    slots[usize::from(into)] = Operand::Constant(self.evaluate(formula, &Form::UNKNOWN, &slots));
                }
                Action::Node { into, form, args, .. } => {
                    let form = &self.tables.forms[usize::from(form)];
                    let operands = args.map(|slot| slots[usize::from(slot)]);
                    let operands = &operands[..self.tables.ops[usize::from(form.op.0)].arity.into()];
                    if form.op == Op::SPLAT {
                        slots[usize::from(into)] = Operand::Uniform;
                    } else {
                        cost += self.nested_node(form.op, form.ty, form.from, operands, depth + 1);
                    }
                }
                _ => break,
            }
        }
        cost
    }

    fn evaluate(&self, formula: u16, root: &Form, slots: &Slots) -> u64 {
        let mut inputs = |slot: u32, facet| match (facet, slots[slot as usize]) {
            (Facet::Value, Operand::Constant(bits)) => bits,
            (Facet::Value, _) => 0,
            (Facet::Demanded, _) => u64::MAX,
            (_, operand) => known_bits(operand, root.from.lane()).facet(facet),
        };
        self.tables.evaluate(formula, &mut inputs)
    }
}

fn known_bits(operand: Operand, lane: Ty) -> Known {
    let width = lane.bits();
    match operand {
        Operand::Constant(bits) if width > 0 => {
            let number = dagr_ir::sign_extend(bits as i64, width);
            let signs = (number ^ number >> 63).leading_zeros() - (u64::BITS - width);
            Known { zeros: !bits & lane.mask(), ones: bits, signs }
        }
        Operand::ZeroExtended(bits) if bits < width => {
            Known { zeros: lane.mask() >> bits << bits, ones: 0, signs: width - bits }
        }
        Operand::SignExtended(bits) if bits < width => Known { signs: width - bits + 1, ..Known::NOTHING },
        _ => Known::NOTHING,
    }
}
