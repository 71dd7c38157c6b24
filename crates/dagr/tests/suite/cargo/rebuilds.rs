//! What is compiled again, and what is not.

use std::collections::BTreeSet;

use libtest_mimic::Trial;

use super::{failure, logger, smallest};
use crate::Outcome;
use crate::project::Project;

pub fn trials() -> Vec<Trial> {
    trials!["cargo": an_edit, an_edit_when_optimizing, an_upgrade, a_kill, a_refusal]
}

/// The files in the incremental caches, by inode, after checking that each is an object.
fn cached(project: &Project) -> Outcome<BTreeSet<String>> {
    let find = "find target/dagr/debug/incremental -name '*.o'";
    assert!(!project.run(&format!("{find} | xargs head -qc 2"))?.contains("BC"));
    Ok(project.run(&format!("{find} -printf '%i %T@\\n'"))?.lines().map(str::to_owned).collect())
}

/// Makes an edit, and gives what the program then prints and how many units were compiled.
fn edit(project: &Project, change: &str, command: &str) -> Outcome<(String, usize)> {
    let before = cached(project)?;
    let printed = project.run(&format!("sed -i '{change}' src/lib.rs src/main.rs; {command}"))?;
    Ok((printed.trim().into(), cached(project)?.difference(&before).count()))
}

fn an_edit() -> Outcome {
    let project = Project::new("package")?;
    let run = "dagr cargo run -q";
    assert_eq!(project.run(run)?.trim(), "120 5");
    let units = cached(&project)?.len();
    assert!(units > 10, "{units}");
    assert_eq!(edit(&project, "s/ 100$/ 200/", run)?, ("220 5".into(), 1));
    assert_eq!(edit(&project, "s/ 20$/ 30/", run)?, ("230 5".into(), 1));
    // The library was patched and not written anew. GNU's tools take it too.
    assert_eq!(edit(&project, "s/ 200$/ 300/", run)?, ("330 5".into(), 1));
    let members = project.run("ar t target/dagr/debug/libsample.rlib | tail -n 1 | xargs ar p target/dagr/debug/libsample.rlib > last.o; nm -C last.o")?;
    assert!(members.contains("sample::edited::number"), "{members}");
    let link =
        "rustc --edition 2024 src/main.rs --extern sample=target/dagr/debug/libsample.rlib -Clinker=gcc -o by-ld";
    assert_eq!(project.run(&format!("{link}; ./by-ld"))?.trim(), "330 5");
    // rustc keeps two runs.
    assert!(cached(&project)?.len() <= units + 1);

    let started = project.run("strace -f -qq -z -e trace=execve dagr cargo build -q")?;
    assert!(!started.contains("metadata") && !started.contains("rustc\""), "{started}");
    Ok(())
}

fn an_edit_when_optimizing() -> Outcome {
    let project = Project::new("package")?;
    let build = "CARGO_PROFILE_DEV_OPT_LEVEL=1 dagr cargo build -q --lib";
    project.run(build)?;
    assert!(cached(&project)?.len() > 1);
    assert_eq!(edit(&project, "s/ 100$/ 200/", build)?.1, 1);
    Ok(())
}

fn an_upgrade() -> Outcome {
    let project = smallest()?;
    project.run("dagr cargo build -q; mkdir new; cp -L bin/dagr new")?;
    let old = cached(&project)?;
    assert!(!project.run("new/dagr cargo build")?.contains("Compiling"));
    assert!(project.run("echo >> new/dagr; new/dagr cargo build")?.contains("Compiling"));
    assert!(cached(&project)?.is_disjoint(&old));
    Ok(())
}

/// dagr dies after rustc has saved its bitcode, and then two builds start at once.
fn a_kill() -> Outcome {
    let project = Project::new("package")?;
    logger(&project, "killer", r#""$@"; case "$*" in *src/lib.rs*) kill -KILL $PPID; esac"#)?;
    assert!(failure(&project, "RUSTC_WRAPPER=./killer dagr cargo build -q")?.contains("SIGKILL"));
    let printed = project.run("dagr cargo run -q & dagr cargo run -q; wait $!")?;
    assert_eq!(printed, "120 5 \n120 5 \n");
    assert!(cached(&project)?.len() > 10);
    Ok(())
}

/// Both the library and the program have a unit that is refused.
fn a_refusal() -> Outcome {
    let project = Project::new("package")?;
    let run = "dagr cargo run -q --features refused";
    let check = |said: String, result: &str| {
        let lines: Vec<_> = said.lines().collect();
        assert!(lines.len() == 3 && lines[0].trim() == result, "{said}");
        for warning in &lines[1..] {
            assert!(warning.starts_with("dagr: warning: src/refused.rs:"), "{said}");
            assert!(warning.contains("in `sample::refused::assembles`: ") && warning.contains(".cv_func_id"), "{said}");
            assert!(warning.ends_with("so LLVM compiles one codegen unit of the crate `sample`"), "{said}");
        }
    };
    check(project.run(&format!("unset DAGR_FALLBACK; {run}"))?, "120 5");
    assert!(project.is_made_by_dagr("target/dagr/debug/sample")?);
    // The warning is repeated, and the work is not.
    let trace = "strace -f -qq -e trace=execve -e signal=none -o started";
    check(project.run(&format!("unset DAGR_FALLBACK; sed -i 's/ 100$/ 200/' src/lib.rs; {trace} {run}"))?, "220 5");
    assert!(!project.run("cat started")?.contains("--relocatable"));
    let said = failure(&project, run)?;
    assert!(said.contains("in `sample::refused::assembles`") && said.contains("DAGR_FALLBACK=never forbids"), "{said}");
    Ok(())
}
