//! Derives the affine expression of a value from its definition.
//!
//! The expression is always congruent to the value, modulo the range of its type. It is *exact* if the two are the same
//! whole number, so that nothing has wrapped. Only then does it carry over to an extension, or to a comparison.

use dagr_ir::{Binary, Cast, Flags, Op, Type, Value};

use super::{Affine, Linear, ScalarEvolution};
use crate::range::low_mask;

/// How many of the loop's instructions one query looks at, and how deep it looks into those before the loop.
const MAX_STEPS: u32 = 32;
const MAX_INVARIANT_DEPTH: u32 = 4;
/// How many of the header's parameters may be induction variables.
const MAX_PARAMS: usize = 32;

/// What number the bits of a value are taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// Any that is congruent to them.
    Wrapping,
    Signed,
    Unsigned,
}

pub(super) struct Derived {
    pub affine: Affine,
    /// It is exact wherever the value is not poison.
    pub is_exact: bool,
}

impl Derived {
    fn invariant(linear: Linear, is_exact: bool) -> Self {
        Self { affine: Affine::invariant(linear), is_exact }
    }
}

/// One query.
pub(super) struct Deriver<'s, 'a> {
    scev: &'s ScalarEvolution<'a>,
    steps_left: u32,
    invariant_depth: u32,
    /// The parameter whose next value is being derived. Meanwhile it is a leaf.
    recurring: Option<Value>,
    /// The next value of a trailing variable is being derived.
    is_trailing: bool,
}

impl<'s, 'a> Deriver<'s, 'a> {
    pub fn new(scev: &'s ScalarEvolution<'a>) -> Self {
        Self { scev, steps_left: MAX_STEPS, invariant_depth: 0, recurring: None, is_trailing: false }
    }

    /// The exact expression of a value.
    pub fn exact(&mut self, value: Value, reading: Reading) -> Option<Affine> {
        let derived = self.derive(value, reading)?;
        self.settle(value, reading, &derived)
    }

    /// Makes a derived expression exact, where the flags have not, by proving that it stays in range.
    pub fn settle(&mut self, value: Value, reading: Reading, derived: &Derived) -> Option<Affine> {
        let scev = self.scev;
        let block = scev.definitions.block(value);
        if derived.is_exact || scev.always_fits(&derived.affine, scev.body[value].ty, reading, block) {
            return Some(derived.affine.clone());
        }
        if reading != Reading::Unsigned {
            return None;
        }
        let signed = self.derive(value, Reading::Signed)?;
        let is_non_negative = signed.is_exact && scev.is_always_at_least(&signed.affine, 0, block);
        if is_non_negative { Some(signed.affine) } else { None }
    }

    pub fn derive(&mut self, value: Value, reading: Reading) -> Option<Derived> {
        let body = self.scev.body;
        let ty = body[value].ty;
        let is_supported =
            if ty == Type::PTR { reading != Reading::Signed } else { ty.is_scalar_int() && ty.bits() <= u64::BITS };
        let leaf = || Derived::invariant(Linear::leaf(body, value, reading != Reading::Unsigned), true);
        match body[value].op {
            _ if !is_supported => None,
            Op::Undefined => None,
            Op::Zero => Some(Derived::invariant(Linear::default(), true)),
            Op::Int(number) if reading == Reading::Unsigned => {
                let number = (number as u64 & low_mask(ty.bits())) as i64;
                Some(Derived::invariant(Linear::constant(number), number >= 0))
            }
            Op::Int(number) => Some(Derived::invariant(Linear::constant(number), true)),
            Op::Global(_) => Some(leaf()),
            // Equal constants need not be one value, so they cannot be leaves.
            Op::Address(_) if body.is_constant(value) => {
                self.steps_left = self.steps_left.checked_sub(1)?;
                self.operation(value, reading)
            }
            _ if body.is_constant(value) => None,
            _ if self.recurring == Some(value) => Some(leaf()),
            _ if self.scev.is_invariant(value) => Some(self.invariant(value, reading).unwrap_or_else(leaf)),
            Op::Param => self.induction_variable(value, reading),
            _ => {
                self.steps_left = self.steps_left.checked_sub(1)?;
                self.operation(value, reading)
            }
        }
    }

    /// `None` if the value must stay a leaf, which is always exact.
    fn invariant(&mut self, value: Value, reading: Reading) -> Option<Derived> {
        // The operands of an instruction in another loop would become live beyond that loop.
        let is_in_other_loop = || !self.scev.this.is_within_loops_of(self.scev.definitions.block(value));
        if !self.scev.expands_invariants || self.invariant_depth == MAX_INVARIANT_DEPTH || is_in_other_loop() {
            return None;
        }
        self.invariant_depth += 1;
        let derived = self.operation(value, reading);
        self.invariant_depth -= 1;
        let Derived { affine, is_exact } = derived?;
        let ty = self.scev.body[value].ty;
        let is_good = is_exact || reading == Reading::Wrapping || self.scev.fits(&affine.start, ty, reading);
        if is_good { Some(Derived { affine, is_exact: true }) } else { None }
    }

    fn induction_variable(&mut self, param: Value, reading: Reading) -> Option<Derived> {
        let ScalarEvolution { body, entry_edge, back_edge, .. } = *self.scev;
        if self.recurring.is_some() {
            return None;
        }
        let position = body.params_of(back_edge.target).iter().take(MAX_PARAMS).position(|&it| it == param)?;
        let [first, next] = [entry_edge, back_edge].map(|edge| body.args_of(edge)[position]);
        self.recurring = Some(param);
        let stepped = self.derive(next, reading);
        self.recurring = None;
        let Some(next) = stepped else { return self.trailing_variable(first, next, reading) };
        let step = next.affine.start.minus(&Linear::leaf(body, param, reading != Reading::Unsigned))?;
        if step.mentions(param) {
            return None;
        }
        let first = self.derive(first, reading)?;
        Some(Derived { affine: Affine { start: first.affine.start, step }, is_exact: first.is_exact && next.is_exact })
    }

