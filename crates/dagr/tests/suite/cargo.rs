//! Packages that are built with `dagr cargo`.

use libtest_mimic::Trial;

use crate::Outcome;
use crate::debugger::gdb;
use crate::project::Project;
use crate::tools::{TARGETS, text};

pub fn trials() -> Vec<Trial> {
    trials!["cargo": a_workspace]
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
