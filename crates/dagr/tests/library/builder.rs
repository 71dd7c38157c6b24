//! Every instruction gives the right value, in the JIT and as text under `lli`. Every misuse is named.

use std::process::Command;

use dagr::build::*;
use dagr::{Jit, Module, Options};

use crate::Outcome;

type Case = fn(&mut FunctionBuilder, Value) -> Value;

fn number(f: &FunctionBuilder, number: i64) -> Value {
    f.int(Type::I64, number)
}

fn sum(f: &FunctionBuilder, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |sum, &value| f.binary(Binary::Add, sum, value))
}

fn declare(f: &mut FunctionBuilder, name: &str, params: &[Type], result: Type) -> Global {
    f.module().function(name, &Signature::new(params.iter().copied(), result))
}

fn integers(f: &mut FunctionBuilder, x: Value) -> Value {
    let wide = f.cast(Cast::SExt, x, Type::I128);
    let huge = f.constant(Type::I128, &Constant::Int(-3 << 70));
    let product = f.binary(Binary::Mul, wide, huge);
    let product = f.promise(Promise::NoSignedWrap, product);
    let amount = f.int(Type::I128, 70);
    let high = f.binary(Binary::AShr, product, amount);
    let high = f.cast(Cast::Trunc, high, Type::I64);
    let zero = number(f, 0);
    let is_negative = f.icmp(IntPredicate::Slt, high, zero);
    let chosen = f.select(is_negative, high, x);
    f.freeze(chosen)
}

fn floats(f: &mut FunctionBuilder, x: Value) -> Value {
    let x = f.cast(Cast::SiToFp, x, Type::F32);
    let two = f.float(Type::F32, 2.0);
    let nine = f.binary(Binary::FAdd, x, two);
    let three = f.intrinsic("sqrt", &[f.promise(Promise::FastMath, nine)]);
    let negated = f.fneg(three);
    let half = f.constant(Type::X86_F80, &Constant::Bits(0x3ffe_8000_0000_0000_0000));
    let long = f.cast(Cast::FpExt, negated, Type::X86_F80);
    let quotient = f.binary(Binary::FDiv, long, half);
    let is_less = f.fcmp(FloatPredicate::Olt, negated, two);
    let parts = [f.cast(Cast::FpToSi, quotient, Type::I64), f.cast(Cast::ZExt, is_less, Type::I64)];
    sum(f, &parts)
}

fn vectors_and_structs(f: &mut FunctionBuilder, x: Value) -> Value {
    let vector = f.module().vector_type(Type::I64, 2);
    let pair = f.module().packed_struct_type(&[Type::I8, Type::I64]);
    let lanes = f.constant(vector, &Constant::Members(vec![Constant::Int(10), Constant::Undefined]));
    let one = number(f, 1);
    let lanes = f.insert_element(lanes, x, one);
    let turned = f.shuffle(lanes, lanes, &[3, 0, 1]);
    let ten = f.extract_element(turned, one);
    let blank = f.constant(pair, &Constant::Zero);
    let filled = f.insert_value(blank, ten, 1);
    f.extract_value(filled, 1)
}

fn memory(f: &mut FunctionBuilder, x: Value) -> Value {
    let record = f.module().struct_type(&[Type::I8, Type::I64]);
    let array = f.module().array_type(record, 9);
    let slot = f.stack_slot(array);
    let more = f.alloca(Type::I64, x);
    let zero = number(f, 0);
    let one = f.int(Type::I32, 1);
    let by_indices = f.element_address(array, slot, &[zero, x, one]);
    let element = f.element_address(record, slot, &[x]);
    let by_field = f.field_address(record, element, 1);
    f.store_with(Access::default().volatile().aligned(4), x, by_indices);
    let before = f.atomic_rmw(Rmw::Add, by_field, x, Ordering::AcqRel);
    f.fence(Ordering::SeqCst);
    f.store(zero, more);
    let exchange = f.compare_exchange(more, zero, before, Ordering::Release);
    let did_store = f.extract_value(exchange, 1);
    let after = f.load_with(Access::default().atomic(Ordering::Acquire), Type::I64, by_field);
    let parts = [after, f.load(Type::I64, more), f.cast(Cast::ZExt, did_store, Type::I64)];
    sum(f, &parts)
}

fn globals(f: &mut FunctionBuilder, _: Value) -> Value {
    let text = f.module().string("a \"text\"\n");
    let module = f.module();
    let pointer = module.variable("odd name\n", Type::PTR);
    let counter = module.variable("counter", Type::I64);
    module.initialize(pointer, &Constant::Address(text, 2));
    module.initialize(counter, &Constant::Int(100));
    module.set_align(pointer, 64);
    module.set_section(pointer, ".data.own");
    module.set_linkage(counter, Linkage::Internal);
    let start = module.function("start", &Signature::new([Type::I8; 0], Type::VOID));
    module.add_constructor(start);
    let g = module.define(start);
    let address = g.address_of(counter);
    let value = number(&g, 200);
    g.store(value, address);
    g.ret_void();
    g.finish().expect("it is well formed");
    let pointer = f.address_of(pointer);
    let counter = f.address_of(counter);
    let length = declare(f, "strlen", &[Type::PTR], Type::I64);
    let text = f.load(Type::PTR, pointer);
    let parts = [f.call(length, &[text]), f.load(Type::I64, counter)];
    sum(f, &parts)
}

