//! Jump threading: an edge on which the outcome of a later branch is known goes straight to where that leads, through a
//! copy of the code between.
//!
//! It is what removes the second test where an inlined callee returns a flag, an `Option` or a null pointer. No path
//! goes through a loop header, since that would give the loop a second entry.

use dagr_ir::{Block, Body, Edge, IntPredicate, Module, Op, Value};
use smallvec::{SmallVec, smallvec};

use crate::analysis::cost::inst_cost;
use crate::analysis::evaluate::{Evaluator, Known, constant_bits, known_by_definition};
use crate::context::Context;
use crate::duplicate::{Duplicator, can_duplicate};
use crate::edit::Edit;
use crate::function::Function;

/// What the instructions that are copied for one path may cost.
const MAX_COST: u32 = 8;
const MAX_COST_FOR_SIZE: u32 = 2;
const MAX_PATH_BLOCKS: usize = 8;
/// No path goes through a block that has more instructions, parameters or edges.
const MAX_BLOCK_SIZE: usize = 48;
/// How many branches before an edge are learned from.
const MAX_EARLIER_BRANCHES: usize = 3;

/// The blocks that control is sure to go through, and how it leaves the last.
#[derive(Clone, PartialEq, Eq)]
struct Path {
    blocks: SmallVec<[Block; 4]>,
    exit: Exit,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// By the edge in this position.
    Known(usize),
    /// By a branch on the comparison that the edge with this index passes, which then need not be made a value.
    Compared(usize),
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    /// A join, a branch after it, and the branch that makes the join.
    const MIN_BLOCKS: usize = 4;
    if function.cfg.order.len() < MIN_BLOCKS || function.body.may_return_twice() {
        return false;
    }
    let mut threads = find_threads(cx, function);
    if threads.is_empty() {
        return false;
    }
    let mut blocks: Vec<Block> = threads.iter().flat_map(|(path, _)| path.blocks.iter().copied()).collect();
    blocks.sort_unstable();
    blocks.dedup();
    let mut duplicator = Duplicator::new(function, &blocks);

    // Edges that take the same path share one copy of it. All are made before any edge changes.
    let body = &mut function.body;
    threads.sort_by(|(a, _), (b, _)| (&a.blocks, a.exit).cmp(&(&b.blocks, b.exit)));
    let mut redirections = Vec::new();
    for group in threads.chunk_by(|(a, _), (b, _)| a == b) {
        let (path, _) = &group[0];
        let copy = duplicator.copy_path(body, &path.blocks);
        if let Exit::Known(position) = path.exit {
            let exit = Edge { weight: 0.0, ..body.edges_of(copy)[position] };
            body.set_terminator(copy, Op::Jump, &[], &[exit]);
        }
        redirections.extend(group.iter().map(|&(_, edge)| (edge, copy)));
    }
    for (edge, copy) in redirections {
        body.edges[edge].target = copy;
    }
    duplicator.finish(cx, function);
    true
}

/// Each path with the index of an edge that takes it.
fn find_threads(cx: Context, function: &Function) -> Vec<(Path, usize)> {
    let Function { body, cfg, .. } = function;
    let is_small = |block: Block| {
        [body.insts_of(block).len(), body.params_of(block).len(), body.edges_of(block).len()]
            .iter()
            .all(|&it| it <= MAX_BLOCK_SIZE)
    };
    let is_passable = |(rank, &block): (u32, &Block)| {
        !body.edges_of(block).is_empty()
            && !function.is_loop_header(rank)
            && is_small(block)
            && can_duplicate(body, block)
    };
    let mut finder = PathFinder {
        module: cx.module,
        function,
        is_passable: (0..).zip(&cfg.order).map(is_passable).collect(),
        max_cost: if cx.prefers_size() { MAX_COST_FOR_SIZE } else { MAX_COST },
        evaluator: Evaluator::default(),
    };
    let mut threads = Vec::new();
    for (rank, &block) in (0..).zip(&cfg.order) {
        if !matches!(body[body.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch | Op::Invoke(_)) {
            continue;
        }
        for index in body.blocks[block].edges.range() {
            let target = cfg.rank(body.edges[index].target);
            if finder.is_passable[target as usize]
                && cfg.predecessors(target).len() > 1
                && let Some(path) = finder.follow(rank, index).or_else(|| branch_on_comparison(body, block, index))
            {
                threads.push((path, index));
            }
        }
    }
    threads
}

/// The path of a jump that passes a comparison to a block which does nothing but branch on it.
fn branch_on_comparison(body: &Body, from: Block, index: usize) -> Option<Path> {
    let edge = body.edges[index];
    let &[branch] = body.insts_of(edge.target) else { return None };
    if body[body.terminator(from)].op != Op::Jump || body[branch].op != Op::Branch {
        return None;
    }
    let position = body.params_of(edge.target).iter().position(|&param| param == body.operands_of(branch)[0])?;
    let is_comparison = matches!(body[body.args_of(edge)[position]].op, Op::ICmp(_) | Op::FCmp(_));
    if is_comparison { Some(Path { blocks: smallvec![edge.target], exit: Exit::Compared(index) }) } else { None }
}

struct PathFinder<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    /// For each rank, whether a path may go through the block.
    is_passable: Vec<bool>,
    max_cost: u32,
    evaluator: Evaluator,
}

