//! The left side of a rule, and how a node's generics are inferred.

use super::{FLAGS, Model, Ty};
use crate::evaluate::{Scope, Val, look_up};
use crate::syntax::{Expr, ExprKind};
use crate::{Result, fail};

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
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
    /// The flags that it must have.
    pub flags: u16,
    /// It must have no other user.
    pub is_once: bool,
    /// The variable that stands for it.
    pub binds: Option<u32>,
    /// For a constant, the value that it must have.
    pub literal: Option<u64>,
    pub args: Vec<Pattern>,
}

impl Pattern {
    pub fn root_form(&self) -> Option<usize> {
        if let Self::Node(node) = self { Some(node.form) } else { None }
    }

    /// Visits itself and all that is under it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        if let Self::Node(node) = self {
            node.args.iter().for_each(|arg| arg.walk(visit));
        }
    }

    pub(super) fn is_general(&self) -> bool {
        let Self::Node(node) = self else { return true };
        let is_fresh =
            |(index, arg): (usize, &Self)| matches!(arg, Self::Variable(_)) && !node.args[..index].contains(arg);
        node.flags == 0 && node.literal.is_none() && node.args.iter().enumerate().all(is_fresh)
    }
}

/// What comes before the parentheses of a node: `add.nsw<i32>`.
pub(super) struct Head<'a> {
    pub node: usize,
    pub flags: u16,
    generics: &'a [Expr],
}

