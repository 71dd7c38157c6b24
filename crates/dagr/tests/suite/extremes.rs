//! Modules that are very large, very deep, past a limit, or oddly named.

use std::fs;
use std::ops::Range;
use std::process::Command;

use libtest_mimic::Trial;
use num_bigint::BigUint;

use crate::Outcome;
use crate::command::file_with;
use crate::program::Program;
use crate::targets::TARGETS;
use crate::tools::{compile, dagr, dagr_after, succeed, text};

const ONE_GIB: &str = "ulimit -v 1048576";

pub fn trials() -> Vec<Trial> {
    trials!["extremes":
        a_function_of_two_mebibytes_runs,
        many_values_live_through_many_blocks,
        many_values_live_through_one_block,
        parameters_rotate_in_a_long_ring,
        a_large_aggregate_is_filled_member_by_member,
        far_members_alias_what_they_overlap,
        one_address_is_made_many_times,
        a_long_block_is_cut_many_times,
        wide_products_are_right_and_small,
        no_depth_overflows_the_stack,
        what_is_past_a_limit_is_refused_in_little_memory,
        the_address_table_is_filled_to_its_limit,
        zeros_cost_no_memory,
        names_may_hold_any_byte
    ]
}

fn lines(numbers: Range<u64>, line: impl Fn(u64) -> String) -> String {
    numbers.map(|number| line(number) + "\n").collect()
}

/// `@f` must give `expected` for 3.
fn main(expected: u64) -> String {
    let test = format!("%r = call i64 @f(i64 3)  %c = icmp ne i64 %r, {}", expected as i64);
    format!("define i32 @main() {{ {test}  %s = zext i1 %c to i32  ret i32 %s }}")
}

fn check(definitions: &str, expected: u64) -> Outcome {
    let (_folder, path) = file_with(format!("@cell = internal global i64 1\n{definitions}\n{}", main(expected)))?;
    for target in &TARGETS {
        Program { target, flags: vec![], companions: vec![], link: None }.run(&path)?;
    }
    Ok(())
}

/// A loop's branch, a test of one bit, a jump table and a constant all reach across it.
fn a_function_of_two_mebibytes_runs() -> Outcome {
    let scatter = |number: u64| (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // Each takes over 200 bytes on any target.
    let constant =
        |number: u64| Vec::from_iter((0..16).map(|word| format!("i64 {}", scatter(16 * number + word) as i64)));
    let stores =
        lines(0..10_000, |number| format!("store volatile [16 x i64] [{}], ptr %wide", constant(number).join(", ")));
    let function = format!(
        "define i64 @f(i64 %n) {{
           %wide = alloca [16 x i64]
           br label %head
         head:
           %i = phi i64 [%n, %0], [%next, %latch]
           %sum = phi double [0.5, %0], [%more, %latch]
           %odd = trunc i64 %i to i1
           br i1 %odd, label %latch, label %choose
         choose:
           switch i64 %i, label %done [i64 2, label %long  i64 4, label %latch  i64 5, label %long
                                       i64 6, label %never  i64 7, label %latch  i64 8, label %long]
         long:
           {stores}
           br label %latch
         latch:
           %next = sub i64 %i, 1
           %more = fadd double %sum, 100.1
           %again = icmp sge i64 %next, 0
           br i1 %again, label %head, label %never
         never:
           ret i64 0
         done:
           %last = load volatile i64, ptr %wide
           %whole = fptosi double %sum to i64
           %r = xor i64 %last, %whole
           ret i64 %r
         }}"
    );
    let (_folder, path) = file_with(format!("{function}\n{}", main(scatter(16 * 9999) ^ 300)))?;
    for target in &TARGETS {
        // The checkers would take longer than all the rest.
        let [object, program] = ["o", "out"].map(|extension| path.with_extension(extension));
        succeed(dagr().args(["-filetype=obj", "-relocation-model=pic", "-mtriple", target.triple]).arg(&path))?;
        assert!(fs::metadata(&object)?.len() > 2 << 20);
        succeed(target.tool("gcc").arg(object).arg("-o").arg(&program))?;
        succeed(Command::new("env").args(target.runner).arg(program))?;
    }
    Ok(())
}

