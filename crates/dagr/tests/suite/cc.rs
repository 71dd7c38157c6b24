//! `dagr cc` beside clang: the files that it leaves, what it prints, and how often it starts clang.

use std::fs;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::project::Project;
use crate::tools::text;

pub fn trials() -> Vec<Trial> {
    trials!["cc":
        commands_have_the_same_effects_as_with_clang,
        clang_starts_no_more_often_than_by_itself,
        a_kill_leaves_no_bitcode,
        refusals_fall_back,
        mistakes_do_not_fall_back,
        diagnostics_follow_the_users_options,
        options_reach_the_code_generator,
        an_older_clang_works,
        a_users_log_of_jobs_is_written,
        processors_with_sve_get_fixed_lengths
    ]
}

/// The exit status and the standard error.
fn attempt(project: &Project, line: &str) -> Outcome<(i32, String)> {
    let output = project.command(line).output()?;
    Ok((output.status.code().unwrap_or(-1), text(&output.stderr)))
}

/// In each, `$CC` is the compiler. What a line prints, its status and the names of the files that it leaves are
/// compared.
const COMMANDS: &[&str] = &[
    "$CC -c -MD answer.c; cat answer.d",
    "$CC -S -MMD -MP answer.c; cat answer.d",
    "$CC -c -MMD answer.c -o 'out/a $b.x.o'; cat out/*.d",
    "$CC -c -MD -MT t -MFout/list answer.c --output=made; cat out/list",
    "$CC -c -Wp,-MMD,out/list answer.c -oout/made.o; cat out/list",
    "$CC -c -MMD -MF - answer.c",
    "$CC -c -MJ entry -DA='\"b\"' answer.c -o 'out/\"a\".o'; cat entry",
    "$CC -c -MJentry answer.c warns.c; cat entry",
    "printf '%s\\n' '-c -MMD' \"-DX='a b' #.c\" '@inner' >list; echo '-o out/made.o' >inner; cp answer.c '#.c'; $CC @list; cat out/*.d",
    "echo '-c answer.c' | $CC @/dev/stdin",
    "$CC -x c -c - <warns.c",
    "cp answer.c text.txt; $CC -c -xc text.txt -x none -- answer.c",
    "$CC -c answer.c -o - >made; head -c 4 made; $CC -c answer.c -o /dev/null",
    "$CC -fsyntax-only warns.c; $CC -E answer.c; $CC -M answer.c",
    "$CC -c warns.c -lm; $CC -c -Werror warns.c",
    "touch bad.o; $CC -c bad.c",
    "echo nop >code.s; $CC -c bad.c answer.c code.s",
    "$CC bad.c answer.c; $CC answer.c missing.c",
    "$CC -c missing.c; $CC -c -fno-such-flag answer.c; $CC -c answer.c -o",
    "$CC -c -save-temps answer.c; $CC -c -fno-integrated-as warns.c",
    "$CC -c --coverage answer.c -o out/made.o; strings out/made.o | grep gcda | sort; $CC -c --coverage bad.c",
    "$CC -c -ftime-trace answer.c -o out/made.o",
    "$CC -c -frecord-command-line answer.c; strings answer.o | grep record",
    "$CC answer.h -o out/h.pch; $CC -c -Xclang -include-pch -Xclang out/h.pch answer.c",
    "$CC -c -Xclang -emit-llvm answer.c; head -n 1 answer.o; $CC -c -emit-llvm answer.c",
    "echo 'struct S { int a; } s;' >s.c; $CC -c -Xclang -fdump-record-layouts-simple s.c | grep Size",
    "$CC -c -working-directory $PWD/out ../answer.c",
    "$CC -c answer.c -dumpversion",
];

