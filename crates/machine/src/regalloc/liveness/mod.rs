//! Liveness analysis: finds each value's live range, its use positions, and the values that it should coalesce with.
//!
//! `live_in` finds the values that are live into each block. `live_ranges` then walks the instructions backward.

mod commute;
mod live_in;
mod live_ranges;

use cranelift_entity::EntityRef;
use dagr_containers::{Groups, refill};

use super::occupancy::Occupancy;
use super::point::Segment;
use super::pre_spill;
use super::use_position::UsePosition;
use crate::{Block, Class, Function, Isa, NONE, PReg, RegSet, VReg};

/// Liveness can cost values times blocks. If it takes more than this many steps for each instruction, beyond the
/// allowance, then the values that take more than as many for each block that uses them are [pre-spilled](pre_spill).
const STEPS_PER_INST: usize = 48;
const STEP_ALLOWANCE: usize = 100_000;

/// What is known of a virtual register. Each index may be `NONE`.
#[derive(Clone, Copy)]
pub(super) struct ValueInfo {
    /// Its live range: the head of a list in [`Liveness::range_nodes`], in ascending order.
    pub range: u32,
    /// The index of the instruction that defines it, if that can be rematerialized.
    pub remat: u32,
    /// The narrowest class that a use or its definition asks for.
    pub class: Class,
    /// The register that instructions fix it to most often, and then another.
    pub hints: [Option<PReg>; 2],
    /// How often the first hint applies.
    pub hint_frequency: f32,
    def_block: u32,
    /// The index of the instruction that defines it.
    def_inst: u32,
    /// The last block in which a use was noted.
    last_use_block: u32,
    /// The block parameter that it comes from, through tied operands.
    source_param: u32,
    /// The block parameter that it goes to, through tied operands.
    target_param: u32,
    /// Nothing ties its definition to a parameter or to a fixed register.
    is_unconstrained: bool,
    /// The fixed register of its definition.
    defined_in: Option<PReg>,
    /// The value that its definition is tied to.
    tied_source: u32,
}

impl ValueInfo {
    fn new(class: Class) -> Self {
        Self {
            range: NONE,
            remat: NONE,
            class,
            hints: [None; 2],
            hint_frequency: 0.0,
            def_block: NONE,
            def_inst: NONE,
            last_use_block: NONE,
            source_param: NONE,
            target_param: NONE,
            is_unconstrained: false,
            defined_in: None,
            tied_source: NONE,
        }
    }
}

/// One segment of a live range, which is a linked list.
#[derive(Clone, Copy)]
pub(super) struct RangeNode {
    pub segment: Segment,
    pub next: u32,
}

/// The segments of the live range that starts at `head`.
#[inline]
pub(super) fn segments_of(nodes: &[RangeNode], head: u32) -> impl Iterator<Item = Segment> {
    std::iter::successors(nodes.get(head as usize), |node| nodes.get(node.next as usize)).map(|node| node.segment)
}

/// Two values with a move between them, unless they are coalesced.
#[derive(Clone, Copy)]
pub(super) struct Affinity {
    pub from: VReg,
    pub to: VReg,
    pub frequency: f32,
    /// The move would split a critical edge that is often taken.
    pub splits_edge: bool,
    /// The move would become a part of the instruction after it.
    pub is_absorbed: bool,
    /// The blocks at the ends of its edge, unless it is for a tied operand.
    pub edge: Option<(Block, Block)>,
}

#[derive(Default)]
pub(super) struct Liveness {
    pub is_big_endian: bool,
    pub values: Vec<ValueInfo>,
    pub range_nodes: Vec<RangeNode>,
    /// Those of instructions, last first, and then those of the moves that coalescing leaves on edges.
    pub use_positions: Vec<(VReg, UsePosition)>,
    pub affinities: Vec<Affinity>,
    /// By block, without its parameters.
    pub live_in: Groups<VReg>,
    pub predecessors: Groups<Block>,
    pub block_of_inst: Vec<Block>,
    /// The registers that instructions name or clobber.
    pub written: RegSet,
    /// Upward-exposed uses: those outside the block that defines the value.
    exposed_uses: Vec<(VReg, Block)>,
    exposed_uses_by_value: Groups<Block>,
    /// What `live_in` is made from.
    live_in_pairs: Vec<(Block, VReg)>,
    /// For each block, the last value whose walk reached it.
    visited_by: Vec<u32>,
    stack: Vec<Block>,
}

impl Liveness {
    /// For speed, the backward walk also reserves fixed and clobbered registers, and commutes operands.
    pub fn compute(&mut self, function: &mut Function, isa: &Isa, occupancy: &mut Occupancy) {
        self.find_predecessors(function);
        self.start(function, isa);
        if self.find_live_in(STEPS_PER_INST * function.insts.len() + STEP_ALLOWANCE).is_none() {
            let costly = self.find_costly_values(function, STEPS_PER_INST);
            pre_spill::run(function, isa, &costly);
            self.start(function, isa);
            self.find_live_in(usize::MAX);
        }

        occupancy.reset(function.insts.len(), isa.register_names.len());
        for block in function.blocks.keys().rev() {
            self.build_ranges(function, isa, occupancy, block);
        }
        occupancy.freeze_fixed();
    }

    fn find_predecessors(&mut self, function: &Function) {
        let count = function.blocks.len();
        let edges_from = |from| function.edges_of(from).iter().map(move |edge| (edge.target.index(), from));
        self.predecessors.fill(count, (0..count).map(Block::new).flat_map(edges_from));
    }

    /// Forgets what was known, and finds the definitions and the upward-exposed uses.
    fn start(&mut self, function: &Function, isa: &Isa) {
        self.values.clear();
        self.values.extend(function.vregs.values().map(|data| ValueInfo::new(data.class)));
        self.range_nodes.clear();
        self.use_positions.clear();
        self.affinities.clear();
        self.written = RegSet::EMPTY;
        self.live_in_pairs.clear();
        refill(&mut self.visited_by, function.blocks.len(), NONE);
        self.scan_forward(function, isa);
    }
}
