//! Register coalescing: joins the two ends of a move into one live range, where their ranges do not overlap.
//!
//! The hottest moves are tried first. The sets of joined values are kept by union-find.

use cranelift_entity::EntityRef;

use super::liveness::{Affinity, Liveness, RangeNode, ValueInfo};
use crate::{Class, Isa, NONE, VReg, hottest_first};

/// Longer comparisons of two ranges are given up, which keeps the cost linear.
const MAX_STEPS: usize = 1024;

#[derive(Default)]
pub(super) struct Coalescer {
    /// For each value, itself if it leads its set, or else another member with a lower number.
    parents: Vec<u32>,
    /// The affinities. Each has its index in the low half, and its priority in the high.
    order: Vec<u64>,
    remaining: Vec<Affinity>,
}

impl Coalescer {
    /// Puts each value in a set of its own.
    pub fn reset(&mut self, values: usize) {
        self.parents.clear();
        self.parents.extend(0..values as u32);
    }

    #[inline]
    pub fn parent(&self, value: usize) -> usize {
        self.parents[value] as usize
    }

    /// Leaves what is known of each set with its leader, and only the affinities that it could not join, hottest first.
    pub fn run(&mut self, liveness: &mut Liveness, isa: &Isa) {
        let Liveness { affinities, values, range_nodes, .. } = liveness;
        self.order.clear();
        self.order.extend(affinities.iter().zip(0..).map(|(affinity, index)| {
            // The top bit of a frequency is its sign, which is the same in all.
            let priority = hottest_first(affinity.frequency) << 1 | u32::from(affinity.is_absorbed);
            u64::from(priority) << 32 | index
        }));
        self.order.sort_unstable();
        for position in 0..self.order.len() {
            let affinity = affinities[self.order[position] as u32 as usize];
            if !self.try_join(isa, values, range_nodes, &affinity) {
                self.remaining.push(affinity);
            }
        }
        affinities.clear();
        affinities.append(&mut self.remaining);
    }

    /// Tells whether the two ends are now in one set.
    #[inline]
    fn try_join(&mut self, isa: &Isa, values: &mut [ValueInfo], nodes: &mut [RangeNode], affinity: &Affinity) -> bool {
        let from = self.leader(affinity.from);
        let to = self.leader(affinity.to);
        if from == to {
            return true;
        }
        let source = values[from];
        let target = values[to];
        let Some(class) = common_class(isa, source.class, target.class) else { return false };
        if is_better_rematerialized(&source, affinity, nodes)
            || affinity.is_absorbed && want_different_registers(&source, &target)
            || !are_disjoint(nodes, source.range, target.range)
        {
            return false;
        }
        let leader = from.min(to);
        self.parents[from.max(to)] = leader as u32;
        let (hotter, colder) =
            if source.hint_frequency > target.hint_frequency { (source, target) } else { (target, source) };
        let joined = &mut values[leader];
        *joined = hotter;
        joined.hints[1] = hotter.hints[1].or(colder.hints[0]);
        joined.range = merge_ranges(nodes, source.range, target.range);
        joined.remat = NONE;
        joined.class = class;
        true
    }

    fn leader(&mut self, value: VReg) -> usize {
        let mut value = value.index();
        while self.parent(value) != value {
            // Path halving.
            self.parents[value] = self.parents[self.parent(value)];
            value = self.parent(value);
        }
        value
    }
}

/// The narrower of two classes, if the wider includes it.
#[inline]
fn common_class(isa: &Isa, a: Class, b: Class) -> Option<Class> {
    if a == b {
        return Some(a);
    }
    let (narrow, wide) = if isa.class(a).order.len() < isa.class(b).order.len() { (a, b) } else { (b, a) };
    isa.class(wide).members.includes(isa.class(narrow).members).then_some(narrow)
}

/// A constant is best made where it is wanted, unless it is short-lived and that would split a critical edge.
#[inline]
fn is_better_rematerialized(source: &ValueInfo, affinity: &Affinity, nodes: &[RangeNode]) -> bool {
    source.remat != NONE && (!affinity.splits_edge || nodes[source.range as usize].next != NONE)
}

/// One move is then needed anyway.
#[inline]
fn want_different_registers(a: &ValueInfo, b: &ValueInfo) -> bool {
    matches!((a.hints[0], b.hints[0]), (Some(a), Some(b)) if a != b)
}

fn are_disjoint(nodes: &[RangeNode], mut a: u32, mut b: u32) -> bool {
    for _ in 0..MAX_STEPS {
        let (Some(first), Some(second)) = (nodes.get(a as usize), nodes.get(b as usize)) else { return true };
        if first.segment.end <= second.segment.start {
            a = first.next;
        } else if second.segment.end <= first.segment.start {
            b = second.next;
        } else {
            return false;
        }
    }
    false
}

/// Splices two lists that are not empty, and joins segments that touch. Gives the new head.
fn merge_ranges(nodes: &mut [RangeNode], mut a: u32, mut b: u32) -> u32 {
    let mut head = NONE;
    let mut tail = NONE;
    while a != NONE && b != NONE {
        if nodes[b as usize].segment.start < nodes[a as usize].segment.start {
            std::mem::swap(&mut a, &mut b);
        }
        let RangeNode { segment, next } = nodes[a as usize];
        match nodes.get_mut(tail as usize) {
            Some(last) if last.segment.end == segment.start => last.segment.end = segment.end,
            Some(last) => {
                last.next = a;
                tail = a;
            }
            None => {
                head = a;
                tail = a;
            }
        }
        a = next;
    }
    nodes[tail as usize].next = if a == NONE { b } else { a };
    head
}
