//! Reads Cargo's configuration and finds a workspace's root, as the Cargo Book describes them.
//!
//! Stable Cargo has no command that prints its configuration. A file that cannot be read is left for Cargo to report.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

/// A longer chain of files that include files goes round in a circle.
const MAX_NESTING: u32 = 20;

/// Settings, and the folder that their relative paths start from.
struct Layer {
    table: Table,
    base: PathBuf,
}

/// In each list, the first layer that has a key decides. The environment ranks between the two.
pub struct Config {
    command_line: Vec<Layer>,
    files: Vec<Layer>,
    here: PathBuf,
}

impl Config {
    /// Files are searched for from `start` upwards. `given` are the values of `--config`.
    pub fn load(here: &Path, start: Option<&Path>, given: &[OsString]) -> Self {
        let mut config = Self { command_line: Vec::new(), files: Vec::new(), here: here.into() };
        for value in given.iter().rev() {
            let path = here.join(value);
            if path.exists() {
                add_file(&mut config.command_line, &path, 0);
            } else if let Ok(table) = value.to_string_lossy().parse() {
                config.command_line.push(Layer { table, base: here.into() });
            }
        }
        let start = start.map(normalize);
        let folders = start.iter().flat_map(|start| start.ancestors()).map(|folder| folder.join(".cargo"));
        for folder in folders.chain(cargo_home().map(|home| here.join(home))) {
            if let Some(path) =
                ["config", "config.toml"].map(|name| folder.join(name)).iter().find(|path| path.exists())
            {
                add_file(&mut config.files, path, 0);
            }
        }
        config
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        let (value, base) = self.get(key)?;
        Some(base.join(value.as_str()?))
    }

    /// It may hold templates, of which Cargo replaces these two by absolute paths.
    pub fn build_folder(&self) -> Option<PathBuf> {
        let (value, base) = self.get("build.build-dir")?;
        let text = value.as_str()?;
        let is_absolute = text.starts_with("{workspace-root}") || text.starts_with("{cargo-cache-home}");
        Some(if is_absolute { text.into() } else { base.join(text) })
    }

    /// The variable outranks the key. An empty value means no program, and a bare name is looked for on the `PATH`.
    pub fn program(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let (name, base) = match env::var(variable) {
            Ok(name) => (name, self.here.as_path()),
            Err(_) => {
                let (value, base) = self.get(key)?;
                (value.as_str()?.to_owned(), base)
            }
        };
        match name.as_str() {
            "" => None,
            _ if name.contains('/') => Some(base.join(name)),
            _ => Some(name.into()),
        }
    }

    pub fn alias(&self, name: &str) -> Option<Vec<String>> {
        let key = format!("alias.{name}");
        if let (Value::String(text), _) = self.get(&key)? {
            return Some(text.split_whitespace().map(str::to_owned).collect());
        }
        // Lists are joined, the weakest first. Cargo is left to do that.
        let mut lists = self.command_line.iter().chain(&self.files).filter_map(|layer| look_up(&layer.table, &key));
        let list = lists.next()?;
        if lists.any(|other| other != list) {
            return None;
        }
        Some(strings(Some(list)).map(str::to_owned).collect())
    }

    fn get(&self, key: &str) -> Option<(Value, &Path)> {
        fn first<'a>(layers: &'a [Layer], key: &str) -> Option<(Value, &'a Path)> {
            layers.iter().find_map(|layer| Some((look_up(&layer.table, key)?.clone(), layer.base.as_path())))
        }
        let variable = format!("CARGO_{}", key.to_uppercase().replace(['.', '-'], "_"));
        first(&self.command_line, key)
            .or_else(|| Some((env::var(variable).ok()?.into(), self.here.as_path())))
            .or_else(|| first(&self.files, key))
    }
}

/// A file outranks those that it includes, and of those the last is the strongest.
fn add_file(layers: &mut Vec<Layer>, path: &Path, depth: u32) {
    let (Some(table), Some(folder)) = (read(path), path.parent()) else { return };
    let included = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
    layers.push(Layer { table, base: folder.parent().unwrap_or(folder).into() });
    if depth == MAX_NESTING {
        return;
    }
    for entry in included.iter().rev() {
        if let Some(name) = entry.get("path").unwrap_or(entry).as_str() {
            add_file(layers, &folder.join(name), depth + 1);
        }
    }
}

/// The folder of the workspace that a manifest belongs to, which may be its own. `None` if there is no such file.
pub fn workspace_root(manifest: &Path) -> Option<PathBuf> {
    if !manifest.is_file() {
        return None;
    }
    let package = normalize(manifest.parent()?);
    let home = cargo_home();
    for folder in package.ancestors() {
        if let Some(table) = read(&folder.join("Cargo.toml")) {
            let lists = |key| strings(look_up(&table, key)).any(|path| package.starts_with(folder.join(path)));
            let is_excluded = folder != package && lists("workspace.exclude") && !lists("workspace.members");
            if table.contains_key("workspace") && !is_excluded {
                return Some(folder.into());
            }
            if let Some(root) = look_up(&table, "package.workspace").and_then(Value::as_str) {
                return Some(normalize(&folder.join(root)));
            }
        }
        if Some(folder) == home.as_deref() {
            break;
        }
    }
    Some(package)
}

fn cargo_home() -> Option<PathBuf> {
    match env::var_os("CARGO_HOME") {
        Some(home) if !home.is_empty() => Some(home.into()),
        _ => Some(env::home_dir()?.join(".cargo")),
    }
}

fn read(path: &Path) -> Option<Table> {
    fs::read_to_string(path).ok()?.parse().ok()
}

/// The key is `TABLE.NAME`.
fn look_up<'a>(table: &'a Table, key: &str) -> Option<&'a Value> {
    let (outer, inner) = key.split_once('.')?;
    table.get(outer)?.get(inner)
}

fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Resolves `..` without following links, as Cargo does.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