impl PathFinder<'_> {
    /// The longest path from an edge that ends in a branch whose outcome is known.
    fn follow(&mut self, from: u32, index: usize) -> Option<Path> {
        let Function { body, cfg, .. } = self.function;
        self.evaluator.clear();
        self.learn_from_branches(from, index);
        let mut edge = body.edges[index];
        let mut blocks = SmallVec::new();
        let mut best = None;
        let mut cost = 0;
        while self.is_passable[cfg.rank(edge.target) as usize] && blocks.len() < MAX_PATH_BLOCKS {
            let block = edge.target;
            cost += self.evaluate_block(edge);
            let Some(taken) = self.evaluator.taken_edge(self.module, body, block) else { break };
            if cost > self.max_cost {
                break;
            }
            blocks.push(block);
            if body.edges_of(block).len() > 1 {
                let exit = body.edges_of(block).iter().position(|other| other.target == taken.target)?;
                best = Some(Path { blocks: blocks.clone(), exit: Exit::Known(exit) });
            }
            edge = taken;
        }
        best
    }

    /// Evaluates the block that an edge leads to, and returns the cost of what does not fold.
    fn evaluate_block(&mut self, edge: Edge) -> u32 {
        let body = &self.function.body;
        for (&param, &arg) in body.params_of(edge.target).iter().zip(body.args_of(edge)) {
            let known =
                self.evaluator.get(self.module, body, arg).or_else(|| known_by_definition(self.module, body, arg));
            self.evaluator.set(param, known);
        }
        let mut cost = 0;
        for &inst in body.insts_of(edge.target).iter().filter(|&&inst| !body[inst].op.is_terminator()) {
            if !matches!(self.evaluator.step(self.module, body, inst), Some(Known::Bits(_))) {
                cost += inst_cost(body, inst);
            }
        }
        cost
    }

    /// Learns from the branch that an edge belongs to, and from those that are the only way to it.
    fn learn_from_branches(&mut self, mut rank: u32, mut index: usize) {
        let Function { body, cfg, .. } = self.function;
        for _ in 0..MAX_EARLIER_BRANCHES {
            let block = cfg.order[rank as usize];
            self.learn_from_edge(body, block, index - body.blocks[block].edges.start as usize);
            let &[only] = cfg.predecessors(rank) else { return };
            let edges = body.blocks[cfg.order[only as usize]].edges;
            let Some(edge) = edges.range().take(MAX_BLOCK_SIZE).find(|&edge| body.edges[edge].target == block) else {
                return;
            };
            (rank, index) = (only, edge);
        }
    }

    fn learn_from_edge(&mut self, body: &Body, block: Block, position: usize) {
        let terminator = body.terminator(block);
        let operands = body.operands_of(terminator);
        match body[terminator].op {
            Op::Branch => self.learn(body, operands[0], position == 0),
            Op::Switch if position > 0 => {
                self.evaluator.set(operands[0], constant_bits(body, operands[position]).map(Known::Bits));
            }
            _ => {}
        }
    }

    fn learn(&mut self, body: &Body, condition: Value, truth: bool) {
        self.evaluator.set(condition, Some(Known::Bits(truth.into())));
        if let (Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)), &[value, other]) =
            (body[condition].op, body.operands_of(condition))
            && let Some(bits) = constant_bits(body, other)
        {
            if truth == (predicate == IntPredicate::Eq) {
                self.evaluator.set(value, Some(Known::Bits(bits)));
            } else if bits == 0 {
                self.evaluator.set(value, Some(Known::NonZero));
            }
        }
    }
}
