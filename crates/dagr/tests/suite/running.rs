//! `dagr run`, and the library as another crate uses it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use crate::Outcome;
use crate::tools::{dagr, dagr_path, succeed, tests_folder, text};

pub fn trials() -> Vec<Trial> {
    trials!("jit": programs_run, main_has_arguments_and_a_status, libraries_are_loaded, gdb_and_perf_know_the_functions,
        programs_start_and_end_as_native_ones_do)
}

/// Writes the source, and gives its IR.
fn module(folder: &Path, name: &str, source: &str, flags: &[&str]) -> Outcome<PathBuf> {
    fs::write(folder.join(name), source)?;
    succeed(Command::new("clang-22").args(["-c", "-emit-llvm", name, "-o", "in.bc"]).args(flags).current_dir(folder))?;
    Ok(folder.join("in.bc"))
}

fn programs_run() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let threads = "#include <mutex>\n#include <thread>\n#include <string>\n#include <stdexcept>
        int ended;
        struct Own { std::string text = \"a text too long to be kept in place\"; ~Own() { ended += text.size(); } };
        thread_local Own own;
        std::once_flag once;
        int main() {
            std::thread([] { std::call_once(once, [] { own.text += '!'; }); }).join();
            try { own.text.at(99); } catch (const std::out_of_range &) { return ended - 36; }
            return 1;
        }";
    succeed(dagr().arg("run").arg(module(scratch.path(), "in.cpp", threads, &["-O1"])?))?;
    for name in ["atomics.c", "inline_assembly.c", "jumps.c", "library.c", "stack.c", "switches.c", "thread_locals.c"] {
        let source = format!("#include \"{}\"", tests_folder().join("run").join(name).display());
        succeed(dagr().arg("run").arg(module(scratch.path(), "in.c", &source, &["-O2"])?))?;
    }
    Ok(())
}

/// Each way of running `tests/support/lifetime.cpp` prints the same and ends in the same way as its native build.
fn programs_start_and_end_as_native_ones_do() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let source = fs::read_to_string(tests_folder().join("support/lifetime.cpp"))?;
    module(scratch.path(), "in.cpp", &source, &["-O1"])?;
    succeed(Command::new("clang++-22").args(["in.bc", "-pthread", "-o", "native"]).current_dir(&scratch))?;
    let run = |setup: &str, program: &[&OsStr], way: &str| -> Outcome<_> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -c 0; ulimit -s 2048; {setup}; exec \"$@\""), "sh"]);
        let output = shell.args(program).arg(way).current_dir(&scratch).output()?;
        Ok((output.status.code(), output.status.signal(), text(&output.stdout)))
    };
    let cases = [
        (":", "return", None),
        (":", "keys", None),
        (":", "pthread_exit", None),
        (":", "throw", Some(libc::SIGABRT)),
        (":", "segv", Some(libc::SIGSEGV)),
        (":", "bus", Some(libc::SIGBUS)),
        (":", "overflow", Some(libc::SIGSEGV)),
        (":", "pipe", Some(libc::SIGPIPE)),
        ("trap '' PIPE", "pipe", None),
    ];
    for (setup, way, signal) in cases {
        let native = run(setup, &["./native".as_ref()], way)?;
        let (_, native_signal, native_output) = &native;
        assert!(*native_signal == signal && native_output.contains("sum 60 of 3"), "{way}: {native:?}");
        assert_eq!(run(setup, &[dagr_path().as_ref(), "run".as_ref(), "in.bc".as_ref()], way)?, native, "{way}");
    }
    Ok(())
}

fn main_has_arguments_and_a_status() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let source = "#include <stdio.h>\n#include <stdlib.h>
        static void last(void) { printf(\"last\"); }
        int main(int count, char **words) { atexit(last); while (*words) puts(*words++); return count + 40; }";
    module(scratch.path(), "in.c", source, &[])?;
    let output = dagr().args(["run", "-O0", "in.bc", "-O2", "two words"]).current_dir(&scratch).output()?;
    assert_eq!((output.status.code(), &*text(&output.stdout)), (Some(43), "in.bc\n-O2\ntwo words\nlast"));
    let output = dagr().args(["run", "-"]).stdin(Stdio::null()).output()?;
    assert_eq!(
        (output.status.code(), &*text(&output.stderr)),
        (Some(1), "<stdin>: error: the module defines no function `main`\n")
    );
    Ok(())
}

fn libraries_are_loaded() -> Outcome {
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("own.c"), "__thread int seven = 7; int twice(int x) { return 2 * x; }")?;
    succeed(Command::new("gcc").args(["-shared", "-fPIC", "own.c", "-o", "libown.so"]).current_dir(&scratch))?;
    module(
        scratch.path(),
        "in.c",
        "extern __thread int seven; int twice(int); int main() { return twice(seven); }",
        &[],
    )?;
    let run = |args: &[&str]| dagr().arg("run").args(args).arg("in.bc").current_dir(&scratch).output();
    assert_eq!(run(&["--load", "libown.so"])?.status.code(), Some(14));
    assert!(text(&run(&[])?.stderr).contains("error: the symbol `seven` is not defined"));
    assert!(text(&run(&["--load=libnone.so"])?.stderr).contains("libnone.so: cannot open"));
    Ok(())
}

fn gdb_and_perf_know_the_functions() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let source = "int printf(const char *, ...);\nstatic int inner(int n) {\n return printf(\"%lx\", inner) * n; }\nint main() { return inner(0); }";
    let module = module(scratch.path(), "in.c", source, &["-g"])?;
    let commands = ["set breakpoint pending on", "break in.c:3", "run", "backtrace 2"]
        .map(|command| format!("--eval-command={command}"));
    let mut gdb = Command::new("gdb-multiarch");
    let said = text(
        &succeed(gdb.args(["-nx", "-batch"]).args(commands).arg("--args").arg(dagr_path()).arg("run").arg(&module))?
            .stdout,
    );
    assert!(said.contains("#0  inner (n=0) at in.c:3") && said.contains("in main () at in.c:4"), "{said}");
    let child = dagr().args(["run", "--perf"]).arg(&module).stdout(Stdio::piped()).spawn()?;
    let path = format!("/tmp/perf-{}.map", child.id());
    let address = text(&child.wait_with_output()?.stdout);
    let map = fs::read_to_string(&path)?;
    fs::remove_file(path)?;
    assert!(map.lines().any(|line| line.starts_with(&format!("{address} ")) && line.ends_with(" inner")), "{map}");
    Ok(())
}
