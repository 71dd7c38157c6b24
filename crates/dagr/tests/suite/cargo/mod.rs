//! Packages that are built with `dagr cargo`.

mod code;
mod rebuilds;
mod settings;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::debugger::gdb;
use crate::project::Project;
use crate::targets::TARGETS;
use crate::tools::text;

pub fn trials() -> Vec<Trial> {
    let own: Vec<Trial> = trials!["cargo": a_workspace];
    [own, code::trials(), rebuilds::trials(), settings::trials()].into_iter().flatten().collect()
}

/// A package of one source file, for the tests to which its code is no matter.
fn smallest() -> Outcome<Project> {
    let project = Project::new("package")?;
    project.run("rm src/*; echo 'fn main() { print!(\"ran\") }' > src/main.rs")?;
    Ok(project)
}

/// What a line of shell prints as it fails.
fn failure(project: &Project, line: &str) -> Outcome<String> {
    let output = project.command(line).output()?;
    assert!(!output.status.success(), "{line}");
    Ok(text(&output.stderr))
}

/// Writes a script that logs its arguments in `NAME.log`, and then runs `command`.
fn logger(project: &Project, name: &str, command: &str) -> Outcome {
    let log = project.at(format!("{name}.log"));
    std::fs::write(project.at(name), format!("#!/bin/sh\necho \"$@\" >> '{}'\n{command}\n", log.display()))?;
    project.run(&format!("chmod +x {name}"))?;
    Ok(())
}

fn a_workspace() -> Outcome {
    let project = Project::new("workspace")?;
    assert!(project.run("dagr cargo run -q --offline")?.contains("sum 5050, built 7, macro 3"));
    assert!(
        project
            .run("dagr cargo test --offline --workspace")?
            .contains("test tests::a_panic_unwinds - should panic ... ok")
    );
    let panic = text(&project.command("RUST_BACKTRACE=1 target/dagr/debug/app fail").output()?.stderr);
    assert!(panic.contains("numbers::sum") && panic.contains("at ./app/src/main.rs:7:"), "{panic}");
    let said = gdb(&TARGETS[0], &project.at("target/dagr/debug/app"), &["break numbers::sum", "run", "info args"])?;
    assert!(said.contains("limit = core::option::Option<u32>::Some(100)"), "{said}");
    let said = project.run("dagr cargo run --release --offline")?;
    assert!(said.contains("sum 5050") && said.contains("is built without `lto`"), "{said}");
    // Were any bitcode left, the linker would compile it with LLVM.
    for archive in ["debug/deps/libnumbers-*.rlib", "release/deps/libnumbers-*.rlib", "release/deps/libnumbers-*.a"] {
        let found = project.run(&format!("for it in target/dagr/{archive}; do readelf -p .comment $it; done"))?;
        assert!(found.contains("dagr ") && !found.contains("bitcode"), "{found}");
    }
    assert!(project.is_made_by_dagr("target/dagr/release/app")? && !project.at("target/debug").exists());
    Ok(())
}
