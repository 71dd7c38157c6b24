//! Finds a function's loops, and estimates how often each edge and each block runs.

use dagr_ir::{Binary, Block, Body, Cfg, FloatPredicate, FunctionFlags, IntPredicate, Op, Span, refill};

/// The weight of an edge, against 1 for its neighbour, that leaves a loop, leads to a cold call, or never returns.
const EXITS: f32 = 1.0 / 31.0;
const COLD: f32 = 1.0 / 16.0;
const DOOMED: f32 = 1.0 / 2000.0;
/// The same for a test that tends to fail, such as whether two pointers are equal.
const UNLIKELY: f32 = 0.6;
const MAX_TRIPS: f32 = 4096.0;
/// Of a deeper nest, only this many inner loops are seen, since each loop lists all the blocks in it.
const MAX_DEPTH: u16 = 24;

/// Blocks are named by their ranks.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockFlow {
    /// For each run of the function.
    pub frequency: f32,
    /// The header of the innermost loop around it, which for a header is itself.
    pub header: Option<u32>,
    pub depth: u16,
    /// How often it runs for each time that it is reached from above: more than once only for a header.
    trips: f32,
    /// What is known of where it leads: 1, or one of the weights above.
    prospects: f32,
    /// The last loop that was found to contain it.
    mark: Option<u32>,
    /// No more loops may be put around it.
    is_closed: bool,
    /// For a header, the loop around its own.
    outer: Option<u32>,
}

#[derive(Default)]
pub struct Flow {
    /// By rank.
    pub blocks: Vec<BlockFlow>,
    /// For each of the body's edges that can be reached.
    pub probabilities: Vec<f32>,
    /// Each loop's blocks in `members`, in order. Inner loops come first.
    loops: Vec<Span>,
    members: Vec<u32>,
}

impl Flow {
    pub(crate) fn compute(&mut self, body: &Body, cfg: &Cfg) {
        refill(&mut self.blocks, cfg.order.len(), BlockFlow { trips: 1.0, prospects: 1.0, ..BlockFlow::default() });
        refill(&mut self.probabilities, body.edges.len(), 1.0);
        self.find_loops(cfg);
        for (rank, &block) in cfg.order.iter().enumerate().rev() {
            self.weigh(body, cfg, rank, block);
        }
        let everything = Span::append(&mut self.members, 0..cfg.order.len() as u32);
        for index in 0..self.loops.len() {
            let returning = self.spread(body, cfg, self.loops[index]);
            let header = self.members[self.loops[index].start as usize];
            self.blocks[header as usize].trips = 1.0 / (1.0 - returning).max(1.0 / MAX_TRIPS);
        }
        self.spread(body, cfg, everything);
    }

    /// A cycle with several entries is no loop here, and its blocks are taken to run once.
    fn find_loops(&mut self, cfg: &Cfg) {
        self.loops.clear();
        self.members.clear();
        for header in (0..cfg.order.len() as u32).rev() {
            let is_latch = |&from: &u32| from >= header && cfg.dominates(header, from);
            if !cfg.predecessors(header).iter().rev().take_while(|&&from| from >= header).any(is_latch) {
                continue;
            }
            let (start, mut next) = (self.members.len(), self.members.len());
            self.admit(header, header);
            while let Some(&member) = self.members.get(next).filter(|&&it| !self.blocks[it as usize].is_closed) {
                cfg.predecessors(member)
                    .iter()
                    .filter(|from| is_latch(from))
                    .for_each(|&from| self.admit(from, header));
                next += 1;
            }
            if next < self.members.len() {
                self.members.drain(start..).for_each(|rank| self.blocks[rank as usize].is_closed = true);
                continue;
            }
            for &rank in &self.members[start..] {
                let block = &mut self.blocks[rank as usize];
                block.depth += 1;
                block.is_closed = block.depth == MAX_DEPTH;
                if *block.header.get_or_insert(header) == rank && rank != header {
                    block.outer.get_or_insert(header);
                }
            }
            self.members[start..].sort_unstable();
            self.loops.push(Span::new(start, next));
        }
    }

    fn admit(&mut self, rank: u32, header: u32) {
        if self.blocks[rank as usize].mark.replace(header) != Some(header) {
            self.members.push(rank);
        }
    }

    /// The blocks of each loop that has none inside it, in order.
    pub(crate) fn innermost_loops(&self) -> impl Iterator<Item = &[u32]> {
        let loops = self.loops.iter().map(|span| &self.members[span.range()]);
        loops.filter(|members| members.iter().all(|&rank| self.blocks[rank as usize].header == Some(members[0])))
    }

