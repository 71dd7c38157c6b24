//! One walk over a function that counts uses and collects the instructions that several passes look for, so that each
//! of those passes needs no walk of its own.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cfg, Intrinsic, Module, Op, Value, refill};

use crate::expand;
use crate::stack_slot_coloring::LifetimeMarker;

#[derive(Default)]
pub(crate) struct Survey {
    /// For each value, how many operands and block arguments name it.
    pub use_counts: Vec<u32>,
    pub allocas: Vec<Value>,
    /// The instructions that may be expanded into several blocks, with the blocks that they are in.
    pub expansions: Vec<(Block, Value)>,
    pub lifetime_markers: Vec<LifetimeMarker>,
    /// The first block that ends in an indirect branch.
    pub dispatch: Option<Block>,
}

impl Survey {
    pub fn compute(&mut self, module: &Module, body: &Body, cfg: &Cfg) {
        refill(&mut self.use_counts, body.values.len(), 0);
        self.allocas.clear();
        self.expansions.clear();
        self.lifetime_markers.clear();
        self.dispatch = None;
        for (rank, &block) in (0..).zip(&cfg.order) {
            for (position, &value) in (0..).zip(body.insts_of(block)) {
                match body[value].op {
                    // A marker does not count as a use: it is no reason to keep an alloca.
                    Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                        self.lifetime_markers.push(LifetimeMarker { rank, position, inst: value });
                        continue;
                    }
                    Op::IndirectBranch => self.dispatch = self.dispatch.or(Some(block)),
                    Op::Alloca { .. } => self.allocas.push(value),
                    _ if expand::is_candidate(module, body, value) => self.expansions.push((block, value)),
                    _ => {}
                }
                self.count_uses(body.operands_of(value));
            }
            for &edge in body.edges_of(block) {
                self.count_uses(body.args_of(edge));
            }
        }
    }

    #[inline]
    fn count_uses(&mut self, values: &[Value]) {
        for value in values {
            self.use_counts[value.index()] += 1;
        }
    }
}
