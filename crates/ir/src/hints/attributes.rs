//! The attributes that only inform an optimizer: those of functions and calls, and the facts about a value.

use std::num::NonZeroU32;

use bitflags::bitflags;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionHints: u32 {
        const NO_INLINE = 1;
        const ALWAYS_INLINE = 1 << 1;
        const INLINE_HINT = 1 << 2;
        const OPT_NONE = 1 << 3;
        const MIN_SIZE = 1 << 4;
        const HOT = 1 << 5;
        const WILL_RETURN = 1 << 6;
        const MUST_PROGRESS = 1 << 7;
        const NO_RECURSE = 1 << 8;
        const NO_FREE = 1 << 9;
        const NO_SYNC = 1 << 10;
        const NO_CALLBACK = 1 << 11;
        const SPECULATABLE = 1 << 12;
        const CONVERGENT = 1 << 13;
        const NO_DUPLICATE = 1 << 14;
        const NULL_IS_VALID = 1 << 15;
        /// It is not the library function of its name, except in a call that has `BUILTIN`.
        const NO_BUILTIN = 1 << 16;
        const BUILTIN = 1 << 17;
        /// `no-builtins` or `no-builtin-NAME`: the calls that it makes may not be of the library's functions.
        const NO_BUILTIN_CALLS = 1 << 18;
        /// A `notail` call.
        const NO_TAIL = 1 << 19;
        /// Its `denormal-fp-math` is not IEEE's.
        const FLUSHES_DENORMALS = 1 << 20;
        // These four are from `allockind`.
        const ALLOCATES = 1 << 21;
        const REALLOCATES = 1 << 22;
        const FREES = 1 << 23;
        const ALLOCATES_ZEROED = 1 << 24;
        /// It asks for a sanitizer's instrumentation.
        const SANITIZED = 1 << 25;
        /// A coroutine that has not been split.
        const COROUTINE = 1 << 26;
    }
}

impl FunctionHints {
    /// Those that are one keyword.
    pub(crate) const KEYWORDS: [(Self, &str); 18] = [
        (Self::NO_INLINE, "noinline"),
        (Self::ALWAYS_INLINE, "alwaysinline"),
        (Self::INLINE_HINT, "inlinehint"),
        (Self::OPT_NONE, "optnone"),
        (Self::MIN_SIZE, "minsize"),
        (Self::HOT, "hot"),
        (Self::WILL_RETURN, "willreturn"),
        (Self::MUST_PROGRESS, "mustprogress"),
        (Self::NO_RECURSE, "norecurse"),
        (Self::NO_FREE, "nofree"),
        (Self::NO_SYNC, "nosync"),
        (Self::NO_CALLBACK, "nocallback"),
        (Self::SPECULATABLE, "speculatable"),
        (Self::CONVERGENT, "convergent"),
        (Self::NO_DUPLICATE, "noduplicate"),
        (Self::NULL_IS_VALID, "null_pointer_is_valid"),
        (Self::NO_BUILTIN, "nobuiltin"),
        (Self::BUILTIN, "builtin"),
    ];

    /// The words of `allockind`, each with its bit in bitcode.
    pub(crate) const ALLOCATION_KINDS: [(Self, &str, u64); 4] = [
        (Self::ALLOCATES, "alloc", 1),
        (Self::REALLOCATES, "realloc", 1 << 1),
        (Self::FREES, "free", 1 << 2),
        (Self::ALLOCATES_ZEROED, "zeroed", 1 << 4),
    ];

    pub(crate) fn of_keyword(word: &[u8]) -> Self {
        match Self::KEYWORDS.iter().find(|(_, keyword)| keyword.as_bytes() == word) {
            Some(&(hint, _)) => hint,
            None if word == b"presplitcoroutine" => Self::COROUTINE,
            None if word.starts_with(b"sanitize_") => Self::SANITIZED,
            None => Self::empty(),
        }
    }

    pub(crate) fn of_string(key: &[u8], value: &[u8]) -> Self {
        match key {
            _ if key.starts_with(b"no-builtin") => Self::NO_BUILTIN_CALLS,
            b"null-pointer-is-valid" if value == b"true" => Self::NULL_IS_VALID,
            b"denormal-fp-math" | b"denormal-fp-math-f32" if !matches!(value, b"ieee" | b"ieee,ieee") => {
                Self::FLUSHES_DENORMALS
            }
            _ => Self::empty(),
        }
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FactFlags: u16 {
        const NO_UNDEF = 1;
        const NON_NULL = 1 << 1;
        const NO_ALIAS = 1 << 2;
        /// `captures(none)`.
        const NO_CAPTURE = 1 << 3;
        /// At most the address is captured, so nothing is accessed through the pointer after the call.
        const NO_PROVENANCE_CAPTURE = 1 << 4;
        /// `readonly` or `readnone`.
        const NO_WRITE = 1 << 5;
        /// `writeonly` or `readnone`.
        const NO_READ = 1 << 6;
        const RETURNED = 1 << 7;
        const WRITABLE = 1 << 8;
        const DEAD_ON_UNWIND = 1 << 9;
        const DEAD_ON_RETURN = 1 << 10;
        const NO_FREE = 1 << 11;
        /// `allocptr`: what an allocator frees or reallocates.
        const ALLOCATED_POINTER = 1 << 12;
    }
}

impl FactFlags {
    pub(crate) const NOTHING_CAPTURED: Self = Self::NO_CAPTURE.union(Self::NO_PROVENANCE_CAPTURE);

    /// `None` unless the word is an attribute that amounts to some of these.
    #[inline]
    pub(crate) fn of_keyword(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"noundef" => Self::NO_UNDEF,
            b"nonnull" => Self::NON_NULL,
            b"noalias" => Self::NO_ALIAS,
            b"nocapture" => Self::NOTHING_CAPTURED,
            b"readonly" => Self::NO_WRITE,
            b"writeonly" => Self::NO_READ,
            b"readnone" => Self::NO_READ | Self::NO_WRITE,
            b"returned" => Self::RETURNED,
            b"writable" => Self::WRITABLE,
            b"dead_on_unwind" => Self::DEAD_ON_UNWIND,
            b"dead_on_return" => Self::DEAD_ON_RETURN,
            b"nofree" => Self::NO_FREE,
            b"allocptr" => Self::ALLOCATED_POINTER,
            _ => return None,
        })
    }
}

/// What is promised of a parameter, an argument, a result or a loaded value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    pub flags: FactFlags,
    /// At least this many bytes can be read through it.
    pub dereferenceable: u16,
    pub range: Option<RangeId>,
}

impl Facts {
    #[inline]
    pub(crate) fn add_dereferenceable(&mut self, bytes: u64) {
        self.dereferenceable = self.dereferenceable.max(bytes.try_into().unwrap_or(u16::MAX));
    }

    /// Adds other facts about the same value.
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.flags |= other.flags;
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        self.range = self.range.or(other.range);
    }
}

/// The integers from `start` up to `end`, which is left out. It wraps round if `end` is the lower, and is neither empty
/// nor full. Both ends are zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntRange {
    pub start: u64,
    pub end: u64,
}

/// An interned [`IntRange`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RangeId(pub(super) NonZeroU32);
