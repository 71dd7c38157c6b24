//! The pass pipeline: [`PASSES`] lists all that happens to a function, from its text to its machine code.
//!
//! With `-optimize`, the whole module first goes through the lists in `dagr_optimize`'s own `passes.rs`.
//!
//! `-time-passes`, `-verify`, `-print-after` and `dagr explain` all walk that table. To add a pass, write a function in
//! [`passes`] and give it a row. Any buffers that it keeps from one function to the next are a field of [`Worker`].

mod pass;
mod passes;
mod worker;

use dagr_emit::Definition;
use dagr_ir::{GlobalId, Result, Verifier, refuse};
use dagr_prepare::Pass::*;

use self::pass::Pass;
use self::pass::Phase::{Allocate, Build, Emit, Legalize, Prepare, Read, Schedule, Select};
use self::passes::*;
pub use self::worker::{Buffers, Collected, Product, Worker};
use crate::explain::Form::{Dag, Ir, Machine, SelectedDag};
use crate::explain::Stage;

/// A row has the pass's phase, its name, its function, and the form that it leaves the function in.
#[rustfmt::skip]
pub static PASSES: &[Pass] = &[
    Pass::new(Read,     "parse",              parse,                     Ir).when(reads_input),
    Pass::new(Read,     "take-optimized",     take_optimized,            Ir).when(has_optimized).checked_by(check_ir),
    Pass::new(Read,     "verify-ir",          verify_ir,                 Ir).when(reads_input).ends(Stage::Read),

    Pass::new(Prepare,  "subtarget",          find_subtarget,            Ir),
    Pass::new(Prepare,  "fp-contract",        allow_contraction,         Ir).when(always_contracts),
    Pass::new(Prepare,  "lower-intrinsics",   lower_intrinsics,          Ir).when(has_compound_intrinsics),

    Pass::new(Prepare,  "spill-addresses",    |worker| prepare(worker, SpillDebugAddresses),    Ir),
    Pass::new(Prepare,  "mem2reg",            |worker| prepare(worker, Mem2Reg),                Ir),
    Pass::new(Prepare,  "protector-analysis", |worker| prepare(worker, StackProtectorAnalysis), Ir),
    Pass::new(Prepare,  "dispatch-params",    |worker| prepare(worker, DispatchParams),         Ir),
    Pass::new(Prepare,  "lower-terminators",  |worker| prepare(worker, LowerTerminators),       Ir),
    Pass::new(Prepare,  "expand-insts",       |worker| prepare(worker, ExpandInstructions),     Ir),
    Pass::new(Prepare,  "stack-protector",    |worker| prepare(worker, StackProtector),         Ir),
    Pass::new(Prepare,  "block-frequencies",  |worker| prepare(worker, BlockFrequencies),       Ir),
    Pass::new(Prepare,  "optimize-loops",     |worker| prepare(worker, OptimizeLoops),          Ir),
    Pass::new(Prepare,  "stack-coloring",     |worker| prepare(worker, StackSlotColoring),      Ir).ends(Stage::Prepare),

    Pass::new(Build,    "build",              build_uncombined_dag,      Dag).when(shows_build).ends(Stage::Build),
    Pass::new(Build,    "combine",            build_dag,                 Dag).checked_by(check_dag).ends(Stage::Combine),
    Pass::new(Legalize, "legalize",           legalize_operations,       Dag).checked_by(check_dag).ends(Stage::Legalize),
    Pass::new(Select,   "isel",               select_instructions,       Dag),

    Pass::new(Schedule, "list-schedule",      schedule,                  SelectedDag).ends(Stage::Select),
    Pass::new(Schedule, "machine-sink",       sink_instructions,         Machine).when(optimizes),
    Pass::new(Schedule, "debug-values",       collect_debug_values,      Machine).when(has_debug_info),
    Pass::new(Schedule, "machine-opt",        optimize_machine_code,     Machine).when(optimizes).ends(Stage::Schedule),

    Pass::new(Allocate, "restrictions",       check_restrictions,        Machine).when(is_restricted),
    Pass::new(Allocate, "allocate",           allocate_registers,        Machine).ends(Stage::Allocate),

    Pass::new(Emit,     "post-regalloc",      run_target_post_regalloc,  Machine),
    Pass::new(Emit,     "shrink-wrap",        shrink_wrap,               Machine),
    Pass::new(Emit,     "conditional-exits",  form_conditional_exits,    Machine).when(optimizes),
    Pass::new(Emit,     "redundant-moves",    eliminate_redundant_moves, Machine).when(optimizes),
    Pass::new(Emit,     "live-debug-values",  track_debug_values,        Machine),
    Pass::new(Emit,     "empty-blocks",       remove_empty_blocks,       Machine),
    Pass::new(Emit,     "tail-merge",         merge_tails,               Machine).when(optimizes).checked_by(check_allocation),
    Pass::new(Emit,     "tail-duplicate",     duplicate_tails,           Machine).when(optimizes),
    Pass::new(Emit,     "block-placement",    place_blocks,              Machine),
    Pass::new(Emit,     "prologue-epilogue",  insert_prologue_epilogue,  Machine),
    Pass::new(Emit,     "source-diagnostics", report_source_diagnostics, Machine),
    Pass::new(Emit,     "encode",             encode,                    Machine).ends(Stage::Emit),
];

