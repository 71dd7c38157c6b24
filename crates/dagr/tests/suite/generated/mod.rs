//! Seeded programs, compared with what the DAG interpreter or big integers say.
//!
//! Each function takes a pointer to a small buffer, reads its inputs from there, and leaves its results there.

mod control;
mod floats;
mod integers;
mod rules;
mod vectors;

use std::fmt::Write;

use dagr_dag::{Builder, Graph};

use dagr_ir::{Body, Cfg, GlobalId, Input, Reader, Verifier};
use dagr_prepare::{Preparer, Settings};
use dagr_prove::{Interpreter, Stop};
use fastrand::Rng;
use libtest_mimic::Trial;

use crate::Outcome;
use crate::tools::{Program, TARGETS, Target, tests_folder};

/// As in `tests/support/checks.c`.
const BUFFER_BYTES: usize = 160;
type Buffer = [u8; BUFFER_BYTES];
type Generator = fn(&mut Rng, &Target) -> Checks;

pub fn trials() -> Vec<Trial> {
    let families: [(_, _, Generator); 4] = [
        ("rules", 2, rules::generate),
        ("integers", 1, integers::generate),
        ("control", 2, control::generate),
        ("vectors", 1, vectors::generate),
    ];
    let mut trials = floats::trials();
    for (name, seeds, generate) in families {
        for (target, seed) in TARGETS.iter().flat_map(|target| (0..seeds).map(move |seed| (target, seed))) {
            let run = move || generate(&mut Rng::with_seed(seed), target).run(target, None);
            trials.push(Trial::test(format!("generated/{name}/{}/{seed}", target.name), run));
        }
        let newer =
            |target: &'static Target| (seeds..).zip(target.processors()).map(move |(seed, flag)| (target, seed, flag));
        for (target, seed, flag) in TARGETS.iter().flat_map(newer) {
            let run = move || generate(&mut Rng::with_seed(seed), target).run(target, Some(flag));
            trials.push(Trial::test(format!("generated/{name}/{}/{flag}", target.name), run));
        }
    }
    trials
}

pub fn large_module() -> String {
    control::generate(&mut Rng::with_seed(0), &TARGETS[0]).module()
}

/// One function's instructions.
#[derive(Default)]
struct Code {
    text: String,
    values: usize,
    /// The intrinsics that it calls.
    declarations: Vec<String>,
    attributes: &'static str,
}

impl Code {
    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "  {line}").expect("strings grow");
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.values += 1;
        format!("{prefix}{}", self.values)
    }

    fn value(&mut self, instruction: impl std::fmt::Display) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    /// Each argument is a type and a value. The name gets the first type as its suffix.
    fn intrinsic(&mut self, result: &str, name: &str, args: &[(&str, &str)]) -> String {
        let name = format!("{result} @llvm.{name}.{}", args[0].0.replace("float", "f32").replace("double", "f64"));
        self.declarations
            .push(format!("declare {name}({})\n", args.iter().map(|arg| arg.0).collect::<Vec<_>>().join(", ")));
        self.value(format!(
            "call {name}({})",
            args.iter().map(|(ty, value)| format!("{ty} {value}")).collect::<Vec<_>>().join(", ")
        ))
    }

    fn address(&mut self, offset: usize) -> String {
        self.value(format!("getelementptr i8, ptr %buffer, i64 {offset}"))
    }

    /// Volatile, so that nothing is known of it.
    fn input(&mut self, ty: &str, offset: usize) -> String {
        let address = self.address(offset);
        self.value(format!("load volatile {ty}, ptr {address}, align 1"))
    }

    fn output(&mut self, ty: &str, value: &str, offset: usize) {
        let address = self.address(offset);
        self.line(format!("store volatile {ty} {value}, ptr {address}, align 1"));
    }

    fn definition(&self, name: &str) -> String {
        format!(
            "define internal void @\"{name}\"(ptr %buffer) {} {{\nentry:\n{}  ret void\n}}\n",
            self.attributes, self.text
        )
    }

    /// What the interpreter makes of each input, on the graph as it is built with no combines.
    fn interpret(&self, inputs: impl IntoIterator<Item = Buffer>) -> Vec<(Buffer, Buffer)> {
        let declarations: std::collections::BTreeSet<_> = self.declarations.iter().map(String::as_str).collect();
        let (text, target) = (
            self.definition("f") + &String::from_iter(declarations),
            dagr_targets::find(TARGETS[0].triple).expect("it is known"),
        );
        let (mut graph, mut body, mut cfg, mut preparer) =
            (Graph::new(target), Body::default(), Cfg::default(), Preparer::default());
        let mut build = || {
            let (module, id) = (Input::scan(text.as_bytes())?.read()?, GlobalId::from_u32(0));
            Reader::default().function(&module, id, &mut body)?;
            Verifier::default().function(&module, id, &body, &mut cfg)?;
            preparer.run(
                &module,
                &mut body,
                &mut cfg,
                Settings { optimize: false, attributes: Default::default(), has_wide_store: false, max_scale: 1 },
            );
            graph.clear();
            Builder::default().run(&mut graph, &module, &module.globals[id], &body, &cfg, &preparer)
        };
        build().unwrap_or_else(|error| panic!("{}\n{text}", error.message()));
        let run = |input: Buffer| {
            let mut interpreter = Interpreter::new(&TARGETS[0].model, &graph, input.to_vec());
            match interpreter.run(&[0]) {
                Ok(_) => Some((input, *interpreter.memory.first_chunk()?)),
                Err(Stop::Undefined) => None,
                Err(Stop::Unsupported(what)) => panic!("cannot interpret {what} in\n{text}"),
            }
        };
        inputs.into_iter().filter_map(run).collect()
    }
}

