//! Parses integer and floating-point literals.

use super::Parser;
use super::cursor::{Cursor, is_in_word};
use crate::{Error, Kind, Op, Result, Span, Type, Value, fail};

const DOUBLE_FRACTION_BITS: u32 = 52;
const DOUBLE_BIAS: i32 = 1023;
/// The exponent of infinities and NaNs.
const DOUBLE_MAX_EXPONENT: i32 = 0x7ff;

impl Parser<'_, '_> {
    /// As in LLVM, a literal is truncated to its type, since front ends write narrow constants from 64-bit variables.
    /// One that fits neither its type nor 64 bits is an error.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        let is_negative = self.cursor.peek() == b'-';
        let sign_length = if is_negative { 1 } else { 0 };
        match self.cursor.peek_digits(sign_length) {
            Some((magnitude, length)) if !is_in_word(self.cursor.ahead(sign_length + length)) => {
                self.cursor.advance(sign_length + length);
                let number = if is_negative { -(magnitude as i64) } else { magnitude as i64 };
                Ok(self.body.int(ty, number, at))
            }
            _ => self.long_integer(ty),
        }
    }

    /// A literal that is hexadecimal, or may not fit an `i64`.
    fn long_integer(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor;
        let literal = self.cursor.word();
        let (digits, radix) = match literal {
            [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
            _ => (literal.strip_prefix(b"-").unwrap_or(literal), 10),
        };
        if digits.is_empty() {
            return Err(start.expected("an integer"));
        }
        let mut words = vec![0u64; ty.bits().div_ceil(64) as usize];
        let unused_bits = 64 * words.len() as u32 - ty.bits();
        for &digit in digits {
            let digit = char::from(digit).to_digit(radix).ok_or_else(|| start.expected("an integer"))?;
            let carry = multiply_add(&mut words, radix, digit);
            let exceeds_type = words[words.len() - 1].leading_zeros() < unused_bits;
            if carry != 0 || ty.bits() > 64 && exceeds_type {
                return Err(self.too_many_digits(ty, start.offset()));
            }
        }
        match literal[0] {
            b'-' => negate(&mut words),
            b's' => extend_highest_set_bit(&mut words),
            _ => {}
        }
        Ok(self.body.wide_int(ty, words, start.offset()))
    }

    #[cold]
    fn too_many_digits(&self, ty: Type, at: u32) -> Error {
        Error::new(at, format!("this literal has too many digits for {}", self.module.types.display(ty)))
    }

    #[cold]
    fn malformed_float(&self, ty: Type, start: Cursor) -> Error {
        start.expected(format_args!("a literal of type {}", self.module.types.display(ty)))
    }

    pub(super) fn float(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor;
        let is_in_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let length = start.rest().iter().take_while(is_in_literal).count();
        let literal = &start.rest()[..length];
        self.cursor.advance(length);

        // After `0x`, a letter names the format. Without one the literal is a double, whatever its type.
        let op = match (literal.strip_prefix(b"0x"), ty.kind()) {
            (Some([] | [b'H' | b'R' | b'K' | b'L' | b'M']), _) => return Err(self.malformed_float(ty, start)),
            (Some([b'H', digits @ ..]), Kind::Half) | (Some([b'R', digits @ ..]), Kind::BFloat) => {
                let bits = self.hex_word(digits, ty, start)?;
                if bits > u16::MAX.into() {
                    return Err(self.too_many_digits(ty, start.offset()));
                }
                Op::Float(bits)
            }
            (Some([b'K', digits @ ..]), Kind::X86Fp80)
            | (Some([b'L', digits @ ..]), Kind::Fp128)
            | (Some([b'M', digits @ ..]), Kind::PpcFp128) => self.wide_float(digits, ty, start)?,
            _ if ty.bits() > 64 => return Err(self.malformed_float(ty, start)),
            (Some(digits), _) => self.convert_double(self.hex_word(digits, ty, start)?, ty, start.offset())?,
            (None, _) => match String::from_utf8_lossy(literal).parse::<f64>() {
                Ok(double) if literal.contains(&b'.') => self.convert_double(double.to_bits(), ty, start.offset())?,
                _ => return Err(self.malformed_float(ty, start)),
            },
        };
        Ok(self.body.constant(op, ty, start.offset()))
    }

    /// The value of some digits of the literal at `start`.
    fn hex_word(&self, digits: &[u8], ty: Type, start: Cursor) -> Result<u64> {
        let mut word = 0u64;
        for &digit in digits {
            let Some(digit) = char::from(digit).to_digit(16) else { return Err(self.malformed_float(ty, start)) };
            let Some(shifted) = word.checked_mul(16) else { return Err(self.too_many_digits(ty, start.offset())) };
            word = shifted | u64::from(digit);
        }
        Ok(word)
    }

    /// A float of more than 64 bits.
    fn wide_float(&mut self, digits: &[u8], ty: Type, start: Cursor) -> Result<Op> {
        const EXPONENT_DIGITS: usize = 4;
        const WORD_DIGITS: usize = 16;
        // A digit's place counts from the left here, so even a leading zero is one too many.
        if 4 * digits.len() > ty.bits() as usize {
            return Err(self.too_many_digits(ty, start.offset()));
        }
        // `x86_fp80` starts with its exponent. The 128-bit formats start with their low word, if they give it whole.
        let (low, high) = if ty == Type::X86_FP80 {
            let (exponent, significand) = digits.split_at(digits.len().min(EXPONENT_DIGITS));
            (significand, exponent)
        } else {
            digits.split_at_checked(WORD_DIGITS).unwrap_or((&[], digits))
        };
        let words = [self.hex_word(low, ty, start)?, self.hex_word(high, ty, start)?];
        Ok(Op::Words(Span::append(&mut self.body.words, words)))
    }

    /// The constant of type `ty` that is equal to the double with these bits.
    fn convert_double(&self, double: u64, ty: Type, at: u32) -> Result<Op> {
        let narrowed = match ty.kind() {
            Kind::Half => narrow(double, 5, 10),
            Kind::BFloat => narrow(double, 8, 7),
            Kind::Float => narrow(double, 8, 23),
            _ => Some(double),
        };
        let Some(bits) = narrowed else {
            fail!(at, "{} cannot hold this number exactly", self.module.types.display(ty))
        };
        Ok(Op::Float(bits))
    }
}

