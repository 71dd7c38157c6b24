//! The declarations of DAG nodes, and their forms. A form is a node at particular types, such as `zext<i64, i8>`.

use std::sync::Arc;

use dagr_formula::{Facet, TermId};

use super::{Effect, Model, with_generics};
use crate::error::{Location, Result, fail};
use crate::evaluate::{Scope, Value, meaning_function};
use crate::syntax::ast::{Declaration, Function};
use crate::types::Ty;

/// The flags of nodes, in the order of their bits in the IR.
pub const FLAGS: [&str; 12] =
    ["nuw", "nsw", "exact", "disjoint", "nneg", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];

/// The properties that the code generator sees, as its `Properties`.
pub const PROPERTIES: [&str; 6] = ["commutative", "leaf", "loads", "ordered", "terminator", "lowered"];

/// The properties that matter only while the tables are built.
const BUILD_TIME_PROPERTIES: [&str; 5] = ["reads", "writes", "library", "stops_poison", "optional"];

/// The bit that stands for the flag of this name.
pub fn flag_bit(name: &str) -> Option<u16> {
    FLAGS.iter().position(|flag| *flag == name).map(|index| 1 << index)
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub location: Location,
    /// The libcall that computes the node in double precision where no rule does.
    pub libcall: Option<String>,
    pub(crate) declaration: Declaration,
}

impl Node {
    pub fn has(&self, property: &str) -> bool {
        self.declaration.properties.has(property)
    }

    pub fn arity(&self) -> usize {
        self.declaration.params.len()
    }
}

/// The two types by which the code generator looks up a form.
#[derive(Clone, Copy, Debug)]
pub struct FormKey {
    /// The type that is written to memory, or else that of the result.
    pub ty: Ty,
    /// The type that is read from memory, or else that of the first operand.
    pub from: Ty,
}

/// The masks of the bits that are known to be zero, and to be one.
#[derive(Clone, Copy, Debug)]
pub struct KnownBits {
    pub zeros: TermId,
    pub ones: TermId,
}

/// A node at particular types. In its terms, a variable is the position of an operand.
#[derive(Clone, Debug)]
pub struct Form {
    pub node: usize,
    /// The node's name with the generic arguments.
    pub name: String,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub key: FormKey,
    /// A target need not select or expand it.
    pub is_optional: bool,
    pub value: Option<TermId>,
    /// The condition under which the result is poison, including poison from the operands.
    pub poison: TermId,
    /// The condition under which the behaviour is undefined.
    pub traps: TermId,
    /// The bits of the result that are not arbitrary, if some are arbitrary.
    pub defines: Option<TermId>,
    pub effect: Option<Effect>,
    pub known: Option<KnownBits>,
    /// The number of sign bits of the result.
    pub signs: Option<TermId>,
    /// The demanded bits of each operand, given those of the result. If the list is empty, all bits are demanded.
    pub demands: Vec<TermId>,
}

impl Form {
    /// The types of the operands and of the result.
    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.params.iter().copied().chain([self.result])
    }
}

