//! A generator of random programs in IR, which have no undefined behaviour and write the same bytes on every target
//! that has the same data layout.
//!
//! Variables are allocas, so a statement needs no other, and the reducer may take out any. Each is one line.

mod arrays;
mod control;
mod conversions;
mod expressions;
mod helpers;
mod memory;
mod objects;
mod statements;
mod structured;
mod types;

use std::fmt::{Display, Write};

use fastrand::Rng;

use self::structured::LoopLabels;
use self::types::{Lane, Type, Value};
use super::build::Subject;

/// How the names of the functions that llc compiles start. They only move values about, since any fault of llc's in
/// them would look like one of dagr's.
pub const PEER: &str = "peer";
const FUNCTIONS: usize = 9;
/// A function calls only those of a lower rank, which bounds the time that it takes.
const RANKS: usize = 3;
/// An access starts in the first half, and is no longer than that.
const MEMORY_BYTES: u32 = 256;
/// A variable index is less than this.
const INDEX_LIMIT: u32 = 8;
const NOISE_BYTES: u32 = 4096;
/// Results are stored here in turn. There is room for one more after the end.
const TRACE_BYTES: u32 = 4096;

/// As clang says it. On 32-bit PowerPC, it decides how code finds its data.
const PIC_LEVEL: &str = "!llvm.module.flags = !{!0} !0 = !{i32 8, !\"PIC Level\", i32 2}\n";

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
    /// Each parameter with its attribute. A pointer to memory comes before them.
    params: Vec<(Type, &'static str)>,
    pointer_attribute: &'static str,
    results: Vec<Type>,
    /// llc and dagr pass its types alike.
    is_plain: bool,
    rank: usize,
    subject: Subject,
}

impl Signature {
    fn result_type(&self) -> String {
        match &self.results[..] {
            [] => "void".into(),
            [only] => only.to_string(),
            all => format!("{{ {} }}", list(all)),
        }
    }

