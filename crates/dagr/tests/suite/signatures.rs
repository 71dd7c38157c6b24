//! Calls between dagr's code and llc's, with types that front ends seldom pass, in registers and on the stack.
//!
//! A caller records what it sends and a callee what it gets, and `tests/support/signatures.c` compares the records.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::targets::{AVX512, TARGETS, Target, run_with_avx512};
use crate::tools::{compile, succeed, tests_folder, text};

/// `LONG` is the target's `long double`.
const TYPES: &str = "\
    i1; i7; i33; i65; i96; i128; i136; i256; half; bfloat; fp128; LONG;
    i1 zeroext; i8 signext; i7 signext; i16 zeroext; i32 signext; i33 zeroext; i65 signext; i72 zeroext; i129 signext;
    {i128}; {i64, i128}; {i96, i8}; {float, float}; {float, i32, double}; {fp128, i64}; {<4 x i32>, i8}; {[2 x i128]};
    {double, float, double, float}; {half, half, half}; {half, half, float, half}; {fp128, fp128, fp128};
    {<4 x i32>, <4 x i32>, double}; {double, double, double, <4 x i32>}; {LONG, float, float, float}; {<3 x double>};
    [5 x i8]; [3 x i32]; [3 x i64]; [9 x i64]; [2 x ptr]; [1 x i128]; [2 x i96]; [2 x i128]; [2 x i256]; [2 x half];
    [2 x float]; [5 x float]; [9 x float]; [2 x double]; [6 x double]; [2 x fp128]; [3 x LONG]; [2 x <2 x i32>];
    [2 x <4 x i32>]; [5 x <4 x float>]; [2 x <8 x i32>]; [2 x <1 x i32>]; [2 x <3 x i64>]; [2 x <9 x float>];
    [2 x {i64, i64}]; [2 x {i64, double}]; [2 x {float, i8}]; [2 x {float, double}]; [3 x [2 x float]];
    [1 x {i8, i128}]; [1 x {i8, i64, i64}]; [2 x {ptr, i64}]; {[2 x float], i8}; {};
    <1 x i1>; <2 x i1>; <3 x i1>; <8 x i1>; <16 x i1>; <32 x i1>; <64 x i1>; <16 x i4>; <32 x i4>; <1 x i12>;
    <2 x i12>; <3 x i12>; <8 x i12>; <16 x i12>; <2 x i24>; <8 x i24>; <1 x i40>; <2 x i40>; <4 x i40>;
    <1 x i8>; <2 x i8>; <3 x i8>; <4 x i8>; <5 x i8>; <12 x i8>; <24 x i8>; <64 x i8>; <2 x i16>; <3 x i16>;
    <6 x i16>; <1 x i32>; <2 x i32>; <3 x i32>; <5 x i32>; <8 x i32>; <1 x i64>; <3 x i64>; <2 x i96>; <1 x i128>;
    <2 x i128>; <3 x i128>; <2 x i160>; <1 x ptr>; <2 x ptr>; <3 x ptr>; <1 x half>; <2 x half>; <3 x half>;
    <5 x half>; <9 x half>; <16 x half>; <1 x bfloat>; <3 x bfloat>; <9 x bfloat>; <1 x float>; <2 x float>;
    <7 x float>; <1 x double>; <3 x double>; <6 x double>; <1 x fp128>; <3 x fp128>; <16 x float>; <16 x i64>; <128 x i1>";
/// For the conventions that only some targets have.
const FEW_TYPES: &str = "\
    i8; i16 zeroext; i64; i72; i128; half; float; LONG; {double, float, double}; [4 x i64]; <3 x i8>; <2 x i32>;
    <4 x i32>; <8 x float>";
const BYVAL_TYPES: &str = "\
    byval([0 x i8]); byval([3 x i8]); byval([8 x i8]) align 8; byval([12 x i8]) align 4; byval([32 x i8]) align 16;
    byval([70 x i8]) align 2; byval([64 x i8]) align 64; byval({[32 x i8]}) align 16;
    byval({[80 x i8]}) align 64; byval(i128); byval({i8, <8 x i32>})";
const VA_ARG_TYPES: &str = "i8; i32; i64; ptr; double";
/// Only the 64-bit targets can read these.
const WIDE_VA_ARG_TYPES: &str = "i128; fp128; <4 x i32>; <3 x i32>; <8 x i12>; <16 x i1>";
/// A record has fields for the argument, the two that follow it, and the result.
const FIELD_BYTES: usize = 512;