/// Multiplies a number by `factor`, adds `addend`, and returns the carry out of its highest word.
fn multiply_add(words: &mut [u64], factor: u32, addend: u32) -> u64 {
    let mut carry = u64::from(addend);
    for word in words {
        let sum = u128::from(*word) * u128::from(factor) + u128::from(carry);
        *word = sum as u64;
        carry = (sum >> 64) as u64;
    }
    carry
}

fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// `s0x` takes the highest bit that is set for the sign.
fn extend_highest_set_bit(words: &mut [u64]) {
    if let Some(top) = words.iter().rposition(|&word| word != 0) {
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
}

/// A double's bits in a narrower format, if nothing is lost. A NaN keeps its payload, and stays signalling.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    const IMPLICIT_ONE: u64 = 1 << DOUBLE_FRACTION_BITS;
    let sign = (double >> 63) << (exponent_bits + fraction_bits);
    let double_exponent = (double >> DOUBLE_FRACTION_BITS) as i32 & DOUBLE_MAX_EXPONENT;
    let mut fraction = double & (IMPLICIT_ONE - 1);
    if double_exponent == 0 && fraction == 0 {
        return Some(sign);
    }

    let max_exponent = (1 << exponent_bits) - 1;
    let bias = max_exponent / 2;
    let mut exponent = double_exponent - DOUBLE_BIAS + bias;
    let mut dropped_bits = DOUBLE_FRACTION_BITS - fraction_bits;
    if double_exponent == DOUBLE_MAX_EXPONENT {
        exponent = max_exponent;
    } else if exponent >= max_exponent {
        return None;
    } else if exponent <= 0 {
        // The result is subnormal.
        fraction |= IMPLICIT_ONE;
        dropped_bits += (1 - exponent) as u32;
        exponent = 0;
    }
    if fraction.trailing_zeros() < dropped_bits {
        return None;
    }
    Some(sign | (exponent as u64) << fraction_bits | fraction >> dropped_bits)
}

#[cfg(test)]
mod tests {
    use super::narrow;

    #[test]
    fn narrows_exactly_or_not_at_all() {
        for float in [0.0, -0.0, 1.5, f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1), f32::NEG_INFINITY] {
            assert_eq!(narrow(f64::from(float).to_bits(), 8, 23), Some(float.to_bits().into()));
        }
        assert_eq!(narrow(0x7ff4_0000_0000_0000, 8, 23), Some(0x7fa0_0000));
        for double in [0.1, 1e39, 1e-46, f64::from_bits(1)] {
            assert_eq!(narrow(double.to_bits(), 8, 23), None);
        }
    }
}