fn many_values_live_through_many_blocks() -> Outcome {
    // Each is defined in a loop of its own, as a parameter, an integer or a float, and they meet at the end.
    let loops = lines(0..300, |i| {
        let next = i + 1;
        format!(
            "b{i}: br label %l{i}
             l{i}: %p{i} = phi i64 [{i}, %b{i}], [%v{i}, %l{i}]
             %one{i} = load volatile i64, ptr @cell
             %v{i} = add i64 %p{i}, %one{i}
             %f{i} = uitofp i64 %v{i} to double
             %c{i} = icmp ult i64 %p{i}, {next}
             br i1 %c{i}, label %l{i}, label %b{next}"
        )
    });
    let phis = lines(0..300, |i| format!("%q{i} = phi i64 [%p{i}, %b300], [%n, %never]"));
    let sums = lines(0..300, |i| {
        format!(
            "%g{i} = fptoui double %f{i} to i64  %a{i} = mul i64 %s{i}, %n  %x{i} = add i64 %a{i}, %q{i}
             %y{i} = mul i64 %g{i}, %v{i}  %s{} = xor i64 %x{i}, %y{i}",
            i + 1
        )
    });
    let function = format!(
        "define i64 @f(i64 %n) {{ %s0 = add i64 %n, 0  br label %b0\n{loops}
         b300: %c = icmp eq i64 %n, 3  br i1 %c, label %end, label %never
         never: store volatile i64 0, ptr @cell  br label %end
         end: {phis}{sums} ret i64 %s300 }}"
    );
    check(&function, (0..300).fold(3u64, |sum, i| sum.wrapping_mul(3).wrapping_add(i + 1) ^ ((i + 2) * (i + 2))))
}

fn many_values_live_through_one_block() -> Outcome {
    let loads = lines(0..1500, |i| format!("store volatile i64 {i}, ptr @cell  %v{i} = load volatile i64, ptr @cell"));
    let sums = lines(0..1500, |i| {
        format!(
            "%n{i} = load volatile i64, ptr @cell  %a{i} = mul i64 %s{i}, %n{i}  %s{} = add i64 %a{i}, %v{i}",
            i + 1
        )
    });
    let expected = (0..1500).fold(3u64, |sum, i| sum.wrapping_mul(1499).wrapping_add(i));
    check(&format!("define i64 @f(i64 %s0) {{\n{loads}{sums} ret i64 %s1500 }}"), expected)
}

fn parameters_rotate_in_a_long_ring() -> Outcome {
    // Two rings, which turn in opposite directions.
    let source = |i: u64| if i < 40 { (i + 1) % 40 } else { 40 + (i + 39) % 40 };
    let phis = lines(0..80, |i| format!("%v{i} = phi i64 [{i}, %0], [%v{}, %loop]", source(i)));
    let sums = lines(0..80, |i| format!("%a{i} = mul i64 %s{i}, 3  %s{} = add i64 %a{i}, %v{i}", i + 1));
    let function = format!(
        "define i64 @f(i64 %s0) {{ br label %loop
         loop: {phis} %i = phi i64 [0, %0], [%j, %loop]  %j = add i64 %i, 1  %c = icmp ult i64 %i, %s0
         br i1 %c, label %loop, label %end
         end: {sums} ret i64 %s80 }}"
    );
    check(&function, (0..80).fold(3u64, |sum, i| sum.wrapping_mul(3).wrapping_add(source(source(source(i))))))
}

fn a_large_aggregate_is_filled_member_by_member() -> Outcome {
    // The first half is kept, so what follows it must be a copy.
    let inserts =
        lines(0..100, |i| format!("%x{i} = add i64 %n, {i}  %v{} = insertvalue %t %v{i}, i64 %x{i}, 1, {i}, 1", i + 1));
    let function = format!(
        "%t = type {{ i128, [100 x {{ i8, i64 }}] }}
         define i64 @f(i64 %n) {{ %v0 = insertvalue %t zeroinitializer, i128 1, 0\n{inserts}
           %a = extractvalue %t %v50, 1, 49, 1  %b = extractvalue %t %v50, 1, 50, 1  %c = extractvalue %t %v100, 1, 70, 1
           %s = add i64 %a, %b  %r = mul i64 %s, %c  ret i64 %r }}"
    );
    check(&function, 52 * 73)
}

