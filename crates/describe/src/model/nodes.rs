//! Nodes, and their forms: a node at particular types.

use dagr_formula::{Facet, TermId};

use super::{Effect, Model, Ty, with_generics};
use crate::evaluate::{Scope, Val};
use crate::syntax::{Declaration, Function};
use crate::{Place, Result, fail};

/// In the order of their bits in the IR.
pub const FLAGS: [&str; 12] =
    ["nuw", "nsw", "exact", "disjoint", "nneg", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];

/// Those that the compiler sees, as `Properties`.
pub const PROPERTIES: [&str; 6] = ["commutative", "leaf", "loads", "ordered", "terminator", "lowered"];

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub place: Place,
    /// The function that computes it in double precision where no rule does.
    pub library: Option<String>,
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

/// In its terms, a variable is an operand, by its position.
#[derive(Clone, Debug)]
pub struct Form {
    pub node: usize,
    /// With its generics.
    pub name: String,
    pub params: Vec<Ty>,
    pub result: Ty,
    /// What the compiler looks it up by: the result or the type written, then the first operand or the type read.
    pub key: (Ty, Ty),
    pub value: Option<TermId>,
    /// When the result is poison, counting poison from the operands.
    pub poison: TermId,
    pub traps: TermId,
    /// The bits of the result that are not arbitrary, if some are.
    pub defines: Option<TermId>,
    pub effect: Option<Effect>,
    /// The bits of the result that are known to be zero, and to be one.
    pub known: Option<[TermId; 2]>,
    pub signs: Option<TermId>,
    /// For each operand, the bits that the demanded bits of the result depend on. If empty, all.
    pub demands: Vec<TermId>,
}

impl Form {
    /// Those of its operands and its result.
    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.params.iter().copied().chain([self.result])
    }
}

impl Model {
    pub(super) fn add_node(&mut self, declaration: &Declaration) -> Result<()> {
        let others = ["reads", "writes", "library", "stops_poison", "optional"];
        if let Some(name) = declaration.properties.unknown(&[&PROPERTIES[..], &others].concat()) {
            fail!(declaration.place, "a node has no property `{name}`");
        }
        let library = declaration.properties.get("library").map(|name| self.evaluator.value(name, &Scope::new(), None));
        let (node, library) = (self.nodes.len(), library.transpose()?.map(|name| name.to_string()));
        let (name, place) = (declaration.name.to_string(), declaration.place.clone());
        if let [body] = declaration.clause("=") {
            let generics = declaration.family.generics.iter().map(|generic| &generic.0);
            let params = generics.chain(declaration.params.iter().map(|param| &param.name)).cloned().collect();
            self.evaluator
                .functions
                .insert(format!("node {name}").into(), Function { params, body: body.clone() }.into());
        }
        self.nodes.push(Node { name, place, library, declaration: declaration.clone() });
        for scope in self.evaluator.instances(&declaration.family)? {
            let as_type = |(_, value): &(_, Val)| if let Val::Type(ty) = value.plain() { Some(*ty) } else { None };
            let Some(generics) = scope.iter().map(as_type).collect::<Option<Vec<_>>>() else {
                fail!(declaration.place, "the generics of a node are types");
            };
            let form = self.instantiate(node, &generics)?;
            self.form_index.insert((node, generics), self.forms.len());
            self.forms.push(form);
        }
        Ok(())
    }

    pub fn node_named(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.name == name)
    }

    pub fn node_of(&self, form: usize) -> &Node {
        &self.nodes[self.forms[form].node]
    }

    fn instantiate(&mut self, node: usize, generics: &[Ty]) -> Result<Form> {
        let declaration = self.nodes[node].declaration.clone();
        let names = declaration.family.generics.iter().map(|(name, _)| name.clone());
        let mut scope: Scope = names.zip(generics.iter().map(|&ty| Val::Type(ty))).collect();
        let mut ty = |expr: Option<_>| expr.map(|expr| self.evaluator.ty(expr, &scope)).transpose();
        let params = declaration.params.iter().filter_map(|param| ty(Some(&param.kind)).transpose());
        let params = params.collect::<Result<Vec<_>>>()?;
        let result = ty(declaration.result.as_ref())?.unwrap_or(Ty::Void);
        let from = ty(declaration.properties.get("reads"))?.or(params.first().copied());
        let key = (ty(declaration.properties.get("writes"))?.unwrap_or(result), from.unwrap_or(Ty::Void));

        let (terms, bits) = (&mut self.evaluator.terms, result.bits());
        let never = terms.truth(false);
        let mut inherited = never;
        for (index, (param, &ty)) in (0..).zip(declaration.params.iter().zip(&params)) {
            scope.push((param.name.clone(), Val::Variable(index, ty)));
            if !declaration.properties.has("stops_poison") {
                let is_poison = terms.input(index, Facet::IsPoison, 1);
                inherited = terms.or(inherited, is_poison);
            }
        }
        scope.extend((0..).zip(FLAGS).map(|(bit, name)| (name.into(), Val::Term(terms.input(bit, Facet::Flag, 1)))));
        if bits > 0 {
            scope.push(("demanded".into(), Val::Term(terms.input(0, Facet::Demanded, bits))));
        }

        let own_poison = self.clause_term(declaration.clause("poison"), &scope, 1)?.unwrap_or(never);
        let known = match declaration.clause("known") {
            [] => None,
            [zeros, ones] => {
                Some([self.evaluator.term(zeros, &scope, bits)?, self.evaluator.term(ones, &scope, bits)?])
            }
            _ => fail!(declaration.place, "`known` takes the zeros and the ones"),
        };
        let demands = declaration.clause("demands").iter().zip(&params);
        let demands =
            demands.map(|(expr, ty)| self.evaluator.term(expr, &scope, ty.bits())).collect::<Result<Vec<_>>>()?;
        if !demands.is_empty() && demands.len() != params.len() {
            fail!(declaration.place, "`demands` takes a mask for each operand");
        }
        Ok(Form {
            node,
            name: with_generics(&declaration.name, generics.iter()),
            value: self.clause_term(declaration.clause("="), &scope, bits)?,
            poison: self.evaluator.terms.or(inherited, own_poison),
            traps: self.clause_term(declaration.clause("traps"), &scope, 1)?.unwrap_or(never),
            defines: self.clause_term(declaration.clause("defines"), &scope, bits)?,
            effect: declaration.clause("does").first().map(|expr| self.effect(expr, &scope)).transpose()?,
            signs: self.clause_term(declaration.clause("signs"), &scope, bits)?,
            params,
            result,
            key,
            known,
            demands,
        })
    }
}
