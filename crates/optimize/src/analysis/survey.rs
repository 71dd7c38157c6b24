//! What `simplify` must know of a function before it copies it: the order of its blocks, its loops, how often each
//! value is used, and which objects are captured. That of a callee is computed once, however often it is inlined.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Edge, Flags, Op, ParamAttributes, Value, refill};

use super::objects::Objects;
use crate::function::Function;

/// How control comes into a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Only from the blocks before it.
    Forward,
    /// Also from later blocks, all of which it dominates.
    LoopHeader,
    /// Also from a later block that it does not dominate. This is its immediate dominator.
    Irreducible(Block),
}

/// How often a block runs, as far as the inliner cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Temperature {
    /// It leads straight to `unreachable`.
    Doomed,
    /// Only an exception or an unlikely branch leads to it.
    Cold,
    Ordinary,
}

#[derive(Clone, Default)]
pub struct Survey {
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<Block>,
    entries: Vec<Entry>,
    /// It is empty for a function that makes no calls.
    temperatures: Vec<Temperature>,
    use_counts: Vec<u32>,
    pub objects: Objects,
    /// For each parameter of a loop header, how the back edges change it.
    changes: Vec<(Value, Change)>,
}

/// How a parameter of a loop header changes from one iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Invariant,
    /// As a signed number, it never falls.
    Rises,
    /// As an unsigned number, it never falls.
    RisesUnsigned,
    /// It is a pointer that stays within its object.
    StaysInBounds,
    Unknown,
}

impl Survey {
    pub fn compute(&mut self, params: &[ParamAttributes], function: &Function) {
        let Function { body, cfg, .. } = function;
        self.order.clone_from(&cfg.order);
        function.count_uses(&mut self.use_counts);
        self.objects.compute(params, function);
        refill(&mut self.entries, body.block_count(), Entry::Forward);
        self.changes.clear();
        for (rank, &block) in (0..).zip(&cfg.order) {
            if !function.is_loop_header(rank) {
                continue;
            }
            let predecessors = cfg.predecessors(rank);
            let latches = &predecessors[predecessors.partition_point(|&from| from < rank)..];
            if latches.iter().all(|&latch| cfg.dominates(rank, latch)) {
                self.entries[block.index()] = Entry::LoopHeader;
                self.find_changes(function, block, latches);
            } else {
                self.entries[block.index()] = Entry::Irreducible(cfg.order[cfg.immediate_dominator(rank) as usize]);
            }
        }
        self.changes.sort_unstable_by_key(|&(param, _)| param);
        self.temperatures.clear();
        if !body.calls.is_empty() {
            self.find_temperatures(function);
        }
    }

    fn find_temperatures(&mut self, function: &Function) {
        /// An edge with less than this share of its block's weight is unlikely.
        const UNLIKELY_SHARE: f32 = 0.02;
        let body = &function.body;
        let temperatures = &mut self.temperatures;
        temperatures.resize(body.block_count(), Temperature::Cold);
        temperatures[Block::ENTRY.index()] = Temperature::Ordinary;
        for &block in &self.order {
            if temperatures[block.index()] == Temperature::Ordinary {
                let edges = normal_edges(function, block);
                let least_weight = UNLIKELY_SHARE * edges.iter().map(|edge| edge.weight).sum::<f32>();
                // Each case of a large switch has a small share.
                let is_likely = |edge: &&Edge| edges.len() > 2 || edge.weight >= least_weight;
                for edge in edges.iter().filter(is_likely) {
                    temperatures[edge.target.index()] = Temperature::Ordinary;
                }
            }
        }
        for &block in self.order.iter().rev() {
            let edges = normal_edges(function, block);
            let is_doomed = match body[body.terminator(block)].op {
                Op::Unreachable => true,
                // What comes before a loop, or before the last of many branches, may be all that a program does.
                Op::Jump | Op::Invoke(_) => temperatures[edges[0].target.index()] == Temperature::Doomed,
                _ => false,
            };
            if is_doomed {
                temperatures[block.index()] = Temperature::Doomed;
            }
        }
    }

    /// That of a block which makes a call.
    pub fn temperature(&self, block: Block) -> Temperature {
        self.temperatures[block.index()]
    }

    fn find_changes(&mut self, function: &Function, header: Block, latches: &[u32]) {
        /// A latch with more edges is a switch, which may lead to many headers.
        const MAX_EDGES: usize = 16;
        let body = &function.body;
        let first = self.changes.len();
        self.changes.extend(body.params_of(header).iter().map(|&param| (param, Change::Invariant)));
        for &latch in latches {
            let edges = body.edges_of(function.cfg.order[latch as usize]);
            let Some(&edge) = edges.iter().take(MAX_EDGES).find(|edge| edge.target == header) else {
                return self.changes.truncate(first);
            };
            for ((param, change), &arg) in self.changes[first..].iter_mut().zip(body.args_of(edge)) {
                *change = match (*change, change_by(function, *param, arg)) {
                    (earlier, Change::Invariant) => earlier,
                    (earlier, this) if earlier == this || earlier == Change::Invariant => this,
                    _ => Change::Unknown,
                };
            }
        }
    }

    #[inline]
    pub fn entry(&self, block: Block) -> Entry {
        self.entries[block.index()]
    }

    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.use_counts[value.index()]
    }

    /// How the back edges into its block change a parameter.
    pub fn change(&self, block: Block, param: Value) -> Change {
        if self.entry(block) == Entry::Forward {
            return Change::Invariant;
        }
        let found = self.changes.binary_search_by_key(&param, |&(param, _)| param);
        found.map_or(Change::Unknown, |index| self.changes[index].1)
    }
}

/// A block's edges, but for the one that an exception takes.
fn normal_edges(function: &Function, block: Block) -> &[Edge] {
    let body = &function.body;
    let edges = body.edges_of(block);
    if let Op::Invoke(_) = body[body.terminator(block)].op { &edges[..1] } else { edges }
}

fn change_by(function: &Function, param: Value, next: Value) -> Change {
    let body = &function.body;
    match (body[next].op, body.operands_of(next)) {
        _ if next == param => Change::Invariant,
        (Op::Binary(Binary::Add), &[previous, step]) if previous == param => {
            let is_positive = body.as_int(step).is_some_and(|step| step > 0);
            if is_positive && body[next].flags.contains(Flags::NSW) {
                Change::Rises
            } else if body[next].flags.contains(Flags::NUW) {
                Change::RisesUnsigned
            } else {
                Change::Unknown
            }
        }
        (Op::Address(_), &[previous, ..]) if previous == param && body[next].flags.contains(Flags::INBOUNDS) => {
            Change::StaysInBounds
        }
        _ => Change::Unknown,
    }
}
