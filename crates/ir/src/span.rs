//! Runs of entries in flat vectors, which stand in for a vector in each record.

use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Appends `items` to `pool`, and tells where they went.
    #[inline]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::new(start, pool.len())
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A list for each of a dense range of keys, in two flat vectors.
#[derive(Clone, Debug)]
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Groups<T> {
    /// Replaces the contents by a counting sort of `pairs`, which keeps their order within each key.
    pub fn fill(&mut self, keys: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) {
        self.items.clear();
        refill(&mut self.starts, keys + 2, 0);
        let mut filler = None;
        pairs.clone().for_each(|(key, item)| {
            self.starts[key + 2] += 1;
            filler = Some(item);
        });
        let Some(filler) = filler else { return };
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.items.resize(total as usize, filler);
        pairs.for_each(|(key, item)| {
            let next = &mut self.starts[key + 1];
            self.items[*next as usize] = item;
            *next += 1;
        });
    }

    #[inline]
    pub fn span(&self, key: usize) -> Span {
        Span { start: self.starts[key], end: self.starts[key + 1] }
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.span(key).range()]
    }

    /// The lists of all keys, end to end.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }
}

/// Makes `vector` hold `length` copies of `value`, and keeps its allocation.
#[inline]
pub fn refill<T: Clone>(vector: &mut Vec<T>, length: usize, value: T) {
    vector.clear();
    vector.resize(length, value);
}
