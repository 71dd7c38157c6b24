//! Finds an equal node among those made since some point.

use super::{Node, Value};

const FIRST_SIZE: usize = 256;

/// The hash is kept so that neither a collision nor growth reads a node, which in a large block is a cache miss.
#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u32,
    /// A node's number plus the table's `base`.
    number: u32,
}

/// An open-addressed table that is emptied without touching it: an entry from before `base + first` counts as free.
pub(super) struct Shared {
    entries: Vec<Entry>,
    mask: usize,
    base: u32,
    /// The first node that may be in the table, and how many are.
    first: u32,
    count: usize,
    highest: u32,
}

impl Default for Shared {
    fn default() -> Self {
        let entries = vec![Entry::default(); FIRST_SIZE];
        Self { entries, mask: FIRST_SIZE - 1, base: 0, first: 1, count: 0, highest: 0 }
    }
}

#[inline]
fn key(node: &Node) -> [u64; 3] {
    let pair = |a: Value, b: Value| u64::from(a.0) | u64::from(b.0) << 32;
    [
        pair(node.args[0], node.args[1]),
        pair(node.args[2], node.chain),
        u64::from(node.form) | u64::from(node.flags.bits()) << 16,
    ]
}

#[inline]
fn hash([a, b, c]: [u64; 3]) -> u32 {
    // One round would leave keys that count up in a high half in clusters.
    let scatter = |bits: u64| bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (scatter(scatter(a ^ b.rotate_left(19) ^ c << 43).rotate_left(32)) >> 32) as u32
}

impl Shared {
    /// Forgets everything. The nodes to come are numbered from `first` up.
    #[inline]
    pub fn restart(&mut self, first: u32) {
        if self.highest > u32::MAX / 2 {
            self.entries.fill(Entry::default());
            self.highest = 0;
        }
        (self.base, self.first) = ((self.highest + 1).wrapping_sub(first), first);
        (self.count, self.mask) = (0, FIRST_SIZE - 1);
    }

    #[inline]
    fn node_of(&self, entry: Entry) -> Option<Value> {
        (entry.number >= self.base.wrapping_add(self.first)).then(|| Value(entry.number.wrapping_sub(self.base)))
    }

    /// An equal node if there is one. Otherwise it notes that `node` is going to be `value`.
    #[inline]
    pub fn find_or_note(&mut self, nodes: &[Node], node: &Node, value: Value) -> Option<Value> {
        if self.count * 2 > self.mask {
            self.grow();
        }
        let wanted = key(node);
        self.probe(hash(wanted), value, |found| key(&nodes[found.0 as usize]) == wanted)
    }

    /// Entries lie in the order of their hashes, so that growth writes from one end to the other.
    #[inline]
    fn probe(&mut self, hash: u32, value: Value, is_equal: impl Fn(Value) -> bool) -> Option<Value> {
        let mut index = ((u64::from(hash) * (self.mask as u64 + 1)) >> 32) as usize;
        while let Some(found) = self.node_of(self.entries[index]) {
            if self.entries[index].hash == hash && is_equal(found) {
                return Some(found);
            }
            index = (index + 1) & self.mask;
        }
        let number = value.0.wrapping_add(self.base);
        self.entries[index] = Entry { hash, number };
        (self.highest, self.count) = (self.highest.max(number), self.count + 1);
        None
    }

    #[cold]
    fn grow(&mut self) {
        let members: Vec<_> =
            self.entries[..=self.mask].iter().filter_map(|&it| Some((it.hash, self.node_of(it)?))).collect();
        let size = 4 * (self.mask + 1);
        self.restart(self.first);
        self.entries.resize(self.entries.len().max(size), Entry::default());
        self.mask = size - 1;
        for (hash, member) in members {
            self.probe(hash, member, |_| false);
        }
    }
}
