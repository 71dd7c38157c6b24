//! The functions that the table of passes names, in its order. Each hands the worker's state to the crate that does
//! the work. The conditions and the checks of `-verify` come last.

use std::mem;

use crate::job::Job;
use dagr_dag::{Combiner, Sources};
use dagr_debug::{CallKind, DebugTarget, ValueSources};
use dagr_emit::Definition;
use dagr_ir::{Binary, Error, Flags, FunctionFlags, Op, Result, refuse};
use dagr_machine::{
    AllocationChecker, AllocatorSettings, Class, ConditionalExit, Features, Function, Inst, Opcode, Operand,
    Restrictions, Symbol, Traits,
};

use super::worker::Worker;
use crate::Fusion;
use crate::diagnostics::{CompiledFunction, Finding};
use crate::explain::Stage;
use crate::subtarget::Subtarget;

/// Reads the function's body, from text or from bitcode.
pub fn parse(worker: &mut Worker) -> Result<()> {
    worker.reader.function(worker.job.module, worker.id, &mut worker.body)?;
    worker.stopwatch.instructions += worker.body.order.len();
    Ok(())
}

/// Takes the function's body from the optimizer, and computes its control-flow graph.
pub fn take_optimized(worker: &mut Worker) -> Result<()> {
    let body = worker.job.optimized.and_then(|optimized| optimized.bodies[worker.id].as_deref());
    worker.body.copy_from(body.expect("the optimizer has finished each function that is emitted"));
    worker.cfg.compute(&worker.body);
    Ok(())
}

/// Checks that the IR is well formed, and computes its control-flow graph.
pub fn verify_ir(worker: &mut Worker) -> Result<()> {
    worker.passes.verifier.function(worker.job.module, worker.id, &worker.body, &mut worker.cfg)
}

/// Works out which features of the processor the function may use, and what the passes on the IR must know of them.
pub fn find_subtarget(worker: &mut Worker) -> Result<()> {
    let job = worker.job;
    let facts = job.target.isa.facts();
    let attributes = worker.global().function().expect("only functions have passes").attributes;
    worker.features = features_of(worker, Subtarget::of(job, &attributes))?;
    let (restrictions, _) = job.target.isa.restrictions(worker.features);
    worker.passes.preparer.settings = dagr_prepare::Settings {
        optimize: job.options.optimize,
        attributes,
        has_wide_store: worker.features.includes(facts.atomic_pair_features),
        has_partword_atomics: facts.has_partword_atomics(worker.features),
        has_partword_extremes: facts.has_partword_extremes(worker.features),
        has_atomic_fetches: facts.has_atomic_fetches(worker.features),
        has_sqrt: facts.has_sqrt(worker.features),
        chains_comparisons: facts.chains_comparisons,
        addressing: facts.addressing,
        has_hardware_loops: facts.has_hardware_loops,
        // Linux's objtool follows only tables of absolute addresses.
        allows_jump_tables: !attributes.flags.contains(FunctionFlags::NO_JUMP_TABLES)
            && !job.graph_options.is_kernel
            && !restrictions.contains(Restrictions::NO_INDIRECT_JUMPS),
        has_segment_pointers: worker.body.find_segment_pointer().is_some(),
    };
    Ok(())
}

fn features_of<'a>(worker: &mut Worker<'a>, subtarget: Subtarget<'a>) -> Result<Features> {
    if let Some(&features) = worker.subtargets.get(&subtarget) {
        return Ok(features);
    }
    let job = worker.job;
    let global = worker.global();
    let mut warn = |message| {
        worker.warnings.push(Finding { function: worker.id, group: None, details: Error::new(global.at, message) })
    };
    let features =
        subtarget.apply(job.target, job.features, &mut warn).map_err(|what| Error::unsupported(global.at, what))?;
    let features = if job.graph_options.is_jit { job.target.isa.without_static_helpers(features) } else { features };
    worker.subtargets.insert(subtarget, features);
    Ok(features)
}

/// Lets every floating-point product and sum be fused, for `-fp-contract=fast`.
pub fn allow_contraction(worker: &mut Worker) -> Result<()> {
    for inst in worker.body.values.values_mut() {
        if let Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul) = inst.op {
            inst.flags |= Flags::CONTRACT;
        }
    }
    Ok(())
}

/// Rewrites statepoints and their like as ordinary instructions.
pub fn lower_intrinsics(worker: &mut Worker) -> Result<()> {
    dagr_prepare::lower_compound_intrinsics(worker.job.module, &mut worker.body, &worker.cfg)
}

