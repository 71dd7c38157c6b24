//! Builds the graph of a function from its IR.

mod abi;
mod aggregates;
mod atomics;
mod calls;
mod constraints;
mod control;
mod exceptions;
mod intrinsics;
mod jumps;
mod lanes;
mod memory;
mod operations;
mod statements;
mod system;
mod traps;
mod values;
mod vectors;
mod vendor;

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Body, Cfg, FunctionFlags, Global, Module, Result, refill, refuse};
use dagr_machine::{Block, Place, Span};
use dagr_prepare::Preparer;

use rustc_hash::FxHashMap;

use crate::{BlockData, Combiner, Part, Usage, Value, VarargsState};

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Builder {
    /// What each IR value has become.
    lowered: Vec<values::Lowered>,
    parts: Vec<Value>,
    /// For each struct of the module that has been taken apart, where each field ends among its parts.
    field_ends: FxHashMap<ir::Type, Vec<usize>>,
    /// The invokes whose results arrive in blocks that are still to come.
    arrivals: FxHashMap<Block, (ir::Value, calls::Outcome)>,
    /// For each landing pad.
    actions: FxHashMap<ir::Value, u32>,
    /// For each place that allocas share.
    places: Vec<Option<Value>>,
}

struct Pass<'a> {
    graph: Combiner<'a>,
    buffers: &'a mut Builder,
    module: &'a Module<'a>,
    function: &'a Global<'a>,
    body: &'a Body,
    cfg: &'a Cfg,
    prepared: &'a Preparer,
    /// The instructions of the block that come after the current one.
    rest: &'a [ir::Value],
    /// Where the caller wants the result, if that is in memory, and whether it is the program that knows.
    result_address: Option<(Value, bool)>,
    unnamed: Option<VarargsState>,
    /// By the function's own arguments.
    usage: Usage,
    /// The registers of unnamed arguments, for a tail call to pass on.
    forwarded: Vec<Part>,
    /// That of the start of its arguments on the stack, as far as they show it.
    incoming_align: ir::Align,
    /// The `byval` parameters that came as addresses.
    indirect_params: Vec<Part>,
    /// The body has been searched for what moves the stack pointer.
    knows_if_dynamic: bool,
}

impl Builder {
    /// `graph` must have just been [started](Combiner::start).
    pub fn run(
        &mut self,
        mut graph: Combiner,
        module: &Module,
        function: &Global,
        body: &Body,
        cfg: &Cfg,
        prepared: &Preparer,
    ) -> Result<()> {
        refill(&mut self.lowered, body.values.len(), values::Lowered::NOT_YET);
        self.parts.clear();
        self.arrivals.clear();
        self.actions.clear();
        refill(&mut self.places, prepared.lifetimes.places.len(), None);
        let mut pass = Pass {
            graph: graph.reborrow(),
            buffers: self,
            module,
            function,
            body,
            cfg,
            prepared,
            rest: &[],
            result_address: None,
            unnamed: None,
            usage: Usage::default(),
            forwarded: Vec::new(),
            incoming_align: ir::Align(0),
            indirect_params: Vec::new(),
            knows_if_dynamic: false,
        };
        pass.declare()?;
        cfg.order.iter().enumerate().try_for_each(|(rank, &block)| pass.block(Block::new(rank), block))
    }
}

