//! Abacus: a language of integers, in which each line is compiled to machine code and run. Try `cargo run -p abacus`.
//!
//! ```text
//! > fn gcd(a, b) if b == 0 { a } else { gcd(b, a % b) }
//! > n = 1; while n < 4 { print(gcd(n, 6)); n = n + 1 }
//! ```

#![expect(unsafe_code, reason = "it calls the code that it makes")]

mod generate;
mod syntax;

use std::ffi::c_void;
use std::io::{self, IsTerminal};
use std::panic;

use dagr::{Jit, Loaded};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

extern "C-unwind" fn print(number: i64) -> i64 {
    println!("{number}");
    number
}

/// A failure unwinds through the compiled code, and back to the prompt.
extern "C-unwind" fn divide(a: i64, b: i64) -> i64 {
    a.checked_div(b).unwrap_or_else(|| panic::resume_unwind(Box::new(())))
}

extern "C-unwind" fn remainder(a: i64, b: i64) -> i64 {
    a - divide(a, b) * b
}

/// A function stays loaded, so that later lines can call it. An expression is freed once it has run.
fn enter(line: &str, jit: &Jit, functions: &mut Vec<Loaded>) -> Result<()> {
    let function = syntax::parse(line)?;
    let symbol = function.name.as_ref().map_or("line".into(), |name| generate::symbol(name, function.params.len()));
    // SAFETY: the module has no constructors, and nothing runs while one is dropped.
    let loaded = unsafe { jit.add(&generate::module(&symbol, &function)?) }?;
    if function.name.is_some() {
        functions.push(loaded);
        return Ok(());
    }
    // SAFETY: that is its signature, and the language cannot touch memory.
    let run = *unsafe { loaded.function::<extern "C-unwind" fn() -> i64>(&symbol) }?;
    println!("= {}", panic::catch_unwind(|| run()).map_err(|_| "the division has no result")?);
    Ok(())
}

fn prompt() {
    if io::stdin().is_terminal() {
        eprint!("> ");
    }
}

fn main() -> Result<()> {
    let jit = Jit::default();
    let mut functions = Vec::new();
    jit.define("print/1", print as *const c_void);
    jit.define("//2", divide as *const c_void);
    jit.define("%/2", remainder as *const c_void);
    prompt();
    for line in io::stdin().lines() {
        let line = line?;
        if !line.trim().is_empty()
            && let Err(error) = enter(&line, &jit, &mut functions)
        {
            println!("error: {error}");
        }
        prompt();
    }
    Ok(())
}
