//! The right side of a combine or an expansion: nodes to make.

use dagr_formula::TermId;

use super::{Model, Ty};
use crate::evaluate::{Scope, Val, look_up};
use crate::syntax::{Expr, ExprKind, Word};
use crate::{Result, fail};

#[derive(Clone, Debug)]
pub struct Rewrite {
    /// Operands first.
    pub makes: Vec<Make>,
    pub result: Made,
}

#[derive(Clone, Debug)]
pub enum Make {
    Constant(Ty, TermId),
    Node { form: usize, flags: u16, args: Vec<Made> },
}

#[derive(Clone, Copy, Debug)]
pub enum Made {
    Variable(u32),
    /// An index into [`Rewrite::makes`].
    New(usize),
}

impl Rewrite {
    pub(super) fn constants(&self) -> Vec<TermId> {
        self.makes
            .iter()
            .filter_map(|make| if let Make::Constant(_, term) = make { Some(*term) } else { None })
            .collect()
    }

    pub fn forms(&self) -> impl Iterator<Item = usize> {
        self.makes.iter().filter_map(|make| if let Make::Node { form, .. } = make { Some(*form) } else { None })
    }
}

struct Rewriter<'a> {
    model: &'a mut Model,
    scope: &'a Scope,
    makes: Vec<Make>,
    lets: Vec<(Word, (Made, Ty))>,
}

impl Model {
    pub(super) fn rewrite(&mut self, expr: &Expr, ty: Ty, scope: &Scope) -> Result<Rewrite> {
        let mut rewriter = Rewriter { model: self, scope, makes: Vec::new(), lets: Vec::new() };
        let (result, _) = rewriter.make(expr, Some(ty))?;
        Ok(Rewrite { makes: rewriter.makes, result })
    }

    /// Resolves `if` on a condition that the generics decide.
    pub(super) fn decided<'a>(&mut self, expr: &'a Expr, scope: &Scope) -> Result<&'a Expr> {
        let ExprKind::If(parts) = &expr.kind else { return Ok(expr) };
        let holds = self.evaluator.number(&parts[0], scope)? != 0;
        self.decided(&parts[if holds { 1 } else { 2 }], scope)
    }
}

impl Rewriter<'_> {
    fn named(&self, expr: &Expr) -> Option<(Made, Ty)> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        self.lets.iter().rev().find(|entry| entry.0 == *name).map(|entry| entry.1).or(match look_up(self.scope, name) {
            Some(&Val::Variable(variable, ty)) => Some((Made::Variable(variable), ty)),
            _ => None,
        })
    }

    fn push(&mut self, make: Make) -> Made {
        self.makes.push(make);
        Made::New(self.makes.len() - 1)
    }

    /// The type that an expression has wherever it stands, as far as a quick look shows.
    fn evident_type(&mut self, expr: &Expr) -> Option<Ty> {
        let ExprKind::Call(head, args) = &expr.kind else { return self.named(expr).map(|named| named.1) };
        let known: Vec<_> = args.iter().map(|arg| self.evident_type(arg)).collect();
        let head = self.model.head(head, self.scope).ok()?;
        let values_only: Scope = self.scope.iter().filter(|entry| !matches!(&*entry.0, "T" | "S")).cloned().collect();
        let scope = if matches!(&expr.kind, ExprKind::Call(head, _) if matches!(head.kind, ExprKind::Generic(..))) {
            self.scope
        } else {
            &values_only
        };
        let form = self.model.infer(&head, None, &known, scope).ok()??;
        Some(self.model.forms[form].result)
    }

    fn make(&mut self, expr: &Expr, expected: Option<Ty>) -> Result<(Made, Ty)> {
        let expr = self.model.decided(expr, self.scope)?;
        let (made, ty) = match (&expr.kind, expected) {
            _ if let Some(named) = self.named(expr) => named,
            (ExprKind::Unary("#", formula), Some(ty)) => {
                let term = self.model.evaluator.term(formula, self.scope, ty.bits())?;
                (self.push(Make::Constant(ty, term)), ty)
            }
            (ExprKind::Let(name, parts), _) => {
                let value = self.make(&parts[0], None)?;
                self.lets.push((name.clone(), value));
                self.make(&parts[1], expected)?
            }
            (ExprKind::Call(head, args), _) => {
                let head = self.model.head(head, self.scope)?;
                let known: Vec<_> = args.iter().map(|arg| self.evident_type(arg)).collect();
                // An extension to the type that its operand has already is no node at all.
                let is_resize =
                    matches!(&*self.model.nodes[head.node].name, "zext" | "sext" | "anyext" | "trunc" | "view");
                let Some(form) = self.model.infer(&head, expected, &known, self.scope)? else {
                    return match (is_resize, expected.or(known[0])) {
                        (true, ty @ Some(_)) => self.make(&args[0], ty),
                        _ => fail!(expr.place, "`{}` has no form for these types", self.model.nodes[head.node].name),
                    };
                };
                let params = self.model.forms[form].params.clone();
                let args =
                    args.iter().zip(params).map(|(arg, ty)| Ok(self.make(arg, Some(ty))?.0)).collect::<Result<_>>()?;
                (self.push(Make::Node { form, flags: head.flags, args }), self.model.forms[form].result)
            }
            _ => fail!(expr.place, "this has no place in a result, or its type is unknown"),
        };
        match expected {
            Some(expected) if expected != ty => fail!(expr.place, "expected {expected}, found {ty}"),
            _ => Ok((made, ty)),
        }
    }
}