/// How the arguments after the first are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Declared {
    Named,
    /// The callee is variadic, and names them all the same. Thus any type can be tested as an unnamed argument.
    UnnamedInCaller,
    /// dagr's callee reads them with `va_arg`.
    Unnamed,
}

#[derive(Clone)]
struct Case {
    convention: &'static str,
    declared: Declared,
    /// With its attributes.
    ty: String,
    /// How many arguments of each kind of register come first.
    leading: usize,
    /// The types of one such set of arguments. The first is a word.
    leading_set: &'static [&'static str],
}

pub fn trials() -> Vec<Trial> {
    let trial = |target: &'static Target, processor: Option<&'static str>| {
        let name = format!("signatures/{}{}", target.name, processor.unwrap_or_default());
        Trial::test(name, move || both_sides_agree(target, processor))
    };
    let newest =
        TARGETS[0].processors().last().into_iter().chain([AVX512]).map(|processor| trial(&TARGETS[0], Some(processor)));
    TARGETS.iter().map(|target| trial(target, None)).chain(newest).collect()
}

fn cases(target: &Target) -> Vec<Case> {
    let (long_double, rare_conventions) = match target.name {
        "x86_64" => {
            ("x86_fp80", "coldcc preserve_mostcc preserve_allcc preserve_nonecc win64cc tailcc swiftcc swifttailcc")
        }
        "aarch64" => ("fp128", "preserve_mostcc swiftcc"),
        _ => ("ppc_fp128", "coldcc"),
    };
    // The vector is in the middle, so that what follows on the stack is not aligned to 16 by chance.
    let leading_set: &[_] =
        if target.has_vector_registers() { &["i64", "<4 x i32>", "double"] } else { &["i32", "double"] };
    let mut cases = Vec::new();
    let mut add = |convention, declared, types: &str, counts: &[usize]| {
        for ty in BTreeSet::from_iter(types.split(';').map(|ty| ty.trim().replace("LONG", long_double))) {
            // llc has no `bfloat` on PowerPC.
            if !target.name.starts_with("ppc") || !ty.contains("bfloat") {
                cases.extend(counts.iter().map(|&leading| Case {
                    convention,
                    declared,
                    ty: ty.clone(),
                    leading,
                    leading_set,
                }));
            }
        }
    };
    for types in [TYPES, BYVAL_TYPES] {
        add("ccc", Declared::Named, types, &[0, 5, 7, 14]);
        add("ccc", Declared::UnnamedInCaller, types, &[1]);
        // Only on PowerPC does `fastcc` change the places of arguments.
        add("fastcc", Declared::Named, types, if target.name == "ppc64" { &[0, 7, 12] } else { &[0] });
    }
    add("ccc", Declared::Unnamed, VA_ARG_TYPES, &[1, 5, 8]);
    if target.layout().pointer_bits == 64 {
        add("ccc", Declared::Unnamed, WIDE_VA_ARG_TYPES, &[1, 5, 8]);
    }
    for convention in rare_conventions.split(' ') {
        for types in [FEW_TYPES, BYVAL_TYPES] {
            add(convention, Declared::Named, types, &[0, 1, 5, 14]);
        }
    }
    cases
}

/// Whether it is among the calls that can fail with llc on both sides, which `docs/limits.md` lists.
fn llc_may_fail(target: &Target, case: &Case) -> bool {
    match (target.name, case.convention) {
        ("x86_64", "coldcc" | "tailcc" | "swifttailcc") => true,
        ("ppc64", "fastcc") => case.ty.starts_with("byval") || case.ty.starts_with('['),
        ("ppc64", _) => case.ty.starts_with('['),
        _ => false,
    }
}

fn field(record: &str, index: usize) -> String {
    format!("ptr getelementptr (i8, ptr @{record}, i64 {})", index * FIELD_BYTES)
}

impl Case {
    fn name(&self) -> String {
        format!("{} {:?} {} after {}", self.convention, self.declared, self.ty, self.leading)
    }

    /// The type of the contents of a `byval` argument.
    fn byval_type(&self) -> Option<&str> {
        self.ty.strip_prefix("byval(")?.rsplit_once(')').map(|(contents, _)| contents)
    }