/// Runs one of the passes that rewrite the IR for instruction selection, as LLVM's CodeGenPrepare and its neighbours
/// do.
#[inline(always)]
pub fn prepare(worker: &mut Worker, pass: dagr_prepare::Pass) -> Result<()> {
    worker.passes.preparer.run(pass, worker.job.module, &mut worker.body, &mut worker.cfg);
    Ok(())
}

/// Nodes are combined as they are made. To show the DAG without that, it is first built with no rewrites allowed.
pub fn build_uncombined_dag(worker: &mut Worker) -> Result<()> {
    let rewrites = worker.combiner.rewrites.clone();
    worker.combiner.rewrites.allowed = 0;
    build_dag(worker)?;
    worker.combiner.rewrites = rewrites;
    if worker.job.options.inspection.verify {
        check_dag(worker, "build");
    }
    Ok(())
}

/// Builds the SelectionDAG. For speed, the DAG combiner and type legalization share this walk: they see each node as
/// it is made.
pub fn build_dag(worker: &mut Worker) -> Result<()> {
    let global = worker.global();
    let graph = Combiner::start(&mut worker.graph, &mut worker.function, &mut worker.combiner, worker.features);
    worker.builder.run(graph, worker.job.module, global, &worker.body, &worker.cfg, &worker.passes.preparer)
}

/// Replaces the operations that the target lacks, and combines the results.
pub fn legalize_operations(worker: &mut Worker) -> Result<()> {
    worker.passes.legalizer.run(&mut Combiner::resume(&mut worker.graph, &mut worker.function, &mut worker.combiner));
    Ok(())
}

/// Covers the DAG with the target's patterns. The instructions cannot be printed until they have been scheduled.
pub fn select_instructions(worker: &mut Worker) -> Result<()> {
    worker.passes.selector.select(&mut worker.graph, &mut worker.function, &mut worker.combiner.rewrites);
    Ok(())
}

/// Puts the selected instructions of each block in order, which completes the machine function.
pub fn schedule(worker: &mut Worker) -> Result<()> {
    worker.passes.selector.schedule(&worker.graph, &mut worker.function);
    Ok(())
}

/// Moves instructions to the colder blocks that use their results.
pub fn sink_instructions(worker: &mut Worker) -> Result<()> {
    worker.passes.selector.sink(&worker.graph, &mut worker.function);
    Ok(())
}

/// Ties the source's variables to virtual registers.
pub fn collect_debug_values(worker: &mut Worker) -> Result<()> {
    let mut debug_values = mem::take(&mut worker.function.debug_values);
    let Worker { job, graph, function, builder, passes, body, cfg, debug_info, .. } = worker;
    let sources = Sources { graph, function, builder, legalizer: &passes.legalizer, selector: &passes.selector };
    let sources = ValueSources { of: &|value, part| sources.of(value, part), vreg_count: function.vregs.len() };
    debug_info.collect_debug_values(job.module, body, cfg, sources, &mut debug_values)?;
    // A retpoline hides a tail call, and before DWARF 4 no debugger knows of call sites.
    let has_retpolines = function.restrictions.contains(Restrictions::NO_INDIRECT_CALLS);
    debug_values.describes_calls &= job.options.optimize && job.context.options.dwarf_version >= 4 && !has_retpolines;
    worker.function.set_debug_values(debug_values);
    Ok(())
}

/// The target's own optimizations of machine code in SSA form.
pub fn optimize_machine_code(worker: &mut Worker) -> Result<()> {
    worker.job.target.isa.before_allocation(&mut worker.function);
    Ok(())
}

/// Refuses the instructions that the function's features or its protections forbid, and that it cannot do without.
pub fn check_restrictions(worker: &mut Worker) -> Result<()> {
    let function = &worker.function;
    let isa = worker.isa();
    let avoids_vectors = function.restrictions.contains(Restrictions::NO_VECTOR_REGISTERS);
    for &inst in &function.insts {
        let at = function.debug_values.origin(inst.origin);
        let mut values = function.operands_of(inst).iter().filter_map(|operand| operand.defined());
        if avoids_vectors && values.any(|value| isa.class(function.vregs[value].class).bank != Class(0)) {
            refuse!(at, "computing with floats or vectors without their registers");
        }
        if let Some(what) = worker.job.target.isa.forbidden(function, inst) {
            refuse!(at, "{what}");
        }
    }
    Ok(())
}

