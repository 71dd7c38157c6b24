//! Coalesces values into bundles, each of which has one place at any point.

use cranelift_entity::EntityRef;
use dagr_ir::{Groups, refill};

use super::liveness::{Link, Liveness, Mention, Need};
use super::{NONE, Point, Segment};
use crate::{Class, Function, Isa, PReg, RegSet, Slot, Span, VReg};

/// Longer comparisons of two ranges are given up, which keeps the cost linear.
const MAX_STEPS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Bundle {
    pub allowed: RegSet,
    /// In [`Bundles::segments`].
    pub segments: Span,
    pub class: Class,
    pub bytes: u8,
    pub hints: [Option<PReg>; 2],
    /// Bundles that it is moved to or from most often.
    pub partners: [u32; 2],
    /// The index of an instruction that recomputes it, in which case it needs no slot.
    pub recipe: u32,
    /// Its register, or if it is split, the last that a piece was given.
    pub register: Option<PReg>,
    pub is_split: bool,
    /// Its mentions are so far apart that it is split at once.
    pub is_sparse: bool,
    /// If it is split, in [`Bundles::runs`].
    pub runs: Span,
    pub slot: Option<Slot>,
    /// How often it would be stored, if that were done at each definition, and if each time it left a register.
    pub def_frequency: f32,
    pub exit_frequency: f32,
}

/// A stretch over which a split bundle is in one register.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub bundle: u32,
    pub segment: Segment,
    pub register: PReg,
}

#[derive(Default)]
pub(super) struct Bundles {
    pub list: Vec<Bundle>,
    /// The bundle of each value that is ever live.
    pub of_value: Vec<u32>,
    /// Those of whole bundles, and then those of pieces.
    pub segments: Vec<Segment>,
    /// By bundle, in the order of their instructions.
    pub mentions: Groups<Mention>,
    /// Sorted by bundle and by point.
    pub runs: Vec<Run>,
    leaders: Vec<u32>,
}

impl Bundle {
    pub fn stores_at_defs(&self) -> bool {
        self.def_frequency <= self.exit_frequency
    }
}

impl Bundles {
    pub fn build(&mut self, function: &Function, isa: &Isa, liveness: &mut Liveness, reserved: RegSet) {
        self.leaders.clear();
        self.leaders.extend(0..liveness.values.len() as u32);
        if !function.calls_returns_twice {
            liveness.affinities.sort_unstable_by_key(|it| (!it.frequency.to_bits(), it.to, it.from));
            self.coalesce(liveness, isa);
        }
        self.flatten(function, isa, liveness, reserved);
        let (list, of_value) = (&mut self.list, &self.of_value);
        for affinity in &liveness.affinities {
            let [from, to] = [affinity.from, affinity.to].map(|value| of_value[value.index()]);
            if from != to {
                list[to as usize].def_frequency += affinity.frequency;
                for (bundle, partner) in [(from, to), (to, from)] {
                    list[bundle as usize]
                        .partners
                        .iter_mut()
                        .filter(|it| **it == NONE)
                        .take(1)
                        .for_each(|it| *it = partner);
                }
            }
        }
        let mentions =
            liveness.mentions.iter().rev().map(|&(value, mention)| (of_value[value.index()] as usize, mention));
        self.mentions.fill(list.len(), mentions);
    }

    fn leader(&mut self, value: VReg) -> usize {
        let mut value = value.index();
        while self.leaders[value] as usize != value {
            self.leaders[value] = self.leaders[self.leaders[value] as usize];
            value = self.leaders[value] as usize;
        }
        value
    }

    fn coalesce(&mut self, liveness: &mut Liveness, isa: &Isa) {
        let Liveness { affinities, values, links, .. } = liveness;
        for affinity in affinities.iter() {
            let (from, to) = (self.leader(affinity.from), self.leader(affinity.to));
            let (a, b) = (values[from], values[to]);
            // A constant is best made where it is wanted, unless that is an edge with no room.
            let stays_apart = a.recipe != NONE && (!affinity.splits_edge || links[a.ranges as usize].next != NONE);
            let [narrow, wide] =
                if isa.class(a.class).order.len() < isa.class(b.class).order.len() { [a, b] } else { [b, a] };
            let nests =
                a.class == b.class || (isa.class(narrow.class).members - isa.class(wide.class).members).is_empty();
            if from == to || stays_apart || !nests || !are_disjoint(links, a.ranges, b.ranges) {
                continue;
            }
            let (kept, gone) = (from.min(to), from.max(to));
            self.leaders[gone] = kept as u32;
            let [first, second] = if a.hint_frequency > b.hint_frequency { [a, b] } else { [b, a] };
            values[kept] = first;
            values[kept].hints[1] = first.hints[1].or(second.hints[0]);
            (values[kept].ranges, values[kept].recipe, values[kept].class) =
                (merge(links, a.ranges, b.ranges), NONE, narrow.class);
        }
    }

