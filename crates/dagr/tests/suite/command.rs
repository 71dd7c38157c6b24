//! What the command does with its options and its files.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use crate::Outcome;
use crate::targets::TARGETS;
use crate::tools::{bitcode, compare_with_bitcode, compile, dagr, dagr_after, succeed, tests_folder, text};

pub const SUM: &str =
    "define i32 @f(i32 %x) {\n  %a = add i32 %x, 1\n  %b = add i32 %a, 2\n  %c = mul i32 %b, 8\n  ret i32 %c\n}\n";

pub fn trials() -> Vec<Trial> {
    trials!["command":
        output_is_the_same_for_any_number_of_threads,
        output_is_named_after_the_input,
        an_error_shows_its_line_and_spares_the_output,
        bad_options_are_named,
        other_line_ends_and_a_byte_order_mark_change_nothing,
        other_encodings_are_named,
        input_that_has_been_released_is_read_again,
        rewrites_stop_at_the_limit,
        combines_in_rust_are_named,
        phases_are_timed_and_printed,
        every_pass_is_timed_and_printed,
        output_is_whole_or_absent,
        every_prefix_of_a_module_is_compiled_or_refused,
        bitcode_of_the_oldest_version_is_read,
        bitcode_keeps_what_metadata_says_of_variables_and_selects,
        damaged_bitcode_is_compiled_or_refused,
        sections_outnumber_sixteen_bits,
        a_group_has_the_relocations_of_its_sections,
        spacing_does_not_change_the_object,
        only_real_assembly_needs_the_assembler,
        the_linker_merges_constants_and_keeps_what_is_used,
        values_can_be_found_after_allocation,
        alignment_is_inferred_and_constants_need_no_chain
    ]
}

pub fn file_with(contents: impl AsRef<[u8]>) -> Outcome<(tempfile::TempDir, PathBuf)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("in.ll");
    fs::write(&path, contents)?;
    Ok((folder, path))
}

/// What dagr says when it exits with 1.
pub fn complaint(contents: impl AsRef<[u8]>, flags: &[&str]) -> Outcome<String> {
    let (_folder, path) = file_with(contents)?;
    let output = dagr().args(flags).arg(path).output()?;
    assert_eq!(output.status.code(), Some(1));
    Ok(text(&output.stderr))
}

fn bitcode_keeps_what_metadata_says_of_variables_and_selects() -> Outcome {
    for (name, level) in [("assembly/mem2reg.ll", "-O0"), ("assembly/loops.ll", "-O2")] {
        let module = tests_folder().join(name);
        let flags = [level, "-filetype=obj"];
        let (_folder, other) = file_with(format!("source_filename = \"m\"\n{}", fs::read_to_string(module)?))?;
        let (_folder, encoded) = file_with(bitcode(&other, "llvm-as-22")?)?;
        assert!(compile(&other, &flags)? == compile(&encoded, &flags)?, "{name} differs as bitcode");
    }
    Ok(())
}

fn output_is_the_same_for_any_number_of_threads() -> Outcome {
    let (_folder, path) = file_with(crate::generated::large_module())?;
    for file_type in ["-filetype=obj", "-filetype=asm"] {
        let alone = compile(&path, &[file_type, "-threads=1"])?;
        for threads in ["-threads=2", "-threads=7"] {
            assert!(compile(&path, &[file_type, threads])? == alone, "{file_type} {threads}");
        }
    }
    Ok(())
}

fn output_is_named_after_the_input() -> Outcome {
    let (_folder, path) = file_with(SUM)?;
    succeed(dagr().arg(&path))?;
    succeed(dagr().args(["--filetype", "obj"]).arg(&path))?;
    assert!(fs::read_to_string(path.with_extension("s"))?.contains("f:"));
    assert!(fs::read(path.with_extension("o"))?.starts_with(b"\x7fELF"));
    Ok(())
}

