//! A module of generated functions with the table of their runs, which `tests/support/checks.c` goes through.

use std::collections::BTreeSet;

use super::code::Code;
use super::runs::{BUFFER_BYTES, Run, Runs};
use crate::Outcome;
use crate::program::Program;
use crate::targets::{AVX512, Target};
use crate::tools::{check_features, tests_folder};

/// The size of a function's name in the table, with its zero byte. It is as in `tests/support/checks.c`.
const LABEL_BYTES: usize = 64;

pub struct TestFunction {
    pub code: Code,
    pub runs: Runs,
}

impl TestFunction {
    pub fn is_mostly_defined(&self) -> bool {
        self.runs.are_mostly_defined()
    }
}

#[derive(Default)]
pub struct Checks {
    definitions: String,
    declarations: BTreeSet<String>,
    rows: Vec<String>,
    function_count: usize,
    /// What the generator should have tested and could not. Any of these fails the test.
    gaps: Vec<String>,
}

impl Checks {
    /// Adds a function, most of whose runs must be defined.
    pub fn add(&mut self, name: &str, function: TestFunction) {
        let TestFunction { code, runs } = function;
        if !runs.are_mostly_defined() {
            self.report_gap(format!("{name}: only {} of {} runs are defined", runs.defined.len(), runs.wanted));
        }
        let symbol = self.add_definition(name, code);
        let label = format!("{symbol:<width$.width$}\0", width = LABEL_BYTES - 1);
        let label = byte_array(label.as_bytes());
        for Run { before, after } in &runs.defined {
            self.rows.push(format!(
                "%check {{ ptr @\"{symbol}\", {label}, {}, {} }}",
                byte_array(before),
                byte_array(after)
            ));
        }
    }

    /// Adds a function that is only compiled, and returns its symbol.
    pub fn add_definition(&mut self, name: &str, code: Code) -> String {
        self.function_count += 1;
        let symbol = format!("{} #{}", name.replace([',', ';', '@'], ""), self.function_count);
        self.definitions += &code.definition(&symbol);
        self.declarations.extend(code.declarations);
        symbol
    }

    pub fn report_gap(&mut self, gap: String) {
        self.gaps.push(gap);
    }

    pub fn module(&self) -> String {
        let buffer = format!("[{BUFFER_BYTES} x i8]");
        let mut module = format!("%check = type {{ ptr, [{LABEL_BYTES} x i8], {buffer}, {buffer} }}\n");
        module += &self.definitions;
        module.extend(self.declarations.iter().map(String::as_str));
        let count = self.rows.len();
        module += &format!("@check_count = constant i32 {count}\n");
        module += &format!("@checks = constant [{count} x %check] [\n{}]\n", self.rows.join(",\n"));
        module
    }

    /// Compiles and runs the module. If that fails, the module is kept for a look.
    pub fn run(&self, target: &'static Target, processor: Option<&str>) -> Outcome {
        if !self.gaps.is_empty() {
            return Err(format!("the generator leaves these untested:\n{}", self.gaps.join("\n")).into());
        }
        let mut file = tempfile::Builder::new().prefix("dagr-generated-").suffix(".ll").tempfile()?;
        std::fs::write(&file, self.module())?;
        let companions = vec![tests_folder().join("support/checks.c")];
        let program = Program { target, companions, flags: Vec::from_iter(processor), link: None };
        let mut outcome = program.run(file.path());
        let asks_for_features = self.definitions.contains("target-features") || processor == Some(AVX512);
        if outcome.is_ok() && !asks_for_features {
            outcome = check_features(target, file.path(), processor);
        }
        file.disable_cleanup(outcome.is_err());
        outcome.map_err(|error| format!("{}\nin {}", error.message().unwrap_or(""), file.path().display()).into())
    }
}

fn byte_array(bytes: &[u8]) -> String {
    let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02x}")).collect();
    format!("[{} x i8] c\"{escaped}\"", bytes.len())
}
