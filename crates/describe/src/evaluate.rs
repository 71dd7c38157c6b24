//! Evaluates expressions. What is known when the tables are built is computed, and the rest becomes a term.

use std::fmt;
use std::sync::Arc;

use dagr_formula::{Facet, Prim, TermId};
use rustc_hash::FxHashMap;

use crate::syntax::{Expr, ExprKind, Family, Function, Set, Word};
use crate::{Place, Result, Terms, Ty, fail};

/// Deeper than any formula over 128 bits needs to recurse.
const MAX_DEPTH: u32 = 140;

#[derive(Clone, Debug)]
pub enum Val {
    /// It takes the width of whatever it meets. A known truth value is 0 or 1.
    Number(i128),
    Text(Word),
    Type(Ty),
    /// The name of a node, an instruction or anything else that is not a value.
    Word(Word),
    /// A member of a set that has columns. It stands for its first.
    Row(Arc<[(Word, Val)]>),
    Term(TermId),
    /// An operand of a node or of a pattern, by its number. It stands for its value, and has other facets.
    Variable(u32, Ty),
}

impl Val {
    pub fn plain(&self) -> &Self {
        if let Self::Row(columns) = self { columns[0].1.plain() } else { self }
    }
}

impl fmt::Display for Val {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.plain() {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(word) | Self::Word(word) => out.write_str(word),
            Self::Type(ty) => write!(out, "{ty}"),
            _ => out.write_str("a formula"),
        }
    }
}

/// Names and their values, the innermost last.
pub type Scope = Vec<(Word, Val)>;

pub fn look_up<'a>(scope: &'a Scope, name: &str) -> Option<&'a Val> {
    scope.iter().rev().find(|entry| *entry.0 == *name).map(|entry| &entry.1)
}

#[derive(Clone, Default)]
pub struct Evaluator {
    pub terms: Terms,
    pub sets: FxHashMap<Word, Arc<Set>>,
    pub functions: FxHashMap<Word, Arc<Function>>,
    depth: u32,
}

impl Evaluator {
    /// A scope for each member of a family.
    pub fn instances(&mut self, family: &Family) -> Result<Vec<Scope>> {
        let mut scopes = vec![Scope::new()];
        for (name, members) in &family.generics {
            let mut extended = Vec::new();
            for scope in scopes {
                for member in self.members(members, &[], &scope)? {
                    extended.push([&scope[..], &[(name.clone(), member)]].concat());
                }
            }
            scopes = extended;
        }
        let mut admitted = Vec::new();
        for scope in scopes {
            if family.condition.as_ref().map_or(Ok(1), |condition| self.number(condition, &scope))? != 0 {
                admitted.push(scope);
            }
        }
        Ok(admitted)
    }

    pub fn members(&mut self, members: &[Expr], columns: &[Word], scope: &Scope) -> Result<Vec<Val>> {
        let mut values = Vec::new();
        for member in members {
            match &member.kind {
                ExprKind::Name(name) if let Some(set) = self.sets.get(name).cloned() => {
                    values.extend(self.members(&set.members, &set.columns, &Scope::new())?);
                }
                ExprKind::Row(cells) if cells.len() == columns.len() => {
                    let cells = cells.iter().map(|cell| self.value(cell, scope, None)).collect::<Result<Vec<_>>>()?;
                    values.push(Val::Row(columns.iter().cloned().zip(cells).collect()));
                }
                _ => values.push(self.value(member, scope, None)?),
            }
        }
        Ok(values)
    }

    pub fn number(&mut self, expr: &Expr, scope: &Scope) -> Result<i128> {
        match self.value(expr, scope, None)?.plain() {
            Val::Number(number) => Ok(*number),
            Val::Type(ty) => Ok(ty.bits().into()),
            other => fail!(expr.place, "expected a number that is known when the tables are built, found {other}"),
        }
    }

    pub fn ty(&mut self, expr: &Expr, scope: &Scope) -> Result<Ty> {
        match self.value(expr, scope, None)?.plain() {
            Val::Type(ty) => Ok(*ty),
            other => fail!(expr.place, "expected a type, found {other}"),
        }
    }

    /// A term that must have this width.
    pub fn term(&mut self, expr: &Expr, scope: &Scope, bits: u32) -> Result<TermId> {
        let value = self.value(expr, scope, Some(bits))?;
        self.sized(&value, bits, &expr.place)
    }

