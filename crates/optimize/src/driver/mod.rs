//! Optimizes a module, in three stages that each keep all the threads busy.
//!
//! 1. *Early*: from the symbols that must be emitted, a definition is read when something first refers to it. The rest of the
//!    module is never read.
//! 2. *Bottom-up*: each function is optimized after its callees, which it may inline.
//! 3. *Late*: the functions that are still referred to are finished. The others are dropped.

mod order;
mod references;
mod threads;
mod worker;

use std::sync::Mutex;

use cranelift_entity::{EntityRef, SecondaryMap};
use dagr_ir::{Body, GlobalId, GlobalKind, Module};

use self::references::{Linkage, Reference};
use self::threads::{Queue, Worklist};
pub use self::worker::{Failure, Settings, Timings};
use self::worker::{Stored, Worker};
use crate::constant_globals::Unwritten;
use crate::context::{Context, Program, Stage};
use crate::host::Host;
use crate::switch_tables;

pub struct Optimized {
    /// The body of each function that is to be emitted.
    pub bodies: SecondaryMap<GlobalId, Option<Box<Body>>>,
    pub timings: Timings,
}

/// Optimizes all of a module. A definition that is no longer needed becomes `available_externally`, so that it is not
/// emitted.
///
/// Of several failures, this returns that of the first global.
pub fn optimize(module: &mut Module, settings: &Settings, host: &dyn Host) -> Result<Optimized, Failure> {
    let count = module.globals.len();
    let mut driver = Driver {
        settings,
        host,
        linkage: Linkage::new(module),
        program: Program::new(module),
        unwritten: Unwritten::new(module),
        references: vec![Vec::new(); count],
        functions: (0..count).map(|_| Mutex::new(None)).collect(),
        timings: Timings::default(),
    };
    let reached = driver.read_reachable(module)?;
    driver.unwritten.mark_as_constants(module);
    let order = driver.plan(module, &reached)?;
    driver.optimize_bottom_up(module, &order)?;
    let (is_needed, finished) = driver.finish_needed(module)?;

    let mut bodies = SecondaryMap::new();
    for (id, Stored { mut body, personality }) in finished {
        if let GlobalKind::Function(function) = &mut module.globals[id].kind {
            function.personality = personality;
        }
        switch_tables::make_arrays(module, id, &mut body);
        bodies[id] = Some(Box::new(body));
    }
    for (global, is_needed) in module.globals.values_mut().zip(is_needed) {
        if !is_needed && global.definition.is_some() {
            global.linkage = dagr_ir::Linkage::AvailableExternally;
        }
    }
    Ok(Optimized { bodies, timings: driver.timings })
}

struct Driver<'a> {
    settings: &'a Settings,
    host: &'a dyn Host,
    linkage: Linkage,
    program: Program,
    unwritten: Unwritten,
    /// Those of each global after the early stage.
    references: Vec<Vec<Reference>>,
    /// Each function, from the early stage until the bottom-up stage takes it.
    functions: Vec<Mutex<Option<Stored>>>,
    timings: Timings,
}

/// The functions that are to be emitted.
type Finished = Vec<(GlobalId, Stored)>;

/// What the threads of a stage have given.
struct Outcome<T> {
    results: Vec<T>,
    timings: Vec<Timings>,
    failures: Vec<Failure>,
}

