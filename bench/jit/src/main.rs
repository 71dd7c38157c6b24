//! Times the way from a builder to a call, for the same functions in dagr, in Cranelift and in `lli`.

#![expect(unsafe_code, reason = "it calls the code that it makes")]

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cranelift::jit::{JITBuilder, JITModule};
use cranelift::module::{Linkage, Module as _, default_libcall_names};
use cranelift::prelude as cl;
use cranelift::prelude::{Configurable, InstBuilder};
use dagr::build::{Binary, IntPredicate, ModuleBuilder, Signature, Type};

type Function = extern "C" fn(i64, i64) -> i64;

/// An operation on two earlier values. A function is a loop around such steps, which has five instructions more.
#[derive(Clone, Copy)]
struct Step(Binary, usize, usize);

fn steps(instructions: usize, seed: u64) -> Vec<Step> {
    let (mut random, choices) = (fastrand::Rng::with_seed(seed), [Binary::Add, Binary::Sub, Binary::Mul, Binary::Xor]);
    (0..instructions - 5)
        .map(|at| Step(choices[random.usize(..4)], at + 1, at.saturating_sub(random.usize(..8))))
        .collect()
}

fn build(functions: &[Vec<Step>]) -> Result<dagr::Module<'static>> {
    let mut module = ModuleBuilder::new();
    for (number, steps) in functions.iter().enumerate() {
        let function = module.function(&format!("f{number}"), &Signature::new([Type::I64; 2], Type::I64));
        let mut f = module.define(function);
        let (body, end, args) = (f.block(&[Type::I64; 2]), f.block(&[]), [f.param(0), f.param(1)]);
        f.jump(body.with(&args));
        f.switch_to(body);
        let mut values = vec![f.block_param(body, 0), f.block_param(body, 1)];
        steps.iter().for_each(|&Step(op, a, b)| values.push(f.binary(op, values[a], values[b])));
        let (one, last) = (f.int(Type::I64, 1), values[values.len() - 1]);
        let count = f.binary(Binary::Sub, values[0], one);
        let goes_on = f.icmp(IntPredicate::Sgt, count, one);
        f.branch(goes_on, body.with(&[count, last]), end);
        f.switch_to(end);
        f.ret(last);
        f.finish()?;
    }
    Ok(module.finish()?)
}

/// Each gives the time until its first function has returned, and what that gave.
fn with_dagr(jit: &dagr::Jit, functions: &[Vec<Step>]) -> Result<(Duration, i64)> {
    let start = Instant::now();
    // SAFETY: the functions only compute, and have this type.
    let result = unsafe {
        let loaded = jit.add(&build(functions)?)?;
        (loaded.function::<Function>("f0")?(4, 77), start.elapsed())
    };
    Ok((result.1, result.0))
}

/// Cranelift keeps its module and its contexts, as a program would that adds functions one by one.
struct Cranelift(JITModule, cl::codegen::Context, cl::FunctionBuilderContext);

impl Cranelift {
    fn new() -> Result<Self> {
        let mut flags = cl::settings::builder();
        flags.set("opt_level", "speed")?;
        flags.set("enable_verifier", "false")?;
        let isa = cranelift::native::builder().map_err(anyhow::Error::msg)?.finish(cl::settings::Flags::new(flags))?;
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let context = module.make_context();
        Ok(Self(module, context, cl::FunctionBuilderContext::new()))
    }

