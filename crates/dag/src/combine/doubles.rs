//! The bits of a `double` as words. Where a word has 32 bits they are two, which move between the classes of register
//! by way of memory, so the combines here use the memory that they come from or go to.

use smallvec::{SmallVec, smallvec};

use super::{Combiner, RustCombine};
use crate::graph::{Graph, Node, Op, Ty, Value};
use crate::matcher::Match;

impl Graph {
    /// Where the low word and the high word of a `double` are in memory, if a word has 32 bits.
    pub(crate) fn offsets_of_words(&self) -> [u64; 2] {
        if self.is_big_endian() { [4, 0] } else { [0, 4] }
    }

    /// Among the words of a `ppc_fp128`, those of its larger double if `index` is zero, or else those of the smaller.
    /// The larger comes first in memory.
    pub(crate) fn half_of_pair<'w>(&self, words: &'w [Value], index: usize) -> &'w [Value] {
        let (low, high) = words.split_at(words.len() / 2);
        if (index == 0) == self.is_big_endian() { high } else { low }
    }
}

impl Combiner<'_> {
    /// The low word and the high word of a `double`, if a word has 32 bits.
    pub fn split_double(&mut self, double: Value) -> [Value; 2] {
        [Op::LOW_WORD, Op::HIGH_WORD].map(|op| self.make(op, Ty::I32, &[double]))
    }

    /// The inverse of [`split_double`](Self::split_double).
    pub fn join_double(&mut self, words: [Value; 2]) -> Value {
        self.make(Op::JOIN_WORDS, Ty::F64, &words)
    }

    /// The bits of a `double` in words of any size, lowest first.
    pub(crate) fn double_to_words(&mut self, double: Value) -> SmallVec<[Value; 2]> {
        if self.word_type == Ty::I64 {
            smallvec![self.bitcast(double, Ty::I64)]
        } else {
            self.split_double(double).into()
        }
    }

    pub(crate) fn double_from_words(&mut self, words: &[Value]) -> Value {
        match *words {
            [low, high] => self.join_double([low, high]),
            _ => self.bitcast(words[0], Ty::F64),
        }
    }

    /// One of the [two doubles](Graph::half_of_pair) of a `ppc_fp128`.
    pub(crate) fn double_of_pair(&mut self, words: &[Value], index: usize) -> Value {
        self.double_from_words(self.half_of_pair(words, index))
    }

    /// The larger and the smaller double of a `ppc_fp128`, given its words.
    pub fn doubles_of(&mut self, words: &[Value]) -> [Value; 2] {
        [0, 1].map(|index| self.double_of_pair(words, index))
    }

    /// The words of a `ppc_fp128`, given those of its larger and its smaller double.
    pub(crate) fn pair_from_halves(&self, larger: &[Value], smaller: &[Value]) -> SmallVec<[Value; 2]> {
        let halves = if self.is_big_endian() { [smaller, larger] } else { [larger, smaller] };
        halves.into_iter().flatten().copied().collect()
    }

    /// A plain load that could be made again in the place of the next node.
    fn foldable_load(&self, value: Value) -> Option<Node> {
        let can_fold = self[value].op == Op::LOAD && Match::rewriting(self, 0).can_fold(self, value);
        if can_fold { Some(self[value]) } else { None }
    }

    pub(super) fn load_joined_words(&mut self, root: &Node) -> Option<Value> {
        let low = self.foldable_load(root.args[0])?;
        let high = self.foldable_load(root.args[1])?;
        let (first, second) = if self.is_big_endian() { (high, low) } else { (low, high) };
        if self.location(&second).distance_from(self.location(&first))? != 4 {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::LoadJoinedWords);
        Some(self.nested(|this| this.load(Ty::F64, first.address(), first.access)))
    }

    /// `store` is of a `join_words` node.
    pub(super) fn store_joined_words(&mut self, store: &Node) -> Value {
        let [low, high, _] = self[store.args[0]].args;
        self.state.rewrites.note_combine(RustCombine::StoreJoinedWords);
        self.nested(|this| {
            for (word, offset) in [low, high].into_iter().zip(this.offsets_of_words()) {
                this.store_at(word, store.address(), offset, store.access);
            }
            this.chain.last_write().unwrap_or(Value::ENTRY)
        })
    }

    /// Two adjacent stores of words, of which `first` has the lower address and one is the last write.
    pub(super) fn store_words_as_double(&mut self, first: &Node, second: &Node) -> Option<Value> {
        let (low, high) = if self.is_big_endian() { (second, first) } else { (first, second) };
        let [low, high] = [low, high].map(|store| self[store.args[0]]);
        if low.op != Op::LOW_WORD || high.op != Op::HIGH_WORD || low.args[0] != high.args[0] {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::StoreWordsAsDouble);
        self.remove_last_store();
        Some(self.nested(|this| this.effect(Op::STORE, Ty::F64, &[low.args[0], first.address()], first.access)))
    }
}
