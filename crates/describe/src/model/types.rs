//! The types of values.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    Int(u32),
    Float(u32),
    /// A formula sees one of its lanes. `v128` and `v256` are whole registers, with lanes of 128 bits.
    Vector {
        is_float: bool,
        lane: u32,
        count: u32,
    },
}

impl Ty {
    pub const V128: Self = Self::Int(128).filling(128);

    /// The types that nodes have, in the order of the compiler's `Ty`.
    pub fn simple() -> impl Iterator<Item = Self> + Clone {
        use Ty::*;
        let lanes = [Int(8), Int(16), Int(32), Int(64), Float(32), Float(64)];
        let vectors = [128, 256]
            .into_iter()
            .flat_map(move |size| [Int(128)].into_iter().chain(lanes).map(move |lane| lane.filling(size)));
        [Void, Int(1)].into_iter().chain(lanes).chain(vectors)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "i1" | "i8" | "i16" | "i32" | "i64" => Self::Int(name[1..].parse().ok()?),
            "f32" | "f64" => Self::Float(name[1..].parse().ok()?),
            "v128" | "v256" => Self::Int(128).filling(name[1..].parse().ok()?),
            _ => {
                let (lane, count) = name.split_once('x')?;
                let lane = Self::named(lane)?;
                lane.filling(lane.bits() * count.parse::<u32>().ok()?)
            }
        })
    }

    /// The vector of this many bits that has this type's lanes.
    pub const fn filling(self, size: u32) -> Self {
        Self::Vector { is_float: self.is_float(), lane: self.bits(), count: size / self.bits() }
    }

    /// Of a scalar, or of one lane.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Int(bits) | Self::Float(bits) | Self::Vector { lane: bits, .. } => bits,
        }
    }

    pub fn count(self) -> u32 {
        if let Self::Vector { count, .. } = self { count } else { 1 }
    }

    /// The bits of all its lanes.
    pub fn size(self) -> u32 {
        self.bits() * self.count()
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector { .. })
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::Vector { is_float: true, .. })
    }

    pub fn lane(self) -> Self {
        if self.is_float() { Self::Float(self.bits()) } else { Self::Int(self.bits()) }
    }

    pub(crate) fn int(self) -> Self {
        if self.is_vector() { Self::Int(self.bits()).filling(self.size()) } else { Self::Int(self.bits()) }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::Float(bits) => write!(out, "f{bits}"),
            Self::Vector { lane: 128, .. } => write!(out, "v{}", self.size()),
            Self::Vector { count, .. } => write!(out, "{}x{count}", self.lane()),
        }
    }
}
