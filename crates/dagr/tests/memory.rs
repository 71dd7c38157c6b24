//! What the JIT does with the process's memory. These measure and fork the process, so they have one thread to
//! themselves.

#![expect(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "they run the code that they have just made")]

use std::ffi::c_void;
use std::process::ExitCode;
use std::{fs, panic};

use dagr::{Jit, Loaded, Module};
use libtest_mimic::{Arguments, Failed, Trial};

type Outcome<T = ()> = Result<T, Failed>;

fn main() -> ExitCode {
    let trials = vec![
        Trial::test("modules_that_are_dropped_leave_nothing", modules_that_are_dropped_leave_nothing),
        Trial::test("a_fork_has_its_own_code", a_fork_has_its_own_code),
        Trial::test("a_million_modules_are_live", a_million_modules_are_live),
    ];
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}

fn call(loaded: &Loaded, argument: i64) -> i64 {
    unsafe { loaded.function::<extern "C-unwind" fn(i64) -> i64>("f") }.expect("it is defined")(argument)
}

fn adding(jit: &Jit, number: i64, storage: &str) -> Outcome<Loaded> {
    let text = format!(
        "@v = {storage} i64 {number}
         define i64 @f(i64 %x) {{ %v = load i64, ptr @v  %y = add i64 %x, %v  %z = add i64 %y, {number}  ret i64 %z }}"
    );
    Ok(unsafe { jit.add(&Module::read(&text)?) }?)
}

/// The bytes that are resident, whether this process has touched those of its files in memory or not.
fn bytes_in_use() -> Outcome<u64> {
    use std::os::unix::fs::MetadataExt;
    let status = fs::read_to_string("/proc/self/status")?;
    let anonymous =
        status.split("RssAnon:").nth(1).and_then(|rest| rest.split_whitespace().next()).ok_or("it is listed")?;
    let mut bytes = 1024 * anonymous.parse::<u64>()?;
    for entry in fs::read_dir("/proc/self/fd")? {
        let path = entry?.path();
        if fs::read_link(&path)?.to_string_lossy().starts_with("/memfd:") {
            bytes += 512 * fs::metadata(path)?.blocks();
        }
    }
    Ok(bytes)
}

fn modules_that_are_dropped_leave_nothing() -> Outcome {
    let jit = Jit::default();
    let mut early = 0;
    for number in 0..20_000 {
        let storage = if number % 2 == 0 { "thread_local global" } else { "global" };
        jit.declare("f")?;
        assert_eq!(call(&adding(&jit, number, storage)?, 1), 2 * number + 1);
        jit.undeclare("f");
        unsafe { jit.free_replaced() };
        if number == 999 {
            early = bytes_in_use()?;
        }
    }
    let late = bytes_in_use()?;
    assert!(late < early + 100_000, "from {early} to {late}");
    Ok(())
}

/// The child puts other code where the parent's is, unless the JIT sees to it.
fn a_fork_has_its_own_code() -> Outcome {
    let jit = Jit::default();
    let loaded = adding(&jit, 1000, "global")?;
    let child = unsafe { libc::fork() };
    if child == 0 {
        drop(loaded);
        let is_right = adding(&jit, 2000, "global").is_ok_and(|other| call(&other, 1) == 4001);
        unsafe { libc::_exit(if is_right { 0 } else { 1 }) };
    }
    let mut status = -1;
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!((status, call(&loaded, 1)), (0, 2001));
    Ok(())
}

fn a_million_modules_are_live() -> Outcome {
    const COUNT: usize = 1_000_000;
    extern "C-unwind" fn check(number: i64) {
        if number < 0 {
            panic::resume_unwind(Box::new(()));
        }
    }
    let jit = Jit::default();
    jit.define("check", check as *const c_void);
    let text =
        "declare void @check(i64)\ndefine i64 @f(i64 %x) { call void @check(i64 %x)  %y = mul i64 %x, 3  ret i64 %y }";
    let object = jit.compile(&Module::read(text)?)?;
    let before = bytes_in_use()?;
    let mut modules = (0..COUNT).map(|_| unsafe { jit.add_object(&object) }).collect::<dagr::Result<Vec<_>>>()?;
    let each = (bytes_in_use()? - before) / COUNT as u64;
    eprintln!("each takes {each} bytes");
    assert!(each < 2000);
    let maps = fs::read_to_string("/proc/self/maps")?;
    assert!(maps.lines().count() < 200 && !maps.contains(" rwx"), "{maps}");

    fastrand::Rng::with_seed(1).shuffle(&mut modules);
    while let Some(loaded) = modules.pop() {
        if modules.len() % 1000 == 0 {
            assert_eq!(call(&loaded, 5), 15);
            assert!(panic::catch_unwind(panic::AssertUnwindSafe(|| call(&loaded, -1))).is_err());
        }
    }
    Ok(())
}
