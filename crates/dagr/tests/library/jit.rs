//! Modules in this process.

use std::ffi::c_void;
use std::sync::Mutex;
use std::{fs, panic, thread};

use dagr::{Jit, Loaded, Module};

use crate::Outcome;

pub fn add(jit: &Jit, text: &str) -> dagr::Result<Loaded> {
    unsafe { jit.add(&Module::read(text)?) }
}

pub fn call(loaded: &Loaded, name: &str) -> i64 {
    unsafe { loaded.function::<extern "C-unwind" fn() -> i64>(name) }.expect("it is defined")()
}

/// What the process may do at an address.
fn access(address: *mut c_void) -> Outcome<Option<String>> {
    for line in fs::read_to_string("/proc/self/maps")?.lines() {
        let fields: Vec<_> = line.splitn(4, ['-', ' ']).collect();
        if (usize::from_str_radix(fields[0], 16)?..usize::from_str_radix(fields[1], 16)?).contains(&address.addr()) {
            return Ok(line.split(' ').nth(1).map(str::to_owned));
        }
    }
    Ok(None)
}

#[test]
fn modules_call_each_other_the_host_and_the_process() -> Outcome {
    extern "C" fn hundred() -> i64 {
        100
    }
    let jit = Jit::default();
    jit.define("hundred", hundred as *const c_void);
    let first = add(
        &jit,
        "@shared = weak global i64 5\n@common = common global i64 0\n@x = global double 49.0\ndefine i64 @one() { ret i64 1 }",
    )?;
    let second = add(
        &jit,
        "@shared = weak dso_local global i64 6
         @x = external hidden global double
         @missing = extern_weak global i8
         declare dso_local i64 @one()
         declare i64 @hundred()
         declare i64 @lround(double)
         define i64 @f() {
           %a = call i64 @one()       %b = call i64 @hundred()     %x = load double, ptr @x
           %c = call i64 @lround(double %x)     %d = load i64, ptr @shared     %e = ptrtoint ptr @missing to i64
           %s = add i64 %a, %b        %t = add i64 %s, %c          %u = add i64 %t, %d     %v = add i64 %u, %e
           ret i64 %v
         }",
    )?;
    assert_eq!(access(first.address("one")?)?.as_deref(), Some("r-xp"));
    assert_eq!(access(first.address("x")?)?.as_deref(), Some("rw-p"));
    drop((first, jit));
    assert_eq!(call(&second, "f"), 155);
    Ok(())
}

#[test]
fn the_optimizer_keeps_what_may_be_asked_for() -> Outcome {
    let text = "define linkonce_odr i64 @inline() { ret i64 7 }
        define i64 @caller() { %x = call i64 @inline()\n ret i64 %x }";
    let loaded = add(&Jit::default(), text)?;
    assert_eq!((call(&loaded, "inline"), call(&loaded, "caller")), (7, 7));
    Ok(())
}

#[test]
fn a_name_goes_with_its_module() -> Outcome {
    let jit = Jit::default();
    let user = "declare i64 @n()\ndefine i64 @f() {\n %n = call i64 @n()\n ret i64 %n\n}";
    let [old, new] = [1, 2].map(|n| add(&jit, &format!("define i64 @n() {{ ret i64 {n} }}")));
    assert_eq!(call(&add(&jit, user)?, "f"), 2);
    drop(new);
    assert_eq!(call(&add(&jit, user)?, "f"), 1);
    drop(old);
    assert_eq!(add(&jit, user).err().ok_or("it links")?.message(), "the symbol `n` is not defined");
    let foreign = add(&jit, "target triple = \"powerpc64le-linux-gnu\"").err().ok_or("it loads")?;
    assert_eq!(foreign.message(), "the module is for another processor than the host's");
    Ok(())
}

