//! Functions that are declared, compiled lazily, or replaced.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{mem, panic, thread};

use dagr::Jit;

use crate::Outcome;
use crate::jit::{add, call};

fn constant(name: &str, number: i64) -> String {
    format!("define i64 @{name}() {{ ret i64 {number} }}\n")
}

fn caller(name: &str, callee: &str) -> String {
    format!("define i64 @{name}() {{ %x = call i64 @{callee}()  %y = add i64 %x, 100  ret i64 %y }}\n")
}

fn as_function(address: *const c_void) -> extern "C-unwind" fn() -> i64 {
    unsafe { mem::transmute(address) }
}

/// Has an unbound call unwind with its message.
fn failure_of(jit: &Jit, function: extern "C-unwind" fn() -> i64) -> String {
    jit.on_unbound_call(|error| panic::resume_unwind(Box::new(error.to_string())));
    *panic::catch_unwind(|| function()).expect_err("it is unbound").downcast().expect("it is a message")
}

#[test]
fn a_declared_name_is_not_the_c_librarys() -> Outcome {
    let jit = Jit::default();
    jit.declare("clock")?;
    let user = add(&jit, &(caller("f", "clock") + "declare i64 @clock()"))?;
    assert_eq!(failure_of(&jit, as_function(user.address("f")?)), "the function `clock` is called, and not defined");
    add(&jit, &constant("clock", 5))?;
    let variable = add(&jit, "@clock = global i64 0").err().ok_or("it links")?;
    assert_eq!(variable.message(), "`clock` is declared as a function, and used as a variable");
    drop(jit);
    assert_eq!(call(&user, "f"), 105);
    Ok(())
}

#[test]
fn the_process_can_be_kept_out() -> Outcome {
    let jit = Jit::default();
    jit.filter_process_symbols(|name| name == "labs");
    let error = add(&jit, "declare i64 @clock()\n@p = global ptr @clock").err().ok_or("it links")?;
    assert_eq!(error.message(), "the symbol `clock` is not defined");
    add(&jit, "declare i64 @labs(i64)\n@p = global ptr @labs")?;
    add(&jit, "define i128 @f(i128 %a, i128 %b) { %c = udiv i128 %a, %b  ret i128 %c }")?;
    Ok(())
}

#[test]
fn old_callers_see_a_new_definition() -> Outcome {
    extern "C" fn of_host() -> i64 {
        3
    }
    let jit = Jit::default();
    let inner = as_function(jit.declare("inner")?);
    let both = add(&jit, &(constant("inner", 1) + &caller("outer", "inner")))?;
    assert_eq!(call(&both, "outer"), 101);
    add(&jit, &constant("inner", 2))?;
    assert_eq!((call(&both, "outer"), inner()), (102, 2));
    jit.define("inner", of_host as *const c_void);
    unsafe { jit.free_replaced() };
    assert_eq!(call(&both, "outer"), 103);
    jit.undeclare("inner");
    assert_eq!(failure_of(&jit, as_function(both.address("outer")?)), "the function `inner` is no longer declared");
    Ok(())
}

#[test]
fn a_function_is_replaced_beside_running_threads() -> Outcome {
    let jit = Jit::default();
    let function = as_function(jit.declare("f")?);
    add(&jit, &constant("f", 0))?;
    let is_done = AtomicBool::new(false);
    let watch = || {
        let mut last = 0;
        while !is_done.load(Ordering::Relaxed) {
            let now = function();
            assert!(now >= last);
            last = now;
        }
    };
    thread::scope(|scope| {
        scope.spawn(watch);
        // The others are dropped at once, so that the same pages are written again and again.
        let added = (1..=500).try_for_each(|number| {
            assert_eq!(call(&add(&jit, &constant("other", number))?, "other"), number);
            add(&jit, &constant("f", number)).map(drop)
        });
        is_done.store(true, Ordering::Relaxed);
        added
    })?;
    assert_eq!(function(), 500);
    Ok(())
}

#[test]
fn a_lazy_function_is_compiled_once_and_gets_its_arguments() -> Outcome {
    type Sum = extern "C" fn(i64, f64, i64, f64, i64, i64, i64, i64, i64, i64, i64, f32) -> f64;
    const SUM: &str =
        "define double @sum(i64 %a, double %b, i64, double %d, i64, i64, i64, i64 %h, i64, i64, i64 %k, float %l) {
        %m = add i64 %a, %h  %n = add i64 %m, %k  %o = sitofp i64 %n to double  %p = fpext float %l to double
        %q = fadd double %b, %d  %r = fadd double %q, %o  %s = fadd double %r, %p  ret double %s }";
    let jit = Jit::default();
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let address = jit.define_lazily("sum", move |jit| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(add(jit, SUM).map(drop)?)
    })?;
    let sum: Sum = unsafe { mem::transmute(address) };
    assert_eq!(count.load(Ordering::Relaxed), 0);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(sum(1, 0.5, 0, 0.25, 0, 0, 0, 10, 0, 0, 100, 1000.0), 1111.75));
        }
    });
    assert_eq!(count.load(Ordering::Relaxed), 1);
    Ok(())
}

#[test]
fn a_callback_that_fails_is_tried_again() -> Outcome {
    extern "C" fn substitute() -> i64 {
        -1
    }
    const WITH_CONSTRUCTOR: &str = "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
        [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]";
    let jit = Jit::default();
    let attempts = AtomicUsize::new(0);
    let function = as_function(jit.define_lazily("f", move |jit| match attempts.fetch_add(1, Ordering::Relaxed) {
        0 => Err("not yet".into()),
        1 => panic::resume_unwind(Box::new("a panic".to_owned())),
        2 | 3 => Ok(()),
        _ => Ok(add(jit, &(constant("f", 9) + WITH_CONSTRUCTOR)).map(drop)?),
    })?);
    for expected in ["not yet", "a panic", "the function `f` was not defined by its callback"] {
        assert_eq!(failure_of(&jit, function), expected);
    }
    jit.on_unbound_call(|_| substitute as *const c_void);
    assert_eq!((function(), function()), (-1, 9));
    Ok(())
}

#[test]
fn functions_that_call_each_other_go_with_the_jit() -> Outcome {
    static ENDED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn end() {
        ENDED.fetch_add(1, Ordering::Relaxed);
    }
    let jit = Jit::default();
    jit.define("end", end as *const c_void);
    for (own, other) in [("a", "b"), ("b", "a")] {
        jit.declare(own)?;
        jit.declare(other)?;
        let destructor = "@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @end, ptr null }]";
        add(&jit, &format!("{}declare i64 @{other}()\ndeclare void @end()\n{destructor}", caller(own, other)))?;
    }
    assert_eq!(ENDED.load(Ordering::Relaxed), 0);
    drop(jit);
    assert_eq!(ENDED.load(Ordering::Relaxed), 2);
    Ok(())
}
