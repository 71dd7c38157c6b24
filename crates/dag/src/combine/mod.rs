//! The DAG combiner. There is no worklist: each node is folded, combined and shared as it is made.
//!
//! [`Combiner::add_node_demanding`] is the path that every node takes. Most combines are rules in `rules/combine`.
//! Those that no tree pattern can state are written in Rust, in the files here.

mod alignment;
mod constructors;
mod doubles;
mod floats;
mod instructions;
mod lanes;
mod loads;
mod rewrites;
mod rules;
mod stores;
mod vector_constants;
mod vectors;

use std::ops::{Deref, DerefMut};

use dagr_ir::{Convention, Flags};
use dagr_machine::{Features, Function, Reference, RegSet, Restrictions, Slot, Via};

pub use self::rewrites::Rewrites;
pub(crate) use self::rewrites::RustCombine;
use crate::TargetLowering;
use crate::graph::{Graph, Node, Op, Ty, Value};
use crate::shuffle::PlanCache;
use crate::tables::{Properties, Table};

/// Combines stop at this depth. Expansions go on, since they must, and are known to end.
const MAX_DEPTH: u32 = 12;

/// Demands every bit of a result.
pub(crate) const ALL_BITS: u64 = u64::MAX;

/// What a thread keeps from one [`Combiner`] to the next.
pub struct CombinerState {
    pub rewrites: Rewrites,
    target: TargetLowering,
    /// The callee-saved registers of the C convention.
    pub(crate) saved_in_c: RegSet,
    pub(crate) slots: SharedSlots,
    /// The origin of an operation on `fp128` that needs a libcall, if the ABI has none. The builder refuses it.
    pub(crate) missing_fp128_libcall: Option<u32>,
    /// The function has one.
    pub(crate) has_libcall: bool,
    pub(crate) shuffle_plans: PlanCache,
}

/// The stack slots of which a function has one at most, once they have been made.
#[derive(Default)]
pub(crate) struct SharedSlots {
    /// For [`Combiner::scratch`].
    scratch: Option<Slot>,
    /// Where values pass between registers of two classes, if no instruction moves them.
    pub transfer: Option<Slot>,
    /// The area for the arguments of calls.
    pub outgoing: Option<Slot>,
}

impl CombinerState {
    pub fn new(target: TargetLowering) -> Self {
        Self {
            rewrites: Rewrites::new(target.isa.facts().tables),
            target,
            saved_in_c: target.abi.callee_saved(Convention::C).expect("every target has it"),
            slots: SharedSlots::default(),
            missing_fp128_libcall: None,
            has_libcall: false,
            shuffle_plans: PlanCache::default(),
        }
    }
}

/// Makes the nodes of a graph. It dereferences to the [`Graph`], for all that only reads them.
pub struct Combiner<'a> {
    graph: &'a mut Graph,
    pub target: TargetLowering,
    /// The machine function that selection will fill. Its frame and its tables are made along with the graph.
    pub function: &'a mut Function,
    pub(crate) state: &'a mut CombinerState,
    /// A constrained operation on floats is being built, whose exceptions are effects.
    pub(crate) is_strict: bool,
    /// How many rewrites are under way, one inside the other.
    depth: u32,
}

impl Deref for Combiner<'_> {
    type Target = Graph;

    #[inline(always)]
    fn deref(&self) -> &Graph {
        self.graph
    }
}

impl DerefMut for Combiner<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Graph {
        self.graph
    }
}

impl<'a> Combiner<'a> {
    /// Empties the graph and the machine function, for a new function that has these features.
    pub fn start(
        graph: &'a mut Graph,
        function: &'a mut Function,
        state: &'a mut CombinerState,
        features: Features,
    ) -> Self {
        graph.clear(features);
        function.clear();
        function.features = features;
        (function.restrictions, function.fixed_registers) = state.target.isa.restrictions(features);
        let avoids_vectors = function.restrictions.contains(Restrictions::NO_VECTOR_REGISTERS);
        graph.vector_registers = if avoids_vectors { None } else { graph.facts.vector_registers };
        state.slots = SharedSlots::default();
        state.missing_fp128_libcall = None;
        state.has_libcall = false;
        Self::resume(graph, function, state)
    }

    /// Goes on with a function that has been started.
    pub fn resume(graph: &'a mut Graph, function: &'a mut Function, state: &'a mut CombinerState) -> Self {
        Self { graph, target: state.target, function, state, is_strict: false, depth: 0 }
    }

