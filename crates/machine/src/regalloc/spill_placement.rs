//! Spill placement: decides whether each definition of a split bundle is stored at once, or only where the value leaves
//! its register.
//!
//! From a definition, the slot is *stale* for as long as the value stays in registers. The definitions whose stale
//! stretches meet form a *web*, which is stored at all its definitions or at all its exits, whichever costs less. A
//! value that has been reloaded and not changed is never stored again.

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use super::bundles::Bundles;
use super::liveness::Liveness;
use super::point::{POINTS_PER_INST, Point, Segment, first_point, inst_index};
use super::use_position::{Need, SIZE_COST};
use crate::{Block, Function, NONE, Span};

/// A stretch of one block over which the value stays in registers, from a definition or from the block's start.
#[derive(Clone, Copy)]
struct Stretch {
    segment: Segment,
    /// Another stretch of its web with a lower index, or itself.
    parent: u32,
    /// What stores at its definitions cost, less what those at its exits do. The first of a web has the total.
    balance: f32,
}

/// A block parameter that an edge moves a value into.
#[derive(Clone, Copy)]
struct EdgeDefinition {
    bundle: u32,
    block: Block,
    frequency: f32,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub(super) struct SpillPlacer {
    stretches: Vec<Stretch>,
    /// For each block, the stretch of this bundle that starts with it, or `NONE`.
    entry_stretches: Vec<u32>,
    /// Where the bundle's definitions start, in order.
    definitions: Vec<Point>,
    edge_definitions: Vec<EdgeDefinition>,
}

impl SpillPlacer {
    /// Fills in [`Bundles::stale_segments`].
    pub fn run(&mut self, function: &Function, liveness: &Liveness, bundles: &mut Bundles) {
        bundles.stale_segments.clear();
        if bundles.assigned_segments.is_empty() {
            return;
        }
        refill(&mut self.entry_stretches, function.blocks.len(), NONE);
        self.find_edge_definitions(function, bundles);
        for bundle in 0..bundles.list.len() as u32 {
            let data = &bundles.list[bundle as usize];
            if data.assigned_segments.is_empty() || data.is_rematerialized() {
                continue;
            }
            let start = bundles.stale_segments.len();
            if self.start_at_definitions(function, liveness, bundles, bundle) {
                self.follow_stretches(function, liveness, bundles, bundle);
                self.choose(&mut bundles.stale_segments);
            } else {
                bundles.stale_segments.push(Segment { start: 0, end: Point::MAX });
            }
            bundles.list[bundle as usize].stale_segments = Span::new(start, bundles.stale_segments.len());
            for stretch in self.stretches.drain(..) {
                self.entry_stretches[liveness.block_of_inst[inst_index(stretch.segment.start)].index()] = NONE;
            }
        }
    }

    /// Leaves them last first, by their bundles.
    fn find_edge_definitions(&mut self, function: &Function, bundles: &Bundles) {
        self.edge_definitions.clear();
        for (from, data) in &function.blocks {
            for &edge in function.edges_of(from) {
                for (arg, param) in function.args_of(edge).iter().zip(function.params_of(edge.target)) {
                    let bundle = bundles.of_value[param.index()];
                    if bundle != bundles.of_value[arg.index()]
                        && !bundles.list[bundle as usize].assigned_segments.is_empty()
                    {
                        let frequency = data.place.frequency * edge.probability;
                        self.edge_definitions.push(EdgeDefinition { bundle, block: edge.target, frequency });
                    }
                }
            }
        }
        self.edge_definitions.sort_by_key(|definition| !definition.bundle);
    }

