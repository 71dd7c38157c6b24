//! Semantic analysis of descriptions: resolves every name, infers the types, and instantiates every generic item.

mod assembly;
pub mod encoding;
mod formats;
mod inference;
pub mod insts;
pub mod intrinsics;
mod legality;
pub mod nodes;
pub mod operands;
pub mod patterns;
pub mod rewrites;
pub mod rules;
pub mod selections;
mod semantics;
mod vectorize;

use std::fmt::Display;
use std::sync::Arc;

use dagr_formula::TermId;
use rustc_hash::{FxHashMap, FxHashSet};

use self::formats::Format;
use self::insts::Inst;
use self::nodes::{Form, Node};
use self::operands::{Class, Compound, IMMEDIATE_BITS};
use self::rules::Rule;
use crate::error::{Location, Result, fail};
use crate::evaluate::{Evaluator, Scope};
use crate::source::Source;
use crate::syntax::ast::{self, Expr, ExprKind, Ident, Item};
use crate::syntax::parser::parse;
use crate::terms::TermPool;
use crate::types::Ty;

/// The constants that a target need not define.
const DEFAULTS: &str = "const word_bits = ptr.bits\nconst big_endian = 0\n";

/// A side effect of a node or of an instruction, such as `store(address, value)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    pub name: String,
    pub args: Vec<TermId>,
}

impl Effect {
    /// The same effect, with each argument passed through `change`.
    pub fn map(&self, change: impl FnMut(TermId) -> TermId) -> Self {
        Self { name: self.name.clone(), args: self.args.iter().copied().map(change).collect() }
    }
}

/// An extension of the instruction set. In a set of features, its bit is its index in [`Model::features`].
#[derive(Clone, Debug)]
pub struct Feature {
    pub name: String,
    /// The set of this feature and all that it implies.
    pub closure: u64,
}

/// The generic descriptions together with those of one target. Items refer to each other by their indices here.
#[derive(Clone, Default)]
pub struct Model {
    pub nodes: Vec<Node>,
    pub forms: Vec<Form>,
    pub registers: Vec<String>,
    pub features: Vec<Feature>,
    /// The names of the kinds of relocation that the target's instructions need.
    pub relocations: Vec<String>,
    pub classes: Vec<Class>,
    pub compounds: Vec<Compound>,
    pub insts: Vec<Inst>,
    pub rules: Vec<Rule>,
    /// The number of condition flags, which the target gives as the constant `flag_count`.
    pub flag_bits: u32,
    /// The width of a pointer, whose type the target gives as the constant `ptr`.
    pub pointer_bits: u32,
    /// The width of the widest integer that nodes have, which the target may give as the constant `word_bits`.
    pub word_bits: u32,
    /// The target may say so with the constant `big_endian`.
    pub is_big_endian: bool,
    evaluator: Evaluator,
    formats: FxHashMap<Ident, Arc<Format>>,
    /// Finds a form by its node and its generic arguments.
    form_index: FxHashMap<(usize, Vec<Ty>), usize>,
    /// Finds an instruction by its name with its generic arguments.
    inst_index: FxHashMap<String, usize>,
    /// The names of the generic parameters of each declared instruction.
    inst_generics: FxHashMap<String, Vec<Ident>>,
}

impl Model {
    pub fn load(sources: &[Source]) -> Result<Self> {
        let mut items = Vec::new();
        for source in sources {
            items.extend(parse(source)?);
        }
        Self::of_items(items)
    }

    /// Loads the nodes and the `combine` rules alone, for no target in particular. The optimizer applies those to the
    /// IR.
    pub fn load_combines(sources: &[Source]) -> Result<Self> {
        let mut items = Vec::new();
        for source in sources {
            items.extend(parse(source)?);
        }
        items.retain(|(item, _)| !matches!(item, Item::Rule(rule) if rule.kind != ast::RuleKind::Combine));
        Self::of_items(items)
    }

    fn of_items(items: Vec<(Item, Location)>) -> Result<Self> {
        check_unique_names(&items)?;

        // Each kind of item may refer to the kinds that are added before it, in any file.
        let mut model = Self::default();
        let defaults = parse(&Source { name: "defaults".to_owned(), text: DEFAULTS.to_owned() })?;
        for (item, location) in defaults.iter().chain(&items) {
            model.add_definition(item, location)?;
        }
        model.flag_bits = model.target_constant("flag_count")?;
        model.pointer_bits = model.target_constant("ptr")?;
        model.word_bits = model.target_constant("word_bits")?;
        model.is_big_endian = model.target_constant("big_endian")? != 0;
        for (item, _) in &items {
            match item {
                Item::Node(declaration) => model.add_node(declaration)?,
                Item::Class(declaration) => model.add_class(declaration)?,
                _ => {}
            }
        }
        for (item, _) in &items {
            if let Item::Operand(declaration) = item {
                model.add_compound(declaration)?;
            }
        }
        for (item, _) in &items {
            if let Item::Inst(declaration) = item {
                model.add_insts(declaration)?;
            }
        }
        for (item, _) in &items {
            if let Item::Rule(rule) = item {
                model.add_rule(rule)?;
            }
        }
        Ok(model)
    }

