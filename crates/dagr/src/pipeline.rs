//! The phases that one function goes through.

use dagr_dag::{Builder, Graph, Selector, Sweeper};
use dagr_emit::Definition;
use dagr_ir::text::Reader;
use dagr_ir::{Body, Cfg, Global, GlobalId, Module, Result, Verifier, refuse};
use dagr_machine::{Allocator, Assembler, Code, Features, Layout};
use dagr_prepare::Preparer;
use dagr_targets::Backend;

use crate::options::Options;
use crate::report::Stopwatch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Read,
    Prepare,
    Build,
    Combine,
    Select,
    Schedule,
    Allocate,
    Emit,
    Write,
}

impl Phase {
    pub const ALL: [Self; 9] = {
        use Phase::*;
        [Read, Prepare, Build, Combine, Select, Schedule, Allocate, Emit, Write]
    };
    pub const PRINTABLE: [Self; 4] = [Self::Build, Self::Combine, Self::Schedule, Self::Allocate];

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
    pub graph_options: dagr_dag::Options,
}

/// What a function is turned into.
pub trait Product: Send + Sized {
    fn make(worker: &mut Worker, id: GlobalId) -> Self;
}

impl Product for Code {
    fn make(worker: &mut Worker, _: GlobalId) -> Self {
        worker.job.target.assemble(&mut worker.assembler, &worker.graph.function, &worker.layout)
    }
}

impl Product for String {
    fn make(worker: &mut Worker, id: GlobalId) -> Self {
        dagr_emit::print_function(
            worker.job.target.format(),
            worker.job.module,
            id,
            &worker.graph.function,
            &worker.layout,
        )
    }
}

/// One thread's phases, each with the buffers that it keeps between functions.
pub struct Worker<'a> {
    job: &'a Job<'a>,
    pub stopwatch: Stopwatch,
    pub graph: Graph,
    reader: Reader<'a>,
    body: Body,
    cfg: Cfg,
    verifier: Verifier,
    preparer: Preparer,
    builder: Builder,
    sweeper: Sweeper,
    selector: Selector,
    allocator: Allocator,
    layout: Layout,
    assembler: Assembler,
    /// The last list of features that a function had, and what it came to. Most functions have the same.
    last_features: (Option<&'a [u8]>, Features),
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let mut graph = Graph::new(job.target);
        (graph.options, graph.rewrites.allowed) = (job.graph_options, job.options.rewrite_limit.unwrap_or(u64::MAX));
        Self {
            job,
            stopwatch: Stopwatch::start(job.options.time_passes),
            graph,
            reader: Reader::default(),
            body: Body::default(),
            cfg: Cfg::default(),
            verifier: Verifier::default(),
            preparer: Preparer::default(),
            builder: Builder::default(),
            sweeper: Sweeper::default(),
            selector: Selector::default(),
            allocator: Allocator::default(),
            layout: Layout::default(),
            assembler: Assembler::default(),
            last_features: (None, job.features),
        }
    }

    pub fn define<P: Product>(&mut self, id: GlobalId) -> Result<Definition<P>> {
        let (module, global) = (self.job.module, &self.job.module.globals[id]);
        if global.definition.is_none() {
            return Ok(Definition::None);
        }
        crate::diagnostics::set_current(&global.name);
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
        self.end(Phase::Read, global);
        if !global.is_emitted() {
            return Ok(Definition::None);
        }

        let settings = dagr_prepare::Settings { optimize, flags: attributes.flags, has_atomic: facts.has_atomic };
        self.preparer.run(module, &mut self.body, &mut self.cfg, settings);
        self.end(Phase::Prepare, global);

        self.graph.clear();
        self.graph.function.features = self.features(attributes.features, global.at)?;
        self.builder.run(&mut self.graph, module, global, &self.body, &self.cfg, &self.preparer)?;
        self.end(Phase::Build, global);

        self.sweeper.run(&mut self.graph);
        self.end(Phase::Combine, global);

        self.selector.select(&mut self.graph);
        self.end(Phase::Select, global);

        self.selector.schedule(&mut self.graph);
        self.end(Phase::Schedule, global);

        let settings =
            dagr_machine::Settings { reserved: target.reserved(&self.graph.function), check: options.verify };
        self.allocator.run(&mut self.graph.function, facts.isa, settings);
        self.end(Phase::Allocate, global);

        if target.finish(&mut self.graph.function, &mut self.layout, optimize).is_none() {
            refuse!(global.at, "a stack frame of more than 1.75 GiB");
        }
        let product = P::make(self, id);
        self.end(Phase::Emit, global);
        Ok(Definition::Function(product))
    }

    fn features(&mut self, list: Option<&'a [u8]>, at: u32) -> Result<Features> {
        if list != self.last_features.0 {
            match self.job.target.apply_features(self.job.features, &String::from_utf8_lossy(list.unwrap_or_default()))
            {
                Ok(features) => self.last_features = (list, features),
                Err(change) => refuse!(at, "the target feature `{change}`"),
            }
        }
        Ok(self.last_features.1)
    }

    /// Times, prints and checks what a phase has done, as far as the options ask.
    fn end(&mut self, phase: Phase, global: &Global) {
        self.stopwatch.lap(phase);
        let (graph, is_graph) = (&self.graph, matches!(phase, Phase::Build | Phase::Combine));
        if self.job.options.print_after.contains(&phase) {
            let text = if is_graph { graph.to_string() } else { graph.function.dump(graph.facts.isa).to_string() };
            eprintln!("; @{} after {}\n{text}", global.display_name(), phase.name());
        }
        if self.job.options.verify
            && is_graph
            && let Err(fault) = graph.verify()
        {
            panic!("after {}, {fault}\n{graph}", phase.name());
        }
    }
}
