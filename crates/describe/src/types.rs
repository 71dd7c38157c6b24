//! Machine value types: the scalars and vectors that nodes and registers hold.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Int(u32),
    Float(u32),
    /// A formula sees one lane of a vector. `v128`, `v256` and `v512` are untyped registers, whose lanes have 128 bits.
    /// A vector of `i1` is in a mask register.
    Vector {
        is_float: bool,
        lane_bits: u32,
        count: u32,
    },
}

impl Ty {
    pub const V128: Self = Self::Int(128).vector_of_size(128);
    const SHORT_MASK: Self = Self::Int(1).vector_of_size(16);
    const LONG_MASK: Self = Self::Int(1).vector_of_size(64);

    /// Lists the types that nodes can have, in the order of the code generator's own `Ty`.
    pub fn all() -> Vec<Self> {
        let scalars = [Self::Int(8), Self::Int(16), Self::Int(32), Self::Int(64), Self::Float(32), Self::Float(64)];
        let mut types = vec![Self::Void, Self::Int(1)];
        types.extend(scalars);
        for size in [128, 256, 512] {
            types.push(Self::V128.vector_of_size(size));
            types.extend(scalars.map(|lane| lane.vector_of_size(size)));
        }
        types.extend([Self::SHORT_MASK, Self::LONG_MASK]);
        types
    }

    /// Parses a name such as `i32`, `f64x2` or `v128`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "i1" | "i8" | "i16" | "i32" | "i64" => Self::Int(name[1..].parse().ok()?),
            "f32" | "f64" => Self::Float(name[1..].parse().ok()?),
            "v128" | "v256" | "v512" => Self::V128.vector_of_size(name[1..].parse().ok()?),
            _ => {
                let (lane, count) = name.split_once('x')?;
                let lane = Self::named(lane)?;
                let count: u32 = count.parse().ok()?;
                lane.vector_of_size(lane.bits() * count)
            }
        })
    }

    /// The vector that has this type's lanes, and `size` bits in all.
    pub const fn vector_of_size(self, size: u32) -> Self {
        Self::Vector { is_float: self.is_float(), lane_bits: self.bits(), count: size / self.bits() }
    }

    /// The width of a scalar, or of one lane of a vector.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Int(bits) | Self::Float(bits) | Self::Vector { lane_bits: bits, .. } => bits,
        }
    }

    /// The number of lanes, which is one for a scalar.
    pub fn count(self) -> u32 {
        if let Self::Vector { count, .. } = self { count } else { 1 }
    }

    /// The width of all lanes together, in bits.
    pub fn size(self) -> u32 {
        self.bits() * self.count()
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector { .. })
    }

    pub fn is_mask(self) -> bool {
        self.is_vector() && self.bits() == 1
    }

    /// The shortest type of mask that has a lane for each of this type's.
    pub(crate) fn mask(self) -> Self {
        if self.count() <= Self::SHORT_MASK.count() { Self::SHORT_MASK } else { Self::LONG_MASK }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::Vector { is_float: true, .. })
    }

    pub fn lane(self) -> Self {
        if self.is_float() { Self::Float(self.bits()) } else { Self::Int(self.bits()) }
    }

    /// The integer type of the same shape.
    pub(crate) fn to_int(self) -> Self {
        let lane = Self::Int(self.bits());
        if self.is_vector() { lane.vector_of_size(self.size()) } else { lane }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(bits) => write!(out, "f{bits}"),
            Self::Vector { lane_bits: 128, .. } => write!(out, "v{}", self.size()),
            Self::Vector { count, .. } => write!(out, "{}x{count}", self.lane()),
        }
    }
}
