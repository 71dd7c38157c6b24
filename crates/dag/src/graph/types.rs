//! The value types of nodes, which are the legal types: each fits in a register.

/// A type that fits in a register. The bits above it in the register are arbitrary.
///
/// `V128`, `V256` and `V512` are whole registers, as they are loaded, shuffled and passed. Arithmetic has types with
/// lanes. The last two are in mask registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[rustfmt::skip]
pub enum Ty {
    VOID, I1, I8, I16, I32, I64, F32, F64,
    V128, I8X16, I16X8, I32X4, I64X2, F32X4, F64X2,
    V256, I8X32, I16X16, I32X8, I64X4, F32X8, F64X4,
    V512, I8X64, I16X32, I32X16, I64X8, F32X16, F64X8,
    I1X16, I1X64,
}

use Ty::*;

const VECTORS: [[Ty; 7]; 3] = [
    [V128, I8X16, I16X8, I32X4, I64X2, F32X4, F64X2],
    [V256, I8X32, I16X16, I32X8, I64X4, F32X8, F64X4],
    [V512, I8X64, I16X32, I32X16, I64X8, F32X16, F64X8],
];

impl Ty {
    pub const COUNT: usize = 31;

    #[inline]
    pub fn bits(self) -> u32 {
        #[rustfmt::skip]
        const BITS: [u32; Ty::COUNT] = [
            0, 1, 8, 16, 32, 64, 32, 64,
            128, 128, 128, 128, 128, 128, 128,
            256, 256, 256, 256, 256, 256, 256,
            512, 512, 512, 512, 512, 512, 512,
            16, 64,
        ];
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
        #[rustfmt::skip]
        const LANES: [Ty; Ty::COUNT] = [
            VOID, I1, I8, I16, I32, I64, F32, F64,
            V128, I8, I16, I32, I64, F32, F64,
            V128, I8, I16, I32, I64, F32, F64,
            V128, I8, I16, I32, I64, F32, F64,
            I1, I1,
        ];
        LANES[self as usize]
    }

    pub fn lanes(self) -> u32 {
        self.bits() / self.lane().bits()
    }

    /// The shortest vector of at least this many bytes that has this type's lanes, or else the longest.
    pub fn filling(self, bytes: u32) -> Self {
        let index = if self.lane() == V128 { 0 } else { self.lane() as usize - I1 as usize };
        VECTORS[usize::from(bytes > 16) + usize::from(bytes > 32)][index]
    }

    /// The shortest vector that has this type's lanes, and at least this many of them.
    pub fn with_lanes(self, count: u32) -> Self {
        self.filling(count * self.lane().bytes())
    }

    /// The shortest type of mask register that has this many lanes.
    pub fn mask_for(lanes: u32) -> Self {
        if lanes <= I1X16.lanes() { I1X16 } else { I1X64 }
    }

    pub fn is_mask(self) -> bool {
        self >= I1X16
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
