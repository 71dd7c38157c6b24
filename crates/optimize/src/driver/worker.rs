//! What one thread does to one global in each stage.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use dagr_ir::{Body, Error, FunctionFlags, FunctionHints, GlobalId, Intrinsic, Op, Reader, Result, Type, Verifier};

use crate::analysis::objects::Objects;
use crate::context::{Context, Stage};
use crate::function::Function;
use crate::inline_cost::MAX_ORDINARY_COST;
use crate::passes::{Buffers, INLINE, Pass, SIMPLIFY, SMALL_CALLEE};
use crate::summary::Summary;
use crate::{infer_attributes, inline_cost};

/// A function with more instructions is hardly ever inlined for its size.
const MAX_SMALL_INSTS: usize = 2 * MAX_ORDINARY_COST as usize;

/// What the optimizer is to do.
#[derive(Clone, Default)]
pub struct Settings {
    /// The result does not depend on it. Zero counts as one.
    pub threads: usize,
    /// Checks the IR after each pass, and panics if it is not valid.
    pub verify: bool,
    pub time_passes: bool,
    /// For tests: runs just these on each function, in the bottom-up stage. Each runs whether or not it has cause to.
    pub only_passes: Option<Vec<&'static Pass>>,
}

/// Why a module was not optimized.
#[derive(Debug)]
pub struct Failure {
    pub global: GlobalId,
    /// `None` for a panic, which is a fault in dagr.
    pub error: Option<Error>,
}

/// The time that each pass and each step of the driver took, on all threads together.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    pub passes: Vec<(&'static str, Duration)>,
    /// The number of instructions that were read.
    pub instructions: usize,
}

impl Timings {
    pub(super) fn add(&mut self, name: &'static str, time: Duration) {
        match self.passes.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += time,
            None => self.passes.push((name, time)),
        }
    }
}

/// A function between stages.
pub struct Stored {
    pub body: Body,
    pub personality: Option<GlobalId>,
}

pub struct Worker<'a> {
    /// Its function is the one that was last worked on.
    cx: Context<'a>,
    settings: &'a Settings,
    reader: Reader<'a>,
    verifier: Verifier,
    buffers: Buffers<'a>,
    pub function: Function,
    last_lap: Option<Instant>,
    pub timings: Timings,
    pub failures: Vec<Failure>,
}

impl<'a> Worker<'a> {
    pub fn new(cx: Context<'a>, settings: &'a Settings) -> Self {
        Self {
            cx,
            settings,
            reader: Reader::with_hints(),
            verifier: Verifier::default(),
            buffers: Buffers::new(cx),
            function: Function::default(),
            last_lap: None,
            timings: Timings::default(),
            failures: Vec::new(),
        }
    }

