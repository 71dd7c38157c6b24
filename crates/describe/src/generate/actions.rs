//! Spells what a rule does once it has matched, as the compiler's `Action`s.

use dagr_formula::TermId;

use super::isa::opcode;
use super::matcher::{Sequence, Slot};
use super::tables::type_name;
use crate::{Arg, Made, Make, Model, Plan, Rewrite};

pub(super) struct Speller<'a, F> {
    pub model: &'a Model,
    pub sequence: &'a Sequence,
    /// Copies a term into the compiler's table.
    pub term: F,
}

impl<F: FnMut(TermId) -> TermId> Speller<'_, F> {
    fn slot(&self, variable: u32) -> Slot {
        self.sequence.slots[variable as usize].expect("every variable is in the pattern")
    }

    /// New nodes take the slots after the pattern's.
    pub fn rewrite(&mut self, rewrite: &Rewrite) -> Vec<String> {
        let first = self.sequence.slot_count;
        let memory = if let [slot] = self.sequence.memory[..] { Some(slot) } else { None };
        let slot = |this: &Self, made: &Made| match *made {
            Made::Variable(variable) => this.slot(variable),
            Made::New(index) => first + index,
        };
        let mut actions = Vec::new();
        for (into, make) in (first..).zip(&rewrite.makes) {
            actions.push(match make {
                Make::Constant(ty, term) => {
                    format!("Constant {{ into: {into}, ty: {}, term: {} }}", type_name(*ty), (self.term)(*term))
                }
                Make::Node { form, flags, args } => {
                    let args: [Slot; 3] = std::array::from_fn(|index| args.get(index).map_or(0, |arg| slot(self, arg)));
                    format!(
                        "Node {{ into: {into}, form: {}, flags: {flags}, args: {args:?}, memory: {memory:?} }}",
                        form + 1
                    )
                }
            });
        }
        actions.push(format!("Replace {{ slot: {} }}", slot(self, &rewrite.result)));
        actions
    }

    /// Operands are pushed on a stack, and `Emit` takes those of its instruction.
    pub fn plan(&mut self, plan: &Plan) -> Vec<String> {
        let mut actions = Vec::new();
        for emit in &plan.emits {
            actions.extend(emit.args.iter().filter_map(|&arg| self.arg(plan, arg)));
            actions.push(format!("Emit {{ opcode: {} }}", opcode(emit.inst)));
        }
        actions.extend(plan.results.iter().filter_map(|&arg| self.arg(plan, arg)));
        actions.push("Finish".into());
        actions
    }

    fn arg(&mut self, plan: &Plan, arg: Arg) -> Option<String> {
        Some(match arg {
            Arg::Flags(_) => return None,
            Arg::None | Arg::Def => "Blank".into(),
            Arg::Value(variable) => {
                let mentions = |other| matches!(other, Arg::Value(it) | Arg::Convert(_, it) if it == variable);
                let is_only_use = plan.args().filter(|&other| mentions(other)).count() == 1;
                format!("Value {{ slot: {}, is_only_use: {is_only_use} }}", self.slot(variable))
            }
            Arg::Output(emit, field) => {
                let defs = |emit: &crate::Emit| self.model.insts[emit.inst].outputs.iter().map(|output| output.0);
                let earlier = plan.emits[..emit].iter().flat_map(defs).count();
                format!("Output {{ index: {} }}", earlier + defs(&plan.emits[emit]).filter(|&def| def < field).count())
            }
            Arg::Immediate(term) => format!("Immediate {{ term: {} }}", (self.term)(term)),
            Arg::Symbol(variable) => format!("Symbol {{ slot: {} }}", self.slot(variable)),
            Arg::Pooled(variable, bytes) => format!("Pooled {{ slot: {}, bytes: {bytes} }}", self.slot(variable)),
            Arg::Convert(compound, variable) => {
                format!("Convert {{ slot: {}, compound: {compound} }}", self.slot(variable))
            }
        })
    }
}
