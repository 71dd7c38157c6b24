//! Calls each of the vendor's intrinsics, and compares the result with that of llc's build of the same call.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use dagr_describe::{Field, FieldKind, Inst, Model};
use libtest_mimic::Trial;

use crate::Outcome;
use crate::program::Program;
use crate::targets::{TARGETS, Target};
use crate::tools::{succeed, tests_folder, text};

/// Where a pointer points in the buffer of `tests/support/twins.c`. The arguments come before, 32 bytes apart.
const MEMORY: usize = 256;
const LANES: [(&str, u32); 6] = [("i8", 8), ("i16", 16), ("i32", 32), ("i64", 64), ("float", 32), ("double", 64)];
/// These are privileged, or leave what cannot be compared. That llc picks the same instruction is all that is checked.
const NOT_RUN: [&str; 15] = [
    "rdtsc", "rdrand", "rdseed", "xsetbv", "xgetbv", "xsave", "xrstor", "fxsave", "fxrstor", "ldmxcsr", "monitor",
    "mwait", "lve", "stmxcsr", "dsb",
];

pub fn trials() -> Vec<Trial> {
    let each = |target: &'static Target| Trial::test(format!("vendor/{}", target.name), move || compare(target));
    TARGETS.iter().filter(|target| target.has_vector_registers()).map(each).collect()
}

/// The number of guesses at the arguments' types: two lane types, and one of two widths of immediates.
const ARGUMENT_GUESSES: usize = LANES.len() * LANES.len() * 2;
const LANE_I32: usize = 2;
const LANE_I64: usize = 3;

/// A guess at an intrinsic's types. Its instruction gives the sizes of vectors, and LLVM's verifier is asked the rest.
#[derive(Clone, Copy)]
struct Guess {
    /// An index into [`LANES`].
    result: usize,
    /// Counts through all the combinations that the methods below take from it.
    arguments: usize,
}

impl Guess {
    /// A name may end in the types that it is overloaded on, the result's first.
    fn from_name(name: &str) -> Self {
        let lane = |word: &str| {
            let lane = word.strip_prefix('v')?.trim_start_matches(|digit: char| digit.is_ascii_digit());
            ["i8", "i16", "i32", "i64", "f32", "f64"].iter().position(|&known| known == lane)
        };
        let mut lanes = name.split('.').filter_map(lane);
        let result = lanes.next().unwrap_or(0);
        Self { result, arguments: lanes.next().unwrap_or(result) }
    }

    fn lane(self) -> usize {
        self.arguments % LANES.len()
    }

    /// The last vector's lanes are first taken to be those of the others.
    fn last_lane(self) -> usize {
        (self.arguments / LANES.len() + self.arguments) % LANES.len()
    }

    fn swaps_immediate_width(self) -> bool {
        self.arguments / (LANES.len() * LANES.len()) % 2 == 1
    }
}

struct Call<'a> {
    name: &'a str,
    inst: &'a Inst,
    model: &'a Model,
    guess: Guess,
}

