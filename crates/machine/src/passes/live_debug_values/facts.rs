//! The lattice of the analysis: what is sure about variables and values at one point.

use crate::{Storage, VReg};

/// More copies than this, or more debug values, are not followed at once.
const MAX_FACTS: usize = 256;

/// A copy of a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Held {
    pub storage: Storage,
    pub value: VReg,
}

/// A set of values that may also seem to have others, since values share its bits.
#[derive(Clone, Copy, Default)]
pub(super) struct ValueFilter(u64);

impl ValueFilter {
    #[inline]
    pub fn insert(&mut self, value: VReg) {
        self.0 |= 1 << (value.as_u32() % u64::BITS);
    }

    #[inline]
    pub fn may_intersect(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Clone, Default)]
pub(super) struct Facts {
    /// Sorted, so registers come first.
    pub copies: Vec<Held>,
    /// The debug values that hold, sorted.
    pub debug_values: Vec<u32>,
}

impl Facts {
    pub fn add_copy(&mut self, storage: Storage, value: VReg) {
        insert(&mut self.copies, Held { storage, value });
    }

    pub fn add_debug_value(&mut self, debug_value: u32) {
        insert(&mut self.debug_values, debug_value);
    }

    /// Keeps its own allocations.
    pub fn assign(&mut self, other: &Self) {
        self.copies.clone_from(&other.copies);
        self.debug_values.clone_from(&other.debug_values);
    }

    /// Adds the values that have a copy in just one of the two.
    pub fn note_differences(&self, other: &Self, changed: &mut ValueFilter) {
        let (mut own, mut other) = (&self.copies[..], &other.copies[..]);
        while let ([a, later_own @ ..], [b, later_other @ ..]) = (own, other) {
            if a != b {
                changed.insert(a.min(b).value);
            }
            (own, other) = (if a <= b { later_own } else { own }, if b <= a { later_other } else { other });
        }
        for copy in own.iter().chain(other) {
            changed.insert(copy.value);
        }
    }

    /// Keeps what the other has too, and tells whether anything went.
    pub fn meet(&mut self, other: &Self) -> bool {
        let lost_copies = intersect(&mut self.copies, &other.copies);
        let lost_debug_values = intersect(&mut self.debug_values, &other.debug_values);
        lost_copies || lost_debug_values
    }
}

fn insert<T: Ord>(sorted: &mut Vec<T>, item: T) {
    if sorted.len() < MAX_FACTS
        && let Err(index) = sorted.binary_search(&item)
    {
        sorted.insert(index, item);
    }
}

/// Keeps those of a sorted list that another has too, and tells whether any went.
fn intersect<T: Ord>(own: &mut Vec<T>, mut other: &[T]) -> bool {
    let before = own.len();
    own.retain(|item| {
        let smaller = other.iter().take_while(|&candidate| candidate < item).count();
        other = &other[smaller..];
        other.first() == Some(item)
    });
    own.len() < before
}