fn control(f: &mut FunctionBuilder, x: Value) -> Value {
    let total = f.variable(Type::I64);
    let [body, after, far, never] = [&[Type::I64][..], &[Type::I64], &[], &[]].map(|params| f.block(params));
    let zero = number(f, 0);
    let one = number(f, 1);
    let address = f.block_address(far);
    f.set(total, zero);
    f.jump(body.with(&[x]));
    f.switch_to(body);
    let count = f.block_param(body, 0);
    let so_far = f.get(total);
    let next = f.binary(Binary::Sub, count, one);
    let so_far = f.binary(Binary::Add, so_far, count);
    f.set(total, so_far);
    f.switch(next, &[(-1, never.into()), (100, after.with(&[zero])), (0, after.with(&[x]))], body.with(&[next]));
    f.switch_to(never);
    f.unreachable();
    f.switch_to(after);
    f.indirect_branch(address, &[far]);
    f.switch_to(far);
    let parts = [f.get(total), f.block_param(after, 0)];
    sum(f, &parts)
}

fn calls(f: &mut FunctionBuilder, x: Value) -> Value {
    let signature = Signature::new([Param::Signed(Type::I8), Param::ByValue(Type::I64)], Type::I64).variadic();
    let callee = f.module().function("takes_more", &signature);
    let start = declare(f, "llvm.va_start.p0", &[Type::PTR], Type::VOID);
    let list = f.module().array_type(Type::I64, 4);
    let g = f.module().define(callee);
    let list = g.stack_slot(list);
    let small = g.param(0);
    let copy = g.param(1);
    g.call(start, &[list]);
    let parts = [g.va_arg(Type::I64, list), g.cast(Cast::SExt, small, Type::I64), g.load(Type::I64, copy)];
    let total = sum(&g, &parts);
    g.ret(total);
    g.finish().expect("it is well formed");
    let address = f.address_of(callee);
    let slot = f.stack_slot(Type::I64);
    let small = f.int(Type::I8, -1);
    f.store(x, slot);
    let result = f.call(Callee::Pointer(address, &signature), &[small, slot, x]);
    let absolute = declare(f, "labs", &[Type::I64], Type::I64);
    f.tail_call(Tail::Must, absolute, &[result])
}

fn intrinsics(f: &mut FunctionBuilder, x: Value) -> Value {
    let narrow = f.intrinsic("ctpop", &[f.cast(Cast::Trunc, x, Type::I8)]);
    let checked = f.intrinsic("smul.with.overflow", &[x, f.int(Type::I64, i64::MAX)]);
    let slot = f.stack_slot(Type::I64);
    f.intrinsic("memset", &[slot, f.int(Type::I8, 0), f.int(Type::I64, 8), f.int(Type::BOOL, 0)]);
    f.intrinsic("donothing", &[]);
    let saturated = f.intrinsic_giving(Type::I8, "fptosi.sat", &[f.float(Type::F64, 1e9)]);
    let parts = [narrow, f.extract_value(checked, 1), saturated].map(|part| f.cast(Cast::ZExt, part, Type::I64));
    sum(f, &[sum(f, &parts), f.intrinsic("ctpop", &[x]), f.load(Type::I64, slot)])
}

fn assembly(f: &mut FunctionBuilder, x: Value) -> Value {
    let unary = Signature::new([Type::I64], Type::I64);
    let plain = Signature::new([Type::I8; 0], Type::VOID);
    let doubled = f.call(Callee::Assembly("addq $0, $0", "=r,0,~{flags}", &unary), &[x]);
    let [fell, jumped] = [(); 2].map(|()| f.block(&[]));
    f.assembly_branch(Callee::Assembly("jmp ${0:l}", "!i", &plain), &[], fell, &[jumped.into()]);
    f.switch_to(fell);
    f.ret(x);
    f.switch_to(jumped);
    doubled
}

fn exceptions(f: &mut FunctionBuilder, _: Value) -> Value {
    let [throw, personality] =
        ["_ZSt17__throw_bad_allocv", "__gxx_personality_v0"].map(|name| declare(f, name, &[], Type::VOID));
    f.module().add_attribute(throw, Attribute::NoReturn);
    let inner = declare(f, "cleans_up", &[], Type::VOID);
    let catch = |f: &mut FunctionBuilder, callee, catches: &[Option<Global>]| {
        let next = f.block(&[]);
        let pad = f.block(&[]);
        f.set_personality(personality);
        f.invoke(callee, &[], next, pad);
        f.switch_to(next);
        f.unreachable();
        f.switch_to(pad);
        f.landing_pad(catches, catches.is_empty())
    };
    let mut g = f.module().define(inner);
    let exception = catch(&mut g, throw, &[]);
    g.resume(exception);
    g.finish().expect("it is well formed");
    let caught = catch(f, inner, &[None]);
    let selector = f.extract_value(caught, 1);
    f.cast(Cast::ZExt, selector, Type::I64)
}