impl<'a> Pass<'a> {
    fn header(&self) -> &'a ir::Function {
        self.function.function().expect("it is a function")
    }

    fn declare(&mut self) -> Result<()> {
        let attributes = self.header().attributes;
        if let Some((name, at)) = attributes.unsupported {
            refuse!(at, "the attribute `{}`", self.module.string(name));
        }
        let chooses = attributes.flags.contains(FunctionFlags::CHOOSES_FRAME_POINTER);
        let flags = if chooses { attributes.flags } else { attributes.flags | self.graph.options.frame_pointer };
        let (facts, options) = (self.graph.facts, self.graph.options);
        let (function, has) = (&mut self.graph.function, |flag| flags.contains(flag));
        function.prefers_size = has(FunctionFlags::PREFERS_SIZE);
        function.calls_returns_twice = self.body.may_return_twice();
        function.forbids_merging = self.body.calls.iter().any(|call| call.flags.contains(FunctionFlags::NO_MERGE));
        function.libcalls_avoid_plt = options.libcalls_avoid_plt;
        function.frame.keeps_frame_pointer_for_calls = has(FunctionFlags::FRAME_POINTER_FOR_CALLS);
        // In older IR, where the flag is 1, a function that says nothing has the protection that its module does.
        let is_inherited = |name| self.module.flag(name).is_some_and(|flag| flag.value == 1);
        let has_protection = |flag, name| has(flag) || !has(FunctionFlags::CHOOSES_PROTECTION) && is_inherited(name);
        function.branch_protection.marks_targets = self.module.is_set("cf-protection-branch")
            || has_protection(FunctionFlags::MARKS_TARGETS, "branch-target-enforcement");
        function.branch_protection.signs_return = has_protection(FunctionFlags::SIGNS_RETURN, "sign-return-address");
        // A return address is signed where it is stored, which it is in every function that has a frame pointer.
        let signs_leaves = function.branch_protection.signs_return
            && !has(FunctionFlags::CHOOSES_PROTECTION)
            && is_inherited("sign-return-address-all");
        function.frame.keeps_frame_pointer = has(FunctionFlags::FRAME_POINTER) || signs_leaves;
        function.frame.partly_saved = facts.partly_saved;
        function.branch_protection.skips_entry = has(FunctionFlags::NO_BRANCH_TRACKING);
        function.frame.avoids_red_zone = has(FunctionFlags::NO_RED_ZONE);
        (function.frame.is_probed, function.frame.is_naked) =
            (has(FunctionFlags::PROBES_STACK) || self.module.is_set("probe-stack"), has(FunctionFlags::NAKED));
        let realigned = has(FunctionFlags::REALIGNS_STACK).then_some(facts.stack_align);
        function.frame.forced_align =
            attributes.stack_align.map(|align| align.bytes().min(1 << 31) as u32).or(realigned);
        for (rank, (&block, flow)) in (0..).zip(self.cfg.order.iter().zip(&self.prepared.flow.blocks)) {
            let (loop_header, label) = (flow.header.map(Block::from_u32), self.body.blocks[block].label);
            self.graph.blocks.push(BlockData {
                place: Place { frequency: flow.frequency, loop_header, loop_depth: flow.depth, label },
                dominator: (rank > 0).then(|| Block::from_u32(self.cfg.immediate_dominator(rank))),
                has_back_edge: self.cfg.predecessors(rank).last().is_some_and(|&from| from >= rank),
                ..BlockData::default()
            });
        }
        Ok(())
    }

    fn block(&mut self, block: Block, source: ir::Block) -> Result<()> {
        self.graph.begin_block(block);
        self.rest = self.body.insts_of(source);
        if source == ir::Block::ENTRY {
            self.graph.origin = self.function.at;
            self.arrive()?;
        } else {
            self.params(block, source)?;
            if !self.buffers.arrivals.is_empty()
                && let Some((invoke, outcome)) = self.buffers.arrivals.remove(&block)
            {
                self.come_back(invoke, outcome)?;
            }
        }
        let first_edge = self.graph.edges.len();
        while let Some((&value, rest)) = self.rest.split_first() {
            (self.rest, self.graph.origin) = (rest, self.body[value].at);
            if rest.is_empty() { self.terminator(source, value)? } else { self.inst(source, value)? }
        }
        self.graph.blocks[block].edges = Span::new(first_edge, self.graph.edges.len());
        self.graph.end_block();
        Ok(())
    }

    #[inline]
    fn inst(&mut self, block: ir::Block, value: ir::Value) -> Result<()> {
        match self.body[value].op {
            ir::Op::Load(access) => self.fenced(access, true, |this| this.load(value, access)),
            ir::Op::Store(access) => self.fenced(access, false, |this| this.store(value, access)),
            ir::Op::Call(index) => self.call(value, self.body.calls[index as usize]),
            _ if self.body[value].flags.contains(ir::Flags::STRICT) => self.strict(value),
            ir::Op::Intrinsic(intrinsic) if self.vector_intrinsic(value, intrinsic)? => Ok(()),
            ir::Op::Intrinsic(intrinsic) => self.intrinsic(value, intrinsic),
            ir::Op::Alloca { element, align } => self.alloca(block, value, element, align),
            ir::Op::AtomicRmw(op, access) => self.fenced(access, true, |this| this.atomic_rmw(value, op, access)),
            ir::Op::CmpXchg(access) => self.fenced(access, true, |this| this.compare_exchange(value, access)),
            ir::Op::Fence(access) => {
                self.fence(access);
                Ok(())
            }
            ir::Op::VaArg => self.va_arg(value),
            ir::Op::LandingPad { .. } => self.landing_pad(value),
            ir::Op::Exotic(it) => Err(self.exotic(it)),
            _ if self.uses(value) == 0 => Ok(()),
            ir::Op::ExtractValue => self.extract_value(value),
            ir::Op::InsertValue => self.insert_value(value),
            _ => match self.simple_operation(value)? {
                Some(result) => self.define(value, &[result]),
                None if self.vector_operation(value)? => Ok(()),
                None => self.operation(value).and_then(|parts| self.define(value, &parts)),
            },
        }
    }

    #[inline]
    fn uses(&self, value: ir::Value) -> u32 {
        self.prepared.uses[value.index()]
    }

    fn exotic(&self, what: ir::Exotic) -> ir::Error {
        match what {
            ir::Exotic::Scalable => self.unsupported("a scalable vector"),
            _ if what <= ir::Exotic::CleanupPad => {
                self.unsupported(format_args!("`{}`, which is for Windows' exceptions,", what.word()))
            }
            _ => self.unsupported(format_args!("`{}`", what.word())),
        }
    }

    fn unsupported(&self, what: impl std::fmt::Display) -> ir::Error {
        ir::Error::unsupported(self.graph.origin, what)
    }
}
