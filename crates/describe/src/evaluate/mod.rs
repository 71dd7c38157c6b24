//! Partial evaluation of expressions. What is known when the tables are built is computed, and the rest becomes a term.

mod builtins;
mod operators;
mod value;

use std::sync::Arc;

use dagr_formula::{Facet, Prim, TermId};
use rustc_hash::FxHashMap;

pub use self::value::{Scope, Value};
use crate::error::{Location, Result, fail};
use crate::syntax::ast::{Expr, ExprKind, Family, Function, Ident, Set};
use crate::terms::TermPool;
use crate::types::Ty;

/// This is deeper than any formula over 128 bits needs to recurse.
const MAX_CALL_DEPTH: u32 = 140;

#[derive(Clone, Default)]
pub struct Evaluator {
    pub terms: TermPool,
    pub sets: FxHashMap<Ident, Arc<Set>>,
    pub functions: FxHashMap<Ident, Arc<Function>>,
    call_depth: u32,
}

/// The name of the function that `meaning(node, ..)` calls. It has a space, so that no description can define it.
pub fn meaning_function(node: impl std::fmt::Display) -> Ident {
    format!("node {node}").into()
}

impl Evaluator {
    /// Gives a scope for each combination of a family's generics that satisfies its condition.
    pub fn instances(&mut self, family: &Family) -> Result<Vec<Scope>> {
        let mut scopes = vec![Scope::default()];
        for generic in &family.generics {
            let mut extended = Vec::new();
            for scope in scopes {
                for member in self.members(&generic.members, &[], &scope)? {
                    extended.push(scope.with(generic.name.clone(), member));
                }
            }
            scopes = extended;
        }
        let mut admitted = Vec::new();
        for scope in scopes {
            if self.holds(family.condition.as_ref(), &scope)? {
                admitted.push(scope);
            }
        }
        Ok(admitted)
    }