    /// The pool that holds all of the model's terms.
    pub fn terms(&self) -> &TermPool {
        &self.evaluator.terms
    }

    /// Whether a type is legal. The type legalizer makes no node that has any other.
    pub fn has_type(&self, ty: Ty) -> bool {
        match ty {
            Ty::Void | Ty::Float(_) => true,
            Ty::Int(bits) => bits <= self.word_bits,
            Ty::Vector { .. } => self.class_of(ty).is_some(),
        }
    }

    /// Whether all the types of a form are legal, in registers and in memory.
    pub fn has_types_of(&self, form: usize) -> bool {
        let form = &self.forms[form];
        form.types().chain([form.key.ty, form.key.from]).all(|ty| self.has_type(ty))
    }

    /// Adds an item that only gives names to things: a set, a function, a format, registers, relocations or features.
    fn add_definition(&mut self, item: &Item, location: &Location) -> Result<()> {
        match item {
            Item::Set(name, set) => {
                self.evaluator.sets.insert(name.clone(), Arc::new(set.clone()));
            }
            Item::Function(name, function) => {
                self.evaluator.functions.insert(name.clone(), Arc::new(function.clone()));
            }
            Item::Format(name, parts) => {
                self.formats.insert(name.clone(), Arc::new(Format::new(parts, location)?));
            }
            Item::Relocations(names) => self.relocations.extend(names.iter().map(Ident::to_string)),
            Item::Registers(names) => self.registers.extend(names.iter().map(Ident::to_string)),
            Item::Features(features) => {
                for ast::Feature { name, implies } in features {
                    // The last bit is left over, so that no function has all that an illegal form needs.
                    if self.features.len() == 63 {
                        fail!(location, "a target has at most 63 features");
                    }
                    let own_bit = 1 << self.features.len();
                    let closure = own_bit | self.feature_set(implies, &Scope::default())?;
                    self.features.push(Feature { name: name.to_string(), closure });
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The value of a named constant, or zero if the target does not define it.
    fn target_constant(&mut self, name: &str) -> Result<u32> {
        let Some(constant) = self.evaluator.functions.get(name).cloned() else { return Ok(0) };
        Ok(self.evaluator.number(&constant.body, &Scope::default())? as u32)
    }

    /// The set of the named features and of all that they imply. The name `none` adds nothing.
    fn feature_set<'a>(&mut self, names: impl IntoIterator<Item = &'a Expr>, scope: &Scope) -> Result<u64> {
        let mut set = 0;
        for expr in names {
            let name = self.evaluator.string(expr, scope)?;
            match self.features.iter().find(|feature| feature.name == name) {
                Some(feature) => set |= feature.closure,
                None if name == "none" => {}
                None => fail!(expr.location, "there is no feature `{name}`"),
            }
        }
        Ok(set)
    }

    fn effect(&mut self, expr: &Expr, scope: &Scope) -> Result<Effect> {
        let ExprKind::Call(callee, exprs) = &expr.kind else {
            fail!(expr.location, "an effect is written like a call");
        };
        let mut args = Vec::new();
        for arg in exprs {
            args.push(self.evaluator.term_of_any_width(arg, scope, IMMEDIATE_BITS)?);
        }
        Ok(Effect { name: self.evaluator.string(callee, scope)?, args })
    }
}

/// Values, formats, declarations and rules each have a namespace of their own.
fn check_unique_names(items: &[(Item, Location)]) -> Result<()> {
    let mut seen = FxHashSet::default();
    for (item, location) in items {
        let (namespace, name) = match item {
            Item::Set(name, _) | Item::Function(name, _) => ("value", name),
            Item::Node(declaration)
            | Item::Operand(declaration)
            | Item::Inst(declaration)
            | Item::Class(declaration) => ("declaration", &declaration.name),
            Item::Rule(rule) => ("rule", &rule.name),
            Item::Format(name, _) => ("format", name),
            Item::Registers(_) | Item::Relocations(_) | Item::Features(_) => continue,
        };
        if !seen.insert((namespace, name)) {
            fail!(location, "`{name}` is defined twice");
        }
    }
    Ok(())
}

/// Writes `Name<a, b>`, or only the name if there are no generic arguments.
fn with_generics(name: &str, generics: impl IntoIterator<Item = impl Display>) -> String {
    let generics: Vec<_> = generics.into_iter().map(|generic| generic.to_string()).collect();
    if generics.is_empty() { name.to_owned() } else { format!("{name}<{}>", generics.join(", ")) }
}

fn check_type(found: Ty, expected: Option<Ty>, location: &Location) -> Result<()> {
    match expected {
        Some(expected) if expected != found => fail!(location, "expected {expected}, found {found}"),
        _ => Ok(()),
    }
}
