//! The action and type tables of the language-specific data area (LSDA): what a function's landing pads catch, in the
//! form that the personality routines of C++ and Rust read.

use rustc_hash::FxHashMap;

use super::symbol::Symbol;

/// A *selector* is the number that tells a landing pad which of its clauses applies.
#[derive(Clone, Debug, Default)]
pub struct ExceptionTable {
    /// Pairs of signed LEB128 numbers: a selector, and the distance to the next pair to try, or zero.
    pub actions: Vec<u8>,
    /// A positive selector counts these from one. `None` catches everything.
    pub types: Vec<Option<Symbol>>,
    selectors: FxHashMap<Option<Symbol>, i64>,
    /// Lists of the selectors that may pass, each ended by zero. A negative selector is `-1 - offset` among them.
    pub filters: Vec<u8>,
}

impl ExceptionTable {
    pub fn clear(&mut self) {
        self.actions.clear();
        self.types.clear();
        self.selectors.clear();
        self.filters.clear();
    }

    /// The selector of a `catch` clause.
    pub fn selector(&mut self, ty: Option<Symbol>) -> i64 {
        *self.selectors.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as i64
        })
    }

    /// The selector of a `filter` clause.
    pub fn filter(&mut self, selectors: &[i64]) -> i64 {
        let offset = self.filters.len() as i64;
        for &selector in selectors {
            leb128::write::unsigned(&mut self.filters, selector as u64).expect("vectors grow");
        }
        self.filters.push(0);
        -1 - offset
    }

    /// The [action](crate::CallSite::action) that tries the selectors in order. Zero stands for a clean-up.
    pub fn action(&mut self, selectors: &[i64]) -> u32 {
        if matches!(selectors, [] | [0]) {
            return 0;
        }
        let mut chain = Vec::new();
        for (index, &selector) in selectors.iter().enumerate() {
            leb128::write::signed(&mut chain, selector).expect("vectors grow");
            let distance_to_next = if index + 1 < selectors.len() { 1 } else { 0 };
            chain.push(distance_to_next);
        }
        // Most pads are like the one just before them.
        if !self.actions.ends_with(&chain) {
            self.actions.extend(&chain);
        }
        (self.actions.len() - chain.len()) as u32 + 1
    }
}
