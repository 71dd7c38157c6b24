//! The straight-line (SLP) vectorizer: stores to neighbouring addresses, of values that like operations compute, become
//! vector code where that is cheaper.
//!
//! Each lane does just what its scalar did, so no float changes and no other memory is touched.

mod emit;
mod tree;

use cranelift_entity::EntityRef;
use dagr_dag::VectorCosts;
use dagr_ir::{Block, Body, ModRef, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::tree::{Kind, Tree};
use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::effects::always_continues;
use crate::analysis::objects::Objects;
use crate::analysis::pointers::strip_offsets;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// How many instructions an access may be moved past.
const MAX_DISTANCE: usize = 256;
/// A smaller vector saves too little to be moved in and out of its register.
const MIN_VECTOR_BYTES: usize = 8;

/// A store that may start a tree. They sort so that neighbours in memory are neighbours.
#[derive(Clone, Copy)]
struct Seed {
    base: Value,
    offset: i64,
    ty: Type,
    store: Value,
}

/// A block while it is vectorized. Each of its old instructions has a slot, which holds what stands there now.
struct Schedule {
    block: Block,
    slots: Vec<SmallVec<[Value; 2]>>,
    positions: FxHashMap<Value, usize>,
}

/// The scalars that a tree makes needless.
#[derive(Default)]
struct Savings {
    /// Users come first.
    replaced: Vec<Value>,
    /// Those of them that have other uses, which take them from a vector.
    extracted: Vec<Value>,
    /// What they cost, less the extractions.
    cost: u32,
}

struct Vectorizer<'a> {
    cx: Context<'a>,
    costs: VectorCosts,
    use_counts: Vec<u32>,
    objects: Objects,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let mut seeds = Vec::new();
    let mut work = Vec::new();
    for &block in &function.cfg.order {
        let runs = find_runs(&function.body, block, &mut seeds);
        if !runs.is_empty() {
            work.push((block, runs));
        }
    }
    if work.is_empty() {
        return false;
    }
    let Some(costs) = cx.host.vector_target(cx.id) else { return false };
    let mut vectorizer =
        Vectorizer { cx, costs, use_counts: Vec::new(), objects: Objects::of(cx.parameters(), function) };
    function.count_uses(&mut vectorizer.use_counts);
    for (block, runs) in work {
        vectorizer.vectorize_block(&mut function.body, block, &runs);
    }
    // It removes the scalars that it replaces.
    false
}

/// The runs of two or more stores of one type to consecutive addresses.
fn find_runs(body: &Body, block: Block, seeds: &mut Vec<Seed>) -> Vec<Vec<Value>> {
    seeds.clear();
    for &store in body.insts_of(block) {
        if let (Op::Store(access), &[stored, address]) = (body[store].op, body.operands_of(store))
            && access.is_plain()
            && tree::is_lane_type(body[stored].ty)
            && (matches!(body[stored].op, Op::Load(_)) || tree::is_lanewise(body, stored))
        {
            let (base, offset) = strip_offsets(body, address);
            seeds.push(Seed { base, offset, ty: body[stored].ty, store });
        }
    }
    if seeds.len() < 2 {
        return Vec::new();
    }
    seeds.sort_by_key(|seed| (seed.base, seed.offset));
    let is_next = |a: &Seed, b: &Seed| {
        a.base == b.base && a.ty == b.ty && b.offset.wrapping_sub(a.offset) == lane_bytes(a.ty) as i64
    };
    let runs = seeds.chunk_by(is_next).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().map(|seed| seed.store).collect()).collect()
}

fn lane_bytes(ty: Type) -> usize {
    VectorCosts::lane_bytes(ty).expect("it is the type of a lane") as usize
}

