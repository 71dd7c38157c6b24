//! What a function's landing pads catch, in the form that the personality routines of C++ and Rust read.

use rustc_hash::FxHashMap;

use crate::Symbol;

/// Its selector is the number that a landing pad is given.
#[derive(Clone, Debug, Default)]
pub struct Handlers {
    /// Pairs of signed LEB128 numbers: a selector, and the distance to the next pair to try, or zero.
    pub actions: Vec<u8>,
    /// A positive selector counts these from one. `None` catches everything.
    pub types: Vec<Option<Symbol>>,
    selectors: FxHashMap<Option<Symbol>, i64>,
    /// Lists of the selectors that may pass, each ended by zero. A negative selector is `!offset` among them.
    pub filters: Vec<u8>,
}

/// A call that unwinds to a landing pad. Offsets count from the function's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub start: u32,
    pub end: u32,
    pub pad: u32,
    /// One more than an offset among the actions, or zero for a pad that only cleans up.
    pub action: u32,
}

impl Handlers {
    pub fn clear(&mut self) {
        self.actions.clear();
        self.types.clear();
        self.selectors.clear();
        self.filters.clear();
    }

    pub fn selector(&mut self, ty: Option<Symbol>) -> i64 {
        *self.selectors.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as i64
        })
    }

    pub fn filter(&mut self, selectors: &[i64]) -> i64 {
        let offset = self.filters.len() as i64;
        for &selector in selectors.iter().chain(&[0]) {
            leb128::write::unsigned(&mut self.filters, selector as u64).expect("vectors grow");
        }
        !offset
    }

    /// The selectors are tried in order. Zero stands for a clean-up.
    pub fn action(&mut self, selectors: &[i64]) -> u32 {
        if matches!(selectors, [] | [0]) {
            return 0;
        }
        let mut chain = Vec::new();
        for (index, &selector) in selectors.iter().enumerate() {
            leb128::write::signed(&mut chain, selector).expect("vectors grow");
            chain.push(u8::from(index + 1 < selectors.len()));
        }
        // Most pads are like one just before them.
        if !self.actions.ends_with(&chain) {
            self.actions.extend(&chain);
        }
        (self.actions.len() - chain.len()) as u32 + 1
    }
}
