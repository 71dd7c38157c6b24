//! The blocks around a vector loop, and the repair of SSA form.
//!
//! ```text
//! preheader ─ too few iterations ─────────┐
//! checks ──── one fails ──────────────────┤
//! vector loop, and perhaps a narrower one │
//! middle ──── iterations are left ────────┤
//!   │                                scalar loop
//! merge ──────────────────────────────────┘
//! ```
//!
//! The middle block leads to the exit only if the loop's one exit is in its latch. Otherwise the scalar loop does at
//! least the last iteration, and so takes the right exit with the right values.

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Binary, Block, Body, Edge, Hints, IntPredicate, LoopHints, Op, Record, Type, Value};
use dagr_prepare::{Affine, BackedgeCount, ScalarEvolution};
use rustc_hash::FxHashMap;

use super::legality::IRREGULAR;
use super::plan::Carried;
use super::widening::{VectorLoop, widen};
use super::{Vectorizable, Verdict};
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

pub(super) struct Skeleton {
    preheader: Block,
    header: Block,
    latch: Block,
    /// Each of the loop's blocks, and whether every iteration runs it.
    blocks: Vec<(Block, bool)>,
    pub count: BackedgeCount,
    exit: Option<DirectExit>,
}

/// An exit that the vector loop can take for the scalar one.
struct DirectExit {
    /// Which of the latch's edges it is.
    position: usize,
    /// The values that are used after the loop.
    live_outs: Vec<(Value, LiveOut)>,
}

enum LiveOut {
    /// It is the next value of the header's parameter at this position.
    Next(usize),
    Affine(Affine),
}

impl Skeleton {
    pub fn of(scev: &ScalarEvolution, count: BackedgeCount, use_counts: &[u32]) -> Verdict<Self> {
        let this = scev.this;
        Ok(Self {
            preheader: this.preheader(scev.body).ok_or(IRREGULAR)?,
            header: this.header(),
            latch: scev.latch,
            blocks: this.blocks().map(|block| (block, scev.runs_in_every_iteration(block))).collect(),
            count,
            exit: DirectExit::of(scev, use_counts),
        })
    }

    /// Whether the scalar loop must do the last iteration.
    pub fn leaves_last_iteration(&self) -> bool {
        self.exit.is_none()
    }
}

impl DirectExit {
    fn of(scev: &ScalarEvolution, use_counts: &[u32]) -> Option<Self> {
        let body = scev.body;
        let this = scev.this;
        let [exit] = scev.exits() else { return None };
        if exit.block != scev.latch {
            return None;
        }
        let mut uses_inside = FxHashMap::<Value, u32>::default();
        for block in this.blocks() {
            let operands = body.insts_of(block).iter().flat_map(|&inst| body.operands_of(inst));
            let edges = body.edges_of(block).iter().filter(|edge| this.contains(edge.target));
            for &used in operands.chain(edges.flat_map(|&edge| body.args_of(edge))) {
                *uses_inside.entry(used).or_default() += 1;
            }
        }
        let mut live_outs = Vec::new();
        for &value in this.blocks().flat_map(|block| body.params_of(block).iter().chain(body.insts_of(block))) {
            if use_counts[value.index()] > uses_inside.get(&value).copied().unwrap_or(0) {
                let live_out = match body.args_of(scev.back_edge).iter().position(|&next| next == value) {
                    Some(position) => LiveOut::Next(position),
                    None => LiveOut::Affine(scev.affine(value)?),
                };
                live_outs.push((value, live_out));
            }
        }
        Some(Self { position: exit.position, live_outs })
    }
}

/// The blocks that have been made for one loop.
struct Built {
    /// The first that is not on the way to the scalar loop.
    vector_entry: Block,
    /// Where the scalar loop is entered, and where the two loops meet.
    scalar_preheader: Block,
    merge: Option<Block>,
}

