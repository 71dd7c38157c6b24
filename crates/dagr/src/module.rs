//! Compiles a module: its globals are shared out among threads, and then written in order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use dagr_emit::Definition;
use dagr_ir::{GlobalId, GlobalKind, Input, Module, Result, fail, refuse};
use dagr_machine::{Code, Features};
use dagr_targets::Backend;

use crate::options::{FileType, Options};
use crate::pipeline::{Job, Phase, Product, Worker};
use crate::report::{Report, Stopwatch};

const DEFAULT_TRIPLE: &str = "x86_64-linux-gnu";
/// A thread costs more to start than this much text does to compile.
const BYTES_PER_THREAD: usize = 64 << 10;
/// As much as the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

pub fn compile(text: &[u8], options: &Options) -> Result<Vec<u8>> {
    let mut stopwatch = Stopwatch::start(options.time_passes);
    let input = Input::scan(text)?;
    let target = find_target(&input, options)?;
    let module = input.read(target.data_layout())?;
    check_supported(&module)?;
    stopwatch.lap(Phase::Read);

    let graph_options = dagr_dag::Options {
        optimize: options.optimize,
        may_be_shared: !options.is_static && module.flag("PIE Level").is_none_or(|flag| flag.value == 0),
        is_static: options.is_static,
        has_vectors: true,
        has_aliases: module.globals.values().any(|global| matches!(global.kind, GlobalKind::Alias)),
    };
    let job = Job { module: &module, target, options, features: features(target, options)?, graph_options };
    let (threads, emit_options) = (
        thread_count(text.len() * if module.is_bitcode() { 4 } else { 1 }, options),
        dagr_emit::Options { is_static: options.is_static },
    );
    let mut report = Report::new(target.facts().tables, stopwatch);
    let output = if options.file_type == FileType::Assembly || dagr_emit::needs_whole_assembly(&module) {
        let text = dagr_emit::write_assembly(
            target.format(),
            &module,
            &define_all(&job, threads, &mut report)?,
            emit_options,
        )?;
        if options.file_type == FileType::Assembly { text } else { dagr_emit::assemble(target.format(), &text, false)? }
    } else {
        dagr_emit::write_object(
            target.format(),
            &module,
            &define_all::<Code>(&job, threads, &mut report)?,
            emit_options,
        )?
    };
    report.print(options);
    Ok(if options.file_type == FileType::Null { Vec::new() } else { output })
}

fn find_target(input: &Input, options: &Options) -> Result<&'static dyn Backend> {
    let (own, at) = input.triple().map_or(("".into(), 0), |(triple, at)| (String::from_utf8_lossy(triple), *at));
    let triple = options.triple.as_deref().unwrap_or(if own.is_empty() { DEFAULT_TRIPLE } else { &own });
    dagr_targets::find(triple).map_or_else(|| refuse!(at, "the target `{triple}`"), Ok)
}

fn features(target: &dyn Backend, options: &Options) -> Result<Features> {
    let cpu = options.cpu.as_deref().unwrap_or("generic");
    let Some(implied) = target.processor(cpu) else { fail!(0, "-mcpu names no processor that dagr knows: `{cpu}`") };
    let list = format!("{implied}{}", options.features);
    target.apply_features(Features::default(), &list).or_else(|change| refuse!(0, "the target feature `{change}`"))
}

/// Refuses what would change the code of the whole module.
fn check_supported(module: &Module) -> Result<()> {
    for flag in &module.flags {
        let is_unsupported = match &flag.name[..] {
            b"Code Model" => flag.value != 1,
            b"cf-protection-branch" | b"kcfi" | b"override-stack-alignment" | b"function_return_thunk_extern" => {
                flag.value != 0
            }
            _ => false,
        };
        if is_unsupported {
            refuse!(flag.at, "the module flag \"{}\"", String::from_utf8_lossy(&flag.name));
        }
    }
    Ok(())
}

fn thread_count(bytes: usize, options: &Options) -> usize {
    match (options.threads, bytes / BYTES_PER_THREAD) {
        // These follow the functions in order.
        _ if options.rewrite_limit.is_some() || !options.print_after.is_empty() => 1,
        (Some(threads), _) => threads.get().min(1024),
        (None, 0 | 1) => 1,
        (None, worthwhile) => thread::available_parallelism().map_or(1, |cores| cores.get().min(worthwhile)),
    }
}

/// Of several errors, this gives that of the first global, however the threads are timed.
fn define_all<P: Product>(job: &Job, threads: usize, report: &mut Report) -> Result<Vec<Definition<P>>> {
    let (next, count) = (AtomicUsize::new(0), job.module.globals.len());
    let work = || {
        let (mut worker, mut done) = (Worker::new(job), Vec::new());
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < count
        {
            let definition = worker.define::<P>(GlobalId::from_u32(index as u32));
            done.push((index, definition.inspect_err(|_| next.store(count, Ordering::Relaxed))));
        }
        crate::diagnostics::set_current(b"");
        (done, worker.stopwatch, worker.graph.rewrites)
    };
    let outcomes = thread::scope(|scope| {
        // A thread that cannot be had is done without.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        [work()]
            .into_iter()
            .chain(helpers.into_iter().map(|helper| helper.join().expect("a panic ends the process")))
            .collect::<Vec<_>>()
    });
    let mut definitions: Vec<_> = std::iter::repeat_with(|| Ok(Definition::None)).take(count).collect();
    for (done, stopwatch, rewrites) in outcomes {
        done.into_iter().for_each(|(index, definition)| definitions[index] = definition);
        report.add(&stopwatch, &rewrites);
    }
    definitions.into_iter().collect()
}
