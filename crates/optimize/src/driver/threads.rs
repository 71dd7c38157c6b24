//! The two ways in which globals are shared out among threads. Neither lets a result depend on how the threads are
//! timed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::thread;

use cranelift_entity::EntityRef;
use dagr_ir::GlobalId;

/// The stack size of a new thread, which is as much as the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on this thread and on others at once, and returns what each gave.
pub fn run<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        for _ in 1..threads {
            // If a thread cannot be started, the others do its work.
            if let Ok(helper) = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &work) {
                helpers.push(helper);
            }
        }
        let mut outputs = vec![work()];
        outputs.extend(helpers.into_iter().map(|helper| helper.join().expect("its panics are caught")));
        outputs
    })
}

/// Hands out the items of a list, each once and in order.
pub struct Queue<'a> {
    items: &'a [GlobalId],
    next: AtomicUsize,
}

impl<'a> Queue<'a> {
    pub fn new(items: &'a [GlobalId]) -> Self {
        Self { items, next: AtomicUsize::new(0) }
    }

    pub fn take(&self) -> Option<GlobalId> {
        self.items.get(self.next.fetch_add(1, Ordering::Relaxed)).copied()
    }
}

/// Hands out the globals that can be reached from some roots, each once, while their references are still being found.
pub struct Worklist {
    state: Mutex<State>,
    has_changed: Condvar,
}

struct State {
    waiting: Vec<GlobalId>,
    is_reached: Vec<bool>,
    /// How many have been taken and not finished.
    busy: usize,
    /// How many threads wait for one.
    idle: usize,
}

impl State {
    fn add(&mut self, ids: impl Iterator<Item = GlobalId>) {
        for id in ids {
            if !std::mem::replace(&mut self.is_reached[id.index()], true) {
                self.waiting.push(id);
            }
        }
    }
}

impl Worklist {
    pub fn new(global_count: usize, roots: &[GlobalId]) -> Self {
        let mut state = State { waiting: Vec::new(), is_reached: vec![false; global_count], busy: 0, idle: 0 };
        state.add(roots.iter().rev().copied());
        Self { state: Mutex::new(state), has_changed: Condvar::new() }
    }

    /// `None` once there is nothing left. Whoever takes a global must [`finish`](Self::finish) it.
    pub fn take(&self) -> Option<GlobalId> {
        let mut state = self.state.lock().expect("nothing panics with the lock");
        while state.waiting.is_empty() && state.busy > 0 {
            state.idle += 1;
            state = self.has_changed.wait(state).expect("nothing panics with the lock");
            state.idle -= 1;
        }
        let id = state.waiting.pop()?;
        state.busy += 1;
        Some(id)
    }

    pub fn finish(&self, references: impl Iterator<Item = GlobalId>) {
        let mut state = self.state.lock().expect("nothing panics with the lock");
        state.add(references);
        state.busy -= 1;
        if state.idle > 0 && (state.busy == 0 || !state.waiting.is_empty()) {
            self.has_changed.notify_all();
        }
    }

    /// For each global, whether it was reached.
    pub fn into_reached(self) -> Vec<bool> {
        self.state.into_inner().expect("nothing panics with the lock").is_reached
    }
}
