//! Parses floating-point literals, as LLVM spelled them up to version 22 and as it does since.

use super::Parser;
use super::cursor::Cursor;
use super::rounding::{Format, Rational};
use crate::{Error, Kind, Op, Result, Span, Type, Value, fail, refuse};

const DOUBLE_FRACTION_BITS: u32 = 52;
const DOUBLE_BIAS: i32 = 1023;
/// The exponent of infinities and NaNs.
const DOUBLE_MAX_EXPONENT: i32 = 0x7ff;

impl Parser<'_, '_> {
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

        let op = match literal {
            [b'f', b'0', b'x', digits @ ..] => self.bit_pattern(digits, ty, start)?,
            [b'0', b'x', digits @ ..] if !digits.contains(&b'.') => self.older_bit_pattern(digits, ty, start)?,
            [b'+' | b'-', b'a'..=b'z', ..] => self.infinity_or_nan(literal, ty, start)?,
            _ => self.finite(literal, ty, start)?,
        };
        Ok(self.body.constant(op, ty, start.offset()))
    }

    fn with_bits(&mut self, bits: u128, ty: Type) -> Op {
        if ty.bits() <= 64 {
            return Op::Float(bits as u64);
        }
        Op::Words(Span::append(&mut self.body.words, [bits as u64, (bits >> 64) as u64]))
    }

    /// What follows `f0x`, which is all the bits of the type.
    fn bit_pattern(&mut self, digits: &[u8], ty: Type, start: Cursor) -> Result<Op> {
        match parse_hex(digits) {
            Some(bits) if 4 * digits.len() == ty.bits() as usize => Ok(self.with_bits(bits, ty)),
            _ => Err(self.malformed_float(ty, start)),
        }
    }

    /// What follows `0x`. A letter names the format, and without one the literal is a double, whatever its type.
    fn older_bit_pattern(&mut self, digits: &[u8], ty: Type, start: Cursor) -> Result<Op> {
        match (digits, ty.kind()) {
            ([] | [b'H' | b'R' | b'K' | b'L' | b'M'], _) => Err(self.malformed_float(ty, start)),
            ([b'H', digits @ ..], Kind::Half) | ([b'R', digits @ ..], Kind::BFloat) => {
                let bits = self.hex_word(digits, ty, start)?;
                if bits > u16::MAX.into() {
                    return Err(self.too_many_digits(ty, start.offset()));
                }
                Ok(Op::Float(bits))
            }
            ([b'K', digits @ ..], Kind::X86Fp80)
            | ([b'L', digits @ ..], Kind::Fp128)
            | ([b'M', digits @ ..], Kind::PpcFp128) => self.wide_float(digits, ty, start),
            _ if ty.bits() > 64 => Err(self.malformed_float(ty, start)),
            _ => self.convert_double(self.hex_word(digits, ty, start)?, ty, start.offset()),
        }
    }

    /// A sign, and `inf`, `qnan`, or `nan` or `snan` with a payload in parentheses.
    fn infinity_or_nan(&mut self, literal: &[u8], ty: Type, start: Cursor) -> Result<Op> {
        let format = Format::of(ty);
        let quiet = format.quiet_bit();
        let fraction = match &literal[1..] {
            b"inf" => Some(0),
            b"qnan" => Some(quiet),
            word @ (b"nan" | b"snan") => {
                let payload = self.parenthesized(|this| Ok(this.cursor.word()))?;
                match payload.strip_prefix(b"0x").and_then(parse_hex).filter(|&payload| payload < quiet) {
                    Some(payload) if word == b"nan" => Some(quiet | payload),
                    // That would be an infinity.
                    Some(0) => Some(quiet >> 1),
                    payload => payload,
                }
            }
            _ => None,
        };
        let Some(fraction) = fraction else { return Err(self.malformed_float(ty, start)) };
        Ok(self.with_bits(format.special(literal[0] == b'-', fraction), ty))
    }

    /// A decimal number, or a hexadecimal one as C writes it. It is rounded to the nearest value of its type.
    fn finite(&mut self, literal: &[u8], ty: Type, start: Cursor) -> Result<Op> {
        let text = str::from_utf8(literal).expect("it is ASCII");
        if ty == Type::DOUBLE
            && text.contains('.')
            && let Ok(double) = text.parse::<f64>()
            && double.is_finite()
        {
            return Ok(Op::Float(double.to_bits()));
        }
        let Some(number) = Rational::parse(text) else { return Err(self.malformed_float(ty, start)) };
        let name = self.module.types.display(ty);
        match Format::of(ty).round(&number) {
            Some(rounded) if ty == Type::PPC_FP128 && !rounded.is_exact => {
                refuse!(start.offset(), "a literal of type {name} in digits that no double holds")
            }
            Some(rounded) => Ok(self.with_bits(rounded.bits, ty)),
            None => fail!(start.offset(), "this number is out of the range of {name}"),
        }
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

fn parse_hex(digits: &[u8]) -> Option<u128> {
    if !digits.iter().all(u8::is_ascii_hexdigit) {
        return None;
    }
    u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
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
