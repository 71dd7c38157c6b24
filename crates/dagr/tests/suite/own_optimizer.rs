//! Who gets dagr's own optimizer, and what can be seen of its work.

use std::fs;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::project::Project;
use crate::tools::text;

pub fn trials() -> Vec<Trial> {
    trials!["own_optimizer":
        cc_chooses_by_level_and_environment,
        cc_leaves_to_llvm_what_needs_its_passes,
        cargo_chooses_by_level_and_environment,
        run_optimizes_by_default,
        printed_ir_runs_under_llvm,
        what_needs_llvms_passes_is_refused,
        errors_in_inlined_code_have_their_lines
    ]
}

const COROUTINE: &str = "#include <coroutine>
    struct Task { struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    }; };
    int status = 1;
    Task work() { status = 0; co_return; }
    int main() { work(); return status; }";

/// What a line of shell prints as it fails with the status for the user's input.
fn mistake(project: &Project, line: &str) -> Outcome<String> {
    let output = project.command(line).output()?;
    assert_eq!(output.status.code(), Some(1), "{line}");
    Ok(text(&output.stderr))
}

/// A project in which `./clang` logs how it is run.
fn with_logged_clang() -> Outcome<Project> {
    let project = Project::new("greeter")?;
    fs::write(project.at("clang"), "#!/bin/sh\necho \"$@\" >>log\nexec clang-22 \"$@\"\n")?;
    project.run("chmod +x clang")?;
    Ok(project)
}

/// For each time that clang's driver is started, whether it is told to leave out LLVM's passes.
fn runs_of_clang(project: &Project, line: &str) -> Outcome<Vec<bool>> {
    assert_eq!(project.run(&format!("rm -f log; export DAGR_CLANG=./clang; {line}"))?, "", "{line}");
    Ok(fs::read_to_string(project.at("log"))?.lines().map(|run| run.contains("-disable-llvm-passes")).collect())
}

fn cc_chooses_by_level_and_environment() -> Outcome {
    let project = with_logged_clang()?;
    fs::write(project.at("f.c"), "static int gone(int x) { return x + 1; } int main(void) { return gone(-1); }")?;
    for (choice, options, is_own) in [
        ("", "-O2", false),
        ("", "-O1", true),
        ("", "-O", true),
        ("", "-Og", true),
        ("dagr", "-O2", true),
        ("dagr", "-Os -g", true),
        ("dagr", "-O2 -O0", false),
        ("dagr", "-O2 -fsanitize=address", false),
        ("dagr", "-O2 -fprofile-instr-generate", false),
        ("llvm", "-O1", false),
    ] {
        let line = format!("DAGR_OPTIMIZER={choice} dagr cc {options} -c f.c");
        assert_eq!(runs_of_clang(&project, &line)?, [is_own], "{line}");
        assert!(!is_own || !project.run("nm f.o")?.contains("gone"), "{line}");
    }
    // With a link, dagr runs the front end itself.
    let trace = project.run("DAGR_OPTIMIZER=dagr strace -f -e trace=execve dagr cc -O2 f.c && ./a.out")?;
    assert!(trace.contains("-disable-llvm-passes") && !project.run("nm a.out")?.contains("gone"), "{trace}");
    assert!(mistake(&project, "DAGR_OPTIMIZER=gcc dagr cc -c f.c")?.contains("is `dagr` or `llvm`, not `gcc`"));
    Ok(())
}

fn cc_leaves_to_llvm_what_needs_its_passes() -> Outcome {
    let project = with_logged_clang()?;
    fs::write(project.at("task.cpp"), COROUTINE)?;
    let line = "DAGR_OPTIMIZER=dagr dagr c++ -std=c++20 -O2 -c task.cpp && g++ task.o && ./a.out";
    assert_eq!(runs_of_clang(&project, line)?, [true]);
    assert!(project.is_made_by_dagr("task.o")?);
    // The warning is given once, and the front end's options are seen even where the driver's do not show them.
    fs::write(project.at("f.c"), "int f(int *p) { if (*p) return *p; }")?;
    let said = project.run("DAGR_OPTIMIZER=dagr dagr cc -O2 -Xclang -fsanitize=address -c f.c; nm f.o")?;
    assert!(said.matches("warning:").count() == 1 && said.contains("__asan_report_load4"), "{said}");
    Ok(())
}

fn cargo_chooses_by_level_and_environment() -> Outcome {
    let project = Project::new("package")?;
    fs::write(project.at("rustc"), "#!/bin/sh\necho \"$@\" >>log\nexec \"$@\"\n")?;
    project.run("chmod +x rustc; rm src/*; echo 'fn main() { print!(\"{}\", (1..=4).sum::<u8>()) }' >src/main.rs")?;
    // Nothing is touched between the builds, so each but the first is due to the change of a setting.
    for (choice, level, is_own) in [("dagr", 2, true), ("", 2, false), ("", 1, true)] {
        let settings = format!("DAGR_OPTIMIZER={choice} CARGO_PROFILE_DEV_OPT_LEVEL={level} RUSTC_WRAPPER=$PWD/rustc");
        assert_eq!(project.run(&format!("rm -f log; {settings} dagr cargo run -q --offline"))?, "10");
        let log = fs::read_to_string(project.at("log"))?;
        assert!(log.contains("no-prepopulate-passes") && log.contains("default<O") != is_own, "{settings}: {log}");
    }
    Ok(())
}

