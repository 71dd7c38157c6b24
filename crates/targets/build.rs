//! Generates each target's tables from its descriptions and the generic ones.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use dagr_describe::{Model, Source, generate};

fn main() -> Result<(), Box<dyn Error>> {
    let (generic, out) = (PathBuf::from(env::var("DEP_DAGR_DAG_RULES")?), PathBuf::from(env::var("OUT_DIR")?));
    println!("cargo::rerun-if-changed={}", generic.display());
    for target in dagr_describe::targets(Path::new("src"))? {
        let own = Source::read_target(Path::new("src"), &target)?;
        for folder in own.iter().filter_map(|source| Path::new(&source.name).parent()) {
            println!("cargo::rerun-if-changed={}", folder.display());
        }
        let mut sources = [Source::read_folder(&generic)?, own].concat();
        // Their names end up in the program, so they are those that they have in the workspace.
        for source in &mut sources {
            source.name = match Path::new(&source.name).strip_prefix(&generic) {
                Ok(rest) => format!("crates/dag/rules/{}", rest.display()),
                Err(_) => format!("crates/targets/{}", source.name),
            };
        }
        match Model::load(&sources).and_then(|model| Ok((generate::isa(&model), generate::tables(&model, &sources)?))) {
            Ok((isa, tables)) => {
                fs::write(out.join(format!("{target}_isa.rs")), isa)?;
                fs::write(out.join(format!("{target}_tables.rs")), tables)?;
            }
            Err(error) => println!("cargo::error={error}"),
        }
    }
    Ok(())
}
