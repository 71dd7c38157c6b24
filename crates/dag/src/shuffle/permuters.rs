//! Looks up which instruction does a shuffle, in the table of what each permutes.

use crate::Graph;
use crate::graph::{ANY, Bytes, SECOND, ZERO};
use crate::tables::{Permuter, Selection};

/// A shuffle that is wanted.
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

impl ShuffleMask {
    pub fn new(mask: Bytes) -> Self {
        let sources = mask.iter().fold(0u128, |set, source| set | 1 << source);
        let is_wide = sources & 0xffff_0000_ffff_0000 != 0 || mask[16..] != [ANY; 16];
        Self { mask, bytes: if is_wide { 32 } else { 16 }, sources }
    }

    pub(super) fn uses(&self, input: Input) -> bool {
        self.sources & [0xffff_ffff, 0xffff_ffff << SECOND, 1 << ZERO][input as usize] != 0
    }

    /// The bytes that matter, each with its source.
    pub fn wanted(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..).zip(self.mask).filter(|byte| byte.1 != ANY)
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
            let from = |start: u8, input| match input {
                Input::Zeros if source == ZERO => 0xffff_ffff << start,
                _ if source < ZERO && source / SECOND == input as u8 => 1 << (start + source % SECOND),
                _ => 0,
            };
            if source == ANY {
                u128::MAX
            } else {
                from(0, inputs[0]) | from(SECOND, inputs[1]) | u128::from(source == ZERO) << ZERO
            }
        })
    }
}

/// What makes an instruction give acceptable bytes.
fn selector(permuter: &Permuter, acceptable: &[u128; 32]) -> Option<Bytes> {
    if permuter.reach.iter().zip(acceptable).any(|(reach, acceptable)| reach & acceptable == 0) {
        return None;
    }
    let (mut selector, size) = ([0; 32], permuter.bytes as usize);
    let width = if let Selection::Control(width) = permuter.selection { width } else { size };
    for start in (0..size).step_by(width) {
        let fits = |choice: &&(u8, Bytes)| (start..start + width).all(|at| acceptable[at] >> choice.1[at] & 1 != 0);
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

    pub(super) fn find_step(&self, wish: &ShuffleMask) -> Option<Step> {
        use Input::*;
        let only = if wish.uses(First) { First } else { Second };
        let arrangements: &[[Input; 2]] = match only {
            First if wish.uses(Second) => &[[First, Second], [Second, First]],
            _ if wish.uses(Zeros) => &[[only, only], [only, Zeros], [Zeros, only]],
            _ => &[[only, only]],
        };
        let acceptable: smallvec::SmallVec<[_; 3]> = arrangements.iter().map(|&it| (it, wish.acceptable(it))).collect();
        self.of_size(wish.bytes).find_map(|permuter| {
            let mut fitting = acceptable.iter().filter(|(inputs, _)| permuter.inputs == 2 || inputs[0] == inputs[1]);
            fitting.find_map(|(inputs, it)| Some(Step { permuter, inputs: *inputs, selector: selector(permuter, it)? }))
        })
    }

    /// How many instructions it takes, if that is one at most.
    pub(super) fn steps_for(&self, wish: &ShuffleMask) -> Option<u32> {
        let is_free = wish.is_identity() || !wish.uses(Input::First) && !wish.uses(Input::Second);
        if is_free { Some(0) } else { self.find_step(wish).map(|_| 1) }
    }
}
