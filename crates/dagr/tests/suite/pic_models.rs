//! The ways in which 32-bit PowerPC reaches symbols: static code, and small and large PIC with either kind of PLT.
//!
//! `tests/support/pic_models.c` has every kind of reference, and thread-locals in all four models. Its other half is
//! compiled by GCC.

use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::targets::target_named;
use crate::tools::{compile, succeed, tests_folder};

#[derive(Clone, Copy)]
struct Model {
    name: &'static str,
    /// For clang and for GCC.
    pic_flag: &'static str,
    /// For the link of dagr's half, which is a library of its own if they say so.
    link_flags: &'static [&'static str],
}

const MODELS: [Model; 5] = [
    Model { name: "static", pic_flag: "-fno-pic", link_flags: &["-no-pie"] },
    Model { name: "small_pie", pic_flag: "-fpie", link_flags: &["-pie"] },
    Model { name: "large_pie", pic_flag: "-fPIE", link_flags: &["-pie"] },
    Model { name: "small_pic", pic_flag: "-fpic", link_flags: &["-shared", "-Wl,-z,text"] },
    Model { name: "large_pic", pic_flag: "-fPIC", link_flags: &["-shared", "-Wl,-z,text"] },
];

#[derive(Clone, Copy)]
struct Plt {
    name: &'static str,
    clang_flags: &'static [&'static str],
    /// For each linker that has it. GNU ld would warn if an object forced the other kind on it.
    linkers: &'static [&'static [&'static str]],
}

const PLTS: [Plt; 2] = [
    Plt {
        name: "secure_plt",
        clang_flags: &["-msecure-plt"],
        linkers: &[&["-Wl,--secure-plt"], &["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"]],
    },
    Plt { name: "bss_plt", clang_flags: &[], linkers: &[&["-mbss-plt", "-Wl,--no-warn-rwx-segments"]] },
];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for model in MODELS {
        for plt in PLTS {
            trials.push(Trial::test(format!("pic_models/{}/{}", model.name, plt.name), move || run(model, plt)));
        }
    }
    trials
}

fn run(model: Model, plt: Plt) -> Outcome {
    let target = target_named("ppc32");
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    let source = tests_folder().join("support/pic_models.c");
    let mut clang = Command::new("clang-22");
    clang.args(["-O1", "-S", "-emit-llvm", "-target", target.triple, model.pic_flag]).args(plt.clang_flags);
    succeed(clang.arg(&source).arg("-o").arg(at("own.ll")))?;
    succeed(target.tool("gcc").args(["-c", "-DOTHER_HALF", model.pic_flag]).arg(&source).arg("-o").arg(at("other.o")))?;

    let relocation_model = if model.name == "static" { "-relocation-model=static" } else { "-relocation-model=pic" };
    for (flags, name) in [(["-O2", "-filetype=obj"], "own.o"), (["-O0", "-filetype=asm"], "own.s")] {
        let flags = [&flags[..], &[relocation_model, "-mtriple", target.triple]].concat();
        std::fs::write(at(name), compile(&at("own.ll"), &flags)?)?;
        for &linker_flags in plt.linkers {
            let linker = || {
                let mut command = target.tool("gcc");
                command.arg("-Wl,--fatal-warnings").args(linker_flags);
                command
            };
            if model.link_flags.contains(&"-shared") {
                succeed(linker().args(model.link_flags).arg(at(name)).arg("-o").arg(at("libown.so")))?;
                succeed(linker().args([at("other.o"), at("libown.so")]).arg("-o").arg(at("program")))?;
            } else {
                succeed(linker().args(model.link_flags).args([at("other.o"), at(name)]).arg("-o").arg(at("program")))?;
            }
            succeed(target.runner_for(0).arg(at("program")))
                .map_err(|error| format!("with {flags:?} and {linker_flags:?}: {}", error.message().unwrap_or("")))?;
        }
    }
    Ok(())
}
