//! rustc's options and outputs.

use std::fs;

use libtest_mimic::Trial;

use super::{failure, smallest};
use crate::Outcome;
use crate::project::Project;

pub fn trials() -> Vec<Trial> {
    trials!["cargo": doctests_under_lto, every_output, every_option_is_known, crates_left_to_llvm, sve, instrumentation]
}

fn doctests_under_lto() -> Outcome {
    let said = Project::new("package")?.run("dagr cargo test --release --doc")?;
    assert!(said.contains("1 passed"), "{said}");
    Ok(())
}

fn every_output() -> Outcome {
    let project = smallest()?;
    project.run("rm src/main.rs; echo '#[unsafe(no_mangle)] pub extern \"C\" fn seven() -> u32 { 7 }' > src/lib.rs")?;
    project.run("dagr cargo rustc -q --crate-type rlib,cdylib,staticlib -- --emit=obj,asm")?;
    for file in ["libsample.rlib", "libsample.so", "libsample.a", "deps/sample*.o"] {
        assert!(project.is_made_by_dagr(&format!("target/dagr/debug/{file}"))?, "{file}");
    }
    assert!(project.run("cat target/dagr/debug/deps/sample*.s")?.contains("dagr "));
    project.run("dagr cargo rustc -q --crate-type dylib -- -Cprefer-dynamic --emit obj=named.o")?;
    fs::write(project.at("main.c"), "int seven(void); int main(void) { return seven() != 7; }")?;
    project.run("gcc main.c named.o; ./a.out")?;
    assert!(project.is_made_by_dagr("named.o")? && project.is_made_by_dagr("target/dagr/debug/libsample.so")?);
    assert_eq!(project.run("find target/dagr/debug/deps -name '*.bc'")?, "");
    Ok(())
}

/// An option that a newer rustc adds is refused until it has been looked at.
fn every_option_is_known() -> Outcome {
    let project = smallest()?;
    let help = project.run("rustc -Chelp")?;
    let names = help.lines().filter_map(|line| line.trim().strip_prefix("-C ")?.trim().split_once("=val"));
    let value = |name| if name == "relocation-model" { "pic" } else { "" };
    let options: Vec<_> = names.map(|(name, _)| format!("-C{name}={}", value(name))).collect();
    assert!(options.len() > 40, "{help}");
    project.run("ln -s dagr bin/dagr-rustc")?;
    let wrapper = "dagr-rustc true --crate-name a --out-dir . --emit link --crate-type lib";
    project.run(&format!("{wrapper} {} -Cincremental=kept", options.join(" ")))?;
    project.run(&format!("{wrapper} '-Cllvm-args=-inline-threshold 9 --enable-misched=false'"))?;
    let said =
        project.run(&format!("CARGO_PRIMARY_PACKAGE=1 {wrapper} -g -Csplit-debuginfo=unpacked -Cembed-bitcode=y"))?;
    assert!(said.contains("without `split-debuginfo`") && said.contains("without `embed-bitcode`"), "{said}");
    for option in [
        "-Cnovelty=1",
        "-Cllvm-args=--x86-asm-syntax=intel",
        "-Crelocation-model=ropi",
        "-Csplit-debuginfo=packed",
        "-Zemit-stack-sizes",
        "--target aarch64-linux-android",
        "--target wasm32-unknown-unknown",
    ] {
        assert!(
            failure(&project, &format!("{wrapper} -g {option}"))?.contains(&format!("`{option}` is not supported"))
        );
    }
    Ok(())
}

