//! Common subexpression elimination (CSE): a hash table that finds an equal node among those made since some point.

use super::{Node, Value};

const INITIAL_SIZE: usize = 256;
/// The multiplier of Fibonacci hashing, which is 2^64 divided by the golden ratio.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The hash is kept so that neither a collision nor growth reads a node, which in a large block is a cache miss.
#[derive(Clone, Copy, Default)]
struct Entry {
    hash: u32,
    /// A node's number plus the table's `bias`.
    stamp: u32,
}

/// An open-addressed table that is emptied in constant time: stamps only go up, so an entry whose stamp is below that
/// of `first` counts as free.
pub(super) struct CseTable {
    entries: Vec<Entry>,
    /// One less than the number of entries in use, which is a power of two.
    mask: usize,
    bias: u32,
    /// The first node that may be in the table.
    first: Value,
    count: usize,
    highest_stamp: u32,
}

impl Default for CseTable {
    fn default() -> Self {
        let entries = vec![Entry::default(); INITIAL_SIZE];
        Self { entries, mask: INITIAL_SIZE - 1, bias: 0, first: Value(1), count: 0, highest_stamp: 0 }
    }
}

/// All that makes two nodes equal. The form stands for the op and the types.
#[inline]
fn key(node: &Node) -> [u64; 3] {
    let pair = |low: Value, high: Value| u64::from(low.0) | u64::from(high.0) << 32;
    [
        pair(node.args[0], node.args[1]),
        pair(node.args[2], node.chain),
        u64::from(node.form) | u64::from(node.flags.bits()) << 16,
    ]
}

#[inline]
fn hash([a, b, c]: [u64; 3]) -> u32 {
    let mixed = a ^ b.rotate_left(19) ^ c << 43;
    // One round would leave keys that count up in a high half in clusters.
    let once = mixed.wrapping_mul(GOLDEN_RATIO);
    let twice = once.rotate_left(32).wrapping_mul(GOLDEN_RATIO);
    (twice >> 32) as u32
}

impl CseTable {
    /// Forgets everything. The nodes to come are numbered from `first` up.
    #[inline]
    pub fn restart(&mut self, first: Value) {
        if self.highest_stamp > u32::MAX / 2 {
            self.entries.fill(Entry::default());
            self.highest_stamp = 0;
        }
        self.bias = (self.highest_stamp + 1).wrapping_sub(first.0);
        self.first = first;
        self.count = 0;
        self.mask = INITIAL_SIZE - 1;
    }

    /// Returns an equal node if there is one. Otherwise it records that `node` is going to be `value`.
    #[inline]
    pub fn find_or_insert(&mut self, nodes: &[Node], node: &Node, value: Value) -> Option<Value> {
        if self.count * 2 > self.mask {
            self.grow();
        }
        let wanted = key(node);
        self.probe(hash(wanted), value, |found| key(&nodes[found.0 as usize]) == wanted)
    }

    #[inline]
    fn stamp(&self, value: Value) -> u32 {
        value.0.wrapping_add(self.bias)
    }

    /// `None` for a free entry.
    #[inline]
    fn node_of(&self, entry: Entry) -> Option<Value> {
        if entry.stamp >= self.stamp(self.first) { Some(Value(entry.stamp.wrapping_sub(self.bias))) } else { None }
    }

    /// Linear probing. Entries lie in the order of their hashes, so that growth writes from one end to the other.
    #[inline]
    fn probe(&mut self, hash: u32, value: Value, is_equal: impl Fn(Value) -> bool) -> Option<Value> {
        let size = self.mask as u64 + 1;
        let mut index = ((u64::from(hash) * size) >> 32) as usize;
        while let Some(found) = self.node_of(self.entries[index]) {
            if self.entries[index].hash == hash && is_equal(found) {
                return Some(found);
            }
            index = (index + 1) & self.mask;
        }
        let stamp = self.stamp(value);
        self.entries[index] = Entry { hash, stamp };
        self.highest_stamp = self.highest_stamp.max(stamp);
        self.count += 1;
        None
    }

    #[cold]
    fn grow(&mut self) {
        let in_use = &self.entries[..=self.mask];
        let members: Vec<_> = in_use.iter().filter_map(|&entry| Some((entry.hash, self.node_of(entry)?))).collect();
        let size = 4 * in_use.len();
        self.restart(self.first);
        self.entries.resize(self.entries.len().max(size), Entry::default());
        self.mask = size - 1;
        for (hash, member) in members {
            self.probe(hash, member, |_| false);
        }
    }
}
