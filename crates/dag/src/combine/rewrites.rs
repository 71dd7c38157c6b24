//! Statistics and bisection: counts each rewrite, and limits the number of combines.

use crate::tables::Tables;

/// Counts what the rules do.
#[derive(Clone, Debug)]
pub struct Rewrites {
    /// How often each rule has fired.
    pub counts: Vec<u64>,
    /// How many more combines may happen, for finding the one that goes wrong.
    pub allowed: u64,
    /// The last rule that combined.
    pub last: Option<usize>,
    /// If it is wanted: each rule as it fires, with the origin of its node.
    pub log: Option<Vec<(usize, u32)>>,
}

impl Rewrites {
    pub(super) fn new(tables: &Tables) -> Self {
        Self { counts: vec![0; tables.rule_names.len()], allowed: u64::MAX, last: None, log: None }
    }

    /// Records that a rule of any kind has fired.
    #[inline]
    pub(crate) fn note(&mut self, rule: usize, origin: u32) {
        self.counts[rule] += 1;
        if let Some(log) = &mut self.log {
            log.push((rule, origin));
        }
    }

    /// Counts a combine against the limit.
    #[inline]
    pub(super) fn spend(&mut self, number: usize) {
        self.allowed -= 1;
        self.last = Some(number);
    }
}
