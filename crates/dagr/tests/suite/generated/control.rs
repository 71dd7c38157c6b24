//! Random functions with loops, branches, memory and calls, and with more live values than there are registers.

use dagr_prove::interesting;
use fastrand::Rng;

use super::checks::{Checks, TestFunction};
use super::code::Code;
use super::oracle::interpret;
use super::pick;
use super::runs::{BUFFER_BYTES, random_buffer};
use crate::targets::Target;

const FUNCTIONS: usize = 150;
const RUNS: usize = 4;
const MAX_NESTING: u32 = 3;
const BUFFER_WORDS: usize = BUFFER_BYTES / 8;

/// A type that is listed twice is twice as likely.
const INTEGER_TYPES: [&str; 6] = ["i8", "i16", "i32", "i32", "i64", "i64"];
const TYPES: [&str; 7] = ["i8", "i16", "i32", "i32", "i64", "i64", "double"];

/// A mask for the index of an address, which keeps every access inside the buffer.
const INDEX_MASK: usize = 7;

pub fn generate(rng: &mut Rng, target: &Target) -> Checks {
    let mut checks = Checks::default();
    for _ in 0..FUNCTIONS {
        let code = Generator { rng, code: Code::default(), variables: Vec::new(), block: "entry".into() }.function();
        let runs = interpret(target, &code, rng, RUNS, random_buffer);
        checks.add("random", TestFunction { code, runs });
    }
    checks
}

/// A variable of the source program, which the generator keeps in SSA form.
#[derive(Clone)]
struct Variable {
    ty: &'static str,
    value: String,
}

/// The state at the end of a block that leads to a join.
#[derive(Clone)]
struct Predecessor {
    block: String,
    variables: Vec<Variable>,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    code: Code,
    variables: Vec<Variable>,
    /// The block that is being written.
    block: String,
}

