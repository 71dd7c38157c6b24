//! Attributes and module flags whose effects are warnings and notes.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::command::file_with;
use crate::targets::TARGETS;
use crate::tools::{compile, dagr, succeed, text};

pub fn trials() -> Vec<Trial> {
    trials!["attributes":
        only_calls_that_survive_are_warned_of,
        a_frame_over_its_limit_is_warned_of,
        an_unknown_name_is_warned_of,
        every_protection_is_in_the_note,
        a_leaf_signs_its_return_address_on_request
    ]
}

fn warnings(module: &str, triple: &str) -> Outcome<String> {
    let (_folder, path) = file_with(module)?;
    Ok(text(&succeed(dagr().args(["-filetype=null", "-mtriple", triple]).arg(&path))?.stderr))
}

fn only_calls_that_survive_are_warned_of() -> Outcome {
    let module = r#"
        declare void @dubious() nonlazybind "dontcall-warn"="think again"
        define void @dead() {
          br i1 false, label %never, label %end
        never:
          call void @dubious()
          br label %end
        end:
          ret void
        }
        define ptr @address() {
          ret ptr @dubious
        }
        define void @conditional(i1 %wanted) {
          br i1 %wanted, label %call, label %end
        call:
          tail call void @dubious()
          ret void
        end:
          ret void
        }"#;
    for target in &TARGETS {
        let said = warnings(module, target.triple)?;
        assert_eq!(said.lines().count(), 1, "{said}");
        assert!(said.contains("@conditional") && said.contains("think again"), "{said}");
    }
    Ok(())
}

fn a_frame_over_its_limit_is_warned_of() -> Outcome {
    let function = |name: &str, bytes: u32| {
        format!(
            "define void @{name}() \"warn-stack-size\"=\"1024\" {{\n %a = alloca [{bytes} x i8]\n \
             call void @use(ptr %a)\n ret void\n}}\n"
        )
    };
    let module = format!("declare void @use(ptr)\n{}{}", function("small", 800), function("large", 1100));
    for target in &TARGETS {
        let said = warnings(&module, target.triple)?;
        assert_eq!(said.lines().count(), 1, "{said}");
        assert!(said.contains("@large") && said.contains("the limit is 1024"), "{said}");
    }
    Ok(())
}

fn an_unknown_name_is_warned_of() -> Outcome {
    let module = r#"
        declare void @callee() "on-declaration"
        define void @f() "on-definition"="1" "language.own" "no-builtin-puts" {
          call void @callee() "on-call"
          call void @callee() "on-call"
          ret void
        }
        !llvm.module.flags = !{!0}
        !0 = !{i32 1, !"on-module", i32 1}"#;
    let said = warnings(module, TARGETS[0].triple)?;
    assert_eq!(said.lines().count(), 4, "{said}");
    for name in ["`on-declaration`", "`on-definition`", "`on-call`", "\"on-module\""] {
        assert!(said.contains(&format!("{name} is unknown")), "{said}");
    }
    Ok(())
}

/// The linker keeps a protection only if every object has it.
fn every_protection_is_in_the_note() -> Outcome {
    let (_folder, path) = file_with(
        r#"!llvm.module.flags = !{!0, !1, !2}
        !0 = !{i32 8, !"branch-target-enforcement", i32 2}
        !1 = !{i32 8, !"sign-return-address", i32 2}
        !2 = !{i32 8, !"guarded-control-stack", i32 2}"#,
    )?;
    let object = path.with_extension("o");
    fs::write(&object, compile(&path, &["-filetype=obj", "-mtriple=aarch64-linux-gnu"])?)?;
    let notes = text(&succeed(Command::new("llvm-readelf-22").arg("-n").arg(&object))?.stdout);
    assert!(notes.contains("BTI, PAC, GCS"), "{notes}");
    Ok(())
}

fn a_leaf_signs_its_return_address_on_request() -> Outcome {
    for (scope, is_signed) in [("all", true), ("non-leaf", false)] {
        let (_folder, path) =
            file_with(format!("define void @f() \"sign-return-address\"=\"{scope}\" {{\n ret void\n}}"))?;
        let assembly = text(&compile(&path, &["-mtriple=aarch64-linux-gnu"])?);
        assert_eq!(assembly.contains(".cfi_negate_ra_state"), is_signed, "{assembly}");
    }
    Ok(())
}
