//! What the command does with its options and its files.

use std::fs;
use std::path::PathBuf;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::tools::{compile, dagr, succeed, tests_folder, text};

const SUM: &str =
    "define i32 @f(i32 %x) {\n  %a = add i32 %x, 1\n  %b = add i32 %a, 2\n  %c = mul i32 %b, 8\n  ret i32 %c\n}\n";

macro_rules! trials {
    ($($test:ident),*) => { vec![$(Trial::test(concat!("command/", stringify!($test)), $test)),*] };
}

pub fn trials() -> Vec<Trial> {
    trials![
        output_is_the_same_for_any_number_of_threads,
        output_is_named_after_the_input,
        an_error_shows_its_line_and_spares_the_output,
        bad_options_are_named,
        other_line_ends_and_a_byte_order_mark_change_nothing,
        other_encodings_are_named,
        rewrites_stop_at_the_limit,
        phases_are_timed_and_printed,
        deep_nesting_is_refused,
        a_name_cannot_add_to_the_assembly,
        every_prefix_of_a_module_is_compiled_or_refused
    ]
}

fn file_with(contents: impl AsRef<[u8]>) -> Outcome<(tempfile::TempDir, PathBuf)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("in.ll");
    fs::write(&path, contents)?;
    Ok((folder, path))
}

/// What dagr says when it exits with 1.
fn complaint(contents: impl AsRef<[u8]>, flags: &[&str]) -> Outcome<String> {
    let (_folder, path) = file_with(contents)?;
    let output = dagr().args(flags).arg(path).output()?;
    assert_eq!(output.status.code(), Some(1));
    Ok(text(&output.stderr))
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
    assert!(complaint(SUM, &["-mattr=-sse2"])?.contains("the target feature `-sse2` is not supported"));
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

fn other_encodings_are_named() -> Outcome {
    let wide: Vec<u8> = format!("\u{feff}{SUM}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(complaint(wide, &[])?.contains("the file is UTF-16"));
    assert!(complaint(b"BC\xc0\xde", &[])?.contains("bitcode is not supported"));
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

fn phases_are_timed_and_printed() -> Outcome {
    let (_folder, path) = file_with(SUM)?;
    let said =
        text(&succeed(dagr().args(["-time-passes", "-print-after=build", "-print-after=allocate"]).arg(&path))?.stderr);
    for expected in
        ["; @f after build", "= add<i32>(n2, #3)", "; @f after allocate", "for each of 5 IR instructions", "\nselect "]
    {
        assert!(said.contains(expected), "{expected} is not in {said}");
    }
    Ok(())
}

fn a_name_cannot_add_to_the_assembly() -> Outcome {
    for name in ["a\\0Anop", "a\\22; nop", "a, b"] {
        let module = format!("@\"{name}\" = global i8 0");
        assert!(complaint(&module, &[])?.contains("in assembly, a name that"));
        let (_folder, path) = file_with(module)?;
        compile(&path, &["-filetype=obj"])?;
    }
    Ok(())
}

fn deep_nesting_is_refused() -> Outcome {
    let ty = format!("{}i8{}", "[1 x ".repeat(100_000), "]".repeat(100_000));
    assert!(complaint(format!("@x = global {ty} zeroinitializer"), &[])?.contains("nested more than 200 deep"));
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