fn an_error_shows_its_line_and_spares_the_output() -> Outcome {
    let (folder, path) = file_with(SUM.replace("%a, 2", "%z, 2"))?;
    fs::write(path.with_extension("s"), "earlier")?;
    let said = text(&dagr().arg(&path).output()?.stderr);
    assert_eq!(
        said,
        format!("{}:3:16: error: %z is not defined\n  %b = add i32 %z, 2\n               ^\n", path.display())
    );
    assert_eq!(fs::read_to_string(path.with_extension("s"))?, "earlier");
    assert_eq!(fs::read_dir(&folder)?.count(), 2);
    Ok(())
}

fn bad_options_are_named() -> Outcome {
    assert!(complaint(SUM, &["-fast"])?.contains("unknown option `-fast`"));
    assert!(complaint(SUM, &["-mtriple=x86_64-apple-darwin"])?.contains("-mtriple cannot be `x86_64-apple-darwin`"));
    assert!(complaint(SUM, &["-mattr=-cmov"])?.contains("the target feature `-cmov` is not supported"));
    assert!(complaint(SUM, &["-o", "/no/such/folder/out.s"])?.contains("cannot write /no/such/folder/out.s"));
    Ok(())
}

fn other_line_ends_and_a_byte_order_mark_change_nothing() -> Outcome {
    let clean = fs::read_to_string(tests_folder().join("run/grammar.ll"))?;
    let object = |contents: &str| file_with(contents).and_then(|(_folder, path)| compile(&path, &["-filetype=obj"]));
    for saved in [format!("\u{feff}{}", clean.replace('\n', " \t\r\n").trim_end()), clean.replace('\n', "\r")] {
        assert!(object(&saved)? == object(&clean)?);
    }
    Ok(())
}

/// Each function follows a unit of input of its own, and takes a type and a variable from the first.
fn input_that_has_been_released_is_read_again() -> Outcome {
    let module = |comment: &str| {
        let mut module = String::from("%pair = type { i32, i32 }\n@pair = global %pair { i32 1, i32 2 }\n");
        for index in 0..4 {
            module += &format!("define i32 @f{index}() {{\n; {comment}\n");
            module += "  %p = getelementptr %pair, ptr @pair, i64 0, i32 1\n  %x = load i32, ptr %p\n  ret i32 %x\n}\n";
        }
        module
    };
    let object = |contents: &str| file_with(contents).and_then(|(_folder, path)| compile(&path, &["-filetype=obj"]));
    assert!(object(&module(&"x".repeat(1 << 20)))? == object(&module("x"))?);
    Ok(())
}

fn other_encodings_are_named() -> Outcome {
    let wide: Vec<u8> = format!("\u{feff}{SUM}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(complaint(wide, &[])?.contains("the file is UTF-16"));
    assert!(complaint(SUM.replace("add i32", "add\u{a0}i32"), &[])?.contains("found the character U+00A0"));
    Ok(())
}

fn rewrites_stop_at_the_limit() -> Outcome {
    let (_folder, path) = file_with(SUM)?;
    for (limit, last, multiplies) in [(0, "none", true), (1, "add_constants", true), (2, "multiply_by_power", false)] {
        let output = succeed(dagr().args(["-o", "-", &format!("-rewrite-limit={limit}")]).arg(&path))?;
        assert_eq!(text(&output.stderr), format!("{limit} rewrites were made, and the last was: {last}\n"));
        assert_eq!(text(&output.stdout).contains("imull $8"), multiplies);
    }
    Ok(())
}

fn combines_in_rust_are_named() -> Outcome {
    let (_folder, path) = file_with(
        "define i32 @f(ptr %low, i32 %x) {
           %high = getelementptr i8, ptr %low, i64 1
           %product = mul i32 %x, 8
           store i8 1, ptr %low
           store i8 2, ptr %high
           %both = load i16, ptr %low
           %wide = zext i16 %both to i32
           %result = xor i32 %product, %wide
           ret i32 %result
         }",
    )?;
    let compile = |flag: &str| succeed(dagr().args(["-o", "-", flag]).arg(&path));
    for (limit, last) in [(1, "multiply_by_power"), (2, "merge_stores"), (3, "forward_store")] {
        let output = compile(&format!("-rewrite-limit={limit}"))?;
        assert_eq!(text(&output.stderr), format!("{limit} rewrites were made, and the last was: {last}\n"));
        assert_eq!(text(&output.stdout).contains("movw $513"), limit >= 2);
    }
    let stats = text(&compile("-stats")?.stderr);
    for line in [" 1 merge_stores\n", " 1 forward_store\n"] {
        assert!(stats.contains(line), "{stats}");
    }
    Ok(())
}

