//! Memory effects: which memory a function may read or write, as its `memory` attribute says.

use std::ops::{BitAnd, BitOr};

use bitflags::bitflags;

bitflags! {
    /// Whether some memory may be modified or referenced.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
    }
}

impl ModRef {
    /// By their bits.
    const WORDS: [&str; 4] = ["none", "read", "write", "readwrite"];
    pub(crate) const BITS: u32 = 2;

    pub(crate) fn from_word(word: &[u8]) -> Option<Self> {
        let bits = Self::WORDS.iter().position(|known| known.as_bytes() == word)?;
        Self::from_bits(bits as u8)
    }

    pub(crate) fn word(self) -> &'static str {
        Self::WORDS[usize::from(self.bits())]
    }
}

/// A [`ModRef`] for each of three kinds of memory. `|` gives the effects of doing both, and `&` those that two
/// descriptions of one call leave possible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u8);

impl MemoryEffects {
    pub const NONE: Self = Self::everywhere(ModRef::empty());
    pub const ANY: Self = Self::everywhere(ModRef::all());

    pub const fn new(arguments: ModRef, inaccessible: ModRef, other: ModRef) -> Self {
        Self(arguments.bits() | inaccessible.bits() << ModRef::BITS | other.bits() << (2 * ModRef::BITS))
    }

    const fn everywhere(access: ModRef) -> Self {
        Self::new(access, access, access)
    }

    /// On what its pointer arguments point into.
    #[inline]
    pub fn arguments(self) -> ModRef {
        ModRef::from_bits_truncate(self.0)
    }

    /// On memory that the module cannot reach, such as an allocator's own.
    #[inline]
    pub fn inaccessible(self) -> ModRef {
        ModRef::from_bits_truncate(self.0 >> ModRef::BITS)
    }

    /// On everything else, `errno` included.
    #[inline]
    pub fn other(self) -> ModRef {
        ModRef::from_bits_truncate(self.0 >> (2 * ModRef::BITS))
    }

    #[inline]
    pub fn overall(self) -> ModRef {
        self.arguments() | self.inaccessible() | self.other()
    }

    /// What the keywords from before LLVM 16 allow. Any other word allows anything.
    pub(crate) fn of_keyword(word: &[u8]) -> Self {
        const ALL: ModRef = ModRef::all();
        const NONE: ModRef = ModRef::empty();
        match word {
            b"readnone" => Self::NONE,
            b"readonly" => Self::everywhere(ModRef::READ),
            b"writeonly" => Self::everywhere(ModRef::WRITE),
            b"argmemonly" => Self::new(ALL, NONE, NONE),
            b"inaccessiblememonly" => Self::new(NONE, ALL, NONE),
            b"inaccessiblemem_or_argmemonly" => Self::new(ALL, ALL, NONE),
            _ => Self::ANY,
        }
    }
}

impl Default for MemoryEffects {
    fn default() -> Self {
        Self::ANY
    }
}

impl BitOr for MemoryEffects {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for MemoryEffects {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
