//! Rounds a number that is written in digits to any binary format of floats, to nearest with ties to even.

use num_bigint::BigUint;

use crate::{Kind, Type};

/// No format tells apart numbers with more digits, or has room for a larger exponent.
const MAX_DIGITS: usize = 12_000;
const MAX_EXPONENT: u64 = 70_000;

pub(super) struct Rational {
    is_negative: bool,
    numerator: BigUint,
    denominator: BigUint,
}

impl Rational {
    /// From `-1.5e3` or `0x1.8p3`. The point must be there.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        // A hexadecimal digit is four powers of the exponent's base.
        let (radix, base, powers_per_digit, (digits, exponent)) = match unsigned.strip_prefix("0x") {
            Some(rest) => (16, 2u8, 4, rest.split_once(['p', 'P'])?),
            None => (10, 10, 1, unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"))),
        };
        let (whole, fraction) = digits.split_once('.')?;
        if digits.len() > MAX_DIGITS || whole.starts_with('+') {
            return None;
        }
        let mut numerator = BigUint::parse_bytes([whole, fraction].concat().as_bytes(), radix)?;
        let mut denominator = BigUint::from(1u8);
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - powers_per_digit * fraction.len() as i64;
        let scale = BigUint::from(base).pow(exponent.unsigned_abs().min(MAX_EXPONENT) as u32);
        if exponent < 0 {
            denominator = scale;
        } else {
            numerator *= scale;
        }
        Some(Self { is_negative: text.starts_with('-'), numerator, denominator })
    }

    /// The numerator and the denominator of its magnitude in units of `2^exponent`.
    fn in_units_of(&self, exponent: i64) -> (BigUint, BigUint) {
        (&self.numerator << (-exponent).max(0), &self.denominator << exponent.max(0))
    }

    /// The exponent of its highest bit. It is not zero.
    fn log2(&self) -> i64 {
        let estimate = self.numerator.bits() as i64 - self.denominator.bits() as i64;
        let (numerator, denominator) = self.in_units_of(estimate);
        if numerator < denominator { estimate - 1 } else { estimate }
    }
}

pub(super) struct Rounded {
    pub bits: u128,
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    /// The x87 stores the bit before the point.
    has_integer_bit: bool,
}

impl Format {
    /// For `ppc_fp128`, that of its first double.
    pub fn of(ty: Type) -> Self {
        let (exponent_bits, fraction_bits) = match ty.kind() {
            Kind::Half => (5, 10),
            Kind::BFloat => (8, 7),
            Kind::Float => (8, 23),
            Kind::X86Fp80 => (15, 63),
            Kind::Fp128 => (15, 112),
            _ => (11, 52),
        };
        Self { exponent_bits, fraction_bits, has_integer_bit: ty == Type::X86_FP80 }
    }

    pub fn quiet_bit(self) -> u128 {
        1 << (self.fraction_bits - 1)
    }

    fn special_exponent(self) -> u128 {
        (1 << self.exponent_bits) - 1
    }

    fn pack(self, is_negative: bool, exponent: u128, fraction: u128) -> u128 {
        let mut high = u128::from(is_negative) << self.exponent_bits | exponent;
        if self.has_integer_bit {
            high = high << 1 | u128::from(exponent != 0);
        }
        high << self.fraction_bits | fraction
    }

    /// An infinity or a NaN.
    pub fn special(self, is_negative: bool, fraction: u128) -> u128 {
        self.pack(is_negative, self.special_exponent(), fraction)
    }

    /// `None` if it would become an infinity, or zero without being that.
    pub fn round(self, number: &Rational) -> Option<Rounded> {
        if number.numerator == BigUint::ZERO {
            return Some(Rounded { bits: self.pack(number.is_negative, 0, 0), is_exact: true });
        }
        let least_exponent = 1 - (self.special_exponent() / 2) as i64;
        let exponent = number.log2().max(least_exponent);
        let (numerator, denominator) = number.in_units_of(exponent - i64::from(self.fraction_bits));
        let mut significand = u128::try_from(&numerator / &denominator).expect("it has the format's precision");
        let twice_remainder: BigUint = (numerator % &denominator) << 1;
        if twice_remainder > denominator || twice_remainder == denominator && significand % 2 == 1 {
            significand += 1;
        }
        // The bit before the point adds one to the exponent's field, and so does a carry out of the rounding.
        let field = (exponent - least_exponent) as u128 + (significand >> self.fraction_bits);
        if significand == 0 || field >= self.special_exponent() {
            return None;
        }
        let bits = self.pack(number.is_negative, field, significand % (1 << self.fraction_bits));
        Some(Rounded { bits, is_exact: twice_remainder == BigUint::ZERO })
    }
}

#[cfg(test)]
mod tests {
    use super::{Format, Rational};
    use crate::Type;

    fn bits(text: &str, ty: Type) -> Option<u128> {
        Format::of(ty).round(&Rational::parse(text)?).map(|rounded| rounded.bits)
    }

    #[test]
    fn rounds_as_the_standard_library_does() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..20_000 {
            let text = format!("-{}.{}e{}", rng.u8(1..), rng.u32(..), rng.i32(-50..40));
            let float: f32 = text.parse().unwrap();
            let expected = if float.is_finite() && float != 0.0 { Some(float.to_bits().into()) } else { None };
            assert_eq!(bits(&text, Type::FLOAT), expected, "{text}");
        }
    }

    #[test]
    fn ties_go_to_even_in_every_format() {
        assert_eq!(bits("0x1.000001p0", Type::FLOAT), Some(0x3f80_0000));
        assert_eq!(bits("0x1.000003p0", Type::FLOAT), Some(0x3f80_0002));
        assert_eq!(bits("0x1.ffffffp0", Type::FLOAT), Some(0x4000_0000));
        assert_eq!(bits("2049.0", Type::HALF), Some(0x6800));
        assert_eq!(bits("0.1", Type::X86_FP80), Some(0x3ffb_cccc_cccc_cccc_cccd));
        assert_eq!(bits("0.1", Type::FP128), Some(0x3ffb_9999_9999_9999_9999_9999_9999_999a));
    }
}
