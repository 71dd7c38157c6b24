//! Reads integer and floating-point literals.

use super::Parser;
use crate::{Error, Kind, Op, Result, Span, Type, Value, fail};

impl Parser<'_, '_> {
    /// As in LLVM, a literal is cut to its type, since front ends write narrow constants from 64-bit variables. One that
    /// fits neither its type nor 64 bits is an error.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type) -> Result<Value> {
        let (at, is_negative) = (self.cursor.offset(), self.cursor.peek() == b'-');
        let sign = usize::from(is_negative);
        match self.cursor.peek_digits(sign) {
            Some((magnitude, length)) if !super::cursor::is_in_word(self.cursor.ahead(sign + length)) => {
                self.cursor.advance(sign + length);
                Ok(self.body.int(ty, if is_negative { -(magnitude as i64) } else { magnitude as i64 }, at))
            }
            _ => self.long_integer(ty),
        }
    }

    fn long_integer(&mut self, ty: Type) -> Result<Value> {
        let (start, word) = (self.cursor, self.cursor.word());
        let (digits, radix) = match word {
            [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
            _ => (word.strip_prefix(b"-").unwrap_or(word), 10),
        };
        let mut words = vec![0u64; ty.bits().div_ceil(64) as usize];
        if digits.is_empty() {
            return Err(start.expected("an integer"));
        }
        for &digit in digits {
            let mut carry = u128::from(char::from(digit).to_digit(radix).ok_or_else(|| start.expected("an integer"))?);
            for word in &mut words {
                carry += u128::from(*word) * u128::from(radix);
                (*word, carry) = (carry as u64, carry >> 64);
            }
            if carry != 0 || ty.bits() > 64 && words[words.len() - 1].leading_zeros() < ty.bits().wrapping_neg() % 64 {
                return Err(self.too_many_digits(ty, start.offset()));
            }
        }
        if word[0] == b'-' {
            let mut carry = true;
            words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
        }
        // `s0x` takes the highest bit that is set for the sign.
        if let (b's', Some(top)) = (word[0], words.iter().rposition(|&word| word != 0)) {
            words[top] |= u64::MAX << words[top].ilog2();
            words[top + 1..].fill(u64::MAX);
        }
        Ok(self.body.wide_int(ty, words, start.offset()))
    }

    #[cold]
    fn too_many_digits(&self, ty: Type, at: u32) -> Error {
        Error::new(at, format!("this literal has too many digits for {}", self.module.types.display(ty)))
    }

    pub(super) fn float(&mut self, ty: Type) -> Result<Value> {
        let (start, at) = (self.cursor, self.cursor.offset());
        let is_in_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let literal = &start.rest()[..start.rest().iter().take_while(is_in_literal).count()];
        self.cursor.advance(literal.len());
        let malformed = || start.expected(format_args!("a literal of type {}", self.module.types.display(ty)));
        let hex = |digits: &[u8]| {
            digits.iter().try_fold(0u64, |sum, &digit| {
                let digit = char::from(digit).to_digit(16).ok_or_else(malformed)?;
                Ok(sum.checked_mul(16).ok_or_else(|| self.too_many_digits(ty, at))? | u64::from(digit))
            })
        };
        let double = match (literal.strip_prefix(b"0x"), ty.kind()) {
            (Some([] | [b'H' | b'R' | b'K' | b'L' | b'M']), _) => return Err(malformed()),
            (Some([b'H', digits @ ..]), Kind::Half) | (Some([b'R', digits @ ..]), Kind::BFloat) => {
                let bits = u16::try_from(hex(digits)?).map_err(|_| self.too_many_digits(ty, at))?;
                return Ok(self.body.constant(Op::Float(bits.into()), ty, at));
            }
            (Some([b'K', digits @ ..]), Kind::X86Fp80)
            | (Some([b'L', digits @ ..]), Kind::Fp128)
            | (Some([b'M', digits @ ..]), Kind::PpcFp128) => {
                // A digit's place counts from the left here, so even a leading zero is one too many.
                if 4 * digits.len() > ty.bits() as usize {
                    return Err(self.too_many_digits(ty, at));
                }
                // The x87's exponent comes first. The 128-bit formats start with their low word, if they give it whole.
                let (low, high) = if ty == Type::X86_FP80 {
                    let (exponent, significand) = digits.split_at(digits.len().min(4));
                    (significand, exponent)
                } else {
                    digits.split_at_checked(16).unwrap_or((&[], digits))
                };
                let words = [hex(low)?, hex(high)?];
                let words = Span::append(&mut self.body.words, words);
                return Ok(self.body.constant(Op::Words(words), ty, at));
            }
            _ if ty.bits() > 64 => return Err(malformed()),
            (Some(digits), _) => hex(digits)?,
            (None, _) if !literal.contains(&b'.') => return Err(malformed()),
            (None, _) => String::from_utf8_lossy(literal).parse::<f64>().map_err(|_| malformed())?.to_bits(),
        };
        let narrowed = match ty.kind() {
            Kind::Half => narrow(double, 5, 10),
            Kind::BFloat => narrow(double, 8, 7),
            Kind::Float => narrow(double, 8, 23),
            _ => Some(double),
        };
        let Some(bits) = narrowed else {
            fail!(at, "{} cannot hold this number exactly", self.module.types.display(ty))
        };
        Ok(self.body.constant(Op::Float(bits), ty, at))
    }
}

/// A double's bits in a narrower format, if nothing is lost. A NaN keeps its payload, and stays signalling.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i32, double & ((1 << 52) - 1));
    let (top, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
    let (exponent, fraction, dropped) = match exponent - 1023 + top / 2 {
        _ if double << 1 == 0 => (0, 0, 0),
        _ if exponent == 0x7ff => (top, fraction, dropped),
        biased if biased >= top => return None,
        biased if biased > 0 => (biased, fraction, dropped),
        biased => (0, fraction | 1 << 52, dropped + (1 - biased) as u32),
    };
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (fraction.trailing_zeros() >= dropped).then(|| sign | (exponent as u64) << fraction_bits | fraction >> dropped)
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
