//! The options of kernels, firmware and profilers, through `dagr cc`, on `tests/projects/systems`.

use std::fs;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::project::Project;

pub fn trials() -> Vec<Trial> {
    trials!["systems": retpolines_leave_no_indirect_branch, only_general_registers_are_used, accesses_are_aligned,
        segments_and_registers_are_reached, the_shadow_stack_is_returned_to, the_guard_is_where_it_is_asked_for,
        registers_are_cleared, tracers_get_their_hooks, the_stack_is_measured_and_aligned, pragmas_name_sections,
        the_large_model_reaches_everything, interrupts_leave_no_trace, calls_of_the_wrong_type_trap,
        returns_are_signed_with_the_b_key, returns_are_hashed, code_is_as_linux_expects]
}

const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// How a program is built for a target, and how it is run.
struct Machine {
    compiler: &'static str,
    runner: &'static str,
}

const X86_64: Machine = Machine { compiler: "dagr cc", runner: "" };
const AARCH64: Machine = Machine { compiler: "dagr cc --target=aarch64-linux-gnu -static", runner: "qemu-aarch64" };
const POWER10: Machine = Machine {
    compiler: "dagr cc --target=powerpc64le-linux-gnu -mcpu=pwr10 -static",
    runner: "qemu-ppc64le -cpu power10",
};

impl Machine {
    /// What the program prints. It must exit with zero.
    fn run(&self, project: &Project, args: &str) -> Outcome<String> {
        project.run(&format!("{} -w {args}; {} ./a.out", self.compiler, self.runner))
    }

    /// The instructions of a file or a function, without the directives.
    fn assembly(&self, project: &Project, args: &str) -> Outcome<Vec<String>> {
        let text = project.run(&format!("{} -w -S -o - {args}", self.compiler))?;
        let instructions = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
        Ok(instructions.map(|line| line.trim().to_owned()).collect())
    }

    fn assembly_of(&self, project: &Project, flags: &str, source: &str) -> Outcome<String> {
        fs::write(project.at("small.c"), source)?;
        Ok(self.assembly(project, &format!("-O2 {flags} small.c"))?.join("; "))
    }
}

fn retpolines_leave_no_indirect_branch() -> Outcome {
    let project = Project::new("systems")?;
    let is_indirect = |line: &String| line.starts_with("callq *") || line.starts_with("jmpq *");
    for level in LEVELS {
        assert!(X86_64.assembly(&project, &format!("{level} branches.c"))?.iter().any(is_indirect));
        for flags in ["-mretpoline -fno-plt -fPIC", "-mretpoline-external-thunk -mfunction-return=thunk-extern"] {
            X86_64.run(&project, &format!("{level} {flags} branches.c thunks.s"))?;
            let code = X86_64.assembly(&project, &format!("{level} {flags} branches.c"))?;
            assert_eq!(code.iter().find(|line| is_indirect(line)), None, "{level} {flags}");
        }
    }
    let call = "int f(int (*g)(void)) { return g() + 1; }";
    let code = X86_64.assembly_of(&project, "-mretpoline-external-thunk -mfunction-return=thunk-extern", call)?;
    assert!(code.contains("call __x86_indirect_thunk_r11") && code.ends_with("jmp __x86_return_thunk@PLT"), "{code}");
    let jump = "int f(int (*g)(void)) { return g ? g() : 0; }";
    let code = X86_64.assembly_of(&project, "-mharden-sls=all", jump)?;
    assert!(code.contains("retq; int3") && code.contains("jmpq *%r11; int3"), "{code}");
    Ok(())
}

fn only_general_registers_are_used() -> Outcome {
    let project = Project::new("systems")?;
    let names_vector = |line: &String| {
        let is_vector = |word: &str| word.starts_with(['q', 'v', 'd', 's']) && word[1..].parse::<u8>().is_ok();
        line.contains("%xmm") || line.split([' ', ',', '.']).any(is_vector)
    };
    for machine in [X86_64, AARCH64] {
        assert!(machine.assembly(&project, "-O2 general.c")?.iter().any(names_vector));
        for level in LEVELS {
            let args = format!("{level} -mgeneral-regs-only general.c");
            machine.run(&project, &args)?;
            assert_eq!(machine.assembly(&project, &args)?.iter().find(|line| names_vector(line)), None);
        }
    }
    fs::write(project.at("float.c"), "int f(int x) { return x * 1.5L; }")?;
    let said = project.run("! dagr cc -O2 -mno-80387 -Xclang -w -c float.c")?;
    assert!(said.contains("x87") || said.contains("long double"), "{said}");
    project.run(
        "dagr cc --target=aarch64-none-elf -c registers.c -ffixed-x20; dagr cc --target=x86_64-elf -c sections.c",
    )?;
    Ok(())
}

