//! Calls between dagr's code and llc's, with types that front ends seldom pass, in registers and on the stack.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::tools::{TARGETS, Target, compile, succeed};

const TYPES: &str = "\
    i72; i96; i128; i136; i256; half; fp128;
    {i128}; {i64, i128}; {i96, i8}; {float, float}; {float, i32, double}; {fp128, i64}; {<4 x i32>, i8}; {[2 x i128]};
    [5 x i8]; [3 x i32]; [3 x i64]; [2 x ptr]; [1 x i128]; [2 x i96]; [2 x i128]; [2 x half]; [2 x float]; [9 x float];
    [2 x double]; [2 x fp128]; [2 x <2 x i32>]; [2 x <4 x i32>]; [2 x {i64, i64}]; [2 x {i64, double}];
    [3 x [2 x float]]; {[2 x float], i8};
    <1 x i8>; <1 x i32>; <1 x i64>; <1 x i128>; <1 x float>; <1 x double>; <2 x i8>; <2 x i16>; <2 x i32>; <2 x i96>;
    <2 x i128>; <2 x half>; <2 x float>; <2 x ptr>; <3 x i8>; <3 x i16>; <3 x i32>; <3 x i64>; <3 x half>;
    <3 x ptr>; <4 x i8>; <5 x i8>; <5 x i32>; <7 x float>; <6 x i16>; <6 x double>; <8 x i1>; <8 x i32>; <12 x i8>;
    <16 x i1>; <24 x i8>";
/// For the conventions that only some targets have.
const FEW_TYPES: &str = "i8; i16; i64; i72; i128; float; <2 x i32>; <4 x i32>";
/// How many arguments of each kind of register come first.
const LEADING: [usize; 7] = [0, 1, 4, 5, 7, 8, 14];
/// The bytes that the argument, the result and the two arguments after it are each given in a record.
const ROOM: usize = 64;

pub fn trials() -> Vec<Trial> {
    let trial = |target: &'static Target, processor: Option<&'static str>| {
        let name = format!("signatures/{}{}", target.name, processor.unwrap_or_default());
        Trial::test(name, move || both_sides_agree(target, processor))
    };
    let newest = TARGETS[0].processors().last().map(|processor| trial(&TARGETS[0], Some(processor)));
    TARGETS.iter().map(|target| trial(target, None)).chain(newest).collect()
}

/// Each convention with each of its types.
fn cases(target: &Target) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rare = match target.name {
        // There llc's `coldcc` restores the registers that hold the result.
        "x86_64" => "preserve_mostcc preserve_allcc preserve_nonecc win64cc tailcc",
        "aarch64" => "preserve_mostcc",
        _ => "coldcc",
    };
    let all = [("ccc", TYPES), ("fastcc", TYPES)].into_iter().chain(rare.split(' ').map(|it| (it, FEW_TYPES)));
    all.flat_map(|(convention, types)| types.split(';').map(move |ty| (convention, ty.trim())))
}

/// The callee records what it gets, and the caller what it sent. Each call has a process, so that all can be told of.
fn modules(target: &Target, is_for_llc: bool) -> [String; 2] {
    let noise = String::from_iter((0..ROOM).map(|at| format!("\\{:02x}", at * 37 % 120 + 3)));
    let (size, mut calls) = (4 * ROOM, String::new());
    let mut callees = format!("@got = global [{size} x i8] zeroinitializer, align 64\n");
    let mut callers = format!(
        "@got = external global i8, align 64
         @sent = global [{size} x i8] zeroinitializer, align 64
         @noise = global [{ROOM} x i8] c\"{noise}\", align 64
         @failures = global i32 0
         declare i32 @fork()  declare i32 @wait(ptr)  declare void @_exit(i32)
         declare i32 @memcmp(ptr, ptr, i64)  declare i32 @puts(ptr)
         define void @try(ptr %caller, ptr %name) {{
           %status = alloca i32  %id = call i32 @fork()  %is_child = icmp eq i32 %id, 0
           br i1 %is_child, label %child, label %parent
         child: call void %caller()  %order = call i32 @memcmp(ptr @got, ptr @sent, i64 {size})
           %differs = icmp ne i32 %order, 0  %code = zext i1 %differs to i32  call void @_exit(i32 %code)  unreachable
         parent: call i32 @wait(ptr %status)  %how = load i32, ptr %status  %is_right = icmp eq i32 %how, 0
           br i1 %is_right, label %end, label %wrong
         wrong: call i32 @puts(ptr %name)  store i32 1, ptr @failures  br label %end
         end: ret void }}\n"
    );
    let store = |value: &str, record: &str, field: usize| {
        format!("store {value}, ptr getelementptr (i8, ptr @{record}, i64 {}) ", field * ROOM)
    };
    for ((convention, ty), count) in cases(target).flat_map(|case| LEADING.map(|count| (case, count))) {
        let leading = "i64 _, double _, <4 x i32> _, ".repeat(count);
        let name = format!("{convention} {ty} after {count}");
        let values = [format!("{ty} %v"), "i64 %i".into(), "double %d".into()];
        let head =
            |first| format!("{convention} {ty} @\"{name}\"({}{})", leading.replace('_', first), values.join(", "));
        let record = |record| String::from_iter(values.iter().zip(0..).map(|(value, at)| store(value, record, at)));
        callees += &format!("define {} {{ {} ret {ty} %v }}\n", head(""), record("got"));
        callers += &format!(
            "declare {}
             @\"name of {name}\" = private constant [{} x i8] c\"{name}\\00\"
             define void @\"call {name}\"() {{
               %v = load volatile {ty}, ptr @noise  %i = load volatile i64, ptr @noise  %d = sitofp i64 %i to double
               {} %r = call {}  {} {} ret void }}\n",
            head(""),
            name.len() + 1,
            record("sent"),
            head("zeroinitializer"),
            store(&format!("{ty} %r"), "got", 3),
            store(&values[0], "sent", 3),
        );
        // With stack arguments aligned to 16, llc's `tailcc` callers expect more popped than its own callees pop.
        if !(is_for_llc && convention == "tailcc" && count > 1) {
            calls += &format!("call void @try(ptr @\"call {name}\", ptr @\"name of {name}\")\n");
        }
    }
    [callers + &format!("define i32 @main() {{ {calls} %r = load i32, ptr @failures  ret i32 %r }}"), callees]
}

fn both_sides_agree(target: &Target, processor: Option<&str>) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    let mut flags = vec!["-filetype=obj", "-relocation-model=pic", "-mtriple", target.triple];
    flags.extend(processor);
    let (ours, theirs) = (modules(target, false), modules(target, true));
    for ((side, ours), theirs) in ["caller", "callee"].into_iter().zip(ours).zip(theirs) {
        fs::write(at(side), ours)?;
        fs::write(at(&format!("dagr-{side}.o")), compile(&at(side), &flags)?)?;
        fs::write(at(side), theirs)?;
        let mut llc = Command::new("llc-22");
        llc.args(["-O0", "-fast-isel=false", "-global-isel=false"]).args(&flags);
        succeed(llc.arg(at(side)).arg("-o").arg(at(&format!("llc-{side}.o"))))?;
    }
    for objects in
        [["dagr-caller.o", "llc-callee.o"], ["llc-caller.o", "dagr-callee.o"], ["dagr-caller.o", "dagr-callee.o"]]
    {
        let program = at(&objects.join("+"));
        succeed(Command::new(format!("{}-gcc", target.triple)).args(objects.map(at)).arg("-o").arg(&program))?;
        succeed(Command::new("env").args(target.runner).arg(program))?;
    }
    Ok(())
}