fn phases_are_timed_and_printed() -> Outcome {
    let (_folder, path) = file_with(SUM)?;
    let said = text(
        &succeed(dagr().args(["-time-passes", "-print-after=combine", "-print-after=allocate"]).arg(&path))?.stderr,
    );
    for expected in [
        "; @f after combine",
        "= add<i32>(n2, #3)",
        "; @f after allocate",
        "for each of 5 IR instructions",
        "\nselect ",
    ] {
        assert!(said.contains(expected), "{expected} is not in {said}");
    }
    Ok(())
}

fn every_pass_is_timed_and_printed() -> Outcome {
    // The switch becomes a jump table, and the loop and the call leave work for the late passes.
    let (_folder, path) = file_with(
        "declare i32 @g(i32)\ndefine i32 @f(i32 %x) {\nentry:\n br label %top\n\
         top:\n %i = phi i32 [%x, %entry], [%n, %a], [7, %b]\n \
         switch i32 %i, label %c [i32 0, label %a i32 1, label %b i32 2, label %d i32 3, label %e]\n\
         a:\n %n = call i32 @g(i32 %i)\n br label %top\nb:\n br label %top\n\
         c:\n ret i32 1\nd:\n ret i32 2\ne:\n ret i32 %x\n}",
    )?;
    let timed = text(&succeed(dagr().arg("-time-passes").arg(&path))?.stderr);
    let (phase_table, pass_table) = timed.split_once("\n\n").ok_or("there are two tables")?;
    let column = |table: &str, index: usize| -> Vec<String> {
        table.lines().skip(1).filter_map(|row| row.split_whitespace().nth(index)).map(String::from).collect()
    };
    let phases = column(phase_table, 0);
    assert_eq!(phases.join(" "), "read prepare build legalize select schedule allocate emit write total");
    let passes = column(pass_table, 1);
    assert_eq!(passes.iter().collect::<BTreeSet<_>>().len(), passes.len(), "two passes have one name");

    let function_phases = &phases[..phases.len() - 2];
    let names: BTreeSet<&str> = passes.iter().chain(function_phases).map(String::as_str).collect();
    let all_names: BTreeSet<&str> = dagr::print_after_names().collect();
    assert!(names.is_subset(&all_names), "{names:?}");

    // The other names are the optimizer's.
    let timed = text(&succeed(dagr().args(["-optimize", "-time-passes"]).arg(&path))?.stderr);
    for name in all_names.difference(&names) {
        assert!(timed.contains(&format!("  optimize  {name} ")), "{name} is not timed:\n{timed}");
    }
    for level in ["-O0", "-O2"] {
        let flags = names.iter().map(|name| format!("-print-after={name}"));
        let printed = text(&succeed(dagr().args([level, "-verify"]).args(flags).arg(&path))?.stderr);
        let dumps: Vec<_> = printed.split("; @f after ").filter_map(|dump| dump.split_once('\n')).collect();
        assert_eq!(dumps.len(), names.len(), "{printed}");
        for (name, dump) in dumps {
            assert!(names.contains(name) && dump.to_lowercase().contains("call"), "after {name}:\n{dump}");
        }
    }
    assert!(complaint(SUM, &["-print-after=nothing"])?.contains("-print-after cannot be `nothing`"));
    Ok(())
}

fn output_is_whole_or_absent() -> Outcome {
    let (folder, path) = file_with(format!("@x = global [200000 x i8] c\"{}\"", "x".repeat(200_000)))?;
    succeed(dagr().args(["-o", "/dev/null"]).arg(&path))?;
    assert!(!fs::metadata("/dev/null")?.is_file());
    assert!(complaint(SUM, &["-o", "/dev/full"])?.contains("cannot write /dev/full: No space left"));

    // Past this limit a write kills the process, or fails if that signal is ignored.
    for (trap, status) in [("", None), ("trap '' XFSZ;", Some(1))] {
        fs::write(path.with_extension("s"), "earlier")?;
        assert_eq!(dagr_after(&format!("{trap} ulimit -f 8")).arg(&path).output()?.status.code(), status);
        assert_eq!(fs::read_to_string(path.with_extension("s"))?, "earlier");
    }
    assert_eq!(fs::read_dir(&folder)?.count(), 3, "only the one that was killed leaves a file behind");

    let mut child = dagr().args(["-o", "-"]).arg(&path).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    drop(child.stdout.take());
    let output = child.wait_with_output()?;
    assert_eq!(output.status.code(), Some(1));
    assert!(text(&output.stderr).contains("cannot write <stdout>: Broken pipe"));
    Ok(())
}