fn accesses_are_aligned() -> Outcome {
    let project = Project::new("systems")?;
    for level in LEVELS {
        AARCH64.run(&project, &format!("{level} -mstrict-align general.c"))?;
    }
    for (source, access, count) in [
        ("struct __attribute__((packed)) s { int x; }; int f(struct s *p) { return p->x; }", "ldrb", 4),
        ("struct s { short x[4]; }; void f(struct s *p, struct s *q) { *p = *q; }", "strh", 4),
        ("void f(char *p) { p[0] = 1; p[1] = 2; p[2] = 3; p[3] = 4; }", "strb", 4),
        ("long f(long *p) { return *p; }", "ldr", 1),
    ] {
        let code = AARCH64.assembly_of(&project, "-mstrict-align", source)?;
        assert_eq!(code.matches(access).count(), count, "{code}");
    }
    Ok(())
}

fn segments_and_registers_are_reached() -> Outcome {
    let project = Project::new("systems")?;
    for level in LEVELS {
        X86_64.run(&project, &format!("{level} segments.c"))?;
        AARCH64.run(&project, &format!("{level} -ffixed-x20 registers.c"))?;
    }
    project.run("DAGR_OPTIMIZER=dagr dagr cc -O2 segments.c; ./a.out")?;
    Ok(())
}

fn the_shadow_stack_is_returned_to() -> Outcome {
    let project = Project::new("systems")?;
    assert!(AARCH64.run(&project, "-O2 -ffixed-x18 shadow_stack.c").is_err());
    for level in LEVELS {
        project
            .run(&format!("{} {level} -ffixed-x18 -fsanitize=shadow-call-stack -c shadow_stack.c", AARCH64.compiler))?;
        AARCH64.run(&project, "shadow_stack.o")?;
        let frames = project.run("readelf -wf shadow_stack.o")?;
        assert!(frames.contains("DW_CFA_val_expression: r18 (x18) (DW_OP_breg18 (x18): -8)"), "{frames}");
    }
    Ok(())
}

fn the_guard_is_where_it_is_asked_for() -> Outcome {
    let project = Project::new("systems")?;
    let in_gs = "-mstack-protector-guard=tls -mstack-protector-guard-reg=gs";
    for flags in [
        "-mstack-protector-guard=global -DGUARD=__stack_chk_guard".to_owned(),
        format!("{in_gs} -mstack-protector-guard-offset=16 -DBASE=cells -DGUARD=cells[2]"),
        format!("{in_gs} -mstack-protector-guard-symbol=own_guard -DBASE=0L -DGUARD=own_guard"),
        "-mcmodel=kernel -fno-pic -no-pie -DBASE=cells -DGUARD=cells[5]".to_owned(),
    ] {
        X86_64.run(&project, &format!("-O2 -fstack-protector-strong {flags} guard.c"))?;
    }
    let flags = "-fstack-protector-all -mstack-protector-guard=sysreg -mstack-protector-guard-reg=sp_el0 \
        -mstack-protector-guard-offset=1144";
    let code = AARCH64.assembly_of(&project, flags, "void f(void) {}")?;
    assert!(code.matches("sp_el0").count() == 2 && code.matches("#1144]").count() == 2, "{code}");
    Ok(())
}

fn registers_are_cleared() -> Outcome {
    let project = Project::new("systems")?;
    for machine in [X86_64, AARCH64] {
        for kind in ["used-gpr", "all"] {
            machine.run(&project, &format!("-O2 -fzero-call-used-regs={kind} branches.c"))?;
        }
    }
    let source = "long f(long a, long b) { return a * b; }";
    let code = X86_64.assembly_of(&project, "-fzero-call-used-regs=used-gpr", source)?;
    assert!(code.ends_with("%rax; xorl %esi, %esi; xorl %edi, %edi; retq"), "{code}");
    // All but rax, which has the result, and the callee-saved ones.
    let code = X86_64.assembly_of(&project, "-fzero-call-used-regs=all", source)?;
    assert_eq!([code.matches("xorl").count(), code.matches("xorps").count()], [8, 16], "{code}");
    let code = AARCH64.assembly_of(&project, "-fzero-call-used-regs=all-arg", source)?;
    assert_eq!(code.matches("#0").count() - code.matches("lsl #0").count(), 8 + 8, "{code}");
    Ok(())
}