fn far_members_alias_what_they_overlap() -> Outcome {
    // Member 455 lies across the first 4 KiB's end.
    let function = "%t = type [500 x <{ i64, i8 }>]
        define i64 @f(i64 %n) { %from = alloca %t  %to = alloca %t  store %t zeroinitializer, ptr %from
          %p = getelementptr %t, ptr %from, i64 0, i64 455  store i64 -4, ptr %p, align 1
          %q = getelementptr %t, ptr %from, i64 0, i64 499  store i64 %n, ptr %q, align 1
          %all = load %t, ptr %from  store i64 0, ptr %q, align 1  store volatile %t %all, ptr %to
          %r = getelementptr %t, ptr %to, i64 0, i64 455  %a = load i64, ptr %r, align 1
          %s = getelementptr %t, ptr %to, i64 0, i64 499  %b = load i64, ptr %s, align 1
          %product = mul i64 %a, %b  ret i64 %product }";
    check(function, -12i64 as u64)
}

/// The checker would take minutes if it kept each of them apart at every branch.
fn one_address_is_made_many_times() -> Outcome {
    let stores = "store volatile i64 %n, ptr @cell  ".repeat(20);
    let blocks = lines(0..1000, |i| format!("{stores} br i1 %c, label %b{i}, label %end  b{i}:"));
    let function = format!(
        "define i64 @f(i64 %n) {{ %c = icmp eq i64 %n, 3\n{blocks} br label %end
         end: %r = load volatile i64, ptr @cell  ret i64 %r }}"
    );
    check(&function, 3)
}

fn a_long_block_is_cut_many_times() -> Outcome {
    let steps = lines(0..100, |i| {
        format!(
            "%a{i} = atomicrmw nand ptr @cell, i64 %s{i} monotonic  %m{i} = mul i64 %s{i}, 5  %s{} = add i64 %m{i}, %a{i}",
            i + 1
        )
    });
    let (sum, _) = (0..100).fold((3u64, 1), |(sum, cell), _| (sum.wrapping_mul(5).wrapping_add(cell), !(cell & sum)));
    check(&format!("define i64 @f(i64 %s0) {{\n{steps} ret i64 %s100 }}"), sum)
}

fn wide_products_are_right_and_small() -> Outcome {
    for bits in [1025, 1152] {
        let modulus = BigUint::from(2u8).pow(bits);
        let [a, b] = [3u8, 7].map(|base| BigUint::from(base).pow(1000) % &modulus);
        // Below the wider load, `%b` has garbage above its top bit.
        let function = format!(
            "@a = global i{bits} {a}  @b = global i1280 {}
             define i64 @f(i64 %n) {{ %a = load volatile i{bits}, ptr @a  %wide = load volatile i1280, ptr @b
               %b = trunc i1280 %wide to i{bits}  %p = mul i{bits} %a, %b  %q = mul i{bits} %p, %p
               %c = icmp eq i{bits} %q, {}  %r = zext i1 %c to i64  ret i64 %r }}",
            &b + &modulus * 5u8,
            (&a * &b).pow(2) % &modulus
        );
        check(&function, 1)?;
    }
    let (_folder, path) = file_with(
        "define void @f(ptr %p) { %a = load i32767, ptr %p  %b = mul i32767 %a, %a  store i32767 %b, ptr %p  ret void }",
    )?;
    assert!(succeed(dagr().args(["-filetype=obj", "-o", "-"]).arg(path))?.stdout.len() < 1 << 20);
    Ok(())
}