fn crates_left_to_llvm() -> Outcome {
    let project = smallest()?;
    let said = project.run("DAGR_FALLBACK= RUSTFLAGS=-Csplit-debuginfo=packed dagr cargo run -q")?;
    assert_eq!(
        said,
        "randagr: warning: `-Csplit-debuginfo=packed` is not supported, so LLVM compiles the crate `sample`\n"
    );
    assert!(project.at("target/dagr/debug/sample.dwp").exists());
    let said = project.run("DAGR_FALLBACK= RUSTFLAGS=-Ctarget-feature=+lvi-cfi dagr cargo run -q")?;
    assert!(said.starts_with("ran") && said.contains("`+lvi-cfi` is not supported, so LLVM"), "{said}");
    let said = failure(&project, "echo '#![no_builtins]' > src/lib.rs; dagr cargo build -q --lib")?;
    assert!(said.contains("`#![no_builtins]` is not supported"), "{said}");
    // An empty crate is dagr's, even if every unit of it comes from the cache.
    project.run("echo > src/lib.rs; dagr cargo build -q --lib; touch src/lib.rs; dagr cargo build -q --lib")?;
    // A mistake is no refusal.
    let mistake = r#"echo 'fn main() { unsafe { std::arch::asm!(".incbin \"nonsense\"") } }' > src/main.rs"#;
    let said = failure(&project, &format!("{mistake}; DAGR_FALLBACK= dagr cargo build -q"))?;
    assert!(said.contains("nonsense") && !said.contains("LLVM compiles"), "{said}");
    Ok(())
}

/// The standard library may not be installed for AArch64, so this crate does without even `core`.
fn sve() -> Outcome {
    let project = smallest()?;
    let source = r#"#![feature(no_core, lang_items, intrinsics, rustc_attrs, auto_traits)]
        #![no_core]
        #![allow(internal_features)]
        #[lang = "pointee_sized"] trait PointeeSized {}
        #[lang = "meta_sized"] trait MetaSized: PointeeSized {}
        #[lang = "sized"] trait Sized: MetaSized {}
        #[lang = "freeze"] unsafe auto trait Freeze {}
        #[lang = "copy"] trait Copy {}
        impl Copy for usize {}
        #[rustc_intrinsic] fn wrapping_add<T: Copy>(a: T, b: T) -> T;
        #[rustc_intrinsic] unsafe fn offset<P, D>(pointer: P, distance: D) -> P;
        impl Copy for *mut usize {}
        #[unsafe(no_mangle)] pub unsafe fn add_counts(data: *mut usize, mut count: usize) {
            let mut place = data;
            loop {
                if let 0 = count { return }
                unsafe { *place = wrapping_add(*place, count); place = offset(place, 1usize) }
                count = wrapping_add(count, 0xffff_ffff_ffff_ffff);
            }
        }"#;
    project.run("rm src/main.rs")?;
    fs::write(project.at("src/lib.rs"), source)?;
    let build = "rustc -q --release --target aarch64-unknown-linux-gnu -- -Ctarget-cpu=neoverse-v1 --emit asm=made.s";
    let vector_adds = |cargo: &str, register: char| {
        let text = project.run(&format!("RUSTC_BOOTSTRAP=1 {cargo} {build}; cat made.s"))?;
        Outcome::Ok(
            text.lines()
                .any(|line| line.trim().strip_prefix("add").is_some_and(|rest| rest.trim().starts_with(register))),
        )
    };
    project.run("sed -i /lto/d Cargo.toml")?;
    assert!(vector_adds("cargo", 'z')? && vector_adds("dagr cargo", 'v')?);
    Ok(())
}

fn instrumentation() -> Outcome {
    let project = Project::new("package")?;
    let counts = |function: &str| format!("llvm-profdata-22 show --counts --function={function} run.profraw");
    project.run("LLVM_PROFILE_FILE=run.profraw RUSTFLAGS=-Cinstrument-coverage dagr cargo run -q")?;
    project.run("llvm-profdata-22 merge run.profraw -o run.profdata")?;
    let lines = project.run("llvm-cov-22 show target/dagr/debug/sample -instr-profile run.profdata src/lib.rs")?;
    assert!(lines.contains("1|        100") && lines.contains("3|        Vec::from_iter"), "{lines}");
    project.run("LLVM_PROFILE_FILE=run.profraw RUSTFLAGS=-Cprofile-generate dagr cargo run -q --release")?;
    let said = project.run(&counts("edited"))?;
    assert!(said.contains("Block counts: [1]"), "{said}");
    Ok(())
}
