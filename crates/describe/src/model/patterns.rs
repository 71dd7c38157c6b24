//! Tree patterns, which are the left sides of rules.

use super::{Model, check_type};
use crate::error::{Location, Result, fail};
use crate::evaluate::{Scope, Value};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types::Ty;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    /// It is written with `#`, and matches only constants.
    pub is_constant: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Variable(u32),
    Node(NodePattern),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodePattern {
    pub form: usize,
    /// The flags that the node must have.
    pub flags: u16,
    /// The node must have no other user.
    pub has_one_use: bool,
    /// The node is a load that may have other users, so that memory is read again.
    pub may_be_shared: bool,
    /// The variable that stands for the node.
    pub binds: Option<u32>,
    /// The value that a constant must have.
    pub literal: Option<u64>,
    pub args: Vec<Pattern>,
}

impl Pattern {
    pub fn root_form(&self) -> Option<usize> {
        if let Self::Node(node) = self { Some(node.form) } else { None }
    }

    /// Lists this pattern and all that are under it, in preorder.
    pub fn subpatterns(&self) -> Vec<&Self> {
        let mut patterns = vec![self];
        if let Self::Node(node) = self {
            patterns.extend(node.args.iter().flat_map(Self::subpatterns));
        }
        patterns
    }

    /// Whether it matches every node of its root's form: the operands are distinct variables, and nothing else is
    /// asked.
    pub(super) fn is_irrefutable(&self) -> bool {
        let Self::Node(node) = self else { return true };
        let is_new_variable =
            |(index, arg): (usize, &Self)| matches!(arg, Self::Variable(_)) && !node.args[..index].contains(arg);
        node.flags == 0 && node.literal.is_none() && node.args.iter().enumerate().all(is_new_variable)
    }
}

/// Checks the types of a pattern, and collects its variables.
pub(super) struct PatternBuilder<'a> {
    pub model: &'a mut Model,
    /// The rule's generics, to which the variables are added.
    pub scope: &'a mut Scope,
    pub variables: &'a mut Vec<Variable>,
}

impl PatternBuilder<'_> {
    /// Returns the pattern and the type of its value, or `None` if it needs a form that does not exist.
    pub fn build(&mut self, expr: &Expr, expected: Option<Ty>) -> Result<Option<(Pattern, Ty)>> {
        let location = &expr.location;
        let (pattern, ty) = match &expr.kind {
            ExprKind::Name(name) => self.variable(name, expected, location)?,
            ExprKind::Unary("#", inner) if self.type_of_variable(inner).is_some() => {
                return self.build(inner, expected);
            }
            ExprKind::Unary("#", inner) => self.constant(inner, expected, location)?,
            ExprKind::Unary("once" | "shared", inner) | ExprKind::Bind(_, inner) => {
                let Some((pattern, ty)) = self.build(inner, expected)? else { return Ok(None) };
                let Pattern::Node(mut node) = pattern else { fail!(location, "`once`, `shared` and `@` take a node") };
                match &expr.kind {
                    ExprKind::Bind(name, _) => node.binds = Some(self.declare(name, ty, false)),
                    ExprKind::Unary("shared", _) => node.may_be_shared = true,
                    _ => node.has_one_use = true,
                }
                (Pattern::Node(node), ty)
            }
            ExprKind::Unary("maybe", cast) => {
                let needed = self.without_idle_cast(cast)?;
                return self.build(needed, expected);
            }
            ExprKind::Call(head, args) => {
                let Some(node) = self.node(head, args, expected)? else { return Ok(None) };
                let ty = self.model.forms[node.form].result;
                (Pattern::Node(node), ty)
            }
            _ => fail!(location, "this has no place in a pattern"),
        };
        check_type(ty, expected, location)?;
        Ok(Some((pattern, ty)))
    }

    /// The operand of a cast between equal types, or else the cast.
    fn without_idle_cast<'e>(&mut self, cast: &'e Expr) -> Result<&'e Expr> {
        if let ExprKind::Call(head, args) = &cast.kind
            && let ExprKind::Generic(_, types) = &head.kind
            && let ([to, from], [operand]) = (&types[..], &args[..])
        {
            let is_idle = self.model.evaluator.ty(to, self.scope)? == self.model.evaluator.ty(from, self.scope)?;
            return Ok(if is_idle { operand } else { cast });
        }
        fail!(cast.location, "`maybe` takes a cast with both of its types")
    }

    fn variable(&mut self, name: &str, expected: Option<Ty>, location: &Location) -> Result<(Pattern, Ty)> {
        match self.scope.get(name) {
            Some(&Value::Variable(variable, ty)) => Ok((Pattern::Variable(variable), ty)),
            Some(_) => fail!(location, "`{name}` is a generic: a constant takes a `#`"),
            None => {
                let ty = self.type_of_leaf(expected, location)?;
                Ok((Pattern::Variable(self.declare(name, ty, false)), ty))
            }
        }
    }

    /// `expr` is what follows `#`: a new name, which matches any constant, or a formula for one value.
    fn constant(&mut self, expr: &Expr, expected: Option<Ty>, location: &Location) -> Result<(Pattern, Ty)> {
        let ty = self.type_of_leaf(expected, location)?;
        let Some(form) = self.model.node_named("const").and_then(|node| self.model.find_form(node, &[ty])) else {
            fail!(location, "there are no constants of type {ty}");
        };
        let mut node = NodePattern { form, ..NodePattern::default() };
        match expr.as_name() {
            Some(name) if self.scope.get(name).is_none() => node.binds = Some(self.declare(name, ty, true)),
            _ => {
                let term = self.model.evaluator.term(expr, self.scope, ty.bits())?;
                let Some(value) = self.model.terms().as_constant(term) else {
                    fail!(location, "compare this in the guard");
                };
                node.literal = Some(value as u64);
            }
        }
        Ok((Pattern::Node(node), ty))
    }

    fn node(&mut self, head: &Expr, args: &[Expr], expected: Option<Ty>) -> Result<Option<NodePattern>> {
        let head = self.model.head(head, self.scope)?;
        let known_types: Vec<_> = args.iter().map(|arg| self.type_of_variable(arg)).collect();
        let Some(form) = self.model.infer_form(&head, expected, &known_types, self.scope)? else { return Ok(None) };
        let mut node = NodePattern { form, flags: head.flags, ..NodePattern::default() };
        for (arg, ty) in args.iter().zip(self.model.forms[form].params.clone()) {
            let Some((pattern, _)) = self.build(arg, Some(ty))? else { return Ok(None) };
            node.args.push(pattern);
        }
        Ok(Some(node))
    }

    /// The type of the variable that `expr` names, if it has been declared.
    fn type_of_variable(&self, expr: &Expr) -> Option<Ty> {
        let (_, ty) = self.scope.get_variable(expr.as_name()?)?;
        Some(ty)
    }

    /// Where nothing says otherwise, a variable or a constant has the rule's type `T`.
    fn type_of_leaf(&self, expected: Option<Ty>, location: &Location) -> Result<Ty> {
        match expected.or(self.scope.get_type("T")) {
            Some(ty) => Ok(ty),
            None => fail!(location, "the type of this is unknown"),
        }
    }

    fn declare(&mut self, name: &str, ty: Ty, is_constant: bool) -> u32 {
        let variable = self.variables.len() as u32;
        self.variables.push(Variable { name: name.to_owned(), ty, is_constant });
        self.scope.bind(name, Value::Variable(variable, ty));
        variable
    }
}
