//! Type inference for the nodes in rules: finds the form that a use of a generic node means.

use super::Model;
use super::nodes::flag_bit;
use crate::error::{Result, fail};
use crate::evaluate::Scope;
use crate::syntax::ast::{Declaration, Expr, ExprKind};
use crate::types::Ty;

/// What comes before the parentheses of a node, such as `add.nsw<i32>`.
pub(super) struct Head<'a> {
    pub node: usize,
    pub flags: u16,
    /// The generic arguments that are written out.
    generics: &'a [Expr],
}

impl Model {
    pub(super) fn head<'a>(&mut self, expr: &'a Expr, scope: &Scope) -> Result<Head<'a>> {
        match &expr.kind {
            ExprKind::Generic(inner, generics) => Ok(Head { generics, ..self.head(inner, scope)? }),
            ExprKind::Attribute(inner, name) if let Some(flag) = flag_bit(name) => {
                let mut head = self.head(inner, scope)?;
                head.flags |= flag;
                Ok(head)
            }
            _ => {
                let name = self.evaluator.string(expr, scope)?;
                let Some(node) = self.node_named(&name) else { fail!(expr.location, "there is no node `{name}`") };
                Ok(Head { node, flags: 0, generics: &[] })
            }
        }
    }

    /// Each generic argument comes from the first of these that has it: what is written, the type of the result, the
    /// type of an operand, and the rule's generic of the same name. Returns `None` if the node has no such form.
    pub(super) fn infer_form(
        &mut self,
        head: &Head,
        result: Option<Ty>,
        operands: &[Option<Ty>],
        scope: &Scope,
    ) -> Result<Option<usize>> {
        let declaration = &self.nodes[head.node].declaration;
        if operands.len() != declaration.params.len() {
            fail!(declaration.location, "a rule gives `{}` {} operands", declaration.name, operands.len());
        }
        let mut generics = Vec::new();
        for (index, generic) in declaration.family.generics.iter().enumerate() {
            let name = &generic.name;
            let written = self.evaluator.optional_ty(head.generics.get(index), scope)?;
            let from_signature = infer_from_signature(declaration, name, result, operands);
            let Some(ty) = written.or(from_signature).or(scope.get_type(name)) else {
                fail!(declaration.location, "a rule leaves `{name}` of `{}` unknown", declaration.name);
            };
            generics.push(ty);
        }
        Ok(self.find_form(head.node, &generics))
    }
}

/// The known type of the result or of an operand that is declared to have the type `generic`.
fn infer_from_signature(node: &Declaration, generic: &str, result: Option<Ty>, operands: &[Option<Ty>]) -> Option<Ty> {
    if result.is_some() && node.result.as_ref().is_some_and(|declared| declared.is_name(generic)) {
        return result;
    }
    for (param, &ty) in node.params.iter().zip(operands) {
        if ty.is_some() && param.kind.is_name(generic) {
            return ty;
        }
    }
    None
}
