//! Parses integer literals.

use super::Parser;
use super::cursor::is_in_word;
use crate::{Error, Result, Type, Value};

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
    pub(super) fn too_many_digits(&self, ty: Type, at: u32) -> Error {
        Error::new(at, format!("this literal has too many digits for {}", self.module.types.display(ty)))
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