impl Vectorizer<'_> {
    fn vectorize_block(&mut self, body: &mut Body, block: Block, runs: &[Vec<Value>]) {
        let insts = body.insts_of(block);
        let mut schedule = Schedule {
            block,
            slots: insts.iter().map(|&inst| smallvec![inst]).collect(),
            positions: insts.iter().copied().zip(0..).collect(),
        };
        let mut has_changed = false;
        for run in runs {
            let bytes = lane_bytes(body[body.operands_of(run[0])[0]].ty);
            let mut rest = &run[..];
            while rest.len() > 1 {
                let widest = rest.len().min(self.costs.register_bytes() as usize / bytes);
                let mut widths = (1..=widest.ilog2()).rev().map(|power| 1 << power);
                let width = widths.find(|&lanes| {
                    lanes * bytes >= MIN_VECTOR_BYTES && self.vectorize(body, &mut schedule, &rest[..lanes])
                });
                has_changed |= width.is_some();
                rest = &rest[width.unwrap_or(1)..];
            }
        }
        if has_changed {
            body.set_insts(block, &schedule.slots.concat());
        }
    }

    fn vectorize(&mut self, body: &mut Body, schedule: &mut Schedule, stores: &[Value]) -> bool {
        let aliases = AliasAnalysis { cx: self.cx, body, objects: &self.objects };
        let can_gather_loads = |loads: &[Value]| schedule.can_gather(aliases, loads, stores);
        let tree = Tree::build(body, stores, &schedule.positions, &can_gather_loads);
        let [keeping, extracting] = [false, true].map(|extracts| self.savings(body, schedule, &tree, stores, extracts));
        let savings = if extracting.cost > keeping.cost { extracting } else { keeping };
        if tree.cost(body, &self.costs) >= savings.cost || !schedule.can_gather(aliases, stores, stores) {
            return false;
        }

        for &scalar in &savings.replaced {
            schedule.slots[schedule.positions[&scalar]].retain(|inst| *inst != scalar);
            for operand in body.operands_of(scalar) {
                self.use_counts[operand.index()] -= 1;
            }
        }
        let mut code = Sequence::new(body, schedule.block, self.cx.layout());
        let placed = emit::emit(self.cx, &mut code, &tree, stores, &savings.extracted, &schedule.positions);
        self.use_counts.resize(body.values.len(), 0);
        for (position, inst) in placed {
            schedule.slots[position].push(inst);
            schedule.positions.insert(inst, position);
            for operand in body.operands_of(inst) {
                self.use_counts[operand.index()] += 1;
            }
        }
        true
    }

    /// With `extracts`, a scalar also goes if its other uses all come after the vector code.
    fn savings(&self, body: &Body, schedule: &Schedule, tree: &Tree, stores: &[Value], extracts: bool) -> Savings {
        let lanes_of = |is_gather: bool| {
            tree.nodes.iter().filter(move |node| (node.kind == Kind::Gather) == is_gather).flat_map(|node| &node.lanes)
        };
        // For each scalar, its uses that are left, and those of them that come before the vector code.
        let mut uses: FxHashMap<_, _> =
            lanes_of(false).map(|&lane| (lane, (self.use_counts[lane.index()], 0u32))).collect();
        for lane in lanes_of(true) {
            uses.remove(lane);
        }
        let end = last_position(&schedule.positions, stores);
        let start = end.saturating_sub(MAX_DISTANCE);
        let mut scalars: Vec<_> =
            uses.keys().chain(stores).map(|&scalar| (schedule.positions[&scalar], scalar)).collect();
        scalars.sort_unstable();
        if extracts {
            let users = schedule.slots[start.max(scalars[0].0)..=end].iter().flatten();
            for operand in users.flat_map(|&user| body.operands_of(user)) {
                uses.entry(*operand).and_modify(|(_, early)| *early += 1);
            }
        }

        let mut savings = Savings::default();
        for &(position, scalar) in scalars.iter().rev() {
            let (left, early) = uses.get(&scalar).copied().unwrap_or_default();
            let is_access = matches!(body[scalar].op, Op::Load(_) | Op::Store(_));
            if left > 0 {
                if !extracts || early > 0 || position < start || is_access || body[scalar].ty == Type::I1 {
                    continue;
                }
                savings.extracted.push(scalar);
            }
            savings.replaced.push(scalar);
            // The vector accesses still need the addresses.
            let operands = body.operands_of(scalar);
            for operand in &operands[..operands.len() - usize::from(is_access)] {
                uses.entry(*operand).and_modify(|(left, early)| (*left, *early) = (*left - 1, early.saturating_sub(1)));
            }
        }
        let cost: u32 = savings.replaced.iter().map(|&scalar| self.costs.inst(body, scalar, 1)).sum();
        savings.cost = cost.saturating_sub(savings.extracted.iter().map(|&it| self.costs.extract(body[it].ty)).sum());
        savings
    }
}

impl Schedule {
    /// Whether some loads, or some stores, may all be done where the last of them is. The tree's own stores move to its
    /// end, so they are in the way of nothing.
    fn can_gather(&self, aliases: AliasAnalysis, accesses: &[Value], own_stores: &[Value]) -> bool {
        let AliasAnalysis { cx, body, .. } = aliases;
        let last = last_position(&self.positions, accesses);
        accesses.iter().all(|&access| {
            let is_store = matches!(body[access].op, Op::Store(_));
            let conflicts = if is_store { ModRef::all() } else { ModRef::WRITE };
            let location = Location::of_access(cx.types(), body, access);
            let can_pass = |&inst: &Value| {
                own_stores.contains(&inst)
                    || !aliases.mod_ref(inst, &location).intersects(conflicts)
                        && (!is_store || always_continues(cx.module, body, inst))
            };
            let position = self.positions[&access];
            last - position <= MAX_DISTANCE && self.slots[position + 1..last + 1].iter().flatten().all(can_pass)
        })
    }
}

fn last_position(positions: &FxHashMap<Value, usize>, insts: &[Value]) -> usize {
    insts.iter().map(|inst| positions[inst]).max().expect("there are lanes")
}
