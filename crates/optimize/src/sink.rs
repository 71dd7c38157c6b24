//! Code sinking: moves an instruction down past branches, to the block that dominates all its uses. The paths that do
//! not need it no longer run it, or keep its result in a register.
//!
//! It only goes down to blocks that have one predecessor, so it never enters a loop. A load goes past no write.
//!
//! The increment of an induction variable goes further: to just before its first use. The old value is then dead when
//! the new one is made, so they can share a register.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Cfg, ModRef, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::effects::{is_speculatable, memory_effects};
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// How far up the dominator tree a place for an instruction is looked for.
const MAX_STEPS: usize = 16;
const UNUSED: u32 = u32::MAX;

/// Blocks are named by their ranks.
struct Sinker<'a> {
    cfg: &'a Cfg,
    /// For each block, the first of its extended basic block: the tree of blocks that each have one predecessor.
    roots: Vec<u32>,
    /// For each block, the nearest block above it in that tree that writes memory.
    writers: Vec<Option<u32>>,
    /// For each value, the nearest block that dominates the uses which have been seen.
    needed_in: Vec<u32>,
    /// For each block, the instructions that go to its start, last first.
    arrivals: Vec<Vec<Value>>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    if function.cfg.order.len() == 1 || function.body.may_return_twice() {
        return false;
    }
    let increments = find_increments(function);
    let Function { body, cfg, .. } = function;
    let writes = |body: &Body, inst: Value| memory_effects(cx.module, body, inst).contains(ModRef::WRITE);
    let mut sinker = Sinker::new(body, cfg, |block| body.insts_of(block).iter().any(|&inst| writes(body, inst)));
    let mut kept = Vec::new();
    // Backwards, so that all the uses of a value have been seen, and have found their own places.
    for (rank, &block) in cfg.order.iter().enumerate().rev() {
        let rank = rank as u32;
        for &edge in body.edges_of(block) {
            sinker.add_uses(body.args_of(edge), rank);
        }
        kept.clear();
        let mut is_written_later = false;
        for &inst in body.insts_of(block).iter().rev() {
            let is_load = matches!(body[inst].op, Op::Load(access) if access.is_plain());
            let can_move = if is_load { !is_written_later } else { is_speculatable(body, inst) };
            let place = match increments.get(&inst) {
                Some(&latch) if sinker.needed_in[inst.index()] == latch => latch,
                _ if can_move => sinker.place_for(inst, rank, is_load),
                _ => rank,
            };
            sinker.add_uses(body.operands_of(inst), place);
            if place == rank {
                is_written_later = is_written_later || writes(body, inst);
                kept.push(inst);
            } else {
                sinker.arrivals[place as usize].push(inst);
            }
        }
        if kept.len() < body.insts_of(block).len() {
            kept.reverse();
            body.set_insts(block, &kept);
        }
    }
    for (&block, arrivals) in cfg.order.iter().zip(&sinker.arrivals) {
        if !arrivals.is_empty() {
            insert_at_start(body, block, arrivals);
        }
    }
    if !increments.is_empty() {
        for &block in &cfg.order {
            delay_increments(body, block, &increments);
        }
    }
    // Nothing is left to be cleaned up.
    false
}

/// The instructions that add a constant to a parameter of a loop header for its next iteration, each with the rank of
/// the latch.
fn find_increments(function: &Function) -> FxHashMap<Value, u32> {
    let Function { body, cfg, .. } = function;
    let mut increments = FxHashMap::default();
    for (latch, &block) in (0..).zip(&cfg.order) {
        for &edge in body.edges_of(block).iter().filter(|edge| cfg.rank(edge.target) <= latch) {
            for (&param, &next) in body.params_of(edge.target).iter().zip(body.args_of(edge)) {
                if let (Op::Address(_) | Op::Binary(Binary::Add), [previous, steps @ ..]) =
                    (body[next].op, body.operands_of(next))
                    && *previous == param
                    && steps.iter().all(|&step| body.is_constant(step))
                {
                    increments.insert(next, latch);
                }
            }
        }
    }
    increments
}

/// Moves each increment in a block down to its first use, or else to the terminator.
fn delay_increments(body: &mut Body, block: Block, increments: &FxHashMap<Value, u32>) {
    /// No more than this many wait at once.
    const MAX_DELAYED: usize = 8;
    let insts = body.blocks[block].insts;
    let mut delayed = SmallVec::<[Value; MAX_DELAYED]>::new();
    let mut end = insts.start as usize;
    for position in insts.range() {
        let inst = body.order[position];
        let is_last = body[inst].op.is_terminator();
        while let Some(index) =
            delayed.iter().position(|increment| is_last || body.operands_of(inst).contains(increment))
        {
            body.order[end] = delayed.remove(index);
            end += 1;
        }
        if delayed.len() < MAX_DELAYED && increments.contains_key(&inst) {
            delayed.push(inst);
        } else {
            body.order[end] = inst;
            end += 1;
        }
    }
}

fn insert_at_start(body: &mut Body, block: Block, last_first: &[Value]) {
    let insts = body.insts_of(block);
    let (pad, rest) = insts.split_at(usize::from(matches!(body[insts[0]].op, Op::LandingPad { .. })));
    let all: Vec<Value> = pad.iter().chain(last_first.iter().rev()).chain(rest).copied().collect();
    body.set_insts(block, &all);
}

impl<'a> Sinker<'a> {
    fn new(body: &Body, cfg: &'a Cfg, writes: impl Fn(Block) -> bool) -> Self {
        let count = cfg.order.len();
        let does_write: Vec<bool> = cfg.order.iter().map(|&block| writes(block)).collect();
        let mut roots: Vec<u32> = (0..count as u32).collect();
        let mut writers = vec![None; count];
        for rank in 1..count {
            if let &[only] = cfg.predecessors(rank as u32) {
                roots[rank] = roots[only as usize];
                writers[rank] = if does_write[only as usize] { Some(only) } else { writers[only as usize] };
            }
        }
        Self { cfg, roots, writers, needed_in: vec![UNUSED; body.values.len()], arrivals: vec![Vec::new(); count] }
    }

    fn add_uses(&mut self, values: &[Value], rank: u32) {
        for value in values {
            let needed_in = &mut self.needed_in[value.index()];
            if *needed_in == UNUSED || *needed_in == rank {
                *needed_in = rank;
            } else {
                *needed_in = self.cfg.common_dominator(*needed_in, rank);
            }
        }
    }

    /// The lowest block that an instruction of the block `home` may go to.
    fn place_for(&self, inst: Value, home: u32, is_load: bool) -> u32 {
        let mut place = self.needed_in[inst.index()];
        if place == UNUSED {
            return home;
        }
        for _ in 0..MAX_STEPS {
            let passes_write = is_load && self.writers[place as usize].is_some_and(|writer| writer > home);
            if self.roots[place as usize] == self.roots[home as usize] && !passes_write {
                return place;
            }
            place = self.cfg.immediate_dominator(place);
        }
        home
    }
}