    fn flatten(&mut self, function: &Function, isa: &Isa, liveness: &Liveness, reserved: RegSet) {
        self.list.clear();
        self.segments.clear();
        self.runs.clear();
        refill(&mut self.of_value, liveness.values.len(), NONE);
        for (index, value) in liveness.values.iter().enumerate().filter(|(_, value)| value.ranges != NONE) {
            let (leader, bytes) = (self.leaders[index] as usize, function.vregs[VReg::new(index)].bytes);
            if leader != index {
                // A leader has a lower number than its followers.
                self.of_value[index] = self.of_value[leader];
                let bundle = &mut self.list[self.of_value[index] as usize];
                bundle.bytes = bundle.bytes.max(bytes);
                continue;
            }
            let (start, mut next) = (self.segments.len(), value.ranges);
            while let Some(link) = liveness.links.get(next as usize) {
                match self.segments[start..].last_mut() {
                    Some(last) if last.end == link.segment.start => last.end = link.segment.end,
                    _ => self.segments.push(link.segment),
                }
                next = link.next;
            }
            self.of_value[index] = self.list.len() as u32;
            self.list.push(Bundle {
                allowed: isa.class(value.class).members - reserved,
                segments: Span::new(start, self.segments.len()),
                class: value.class,
                bytes,
                hints: value.hints,
                partners: [NONE; 2],
                recipe: value.recipe,
                register: None,
                is_split: false,
                is_sparse: false,
                runs: Span::default(),
                slot: None,
                def_frequency: 0.0,
                exit_frequency: 0.0,
            });
        }
    }

    pub fn is_live(&self, bundle: u32, point: Point) -> bool {
        let segments = &self.segments[self.list[bundle as usize].segments.range()];
        segments
            .get(segments.partition_point(|segment| segment.end <= point))
            .is_some_and(|segment| segment.start <= point)
    }

    /// `None` where it is in its slot, or is to be recomputed.
    #[inline]
    pub fn register_at(&self, bundle: u32, point: Point) -> Option<PReg> {
        let bundle = &self.list[bundle as usize];
        if !bundle.is_split {
            return bundle.register;
        }
        let runs = &self.runs[bundle.runs.range()];
        let run = runs.get(runs.partition_point(|run| run.segment.end <= point))?;
        (run.segment.start <= point).then_some(run.register)
    }
}

impl Mention {
    pub fn needs_register(&self, bundle: &Bundle) -> bool {
        if bundle.recipe == NONE { self.need == Need::Register } else { !self.is_def && self.need != Need::Anywhere }
    }

    /// What it saves to have the value in a register here, in loads.
    pub fn gain(&self, bundle: &Bundle) -> f32 {
        let share = match (bundle.recipe == NONE, self.need) {
            (true, Need::Register) => 1.0,
            (true, _) => 0.7,
            (false, _) if self.is_def => -1.0,
            (false, Need::Anywhere) => 0.0,
            (false, _) => 1.0,
        };
        share * self.frequency
    }
}

fn are_disjoint(links: &[Link], mut a: u32, mut b: u32) -> bool {
    for _ in 0..MAX_STEPS {
        let (Some(first), Some(second)) = (links.get(a as usize), links.get(b as usize)) else { return true };
        if first.segment.end <= second.segment.start {
            a = first.next;
        } else if second.segment.end <= first.segment.start {
            b = second.next;
        } else {
            break;
        }
    }
    false
}

/// Splices two lists that are not empty, and joins segments that touch.
fn merge(links: &mut [Link], mut a: u32, mut b: u32) -> u32 {
    let (mut head, mut tail) = (NONE, NONE);
    while a != NONE && b != NONE {
        if links[b as usize].segment.start < links[a as usize].segment.start {
            std::mem::swap(&mut a, &mut b);
        }
        let Link { segment, next } = links[a as usize];
        match links.get_mut(tail as usize) {
            Some(last) if last.segment.end == segment.start => last.segment.end = segment.end,
            Some(last) => (last.next, tail) = (a, a),
            None => (head, tail) = (a, a),
        }
        a = next;
    }
    links[tail as usize].next = a.min(b);
    head
}
