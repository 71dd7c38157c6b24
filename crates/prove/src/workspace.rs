//! Loads the descriptions of the workspace that this crate is built in.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

use dagr_describe::{Model, Source};

fn crates_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in a workspace")
}

fn targets_folder() -> PathBuf {
    crates_folder().join("targets/src")
}

/// The names of the workspace's targets.
pub fn targets() -> Vec<String> {
    dagr_describe::targets(&targets_folder()).expect("the workspace has targets")
}

/// The generic descriptions, followed by those of a target.
pub fn sources(target: &str) -> io::Result<Vec<Source>> {
    let mut sources = Source::read_folder(&crates_folder().join("dag/rules"))?;
    sources.extend(Source::read_target(&targets_folder(), target)?);
    Ok(sources)
}

/// The generic nodes, with the combines that only the optimizer has.
pub fn load_optimizer() -> Result<Model, Box<dyn Error>> {
    let own_folder = crates_folder().join("optimize/rules");
    let mut sources = Source::read_folder(&crates_folder().join("dag/rules"))?;
    sources.extend(Source::read_folder(&own_folder)?);
    let mut model = Model::load_combines(&sources)?;
    model.rules.retain(|rule| Path::new(&*rule.location.file).starts_with(&own_folder));
    Ok(model)
}

pub fn load(target: &str) -> Result<Model, Box<dyn Error>> {
    Ok(Model::load(&sources(target)?)?)
}
