//! Structs go to and from GCC's code as C passes them, on every target.

use std::fs;
use std::process::Command;

use dagr::Options;
use dagr::build::*;

use crate::Outcome;

/// A letter is a member, and one in upper case is an array of three.
const STRUCTS: &str = "ii c ccc s i l ll lll f ff fff ffff fffff d dd ddd dddd F D DDD fi if di id df fd cd ifd p pi C S I L \
    v vv w ww q iq h hi LLL";
/// How many integers and doubles come first, so that the registers run out.
const LEADING: [usize; 4] = [0, 4, 5, 7];

fn member(module: &mut ModuleBuilder, letter: char, triple: &str) -> (Type, &'static str) {
    match letter.to_ascii_lowercase() {
        'c' => (Type::I8, "char"),
        's' => (Type::I16, "short"),
        'i' => (Type::I32, "int"),
        'l' => (Type::I64, "long long"),
        'f' => (Type::F32, "float"),
        'd' => (Type::F64, "double"),
        'p' => (Type::PTR, "void *"),
        'v' => (module.vector_type(Type::F32, 4), "quad"),
        'h' => (module.vector_type(Type::F32, 2), "pair"),
        'q' => (Type::I128, "__int128"),
        _ if triple.starts_with("x86") => (Type::X86_F80, "long double"),
        _ if triple.starts_with("aarch64") => (Type::F128, "long double"),
        _ => (Type::PPC_F128, "long double"),
    }
}

/// C calls `relay`, which is built, and passes its arguments on to C's `echo` and returns what that gives.
fn add_case(module: &mut ModuleBuilder, triple: &str, name: &str, letters: &str, leading: usize) -> Outcome<String> {
    let (mut fields, mut members, mut filling, mut checks) = (Vec::new(), String::new(), String::new(), String::new());
    for (index, letter) in letters.chars().enumerate() {
        let (ty, in_c) = member(module, letter, triple);
        let is_array = letter.is_uppercase();
        fields.push(if is_array { module.array_type(ty, 3) } else { ty });
        members += &format!("{in_c} m{index}{};", if is_array { "[3]" } else { "" });
        let lane = format!("m{index}{}", if is_array || "vh".contains(letter) { "[1]" } else { "" });
        filling += &format!("s.{lane} = (__typeof__(s.{lane})){};", 11 + index);
        checks += &format!(" && r.{lane} == s.{lane}");
    }
    let ty = module.struct_type(&fields);
    let first = [Type::I32, Type::F64].repeat(leading);
    let signature =
        |param| Signature::new(first.iter().map(|&ty| Param::Plain(ty)).chain([param, Type::I32.into()]), ty);
    let echo = module.function(&format!("echo_{name}"), &signature(Param::Plain(ty)));
    let is_by_address = leading == 4;
    let relay = module
        .function(&format!("relay_{name}"), &signature(if is_by_address { Param::ByValue(ty) } else { ty.into() }));
    let variadic = module.function(&format!("last_{name}"), &Signature::new([Type::I32], Type::I32).variadic());
    let f = module.define(relay);
    let mut args = Vec::from_iter((0..first.len() + 2).map(|index| f.param(index)));
    if is_by_address {
        args[first.len()] = f.load(ty, args[first.len()]);
    }
    args[first.len() + 1] = f.call(variadic, &[f.int(Type::I32, 0), args[first.len()], args[first.len() + 1]]);
    f.ret(f.call(echo, &args));
    f.finish()?;

    let (params, values) = ("int, double, ".repeat(leading), "1, 2.0, ".repeat(leading));
    Ok(format!(
        "typedef struct {{ {members} }} S{name};
         S{name} relay_{name}({params} S{name}, int);
         S{name} echo_{name}({params} S{name} s, int last) {{ return last == 5 ? s : (S{name}){{0}}; }}
         int last_{name}(int first, ...) {{ va_list list; va_start(list, first); va_arg(list, S{name}); return va_arg(list, int); }}
         __attribute__((constructor)) void check_{name}(void) {{
             S{name} s = {{0}}; {filling} S{name} r = relay_{name}({values} s, 5); if (!(1 {checks})) puts(\"{name}\"); }}\n"
    ))
}

#[test]
fn structs_agree_with_gcc() -> Outcome {
    let targets = [
        ("x86_64-linux-gnu", "env", ""),
        ("aarch64-linux-gnu", "qemu-aarch64", ""),
        ("powerpc64le-linux-gnu", "qemu-ppc64le", "h"),
        ("powerpc-linux-gnu", "qemu-ppc", "hqv"),
    ];
    for (triple, runner, lacking) in targets {
        let mut module = ModuleBuilder::for_target(triple)?;
        let mut source = "#include <stdarg.h>\nint puts(const char *); int main(void) {}
            typedef float quad __attribute__((vector_size(16))), pair __attribute__((vector_size(8)));\n"
            .to_owned();
        for letters in STRUCTS.split(' ').filter(|letters| !letters.contains(|letter| lacking.contains(letter))) {
            for leading in LEADING {
                source += &add_case(&mut module, triple, &format!("{letters}{leading}"), letters, leading)?;
            }
        }
        let module = module.finish()?;
        let scratch = tempfile::tempdir()?;
        fs::write(scratch.path().join("c.c"), source)?;
        let gcc =
            |words: &str| Command::new(format!("{triple}-gcc")).args(words.split(' ')).current_dir(&scratch).status();
        assert!(gcc("-w -Wno-psabi -c c.c")?.success());
        for optimizes in [false, true] {
            let mut options = Options::default();
            (options.is_static, options.optimize_ir) = (true, Some(optimizes));
            fs::write(scratch.path().join("own.o"), module.object(&options)?)?;
            assert!(gcc("-static c.o own.o")?.success());
            let output = Command::new(runner).arg("./a.out").current_dir(&scratch).output()?;
            assert!(output.status.success() && output.stdout.is_empty(), "{triple}: {output:?}");
        }
    }
    Ok(())
}

#[test]
fn an_invoke_gives_a_struct() -> Outcome {
    #[repr(C)]
    struct Quotient(i32, i32);
    let mut module = ModuleBuilder::new();
    let pair = module.struct_type(&[Type::I32; 2]);
    let signature = Signature::new([Type::I32; 2], pair);
    let [divide, own, personality] = ["div", "f", "__gxx_personality_v0"].map(|name| module.function(name, &signature));
    let f = module.define(own);
    let [next, pad] = [f.block(&[]), f.block(&[])];
    f.set_personality(personality);
    let quotient = f.invoke(divide, &[f.param(0), f.param(1)], next, pad);
    f.switch_to(next);
    f.ret(quotient);
    f.switch_to(pad);
    f.resume(f.landing_pad(&[], true));
    f.finish()?;
    let module = module.finish()?;
    let loaded = unsafe { dagr::Jit::default().add(&module) }?;
    let Quotient(whole, rest) = unsafe { loaded.function::<extern "C" fn(i32, i32) -> Quotient>("f") }?(17, 5);
    assert_eq!((whole, rest), (3, 2));

    let mut options = Options::default();
    options.triple = Some("powerpc64le-linux-gnu".into());
    assert!(module.object(&options).is_err_and(|error| error.message().contains("`ModuleBuilder::for_target`")));
    Ok(())
}
