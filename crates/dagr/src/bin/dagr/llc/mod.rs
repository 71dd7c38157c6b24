//! `dagr` with no subcommand: compiles one file of IR, and takes the command line of llc.

mod compatibility;
mod help;
pub mod options;
mod parse;

use std::ffi::OsString;
use std::path::PathBuf;

use dagr::{Module, Options};

use crate::{Failure, Outcome, files, threads};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
    Ir,
    Null,
}

/// What to print instead of compiling.
#[derive(Clone, Copy)]
enum Request {
    Help,
    Version,
}

/// A command line that has been parsed.
#[derive(Default)]
pub struct Settings {
    pub options: Options,
    pub file_type: FileType,
    /// The shared libraries that `dagr run` loads.
    pub libraries: Vec<OsString>,
    pub writes_perf_map: bool,
    /// The function that `dagr explain` shows.
    pub function: Option<String>,
    pub writes_dot: bool,
    input: Option<OsString>,
    output: Option<OsString>,
    architecture: Option<String>,
    request: Option<Request>,
}

pub fn run(args: &[OsString]) -> Outcome {
    let settings = Settings::parse(&files::expand_response_files(args)?)?;
    if let Some(text) = settings.requested_text() {
        return files::write(None, text.as_bytes());
    }
    let extension = match settings.file_type {
        FileType::Assembly => Some("s"),
        FileType::Object => Some("o"),
        FileType::Ir => Some("opt.ll"),
        FileType::Null => None,
    };
    let input = settings.input();
    let contents = files::Input::open(input.as_deref())?;
    let release = |part| contents.release(part);
    let output = Module::read_for(contents.bytes(), &settings.options).and_then(|mut module| {
        module.report_passed_input(&release);
        settings.compile(&module)
    });
    let output = output.map_err(|error| Failure::of_module(&files::name(input.as_deref()), &error))?;
    files::write(settings.output(extension).as_deref(), &output)
}

/// `-` stands for the standard input or output.
fn as_file(name: &OsString) -> Option<PathBuf> {
    if name == "-" { None } else { Some(name.into()) }
}

impl Settings {
    /// The help or the version, if one of them was asked for.
    pub fn requested_text(&self) -> Option<String> {
        let mut changes = self.options.features.split(',');
        if self.options.cpu.as_deref() == Some("help") || changes.any(|change| matches!(change, "help" | "+help")) {
            return help::processors(self.options.triple.as_deref().unwrap_or(dagr_targets::HOST));
        }
        match self.request? {
            Request::Help => Some(help::help()),
            Request::Version => Some(help::version()),
        }
    }

    /// `None` is the standard input.
    pub fn input(&self) -> Option<PathBuf> {
        self.input.as_ref().and_then(as_file)
    }

    /// The file that `-o` names, or else the input's name with this extension. `None` is the standard output.
    pub fn output(&self, extension: Option<&str>) -> Option<PathBuf> {
        if let Some(output) = &self.output {
            return as_file(output);
        }
        let input = self.input()?;
        let has_ir_extension = input.extension().is_some_and(|own| own == "ll" || own == "bc");
        let stem = if has_ir_extension { input.with_extension("") } else { input };
        Some(stem.with_added_extension(extension?))
    }

    /// Returns the library's own error, because the wrappers look at its kind before they report it.
    pub fn try_compile(&self, input: &[u8]) -> dagr::Result<Vec<u8>> {
        self.compile(&Module::read_for(input, &self.options)?)
    }

    fn compile(&self, module: &Module) -> dagr::Result<Vec<u8>> {
        threads::with_tokens(module, &self.options, |options| match self.file_type {
            FileType::Assembly => module.assembly(options),
            FileType::Object => module.object(options),
            FileType::Ir => module.optimized_text(options).map(String::into_bytes),
            FileType::Null => module.object(options).map(|_| Vec::new()),
        })
    }
}
