//! Calls each function and each macro of clang's headers of intrinsics. None may be refused, and each must give what
//! llc's build of the same call gives.

mod drivers;
mod macros;
mod sets;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex_lite::Regex;

use self::sets::{SETS, Set};
use crate::Outcome;
use crate::program::Program;
use crate::tools::{compile, dagr, succeed, tests_folder, text};

pub fn trials() -> Vec<Trial> {
    SETS.iter().map(|set| Trial::test(format!("headers/{}", set.name), move || check(set))).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}

/// If it fails, its files are kept for a look.
fn check(set: &Set) -> Outcome {
    let mut scratch = tempfile::Builder::new().prefix(&format!("dagr-headers-{}-", set.name)).tempdir()?;
    scratch.disable_cleanup(true);
    let folder = scratch.path();
    let module = drivers::make(set, &macros::compile_with_calls(set, folder)?, folder)?;
    let functions = drivers::functions(&module);
    assert!(functions.len() >= set.least_count, "only {} calls were made", functions.len());
    report_refusals(module.clone(), &folder.join("all.ll"))?;
    compare_with_llc(set, &module, &functions, folder)?;
    eprintln!("{}: {} intrinsics, and none is refused", set.name, functions.len());
    scratch.disable_cleanup(false);
    Ok(())
}

/// dagr stops at the first refusal, so that intrinsic is made an ordinary function, and the module is tried again.
fn report_refusals(mut module: String, path: &Path) -> Outcome {
    let refusal = pattern(r"the intrinsic `llvm\.([\w.]+)`");
    let mut refused = Vec::new();
    loop {
        fs::write(path, &module)?;
        let output = dagr().args(["-O0", "-verify", "-filetype=null"]).arg(path).output()?;
        let said = text(&output.stderr);
        match refusal.captures(&said) {
            Some(found) => {
                module = module.replace(&format!("@llvm.{}(", &found[1]), &format!("@refused.{}(", &found[1]));
                refused.push(found[1].to_owned());
            }
            None if output.status.success() && refused.is_empty() => return Ok(()),
            None => return Err(format!("these are refused: {}\n{said}", refused.join(" ")).into()),
        }
    }
}

/// What a function may be given, as in `tests/support/twins.c`.
enum Inputs {
    AnyBits,
    ModerateFloats,
    SmallPositiveNumbers,
}

fn compare_with_llc(set: &Set, module: &str, functions: &BTreeMap<&str, &str>, folder: &Path) -> Outcome {
    let target = set.target();
    let (only_compiled, undefined) = (pattern(set.only_compiled), pattern(set.partly_undefined));
    let misemulated = pattern(set.misemulated);
    let is_emulated = target.is_emulated() || !is_x86_feature_detected!("avx512vbmi2");
    let restricted = pattern(r"gather|scatter|getelementptr.*, i64 %| [su]div | fpto[su]i |stnp|l[xv]+vl|st[xv]+vl");
    // Which NaN these give is not defined.
    let arithmetic =
        pattern(r" f(add|sub|mul|div|neg|pext|ptrunc) |fn?m[als]|\.(add|mul|sub|div|sqrt)\.[ps]|reduce\.f|madd");
    let mut rows = String::new();
    let mut names = String::new();
    for (name, body) in functions {
        if only_compiled.is_match(body) || undefined.is_match(name) || is_emulated && misemulated.is_match(name) {
            continue;
        }
        let inputs = if restricted.is_match(body) {
            Inputs::SmallPositiveNumbers
        } else if arithmetic.is_match(body) {
            Inputs::ModerateFloats
        } else {
            Inputs::AnyBits
        };
        names += &format!("@name.{name} = private constant [{} x i8] c\"{name}\\00\"\n", name.len() + 1);
        rows += &format!("%twin {{ ptr @call.{name}, ptr @name.{name}, i32 {} }},\n", inputs as u8);
    }
    let mut module = module.replace("define void @call.", "define internal void @call.");
    for feature in set.features_not_emulated {
        module = module.replace(&format!("+{feature},"), &format!("-{feature},"));
    }
    let [ours, theirs] = ["ours", "theirs"].map(|side| folder.join(side).with_extension("ll"));
    for (side, path) in [("ours", &ours), ("theirs", &theirs)] {
        let table = format!("@{side} = constant [{} x %twin] [{rows} %twin zeroinitializer]", rows.lines().count() + 1);
        fs::write(path, format!("{module}%twin = type {{ ptr, ptr, i32 }}\n{names}{table}"))?;
    }
    succeed(Command::new("llc-22").args(["-O1", "-relocation-model=pic", "-filetype=obj"]).arg(&theirs))?;

    let own = folder.join("ours.o");
    fs::write(&own, compile(&ours, &["-filetype=obj", "-mtriple", target.triple])?)?;
    let [own, reference] = [mnemonics(&own)?, mnemonics(&theirs.with_extension("o"))?];
    let mut wrong = String::new();
    for (name, _) in functions.iter().filter(|(_, body)| only_compiled.is_match(body)) {
        // A form that reads memory may have a suffix for its size.
        let is_missing = |word: &&String| !own[*name].iter().any(|found| word.starts_with(found));
        let missing =
            Vec::from_iter(reference[*name].iter().filter(|word| only_compiled.is_match(word)).filter(is_missing));
        if !missing.is_empty() {
            wrong += &format!("{name} lacks llc's {missing:?}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");

    let companions = vec![tests_folder().join("support/twins.c"), theirs.with_extension("o")];
    Program { target, flags: Vec::from_iter(set.processor), companions, link: None }.run(&ours)
}

/// The mnemonics of each call in an object.
fn mnemonics(object: &Path) -> Outcome<BTreeMap<String, BTreeSet<String>>> {
    let mut objdump = Command::new("llvm-objdump-22");
    let listing = text(&succeed(objdump.args(["-d", "--no-leading-addr", "--no-show-raw-insn"]).arg(object))?.stdout);
    let mut calls = BTreeMap::new();
    for function in listing.split("\n<call.").skip(1) {
        let (name, code) = function.split_once(">:\n").ok_or("a function starts with its name")?;
        let words = code.lines().filter_map(|line| line.split_whitespace().next());
        calls.insert(name.to_owned(), words.map(str::to_owned).collect());
    }
    Ok(calls)
}