fn no_depth_overflows_the_stack() -> Outcome {
    const DEPTH: u64 = 20_000;
    let chain = |step: &str| {
        let steps = lines(0..DEPTH, |i| step.replace("NEXT", &(i + 1).to_string()).replace('#', &i.to_string()));
        format!("define i64 @f(i64 %v0, i64 %y, i1 %c0, ptr %p0) {{ br label %b0 b0:\n{steps} ret i64 %v{DEPTH} }}")
    };
    let heads = lines(0..DEPTH / 10, |i| format!("br label %h{i} h{i}: store volatile i8 0, ptr %p"));
    let latches = lines(0..DEPTH / 10, |i| format!("br i1 %c, label %h{}, label %l{i} l{i}:", DEPTH / 10 - 1 - i));
    for module in [
        chain("%a# = mul i64 %v#, %y  %vNEXT = xor i64 %a#, #"),
        chain("%vNEXT = select i1 %c#, i64 %v#, i64 #  %t# = icmp ult i64 %y, #  %cNEXT = and i1 %c#, %t#"),
        chain("%pNEXT = getelementptr i8, ptr %p#, i64 %y  %vNEXT = ptrtoint ptr %pNEXT to i64"),
        chain("%vNEXT = add i64 %v#, 1  br i1 %c0, label %e#, label %bNEXT  e#: ret i64 %v#  bNEXT:"),
        format!("define void @f(i1 %c, ptr %p) {{\n{heads}{latches} ret void }}"),
    ] {
        let (_folder, path) = file_with(module)?;
        for target in &TARGETS {
            succeed(dagr_after("ulimit -s 512").args(["-filetype=null", "-mtriple", target.triple]).arg(&path))?;
        }
    }
    Ok(())
}

fn what_is_past_a_limit_is_refused_in_little_memory() -> Outcome {
    let nest = |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(100_000), close.repeat(100_000));
    let copy = |ty: &str| {
        format!("define void @f(ptr %p, ptr %q) {{ %v = load {ty}, ptr %p store {ty} %v, ptr %q ret void }}")
    };
    let allocas = lines(0..200, |i| format!("%a{i} = alloca [10000000 x i8]  store volatile ptr %a{i}, ptr %p"));
    let named = lines(0..100_000, |i| format!("%t{i} = type {{ %t{} }}", i + 1)) + "%t100000 = type { i8 }\n";
    let checked_product =
        "define void @f(i8192 %a) { call { i8192, i1 } @llvm.umul.with.overflow(i8192 %a, i8192 %a) ret void }";
    let pages = r#"call void asm sideeffect "nop;.p2align 12", ""()  "#.repeat(8200);
    let long_loop =
        format!("target triple = \"powerpc64le-linux-gnu\"\ndefine void @f() {{ br label %a a: {pages} br label %a }}");
    let ppc32 = "target triple = \"powerpc-linux-gnu\"\n";
    for (module, cause) in [
        (ppc32.to_owned() + &lines(0..2, |i| format!("@x{i} = global [3000000000 x i8] zeroinitializer")), "32 bits"),
        (format!("@x = global {} zeroinitializer", nest("[1 x ", "i8", "]")), "nested more than 200 deep"),
        (named + "@x = global %t0 zeroinitializer", "nested more than 200 deep"),
        (format!("@x = global ptr {}", nest("getelementptr (i8, ptr ", "@x", ", i64 1)")), "nested more than 200 deep"),
        (copy("i8388608"), "32767"),
        (copy("<1000000000 x i8>"), "4096"),
        (copy("<4096 x i512>"), "16384"),
        (checked_product.into(), "4096"),
        (long_loop, "32 MiB"),
        (copy("[1000000000 x i8]"), "65536"),
        (format!("define void @f(ptr %p) {{\n{allocas} ret void }}"), "1.75 GiB"),
        ("@x = global { [3000000000 x i8], i8 } { [3000000000 x i8] zeroinitializer, i8 1 }".into(), "1 GiB"),
        ("@x = global { i8, [3000000000 x i8] } { i8 1, [3000000000 x i8] zeroinitializer }".into(), "1 GiB"),
        ("@x = global i8 1, align 2147483648".into(), "1 GiB"),
        (lines(0..1000, |i| format!("@a{i} = alias i8, ptr @a{}", i + 1)) + "@a1000 = global i8 0", "over 200"),
        ("@x = global [4294967296 x [4294967296 x i64]] zeroinitializer".into(), "below 2^64"),
    ] {
        let (_folder, path) = file_with(module)?;
        let output = dagr_after(ONE_GIB).arg("-filetype=obj").arg(path).output()?;
        let said: String = text(&output.stderr).chars().filter(|&character| character != ',').take(300).collect();
        assert!(output.status.code() == Some(1) && said.contains(cause), "{cause} is not in {said}");
    }
    Ok(())
}

