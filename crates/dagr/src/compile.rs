//! Compiles a module: its globals are shared out among threads, and then written in order.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use dagr_debug::FunctionInfo;
use dagr_emit::{Context, Definition};
use dagr_ir::{self as ir, FunctionFlags, GlobalId, GlobalKind};
use dagr_machine::{Code, Features};
use dagr_targets::{Backend, CodeModel as Model};

use crate::diagnostics::{self, Finding};
use crate::error::printable;
use crate::pipeline::{Job, Product, Worker};
use crate::report::Report;
use crate::subtarget::Subtarget;
use crate::{CodeModel, Error, FramePointer, Fusion, Module, Options, Result, Warning};

/// As much as the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Assembly,
    Object,
    /// An object for the JIT, which may put it anywhere, and has already worked out what the options' features are.
    Memory(Features),
}

pub fn run(module: &Module, options: &Options, file_type: FileType) -> Result<Vec<u8>> {
    let job = job(module, options, file_type)?;
    if job.graph_options.is_adrift && job.context.format.architecture != dagr_emit::Architecture::X86_64 {
        return Err(Error::new("the module is for another processor than the host's"));
    }
    let mut report = Report::new(job.target.facts().tables, &options.inspection);
    let output = if file_type == FileType::Assembly || dagr_emit::needs_whole_assembly(&module.ir) {
        through_text(module, &job, file_type, &mut report)?
    } else if let Some(output) = directly(module, &job, &mut report)? {
        output
    } else {
        // The warnings have been given once.
        let quiet = Options { on_warning: |_| {}, on_source_warning: None, ..options.clone() };
        through_text(module, &Job { options: &quiet, ..job }, file_type, &mut report)?
    };
    report.print(&options.inspection);
    output.map_err(|error| module.blame(error))
}

/// Prints the whole module, and has it assembled unless assembly is what is wanted.
fn through_text(module: &Module, job: &Job, file_type: FileType, report: &mut Report) -> Result<ir::Result<Vec<u8>>> {
    let (definitions, mut routines) = define_all(module, job, report)?;
    let is_for_user = file_type == FileType::Assembly;
    let text = dagr_emit::write_assembly(job.context, &definitions, &mut routines, is_for_user);
    Ok(if is_for_user { text } else { text.and_then(|text| dagr_emit::assemble(job.context, &text, false)) })
}

/// Writes an object, and has only the functions with inline assembly assembled. `None` if those need the rest.
fn directly(module: &Module, job: &Job, report: &mut Report) -> Result<Option<ir::Result<Vec<u8>>>> {
    let (definitions, mut routines) = define_all::<Code>(module, job, report)?;
    let changes_symbols =
        |it: &Definition| matches!(it, Definition::Assembly(text) if dagr_emit::changes_symbols(job.module, text));
    if definitions.iter().any(changes_symbols) {
        return Ok(None);
    }
    Ok(match dagr_emit::write_object(job.context, &definitions, &mut routines) {
        // The assembler may have missed a definition, as for the distance between two functions.
        Err(error) if error.is_unsupported() && dagr_emit::is_from_assembler(&error) => None,
        output => Some(output),
    })
}

/// Settles what the options and the module leave to each other.
pub fn job<'a>(source: &'a Module, options: &'a Options, file_type: FileType) -> Result<Job<'a>> {
    let module = &source.ir;
    let target = find_target(source, options)?;
    crate::module_flags::check(module, options.on_warning).map_err(|error| source.blame(error))?;
    let reach = reach(source, target, options)?;
    let graph_options = dagr_dag::Options {
        optimize: options.optimize,
        may_be_shared: !options.is_static && !module.is_set("PIE Level"),
        is_static: options.is_static,
        is_adrift: matches!(file_type, FileType::Memory(_)),
        has_vectors: true,
        has_aliases: module.globals.values().any(|global| matches!(global.kind, GlobalKind::Alias)),
        has_ifuncs: module.globals.values().any(|global| matches!(global.kind, GlobalKind::IFunc)),
        reach: Some(reach),
        frame_pointer: match options.frame_pointer {
            FramePointer::None => FunctionFlags::empty(),
            FramePointer::NonLeaf => FunctionFlags::FRAME_POINTER_FOR_CALLS,
            FramePointer::All => FunctionFlags::FRAME_POINTER,
        },
        never_fuses: options.fusion == Fusion::Never,
        uses_tls_descriptors: options.uses_tls_descriptors,
        libcalls_avoid_plt: module.is_set("RtLibUseGOT"),
        traps: options.traps_unreachable,
        traps_after_calls: options.traps_after_calls,
    };
    let version = options.dwarf_version.map(i64::from).or(module.flag("Dwarf Version").map(|flag| flag.value));
    let emit_options = dagr_emit::Options {
        is_static: options.is_static,
        may_be_shared: graph_options.may_be_shared,
        function_sections: options.function_sections,
        data_sections: options.data_sections,
        lists_compared: options.lists_significant_addresses,
        reach,
        dwarf_version: version.unwrap_or(4).clamp(2, 5) as u16,
    };
    let context =
        Context { format: target.format(), module, options: emit_options, include_dirs: &options.include_dirs };
    let features = if let FileType::Memory(features) = file_type { features } else { features(target, options)? };
    let forbids_calls = diagnostics::forbids_calls(module);
    Ok(Job { module, target, options, features, forbids_calls, graph_options, context })
}

