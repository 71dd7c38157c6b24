//! Optimization hints: what attributes and metadata promise to an optimizer. Dropping any of it keeps a program right.
//!
//! Whatever is too large for an instruction to hold is interned in the module, so an instruction keeps its hints when
//! it is copied to another body.

mod attributes;
mod memory_effects;
mod metadata;
mod tbaa;

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

pub use self::attributes::{FactFlags, Facts, FunctionHints, IntRange, RangeId};
pub use self::memory_effects::{MemoryEffects, ModRef};
pub(crate) use self::metadata::{HintCache, HintKind, Member, MetadataSource};
use self::tbaa::AccessPath;
pub use self::tbaa::TbaaTag;
use crate::Module;

/// What the metadata of one instruction says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints {
    pub tbaa: Option<TbaaTag>,
    /// Of the value that a load gives.
    pub facts: Facts,
    /// `!invariant.load`: the memory holds the same value wherever it can be read.
    pub is_invariant: bool,
    /// On the terminator of a loop's latch.
    pub loop_hints: LoopHints,
}

/// What `!llvm.loop` asks for. A count or a width of zero is left to the optimizer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopHints {
    /// The loop ends, or has an effect.
    pub must_progress: bool,
    pub unroll: Option<bool>,
    pub unroll_count: u32,
    pub vectorize: Option<bool>,
    pub vector_width: u32,
}

/// Interned [`Hints`]. Equal hints have equal ids, but which number they get depends on the timing of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HintsId(Option<NonZeroU32>);

impl HintsId {
    pub const NONE: Self = Self(None);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct HintsEntry {
    hints: Hints,
    /// The hints that have the same tag and nothing else, unless these are they.
    only_tag: Option<HintsId>,
}

/// Numbers values from one on. Threads share it, and only adding takes a lock.
struct Interner<T> {
    items: boxcar::Vec<T>,
    numbers: Mutex<FxHashMap<T, NonZeroU32>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), numbers: Mutex::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn intern(&self, item: T) -> NonZeroU32 {
        let mut numbers = self.numbers.lock().expect("nothing panics with the lock");
        let add = |item: &T| NonZeroU32::MIN.saturating_add(self.items.push(item.clone()) as u32);
        *numbers.entry(item).or_insert_with_key(add)
    }

    #[inline]
    fn get(&self, number: NonZeroU32) -> &T {
        &self.items[number.get() as usize - 1]
    }
}

#[derive(Default)]
pub(crate) struct HintTables {
    hints: Interner<HintsEntry>,
    ranges: Interner<IntRange>,
    tags: Interner<AccessPath>,
}

const NO_HINTS: Hints = Hints {
    tbaa: None,
    facts: Facts { flags: FactFlags::empty(), dereferenceable: 0, range: None },
    is_invariant: false,
    loop_hints: LoopHints { must_progress: false, unroll: None, unroll_count: 0, vectorize: None, vector_width: 0 },
};

impl Module<'_> {
    #[inline]
    fn hint_tables(&self) -> &HintTables {
        self.hint_tables.get_or_init(Arc::default)
    }

    #[inline]
    pub fn hints(&self, id: HintsId) -> &Hints {
        match id.0 {
            Some(number) => &self.hint_tables().hints.get(number).hints,
            None => &NO_HINTS,
        }
    }

    pub fn intern_hints(&self, hints: Hints) -> HintsId {
        if hints == NO_HINTS {
            return HintsId::NONE;
        }
        let only_tag = Hints { tbaa: hints.tbaa, ..NO_HINTS };
        let only_tag = if only_tag == hints { None } else { Some(self.intern_hints(only_tag)) };
        HintsId(Some(self.hint_tables().hints.intern(HintsEntry { hints, only_tag })))
    }

    /// What still holds for an access that is moved to where it may not have run.
    #[inline]
    pub fn without_facts(&self, id: HintsId) -> HintsId {
        id.0.and_then(|number| self.hint_tables().hints.get(number).only_tag).unwrap_or(id)
    }

    /// What holds for one access that stands for two.
    #[inline]
    pub fn common_hints(&self, a: HintsId, b: HintsId) -> HintsId {
        if a == b {
            return a;
        }
        let only_tag = self.without_facts(a);
        if only_tag == self.without_facts(b) { only_tag } else { HintsId::NONE }
    }
}
