//! Runs the optimizer on a module before code generation, and answers what it asks of the target.

use std::sync::Mutex;

use dagr_dag::VectorCosts;
use dagr_ir::{Body, GlobalId, Op, Span};
use dagr_machine::{Features, Restrictions};
use dagr_optimize::{Failure, Host, InliningDecision, Optimized, Pass, Settings, VectorizationDecision};
use rustc_hash::FxHashMap;

use crate::explain::History;
use crate::job::{FileType, Job};
use crate::subtarget::Subtarget;
use crate::{Error, Module, Options, Result};

/// The size of text, or its like, up to which a function is small. That is about 40 instructions.
const SMALL_FUNCTION_BYTES: usize = 1 << 10;

pub fn is_wanted(module: &Module, options: &Options, file_type: FileType) -> bool {
    options.optimize_ir.unwrap_or_else(|| {
        let is_jit = matches!(file_type, FileType::Memory(_));
        is_jit && options.optimize && !has_little_to_gain(module) && module.ir.check_needs_no_llvm_pass().is_ok()
    })
}

/// For a module that is not optimized.
pub fn warn_of_unseen_passes(options: &Options) {
    for name in options.inspection.print_after.iter().filter(|name| Pass::named(name).is_some()) {
        (options.on_warning)(&format!("-print-after={name} prints nothing without -optimize"));
    }
}

/// Whether all its functions are small, and none can be inlined. The code generator promotes their variables and folds
/// by the same rules, so the optimizer would cost more than the rest of its work is worth.
fn has_little_to_gain(module: &Module) -> bool {
    let functions = module.ir.globals.iter().filter(|(_, global)| global.function().is_some());
    let bodies: Vec<_> = functions.filter_map(|(id, global)| Some((id, global.definition?))).collect();
    let is_alone = bodies.len() == 1;
    bodies.into_iter().all(|(id, span)| {
        module.as_text_bytes(span.len()) <= SMALL_FUNCTION_BYTES
            && (is_alone || !may_call_own_function(module, id, span))
    })
}

/// Tells without parsing the body, which is at `span`.
fn may_call_own_function(module: &Module, id: GlobalId, span: Span) -> bool {
    let is_own_function = |id: GlobalId| {
        let global = &module.ir.globals[id];
        global.function().is_some() && global.definition.is_some()
    };
    match module.ir.built_body(id) {
        Some(body) => body.values.values().any(|inst| matches!(inst.op, Op::Global(id) if is_own_function(id))),
        None => module.ir.is_bitcode() || module.input[span.range()].contains(&b'@'),
    }
}

/// Returns a copy of the module whose declarations go with the optimized bodies.
///
/// A function that is `watched` has its history recorded, and is kept even if nothing calls it in the end.
pub fn run<'a>(
    source: &Module<'a>,
    options: &Options,
    file_type: FileType,
    watched: Option<(GlobalId, &mut History)>,
) -> Result<(Module<'a>, Optimized)> {
    // Code generation gives the warnings.
    let quiet = Options { on_warning: |_| {}, ..options.clone() };
    let watched = watched.map(|(id, history)| (id, Mutex::new(history)));
    let host = Compiler { job: Job::new(source, &quiet, file_type)?, subtargets: Mutex::default(), watched };
    source.ir.check_needs_no_llvm_pass().map_err(|error| source.locate(error))?;

    let inspection = &options.inspection;
    let threads = source.thread_count(options);
    let settings =
        Settings { threads, verify: inspection.verify, time_passes: inspection.time_passes, only_passes: None };
    let mut module = source.clone_ir();
    module.ir.forget_local_names();
    if let Some((id, _)) = host.watched {
        module.ir.globals[id].is_retained = true;
    }
    // A program may ask the JIT for any symbol that is not internal, and so may a later module.
    if let FileType::Memory(_) = file_type {
        for global in module.ir.globals.values_mut() {
            global.is_link_once = false;
        }
    }
    match dagr_optimize::optimize(&mut module.ir, &settings, &host) {
        Ok(optimized) => Ok((module, optimized)),
        Err(Failure { global, error: Some(error) }) => Err(source.locate_in_global(global, &error)),
        Err(Failure { global, error: None }) => {
            let name = source.ir.globals[global].display_name();
            Err(Error::internal(format_args!("internal error while optimizing @{name}")))
        }
    }
}

struct Compiler<'a> {
    job: Job<'a>,
    /// The features of each subtarget that has been seen, or `None` for one that is not supported.
    subtargets: Mutex<FxHashMap<Subtarget<'a>, Option<Features>>>,
    watched: Option<(GlobalId, Mutex<&'a mut History>)>,
}

impl<'a> Compiler<'a> {
    fn record(&self, function: GlobalId, add: impl FnOnce(&mut History)) {
        if let Some((id, history)) = &self.watched
            && *id == function
        {
            add(&mut history.lock().expect("only one thread works on a function"));
        }
    }

    fn subtarget_of(&self, id: GlobalId) -> Option<Subtarget<'a>> {
        Some(Subtarget::of(&self.job, &self.job.module.globals[id].function()?.attributes))
    }

    fn features_of(&self, id: GlobalId) -> Option<Features> {
        let job = &self.job;
        let subtarget = self.subtarget_of(id)?;
        let mut subtargets = self.subtargets.lock().expect("nothing panics with the lock");
        *subtargets.entry(subtarget).or_insert_with(|| subtarget.apply(job.target, job.features, &mut |_| {}).ok())
    }
}

impl Host for Compiler<'_> {
    fn has_features_of(&self, caller: GlobalId, callee: GlobalId) -> bool {
        self.features_of(caller).zip(self.features_of(callee)).is_some_and(|(own, needed)| own.includes(needed))
    }

    fn vector_target(&self, function: GlobalId) -> Option<VectorCosts> {
        let features = self.features_of(function)?;
        let (restrictions, _) = self.job.target.isa.restrictions(features);
        if restrictions.intersects(Restrictions::NO_VECTOR_REGISTERS | Restrictions::STRICT_ALIGN) {
            return None;
        }
        let isa = self.job.target.isa;
        let max_bits = isa.preferred_vector_width(features, self.subtarget_of(function)?.vector_widths);
        VectorCosts::new(isa.facts(), features, max_bits)
    }

    fn vectorizes_loops(&self) -> bool {
        self.job.options.vectorizes_loops
    }

    fn after_pass(&self, module: &dagr_ir::Module, function: GlobalId, pass: &'static str, body: &Body) {
        let options = self.job.options;
        self.record(function, |history| history.add_step(module, function, pass, body));
        if options.inspection.prints_after(pass) {
            let lines: Vec<_> = module.print_function(function, body).into_iter().map(|line| line.text).collect();
            let name = module.globals[function].display_name();
            options.inspection.say(&format!("; @{name} after {pass}\n{}", lines.join("\n")));
        }
    }

    fn on_inlining(&self, decision: InliningDecision) {
        self.record(decision.caller, |history| history.add_decision(self.job.module, decision));
    }

    fn on_vectorization(&self, decision: VectorizationDecision) {
        self.record(decision.function, |history| history.add_loop(decision));
    }
}