pub(super) fn build_all(cx: Context, function: &mut Function, loops: &[Vectorizable]) {
    let built: Vec<_> = loops.iter().map(|source| build(cx, &mut function.body, source)).collect();
    function.update_cfg();

    // For each value that is used after its loop, that loop and the parameter that stands for it there.
    let mut merged = FxHashMap::default();
    let mut loop_of = FxHashMap::default();
    for (index, (source, built)) in loops.iter().zip(&built).enumerate() {
        loop_of.extend(source.skeleton.blocks.iter().map(|&(block, is_always_run)| (block, (index, is_always_run))));
        if let (Some(exit), Some(merge)) = (&source.skeleton.exit, built.merge) {
            let pairs = exit.live_outs.iter().zip(function.body.params_of(merge));
            merged.extend(pairs.map(|(&(value, _), &param)| (value, (index, param))));
        }
    }
    let seen_from = |block: Block, value: Value| match merged.get(&value) {
        Some(&(index, param)) if loop_of.get(&block).is_none_or(|&(own, _)| own != index) => param,
        _ => value,
    };
    if !merged.is_empty() {
        let Function { body, cfg, .. } = function;
        for &block in &cfg.order {
            let operands = body.blocks[block].insts.range().map(|position| body.values[body.order[position]].operands);
            let args = body.edges[body.blocks[block].edges.range()].iter().map(|edge| edge.args);
            for position in operands.chain(args).flat_map(|span| span.range()) {
                body.operands[position] = seen_from(block, body.operands[position]);
            }
        }
    }

    // What a loop assigns to a variable is unknown in the vector loop, and after it unless the value is merged.
    let body = &mut function.body;
    for index in 0..body.debug.records.len() {
        let record = body.debug.records[index];
        let values = record.values.map(|value| Some(seen_from(record.block, value?)));
        body.debug.records[index].values = values;
        let Some(&(own, is_always_run)) = loop_of.get(&record.block) else { continue };
        if record.is_address && values[0].is_some_and(|value| matches!(body[value].op, Op::Alloca { .. })) {
            continue;
        }
        let Built { vector_entry, scalar_preheader, merge } = built[own];
        for block in [vector_entry, scalar_preheader] {
            body.debug.records.push(Record { block, at: 0, values: [None; 2], ..record });
        }
        if let Some(block) = merge {
            let is_merged = |value: &Value| merged.get(value).is_some_and(|&(index, _)| index == own);
            let is_known = is_always_run && values.iter().flatten().all(is_merged);
            let values = values.map(|value| if is_known { Some(merged[&value?].1) } else { None });
            body.debug.records.push(Record { block, at: 0, values, ..record });
        }
    }
}

/// What makes the blocks for one loop.
struct Builder<'a> {
    cx: Context<'a>,
    body: &'a mut Body,
    source: &'a Vectorizable,
    at: u32,
}