    fn run(&mut self, functions: &[Vec<Step>]) -> Result<(Duration, i64)> {
        let (start, Self(module, context, scratch), mut first) = (Instant::now(), self, None);
        for steps in functions {
            context.func.signature.params = vec![cl::AbiParam::new(cl::types::I64); 2];
            context.func.signature.returns = vec![cl::AbiParam::new(cl::types::I64)];
            let name = format!("f{}", module.declarations().get_functions().size_hint().0);
            let id = module.declare_function(&name, Linkage::Export, &context.func.signature)?;
            let mut f = cl::FunctionBuilder::new(&mut context.func, scratch);
            let [entry, body, end] = [(); 3].map(|()| f.create_block());
            [entry, body].into_iter().for_each(|block| f.append_block_params_for_function_params(block));
            f.switch_to_block(entry);
            let args: Vec<_> = f.block_params(entry).iter().map(|&it| it.into()).collect();
            f.ins().jump(body, &args);
            f.switch_to_block(body);
            let mut values = f.block_params(body).to_vec();
            for &Step(op, a, b) in steps {
                values.push(match op {
                    Binary::Add => f.ins().iadd(values[a], values[b]),
                    Binary::Sub => f.ins().isub(values[a], values[b]),
                    Binary::Mul => f.ins().imul(values[a], values[b]),
                    _ => f.ins().bxor(values[a], values[b]),
                });
            }
            let (count, last) = (f.ins().iadd_imm(values[0], -1), values[values.len() - 1]);
            let goes_on = f.ins().icmp_imm(cl::IntCC::SignedGreaterThan, count, 1);
            f.ins().brif(goes_on, body, &[count.into(), last.into()], end, &[]);
            f.switch_to_block(end);
            f.ins().return_(&[last]);
            f.seal_all_blocks();
            f.finalize();
            module.define_function(id, context)?;
            module.clear_context(context);
            first.get_or_insert(id);
        }
        module.finalize_definitions()?;
        let address = module.get_finalized_function(first.expect("there is one"));
        // SAFETY: it only computes, and has this type.
        let result = unsafe { std::mem::transmute::<*const u8, Function>(address) }(4, 77);
        Ok((start.elapsed(), result))
    }
}

/// The whole process, which reads text and exits with the result's low byte.
fn with_lli(functions: &[Vec<Step>]) -> Result<(Duration, i64)> {
    let file = tempfile::NamedTempFile::new()?;
    let main = b"define i32 @main() {\n %r = call i64 @f0(i64 4, i64 77)\n %s = trunc i64 %r to i32\n ret i32 %s\n}";
    std::fs::write(&file, [&*build(functions)?.text()?, main].concat())?;
    let start = Instant::now();
    let status = Command::new("lli-22").arg("-O2").arg(file.path()).status()?;
    Ok((start.elapsed(), status.code().unwrap_or(-1).into()))
}

fn main() -> Result<()> {
    let mut options = dagr::Options::default();
    options.threads = std::num::NonZero::new(1);
    let (jit, mut cranelift) = (dagr::Jit::new(&options), Cranelift::new()?);
    println!("| Module | dagr | Cranelift | `lli -O2` | Instructions a second, in dagr |\n|---|--:|--:|--:|--:|");
    for (count, size, rounds) in [(1, 20, 2001), (1, 1000, 101), (500, 100, 5)] {
        let mut times: [Vec<Duration>; 3] = Default::default();
        for round in 0..rounds {
            let functions: Vec<_> = (0..count).map(|number| steps(size, round * count + number)).collect();
            let (own, other) = (with_dagr(&jit, &functions)?, cranelift.run(&functions)?);
            let lli = (round < 5).then(|| with_lli(&functions)).transpose()?;
            ensure!(own.1 == other.1 && lli.is_none_or(|it| it.1 == own.1 & 255), "they give different results");
            times.iter_mut().zip([Some(own), Some(other), lli]).for_each(|(list, it)| list.extend(it.map(|it| it.0)));
        }
        times.iter_mut().for_each(|list| list.sort());
        let [own, other, lli] = times.map(|list| list[list.len() / 2]);
        let rate = (count as usize * size) as f64 / own.as_secs_f64() / 1e6;
        println!("| {count} × {size} instructions | {own:.1?} | {other:.1?} | {lli:.1?} | {rate:.2} million |");
    }
    Ok(())
}