pub fn allocate_registers(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    let abi = worker.job.target.abi;
    let function = &mut worker.function;
    abi.note_frame_needs(function);
    worker.job.target.isa.constrain_registers(function);
    function.frame.callee_saved = function.frame.callee_saved & isa.registers();
    function.cleared_registers.candidates = function.cleared_registers.candidates & isa.registers();
    let has_vectors = !function.restrictions.contains(Restrictions::NO_VECTOR_REGISTERS);
    if let Some(promised) = worker.job.stack_align {
        function.frame.assume_stack_align(promised.get(), abi.facts().stack_align, has_vectors);
    }
    // What the function may not touch, it does not save either.
    function.frame.callee_saved -= function.fixed_registers;
    if !has_vectors {
        function.frame.callee_saved -= isa.vector_registers();
    }
    let frame = &worker.function.frame;
    let reserved = abi.reserved_registers(frame) | worker.function.fixed_registers;
    if let Some(register) = (reserved & frame.claimed).iter().next() {
        let name = isa.register_names[usize::from(register.0)];
        let at = worker.global().at;
        refuse!(at, "assembly or a calling convention that takes {name}, which this function's frame needs,");
    }
    if worker.job.options.inspection.verify {
        worker.allocation_checker = Some(AllocationChecker::new(&worker.function));
    }
    let reports_locations = worker.shows(Stage::Allocate);
    let is_big_endian = worker.job.module.types.data_layout.is_big_endian();
    let settings =
        AllocatorSettings { reserved, optimize: worker.job.options.optimize, reports_locations, is_big_endian };
    worker.passes.allocator.run(&mut worker.function, isa, settings);
    Ok(())
}

pub fn run_target_post_regalloc(worker: &mut Worker) -> Result<()> {
    worker.job.target.isa.after_allocation(&mut worker.function);
    Ok(())
}

/// Decides which blocks need the stack frame.
pub fn shrink_wrap(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    dagr_machine::shrink_wrap(&mut worker.function, isa, worker.job.options.optimize);
    Ok(())
}

pub fn form_conditional_exits(worker: &mut Worker) -> Result<()> {
    dagr_machine::form_conditional_exits(&mut worker.function, worker.job.target.isa.late_insts());
    Ok(())
}

pub fn eliminate_redundant_moves(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    worker.passes.move_eliminator.run(&mut worker.function, isa);
    Ok(())
}

/// Follows the source's variables through registers and stack slots.
pub fn track_debug_values(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    dagr_machine::track_debug_values(&mut worker.function, isa);
    Ok(())
}

pub fn remove_empty_blocks(worker: &mut Worker) -> Result<()> {
    worker.passes.empty_block_remover.run(&mut worker.function, worker.job.options.optimize);
    Ok(())
}

pub fn merge_tails(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    dagr_machine::merge_tails(&mut worker.function, isa);
    Ok(())
}

pub fn duplicate_tails(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    dagr_machine::duplicate_tails(&mut worker.function, isa);
    Ok(())
}

pub fn place_blocks(worker: &mut Worker) -> Result<()> {
    let isa = worker.isa();
    worker.passes.block_placer.run(&mut worker.function, isa, worker.job.options.optimize, &mut worker.layout);
    Ok(())
}

/// Lays out the stack frame, inserts the prologue and the epilogues, and expands pseudo-instructions.
pub fn insert_prologue_epilogue(worker: &mut Worker) -> Result<()> {
    let job = worker.job;
    if job.target.abi.finish(&mut worker.function, &worker.layout, job.options.optimize).is_none() {
        refuse!(worker.global().at, "a stack frame of more than 1.75 GiB");
    }
    Ok(())
}

/// Gives the errors and warnings that the function's attributes, and its callees', ask for.
pub fn report_source_diagnostics(worker: &mut Worker) -> Result<()> {
    let compiled = CompiledFunction {
        module: worker.job.module,
        debug: &worker.body.debug,
        id: worker.id,
        function: &worker.function,
        layout: &worker.layout,
        isa: worker.isa(),
    };
    if let Some(limit) = worker.global().function().and_then(|function| function.attributes.frame_limit) {
        compiled.check_frame(limit, &mut worker.warnings);
    }
    if worker.job.options.stack_usage_file.is_some() {
        worker.stack_usage.push((worker.id, compiled.stack_usage()));
    }
    if worker.job.forbids_calls {
        compiled.check_calls(&mut worker.warnings)?;
    }
    Ok(())
}