fn tracers_get_their_hooks() -> Outcome {
    let project = Project::new("systems")?;
    for (machine, bytes, protection) in [(X86_64, 1, "-fcf-protection"), (AARCH64, 4, "-mbranch-protection=bti")] {
        let printed = machine.run(&project, "-O2 -finstrument-functions-after-inlining traced.c")?;
        assert_eq!(printed, "+outer +inner -inner -outer ");
        for assembler in ["", "-fno-integrated-as"] {
            let printed = machine.run(&project, &format!("-O2 {assembler} -fpatchable-function-entry=5,2 traced.c"))?;
            assert_eq!(printed, format!("5 at {} ", -2 * bytes).repeat(2));
        }
        let printed = machine.run(&project, &format!("-O2 {protection} -fpatchable-function-entry=3 traced.c"))?;
        assert_eq!(printed, "3 at 4 ".repeat(2));
    }
    for flags in ["-pg", "-pg -mfentry"] {
        X86_64.run(&project, &format!("-O2 {flags} branches.c"))?;
        let profile = project.run("gprof -b -p -z a.out gmon.out")?;
        let calls =
            profile.lines().find(|line| line.ends_with(" twice")).and_then(|line| line.split_whitespace().nth(3));
        assert_eq!(calls, Some("3"), "{flags}: {profile}");
    }
    Ok(())
}

fn the_stack_is_measured_and_aligned() -> Outcome {
    let project = Project::new("systems")?;
    let source =
        "void use(void *);\nvoid fixed(void) { char a[1000]; use(a); }\nvoid varying(int n) { char a[n]; use(a); }";
    fs::write(project.at("frames.c"), source)?;
    let usage = project.run("dagr cc -O2 -g -fstack-usage -c frames.c; cat frames.su")?;
    let lines: Vec<_> = usage.lines().collect();
    assert!(matches!(lines[..], ["frames.c:2:fixed\t1000\tstatic", other] if other.ends_with("\tdynamic")), "{usage}");

    // A caller that aligns the stack to only 8 bytes cannot be relied on for more.
    let source = "void use(void *); void f(void) { _Alignas(16) char a[8]; use(a); }";
    assert!(X86_64.assembly_of(&project, "-mstack-alignment=8 -mno-sse", source)?.contains("andq $-16, %rsp"));
    assert!(X86_64.assembly_of(&project, "-mstack-alignment=64", source)?.contains("andq $-64, %rsp"));
    let source = "void use(void *); void f(void) { long a; use(&a); }";
    assert!(!X86_64.assembly_of(&project, "-mstack-alignment=8 -mno-sse", source)?.contains("andq"));
    Ok(())
}

fn pragmas_name_sections() -> Outcome {
    let project = Project::new("systems")?;
    X86_64.run(&project, "-fPIC sections.c")?;
    let sections = |compiler: &str| {
        let list = "objdump -t sections.o | grep ' g ' | awk '{print $6, $4}' | sort";
        let kinds = "readelf -SW sections.o | grep -o ' \\.own\\.[a-z]* *[A-Z]*' | sort";
        project.run(&format!("{compiler} -fPIC -c sections.c; {list}; {kinds}"))
    };
    let own = sections("dagr cc")?;
    assert!(own.contains("address .own.relro"), "{own}");
    assert_eq!(own, sections("clang-22")?);
    Ok(())
}

fn the_large_model_reaches_everything() -> Outcome {
    let project = Project::new("systems")?;
    let far = "-fno-asynchronous-unwind-tables -fno-unwind-tables -fstack-protector-all far.c \
        -Wl,--section-start=far_code=0x200000000,--section-start=far_data=0x400000000";
    // In a static program, GNU ld makes no veneer for a call of an ifunc, such as `memset`.
    let dynamic =
        Machine { compiler: "dagr cc --target=aarch64-linux-gnu", runner: "qemu-aarch64 -L /usr/aarch64-linux-gnu" };
    for (machine, position) in [(X86_64, "-fPIC"), (X86_64, "-fno-pic -no-pie"), (dynamic, "-fno-pic -no-pie")] {
        assert!(machine.run(&project, &format!("-O2 {position} {far}")).is_err());
        for route in ["-O0", "-O2", "-O2 -fno-integrated-as"] {
            assert_eq!(machine.run(&project, &format!("{route} -mcmodel=large {position} {far}"))?, "xxr\n");
        }
    }
    Ok(())
}