    /// Works on one global. An error or a panic is noted, and the thread goes on, so that the first is always found.
    pub fn attempt<T>(&mut self, id: GlobalId, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        self.cx.id = id;
        self.last_lap = if self.settings.time_passes { Some(Instant::now()) } else { None };
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self)));
        self.lap("call-graph");
        let error = match outcome {
            Ok(Ok(result)) => return Some(result),
            Ok(Err(error)) => Some(error),
            Err(_) => None,
        };
        self.buffers = Buffers::new(self.cx);
        self.failures.push(Failure { global: id, error });
        None
    }

    /// Charges the time since the last lap to a pass.
    fn lap(&mut self, name: &'static str) {
        if let Some(last_lap) = &mut self.last_lap {
            let now = Instant::now();
            self.timings.add(name, now - *last_lap);
            *last_lap = now;
        }
    }

    /// Reads the current global, which is a variable or an alias, into the function's body.
    pub fn read_constant(&mut self) -> Result<()> {
        self.reader.initializer(self.cx.module, self.cx.id, &mut self.function.body)?;
        self.lap("parse");
        Ok(())
    }

    pub fn read_function(&mut self) -> Result<()> {
        let Context { module, id, .. } = self.cx;
        let function = &mut self.function;
        self.reader.function(module, id, &mut function.body)?;
        self.verifier.function(module, id, &function.body, &mut function.cfg)?;
        // The passes make pointers of the default address space, and take null for invalid.
        if let Some(at) = function.body.find_segment_pointer() {
            dagr_ir::refuse!(at, "optimizing a pointer into a segment");
        }
        function.personality = self.cx.declaration().personality;
        function.inlined = 0;
        function.loops.take();
        self.timings.instructions += function.body.order.len();
        self.lap("parse");
        Ok(())
    }

    /// Copies a function into the buffers, which have room for it to grow.
    pub fn load(&mut self, body: &Body, personality: Option<GlobalId>) {
        self.function.body.copy_from(body);
        self.function.personality = personality;
        self.function.inlined = 0;
        self.function.update_cfg();
    }

    /// The copy has no room to spare, and the buffers stay here.
    pub fn store(&self) -> Stored {
        Stored { body: self.function.body.clone(), personality: self.function.personality }
    }

    /// Whether the function is handed to the code generator as it was read, which may then refuse it. A token, such as a
    /// statepoint's, can be neither copied nor merged.
    fn is_opaque(&self) -> bool {
        self.cx.attributes().flags.contains(FunctionFlags::NAKED)
            || self
                .function
                .body
                .values
                .values()
                .any(|inst| matches!(inst.op, Op::Unsupported(_)) || inst.ty == Type::TOKEN)
    }

    fn is_optnone(&self) -> bool {
        self.cx.attributes().hints.contains(FunctionHints::OPT_NONE)
    }

    fn is_left_alone(&self) -> bool {
        self.is_optnone() || self.is_opaque()
    }

    /// The passes that the current function gets in this stage.
    fn passes(&self) -> &'a [&'static Pass] {
        let is_bottom_up = self.cx.stage == Stage::BottomUp;
        let has_forced_call =
            || self.function.body.calls.iter().any(|call| call.hints.contains(FunctionHints::ALWAYS_INLINE));
        match &self.settings.only_passes {
            _ if self.is_opaque() => &[],
            _ if self.is_optnone() && is_bottom_up && has_forced_call() => &[INLINE],
            _ if self.is_optnone() => &[],
            Some(passes) if is_bottom_up => passes,
            Some(_) => &[],
            None => Pass::of_stage(self.cx.stage),
        }
    }

    pub fn run_passes(&mut self) {
        let passes = self.passes();
        // The bottom-up stage is the first to simplify a function, and ends by doing so.
        let needs_cleanup = self.cx.stage != Stage::Late || self.has_queries();
        self.run_list(passes, needs_cleanup);
        let has_had_bottom_up_list =
            self.cx.stage == Stage::BottomUp && !self.is_left_alone() && self.settings.only_passes.is_none();
        if has_had_bottom_up_list && self.function.insts().nth(MAX_SMALL_INSTS).is_none() {
            self.run_list(SMALL_CALLEE, false);
        }
    }

    /// Whether the function has an intrinsic that stays only for as long as it may be inlined.
    fn has_queries(&self) -> bool {
        use Intrinsic::{Assume, IsConstant, ObjectSize};
        self.function
            .insts()
            .any(|inst| matches!(self.function.body[inst].op, Op::Intrinsic(Assume | IsConstant | ObjectSize)))
    }

    /// What the callers in a function's cycle that come before it may know of it, if they might inline it.
    pub fn summarize_early(&mut self) -> Option<Summary> {
        let is_forced = self.cx.attributes().hints.contains(FunctionHints::ALWAYS_INLINE);
        if self.is_left_alone() || !is_forced && self.function.insts().nth(MAX_SMALL_INSTS).is_some() {
            return None;
        }
        self.run_list(&[SIMPLIFY], true);
        let summary = self.summarize();
        let is_small = summary.inlining.as_ref().is_ok_and(|inlinable| inlinable.cost <= MAX_ORDINARY_COST);
        if is_forced || is_small { Some(summary) } else { None }
    }

    fn run_list(&mut self, passes: &[&Pass], mut needs_cleanup: bool) {
        for pass in passes {
            if needs_cleanup || !pass.is_cleanup || self.settings.only_passes.is_some() {
                let has_left_work = (pass.run)(&mut self.buffers, self.cx, &mut self.function);
                needs_cleanup = has_left_work || needs_cleanup && !pass.is_cleanup;
                if self.settings.verify {
                    self.verify(pass.name);
                }
            }
            self.cx.host.after_pass(self.cx.module, self.cx.id, pass.name, &self.function.body);
            self.lap(pass.name);
        }
    }

    #[cold]
    fn verify(&mut self, pass: &str) {
        let Context { module, id, .. } = self.cx;
        let function = &mut self.function;
        let order = function.cfg.order.clone();
        if let Err(error) = self.verifier.body(module, id, &function.body, function.personality, &mut function.cfg) {
            let lines = module.print_function(id, &function.body);
            let text: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
            panic!("after {pass}, {}\n{}", error.message(), text.join("\n"));
        }
        assert!(order == function.cfg.order, "{pass} has left the control-flow graph out of date");
    }

    /// What callers may know of the function as it now is.
    pub fn summarize(&mut self) -> Summary {
        let cx = self.cx;
        let function = &self.function;
        let inlining = inline_cost::measure(cx, function);
        let mut inferred = None;
        if cx.stage == Stage::BottomUp && cx.module.is_exact(cx.id) && !self.is_left_alone() {
            let mut computed = Objects::default();
            if inlining.is_err() {
                computed.compute(cx.parameters(), function);
            }
            let objects = inlining.as_ref().map_or(&computed, |inlinable| &inlinable.survey.objects);
            inferred = Some(infer_attributes::infer(cx, function, objects));
        }
        let Stored { body, personality } = self.store();
        self.lap("summarize");
        Summary { body, personality, inlining, inferred }
    }
}