impl Generator<'_> {
    /// Reads all the variables at the start and mixes them into the buffer at the end, so that they live throughout.
    fn function(mut self) -> Code {
        for index in 0..self.rng.usize(2..48) {
            let ty = pick(self.rng, &TYPES);
            let word = self.code.input("i64", 8 * (index % (BUFFER_WORDS - 1)));
            let value = self.convert("i64", &word, ty);
            self.variables.push(Variable { ty, value });
        }
        self.statements(MAX_NESTING);
        for (index, variable) in self.variables.clone().into_iter().enumerate() {
            let offset = 8 * (index % BUFFER_WORDS);
            let word = self.convert(variable.ty, &variable.value, "i64");
            let old = self.code.input("i64", offset);
            let mixed = self.code.value(format!("xor i64 {word}, {old}"));
            self.code.output("i64", &mixed, offset);
        }
        self.code
    }

    /// Floats are made from small integers and stay small, so that converting one back is always defined.
    fn convert(&mut self, from: &str, value: &str, to: &str) -> String {
        let width = |ty: &str| ty[1..].parse::<u32>().expect("it is an integer type");
        if from == to {
            value.to_owned()
        } else if from == "double" {
            let integer = self.code.value(format!("fptosi double {value} to i64"));
            self.convert("i64", &integer, to)
        } else if to == "double" {
            let small = self.convert(from, value, "i16");
            self.code.value(format!("sitofp i16 {small} to double"))
        } else if width(from) > width(to) {
            self.code.value(format!("trunc {from} {value} to {to}"))
        } else {
            let extension = if self.rng.bool() { "zext" } else { "sext" };
            self.code.value(format!("{extension} {from} {value} to {to}"))
        }
    }

    fn operand(&mut self, ty: &str) -> String {
        if self.rng.u8(..4) == 0 {
            let constant = interesting(self.rng, 64) as i64;
            return if ty == "double" { format!("{}.0", constant as i8) } else { constant.to_string() };
        }
        let variable = self.variables[self.rng.usize(..self.variables.len())].clone();
        self.convert(variable.ty, &variable.value, ty)
    }

    fn condition(&mut self) -> String {
        let ty = pick(self.rng, &TYPES);
        let (a, b) = (self.operand(ty), self.operand(ty));
        let comparison = if ty == "double" {
            format!("fcmp {}", pick(self.rng, &["oeq", "une", "olt", "oge", "ule"]))
        } else {
            format!("icmp {}", pick(self.rng, &["eq", "ne", "ult", "uge", "slt", "sgt", "sle"]))
        };
        self.code.value(format!("{comparison} {ty} {a}, {b}"))
    }

    fn expression(&mut self, ty: &str) -> String {
        let (a, b) = (self.operand(ty), self.operand(ty));
        match self.rng.u8(..12) {
            0 => a,
            1 => {
                let condition = self.condition();
                self.code.value(format!("select i1 {condition}, {ty} {a}, {ty} {b}"))
            }
            kind if ty == "double" => {
                let half_of_a = self.code.value(format!("fmul double {a}, 0.5"));
                let half_of_b = self.code.value(format!("fmul double {b}, 0.5"));
                let difference = self.code.value(format!("fsub double {half_of_a}, {half_of_b}"));
                // On a processor that cannot round, `floor` is a libcall.
                if kind < 8 { self.code.intrinsic(ty, "floor", &[(ty, &difference)]) } else { difference }
            }
            2 | 3 => {
                let address = self.address();
                self.code.value(format!("load {ty}, ptr {address}, align 1"))
            }
            4 => {
                let shift = pick(self.rng, &["shl", "lshr", "ashr"]);
                let amount = self.code.value(format!("and {ty} {b}, 7"));
                self.code.value(format!("{shift} {ty} {a}, {amount}"))
            }
            5 => {
                let division = pick(self.rng, &["udiv", "sdiv", "urem", "srem"]);
                let small = self.code.value(format!("and {ty} {b}, 63"));
                let positive = self.code.value(format!("add {ty} {small}, 1"));
                self.code.value(format!("{division} {ty} {a}, {positive}"))
            }
            _ => {
                let operation = pick(self.rng, &["add", "add", "sub", "mul", "and", "or", "xor"]);
                self.code.value(format!("{operation} {ty} {a}, {b}"))
            }
        }
    }

    /// Most addresses are close together, so that accesses overlap and stores merge.
    fn address(&mut self) -> String {
        let base = self.code.address(self.rng.usize(..12) << self.rng.usize(..3));
        if self.rng.u8(..3) != 0 {
            return base;
        }
        let value = self.operand("i64");
        let index = self.code.value(format!("and i64 {value}, {INDEX_MASK}"));
        let element = pick(self.rng, &INTEGER_TYPES);
        self.code.value(format!("getelementptr {element}, ptr {base}, i64 {index}"))
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(1..10) {
            match self.rng.u8(..10) {
                0 | 1 if depth > 0 => self.if_statement(depth - 1),
                2 if depth > 0 => self.counted_loop(depth - 1),
                3 | 4 => {
                    let ty = pick(self.rng, &INTEGER_TYPES);
                    let value = self.operand(ty);
                    let address = self.address();
                    self.code.line(format!("store {ty} {value}, ptr {address}, align 1"));
                }
                _ => {
                    let index = self.rng.usize(..self.variables.len());
                    self.variables[index].value = self.expression(self.variables[index].ty);
                }
            }
        }
    }

    fn start_block(&mut self, block: &str) {
        self.code.body += &format!("{block}:\n");
        self.block = block.to_owned();
    }

    fn as_predecessor(&self) -> Predecessor {
        Predecessor { block: self.block.clone(), variables: self.variables.clone() }
    }

    fn if_statement(&mut self, depth: u32) {
        let condition = self.condition();
        let then = self.code.fresh_name("b");
        let otherwise = self.code.fresh_name("b");
        let join = self.code.fresh_name("b");
        let has_else = self.rng.bool();
        let if_false = if has_else { &otherwise } else { &join };
        self.code.line(format!("br i1 {condition}, label %{then}, label %{if_false}"));

        let head = self.as_predecessor();
        let left = self.arm(&head, &then, &join, depth);
        let right = if has_else { self.arm(&head, &otherwise, &join, depth) } else { head };
        self.start_block(&join);
        for (index, variable) in self.variables.iter_mut().enumerate() {
            let are_equal = left.variables[index].value == right.variables[index].value;
            variable.value = if are_equal {
                left.variables[index].value.clone()
            } else {
                self.code.value(phi(index, &left, &right))
            };
        }
    }

    fn arm(&mut self, head: &Predecessor, block: &str, join: &str, depth: u32) -> Predecessor {
        self.variables.clone_from(&head.variables);
        self.start_block(block);
        self.statements(depth);
        self.code.line(format!("br label %{join}"));
        self.as_predecessor()
    }

    fn counted_loop(&mut self, depth: u32) {
        let header = self.code.fresh_name("b");
        let exit = self.code.fresh_name("b");
        let counter = self.code.fresh_name("%count");
        let preheader = self.as_predecessor();
        self.code.line(format!("br label %{header}"));

        // The phis need the values at the end of the body, so they are inserted afterwards.
        self.start_block(&header);
        let phis_position = self.code.body.len();
        for variable in &mut self.variables {
            variable.value = self.code.fresh_name("%carried");
        }
        let carried = self.variables.clone();
        self.statements(depth);
        let next = self.code.value(format!("add i32 {counter}, 1"));
        let repeats = self.code.value(format!("icmp ult i32 {next}, {}", self.rng.u8(1..5)));
        self.code.line(format!("br i1 {repeats}, label %{header}, label %{exit}"));

        let latch = self.as_predecessor();
        let mut phis = format!("  {counter} = phi i32 [0, %{}], [{next}, %{}]\n", preheader.block, latch.block);
        for (index, variable) in carried.iter().enumerate() {
            phis += &format!("  {} = {}\n", variable.value, phi(index, &preheader, &latch));
        }
        self.code.body.insert_str(phis_position, &phis);
        self.start_block(&exit);
    }
}

/// The phi for the variable that has this index.
fn phi(index: usize, left: &Predecessor, right: &Predecessor) -> String {
    let incoming = |from: &Predecessor| format!("[{}, %{}]", from.variables[index].value, from.block);
    format!("phi {} {}, {}", left.variables[index].ty, incoming(left), incoming(right))
}
