//! Runs the optimizer's passes on each file in `tests/cases`, and compares the result with what the file expects.
//!
//! A file starts with `; passes: a, b`, or with `; passes: all`. The `; >` lines after a function are its body after
//! those passes, or the one word `unchanged` or `removed`. With `BLESS=1`, the files are given the lines that are
//! found. Only a file with a line such as `; vectors: x86_64-linux-gnu x86-64-v3` has vector registers.

use std::collections::HashMap;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use dagr_dag::VectorCosts;
use dagr_ir::{Body, ByteOrder, DataLayout, GlobalId, Input, Module, ModulePrinter, Reader};
use dagr_optimize::{Host, Pass, Settings, optimize};
use libtest_mimic::{Arguments, Failed, Trial};

const EXPECTED: &str = "; > ";

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut paths: Vec<_> = fs::read_dir(folder).expect("it exists").flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let mut trials = Vec::new();
    for path in paths.clone() {
        let name = path.file_stem().unwrap_or_default().display().to_string();
        trials.push(Trial::test(name, move || check(&path)));
    }
    trials.push(Trial::test("every_pass_has_cases", move || {
        let sources: Vec<_> = paths.iter().map(fs::read_to_string).collect::<Result<_, _>>()?;
        let has_cases = |pass: &&Pass| sources.iter().any(|source| pass_names(source).any(|name| name == pass.name));
        match Pass::all().into_iter().find(|pass| !has_cases(pass)) {
            Some(pass) => Err(format!("no file runs {}", pass.name).into()),
            None => Ok(()),
        }
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Functions that name different features lack each other's.
struct TestHost {
    vectors: Option<VectorCosts>,
}

impl TestHost {
    fn new(source: &str) -> Result<Self, Failed> {
        let Some(line) = source.lines().find_map(|line| line.strip_prefix("; vectors: ")) else {
            return Ok(Self { vectors: None });
        };
        let (triple, processor) = line.split_once(' ').ok_or("a triple and a processor must be named")?;
        let isa = dagr_targets::find(triple).ok_or("the triple is unknown")?.isa;
        let features = isa.processor(processor).map_err(|_| "the processor is unknown")?;
        Ok(Self { vectors: VectorCosts::new(isa.facts(), features, 256) })
    }
}

impl Host for TestHost {
    fn has_features_of(&self, _caller: GlobalId, _callee: GlobalId) -> bool {
        false
    }

    fn vector_target(&self, _function: GlobalId) -> Option<VectorCosts> {
        self.vectors
    }
}

fn pass_names(source: &str) -> impl Iterator<Item = &str> {
    source.lines().take(1).filter_map(|line| line.strip_prefix("; passes: ")).flat_map(|names| names.split(", "))
}

fn settings(source: &str) -> Result<Settings, Failed> {
    let names: Vec<_> = pass_names(source).collect();
    let find = |&name: &&str| Pass::named(name).ok_or(format!("there is no pass `{name}`"));
    let only_passes = match names[..] {
        [] => return Err("the first line must name the passes".into()),
        ["all"] => None,
        _ => Some(names.iter().map(find).collect::<Result<_, _>>()?),
    };
    Ok(Settings { verify: true, only_passes, ..Settings::default() })
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = fs::read_to_string(path)?;
    let results = run_passes(&source)?;
    let mut blessed = String::new();
    let mut faults = String::new();
    let mut function = None;
    let mut checked = 0;
    let mut lines = source.lines().peekable();
    while let Some(line) = lines.next() {
        blessed += &format!("{line}\n");
        if line.starts_with("define ") {
            function = line.split(['@', '(']).find(|&word| results.contains_key(word));
        }
        if line.ends_with('}')
            && (line == "}" || line.starts_with("define "))
            && let Some(name) = function.take()
        {
            let mut expected = String::new();
            while let Some(line) = lines.next_if(|line| line.starts_with(EXPECTED)) {
                expected += &format!("{line}\n");
            }
            let found = String::from_iter(results[name].iter().map(|line| format!("{EXPECTED}{line}\n")));
            if found != expected {
                faults += &format!("@{name} is\n{found}");
            }
            blessed += &found;
            checked += 1;
        }
    }
    if source.matches("\ndefine ").count() != checked {
        return Err("each function must end with a brace, on its first line or on a line of its own".into());
    }
    if !faults.is_empty() && env::var_os("BLESS").is_some() {
        return Ok(fs::write(path, blessed)?);
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}

/// The lines that describe each function afterwards, by its name.
fn run_passes(source: &str) -> Result<HashMap<String, Vec<String>>, Failed> {
    let describe = |error: dagr_ir::Error| error.message().to_string();
    let input = Input::scan(source.as_bytes()).map_err(describe)?;
    let is_big_endian = source.contains("target datalayout = \"E");
    let layout = if is_big_endian { DataLayout::new(32, 32, ByteOrder::Big) } else { DataLayout::LITTLE_ENDIAN_64 };
    let original = input.read_declarations(layout).map_err(describe)?;
    let mut module = original.clone();
    let host = TestHost::new(source)?;
    let optimized = optimize(&mut module, &settings(source)?, &host).map_err(|failure| format!("{failure:?}"))?;

    let mut results = HashMap::new();
    for (id, global) in &original.globals {
        if global.function().is_none() || global.definition.is_none() {
            continue;
        }
        let mut before = Body::default();
        Reader::with_hints().function(&original, id, &mut before).map_err(describe)?;
        let lines = match optimized.bodies[id].as_deref().map(|after| print(&module, id, after)) {
            None => vec!["removed".into()],
            Some(after) if after == print(&original, id, &before) => vec!["unchanged".into()],
            Some(mut after) => {
                after.extend(added_constants(&module, &after));
                after
            }
        };
        results.insert(global.display_name().into_owned(), lines);
    }
    Ok(results)
}

/// The definitions of the constants that the optimizer has made for a function with these lines.
fn added_constants(module: &Module, lines: &[String]) -> Vec<String> {
    let mut printer = ModulePrinter::new(module);
    for (id, global) in &module.globals {
        if let Some(body) = module.built_body(id)
            && lines.iter().any(|line| line.contains(&format!("@{},", global.display_name())))
        {
            printer.add_variable(id, body, body.values.keys().next_back().expect("it has an initializer"));
        }
    }
    let text = printer.finish().expect("a table can be printed");
    text.lines().filter(|line| line.contains(" = private ")).map(String::from).collect()
}

/// A function's blocks. Its values and blocks are numbered in the order of their first mention, from its parameters on,
/// so that the text does not depend on how a pass has made them.
fn print(module: &Module, id: GlobalId, body: &Body) -> Vec<String> {
    let mut names: [HashMap<String, usize>; 2] = Default::default();
    let mut renumber = |word: &str| {
        let (prefix, rest) = word.split_at(word.find(|it: char| it.is_ascii_digit()).unwrap_or(word.len()));
        let (number, suffix) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()));
        let names = match prefix {
            "%v" => &mut names[0],
            "%b" | "b" if !number.is_empty() => &mut names[1],
            _ => return word.to_string(),
        };
        let next = names.len();
        format!("{prefix}{}{suffix}", names.entry(number.into()).or_insert(next))
    };
    let mut lines = Vec::new();
    for line in module.print_function(id, body) {
        lines.push(String::from_iter(line.text.split_inclusive([' ', '(']).map(&mut renumber)));
    }
    lines[1..lines.len() - 1].to_vec()
}
