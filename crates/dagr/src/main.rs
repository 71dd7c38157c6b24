//! The `dagr` command.

mod diagnostics;
mod module;
mod options;
mod pipeline;
mod report;

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use self::options::{Command, Options};

fn main() -> ExitCode {
    diagnostics::report_panics();
    let outcome = Command::parse(env::args_os().skip(1)).and_then(|command| match command {
        Command::Print(text) => {
            io::stdout().write_all(text.as_bytes()).map_err(|error| format!("dagr: error: {error}"))
        }
        Command::Compile(options) => run(&options),
    });
    outcome.map_or_else(
        |message| {
            eprintln!("{message}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// The error is the whole message.
fn run(options: &Options) -> Result<(), String> {
    let name = options.input.as_ref().map_or("<stdin>".into(), |path| path.to_string_lossy());
    let text = read(options.input.as_deref()).map_err(|error| format!("dagr: error: cannot read {name}: {error}"))?;
    let output = module::compile(&text, options).map_err(|error| diagnostics::render(&name, &text, &error))?;
    write(options.output.as_deref(), &output).map_err(|error| {
        format!(
            "dagr: error: cannot write {}: {error}",
            options.output.as_deref().unwrap_or("<stdout>".as_ref()).display()
        )
    })
}

fn read(path: Option<&Path>) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    match path {
        Some(path) => fs::read(path),
        None => io::stdin().read_to_end(&mut text).map(|_| text),
    }
}

/// A file is replaced whole or not at all. A device, a pipe or a link is written as it is.
fn write(path: Option<&Path>, bytes: &[u8]) -> io::Result<()> {
    let Some(path) = path else { return io::stdout().write_all(bytes) };
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let partial = path.with_file_name(format!(".dagr-{}", std::process::id()));
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| drop(fs::remove_file(&partial)))
}
