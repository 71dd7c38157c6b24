//! `dagr explain`: shows how one function is compiled.

use std::ffi::OsString;

use dagr::Module;

use crate::llc::{Settings, options};
use crate::{Failure, Outcome, files};

pub fn run(args: &[OsString]) -> Outcome {
    let settings = Settings::parse_with(&files::expand_response_files(args)?, options::EXPLAIN)?;
    if let Some(text) = settings.requested_text() {
        return files::write(None, text.as_bytes());
    }
    let Some(function) = &settings.function else {
        return Err(Failure::new("explain needs --function NAME"));
    };
    let input = settings.input();
    let bytes = files::read(input.as_deref())?;
    let explanation = Module::read_for(&bytes, &settings.options)
        .and_then(|module| module.explain(function, &settings.options))
        .map_err(|error| Failure::of_module(&files::name(input.as_deref()), &error))?;
    let (extension, text) = if settings.writes_dot { ("dot", explanation.dot()) } else { ("html", explanation.html()) };
    files::write(settings.output(Some(extension)).as_deref(), text.as_bytes())
}
