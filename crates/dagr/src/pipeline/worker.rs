//! The state that the passes of one thread work on.

use std::mem;

use dagr_dag::{Builder, CombinerState, Graph, OperationLegalizer, Rewrites, Selector};
use dagr_debug::{DebugInfoBuilder, FunctionInfo};
use dagr_emit::Definition;
use dagr_ir::{Body, Cfg, Global, GlobalId, Reader, Verifier};
use dagr_machine::{
    AllocationChecker, Allocator, Assembler, BlockPlacer, Code, EmptyBlockRemover, Features, Function, Isa, Layout,
    RedundantMoveEliminator,
};
use dagr_prepare::Preparer;
use rustc_hash::FxHashMap;

use crate::diagnostics::Finding;
use crate::explain::{Record, Stage, View};
use crate::job::Job;
use crate::stopwatch::Stopwatch;
use crate::subtarget::Subtarget;

/// The function that a thread is compiling, and its passes, each with the buffers that it keeps between functions.
pub struct Worker<'a> {
    pub(super) job: &'a Job<'a>,

    // The current function, in each of the forms that it goes through.
    pub(super) id: GlobalId,
    pub(super) features: Features,
    pub(super) body: Body,
    pub(super) cfg: Cfg,
    pub(super) graph: Graph,
    /// The machine function.
    pub(super) function: Function,
    pub combiner: CombinerState,
    pub(super) layout: Layout,
    /// Whether the last pass must give assembly, even where it could give machine code.
    pub(super) emits_text: bool,
    pub(super) output: Definition,

    // The passes.
    pub(super) passes: ReusablePasses,
    pub(super) reader: Reader<'a>,
    /// The features of each subtarget that has been seen. A module has few of them.
    pub(super) subtargets: FxHashMap<Subtarget<'a>, Features>,
    pub(super) builder: Builder,
    pub(super) debug_info: DebugInfoBuilder,
    /// Under `-verify`, the function as it was before register allocation.
    pub(super) allocation_checker: Option<AllocationChecker>,

    // What is collected over all of the thread's functions.
    pub(super) function_infos: Vec<(GlobalId, FunctionInfo)>,
    pub(super) warnings: Vec<Finding>,
    /// The lines of the file of stack usage, if one is wanted.
    pub(super) stack_usage: Vec<(GlobalId, String)>,
    pub(super) stopwatch: Stopwatch,
    /// Only `explain` keeps one.
    pub record: Option<Record>,
}

/// What a worker keeps between functions, and that holds nothing of their module. For a small module, growing these
/// anew would be a third of the work.
#[derive(Default)]
pub struct Buffers {
    /// It is for one target.
    graph: Option<Graph>,
    body: Body,
    cfg: Cfg,
    function: Function,
    layout: Layout,
    passes: ReusablePasses,
}

/// The passes that can go on to another module.
#[derive(Default)]
pub(super) struct ReusablePasses {
    pub verifier: Verifier,
    pub preparer: Preparer,
    pub legalizer: OperationLegalizer,
    pub selector: Selector,
    pub allocator: Allocator,
    pub move_eliminator: RedundantMoveEliminator,
    pub empty_block_remover: EmptyBlockRemover,
    pub block_placer: BlockPlacer,
    pub assembler: Assembler,
}

/// What a worker has collected over all of its functions.
pub struct Collected {
    pub function_infos: Vec<(GlobalId, FunctionInfo)>,
    pub warnings: Vec<Finding>,
    pub stack_usage: Vec<(GlobalId, String)>,
    pub stopwatch: Stopwatch,
    pub rewrites: Rewrites,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, buffers: Buffers) -> Self {
        let inspection = &job.options.inspection;
        let mut graph = buffers.graph.unwrap_or_else(|| job.target.lowering().new_graph());
        graph.options = job.graph_options;
        let mut combiner = CombinerState::new(job.target.lowering());
        combiner.rewrites.allowed = inspection.rewrite_limit.unwrap_or(u64::MAX);
        if inspection.stats {
            combiner.rewrites.start_counting(job.target.isa.facts().tables);
        }
        Self {
            job,
            id: GlobalId::from_u32(0),
            features: Features::default(),
            body: buffers.body,
            cfg: buffers.cfg,
            graph,
            function: buffers.function,
            combiner,
            layout: buffers.layout,
            emits_text: false,
            output: Definition::None,
            passes: buffers.passes,
            reader: Reader::default(),
            subtargets: FxHashMap::default(),
            builder: Builder::default(),
            debug_info: DebugInfoBuilder::default(),
            allocation_checker: None,
            function_infos: Vec::new(),
            warnings: Vec::new(),
            stack_usage: Vec::new(),
            stopwatch: Stopwatch::start(inspection.time_passes),
            record: None,
        }
    }

    /// The buffers are for the next module of the same target.
    pub fn finish(self) -> (Collected, Buffers) {
        let Self { function_infos, warnings, stack_usage, stopwatch, combiner, .. } = self;
        let Self { graph, body, cfg, function, layout, passes, .. } = self;
        let collected = Collected { function_infos, warnings, stack_usage, stopwatch, rewrites: combiner.rewrites };
        (collected, Buffers { graph: Some(graph), body, cfg, function, layout, passes })
    }

    pub(super) fn global(&self) -> &'a Global<'a> {
        &self.job.module.globals[self.id]
    }

    pub(super) fn isa(&self) -> &'static Isa {
        self.job.target.isa.tables_for(self.features)
    }

    /// Whether `explain` or `-print-after` will show the function at this stage.
    pub(super) fn shows(&self, stage: Stage) -> bool {
        self.record.is_some() || self.job.options.inspection.prints_after(stage.name())
    }

    pub(super) fn view(&self) -> View<'_> {
        View {
            module: self.job.module,
            id: self.id,
            body: &self.body,
            graph: &self.graph,
            function: &self.function,
            rewrites: &self.combiner.rewrites,
            selector: &self.passes.selector,
        }
    }
}

/// What functions are compiled to: machine code, or assembly.
pub trait Product: Send + Sized {
    const IS_TEXT: bool;

    /// Takes what the last pass has left.
    fn take(worker: &mut Worker) -> Definition<Self>;
}

impl Product for Box<Code> {
    const IS_TEXT: bool = false;

    fn take(worker: &mut Worker) -> Definition {
        mem::take(&mut worker.output)
    }
}

impl Product for String {
    const IS_TEXT: bool = true;

    fn take(worker: &mut Worker) -> Definition<Self> {
        match mem::take(&mut worker.output) {
            Definition::Assembly(text) => Definition::Function(text),
            _ => unreachable!("the last pass was asked for text"),
        }
    }
}
