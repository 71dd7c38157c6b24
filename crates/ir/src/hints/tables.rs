//! The tables in which a module interns its hints.

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::tbaa::AccessPath;
use crate::{Hints, HintsId, IntRange};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct HintsEntry {
    pub(super) hints: Hints,
    /// The hints that have the same tag and nothing else, unless these are they.
    pub(super) only_tag: Option<HintsId>,
}

/// Numbers values from one on. Threads share it, and only adding takes a lock.
pub(super) struct Interner<T> {
    items: boxcar::Vec<T>,
    numbers: Mutex<FxHashMap<T, NonZeroU32>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), numbers: Mutex::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub(super) fn intern(&self, item: T) -> NonZeroU32 {
        let mut numbers = self.numbers.lock().expect("nothing panics with the lock");
        let add = |item: &T| NonZeroU32::MIN.saturating_add(self.items.push(item.clone()) as u32);
        *numbers.entry(item).or_insert_with_key(add)
    }

    #[inline]
    pub(super) fn get(&self, number: NonZeroU32) -> &T {
        &self.items[number.get() as usize - 1]
    }
}

#[derive(Default)]
pub(crate) struct HintTables {
    pub(super) hints: Interner<HintsEntry>,
    pub(super) ranges: Interner<IntRange>,
    pub(super) tags: Interner<AccessPath>,
}
