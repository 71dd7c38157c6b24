//! The values of expressions, and the scopes that give them names.

use std::fmt;
use std::sync::Arc;

use dagr_formula::TermId;

use crate::syntax::ast::Ident;
use crate::types::Ty;

#[derive(Clone, Debug)]
pub enum Value {
    /// A number takes the width of whatever it meets. A known truth value is 0 or 1.
    Number(i128),
    Text(Arc<str>),
    Type(Ty),
    /// The name of a node, of an instruction, or of anything else that has no value.
    Name(Ident),
    /// A member of a set that has columns, by the names of those. It stands for its first column.
    Row(Arc<[(Ident, Value)]>),
    Term(TermId),
    /// An operand of a node or a variable of a pattern, by its number. It stands for its value, and has other facets.
    Variable(u32, Ty),
}

impl Value {
    /// The value that this one stands for: the first column of a row, and otherwise itself.
    pub fn primary(&self) -> &Self {
        let Self::Row(columns) = self else { return self };
        let (_, first) = &columns[0];
        first.primary()
    }

    pub fn as_type(&self) -> Option<Ty> {
        if let Self::Type(ty) = self.primary() { Some(*ty) } else { None }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.primary() {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) | Self::Name(text) => out.write_str(text),
            Self::Type(ty) => write!(out, "{ty}"),
            _ => out.write_str("a formula"),
        }
    }
}

/// An environment of names and their values. A later binding shadows an earlier one.
#[derive(Clone, Default)]
pub struct Scope {
    bindings: Vec<(Ident, Value)>,
}

impl Scope {
    pub fn bind(&mut self, name: impl Into<Ident>, value: Value) {
        self.bindings.push((name.into(), value));
    }

    /// A copy of this scope with one more binding.
    pub fn with(&self, name: impl Into<Ident>, value: Value) -> Self {
        let mut scope = self.clone();
        scope.bind(name, value);
        scope
    }

    /// A copy of this scope in which these names are not bound.
    pub fn without(&self, names: &[&str]) -> Self {
        self.bindings.iter().filter(|(name, _)| !names.contains(&&**name)).cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.bindings.iter().rev().find(|(bound, _)| **bound == *name).map(|(_, value)| value)
    }

    pub fn get_type(&self, name: &str) -> Option<Ty> {
        self.get(name)?.as_type()
    }

    /// The number and the type of the variable that has this name.
    pub fn get_variable(&self, name: &str) -> Option<(u32, Ty)> {
        if let &Value::Variable(variable, ty) = self.get(name)? { Some((variable, ty)) } else { None }
    }

    /// The values, in the order in which they were bound.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.bindings.iter().map(|(_, value)| value)
    }
}

impl FromIterator<(Ident, Value)> for Scope {
    fn from_iter<I: IntoIterator<Item = (Ident, Value)>>(bindings: I) -> Self {
        Self { bindings: bindings.into_iter().collect() }
    }
}