    /// Whether a block is in the loop that has this header, or in one inside it.
    pub fn is_in_loop(&self, rank: u32, header: u32) -> bool {
        let mut headers =
            std::iter::successors(self.blocks[rank as usize].header, |&it| self.blocks[it as usize].outer);
        headers.find(|&it| it <= header) == Some(header)
    }

    /// Successors have been weighed already, except along back edges.
    fn weigh(&mut self, body: &Body, cfg: &Cfg, rank: usize, block: Block) {
        let (span, edges) = (body.blocks[block].edges, body.edges_of(block));
        let prospects_of = |this: &Self, target| this.blocks[cfg.rank(target) as usize].prospects;
        let is_cold = |&value: &_| matches!(body[value].op, Op::Call(it) if body.calls[it as usize].flags.contains(FunctionFlags::COLD));
        let own = match body[body.terminator(block)].op {
            Op::Unreachable | Op::Resume => DOOMED,
            _ if body.insts_of(block).iter().any(is_cold) => COLD,
            _ => 1.0,
        };
        let best = edges.iter().map(|edge| prospects_of(self, edge.target)).reduce(f32::max);
        self.blocks[rank].prospects = own.min(best.unwrap_or(1.0));
        if edges.len() < 2 {
            return;
        }
        let (is_weighed, header) = (edges.iter().all(|edge| edge.weight > 0.0), self.blocks[rank].header);
        for (index, edge) in span.range().zip(edges) {
            let exits = header.is_some_and(|header| !self.is_in_loop(cfg.rank(edge.target), header));
            let prospects = prospects_of(self, edge.target);
            self.probabilities[index] = match is_weighed {
                true if prospects == DOOMED => edge.weight.min(1.0) * COLD,
                true => edge.weight,
                false => prospects.min(if exits { EXITS } else { 1.0 }),
            };
        }
        let weights = &mut self.probabilities[span.range()];
        if let Op::Invoke(_) = body[body.terminator(block)].op {
            weights[1] = weights[0] * DOOMED;
        }
        if !is_weighed && weights[0] == weights[1] {
            weights[0] *= bias(body, block);
        }
        let total: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
    }

    /// Runs the first of `members` once, and tells how much of that comes back to it.
    fn spread(&mut self, body: &Body, cfg: &Cfg, members: Span) -> f32 {
        let (members, mut returning) = (&self.members[members.range()], 0.0);
        members.iter().for_each(|&rank| self.blocks[rank as usize].frequency = 0.0);
        self.blocks[members[0] as usize].frequency = 1.0;
        for &rank in members {
            let block = &mut self.blocks[rank as usize];
            block.frequency = (block.frequency * block.trips).clamp(1e-6, 1e12);
            let (frequency, edges) = (block.frequency, body.blocks[cfg.order[rank as usize]].edges);
            for (edge, probability) in body.edges[edges.range()].iter().zip(&self.probabilities[edges.range()]) {
                match cfg.rank(edge.target) {
                    target if target > rank => self.blocks[target as usize].frequency += frequency * probability,
                    target if target == members[0] => returning += frequency * probability,
                    _ => {}
                }
            }
        }
        returning
    }
}

/// How much likelier a branch's first edge is than its second, going by the comparison alone.
fn bias(body: &Body, block: Block) -> f32 {
    let terminator = body.terminator(block);
    let (Op::Branch, &[condition]) = (body[terminator].op, body.operands_of(terminator)) else { return 1.0 };
    let &[left, right] = body.operands_of(condition) else { return 1.0 };
    let tests_bit = || {
        let mask = body.operands_of(left).last().and_then(|&mask| body.as_int(mask));
        body[left].op == Op::Binary(Binary::And) && mask.is_some_and(|mask| mask.count_ones() == 1)
    };
    let is_special = body[left].ty.is_pointer() || matches!(body.as_int(right), Some(0 | -1)) && !tests_bit();
    match (body[condition].op, body.as_int(right)) {
        (Op::ICmp(IntPredicate::Eq), _) if is_special => UNLIKELY,
        (Op::ICmp(IntPredicate::Ne), _) if is_special => 1.0 / UNLIKELY,
        (Op::ICmp(IntPredicate::Slt), Some(0 | 1)) | (Op::FCmp(FloatPredicate::Oeq), _) => UNLIKELY,
        (Op::ICmp(IntPredicate::Sgt), Some(0 | -1)) | (Op::FCmp(FloatPredicate::Une), _) => 1.0 / UNLIKELY,
        (Op::FCmp(FloatPredicate::Uno), _) => DOOMED,
        (Op::FCmp(FloatPredicate::Ord), _) => 1.0 / DOOMED,
        _ => 1.0,
    }
}