fn build(cx: Context, body: &mut Body, source: &Vectorizable) -> Built {
    let Vectorizable { skeleton, choice, .. } = source;
    let starts = body.args_of(body.edges_of(skeleton.preheader)[0]).to_vec();
    let at = body[body.terminator(skeleton.latch)].at;
    let mut builder = Builder { cx, body, source, at };
    let scalar_preheader = builder.block_with_params_like(&starts);
    let params = builder.body.params_of(scalar_preheader).to_vec();
    builder.jump(scalar_preheader, skeleton.header, &params);
    builder.mark_as_vectorized(skeleton.latch);

    // A trip count that wraps to zero leaves all to the scalar loop.
    let mut code = Sequence::new(builder.body, skeleton.preheader, cx.layout());
    let count = skeleton.count.emit(&mut code);
    let available = code.with_constant(Binary::Add, count, skeleton.exit.is_some().into());
    let end = code.with_constant(Binary::And, available, -i64::from(choice.epilogue_lanes.unwrap_or(choice.lanes)));
    let main_end = code.with_constant(Binary::And, available, -i64::from(choice.lanes));
    let zero = code.int(code.index_type, 0);
    code.flush(skeleton.preheader);
    let checks = builder.block();
    builder.branch_if_equal(skeleton.preheader, [end, zero], (scalar_preheader, &starts), (checks, &[]));
    let vector_entry = builder.block();
    builder.check(checks, end, (scalar_preheader, &starts), vector_entry);

    let starts = [starts, builder.load_promoted(vector_entry)].concat();
    let (middle, results) = match choice.epilogue_lanes {
        None => builder.vector_loop(vector_entry, choice.lanes, [zero, end], &starts),
        Some(lanes) => {
            let main_entry = builder.block();
            let between = builder.block_with_params_like(&starts);
            builder.branch_if_equal(vector_entry, [main_end, zero], (between, &starts), (main_entry, &[]));
            let (main_exit, results) = builder.vector_loop(main_entry, choice.lanes, [zero, main_end], &starts);
            builder.jump(main_exit, between, &results);

            let results = builder.body.params_of(between).to_vec();
            let epilogue_entry = builder.block();
            let middle = builder.block_with_params_like(&starts);
            builder.branch_if_equal(between, [main_end, end], (middle, &results), (epilogue_entry, &[]));
            let (epilogue_exit, results) = builder.vector_loop(epilogue_entry, lanes, [main_end, end], &results);
            builder.jump(epilogue_exit, middle, &results);
            (middle, builder.body.params_of(middle).to_vec())
        }
    };
    let merge = builder.finish_middle(middle, results, [available, end], scalar_preheader);
    Built { vector_entry, scalar_preheader, merge }
}

/// A block, and the arguments of an edge to it.
type Target<'a> = (Block, &'a [Value]);