    /// A term of its own width, or a number of the width given.
    pub fn term_or(&mut self, expr: &Expr, scope: &Scope, bits: u32) -> Result<TermId> {
        let value = self.value(expr, scope, Some(bits))?;
        self.sized(&value, self.width(&value).unwrap_or(bits), &expr.place)
    }

    fn width(&self, value: &Val) -> Option<u32> {
        match value.plain() {
            Val::Term(term) => Some(self.terms.bits(*term)),
            Val::Variable(_, ty) => Some(ty.bits()),
            _ => None,
        }
    }

    fn sized(&mut self, value: &Val, bits: u32, place: &Place) -> Result<TermId> {
        match (value.plain(), self.width(value)) {
            (_, Some(found)) if found != bits => fail!(place, "expected {bits} bits, found {found}"),
            (Val::Number(number), _) => Ok(self.terms.constant(*number as u128, bits)),
            (Val::Term(term), _) => Ok(*term),
            (Val::Variable(variable, _), _) => Ok(self.terms.input(*variable, Facet::Value, bits)),
            (other, _) => fail!(place, "`{other}` is no value"),
        }
    }

    /// Gives all the values the width of one that has a width, or else `hint`.
    fn alike(&mut self, values: &[Val], hint: Option<u32>, place: &Place) -> Result<Vec<TermId>> {
        let Some(bits) = values.iter().find_map(|value| self.width(value)).or(hint) else {
            fail!(place, "nothing here says how wide this is: use `zext`");
        };
        values.iter().map(|value| self.sized(value, bits, place)).collect()
    }

    /// `hint` is the width that a choice between bare numbers gets.
    pub fn value(&mut self, expr: &Expr, scope: &Scope, hint: Option<u32>) -> Result<Val> {
        let place = &expr.place;
        match &expr.kind {
            ExprKind::Number(number) => Ok(Val::Number(*number)),
            ExprKind::Text(text) => Ok(Val::Text(text.clone())),
            ExprKind::Name(name) if **name == *"lane_number" => Ok(Val::Term(self.terms.lane_number())),
            ExprKind::Name(name) => Ok(match (look_up(scope, name), Ty::named(name), self.functions.get(name)) {
                (Some(value), ..) => value.clone(),
                (_, Some(ty), _) => Val::Type(ty),
                (.., Some(function)) if function.params.is_empty() => return self.call(name, Vec::new(), hint, place),
                _ => Val::Word(name.clone()),
            }),
            ExprKind::Attribute(base, name) => {
                let base = self.value(base, scope, None)?;
                self.attribute(&base, name, place)
            }
            ExprKind::Call(callee, args) => {
                let name = match &callee.kind {
                    ExprKind::Name(name) if look_up(scope, name).is_none() => name.clone(),
                    _ => self.value(callee, scope, None)?.to_string().into(),
                };
                let args = args.iter().map(|arg| self.value(arg, scope, None)).collect::<Result<_>>()?;
                self.call(&name, args, hint, place)
            }
            ExprKind::Unary(operator @ ("-" | "~" | "!"), operand) => {
                let operand = self.value(operand, scope, hint)?;
                match *operator {
                    "-" => self.binary("-", &Val::Number(0), &operand, place),
                    "!" => self.binary("==", &operand, &Val::Number(0), place),
                    _ if let Val::Number(number) = operand.plain() => Ok(Val::Number(!number)),
                    _ => self.alike(&[operand], None, place).map(|terms| Val::Term(self.terms.not(terms[0]))),
                }
            }
            ExprKind::Binary(operator, operands) => {
                let left = self.value(&operands[0], scope, hint)?;
                match (*operator, left.plain()) {
                    ("&&", Val::Number(0)) | ("||", Val::Number(1)) => return Ok(left),
                    _ => {}
                }
                let right = self.value(&operands[1], scope, self.width(&left).or(hint))?;
                self.binary(operator, &left, &right, place)
            }
            ExprKind::If(parts) => {
                let condition = self.term(&parts[0], scope, 1)?;
                if let Some(known) = self.terms.as_constant(condition) {
                    return self.value(&parts[if known != 0 { 1 } else { 2 }], scope, hint);
                }
                let then = self.value(&parts[1], scope, hint)?;
                let otherwise = self.value(&parts[2], scope, self.width(&then).or(hint))?;
                let arms = self.alike(&[then, otherwise], hint, place)?;
                Ok(Val::Term(self.terms.apply(Prim::If, &[condition, arms[0], arms[1]])))
            }
            ExprKind::Let(name, parts) => {
                let value = self.value(&parts[0], scope, None)?;
                self.value(&parts[1], &[&scope[..], &[(name.clone(), value)]].concat(), hint)
            }
            _ => fail!(place, "this has no place in a formula"),
        }
    }

