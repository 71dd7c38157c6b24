//! `dagr explain`: shows how one function is compiled.

use std::ffi::OsString;

use dagr::Module;

use crate::llc::Settings;
use crate::{Failure, Outcome, files};

pub fn run(args: &[OsString]) -> Outcome {
    let settings = Settings::parse_with(&files::expand(args, 0)?, &["function", "dot"])?;
    if settings.answer()? {
        return Ok(());
    }
    let extra = |name| settings.extras.iter().rfind(|it| it.0 == name).map(|it| it.1.to_string_lossy());
    let function = extra("function").ok_or_else(|| Failure::new("explain needs --function NAME"))?;
    let input = settings.input();
    let (name, bytes) = (files::name(input.as_deref()), files::read(input.as_deref())?);
    let explanation = Module::read(&bytes).and_then(|module| module.explain(&function, &settings.options));
    let explanation = explanation.map_err(|error| Failure::of_module(&name, &error))?;
    let (extension, text) =
        if extra("dot").is_some() { ("dot", explanation.dot()) } else { ("html", explanation.html()) };
    files::write(settings.output(Some(extension)).as_deref(), text.as_bytes())
}
