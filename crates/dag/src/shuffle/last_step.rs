//! Searches for the last instruction of a shuffle that takes several: the one whose operands are cheapest to make.

use rustc_hash::FxHashMap;

use super::permuters::{Input, Permuters, ShuffleMask, Step, next_run};
use crate::graph::{ANY, Bytes, MAX_BYTES, SECOND, ZERO};
use crate::tables::{Permuter, Selection};

/// An immediate has eight bits, so one run of this size has all the choices.
const MAX_STRIDE: u16 = 1 << u8::BITS;

/// An instruction, and the shuffles that give its operands. Each of those takes one instruction at most.
pub(super) type LastStep = (Step, [ShuffleMask; 2]);

/// What the search has found, by mask and features. Programs use few shuffles, many times.
#[derive(Default)]
pub(crate) struct PlanCache(FxHashMap<(Bytes, u64), Option<LastStep>>);

impl PlanCache {
    pub(super) fn last_step(&mut self, permuters: Permuters, shuffle: &ShuffleMask) -> Option<LastStep> {
        *self.0.entry((shuffle.mask, permuters.features.0)).or_insert_with(|| search(permuters, shuffle))
    }
}

/// Of several that cost the same, the first wins.
fn search(permuters: Permuters, shuffle: &ShuffleMask) -> Option<LastStep> {
    let mut search = Search { permuters, shuffle, limit: u32::MAX };
    let mut best = None;
    let needs_no_constant = |permuter: &&Permuter| !matches!(permuter.selection, Selection::Control(_));
    for permuter in permuters.of_size(shuffle.bytes).filter(needs_no_constant) {
        let mut index = 0;
        while let Some((selector, _)) = permuter.choice(index) {
            let (operands, stride) = search.find_operands(permuter, index);
            index = next_run(index, stride);
            if let Some(operands) = operands
                && let Some(cost) = search.cost(&operands).filter(|&cost| cost < search.limit)
            {
                let step = Step { permuter, inputs: [Input::First, Input::Second], selector: [selector; MAX_BYTES] };
                best = Some((step, operands));
                search.limit = cost;
                if cost <= 1 {
                    return best;
                }
            }
        }
    }
    best
}

/// A search by branch and bound. The higher bytes of a result depend on the higher fields of an immediate, so the
/// choices of an instruction form a tree, whose subtrees are aligned runs.
struct Search<'a> {
    permuters: Permuters,
    shuffle: &'a ShuffleMask,
    /// The cost of the best operands so far.
    limit: u32,
}

impl Search<'_> {
    /// What the operands of one choice of an instruction must be, if any could do. It also gives the stride of the run
    /// of choices for which the answer is the same.
    fn find_operands(&self, permuter: &Permuter, index: usize) -> (Option<[ShuffleMask; 2]>, u16) {
        let (_, permutation) = permuter.choice(index).expect("the search has seen it");
        let mut operands = [ShuffleMask::EMPTY; 2];
        let mut stride = MAX_STRIDE;
        for (at, source) in self.shuffle.wanted() {
            let own_stride = permuter.strides[usize::from(at)];
            if own_stride < stride {
                // What is asked of the operands so far is asked by the whole run, and more is only harder to give.
                let starts_run = index.is_multiple_of(stride.into());
                let has_final_size = operands.iter().all(|own| own.is_free() || own.bytes == self.shuffle.bytes);
                if starts_run && has_final_size && self.cost(&operands).is_none() {
                    return (None, stride);
                }
                stride = own_stride;
            }
            let from = permutation[usize::from(at)];
            let position = from % SECOND;
            match operands.get_mut(usize::from(from / SECOND)) {
                Some(operand) if operand.mask[usize::from(position)] == source => {}
                Some(operand) if operand.mask[usize::from(position)] == ANY => operand.want(position, source),
                None if (from, source) == (ZERO, ZERO) => {}
                _ => return (None, stride),
            }
        }
        (Some(operands), stride)
    }

    /// What the operands cost together. `None` if one takes several instructions, or if they cannot beat the limit.
    fn cost(&self, operands: &[ShuffleMask; 2]) -> Option<u32> {
        let least_cost = operands.iter().filter(|operand| !operand.is_free()).count() as u32;
        if least_cost >= self.limit {
            return None;
        }
        operands.iter().map(|operand| self.permuters.cost_of(operand)).sum()
    }
}
