//! What LLVM could compile and dagr cannot is told apart from what is wrong, so that a caller can turn to LLVM.

use dagr::{Module, Options};

fn error_of(text: &str) -> dagr::Error {
    Module::read(text).and_then(|module| module.object(&Options::default())).expect_err(text)
}

#[test]
fn valid_modules_are_refused() {
    let deep = format!("@g = external global {}i8{}", "{".repeat(300), "}".repeat(300));
    let chain: String = (1..300).map(|n| format!("@a{n} = alias i8, ptr @a{}\n", n - 1)).collect();
    let modules = [
        "target triple = \"riscv64-linux-gnu\"",
        "target datalayout = \"e-p:32:32\"\ntarget triple = \"i686-linux-gnu\"",
        "@g = global i40000 0",
        "@g = global <5000 x i8> zeroinitializer",
        "@g = global { [2000000000 x i8], i8 } { [2000000000 x i8] zeroinitializer, i8 1 }",
        "@a = weak alias i8, inttoptr (i64 5 to ptr)",
        "define available_externally ptr @f() {\n br label %b\nb:\n ret ptr blockaddress(@f, %b)\n}",
        "define i64 @f(i64 %a) {\n %b = bitcast i64 %a to x86_mmx\n %c = bitcast x86_mmx %b to i64\n ret i64 %c\n}",
        "@g = global i64 bitcast (x86_mmx bitcast (i64 1 to x86_mmx) to i64)",
        &deep,
        &format!("@a0 = global i8 0\n{chain}"),
    ];
    for module in modules {
        let error = error_of(module);
        assert!(error.is_unsupported(), "{error}");
    }
}

#[test]
fn mistakes_are_not_refusals() {
    for module in ["@g = global i8", "@g = global ptr @h", "@g = global half 0xH3C000"] {
        let error = error_of(module);
        assert!(!error.is_unsupported() && !error.is_internal(), "{error}");
    }
}
