//! Descriptions with every family expanded and every name resolved.

mod coverage;
mod insts;
mod nodes;
mod patterns;
mod plans;
mod rewrites;
mod rules;

use std::fmt;
use std::sync::Arc;

use dagr_formula::TermId;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::insts::*;
pub use self::nodes::*;
pub use self::patterns::*;
pub use self::plans::*;
pub use self::rewrites::*;
pub use self::rules::*;
use crate::evaluate::{Evaluator, Scope};
use crate::syntax::{Expr, ExprKind, Item, parse};
use crate::{Result, Source, Terms, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Int(u32),
    Float(u32),
    /// The 128 bits of a vector register.
    Vector,
}

impl Ty {
    /// The types that rules deal in, in the order of the compiler's `Ty::class`.
    pub const SIMPLE: [Self; 9] = {
        use Ty::*;
        [Void, Int(1), Int(8), Int(16), Int(32), Int(64), Float(32), Float(64), Vector]
    };

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "i1" | "i8" | "i16" | "i32" | "i64" => Self::Int(name[1..].parse().ok()?),
            "f32" | "f64" => Self::Float(name[1..].parse().ok()?),
            "v128" => Self::Vector,
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Int(bits) | Self::Float(bits) => bits,
            Self::Vector => 128,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(bits) => write!(out, "f{bits}"),
            Self::Vector => out.write_str("v128"),
        }
    }
}

/// Something that a node or an instruction does to the world, such as `store(address, value)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    pub name: String,
    pub args: Vec<TermId>,
}

/// The generic descriptions together with one target's.
#[derive(Clone, Default)]
pub struct Model {
    pub nodes: Vec<Node>,
    pub forms: Vec<Form>,
    pub registers: Vec<String>,
    pub features: Vec<String>,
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
                Item::Registers(list) | Item::Features(list) => {
                    let into =
                        if matches!(item, Item::Registers(_)) { &mut model.registers } else { &mut model.features };
                    into.extend(list.iter().map(|name| name.to_string()));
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