/// The index of the pass that is charged for reading the initializers of variables.
const PARSE: usize = 0;

/// The names that `-print-after` takes.
pub fn print_after_names() -> impl Iterator<Item = &'static str> {
    let optimizer = dagr_optimize::Pass::all().into_iter().map(|pass| pass.name);
    optimizer.chain(PASSES.iter().flat_map(Pass::names))
}

/// Compiles a function, or evaluates the initializer of any other global.
pub fn define<P: Product>(worker: &mut Worker, id: GlobalId) -> Result<Definition<P>> {
    let module = worker.job.module;
    let global = &module.globals[id];
    let is_dropped = worker.job.optimized.is_some() && !global.is_emitted();
    if global.definition.is_none() || is_dropped {
        return Ok(Definition::None);
    }
    if let Some((what, at)) = global.unsupported {
        refuse!(at, "{what}");
    }
    if global.function().is_some() {
        return compile_function(worker, id).map_err(|error| {
            let at = worker.body.debug.input_offset(error.offset() as u32);
            error.moved_to(at.unwrap_or(global.at))
        });
    }
    let value = worker.reader.initializer(module, id, &mut worker.body)?;
    Verifier::initializer(module, &worker.body)?;
    let definition = Definition::of_constant(module, global, &worker.body, value)?;
    worker.stopwatch.lap(PARSE);
    Ok(definition)
}

fn compile_function<P: Product>(worker: &mut Worker, id: GlobalId) -> Result<Definition<P>> {
    worker.id = id;
    worker.emits_text = P::IS_TEXT;
    let is_emitted = worker.global().is_emitted();
    let is_inspected = worker.record.is_some() || worker.job.options.inspection.looks_between_passes();
    for (index, pass) in PASSES.iter().enumerate() {
        // A body that is not emitted, such as an `available_externally` one, must still be valid.
        if !is_emitted && pass.phase != Read {
            return Ok(Definition::None);
        }
        if pass.condition.is_none_or(|holds| holds(worker)) {
            (pass.run)(worker)?;
        }
        if is_inspected {
            inspect(worker, pass);
        }
        worker.stopwatch.lap(index);
    }
    Ok(P::take(worker))
}

/// Checks, records and prints the function as it stands after a pass, even one that had no cause to run.
#[cold]
fn inspect(worker: &mut Worker, pass: &Pass) {
    let inspection = &worker.job.options.inspection;
    if inspection.verify
        && let Some(check) = pass.check
    {
        check(worker, pass.name);
    }
    if worker.record.is_none() {
        for name in pass.names() {
            if inspection.prints_after(name) {
                let text = worker.view().text(pass.form);
                inspection.say(&format!("; @{} after {name}\n{text}", worker.global().display_name()));
            }
        }
    } else if let Some(stage) = pass.stage {
        let mut record = worker.record.take().expect("it was just tested");
        let isa = worker.isa();
        record.restore_origins(stage, &mut worker.function, isa);
        record.add(stage, pass.form, &worker.view());
        worker.record = Some(record);
    }
    // The locations that the allocator reports hold only until the next pass moves an instruction.
    worker.function.value_locations.clear();
}
