//! Alignments.

/// An alignment in bytes, held as its base-2 logarithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(pub u8);

impl Align {
    /// The largest that the IR allows.
    pub(crate) const MAX: Self = Self(32);

    /// The largest alignment that a multiple of `bytes` is sure to have.
    #[inline]
    pub fn of(bytes: u64) -> Self {
        Self(bytes.trailing_zeros().min(Self::MAX.0.into()) as u8)
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of what is `offset` bytes further on.
    #[inline]
    pub fn at(self, offset: u64) -> Self {
        self.min(Self::of(offset))
    }
}
