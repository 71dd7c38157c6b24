//! Random IR with no undefined behaviour, which writes the same bytes on every target.
//!
//! Variables are allocas, so a statement needs no other, and any may be taken out. Each is one line.

mod conversions;
mod expressions;
mod statements;
mod types;

use std::fmt::{Display, Write};

use fastrand::Rng;

use self::types::{Lane, Type, Value};

/// How the names of the functions that llc compiles start. They only move values about, since any fault of llc's in
/// them would look like one of dagr's.
pub const PEER: &str = "peer";
const FUNCTIONS: usize = 9;
/// A function calls only those of a lower rank, which bounds the time that it takes.
const RANKS: usize = 3;
/// An access starts in the first half, and is no longer than that.
const MEMORY_BYTES: u32 = 256;
const NOISE_BYTES: u32 = 4096;
/// Results are stored here in turn. There is room for one more after the end.
const TRACE_BYTES: u32 = 4096;

/// A forced unwinding needs no C++. It runs the first landing pad, which never resumes it.
const THROWER: &str = "
@exception = global [4 x i64] zeroinitializer, align 16
declare i32 @__gcc_personality_v0(...)
declare i32 @_Unwind_ForcedUnwind(ptr, ptr, ptr)
define i32 @never_stop() { ret i32 0 }
define void @throw_if(i1 zeroext %should) noinline { br i1 %should, label %throw, label %return
  throw: call i32 @_Unwind_ForcedUnwind(ptr @exception, ptr @never_stop, ptr null) unreachable  return: ret void }
";

#[derive(Clone)]
struct Signature {
    name: String,
    convention: &'static str,
    /// Each with its attribute. A pointer to memory comes before them.
    params: Vec<(Type, &'static str)>,
    /// That of the pointer.
    passing: &'static str,
    results: Vec<Type>,
    /// llc and dagr pass its types alike.
    is_plain: bool,
    rank: usize,
}

impl Signature {
    fn result_type(&self) -> String {
        match &self.results[..] {
            [] => "void".into(),
            [only] => only.to_string(),
            all => format!("{{ {} }}", list(all)),
        }
    }