/// Encodes the instructions and relaxes branches, or else prints assembly. Then it completes the debug information.
pub fn encode(worker: &mut Worker) -> Result<()> {
    let job = worker.job;
    worker.function.entry_data =
        dagr_emit::read_entry_data(job.context, worker.id, &mut worker.reader, worker.function.tracing)?;
    let function = &worker.function;
    let layout = &worker.layout;
    let offsets;
    if worker.emits_text || has_inline_assembly(worker) {
        let text;
        (text, offsets) = dagr_emit::print_function(job.context, worker.id, function, layout);
        if let Some(record) = &mut worker.record {
            record.add_assembly(&text, &offsets, function, layout);
        }
        worker.output = Definition::Assembly(text);
    } else {
        let mut code = job.target.isa.assemble(&mut worker.passes.assembler, function, layout);
        offsets = mem::take(&mut code.offsets);
        worker.output = Definition::Function(Box::new(code));
    }
    if function.debug_values.is_enabled {
        let target = DebugTarget {
            version: job.context.options.dwarf_version,
            register_number: job.context.format.register_number,
            call_kind: &|function, inst| call_kind(job, function, inst),
        };
        let info = worker.debug_info.finish_function(job.module, &worker.body, function, layout, &offsets, target);
        worker.function_infos.push((worker.id, info));
    }
    Ok(())
}

/// For an instruction of a finished function. A jump to one of the target's own thunks is a return.
fn call_kind(job: &Job, function: &Function, inst: Inst) -> Option<CallKind> {
    let facts = job.target.isa.facts();
    let traits = facts.isa.inst(inst.opcode).traits;
    if traits.contains(Traits::CALL) {
        return Some(CallKind::Call);
    }
    let is_conditional = |exit: ConditionalExit| exit.conditional == inst.opcode;
    let may_leave =
        traits.contains(Traits::EXIT) || job.target.isa.late_insts().conditional_exit.is_some_and(is_conditional);
    let has_callee = match function.operands_of(inst).first() {
        Some(Operand::Symbol(callee)) => !matches!(callee.symbol, Symbol::OfTarget(_)),
        _ => inst.opcode == facts.tail_call_indirect,
    };
    (may_leave && has_callee).then_some(CallKind::TailCall)
}

fn has_inline_assembly(worker: &Worker) -> bool {
    let function = &worker.function;
    let is_in_block = |block| function.insts_of(block).iter().any(|inst| inst.opcode == Opcode::INLINE_ASM);
    !function.inline_asms.is_empty() && worker.layout.blocks().any(is_in_block)
}

pub fn reads_input(worker: &Worker) -> bool {
    worker.job.optimized.is_none()
}

pub fn has_optimized(worker: &Worker) -> bool {
    worker.job.optimized.is_some()
}

pub fn optimizes(worker: &Worker) -> bool {
    worker.job.options.optimize
}

pub fn always_contracts(worker: &Worker) -> bool {
    worker.job.options.fusion == Fusion::Always
}

pub fn has_compound_intrinsics(worker: &Worker) -> bool {
    worker.job.has_compound_intrinsics || worker.body.calls.iter().any(|call| call.bundle.is_some())
}

pub fn is_restricted(worker: &Worker) -> bool {
    !worker.function.restrictions.is_empty() || worker.function.branch_protection.has_return_thunk
}

pub fn has_debug_info(worker: &Worker) -> bool {
    worker.body.debug.subprogram.is_some()
}

pub fn shows_build(worker: &Worker) -> bool {
    worker.shows(Stage::Build)
}

pub fn check_ir(worker: &mut Worker, pass: &str) {
    if has_optimized(worker)
        && let Err(fault) = verify_ir(worker)
    {
        panic!("after {pass}, {}", fault.message());
    }
}

pub fn check_dag(worker: &mut Worker, pass: &str) {
    if let Err(fault) = worker.graph.verify() {
        panic!("after {pass}, {fault}\n{}", worker.graph);
    }
}

/// Checks the register allocator, and every pass since, against the function as it was before them.
pub fn check_allocation(worker: &mut Worker, _pass: &str) {
    let checker = worker.allocation_checker.take().expect("the allocation pass has made one");
    if let Err(fault) = checker.check(&worker.function, worker.isa(), worker.job.target.isa.late_insts()) {
        panic!("{fault}");
    }
}
