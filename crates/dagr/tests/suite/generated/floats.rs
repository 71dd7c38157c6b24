//! Every operation on floats that has a constrained form, in that form and the plain one, for every format.
//!
//! `tests/support/float_oracle.c` calls each function in each rounding mode, and works out the right values and
//! exceptions.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::targets::{TARGETS, Target};
use crate::tools::{compile, succeed, tests_folder, text};

/// The operations within one format: how many operands they take, and whether they name a rounding mode.
const WITHIN_FORMAT: [(&str, usize, bool); 6] = [
    ("fadd fsub fmul fdiv frem pow atan2", 2, true),
    ("fma fmuladd", 3, true),
    ("sqrt rint nearbyint sin cos tan asin acos atan sinh cosh tanh exp exp2 log log2 log10", 1, true),
    ("floor ceil trunc round roundeven", 1, false),
    ("minnum maxnum minimum maximum", 2, false),
    ("fcmp fcmps", 2, false),
];
const PREDICATES: &str = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno";
const INTEGERS: [&str; 9] = ["i1", "i8", "i24", "i32", "i53", "i64", "i65", "i128", "i200"];
const INSTRUCTIONS: &str = "fadd fsub fmul fdiv frem fcmp fpext fptrunc fptosi fptoui sitofp uitofp";

/// How far apart the oracle puts the lanes of an operand or a result.
const LANE_BYTES: usize = 32;

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for target in &TARGETS {
        let name = |part: &str| format!("generated/floats/{part}/{}", target.name);
        // GCC has no `_Float128` for 32 bits, where `tests/run/float_conversions.c` checks what is the target's own.
        if target.layout().pointer_bits == 64 {
            trials.push(Trial::test(name("values"), move || check_values(target)));
        }
        let environment = tests_folder().join("support/float_environment.ll");
        let workaround = tests_folder().join("support/mffsl.c");
        trials.push(Trial::test(name("environment"), move || run(target, &environment, &[&workaround])));
        trials.push(Trial::test(name("inline"), move || check_inline(target)));
    }
    trials
}

#[derive(Clone)]
struct Case {
    operation: &'static str,
    predicate: &'static str,
    operands: Vec<&'static str>,
    result: &'static str,
    names_rounding: bool,
    is_strict: bool,
    /// One for a scalar.
    lanes: usize,
}

fn bits(format: &str) -> u32 {
    match format {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" => 64,
        "x86_fp80" => 80,
        _ => 128,
    }
}

fn cases(target: &Target) -> Vec<Case> {
    let mut formats = vec!["half", "bfloat", "float", "double"];
    if target.layout().pointer_bits == 64 {
        formats.push("fp128");
    }
    match target.name {
        "x86_64" => formats.push("x86_fp80"),
        "ppc64" | "ppc32" => formats.push("ppc_fp128"),
        _ => {}
    }
    let mut cases = Vec::new();
    let mut add = |operation, predicate, operands: &[&'static str], result, names_rounding| {
        for (is_strict, lanes) in [(true, 1), (true, 3), (false, 1), (false, 3)] {
            let has_no_vector_form = lanes > 1 && is_strict && matches!(operation, "lround" | "llround");
            let has_no_plain_form = !is_strict && operation == "fcmps";
            if !has_no_vector_form && !has_no_plain_form {
                let operands = operands.to_vec();
                cases.push(Case { operation, predicate, operands, result, names_rounding, is_strict, lanes });
            }
        }
    };
    for &format in &formats {
        for (operations, count, names_rounding) in WITHIN_FORMAT {
            for operation in operations.split(' ') {
                if operation.starts_with("fcmp") {
                    for predicate in PREDICATES.split(' ') {
                        add(operation, predicate, &[format; 2], "i1", false);
                    }
                } else {
                    add(operation, "", &vec![format; count], format, names_rounding);
                }
            }
        }
        for operation in ["ldexp", "powi"] {
            add(operation, "", &[format, "i32"], format, true);
        }
        for (operation, result) in [
            ("lrint", "i32"),
            ("lrint", "i64"),
            ("llrint", "i64"),
            ("lround", "i32"),
            ("lround", "i64"),
            ("llround", "i64"),
        ] {
            add(operation, "", &[format], result, operation.ends_with("rint"));
        }
        for integer in INTEGERS {
            add("fptosi", "", &[format], integer, false);
            add("fptoui", "", &[format], integer, false);
            add("sitofp", "", &[integer], format, true);
            add("uitofp", "", &[integer], format, true);
        }
        for &wider in formats.iter().filter(|wider| bits(wider) > bits(format)) {
            add("fpext", "", &[format], wider, false);
            add("fptrunc", "", &[wider], format, true);
        }
    }
    cases
}