impl Call<'_> {
    fn is_vector(&self, field: &Field) -> bool {
        matches!(field.kind, FieldKind::Register { class, .. } if self.model.classes[class].bits > 64)
    }

    fn type_of(&self, field: &Field, lane: usize) -> String {
        if matches!(&field.name[..], "p" | "base") {
            return "ptr".into();
        }
        let is_arm = self.name.starts_with("aarch64");
        match field.kind {
            FieldKind::Register { bits, .. } if self.is_vector(field) => {
                // Only Arm's intrinsics take vectors of less than 128 bits.
                let bits = if is_arm { bits } else { bits.max(128) };
                let (lane_type, lane_bits) = LANES[lane];
                if bits == 32 { "float".into() } else { format!("<{} x {lane_type}>", bits / lane_bits) }
            }
            FieldKind::Register { bits, .. } => format!("i{bits}"),
            _ => {
                let (usual, other) = if is_arm { ("i32", "i8") } else { ("i8", "i32") };
                if self.guess.swaps_immediate_width() { other.into() } else { usual.into() }
            }
        }
    }

    fn result(&self) -> String {
        let defs: Vec<_> = self.inst.fields.iter().filter(|field| field.is_def() && !self.inst.has("stores")).collect();
        match defs[..] {
            [] => "void".into(),
            [first, ..] if self.name.contains(".ld") && defs.len() > 1 => {
                format!("{{ {} }}", vec![self.type_of(first, self.guess.result); defs.len()].join(", "))
            }
            [first, second] if !self.is_vector(second) => {
                format!("{{ {}, {} }}", self.type_of(first, 0), self.type_of(second, 0))
            }
            [first, ..] => self.type_of(first, self.guess.result),
        }
    }

    fn parameters(&self) -> Vec<(&Field, String)> {
        let fields =
            self.inst.operands.iter().map(|operand| &self.inst.fields[operand.field]).filter(|field| !field.is_def());
        let last = fields.clone().rfind(|field| self.is_vector(field)).map(|field| &field.name);
        let lane = |field: &Field| match &field.name[..] {
            "indices" if field.vector.is_some_and(|ty| ty.bits() == 32) => LANE_I32,
            "indices" => LANE_I64,
            "c" if self.name.starts_with("aarch64") => self.guess.result,
            _ if Some(&field.name) == last => self.guess.last_lane(),
            _ => self.guess.lane(),
        };
        fields.map(|field| (field, self.type_of(field, lane(field)))).collect()
    }

    /// A function that takes the buffer, and the declaration that it needs.
    fn text(&self, label: &str, features: &str, immediate: u32) -> [String; 2] {
        let parameters = self.parameters();
        let result = self.result();
        let mut lines = String::new();
        let mut args = Vec::new();
        for (index, (field, ty)) in parameters.iter().enumerate() {
            let offset = if ty == "ptr" { MEMORY } else { 32 * index };
            lines += &format!(
                "  %p{index} = getelementptr i8, ptr %buffer, i64 {offset}\n  %v{index} = load {ty}, ptr %p{index}\n"
            );
            if ty == "ptr" {
                args.push(format!("ptr %p{index}"));
            } else if field.name == "stride" {
                args.push(format!("{ty} {}", 1 << (immediate % 4)));
            } else if let FieldKind::Immediate { bits, .. } = field.kind {
                args.push(format!("{ty} {}", immediate % (1 << bits)));
            } else if field.name == "indices" {
                let lane = field.vector.map_or(dagr_describe::Ty::Void, |vector| vector.lane());
                lines += &format!("  %w = and {ty} %v{index}, splat ({lane} 7)\n");
                args.push(format!("{ty} %w"));
            } else {
                args.push(format!("{ty} %v{index}"));
            }
        }
        let call = format!("call {result} @llvm.{}({})", self.name, args.join(", "));
        lines += &if result == "void" {
            format!("  {call}\n")
        } else {
            format!("  %r = {call}\n  store {result} %r, ptr %buffer\n")
        };
        let types: Vec<_> = parameters.into_iter().map(|(_, ty)| ty).collect();
        [
            format!(
                "define internal void @{label}(ptr %buffer) \"target-features\"=\"{features}\" {{\n{lines}  ret void\n}}\n"
            ),
            format!("declare {result} @llvm.{}({})\n", self.name, types.join(", ")),
        ]
    }
}

/// Tries each guess on all the calls at once.
fn find_types(calls: &mut [Call], module: &std::path::Path) -> Outcome {
    for _ in 0..LANES.len() + ARGUMENT_GUESSES {
        let texts = calls.iter().enumerate().flat_map(|(index, call)| call.text(&format!("f{index}"), "", 1));
        fs::write(module, String::from_iter(texts))?;
        let said = text(&Command::new("llvm-as-22").args(["-o", "/dev/null"]).arg(module).output()?.stderr);
        if said.is_empty() {
            return Ok(());
        }
        for call in calls.iter_mut() {
            let is_wrong = |what| said.contains(&format!("incorrect {what} type!\nptr @llvm.{}\n", call.name));
            if is_wrong("return") {
                call.guess.result = (call.guess.result + 1) % LANES.len();
            }
            if is_wrong("argument") {
                call.guess.arguments += 1;
            }
        }
    }
    let said = text(&Command::new("llvm-as-22").args(["-o", "/dev/null"]).arg(module).output()?.stderr);
    Err(format!("no types were found:\n{said}").into())
}

