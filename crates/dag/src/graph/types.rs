//! The value types of nodes, which are the legal types: each fits in a register.

/// A type that fits in a register. The bits above it in the register are arbitrary.
///
/// `V128` and `V256` are whole registers, as they are loaded, shuffled and passed. Arithmetic has types with lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[rustfmt::skip]
pub enum Ty {
    VOID, I1, I8, I16, I32, I64, F32, F64,
    V128, I8X16, I16X8, I32X4, I64X2, F32X4, F64X2,
    V256, I8X32, I16X16, I32X8, I64X4, F32X8, F64X4,
}

use Ty::*;

const LANES: [Ty; 7] = [V128, I8, I16, I32, I64, F32, F64];
const VECTORS: [[Ty; 7]; 2] =
    [[V128, I8X16, I16X8, I32X4, I64X2, F32X4, F64X2], [V256, I8X32, I16X16, I32X8, I64X4, F32X8, F64X4]];

impl Ty {
    pub const COUNT: usize = 22;

    #[inline]
    pub fn bits(self) -> u32 {
        const BITS: [u32; Ty::COUNT] =
            [0, 1, 8, 16, 32, 64, 32, 64, 128, 128, 128, 128, 128, 128, 128, 256, 256, 256, 256, 256, 256, 256];
        BITS[self as usize]
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// All the bits of a scalar, or of a lane.
    #[inline]
    pub fn mask(self) -> u64 {
        [0, 1, 0xff, 0xffff, 0xffff_ffff, u64::MAX, 0xffff_ffff, u64::MAX, u64::MAX][self.lane() as usize]
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (I1..=I64).contains(&self)
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self >= V128
    }

    /// A scalar is its own.
    #[inline]
    pub fn lane(self) -> Self {
        if self.is_vector() { LANES[(self as usize - V128 as usize) % LANES.len()] } else { self }
    }

    pub fn lanes(self) -> u32 {
        self.bits() / self.lane().bits()
    }

    /// The vector of this many bytes that has this type's lanes.
    pub fn filling(self, bytes: u32) -> Self {
        let index = if self.lane() == V128 { 0 } else { self.lane() as usize - I1 as usize };
        let [of_128_bits, of_256_bits] = VECTORS;
        if bytes > 16 { of_256_bits[index] } else { of_128_bits[index] }
    }

    /// The register of a vector.
    pub fn whole(self) -> Self {
        V128.filling(self.bytes())
    }

    /// The vector of integers that has the same shape.
    pub fn ints(self) -> Self {
        Self::holding(self.lane().bits()).filling(self.bytes())
    }

    /// The narrowest integer of whole bytes that holds this many bits, or as many of them as any does.
    #[inline]
    pub fn holding(bits: u32) -> Self {
        match bits {
            ..=8 => I8,
            9..=16 => I16,
            17..=32 => I32,
            _ => I64,
        }
    }

    /// The integer or the whole register that has just this many bytes.
    pub fn of_bytes(bytes: u32) -> Self {
        if bytes > 8 { V128.filling(bytes) } else { Self::holding(8 * bytes) }
    }
}
