//! The sanitizers and the kinds of coverage, through `dagr cc` and `dagr c++`, on `tests/projects/instrumented`.

use libtest_mimic::Trial;

use crate::Outcome;
use crate::project::Project;
use crate::targets::TARGETS;

pub fn trials() -> Vec<Trial> {
    trials!["sanitizers": faults_are_found, counts_are_those_of_clangs_build, the_fuzzer_is_guided, all_targets_compile]
}

const LANGUAGES: [&str; 2] = ["-O0 -xc", "-O2 -xc++"];

fn faults_are_found() -> Outcome {
    let project = Project::new("instrumented")?;
    let address = [
        ("global", "global-buffer-overflow"),
        ("stack", ": stack-buffer-overflow"),
        ("heap", "heap-buffer-overflow"),
        ("array", "dynamic-stack-buffer-overflow"),
        ("return", "stack-use-after-return"),
    ];
    let undefined = [("overflow", "signed integer overflow"), ("function", "incorrect function type")];
    for language in LANGUAGES {
        for (sanitizer, faults) in [
            ("address", &address[..]),
            ("undefined", &undefined),
            ("thread", &[("race", "data race")]),
            ("memory", &[("unset", "use-of-uninitialized-value")]),
        ] {
            project.run(&format!("dagr c++ -g -fsanitize={sanitizer} -Wl,--gc-sections {language} faults.c"))?;
            assert_eq!(project.run("./a.out")?, "", "{sanitizer} {language}");
            for (fault, report) in faults {
                // Finding the names for a backtrace would take most of the test's time.
                let quiet = "ASAN_OPTIONS=symbolize=0 TSAN_OPTIONS=symbolize=0 MSAN_OPTIONS=symbolize=0";
                let said = project.run(&format!("{quiet} ./a.out {fault} || true"))?;
                assert!(said.contains(report), "{sanitizer} {language} {fault}: {said}");
            }
        }
    }
    Ok(())
}

fn counts_are_those_of_clangs_build() -> Outcome {
    let project = Project::new("instrumented")?;
    let merge = "llvm-profdata-22 merge *.profraw -o merged";
    for language in LANGUAGES {
        for (flags, report) in [
            (
                "-fprofile-instr-generate -fcoverage-mapping",
                format!("{merge}; llvm-cov-22 show a.out -instr-profile merged"),
            ),
            ("-fprofile-generate", format!("{merge}; llvm-profdata-22 show --all-functions --counts merged")),
            ("--coverage", "llvm-cov-22 gcov -t *.gcda".into()),
        ] {
            let counts = |compiler: &str| {
                let build = format!("{compiler} {flags} -ffunction-sections -Wl,--gc-sections {language} faults.c");
                project.run(&format!("rm -f *.profraw *.gcda; {build}; ./a.out; {report}"))
            };
            let ours = counts("dagr c++")?;
            assert!(ours.contains("main") && project.is_made_by_dagr("a.out")?, "{flags}: {ours}");
            assert_eq!(ours, counts("clang++-22")?, "{flags} {language}");
        }
    }
    Ok(())
}

fn the_fuzzer_is_guided() -> Outcome {
    let project = Project::new("instrumented")?;
    project.run("dagr cc -O1 -fsanitize=fuzzer -Wl,--gc-sections fuzzed.c; ! ./a.out -seed=1 -runs=5000000")?;
    assert!(project.run("head -c 4 crash-*")? == "dagr");
    Ok(())
}

/// Debian has the sanitizers' libraries only for the host.
fn all_targets_compile() -> Outcome {
    let project = Project::new("instrumented")?;
    for target in &TARGETS {
        for (flags, symbol) in [
            ("-fsanitize=address,undefined,fuzzer-no-link", "__asan_init"),
            ("-fsanitize=thread -fprofile-generate", "__tsan_init"),
            ("-fsanitize=memory --coverage", "__msan_init"),
        ] {
            // clang has the last two only for 64 bits.
            if symbol != "__asan_init" && target.layout().pointer_bits < 64 {
                continue;
            }
            let compile = format!("dagr c++ --target={} -O1 {flags} -c -xc++ faults.c", target.triple);
            assert!(project.run(&format!("{compile}; readelf -sW faults.o"))?.contains(symbol), "{compile}");
        }
    }
    Ok(())
}
