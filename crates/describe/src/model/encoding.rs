//! Instruction encodings. The clause `encode` becomes a chain of Rust calls on the target's `Encoding`.
//!
//! A use of a format becomes a call of `word`, with all the bits that are known here, and a call of `field` for each
//! operand in it. Any other call in the clause is passed on as it is.

use std::sync::Arc;

use super::Model;
use super::formats::{Format, fits};
use super::insts::Inst;
use super::operands::FieldKind;
use crate::error::{Result, fail};
use crate::evaluate::Scope;
use crate::syntax::ast::{Declaration, Expr, ExprKind};

/// A format whose fields have been given values.
struct Word {
    bits: u64,
    /// The calls that fill in the operands.
    field_calls: String,
}

/// The Rust name of a kind of relocation: `got_page` is `GotPage`.
pub fn variant_name(name: &str) -> String {
    let mut variant = String::new();
    for word in name.split('_') {
        let mut letters = word.chars();
        variant.extend(letters.next().map(|initial| initial.to_ascii_uppercase()));
        variant.extend(letters);
    }
    variant
}

/// The Rust for where an operand is, if the expression names one.
fn operand_position(inst: &Inst, expr: &Expr) -> Option<String> {
    let operand = inst.operand_named(expr.as_name()?)?;
    let kind = match (operand.compound, inst.fields[operand.field].kind) {
        (Some(_), _) => "Compound",
        (None, FieldKind::Register { .. }) => "Register",
        (None, _) => "Immediate",
    };
    Some(format!("At::{kind}({})", inst.position(operand.field)))
}

/// A call or a field is left out if it names an operand that the instruction lacks.
fn is_absent(inst: &Inst, expr: &Expr) -> bool {
    expr.as_name().is_some_and(|name| inst.lacks(name))
}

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
            let call = self.taken_branch(call, scope)?;
            if let Some((format, fields)) = self.format_use(call) {
                let Word { bits, field_calls } = self.word(inst, &format, fields, scope)?;
                calls += &format!(".word({bits:#x}){field_calls}");
                continue;
            }
            let ExprKind::Call(method, args) = &call.kind else {
                fail!(call.location, "an encoding is a list of calls");
            };
            if args.iter().any(|arg| is_absent(inst, arg)) {
                continue;
            }
            calls += &format!(".{}({})", method.head_name()?, self.method_arguments(inst, args, scope)?);
        }
        if is_upgraded {
            calls += ".upgraded()";
        }
        Ok(calls)
    }

    /// The branch that an `if` takes. Any other expression is itself.
    fn taken_branch<'a>(&mut self, expr: &'a Expr, scope: &Scope) -> Result<&'a Expr> {
        let ExprKind::If { condition, then, otherwise } = &expr.kind else { return Ok(expr) };
        let taken = if self.evaluator.holds(Some(condition), scope)? { then } else { otherwise };
        self.taken_branch(taken, scope)
    }

    /// The format and the fields in `format(fields)`.
    fn format_use<'a>(&self, expr: &'a Expr) -> Option<(Arc<Format>, &'a [Expr])> {
        let ExprKind::Call(callee, fields) = &expr.kind else { return None };
        Some((self.formats.get(callee.as_name()?)?.clone(), fields))
    }

    /// A field that is not given is zero.
    fn word(&mut self, inst: &Inst, format: &Format, fields: &[Expr], scope: &Scope) -> Result<Word> {
        let mut word = Word { bits: format.fixed_bits, field_calls: String::new() };
        for given in fields {
            let ExprKind::Binary(":", name, value) = &given.kind else {
                fail!(given.location, "a field is written `name: value`");
            };
            let name = name.head_name()?;
            let field = format.field(name);
            if field.is_empty() {
                fail!(given.location, "this format has no field `{name}`");
            }
            if is_absent(inst, value) {
                continue;
            }
            if let Some(position) = operand_position(inst, value) {
                for slice in field {
                    word.field_calls +=
                        &format!(".field({position}, {}, {}, {})", slice.lowest, slice.width, slice.shift);
                }
                continue;
            }
            let number = self.constant_field(value, scope)?;
            if self.register_index(value).is_none() && !fits(&field, number) {
                fail!(given.location, "the field `{name}` cannot hold {number}");
            }
            for slice in field {
                word.bits |= slice.place(number);
            }
        }
        Ok(word)
    }

    fn register_index(&self, expr: &Expr) -> Option<usize> {
        self.registers.iter().position(|register| expr.is_name(register))
    }

    /// A register stands for its index, of which a field takes the low bits.
    fn constant_field(&mut self, expr: &Expr, scope: &Scope) -> Result<i128> {
        match self.register_index(expr) {
            Some(index) => Ok(index as i128),
            None => self.evaluator.number(expr, scope),
        }
    }

    /// Arguments that are formats make one slice of bytes together, each from its highest byte to its lowest.
    fn method_arguments(&mut self, inst: &Inst, exprs: &[Expr], scope: &Scope) -> Result<String> {
        let mut args = Vec::new();
        let mut bytes = Vec::new();
        for expr in exprs {
            let expr = self.taken_branch(expr, scope)?;
            let Some((format, fields)) = self.format_use(expr) else {
                args.push(self.method_argument(inst, expr, scope)?);
                continue;
            };
            let word = self.word(inst, &format, fields, scope)?;
            if !word.field_calls.is_empty() {
                fail!(expr.location, "a format that is an argument cannot hold an operand");
            }
            for byte in (0..format.width / 8).rev() {
                bytes.push((word.bits >> (8 * byte)) as u8);
            }
        }
        if !bytes.is_empty() {
            args.push(format!("&{bytes:?}"));
        }
        Ok(args.join(", "))
    }

    /// An argument is an operand, `#n` for a field that is always `n`, a kind of relocation, or a number.
    fn method_argument(&mut self, inst: &Inst, expr: &Expr, scope: &Scope) -> Result<String> {
        if let Some(position) = operand_position(inst, expr) {
            return Ok(position);
        }
        if let ExprKind::Unary("#", value) = &expr.kind {
            return Ok(format!("At::Fixed({})", self.constant_field(value, scope)?));
        }
        let name = self.evaluator.string(expr, scope)?;
        if self.relocations.contains(&name) {
            return Ok(format!("RelocationKind::{}", variant_name(&name)));
        }
        Ok(self.evaluator.number(expr, scope)?.to_string())
    }
}