fn every_prefix_of_a_module_is_compiled_or_refused() -> Outcome {
    let whole = fs::read(tests_folder().join("run/grammar.ll"))?;
    for cut in (0..whole.len()).step_by(7) {
        // Both with the rest gone, and with one byte gone.
        for damaged in [whole[..cut].to_vec(), [&whole[..cut], &whole[cut + 1..]].concat()] {
            let (_folder, path) = file_with(damaged)?;
            let output = dagr().args(["-verify", "-filetype=null"]).arg(path).output()?;
            assert!(matches!(output.status.code(), Some(0 | 1)), "at {cut}: {}", text(&output.stderr));
        }
    }
    Ok(())
}

fn bitcode_of_the_oldest_version_is_read() -> Outcome {
    let module = tests_folder().join("support/typed_pointers.ll");
    let (_folder, opaque) = file_with(succeed(Command::new("opt-22").args(["-S", "-o", "-"]).arg(&module))?.stdout)?;
    let (_other, old) = file_with(bitcode(&module, "llvm-as-14")?)?;
    for target in &TARGETS {
        let flags = ["-filetype=obj", "-mtriple", target.triple];
        assert!(compile(&old, &flags)? == compile(&opaque, &flags)?, "{}", target.name);
        assert!(compile(&old, &flags)? == compile(&module, &flags)?, "{}, as text", target.name);
        compare_with_bitcode(&opaque, "llvm-as-22", target.triple)?;
    }
    Ok(())
}

fn damaged_bitcode_is_compiled_or_refused() -> Outcome {
    let whole = bitcode(&tests_folder().join("support/typed_pointers.ll"), "llvm-as-22")?;
    assert!(complaint(&whole[..whole.len() / 2], &[])?.contains("bitcode"));
    for at in 4..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        let (_folder, path) = file_with(damaged)?;
        let output = dagr().args(["-verify", "-filetype=null"]).arg(path).output()?;
        assert!(matches!(output.status.code(), Some(0 | 1)), "at {at}: {}", text(&output.stderr));
    }
    Ok(())
}

fn sections_outnumber_sixteen_bits() -> Outcome {
    let variables = (0..66_000).map(|number| format!("@v{number} = global i32 {number}, section \"s.{number}\"\n"));
    let main = "define i32 @main() {\n %a = load i32, ptr @v65999\n %b = sub i32 %a, 65990\n ret i32 %b\n}";
    let (folder, path) = file_with(String::from_iter(variables) + main)?;
    fs::write(path.with_extension("o"), compile(&path, &["-filetype=obj"])?)?;
    let link = ["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin", "-Wl,--gc-sections", "in.o"];
    succeed(Command::new("gcc").args(link).current_dir(&folder))?;
    assert_eq!(Command::new(folder.path().join("a.out")).status()?.code(), Some(9));
    Ok(())
}

fn a_group_has_the_relocations_of_its_sections() -> Outcome {
    let (_folder, path) =
        file_with("$f = comdat any\ndeclare void @g()\ndefine void @f() comdat { call void @g()  ret void }")?;
    let object = path.with_extension("o");
    fs::write(&object, compile(&path, &["-filetype=obj"])?)?;
    let listing = Command::new("readelf").arg("-gW").arg(object).output()?;
    let listing = text(&listing.stdout);
    let members: Vec<_> = listing.split_whitespace().filter(|word| word.contains(".text")).collect();
    assert_eq!(members, [".text.f", ".rela.text.f"]);
    Ok(())
}

