//! The phases that one function goes through.

use dagr_dag::{Builder, Graph, Selector, Sources, Sweeper};
use dagr_debug::{DebugInfoBuilder, FunctionInfo, ValueSources};
use dagr_emit::Definition;
use dagr_ir::{Binary, Body, Cfg, Error, Flags, Global, GlobalId, Module, Op};
use dagr_ir::{Reader, Result, Verifier, refuse};
use dagr_machine::{
    AllocationChecker, Allocator, AllocatorSettings, Assembler, BlockPlacer, Code, EmptyBlockRemover, Features, Layout,
    Opcode, RedundantMoveEliminator,
};
use dagr_prepare::Preparer;
use dagr_targets::Backend;
use rustc_hash::FxHashMap;

use crate::diagnostics::{Finding, Finished};
use crate::explain::{Record, Stage, View};
use crate::report::Stopwatch;
use crate::subtarget::Subtarget;
use crate::{Fusion, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Read,
    Prepare,
    Build,
    Legalize,
    Select,
    Schedule,
    Allocate,
    Emit,
    Write,
}

impl Phase {
    pub const ALL: [Self; 9] = {
        use Phase::*;
        [Read, Prepare, Build, Legalize, Select, Schedule, Allocate, Emit, Write]
    };

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// What all the threads share.
pub struct Job<'a> {
    pub module: &'a Module<'a>,
    pub target: &'static dyn Backend,
    pub options: &'a Options,
    /// Those that the command line gives every function.
    pub features: Features,
    /// Some function has the attribute `dontcall-error` or `dontcall-warn`.
    pub forbids_calls: bool,
    pub graph_options: dagr_dag::Options,
    pub context: dagr_emit::Context<'a>,
}

/// What a function is turned into.
pub trait Product: Send + Sized {
    fn make(worker: &mut Worker, id: GlobalId) -> Definition<Self>;
}

impl Product for Code {
    fn make(worker: &mut Worker, id: GlobalId) -> Definition {
        let (function, layout) = (&worker.graph.function, &worker.layout);
        let has_assembly = |block| function.insts_of(block).iter().any(|inst| inst.opcode == Opcode::INLINE_ASM);
        if !function.inline_asms.is_empty() && layout.blocks().any(has_assembly) {
            return Definition::Assembly(worker.print(id));
        }
        let mut code = worker.job.target.assemble(&mut worker.assembler, function, layout);
        worker.describe(id, &std::mem::take(&mut code.offsets));
        Definition::Function(code)
    }
}

impl Product for String {
    fn make(worker: &mut Worker, id: GlobalId) -> Definition<Self> {
        Definition::Function(worker.print(id))
    }
}

