//! The form of loop that the loop optimizations work on, and what they know of its values.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cfg, Op, Value};

/// A loop with one entry edge and one back edge.
pub(super) struct SimpleLoop<'a> {
    /// The ranks of its blocks in ascending order, so the header is first.
    pub members: &'a [u32],
    pub header: Block,
    /// The header's predecessor outside the loop. It may have another successor.
    pub preheader: Block,
    pub latch: Block,
    /// Indices into the body's edges.
    pub entry_edge: usize,
    pub back_edge: usize,
}

/// What is known of a value in the current loop.
#[derive(Clone, Copy, Default)]
pub(super) struct ValueInfo {
    /// The rank of the loop's header. Zero means no loop, since the function's entry is never a header.
    pub header: u32,
    /// The header's parameters that the value depends on, with a bit for each.
    pub dependences: u32,
    /// The length in cycles of the critical path from those parameters.
    pub depth: u32,
    /// The induction variable that the value is a constant away from.
    pub induction_variable: Option<Value>,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(body: &Body, cfg: &Cfg, members: &'a [u32]) -> Option<Self> {
        let &[preheader, latch] = cfg.predecessors(members[0]) else { return None };
        let header = cfg.order[members[0] as usize];
        let preheader = cfg.order[preheader as usize];
        let latch = cfg.order[latch as usize];
        let edge_from = |block: Block| {
            if !matches!(body[body.terminator(block)].op, Op::Jump | Op::Branch) {
                return None;
            }
            body.blocks[block].edges.range().find(|&edge| body.edges[edge].target == header)
        };
        Some(Self {
            members,
            header,
            preheader,
            latch,
            entry_edge: edge_from(preheader)?,
            back_edge: edge_from(latch)?,
        })
    }

    pub fn blocks(&self, cfg: &Cfg) -> impl Iterator<Item = Block> {
        self.members.iter().map(|&rank| cfg.order[rank as usize])
    }

    /// Returns `None` for a value from outside the loop.
    pub fn info(&self, infos: &[ValueInfo], value: Value) -> Option<ValueInfo> {
        infos.get(value.index()).copied().filter(|info| info.header == self.members[0])
    }

    pub fn is_invariant(&self, infos: &[ValueInfo], value: Value) -> bool {
        self.info(infos, value).is_none()
    }
}