/// The reader has shortcuts for text that is spaced as LLVM spaces it.
fn spacing_does_not_change_the_object() -> Outcome {
    let usual = r#"define i16 @f(ptr %0) !dbg !3 {
  %12345678 = getelementptr inbounds nuw i8, ptr %0, i64 12345678, !dbg !4
  %12345679 = load i160, ptr %12345678, align 16, !dbg !5
  %12345680 = trunc i160 %12345679 to i16, !dbg !4
  ret i16 %12345680, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a).c", directory: "/;(")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 2, column: 3, scope: !3)
!5 = !DILocation(line: 12345678, scope: !3, atomGroup: 1, atomRank: 1)
"#;
    let object_of = |source: String| {
        let (_folder, path) = file_with(source)?;
        compile(&path, &["-filetype=obj"])
    };
    let expected = object_of(usual.into())?;
    assert!(expected.windows(5).any(|bytes| bytes == b"a).c\0"));
    for (from, to) in [(" ", "  "), (", ", ","), (", ", " , "), (": ", " :"), (" ", " /* ) */ "), (", ", ", ; )\n")] {
        let (before, after) = usual.split_once("Debug Info Version").expect("it has the flag");
        let respaced = [before, after].map(|part| part.replace(from, to)).join("Debug Info Version");
        assert!(object_of(respaced)? == expected, "with {to:?} for {from:?}");
    }
    Ok(())
}

fn the_linker_merges_constants_and_keeps_what_is_used() -> Outcome {
    let (folder, path) = file_with(
        r#"@a = private unnamed_addr constant [7 x i8] c"twice!\00"
           @b = private unnamed_addr constant [7 x i8] c"twice!\00"
           @c = private unnamed_addr constant [8 x i8] c"as well?"
           @d = private unnamed_addr constant [8 x i8] c"as well?"
           @table = internal global [4 x ptr] [ptr @a, ptr @b, ptr @c, ptr @d]
           @llvm.used = appending global [1 x ptr] [ptr @table], section "llvm.metadata"
           define i32 @main() { ret i32 0 }"#,
    )?;
    fs::write(path.with_extension("o"), compile(&path, &["-filetype=obj"])?)?;
    succeed(Command::new("gcc").args(["-Wl,--gc-sections", "in.o"]).current_dir(&folder))?;
    let program = text(&fs::read(folder.path().join("a.out"))?);
    assert_eq!(["twice!", "as well?"].map(|string| program.matches(string).count()), [1, 1]);
    Ok(())
}

fn only_real_assembly_needs_the_assembler() -> Outcome {
    for (statement, is_needed) in [("", false), ("# a comment", false), ("movl $$1, %eax; incl %eax", true)] {
        let (_folder, path) = file_with(format!(
            "define void @f() {{\n call void asm sideeffect \"{statement}\", \"\"()\n ret void\n}}"
        ))?;
        let output = dagr().arg("-filetype=obj").arg(path).env("PATH", "/nowhere").output()?;
        assert_eq!(output.status.code(), Some(is_needed.into()), "{statement}");
        assert_eq!(text(&output.stderr).contains("GNU"), is_needed, "{}", text(&output.stderr));
    }
    Ok(())
}

fn printed(module: &str, phase: &str) -> Outcome<String> {
    let (_folder, path) = file_with(module)?;
    Ok(text(&succeed(dagr().arg(format!("-print-after={phase}")).arg(&path))?.stderr))
}

fn values_can_be_found_after_allocation() -> Outcome {
    let said = printed(SUM, "allocate")?;
    assert!(said.contains("Copy def rax, rdi") && said.contains(" is in rax at instructions 2..3"), "{said}");
    Ok(())
}

fn alignment_is_inferred_and_constants_need_no_chain() -> Outcome {
    let said = printed(
        "@k = external dso_local constant [4 x i64], align 16\ndefine i64 @f(ptr %p) {\n store i64 1, ptr %p\n \
         %a = load i64, ptr getelementptr inbounds (i8, ptr @k, i64 8), align 1\n ret i64 %a\n}",
        "combine",
    )?;
    assert!(said.lines().any(|line| line.contains("= load.constant<i64>") && line.ends_with("align 8")), "{said}");
    Ok(())
}
