//! Times adding, throwing through and dropping a module, as the number of live modules grows.

use std::ffi::c_void;
use std::panic;
use std::time::Instant;

use anyhow::{Result, ensure};
use dagr::{Jit, Module};

use crate::latency::median;

const SAMPLES: usize = 1000;

extern "C-unwind" fn fail() {
    panic::resume_unwind(Box::new(()));
}

pub fn print_table() -> Result<()> {
    let jit = Jit::default();
    jit.define("fail", fail as *const c_void);
    let object =
        jit.compile(&Module::read("declare void @fail()  define void @f() { call void @fail()  ret void }")?)?;
    // SAFETY: it has no constructors.
    let add = || unsafe { jit.add_object(&object) };
    let mut random = fastrand::Rng::with_seed(1);
    let mut modules = Vec::new();
    println!("| Live modules | Add an object | Throw through one | Drop one |\n|--:|--:|--:|--:|");
    for count in [1_000, 30_000, 1_000_000] {
        while modules.len() < count {
            modules.push(add()?);
        }
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..SAMPLES {
            let start = Instant::now();
            modules.push(add()?);
            times[0].push(start.elapsed());
            let chosen = modules.swap_remove(random.usize(..modules.len()));
            // SAFETY: it has this type.
            let function = *unsafe { chosen.function::<extern "C-unwind" fn()>("f") }?;
            let start = Instant::now();
            ensure!(panic::catch_unwind(|| function()).is_err(), "it has returned");
            times[1].push(start.elapsed());
            let start = Instant::now();
            drop(chosen);
            times[2].push(start.elapsed());
        }
        let [adding, throwing, dropping] = times.map(median);
        println!("| {count} | {adding:.1?} | {throwing:.1?} | {dropping:.1?} |");
    }
    Ok(())
}