impl Model {
    pub fn node_named(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.name == name)
    }

    pub fn node_of(&self, form: usize) -> &Node {
        &self.nodes[self.forms[form].node]
    }

    pub(super) fn find_form(&self, node: usize, generics: &[Ty]) -> Option<usize> {
        self.form_index.get(&(node, generics.to_vec())).copied()
    }

    pub(super) fn add_node(&mut self, declaration: &Declaration) -> Result<()> {
        let known_properties = [&PROPERTIES[..], &BUILD_TIME_PROPERTIES].concat();
        if let Some(name) = declaration.properties.find_unknown(&known_properties) {
            fail!(declaration.location, "a node has no property `{name}`");
        }
        let libcall = match declaration.properties.argument("library") {
            Some(name) => Some(self.evaluator.string(name, &Scope::default())?),
            None => None,
        };
        self.define_meaning_function(declaration);
        let node = self.nodes.len();
        self.nodes.push(Node {
            name: declaration.name.to_string(),
            location: declaration.location.clone(),
            libcall,
            declaration: declaration.clone(),
        });
        for scope in self.evaluator.instances(&declaration.family)? {
            let Some(generics) = scope.values().map(Value::as_type).collect::<Option<Vec<_>>>() else {
                fail!(declaration.location, "the generics of a node are types");
            };
            let form = self.instantiate_form(node, declaration, &generics)?;
            self.form_index.insert((node, generics), self.forms.len());
            self.forms.push(form);
        }
        Ok(())
    }

    /// Lets other formulas use the node's value, as `meaning(node, GENERICS, OPERANDS)`.
    fn define_meaning_function(&mut self, declaration: &Declaration) {
        let [body] = declaration.clause("=") else { return };
        let generics = declaration.family.generics.iter().map(|generic| generic.name.clone());
        let operands = declaration.params.iter().map(|param| param.name.clone());
        let function = Function { params: generics.chain(operands).collect(), body: body.clone() };
        self.evaluator.functions.insert(meaning_function(&declaration.name), Arc::new(function));
    }

    fn instantiate_form(&mut self, node: usize, declaration: &Declaration, generics: &[Ty]) -> Result<Form> {
        let mut scope = Scope::default();
        for (generic, &ty) in declaration.family.generics.iter().zip(generics) {
            scope.bind(generic.name.clone(), Value::Type(ty));
        }
        let mut params = Vec::new();
        for param in &declaration.params {
            params.push(self.evaluator.ty(&param.kind, &scope)?);
        }
        let result = self.evaluator.optional_ty(declaration.result.as_ref(), &scope)?.unwrap_or(Ty::Void);
        let read = self.evaluator.optional_ty(declaration.properties.argument("reads"), &scope)?;
        let written = self.evaluator.optional_ty(declaration.properties.argument("writes"), &scope)?;
        let key = FormKey { ty: written.unwrap_or(result), from: read.or(params.first().copied()).unwrap_or(Ty::Void) };

        self.bind_node_inputs(&mut scope, declaration, &params, result);
        let properties = &declaration.properties;
        let is_optional =
            properties.has("optional") && self.evaluator.holds(properties.argument("optional"), &scope)?;
        let bits = result.bits();
        let clause = |keyword| declaration.clause(keyword).first();
        Ok(Form {
            node,
            name: with_generics(&declaration.name, generics),
            poison: self.poison_condition(declaration, &scope)?,
            known: self.known_bits(declaration, &scope, bits)?,
            demands: self.demanded_bits(declaration, &scope, &params)?,
            value: self.evaluator.optional_term(clause("="), &scope, bits)?,
            traps: self.evaluator.condition_or(clause("traps"), &scope, false)?,
            defines: self.evaluator.optional_term(clause("defines"), &scope, bits)?,
            effect: clause("does").map(|expr| self.effect(expr, &scope)).transpose()?,
            signs: self.evaluator.optional_term(clause("signs"), &scope, bits)?,
            params,
            result,
            key,
            is_optional,
        })
    }

    /// Binds what a node's formulas may refer to: its operands, its flags, and the demanded bits of its result.
    fn bind_node_inputs(&mut self, scope: &mut Scope, declaration: &Declaration, params: &[Ty], result: Ty) {
        let terms = &mut self.evaluator.terms;
        for (index, (param, &ty)) in (0..).zip(declaration.params.iter().zip(params)) {
            scope.bind(param.name.clone(), Value::Variable(index, ty));
        }
        for (index, name) in (0..).zip(FLAGS) {
            scope.bind(name, Value::Term(terms.input(index, Facet::Flag, 1)));
        }
        if result != Ty::Void {
            scope.bind("demanded", Value::Term(terms.input(0, Facet::Demanded, result.bits())));
        }
    }

    fn poison_condition(&mut self, declaration: &Declaration, scope: &Scope) -> Result<TermId> {
        let own = self.evaluator.condition_or(declaration.clause("poison").first(), scope, false)?;
        let terms = &mut self.evaluator.terms;
        let mut propagated = terms.boolean(false);
        if !declaration.properties.has("stops_poison") {
            for operand in 0..declaration.params.len() as u32 {
                let is_poison = terms.input(operand, Facet::IsPoison, 1);
                propagated = terms.or(propagated, is_poison);
            }
        }
        Ok(terms.or(propagated, own))
    }

    fn known_bits(&mut self, declaration: &Declaration, scope: &Scope, bits: u32) -> Result<Option<KnownBits>> {
        match declaration.clause("known") {
            [] => Ok(None),
            [zeros, ones] => {
                let zeros = self.evaluator.term(zeros, scope, bits)?;
                let ones = self.evaluator.term(ones, scope, bits)?;
                Ok(Some(KnownBits { zeros, ones }))
            }
            _ => fail!(declaration.location, "`known` takes the zeros and the ones"),
        }
    }

    fn demanded_bits(&mut self, declaration: &Declaration, scope: &Scope, params: &[Ty]) -> Result<Vec<TermId>> {
        let mut masks = Vec::new();
        for (expr, ty) in declaration.clause("demands").iter().zip(params) {
            masks.push(self.evaluator.term(expr, scope, ty.bits())?);
        }
        if !masks.is_empty() && masks.len() != params.len() {
            fail!(declaration.location, "`demands` takes a mask for each operand");
        }
        Ok(masks)
    }
}
