//! Abacus: a language of integers, in which each line is compiled to machine code and run. Try `cargo run -p abacus`.
//!
//! ```text
//! > fn gcd(a, b) if b == 0 { a } else { gcd(b, a % b) }
//! > n = 1; while n < 4 { print(gcd(n, 6)); n = n + 1 }
//! ```
//!
//! A function is compiled at its first call. It may call one that is defined later, and may be defined again.

#![expect(unsafe_code, reason = "it calls the code that it makes")]

mod generate;
mod syntax;

use std::ffi::c_void;
use std::io::{self, IsTerminal};
use std::panic;

use dagr::Jit;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

extern "C-unwind" fn print(number: i64) -> i64 {
    println!("{number}");
    number
}

/// Unwinds through the compiled code, and back to the prompt.
fn fail(message: String) -> ! {
    panic::resume_unwind(Box::new(message))
}

extern "C-unwind" fn divide(a: i64, b: i64) -> i64 {
    a.checked_div(b).unwrap_or_else(|| fail("the division has no result".into()))
}

extern "C-unwind" fn remainder(a: i64, b: i64) -> i64 {
    a - divide(a, b) * b
}

fn compile(jit: &Jit, symbol: &str, function: &syntax::Function) -> Result<dagr::Loaded> {
    // SAFETY: the module has no constructors, and nothing runs while one is dropped.
    Ok(unsafe { jit.add(&generate::module(jit, symbol, function)?) }?)
}

/// The JIT keeps each function. An expression is freed once it has run.
fn enter(line: &str, jit: &Jit) -> Result<()> {
    let function = syntax::parse(line)?;
    if let Some(name) = &function.name {
        let symbol = generate::symbol(name, function.params.len());
        jit.define_lazily(&symbol.clone(), move |jit| compile(jit, &symbol, &function).map(drop))?;
        // SAFETY: no compiled code is running.
        unsafe { jit.free_replaced() };
        return Ok(());
    }
    let loaded = compile(jit, "line", &function)?;
    // SAFETY: that is its signature, and the language cannot touch memory.
    let run = *unsafe { loaded.function::<extern "C-unwind" fn() -> i64>("line") }?;
    let value = panic::catch_unwind(|| run()).map_err(|failure| *failure.downcast::<String>().unwrap_or_default())?;
    println!("= {value}");
    Ok(())
}

fn prompt() {
    if io::stdin().is_terminal() {
        eprint!("> ");
    }
}

fn main() -> Result<()> {
    let jit = Jit::default();
    jit.on_unbound_call(|error| fail(error.to_string()));
    jit.define("print/1", print as *const c_void);
    jit.define("//2", divide as *const c_void);
    jit.define("%/2", remainder as *const c_void);
    prompt();
    for line in io::stdin().lines() {
        let line = line?;
        if !line.trim().is_empty()
            && let Err(error) = enter(&line, &jit)
        {
            println!("error: {error}");
        }
        prompt();
    }
    Ok(())
}
