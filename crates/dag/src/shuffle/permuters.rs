//! Looks up which instruction does a shuffle, in the table of what each permutes.

use crate::Graph;
use crate::graph::{ANY, Bytes, MAX_BYTES, SECOND, ZERO};
use crate::tables::{Permuter, PermuterTable, Selection};

/// A shuffle that is to be lowered.
#[derive(Clone, Copy)]
pub(crate) struct ShuffleMask {
    pub mask: Bytes,
    /// The size of the registers that it needs.
    pub bytes: u32,
    /// Whether it takes bytes from each kind of [`Input`].
    uses: [bool; 3],
    /// The set of the bytes that matter.
    wanted: u64,
}

/// What an instruction gets as an operand. They are in the order of their values in a mask.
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

impl Step {
    pub fn needs_constant(&self) -> bool {
        matches!(self.permuter.selection, Selection::Control(_))
    }
}

impl ShuffleMask {
    /// No byte matters.
    pub(super) const EMPTY: Self = Self { mask: [ANY; MAX_BYTES], bytes: 16, uses: [false; 3], wanted: 0 };

    pub fn new(mask: Bytes) -> Self {
        let mut shuffle = Self::EMPTY;
        let (blocks, _) = mask.as_chunks::<16>();
        for (start, block) in (0..).step_by(16).zip(blocks).filter(|&(_, block)| *block != [ANY; 16]) {
            for (at, &source) in (start..).zip(block).filter(|&(_, &source)| source != ANY) {
                shuffle.want(at, source);
            }
        }
        shuffle
    }

    /// Gives a source to a byte that did not matter.
    #[inline]
    pub(super) fn want(&mut self, at: u8, source: u8) {
        self.mask[usize::from(at)] = source;
        self.wanted |= 1 << at;
        self.uses[usize::from(source / SECOND)] = true;
        let furthest = u32::from(at | (source % SECOND));
        if furthest >= self.bytes {
            self.bytes = (furthest + 1).next_power_of_two();
        }
    }

    pub(super) fn uses(&self, input: Input) -> bool {
        self.uses[input as usize]
    }

    /// The bytes that matter, each with its source, from the highest down.
    pub fn wanted(&self) -> impl Iterator<Item = (u8, u8)> {
        self.wanted_among(u64::MAX)
    }

    /// The same, of a set of bytes.
    fn wanted_among(&self, bytes: u64) -> impl Iterator<Item = (u8, u8)> {
        let mut rest = self.wanted & bytes;
        std::iter::from_fn(move || {
            let at = rest.checked_ilog2()?;
            rest ^= 1 << at;
            Some((at as u8, self.mask[at as usize]))
        })
    }

    /// Whether one operand will do as it is.
    pub fn is_identity(&self) -> bool {
        [0, SECOND].iter().any(|start| self.wanted().all(|(at, source)| source == start + at))
    }

    /// Whether it needs no instruction, other than one that makes zeros.
    pub(super) fn is_free(&self) -> bool {
        !self.uses(Input::First) && !self.uses(Input::Second) || self.is_identity()
    }

    /// With the bytes that matter changed.
    pub fn map(&self, mut change: impl FnMut(u8, u8) -> u8) -> Self {
        let mut changed = Self::EMPTY;
        for (at, source) in self.wanted().map(|(at, source)| (at, change(at, source))) {
            if source != ANY {
                changed.want(at, source);
            }
        }
        changed
    }
}

/// The source of a shuffle that a source of an instruction stands for, given the instruction's operands.
fn resolve(source: u8, inputs: [Input; 2]) -> u8 {
    match inputs.get(usize::from(source / SECOND)) {
        Some(Input::Zeros) => ZERO,
        Some(&input) => input as u8 * SECOND + source % SECOND,
        None => source,
    }
}

/// The first choice after the aligned run that has `index`. The stride is a power of two.
#[inline]
pub(super) fn next_run(index: usize, stride: u16) -> usize {
    (index | usize::from(stride - 1)) + 1
}

