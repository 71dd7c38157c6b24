//! Inline assembly that depends on other files, and the kinds of its errors.

use std::fs;
use std::process::Command;

use dagr::{Module, Options};
use libtest_mimic::Trial;

use crate::Outcome;
use crate::tools::{dagr, succeed};

pub fn trials() -> Vec<Trial> {
    trials!("inline_assembly": files_are_found, errors_tell_mistakes_from_refusals, every_extension_is_allowed)
}

/// The working directory comes first. An included file is read as LLVM would read it, too.
fn files_are_found() -> Outcome {
    let folder = tempfile::tempdir()?;
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("bytes"))?;
    fs::create_dir(at("text"))?;
    fs::write(at("near.bin"), [1])?;
    fs::write(at("bytes/near.bin"), [100])?;
    fs::write(at("bytes/far.bin"), [2])?;
    fs::write(at("text/part.s"), "add eax, 1 << 1 + 1 // four\n")?;
    let module = r#"
        module asm "one: .incbin \22near.bin\22; two: .incbin \22far.bin\22"
        define i8 @main() {
          %sum = call i8 asm inteldialect "mov al, [rip + one]; add al, [rip + two]; .include \22part.s\22", "={ax}"()
          %wrong = sub i8 %sum, 7
          ret i8 %wrong
        }"#;
    fs::write(at("in.ll"), module)?;
    succeed(dagr().args(["-filetype=obj", "-Ibytes", "-I", "text", "in.ll"]).current_dir(&folder))?;
    succeed(Command::new("gcc").arg("in.o").current_dir(&folder))?;
    succeed(&mut Command::new(at("a.out")))?;
    Ok(())
}

fn compile(triple: &str, statements: &[&str]) -> dagr::Result<Vec<u8>> {
    let calls: String =
        statements.iter().map(|text| format!("call void asm sideeffect \"{text}\", \"\"()\n")).collect();
    let text = format!("target triple = \"{triple}\"\ndefine void @f() {{\n{calls}ret void\n}}");
    Module::read(text.as_bytes())?.object(&Options::default())
}

fn errors_tell_mistakes_from_refusals() -> Outcome {
    // An instruction that the assembler does not know may be newer than it is.
    let cases = [("newer %eax", true), ("twice: twice2: nop; twice:", false), (".incbin \\22absent\\22", false)];
    for (statement, is_refusal) in cases {
        let error = compile("x86_64-linux-gnu", &[statement]).err().ok_or(statement)?;
        assert_eq!((error.is_unsupported(), error.function()), (is_refusal, Some("f")), "{error}");
    }
    Ok(())
}

fn every_extension_is_allowed() -> Outcome {
    compile("aarch64-linux-gnu", &[".arch armv8-a", "smstart; ld64b x0, [x8]; aese z0.b, z0.b, z1.b; psb csync"])?;
    compile("powerpc64le-linux-gnu", &[".machine power4", "brd 3, 3; tbegin. 0"])?;
    compile("powerpc-linux-gnu", &[".machine ppc", "isel 3, 4, 5, 2; vaddubm 0, 1, 2; popcntw 3, 3"])?;
    Ok(())
}
