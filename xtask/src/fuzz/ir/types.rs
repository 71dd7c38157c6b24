//! Random types and constants.

use std::fmt;

use dagr_prove::interesting;
use fastrand::Rng;

use super::{MEMORY_BYTES, Writer, list};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Int(u32),
    Float(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub lane: Lane,
    /// A scalar has none.
    pub lanes: Option<u32>,
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

impl Lane {
    pub fn bits(self) -> u32 {
        let (Self::Int(bits) | Self::Float(bits)) = self;
        bits
    }

    /// The nearest lane that has at most 64 bits, and that needs no libcall of a 32-bit target's that libgcc lacks.
    pub fn narrowed(self) -> Self {
        match self {
            Self::Int(bits) => Self::Int(bits.min(64)),
            Self::Float(bits) => Self::Float(bits.clamp(32, 64)),
        }
    }

    /// The width of a float's fraction, and the bias of its exponent.
    pub fn format(self) -> (u32, u32) {
        match self.bits() {
            16 => (10, 15),
            32 => (23, 127),
            64 => (52, 1023),
            _ => (112, 16383),
        }
    }

    /// The constant with these bits.
    fn literal(self, pattern: u128) -> String {
        let unused = 128u32.saturating_sub(self.bits());
        let number = (pattern << unused) as i128 >> unused;
        match self {
            Self::Int(_) => number.to_string(),
            Self::Float(bits) => format!("bitcast (i{bits} {number} to {self})"),
        }
    }

    /// Draws the bits of a constant.
    fn pattern(self, rng: &mut Rng) -> u128 {
        match self {
            Self::Float(_) if rng.u8(..5) != 0 => self.ordinary_float(rng),
            Self::Float(_) if rng.bool() => self.zero_or_infinity(rng),
            _ => interesting(rng, self.bits().min(128)),
        }
    }

    /// Most floats are near one, and many have few digits, so that they meet each other and the ties in rounding.
    fn ordinary_float(self, rng: &mut Rng) -> u128 {
        let (fraction_bits, bias) = self.format();
        let exponent_range = if rng.u8(..4) == 0 { 68.min(bias) } else { 8 };
        let exponent = bias - 3 + rng.u32(..exponent_range);
        let digits = [0, 1, 3, fraction_bits][rng.usize(..4)];
        let is_negative = rng.bool();
        let fraction = rng.u128(..1 << digits) << (fraction_bits - digits);
        self.float(is_negative, exponent, fraction)
    }

    fn zero_or_infinity(self, rng: &mut Rng) -> u128 {
        let (_, bias) = self.format();
        let is_negative = rng.bool();
        let exponent = if rng.bool() { 2 * bias + 1 } else { 0 };
        self.float(is_negative, exponent, 0)
    }

    /// Assembles a float from its fields.
    fn float(self, is_negative: bool, biased_exponent: u32, fraction: u128) -> u128 {
        let (fraction_bits, _) = self.format();
        let sign = if is_negative { 1 << (self.bits() - 1) } else { 0 };
        sign | u128::from(biased_exponent) << fraction_bits | fraction
    }

    fn random(rng: &mut Rng, is_odd: bool) -> Self {
        match rng.u8(..10) {
            0..5 if is_odd => Self::Int([1, 128, rng.u32(2..34), rng.u32(2..66), rng.u32(65..260)][rng.usize(..5)]),
            5 if is_odd => Self::Float([16, 128][rng.usize(..2)]),
            0..8 => Self::Int(8 << rng.u32(..4)),
            _ => Self::Float(32 << rng.u32(..2)),
        }
    }
}

impl Type {
    pub const fn int(bits: u32) -> Self {
        Self { lane: Lane::Int(bits), lanes: None }
    }

    pub fn count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn bits(self) -> u32 {
        self.count() * self.lane.bits()
    }

    pub fn is_float(self) -> bool {
        matches!(self.lane, Lane::Float(_))
    }

    pub fn scalar(self) -> Self {
        Self { lanes: None, ..self }
    }

    /// The type with as many lanes, which are integers of this width.
    pub fn of_ints(self, bits: u32) -> Self {
        Self { lane: Lane::Int(bits), ..self }
    }

    pub fn fits_memory(self) -> bool {
        self.bits() <= 8 * MEMORY_BYTES / 2
    }

    /// A few types. Plain ones are those that a C ABI has, and integers of any width.
    pub fn palette(rng: &mut Rng, is_plain: bool) -> Vec<Self> {
        let is_odd = rng.bool();
        let has_vectors = rng.bool();
        let mut lanes = 2 << rng.u32(..4);
        let random = |_| {
            let lane = Lane::random(rng, is_odd);
            if !has_vectors || rng.u8(..3) == 0 || lane.bits() > 128 {
                return Self {
                    lane: if is_plain && lane == Lane::Float(16) { Lane::Float(32) } else { lane },
                    lanes: None,
                };
            }
            if is_plain {
                let lane = Lane::random(rng, false);
                return Self { lane, lanes: Some(128 / lane.bits()) };
            }
            if rng.u8(..3) == 0 {
                lanes = if rng.bool() { 1 << rng.u32(..7) } else { rng.u32(1..20) };
            }
            let count = lanes.min(if lane.bits() > 64 { 3 } else { 768 / lane.bits() });
            // llc scrambles lanes of an odd width if their number is even and no power of two.
            let is_safe = !is_odd || count.is_power_of_two();
            Self { lane, lanes: Some(if is_safe { count } else { (count - 1) | 1 }) }
        };
        (0..5).map(random).collect()
    }

    /// A few of the types that most code has.
    pub fn scalar_palette(rng: &mut Rng) -> Vec<Self> {
        (0..3).map(|_| Self { lane: Lane::random(rng, false), lanes: None }).collect()
    }

    /// The constant with these bits in each lane.
    pub fn splat(self, pattern: u128) -> Value {
        self.constant(|| pattern)
    }

    pub fn constant(self, mut pattern: impl FnMut() -> u128) -> Value {
        let lane = self.lane;
        let mut literal = || lane.literal(pattern());
        let name = match self.lanes {
            None => literal(),
            Some(lanes) => format!("<{}>", list((0..lanes).map(|_| format!("{lane} {}", literal())))),
        };
        Value { ty: self, name }
    }
}

impl Writer<'_> {
    pub(super) fn constant(&mut self, ty: Type) -> Value {
        if self.one_in(3) { ty.constant(|| ty.lane.pattern(self.rng)) } else { ty.splat(ty.lane.pattern(self.rng)) }
    }
}

/// Random bytes, between runs of the values at which operations tend to go wrong.
pub fn noise(rng: &mut Rng, size: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < size as usize {
        let lane = Lane::random(rng, false);
        let is_random = rng.bool();
        for _ in 0..128 / lane.bits() {
            let pattern = if is_random { rng.u128(..) } else { lane.pattern(rng) };
            bytes.extend(&pattern.to_le_bytes()[..lane.bits() as usize / 8]);
        }
    }
    bytes
}

/// The constant array of these bytes.
pub fn string(bytes: &[u8]) -> String {
    format!("c\"{}\"", String::from_iter(bytes.iter().map(|byte| format!("\\{byte:02x}"))))
}

impl fmt::Display for Lane {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(16) => out.write_str("half"),
            Self::Float(32) => out.write_str("float"),
            Self::Float(64) => out.write_str("double"),
            Self::Float(_) => out.write_str("fp128"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(out, "<{lanes} x {}>", self.lane),
            None => self.lane.fmt(out),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.name)
    }
}
