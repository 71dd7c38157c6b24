//! Instruction encodings. The clause `encode` becomes a chain of Rust calls on the target's `Encoding`.

use super::Model;
use super::insts::Inst;
use super::operands::FieldKind;
use crate::error::{Result, fail};
use crate::evaluate::{Scope, Value};
use crate::syntax::ast::{Declaration, Expr, ExprKind};

impl Model {
    pub(super) fn encoding(
        &mut self,
        inst: &Inst,
        declaration: &Declaration,
        scope: &Scope,
        is_upgraded: bool,
    ) -> Result<String> {
        let mut calls = String::new();
        for call in declaration.clause("encode") {
            let ExprKind::Call(method, exprs) = &call.kind else {
                fail!(call.location, "an encoding is a list of calls");
            };
            let mut args = Vec::new();
            for expr in exprs {
                args.push(self.encoding_argument(inst, expr, scope)?);
            }
            calls += &format!(".{}({})", method.head_name()?, args.join(", "));
        }
        if is_upgraded {
            calls += ".upgraded()";
        }
        Ok(calls)
    }

    /// An argument is an operand, `#n` for a field that is always `n`, a string of bytes in hexadecimal, or a number.
    fn encoding_argument(&mut self, inst: &Inst, expr: &Expr, scope: &Scope) -> Result<String> {
        if let Some(operand) = expr.as_name().and_then(|name| inst.operand_named(name)) {
            let kind = match (operand.compound, inst.fields[operand.field].kind) {
                (Some(_), _) => "Compound",
                (None, FieldKind::Register { .. }) => "Register",
                (None, _) => "Immediate",
            };
            return Ok(format!("At::{kind}({})", inst.position(operand.field)));
        }
        if let ExprKind::Unary("#", value) = &expr.kind {
            return Ok(format!("At::Fixed({})", self.evaluator.number(value, scope)?));
        }
        if let Value::Text(bytes) = self.evaluator.value(expr, scope)? {
            return Ok(format!("&[0x{}]", bytes.replace(' ', ", 0x")));
        }
        Ok(self.evaluator.number(expr, scope)?.to_string())
    }
}