/// The features of the oldest instruction that implements an intrinsic, each after a comma.
fn least_features(model: &Model, intrinsic: &str) -> String {
    let insts = model.insts.iter().filter(|inst| inst.intrinsics.iter().any(|name| name == intrinsic));
    let least = insts.map(|inst| inst.features).min().unwrap_or(0);
    let needed = model.features.iter().enumerate().filter(|(bit, _)| least & (1 << bit) != 0);
    needed.map(|(_, feature)| format!(",+{}", feature.name.replace('_', "."))).collect()
}

fn compare(target: &'static Target) -> Outcome {
    let model = &*target.model;
    let scratch = tempfile::tempdir()?;
    let backend = dagr_targets::find(target.triple).ok_or("it is known")?;
    let named = model.insts.iter().rev().flat_map(|inst| inst.intrinsics.iter().map(move |name| (&name[..], inst)));
    let call = |(name, inst)| Call { name, inst, model, guess: Guess::from_name(name) };
    let mut calls = BTreeMap::from_iter(named).into_iter().map(call).collect::<Vec<_>>();
    let at = |name| scratch.path().join(name);
    find_types(&mut calls, &at("guess.ll"))?;

    let is_emulated = target.is_emulated();
    let (cpu, baseline, newer) = match target.name {
        "x86_64" => ("native", "+fxsr", ",+avx2"),
        "ppc64" => ("pwr9", "+vsx", ""),
        _ => ("neoverse-n1", "+neon,+dotprod,+crc,+aes,+sha2", ""),
    };
    let present = backend.isa.processor(cpu).expect("it is known");
    let mut module = String::new();
    let mut rows = Vec::new();
    let mut only_compiled = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let features = if is_emulated { String::new() } else { least_features(model, call.name) };
        // Both the oldest form and the newest.
        for (immediate, more) in [(1, ""), (2, newer), (3, "")] {
            let label = format!("f{index}_{immediate}");
            let [definition, declaration] = call.text(&label, &format!("{baseline}{features}{more}"), immediate);
            module += &(definition + if immediate == 1 { &declaration } else { "" });
            if NOT_RUN.iter().any(|part| call.name.contains(part)) || call.inst.features & !present.0 != 0 {
                if immediate == 2 {
                    only_compiled.push((label, call));
                }
            } else {
                module += &format!(
                    "@{label}.name = private constant [{} x i8] c\"{}\\00\"\n",
                    call.name.len() + 1,
                    call.name
                );
                rows.push(format!("[2 x ptr] [ptr @{label}, ptr @{label}.name]"));
            }
        }
    }
    for side in ["ours", "theirs"] {
        let table = format!(
            "@{side} = constant [{} x [2 x ptr]] [{}, [2 x ptr] zeroinitializer]",
            rows.len() + 1,
            rows.join(", ")
        );
        fs::write(scratch.path().join(side).with_extension("ll"), module.clone() + &table)?;
    }
    let processor = format!("-mcpu={cpu}");
    let flags = if is_emulated { vec![processor.as_str()] } else { Vec::new() };
    for file_type in ["-filetype=asm", "-filetype=obj"] {
        succeed(
            Command::new("llc-22")
                .args([file_type, "-relocation-model=pic", "-mtriple", target.triple])
                .args(&flags)
                .arg(at("theirs.ll")),
        )?;
    }
    let theirs = fs::read_to_string(at("theirs.s"))?;
    for (label, call) in only_compiled {
        let code =
            theirs.split(&format!("\n{label}:")).nth(1).and_then(|rest| rest.split(".size").next()).unwrap_or("");
        let mnemonic = call.inst.assembly.split([' ', '\n']).next().unwrap_or("");
        assert!(code.contains(mnemonic), "llc has no `{mnemonic}` for {}", call.name);
    }
    Program { target, flags, companions: vec![tests_folder().join("support/twins.c"), at("theirs.o")], link: None }
        .run(&at("ours.ll"))
}