/// Functions, each with buffers as they are before and after it.
#[derive(Default)]
struct Checks {
    definitions: String,
    declarations: std::collections::BTreeSet<String>,
    rows: Vec<String>,
    functions: usize,
}

impl Checks {
    fn add(&mut self, name: &str, code: Code, runs: &[(Buffer, Buffer)]) {
        self.functions += 1;
        let name = format!("{} #{}", name.replace([',', ';', '@'], ""), self.functions);
        let bytes = |bytes: &[u8]| {
            format!("[{} x i8] c\"{}\"", bytes.len(), String::from_iter(bytes.iter().map(|it| format!("\\{it:02x}"))))
        };
        self.definitions += &code.definition(&name);
        self.declarations.extend(code.declarations);
        let label = bytes(format!("{name:<63.63}\0").as_bytes());
        self.rows.extend(runs.iter().map(|(before, after)| {
            format!("%check {{ ptr @\"{name}\", {label}, {}, {} }}", bytes(before), bytes(after))
        }));
    }

    fn module(&self) -> String {
        let (count, rows) = (self.rows.len(), self.rows.join(",\n"));
        format!(
            "%check = type {{ ptr, [64 x i8], [{BUFFER_BYTES} x i8], [{BUFFER_BYTES} x i8] }}\n{}{}\
             @check_count = constant i32 {count}\n@checks = constant [{count} x %check] [\n{rows}]\n",
            self.definitions,
            String::from_iter(self.declarations.iter().map(String::as_str)),
        )
    }

    /// The module is kept for a look if it fails.
    fn run(&self, target: &'static Target, flag: Option<&str>) -> Outcome {
        assert!(self.rows.len() >= self.functions, "most runs should be defined");
        let mut file = tempfile::Builder::new().prefix("dagr-generated-").suffix(".ll").tempfile()?;
        std::fs::write(&file, self.module())?;
        let outcome = Program {
            target,
            companions: vec![tests_folder().join("support/checks.c")],
            flags: Vec::from_iter(flag),
            link: None,
        }
        .run(file.path());
        let asks_for_more = self.definitions.contains("target-features");
        let outcome =
            outcome.and_then(|()| if asks_for_more { Ok(()) } else { target.check_features(file.path(), flag) });
        file.disable_cleanup(outcome.is_err());
        outcome.map_err(|error| format!("{}\nin {}", error.message().unwrap_or(""), file.path().display()).into())
    }
}

fn put(buffer: &mut Buffer, offset: usize, value: u128, bits: u32) {
    let size = bits.div_ceil(8) as usize;
    buffer[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
}

fn noise(rng: &mut Rng) -> Buffer {
    std::array::from_fn(|_| rng.u8(..))
}