    /// As in a definition, or a call.
    fn with(&self, pointer: &str, args: impl IntoIterator<Item = String>) -> String {
        let args = self.params.iter().zip(args).map(|((ty, attribute), name)| format!("{ty} {attribute} {name}"));
        let all = [format!("ptr {} {pointer}", self.passing)].into_iter().chain(args);
        format!("{} {} @{}({})", self.convention, self.result_type(), self.name, list(all))
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Writes one function.
struct Writer<'a> {
    rng: &'a mut Rng,
    text: &'a mut String,
    signature: &'a Signature,
    callees: Vec<&'a Signature>,
    /// The few types that it works with, so that its values meet.
    palette: Vec<Type>,
    /// Each with the address of its alloca.
    variables: Vec<Value>,
    /// That of the counted loop which is being written.
    counter: Option<Value>,
    blocks: usize,
    names: usize,
    traced: u32,
    has_computed_jumps: bool,
}

pub fn program(rng: &mut Rng) -> String {
    let mut text = String::from("target datalayout = \"e-m:e-i64:64-i128:128-n32:64-S128\"\n");
    let noise = String::from_iter(types::noise(rng, NOISE_BYTES).iter().map(|byte| format!("\\{byte:02x}")));
    text += &format!(
        "@noise = constant [{NOISE_BYTES} x i8] c\"{noise}\", align 32\n\
         @memory = global [{MEMORY_BYTES} x i8] zeroinitializer, align 32\n\
         @trace = global [{} x i8] zeroinitializer\n\
         declare i64 @write(i32, ptr, i64){THROWER}",
        2 * TRACE_BYTES
    );
    let mut signatures: Vec<Signature> = Vec::new();
    for index in 0..FUNCTIONS {
        let (signature, palette) = signature(rng, index, &signatures);
        Writer::new(rng, &mut text, &signature, &signatures, palette).function();
        signatures.push(signature);
    }
    let main = Signature { name: "main".into(), rank: RANKS, ..signatures[0].clone() };
    Writer::new(rng, &mut text, &main, &signatures, Vec::new()).main();
    text
}

fn signature(rng: &mut Rng, index: usize, earlier: &[Signature]) -> (Signature, Vec<Type>) {
    let is_peer = index == 1 || index == FUNCTIONS / 2;
    let is_plain = is_peer || rng.u8(..3) == 0;
    let palette = Type::palette(rng, is_plain);
    let any = |rng: &mut Rng| palette[rng.usize(..palette.len())];
    let most = [3, 8, 24][rng.usize(..3)];
    let params = (0..rng.usize(..=most)).map(|_| match any(rng) {
        // On PowerPC llc takes an `i1` to be zero-extended, whatever its attribute.
        ty @ Type { lane: Lane::Int(bits @ ..=32), lanes: None } => {
            (ty, ["", "zeroext", "signext"][rng.usize(..if bits == 1 && is_plain { 2 } else { 3 })])
        }
        ty => (ty, ""),
    });
    let params = params.collect();
    let mut results: Vec<_> =
        (0..[0, 1, 1, 1, 2, 2, if is_plain { 2 } else { 6 }][rng.usize(..7)]).map(|_| any(rng)).collect();
    // Equal results allow tail calls.
    if let Some(other) = earlier.get(rng.usize(..=2 * index)).filter(|other| other.is_plain || !is_plain) {
        results.clone_from(&other.results);
    }
    let convention = if rng.u8(..4) == 0 { "fastcc" } else { "" };
    let passing = if convention.is_empty() && rng.u8(..4) == 0 { "byval([32 x i64]) align 8" } else { "" };
    let name = format!("{}{index}", if is_peer { PEER } else { "f" });
    (Signature { name, convention, params, passing, results, is_plain, rank: index * RANKS / FUNCTIONS }, palette)
}

impl<'a> Writer<'a> {
    fn new(
        rng: &'a mut Rng,
        text: &'a mut String,
        signature: &'a Signature,
        earlier: &'a [Signature],
        palette: Vec<Type>,
    ) -> Self {
        let is_peer = signature.name.starts_with(PEER);
        let callees = earlier.iter().filter(|it| it.rank < signature.rank && (it.is_plain || !is_peer)).collect();
        let (traced, has_computed_jumps) = (rng.u32(..TRACE_BYTES), rng.u8(..6) == 0);
        let (variables, counter) = (Vec::new(), None);
        Self {
            rng,
            text,
            signature,
            callees,
            palette,
            variables,
            counter,
            blocks: 0,
            names: 0,
            traced,
            has_computed_jumps,
        }
    }