fn commands_have_the_same_effects_as_with_clang() -> Outcome {
    let project = Project::new("greeter")?;
    let prepare = "rm -rf work; mkdir -p work/out; cd work; cp ../answer.* .; echo 'int f(' >bad.c; \
        echo 'int g(void) {}' >warns.c; set +e";
    for line in COMMANDS {
        let effects =
            |compiler: &str| project.run(&format!("{prepare}; CC='{compiler}'; {line}; echo status $?; find . | sort"));
        assert_eq!(effects("clang-22")?, effects("dagr cc")?, "{line}");
        // That would also hold if LLVM had made the objects.
        let foreign = project.run(
            "for file in $(find work -name '*.o'); do \
                readelf -p .comment $file 2>/dev/null | awk '/clang/ { c = 1 } /dagr/ { d = 1 } END { if (c && !d) print }'; \
            done",
        )?;
        assert_eq!(foreign, "", "{line}");
    }
    Ok(())
}

fn clang_starts_no_more_often_than_by_itself() -> Outcome {
    let project = Project::new("greeter")?;
    fs::write(project.at("main.c"), "int main(void) { return 0; }")?;
    fs::write(project.at("list"), "-c -g main.c")?;
    for (args, starts) in [
        ("-O2 -c main.c", 1),
        ("-S -MD -MJ entry --coverage main.c -o made.s", 1),
        ("--target=aarch64-linux-gnu -c answer.c", 1),
        ("@list", 1),
        ("-E main.c", 1),
        ("main.o -L . -lm", 1),
        ("main.c", 2),
    ] {
        project.run(&format!("strace -f -z -e trace=execve -o trace dagr cc {args}"))?;
        let trace = fs::read_to_string(project.at("trace"))?;
        let is_clang = |line: &&str| line.split('"').nth(1).is_some_and(|program| program.contains("/clang"));
        assert_eq!(trace.lines().filter(is_clang).count(), starts, "{args}: {trace}");
    }
    Ok(())
}

/// dagr is killed as soon as clang has finished.
fn a_kill_leaves_no_bitcode() -> Outcome {
    let project = Project::new("greeter")?;
    fs::write(project.at("bin/killer"), "#!/bin/sh\nclang-22 \"$@\"\nkill -9 $PPID\n")?;
    let before = project.run("chmod +x bin/killer; ls -A")?;
    assert_eq!(attempt(&project, "DAGR_CLANG=killer dagr cc -c answer.c || exit $?")?.0, 128 + 9);
    assert_eq!(project.run("ls -A")?, before);
    Ok(())
}

fn refusals_fall_back() -> Outcome {
    let project = Project::new("greeter")?;
    fs::write(project.at("warns.c"), "int call(int (*f)(void)) { f(); }")?;
    fs::write(project.at("intel.c"), "__asm__(\"mov eax, 1\");")?;
    for (args, named) in [
        ("--target=s390x-linux-gnu warns.c", "`--target=s390x-linux-gnu`"),
        ("-m32 warns.c", "`-m32`"),
        ("-mlvi-cfi warns.c", "`-mlvi-cfi`"),
        ("-fsplit-stack -xc - <warns.c", "in `call`"),
        ("-femulated-tls warns.c", "`-femulated-tls`"),
        ("-gdwarf-4 -gsplit-dwarf warns.c && test -s made.dwo", "split DWARF before version 5"),
        ("-g -gz=zstd warns.c", "`-gz=zstd`"),
        ("-Wa,--crel,--allow-experimental-crel warns.c", "`-Wa,--crel"),
        ("-mllvm -align-all-functions=6 warns.c", "`-mllvm -align-all-functions=6`"),
        ("-masm=intel intel.c", "`-masm=intel`"),
    ] {
        let said = project.run(&format!("unset DAGR_FALLBACK; dagr cc -c -o made.o {args}"))?;
        let ours: Vec<_> = said.lines().filter(|line| line.starts_with("dagr: ")).collect();
        assert!(matches!(ours[..], [line] if line.contains("warning") && line.contains(named)), "{args}: {said}");
        assert_eq!(said.matches("-Wreturn-type").count(), usize::from(args.contains("warns.c")), "{args}: {said}");
        assert!(project.run("readelf -sW made.o")?.contains("call") || args.contains("intel.c"), "{args}");
        assert!(!project.is_made_by_dagr("made.o")?, "{args}");

        let (status, said) = attempt(&project, &format!("dagr cc -c -o made.o {args}"))?;
        assert!(status == 1 && said.contains(named) && !project.at("made.o").exists(), "{args}: {said}");
    }
    // Only the file that is refused is left to LLVM.
    fs::write(project.at("odd.c"), "void __attribute__((regcall)) odd(void) {}")?;
    let said = project.run("DAGR_FALLBACK=warn dagr cc -c odd.c answer.c")?;
    assert!(said.contains("odd.c") && !project.is_made_by_dagr("odd.o")? && project.is_made_by_dagr("answer.o")?);

    let (status, said) = attempt(&project, "DAGR_FALLBACK=nevr dagr cc -c answer.c")?;
    assert!(status == 1 && said.contains("`nevr`"), "{said}");
    Ok(())
}