/// `f` gives what the case does, and `main` whether that is as expected for 7.
fn module_of(case: Case, expected: i64) -> dagr::Result<Module<'static>> {
    let mut module = ModuleBuilder::new();
    let own = module.function("f", &Signature::new([Type::I64], Type::I64));
    let mut f = module.define(own);
    let x = f.param(0);
    let result = case(&mut f, x);
    f.ret(result);
    f.finish()?;
    let main = module.function("main", &Signature::new([Type::I8; 0], Type::I32));
    let f = module.define(main);
    let seven = number(&f, 7);
    let expected = number(&f, expected);
    let found = f.call(own, &[seven]);
    let differs = f.icmp(IntPredicate::Ne, found, expected);
    let status = f.cast(Cast::ZExt, differs, Type::I32);
    f.ret(status);
    f.finish()?;
    module.finish()
}

#[test]
fn every_instruction_gives_its_value() -> Outcome {
    let cases: [(Case, i64); 10] = [
        (intrinsics, 134),
        (integers, -21),
        (floats, -5),
        (vectors_and_structs, 10),
        (memory, 22),
        (globals, 207),
        (control, 35),
        (calls, 13),
        (assembly, 14),
        (exceptions, 1),
    ];
    for (case, expected) in cases {
        let module = module_of(case, expected)?;
        let scratch = tempfile::tempdir()?;
        let loaded = unsafe { Jit::default().add(&module) }?;
        let text = module.text()?;
        assert_eq!(unsafe { loaded.function::<extern "C" fn(i64) -> i64>("f") }?(7), expected);
        std::fs::write(scratch.path().join("in.ll"), &text)?;
        let output = Command::new("lli-22").arg("in.ll").current_dir(&scratch).output()?;
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stderr),
            String::from_utf8_lossy(&text)
        );
        assert_eq!(unsafe { Jit::default().run_main(&Module::read(&text)?, &["f"]) }?, 0);
    }
    Ok(())
}

#[test]
fn misuse_is_named() {
    let cases: [(Case, &str); 13] = [
        (|f, x| f.intrinsic("lround", &[x]), "`lround`: the type of its result is not known"),
        (|f, x| f.binary(Binary::FAdd, x, x), "in @f, after 0 instructions of block 0, `fadd`: the operands must be"),
        (|f, x| f.load(Type::I8, x), "`load`: load takes a type with a size, and a pointer"),
        (|f, x| f.extract_value(x, 0), "`extractvalue`: i64 has no member 0"),
        (|f, x| f.shuffle(x, x, &[]), "`vector_type`: a vector needs at least one lane"),
        (|f, _| f.param(1), "`param`: there is no parameter 1, of 1"),
        (|f, _| f.float(Type::I64, 1.0), "`constant`: this constant is no i64"),
        (|f, _| f.int(Type::I32, 1), "`ret`: the value must have the function's result type"),
        (|f, x| (f.unreachable(), x).1, "`ret`: the block has its terminator already"),
        (|f, x| (f.block(&[]), x).1, "`finish`: block 1 does not end in a terminator"),
        (|f, _| f.stack_slot(ModuleBuilder::new().array_type(Type::I8, 1)), "`alloca`: the type is another module's"),
        (
            |f, x| {
                let other = declare(f, "g", &[], Type::I64);
                f.module().define(other).ret(x);
                x
            },
            "in @g, after 0 instructions of block 0, `ret`: an operand is another function's",
        ),
        (
            |f, x| {
                let side = f.block(&[]);
                let end = f.block(&[]);
                let is_so = f.icmp(IntPredicate::Eq, x, x);
                f.branch(is_so, side, end);
                f.switch_to(side);
                let inside = f.freeze(x);
                f.jump(end);
                f.switch_to(end);
                inside
            },
            "in @f, `ret i64 %v3`: this uses a value whose definition does not dominate it",
        ),
    ];
    for (case, expected) in cases {
        let error = module_of(case, 0).err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn what_a_target_lacks_is_refused_with_its_instruction() -> Outcome {
    let mut options = Options::default();
    options.triple = Some("powerpc64le-linux-gnu".into());
    let error = module_of(floats, 0)?.object(&options).expect_err("it has no x87");
    assert!(
        error.message().contains("= fpext float") && error.message().ends_with("x86_fp80 is not supported"),
        "{error}"
    );
    assert!(module_of(integers, 0)?.assembly(&options)?.starts_with(b"\t.abiversion"));
    Ok(())
}
