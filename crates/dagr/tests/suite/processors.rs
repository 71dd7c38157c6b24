//! Walks the installed llc's lists of processors and features.

use std::process::{Command, Stdio};

use dagr_targets::Rejection;
use libtest_mimic::Trial;

use crate::Outcome;
use crate::command::file_with;
use crate::targets::{TARGETS, Target};
use crate::tools::{compile, dagr, succeed, text};

pub fn trials() -> Vec<Trial> {
    trials!["processors":
        every_feature_is_used_or_harmless_or_refused,
        every_processor_means_what_it_means_to_llc,
        an_unknown_name_in_a_function_is_reported_once
    ]
}

/// The names under a heading of `llc -mattr=help`.
fn listed(target: &Target, heading: &str) -> Outcome<Vec<String>> {
    let mut llc = Command::new("llc-22");
    let help = text(&succeed(llc.args(["-mattr=help", "-mtriple", target.triple]).stdin(Stdio::null()))?.stderr);
    let entries = help.lines().skip_while(|line| !line.starts_with(heading)).skip(2);
    let names: Vec<String> = entries.map_while(|line| line.split_whitespace().next()).map(str::to_owned).collect();
    assert!(names.len() > 30, "{help}");
    Ok(names)
}

fn every_feature_is_used_or_harmless_or_refused() -> Outcome {
    for target in &TARGETS {
        let table = dagr_targets::find(target.triple).expect("it is known").isa.features();
        for name in listed(target, "Available features")? {
            let outcome = table.change(&mut Default::default(), &format!("+{name}"));
            assert_ne!(outcome, Err(Rejection::Unknown), "{name} of {}", target.name);
        }
    }
    Ok(())
}

/// A function's type and body, and the instruction that shows that it has used a feature.
type Probe = (&'static str, &'static str, &'static str);

fn probes(target: &Target) -> &'static [Probe] {
    match target.name {
        "x86_64" => &[
            ("<8 x float>", "fadd <8 x float> %a, %a", "%ymm"),
            ("<8 x i32>", "mul <8 x i32> %a, %a", "vpmulld %ymm"),
            ("<16 x float>", "fadd <16 x float> %a, %a", "%zmm"),
            ("<8 x i64>", "call <8 x i64> @llvm.ctpop.v8i64(<8 x i64> %a)", "vpopcntq"),
            ("<4 x i64>", "mul <4 x i64> %a, %a", "vpmullq"),
            ("<4 x i32>", "call <4 x i32> @llvm.abs.v4i32(<4 x i32> %a, i1 0)", "pabsd"),
            ("i32", "call i32 @llvm.ctpop.i32(i32 %a)", "popcnt"),
            ("i32", "call i32 @llvm.ctlz.i32(i32 %a, i1 0)", "lzcnt"),
            ("i32", "shl i32 %a, %a", "shlx"),
            ("float", "call float @llvm.floor.f32(float %a)", "ss $9"),
            ("float", "call float @llvm.fma.f32(float %a, float %a, float %a)", "vfmadd213ss"),
        ],
        "aarch64" => &[("i32", "atomicrmw add ptr %p, i32 %a monotonic", "ldadd")],
        "ppc32" => &[
            ("i32", "call i32 @llvm.ctpop.i32(i32 %a)", "popcntw"),
            ("double", "call double @llvm.sqrt.f64(double %a)", "sqrt"),
        ],
        _ => &[("i32", "urem i32 7, %a", "moduw")],
    }
}

fn every_processor_means_what_it_means_to_llc() -> Outcome {
    for target in &TARGETS {
        let backend = dagr_targets::find(target.triple).expect("it is known");
        let mut module = String::new();
        let mut cases = Vec::new();
        for name in listed(target, "Available CPUs")? {
            match backend.isa.processor(&name) {
                Ok(_) if name == "generic" => continue,
                Ok(_) => {}
                Err(Rejection::Unsupported) => continue,
                Err(Rejection::Unknown) => return Err(format!("the processor {name} is unknown").into()),
            }
            for (ty, operation, sign) in probes(target) {
                let header = format!("define {ty} @probe{}({ty} %a, ptr %p) \"target-cpu\"=\"{name}\"", cases.len());
                module += &format!("{header} {{\n %b = {operation}\n ret {ty} %b\n}}\n");
                cases.push((name.clone(), sign));
            }
        }
        let (_folder, path) = file_with(module)?;
        let own = text(&compile(&path, &["-mtriple", target.triple])?);
        let llc = succeed(Command::new("llc-22").args(["-o", "-", "-mtriple", target.triple]).arg(&path))?;
        let reference = text(&llc.stdout);
        let [own, reference] =
            [own, reference].map(|assembly| assembly.replace('\t', " ").replace("vfmadd231ss", "vfmadd213ss"));
        let functions = own.split("\nprobe").zip(reference.split("\nprobe")).skip(1);
        assert_eq!(functions.clone().count(), cases.len());
        for ((own, reference), (name, sign)) in functions.zip(cases) {
            // Where a processor has AMD's fused products of four operands, llc prefers those.
            if !reference.contains("vfmaddss") {
                assert_eq!(own.contains(sign), reference.contains(sign), "{sign} on {name}:\n{own}\n{reference}");
            }
        }
    }
    Ok(())
}

fn an_unknown_name_in_a_function_is_reported_once() -> Outcome {
    let function = |name, features| {
        format!("define void @{name}() \"target-cpu\"=\"z80\" \"target-features\"=\"{features}\" {{\n ret void\n}}\n")
    };
    let (_folder, path) = file_with(function("a", "+axv2,-3dnow") + &function("b", "+avx,+axv2"))?;
    let said = text(&succeed(dagr().args(["-threads=2", "-filetype=null"]).arg(&path))?.stderr);
    assert_eq!(said.matches("the processor `z80` is unknown").count(), 1, "{said}");
    assert_eq!(said.matches("the feature `axv2` is unknown").count(), 1, "{said}");
    assert_eq!(said.matches("warning").count(), 2, "{said}");
    Ok(())
}
