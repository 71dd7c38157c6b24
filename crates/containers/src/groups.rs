//! Adjacency lists in compressed sparse row form: a list for each of a dense range of keys, in two flat vectors.

use crate::span::Span;

#[derive(Clone, Debug)]
pub struct Groups<T> {
    /// For each key, where its list starts in `items`. The next entry is where it ends.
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
        self.starts.clear();
        self.starts.resize(keys + 2, 0);

        // Counts are kept two places up, and cursors one place up, so that each cursor ends as the next key's start.
        // Callers pass nested iterators, which `for_each` runs as nested loops and `for` does not.
        let mut any_item = None;
        pairs.clone().for_each(|(key, item)| {
            self.starts[key + 2] += 1;
            any_item = Some(item);
        });
        let Some(filler) = any_item else { return };

        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.items.resize(total as usize, filler);
        pairs.for_each(|(key, item)| {
            let cursor = &mut self.starts[key + 1];
            self.items[*cursor as usize] = item;
            *cursor += 1;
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
