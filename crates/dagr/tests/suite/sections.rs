//! What metadata asks of the sections of an object, from text and from bitcode, directly and through the assembler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::tools::{TARGETS, compare_with_bitcode, compile, succeed, tests_folder, text};

pub fn trials() -> Vec<Trial> {
    trials!("sections": bitcode_has_the_same_groups_and_associations, sections_have_the_types_and_flags_of_llc,
        lld_finds_dependent_libraries, an_absolute_symbol_is_a_number)
}

/// Compiles `in.ll` for x86-64 to an object, and to another through GNU `as`. Its bitcode must give the first too.
fn objects(folder: &Path, module: &str) -> Outcome<[PathBuf; 2]> {
    let input = folder.join("in.ll");
    let objects = [folder.join("direct.o"), folder.join("assembled.o")];
    fs::write(&input, format!("source_filename = \"in\"\n{module}"))?;
    compare_with_bitcode(&input, "llvm-as-22", TARGETS[0].triple)?;
    fs::write(&objects[0], compile(&input, &["-filetype=obj", "-relocation-model=pic"])?)?;
    fs::write(folder.join("in.s"), compile(&input, &["-relocation-model=pic"])?)?;
    succeed(Command::new("as").args(["--fatal-warnings", "in.s", "-o"]).arg(&objects[1]).current_dir(folder))?;
    Ok(objects)
}

fn bitcode_has_the_same_groups_and_associations() -> Outcome {
    let module = fs::read_to_string(tests_folder().join("run/collected_sections.ll"))?;
    objects(tempfile::tempdir()?.path(), &module)?;
    Ok(())
}

/// The name, the type and the flags of each section whose name is in `names`.
fn headers(object: &Path, names: &[&str]) -> Outcome<Vec<String>> {
    let listing = text(&succeed(Command::new("readelf").arg("-SW").arg(object))?.stdout);
    let mut headers = Vec::new();
    for (_, line) in listing.lines().filter_map(|line| line.split_once("] ")) {
        let columns: Vec<_> = line.split_whitespace().collect();
        if names.contains(&columns[0]) {
            // The column of flags is empty for some.
            let flags = if columns.len() == 10 { columns[6] } else { "" };
            headers.push(format!("{} {} {flags}", columns[0], columns[1]));
        }
    }
    headers.sort();
    Ok(headers)
}

fn sections_have_the_types_and_flags_of_llc() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let module = r#"@map = constant i8 1, section "__llvm_covmap"
        @embedded = constant i8 1, section ".llvmbc"
        @device = constant i8 1, section ".llvm.offloading", !exclude !{}
        @small = global i8 0, section ".sbss"
        @distant = global i8 1, section "far", code_model "large"
        @unlinked = global i8 1, section "orphan", !associated !{ptr null}
        !llvm.linker.options = !{!0}
        !llvm.commandline = !{!1}
        !0 = !{!"key", !"value"}
        !1 = !{!"cc -c in.c"}"#;
    let names = ["__llvm_covmap", ".llvmbc", ".llvm.offloading", ".sbss", "far", "orphan", ".linker-options"];
    let names = [&names[..], &[".GCC.command.line"]].concat();
    let objects = objects(scratch.path(), module)?;
    succeed(Command::new("llc-22").args(["-filetype=obj", "in.ll", "-o", "llc.o"]).current_dir(&scratch))?;
    let expected = headers(&scratch.path().join("llc.o"), &names)?;
    assert_eq!(expected.len(), names.len());
    for object in objects {
        assert_eq!(headers(&object, &names)?, expected);
        let bytes = text(&fs::read(object)?);
        assert!(bytes.contains("key\0value\0") && bytes.contains("cc -c in.c\0"));
    }
    Ok(())
}

/// The exit status of the program that GCC links from an object.
fn status_of(object: &Path, link_flags: &[&str]) -> Outcome<Option<i32>> {
    let program = object.with_extension("");
    succeed(Command::new("gcc").args(link_flags).arg(object).arg("-o").arg(&program))?;
    Ok(Command::new(program).status()?.code())
}

fn lld_finds_dependent_libraries() -> Outcome {
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("own.c"), "int answer(void) { return 42; }")?;
    succeed(Command::new("gcc").args(["-c", "own.c"]).current_dir(&scratch))?;
    succeed(Command::new("ar").args(["rc", "libown.a", "own.o"]).current_dir(&scratch))?;
    let module = r#"declare i32 @answer()
        define i32 @main() { %status = call i32 @answer()  ret i32 %status }
        !llvm.dependent-libraries = !{!0, !1}
        !0 = !{!"m"}
        !1 = !{!"own"}"#;
    let search = format!("-L{}", scratch.path().display());
    for object in objects(scratch.path(), module)? {
        assert_eq!(status_of(&object, &["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin", &search])?, Some(42));
    }
    Ok(())
}

fn an_absolute_symbol_is_a_number() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let module = "@number = external hidden global i8, !absolute_symbol !{i64 0, i64 256}
        define i32 @main() { ret i32 ptrtoint (ptr @number to i32) }";
    for object in objects(scratch.path(), module)? {
        assert_eq!(status_of(&object, &["-Wl,--defsym=number=37"])?, Some(37));
    }
    Ok(())
}
