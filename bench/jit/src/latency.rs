//! Times the way from a builder to a call, for the same functions in dagr, in Cranelift and in `lli`.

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
struct Step {
    op: Binary,
    left: usize,
    right: usize,
}

const LOOP_INSTRUCTIONS: usize = 5;
/// `lli` is slow to start, so it takes part only in the first rounds.
const LLI_ROUNDS: u64 = 5;

/// The time until a module's first function has returned, and what it returned.
struct Run {
    time: Duration,
    result: i64,
}

fn steps(instructions: usize, seed: u64) -> Vec<Step> {
    let mut random = fastrand::Rng::with_seed(seed);
    let choices = [Binary::Add, Binary::Sub, Binary::Mul, Binary::Xor];
    let step =
        |at: usize| Step { op: choices[random.usize(..4)], left: at + 1, right: at.saturating_sub(random.usize(..8)) };
    (0..instructions - LOOP_INSTRUCTIONS).map(step).collect()
}

fn build(functions: &[Vec<Step>]) -> Result<dagr::Module<'static>> {
    let mut module = ModuleBuilder::new();
    for (number, steps) in functions.iter().enumerate() {
        let function = module.function(&format!("f{number}"), &Signature::new([Type::I64; 2], Type::I64));
        let f = module.define(function);
        let body = f.block(&[Type::I64; 2]);
        let end = f.block(&[]);
        let args = [f.param(0), f.param(1)];
        f.jump(body.with(&args));
        f.switch_to(body);
        let mut values = vec![f.block_param(body, 0), f.block_param(body, 1)];
        for step in steps {
            values.push(f.binary(step.op, values[step.left], values[step.right]));
        }
        let last = values[values.len() - 1];
        let one = f.int(Type::I64, 1);
        let count = f.binary(Binary::Sub, values[0], one);
        let goes_on = f.icmp(IntPredicate::Sgt, count, one);
        f.branch(goes_on, body.with(&[count, last]), end);
        f.switch_to(end);
        f.ret(last);
        f.finish()?;
    }
    Ok(module.finish()?)
}

fn with_dagr(jit: &dagr::Jit, functions: &[Vec<Step>]) -> Result<Run> {
    let start = Instant::now();
    // SAFETY: the functions only compute, and have this type.
    unsafe {
        let loaded = jit.add(&build(functions)?)?;
        let result = loaded.function::<Function>("f0")?(4, 77);
        Ok(Run { time: start.elapsed(), result })
    }
}

/// Cranelift keeps its module and its contexts, as a program would that adds functions one by one.
pub struct Cranelift {
    pub module: JITModule,
    pub context: cl::codegen::Context,
    pub scratch: cl::FunctionBuilderContext,
}

impl Cranelift {
    pub fn new() -> Result<Self> {
        let mut flags = cl::settings::builder();
        flags.set("opt_level", "speed")?;
        flags.set("enable_verifier", "false")?;
        let isa = cranelift::native::builder().map_err(anyhow::Error::msg)?.finish(cl::settings::Flags::new(flags))?;
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let context = module.make_context();
        Ok(Self { module, context, scratch: cl::FunctionBuilderContext::new() })
    }

    fn run(&mut self, functions: &[Vec<Step>]) -> Result<Run> {
        let start = Instant::now();
        let Self { module, context, scratch } = self;
        let mut first = None;
        for steps in functions {
            context.func.signature.params = vec![cl::AbiParam::new(cl::types::I64); 2];
            context.func.signature.returns = vec![cl::AbiParam::new(cl::types::I64)];
            let name = format!("f{}", module.declarations().get_functions().size_hint().0);
            let id = module.declare_function(&name, Linkage::Export, &context.func.signature)?;
            let mut f = cl::FunctionBuilder::new(&mut context.func, scratch);
            let entry = f.create_block();
            let body = f.create_block();
            let end = f.create_block();
            f.append_block_params_for_function_params(entry);
            f.append_block_params_for_function_params(body);
            f.switch_to_block(entry);
            let args: Vec<_> = f.block_params(entry).iter().map(|&param| param.into()).collect();
            f.ins().jump(body, &args);
            f.switch_to_block(body);
            let mut values = f.block_params(body).to_vec();
            for &Step { op, left, right } in steps {
                values.push(match op {
                    Binary::Add => f.ins().iadd(values[left], values[right]),
                    Binary::Sub => f.ins().isub(values[left], values[right]),
                    Binary::Mul => f.ins().imul(values[left], values[right]),
                    _ => f.ins().bxor(values[left], values[right]),
                });
            }
            let count = f.ins().iadd_imm(values[0], -1);
            let last = values[values.len() - 1];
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
        Ok(Run { time: start.elapsed(), result })
    }
}

/// The whole process, which reads text and exits with the result's low byte.
fn with_lli(functions: &[Vec<Step>]) -> Result<Run> {
    let file = tempfile::NamedTempFile::new()?;
    let main = b"define i32 @main() {\n %r = call i64 @f0(i64 4, i64 77)\n %s = trunc i64 %r to i32\n ret i32 %s\n}";
    std::fs::write(&file, [&*build(functions)?.text()?, main].concat())?;
    let start = Instant::now();
    let status = Command::new("lli-22").arg("-O2").arg(file.path()).status()?;
    Ok(Run { time: start.elapsed(), result: status.code().unwrap_or(-1).into() })
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn print_table() -> Result<()> {
    let mut options = dagr::Options::default();
    options.threads = std::num::NonZero::new(1);
    let jit = dagr::Jit::new(&options);
    options.optimize_ir = Some(false);
    let plain_jit = dagr::Jit::new(&options);
    let mut cranelift = Cranelift::new()?;
    println!("| Module | dagr | Without its optimizer | Cranelift | `lli -O2` |\n|---|--:|--:|--:|--:|");
    for (count, size, rounds) in [(1, 20, 2001), (1, 1000, 101), (500, 100, 5)] {
        let mut dagr_times = Vec::new();
        let mut plain_times = Vec::new();
        let mut cranelift_times = Vec::new();
        let mut lli_times = Vec::new();
        for round in 0..rounds {
            let functions: Vec<_> = (0..count).map(|number| steps(size, round * count + number)).collect();
            // The second finds the caches warm, so they take turns at being first.
            let (by_dagr, by_plain) = if round % 2 == 0 {
                let first = with_dagr(&jit, &functions)?;
                (first, with_dagr(&plain_jit, &functions)?)
            } else {
                let first = with_dagr(&plain_jit, &functions)?;
                (with_dagr(&jit, &functions)?, first)
            };
            ensure!(by_plain.result == by_dagr.result, "they give different results");
            dagr_times.push(by_dagr.time);
            plain_times.push(by_plain.time);
            let by_cranelift = cranelift.run(&functions)?;
            ensure!(by_cranelift.result == by_dagr.result, "they give different results");
            cranelift_times.push(by_cranelift.time);
            if round < LLI_ROUNDS {
                let by_lli = with_lli(&functions)?;
                ensure!(by_lli.result == by_dagr.result & 0xff, "they give different results");
                lli_times.push(by_lli.time);
            }
        }
        let [own, plain, other, lli] = [dagr_times, plain_times, cranelift_times, lli_times].map(median);
        println!("| {count} × {size} instructions | {own:.1?} | {plain:.1?} | {other:.1?} | {lli:.1?} |");
    }
    Ok(())
}
