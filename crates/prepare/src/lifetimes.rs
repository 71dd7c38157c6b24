//! Lets allocas whose lifetimes do not overlap share a place on the stack.

use cranelift_entity::EntityRef;
use dagr_ir::{Align, Block, Body, Cfg, Intrinsic, Module, Op, Value, refill};

/// How many of the places so far an alloca tries, and how many steps all the walks may take for each marker and block.
const SEARCH: usize = 64;
const STEPS: usize = 64;

/// The rank of a block in the high half, and a position in it in the low.
type Point = u64;

pub struct Place {
    pub size: u64,
    pub align: Align,
    /// In ascending order.
    taken: Vec<(Point, Point)>,
}

#[derive(Default)]
pub struct Lifetimes {
    pub places: Vec<Place>,
    /// Sorted by the alloca.
    homes: Vec<(Value, u32)>,
    /// For each block, the last alloca that was found to be alive at its start.
    visited: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Marker {
    alloca: Value,
    point: Point,
    starts: bool,
}

impl Lifetimes {
    /// Its index among the places, unless it needs one to itself.
    pub fn home(&self, alloca: Value) -> Option<usize> {
        self.homes.binary_search_by_key(&alloca, |home| home.0).ok().map(|index| self.homes[index].1 as usize)
    }

    pub(crate) fn compute(&mut self, module: &Module, body: &Body, cfg: &Cfg, found: &[(u32, u32, Value)]) {
        self.places.clear();
        self.homes.clear();
        // After a second return, control comes from a place that no edge shows.
        if found.len() < 3 || body.may_return_twice() {
            return;
        }
        let marker = |&(rank, position, value): &(u32, u32, Value)| {
            let alloca = *body.operands_of(value).iter().rev().nth(1)?;
            let (point, starts) = (
                u64::from(rank) << 32 | u64::from(position),
                body[value].op == Op::Intrinsic(Intrinsic::LifetimeStart),
            );
            matches!(body[alloca].op, Op::Alloca { .. } | Op::Undefined).then_some(Marker { alloca, point, starts })
        };
        // Older IR may mark an alloca through any pointer, which could be to any of them.
        let Some(mut markers) = found.iter().map(marker).collect::<Option<Vec<_>>>() else { return };
        markers.sort_by_key(|marker| marker.alloca);
        let entry = body.blocks[Block::ENTRY].insts.range();
        let mut fixed = body.order[entry].to_vec();
        fixed.sort_unstable();
        let size = |alloca: Value| {
            let Op::Alloca { element, align } = body[alloca].op else { return None };
            let count = body.as_int(body.operands_of(alloca)[0]).filter(|_| fixed.binary_search(&alloca).is_ok())?;
            Some((module.types.size(element).checked_mul(count.try_into().ok()?)?, align))
        };
        let own = markers.chunk_by(|a, b| a.alloca == b.alloca).filter(|own| own.iter().any(|marker| marker.starts));
        let mut allocas: Vec<_> = own.filter_map(|own| Some((size(own[0].alloca)?, own))).collect();
        allocas.sort_by_key(|&((size, _), own)| (std::cmp::Reverse(size), own[0].point));
        refill(&mut self.visited, cfg.order.len(), u32::MAX);
        let mut budget = STEPS * (markers.len() + cfg.order.len());
        for ((size, align), own) in allocas {
            let ranges = self.ranges(body, cfg, own);
            let Some(left) = budget.checked_sub(ranges.len()) else { break };
            budget = left;
            self.settle(own[0].alloca, size, align, ranges);
        }
        self.homes.sort_unstable();
    }

    /// Where an alloca may be alive: on every path from a start, up to an end.
    fn ranges(&mut self, body: &Body, cfg: &Cfg, markers: &[Marker]) -> Vec<(Point, Point)> {
        let (name, mut ranges) = (markers[0].alloca.index() as u32, Vec::new());
        let mut pending: Vec<_> = markers.iter().filter(|marker| marker.starts).map(|marker| marker.point).collect();
        while let Some(start) = pending.pop() {
            let (rank, later) = (start >> 32, &markers[markers.partition_point(|marker| marker.point < start)..]);
            let end = later.iter().take_while(|marker| marker.point >> 32 == rank).find(|marker| !marker.starts);
            ranges.push((start, end.map_or((rank + 1) << 32, |end| end.point + 1)));
            for edge in body.edges_of(cfg.order[rank as usize]).iter().filter(|_| end.is_none()) {
                if std::mem::replace(&mut self.visited[cfg.rank(edge.target) as usize], name) != name {
                    pending.push(u64::from(cfg.rank(edge.target)) << 32);
                }
            }
        }
        ranges
    }

    fn settle(&mut self, alloca: Value, size: u64, align: Align, mut ranges: Vec<(Point, Point)>) {
        ranges.sort_unstable();
        ranges.dedup_by(|next, range| {
            let joins = next.0 <= range.1;
            range.1 = if joins { range.1.max(next.1) } else { range.1 };
            joins
        });
        let is_free = |place: &Place| {
            let next = |start| place.taken.get(place.taken.partition_point(|taken| taken.1 <= start));
            ranges.iter().all(|&(start, end)| next(start).is_none_or(|taken| end <= taken.0))
        };
        let index = self.places.iter().take(SEARCH).position(is_free).unwrap_or_else(|| {
            self.places.push(Place { size, align, taken: Vec::new() });
            self.places.len() - 1
        });
        let place = &mut self.places[index];
        place.align = place.align.max(align);
        for range in ranges {
            place.taken.insert(place.taken.partition_point(|taken| *taken < range), range);
        }
        self.homes.push((alloca, index as u32));
    }
}
