//! Statistics and bisection: counts each rewrite, and limits the number of combines.
//!
//! A rewrite has a number. The rules of the descriptions come first, and then the combines that are written in Rust.

use crate::tables::Tables;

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
    /// How often each rewrite has happened.
    pub counts: Vec<u64>,
    /// How many more combines may happen, for finding the one that goes wrong.
    pub allowed: u64,
    /// The number of the last combine.
    pub last: Option<usize>,
    /// If it is wanted: each rule of the descriptions as it fires, with the origin of its node.
    pub log: Option<Vec<(usize, u32)>>,
}

impl Rewrites {
    pub(super) fn new(tables: &Tables) -> Self {
        Self { counts: vec![0; Self::names(tables).count()], allowed: u64::MAX, last: None, log: None }
    }

    /// The name of each rewrite, in the order of their numbers.
    pub fn names(tables: &Tables) -> impl Iterator<Item = &'static str> + use<> {
        tables.rule_names.iter().copied().chain(RustCombine::NAMES)
    }

    /// Records that a rule of any kind has fired.
    #[inline]
    pub(crate) fn note(&mut self, rule: usize, origin: u32) {
        self.counts[rule] += 1;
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
        let number = self.counts.len() - RustCombine::NAMES.len() + combine as usize;
        self.counts[number] += 1;
        self.spend(number);
    }
}
