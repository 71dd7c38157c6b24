//! Compiles the right side of a rule to the `Action`s that the code generator runs once the rule has matched.

use dagr_formula::{Facet, TermId};

use super::decision_tree::Slot;
use super::formulas::Formulas;
use super::linearize::{LinearPattern, MAX_OPERANDS};
use super::rust::{form_number, opcode, type_name};
use crate::{Arg, Model, NewNode, Rewrite, RewriteValue, Selection};

pub struct ActionWriter<'a> {
    pub model: &'a Model,
    pub pattern: &'a LinearPattern,
    pub formulas: &'a mut Formulas,
}

impl ActionWriter<'_> {
    /// Makes a formula of a term of the rule, in which a variable is the slot that holds it.
    pub fn formula(&mut self, term: TermId) -> usize {
        self.formulas.add(self.model.terms(), term, |terms, variable, facet, bits| {
            let slot = if facet == Facet::Demanded { LinearPattern::ROOT } else { self.pattern.slot_of(variable) };
            terms.input(slot as u32, facet, bits)
        })
    }

    pub fn rewrite(&mut self, rewrite: &Rewrite) -> Vec<String> {
        // A new load or store inherits the alias information of the old, if there is just one that it can come from.
        let memory = if let [slot] = self.pattern.memory_accesses[..] { Some(slot) } else { None };
        let mut actions = Vec::new();
        for (index, node) in rewrite.nodes.iter().enumerate() {
            let into = self.slot_of(RewriteValue::New(index));
            actions.push(match *node {
                NewNode::Constant(ty, term) => {
                    format!("Constant {{ into: {into}, ty: {}, formula: {} }}", type_name(ty), self.formula(term))
                }
                NewNode::Operation { form, flags, ref args } => {
                    let form = form_number(form);
                    let mut slots = [0; MAX_OPERANDS];
                    for (slot, &arg) in slots.iter_mut().zip(args) {
                        *slot = self.slot_of(arg);
                    }
                    format!(
                        "Node {{ into: {into}, form: {form}, flags: {flags}, args: {slots:?}, memory: {memory:?} }}"
                    )
                }
            });
        }
        actions.push(format!("Replace {{ slot: {} }}", self.slot_of(rewrite.result)));
        actions
    }

    /// New nodes take the slots after those of the pattern.
    fn slot_of(&self, value: RewriteValue) -> Slot {
        match value {
            RewriteValue::Variable(variable) => self.pattern.slot_of(variable),
            RewriteValue::New(index) => self.pattern.slot_count + index,
        }
    }

    /// Operands are pushed on a stack, and `Emit` pops those of its instruction. What is left at the end is the result.
    pub fn selection(&mut self, selection: &Selection) -> Vec<String> {
        let mut actions = Vec::new();
        for selected in &selection.insts {
            self.push_args(selection, &selected.args, &mut actions);
            actions.push(format!("Emit {{ opcode: {} }}", opcode(selected.inst)));
        }
        self.push_args(selection, &selection.results, &mut actions);
        actions.push("Finish".to_owned());
        actions
    }

    fn push_args(&mut self, selection: &Selection, args: &[Arg], actions: &mut Vec<String>) {
        let pattern = self.pattern;
        for &arg in args {
            actions.push(match arg {
                Arg::Flags { .. } => continue,
                Arg::None | Arg::Def => "Blank".to_owned(),
                Arg::Value(variable) => {
                    let is_only_use = use_count(selection, variable) == 1;
                    format!("Value {{ slot: {}, is_only_use: {is_only_use} }}", pattern.slot_of(variable))
                }
                Arg::Output { inst, field } => {
                    format!("Output {{ index: {} }}", self.definition_index(selection, inst, field))
                }
                Arg::Immediate(term) => format!("Immediate {{ formula: {} }}", self.formula(term)),
                Arg::Acquires => "Acquires".to_owned(),
                Arg::Releases => "Releases".to_owned(),
                Arg::Symbol(variable) => format!("Symbol {{ slot: {} }}", pattern.slot_of(variable)),
                Arg::ConstantPool { variable, bytes } => {
                    format!("Pooled {{ slot: {}, bytes: {bytes} }}", pattern.slot_of(variable))
                }
                Arg::Compound { compound, variable } => {
                    format!("Convert {{ slot: {}, compound: {compound} }}", pattern.slot_of(variable))
                }
            });
        }
    }

    /// Counts the registers that a rule's instructions define before this field of this instruction.
    fn definition_index(&self, selection: &Selection, inst: usize, field: usize) -> usize {
        let outputs_of = |inst: usize| &self.model.insts[selection.insts[inst].inst].outputs;
        let in_earlier_insts: usize = (0..inst).map(|earlier| outputs_of(earlier).len()).sum();
        in_earlier_insts + outputs_of(inst).iter().filter(|output| output.field < field).count()
    }
}

fn use_count(selection: &Selection, wanted: u32) -> usize {
    let is_use =
        |arg: &Arg| matches!(*arg, Arg::Value(variable) | Arg::Compound { variable, .. } if variable == wanted);
    selection.args().filter(is_use).count()
}