    fn function(&mut self) {
        let signature = self.signature;
        let attribute =
            self.word("optsize minsize \"frame-pointer\"=\"all\" nounwind nounwind nounwind nounwind nounwind");
        let header = signature.with("%shared", (0..).map(|index| format!("%p{index}")));
        self.put(format!("\ndefine {header} noinline {attribute} personality ptr @__gcc_personality_v0 {{"));
        self.put("\n  %fuel = alloca i8");
        let align = self.pick(&[32, 32, 64]);
        self.put(format!("%local = alloca [{MEMORY_BYTES} x i8], align {align}"));
        let most = if self.is_peer() { 3 } else { self.pick(&[3, 8, 40]) };
        let others: Vec<_> = (0..self.rng.usize(1..=most)).map(|_| self.any_type()).collect();
        let params = signature.params.iter().map(|param| param.0);
        for ty in signature.results.iter().copied().chain(params).chain(others) {
            let address = self.fresh("%x");
            self.put(format!("\n  {address} = alloca {ty} store {ty} zeroinitializer, ptr {address}"));
            self.variables.push(Value { ty, name: address });
        }
        let fuel = self.rng.u8(2..10);
        self.put(format!("\n  store i8 {fuel}, ptr %fuel"));
        self.fill("%local");
        for (index, variable) in self.variables.clone().into_iter().enumerate() {
            self.line();
            let value = match index.checked_sub(signature.results.len()).filter(|&it| it < signature.params.len()) {
                Some(index) => Value { ty: variable.ty, name: format!("%p{index}") },
                None => self.load(variable.ty),
            };
            self.put(format!("store {value}, ptr {}", variable.name));
            if signature.is_plain {
                self.observe(&value);
            }
        }
        self.blocks = if self.is_peer() { 1 } else { self.pick(&[1, 2, 4, 8, 16]) };
        let statements = if self.is_peer() { 4 } else { 2 + 48 / self.blocks };
        for block in 0..self.blocks {
            self.put(format!("\n  br label %b{block} b{block}:"));
            (0..self.rng.usize(1..=statements)).for_each(|_| self.statement(block));
        }
        self.put(format!("\n  br label %b{0} b{0}:", self.blocks));
        self.epilogue();
    }

    fn epilogue(&mut self) {
        for variable in self.variables.clone() {
            self.line();
            let value = self.read(&variable);
            self.observe(&value);
        }
        self.line();
        let slot = self.slot(MEMORY_BYTES);
        self.put(format!("call void @llvm.memcpy(ptr {slot}, ptr %local, i64 {MEMORY_BYTES}, i1 false)\n "));
        self.give_results();
        self.put("\n}\n");
    }

    fn give_results(&mut self) {
        let (ty, count) = (self.signature.result_type(), self.signature.results.len());
        let mut whole = if count == 0 { String::new() } else { "poison".into() };
        for index in 0..count {
            let value = self.read(&self.variables[index].clone());
            whole =
                if count == 1 { value.name } else { self.name(format!("insertvalue {ty} {whole}, {value}, {index}")) };
        }
        self.put(format!("ret {ty} {whole}"));
    }

    /// Calls each function a few times, and after each writes out the trace and the memory.
    fn main(&mut self) {
        self.put("\ndefine i32 @main() {");
        for callee in self.callees.repeat(3) {
            self.line();
            self.fill("@memory");
            let args = callee.params.iter().map(|param| self.constant(param.0).name).collect();
            self.call(callee, "@memory", args).iter().for_each(|result| self.observe(result));
            for (name, bytes) in [("@trace", 2 * TRACE_BYTES), ("@memory", MEMORY_BYTES)] {
                self.name(format!("call i64 @write(i32 1, ptr {name}, i64 {bytes})"));
            }
        }
        self.put("\n  ret i32 0\n}\n");
    }

    fn fill(&mut self, memory: &str) {
        let offset = 8 * self.rng.u32(..(NOISE_BYTES - MEMORY_BYTES) / 8);
        let source = format!("getelementptr (i8, ptr @noise, i64 {offset})");
        self.put(format!("call void @llvm.memcpy(ptr {memory}, ptr {source}, i64 {MEMORY_BYTES}, i1 false)"));
    }

    fn is_peer(&self) -> bool {
        self.signature.name.starts_with(PEER)
    }

    /// Starts a statement.
    fn line(&mut self) {
        *self.text += "\n    ";
    }

    fn put(&mut self, text: impl Display) {
        write!(self.text, "{text} ").expect("strings grow");
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn name(&mut self, instruction: impl Display) -> String {
        let name = self.fresh("%v");
        self.put(format_args!("{name} = {instruction}"));
        name
    }

    fn value(&mut self, ty: Type, instruction: impl Display) -> Value {
        Value { ty, name: self.name(instruction) }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(words.split_whitespace()))
    }

    fn any_type(&mut self) -> Type {
        self.palette[self.rng.usize(..self.palette.len())]
    }
}
