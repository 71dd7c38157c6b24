//! Templates, which give the assembly of an instruction and the names of its intrinsics.
//!
//! What stands between braces is an operand or an expression. What stands in angle brackets is only for an upgraded
//! form.

use super::Model;
use super::insts::Inst;
use crate::error::Result;
use crate::evaluate::Scope;
use crate::syntax::ast::{Declaration, Expr};
use crate::syntax::parser::parse_expr;

impl Model {
    /// Expands the clause `asm`. The operands become placeholders, which the target's printer fills in.
    pub(super) fn assembly(
        &mut self,
        inst: &Inst,
        declaration: &Declaration,
        scope: &Scope,
        is_upgraded: bool,
    ) -> Result<String> {
        let mut lines = Vec::new();
        for template in declaration.clause("asm") {
            lines.push(self.expand_template(template, Some(inst), scope, is_upgraded)?);
        }
        Ok(lines.join("\n"))
    }

    pub(super) fn expand_template(
        &mut self,
        template: &Expr,
        inst: Option<&Inst>,
        scope: &Scope,
        is_upgraded: bool,
    ) -> Result<String> {
        let chosen = choose_variant(&self.evaluator.string(template, scope)?, is_upgraded);
        let mut rest = chosen.as_str();
        let mut text = String::new();
        while let Some((before, after_open)) = rest.split_once('{')
            && let Some((inside, after_close)) = after_open.split_once('}')
        {
            let expr = parse_expr(inside, &template.location)?;
            text += before;
            match inst.and_then(|inst| self.placeholder(inst, &expr)) {
                Some(placeholder) => text += &placeholder,
                None => text += &self.evaluator.string(&expr, scope)?,
            }
            rest = after_close;
        }
        Ok(text + rest)
    }

    /// The placeholder for the operand that `expr` names, if it names one.
    fn placeholder(&self, inst: &Inst, expr: &Expr) -> Option<String> {
        let operand = inst.operand_named(expr.as_name()?)?;
        let initial = match operand.compound {
            Some(compound) => &self.compounds[compound].name[..1],
            None => "",
        };
        Some(format!("{{{initial}{}}}", inst.position(operand.field)))
    }
}

/// Removes the angle brackets from a template, and what is between them too unless the form is upgraded.
fn choose_variant(template: &str, is_upgraded: bool) -> String {
    let pieces = template.split(['<', '>']);
    if is_upgraded { pieces.collect() } else { pieces.step_by(2).collect() }
}
