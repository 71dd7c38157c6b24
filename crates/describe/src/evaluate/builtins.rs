//! The built-in functions of formulas, and the attributes of types and of variables.

use dagr_formula::{Facet, Prim, TermId, mask};

use super::{Evaluator, Value};
use crate::error::{Location, Result, fail};
use crate::types::Ty;

/// The functions that take a value, and the type or the width of the result.
fn conversion(name: &str) -> Option<Prim> {
    Some(match name {
        "zext" | "trunc" => Prim::ZExt,
        "sext" => Prim::SExt,
        "read" => Prim::Read,
        "float_convert" => Prim::FConvert,
        "signed_to_float" => Prim::SignedToFloat,
        "unsigned_to_float" => Prim::UnsignedToFloat,
        "float_to_signed" => Prim::FloatToSigned,
        "float_to_unsigned" => Prim::FloatToUnsigned,
        _ => return None,
    })
}

/// The functions whose arguments all have one width.
fn operation(name: &str) -> Option<Prim> {
    Some(match name {
        "clz" => Prim::Clz,
        "ctz" => Prim::Ctz,
        "popcount" => Prim::Popcount,
        "sdiv" => Prim::SDiv,
        "srem" => Prim::SRem,
        "fadd" => Prim::FAdd,
        "fsub" => Prim::FSub,
        "fmul" => Prim::FMul,
        "fdiv" => Prim::FDiv,
        "fsqrt" => Prim::FSqrt,
        "fma" => Prim::FMulAdd,
        "floor" => Prim::Floor,
        "ceil" => Prim::Ceil,
        "ftrunc" => Prim::RoundToZero,
        "roundeven" => Prim::RoundToEven,
        "round" => Prim::RoundAway,
        "feq" => Prim::FEq,
        "flt" => Prim::FLt,
        _ => return None,
    })
}

/// The width that the last argument of a function gives.
fn result_width(function: &str, last: &Value, location: &Location) -> Result<u32> {
    match last.primary() {
        Value::Type(ty) => Ok(ty.bits()),
        &Value::Number(bits @ 1..=128) => Ok(bits as u32),
        _ => fail!(location, "the last argument of `{function}` must be a type, or a width of up to 128"),
    }
}

impl Evaluator {
    pub(super) fn builtin(&mut self, name: &str, args: &[Value], location: &Location) -> Result<TermId> {
        match (name, args) {
            ("any", [width]) => Ok(self.terms.arbitrary(result_width(name, width, location)?)),
            ("concat", [high, low]) => {
                let high = self.materialize(high, None, location)?;
                let low = self.materialize(low, None, location)?;
                Ok(self.terms.apply(Prim::Concat, &[high, low]))
            }
            (_, [operand, width]) if let Some(prim) = conversion(name) => {
                let bits = result_width(name, width, location)?;
                let operand = self.materialize(operand, Some(bits), location)?;
                Ok(match prim {
                    Prim::ZExt | Prim::SExt => self.terms.resize(prim, operand, bits),
                    Prim::Read if let Some(ty) = width.as_type() => self.terms.read_lane(operand, ty),
                    _ => self.terms.make(prim, bits, &[operand]),
                })
            }
            _ => {
                let Some(prim) = operation(name) else {
                    fail!(location, "there is no function `{name}` of {} arguments", args.len());
                };
                if args.len() != prim.arity() {
                    fail!(location, "`{name}` takes {} arguments", prim.arity());
                }
                let args = self.unify(args, None, location)?;
                Ok(self.terms.apply(prim, &args))
            }
        }
    }

    /// Evaluates `base.name`.
    pub(super) fn attribute(&mut self, base: &Value, name: &str, location: &Location) -> Result<Value> {
        if let Value::Row(columns) = base
            && let Some((_, value)) = columns.iter().find(|(column, _)| **column == *name)
        {
            return Ok(value.clone());
        }
        if name == "bits"
            && let Some(bits) = self.width(base)
        {
            return Ok(Value::Number(bits.into()));
        }
        let found = match *base.primary() {
            Value::Type(ty) => self.type_attribute(ty, name),
            Value::Variable(variable, ty) => self.variable_attribute(variable, ty, name),
            _ => None,
        };
        match found {
            Some(value) => Ok(value),
            None => fail!(location, "{base} has no `{name}`"),
        }
    }

    fn type_attribute(&mut self, ty: Ty, name: &str) -> Option<Value> {
        let bits = ty.bits();
        Some(match name {
            "bits" => Value::Number(bits.into()),
            "bytes" => Value::Number(bits.div_ceil(8).into()),
            "int" => Value::Type(ty.to_int()),
            "truth" => Value::Type(if ty.is_vector() { ty.to_int() } else { Ty::Int(1) }),
            "lane" => Value::Type(ty.lane()),
            "whole" => Value::Type(Ty::V128.vector_of_size(ty.size())),
            "mask" => Value::Type(ty.mask()),
            "count" => Value::Number(ty.count().into()),
            "size" => Value::Number(ty.size().into()),
            "is_float" => Value::Number(ty.is_float().into()),
            "is_vector" => Value::Number(ty.is_vector().into()),
            "ones" => Value::Term(self.terms.constant(mask(bits), bits)),
            "min" => Value::Term(self.terms.constant(1 << (bits - 1), bits)),
            "max" => Value::Term(self.terms.constant(mask(bits) >> 1, bits)),
            _ => return None,
        })
    }

    fn variable_attribute(&mut self, variable: u32, ty: Ty, name: &str) -> Option<Value> {
        let (facet, bits) = match name {
            "zeros" => (Facet::Zeros, ty.bits()),
            "ones" => (Facet::Ones, ty.bits()),
            "signs" => (Facet::Signs, ty.bits()),
            "poison" => (Facet::IsPoison, 1),
            _ if ty.is_vector() => (Facet::QUARTERS.iter().find(|(quarter, _)| *quarter == name)?.1, Ty::V128.bits()),
            _ => return None,
        };
        Some(Value::Term(self.terms.input(variable, facet, bits)))
    }
}
