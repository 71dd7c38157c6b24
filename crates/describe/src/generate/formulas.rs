//! Compiles formulas to Rust functions: guards, computed constants, and the meanings and analyses of nodes.

use dagr_formula::{Facet, Prim, TermId, mask};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rust::array;
use crate::TermPool;

/// The number of the formula that stands for none. It gives zero.
pub const NO_FORMULA: usize = 0;

/// The formulas that some tables refer to by number. Targets share one set, since most of their rules are generic.
#[derive(Default)]
pub struct Formulas {
    terms: TermPool,
    /// Those from number one on.
    roots: Vec<TermId>,
    numbers: FxHashMap<TermId, usize>,
}

impl Formulas {
    /// Copies a term as [`TermPool::import`] does, and gives the number of its formula.
    pub(super) fn add(
        &mut self,
        from: &TermPool,
        term: TermId,
        replace: impl FnMut(&mut TermPool, u32, Facet, u32) -> TermId,
    ) -> usize {
        let root = self.terms.import(from, term, replace);
        *self.numbers.entry(root).or_insert_with(|| {
            self.roots.push(root);
            self.roots.len()
        })
    }

    /// Writes `FORMULAS`, for a module of its own.
    pub fn source(&self) -> String {
        let mut out = "use dagr_dag::tables::formula::*;\n".to_owned();
        out += &array("FORMULAS", "Formula", (0..=self.roots.len()).map(|number| format!("formula_{number}")));
        out += &function(NO_FORMULA, "0");
        for (index, &root) in self.roots.iter().enumerate() {
            out += &function(index + 1, &BodyWriter { terms: &self.terms, bound: FxHashSet::default() }.body(root));
        }
        out
    }
}

fn function(number: usize, body: &str) -> String {
    format!("fn formula_{number}(_input: &mut dyn FnMut(u32, Facet) -> u64) -> u64 {{ {body} }}\n")
}

/// Known bits take a search, so a formula asks for them only where it needs them.
fn is_costly(prim: Prim) -> bool {
    matches!(prim, Prim::Input(Facet::Zeros | Facet::Ones | Facet::Signs))
}

struct BodyWriter<'a> {
    terms: &'a TermPool,
    /// The terms that have been computed into variables.
    bound: FxHashSet<TermId>,
}

impl BodyWriter<'_> {
    /// A term with several users is computed once, at the start, unless it has a costly input.
    fn body(mut self, root: TermId) -> String {
        let postorder = self.terms.postorder(&[root]);
        let mut use_counts = FxHashMap::<TermId, u32>::default();
        for (_, term) in &postorder {
            for &operand in &term.args[..term.prim.arity()] {
                *use_counts.entry(operand).or_default() += 1;
            }
        }
        let mut body = String::new();
        for (id, term) in postorder {
            let is_shared = term.prim != Prim::Const && use_counts.get(&id) > Some(&1);
            if is_shared && !self.terms.contains(&[id], is_costly) {
                body += &format!("let term_{id} = {}; ", self.expression(id));
                self.bound.insert(id);
            }
        }
        body + &format!("let result: u128 = {}; result as u64", self.expression(root))
    }

    /// An expression of the type `u128`. `If`, `And` and `Or` short-circuit, as they do in the interpreter.
    fn expression(&self, id: TermId) -> String {
        if self.bound.contains(&id) {
            return format!("term_{id}");
        }
        if let Some(value) = self.terms.as_constant(id) {
            return format!("{value}u128");
        }
        let term = self.terms.get(id);
        let (prim, bits) = (term.prim, u32::from(term.bits));
        let all_ones = mask(bits);
        let operand_bits = |index: usize| self.terms.bits(term.args[index]);
        let operands: Vec<_> = term.args[..prim.arity()].iter().map(|&operand| self.expression(operand)).collect();
        match (prim, &operands[..]) {
            (Prim::Input(facet), _) => {
                format!("unary(Prim::Trunc, _input({}, Facet::{facet:?}).into(), 64, {bits})", term.args[0])
            }
            (Prim::If, [a, b, c]) => format!("match {a} {{ 0 => {c}, _ => {b} }}"),
            (Prim::And, [a, b]) => format!("match {a} {{ 0 => 0, a => {{ let b = {b}; a & b }} }}"),
            (Prim::Or, [a, b]) => format!("match {a} {{ a @ {all_ones} => a, a => {{ let b = {b}; a | b }} }}"),
            (Prim::FMulAdd, [a, b, c]) => format!("fused_multiply_add({a}, {b}, {c}, {bits})"),
            (_, [a]) => format!("unary(Prim::{prim:?}, {a}, {}, {bits})", operand_bits(0)),
            (_, [a, b]) => format!("binary(Prim::{prim:?}, {a}, {b}, {}, {bits})", operand_bits(1)),
            _ => unreachable!("no other operation has three operands"),
        }
    }
}
