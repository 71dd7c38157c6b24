//! Times the code that dagr and Cranelift make of loops with memory and calls.

use std::time::{Duration, Instant};
use std::{mem, ops};

use anyhow::{Result, ensure};
use dagr::build::Binary;

use crate::language::Expression::{Number, Variable};
use crate::language::Statement::{If, Set, Store, While};
use crate::language::{self, Entry, Expression, Function, Statement};
use crate::latency::Cranelift;

const ELEMENTS: usize = 1 << 16;
const ROUNDS: usize = 15;

// The variables. The first two are parameters.
const N: usize = 1;
const M: usize = 2;
const I: usize = 3;
const J: usize = 4;
const K: usize = 5;
const SUM: usize = 6;

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl ops::$name for Expression {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::Binary(Binary::$op, Box::new([self, other]))
            }
        }
    )*};
}
operators!(Add add Add, Mul mul Mul, BitAnd bitand And);

fn element(index: Expression) -> Expression {
    Expression::Element(index.into())
}

fn call(function: usize, a: Expression, b: Expression) -> Expression {
    Expression::Call(function, Box::new([a, b]))
}

fn add_to_sum(term: Expression) -> Statement {
    Set(SUM, Variable(SUM) + term)
}

/// Counts a variable from zero up to `N`.
fn count(variable: usize, mut body: Vec<Statement>) -> Vec<Statement> {
    body.push(Set(variable, Variable(variable) + Number(1)));
    vec![Set(variable, Number(0)), While([Variable(variable), Variable(N)], body)]
}

/// Each has its name, and the argument for its first function.
fn kernels() -> [(&'static str, i64, Vec<Function>); 4] {
    let cell = |row, column, matrix: i64| Variable(row) * Variable(N) + Variable(column) + Number(matrix * 20_000);
    let mut product = count(K, vec![add_to_sum(element(cell(I, K, 0)) * element(cell(K, J, 1)))]);
    product.push(Store(cell(I, J, 2), Variable(SUM)));
    let bucket = || element(Variable(J)) & Number(255);
    let histogram = count(J, vec![Store(bucket(), element(bucket()) + Number(1))]);
    let larger = (vec![If([Variable(N), Variable(M)], vec![Set(N, Variable(M))])], Variable(N));
    let maxima = count(J, vec![add_to_sum(call(1, element(Variable(I)), element(Variable(J))))]);
    let smaller = |by: i64| call(0, Variable(N) + Number(-by), Number(0));
    let fibonacci = vec![If([Number(1), Variable(N)], vec![Set(N, smaller(1) + smaller(2))])];
    [
        ("A product of matrices", 140, vec![(count(I, count(J, product)), Variable(SUM))]),
        ("A histogram", 1500, vec![(count(I, histogram), element(Number(7)))]),
        ("Calls of a small function", 1500, vec![(count(I, maxima), Variable(SUM)), larger]),
        ("Recursion", 30, vec![(fibonacci, Variable(N))]),
    ]
}

fn run(entry: Entry, argument: i64) -> (Duration, i64) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut array = Vec::from_iter((0..ELEMENTS).map(|_| random.i64(0..1000)));
    let start = Instant::now();
    let result = entry(array.as_mut_ptr(), argument, 0);
    (start.elapsed(), result)
}

pub fn print_table() -> Result<()> {
    println!("| Code | dagr | Without its optimizer | Cranelift |\n|---|--:|--:|--:|");
    for (name, argument, program) in kernels() {
        let module = language::build(&program)?;
        let mut cranelift = Cranelift::new()?;
        let with_dagr = |optimize_ir| {
            let mut options = dagr::Options::default();
            options.optimize_ir = optimize_ir;
            // SAFETY: it has no constructors.
            unsafe { dagr::Jit::new(&options).add(&module) }
        };
        let [optimized, plain] = [with_dagr(None)?, with_dagr(Some(false))?];
        let other = language::compile_with_cranelift(&program, &mut cranelift)?;
        // SAFETY: they have this type, and keep within the array.
        let entries =
            unsafe { [*optimized.function("f0")?, *plain.function("f0")?, mem::transmute::<*const u8, Entry>(other)] };
        let mut best = [Duration::MAX; 3];
        for _ in 0..ROUNDS {
            let runs = entries.map(|entry| run(entry, argument));
            ensure!(runs.iter().all(|&(_, result)| result == runs[0].1), "they give different results");
            best = [0, 1, 2].map(|index| best[index].min(runs[index].0));
        }
        println!("| {name} | {:.2?} | {:.2?} | {:.2?} |", best[0], best[1], best[2]);
    }
    Ok(())
}
