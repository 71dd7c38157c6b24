//! Branch probabilities and block frequencies: estimates of how often each edge and each block runs.
//!
//! Probabilities come from the input's branch weights, or else from static heuristics. Frequencies are then propagated
//! through each loop, from the inside out, and last through the whole function. Blocks are named by their ranks.

use dagr_ir::{Binary, Block, Body, Cfg, FloatPredicate, FunctionFlags, IntPredicate, Op, Value, refill};

use crate::loop_info::LoopInfo;

// The weights of edges, against 1 for an ordinary one.
const LOOP_EXIT_WEIGHT: f32 = 1.0 / 31.0;
const COLD_CALL_WEIGHT: f32 = 1.0 / 16.0;
/// For an edge that unwinds or never returns.
const NEVER_WEIGHT: f32 = 1.0 / 2000.0;
/// For a test that tends to fail, such as whether two pointers are equal.
const UNLIKELY_WEIGHT: f32 = 0.6;

const MAX_TRIP_COUNT: f32 = 4096.0;
const MIN_FREQUENCY: f32 = 1e-6;
const MAX_FREQUENCY: f32 = 1e12;

#[derive(Clone, Copy)]
struct BlockEstimate {
    frequency: f32,
    /// How often it runs for each time that it is reached from above: more than once only for a loop's header.
    trip_count: f32,
    /// The weight of an edge to the block, going by where all paths from it lead: 1, or one of the weights above.
    weight: f32,
}

#[derive(Default)]
pub struct BlockFrequencies {
    blocks: Vec<BlockEstimate>,
    /// For each of the body's edges that can be reached.
    probabilities: Vec<f32>,
}

impl BlockFrequencies {
    /// How often a block runs for each call of the function.
    #[inline]
    pub fn frequency(&self, rank: u32) -> f32 {
        self.blocks[rank as usize].frequency
    }

    /// The probability of an edge, given by its index among the body's edges.
    #[inline]
    pub fn probability(&self, edge: usize) -> f32 {
        self.probabilities[edge]
    }

    pub fn compute(&mut self, body: &Body, cfg: &Cfg, loops: &LoopInfo) {
        refill(&mut self.blocks, cfg.order.len(), BlockEstimate { frequency: 0.0, trip_count: 1.0, weight: 1.0 });
        refill(&mut self.probabilities, body.edges.len(), 1.0);
        let has_cold_calls = body.calls.iter().any(|call| call.flags.contains(FunctionFlags::COLD));
        // In postorder, a block's successors have their weights already, except along back edges.
        for (rank, &block) in cfg.order.iter().enumerate().rev() {
            self.blocks[rank].weight = self.estimate_weight(body, cfg, block, has_cold_calls);
            if body.blocks[block].edges.len() > 1 {
                self.estimate_probabilities(body, cfg, loops, rank as u32);
            }
        }
        for members in loops.loops() {
            let header = members[0];
            let back_edge_probability = self.propagate(body, cfg, header, members.iter().copied());
            self.blocks[header as usize].trip_count = 1.0 / (1.0 - back_edge_probability).max(1.0 / MAX_TRIP_COUNT);
        }
        self.propagate(body, cfg, 0, 0..cfg.order.len() as u32);
    }

    fn weight_of(&self, cfg: &Cfg, block: Block) -> f32 {
        self.blocks[cfg.rank(block) as usize].weight
    }

    fn estimate_weight(&self, body: &Body, cfg: &Cfg, block: Block, has_cold_calls: bool) -> f32 {
        let own = match body[body.terminator(block)].op {
            Op::Unreachable | Op::Resume => NEVER_WEIGHT,
            _ if has_cold_calls && body.insts_of(block).iter().any(|&inst| is_cold_call(body, inst)) => {
                COLD_CALL_WEIGHT
            }
            _ => 1.0,
        };
        let successors = body.edges_of(block).iter().map(|edge| self.weight_of(cfg, edge.target));
        own.min(successors.reduce(f32::max).unwrap_or(1.0))
    }

