//! What callers of llc rely on: its options, and the IR that they write.

use std::fs;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use crate::Outcome;
use crate::command::{SUM, complaint, file_with};
use crate::tools::{compile, dagr, dagr_path, succeed, text};

pub fn trials() -> Vec<Trial> {
    trials!["llc":
        a_link_named_llc_takes_any_spelling,
        options_that_only_tune_are_accepted_and_others_are_not,
        the_version_is_one_that_callers_parse,
        options_change_the_code,
        the_linker_drops_and_folds_sections,
        other_kinds_of_file_are_named,
        an_empty_file_is_a_module
    ]
}

fn a_link_named_llc_takes_any_spelling() -> Outcome {
    let (folder, path) = file_with(SUM)?;
    let expected = compile(&path, &["-O0", "-filetype=obj", "-mtriple=powerpc64le-linux-gnu"])?;
    std::os::unix::fs::symlink(dagr_path(), folder.path().join("llc"))?;
    fs::write(folder.path().join("more options"), "\u{feff}--filetype obj\r\n'-march=ppc64le' @inner\r\n")?;
    fs::write(folder.path().join("inner"), "-O=0")?;
    let mut llc = Command::new(folder.path().join("llc"));
    llc.args(["-O3", "@more options"]).current_dir(&folder).stdin(Stdio::from(fs::File::open(&path)?));
    assert!(succeed(&mut llc)?.stdout == expected);
    fs::write(folder.path().join("inner"), "@inner")?;
    assert!(text(&llc.output()?.stderr).contains("names itself"));
    Ok(())
}

fn options_that_only_tune_are_accepted_and_others_are_not() -> Outcome {
    let (_folder, path) = file_with(SUM)?;
    let tuning = ["-regalloc", "greedy", "--fast-isel=false", "-enable-tbaa", "-float-abi=hard", "-emulated-tls=0"];
    assert!(compile(&path, &tuning)? == compile(&path, &[])?);
    assert!(complaint(SUM, &["-emulated-tls"])?.contains("-emulated-tls is not supported"));
    assert!(complaint(SUM, &["-x86-asm-syntax", "intel"])?.contains("-x86-asm-syntax=intel is not supported"));
    assert!(
        complaint(SUM, &["-march=aarch64", "-code-model=kernel"])?.contains("the kernel code model is not supported")
    );
    assert!(complaint(SUM, &["--fuction-sections"])?.contains("did you mean `-function-sections`?"));
    let said = text(&succeed(dagr().args(["-mattr=+cx8,+axv2,+avx512vl", "-mcpu=z80"]).arg(&path))?.stderr);
    assert_eq!(said.lines().count(), 2, "{said}");
    assert!(said.contains("warning: the feature `axv2` is unknown") && said.contains("the processor `z80` is unknown"));
    Ok(())
}

fn the_version_is_one_that_callers_parse() -> Outcome {
    let said = text(&succeed(dagr().arg("--version"))?.stdout);
    assert!(said.starts_with("dagr ") && said.lines().any(|line| line.trim().starts_with("LLVM version 22.")));
    let help = succeed(dagr().arg("--help"))?.stdout;
    assert!(text(&help).lines().count() < 48);
    assert!(text(&help).contains("-split-dwarf-output FILE\n"), "a long option's description starts a new line");
    Ok(())
}

fn options_change_the_code() -> Outcome {
    let (_folder, path) = file_with(
        "define double @f(double %a, double %b) {\n %c = fmul double %a, %b\n %d = fadd double %c, %b\n ret double %d\n}\n\
         define float @g(float %a) {\n %b = call float @llvm.fmuladd.f32(float %a, float %a, float %a)\n ret float %b\n}\n\
         declare void @stop() noreturn\ndefine void @h() {\n call void @stop()\n unreachable\n}\n\
         @v = internal global i8 1\ndefine ptr @i() {\n ret ptr @v\n}",
    )?;
    let count = |flags: &str, word: &str| {
        compile(&path, &Vec::from_iter(flags.split(' '))).map(|assembly| text(&assembly).matches(word).count())
    };
    for (flags, word, expected) in [
        ("-mattr=+fma -fp-contract=off", "vfmadd", 0),
        ("-mattr=+fma", "vfmadd", 1),
        ("-mattr=+fma -fp-contract=fast", "vfmadd", 2),
        ("-O2", "ud2", 0),
        ("-trap-unreachable", "ud2", 1),
        ("-trap-unreachable -no-trap-after-noreturn", "ud2", 0),
        ("-frame-pointer=non-leaf", "movq %rsp, %rbp", 1),
        ("-frame-pointer=all", "movq %rsp, %rbp", 4),
        ("-march=ppc64le", "v@got", 0),
        ("-march=ppc64le -code-model=large", "v@got", 2),
    ] {
        assert_eq!(count(flags, word)?, expected, "{flags}");
    }
    Ok(())
}

fn the_linker_drops_and_folds_sections() -> Outcome {
    let twin = |name, kind| format!("define i32 @{name}() {kind} {{\n ret i32 77\n}}\n");
    let twins = [twin("a", "unnamed_addr"), twin("b", "local_unnamed_addr"), twin("c", ""), twin("d", "")].concat();
    let (folder, path) = file_with(
        twins
            + "@dropped = global i32 1\n@table = global [4 x ptr] [ptr @a, ptr @b, ptr @c, ptr @d]\n\
               define ptr @main() {\n ret ptr @table\n}\ndefine void @unused() {\n ret void\n}",
    )?;
    fs::write(
        path.with_extension("o"),
        compile(&path, &["-filetype=obj", "-function-sections", "-data-sections", "-addrsig"])?,
    )?;
    let link = ["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin", "-Wl,--gc-sections,--icf=safe,--fatal-warnings", "in.o"];
    succeed(Command::new("gcc").args(link).current_dir(&folder))?;
    let symbols = text(&succeed(Command::new("nm").arg("a.out").current_dir(&folder))?.stdout);
    let address = |name| symbols.lines().find_map(|line| line.strip_suffix(name));
    assert!(address(" a") == address(" b") && address(" c") != address(" d"), "{symbols}");
    assert!(address(" table").is_some() && address(" dropped").or(address(" unused")).is_none());
    let comment = succeed(Command::new("readelf").args(["-p", ".comment", "in.o"]).current_dir(&folder))?.stdout;
    assert!(text(&comment).contains(concat!("dagr ", env!("CARGO_PKG_VERSION"))));
    Ok(())
}

fn other_kinds_of_file_are_named() -> Outcome {
    for source in ["#include <stdio.h>\n", "/* A program. */\nint main() { return 0; }", "\u{feff}// A program.\r\n"] {
        assert!(complaint(source, &[])?.contains("this is C or C++ source"), "{source}");
    }
    let (_folder, path) = file_with(SUM)?;
    assert!(complaint(compile(&path, &["-filetype=obj"])?, &[])?.contains("this is an object file"));
    Ok(())
}

fn an_empty_file_is_a_module() -> Outcome {
    let (_folder, path) = file_with("")?;
    assert!(compile(&path, &["-filetype=obj"])?.starts_with(b"\x7fELF"));
    Ok(())
}
