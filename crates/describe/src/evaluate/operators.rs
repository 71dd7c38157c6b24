//! The unary and binary operators of formulas, on known numbers and on terms.

use dagr_formula::{Prim, TermId};

use super::{Evaluator, Value};
use crate::error::{Location, Result, fail};

impl Evaluator {
    /// The operator is `-`, `!` or `~`.
    pub(super) fn unary(&mut self, operator: &str, operand: &Value, location: &Location) -> Result<Value> {
        match (operator, operand.primary()) {
            ("-", _) => self.binary("-", &Value::Number(0), operand, location),
            ("!", _) => self.binary("==", operand, &Value::Number(0), location),
            (_, Value::Number(number)) => Ok(Value::Number(!number)),
            _ => {
                let term = self.materialize(operand, None, location)?;
                Ok(Value::Term(self.terms.not(term)))
            }
        }
    }

    pub(super) fn binary(&mut self, operator: &str, left: &Value, right: &Value, location: &Location) -> Result<Value> {
        if let (&Value::Number(left), &Value::Number(right)) = (left.primary(), right.primary()) {
            return Ok(Value::Number(binary_on_numbers(operator, left, right)));
        }
        if matches!(operator, "==" | "!=") && is_symbolic(left) && is_symbolic(right) {
            let are_equal = left.to_string() == right.to_string();
            let holds = if operator == "==" { are_equal } else { !are_equal };
            return Ok(Value::Number(holds.into()));
        }
        let operands = self.unify(&[left.clone(), right.clone()], None, location)?;
        self.binary_on_terms(operator, operands[0], operands[1], location).map(Value::Term)
    }

    fn binary_on_terms(&mut self, operator: &str, a: TermId, b: TermId, location: &Location) -> Result<TermId> {
        let terms = &mut self.terms;
        let is_boolean = terms.bits(a) == 1;
        if matches!(operator, "&&" | "||") && !is_boolean {
            fail!(location, "`{operator}` takes truth values");
        }
        if operator == "==" && is_boolean && terms.as_constant(b) == Some(0) {
            return Ok(terms.not(a));
        }
        // Terms have only "equal" and "less", so the other comparisons swap their operands, or are negated.
        let less = if operator.ends_with('s') { Prim::Slt } else { Prim::Ult };
        let (prim, args) = match operator {
            "==" | "!=" => (Prim::Eq, [a, b]),
            "<" | "<s" | ">=" | ">=s" => (less, [a, b]),
            ">" | ">s" | "<=" | "<=s" => (less, [b, a]),
            "&" | "&&" => (Prim::And, [a, b]),
            "|" | "||" => (Prim::Or, [a, b]),
            "^" => (Prim::Xor, [a, b]),
            "+" => (Prim::Add, [a, b]),
            "-" => (Prim::Sub, [a, b]),
            "*" => (Prim::Mul, [a, b]),
            "/" => (Prim::UDiv, [a, b]),
            "%" => (Prim::URem, [a, b]),
            "<<" => (Prim::Shl, [a, b]),
            ">>" => (Prim::LShr, [a, b]),
            ">>s" => (Prim::AShr, [a, b]),
            _ => fail!(location, "`{operator}` has no place in a formula"),
        };
        let term = terms.apply(prim, &args);
        let is_negated = matches!(operator, "!=" | "<=" | "<=s" | ">=" | ">=s");
        Ok(if is_negated { terms.not(term) } else { term })
    }
}

/// Whether a value is compared by its name.
fn is_symbolic(value: &Value) -> bool {
    matches!(value.primary(), Value::Type(_) | Value::Name(_) | Value::Text(_))
}

/// Numbers have no width, so an operator and its signed form do the same.
fn binary_on_numbers(operator: &str, a: i128, b: i128) -> i128 {
    match operator.trim_end_matches('s') {
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "&" | "&&" => a & b,
        "|" | "||" => a | b,
        "^" => a ^ b,
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => a % b,
        "<<" => a << b,
        _ => a >> b,
    }
}
