//! Shares the cores with the other jobs of make or Cargo.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use dagr::{Module, Options};
use jobserver::{Client, FromEnvErrorKind};

use crate::Outcome;

/// As much as the main thread usually has.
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

/// Compiles with one thread, and one more for each job that can be had at once.
pub fn with_tokens<T>(module: &Module, options: &Options, compile: impl FnOnce(&Options) -> T) -> T {
    let tokens: Vec<_> = match &*SERVER {
        _ if options.threads.is_some() => return compile(options),
        Server::None => return compile(options),
        Server::Connected(client) => (1..module.useful_threads()).map_while(|_| client.try_acquire().ok()?).collect(),
        Server::Closed => Vec::new(),
    };
    let mut options = options.clone();
    options.threads = NonZero::new(1 + tokens.len());
    compile(&options)
}

/// Works through a list on this thread, and on one more whenever a job can be had. It stops at a failure.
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
    let mut spare_cores = match &*SERVER {
        _ if items.len() < 2 => 0,
        Server::Closed => 0,
        Server::None | Server::Connected(_) => thread::available_parallelism().map_or(0, |cores| cores.get() - 1),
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
                // A thread that cannot be had is done without.
                helpers.extend(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help).ok());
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