impl Model {
    pub(super) fn head<'a>(&mut self, expr: &'a Expr, scope: &Scope) -> Result<Head<'a>> {
        match &expr.kind {
            ExprKind::Generic(inner, generics) => Ok(Head { generics, ..self.head(inner, scope)? }),
            ExprKind::Attribute(inner, name) if let Some(bit) = FLAGS.iter().position(|flag| **flag == **name) => {
                self.head(inner, scope).map(|head| Head { flags: head.flags | 1 << bit, ..head })
            }
            _ => {
                let name = self.evaluator.value(expr, scope, None)?.to_string();
                let Some(node) = self.node_named(&name) else { fail!(expr.place, "there is no node `{name}`") };
                Ok(Head { node, flags: 0, generics: &[] })
            }
        }
    }

    /// A generic comes from what is written, the result's type, an operand's, or the rule's generic of that name.
    ///
    /// `None` if the node has no such form.
    pub(super) fn infer(
        &mut self,
        head: &Head,
        result: Option<Ty>,
        args: &[Option<Ty>],
        scope: &Scope,
    ) -> Result<Option<usize>> {
        let declaration = &self.nodes[head.node].declaration;
        if args.len() != declaration.params.len() {
            fail!(declaration.place, "a rule gives `{}` {} operands", declaration.name, args.len());
        }
        let mut generics = Vec::new();
        for (index, (name, _)) in declaration.family.generics.iter().enumerate() {
            let is_it = |expr: &Expr| matches!(&expr.kind, ExprKind::Name(other) if other == name);
            let written = head.generics.get(index).map(|expr| self.evaluator.ty(expr, scope)).transpose()?;
            let by_result = result.filter(|_| declaration.result.as_ref().is_some_and(is_it));
            let by_operand =
                declaration.params.iter().zip(args).find_map(|(param, &ty)| ty.filter(|_| is_it(&param.kind)));
            let by_name =
                look_up(scope, name).and_then(|value| if let Val::Type(ty) = value.plain() { Some(*ty) } else { None });
            let Some(ty) = written.or(by_result).or(by_operand).or(by_name) else {
                fail!(declaration.place, "a rule leaves `{name}` of `{}` unknown", declaration.name);
            };
            generics.push(ty);
        }
        Ok(self.form_index.get(&(head.node, generics)).copied())
    }

    pub(super) fn constant_form(&self, ty: Ty) -> Option<usize> {
        self.form_index.get(&(self.node_named("const")?, vec![ty])).copied()
    }

    /// Adds the pattern's variables to `scope`. `None` if it needs a form that does not exist.
    pub(super) fn pattern(
        &mut self,
        expr: &Expr,
        expected: Option<Ty>,
        scope: &mut Scope,
        variables: &mut Vec<Variable>,
    ) -> Result<Option<(Pattern, Ty)>> {
        let known_type = |expr: &Expr, scope: &Scope| match &expr.kind {
            ExprKind::Name(name) if let Some(&Val::Variable(_, ty)) = look_up(scope, name) => Some(ty),
            _ => None,
        };
        let by_name =
            look_up(scope, "T").and_then(|value| if let Val::Type(ty) = value.plain() { Some(*ty) } else { None });
        let leaf_type = || expected.or(by_name).map_or_else(|| fail!(expr.place, "the type of this is unknown"), Ok);
        let (pattern, ty) = match &expr.kind {
            ExprKind::Name(name) => match look_up(scope, name) {
                Some(&Val::Variable(variable, ty)) => (Pattern::Variable(variable), ty),
                Some(_) => fail!(expr.place, "`{name}` is a generic: a constant takes a `#`"),
                None => (Pattern::Variable(declare(name, leaf_type()?, false, scope, variables)), leaf_type()?),
            },
            ExprKind::Unary("#", inner) if known_type(inner, scope).is_some() => {
                return self.pattern(inner, expected, scope, variables);
            }
            ExprKind::Unary("#", inner) => {
                let ty = leaf_type()?;
                let Some(form) = self.constant_form(ty) else {
                    fail!(expr.place, "there are no constants of type {ty}")
                };
                let mut node = NodePattern { form, ..NodePattern::default() };
                match &inner.kind {
                    ExprKind::Name(name) if look_up(scope, name).is_none() => {
                        node.binds = Some(declare(name, ty, true, scope, variables));
                    }
                    _ => {
                        let term = self.evaluator.term(inner, scope, ty.bits())?;
                        let Some(value) = self.terms().as_constant(term) else {
                            fail!(expr.place, "compare this in the guard")
                        };
                        node.literal = Some(value as u64);
                    }
                }
                (Pattern::Node(node), ty)
            }
            ExprKind::Unary("once", inner) | ExprKind::Bind(_, inner) => {
                let Some((pattern, ty)) = self.pattern(inner, expected, scope, variables)? else { return Ok(None) };
                let Pattern::Node(mut node) = pattern else { fail!(expr.place, "`once` and `@` take a node") };
                match &expr.kind {
                    ExprKind::Bind(name, _) => node.binds = Some(declare(name, ty, false, scope, variables)),
                    _ => node.is_once = true,
                }
                (Pattern::Node(node), ty)
            }
            ExprKind::Call(head, args) => {
                let head = self.head(head, scope)?;
                let known: Vec<_> = args.iter().map(|arg| known_type(arg, scope)).collect();
                let Some(form) = self.infer(&head, expected, &known, scope)? else { return Ok(None) };
                let mut node = NodePattern { form, flags: head.flags, ..NodePattern::default() };
                for (arg, ty) in args.iter().zip(self.forms[form].params.clone()) {
                    let Some((arg, _)) = self.pattern(arg, Some(ty), scope, variables)? else { return Ok(None) };
                    node.args.push(arg);
                }
                (Pattern::Node(node), self.forms[form].result)
            }
            _ => fail!(expr.place, "this has no place in a pattern"),
        };
        match expected {
            Some(expected) if expected != ty => fail!(expr.place, "expected {expected}, found {ty}"),
            _ => Ok(Some((pattern, ty))),
        }
    }
}

fn declare(name: &str, ty: Ty, is_constant: bool, scope: &mut Scope, variables: &mut Vec<Variable>) -> u32 {
    let variable = variables.len() as u32;
    variables.push(Variable { name: name.to_owned(), ty, is_constant });
    scope.push((name.into(), Val::Variable(variable, ty)));
    variable
}
