//! Writes a call of each of a header's macros. A macro does not say which of its arguments are constants, or what their
//! ranges are, so several calls are tried and clang picks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::drivers::ARGUMENT_BYTES;
use super::pattern;
use super::sets::Set;
use crate::Outcome;
use crate::tools::{succeed, tests_folder, text};

/// The most arguments that a builtin is tried with, where a macro is only another name for it.
const MAX_BUILTIN_ARGUMENTS: usize = 3;

struct Macro {
    name: String,
    argument_count: usize,
    /// With `ARG0` and so on for the arguments.
    expansion: String,
}

/// One of the calls that are tried.
struct Candidate {
    /// That of its function. Of the candidates that share it, the first that clang accepts is kept.
    name: String,
    call: String,
}

/// The IR of the headers' inline functions, and of a function for each macro that calls it.
pub fn compile_with_calls(set: &Set, folder: &Path) -> Outcome<String> {
    let source = folder.join("calls.cpp");
    let includes: String = set.headers.iter().map(|header| format!("#include <{header}>\n")).collect();
    let macros = list_macros(set, &includes, &source)?;
    let mut candidates: Vec<_> = macros.iter().flat_map(|each| candidates(set, each)).collect();
    let clang = |candidates: &[Candidate], options: &[&str]| -> Outcome<_> {
        let mut functions = format!("{includes}#line 1\n");
        for (index, Candidate { name, call }) in candidates.iter().enumerate() {
            functions += &format!("extern \"C\" void {name}_{index}(char *p) {{ Result{{p}}, {call}; }}\n");
        }
        fs::write(&source, functions)?;
        let prelude = tests_folder().join("support/macro_calls.hpp");
        Ok(set.clang().args(options).arg("-include").arg(prelude).arg(&source).output()?)
    };

    let said = text(&clang(&candidates, &["-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics"])?.stderr);
    let mut errors = BTreeMap::new();
    for found in pattern(r"(?m)calls\.cpp:(\d+):\d+: error: (.*)").captures_iter(&said) {
        errors.insert(found[1].parse::<usize>()? - 1, found[2].to_owned());
    }
    let mut names = BTreeSet::new();
    let mut lines = 0..;
    candidates
        .retain(|candidate| !errors.contains_key(&lines.next().unwrap_or(0)) && names.insert(candidate.name.clone()));
    let is_called = |each: &Macro| candidates.iter().any(|kept| kept.call.starts_with(&format!("{}(", each.name)));
    let uncalled = BTreeSet::from_iter(macros.iter().filter(|each| !is_called(each)).map(|each| &each.name));
    assert!(uncalled.is_empty(), "no call was found of {uncalled:?}");

    let output = clang(&candidates, &["-S", "-emit-llvm", "-O2", "-Xclang", "-disable-llvm-passes", "-o", "-"])?;
    assert!(output.status.success(), "{}", text(&output.stderr));
    // clang 22 writes the wrong cast for `vec_insert4b`.
    Ok(text(&output.stdout).replace("addrspacecast <", "bitcast <"))
}

