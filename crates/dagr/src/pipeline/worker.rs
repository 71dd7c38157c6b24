//! The state that the passes of one thread work on.

use std::mem;

use dagr_dag::{Builder, CombinerState, Graph, OperationLegalizer, Selector};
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
    pub(super) reader: Reader<'a>,
    pub(super) verifier: Verifier,
    /// The features of each subtarget that has been seen. A module has few of them.
    pub(super) subtargets: FxHashMap<Subtarget<'a>, Features>,
    pub(super) preparer: Preparer,
    pub(super) builder: Builder,
    pub(super) legalizer: OperationLegalizer,
    pub(super) selector: Selector,
    pub(super) debug_info: DebugInfoBuilder,
    pub(super) allocator: Allocator,
    /// Under `-verify`, the function as it was before register allocation.
    pub(super) allocation_checker: Option<AllocationChecker>,
    pub(super) move_eliminator: RedundantMoveEliminator,
    pub(super) empty_block_remover: EmptyBlockRemover,
    pub(super) block_placer: BlockPlacer,
    pub(super) assembler: Assembler,

    // What is collected over all of the thread's functions.
    pub function_infos: Vec<(GlobalId, FunctionInfo)>,
    pub warnings: Vec<Finding>,
    /// The lines of the file of stack usage, if one is wanted.
    pub stack_usage: Vec<(GlobalId, String)>,
    pub stopwatch: Stopwatch,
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
    verifier: Verifier,
    preparer: Preparer,
    legalizer: OperationLegalizer,
    selector: Selector,
    allocator: Allocator,
    move_eliminator: RedundantMoveEliminator,
    empty_block_remover: EmptyBlockRemover,
    block_placer: BlockPlacer,
    assembler: Assembler,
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
            reader: Reader::default(),
            verifier: buffers.verifier,
            subtargets: FxHashMap::default(),
            preparer: buffers.preparer,
            builder: Builder::default(),
            legalizer: buffers.legalizer,
            selector: buffers.selector,
            debug_info: DebugInfoBuilder::default(),
            allocator: buffers.allocator,
            allocation_checker: None,
            move_eliminator: buffers.move_eliminator,
            empty_block_remover: buffers.empty_block_remover,
            block_placer: buffers.block_placer,
            assembler: buffers.assembler,
            function_infos: Vec::new(),
            warnings: Vec::new(),
            stack_usage: Vec::new(),
            stopwatch: Stopwatch::start(inspection.time_passes),
            record: None,
        }
    }

    /// For the next module of the same target.
    pub fn into_buffers(self) -> Buffers {
        Buffers {
            graph: Some(self.graph),
            body: self.body,
            cfg: self.cfg,
            function: self.function,
            layout: self.layout,
            verifier: self.verifier,
            preparer: self.preparer,
            legalizer: self.legalizer,
            selector: self.selector,
            allocator: self.allocator,
            move_eliminator: self.move_eliminator,
            empty_block_remover: self.empty_block_remover,
            block_placer: self.block_placer,
            assembler: self.assembler,
        }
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
            selector: &self.selector,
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