fn run_optimizes_by_default() -> Outcome {
    let project = Project::new("greeter")?;
    let main = "define i32 @main() { %status = call i32 @inner(i32 0)\n ret i32 %status }";
    let inner = "define internal i32 @inner(i32 %x) { ret i32 %x }";
    let sanitized = "define internal i32 @inner(i32 %x) sanitize_address { ret i32 %x }";
    let lone = "define i32 @main() { ret i32 0 }";
    for (module, options, is_optimized) in [
        ([main, inner], "", true),
        ([main, inner], "-O0", false),
        ([main, inner], "-optimize=false", false),
        ([main, sanitized], "", false),
        ([lone, ""], "", false),
        ([lone, inner], "", false),
        ([lone, ""], "-optimize", true),
    ] {
        fs::write(project.at("in.ll"), module.join("\n"))?;
        let said = project.run(&format!("dagr run -print-after=inline {options} in.ll"))?;
        assert_eq!(said.contains("@main after inline"), is_optimized, "{options} {module:?}: {said}");
    }
    Ok(())
}

fn printed_ir_runs_under_llvm() -> Outcome {
    let project = Project::new("greeter")?;
    let source = r#"#include <stdio.h>
        struct Pair { long a, b, c; };
        template <class T> T twice(T x) { return x + x; }
        struct Guard { virtual ~Guard() { puts("unwound"); } };
        thread_local int calls;
        __attribute__((noinline)) Pair make(Pair p) { if (calls++) throw 7; return {twice(p.a), p.b, p.c}; }
        int main() {
            Pair p = make({21, 2, 3});
            try { Guard guard; make(p); } catch (int thrown) { printf("%ld %d\n", p.a, thrown); }
        }"#;
    fs::write(project.at("in.cpp"), source)?;
    project.run("clang-22 -g -O2 -Xclang -disable-llvm-passes -c -emit-llvm in.cpp")?;
    let said = project.run("dagr -print-after=sroa -filetype=null in.bc")?;
    assert!(said.contains("warning: -print-after=sroa prints nothing without -optimize"), "{said}");
    let said = project.run("dagr -optimize -print-after=sroa -filetype=null in.bc")?;
    assert!(said.contains("; @main after sroa\ndefine "), "{said}");
    for (options, has_template) in [("-optimize", false), ("", true)] {
        let said = project.run(&format!("dagr {options} -filetype=ll in.bc"))?;
        assert_eq!(said, "dagr: warning: the IR is printed without its debug information\n");
        assert_eq!(fs::read_to_string(project.at("in.opt.ll"))?.contains("twice"), has_template);
        let line = "llc-22 -relocation-model=pic in.opt.ll -o in.s && g++ in.s && ./a.out";
        assert_eq!(project.run(line)?, "unwound\n42 7\n");
    }
    Ok(())
}

fn what_needs_llvms_passes_is_refused() -> Outcome {
    let project = Project::new("greeter")?;
    for (module, name) in [
        ("define void @f() presplitcoroutine { ret void }", "a coroutine"),
        ("define void @f() sanitize_thread { ret void }", "code for a sanitizer"),
        ("declare void @llvm.instrprof.increment(ptr, i64, i32, i32)", "code for profiling"),
        ("!llvm.gcov = !{!0}\n!0 = !{}", "code for profiling"),
    ] {
        fs::write(project.at("in.ll"), module)?;
        let said = mistake(&project, "dagr -optimize in.ll")?;
        assert!(said.contains(&format!("optimizing {name}, which needs a pass of LLVM's, is not supported")), "{said}");
    }
    Ok(())
}

fn errors_in_inlined_code_have_their_lines() -> Outcome {
    let project = Project::new("greeter")?;
    for (statement, marked) in [
        (r#"__asm__("frobnicate")"#, "frobnicate"),
        (r#"__asm__("" :: "i"(x))"#, "asm"),
        ("never()", "call void @never"),
    ] {
        let source = format!(
            "__attribute__((error(\"no\"))) void never(void);\nstatic void inner(int x) {{\n{statement};\n}}\n\
             void outer(int x) {{ inner(x); }}"
        );
        fs::write(project.at("in.c"), source)?;
        project.run("clang-22 -g -O2 -Xclang -disable-llvm-passes -S -emit-llvm in.c")?;
        let said = mistake(&project, "dagr -optimize -filetype=obj in.ll")?;
        assert!(said.lines().nth(1).is_some_and(|line| line.contains(marked)), "{said}");
    }
    Ok(())
}