    /// Evaluates the members of a set. The name of another set stands for all the members of that one.
    pub fn members(&mut self, members: &[Expr], columns: &[Ident], scope: &Scope) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for member in members {
            match &member.kind {
                ExprKind::Name(name) if let Some(set) = self.sets.get(name).cloned() => {
                    values.extend(self.members(&set.members, &set.columns, &Scope::default())?);
                }
                ExprKind::Row(cells) if cells.len() == columns.len() => {
                    let cells = self.values(cells, scope)?;
                    values.push(Value::Row(columns.iter().cloned().zip(cells).collect()));
                }
                _ => values.push(self.value(member, scope)?),
            }
        }
        Ok(values)
    }

    pub fn value(&mut self, expr: &Expr, scope: &Scope) -> Result<Value> {
        self.evaluate(expr, scope, None)
    }

    fn values(&mut self, exprs: &[Expr], scope: &Scope) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr, scope)).collect()
    }

    /// Evaluates an expression to a name or a text. A number or a type gives its digits or its name.
    pub fn string(&mut self, expr: &Expr, scope: &Scope) -> Result<String> {
        Ok(self.value(expr, scope)?.to_string())
    }

    /// Evaluates an expression that is known when the tables are built. A type stands for its width.
    pub fn number(&mut self, expr: &Expr, scope: &Scope) -> Result<i128> {
        match self.value(expr, scope)?.primary() {
            Value::Number(number) => Ok(*number),
            Value::Type(ty) => Ok(ty.bits().into()),
            other => fail!(expr.location, "expected a number that is known when the tables are built, found {other}"),
        }
    }

    /// Decides a condition that is known when the tables are built. An absent one holds.
    pub fn holds(&mut self, condition: Option<&Expr>, scope: &Scope) -> Result<bool> {
        match condition {
            Some(condition) => Ok(self.number(condition, scope)? != 0),
            None => Ok(true),
        }
    }

    /// Picks the arm of each `if` at the top of an expression. The generics must decide the conditions.
    pub fn resolve_ifs<'a>(&mut self, mut expr: &'a Expr, scope: &Scope) -> Result<&'a Expr> {
        while let ExprKind::If { condition, then, otherwise } = &expr.kind {
            expr = if self.holds(Some(condition), scope)? { then } else { otherwise };
        }
        Ok(expr)
    }

    pub fn ty(&mut self, expr: &Expr, scope: &Scope) -> Result<Ty> {
        match self.value(expr, scope)?.primary() {
            Value::Type(ty) => Ok(*ty),
            other => fail!(expr.location, "expected a type, found {other}"),
        }
    }

    pub fn optional_ty(&mut self, expr: Option<&Expr>, scope: &Scope) -> Result<Option<Ty>> {
        expr.map(|expr| self.ty(expr, scope)).transpose()
    }

    /// Evaluates an expression to a term that must have this width.
    pub fn term(&mut self, expr: &Expr, scope: &Scope, bits: u32) -> Result<TermId> {
        let value = self.evaluate(expr, scope, Some(bits))?;
        self.coerce(&value, bits, &expr.location)
    }

    pub fn optional_term(&mut self, expr: Option<&Expr>, scope: &Scope, bits: u32) -> Result<Option<TermId>> {
        expr.map(|expr| self.term(expr, scope, bits)).transpose()
    }

    /// Evaluates an expression to a term of one bit. An absent one is the constant `default`.
    pub fn condition_or(&mut self, expr: Option<&Expr>, scope: &Scope, default: bool) -> Result<TermId> {
        match expr {
            Some(expr) => self.term(expr, scope, 1),
            None => Ok(self.terms.boolean(default)),
        }
    }

    /// Evaluates an expression to a term of its own width. A bare number gets `default_bits`.
    pub fn term_of_any_width(&mut self, expr: &Expr, scope: &Scope, default_bits: u32) -> Result<TermId> {
        let value = self.evaluate(expr, scope, Some(default_bits))?;
        self.coerce(&value, self.width(&value).unwrap_or(default_bits), &expr.location)
    }

    fn width(&self, value: &Value) -> Option<u32> {
        match value.primary() {
            Value::Term(term) => Some(self.terms.bits(*term)),
            Value::Variable(_, ty) => Some(ty.bits()),
            _ => None,
        }
    }

    /// Turns a value into a term of this width.
    fn coerce(&mut self, value: &Value, bits: u32, location: &Location) -> Result<TermId> {
        if let Some(found) = self.width(value)
            && found != bits
        {
            fail!(location, "expected {bits} bits, found {found}");
        }
        match value.primary() {
            Value::Number(number) => Ok(self.terms.constant(*number as u128, bits)),
            Value::Term(term) => Ok(*term),
            Value::Variable(variable, _) => Ok(self.terms.input(*variable, Facet::Value, bits)),
            other => fail!(location, "`{other}` is no value"),
        }
    }

    /// Turns values into terms of one width: that of the first value that has a width, or else `hint`.
    fn unify(&mut self, values: &[Value], hint: Option<u32>, location: &Location) -> Result<Vec<TermId>> {
        let Some(bits) = values.iter().find_map(|value| self.width(value)).or(hint) else {
            fail!(location, "nothing here says how wide this is: use `zext`");
        };
        values.iter().map(|value| self.coerce(value, bits, location)).collect()
    }

    /// Turns a value into a term of its own width, or else of the width `hint`.
    fn materialize(&mut self, value: &Value, hint: Option<u32>, location: &Location) -> Result<TermId> {
        Ok(self.unify(std::slice::from_ref(value), hint, location)?[0])
    }

    /// `hint` is the width that a choice between bare numbers gets.
    fn evaluate(&mut self, expr: &Expr, scope: &Scope, hint: Option<u32>) -> Result<Value> {
        let location = &expr.location;
        match &expr.kind {
            ExprKind::Number(number) => Ok(Value::Number(*number)),
            ExprKind::Text(text) => Ok(Value::Text(text.clone())),
            ExprKind::Name(name) => self.name(name, scope, hint, location),
            ExprKind::Attribute(base, name) => {
                let base = self.value(base, scope)?;
                self.attribute(&base, name, location)
            }
            ExprKind::Call(callee, args) => {
                let name = match callee.as_name() {
                    Some(name) if scope.get(name).is_none() => name.to_owned(),
                    _ => self.string(callee, scope)?,
                };
                let args = self.values(args, scope)?;
                self.call(&name, args, hint, location)
            }
            ExprKind::Unary(operator @ ("-" | "~" | "!"), operand) => {
                let operand = self.evaluate(operand, scope, hint)?;
                self.unary(operator, &operand, location)
            }
            ExprKind::Binary(operator, left, right) => {
                let left = self.evaluate(left, scope, hint)?;
                let short_circuits =
                    matches!((*operator, left.primary()), ("&&", Value::Number(0)) | ("||", Value::Number(1)));
                if short_circuits {
                    return Ok(left);
                }
                let right = self.evaluate(right, scope, self.width(&left).or(hint))?;
                self.binary(operator, &left, &right, location)
            }
            ExprKind::If { condition, then, otherwise } => {
                // Only the chosen arm of a known condition is evaluated, which is what ends recursion.
                let condition = self.term(condition, scope, 1)?;
                if let Some(known) = self.terms.as_constant(condition) {
                    return self.evaluate(if known != 0 { then } else { otherwise }, scope, hint);
                }
                let then = self.evaluate(then, scope, hint)?;
                let otherwise = self.evaluate(otherwise, scope, self.width(&then).or(hint))?;
                let arms = self.unify(&[then, otherwise], hint, location)?;
                Ok(Value::Term(self.terms.apply(Prim::If, &[condition, arms[0], arms[1]])))
            }
            ExprKind::Let { name, value, body } => {
                let value = self.value(value, scope)?;
                self.evaluate(body, &scope.with(name.clone(), value), hint)
            }
            _ => fail!(location, "this has no place in a formula"),
        }
    }

    fn name(&mut self, name: &Ident, scope: &Scope, hint: Option<u32>, location: &Location) -> Result<Value> {
        if **name == *"lane_number" {
            return Ok(Value::Term(self.terms.lane_number()));
        }
        if let Some(value) = scope.get(name) {
            return Ok(value.clone());
        }
        if let Some(ty) = Ty::named(name) {
            return Ok(Value::Type(ty));
        }
        let is_constant = self.functions.get(name).is_some_and(|function| function.params.is_empty());
        if is_constant { self.call(name, Vec::new(), hint, location) } else { Ok(Value::Name(name.clone())) }
    }

    fn call(&mut self, name: &str, args: Vec<Value>, hint: Option<u32>, location: &Location) -> Result<Value> {
        if let ("meaning", [node, rest @ ..]) = (name, &args[..]) {
            return self.call(&meaning_function(node), rest.to_vec(), hint, location);
        }
        if let ("vector", [lane, size]) = (name, &args[..])
            && let Some(lane) = lane.as_type()
            && let &Value::Number(size) = size.primary()
        {
            return Ok(Value::Type(lane.vector_of_size(size as u32)));
        }
        let Some(function) = self.functions.get(name).cloned() else {
            return self.builtin(name, &args, location).map(Value::Term);
        };
        if function.params.len() != args.len() || self.call_depth == MAX_CALL_DEPTH {
            fail!(location, "`{name}` takes {} arguments, and must not recurse for ever", function.params.len());
        }
        let scope = function.params.iter().cloned().zip(args).collect();
        self.call_depth += 1;
        let result = self.evaluate(&function.body, &scope, hint);
        self.call_depth -= 1;
        result
    }
}
