//! The files in `tests/`, each of which says in comments what is expected of it. See `docs/testing.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;

use crate::Outcome;
use crate::program::Program;
use crate::targets::{AVX512, TARGETS, Target};
use crate::tools::{compare_with_bitcode, compile, dagr, succeed, tests_folder, text};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for folder in ["run", "faults"] {
        for (name, path) in files_in(folder) {
            let mut targets = selected_targets(&fs::read_to_string(&path).expect("it is text"));
            for &target in &targets {
                let path = path.clone();
                trials.push(Trial::test(format!("{folder}/{name}/{}", target.name), move || run(&path, target)));
            }
            // The optimizer does nearly the same for all the targets of one data layout.
            targets.dedup_by_key(|target| target.layout());
            for target in targets {
                let path = path.clone();
                let name = format!("optimized/{name}/{}", target.name);
                trials.push(Trial::test(name, move || run_optimized(&path, target)));
            }
        }
    }
    for (name, path) in files_in("assembly") {
        trials.push(Trial::test(format!("assembly/{name}"), move || match_assembly(&path)));
    }
    for (name, path) in files_in("errors") {
        trials.push(Trial::test(format!("errors/{name}"), move || refuse(&path)));
    }
    trials
}

/// By name.
fn files_in(folder: &str) -> BTreeMap<String, PathBuf> {
    let entries = fs::read_dir(tests_folder().join(folder)).expect("it exists");
    entries.flatten().map(|entry| (entry.file_name().display().to_string(), entry.path())).collect()
}

/// The values of the lines like `; key: value` or `// key: value`.
pub fn directives<'a>(source: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    source
        .lines()
        .filter_map(move |line| line.trim_start_matches([';', '/', ' ']).strip_prefix(key)?.strip_prefix(": "))
}

fn words<'a>(source: &'a str, key: &'a str) -> Vec<&'a str> {
    directives(source, key).flat_map(str::split_whitespace).collect()
}

fn companions(source: &str) -> Vec<PathBuf> {
    words(source, "with").iter().map(|name| tests_folder().join("support").join(name)).collect()
}

fn selected_targets(source: &str) -> Vec<&'static Target> {
    let only = words(source, "only");
    TARGETS.iter().filter(|target| only.is_empty() || only.iter().any(|word| target.is_selected_by(word))).collect()
}

/// A kind of link without which the program cannot pass.
fn required_link(source: &str) -> Option<&str> {
    words(source, "link").into_iter().find(|&link| matches!(link, "gc" | "executable-stack"))
}

/// Builds and runs a program for the oldest and the newest processor of a target, in each kind of link.
fn run(path: &Path, target: &'static Target) -> Outcome {
    let source = fs::read_to_string(path)?;
    let companions = companions(&source);
    let mut links: Vec<_> = words(&source, "link").into_iter().map(Some).collect();
    if required_link(&source).is_none() {
        links.insert(0, None);
    }
    let newest = if words(&source, "flags").contains(&AVX512) { None } else { target.newest_processor() };
    for processor in [None].into_iter().chain(newest.map(Some)) {
        let flags = [words(&source, "flags"), Vec::from_iter(processor)].concat();
        let program = |&link| Program { target, flags: flags.clone(), companions: companions.clone(), link };
        let programs: Vec<_> = links.iter().map(program).collect();
        if path.extension().is_some_and(|extension| extension == "ll") {
            programs.iter().try_for_each(|program| program.run(path))?;
        } else {
            run_through_clang(path, &words(&source, "clang"), processor, &programs)?;
        }
    }
    Ok(())
}

/// C and C++ go through clang first, with and without optimization. The bitcode must give the same object as the text.
fn run_through_clang(path: &Path, clang_flags: &[&str], processor: Option<&str>, programs: &[Program]) -> Outcome {
    let target = programs[0].target;
    let scratch = tempfile::tempdir()?;
    for level in ["-O0", "-O2"] {
        for program in programs {
            let pic = if program.link == Some("shared") { "-fPIC" } else { "-fPIE" };
            let module = scratch.path().join(format!("test{level}{pic}.ll"));
            if !module.exists() {
                let mut clang = target.front_end("clang-22");
                clang.args([level, pic]).args(clang_flags);
                clang.args(processor.map(|flag| flag.replace("-mcpu=x86", "-march=x86")));
                succeed(clang.arg(path).arg("-o").arg(&module))?;
                compare_with_bitcode(&module, "llvm-as-22", target.triple)?;
            }
            program.run(&module)?;
        }
    }
    Ok(())
}

/// Builds a program with `-optimize`, from IR that LLVM has not optimized.
fn run_optimized(path: &Path, target: &'static Target) -> Outcome {
    let source = fs::read_to_string(path)?;
    let scratch = tempfile::tempdir()?;
    let mut module = path.to_path_buf();
    if path.extension().is_none_or(|extension| extension != "ll") {
        module = scratch.path().join("test.ll");
        let mut clang = target.front_end("clang-22");
        clang.args(["-O2", "-Xclang", "-disable-llvm-passes", "-fPIE"]).args(words(&source, "clang"));
        succeed(clang.arg(path).arg("-o").arg(&module))?;
    }
    let flags = [words(&source, "flags"), vec!["-optimize"]].concat();
    Program { target, flags, companions: companions(&source), link: required_link(&source) }.run_once(&module)
}

/// The `; >` lines after a function are its instructions, all of them, in order. `*` stands for any text.
fn match_assembly(path: &Path) -> Outcome {
    let source = fs::read_to_string(path)?;
    let assembly = text(&compile(path, &words(&source, "flags"))?);
    let mut faults = String::new();
    let source = format!("\n{source}");
    let functions: Vec<_> = source.split("\ndefine ").skip(1).collect();
    assert!(!functions.is_empty(), "the file has no function");
    for function in functions {
        let name = function.split(['@', '(']).nth(1).ok_or("a function has a name")?;
        let expected: Vec<_> =
            function.lines().filter_map(|line| line.strip_prefix("; > ")).flat_map(|line| line.split("; ")).collect();
        let lines = assembly.lines().skip_while(|line| *line != format!("{name}:")).skip(1).map(str::trim);
        let found: Vec<_> =
            lines.take_while(|line| !line.starts_with(".size")).filter(|line| !line.starts_with('.')).collect();
        if expected.is_empty()
            || expected.len() != found.len()
            || !expected.iter().zip(&found).all(|(pattern, line)| fits(pattern, line))
        {
            faults += &format!("@{name} is\n; > {}\n", found.join("; "));
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}

pub fn fits(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| (0..=line.len()).any(|skipped| fits(rest, &line[skipped..])))
}

/// Each paragraph is a module, after a line `; error: LINE:COLUMN: MESSAGE` that does not count among its lines.
fn refuse(path: &Path) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let mut faults = String::new();
    let input = scratch.path().join("in.ll");
    let output = scratch.path().join("out.o");
    for case in fs::read_to_string(path)?.split("\n\n") {
        let (expected, module) = case
            .strip_prefix("; error: ")
            .and_then(|case| case.split_once('\n'))
            .ok_or("a case starts with its error")?;
        let (place, message) = expected.split_once(": ").ok_or("an error has a place")?;
        fs::write(&input, module)?;
        let _ = fs::remove_file(&output);
        let result = dagr().arg("-filetype=obj").arg(&input).arg("-o").arg(&output).output()?;
        let said = text(&result.stderr);
        if result.status.code() != Some(1)
            || output.exists()
            || !said.starts_with(&format!("{}:{place}: error: {message}", input.display()))
        {
            faults += &format!("expected {expected}\nfound {}, and {said}\n", result.status);
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}
