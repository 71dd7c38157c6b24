//! Stored objects, ifuncs, stack maps, and the memory that modules share.

use std::ffi::c_void;
use std::sync::{LazyLock, Mutex};

use dagr::{Jit, Location, Module, Options};

use crate::Outcome;
use crate::jit::{add, call};

#[test]
fn a_stored_object_is_added_or_is_an_error() -> Outcome {
    let module = Module::read("@v = global i64 7\ndefine i64 @f() { %x = load i64, ptr @v  ret i64 %x }")?;
    let stored = Jit::default().compile(&module)?;
    let jit = Jit::default();
    let error = |jit: &Jit, bytes: &[u8]| unsafe { jit.add_object(bytes) }.err().map(|error| error.to_string());
    assert_eq!(call(&unsafe { jit.add_object(&stored) }?, "f"), 7);
    let damaged = Some("the object is damaged, or was not compiled by a JIT".to_owned());
    for at in 0..stored.len() {
        let mut flipped = stored.clone();
        flipped[at] ^= 1;
        assert_eq!((error(&jit, &flipped), error(&jit, &stored[..at])), (damaged.clone(), damaged.clone()));
    }
    assert_eq!(error(&jit, &module.object(&Options::default())?), damaged);
    let mut options = Options::default();
    options.cpu = Some("generic".into());
    assert!(error(&Jit::new(&options), &stored).is_some_and(|message| message.contains("features")));
    Ok(())
}

#[test]
fn an_ifunc_is_what_its_resolver_gives() -> Outcome {
    let jit = Jit::default();
    let definer = add(
        &jit,
        "define internal i64 @chosen() { ret i64 8 }
         define internal ptr @resolver() { ret ptr @chosen }
         @f = ifunc i64 (), ptr @resolver
         @address = global ptr @f
         define i64 @direct() { %x = call i64 @f()  ret i64 %x }",
    )?;
    let user = add(&jit, "declare i64 @f()\ndefine i64 @g() { %x = call i64 @f()  ret i64 %x }")?;
    assert_eq!([call(&definer, "f"), call(&definer, "direct"), call(&user, "g")], [8; 3]);
    assert_eq!(unsafe { *definer.address("address")?.cast::<*mut c_void>() }, definer.address("f")?);
    Ok(())
}

#[test]
fn a_collector_finds_a_pointer_and_moves_it() -> Outcome {
    static JIT: LazyLock<Jit> = LazyLock::new(Jit::default);
    static SEEN: Mutex<Option<(usize, u64)>> = Mutex::new(None);
    static MOVED: i64 = 22;
    extern "C" fn collect(return_address: *const c_void, stack: *mut u8) {
        let map = JIT.stack_map(return_address).expect("the call is a statepoint");
        for location in &map.locations {
            if let Location::Memory { register, offset, .. } = *location {
                assert_eq!(register, if cfg!(target_arch = "x86_64") { 7 } else { 31 }, "it is the stack pointer");
                unsafe { *stack.offset(offset as isize).cast() = &raw const MOVED };
            }
        }
        *SEEN.lock().expect("nothing has panicked") = Some((return_address.addr(), map.id));
    }
    JIT.define("collect", collect as *const c_void);
    let loaded = add(
        &JIT,
        r#"declare void @collect(ptr, ptr)
        declare ptr @llvm.returnaddress(i32)
        declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
        declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
        declare ptr @llvm.eh.dwarf.cfa(i32)
        define internal void @poll() noinline {
          %stack = call ptr @llvm.eh.dwarf.cfa(i32 0)
          %from = call ptr @llvm.returnaddress(i32 0)
          call void @collect(ptr %from, ptr %stack)
          ret void
        }
        define i64 @f(ptr addrspace(1) %object) gc "statepoint-example" {
          %point = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 77, i32 0,
            ptr elementtype(void ()) @poll, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %object)]
          %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %point, i32 0, i32 0)
          %x = load i64, ptr addrspace(1) %moved
          ret i64 %x
        }"#,
    )?;
    assert_eq!(unsafe { loaded.function::<extern "C" fn(&i64) -> i64>("f") }?(&11), 22);
    let (address, id) = SEEN.lock()?.ok_or("it has run")?;
    drop(loaded);
    assert_eq!((id, JIT.stack_map(address as *const c_void)), (77, None));
    Ok(())
}

#[test]
fn a_large_module_is_beside_small_ones() -> Outcome {
    let jit = Jit::default();
    let large = add(&jit, "@v = global [1000000 x i64] zeroinitializer, align 8192")?;
    let small = add(&jit, "@v = external global i64\ndefine i64 @f() { %x = load i64, ptr @v  ret i64 %x }")?;
    unsafe { *large.address("v")?.cast() = 4i64 };
    assert_eq!((call(&small, "f"), large.address("v")?.addr() % 8192), (4, 0));
    Ok(())
}

/// A thread keeps its buffers from one module to the next.
#[test]
fn an_object_does_not_depend_on_those_before() -> Outcome {
    let compile = |text: &str| Jit::default().compile(&Module::read(text)?);
    let with_variable = |align: u32, ty: &str| {
        format!(
            "@v = global <4 x i32> zeroinitializer, align {align}
             define {ty} @f({ty} %s) {{ %p = ptrtoint ptr @v to i64  %low = and i64 %p, 7  store i64 %low, ptr @v  ret {ty} %s }}"
        )
    };
    let last = with_variable(1, "{ i8, i64, i8 }");
    let alone = std::thread::scope(|scope| scope.spawn(|| compile(&last)).join()).expect("it does not panic")?;
    compile(&with_variable(16, "{ float, float }"))?;
    assert!(compile(&last)? == alone);
    Ok(())
}
