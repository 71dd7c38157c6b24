//! Tests that the JIT leaks no memory. It has a process to itself, since it measures the process's size.

#![expect(unsafe_code, reason = "it runs the code that it has just made")]

use dagr::build::{Binary, Constant, ModuleBuilder, Signature, Type};

/// The pages that are mapped, and the bytes of the heap, which grows inside its own mapping.
fn size() -> [usize; 2] {
    let fields = std::fs::read_to_string("/proc/self/statm").expect("this is Linux");
    // SAFETY: it only reads the allocator's counts.
    [fields.split(' ').flat_map(str::parse).next().expect("it has a number"), unsafe { libc::mallinfo2() }.arena]
}

#[test]
fn modules_that_are_dropped_leave_nothing() -> dagr::Result<()> {
    let jit = dagr::Jit::default();
    let mut early = size();
    for number in 0..100_000 {
        let mut module = ModuleBuilder::new();
        let name = format!("f{number:06}");
        let function = module.function(&name, &Signature::new([Type::I64], Type::I64));
        let variable = module.variable("v", Type::I64);
        module.initialize(variable, &Constant::Int(number.into()));
        if number % 2 == 0 {
            module.set_thread_local(variable);
        }
        let mut f = module.define(function);
        let x = f.param(0);
        let address = f.address_of(variable);
        let y = f.load(Type::I64, address);
        let sum = f.binary(Binary::Add, x, y);
        f.ret(sum);
        f.finish()?;
        // SAFETY: it only adds, and has this type.
        let result = unsafe { jit.add(&module.finish()?)?.function::<extern "C" fn(i64) -> i64>(&name)?(1) };
        assert_eq!(result, number + 1);
        if number == 999 {
            early = size();
        }
    }
    let late = size();
    assert!(late[0] <= early[0] && late[1] <= early[1], "from {early:?} to {late:?}");
    Ok(())
}
