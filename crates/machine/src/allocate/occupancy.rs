//! Which register is taken at which point, as bitmaps, and by whom.

use dagr_ir::refill;

use super::{CLOBBER, MAX_IDLE, NONE, POINTS, Point, Segment};
use crate::{PReg, RegSet};

#[derive(Default)]
pub(super) struct Occupancy {
    registers: usize,
    /// These three have a word for each register, then the same for the next 64 points.
    taken: Vec<u64>,
    /// By an instruction, not by a piece that could be evicted.
    fixed: Vec<u64>,
    /// Where a piece's segment starts. A long one is entered as several, so that a start is never far back.
    starts: Vec<u64>,
    calls: Vec<u64>,
    /// For each instruction, a list of the pieces that were assigned a segment starting there. Some have left since.
    heads: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    piece: u32,
    segment: Segment,
    register: PReg,
    next: u32,
}

/// Whether `test` holds for the index and the mask of any word that the segment touches.
#[inline(always)]
fn any_word(segment: Segment, mut test: impl FnMut(usize, u64) -> bool) -> bool {
    let (mut word, last) = (segment.start as usize / 64, (segment.end as usize - 1) / 64);
    let mut mask = u64::MAX << (segment.start % 64);
    while word < last {
        if test(word, mask) {
            return true;
        }
        (word, mask) = (word + 1, u64::MAX);
    }
    test(last, mask & u64::MAX >> (segment.end.wrapping_neg() % 64))
}

impl Occupancy {
    pub fn reset(&mut self, insts: usize, registers: usize) {
        let words = (insts * POINTS as usize) / 64 + 1;
        self.registers = registers;
        refill(&mut self.taken, words * registers, 0);
        refill(&mut self.starts, words * registers, 0);
        refill(&mut self.calls, words, 0);
        refill(&mut self.heads, insts, NONE);
        self.entries.clear();
    }

    #[inline]
    fn index(&self, word: usize, register: PReg) -> usize {
        word * self.registers + usize::from(register.0)
    }

    #[inline]
    pub fn reserve(&mut self, register: PReg, segment: Segment) {
        any_word(segment, |word, mask| {
            let index = self.index(word, register);
            self.taken[index] |= mask;
            false
        });
    }

    #[inline]
    pub fn clobber(&mut self, registers: RegSet, gap: Point, is_call: bool) {
        let (word, bit) = (gap as usize / 64, 1 << (gap % 64 + CLOBBER));
        let row = &mut self.taken[word * self.registers..][..self.registers];
        for (half, chunk) in [registers.0 as u64, (registers.0 >> 64) as u64].into_iter().zip(row.chunks_mut(64)) {
            chunk.iter_mut().enumerate().for_each(|(register, taken)| *taken |= (half >> register & 1) * bit);
        }
        self.calls[word] |= if is_call { bit } else { 0 };
    }

    /// What is taken by now stays taken.
    pub fn fix(&mut self) {
        self.fixed.clone_from(&self.taken);
    }

    #[inline]
    pub fn is_free(&self, register: PReg, segments: &[Segment]) -> bool {
        !segments
            .iter()
            .any(|&segment| any_word(segment, |word, mask| self.taken[self.index(word, register)] & mask != 0))
    }

    pub fn is_fixed(&self, register: PReg, segments: &[Segment]) -> bool {
        segments
            .iter()
            .any(|&segment| any_word(segment, |word, mask| self.fixed[self.index(word, register)] & mask != 0))
    }

    pub fn has_call(&self, segment: Segment) -> bool {
        any_word(segment, |word, mask| self.calls[word] & mask != 0)
    }

    #[inline]
    pub fn assign(&mut self, register: PReg, segments: &[Segment], piece: u32) {
        for &(mut rest) in segments {
            self.reserve(register, rest);
            while rest.start < rest.end {
                let segment = Segment { end: rest.end.min(rest.start + MAX_IDLE / 4), ..rest };
                let index = self.index(segment.start as usize / 64, register);
                self.starts[index] |= 1 << (segment.start % 64);
                let head = &mut self.heads[(segment.start / POINTS) as usize];
                let next = std::mem::replace(head, self.entries.len() as u32);
                self.entries.push(Entry { piece, segment, register, next });
                rest.start = segment.end;
            }
        }
    }

    pub fn release(&mut self, register: PReg, segments: &[Segment]) {
        for &segment in segments {
            any_word(segment, |word, mask| {
                let index = self.index(word, register);
                self.taken[index] &= !mask;
                self.starts[index] &= !mask;
                false
            });
        }
    }

    /// Calls `visit` with each piece in the way, perhaps more than once, while it says to go on. Nothing may be fixed.
    pub fn all_owners(&self, register: PReg, segments: &[Segment], mut visit: impl FnMut(u32) -> bool) -> bool {
        segments.iter().all(|&(mut rest)| {
            while let Some(point) = self.first_taken(register, rest) {
                let owner = self.owner(register, point);
                if !visit(owner.piece) {
                    return false;
                }
                rest.start = owner.segment.end;
            }
            true
        })
    }

    fn first_taken(&self, register: PReg, segment: Segment) -> Option<Point> {
        let mut point = 0;
        let is_found = segment.start < segment.end
            && any_word(segment, |word, mask| {
                let taken = self.taken[self.index(word, register)] & mask;
                point = word as Point * 64 + taken.trailing_zeros();
                taken != 0
            });
        is_found.then_some(point)
    }

    fn owner(&self, register: PReg, point: Point) -> Entry {
        let mut word = point as usize / 64;
        let mut starts = self.starts[self.index(word, register)] & u64::MAX >> (63 - point % 64);
        while starts == 0 {
            word -= 1;
            starts = self.starts[self.index(word, register)];
        }
        let start = word as Point * 64 + starts.ilog2();
        // The newest entry comes first, and it is the one that holds.
        let mut entry = self.entries[self.heads[(start / POINTS) as usize] as usize];
        while entry.register != register || entry.segment.start != start {
            entry = self.entries[entry.next as usize];
        }
        entry
    }
}
