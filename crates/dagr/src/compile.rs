//! Compiles a module: its globals are shared out among threads, and then written in order.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use dagr_debug::FunctionInfo;
use dagr_emit::{Definition, LocalLabels, inline_asm};
use dagr_ir::{self as ir, GlobalId};
use dagr_machine::Code;
use dagr_optimize::Optimized;

use crate::diagnostics::Finding;
use crate::error::printable;
use crate::explain::Record;
use crate::job::{FileType, Job};
use crate::pipeline::{self, Buffers, Collected, Product, Worker};
use crate::report::Report;
use crate::{Error, Explanation, Module, Options, Result, Warning, optimizer};

/// The stack size of a new thread, which is as much as the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// The buffers of a larger module are not worth their memory.
const MAX_TEXT_FOR_KEPT_BUFFERS: usize = 64 << 10;

thread_local! {
    /// The JIT compiles many small modules, all for the host.
    static JIT_BUFFERS: Cell<Option<Buffers>> = const { Cell::new(None) };
}

impl Module<'_> {
    /// Compiles it to a relocatable ELF object.
    pub fn object(&self, options: &Options) -> Result<Vec<u8>> {
        run(self, options, FileType::Object)
    }

    /// Compiles it to assembly for GNU `as`.
    pub fn assembly(&self, options: &Options) -> Result<Vec<u8>> {
        run(self, options, FileType::Assembly)
    }

    /// Compiles one function, and keeps what each phase made of it.
    pub fn explain(&self, function: &str, options: &Options) -> Result<Explanation> {
        let find = |name: &str| self.ir.globals.iter().find(|(_, global)| *global.name == *name.as_bytes());
        let found = find(function).or_else(|| find(function.strip_prefix('@')?));
        let Some((id, global)) = found.filter(|(_, global)| global.is_emitted() && global.function().is_some()) else {
            return Err(Error::new(format_args!("the module defines no function `{function}`")));
        };
        let mut record = Record::default();
        let is_text = !self.ir.is_bitcode() && !self.ir.is_built();
        if !optimizer::is_wanted(self, options, FileType::Assembly) {
            if is_text && let Some(body) = global.definition {
                record.source = self.input[global.at as usize..body.end as usize].into();
                record.source_offset = global.at;
            }
            return self.explain_code_generation(id, options, None, record);
        }
        let (module, mut optimized) =
            optimizer::run(self, options, FileType::Assembly, Some((id, &mut record.history)))?;
        if is_text {
            record.history.find_lines(self.input);
        }
        // Copies of one instruction are to be lines of their own.
        optimized.bodies[id].as_mut().expect("the function has been kept").assign_keys();
        module.explain_code_generation(id, options, Some(&optimized), record)
    }

    fn explain_code_generation(
        &self,
        id: GlobalId,
        options: &Options,
        optimized: Option<&Optimized>,
        record: Record,
    ) -> Result<Explanation> {
        let job = Job { optimized, ..Job::new(self, options, FileType::Assembly)? };
        let mut worker = Worker::new(&job, Buffers::default());
        worker.record = Some(record);
        worker.combiner.rewrites.log = Some(Vec::new());
        define::<String>(self, &mut worker, id)?;
        let record = worker.record.expect("it was given one");
        Ok(Explanation { name: printable(&self.ir.globals[id].name), record, tables: job.target.isa.facts().tables })
    }
}

pub fn run(module: &Module, options: &Options, file_type: FileType) -> Result<Vec<u8>> {
    if !optimizer::is_wanted(module, options, file_type) {
        optimizer::warn_of_unseen_passes(options);
        return generate_code(module, options, file_type, None);
    }
    let (module, optimized) = optimizer::run(module, options, file_type, None)?;
    generate_code(&module, options, file_type, Some(&optimized))
}

fn generate_code(
    module: &Module,
    options: &Options,
    file_type: FileType,
    optimized: Option<&Optimized>,
) -> Result<Vec<u8>> {
    let job = Job { optimized, ..Job::new(module, options, file_type)? };
    let is_jit = matches!(file_type, FileType::Memory(_));
    if is_jit && dagr_targets::host().object_format.machine != job.context.format.machine {
        return Err(Error::new("the module is for another processor than the host's"));
    }
    let mut report = Report::new(job.target.isa.facts().tables, &options.inspection, optimized.map(|it| &it.timings));
    let output = if file_type == FileType::Assembly || inline_asm::needs_whole_assembly(&module.ir) {
        emit_through_assembly(module, &job, file_type, &mut report)?
    } else if let Some(output) = emit_object(module, &job, &mut report)? {
        output
    } else {
        // The first attempt has given the warnings.
        let quiet = Options { on_warning: |_| {}, on_source_warning: None, ..options.clone() };
        emit_through_assembly(module, &Job { options: &quiet, ..job }, file_type, &mut report)?
    };
    report.print();
    output.map_err(|error| module.locate(error))
}

/// The bytes of the file, or an error in writing it, which does not keep the report from being printed.
type Written = ir::Result<Vec<u8>>;

/// Prints the whole module, and runs the assembler on it unless assembly is what is wanted.
fn emit_through_assembly(module: &Module, job: &Job, file_type: FileType, report: &mut Report) -> Result<Written> {
    let Defined { definitions, mut function_infos } = define_all(module, job, report)?;
    let is_for_user = file_type == FileType::Assembly;
    let text = dagr_emit::write_assembly(job.context, &definitions, &mut function_infos, is_for_user);
    Ok(if is_for_user {
        text
    } else {
        let object = text.and_then(|text| dagr_emit::assemble(job.context, &text, LocalLabels::Discard));
        object.and_then(|object| job.context.write_split_dwarf(&object).map(|()| object))
    })
}

