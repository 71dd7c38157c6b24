//! Debug information and unwind tables, as gdb sees them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::files::{directives, fits};
use crate::targets::{TARGETS, Target};
use crate::tools::{compare_with_bitcode, compile, dagr, succeed, tests_folder, text};

pub fn trials() -> Vec<Trial> {
    let sessions = TARGETS.iter().flat_map(|target| {
        ["variables.c", "classes.cpp"]
            .map(|name| Trial::test(format!("debug/{name}/{}", target.name), move || session(target, name)))
    });
    let walks = TARGETS
        .iter()
        .map(|target| Trial::test(format!("debug/every_instruction/{}", target.name), || every_instruction(target)));
    let optimized = ["variables.c", "classes.cpp", "optimized.c"]
        .map(|name| Trial::test(format!("debug/{name}/optimizer"), move || session_after_optimizer(name)));
    let calls =
        TARGETS.iter().map(|target| Trial::test(format!("debug/calls.c/{}", target.name), || call_sites(target)));
    let others = trials!["debug": older_forms, split_and_compressed];
    sessions.chain(walks).chain(optimized).chain(calls).chain(others).collect()
}

/// What gdb prints. Under an emulator the program has started already, so `run` only goes on.
pub fn gdb(target: &Target, program: &Path, commands: &[&str]) -> Outcome<String> {
    let script = program.with_extension("gdb");
    let socket = program.with_extension("socket");
    let mut lines = format!("set debuginfod enabled off\nset print entry-values no\n{}\n", commands.join("\n"));
    let mut emulator = None;
    if target.is_emulated() {
        emulator = Some(start_emulator(target, program, &socket)?);
        let connect = format!("set sysroot /usr/{}\ntarget remote {}\n", target.triple, socket.display());
        lines = connect + &lines.replace("\nrun\n", "\ncontinue\n");
    }
    fs::write(&script, lines + "kill\n")?;
    let output =
        succeed(Command::new("timeout").args(["100", "gdb-multiarch", "-nx", "-batch", "-x"]).args([&script, program]));
    if let Some(mut emulator) = emulator {
        emulator.wait()?;
    }
    Ok(text(&output?.stdout))
}

/// Returns once the emulator listens for gdb on the socket, or has ended.
fn start_emulator(target: &Target, program: &Path, socket: &Path) -> Outcome<Child> {
    let _ = fs::remove_file(socket);
    let mut command = Command::new("timeout");
    command.arg("100").args(target.runner).arg("-g").args([socket, program]).stderr(Stdio::null());
    let mut emulator = command.spawn()?;
    while !socket.exists() && matches!(emulator.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(emulator)
}

fn front_end(clang: &str, target: &Target, flags: &[&str], source: &Path, module: &Path) -> Outcome {
    succeed(target.front_end(clang).args(flags).arg(source).arg("-o").arg(module))?;
    Ok(())
}

/// Builds it with these options for dagr, and has gdb say what the source expects, in that order.
fn check(target: &Target, source: &Path, module: &Path, flags: &[&str]) -> Outcome {
    let own = module.with_extension(if flags.contains(&"-filetype=obj") { "o" } else { "s" });
    let object = module.with_extension("o");
    let program = module.with_extension("out");
    let source = fs::read_to_string(source)?;
    fs::write(&own, compile(module, &[flags, target.flags, &["-mtriple", target.triple]].concat())?)?;
    if own != object {
        succeed(target.tool("g++").args(["-Wa,--fatal-warnings", "-c", "-o"]).args([&object, &own]))?;
    }
    // The verifier rejects a program in which the linker has made one string the end of another.
    succeed(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&object))?;
    succeed(target.tool("g++").arg("-o").args([&program, &object]))?;
    let said = gdb(target, &program, &Vec::from_iter(directives(&source, "gdb")))?;
    let mut lines = said.lines();
    match directives(&source, "says").find(|pattern| !lines.any(|line| fits(pattern, line))) {
        Some(pattern) => Err(format!("with {flags:?}, gdb does not say {pattern}\n{said}").into()),
        None => Ok(()),
    }
}

fn session(target: &Target, name: &str) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let source = tests_folder().join("debug").join(name);
    let module = scratch.path().join("in.ll");
    front_end("clang-22", target, &["-O0", "-gdwarf-4"], &source, &module)?;
    check(target, &source, &module, &["-O0", "-filetype=obj"])?;
    check(target, &source, &module, &["-O0", "-dwarf-version=5"])?;
    check(target, &source, &module, &["-O2", "-filetype=obj"])?;
    front_end("clang-22", target, &["-O2", "-gdwarf-5"], &source, &module)?;
    check(target, &source, &module, &["-O2", "-filetype=obj", "-function-sections"])?;
    check(target, &source, &module, &["-O2", "-dwarf-version=4"])?;
    compare_with_bitcode(&module, "llvm-as-22", target.triple)?;
    check_code_is_as_without_debug_info(&module, &["-mtriple", target.triple])
}

