//! Source lines, names, weights and promises.

use std::process::Command;

use dagr::Options;
use dagr::build::*;

use crate::Outcome;

fn text_of(module: ModuleBuilder) -> Outcome<String> {
    let text = String::from_utf8(module.finish()?.text()?.into())?;
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &text)?;
    assert!(Command::new("llvm-as-22").args(["-o", "/dev/null"]).arg(file.path()).status()?.success(), "{text}");
    Ok(text)
}

#[test]
fn names_and_weights_are_in_the_text() -> Outcome {
    let mut module = ModuleBuilder::new();
    let own = module.function("f", &Signature::new([Type::BOOL, Type::I32], Type::I32));
    let f = module.define(own);
    let [often, seldom] = ["then", "b1"].map(|name| f.name_block(name, f.block(&[])));
    let x = f.name("a \"name\"", f.param(1));
    f.branch(f.name("then", f.param(0)), often.weighted(99), seldom);
    f.switch_to(often);
    f.ret(f.name("7", f.binary(Binary::Add, x, x)));
    f.switch_to(seldom);
    f.ret(x);
    f.finish()?;
    let text = text_of(module)?;
    let branch = r#"br i1 %then.3, label %then, label %b1.1, !prof !{!"branch_weights", i32 99, i32 1}"#;
    assert!(text.contains(branch) && text.contains(r#"%"7" = add i32 %"a \22name\22""#), "{text}");
    Ok(())
}

#[test]
fn the_optimizer_uses_what_is_promised() -> Outcome {
    let mut module = ModuleBuilder::new();
    let pure = module.function("pure", &Signature::new([Type::I8; 0], Type::I32));
    for attribute in [Attribute::NoMemory, Attribute::NoUnwind, Attribute::WillReturn] {
        module.add_attribute(pure, attribute);
    }
    let signature = Signature::new([Type::PTR; 2], Type::I32);
    let own = module.function("f", &signature);
    module.promise_of_param(own, 0, PointerPromise::NoAlias);
    assert_eq!(module.function("f", &signature), own);
    let f = module.define(own);
    f.store(f.int(Type::I32, 5), f.param(0));
    f.store(f.int(Type::I32, 6), f.param(1));
    f.call(pure, &[]);
    f.ret(f.load(Type::I32, f.param(0)));
    f.finish()?;
    let mut options = Options::default();
    options.optimize_ir = Some(true);
    let text = String::from_utf8(module.finish()?.optimized_text(&options)?.into())?;
    assert!(text.contains("ret i32 5") && !text.contains("call "), "{text}");
    Ok(())
}

#[test]
fn source_lines_reach_the_object() -> Outcome {
    let mut module = ModuleBuilder::new();
    let own = module.function("f", &Signature::new([Type::PTR], Type::VOID));
    let f = module.define(own);
    for (file, line) in [("main.lang", 12), ("other.lang", 345), ("main.lang", 14)] {
        f.set_source_line(file, line, 3);
        f.store_with(Access::default().volatile(), f.int(Type::I32, line.into()), f.param(0));
    }
    f.ret_void();
    f.finish()?;
    let module = module.finish()?;
    for optimizes in [false, true] {
        let mut options = Options::default();
        options.optimize_ir = Some(optimizes);
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, module.object(&options)?)?;
        assert!(Command::new("llvm-dwarfdump-22").arg("--verify").arg(file.path()).output()?.status.success());
        let listing = String::from_utf8(Command::new("llvm-objdump-22").arg("-dl").arg(file.path()).output()?.stdout)?;
        let places = Vec::from_iter(
            listing.lines().filter(|line| line.contains(".lang:")).filter_map(|line| line.rsplit([' ', '/']).next()),
        );
        assert_eq!(places, ["main.lang:12", "other.lang:345", "main.lang:14"], "{listing}");
    }
    Ok(())
}
