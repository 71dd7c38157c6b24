//! Shares the cores with the other jobs of make or Cargo.

use std::num::NonZero;
use std::sync::LazyLock;

use dagr::{Module, Options};
use jobserver::{Client, FromEnvErrorKind};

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