/// Writes an object directly, and runs the assembler only on the functions that have inline assembly.
///
/// Returns `None` if those cannot be assembled apart from the rest of the module.
fn emit_object(module: &Module, job: &Job, report: &mut Report) -> Result<Option<Written>> {
    let Defined { definitions, mut function_infos } = define_all::<Box<Code>>(module, job, report)?;
    for definition in &definitions {
        if let Definition::Assembly(text) = definition
            && (inline_asm::changes_symbols(job.module, text) || dagr_emit::has_stack_maps(text))
        {
            return Ok(None);
        }
    }
    match dagr_emit::write_object(job.context, &definitions, &mut function_infos) {
        // The assembler may have missed a definition, as for the distance between two functions.
        Err(error) if error.is_unsupported() && dagr_emit::is_from_assembler(&error) => Ok(None),
        output => Ok(Some(output)),
    }
}

/// A panic is a fault in dagr, and is reported as one.
fn define<P: Product>(module: &Module, worker: &mut Worker, id: GlobalId) -> Result<Definition<P>> {
    match catch_unwind(AssertUnwindSafe(|| pipeline::define(worker, id))) {
        Ok(outcome) => outcome.map_err(|error| module.locate_in_global(id, &error)),
        Err(_) => {
            let name = module.ir.globals[id].display_name();
            Err(Error::internal(format_args!("internal error while compiling @{name}")))
        }
    }
}

/// All the globals of a module, in its order.
struct Defined<P> {
    definitions: Vec<Definition<P>>,
    function_infos: Vec<(GlobalId, FunctionInfo)>,
}

/// What one thread hands back.
struct ThreadOutput<P> {
    /// Each has the index of its global.
    definitions: Vec<(usize, Result<Definition<P>>)>,
    collected: Collected,
}

/// Of several errors, this returns that of the first global, however the threads are timed.
fn define_all<P: Product>(module: &Module, job: &Job, report: &mut Report) -> Result<Defined<P>> {
    let count = job.module.globals.len();
    let mut definitions: Vec<_> = std::iter::repeat_with(|| Ok(Definition::None)).take(count).collect();
    let mut function_infos = Vec::new();
    let mut warnings = Vec::new();
    let mut stack_usage = Vec::new();
    for ThreadOutput { definitions: own_definitions, collected } in run_threads(module, job) {
        for (index, definition) in own_definitions {
            definitions[index] = definition;
        }
        function_infos.extend(collected.function_infos);
        warnings.extend(collected.warnings);
        stack_usage.extend(collected.stack_usage);
        report.add(&collected.stopwatch, &collected.rewrites);
    }
    function_infos.sort_unstable_by_key(|(id, _)| *id);
    // How far the threads got beyond an error depends on their timing.
    let first_error = definitions.iter().position(Result::is_err).unwrap_or(count);
    warnings.retain(|finding| finding.function.as_u32() as usize <= first_error);
    warnings.sort_by_key(|finding| finding.function);
    report_warnings(module, job.options, warnings);
    let definitions = definitions.into_iter().collect::<Result<_>>()?;
    if let Some(path) = &job.options.stack_usage_file {
        stack_usage.sort_unstable();
        let lines: String = stack_usage.into_iter().map(|(_, line)| line).collect();
        fs::write(path, lines).map_err(|error| Error::new(format_args!("cannot write {}: {error}", path.display())))?;
    }
    Ok(Defined { definitions, function_infos })
}

fn run_threads<P: Product>(module: &Module, job: &Job) -> Vec<ThreadOutput<P>> {
    let next_global = AtomicUsize::new(0);
    let work = || run_thread(module, job, &next_global);
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        for _ in 1..module.thread_count(job.options) {
            // If a thread cannot be started, the others do its work.
            if let Ok(helper) = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                helpers.push(helper);
            }
        }
        let mut outputs = vec![work()];
        outputs.extend(helpers.into_iter().map(|helper| helper.join().expect("its panics are caught")));
        outputs
    })
}

/// Takes one global after another, until none is left or some thread has met an error.
fn run_thread<P: Product>(module: &Module, job: &Job, next_global: &AtomicUsize) -> ThreadOutput<P> {
    let count = job.module.globals.len();
    let keeps_buffers = job.graph_options.is_jit && module.text_size() <= MAX_TEXT_FOR_KEPT_BUFFERS;
    // A destructor of another thread-local may be what compiles.
    let kept = if keeps_buffers { JIT_BUFFERS.try_with(Cell::take).unwrap_or_default() } else { None };
    let mut worker = Worker::new(job, kept.unwrap_or_default());
    let mut definitions = Vec::new();
    loop {
        let index = next_global.fetch_add(1, Ordering::Relaxed);
        if index >= count {
            break;
        }
        let id = GlobalId::from_u32(index as u32);
        let definition = define(module, &mut worker, id);
        if let Some(span) = job.module.globals[id].definition {
            module.pass_input(span);
        }
        if definition.is_err() {
            next_global.store(count, Ordering::Relaxed);
        }
        definitions.push((index, definition));
    }
    let (collected, buffers) = worker.finish();
    // A pass that has failed may have left its buffers in any state.
    if keeps_buffers && definitions.iter().all(|(_, definition)| definition.is_ok()) {
        let _ = JIT_BUFFERS.try_with(|kept| kept.set(Some(buffers)));
    }
    ThreadOutput { definitions, collected }
}

fn report_warnings(module: &Module, options: &Options, findings: Vec<Finding>) {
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
        let warning = Warning { group, details: module.locate_in_global(function, &details) };
        match options.on_source_warning {
            Some(handler) => handler(&warning),
            None => (options.on_warning)(&warning.to_string()),
        }
    }
    for message in unknown_names {
        (options.on_warning)(&printable(message.as_bytes()));
    }
}