/// The macros that expand to builtins, all of which the processor has.
fn list_macros(set: &Set, includes: &str, source: &Path) -> Outcome<Vec<Macro>> {
    let preprocess = |option: &str, lines: String| -> Outcome<String> {
        fs::write(source, lines)?;
        Ok(text(&succeed(set.clang().args(["-E", option]).arg(source))?.stdout))
    };
    let definition = pattern(&format!(r"^#define ((?:{})\w+)(?:\((?<parameters>.*?)\)| __builtin_)", set.macros));
    let later = pattern(set.later);
    let mut calls = includes.to_owned();
    for found in preprocess("-dM", includes.to_owned())?.lines().filter_map(|line| definition.captures(line)) {
        let written = found.name("parameters").map(|list| list.as_str().split_terminator(',').count());
        for count in written.map_or(1..=MAX_BUILTIN_ARGUMENTS, |count| count..=count) {
            let arguments = Vec::from_iter((0..count).map(|index| format!("ARG{index}"))).join(", ");
            calls += &format!("@\"{name}\"@{count}@{name}({arguments})\n", name = &found[1]);
        }
    }
    let mut macros = Vec::new();
    for line in preprocess("-P", calls)?.lines() {
        if let ["", name, count, expansion] = line.split('@').collect::<Vec<_>>()[..] {
            let name = name.trim_matches('"').to_owned();
            macros.push(Macro { name, argument_count: count.parse()?, expansion: expansion.to_owned() });
        }
    }

    let builtin = pattern(r"__builtin_\w+");
    let builtins =
        |each: &Macro| BTreeSet::from_iter(builtin.find_iter(&each.expansion).map(|found| found.as_str().to_owned()));
    let questions = BTreeSet::from_iter(macros.iter().flat_map(builtins));
    let questions = questions.iter().map(|name| format!("#if __has_builtin({name})\n{name}\n#endif\n"));
    let available = BTreeSet::from_iter(preprocess("-P", questions.collect())?.split_whitespace().map(str::to_owned));
    macros.retain(|each| {
        !later.is_match(&each.name) && !builtins(each).is_empty() && builtins(each).is_subset(&available)
    });
    Ok(macros)
}

fn candidates(set: &Set, each: &Macro) -> Vec<Candidate> {
    let Macro { name, argument_count, expansion } = each;
    // An argument that is no constant is cast to a vector, a mask or a pointer, or is kept in a variable.
    let variable = pattern(r"(?:\((?:__[mv]\w+|[\w ]+\*[\w ]*)\) *\(*|= )ARG(\d)\b");
    let marked = Vec::from_iter(variable.captures_iter(expansion).filter_map(|found| found[1].parse::<usize>().ok()));
    let all_but = |constant_count: usize| Vec::from_iter(0..argument_count.saturating_sub(constant_count));
    let mut choices = vec![marked.clone()];
    if marked.len() + 1 < *argument_count || marked.is_empty() {
        choices.extend([all_but(1), all_but(0), all_but(2)]);
        choices.rotate_left(if marked.is_empty() { 1 } else { 0 });
    }
    // The last constant of a rounded operation chooses a rounding, or only suppresses exceptions.
    let constants: &[(u8, u8)] = if name.contains("_round") { &[(1, 9), (1, 8), (1, 1)] } else { &[(1, 1), (0, 0)] };
    let mut candidates = Vec::new();
    for (number, ty) in set.argument_types.iter().enumerate() {
        for variables in &choices {
            for &(usual, last) in constants {
                let argument = |index: usize| match index {
                    0 if let Some(lane) = lane_in_memory(name) => format!("({lane} *)Any{{p}}"),
                    _ if variables.contains(&index) => format!("({ty})Any{{p + {}}}", ARGUMENT_BYTES * index),
                    _ if index + 1 == *argument_count => last.to_string(),
                    _ => usual.to_string(),
                };
                let arguments = Vec::from_iter((0..*argument_count).map(argument)).join(", ");
                candidates
                    .push(Candidate { name: format!("macro{number}{name}"), call: format!("{name}({arguments})") });
            }
        }
    }
    candidates
}

/// The loads and stores of NEON check the type of their pointer, which their names give.
fn lane_in_memory(name: &str) -> Option<String> {
    if !name.starts_with("vld") && !name.starts_with("vst") {
        return None;
    }
    let suffix = name.split('_').rfind(|word| !word.starts_with('x'))?;
    let (kind, bits) = suffix.split_at(suffix.find(|letter: char| letter.is_ascii_digit())?);
    let kinds = [("s", "int"), ("u", "uint"), ("p", "poly"), ("f", "float"), ("bf", "bfloat")];
    Some(format!("{}{bits}_t", kinds.iter().find(|(letters, _)| *letters == kind)?.1))
}
