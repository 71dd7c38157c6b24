//! The text of `-help`, which is made from the table of options, and of `-version`.

use std::collections::BTreeSet;

use super::options::{self, Flag, Kind, Row};

const USAGE: &str = "\
usage: dagr [options] [input.ll | input.bc]      compile LLVM IR, as llc does; the input is standard input by default
       dagr cc|c++ [clang's arguments]           compile C or C++
       dagr cargo build|test|run [arguments]     compile Rust
       dagr run [options] [--load LIBRARY] [--perf] input [arguments]      run its `main`, as lli does
       dagr explain [options] input --function NAME [--dot]                show how it is compiled, in a page or graphs
";

const FOOTER: &str =
    "An option takes one dash or two, and its value after `=` or a space. Those that only tune llc are accepted.\n";

/// The width of the column that shows the options' syntax.
const SYNTAX_WIDTH: usize = 30;

pub fn help() -> String {
    let output: String = options::OUTPUT.iter().map(describe).collect();
    let response_file = lines("@FILE", "more options");
    let inspection: String = options::INSPECTION.iter().map(describe).collect();
    format!("{USAGE}\n{output}{response_file}\n{inspection}\n{FOOTER}")
}

fn describe(row: &Row) -> String {
    let forms: Vec<String> = row.flags.iter().map(syntax).collect();
    lines(&forms.join(", "), row.help)
}

fn lines(mut syntax: &str, help: &str) -> String {
    let mut text = String::new();
    if syntax.len() >= SYNTAX_WIDTH && !help.is_empty() {
        text = format!("  {syntax}\n");
        syntax = "";
    }
    for line in help.split('\n') {
        text += format!("  {syntax:<SYNTAX_WIDTH$}{line}").trim_end();
        text.push('\n');
        syntax = "";
    }
    text
}

fn syntax(flag: &Flag) -> String {
    let name = flag.name;
    match flag.kind {
        Kind::Switch(_) => format!("-{name}"),
        Kind::Text(placeholder, _) => format!("-{name}={placeholder}"),
        Kind::Path(placeholder, _) => format!("-{name} {placeholder}"),
        Kind::Level(levels, _) => levels.iter().map(|level| format!("-{name}{level}")).collect::<Vec<_>>().join(", "),
    }
}

/// What `-mcpu` and `-mattr` take. `None` for a triple that is no target's.
pub fn processors(triple: &str) -> Option<String> {
    let table = dagr_targets::find(triple)?.isa.features();
    let list = |names: BTreeSet<&str>| names.into_iter().map(|name| format!("  {name}\n")).collect::<String>();
    Some(format!(
        "Processors, for -mcpu:\n{}\nFeatures that change dagr's code, for -mattr:\n{}",
        list(table.processor_names().collect()),
        list(table.feature_names().collect()),
    ))
}

/// Callers of llc parse this, so it has the layout of llc's.
pub fn version() -> String {
    let own = env!("CARGO_PKG_VERSION");
    let host = dagr_targets::HOST;
    let targets: Vec<_> =
        dagr_targets::TARGETS.iter().map(|target| format!("{:7} - {}", target.name, target.description)).collect();
    format!(
        "dagr {own}, which reads the IR of\n  LLVM version 22.1.0\n  Default target: {host}\n\n  \
         Registered Targets:\n    {}\n",
        targets.join("\n    ")
    )
}
