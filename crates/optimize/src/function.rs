//! A function as the passes hold it: its body, with the control-flow graph that describes it.

use std::cell::OnceCell;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use dagr_ir::{Body, Cfg, GlobalId, Value, refill};

use crate::loops::Loops;

#[derive(Default)]
pub struct Function {
    pub body: Body,
    /// A pass that changes edges calls [`update_cfg`](Self::update_cfg). Blocks that are not in it are garbage.
    pub cfg: Cfg,
    /// The loops, once a pass has looked for them and given them preheaders. They hold for as long as `cfg` does.
    pub loops: OnceCell<Option<Rc<Loops>>>,
    /// A function that has none takes that of the first landing pad which is inlined into it.
    pub personality: Option<GlobalId>,
    /// How many instructions have been inlined into it, including those that had been inlined into its callees.
    pub inlined: u32,
}

impl Function {
    pub fn update_cfg(&mut self) {
        self.cfg.compute(&self.body);
        self.loops.take();
    }

    /// The instructions that can be reached, with definitions before their uses.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.cfg.order.iter().flat_map(|&block| self.body.insts_of(block).iter().copied())
    }

    /// Whether an edge leads back to the block of this rank: it heads a loop, or is an entry of an irreducible cycle.
    pub fn is_loop_header(&self, rank: u32) -> bool {
        self.cfg.predecessors(rank).last().is_some_and(|&from| from >= rank)
    }

    pub fn has_cycle(&self) -> bool {
        (1..self.cfg.order.len() as u32).any(|rank| self.is_loop_header(rank))
    }

    /// For each rank, whether the block may be in a cycle: it is between the two ends of a back edge.
    pub fn blocks_in_cycles(&self) -> Vec<bool> {
        let mut last_latch = None;
        let is_in_cycle = |rank: u32| {
            last_latch = last_latch.max(self.cfg.predecessors(rank).last().copied());
            last_latch >= Some(rank)
        };
        (0..self.cfg.order.len() as u32).map(is_in_cycle).collect()
    }

    /// For each value, counts the operands and the arguments of edges that name it.
    pub fn count_uses(&self, counts: &mut Vec<u32>) {
        let body = &self.body;
        refill(counts, body.values.len(), 0);
        for &block in &self.cfg.order {
            for &inst in body.insts_of(block) {
                for operand in body.operands_of(inst) {
                    counts[operand.index()] += 1;
                }
            }
            for &edge in body.edges_of(block) {
                for arg in body.args_of(edge) {
                    counts[arg.index()] += 1;
                }
            }
        }
    }
}