    /// A parameter whose next value comes from another induction variable, and which starts one step behind that.
    /// Rotation makes these of what the header computed.
    fn trailing_variable(&mut self, first: Value, next: Value, reading: Reading) -> Option<Derived> {
        if self.is_trailing {
            return None;
        }
        self.is_trailing = true;
        let next = self.derive(next, reading);
        self.is_trailing = false;
        let Derived { affine: Affine { start: second, step }, is_exact } = next?;
        let first = self.derive(first, reading)?;
        if first.affine.start.plus(&step)? != second {
            return None;
        }
        Some(Derived { affine: Affine { start: first.affine.start, step }, is_exact: first.is_exact && is_exact })
    }

    fn operation(&mut self, value: Value, reading: Reading) -> Option<Derived> {
        let body = self.scev.body;
        let inst = &body[value];
        let no_wrap = if reading == Reading::Signed { Flags::NSW } else { Flags::NUW };
        let has_flag = inst.flags.contains(no_wrap);
        match (inst.op, body.operands_of(value)) {
            (Op::Binary(Binary::Add), &[left, right]) => self.sum(left, right, 1, reading, has_flag),
            (Op::Binary(Binary::Sub), &[left, right]) => self.sum(left, right, -1, reading, has_flag),
            (Op::Binary(Binary::Or), &[left, right]) if inst.flags.contains(Flags::DISJOINT) => {
                self.sum(left, right, 1, reading, true)
            }
            (Op::Binary(Binary::Xor), &[operand, ones]) if body.as_int(ones) == Some(-1) => {
                self.sum(ones, operand, -1, reading, true)
            }
            (Op::Binary(Binary::Mul), &[left, right]) => {
                let (left, right) = (self.derive(left, reading)?, self.derive(right, reading)?);
                let is_exact = has_flag && left.is_exact && right.is_exact;
                Some(Derived { affine: left.affine.times(&right.affine)?, is_exact })
            }
            (Op::Binary(Binary::Shl), &[left, amount]) => {
                let amount =
                    body.as_int(amount).filter(|&amount| (0..i64::from(inst.ty.bits()) - 1).contains(&amount))?;
                let left = self.derive(left, reading)?;
                let affine = left.affine.times(&Affine::invariant(Linear::constant(1 << amount)))?;
                Some(Derived { affine, is_exact: has_flag && left.is_exact })
            }
            (Op::Cast(Cast::Trunc), &[wide]) => {
                let wide = self.derive(wide, reading)?;
                Some(Derived { is_exact: has_flag && wide.is_exact, ..wide })
            }
            (Op::Cast(Cast::SExt), &[narrow]) => {
                Some(Derived { affine: self.exact(narrow, Reading::Signed)?, is_exact: reading != Reading::Unsigned })
            }
            (Op::Cast(Cast::ZExt), &[narrow]) => {
                let signed = if inst.flags.contains(Flags::NNEG) { self.exact(narrow, Reading::Signed) } else { None };
                Some(Derived { affine: signed.or_else(|| self.exact(narrow, Reading::Unsigned))?, is_exact: true })
            }
            (Op::Address(offset), &[base, ref indices @ ..]) => {
                self.address(inst.flags, base, indices, offset, reading)
            }
            _ => None,
        }
    }

    fn sum(&mut self, left: Value, right: Value, sign: i64, reading: Reading, has_flag: bool) -> Option<Derived> {
        let left = self.derive(left, reading)?;
        // Without the flag, adding all ones is meant to subtract one.
        let right = self.derive(right, if has_flag || !self.is_number(right) { reading } else { Reading::Signed })?;
        let affine = left.affine.plus_multiple(&right.affine, sign)?;
        Some(Derived { affine, is_exact: has_flag && left.is_exact && right.is_exact })
    }

    fn is_number(&self, value: Value) -> bool {
        self.scev.body.as_int(value).is_some()
    }

    fn address(
        &mut self,
        flags: Flags,
        base: Value,
        indices: &[Value],
        offset: i64,
        reading: Reading,
    ) -> Option<Derived> {
        let body = self.scev.body;
        let pointer_bits = self.scev.layout.pointer_bits;
        let Derived { mut affine, mut is_exact } = self.derive(base, reading)?;
        // `inbounds` adds signed offsets without wrapping, and `nuw` unsigned ones.
        let is_unsigned = flags.contains(Flags::NUW) && offset >= 0;
        is_exact &= is_unsigned || flags.contains(Flags::INBOUNDS);
        affine.start.constant = affine.start.constant.checked_add(offset)?;
        for pair in indices.chunks_exact(2) {
            let (index, scale) = (pair[0], body.as_int(pair[1])?);
            let index_bits = body[index].ty.bits();
            is_exact &= scale > 0 && index_bits <= pointer_bits;
            let index = if index_bits < pointer_bits {
                is_exact &= flags.contains(Flags::INBOUNDS);
                self.exact(index, Reading::Signed)?
            } else {
                let is_signed = reading != Reading::Wrapping && !is_unsigned;
                let index = self.derive(index, if is_signed { Reading::Signed } else { reading })?;
                is_exact &= index.is_exact;
                index.affine
            };
            affine = affine.plus_multiple(&index, scale)?;
        }
        Some(Derived { affine, is_exact })
    }
}