/// The first of an instruction's choices that gives those of the wanted bytes which are in a set.
fn first_choice(permuter: &Permuter, shuffle: &ShuffleMask, inputs: [Input; 2], bytes: u64) -> Option<u8> {
    let mut index = 0;
    loop {
        let (selector, permutation) = permuter.choice(index)?;
        let is_wrong = |&(at, source): &(u8, u8)| resolve(permutation[usize::from(at)], inputs) != source;
        let Some((at, _)) = shuffle.wanted_among(bytes).find(is_wrong) else { return Some(selector) };
        index = next_run(index, permuter.strides[usize::from(at)]);
    }
}

/// What makes an instruction do the shuffle.
fn selector(permuter: &Permuter, shuffle: &ShuffleMask, inputs: [Input; 2]) -> Option<Bytes> {
    let size = permuter.bytes as u8;
    let mut selector = [0; MAX_BYTES];
    let width = if let Selection::Control(width) = permuter.selection { width as u8 } else { size };
    for start in (0..size).step_by(width.into()) {
        let lane = u64::MAX >> (MAX_BYTES as u8 - width) << start;
        selector[usize::from(start)] = first_choice(permuter, shuffle, inputs, lane)?;
    }
    Some(selector)
}

/// The permute instructions that a function's features allow.
#[derive(Clone, Copy)]
pub(crate) struct Permuters {
    tables: &'static [PermuterTable; 3],
    pub(super) features: dagr_machine::Features,
    /// What an instruction costs together with the constant vector that controls it.
    control_cost: u32,
}

impl Permuters {
    pub fn of(graph: &Graph) -> Self {
        let control_cost = if graph.loads_constants_apart() { 3 } else { 1 };
        Self { tables: graph.tables.permuters, features: graph.features, control_cost }
    }

    fn table(&self, bytes: u32) -> &'static PermuterTable {
        &self.tables[bytes as usize / 32]
    }

    pub fn of_size(self, bytes: u32) -> impl Iterator<Item = &'static Permuter> {
        self.table(bytes).permuters.iter().filter(move |permuter| self.is_usable(permuter))
    }

    fn is_usable(&self, permuter: &Permuter) -> bool {
        permuter.needs & !self.features.0 == 0
    }

    /// A set that has all the permuters which can do the shuffle on these operands. For most shuffles it is empty.
    fn candidates(&self, shuffle: &ShuffleMask, inputs: [Input; 2]) -> u128 {
        let table = self.table(shuffle.bytes);
        let mut candidates = !u128::MAX.unbounded_shl(table.permuters.len() as u32);
        for (at, source) in shuffle.wanted() {
            let providers = &table.providers[usize::from(at)];
            let through = |operand: u8| {
                let is_there = inputs[usize::from(operand)] as u8 == source / SECOND;
                if is_there { providers[usize::from(operand * SECOND + source % SECOND)] } else { 0 }
            };
            if source != ZERO {
                candidates &= through(0) | through(1);
            } else if !inputs.contains(&Input::Zeros) {
                candidates &= providers[usize::from(ZERO)];
            }
            if candidates == 0 {
                break;
            }
        }
        candidates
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
        // The earliest permuter wins, so each arrangement looks only at those before the best so far.
        let mut best = None;
        let mut earlier = u128::MAX;
        for &inputs in arrangements {
            let mut candidates = self.candidates(shuffle, inputs) & earlier;
            while candidates != 0 {
                let index = candidates.trailing_zeros();
                candidates &= candidates - 1;
                let permuter = &self.table(shuffle.bytes).permuters[index as usize];
                let has_enough_inputs = permuter.inputs == 2 || inputs[0] == inputs[1];
                if has_enough_inputs
                    && self.is_usable(permuter)
                    && let Some(selector) = selector(permuter, shuffle, inputs)
                {
                    best = Some(Step { permuter, inputs, selector });
                    earlier = (1 << index) - 1;
                    break;
                }
            }
            // A register of zeros takes an instruction too.
            if shuffle.uses(Zeros) && inputs[0] == inputs[1] && best.is_some_and(|step: Step| !step.needs_constant()) {
                break;
            }
        }
        best
    }

    /// What it costs, if it takes one instruction at most. One that needs no constant vector costs 1.
    pub(super) fn cost_of(&self, shuffle: &ShuffleMask) -> Option<u32> {
        if shuffle.is_free() {
            return Some(0);
        }
        let step = self.find_step(shuffle)?;
        Some(if step.needs_constant() { self.control_cost } else { 1 })
    }
}