    /// The argument's type, and its attribute.
    fn parts(&self) -> (&str, &str) {
        if self.byval_type().is_some() {
            return ("ptr", &self.ty);
        }
        match self.ty.rsplit_once(' ') {
            Some((ty, extension @ ("zeroext" | "signext"))) => (ty, extension),
            _ => (&self.ty, ""),
        }
    }

    /// Integers of odd widths are wider in memory, where their padding would be arbitrary. So are those that the
    /// other side must have extended.
    fn widened(&self) -> Option<String> {
        let (ty, attribute) = self.parts();
        let (lanes, bits) = ty.trim_end_matches('>').rsplit_once('i')?;
        let bits: u32 = bits.parse().ok()?;
        if bits.is_multiple_of(8) && attribute.is_empty() {
            return None;
        }
        let end = if lanes.is_empty() { "" } else { ">" };
        Some(format!("{lanes}i{}{end}", (bits + 1).next_power_of_two().max(if lanes.is_empty() { 64 } else { 8 })))
    }

    /// Stores a value of the argument's type, or what it points at.
    fn record(&self, value: &str, record: &str, index: usize) -> String {
        let (ty, attribute) = self.parts();
        let to = field(record, index);
        if let Some(contents) = self.byval_type() {
            let size = format!("i64 ptrtoint (ptr getelementptr ({contents}, ptr null, i64 1) to i64)");
            return format!("call void @llvm.memcpy.p0.p0.i64({to}, ptr {value}, {size}, i1 false)\n");
        }
        let Some(wide) = self.widened() else { return format!("store {ty} {value}, {to}\n") };
        let extend = if attribute == "signext" { "sext" } else { "zext" };
        format!("%{record}{index} = {extend} {ty} {value} to {wide}\n store {wide} %{record}{index}, {to}\n")
    }

    fn record_arguments(&self, record: &str) -> String {
        let others = format!("store i64 %i, {}\n store double %d, {}\n", field(record, 1), field(record, 2));
        self.record("%v", record, 0) + &others
    }

    /// What comes before the parameters. The result is the argument again, unless that is a copy.
    fn head(&self) -> String {
        let (ty, attribute) = if self.byval_type().is_some() { ("void", "") } else { self.parts() };
        format!("{} {attribute} {ty}", self.convention)
    }

    fn leading_types(&self) -> Vec<&'static str> {
        self.leading_set.repeat(self.leading)
    }

    fn variadic_params(&self) -> String {
        format!("{}, ...", self.leading_set[0])
    }

    /// `leading` is the value of each of the first arguments.
    fn arguments(&self, leading: &str) -> String {
        let (ty, attribute) = self.parts();
        let first: String = self.leading_types().iter().map(|ty| format!("{ty} {leading}, ")).collect();
        format!("{first}{ty} {attribute} %v, i64 %i, double %d")
    }

    fn callee(&self, is_for_llc: bool) -> String {
        let (ty, _) = self.parts();
        let mut body = String::new();
        let params = match self.declared {
            Declared::Named => self.arguments(""),
            Declared::Unnamed if !is_for_llc => {
                body += "%list = alloca [4 x ptr]\n call void @llvm.va_start.p0(ptr %list)\n";
                body.extend(self.leading_types()[1..].iter().map(|ty| format!("va_arg ptr %list, {ty}\n")));
                body += &format!("%v = va_arg ptr %list, {ty}\n");
                body += "%i = va_arg ptr %list, i64\n %d = va_arg ptr %list, double\n";
                self.variadic_params()
            }
            _ => self.arguments("") + ", ...",
        };
        body += &self.record_arguments("got");
        let result = if self.byval_type().is_some() { "void".into() } else { format!("{ty} %v") };
        format!("define {} @\"{}\"({params}) {{\n {body} ret {result} }}\n", self.head(), self.name())
    }

    fn caller(&self) -> String {
        let name = self.name();
        let head = self.head();
        let (ty, _) = self.parts();
        let mut body = if self.byval_type().is_some() {
            "%v = getelementptr i8, ptr @noise, i64 0\n".into()
        } else if let Some(wide) = self.widened() {
            format!("%wide = load {wide}, ptr @noise\n %v = trunc {wide} %wide to {ty}\n")
        } else {
            format!("%v = load {ty}, ptr @noise\n")
        };
        body += &format!("%i = load i64, {}\n %d = load double, {}\n", field("noise", 1), field("noise", 2));
        body += &self.record_arguments("sent");
        let (params, call_type) = match self.declared {
            Declared::Named => (self.arguments(""), String::new()),
            _ => (self.variadic_params(), format!("({})", self.variadic_params())),
        };
        let call = format!("call {head} {call_type} @\"{name}\"({})\n", self.arguments("zeroinitializer"));
        if self.byval_type().is_some() {
            body += &call;
        } else {
            body += &format!("{} %r = {call} {}", self.record("%v", "sent", 3), self.record("%r", "got", 3));
        }
        format!(
            "declare {head} @\"{name}\"({params})
             @\"name of {name}\" = private constant [{} x i8] c\"{name}\\00\"
             define void @\"call {name}\"() {{\n {body} ret void }}\n",
            name.len() + 1
        )
    }
}