#[test]
fn constructors_and_destructors_run_in_order() -> Outcome {
    static SAID: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn say(number: i32) {
        SAID.lock().expect("nothing has panicked").push(number);
    }
    let jit = Jit::default();
    let said = || SAID.lock().expect("nothing has panicked").clone();
    jit.define("say", say as *const c_void);
    let says = (2..=5).map(|n| format!("define internal void @say{n}() {{\n call void @say(i32 {n})\n ret void\n}}\n"));
    let rest = "%entry = type { i32, ptr, ptr }
        @llvm.global_ctors = appending global [2 x %entry] [%entry { i32 65535, ptr @say2, ptr null }, %entry { i32 200, ptr @first, ptr null }]
        @llvm.global_dtors = appending global [2 x %entry] [%entry { i32 200, ptr @say5, ptr null }, %entry { i32 65535, ptr @say4, ptr null }]
        declare void @say(i32)
        declare i32 @atexit(ptr)
        define internal void @first() {\n call void @say(i32 1)\n call i32 @atexit(ptr @say3)\n ret void\n}";
    let loaded = add(&jit, &(String::from_iter(says) + rest))?;
    assert_eq!(said(), [1, 2]);
    drop(loaded);
    assert_eq!(said(), [1, 2, 3, 4, 5]);
    Ok(())
}

const COUNTER: &str = "@count = thread_local(localexec) global i64 10, align 64
    define i64 @next() {\n %a = load i64, ptr @count\n %b = add i64 %a, 1\n store i64 %b, ptr @count\n ret i64 %b\n}";

#[test]
fn each_thread_has_its_own_variables() -> Outcome {
    let jit = Jit::default();
    let counter = add(&jit, COUNTER)?;
    let reader = add(
        &jit,
        "@count = external thread_local global i64\ndefine i64 @get() {\n %a = load i64, ptr @count\n ret i64 %a\n}",
    )?;
    let count = || [call(&counter, "next"), call(&counter, "next"), call(&reader, "get")];
    assert_eq!(count(), [11, 12, 12]);
    assert_eq!(thread::scope(|scope| scope.spawn(count).join()).ok(), Some([11, 12, 12]));
    assert_eq!((count(), counter.address("count")?.addr() % 64), ([13, 14, 14], 0));
    Ok(())
}

#[test]
fn panics_unwind_through_the_code() -> Outcome {
    extern "C-unwind" fn fail() {
        panic::resume_unwind(Box::new(42));
    }
    let jit = Jit::default();
    jit.define("fail", fail as *const c_void);
    let loaded = add(&jit, "declare void @fail()\ndefine i64 @f() {\n call void @fail()\n ret i64 0\n}")?;
    let payload = panic::catch_unwind(panic::AssertUnwindSafe(|| call(&loaded, "f"))).expect_err("it fails");
    assert_eq!(payload.downcast_ref(), Some(&42));
    Ok(())
}

#[test]
fn many_threads_share_one_jit() {
    let jit = Jit::default();
    let work = || (0..300).all(|_| add(&jit, COUNTER).is_ok_and(|loaded| call(&loaded, "next") == 11));
    thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|_| scope.spawn(work)).collect();
        for thread in threads {
            assert_eq!(thread.join().ok(), Some(true));
        }
    });
}

#[test]
fn a_long_chain_of_modules_is_freed() -> Outcome {
    let jit = Jit::default();
    let mut last = add(&jit, "@v0 = global ptr null")?;
    for number in 1..20_000 {
        last = add(&jit, &format!("@v{} = external global ptr\n@v{number} = global ptr @v{0}", number - 1))?;
    }
    drop(last);
    assert!(add(&jit, "@v0 = external global ptr\n@v = global ptr @v0").is_err());
    Ok(())
}

#[test]
fn panics_unwind_through_main() -> Outcome {
    extern "C-unwind" fn fail() {
        panic::resume_unwind(Box::new(43));
    }
    let jit = Jit::default();
    jit.define("fail", fail as *const c_void);
    let module = Module::read("declare void @fail()\ndefine i32 @main() {\n call void @fail()\n ret i32 0\n}")?;
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| unsafe { jit.run_main(&module, &["program"]) }));
    assert_eq!(outcome.expect_err("it fails").downcast_ref(), Some(&43));
    Ok(())
}

#[test]
fn what_the_loader_lacks_is_a_refusal() -> Outcome {
    let jit = Jit::default();
    let start = add(&jit, "define void @f() section \".init\" { ret void }").err().ok_or("it links")?;
    assert!(start.is_unsupported(), "{start}");
    let undefined = add(&jit, "@nowhere = external global i8\n@p = global ptr @nowhere").err().ok_or("it links")?;
    assert!(!undefined.is_unsupported(), "{undefined}");
    add(&jit, "@map = constant i8 1, section \"__llvm_covmap\"")?;
    Ok(())
}
