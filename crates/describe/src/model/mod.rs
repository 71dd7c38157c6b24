//! Descriptions with every family expanded and every name resolved.

mod coverage;
mod insts;
mod lifting;
mod nodes;
mod patterns;
mod plans;
mod rewrites;
mod rules;
mod spelling;
mod types;
use std::sync::Arc;

use dagr_formula::TermId;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::insts::*;
pub use self::nodes::*;
pub use self::patterns::*;
pub use self::plans::*;
pub use self::rewrites::*;
pub use self::rules::*;
pub use self::types::*;
use crate::evaluate::{Evaluator, Scope};
use crate::syntax::{Expr, ExprKind, Item, parse};
use crate::{Result, Source, Terms, fail};

/// Something that a node or an instruction does to the world, such as `store(address, value)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    pub name: String,
    pub args: Vec<TermId>,
}

impl Effect {
    pub fn map(&self, change: impl FnMut(TermId) -> TermId) -> Self {
        Self { name: self.name.clone(), args: self.args.iter().copied().map(change).collect() }
    }
}

/// The generic descriptions together with one target's.
#[derive(Clone, Default)]
pub struct Model {
    pub nodes: Vec<Node>,
    pub forms: Vec<Form>,
    pub registers: Vec<String>,
    /// Each with the set of itself and those that it implies.
    pub features: Vec<(String, u64)>,
    pub classes: Vec<Class>,
    pub compounds: Vec<Compound>,
    pub insts: Vec<Inst>,
    pub rules: Vec<Rule>,
    /// How many flags the target has, which its constant `flag_count` says.
    pub flag_bits: u32,
    evaluator: Evaluator,
    /// By a node's number and its generics.
    form_index: FxHashMap<(usize, Vec<Ty>), usize>,
    /// By the name with its generics.
    inst_index: FxHashMap<String, usize>,
    inst_generics: FxHashMap<String, Vec<String>>,
}

impl Model {
    pub fn load(sources: &[Source]) -> Result<Self> {
        let mut items = Vec::new();
        for source in sources {
            items.extend(parse(source)?);
        }
        let (mut model, mut names) = (Self::default(), FxHashSet::default());
        for (item, place) in &items {
            let (space, name) = match item {
                Item::Set(name, _) | Item::Function(name, _) => ("value", name),
                Item::Node(it) | Item::Operand(it) | Item::Inst(it) | Item::Class(it) => ("declaration", &it.name),
                Item::Rule(rule) => ("rule", &rule.name),
                Item::Registers(list) => {
                    model.registers.extend(list.iter().map(|name| name.to_string()));
                    continue;
                }
                Item::Features(list) => {
                    for (name, implied) in list {
                        let set = model.feature_set(implied, &Scope::new())? | 1 << model.features.len();
                        model.features.push((name.to_string(), set));
                    }
                    continue;
                }
            };
            if !names.insert((space, name)) {
                fail!(place, "`{name}` is defined twice");
            }
            match item {
                Item::Set(_, set) => drop(model.evaluator.sets.insert(name.clone(), Arc::new(set.clone()))),
                Item::Function(_, it) => drop(model.evaluator.functions.insert(name.clone(), Arc::new(it.clone()))),
                _ => {}
            }
        }
        if let Some(count) = model.evaluator.functions.get("flag_count").cloned() {
            model.flag_bits = model.evaluator.number(&count.body, &Scope::new())? as u32;
        }
        // Each kind of item may refer to the kinds before it, in any file.
        for stage in 0..4 {
            for (item, _) in &items {
                match (stage, item) {
                    (0, Item::Node(declaration)) => model.add_node(declaration)?,
                    (0, Item::Class(declaration)) => model.add_class(declaration)?,
                    (1, Item::Operand(declaration)) => model.add_compound(declaration)?,
                    (2, Item::Inst(declaration)) => model.add_insts(declaration)?,
                    (3, Item::Rule(rule)) => model.add_rule(rule)?,
                    _ => {}
                }
            }
        }
        Ok(model)
    }

    pub fn terms(&self) -> &Terms {
        &self.evaluator.terms
    }

    pub fn terms_mut(&mut self) -> &mut Terms {
        &mut self.evaluator.terms
    }

    /// With all that they imply. `none` names no feature.
    fn feature_set<'a>(&mut self, names: impl IntoIterator<Item = &'a Expr>, scope: &Scope) -> Result<u64> {
        let mut set = 0;
        for expr in names {
            let name = self.evaluator.value(expr, scope, None)?.to_string();
            match self.features.iter().find(|feature| feature.0 == name) {
                Some(feature) => set |= feature.1,
                None if name == "none" => {}
                None => fail!(expr.place, "there is no feature `{name}`"),
            }
        }
        Ok(set)
    }

    fn effect(&mut self, expr: &Expr, scope: &Scope) -> Result<Effect> {
        let ExprKind::Call(name, args) = &expr.kind else { fail!(expr.place, "an effect is written like a call") };
        let args = args.iter().map(|arg| self.evaluator.term_or(arg, scope, 64)).collect::<Result<_>>()?;
        Ok(Effect { name: self.evaluator.value(name, scope, None)?.to_string(), args })
    }

    /// The one expression of a clause as a term, or `default`.
    fn clause_term(&mut self, clause: &[Expr], scope: &Scope, bits: u32) -> Result<Option<TermId>> {
        clause.first().map(|expr| self.evaluator.term(expr, scope, bits)).transpose()
    }
}

/// `Name<a, b>`, or only the name if there are no generics.
fn with_generics(name: &str, generics: impl Iterator<Item = impl ToString>) -> String {
    match generics.map(|generic| generic.to_string()).collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => name.to_owned(),
        list => format!("{name}<{list}>"),
    }
}