    fn attribute(&mut self, base: &Val, name: &str, place: &Place) -> Result<Val> {
        if let Val::Row(columns) = base
            && let Some((_, value)) = columns.iter().find(|column| *column.0 == *name)
        {
            return Ok(value.clone());
        }
        let facet = |this: &mut Self, variable, facet, bits| Val::Term(this.terms.input(variable, facet, bits));
        Ok(match (base.plain(), name) {
            (Val::Type(ty), "bits") => Val::Number(ty.bits().into()),
            (Val::Type(ty), "bytes") => Val::Number(ty.bits().div_ceil(8).into()),
            (Val::Type(ty), "int") => Val::Type(ty.int()),
            (Val::Type(ty), "truth") => Val::Type(if ty.is_vector() { ty.int() } else { Ty::Int(1) }),
            (Val::Type(ty), "lane") => Val::Type(ty.lane()),
            (Val::Type(ty), "whole") => Val::Type(Ty::V128.filling(ty.size())),
            (Val::Type(ty), "count") => Val::Number(ty.count().into()),
            (Val::Type(ty), "size") => Val::Number(ty.size().into()),
            (Val::Type(ty), "is_float") => Val::Number(ty.is_float().into()),
            (Val::Type(ty), "is_vector") => Val::Number(ty.is_vector().into()),
            (Val::Type(ty), "ones") => Val::Term(self.terms.constant(u128::MAX, ty.bits())),
            (Val::Type(ty), "min") => Val::Term(self.terms.constant(1 << (ty.bits() - 1), ty.bits())),
            (Val::Type(ty), "max") => Val::Term(self.terms.constant((1 << (ty.bits() - 1)) - 1, ty.bits())),
            (&Val::Variable(variable, ty), "zeros") => facet(self, variable, Facet::Zeros, ty.bits()),
            (&Val::Variable(variable, ty), "ones") => facet(self, variable, Facet::Ones, ty.bits()),
            (&Val::Variable(variable, ty), "signs") => facet(self, variable, Facet::Signs, ty.bits()),
            (&Val::Variable(variable, _), "poison") => facet(self, variable, Facet::IsPoison, 1),
            (&Val::Variable(variable, Ty::Vector { .. }), "low") => facet(self, variable, Facet::Low, 128),
            (&Val::Variable(variable, Ty::Vector { .. }), "high") => facet(self, variable, Facet::High, 128),
            (value, "bits") if let Some(bits) = self.width(value) => Val::Number(bits.into()),
            (value, _) => fail!(place, "{value} has no `{name}`"),
        })
    }

    fn call(&mut self, name: &str, args: Vec<Val>, hint: Option<u32>, place: &Place) -> Result<Val> {
        if let ("meaning", [node, rest @ ..]) = (name, &args[..]) {
            return self.call(&format!("node {node}"), rest.to_vec(), hint, place);
        }
        if let ("vector", [lane, size]) = (name, &args[..])
            && let (Val::Type(lane), &Val::Number(size)) = (lane.plain(), size.plain())
        {
            return Ok(Val::Type(lane.filling(size as u32)));
        }
        let Some(function) = self.functions.get(name).cloned() else {
            return self.builtin(name, &args, place).map(Val::Term);
        };
        if function.params.len() != args.len() || self.depth == MAX_DEPTH {
            fail!(place, "`{name}` takes {} arguments, and must not recurse for ever", function.params.len());
        }
        self.depth += 1;
        let result = self.value(&function.body, &function.params.iter().cloned().zip(args).collect(), hint);
        self.depth -= 1;
        result
    }

