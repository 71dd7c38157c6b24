//! The interference matrix: which register is taken at which point, as bitmaps, and by which interval.

use dagr_containers::refill;

use super::point::{CLOBBER, MAX_IDLE, Point, Segment, first_point, inst_index};
use crate::{NONE, PReg, RegSet};

const WORD_BITS: Point = u64::BITS;
/// A longer segment is entered as several, so that the search back for its start is short.
const MAX_ENTRY_LENGTH: Point = MAX_IDLE / 4;

#[derive(Default)]
pub(super) struct Occupancy {
    register_count: usize,
    /// This and the next two have a word for each register, and then the same for the next 64 points.
    taken: Vec<u64>,
    /// Taken by an instruction, and not by an interval that could be evicted.
    fixed: Vec<u64>,
    /// Where an entry's segment starts.
    starts: Vec<u64>,
    /// One bit for each point.
    calls: Vec<u64>,
    /// For each instruction, a list of the entries that start there. Some of their intervals have been evicted since.
    heads: Vec<u32>,
    entries: Vec<Entry>,
}

/// A segment over which an interval was assigned a register.
#[derive(Clone, Copy)]
struct Entry {
    interval: u32,
    segment: Segment,
    register: PReg,
    next: u32,
}

#[inline(always)]
fn word_of(point: Point) -> usize {
    (point / WORD_BITS) as usize
}

#[inline(always)]
fn bit_of(point: Point) -> u64 {
    1 << (point % WORD_BITS)
}

/// In the point's word, its own bit and those of later points.
#[inline(always)]
fn bits_from(point: Point) -> u64 {
    u64::MAX << (point % WORD_BITS)
}

/// In the point's word, its own bit and those of earlier points.
#[inline(always)]
fn bits_through(point: Point) -> u64 {
    u64::MAX >> (WORD_BITS - 1 - point % WORD_BITS)
}

/// The bits of a segment in the word where it starts.
#[inline(always)]
fn first_mask(segment: Segment) -> u64 {
    let last_point = segment.end - 1;
    let ends_there = word_of(last_point) == word_of(segment.start);
    bits_from(segment.start) & if ends_there { bits_through(last_point) } else { u64::MAX }
}

/// Whether `test` holds for the index and the mask of any word that the segment touches.
#[inline(always)]
fn any_word(segment: Segment, mut test: impl FnMut(usize, u64) -> bool) -> bool {
    let last_point = segment.end - 1;
    let mut word = word_of(segment.start);
    let mut mask = bits_from(segment.start);
    while word < word_of(last_point) {
        if test(word, mask) {
            return true;
        }
        word += 1;
        mask = u64::MAX;
    }
    test(word_of(last_point), mask & bits_through(last_point))
}

#[inline(always)]
fn for_each_word(segment: Segment, mut visit: impl FnMut(usize, u64)) {
    any_word(segment, |word, mask| {
        visit(word, mask);
        false
    });
}

impl Occupancy {
    pub fn reset(&mut self, inst_count: usize, register_count: usize) {
        let words = word_of(first_point(inst_count)) + 1;
        self.register_count = register_count;
        refill(&mut self.taken, words * register_count, 0);
        refill(&mut self.starts, words * register_count, 0);
        refill(&mut self.calls, words, 0);
        refill(&mut self.heads, inst_count, NONE);
        self.entries.clear();
    }

    #[inline]
    fn index(&self, word: usize, register: PReg) -> usize {
        word * self.register_count + usize::from(register.0)
    }

    #[inline]
    pub fn reserve(&mut self, register: PReg, segment: Segment) {
        for_each_word(segment, |word, mask| {
            let index = self.index(word, register);
            self.taken[index] |= mask;
        });
    }

    /// For the instruction that starts at `gap`.
    #[inline]
    pub fn clobber(&mut self, registers: RegSet, gap: Point, is_call: bool) {
        let word = word_of(gap + CLOBBER);
        let bit = bit_of(gap + CLOBBER);
        let row = &mut self.taken[word * self.register_count..][..self.register_count];
        // The rest of the registers are ones that the function's features leave out.
        for register in registers.iter() {
            let Some(taken) = row.get_mut(usize::from(register.0)) else { break };
            *taken |= bit;
        }
        if is_call {
            self.calls[word] |= bit;
        }
    }

    /// What is taken by now can never be evicted.
    pub fn freeze_fixed(&mut self) {
        self.fixed.clone_from(&self.taken);
    }

    #[inline]
    fn overlaps(&self, bitmap: &[u64], register: PReg, segments: &[Segment]) -> bool {
        segments.iter().any(|&segment| any_word(segment, |word, mask| bitmap[self.index(word, register)] & mask != 0))
    }

