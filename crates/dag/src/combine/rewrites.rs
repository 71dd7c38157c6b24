//! Statistics and bisection: counts each rewrite, and limits the number of combines.
//!
//! A rewrite has a number. The rules of the descriptions come first, and then the combines that are written in Rust.

use crate::tables::{Properties, Tables};
use crate::{Combiner, Value};

#[derive(Clone, Copy)]
pub(crate) enum RustCombine {
    MergeStores,
    RemoveDeadStore,
    ForwardStore,
    JoinLoads,
    LoadJoinedWords,
    StoreJoinedWords,
    StoreWordsAsDouble,
    SelectToLoad,
    MultiplyByReciprocal,
    ReassociateFloats,
    ContractToFma,
    SelectToShuffle,
    SelectToBlend,
    MaskToShuffle,
    RotateToShuffle,
    ShiftToMultiply,
    SpareUnreadBytes,
    ExpandShortProduct,
    NarrowVectorLoad,
    VectorizeLoads,
    VectorizeConversions,
    JoinShuffles,
}

impl RustCombine {
    /// In the order of the variants. Each is the name of the function that does it.
    const NAMES: [&str; Self::JoinShuffles as usize + 1] = [
        "merge_stores",
        "remove_dead_store",
        "forward_store",
        "join_loads",
        "load_joined_words",
        "store_joined_words",
        "store_words_as_double",
        "select_to_load",
        "multiply_by_reciprocal",
        "reassociate_floats",
        "contract_to_fma",
        "select_to_shuffle",
        "select_to_blend",
        "mask_to_shuffle",
        "rotate_to_shuffle",
        "shift_to_multiply",
        "spare_unread_bytes",
        "expand_short_product",
        "narrow_vector_load",
        "vectorize_loads",
        "vectorize_conversions",
        "join_shuffles",
    ];
}

#[derive(Clone, Debug)]
pub struct Rewrites {
    rule_count: usize,
    /// How often each rewrite has happened. It is empty unless that is wanted.
    pub counts: Vec<u64>,
    /// How many more combines may happen, for finding the one that goes wrong.
    pub allowed: u64,
    /// The number of the last combine.
    pub last: Option<usize>,
    /// If it is wanted: each rule of the descriptions as it fires, with the origin of its node.
    pub log: Option<Vec<(usize, u32)>>,
    /// Along with that: the origin of each request that an older node has served, and that node's unless it is a leaf.
    pub merges: Vec<(u32, Option<u32>)>,
}

impl Rewrites {
    pub(super) fn new(tables: &Tables) -> Self {
        Self {
            rule_count: tables.rule_names.len(),
            counts: Vec::new(),
            allowed: u64::MAX,
            last: None,
            log: None,
            merges: Vec::new(),
        }
    }

    pub fn start_counting(&mut self, tables: &Tables) {
        self.counts = vec![0; Self::names(tables).count()];
    }

    /// The name of each rewrite, in the order of their numbers.
    pub fn names(tables: &Tables) -> impl Iterator<Item = &'static str> + use<> {
        tables.rule_names.iter().copied().chain(RustCombine::NAMES)
    }

    #[inline]
    fn count(&mut self, number: usize) {
        if let Some(count) = self.counts.get_mut(number) {
            *count += 1;
        }
    }

    /// Records that a rule of any kind has fired.
    #[inline]
    pub(crate) fn note(&mut self, rule: usize, origin: u32) {
        self.count(rule);
        if let Some(log) = &mut self.log {
            log.push((rule, origin));
        }
    }

    /// Counts a combine against the limit. That must come before it makes any node, which may be combined in its turn.
    #[inline]
    pub(super) fn spend(&mut self, number: usize) {
        self.allowed -= 1;
        self.last = Some(number);
    }

    /// Records a combine that is written in Rust, and [spends](Self::spend) it.
    pub(crate) fn note_combine(&mut self, combine: RustCombine) {
        let number = self.rule_count + combine as usize;
        self.count(number);
        self.spend(number);
    }
}

impl Combiner<'_> {
    /// Records that a value is the result for the current origin.
    #[inline]
    pub(crate) fn note_result(&mut self, value: Value) {
        if self.state.rewrites.log.is_some() {
            self.log_merge(value);
        }
    }

    #[cold]
    fn log_merge(&mut self, value: Value) {
        let kept = (!self[value].is(Properties::LEAF)).then(|| self.info(value).origin);
        let origin = self.origin;
        if kept != Some(origin) {
            self.state.rewrites.merges.push((origin, kept));
        }
    }
}