impl Builder<'_> {
    /// Its terminator is yet to be set.
    fn block(&mut self) -> Block {
        let block = self.body.new_block();
        let terminator = self.body.add(Op::Unreachable, Type::VOID, &[], self.at);
        self.body.set_insts(block, &[terminator]);
        block
    }

    fn block_with_params_like(&mut self, values: &[Value]) -> Block {
        let block = self.block();
        for &value in values {
            self.body.append_param(block, self.body[value].ty, self.at);
        }
        block
    }

    fn jump(&mut self, from: Block, to: Block, args: &[Value]) {
        let edge = self.body.new_edge(to, args);
        self.body.set_terminator(from, Op::Jump, &[], &[edge]);
    }

    fn branch(&mut self, from: Block, condition: Value, then: Target, otherwise: Target) {
        let edges = [then, otherwise].map(|(block, args)| self.body.new_edge(block, args));
        self.body.set_terminator(from, Op::Branch, &[condition], &edges);
    }

    fn branch_if_equal(&mut self, from: Block, sides: [Value; 2], then: Target, otherwise: Target) {
        let is_equal = self.body.add(Op::ICmp(IntPredicate::Eq), Type::I1, &sides, self.at);
        self.body.insert_before_terminator(from, &[is_equal]);
        self.branch(from, is_equal, then, otherwise);
    }

    /// Keeps later passes from vectorizing or unrolling a loop.
    fn mark_as_vectorized(&mut self, latch: Block) {
        let branch = self.body.terminator(latch);
        let old = self.cx.module.hints(self.body[branch].hints);
        let loop_hints = LoopHints { vectorize: Some(false), unroll: Some(false), ..old.loop_hints };
        self.body[branch].hints = self.cx.module.intern_hints(Hints { loop_hints, ..*old });
    }

    /// Makes `block` check the assumptions and the overlaps, for the iterations before `end`.
    fn check(&mut self, mut block: Block, end: Value, on_failure: Target, on_success: Block) {
        /// How many times a check passes for each time that it fails.
        const PASSES_PER_FAILURE: f32 = 16.0;
        let Vectorizable { memory, dependences, choice, .. } = self.source;
        // The address of an access that is never made may be poison.
        let may_be_poison = memory.groups.iter().any(|group| group.is_masked);
        for index in 0..memory.assumptions.len() + dependences.checks.len() {
            let mut code = Sequence::new(self.body, block, self.cx.layout());
            let last = code.with_constant(Binary::Add, end, -1);
            let mut fails = match index.checked_sub(memory.assumptions.len()) {
                None => memory.assumptions[index].emit_failure(&mut code, last),
                Some(index) => dependences.checks[index].emit_failure(&mut code, memory, choice.lanes, last),
            };
            if may_be_poison {
                fails = code.add(Op::Freeze, Type::I1, &[fails]);
            }
            code.flush(block);
            let next = self.block();
            self.branch(block, fails, on_failure, (next, &[]));
            let edges = &mut self.body.edges[self.body.blocks[block].edges.range()];
            edges[0].weight = 1.0;
            edges[1].weight = PASSES_PER_FAILURE;
            block = next;
        }
        self.jump(block, on_success, &[]);
    }

    /// The values of the promoted locations before the vector loop.
    fn load_promoted(&mut self, block: Block) -> Vec<Value> {
        let memory = &self.source.memory;
        let mut code = Sequence::new(self.body, block, self.cx.layout());
        let mut values = Vec::new();
        for promoted in &memory.promoted {
            let group = &memory.groups[promoted.group];
            values.push(if promoted.load.is_some() {
                let address = memory.emit_first_address(&mut code, group);
                code.add(Op::Load(Access::aligned(group.align)), group.ty, &[address])
            } else {
                code.body.undefined(group.ty)
            });
        }
        code.flush(block);
        values
    }

    /// Returns the block after the loop, and what [`widen`] does.
    fn vector_loop(
        &mut self,
        preheader: Block,
        lanes: u32,
        [first, end]: [Value; 2],
        starts: &[Value],
    ) -> (Block, Vec<Value>) {
        let this = VectorLoop { preheader, header: self.block(), exit: self.block(), lanes, first, end };
        let results = widen(self.cx, self.body, self.source, &this, starts);
        self.mark_as_vectorized(this.header);
        (this.exit, results)
    }

    /// Leads from the vector loop, which has done `done` of the iterations, to the scalar loop or past it. Returns the
    /// block where the two ways meet.
    fn finish_middle(
        &mut self,
        middle: Block,
        mut results: Vec<Value>,
        [available, done]: [Value; 2],
        scalar_preheader: Block,
    ) -> Option<Block> {
        let Vectorizable { skeleton, memory, plan, .. } = self.source;
        let mut code = Sequence::new(self.body, middle, self.cx.layout());
        for (result, carried) in results.iter_mut().zip(&plan.carried) {
            if let Carried::Induction(affine) = carried {
                let ty = code.body[*result].ty;
                *result = affine.emit_at(&mut code, ty, done);
            }
        }
        for (value, promoted) in results.drain(results.len() - memory.promoted.len()..).zip(&memory.promoted) {
            let group = &memory.groups[promoted.group];
            let address = memory.emit_first_address(&mut code, group);
            code.add(Op::Store(Access::aligned(group.align)), Type::VOID, &[value, address]);
        }
        let last = code.with_constant(Binary::Add, done, -1);
        let live_outs = skeleton.exit.iter().flat_map(|exit| &exit.live_outs);
        let mut finals = Vec::new();
        for (value, live_out) in live_outs {
            let ty = code.body[*value].ty;
            finals.push(match live_out {
                LiveOut::Next(position) => results[*position],
                LiveOut::Affine(affine) => affine.emit_at(&mut code, ty, last),
            });
        }
        code.flush(middle);
        let Some(exit) = &skeleton.exit else {
            self.jump(middle, scalar_preheader, &results);
            return None;
        };

        let merge = self.block_with_params_like(&finals);
        self.branch_if_equal(middle, [available, done], (merge, &finals), (scalar_preheader, &results));
        let index = self.body.blocks[skeleton.latch].edges.start as usize + exit.position;
        let old = self.body.edges[index];
        let args = self.body.args_of(old).to_vec();
        self.jump(merge, old.target, &args);
        let values: Vec<_> = exit.live_outs.iter().map(|&(value, _)| value).collect();
        self.body.edges[index] = Edge { weight: old.weight, ..self.body.new_edge(merge, &values) };
        Some(merge)
    }
}
