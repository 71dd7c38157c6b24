//! What metadata asks of the sections of an object, from text and from bitcode, directly and through the assembler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::command::file_with;
use crate::files::fits;
use crate::targets::TARGETS;
use crate::tools::{compare_with_bitcode, compile, succeed, tests_folder, text};

pub fn trials() -> Vec<Trial> {
    trials!("sections": bitcode_has_the_same_groups_and_associations, sections_have_the_types_and_flags_of_llc,
        lld_finds_dependent_libraries, an_absolute_symbol_is_a_number, headers_are_right_in_every_class_and_order,
        variables_have_the_alignment_that_the_optimizer_assumes)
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

/// These are the fields that the writer patches into the finished file.
fn headers_are_right_in_every_class_and_order() -> Outcome {
    let (folder, input) = file_with(
        r#"$loose = comdat nodeduplicate
        @loose = global ptr @number, comdat
        @number = private unnamed_addr constant i64 7
        @follower = global i1 1, section "follows", !associated !{ptr @loose}
        define i1 @f(ptr %p) unnamed_addr { %same = icmp eq ptr %p, @loose  ret i1 %same }"#,
    )?;
    let object = folder.path().join("out.o");
    for target in &TARGETS {
        fs::write(&object, compile(&input, &["-filetype=obj", "-addrsig", "-mtriple", target.triple])?)?;
        let output = succeed(Command::new("llvm-readelf-22").args(["-Sg", "--addrsig"]).arg(&object))?;
        assert_eq!(text(&output.stderr), "");
        let listing = text(&output.stdout).replace("[ ", "[");
        let lines: Vec<String> =
            listing.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
        let find = |pattern: &str| lines.iter().find(|line| fits(pattern, line)).ok_or(format!("{pattern}\n{listing}"));
        find("* .rodata.cst8 PROGBITS * 000008 08 AM 0 0 8")?;
        let index = find("[*] .data.loose PROGBITS *")?.split(['[', ']']).nth(1).unwrap_or_default();
        find(&format!("* follows PROGBITS * WAL {index} 0 *"))?;
        find("(unknown) group section * [loose] *")?;
        find("*: loose")?;
    }
    Ok(())
}

/// Where a variable states no alignment, LLVM's optimizer counts on the one that llc gives it.
fn variables_have_the_alignment_that_the_optimizer_assumes() -> Outcome {
    let types =
        ["i8", "i16", "i128", "[16 x i8]", "[17 x i8]", "[3 x i16]", "{ i8 }", "<{ i8 }>", "[2 x { i8 }]", "<2 x i8>"];
    let variables = types.iter().enumerate().map(|(index, ty)| format!("@x{index} = global {ty} zeroinitializer\n"));
    let (folder, input) = file_with(String::from_iter(variables))?;
    let alignments = |object: &Path| {
        let listing = text(&succeed(Command::new("readelf").arg("-SW").arg(object))?.stdout);
        let headers = listing.lines().filter(|line| line.contains(" .bss.x"));
        Outcome::Ok(Vec::from_iter(headers.filter_map(|line| line.rsplit(' ').next()).map(str::to_owned)))
    };
    let [own, reference] = ["own.o", "llc.o"].map(|name| folder.path().join(name));
    for target in &TARGETS {
        let flags = ["-filetype=obj", "-data-sections", "-mtriple", target.triple];
        fs::write(&own, compile(&input, &flags)?)?;
        succeed(Command::new("llc-22").args(flags).arg(&input).arg("-o").arg(&reference))?;
        let expected = alignments(&reference)?;
        assert_eq!(expected.len(), types.len());
        assert_eq!(alignments(&own)?, expected, "{}", target.name);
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