    /// False if a terminator defines the bundle, which leaves no place for a store. Only inline assembly does that.
    fn start_at_definitions(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        bundles: &Bundles,
        bundle: u32,
    ) -> bool {
        while let Some(definition) = self.edge_definitions.pop_if(|definition| definition.bundle == bundle) {
            if let Some(stretch) = self.entry_stretch(function, bundles, bundle, definition.block) {
                self.stretches[stretch as usize].balance += definition.frequency + SIZE_COST;
            }
        }
        self.definitions.clear();
        for position in bundles.use_positions(bundle).iter().filter(|position| position.is_def) {
            self.definitions.push(position.at.start);
            // The position of a fixed definition is just after its instruction.
            let after = if position.need == Need::Anywhere { position.at.start } else { position.at.end };
            let block = liveness.block_of_inst[inst_index(after - POINTS_PER_INST)];
            if after == first_point(function.blocks[block].insts.end as usize) {
                return false;
            }
            if bundles.register_at(bundle, after).is_some() {
                self.add_stretch(after, position.frequency + SIZE_COST);
            }
        }
        true
    }

    fn add_stretch(&mut self, start: Point, balance: f32) -> u32 {
        let index = self.stretches.len() as u32;
        self.stretches.push(Stretch { segment: Segment::single(start), parent: index, balance });
        index
    }

    /// `None` if the bundle is in no register as the block starts.
    fn entry_stretch(&mut self, function: &Function, bundles: &Bundles, bundle: u32, block: Block) -> Option<u32> {
        if self.entry_stretches[block.index()] == NONE {
            let start = Segment::of_block(function, block).start;
            bundles.register_at(bundle, start)?;
            self.entry_stretches[block.index()] = self.add_stretch(start, 0.0);
        }
        Some(self.entry_stretches[block.index()])
    }

    /// Finds where each stretch ends, and adds those that it leads to.
    fn follow_stretches(&mut self, function: &Function, liveness: &Liveness, bundles: &Bundles, bundle: u32) {
        let mut index = 0;
        while let Some(stretch) = self.stretches.get(index) {
            let start = stretch.segment.start;
            let block = liveness.block_of_inst[inst_index(start)];
            let block_end = Segment::of_block(function, block).end;
            let frequency = function.blocks[block].place.frequency;
            let next_definition = self.definitions.get(self.definitions.partition_point(|&point| point <= start));
            let next_definition = next_definition.copied().unwrap_or(Point::MAX);
            let end = bundles.in_registers_until(bundle, start, block_end.min(next_definition));
            self.stretches[index].segment.end = end;

            if end < block_end {
                if end != next_definition && bundles.is_live(bundle, end) {
                    self.stretches[index].balance -= frequency + SIZE_COST;
                }
            } else {
                for edge in function.edges_of(block) {
                    if let Some(next) = self.entry_stretch(function, bundles, bundle, edge.target) {
                        self.join(index as u32, next);
                    } else if bundles.is_live(bundle, Segment::of_block(function, edge.target).start) {
                        self.stretches[index].balance -= frequency * edge.probability + SIZE_COST;
                    }
                }
            }
            index += 1;
        }
    }

    fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.stretches[a.max(b) as usize].parent = a.min(b);
    }

    fn leader(&mut self, mut stretch: u32) -> u32 {
        loop {
            let parent = self.stretches[stretch as usize].parent;
            if parent == stretch {
                return stretch;
            }
            // Path halving.
            let above = self.stretches[parent as usize].parent;
            self.stretches[stretch as usize].parent = above;
            stretch = above;
        }
    }

    /// Appends the stretches of the webs that are stored at their exits, in order.
    fn choose(&mut self, stale_segments: &mut Vec<Segment>) {
        for index in 0..self.stretches.len() {
            let leader = self.stretches[self.stretches[index].parent as usize].parent;
            self.stretches[index].parent = leader;
            if leader as usize != index {
                self.stretches[leader as usize].balance += self.stretches[index].balance;
            }
        }
        let start = stale_segments.len();
        let stale = self.stretches.iter().filter(|stretch| self.stretches[stretch.parent as usize].balance > 0.0);
        stale_segments.extend(stale.map(|stretch| stretch.segment));
        stale_segments[start..].sort_unstable_by_key(|segment| segment.start);
    }
}
