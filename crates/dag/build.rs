//! Numbers the generic nodes, and tells the targets' build script where the generic descriptions are.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use dagr_describe::{Source, generate};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("rules");
    println!("cargo::rerun-if-changed={}", folder.display());
    println!("cargo::metadata=rules={}", folder.display());
    let ops = generate::ops(&Source::read_folder(&folder)?).map_err(|error| error.to_string())?;
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("ops.rs"), ops)?)
}
