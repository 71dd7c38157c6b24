//! The small functions that the optimizer's programs call. Each has several versions, with random attributes that are
//! true of it, so that some calls are inlined, some are known by their attributes, and some are opaque.

use fastrand::Rng;

use super::objects::{RECORD_BYTES, STATICS};
use super::types::{Type, Value};
use super::{Writer, types};

const VERSIONS: u32 = 3;

/// In a template, `NAME` is the function's name and `ATTRIBUTES` its random attributes. `{|text|}` is there or not,
/// `OP` is an operation on integers, and `NUMBER` a constant.
const TEMPLATES: [(&str, &str); 10] = [
    // It reads and writes in turn, so it matters whether its result overlaps its input.
    (
        "produce",
        "void NAME(ptr sret([3 x i64]) {|noalias|} {|writable dead_on_unwind|} {|captures(none)|} align 8 %out,
            ptr {|readonly captures(none)|} %in, i64 %seed) ATTRIBUTES {|memory(argmem: readwrite)|} {|nounwind willreturn|} {
          %out1 = getelementptr i64, ptr %out, i64 1  %out2 = getelementptr i64, ptr %out, i64 2
          %in1 = getelementptr i64, ptr %in, i64 1  %in2 = getelementptr i64, ptr %in, i64 2
          store i64 %seed, ptr %out1  %a = load i64, ptr %in1  %b = OP i64 %a, NUMBER  store i64 %b, ptr %out
          %c = load i64, ptr %in  %d = load i64, ptr %in2  %e = xor i64 %c, %d  store i64 %e, ptr %out2  ret void }",
    ),
    (
        "consume",
        "i64 NAME(ptr {|noalias readonly captures(none)|} align 8 %in, ptr {|captures(none)|} %other) ATTRIBUTES
            {|memory(argmem: readwrite)|} {
          %other1 = getelementptr i64, ptr %other, i64 1  store i64 NUMBER, ptr %other1
          %words = load <3 x i64>, ptr %in, align 8  %sum = call i64 @llvm.vector.reduce.add(<3 x i64> %words)
          ret i64 %sum }",
    ),
    (
        "consume_by_value",
        "i64 NAME(ptr byval([3 x i64]) align 8 %in, ptr %other) ATTRIBUTES {
          %in1 = getelementptr i64, ptr %in, i64 1  store i64 NUMBER, ptr %other  {|store i64 NUMBER, ptr %in1|}
          %a = load i64, ptr %in  %b = load i64, ptr %in1  %sum = add i64 %a, %b  ret i64 %sum }",
    ),
    (
        "scramble",
        "void NAME(ptr {|noalias|} {|captures(none)|} %p) ATTRIBUTES {|memory(argmem: readwrite)|} {|nounwind willreturn|} {
          %q = getelementptr i64, ptr %p, i64 2  %a = load i64, ptr %p  %b = load i64, ptr %q
          %c = OP i64 %a, %b  store i64 %c, ptr %p  {|store i64 %a, ptr %q|}  ret void }",
    ),
    ("keep", "void NAME(ptr %p) ATTRIBUTES { store ptr %p, ptr @kept  ret void }"),
    (
        "read_kept",
        "i64 NAME() ATTRIBUTES {|memory(read)|} {|nounwind willreturn|} {
          %p = load ptr, ptr @kept  %words = load <3 x i64>, ptr %p, align 8
          %sum = call i64 @llvm.vector.reduce.xor(<3 x i64> %words)  ret i64 %sum }",
    ),
    // Its last call needs its frame.
    (
        "lend",
        "i64 NAME(i64 %x) ATTRIBUTES {
          %own = alloca i64  store i64 %x, ptr %own  store ptr %own, ptr @kept
          %result = call i64 @fill_stack_and_read_kept()  ret i64 %result }",
    ),
    // Its first store is seen only if it throws.
    (
        "may_throw",
        "void NAME(ptr {|noalias|} %p, i1 %should) ATTRIBUTES personality ptr @__gcc_personality_v0 {
          store i64 NUMBER, ptr %p  {|br label %try unused:|}  call void @throw_if(i1 %should)  br label %done
          try: invoke void @throw_if(i1 %should) to label %done unwind label %pad
          pad: %exception = landingpad { ptr, i32 } cleanup  store i8 1, ptr %p  resume { ptr, i32 } %exception
          done: store i64 NUMBER, ptr %p  ret void }",
    ),
    (
        "recurse",
        "i64 NAME(i64 %n, i64 %a, ptr %p) ATTRIBUTES {
          %own = alloca i64  store i64 %a, ptr %own  %seen = load i64, ptr %p  %m = sub i64 %n, 1  %b = OP i64 %a, %seen
          switch i64 %n, label %deeper [ i64 0, label %return  {|i64 2, label %other|} ]
          deeper: %x = call i64 NAME(i64 %m, i64 %b, ptr %p)  %y = OP i64 %x, %a  br label %return
          other: {|br label %escapes unused:|}  %z = call i64 NAME(i64 %m, i64 %n, ptr %p)  %w = OP i64 %b, %z  ret i64 %w
          escapes: %v = call i64 NAME(i64 %m, i64 NUMBER, ptr %own)  ret i64 %v
          return: %result = phi i64 [ %b, %0 ], [ %y, %deeper ]  ret i64 %result }",
    ),
    // Its result is like Rust's `Option`, which its caller tests again.
    (
        "checked",
        "{ i1, i64 } NAME(i64 %a, i64 %b) ATTRIBUTES {|memory(none) nounwind willreturn|} {
          %is_less = icmp ult i64 %a, %b  br i1 %is_less, label %none, label %some
          some: %difference = sub nuw i64 %a, %b  br label %return
          none: br label %return
          return: %tag = phi i1 [ true, %some ], [ false, %none ]  %value = phi i64 [ %difference, %some ], [ undef, %none ]
          %half = insertvalue { i1, i64 } poison, i1 %tag, 0  %pair = insertvalue { i1, i64 } %half, i64 %value, 1
          ret { i1, i64 } %pair }",
    ),
];