/// On 32-bit PowerPC, a 16-bit displacement reaches 16,384 addresses.
fn the_address_table_is_filled_to_its_limit() -> Outcome {
    for count in [16_384, 16_385] {
        let variables = lines(0..count, |i| format!("@x{i} = external global i8"));
        let stores = lines(0..count, |i| format!("store volatile i8 0, ptr @x{i}"));
        let (_folder, path) = file_with(format!("{variables}define void @f() {{\n{stores}ret void }}"))?;
        for file_type in ["-filetype=obj", "-filetype=asm"] {
            let flags = ["-O0", "-mtriple=powerpc-linux-gnu", "-relocation-model=pic", file_type, "-o", "-"];
            let output = dagr().args(flags).arg(&path).output()?;
            let is_refused = output.status.code() == Some(1) && text(&output.stderr).contains("over 16384 addresses");
            assert!(if count > 16_384 { is_refused } else { output.status.success() }, "{}", text(&output.stderr));
        }
    }
    Ok(())
}

fn zeros_cost_no_memory() -> Outcome {
    let (_folder, path) =
        file_with("@x = global [1000000000 x i8] zeroinitializer\n@y = constant [1000000000 x i8] zeroinitializer")?;
    for file_type in ["-filetype=obj", "-filetype=asm"] {
        let output = succeed(dagr_after("ulimit -v 200000").args([file_type, "-o", "-"]).arg(&path))?;
        assert!((100..2000).contains(&output.stdout.len()));
    }
    Ok(())
}

/// The other side is always an object, so the program links only if each name is what it should be.
fn names_may_hold_any_byte() -> Outcome {
    // For a linker, `@` starts a version. The assembler keeps 1 and 2 for itself.
    let bytes = (3..=255).filter(|&byte| byte != b'@').map(|byte| format!("\\{byte:02x}"));
    let odd = format!("\\22\\0a.error;{}", String::from_iter(bytes));
    let own = r#"$"f~" = comdat any
        @"weak~" = weak hidden global i32 1, section "data~"
        @"local~" = internal global i32 2
        @"private~" = private constant i32 4
        @"common~" = common global i32 0
        @"thread~" = thread_local global i32 8
        @"alias~" = protected alias i32, ptr @"local~"
        @"absent~" = extern_weak global i32
        declare i32 @"other~"()
        define linkonce_odr i32 @"f~"() comdat { %a = load volatile i32, ptr @"private~" ret i32 %a }
        define i32 @"assembled~"() section "code~" {
          call void asm sideeffect "nop", ""()
          %a = load volatile i32, ptr @"local~"
          ret i32 %a
        }
        define i32 @main() {
          %a = call i32 @"other~"()
          %b = ptrtoint ptr @"absent~" to i32
          %c = sub i32 %a, 17
          %d = or i32 %b, %c
          ret i32 %d
        }"#;
    let terms = ["weak", "common", "thread", "alias"].map(|name| {
        let kind = if name == "thread" { "thread_local" } else { "" };
        (format!("@\"{name}~\" = external {kind} global i32"), format!("load i32, ptr @\"{name}~\""))
    });
    let calls =
        ["f", "assembled"].map(|name| (format!("declare i32 @\"{name}~\"()"), format!("call i32 @\"{name}~\"()")));
    let (declarations, terms): (Vec<_>, Vec<_>) = terms.into_iter().chain(calls).unzip();
    let sums = lines(0..6, |i| format!("%t{i} = {}  %s{} = add i32 %s{i}, %t{i}", terms[i as usize], i + 1));
    let other =
        format!("{}\ndefine i32 @\"other~\"() {{ %s0 = add i32 0, 0\n{sums} ret i32 %s6 }}", declarations.join("\n"));
    let (_own, own) = file_with(own.replace('~', &odd))?;
    let (_other, other) = file_with(other.replace('~', &odd))?;
    for target in &TARGETS {
        let object = other.with_extension("o");
        let flags = [&["-filetype=obj", "-relocation-model=pic", "-mtriple", target.triple], target.flags].concat();
        fs::write(&object, compile(&other, &flags)?)?;
        Program { target, flags: vec!["-function-sections"], companions: vec![object], link: None }.run(&own)?;
    }
    Ok(())
}
