//! Wraps each function of a header in a driver, which takes the buffer of `tests/support/twins.c`. It loads the
//! arguments from there, and leaves the result there.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::pattern;
use super::sets::Set;
use crate::Outcome;
use crate::tools::{succeed, text};

pub const ARGUMENT_BYTES: usize = 64;
/// Where in the buffer a pointer points.
const MEMORY: usize = 512;

/// A module of drivers, named `call.` and the function's name, with those functions inlined.
pub fn make(set: &Set, functions: &str, folder: &Path) -> Outcome<String> {
    let attributes = pattern(r#"^attributes (#\d+) .*("target-cpu"="[^"]*" "target-features"="[^"]*")"#);
    let groups =
        functions.lines().filter(|line| line.starts_with("attributes")).filter_map(|line| attributes.captures(line));
    let features = BTreeMap::from_iter(groups.map(|found| (found[1].to_owned(), found[2].to_owned())));
    let baseline = features.values().min_by_key(|list| list.len()).ok_or("some function has features")?;
    let definition =
        pattern(r"^define (?:internal|dso_local) (?:noundef |signext |zeroext )*(.*) @(\w+)\((.*)\) (#\d+)");
    let later = pattern(set.later);
    let mut module = String::new();
    let mut drivers = String::new();
    for line in functions.lines().filter(|line| !line.starts_with("@llvm.")) {
        if line.starts_with("define")
            && let Some(found) = definition.captures(line)
        {
            let (_, [result, name, parameters, group]) = found.extract();
            if features[group] == *baseline && !later.is_match(name) {
                drivers += &driver(result, name, parameters, baseline);
            }
            module += &line.replace("define dso_local", "define internal");
        } else {
            module += line;
        }
        module += "\n";
    }
    let path = folder.join("drivers.ll");
    fs::write(&path, module + &drivers)?;
    let passes = "-passes=globaldce,always-inline,function(sroa,instcombine<no-verify-fixpoint>,simplifycfg),globaldce";
    Ok(text(&succeed(Command::new("opt-22").args([passes, "-S"]).arg(path))?.stdout))
}

fn driver(result: &str, name: &str, parameters: &str, features: &str) -> String {
    let mut lines = String::new();
    let mut arguments = Vec::new();
    for (index, parameter) in parameters.split_terminator(", ").enumerate() {
        let end = parameter.rfind([']', '>']).map_or(parameter.find(' ').unwrap_or(0), |bracket| bracket + 1);
        let ty = &parameter[..end];
        // Only scalars come in greater numbers than there is room for.
        let offset = ARGUMENT_BYTES * index % MEMORY + index / 8 * 4;
        lines += &if ty == "ptr" {
            format!("%v{index} = getelementptr i8, ptr %buffer, i64 {}\n", MEMORY + offset)
        } else {
            format!("%p{index} = getelementptr i8, ptr %buffer, i64 {offset}\n%v{index} = load {ty}, ptr %p{index}\n")
        };
        arguments.push(format!("{ty} %v{index}"));
    }
    let call = format!("call {result} @{name}({}) alwaysinline\n", arguments.join(", "));
    lines += &if result == "void" { call } else { format!("%result = {call}store {result} %result, ptr %buffer\n") };
    format!("define void @call.{name}(ptr %buffer) nounwind {features} {{\n{lines}ret void\n}}\n")
}

/// The text of each driver in a module, by the name of its function.
pub fn functions(module: &str) -> BTreeMap<&str, &str> {
    let drivers = module.split("define void @call.").skip(1).filter_map(|rest| rest.split_once('('));
    drivers.map(|(name, rest)| (name, rest.split("\n}\n").next().unwrap_or(rest))).collect()
}
