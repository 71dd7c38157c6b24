//! The jobserver client: shares the cores with the other jobs of make or Cargo.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use dagr::{Module, Options};
use jobserver::{Client, FromEnvErrorKind};

use crate::Outcome;

/// The stack size of a new thread, which is as much as the main thread usually has.
const STACK_BYTES: usize = 8 << 20;

enum Server {
    None,
    Connected(Client),
    /// Make has one, but does not let this command at it.
    Closed,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    // SAFETY: `connect` runs this before the process opens anything, so the descriptors that the environment names
    // are inherited or closed, and the crate checks that they are pipes.
    #[expect(unsafe_code)]
    match unsafe { Client::from_env_ext(true) }.client.map_err(|error| error.kind()) {
        Ok(client) => Server::Connected(client),
        Err(FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) => Server::None,
        Err(_) => Server::Closed,
    }
});

pub fn connect() {
    LazyLock::force(&SERVER);
}

/// Compiles with one thread, and one more for each token that the jobserver has free now.
pub fn with_tokens<T>(module: &Module, options: &Options, compile: impl FnOnce(&Options) -> T) -> T {
    if options.threads.is_some() {
        return compile(options);
    }
    let mut tokens = Vec::new();
    match &*SERVER {
        Server::None => return compile(options),
        Server::Connected(client) => {
            let wanted = module.useful_threads() - 1;
            while tokens.len() < wanted
                && let Ok(Some(token)) = client.try_acquire()
            {
                tokens.push(token);
            }
        }
        Server::Closed => {}
    }
    let mut options = options.clone();
    options.threads = NonZero::new(1 + tokens.len());
    compile(&options)
}

/// A parallel map: works on this thread, and on one more whenever a token is free. It stops at the first failure.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Outcome<R> + Sync) -> Outcome<Vec<R>> {
    let next = AtomicUsize::new(0);
    let step = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let result = work(items.get(index)?);
        if result.is_err() {
            next.store(items.len(), Ordering::Relaxed);
        }
        Some((index, result))
    };
    let mut spare_cores = if items.len() < 2 || matches!(*SERVER, Server::Closed) {
        0
    } else {
        thread::available_parallelism().map_or(0, |cores| cores.get() - 1)
    };
    let mut results = Vec::new();
    thread::scope(|scope| {
        let mut helpers = Vec::new();
        loop {
            while spare_cores > 0 && next.load(Ordering::Relaxed) + 1 < items.len() {
                let token = match &*SERVER {
                    Server::Connected(client) => match client.try_acquire() {
                        Ok(Some(token)) => Some(token),
                        _ => break,
                    },
                    _ => None,
                };
                let help = || {
                    let _token = token;
                    Vec::from_iter(std::iter::from_fn(step))
                };
                // If a thread cannot be started, the others do its work.
                if let Ok(helper) = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help) {
                    helpers.push(helper);
                }
                spare_cores -= 1;
            }
            let Some(result) = step() else { break };
            results.push(result);
        }
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
