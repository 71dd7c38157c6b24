//! The user's folders, wrappers and linkers, however Cargo is told of them.

use std::fs;

use libtest_mimic::Trial;

use super::{logger, smallest};
use crate::Outcome;
use crate::project::Project;

pub fn trials() -> Vec<Trial> {
    trials!["cargo": target_folders, a_build_folder, outside_a_package, wrappers, sccache, linkers, long_command_lines]
}

/// Cargo says where each folder would be.
fn target_folders() -> Outcome {
    let project = Project::new("workspace")?;
    project.run(
        r#"mkdir -p app/src/.cargo numbers/src/.cargo/more apart/src
        echo 'build.target-dir = "from file"' > app/src/.cargo/config.toml
        echo 'include = ["more/a.toml", { path = "b.toml", optional = true }]' > numbers/src/.cargo/config.toml
        echo 'build = { target-dir = "included" }' > numbers/src/.cargo/more/a.toml
        sed -i 's/^resolver.*/&\nexclude = ["apart"]/' Cargo.toml
        echo 'package.name = "apart"' > apart/Cargo.toml; touch apart/src/lib.rs"#,
    )?;
    for (before, options) in [
        ("cd macros/src;", ""),
        ("cd apart;", ""),
        ("cd apart;", "--manifest-path ../app/Cargo.toml"),
        ("cd app/src;", ""),
        ("cd numbers/src;", ""),
        ("cd app/src; CARGO_BUILD_TARGET_DIR=b", ""),
        ("CARGO_BUILD_TARGET_DIR=b", r#"--config 'build.target-dir="c"' --config=build.target-dir=\"d\""#),
        ("CARGO_TARGET_DIR=a", r#"--config 'build.target-dir="c"'"#),
        ("", "--config app/src/.cargo/config.toml"),
    ] {
        let ask = |cargo: &str| {
            let answer =
                project.run(&format!("{before} {cargo} metadata -q --no-deps --format-version=1 {options}"))?;
            Outcome::Ok(
                serde_json::from_str::<serde_json::Value>(&answer)?["target_directory"].as_str().map(String::from),
            )
        };
        assert_eq!(ask("dagr cargo")?, ask("cargo")?.map(|folder| folder + "/dagr"), "{before} {options}");
    }

    let project = Project::new("package")?;
    project.run(r#"mkdir .cargo; echo 'alias.go = "run -q --target-dir=aliased"' > .cargo/config.toml"#)?;
    assert_eq!(project.run("dagr cargo go one --target-dir two")?.trim(), "120 5 one --target-dir two");
    assert!(project.is_made_by_dagr("aliased/dagr/debug/sample")? && project.at("aliased/CACHEDIR.TAG").exists());
    Ok(())
}

fn a_build_folder() -> Outcome {
    let project = smallest()?;
    let option = r#"--config 'build.build-dir="{workspace-root}/build"'"#;
    project.run(&format!("cargo build -q {option}; dagr cargo build -q {option}"))?;
    assert!(!project.run("CARGO_BUILD_BUILD_DIR=build cargo build")?.contains("Compiling"));
    assert!(!project.run("CARGO_BUILD_BUILD_DIR=build dagr cargo build")?.contains("Compiling"));
    assert!(project.is_made_by_dagr("target/dagr/debug/sample")? && !project.is_made_by_dagr("target/debug/sample")?);
    assert!(project.at("build/dagr/debug/deps").exists());
    Ok(())
}

fn outside_a_package() -> Outcome {
    let project = smallest()?;
    project.run("rm -r Cargo.toml src")?;
    assert_eq!(project.run("dagr cargo --version")?, project.run("cargo --version")?);
    project.run("dagr cargo new -q fresh; cd fresh; git add .; git -c user.name=a -c user.email=a@b commit -qm a")?;
    project.run("CARGO_HOME=$PWD/home dagr cargo install -q --debug --git file://$PWD/fresh")?;
    assert!(project.is_made_by_dagr("home/bin/fresh")? && !project.at("target").exists());
    Ok(())
}

fn wrappers() -> Outcome {
    let project = smallest()?;
    for name in ["by-variable", "by-file", "by-workspace"] {
        logger(&project, name, r#"exec "$@""#)?;
    }
    project.run(r#"mkdir .cargo; echo 'build.rustc-wrapper = "./by-file"' > .cargo/config.toml"#)?;
    let has_run = |name: &str| fs::read_to_string(project.at(name)).is_ok_and(|log| log.contains("src/main.rs"));
    let both = "RUSTC_WRAPPER=./by-variable RUSTC_WORKSPACE_WRAPPER=./by-workspace";
    assert_eq!(project.run(&format!("{both} dagr cargo run -q"))?, "ran");
    assert!(has_run("by-variable.log") && has_run("by-workspace.log") && !has_run("by-file.log"));
    // A build script may use the wrapper for C, if it knows the name.
    let runner = r#"--config 'target."cfg(all())".runner=["sh", "-c", "$RUSTC_WRAPPER echo $RUSTC_WRAPPER"]'"#;
    assert!(project.run(&format!("{both} dagr cargo run -q {runner}"))?.ends_with("/by-variable.dagr-rustc\n"));
    project.run("grep '^echo ' by-variable.log")?;
    // A program that Cargo runs, such as an xtask, may start another build.
    let nested = r#"--config 'target."cfg(all())".runner=["sh", "-c", "dagr cargo run -q --target-dir inner"]'"#;
    assert_eq!(project.run(&format!("cd src; dagr cargo run -q {nested}"))?, "ran");
    assert_eq!(project.run("grep -c src/main.rs by-file.log")?, "2\n");
    assert!(project.is_made_by_dagr("src/inner/dagr/debug/sample")?);
    Ok(())
}

/// It keeps rustc's bitcode, and never gives one command what it has kept for the other.
fn sccache() -> Outcome {
    let project = Project::new("package")?;
    let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let said = project.run(&format!(
        "export SCCACHE_SERVER_PORT={port} SCCACHE_DIR=$PWD/kept SCCACHE_CONF=$PWD/none RUSTC_WRAPPER=sccache
        export CARGO_INCREMENTAL=0
        sccache --start-server > /dev/null 2>&1; trap 'sccache --stop-server' EXIT
        cargo build -q --lib; dagr cargo build -q --lib; dagr cargo clean -q; dagr cargo run -q"
    ))?;
    let hits = said.lines().find_map(|line| line.strip_prefix("Cache hits "));
    assert!(said.contains("120 5") && hits.map(str::trim) == Some("1"), "{said}");
    assert!(project.is_made_by_dagr("target/dagr/debug/libsample.rlib")?);
    assert!(!project.is_made_by_dagr("target/debug/libsample.rlib")?);
    Ok(())
}

/// Each gets the arguments that rustc chooses by its name.
fn linkers() -> Outcome {
    let project = smallest()?;
    logger(&project, "my-gcc", r#"exec gcc "$@""#)?;
    project.run("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=./my-gcc dagr cargo build -q")?;
    let log = project.run("cat my-gcc.log")?;
    assert!(log.contains(".rcgu.o") && !log.contains("-fuse-ld=lld") && !log.contains("plugin"), "{log}");
    assert!(project.is_made_by_dagr("target/dagr/debug/sample")?);

    let source = r#"#![no_std]
        #![no_main]
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[unsafe(no_mangle)] extern "C" fn _start() { unsafe { core::arch::asm!("syscall", in("eax") 60, in("edi") 0) } }"#;
    fs::write(project.at("src/main.rs"), source)?;
    for linker in ["-C linker=rust-lld", "--codegen=linker=ld", "-Clinker_flavor=ld"] {
        project.run(&format!("RUSTFLAGS='{linker} -Cpanic=abort -Crelocation-model=static' dagr cargo run -q"))?;
        assert!(project.is_made_by_dagr("target/dagr/debug/sample")?);
    }
    Ok(())
}

/// One argument is too long for any command line, so rustc's and the linker's must both be in files.
fn long_command_lines() -> Outcome {
    let project = smallest()?;
    let long = format!("-Clink-arg=-Wl,--undefined={}", "x".repeat(200_000));
    fs::write(project.at("some options"), format!("-C\nlinker=gcc\n{long}\n"))?;
    project.run("dagr cargo rustc -q --target-dir 'a b' -- '@some options'")?;
    assert!(project.run("'a b/dagr/debug/sample'")? == "ran" && project.is_made_by_dagr("'a b/dagr/debug/sample'")?);
    Ok(())
}
