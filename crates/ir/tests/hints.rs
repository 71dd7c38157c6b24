//! The hints that the readers keep for an optimizer. Each module is read as text, and as the bitcode that LLVM makes
//! of it.

use std::io::Write;
use std::process::{Command, Stdio};

use dagr_ir::{
    Block, Body, DataLayout, FactFlags, Flags, Function, FunctionHints, HintsId, Input, Inst, IntRange, LoopHints,
    MemoryEffects, ModRef, Module, Reader,
};

fn assemble(text: &str) -> Vec<u8> {
    let spawned = Command::new("llvm-as-22").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut assembler = spawned.expect("llvm-as-22 is installed");
    assembler.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = assembler.wait_with_output().unwrap();
    assert!(output.status.success());
    output.stdout
}

fn in_both_forms(text: &str, check: impl Fn(&Module)) {
    for bytes in [text.as_bytes(), &assemble(text)] {
        check(&Input::scan(bytes).unwrap().read_declarations(DataLayout::LITTLE_ENDIAN_64).unwrap());
    }
}

fn function<'m>(module: &'m Module, name: &str) -> &'m Function {
    module.globals[module.global_named(name.as_bytes()).unwrap()].function().unwrap()
}

fn read<'a>(mut reader: Reader<'a>, module: &Module<'a>) -> (Body, Vec<Inst>) {
    let mut body = Body::default();
    reader.function(module, module.global_named(b"f").unwrap(), &mut body).unwrap();
    let insts = body.blocks.keys().flat_map(|block| body.insts_of(block)).map(|&inst| body[inst]).collect();
    (body, insts)
}

/// A declaration for each case, which `declare` makes of its name and its attribute.
fn declarations<T>(cases: &[(&str, T)], declare: impl Fn(String, &str) -> String) -> String {
    cases.iter().enumerate().map(|(index, (attribute, _))| declare(format!("@f{index}"), attribute) + "\n").collect()
}