/// One thread's phases, each with the buffers that it keeps between functions.
pub struct Worker<'a> {
    job: &'a Job<'a>,
    pub stopwatch: Stopwatch,
    pub graph: Graph,
    pub routines: Vec<(GlobalId, FunctionInfo)>,
    pub warnings: Vec<Finding>,
    /// For `explain`.
    pub record: Option<Record>,
    debug_info: DebugInfoBuilder,
    reader: Reader<'a>,
    body: Body,
    cfg: Cfg,
    verifier: Verifier,
    preparer: Preparer,
    builder: Builder,
    sweeper: Sweeper,
    selector: Selector,
    allocator: Allocator,
    move_eliminator: RedundantMoveEliminator,
    empty_block_remover: EmptyBlockRemover,
    block_placer: BlockPlacer,
    layout: Layout,
    assembler: Assembler,
    /// What each processor and list of features has come to. A module has few of them.
    subtargets: FxHashMap<Subtarget<'a>, Features>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let mut graph = Graph::new(job.target);
        (graph.options, graph.rewrites.allowed) =
            (job.graph_options, job.options.inspection.rewrite_limit.unwrap_or(u64::MAX));
        Self {
            job,
            stopwatch: Stopwatch::start(job.options.inspection.time_passes),
            graph,
            routines: Vec::new(),
            warnings: Vec::new(),
            record: None,
            debug_info: DebugInfoBuilder::default(),
            reader: Reader::default(),
            body: Body::default(),
            cfg: Cfg::default(),
            verifier: Verifier::default(),
            preparer: Preparer::default(),
            builder: Builder::default(),
            sweeper: Sweeper::default(),
            selector: Selector::default(),
            allocator: Allocator::default(),
            move_eliminator: RedundantMoveEliminator::default(),
            empty_block_remover: EmptyBlockRemover::default(),
            block_placer: BlockPlacer::default(),
            layout: Layout::default(),
            assembler: Assembler::default(),
            subtargets: FxHashMap::default(),
        }
    }

    pub fn define<P: Product>(&mut self, id: GlobalId) -> Result<Definition<P>> {
        let (module, global) = (self.job.module, &self.job.module.globals[id]);
        if global.definition.is_none() {
            return Ok(Definition::None);
        }
        if let Some((what, at)) = global.unsupported {
            refuse!(at, "{what}");
        }
        if global.function().is_some() {
            return self.function(id, global);
        }
        let value = self.reader.initializer(module, id, &mut self.body)?;
        Verifier::initializer(module, &self.body)?;
        Definition::of_constant(module, global, &self.body, value).inspect(|_| self.stopwatch.lap(Phase::Read))
    }

    fn function<P: Product>(&mut self, id: GlobalId, global: &'a Global<'a>) -> Result<Definition<P>> {
        let Job { module, target, options, .. } = *self.job;
        let (attributes, facts, optimize) =
            (global.function().expect("it is one").attributes, target.facts(), options.optimize);

        self.reader.function(module, id, &mut self.body)?;
        self.verifier.function(module, id, &self.body, &mut self.cfg)?;
        self.stopwatch.instructions += self.body.order.len();
        self.stopwatch.lap(Phase::Read);
        if let Some(record) = &mut self.record {
            record.read(module, id, &self.body);
        }
        if !global.is_emitted() {
            return Ok(Definition::None);
        }

        for inst in self.body.values.values_mut().take_while(|_| options.fusion == Fusion::Always) {
            if let Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul) = inst.op {
                inst.flags |= Flags::CONTRACT;
            }
        }
        let features = self.features(id)?;
        let settings = dagr_prepare::Settings {
            optimize,
            attributes,
            has_wide_store: features.includes(facts.wide_access),
            max_scale: facts.max_scale,
        };
        self.preparer.run(module, &mut self.body, &mut self.cfg, settings);
        self.stopwatch.lap(Phase::Prepare);

        // Nodes are combined as they are made, so to be seen without that, they are made twice.
        if self.shows(Stage::Build) {
            let rewrites = self.graph.rewrites.clone();
            self.graph.rewrites.allowed = 0;
            self.build(global, features)?;
            self.graph.rewrites = rewrites;
            self.show(Stage::Build, global);
        }
        self.build(global, features)?;
        self.stopwatch.lap(Phase::Build);
        self.show(Stage::Combine, global);

        self.sweeper.run(&mut self.graph);
        self.stopwatch.lap(Phase::Legalize);
        self.show(Stage::Legalize, global);

        self.selector.select(&mut self.graph);
        self.stopwatch.lap(Phase::Select);

        self.selector.schedule(&mut self.graph);
        self.show(Stage::Select, global);
        if self.body.debug.subprogram.is_some() {
            let mut debug_values = std::mem::take(&mut self.graph.function.debug_values);
            let Self { graph, builder, sweeper, selector, body, cfg, .. } = self;
            let sources = Sources { graph, builder, sweeper, selector };
            let sources =
                ValueSources { of: &|value, part| sources.of(value, part), vreg_count: graph.function.vregs.len() };
            self.debug_info.collect_debug_values(module, body, cfg, sources, &mut debug_values)?;
            self.graph.function.set_debug_values(debug_values);
        }
        if optimize {
            target.improve(&mut self.graph.function);
        }
        self.stopwatch.lap(Phase::Schedule);
        self.show(Stage::Schedule, global);

        let reserved = target.reserved(&self.graph.function.frame);
        if let Some(register) = (reserved & self.graph.function.frame.claimed).iter().next() {
            let name = facts.isa.register_names[usize::from(register.0)];
            refuse!(
                global.at,
                "assembly or a calling convention that takes {name}, which this function's frame needs,"
            );
        }
        let checker = if options.inspection.verify { Some(AllocationChecker::new(&self.graph.function)) } else { None };
        let settings =
            AllocatorSettings { reserved, reports_locations: self.shows(Stage::Allocate), is_big_endian: false };
        self.allocator.run(&mut self.graph.function, facts.isa, settings);
        self.stopwatch.lap(Phase::Allocate);
        self.show(Stage::Allocate, global);

        self.run_late_passes(checker);
        if target.finish(&mut self.graph.function, &self.layout, optimize).is_none() {
            refuse!(global.at, "a stack frame of more than 1.75 GiB");
        }
        let finished = Finished { module, id, function: &self.graph.function, layout: &self.layout, isa: facts.isa };
        if let Some(limit) = attributes.frame_limit {
            finished.check_frame(limit, &mut self.warnings);
        }
        if self.job.forbids_calls {
            finished.check_calls(&mut self.warnings)?;
        }
        let product = P::make(self, id);
        self.stopwatch.lap(Phase::Emit);
        Ok(product)
    }

    /// The passes from register allocation to block placement.
    fn run_late_passes(&mut self, checker: Option<AllocationChecker>) {
        let Job { target, options, .. } = *self.job;
        let function = &mut self.graph.function;
        let isa = target.facts().isa;
        let optimize = options.optimize;

        target.after_allocation(function);
        dagr_machine::shrink_wrap(function, isa, optimize);
        if optimize {
            dagr_machine::form_conditional_exits(function, target.late_insts());
            self.move_eliminator.run(function, isa);
        }
        dagr_machine::track_debug_values(function, isa);
        self.empty_block_remover.run(function, optimize);
        if optimize {
            dagr_machine::merge_tails(function, isa);
        }
        if let Some(checker) = checker
            && let Err(fault) = checker.check(function, isa, target.late_insts())
        {
            panic!("{fault}");
        }
        if optimize {
            dagr_machine::duplicate_tails(function, isa);
        }
        self.block_placer.run(function, isa, optimize, &mut self.layout);
    }

    fn build(&mut self, global: &Global, features: Features) -> Result<()> {
        self.graph.clear();
        self.graph.function.features = features;
        self.builder.run(&mut self.graph, self.job.module, global, &self.body, &self.cfg, &self.preparer)
    }

    fn print(&mut self, id: GlobalId) -> String {
        let (text, offsets) = dagr_emit::print_function(self.job.context, id, &self.graph.function, &self.layout);
        if let Some(record) = &mut self.record {
            record.printed(&text, &offsets, &self.graph.function, &self.layout);
        }
        self.describe(id, &offsets);
        text
    }

    fn describe(&mut self, id: GlobalId, offsets: &[u32]) {
        let (function, numbers) = (&self.graph.function, self.job.context.format.register_number);
        if function.debug_values.is_enabled {
            let info =
                self.debug_info.finish_function(self.job.module, &self.body, function, &self.layout, offsets, numbers);
            self.routines.push((id, info));
        }
    }

    fn shows(&self, stage: Stage) -> bool {
        self.record.is_some() || self.job.options.inspection.print_after.iter().any(|name| name == stage.name())
    }

    fn features(&mut self, id: GlobalId) -> Result<Features> {
        let module = self.job.module;
        let global = &module.globals[id];
        let attributes = global.function().expect("it is one").attributes;
        let text = |string: Option<u32>| string.map_or("", |string| module.string(string));
        let subtarget = Subtarget { processor: text(attributes.cpu), changes: text(attributes.features) };
        if let Some(&features) = self.subtargets.get(&subtarget) {
            return Ok(features);
        }
        let mut warn = |message| {
            self.warnings.push(Finding { function: id, group: None, details: Error::new(global.at, message) })
        };
        let features = subtarget
            .apply(self.job.target, self.job.features, &mut warn)
            .map_err(|what| Error::unsupported(global.at, what))?;
        self.subtargets.insert(subtarget, features);
        Ok(features)
    }

    /// Checks, records or prints the function, as far as that is asked for.
    fn show(&mut self, stage: Stage, global: &Global) {
        let (graph, inspection) = (&self.graph, &self.job.options.inspection);
        if inspection.verify
            && stage < Stage::Select
            && let Err(fault) = graph.verify()
        {
            panic!("after {}, {fault}\n{graph}", stage.name());
        }
        if !self.shows(stage) {
            return;
        }
        let view = View { module: self.job.module, graph, selector: &self.selector };
        match &mut self.record {
            Some(record) => record.add(stage, &view),
            None => {
                inspection.say(&format!("; @{} after {}\n{}", global.display_name(), stage.name(), view.text(stage)))
            }
        }
    }
}