    /// The same combiner, for a shorter time.
    pub(crate) fn reborrow(&mut self) -> Combiner<'_> {
        Combiner::resume(self.graph, self.function, self.state)
    }

    /// Adds a node to the graph, or gives a value that is as good.
    #[inline]
    pub(crate) fn add_node(&mut self, node: Node) -> Value {
        self.add_node_demanding(node, ALL_BITS)
    }

    /// The same, where only the `demanded` bits of the result matter.
    pub(crate) fn add_node_demanding(&mut self, mut node: Node, demanded: u64) -> Value {
        if let Some(value) = self.simplify(&mut node) {
            return value;
        }
        if self.may_combine() && self.depth < MAX_DEPTH {
            if let Some(value) = self.try_rules(&node, Table::Combine, demanded) {
                return value;
            }
            // Several of these join accesses, which may then be misaligned.
            if !self.needs_alignment()
                && let Some(value) = self.combine_in_rust(&node)
            {
                return value;
            }
        }
        if self.needs_alignment()
            && let Some(value) = self.split_misaligned_access(&node)
        {
            return value;
        }
        if let Some(value) = self.expander().legalize(&node, demanded) {
            return value;
        }
        self.add_as_is(node)
    }

    /// Adds a node that is legal and has been combined already.
    #[inline]
    pub(crate) fn add_as_is(&mut self, node: Node) -> Value {
        if node.is(Properties::LOADS) {
            self.add_load(node)
        } else if node.is(Properties::ORDERED) {
            self.graph.chain_write(node)
        } else {
            self.graph.intern(node)
        }
    }

    #[inline]
    pub(crate) fn may_combine(&self) -> bool {
        self.options.optimize && self.state.rewrites.allowed > 0
    }

    /// What is done at every level of optimization: constant folding, and moving a constant operand to the right.
    #[inline]
    fn simplify(&mut self, node: &mut Node) -> Option<Value> {
        if self.is_constant(node.args[0]) && node.arity > 0 {
            if node.operands()[1..].iter().all(|&operand| self.is_constant(operand))
                && let Some(folded) = self.fold_constants(node)
            {
                return Some(folded);
            }
            if node.is(Properties::COMMUTATIVE) {
                node.args.swap(0, 1);
            }
        }
        if node.has_vectors()
            && let Some(value) = self.simplify_vector(node)
        {
            return Some(value);
        }
        if node.op == Op::ADD { self.fold_symbol_offset(node) } else { None }
    }

    /// An operation that would trap is left to do so.
    fn fold_constants(&mut self, node: &Node) -> Option<Value> {
        let form = self.form(node);
        if form.value == 0 {
            return None;
        }
        let mut operand = |index: u32, _| self.graph[node.args[index as usize]].bits();
        if form.traps != 0 && self.tables.evaluate(form.traps, &mut operand) != 0 {
            return None;
        }
        let bits = self.tables.evaluate(form.value, &mut operand);
        Some(self.constant(node.ty, bits))
    }

    /// An offset joins its symbol while the sum is sure to stay within reach of the code.
    fn fold_symbol_offset(&mut self, sum: &Node) -> Option<Value> {
        const REACH: i64 = 1 << 23;
        let base = &self[sum.args[0]];
        let addend = &self[sum.args[1]];
        if base.op != Op::SYMBOL || addend.op != Op::CONST {
            return None;
        }
        let reference = base.reference();
        let offset = addend.signed().checked_add(reference.offset.into())?;
        if reference.via != Via::Direct || !(-REACH..REACH).contains(&offset) {
            return None;
        }
        Some(self.symbol(Reference { offset: offset as i32, ..reference }))
    }

    /// The combines that are no tree patterns.
    #[inline]
    fn combine_in_rust(&mut self, node: &Node) -> Option<Value> {
        if matches!(node.op, Op::STORE | Op::TRUNCSTORE) {
            return self.combine_store(node);
        }
        if node.has_vectors() {
            return self.combine_vectors(node).or_else(|| self.combine_floats(node));
        }
        match node.op {
            Op::OR => self.join_loads(node),
            Op::JOIN_WORDS => self.load_joined_words(node),
            _ if matches!(node.ty, Ty::F32 | Ty::F64) => self.combine_floats(node),
            _ => None,
        }
    }

    fn add_load(&mut self, load: Node) -> Value {
        if load.flags.contains(Flags::CONSTANT) {
            return self.graph.intern(Node { chain: Value::ENTRY, ..load });
        }
        let dependency = self.load_dependency(&load);
        if dependency.is_aliasing_store
            && let Some(value) = self.forward_store(&load, dependency.write)
        {
            return value;
        }
        self.graph.chain_load(load, dependency.write)
    }

    /// Makes the nodes of a rewrite, which count as one level deeper.
    fn nested<T>(&mut self, rewrite: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = rewrite(self);
        self.depth -= 1;
        result
    }
}