fn mistakes_do_not_fall_back() -> Outcome {
    let project = Project::new("greeter")?;
    fs::write(project.at("bad.c"), "int f(int x) {\n    __asm__(\"frobnicate\");\n    return x;\n}\n")?;
    for (policy, input, place) in
        [("warn", "bad.c", "bad.c:2:"), ("never", "bad.c", "bad.c:2:"), ("never", "-xc - <bad.c", "<stdin>:2:")]
    {
        let (status, said) = attempt(&project, &format!("DAGR_FALLBACK={policy} dagr cc -c -o bad.o {input}"))?;
        assert!(status == 1 && said.contains(place) && !said.contains("warning"), "{said}");
        assert!(!project.at("bad.o").exists());
    }
    Ok(())
}

fn diagnostics_follow_the_users_options() -> Outcome {
    let project = Project::new("greeter")?;
    let source = r#"__attribute__((warning("dubious"))) void dubious(char *);
        __attribute__((error("forbidden"))) void forbidden(void);
        void user(void) {
            char big[999];
            dubious(big);
        #pragma GCC diagnostic push
        #pragma GCC diagnostic ignored "-Wattribute-warning"
            dubious(big + 1);
        #pragma GCC diagnostic pop
            dubious(big + 2);
            if (FORBIDDEN) forbidden();
        }"#;
    fs::write(project.at("calls.c"), source)?;
    // The status, and the file, the line and the kind of each message.
    let summary = |compiler: &str, flags: &str| -> Outcome<_> {
        let line = format!(
            "mkdir -p sub; cd sub; {compiler} -O1 -c -DFORBIDDEN=0 -Wno-macro-redefined {flags} $OLDPWD/calls.c"
        );
        let (status, said) = attempt(&project, &line)?;
        let parts = |line: &str| {
            let (place, rest) = line.split_once(": ")?;
            let kind = rest.split_once(": ").filter(|&(kind, _)| kind != "note")?.0;
            Some(format!("{} {kind}", place.split(':').take(2).collect::<Vec<_>>().join(":")))
        };
        let mut messages: Vec<_> = said.lines().filter_map(parts).collect();
        messages.sort();
        Ok((status, messages, project.at("sub/calls.o").exists()))
    };
    for (flags, count) in [
        ("", 2),
        ("-g -Werror", 2),
        ("-w -Werror=attribute-warning", 0),
        ("-Werror -Wno-error=attribute-warning", 2),
        ("-Wno-attribute-warning -Wframe-larger-than=500", 1),
        ("-Wframe-larger-than=500 -Werror=frame-larger-than", 3),
        ("-Wframe-larger-than=500 -Wno-frame-larger-than", 2),
        ("-w -DFORBIDDEN", 1),
    ] {
        let ours = summary("dagr cc", flags)?;
        assert_eq!(ours.1.len(), count, "{flags}: {ours:?}");
        assert_eq!(ours, summary("clang-22", flags)?, "{flags}");
    }
    Ok(())
}