fn interrupts_leave_no_trace() -> Outcome {
    let project = Project::new("systems")?;
    for flags in ["-O0 -mgeneral-regs-only", "-O2 -mgeneral-regs-only -fstack-clash-protection", "-O2"] {
        X86_64.run(&project, &format!("{flags} interrupts.c"))?;
    }
    Ok(())
}

fn calls_of_the_wrong_type_trap() -> Outcome {
    let project = Project::new("systems")?;
    for (machine, target, signal) in [(X86_64, "x86_64", 4), (AARCH64, "aarch64", 5)] {
        let Machine { compiler, runner } = machine;
        let statuses = format!("for words in '' 1 '1 2'; do ({runner} ./a.out $words; echo $?) 2>&- || :; done");
        let expected = format!("0\n{0}\n{0}\n", 128 + signal);
        for route in ["-O0", "-O1", "-O2 -fno-integrated-as", "-O2 -fpatchable-function-entry=3,3"] {
            let flags = format!("-w -fsanitize=kcfi {route} typed_calls.c");
            // Each half is compiled once by clang.
            for (own, other) in [(1, 2), (2, 1)] {
                project.run(&format!("{compiler} {flags} -DHALF={own} -c -o own.o"))?;
                project
                    .run(&format!("clang-22 --target={target}-linux-gnu {flags} -fintegrated-as -DHALF={other} -c"))?;
                project.run(&format!("{compiler} own.o typed_calls.o"))?;
                assert_eq!(
                    project.run(&format!("ulimit -c 0; set +e; {statuses}"))?,
                    expected,
                    "{target} {route} {own}"
                );
            }
        }
    }
    let listing = project.run("dagr cc -O2 -fsanitize=kcfi -c typed_calls.c; readelf -rsW typed_calls.o")?;
    assert!(listing.contains(".rela.kcfi_traps") && listing.contains("__cfi_twice"), "{listing}");
    Ok(())
}

fn returns_are_signed_with_the_b_key() -> Outcome {
    let project = Project::new("systems")?;
    let flags = "-mbranch-protection=pac-ret+b-key";
    for route in ["-O2", "-O2 -fno-integrated-as"] {
        AARCH64.run(&project, &format!("{route} {flags} thrown.cpp -lstdc++"))?;
    }
    let code = AARCH64.assembly_of(&project, flags, "int f(int (*g)(void)) { return g() + 1; }")?;
    assert!(code.starts_with("hint #27") && code.ends_with("hint #31; ret"), "{code}");
    Ok(())
}

fn returns_are_hashed() -> Outcome {
    let project = Project::new("systems")?;
    for level in LEVELS {
        POWER10.run(&project, &format!("{level} -mrop-protect branches.c"))?;
    }
    // The hash goes below the one register that is saved.
    let source = "long f(long (*g)(void), long x) { return g() + x; }";
    let code = POWER10.assembly_of(&project, "-mrop-protect", source)?;
    assert!(code.contains("hashst 0, 8*62-512(1)") && code.contains("mtlr 0; hashchk 0, 8*62-512(1)"), "{code}");
    let code = POWER10.assembly_of(&project, "-mrop-protect -mprivileged", source)?;
    assert!(code.contains("hashstp") && code.contains("hashchkp"), "{code}");
    Ok(())
}

fn code_is_as_linux_expects() -> Outcome {
    let project = Project::new("systems")?;
    let source = r#"register long sp asm("rsp"); void f(void) { asm volatile("call g" : "+r"(sp)); }"#;
    let code = X86_64.assembly_of(&project, "-mno-red-zone", source)?;
    assert!(code.contains("call g") && !code.contains(", %rsp"), "{code}");
    let code = X86_64.assembly_of(&project, "-fno-pic -mcmodel=kernel", "int x; int *f(void) { return &x; }")?;
    assert_eq!(code, "movq $x, %rax; retq");
    let has_table =
        |flags| Outcome::Ok(X86_64.assembly(&project, flags)?.iter().any(|line| line.starts_with("jmpq *")));
    assert!(has_table("-O2 -fno-pic far.c")? && !has_table("-O2 -fno-pic -mcmodel=kernel far.c")?);
    Ok(())
}
