//! Looks up which instruction does a shuffle, in the table of what each permutes.

use rustc_hash::FxHashMap;

use crate::Graph;
use crate::graph::{ANY, Bytes, SECOND, ZERO};
use crate::tables::{Permuter, Selection};

/// As sets of the values in a mask: the bytes of the first operand, and those in the upper half of either.
const WHOLE_OPERAND: u128 = 0xffff_ffff;
const UPPER_HALVES: u128 = 0xffff_0000_ffff_0000;

/// A shuffle that is to be lowered.
#[derive(Clone, Copy)]
pub(crate) struct ShuffleMask {
    pub mask: Bytes,
    /// The size of the registers that it needs.
    pub bytes: u32,
    /// The set of the values in its mask.
    sources: u128,
}

/// What an instruction gets as an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    First,
    Second,
    Zeros,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub permuter: &'static Permuter,
    pub inputs: [Input; 2],
    /// Its immediate, or the bytes of its control.
    pub selector: Bytes,
}

/// An instruction, and the shuffles that give its operands.
pub(super) type LastStep = (Step, [ShuffleMask; 2]);

/// What the search for a last step has found, by mask and features. Programs use few shuffles, many times.
#[derive(Default)]
pub(crate) struct PlanCache(pub(super) FxHashMap<(Bytes, u64), Option<LastStep>>);

impl ShuffleMask {
    pub fn new(mask: Bytes) -> Self {
        let sources = mask.iter().fold(0u128, |set, source| set | 1 << source);
        let is_wide = sources & UPPER_HALVES != 0 || mask[16..] != [ANY; 16];
        Self { mask, bytes: if is_wide { 32 } else { 16 }, sources }
    }

    pub(super) fn uses(&self, input: Input) -> bool {
        let sources = match input {
            Input::First => WHOLE_OPERAND,
            Input::Second => WHOLE_OPERAND << SECOND,
            Input::Zeros => 1 << ZERO,
        };
        self.sources & sources != 0
    }

    /// The bytes that matter, each with its source.
    pub fn wanted(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..).zip(self.mask).filter(|&(_, source)| source != ANY)
    }

    /// Whether one operand will do as it is.
    pub fn is_identity(&self) -> bool {
        [0, SECOND].iter().any(|start| self.wanted().all(|(at, source)| source == start + at))
    }

    /// With the bytes that matter changed.
    pub fn map(&self, mut change: impl FnMut(u8, u8) -> u8) -> Self {
        Self::new(std::array::from_fn(|at| if self.mask[at] == ANY { ANY } else { change(at as u8, self.mask[at]) }))
    }

    /// For each byte, the set of an instruction's sources that would do.
    fn acceptable(&self, inputs: [Input; 2]) -> [u128; 32] {
        self.mask.map(|source| {
            if source == ANY {
                return u128::MAX;
            }
            let mut set = if source == ZERO { 1 << ZERO } else { 0 };
            for (start, input) in [0, SECOND].into_iter().zip(inputs) {
                if source == ZERO && input == Input::Zeros {
                    set |= WHOLE_OPERAND << start;
                } else if source < ZERO && source / SECOND == input as u8 {
                    set |= 1 << (start + source % SECOND);
                }
            }
            set
        })
    }
}

/// What makes an instruction give acceptable bytes.
fn selector(permuter: &Permuter, acceptable: &[u128; 32]) -> Option<Bytes> {
    if permuter.reach.iter().zip(acceptable).any(|(reach, acceptable)| reach & acceptable == 0) {
        return None;
    }
    let size = permuter.bytes as usize;
    let mut selector = [0; 32];
    let width = if let Selection::Control(width) = permuter.selection { width } else { size };
    for start in (0..size).step_by(width) {
        let fits = |(_, bytes): &&(u8, Bytes)| (start..start + width).all(|at| acceptable[at] >> bytes[at] & 1 != 0);
        selector[start] = permuter.choices.iter().find(fits)?.0;
    }
    Some(selector)
}

/// The permute instructions that a function's features allow.
#[derive(Clone, Copy)]
pub(crate) struct Permuters {
    table: &'static [Permuter],
    features: dagr_machine::Features,
}

impl Permuters {
    pub fn of(graph: &Graph) -> Self {
        Self { table: graph.tables.permuters, features: graph.features }
    }

    pub fn of_size(self, bytes: u32) -> impl Iterator<Item = &'static Permuter> {
        self.table.iter().filter(move |permuter| permuter.bytes == bytes && permuter.needs & !self.features.0 == 0)
    }

    pub(super) fn find_step(&self, shuffle: &ShuffleMask) -> Option<Step> {
        use Input::{First, Second, Zeros};
        let only = if shuffle.uses(First) { First } else { Second };
        let arrangements: &[[Input; 2]] = if shuffle.uses(First) && shuffle.uses(Second) {
            &[[First, Second], [Second, First]]
        } else if shuffle.uses(Zeros) {
            &[[only, only], [only, Zeros], [Zeros, only]]
        } else {
            &[[only, only]]
        };
        let candidates: smallvec::SmallVec<[_; 3]> =
            arrangements.iter().map(|&inputs| (inputs, shuffle.acceptable(inputs))).collect();
        for permuter in self.of_size(shuffle.bytes) {
            for (inputs, acceptable) in &candidates {
                let has_enough_inputs = permuter.inputs == 2 || inputs[0] == inputs[1];
                if has_enough_inputs && let Some(selector) = selector(permuter, acceptable) {
                    return Some(Step { permuter, inputs: *inputs, selector });
                }
            }
        }
        None
    }

    /// How many instructions it takes, if that is one at most.
    pub(super) fn steps_for(&self, shuffle: &ShuffleMask) -> Option<u32> {
        let is_free = shuffle.is_identity() || !shuffle.uses(Input::First) && !shuffle.uses(Input::Second);
        if is_free {
            Some(0)
        } else if self.find_step(shuffle).is_some() {
            Some(1)
        } else {
            None
        }
    }
}