    /// The signature with names for its parameters, as in a definition, or with arguments, as in a call.
    fn with_arguments(&self, pointer: &str, args: impl IntoIterator<Item = String>) -> String {
        let args = self.params.iter().zip(args).map(|((ty, attribute), name)| format!("{ty} {attribute} {name}"));
        let all = [format!("ptr {} {pointer}", self.pointer_attribute)].into_iter().chain(args);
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
    /// The few types that the function works with, so that its values meet.
    palette: Vec<Type>,
    /// The name of each is the address of its alloca.
    variables: Vec<Value>,
    /// The induction variable of the counted loop that is being written.
    counter: Option<Value>,
    blocks: usize,
    names: usize,
    /// Where in the trace the next observed value goes.
    trace_offset: u32,
    has_computed_jumps: bool,
    /// Where in the text more allocas can be put.
    entry_position: usize,
    /// The addresses of the function's aggregates.
    records: Vec<String>,
    /// How many structured statements the current one is in, and the innermost loop among them.
    nesting: u32,
    enclosing_loop: Option<LoopLabels>,
}

pub fn program(rng: &mut Rng, subject: Subject) -> String {
    let mut text = String::from(PIC_LEVEL);
    let noise = types::string(&types::noise(rng, NOISE_BYTES));
    text += &format!(
        "@noise = constant [{NOISE_BYTES} x i8] {noise}, align 32\n\
         @memory = global [{MEMORY_BYTES} x i8] zeroinitializer, align 32\n\
         @scratch = global i16 0\n\
         @trace = global [{} x i8] zeroinitializer\n\
         declare ptr @write(i32, ptr, ptr){THROWER}",
        2 * TRACE_BYTES
    );
    if subject == Subject::Optimizer {
        text += &helpers::definitions(rng);
    }
    // A 32-bit target's libgcc has nothing for wider lanes, so only such a program can be compared there.
    let has_narrow_lanes = subject == Subject::CodeGenerator && rng.u8(..3) == 0;
    let mut signatures: Vec<Signature> = Vec::new();
    for index in 0..FUNCTIONS {
        let (signature, palette) = signature(rng, subject, has_narrow_lanes, index, &signatures);
        Writer::new(rng, &mut text, &signature, &signatures, palette).function();
        signatures.push(signature);
    }
    let main = Signature { name: "main".into(), rank: RANKS, ..signatures[0].clone() };
    Writer::new(rng, &mut text, &main, &signatures, Vec::new()).main();
    text
}

fn signature(
    rng: &mut Rng,
    subject: Subject,
    has_narrow_lanes: bool,
    index: usize,
    earlier: &[Signature],
) -> (Signature, Vec<Type>) {
    let is_peer = subject == Subject::CodeGenerator && (index == 1 || index == FUNCTIONS / 2);
    let is_plain = is_peer || rng.u8(..3) == 0;
    let has_only_scalars = subject == Subject::Optimizer && rng.u8(..4) != 0;
    let mut palette = if has_only_scalars { Type::scalar_palette(rng) } else { Type::palette(rng, is_plain) };
    if has_narrow_lanes {
        for ty in &mut palette {
            ty.lane = ty.lane.narrowed();
        }
    }
    let any_type = |rng: &mut Rng| palette[rng.usize(..palette.len())];
    let max_params = [3, 8, 24][rng.usize(..3)];
    let mut params = Vec::new();
    for _ in 0..rng.usize(..=max_params) {
        let ty = any_type(rng);
        params.push((ty, extension_attribute(rng, ty, is_plain)));
    }
    let max_results = if is_plain { 2 } else { 6 };
    let result_count = [0, 1, 1, 1, 2, 2, max_results][rng.usize(..7)];
    let mut results: Vec<_> = (0..result_count).map(|_| any_type(rng)).collect();
    // Equal results allow tail calls.
    if let Some(other) = earlier.get(rng.usize(..=2 * index))
        && (other.is_plain || !is_plain)
    {
        results.clone_from(&other.results);
    }
    let convention = if rng.u8(..4) == 0 { "fastcc" } else { "" };
    let pointer_attribute = if convention.is_empty() && rng.u8(..4) == 0 { "byval([32 x i64]) align 8" } else { "" };
    let name = format!("{}{index}", if is_peer { PEER } else { "f" });
    let rank = index * RANKS / FUNCTIONS;
    (Signature { name, convention, params, pointer_attribute, results, is_plain, rank, subject }, palette)
}

fn extension_attribute(rng: &mut Rng, ty: Type, is_plain: bool) -> &'static str {
    let Type { lane: Lane::Int(bits @ ..=32), lanes: None } = ty else { return "" };
    // On PowerPC llc takes an `i1` to be zero-extended, whatever its attribute.
    let choices: &[_] = if bits == 1 && is_plain { &["", "zeroext"] } else { &["", "zeroext", "signext"] };
    choices[rng.usize(..choices.len())]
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
        let can_call = |callee: &&Signature| callee.rank < signature.rank && (callee.is_plain || !is_peer);
        let trace_offset = rng.u32(..TRACE_BYTES);
        let has_computed_jumps = rng.u8(..6) == 0;
        Self {
            rng,
            text,
            signature,
            callees: earlier.iter().filter(can_call).collect(),
            palette,
            variables: Vec::new(),
            counter: None,
            blocks: 0,
            names: 0,
            trace_offset,
            has_computed_jumps,
            entry_position: 0,
            records: Vec::new(),
            nesting: 0,
            enclosing_loop: None,
        }
    }

    fn function(&mut self) {
        let attribute =
            self.word("optsize minsize \"frame-pointer\"=\"all\" nounwind nounwind nounwind nounwind nounwind");
        let header = self.signature.with_arguments("%shared", (0..).map(|index| format!("%p{index}")));
        let is_small = self.is_peer() || self.is_for_optimizer() && self.rng.bool();
        let (linkage, inlining) =
            if self.is_for_optimizer() { helpers::linkage_and_inlining(self.rng, is_small) } else { ("", "noinline") };
        self.put(format!(
            "\ndefine {linkage} {header} {inlining} {attribute} personality ptr @__gcc_personality_v0 {{"
        ));
        self.entry_position = self.text.len();
        self.allocate_variables();
        self.initialize_variables();
        self.blocks = if is_small { 1 } else { self.pick(&[1, 2, 4, 8, 16]) };
        let max_statements = if is_small { 4 } else { 2 + 48 / self.blocks };
        for block in 0..self.blocks {
            self.put(format!("\n  br label %b{block} b{block}:"));
            for _ in 0..self.rng.usize(1..=max_statements) {
                self.statement(block);
            }
        }
        self.put(format!("\n  br label %b{0} b{0}:", self.blocks));
        self.epilogue();
    }

    /// The first variables are for the results, and the next for the parameters.
    fn allocate_variables(&mut self) {
        let signature = self.signature;
        self.put("\n  %fuel = alloca i8");
        let align = self.pick(&[32, 32, 64]);
        self.put(format!("%local = alloca [{MEMORY_BYTES} x i8], align {align}"));
        let max_others = if self.is_peer() { 3 } else { self.pick(&[3, 8, 40]) };
        let others: Vec<_> = (0..self.rng.usize(1..=max_others)).map(|_| self.any_type()).collect();
        let params = signature.params.iter().map(|&(ty, _)| ty);
        for ty in signature.results.iter().copied().chain(params).chain(others) {
            let address = self.fresh("%x");
            self.put(format!("\n  {address} = alloca {ty} store {ty} zeroinitializer, ptr {address}"));
            self.variables.push(Value { ty, name: address });
        }
        if self.is_for_optimizer() {
            self.put("\n  %checksum = alloca i64 store i64 0, ptr %checksum %invariant = load i64, ptr %shared");
            self.allocate_records();
        }
    }

    fn initialize_variables(&mut self) {
        let signature = self.signature;
        let fuel = self.rng.u8(2..10);
        self.put(format!("\n  store i8 {fuel}, ptr %fuel"));
        self.fill("%local");
        let params = signature.results.len()..signature.results.len() + signature.params.len();
        for (index, variable) in self.variables.clone().into_iter().enumerate() {
            self.line();
            let value = if params.contains(&index) {
                Value { ty: variable.ty, name: format!("%p{}", index - params.start) }
            } else {
                self.load(variable.ty)
            };
            self.put(format!("store {value}, ptr {}", variable.name));
            if signature.is_plain {
                self.observe(&value);
            }
        }
    }

    fn epilogue(&mut self) {
        if self.is_for_optimizer() {
            self.observe_some_records();
            self.line();
            let checksum = self.value(Type::int(64), "load i64, ptr %checksum");
            self.observe(&checksum);
        }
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
        let ty = self.signature.result_type();
        let count = self.signature.results.len();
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
        if self.is_for_optimizer() {
            // The others may be left with a single caller, or with none.
            self.callees.retain(|callee| callee.rank == RANKS - 1 || self.rng.bool());
        }
        for callee in self.callees.repeat(3) {
            self.line();
            self.fill("@memory");
            let args = callee.params.iter().map(|&(ty, _)| self.constant(ty).name).collect();
            for result in self.call(callee, "@memory", args) {
                self.observe(&result);
            }
            for (name, bytes) in [("@trace", 2 * TRACE_BYTES), ("@memory", MEMORY_BYTES)] {
                // A pointer is passed as a `size_t` is, whatever their size.
                self.name(format!("call ptr @write(i32 1, ptr {name}, ptr inttoptr (i32 {bytes} to ptr))"));
            }
        }
        self.put("\n  ret i32 0\n}\n");
    }

    /// Initializes a block of memory from a random place in the noise.
    fn fill(&mut self, memory: &str) {
        let offset = 8 * self.rng.u32(..(NOISE_BYTES - MEMORY_BYTES) / 8);
        let source = format!("getelementptr (i8, ptr @noise, i64 {offset})");
        self.put(format!("call void @llvm.memcpy(ptr {memory}, ptr {source}, i64 {MEMORY_BYTES}, i1 false)"));
    }

    fn is_peer(&self) -> bool {
        self.signature.name.starts_with(PEER)
    }

    fn is_for_optimizer(&self) -> bool {
        self.signature.subject == Subject::Optimizer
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

    /// Writes an instruction, and returns the name of its result.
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

    /// Picks one of the words. One that is repeated is more likely.
    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(words.split_whitespace()))
    }

    fn any_type(&mut self) -> Type {
        self.palette[self.rng.usize(..self.palette.len())]
    }
}
