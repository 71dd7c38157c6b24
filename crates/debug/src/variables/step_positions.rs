//! Maps ranges of steps, which are numbered before block placement, to ranges of positions in the final code.

use dagr_ir::Span;
use dagr_machine::Step;

use crate::function_info::position_at;

/// Of a step that has been duplicated, only the first copy counts.
pub(super) struct StepPositions {
    /// For each step, how many before it have instructions. That is its index in `placed`, if it has any itself.
    ranks: Vec<u32>,
    placed: Vec<PlacedStep>,
}

#[derive(Clone, Copy)]
struct PlacedStep {
    positions: Span,
    /// The next rank whose code does not follow on from that of the rank before it.
    run_end: u32,
}

/// The start of a step, or the place just after its first byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Boundary {
    rank: u32,
    /// 0 or 1.
    bytes: u32,
}

impl StepPositions {
    pub fn new(step_count: usize, steps: &[Step], offsets: &[u32]) -> Self {
        let mut spans = vec![None::<Span>; step_count + 1];
        for (step, ends) in steps.iter().zip(offsets.windows(2)) {
            let start = position_at(ends[0]);
            let span = spans[step.number as usize].get_or_insert(Span { start, end: start });
            if span.end == start {
                span.end = position_at(ends[1]);
            }
        }

        let mut ranks = Vec::with_capacity(step_count + 1);
        let mut placed = Vec::new();
        for span in spans {
            let rank = placed.len() as u32;
            ranks.push(rank);
            if let Some(positions) = span {
                placed.push(PlacedStep { positions, run_end: rank + 1 });
            }
        }
        for rank in (1..placed.len()).rev() {
            if placed[rank - 1].positions.end == placed[rank].positions.start {
                placed[rank - 1].run_end = placed[rank].run_end;
            }
        }
        Self { ranks, placed }
    }

    fn boundary(&self, half_step: u32) -> Boundary {
        let step = half_step as usize / 2;
        let rank = self.ranks[step];
        let is_inside_inst = half_step % 2 == 1 && self.ranks[step + 1] > rank;
        Boundary { rank, bytes: if is_inside_inst { 1 } else { 0 } }
    }

    fn position(&self, boundary: Boundary) -> u32 {
        self.placed[boundary.rank as usize].positions.start + boundary.bytes
    }

    /// The ranges of positions that a range of half steps has become.
    pub fn positions(&self, half_steps: Span) -> impl Iterator<Item = Span> {
        let mut from = self.boundary(half_steps.start);
        let to = self.boundary(half_steps.end);
        std::iter::from_fn(move || {
            if from >= to {
                return None;
            }
            let start = self.position(from);
            let run_end = self.placed[from.rank as usize].run_end;
            let end =
                if to.rank < run_end { self.position(to) } else { self.placed[run_end as usize - 1].positions.end };
            from = Boundary { rank: run_end, bytes: 0 };
            Some(Span { start, end })
        })
    }
}
