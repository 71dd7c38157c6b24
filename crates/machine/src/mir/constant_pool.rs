//! The constant pool: the constants that one function loads from memory.

use super::symbol::Symbol;

/// How many of the latest constants a new one is compared with. The object writer merges the duplicates that remain.
const MAX_SEARCH: usize = 32;

/// Each constant is aligned to its size, which is a power of two.
#[derive(Clone, Debug, Default)]
pub struct ConstantPool {
    /// In the target's byte order.
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl ConstantPool {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn add(&mut self, bytes: &[u8]) -> Symbol {
        let count = self.ends.len() as u32;
        if let Some(known) = (0..count).rev().take(MAX_SEARCH).find(|&index| self.get(index) == bytes) {
            return Symbol::Constant(known);
        }
        self.bytes.extend_from_slice(bytes);
        self.ends.push(self.bytes.len() as u32);
        Symbol::Constant(count)
    }

    pub fn get(&self, index: u32) -> &[u8] {
        let index = index as usize;
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.bytes[start as usize..self.ends[index] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.ends.len() as u32).map(|index| self.get(index))
    }
}