impl Case {
    fn name(&self) -> String {
        let form = if self.is_strict { "strict" } else { "plain" };
        format!("{}{}_{}_{}_{form}{}", self.operation, self.predicate, self.operands[0], self.result, self.lanes)
    }

    fn lanes_of(&self, operand: usize) -> usize {
        if self.operation == "powi" && operand == 1 { 1 } else { self.lanes }
    }

    /// Appends `void (result, a, b, c)`, which takes pointers, and the declaration that it needs.
    fn write(&self, module: &mut String) -> std::fmt::Result {
        let shaped = |lane: &str, lanes| if lanes == 1 { lane.to_owned() } else { format!("<{lanes} x {lane}>") };
        let name = self.name();
        let operation = self.operation;
        let predicate = self.predicate;
        let attribute = if self.is_strict { "strictfp" } else { "" };
        writeln!(module, "define void @{name}(ptr %result, ptr %p0, ptr %p1, ptr %p2) {attribute} {{")?;
        let mut operands = Vec::new();
        for (index, lane_type) in self.operands.iter().enumerate() {
            let ty = shaped(lane_type, self.lanes_of(index));
            let mut value = "poison".to_owned();
            for lane in 0..self.lanes_of(index) {
                let own = format!("{index}_{lane}");
                writeln!(module, "%a{own} = getelementptr i8, ptr %p{index}, i64 {}", lane * LANE_BYTES)?;
                writeln!(module, "%s{own} = load {lane_type}, ptr %a{own}")?;
                if self.lanes_of(index) == 1 {
                    value = format!("%s{own}");
                } else {
                    writeln!(module, "%v{own} = insertelement {ty} {value}, {lane_type} %s{own}, i32 {lane}")?;
                    value = format!("%v{own}");
                }
            }
            operands.push((ty, value));
        }

        let result = shaped(self.result, self.lanes);
        let mut declaration = String::new();
        if !self.is_strict && INSTRUCTIONS.split(' ').any(|instruction| instruction == operation) {
            let rest = operands.get(1).map_or(format!(" to {result}"), |second| format!(", {}", second.1));
            writeln!(module, "%r = {operation} {predicate} {} {}{rest}", operands[0].0, operands[0].1)?;
        } else {
            let metadata =
                [(predicate, !predicate.is_empty()), ("round.dynamic", self.names_rounding), ("fpexcept.strict", true)];
            for (word, is_given) in metadata {
                if self.is_strict && is_given {
                    operands.push(("metadata".into(), format!("!\"{word}\"")));
                }
            }
            // The suffix is there to keep the declarations apart. LLVM puts the right one in its place.
            let family = if self.is_strict { "experimental.constrained." } else { "" };
            let callee = format!("{result} @llvm.{family}{operation}.{name}");
            let (types, args): (Vec<_>, Vec<_>) =
                operands.iter().map(|(ty, value)| (&ty[..], format!("{ty} {value}"))).unzip();
            writeln!(module, "%r = call {callee}({}) {attribute}", args.join(", "))?;
            declaration = format!("declare {callee}({})", types.join(", "));
        }

        if self.lanes == 1 {
            writeln!(module, "store {result} %r, ptr %result")?;
        } else {
            for lane in 0..self.lanes {
                writeln!(module, "%r{lane} = extractelement {result} %r, i32 {lane}")?;
                writeln!(module, "%to{lane} = getelementptr i8, ptr %result, i64 {}", lane * LANE_BYTES)?;
                writeln!(module, "store {} %r{lane}, ptr %to{lane}", self.result)?;
            }
        }
        writeln!(module, "ret void\n}}\n{declaration}")
    }
}

fn module_of(cases: &[Case]) -> Outcome<String> {
    let mut module = String::new();
    for case in cases {
        case.write(&mut module)?;
    }
    Ok(module)
}