    fn estimate_probabilities(&mut self, body: &Body, cfg: &Cfg, loops: &LoopInfo, rank: u32) {
        let block = cfg.order[rank as usize];
        let indices = body.blocks[block].edges;
        let edges = body.edges_of(block);
        let has_profile = edges.iter().all(|edge| edge.weight > 0.0);
        let header = loops.header(rank);
        for (index, edge) in indices.range().zip(edges) {
            let target_weight = self.weight_of(cfg, edge.target);
            self.probabilities[index] = if has_profile && target_weight == NEVER_WEIGHT {
                edge.weight.min(1.0) * COLD_CALL_WEIGHT
            } else if has_profile {
                edge.weight
            } else if header.is_some_and(|header| !loops.contains(header, cfg.rank(edge.target))) {
                target_weight.min(LOOP_EXIT_WEIGHT)
            } else {
                target_weight
            };
        }
        let weights = &mut self.probabilities[indices.range()];
        if let Op::Invoke(_) = body[body.terminator(block)].op {
            weights[1] = weights[0] * NEVER_WEIGHT;
        }
        if !has_profile && weights[0] == weights[1] {
            weights[0] *= comparison_heuristic(body, block);
        }
        let total: f32 = weights.iter().sum();
        for weight in weights {
            *weight /= total;
        }
    }

    /// Computes the frequencies of a region's blocks for one run of its header, and returns how much of that run comes
    /// back to the header.
    fn propagate(&mut self, body: &Body, cfg: &Cfg, header: u32, members: impl Iterator<Item = u32> + Clone) -> f32 {
        for rank in members.clone() {
            self.blocks[rank as usize].frequency = 0.0;
        }
        self.blocks[header as usize].frequency = 1.0;
        let mut back_edge_frequency = 0.0;
        for rank in members {
            let block = &mut self.blocks[rank as usize];
            let frequency = (block.frequency * block.trip_count).clamp(MIN_FREQUENCY, MAX_FREQUENCY);
            block.frequency = frequency;
            let edges = body.blocks[cfg.order[rank as usize]].edges;
            for (edge, probability) in body.edges[edges.range()].iter().zip(&self.probabilities[edges.range()]) {
                let target = cfg.rank(edge.target);
                if target > rank {
                    self.blocks[target as usize].frequency += frequency * probability;
                } else if target == header {
                    back_edge_frequency += frequency * probability;
                }
            }
        }
        back_edge_frequency
    }
}

fn is_cold_call(body: &Body, inst: Value) -> bool {
    matches!(body[inst].op, Op::Call(index) if body.calls[index as usize].flags.contains(FunctionFlags::COLD))
}

/// How much likelier a branch's first edge is than its second, going by its comparison alone.
fn comparison_heuristic(body: &Body, block: Block) -> f32 {
    let terminator = body.terminator(block);
    let (Op::Branch, &[condition]) = (body[terminator].op, body.operands_of(terminator)) else { return 1.0 };
    let &[left, right] = body.operands_of(condition) else { return 1.0 };
    let constant = body.as_int(right);
    let is_rarely_equal = body[left].ty.is_pointer() || (matches!(constant, Some(0 | -1)) && !is_bit_test(body, left));
    match (body[condition].op, constant) {
        (Op::ICmp(IntPredicate::Eq), _) if is_rarely_equal => UNLIKELY_WEIGHT,
        (Op::ICmp(IntPredicate::Ne), _) if is_rarely_equal => 1.0 / UNLIKELY_WEIGHT,
        (Op::ICmp(IntPredicate::Slt), Some(0 | 1)) | (Op::FCmp(FloatPredicate::Oeq), _) => UNLIKELY_WEIGHT,
        (Op::ICmp(IntPredicate::Sgt), Some(0 | -1)) | (Op::FCmp(FloatPredicate::Une), _) => 1.0 / UNLIKELY_WEIGHT,
        (Op::FCmp(FloatPredicate::Uno), _) => NEVER_WEIGHT,
        (Op::FCmp(FloatPredicate::Ord), _) => 1.0 / NEVER_WEIGHT,
        _ => 1.0,
    }
}

/// Whether a value is an `and` with a single bit.
fn is_bit_test(body: &Body, value: Value) -> bool {
    body[value].op == Op::Binary(Binary::And)
        && body.as_int(body.operands_of(value)[1]).is_some_and(|mask| mask.count_ones() == 1)
}
