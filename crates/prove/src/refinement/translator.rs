//! The state of the symbolic execution of one rule, and what its two sides have in common.

use dagr_describe::{Case, Effect, Model, TermPool, Ty};
use dagr_formula::{Facet, Prim, TermId};
use rustc_hash::FxHashMap;

use super::lanes::{Lane, Lanes};
use super::value::{Operand, SymbolicValue};
use crate::transfer::{constant_facet, satisfies_known_bits};

/// What one side of a rule does besides giving a value.
#[derive(Default)]
pub(super) struct SideEffects {
    /// The conditions under which it has undefined behaviour.
    pub traps: Vec<TermId>,
    pub effects: Vec<Effect>,
    /// Its terms that are a `Read`.
    pub reads: Vec<TermId>,
}

pub(super) struct Translator<'a> {
    pub model: &'a Model,
    pub terms: &'a mut TermPool,
    pub case: &'a Case,
    /// The value of each variable that the pattern has bound so far.
    pub variables: Vec<Option<SymbolicValue>>,
    /// What may be assumed, besides the guard.
    pub premises: Vec<TermId>,
    /// Those of the side that is being translated.
    pub side_effects: SideEffects,
    /// The reads of the constants that the rule puts in the constant pool.
    pub pool_reads: Vec<TermId>,
    /// The address of each entry there, by its variable and its size. The pool shares equal entries.
    pub pool_addresses: FxHashMap<(u32, u32), TermId>,
    pub lanes: Lanes,
}

/// The flags that a node is known to have.
#[derive(Clone, Copy)]
pub(super) enum NodeFlags {
    Exactly(u16),
    /// Each of the other flags may be set or not.
    AtLeast(u16),
}

/// One lane of one use of a node or of an instruction. Each use has arbitrary values of its own.
pub(super) struct Instance<'o> {
    operands: &'o [Operand],
    lane: Lane,
    flags: NodeFlags,
    /// The term for each input so far, which all the formulas of the instance share.
    inputs: FxHashMap<(u32, Facet), TermId>,
}

impl<'o> Instance<'o> {
    pub fn new(operands: &'o [Operand], lane: Lane, flags: NodeFlags) -> Self {
        Self { operands, lane, flags, inputs: FxHashMap::default() }
    }
}

impl<'a> Translator<'a> {
    pub fn new(model: &'a Model, terms: &'a mut TermPool, case: &'a Case, window: Option<u32>) -> Self {
        Self {
            model,
            terms,
            case,
            variables: vec![None; case.variables.len()],
            premises: Vec::new(),
            side_effects: SideEffects::default(),
            pool_reads: Vec::new(),
            pool_addresses: FxHashMap::default(),
            lanes: Lanes::new(window),
        }
    }

    pub fn never(&mut self) -> TermId {
        self.terms.boolean(false)
    }

    /// A value that is not poison.
    pub fn defined_value(&mut self, bits: TermId, ty: Ty) -> SymbolicValue {
        SymbolicValue::new(Some(bits), self.never(), ty)
    }

    /// A scalar, or a vector that has it in each lane.
    pub fn splat(&mut self, lane: TermId, ty: Ty) -> SymbolicValue {
        let count = self.lanes.value_bits(ty) / ty.bits();
        let bits = self.terms.concat(&vec![lane; count as usize]);
        self.defined_value(bits, ty)
    }

    pub fn variable(&self, variable: u32) -> SymbolicValue {
        self.variables[variable as usize].expect("the pattern binds every variable")
    }

    pub fn variable_bits(&self, variable: u32) -> TermId {
        self.variable(variable).bits.expect("a variable that is used has bits")
    }

    /// Substitutes the operands of an instance into a formula of its node or instruction, and records what it reads.
    pub fn instantiate(&mut self, instance: &mut Instance, formula: TermId) -> TermId {
        let lanes = &mut self.lanes;
        let term = self.terms.substitute(formula, |terms, variable, facet, bits| match facet {
            Facet::Flag => flag_term(terms, instance.flags, 1 << variable),
            Facet::Lane => lanes.lane_number(terms, instance.lane),
            _ => *instance.inputs.entry((variable, facet)).or_insert_with(|| match facet {
                Facet::Arbitrary => terms.arbitrary(bits),
                _ => lanes.facet(terms, &instance.operands[variable as usize], facet, instance.lane.index),
            }),
        });
        for (id, subterm) in self.terms.postorder(&[term]) {
            if subterm.prim == Prim::Read {
                self.side_effects.reads.push(id);
            }
        }
        term
    }

    pub fn add_trap(&mut self, instance: &mut Instance, condition: TermId) {
        let condition = self.instantiate(instance, condition);
        self.side_effects.traps.push(condition);
    }

    pub fn add_effect(&mut self, instance: &mut Instance, effect: Option<&Effect>) {
        if let Some(effect) = effect {
            let effect = effect.map(|arg| self.instantiate(instance, arg));
            self.side_effects.effects.push(effect);
        }
    }

    /// Translates what the compiler evaluates: a guard, or a constant of the result.
    pub fn compile_time_formula(&mut self, formula: TermId) -> TermId {
        let Self { terms, case, variables, premises, lanes, .. } = self;
        terms.substitute(formula, |terms, variable, facet, bits| {
            let bound =
                if facet == Facet::Demanded { None } else { variables.get(variable as usize).copied().flatten() };
            let Some(value @ SymbolicValue { bits: Some(_), .. }) = bound else {
                return terms.input(variable, facet, bits);
            };
            let declared = &case.variables[variable as usize];
            let operand = Operand { value, ty: declared.ty };
            if facet == Facet::Value || declared.is_constant {
                let constant = lanes.lane_value(terms, &operand, 0);
                return constant_facet(terms, constant, facet);
            }
            // What is known of a variable is true of each of its lanes, unless that lane is poison.
            for index in 0..lanes.value_bits(declared.ty) / declared.ty.bits() {
                let lane = lanes.lane_value(terms, &operand, index);
                let is_poison = lanes.lane_poison(terms, &operand, index);
                let is_as_known = satisfies_known_bits(terms, variable, lane);
                premises.push(terms.or(is_poison, is_as_known));
            }
            terms.input(variable, facet, bits)
        })
    }
}

fn flag_term(terms: &mut TermPool, flags: NodeFlags, flag: u16) -> TermId {
    match flags {
        NodeFlags::Exactly(set) | NodeFlags::AtLeast(set) if set & flag != 0 => terms.boolean(true),
        NodeFlags::Exactly(_) => terms.boolean(false),
        NodeFlags::AtLeast(_) => terms.arbitrary(1),
    }
}