fn check_values(target: &Target) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    let cases = cases(target);
    fs::write(at("cases.ll"), module_of(&cases)?)?;
    let mut table = String::new();
    for case in &cases {
        let Case { operation, predicate, operands, result, is_strict, lanes, .. } = case;
        let fields = format!("{operation:?}, {predicate:?}, {:?}, {result:?}", operands[0]);
        writeln!(table, "CASE({}, {fields}, {}, {}, {lanes})", case.name(), operands.len(), u8::from(*is_strict))?;
    }
    fs::write(at("cases.h"), table)?;
    succeed(
        target
            .tool("gcc")
            .args(["-O1", "-frounding-math", "-fsignaling-nans", "-fno-builtin", "-c", "-I"])
            .args([scratch.path(), &tests_folder().join("support/float_oracle.c")])
            .arg("-o")
            .arg(at("oracle.o")),
    )?;
    run(target, &at("cases.ll"), &[&at("oracle.o")])
}

/// For the oldest processor at both levels, and for the newest. It must exit with zero.
fn run(target: &Target, module: &Path, objects: &[&Path]) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    let newest = target.newest_processor().map(|processor| vec!["-O2", processor]);
    for flags in [vec!["-O0"], vec!["-O2"]].into_iter().chain(newest) {
        let common = ["-filetype=obj", "-relocation-model=pic", "-mtriple", target.triple];
        fs::write(at("own.o"), compile(module, &[&common[..], target.flags, &flags].concat())?)?;
        let mut linker = target.tool("gcc");
        succeed(linker.args(objects).arg(at("own.o")).args(["-lm", "-o"]).arg(at("program")))?;
        // The C library reads the rounding mode with `mffsl`, which a POWER8 takes for `mffs` and qemu's does not.
        succeed(target.runner_for(target.level(target.newest_processor().as_slice())).arg(at("program")))
            .map_err(|error| format!("with {flags:?}: {}", error.message().unwrap_or("")))?;
    }
    Ok(())
}

/// For each function, a function of libm that it calls. Those of libgcc start with an underscore, and are always there.
fn libm_calls(assembly: &str) -> BTreeMap<&str, &str> {
    let mut calls = BTreeMap::new();
    let mut function = "";
    for line in assembly.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [label, ..] if label.ends_with(':') && label.starts_with(char::is_alphabetic) => function = label,
            ["call" | "callq" | "bl", callee, ..] if callee.starts_with(char::is_alphabetic) => {
                calls.insert(function, callee);
            }
            _ => {}
        }
    }
    calls
}

/// What links without libm when llc compiles it must do so with dagr.
fn check_inline(target: &Target) -> Outcome {
    let mut cases = cases(target);
    // Left out are the cases that llc cannot compile, and those that nothing ever has instructions for.
    cases.retain(|case| {
        let is_plain_scalar = !case.is_strict && case.lanes == 1;
        let is_compiled = match case.operands[0] {
            "float" | "double" => {
                !case.operation.starts_with('l') || case.lanes == 1 || case.result == "i64" && !case.is_strict
            }
            "half" => is_plain_scalar && case.result == "half",
            "fp128" | "x86_fp80" => case.lanes == 1 && case.result != "i32",
            _ => false,
        };
        let operations =
            "floor ceil trunc round roundeven rint nearbyint lrint llrint lround llround sqrt fma minnum maxnum ldexp";
        is_compiled && operations.split(' ').any(|operation| operation == case.operation)
    });
    let module = tempfile::Builder::new().suffix(".ll").tempfile()?;
    fs::write(&module, module_of(&cases)?)?;
    let mut faults = String::new();
    for processor in [None].into_iter().chain(target.processors().map(Some)) {
        let flags = [&["-O2", "-mtriple", target.triple], processor.as_slice()].concat();
        let own = text(&compile(module.path(), &flags)?);
        let reference =
            text(&succeed(Command::new("llc-22").args(&flags).args(["-o", "-"]).arg(module.path()))?.stdout);
        let (own, reference) = (libm_calls(&own), libm_calls(&reference));
        assert!(!own.is_empty() && !reference.is_empty(), "every target has some calls");
        for (function, callee) in own.iter().filter(|(function, _)| !reference.contains_key(*function)) {
            writeln!(faults, "{function} calls {callee} with {flags:?}")?;
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}