    #[inline]
    pub fn is_free(&self, register: PReg, segments: &[Segment]) -> bool {
        !self.overlaps(&self.taken, register, segments)
    }

    /// The first of some registers that is free. Most are taken as the segments start, which is quick to see.
    #[inline]
    pub fn first_free(&self, order: &[PReg], allowed: RegSet, segments: &[Segment]) -> Option<PReg> {
        let first = segments[0];
        let row = self.row(word_of(first.start));
        let mask = first_mask(first);
        let may_be_free = |register: &PReg| row[usize::from(register.0)] & mask == 0;
        let is_free = |&register: &PReg| allowed.contains(register) && self.is_free(register, segments);
        order.iter().copied().filter(may_be_free).find(is_free)
    }

    /// One word of [`taken`](Self::taken) for each register.
    #[inline]
    fn row(&self, word: usize) -> &[u64] {
        &self.taken[word * self.register_count..][..self.register_count]
    }

    /// `costs` is for the registers from `lowest` up. This adds `cost` for each that is taken anywhere in the segment.
    #[inline]
    pub fn charge_taken(&self, lowest: PReg, segment: Segment, cost: f32, costs: &mut [f32]) {
        let (first_word, last_word) = (word_of(segment.start), word_of(segment.end - 1));
        if last_word - first_word > 1 {
            for (total, register) in costs.iter_mut().zip(lowest.0..) {
                *total += if self.is_free(PReg(register), &[segment]) { 0.0 } else { cost };
            }
            return;
        }
        // Nearly all lie within two words. Without a branch, and in 32 bits, this loop is vectorized.
        let first_mask = first_mask(segment);
        let last_mask = if last_word == first_word { 0 } else { bits_through(segment.end - 1) };
        let [first_row, last_row] = [first_word, last_word].map(|word| &self.row(word)[lowest.0.into()..]);
        for ((total, first), last) in costs.iter_mut().zip(first_row).zip(last_row) {
            let taken = first & first_mask | last & last_mask;
            *total += if taken as u32 | (taken >> 32) as u32 == 0 { 0.0 } else { cost };
        }
    }

    pub fn has_fixed_use(&self, register: PReg, segments: &[Segment]) -> bool {
        self.overlaps(&self.fixed, register, segments)
    }

    pub fn has_call(&self, segment: Segment) -> bool {
        any_word(segment, |word, mask| self.calls[word] & mask != 0)
    }

    #[inline]
    pub fn assign(&mut self, register: PReg, segments: &[Segment], interval: u32) {
        for &whole in segments {
            self.reserve(register, whole);
            let mut start = whole.start;
            while start < whole.end {
                let segment = Segment { start, end: whole.end.min(start + MAX_ENTRY_LENGTH) };
                let index = self.index(word_of(start), register);
                self.starts[index] |= bit_of(start);
                let next = std::mem::replace(&mut self.heads[inst_index(start)], self.entries.len() as u32);
                self.entries.push(Entry { interval, segment, register, next });
                start = segment.end;
            }
        }
    }

    pub fn release(&mut self, register: PReg, segments: &[Segment]) {
        for &segment in segments {
            for_each_word(segment, |word, mask| {
                let index = self.index(word, register);
                self.taken[index] &= !mask;
                self.starts[index] &= !mask;
            });
        }
    }

    /// Whether `test` holds for every interval that interferes, which it may see more than once. The segments must
    /// have no fixed use.
    pub fn all_interfering(&self, register: PReg, segments: &[Segment], mut test: impl FnMut(u32) -> bool) -> bool {
        for &segment in segments {
            let mut rest = segment;
            while let Some(point) = self.first_taken(register, rest) {
                let entry = self.entry_at(register, point);
                if !test(entry.interval) {
                    return false;
                }
                rest.start = entry.segment.end;
            }
        }
        true
    }

    fn first_taken(&self, register: PReg, segment: Segment) -> Option<Point> {
        if segment.start >= segment.end {
            return None;
        }
        let mut point = 0;
        let is_found = any_word(segment, |word, mask| {
            let taken = self.taken[self.index(word, register)] & mask;
            point = word as Point * WORD_BITS + taken.trailing_zeros();
            taken != 0
        });
        is_found.then_some(point)
    }

    fn entry_at(&self, register: PReg, point: Point) -> Entry {
        let mut word = word_of(point);
        let mut starts = self.starts[self.index(word, register)] & bits_through(point);
        while starts == 0 {
            word -= 1;
            starts = self.starts[self.index(word, register)];
        }
        let start = word as Point * WORD_BITS + starts.ilog2();
        // The newest entry comes first, and it is the one that holds.
        let mut entry = self.entries[self.heads[inst_index(start)] as usize];
        while entry.register != register || entry.segment.start != start {
            entry = self.entries[entry.next as usize];
        }
        entry
    }
}
