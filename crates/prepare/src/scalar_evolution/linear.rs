//! Linear and affine expressions: their arithmetic, and the instructions that compute them.

use dagr_ir::{Binary, Body, Cast, GlobalId, Op, Type, Value, sign_extend};
use smallvec::{SmallVec, smallvec};

use crate::sequence::Sequence;

/// An expression with more terms is of no use.
const MAX_TERMS: usize = 8;

/// A value that the analysis does not look into, read as a signed or as an unsigned number.
#[derive(Clone, Copy, Debug, Eq)]
pub(super) struct Leaf {
    pub value: Value,
    /// A reader may make a value of each mention of a global.
    global: Option<GlobalId>,
    pub is_signed: bool,
}

/// A leaf, or the product of two, times a constant that is not zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub leaf: Leaf,
    pub times: Option<Leaf>,
    pub scale: i64,
}

/// A constant plus multiples of loop-invariant values. An operation whose coefficients overflow gives `None`.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub constant: i64,
    /// The pointer that it is an offset from, which is also among the terms.
    base: Option<Value>,
    /// In the order in which they were found. The numbers of values depend on the reader, and the code must not.
    pub(super) terms: SmallVec<[Term; 2]>,
}

/// A value that is `start + k * step` in iteration `k` of a loop, counting from zero. Pointers count in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Affine {
    pub start: Linear,
    pub step: Linear,
}

impl PartialEq for Leaf {
    fn eq(&self, other: &Self) -> bool {
        self.is_signed == other.is_signed
            && (self.value == other.value || self.global.is_some() && self.global == other.global)
    }
}

impl PartialEq for Linear {
    fn eq(&self, other: &Self) -> bool {
        self.distance_from(other) == Some(0)
    }
}

impl Eq for Linear {}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub(crate) fn leaf(body: &Body, value: Value, is_signed: bool) -> Self {
        let is_pointer = body[value].ty.is_pointer();
        let global = if let Op::Global(id) = body[value].op { Some(id) } else { None };
        let leaf = Leaf { value, global, is_signed: is_signed && !is_pointer };
        let terms = smallvec![Term { leaf, times: None, scale: 1 }];
        Self { constant: 0, base: if is_pointer { Some(value) } else { None }, terms }
    }

    pub fn as_constant(&self) -> Option<i64> {
        if self.terms.is_empty() { Some(self.constant) } else { None }
    }

    /// The pointer that an address is an offset from.
    pub fn base(&self) -> Option<Value> {
        self.base
    }

    pub fn plus_constant(&self, number: i64) -> Option<Self> {
        Some(Self { constant: self.constant.checked_add(number)?, ..self.clone() })
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, -1)
    }

    pub fn scaled(&self, factor: i64) -> Option<Self> {
        Self::default().plus_multiple(self, factor)
    }

    /// `self + other * factor`.
    pub fn plus_multiple(&self, other: &Self, factor: i64) -> Option<Self> {
        let mut sum = self.clone();
        sum.constant = sum.constant.checked_add(other.constant.checked_mul(factor)?)?;
        for &term in &other.terms {
            sum.add_term(Term { scale: term.scale.checked_mul(factor)?, ..term })?;
        }
        sum.base = match (self.base, other.base) {
            (base, None) => base,
            (None, base) if factor == 1 => base,
            _ => None,
        };
        Some(sum)
    }

    fn add_term(&mut self, term: Term) -> Option<()> {
        match self.terms.iter().position(|it| it.is_like(&term)) {
            Some(index) => {
                self.terms[index].scale = self.terms[index].scale.checked_add(term.scale)?;
                if self.terms[index].scale == 0 {
                    self.terms.remove(index);
                }
            }
            None if term.scale == 0 => {}
            None if self.terms.len() == MAX_TERMS => return None,
            None => self.terms.push(term),
        }
        Some(())
    }

    /// `None` if a term would have more than two leaves.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = self.scaled(other.constant)?;
        for &right in &other.terms {
            product.add_term(Term { scale: right.scale.checked_mul(self.constant)?, ..right })?;
            for left in &self.terms {
                if left.times.is_some() || right.times.is_some() {
                    return None;
                }
                let scale = left.scale.checked_mul(right.scale)?;
                product.add_term(Term { leaf: left.leaf, times: Some(right.leaf), scale })?;
            }
        }
        Some(product)
    }

    /// The quotient, if the divisor divides every coefficient.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let divide = |number: i64| if number.checked_rem(divisor)? == 0 { Some(number / divisor) } else { None };
        let mut quotient = Self::constant(divide(self.constant)?);
        for &term in &self.terms {
            quotient.terms.push(Term { scale: divide(term.scale)?, ..term });
        }
        Some(quotient)
    }

    /// The constant that `unit` must be multiplied by to give this.
    pub fn ratio_to(&self, unit: &Self) -> Option<i64> {
        let ratio = match unit.terms.first() {
            Some(term) => self.scale_of(term).checked_div(term.scale)?,
            None => self.constant.checked_div(unit.constant)?,
        };
        if unit.scaled(ratio)? == *self { Some(ratio) } else { None }
    }

    /// `self - other`, if that is a constant.
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        let has_same_terms =
            self.terms.len() == other.terms.len() && self.terms.iter().all(|term| other.scale_of(term) == term.scale);
        if has_same_terms { self.constant.checked_sub(other.constant) } else { None }
    }

    /// The scale of its term with the same leaves, or zero.
    pub(super) fn scale_of(&self, term: &Term) -> i64 {
        self.terms.iter().find(|it| it.is_like(term)).map_or(0, |it| it.scale)
    }

    pub(super) fn mentions(&self, value: Value) -> bool {
        self.terms.iter().any(|term| term.leaf.value == value || term.times.is_some_and(|leaf| leaf.value == value))
    }

    /// Reads as signed each leaf for which that is known to make no difference.
    pub(super) fn with_signed_leaves(&self, is_indifferent: impl Fn(Value) -> bool) -> Option<Self> {
        let convert = |leaf: Leaf| Leaf { is_signed: leaf.is_signed || is_indifferent(leaf.value), ..leaf };
        let mut converted = Self { terms: SmallVec::new(), ..*self };
        for &term in &self.terms {
            converted.add_term(Term { leaf: convert(term.leaf), times: term.times.map(convert), ..term })?;
        }
        Some(converted)
    }

    /// The canonical form of its low bits.
    pub(super) fn truncated(&self, body: &Body, bits: u32) -> Option<Self> {
        let mut low = self.with_signed_leaves(|value| body[value].ty.is_int() && body[value].ty.bits() >= bits)?;
        low.constant = sign_extend(low.constant, bits);
        low.terms.retain(|term| {
            term.scale = sign_extend(term.scale, bits);
            term.scale != 0
        });
        Some(low)
    }

    /// Computes it as a pointer, or as an integer of any width. The instructions have no flags.
    pub fn emit(&self, code: &mut Sequence, ty: Type) -> Value {
        if !ty.is_pointer() {
            return emit_sum(code, ty, self.terms.iter(), self.constant);
        }
        let index_type = code.index_type;
        let Some(base) = self.base else {
            let address = self.emit(code, index_type);
            return code.add(Op::Cast(Cast::IntToPtr), ty, &[address]);
        };
        let mut pointer = base;
        for term in &self.terms {
            if code.body[term.leaf.value].ty.is_pointer() {
                continue;
            }
            let index = term.emit_unscaled(code, index_type);
            pointer = code.element_address(pointer, index, term.scale);
        }
        code.offset_address(pointer, self.constant)
    }
}