fn options_reach_the_code_generator() -> Outcome {
    let project = Project::new("greeter")?;
    fs::write(project.at("all.c"), "_Thread_local int own; int data = 1; int f(void) { return own + data; }")?;
    for (flags, present) in [
        ("-ffunction-sections", ".text.f"),
        ("-fdata-sections", ".data.data"),
        ("-faddrsig", ".llvm_addrsig"),
        ("-fPIC -Wa,-mrelax-relocations=no", "R_X86_64_GOTPCREL "),
        ("-fPIC -mtls-dialect=gnu2", "TLSDESC"),
        ("-gz -mllvm -inline-threshold=9 -mllvm -enable-misched=false -falign-loops=32 -Wa,--noexecstack", ".text"),
    ] {
        assert!(project.run(&format!("dagr cc -c {flags} all.c && readelf -SrW all.o"))?.contains(present), "{flags}");
    }
    fs::write(project.at("embeds.c"), r#"__asm__(".data\n.incbin \"words\"");"#)?;
    project.run("mkdir data; echo embedded-words >data/words")?;
    for flag in ["-Idata", "-Wa,-I,data"] {
        assert!(project.run(&format!("dagr cc -c {flag} embeds.c && strings embeds.o"))?.contains("embedded-words"));
    }
    assert!(!project.run("dagr cc -c -fno-addrsig all.c && readelf -SW all.o")?.contains(".llvm_addrsig"));
    Ok(())
}

fn an_older_clang_works() -> Outcome {
    let project = Project::new("greeter")?;
    let said =
        project.run("export DAGR_CLANG=clang-14; dagr cc -O2 -g -c answer.c; dagr c++ main.cpp answer.o; ./a.out")?;
    assert!(said == "hello, 42\n" && project.is_made_by_dagr("a.out")?, "{said}");
    project.run("DAGR_CLANG=clang-14 dagr cc --target=aarch64-linux-gnu -O2 -c answer.c -o other.o")?;
    assert!(project.is_made_by_dagr("other.o")?);
    Ok(())
}

fn a_users_log_of_jobs_is_written() -> Outcome {
    let project = Project::new("greeter")?;
    let log = |compiler: &str| {
        project.run(&format!(
            "rm -f log; CC_PRINT_OPTIONS=1 CC_PRINT_OPTIONS_FILE=log {compiler} -c answer.c; grep -v in-process log"
        ))
    };
    assert_eq!(log("clang-22")?, log("dagr cc")?);
    assert!(project.is_made_by_dagr("answer.o")?);
    Ok(())
}

fn processors_with_sve_get_fixed_lengths() -> Outcome {
    let project = Project::new("greeter")?;
    let source = "
        void add(int *restrict a, const int *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
        void pick(int *restrict a, const int *b, const int *at, int n) {
            for (int i = 0; i < n; i++) if (at[i] > 0) a[i] = b[at[i]];
        }
        float total(const float *a, int n) { float sum = 0; for (int i = 0; i < n; i++) sum += a[i]; return sum; }
        unsigned mismatch(const char *a, const char *b, unsigned i, unsigned n) {
            while (++i != n) if (a[i] != b[i]) break;
            return i;
        }
        const char *find(const char *a, const char *end, const char *set, const char *set_end) {
            for (; a != end; a++) for (const char *it = set; it != set_end; it++) if (*a == *it) return a;
            return end;
        }";
    fs::write(project.at("loops.c"), source)?;
    for flags in ["-mcpu=neoverse-v1 -O2", "-march=armv9-a -O3 -v", "-march=armv9-a -msve-vector-bits=256 -O3"] {
        let code = project.run(&format!("dagr cc --target=aarch64-linux-gnu {flags} -S -o - loops.c"))?;
        assert!(code.contains(".4s"), "{flags}: {code}");
    }
    Ok(())
}
