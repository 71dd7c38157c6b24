//! Finds an equal node among those made since some point.

use super::{Node, Value};

const FIRST_SIZE: usize = 256;

/// An open-addressed table that is emptied without touching it: an entry from before `base + first` counts as free.
pub(super) struct Shared {
    /// Each is a node's number plus `base`.
    entries: Vec<u32>,
    mask: usize,
    base: u32,
    /// The first node that may be in the table, and how many are.
    first: u32,
    count: usize,
    highest: u32,
}

impl Default for Shared {
    fn default() -> Self {
        Self { entries: vec![0; FIRST_SIZE], mask: FIRST_SIZE - 1, base: 0, first: 1, count: 0, highest: 0 }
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
fn hash([a, b, c]: [u64; 3]) -> usize {
    ((a ^ b.rotate_left(19) ^ c << 43).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as usize
}

impl Shared {
    /// Forgets everything. The nodes to come are numbered from `first` up.
    #[inline]
    pub fn restart(&mut self, first: u32) {
        if self.highest > u32::MAX / 2 {
            self.entries.fill(0);
            self.highest = 0;
        }
        (self.base, self.first) = ((self.highest + 1).wrapping_sub(first), first);
        (self.count, self.mask) = (0, FIRST_SIZE - 1);
    }

    #[inline]
    fn get(&self, index: usize) -> Option<Value> {
        let entry = self.entries[index];
        (entry >= self.base.wrapping_add(self.first)).then(|| Value(entry.wrapping_sub(self.base)))
    }

    /// An equal node if there is one. Otherwise it notes that `node` is going to be `value`.
    #[inline]
    pub fn find_or_note(&mut self, nodes: &[Node], node: &Node, value: Value) -> Option<Value> {
        if self.count * 2 > self.mask {
            self.grow(nodes);
        }
        let wanted = key(node);
        let mut index = hash(wanted) & self.mask;
        while let Some(found) = self.get(index) {
            if key(&nodes[found.0 as usize]) == wanted {
                return Some(found);
            }
            index = (index + 1) & self.mask;
        }
        self.entries[index] = value.0.wrapping_add(self.base);
        (self.highest, self.count) = (self.highest.max(self.entries[index]), self.count + 1);
        None
    }

    #[cold]
    fn grow(&mut self, nodes: &[Node]) {
        let (members, size): (Vec<_>, _) =
            ((0..=self.mask).filter_map(|index| self.get(index)).collect(), 4 * (self.mask + 1));
        self.restart(self.first);
        self.entries.resize(self.entries.len().max(size), 0);
        self.mask = size - 1;
        for member in members {
            self.find_or_note(nodes, &nodes[member.0 as usize], member);
        }
    }
}