fn emit_sum<'a>(code: &mut Sequence, ty: Type, terms: impl Iterator<Item = &'a Term> + Clone, constant: i64) -> Value {
    let mut sum = None;
    // A negative term is subtracted, from the constant if there is nothing else.
    for term in terms.clone().filter(|term| term.scale > 0) {
        let unscaled = term.emit_unscaled(code, ty);
        let value = code.with_constant(Binary::Mul, unscaled, term.scale);
        sum = Some(sum.map_or(value, |sum| code.binary(Binary::Add, sum, value)));
    }
    let has_positive_term = sum.is_some();
    let mut sum = sum.unwrap_or_else(|| code.int(ty, constant));
    for term in terms.filter(|term| term.scale < 0) {
        let unscaled = term.emit_unscaled(code, ty);
        let value = code.with_constant(Binary::Mul, unscaled, term.scale.wrapping_neg());
        sum = code.binary(Binary::Sub, sum, value);
    }
    if has_positive_term { code.with_constant(Binary::Add, sum, constant) } else { sum }
}

impl Term {
    fn is_like(&self, other: &Self) -> bool {
        self.leaf == other.leaf && self.times == other.times
            || self.times == Some(other.leaf) && other.times == Some(self.leaf)
    }

    fn emit_unscaled(&self, code: &mut Sequence, ty: Type) -> Value {
        let first = self.leaf.emit(code, ty);
        let Some(times) = self.times else { return first };
        let second = times.emit(code, ty);
        code.binary(Binary::Mul, first, second)
    }
}

impl Leaf {
    fn emit(self, code: &mut Sequence, ty: Type) -> Value {
        if code.body[self.value].ty.is_pointer() {
            let address = code.add(Op::Cast(Cast::PtrToInt), code.index_type, &[self.value]);
            return code.resize(address, ty, Cast::ZExt);
        }
        code.resize(self.value, ty, if self.is_signed { Cast::SExt } else { Cast::ZExt })
    }
}

impl Affine {
    pub fn invariant(start: Linear) -> Self {
        Self { start, step: Linear::default() }
    }

    pub fn is_invariant(&self) -> bool {
        self.stride() == Some(0)
    }

    /// The step, if it is a constant.
    pub fn stride(&self) -> Option<i64> {
        self.step.as_constant()
    }

    /// `self - other`, if that is the same constant in every iteration.
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        if self.step == other.step { self.start.distance_from(&other.start) } else { None }
    }

    /// `self + other * factor`.
    pub fn plus_multiple(&self, other: &Self, factor: i64) -> Option<Self> {
        let start = self.start.plus_multiple(&other.start, factor)?;
        Some(Self { start, step: self.step.plus_multiple(&other.step, factor)? })
    }

    /// `None` unless one of them is invariant.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let (varying, factor) = match (self.is_invariant(), other.is_invariant()) {
            (_, true) => (self, &other.start),
            (true, _) => (other, &self.start),
            _ => return None,
        };
        Some(Self { start: varying.start.times(factor)?, step: varying.step.times(factor)? })
    }

    /// Computes its value in an iteration, whose number has the index type.
    pub fn emit_at(&self, code: &mut Sequence, ty: Type, iteration: Value) -> Value {
        let start = self.start.emit(code, ty);
        let step_type = if ty.is_pointer() { code.index_type } else { ty };
        let steps = code.resize(iteration, step_type, Cast::ZExt);
        let (index, scale) = match self.stride() {
            Some(0) => return start,
            Some(stride) => (steps, stride),
            None => {
                let step = self.step.emit(code, step_type);
                (code.binary(Binary::Mul, steps, step), 1)
            }
        };
        if ty.is_pointer() {
            return code.element_address(start, index, scale);
        }
        let distance = code.with_constant(Binary::Mul, index, scale);
        code.binary(Binary::Add, start, distance)
    }
}