impl Driver<'_> {
    /// Gives each thread a worker, and a list to put its results in.
    fn run_stage<T: Send>(
        &self,
        module: &Module,
        stage: Stage,
        work: impl Fn(&mut Worker, &mut Vec<T>) + Sync,
    ) -> Outcome<T> {
        let cx = Context { module, program: &self.program, host: self.host, id: GlobalId::new(0), stage };
        let outputs = threads::run(self.settings.threads, || {
            let mut worker = Worker::new(cx, self.settings);
            let mut results = Vec::new();
            work(&mut worker, &mut results);
            (results, worker.timings, worker.failures)
        });
        let mut outcome = Outcome { results: Vec::new(), timings: Vec::new(), failures: Vec::new() };
        for (results, timings, failures) in outputs {
            outcome.results.extend(results);
            outcome.timings.push(timings);
            outcome.failures.extend(failures);
        }
        outcome
    }

    fn conclude<T>(&mut self, outcome: Outcome<T>) -> Result<Vec<T>, Failure> {
        for timings in outcome.timings {
            self.timings.instructions += timings.instructions;
            for (name, time) in timings.passes {
                self.timings.add(name, time);
            }
        }
        outcome.failures.into_iter().min_by_key(|failure| failure.global).map_or(Ok(outcome.results), Err)
    }

    /// Moves a function that has a rank to a worker.
    fn load_function(&self, worker: &mut Worker, id: GlobalId) {
        let stored = self.functions[id.index()].lock().expect("nothing panics with the lock").take();
        let Stored { body, personality } = stored.expect("it has a rank");
        worker.load(&body, personality);
    }

    fn put_function(&self, id: GlobalId, stored: Stored) {
        *self.functions[id.index()].lock().expect("nothing panics with the lock") = Some(stored);
    }

    /// The early stage. Returns the globals that it has reached, in the module's order.
    fn read_reachable(&mut self, module: &Module) -> Result<Vec<GlobalId>, Failure> {
        let worklist = Worklist::new(module.globals.len(), &self.linkage.roots);
        let outcome = self.run_stage(module, Stage::Early, |worker, results| {
            while let Some(id) = worklist.take() {
                let references = worker.attempt(id, |worker| self.read(module, worker, id)).unwrap_or_default();
                worklist
                    .finish(references.iter().map(|reference| reference.id).chain(self.linkage.companions(module, id)));
                results.push((id, references));
            }
        });
        let mut reached = Vec::new();
        for (id, references) in self.conclude(outcome)? {
            self.references[id.index()] = references;
            reached.push(id);
        }
        reached.sort_unstable();
        Ok(reached)
    }

    fn read(&self, module: &Module, worker: &mut Worker, id: GlobalId) -> dagr_ir::Result<Vec<Reference>> {
        let global = &module.globals[id];
        if global.definition.is_none() {
            return Ok(Vec::new());
        }
        if global.function().is_none() {
            worker.read_constant()?;
            let references = self.linkage.references_of_constant(&worker.function.body);
            for reference in &references {
                self.unwritten.remove(reference.id);
            }
            return Ok(references);
        }
        match worker.read_function() {
            // A body that is only there to be inlined need not be.
            Err(error) if error.is_unsupported() && !global.is_emitted() => return Ok(Vec::new()),
            outcome => outcome?,
        }
        worker.run_passes();
        self.put_function(id, worker.store());
        let mut references = self.linkage.references_of_function(&worker.function);
        if references.iter().any(|reference| self.unwritten.contains(reference.id)) {
            self.unwritten.remove_written_by(&worker.function);
        }
        for reference in self.linkage.references_of_entry_data(module, id)? {
            self.unwritten.remove(reference.id);
            references.push(reference);
        }
        Ok(references)
    }

    /// Puts the functions in bottom-up order, and works out what the inliner needs to know of the call graph.
    fn plan(&mut self, module: &Module, reached: &[GlobalId]) -> Result<Vec<GlobalId>, Failure> {
        let mut order = order::bottom_up(&self.references, reached);
        order.retain(|id| self.functions[id.index()].get_mut().is_ok_and(|stored| stored.is_some()));
        for (rank, &id) in (0..).zip(&order) {
            self.program.of_mut(id).rank = Some(rank);
        }
        self.find_only_callers(module, reached);
        self.summarize_cycles(module, &order)?;
        Ok(order)
    }

    fn find_only_callers(&mut self, module: &Module, reached: &[GlobalId]) {
        let mut is_mentioned = vec![false; module.globals.len()];
        for &user in reached {
            for &Reference { id, is_call } in &self.references[user.index()] {
                let global = &module.globals[id];
                let is_first = !std::mem::replace(&mut is_mentioned[id.index()], true);
                let is_only_call = is_first && is_call && global.is_private_to_object() && global.is_discardable();
                self.program.of_mut(id).only_caller = if is_only_call { Some(user) } else { None };
            }
        }
    }

    /// In a cycle of calls, some caller comes before its callee. It may still inline a small one, as that is now.
    fn summarize_cycles(&mut self, module: &Module, order: &[GlobalId]) -> Result<(), Failure> {
        let rank = |id: GlobalId| self.program.of(id).rank;
        let mut callees = Vec::new();
        for &caller in order {
            let calls = self.references[caller.index()].iter().filter(|reference| reference.is_call);
            callees.extend(calls.map(|call| call.id).filter(|&callee| rank(callee) > rank(caller)));
        }
        if callees.is_empty() {
            return Ok(());
        }
        callees.sort_unstable();
        callees.dedup();
        let queue = Queue::new(&callees);
        let outcome = self.run_stage(module, Stage::Early, |worker, results| {
            while let Some(id) = queue.take() {
                let summary = worker.attempt(id, |worker| {
                    self.load_function(worker, id);
                    let summary = worker.summarize_early();
                    self.put_function(id, worker.store());
                    Ok(summary)
                });
                results.extend(summary.flatten().map(|summary| (id, summary)));
            }
        });
        for (id, summary) in self.conclude(outcome)? {
            self.program.of_mut(id).early = Some(Box::new(summary));
        }
        Ok(())
    }

    fn optimize_bottom_up(&mut self, module: &Module, order: &[GlobalId]) -> Result<(), Failure> {
        let queue = Queue::new(order);
        let outcome = self.run_stage::<()>(module, Stage::BottomUp, |worker, _| {
            while let Some(id) = queue.take() {
                let summary = worker.attempt(id, |worker| {
                    self.load_function(worker, id);
                    worker.run_passes();
                    Ok(Box::new(worker.summarize()))
                });
                self.program.of(id).finished.get_or_init(|| summary);
            }
        });
        self.conclude(outcome).map(drop)
    }

    /// The late stage. Returns whether each global is needed, and the functions that are to be emitted, in order.
    fn finish_needed(&mut self, module: &Module) -> Result<(Vec<bool>, Finished), Failure> {
        let worklist = Worklist::new(module.globals.len(), &self.linkage.roots);
        let outcome = self.run_stage(module, Stage::Late, |worker, results| {
            while let Some(id) = worklist.take() {
                let references =
                    worker.attempt(id, |worker| Ok(self.finish(module, worker, id, results))).unwrap_or_default();
                worklist
                    .finish(references.iter().map(|reference| reference.id).chain(self.linkage.companions(module, id)));
            }
        });
        let mut finished = self.conclude(outcome)?;
        finished.sort_unstable_by_key(|&(id, _)| id);
        Ok((worklist.into_reached(), finished))
    }

    /// Returns what a global still refers to.
    fn finish(&self, module: &Module, worker: &mut Worker, id: GlobalId, finished: &mut Finished) -> Vec<Reference> {
        if !module.globals[id].is_emitted() {
            return Vec::new();
        }
        let Some(Some(summary)) = self.program.of(id).finished.get() else {
            return self.references[id.index()].clone();
        };
        worker.load(&summary.body, summary.personality);
        worker.run_passes();
        worker.function.body.finish_debug_info();
        finished.push((id, worker.store()));
        let mut references = self.linkage.references_of_function(&worker.function);
        references.extend(self.linkage.references_of_entry_data(module, id).expect("it has been read before"));
        references
    }
}
