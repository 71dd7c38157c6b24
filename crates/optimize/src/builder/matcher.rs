//! Applies the rewrite rules to the IR. It runs the same kind of tables as the DAG's matcher does.

use dagr_dag::tables::{Action, Table, Test};
use dagr_formula::Facet;
use dagr_ir::{Flags, Value};

use super::{Builder, Node};
use crate::rules::{ACTIONS, FORMS, NO_FORM, RULES, arity, evaluate, fold_constants, form_of, ir_op, ir_type};

/// The root's slot, which stays empty since the root is not made yet. Its operands are in the next ones.
const ROOT: u8 = 0;

/// As many as the generator of the tables allows. Taking an index modulo this costs less than a bounds check.
const SLOTS: usize = 64;

/// The values that the matcher has reached, and then those that the rule makes.
struct Slots([Value; SLOTS]);

impl Slots {
    #[inline]
    fn get(&self, slot: u8) -> Value {
        self.0[usize::from(slot) % SLOTS]
    }

    #[inline]
    fn set(&mut self, slot: u8, value: Value) {
        self.0[usize::from(slot) % SLOTS] = value;
    }
}

impl Builder<'_> {
    /// Folds an operation on constants, or else applies the first rule that matches.
    pub(super) fn apply_rules(&mut self, node: &Node) -> Option<Value> {
        let form = form_of(node.op, node.ty, self.type_of(node.operands[0]));
        if form == NO_FORM {
            return None;
        }
        let operands = &node.operands[..arity(form)];
        if let Some(numbers) = self.all_numbers(operands) {
            return fold_constants(form, numbers).map(|bits| self.number(node.ty, bits));
        }
        let operands: [Value; 3] = std::array::from_fn(|index| *operands.get(index).unwrap_or(&operands[0]));
        let ops = operands.map(|operand| FORMS[usize::from(self.info(operand).form)].op);
        let mut candidates = RULES.candidates(FORMS[usize::from(form)].entries[Table::Combine as usize], ops);
        if candidates.is_empty() {
            return None;
        }
        let mut slots = Slots([operands[0]; SLOTS]);
        slots.0[1..=operands.len()].copy_from_slice(&operands);
        let first_action = candidates.find_map(|first_step| self.run_steps(first_step, node.flags, &mut slots))?;
        Some(self.run_actions(first_action, &mut slots))
    }

    #[inline]
    fn all_numbers(&self, operands: &[Value]) -> Option<[u64; 3]> {
        let mut numbers = [0; 3];
        for (number, &operand) in numbers.iter_mut().zip(operands) {
            *number = self.bits_of(operand)?;
        }
        Some(numbers)
    }

    /// Runs the steps of an alternative until one accepts, and returns where that rule's actions start.
    #[inline]
    fn run_steps(&mut self, mut next: usize, root_flags: Flags, slots: &mut Slots) -> Option<usize> {
        while next != 0 {
            let step = &RULES.steps[next];
            let holds = match step.test {
                Test::Form { slot, form, into } => self.enter(slots.get(slot), form, into, slots),
                Test::Literal { slot, value: [low, high] } => {
                    self.bits_of(slots.get(slot)) == Some(u64::from(low) | u64::from(high) << 32)
                }
                Test::Same { slot, other } => slots.get(slot) == slots.get(other),
                Test::Flags { slot, flags } => {
                    let actual = if slot == ROOT { root_flags } else { self.body[slots.get(slot)].flags };
                    actual.contains(Flags::from_bits_retain(flags))
                }
                Test::Once { slot } => self.has_one_use(slots.get(slot)),
                Test::Guard { formula } => self.evaluate(formula, slots) != 0,
                Test::Accept { actions, .. } => return Some(actions.into()),
                _ => unreachable!("the generic combines ask nothing of a target"),
            };
            next = if holds { next + 1 } else { step.otherwise.into() };
        }
        None
    }

    /// If a value has this form, puts its operands in the slots from `into`.
    #[inline]
    fn enter(&self, value: Value, form: u16, into: u8, slots: &mut Slots) -> bool {
        if self.info(value).form != form {
            return false;
        }
        for (slot, &operand) in (into..into + 3).zip(self.body.operands_of(value)) {
            slots.set(slot, operand);
        }
        true
    }

    /// Evaluates a guard or a new constant. Every bit of an instruction's result is demanded.
    fn evaluate(&mut self, formula: u16, slots: &Slots) -> u64 {
        let mut inputs = |slot: u32, facet| match facet {
            Facet::Value => self.bits_of(slots.get(slot as u8)).expect("it matched a constant"),
            Facet::Demanded => u64::MAX,
            _ => self.known_bits(slots.get(slot as u8)).facet(facet),
        };
        evaluate(formula, &mut inputs)
    }

    fn run_actions(&mut self, first: usize, slots: &mut Slots) -> Value {
        for &action in &ACTIONS[first..] {
            match action {
                Action::Constant { into, ty, formula } => {
                    let bits = self.evaluate(formula, slots);
                    slots.set(into, self.number(ir_type(ty), bits));
                }
                Action::Node { into, form, flags, args, .. } => {
                    let operands = args.map(|slot| slots.get(slot));
                    let made = &FORMS[usize::from(form)];
                    let flags = Flags::from_bits_retain(flags);
                    slots.set(into, self.add(ir_op(made.op), ir_type(made.ty), flags, &operands[..arity(form)]));
                }
                Action::Replace { slot } => return slots.get(slot),
                _ => break,
            }
        }
        unreachable!("a rewrite ends in a replacement")
    }
}
