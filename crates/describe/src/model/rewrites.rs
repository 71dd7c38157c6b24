//! The right side of a combine or of an expansion: the nodes that replace the matched ones.

use dagr_formula::TermId;

use super::{Model, check_type};
use crate::error::{Location, Result, fail};
use crate::evaluate::Scope;
use crate::syntax::ast::{Expr, ExprKind, Ident};
use crate::types::Ty;

#[derive(Clone, Debug)]
pub struct Rewrite {
    /// Each node comes after its operands.
    pub nodes: Vec<NewNode>,
    pub result: RewriteValue,
}

#[derive(Clone, Debug)]
pub enum NewNode {
    Constant(Ty, TermId),
    Operation { form: usize, flags: u16, args: Vec<RewriteValue> },
}

#[derive(Clone, Copy, Debug)]
pub enum RewriteValue {
    /// A variable of the pattern.
    Variable(u32),
    /// An index into [`Rewrite::nodes`].
    New(usize),
}

impl Rewrite {
    pub(super) fn constants(&self) -> Vec<TermId> {
        let mut constants = Vec::new();
        for node in &self.nodes {
            if let NewNode::Constant(_, term) = *node {
                constants.push(term);
            }
        }
        constants
    }

    /// The forms of the operations that the rewrite makes.
    pub fn forms(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|node| match *node {
            NewNode::Operation { form, .. } => Some(form),
            NewNode::Constant(..) => None,
        })
    }
}

impl Model {
    pub(super) fn rewrite(&mut self, expr: &Expr, ty: Ty, scope: &Scope) -> Result<Rewrite> {
        let mut builder = RewriteBuilder { model: self, scope, nodes: Vec::new(), bindings: Vec::new() };
        let result = builder.build(expr, Some(ty))?.value;
        Ok(Rewrite { nodes: builder.nodes, result })
    }
}

#[derive(Clone, Copy)]
struct Typed {
    value: RewriteValue,
    ty: Ty,
}

struct RewriteBuilder<'a> {
    model: &'a mut Model,
    scope: &'a Scope,
    nodes: Vec<NewNode>,
    /// What each `let` so far has bound.
    bindings: Vec<(Ident, Typed)>,
}

impl RewriteBuilder<'_> {
    fn build(&mut self, expr: &Expr, expected: Option<Ty>) -> Result<Typed> {
        let expr = self.model.evaluator.resolve_ifs(expr, self.scope)?;
        let built = match &expr.kind {
            ExprKind::Name(name) if let Some(named) = self.look_up(name) => named,
            ExprKind::Unary("#", formula) if let Some(ty) = expected => {
                let term = self.model.evaluator.term(formula, self.scope, ty.bits())?;
                self.push(NewNode::Constant(ty, term), ty)
            }
            ExprKind::Let { name, value, body } => {
                let value = self.build(value, None)?;
                self.bindings.push((name.clone(), value));
                self.build(body, expected)?
            }
            ExprKind::Call(head, args) => self.operation(head, args, expected, &expr.location)?,
            _ => fail!(expr.location, "this has no place in a result, or its type is unknown"),
        };
        check_type(built.ty, expected, &expr.location)?;
        Ok(built)
    }

    fn operation(&mut self, head: &Expr, args: &[Expr], expected: Option<Ty>, location: &Location) -> Result<Typed> {
        let head = self.model.head(head, self.scope)?;
        let known_types: Vec<_> = args.iter().map(|arg| self.synthesize_type(arg)).collect();
        let Some(form) = self.model.infer_form(&head, expected, &known_types, self.scope)? else {
            // A cast to the type that its operand has already is no node at all.
            let name = &self.model.nodes[head.node].name;
            let is_cast = matches!(name.as_str(), "zext" | "sext" | "anyext" | "trunc" | "view");
            if is_cast && let Some(ty) = expected.or(known_types[0]) {
                return self.build(&args[0], Some(ty));
            }
            fail!(location, "`{name}` has no form for these types");
        };
        let mut operands = Vec::new();
        for (arg, ty) in args.iter().zip(self.model.forms[form].params.clone()) {
            operands.push(self.build(arg, Some(ty))?.value);
        }
        let ty = self.model.forms[form].result;
        // An offset that is zero in this byte order is no node either.
        if self.model.nodes[head.node].name == "add"
            && matches!(args[1].kind, ExprKind::Unary("#", _))
            && self.ends_in_zero()
        {
            self.nodes.pop();
            return Ok(Typed { value: operands[0], ty });
        }
        Ok(self.push(NewNode::Operation { form, flags: head.flags, args: operands }, ty))
    }

    fn ends_in_zero(&self) -> bool {
        matches!(self.nodes.last(), Some(&NewNode::Constant(_, term)) if self.model.terms().as_constant(term) == Some(0))
    }

    /// The type of an expression, if it follows from the expression alone, whatever its context expects.
    fn synthesize_type(&mut self, expr: &Expr) -> Option<Ty> {
        let ExprKind::Call(callee, args) = &expr.kind else { return Some(self.look_up(expr.as_name()?)?.ty) };
        let known_types: Vec<_> = args.iter().map(|arg| self.synthesize_type(arg)).collect();
        let head = self.model.head(callee, self.scope).ok()?;
        // The rule's own types are only defaults, which the context may override, unless the node's are written out.
        let has_written_generics = matches!(callee.kind, ExprKind::Generic(..));
        let scope = if has_written_generics { self.scope } else { &self.scope.without(&["T", "S"]) };
        let form = self.model.infer_form(&head, None, &known_types, scope).ok()??;
        Some(self.model.forms[form].result)
    }

    /// Finds what a `let` has bound to a name, or else the pattern's variable of that name.
    fn look_up(&self, name: &str) -> Option<Typed> {
        if let Some((_, value)) = self.bindings.iter().rev().find(|(bound, _)| **bound == *name) {
            return Some(*value);
        }
        let (variable, ty) = self.scope.get_variable(name)?;
        Some(Typed { value: RewriteValue::Variable(variable), ty })
    }

    fn push(&mut self, node: NewNode, ty: Ty) -> Typed {
        let value = RewriteValue::New(self.nodes.len());
        self.nodes.push(node);
        Typed { value, ty }
    }
}