    fn builtin(&mut self, name: &str, args: &[Val], place: &Place) -> Result<TermId> {
        let last_as_width = || match args.last().map(Val::plain) {
            Some(Val::Type(ty)) => Ok(ty.bits()),
            Some(&Val::Number(bits @ 1..=128)) => Ok(bits as u32),
            _ => fail!(place, "the last argument of `{name}` must be a type, or a width of up to 128"),
        };
        let prim = match (name, args.len()) {
            ("any", 1) => return Ok(self.terms.arbitrary(last_as_width()?)),
            ("zext" | "trunc", 2) => Prim::ZExt,
            ("sext", 2) => Prim::SExt,
            ("read", 2) => Prim::Read,
            ("float_convert", 2) => Prim::FConvert,
            ("signed_to_float", 2) => Prim::SignedToFloat,
            ("unsigned_to_float", 2) => Prim::UnsignedToFloat,
            ("float_to_signed", 2) => Prim::FloatToSigned,
            ("float_to_unsigned", 2) => Prim::FloatToUnsigned,
            ("concat", 2) => {
                let parts = [self.alike(&args[..1], None, place)?[0], self.alike(&args[1..], None, place)?[0]];
                return Ok(self.terms.apply(Prim::Concat, &parts));
            }
            _ => {
                let prim = match name {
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
                    _ => fail!(place, "there is no function `{name}` of {} arguments", args.len()),
                };
                if args.len() != prim.arity() {
                    fail!(place, "`{name}` takes {} arguments", prim.arity());
                }
                let args = self.alike(args, None, place)?;
                return Ok(self.terms.apply(prim, &args));
            }
        };
        let bits = last_as_width()?;
        let operand = self.alike(&args[..1], Some(bits), place)?[0];
        Ok(match prim {
            Prim::ZExt | Prim::SExt => self.terms.resize(prim, operand, bits),
            Prim::Read if let Val::Type(ty) = args[1].plain() => self.terms.read_lane(operand, *ty),
            _ => self.terms.make(prim, bits, &[operand]),
        })
    }

    fn binary(&mut self, operator: &str, left: &Val, right: &Val, place: &Place) -> Result<Val> {
        match (left.plain(), right.plain(), operator) {
            (&Val::Number(a), &Val::Number(b), _) => return Ok(Val::Number(on_numbers(operator, a, b))),
            (Val::Type(_) | Val::Word(_) | Val::Text(_), Val::Type(_) | Val::Word(_) | Val::Text(_), "==" | "!=") => {
                return Ok(Val::Number(((left.to_string() == right.to_string()) == (operator == "==")).into()));
            }
            _ => {}
        }
        let is_logical = matches!(operator, "&&" | "||");
        let [a, b] = self.alike(&[left.clone(), right.clone()], None, place)?[..] else { unreachable!("two went in") };
        if is_logical && self.terms.bits(a) != 1 {
            fail!(place, "`{operator}` takes truth values");
        }
        let less = if operator.ends_with('s') { Prim::Slt } else { Prim::Ult };
        let (prim, args, is_negated) = match operator {
            "==" if self.terms.bits(a) == 1 && self.terms.as_constant(b) == Some(0) => {
                return Ok(Val::Term(self.terms.not(a)));
            }
            "==" | "!=" => (Prim::Eq, [a, b], operator == "!="),
            "<" | "<s" => (less, [a, b], false),
            ">" | ">s" => (less, [b, a], false),
            "<=" | "<=s" => (less, [b, a], true),
            ">=" | ">=s" => (less, [a, b], true),
            "&" | "&&" => (Prim::And, [a, b], false),
            "|" | "||" => (Prim::Or, [a, b], false),
            "^" => (Prim::Xor, [a, b], false),
            "+" => (Prim::Add, [a, b], false),
            "-" => (Prim::Sub, [a, b], false),
            "*" => (Prim::Mul, [a, b], false),
            "/" => (Prim::UDiv, [a, b], false),
            "%" => (Prim::URem, [a, b], false),
            "<<" => (Prim::Shl, [a, b], false),
            ">>" => (Prim::LShr, [a, b], false),
            ">>s" => (Prim::AShr, [a, b], false),
            _ => fail!(place, "`{operator}` has no place in a formula"),
        };
        let term = self.terms.apply(prim, &args);
        Ok(Val::Term(if is_negated { self.terms.not(term) } else { term }))
    }
}

fn on_numbers(operator: &str, a: i128, b: i128) -> i128 {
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