fn find_target(module: &Module, options: &Options) -> Result<&'static dyn Backend> {
    let own = module.ir.triple.as_ref().filter(|it| !it.0.is_empty()).map(|it| (String::from_utf8_lossy(&it.0), it.1));
    let triple = options.triple.as_deref().or(own.as_ref().map(|it| &*it.0)).unwrap_or(dagr_targets::HOST);
    let target = dagr_targets::find(triple).ok_or_else(|| {
        let what = format!("the target `{triple}`");
        match (&options.triple, &own) {
            (None, Some((_, at))) => module.blame(ir::Error::unsupported(*at, what)),
            _ => Error::unsupported(what),
        }
    })?;
    module.ir.check_data_layout(dagr_targets::data_layout(triple)).map_err(|error| module.blame(error))?;
    Ok(target)
}

fn reach(module: &Module, target: &dyn Backend, options: &Options) -> Result<u64> {
    let flag = module.ir.flag("Code Model").filter(|_| options.code_model.is_none());
    let model = match (options.code_model, flag.map(|flag| flag.value)) {
        (Some(CodeModel::Medium), _) | (_, Some(3)) => Model::Medium,
        (Some(CodeModel::Large), _) | (_, Some(4)) => Model::Large,
        (_, Some(0)) => Model::Tiny,
        (_, Some(2)) => Model::Kernel,
        _ => Model::Small,
    };
    let threshold = module.ir.flag("Large Data Threshold").filter(|_| model == Model::Medium);
    target.reach(model).map(|reach| threshold.map_or(reach, |it| it.value as u64)).ok_or_else(|| {
        let what = format!("on this target, the {} code model", format!("{model:?}").to_lowercase());
        match flag {
            Some(flag) => module.blame(ir::Error::unsupported(flag.at, what)),
            None => Error::unsupported(what),
        }
    })
}

/// Those that the options give every function.
pub fn features(target: &dyn Backend, options: &Options) -> Result<Features> {
    let subtarget = Subtarget { processor: options.cpu.as_deref().unwrap_or_default(), changes: &options.features };
    let mut warn = |message: String| (options.on_warning)(&message);
    subtarget.apply(target, Features::default(), &mut warn).map_err(Error::unsupported)
}

/// A panic is a fault in dagr, and is reported as one.
pub fn define<P: Product>(module: &Module, worker: &mut Worker, id: GlobalId) -> Result<Definition<P>> {
    let name = || module.ir.globals[id].display_name();
    match catch_unwind(AssertUnwindSafe(|| worker.define(id))) {
        Ok(outcome) => outcome.map_err(|error| module.blame_global(id, &error)),
        Err(_) => Err(Error::internal(format_args!("internal error while compiling @{}", name()))),
    }
}

type Defined<P> = (Vec<Definition<P>>, Vec<(GlobalId, FunctionInfo)>);

/// Of several errors, this gives that of the first global, however the threads are timed.
fn define_all<P: Product>(module: &Module, job: &Job, report: &mut Report) -> Result<Defined<P>> {
    let (next, count, inspection) = (AtomicUsize::new(0), job.module.globals.len(), &job.options.inspection);
    let work = || {
        let (mut worker, mut done) = (Worker::new(job), Vec::new());
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < count
        {
            let id = GlobalId::from_u32(index as u32);
            let definition = define::<P>(module, &mut worker, id);
            done.push((index, definition.inspect_err(|_| next.store(count, Ordering::Relaxed))));
        }
        (done, worker.routines, worker.warnings, worker.stopwatch, worker.graph.rewrites)
    };
    // These follow the functions in order.
    let is_serial = inspection.rewrite_limit.is_some() || !inspection.print_after.is_empty();
    let threads = if is_serial {
        1
    } else {
        job.options.threads.map_or_else(|| module.useful_threads(), |it| it.get().min(count).min(1024))
    };
    let outcomes = thread::scope(|scope| {
        // A thread that cannot be had is done without.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        let joined = helpers.into_iter().map(|helper| helper.join().expect("its panics are caught"));
        [work()].into_iter().chain(joined).collect::<Vec<_>>()
    });
    let mut definitions: Vec<_> = std::iter::repeat_with(|| Ok(Definition::None)).take(count).collect();
    let mut routines = Vec::new();
    let mut warnings = Vec::new();
    for (done, own, own_warnings, stopwatch, rewrites) in outcomes {
        warnings.extend(own_warnings);
        done.into_iter().for_each(|(index, definition)| definitions[index] = definition);
        routines.extend(own);
        report.add(&stopwatch, &rewrites);
    }
    routines.sort_unstable_by_key(|it| it.0);
    // How far the threads got beyond an error depends on their timing.
    let first_error = definitions.iter().position(Result::is_err).unwrap_or(count);
    warnings.retain(|finding| finding.function.as_u32() as usize <= first_error);
    warnings.sort_by_key(|finding| finding.function);
    warn(module, job.options, warnings);
    Ok((definitions.into_iter().collect::<Result<_>>()?, routines))
}

fn warn(module: &Module, options: &Options, findings: Vec<Finding>) {
    // Many functions may have the same unknown name.
    let mut unknown_names = BTreeSet::new();
    for (_, name) in module.ir.unknown_attributes.iter() {
        unknown_names.insert(format!("the attribute `{name}` is unknown, and is ignored"));
    }
    for Finding { function, group, details } in findings {
        let Some(group) = group else {
            unknown_names.insert(details.message().to_owned());
            continue;
        };
        let warning = Warning { group, details: module.blame_global(function, &details) };
        match options.on_source_warning {
            Some(handler) => handler(&warning),
            None => (options.on_warning)(&warning.to_string()),
        }
    }
    for message in unknown_names {
        (options.on_warning)(&printable(message.as_bytes()));
    }
}