/// These are known only by their attributes.
const OPAQUE: &str = "\
define weak i64 @inspect(ptr readonly captures(none) %p) memory(argmem: read) nounwind willreturn {
  %words = load <3 x i64>, ptr %p, align 8  %sum = call i64 @llvm.vector.reduce.add(<3 x i64> %words)  ret i64 %sum }
define weak i64 @fill_stack_and_read_kept() {
  %scratch = alloca [64 x i8]  call void @llvm.memset(ptr %scratch, i8 0, i64 64, i1 true)
  %p = load ptr, ptr @kept  %result = load volatile i64, ptr %p  ret i64 %result }
@kept = internal global ptr null
@pointer_to_static = global ptr @static0
";

/// The helpers, and the variables that they and the statements use.
pub fn definitions(rng: &mut Rng) -> String {
    let mut text = String::from(OPAQUE);
    for index in 0..STATICS {
        let bytes = types::string(&types::noise(rng, RECORD_BYTES));
        text += &format!("@static{index} = internal global [{RECORD_BYTES} x i8] {bytes}, align 8\n");
    }
    for (name, template) in TEMPLATES {
        for version in 0..VERSIONS {
            let (linkage, attribute) = linkage_and_inlining(rng, true);
            let definition = template.replace("NAME", &format!("@{name}{version}")).replace("ATTRIBUTES", attribute);
            // The reducer takes out only the lines that are indented.
            let words: Vec<_> = definition.split_whitespace().collect();
            text += &format!("define {linkage} {}\n", fill_in(rng, &words.join(" ")));
        }
    }
    text
}

/// Nothing may be assumed of a `weak` function but what its attributes say.
pub fn linkage_and_inlining(rng: &mut Rng, is_small: bool) -> (&'static str, &'static str) {
    let linkages = ["internal", "internal", "internal", "", "linkonce_odr", "weak"];
    let attributes = ["", "", "inlinehint", "noinline", "noinline", if is_small { "alwaysinline" } else { "" }];
    (linkages[rng.usize(..linkages.len())], attributes[rng.usize(..attributes.len())])
}

fn fill_in(rng: &mut Rng, template: &str) -> String {
    let mut text = String::from(template);
    while let Some((before, rest)) = text.split_once("{|") {
        let (optional, after) = rest.split_once("|}").expect("it is closed");
        text = format!("{before}{}{after}", if rng.u8(..3) == 0 { "" } else { optional });
    }
    while text.contains("OP") || text.contains("NUMBER") {
        let operations = ["add", "add", "mul", "xor", "sub", "or", "and"];
        text = text.replacen("OP", operations[rng.usize(..operations.len())], 1);
        text = text.replacen("NUMBER", &rng.i64(..).to_string(), 1);
    }
    text
}

impl Writer<'_> {
    /// Some version of a helper.
    pub(super) fn helper(&mut self, name: &str) -> String {
        format!("@{name}{}", self.rng.u32(..VERSIONS))
    }

    pub(super) fn call_helper(&mut self) {
        let word = Type::int(64);
        let a = self.expression(word, 0);
        let b = self.expression(word, 1);
        match self.rng.u8(..4) {
            0 => {
                let depth = self.binary("and", &b, &word.splat(7));
                let place = self.place(8);
                let helper = self.helper("recurse");
                let result = self.value(word, format!("call i64 {helper}({depth}, {a}, ptr {place})"));
                self.accumulate(result);
            }
            1 => {
                let [pad, exit] = self.labels();
                let place = self.place(8);
                let should = self.condition(None, 0);
                let helper = self.helper("may_throw");
                self.put(format!("invoke void {helper}(ptr {place}, {should}) to label %{exit} unwind label %{pad}"));
                self.put(format!("{pad}: landingpad {{ ptr, i32 }} cleanup br label %{exit} {exit}:"));
                let left = self.value(word, format!("load i64, ptr {place}"));
                self.accumulate(left);
            }
            2 => {
                let helper = self.helper("lend");
                let result = self.value(word, format!("call i64 {helper}({a})"));
                self.accumulate(result);
            }
            _ => {
                let helper = self.helper("checked");
                let pair = self.name(format!("call {{ i1, i64 }} {helper}({a}, {b})"));
                let is_some = self.value(Type::int(1), format!("extractvalue {{ i1, i64 }} {pair}, 0"));
                let value = Value { ty: word, name: self.name(format!("extractvalue {{ i1, i64 }} {pair}, 1")) };
                self.only_if(&is_some, |writer| writer.accumulate(value));
            }
        }
    }
}
