//! A small builder for the text of one function in LLVM IR.

use std::collections::BTreeSet;
use std::fmt::Display;

#[derive(Default)]
pub struct Code {
    pub body: String,
    /// The declarations of the intrinsics that the function calls.
    pub declarations: BTreeSet<String>,
    pub attributes: &'static str,
    name_count: usize,
}

impl Code {
    pub fn line(&mut self, line: impl Display) {
        self.body += &format!("  {line}\n");
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.name_count += 1;
        format!("{prefix}{}", self.name_count)
    }

    /// Adds an instruction, and returns the name of its result.
    pub fn value(&mut self, instruction: impl Display) -> String {
        let name = self.fresh_name("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    /// Calls an intrinsic that is overloaded on its first argument. Each argument is a type and a value.
    pub fn intrinsic(&mut self, result_type: &str, name: &str, args: &[(&str, &str)]) -> String {
        let types: Vec<_> = args.iter().map(|&(ty, _)| ty).collect();
        let suffix = types[0].replace("float", "f32").replace("double", "f64");
        let callee = format!("{result_type} @llvm.{name}.{suffix}");
        self.declarations.insert(format!("declare {callee}({})\n", types.join(", ")));
        let args: Vec<_> = args.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        self.value(format!("call {callee}({})", args.join(", ")))
    }

    pub fn address(&mut self, offset: usize) -> String {
        self.value(format!("getelementptr i8, ptr %buffer, i64 {offset}"))
    }

    /// Reads from the buffer. The load is volatile, so that nothing is known of the value.
    pub fn input(&mut self, ty: &str, offset: usize) -> String {
        let address = self.address(offset);
        self.value(format!("load volatile {ty}, ptr {address}, align 1"))
    }

    pub fn output(&mut self, ty: &str, value: &str, offset: usize) {
        let address = self.address(offset);
        self.line(format!("store volatile {ty} {value}, ptr {address}, align 1"));
    }

    pub fn definition(&self, name: &str) -> String {
        let Self { attributes, body, .. } = self;
        format!("define internal void @\"{name}\"(ptr %buffer) {attributes} {{\nentry:\n{body}  ret void\n}}\n")
    }
}