#[test]
fn function_hints() {
    use FunctionHints as H;
    let cases = [
        ("noinline", H::NO_INLINE),
        ("alwaysinline", H::ALWAYS_INLINE),
        ("inlinehint", H::INLINE_HINT),
        ("noinline optnone", H::NO_INLINE | H::OPT_NONE),
        ("minsize", H::MIN_SIZE),
        ("hot", H::HOT),
        ("willreturn", H::WILL_RETURN),
        ("mustprogress", H::MUST_PROGRESS),
        ("norecurse", H::NO_RECURSE),
        ("nofree", H::NO_FREE),
        ("nosync", H::NO_SYNC),
        ("nocallback", H::NO_CALLBACK),
        ("speculatable", H::SPECULATABLE),
        ("convergent", H::CONVERGENT),
        ("noduplicate", H::NO_DUPLICATE),
        ("null_pointer_is_valid", H::NULL_IS_VALID),
        ("nobuiltin", H::NO_BUILTIN),
        (r#""no-builtin-strlen""#, H::NO_BUILTIN_CALLS),
        (r#""denormal-fp-math"="preserve-sign,preserve-sign""#, H::FLUSHES_DENORMALS),
        (r#"allockind("alloc,zeroed")"#, H::ALLOCATES | H::ALLOCATES_ZEROED),
        (r#"allockind("realloc,uninitialized")"#, H::REALLOCATES),
        (r#"allockind("free")"#, H::FREES),
        ("presplitcoroutine", H::COROUTINE),
        ("sanitize_address", H::SANITIZED),
        ("sanitize_thread", H::SANITIZED),
        ("sanitize_memory", H::SANITIZED),
        ("sanitize_hwaddress", H::SANITIZED),
        ("sanitize_numerical_stability", H::SANITIZED),
        ("sanitize_realtime", H::SANITIZED),
        ("sanitize_realtime_blocking", H::SANITIZED),
        ("sanitize_type", H::SANITIZED),
        ("sanitize_alloc_token", H::SANITIZED),
        ("nounwind noprofile optdebug nosanitize_coverage", H::empty()),
    ];
    in_both_forms(&declarations(&cases, |name, it| format!("declare void {name}() {it}")), |module| {
        for (index, (attribute, hints)) in cases.into_iter().enumerate() {
            assert_eq!(function(module, &format!("f{index}")).attributes.hints, hints, "{attribute}");
        }
    });
}

#[test]
fn memory_effects() {
    let [none, read, write, all] = [ModRef::empty(), ModRef::READ, ModRef::WRITE, ModRef::all()];
    let cases = [
        ("", [all, all, all]),
        ("memory(none)", [none, none, none]),
        ("memory(argmem: read)", [read, none, none]),
        ("memory(read, argmem: readwrite, inaccessiblemem: none)", [all, none, read]),
        ("memory(inaccessiblemem: write)", [none, write, none]),
        ("memory(errnomem: write)", [none, none, write]),
        ("argmemonly readonly", [read, none, none]),
    ];
    in_both_forms(&declarations(&cases, |name, it| format!("declare void {name}(ptr) {it}")), |module| {
        for (index, (attribute, [arguments, inaccessible, other])) in cases.into_iter().enumerate() {
            let found = function(module, &format!("f{index}")).attributes.memory;
            assert_eq!(found, MemoryEffects::new(arguments, inaccessible, other), "{attribute}");
        }
    });
}

#[test]
fn facts_of_parameters() {
    use FactFlags as F;
    let cases = [
        ("noundef", (F::NO_UNDEF, 0)),
        ("nonnull", (F::NON_NULL, 0)),
        ("noalias", (F::NO_ALIAS, 0)),
        ("captures(none)", (F::NO_CAPTURE | F::NO_PROVENANCE_CAPTURE, 0)),
        ("captures(address_is_null, ret: address)", (F::NO_PROVENANCE_CAPTURE, 0)),
        ("captures(address, read_provenance)", (F::empty(), 0)),
        ("captures(ret: address, provenance)", (F::empty(), 0)),
        ("readonly", (F::NO_WRITE, 0)),
        ("writeonly", (F::NO_READ, 0)),
        ("readnone", (F::NO_READ | F::NO_WRITE, 0)),
        ("returned", (F::RETURNED, 0)),
        ("writable", (F::WRITABLE, 0)),
        ("dead_on_unwind", (F::DEAD_ON_UNWIND, 0)),
        ("dead_on_return", (F::DEAD_ON_RETURN, 0)),
        ("nofree", (F::NO_FREE, 0)),
        ("allocptr", (F::ALLOCATED_POINTER, 0)),
        ("dereferenceable(24)", (F::empty(), 24)),
        ("dereferenceable(65540)", (F::empty(), u16::MAX)),
        ("dereferenceable_or_null(24)", (F::empty(), 0)),
        ("byval([3 x i32])", (F::empty(), 12)),
    ];
    in_both_forms(&declarations(&cases, |name, it| format!("declare ptr {name}(ptr {it})")), |module| {
        for (index, (attribute, expected)) in cases.into_iter().enumerate() {
            let facts = module.params[function(module, &format!("f{index}")).params.start as usize].facts;
            assert_eq!((facts.flags, facts.dereferenceable), expected, "{attribute}");
        }
    });
}

#[test]
fn hints_of_instructions() {
    let text = r#"
        declare range(i8 -2, 5) i8 @g(ptr nonnull) willreturn memory(read)
        define void @f(ptr %p, i1 %again) {
          %q = getelementptr inbounds nuw i8, ptr %p, i64 1
          %a = load i8, ptr %q, !range !0, !noundef !{}, !invariant.load !{}
          %b = load ptr, ptr %p, !nonnull !{}, !dereferenceable !{i64 16}
          %c = notail call i8 @g(ptr dereferenceable(4) %p) builtin memory(argmem: readwrite)
          br label %loop
        loop:
          br i1 %again, label %loop, label %end, !llvm.loop !1
        end:
          ret void
        }
        !0 = !{i8 -128, i8 -120, i8 0, i8 2}
        !1 = distinct !{!1, !{!"llvm.loop.mustprogress"}, !{!"llvm.loop.vectorize.enable", i1 false},
                        !{!"llvm.loop.unroll.count", i32 4}}"#;
    in_both_forms(text, |module| {
        let (body, insts) = read(Reader::with_hints(), module);
        assert_eq!(insts[0].flags, Flags::INBOUNDS | Flags::NUW);
        let byte = module.hints(insts[1].hints);
        assert_eq!(module.range(byte.facts.range.unwrap()), IntRange { start: 128, end: 2 });
        assert!(byte.is_invariant && byte.facts.flags == FactFlags::NO_UNDEF);
        assert_eq!(module.without_facts(insts[1].hints), HintsId::NONE);
        let pointer = module.hints(insts[2].hints).facts;
        assert_eq!((pointer.flags, pointer.dereferenceable), (FactFlags::NON_NULL, 16));

        let call = body.calls[0];
        assert_eq!(call.hints, FunctionHints::NO_TAIL | FunctionHints::BUILTIN | FunctionHints::WILL_RETURN);
        assert_eq!(call.memory, MemoryEffects::new(ModRef::READ, ModRef::empty(), ModRef::empty()));
        assert_eq!(module.range(call.result.facts.range.unwrap()), IntRange { start: 254, end: 5 });
        let argument = body.attributes[0].facts;
        assert_eq!((argument.flags, argument.dereferenceable), (FactFlags::NON_NULL, 4));

        let expected = LoopHints { must_progress: true, vectorize: Some(false), unroll_count: 4, ..Default::default() };
        assert_eq!(module.hints(body[body.terminator(Block::from_u32(1))].hints).loop_hints, expected);

        let (_, insts) = read(Reader::default(), module);
        assert!(insts.iter().all(|inst| inst.flags.is_empty() && inst.hints == HintsId::NONE));
    });
}

#[test]
fn type_based_aliasing() {
    let text = r#"
        define void @f(ptr %p) {
          %char = load i8, ptr %p, !tbaa !{!1, !1, i64 0}
          %int = load i32, ptr %p, !tbaa !{!2, !2, i64 0}
          %float = load float, ptr %p, !tbaa !{!3, !3, i64 0}
          %pair.first = load i32, ptr %p, !tbaa !{!4, !2, i64 0}
          %pair.second = load i32, ptr %p, !tbaa !{!4, !2, i64 4}
          %outer.pair.second = load i32, ptr %p, !tbaa !{!5, !2, i64 8}
          %other_language = load i32, ptr %p, !tbaa !{!7, !7, i64 0}
          %untagged = load i32, ptr %p
          ret void
        }
        !0 = !{!"C"}
        !1 = !{!"char", !0, i64 0}
        !2 = !{!"int", !1, i64 0}
        !3 = !{!"float", !1, i64 0}
        !4 = !{!"pair", !2, i64 0, !2, i64 4}
        !5 = !{!"outer", !3, i64 0, !4, i64 4}
        !6 = !{!"another language"}
        !7 = !{!"word", !6, i64 0}"#;
    let expected = ["xxxxxxxx", "xx.xxxxx", "x.x...xx", "xx.x..xx", "xx..xxxx", "xx..xxxx", "xxxxxxxx", "xxxxxxxx"];
    in_both_forms(text, |module| {
        let (_, insts) = read(Reader::with_hints(), module);
        let loads = &insts[..expected.len()];
        let mark = |a: &Inst, b: &Inst| if module.tbaa_may_alias(a.hints, b.hints) { 'x' } else { '.' };
        let found: Vec<String> = loads.iter().map(|a| loads.iter().map(|b| mark(a, b)).collect()).collect();
        assert_eq!(found, expected);
    });
}

#[test]
fn which_definitions_may_be_replaced() {
    // Whether it may be replaced, is exact, and is discardable.
    let cases = [
        ("", [false, true, false]),
        ("internal", [false, true, true]),
        ("weak", [true, false, false]),
        ("weak_odr", [false, false, false]),
        ("linkonce", [true, false, true]),
        ("linkonce_odr", [false, false, true]),
        ("available_externally", [false, false, true]),
        ("common", [true, false, false]),
        ("internal externally_initialized", [true, false, true]),
    ];
    in_both_forms(&declarations(&cases, |name, it| format!("{name} = {it} global i8 0")), |module| {
        for (id, (linkage, expected)) in module.globals.keys().zip(cases) {
            let found = [module.may_be_replaced(id), module.is_exact(id), module.globals[id].is_discardable()];
            assert_eq!(found, expected, "{linkage}");
        }
    });
}
