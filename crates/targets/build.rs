//! Generates each target's tables from its descriptions and the generic ones.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use dagr_describe::{Model, Source, generate};

fn main() -> Result<(), Box<dyn Error>> {
    let (generic, out) = (PathBuf::from(env::var("DEP_DAGR_DAG_RULES")?), PathBuf::from(env::var("OUT_DIR")?));
    println!("cargo::rerun-if-changed={}", generic.display());
    let mut formulas = generate::Formulas::default();
    for target in dagr_describe::targets(Path::new("src"))? {
        if !is_wanted(&target)? {
            continue;
        }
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
        let generate = |model| Ok((generate::isa(&model), generate::tables(&model, &sources, &mut formulas)?));
        match Model::load(&sources).and_then(generate) {
            Ok((isa, tables)) => {
                fs::write(out.join(format!("{target}_isa.rs")), isa)?;
                fs::write(out.join(format!("{target}_tables.rs")), tables)?;
            }
            Err(error) => println!("cargo::error={error}"),
        }
    }
    Ok(fs::write(out.join("formulas.rs"), formulas.source())?)
}

/// A feature is named after a processor's folder.
fn is_wanted(target: &str) -> Result<bool, env::VarError> {
    let processor = if target.starts_with("ppc") { "powerpc" } else { target };
    let has_feature = env::var_os(format!("CARGO_FEATURE_{}", processor.to_uppercase())).is_some();
    Ok(has_feature || env::var("CARGO_CFG_TARGET_ARCH")?.starts_with(processor))
}