fn call_sites(target: &Target) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let source = tests_folder().join("debug/calls.c");
    let module = scratch.path().join("in.ll");
    front_end("clang-22", target, &["-O2", "-g"], &source, &module)?;
    check(target, &source, &module, &["-O2", "-filetype=obj"])?;
    check(target, &source, &module, &["-O2", "-dwarf-version=4"])?;
    compare_with_bitcode(&module, "llvm-as-22", target.triple)
}

fn split_and_compressed() -> Outcome {
    let target = &TARGETS[0];
    let scratch = tempfile::tempdir()?;
    let source = tests_folder().join("debug/classes.cpp");
    let module = scratch.path().join("in.ll");
    front_end("clang-22", target, &["-O2", "-gdwarf-5"], &source, &module)?;
    let sections = |name: &str| {
        let listing = succeed(Command::new("readelf").arg("-tW").arg(scratch.path().join(name)))?;
        Outcome::Ok(text(&listing.stdout))
    };
    let [file, output] =
        ["file", "output"].map(|option| format!("-split-dwarf-{option}={}/in.dwo", scratch.path().display()));
    check(target, &source, &module, &[&file.replace(".dwo", ".o")])?;
    check(target, &source, &module, &["-filetype=obj", &file, &output])?;
    assert!(sections("in.dwo")?.contains(".debug_info.dwo") && !sections("in.o")?.contains(".dwo"));
    check(target, &source, &module, &["-filetype=obj", "-compress-debug-sections=zlib"])?;
    assert!(sections("in.o")?.contains("COMPRESSED"));
    Ok(())
}

fn session_after_optimizer(name: &str) -> Outcome {
    let target = &TARGETS[0];
    let scratch = tempfile::tempdir()?;
    let source = tests_folder().join("debug").join(name);
    let module = scratch.path().join("in.ll");
    front_end("clang-22", target, &["-O2", "-g", "-Xclang", "-disable-llvm-passes"], &source, &module)?;
    check(target, &source, &module, &["-optimize", "-filetype=obj"])?;
    check_code_is_as_without_debug_info(&module, &["-optimize"])
}

fn check_code_is_as_without_debug_info(module: &Path, flags: &[&str]) -> Outcome {
    let bare = module.with_file_name("bare.ll");
    succeed(Command::new("opt-22").args(["-strip-debug", "-S", "-o"]).args([&bare, module]))?;
    let code = |module| {
        let assembly = text(&compile(module, flags)?);
        let is_code = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.") && !line.starts_with("\t#");
        Outcome::Ok(assembly.lines().filter(is_code).map(str::to_owned).collect::<Vec<_>>())
    };
    assert_eq!(code(module)?, code(&bare)?);
    Ok(())
}

/// LLVM 14 has calls of intrinsics in place of records.
fn older_forms() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let source = tests_folder().join("debug/variables.c");
    let module = scratch.path().join("in.ll");
    front_end("clang-14", &TARGETS[0], &["-g", "-Xclang", "-disable-O0-optnone"], &source, &module)?;
    succeed(Command::new("opt-14").args(["-mem2reg", "-S", "-o"]).args([&module, &module]))?;
    assert!(fs::read_to_string(&module)?.contains("call void @llvm.dbg.value"));
    check(&TARGETS[0], &source, &module, &["-filetype=obj"])?;
    compare_with_bitcode(&module, "llvm-as-14", TARGETS[0].triple)
}

/// Wherever the program stops, `main` has the same place, the same stack pointer, and the same saved registers.
fn every_instruction(target: &Target) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("frames");
    for level in ["-O2", "-O0"] {
        let flags =
            ["cc", "-target", target.triple, level, "-fomit-frame-pointer", "-Xclang", "-fstack-clash-protection"];
        succeed(dagr().args(flags).arg("-o").arg(&program).arg(tests_folder().join("support/frames.c")))?;
        let print = format!("printf \"main has %lx %lx %lx %lx %lx\\n\", $pc, $sp, {}", target.saved_registers);
        let commands =
            ["break stepped", "run", "while (unsigned long)$pc - (long)&finished > 8", "select-frame function main"];
        let said = gdb(target, &program, &[&commands[..], &[&print, "select-frame 0", "stepi", "end"]].concat())?;
        let views: Vec<_> = said.lines().filter(|line| line.starts_with("main has")).collect();
        assert!(views.len() > 200 && BTreeSet::from_iter(&views).len() == 1, "{level}: {said}");
    }
    Ok(())
}
