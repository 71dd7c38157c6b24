//! A type as one word, which is all that there is to a scalar or a vector.

// From its lowest bit up, a `Type` holds its kind, its width or address space, and its number of lanes. A compound type
// has an index in place of the last two.
const KIND_MASK: u32 = 0xf;
const PAYLOAD_SHIFT: u32 = 4;
const LANES_SHIFT: u32 = 19;
const SCALAR_MASK: u32 = (1 << LANES_SHIFT) - 1;

/// A scalar or a vector is encoded in these bits. Anything else is an index into [`Types`](crate::Types).
///
/// Types are compared by structure: a struct's name is forgotten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// What a type is, or for a vector, what its lanes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Int,
    Pointer,
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
    Label,
    Metadata,
    Token,
    Compound,
}

impl Type {
    pub const MAX_BITS: u32 = (1 << 15) - 1;
    /// A scalable vector is encoded with this many more lanes than it is written with.
    pub const MAX_LANES: u32 = 1 << 12;
    pub const MAX_ADDRESS_SPACE: u32 = Self::MAX_BITS;

    pub const VOID: Self = Self::new(Kind::Void, 0);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const PTR: Self = Self::pointer(0);
    pub const HALF: Self = Self::new(Kind::Half, 16);
    pub const BFLOAT: Self = Self::new(Kind::BFloat, 16);
    pub const FLOAT: Self = Self::new(Kind::Float, 32);
    pub const DOUBLE: Self = Self::new(Kind::Double, 64);
    pub const X86_FP80: Self = Self::new(Kind::X86Fp80, 80);
    pub const FP128: Self = Self::new(Kind::Fp128, 128);
    pub const PPC_FP128: Self = Self::new(Kind::PpcFp128, 128);
    pub const LABEL: Self = Self::new(Kind::Label, 0);
    pub const METADATA: Self = Self::new(Kind::Metadata, 0);
    pub const TOKEN: Self = Self::new(Kind::Token, 0);

    const fn new(kind: Kind, payload: u32) -> Self {
        Self(kind as u32 | payload << PAYLOAD_SHIFT)
    }

    pub const fn int(bits: u32) -> Self {
        Self::new(Kind::Int, bits)
    }

    pub const fn pointer(address_space: u32) -> Self {
        Self::new(Kind::Pointer, address_space)
    }

    /// The compound type that has this index in its module.
    pub(crate) const fn compound(index: usize) -> Self {
        Self::new(Kind::Compound, index as u32)
    }

    #[inline]
    pub(crate) fn compound_index(self) -> usize {
        (self.0 >> PAYLOAD_SHIFT) as usize
    }

    /// A vector of this type's scalar, or with no lanes, the scalar itself.
    #[inline]
    pub fn with_lanes(self, lanes: u32) -> Self {
        Self(self.scalar().0 | lanes << LANES_SHIFT)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        use Kind::*;
        #[rustfmt::skip]
        const KINDS: [Kind; 16] = [
            Void, Int, Pointer, Half, BFloat, Float, Double, X86Fp80, Fp128, PpcFp128, Label, Metadata, Token,
            Compound, Compound, Compound,
        ];
        KINDS[(self.0 & KIND_MASK) as usize]
    }

    /// Zero unless this is a vector.
    #[inline]
    pub fn lanes(self) -> u32 {
        if self.is_compound() { 0 } else { self.0 >> LANES_SHIFT }
    }

    #[inline]
    pub fn scalar(self) -> Self {
        if self.is_compound() { self } else { Self(self.0 & SCALAR_MASK) }
    }

    /// The width of an integer or a float, or of each lane.
    #[inline]
    pub fn bits(self) -> u32 {
        (self.0 >> PAYLOAD_SHIFT) & Self::MAX_BITS
    }

    #[inline]
    pub fn address_space(self) -> u32 {
        self.bits()
    }

    /// Whether it is a pointer into a segment, or a vector of those. Such an address counts from a base that only the
    /// processor knows.
    #[inline]
    pub fn is_segment_pointer(self) -> bool {
        self.is_pointer() && matches!(self.address_space(), 256 | 257)
    }

    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 & KIND_MASK == Kind::Compound as u32
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.lanes() != 0
    }

    #[inline]
    pub fn is_scalable(self) -> bool {
        self.lanes() > Self::MAX_LANES
    }

    /// Like the two that follow, this holds of vectors too.
    #[inline]
    pub fn is_int(self) -> bool {
        self.0 & KIND_MASK == Kind::Int as u32
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        self.0 & KIND_MASK == Kind::Pointer as u32
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Kind::Half as u32..=Kind::PpcFp128 as u32).contains(&(self.0 & KIND_MASK))
    }

    #[inline]
    pub fn is_scalar_int(self) -> bool {
        self.is_int() && !self.is_vector()
    }

    #[inline]
    pub fn is_scalar_pointer(self) -> bool {
        self.is_pointer() && !self.is_vector()
    }

    #[inline]
    pub fn is_scalar_float(self) -> bool {
        self.is_float() && !self.is_vector()
    }

    /// An integer, a pointer or a float, or a vector of them.
    #[inline]
    pub fn is_numeric(self) -> bool {
        (Kind::Int as u32..=Kind::PpcFp128 as u32).contains(&(self.0 & KIND_MASK))
    }
}