/// The callers with their table, and the callees.
fn modules(cases: &[Case], is_for_llc: bool) -> [String; 2] {
    let records = ["noise", "sent", "got"].map(|name| format!("@{name} = external global i8, align 512\n")).concat();
    // Without this flag, llc's code for the secure PLT of 32-bit PowerPC is wrong.
    let records = records + "!llvm.module.flags = !{!0}\n!0 = !{i32 8, !\"PIC Level\", i32 2}\n";
    let mut callers = records.clone();
    let mut callees = records;
    let mut table = String::new();
    for case in cases {
        callers += &case.caller();
        callees += &case.callee(is_for_llc);
        table += &format!("[2 x ptr] [ptr @\"name of {0}\", ptr @\"call {0}\"], ", case.name());
    }
    callers += &format!("@cases = global [{} x [2 x ptr]] [{table} [2 x ptr] zeroinitializer]", cases.len() + 1);
    [callers, callees]
}

fn both_sides_agree(target: &Target, processor: Option<&str>) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    let gcc = || target.tool("gcc");
    let mut flags = vec!["-filetype=obj", "-relocation-model=pic", "-mtriple", target.triple];
    flags.extend(target.flags);
    flags.extend(processor);
    let mut cases = cases(target);
    if processor == Some(AVX512) {
        // Under Bochs, a crash ends the whole program. llc also disagrees with itself on a mask of three lanes.
        cases.retain(|case| !llc_may_fail(target, case) && case.ty != "<3 x i1>");
    }
    for ((side, ours), theirs) in
        ["caller", "callee"].into_iter().zip(modules(&cases, false)).zip(modules(&cases, true))
    {
        fs::write(at(side), ours)?;
        fs::write(at(&format!("dagr-{side}.o")), compile(&at(side), &flags)?)?;
        fs::write(at(side), theirs)?;
        let mut llc = Command::new("llc-22");
        llc.args(["-O0", "-fast-isel=false", "-global-isel=false"]).args(&flags);
        succeed(llc.arg(at(side)).arg("-o").arg(at(&format!("llc-{side}.o"))))?;
    }
    succeed(gcc().args(["-O1", "-c", "-o"]).arg(at("main.o")).arg(tests_folder().join("support/signatures.c")))?;
    let failures = |caller: &str, callee: &str| -> Outcome<BTreeSet<String>> {
        let objects = ["main.o", &format!("{caller}-caller.o"), &format!("{callee}-callee.o")].map(at);
        let output = if processor == Some(AVX512) {
            succeed(gcc().args(objects).args(["-static", "-o"]).arg(at("program")))?;
            run_with_avx512(&at("program"))?
        } else {
            succeed(gcc().args(objects).arg("-o").arg(at("program")))?;
            succeed(Command::new("env").args(target.runner).arg(at("program")))?
        };
        Ok(text(&output.stdout).lines().map(str::to_owned).collect())
    };
    let may_fail: BTreeSet<_> = cases.iter().filter(|case| llc_may_fail(target, case)).map(Case::name).collect();
    let fails_with_llc = failures("llc", "llc")?;
    let mut faults = String::new();
    for (pair, unexpected) in [
        ("llc calls llc", &fails_with_llc - &may_fail),
        ("dagr calls llc", &failures("dagr", "llc")? - &fails_with_llc),
        ("llc calls dagr", &failures("llc", "dagr")? - &fails_with_llc),
        ("dagr calls dagr", failures("dagr", "dagr")?),
    ] {
        faults.extend(unexpected.iter().map(|name| format!("{pair}: {name}\n")));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.into()) }
}
