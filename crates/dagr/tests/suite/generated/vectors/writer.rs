//! Writes the instructions of a template, for one shape of vector.

use std::fmt::Display;

use dagr_prove::interesting;
use fastrand::Rng;

use super::shape::{Shape, bits_of, draw_shuffle_mask, is_float};
use crate::generated::code::Code;

/// The operands are this far apart in the buffer, which is also the size of the largest.
pub const OPERAND_BYTES: usize = 64;

pub struct Writer<'a> {
    pub rng: &'a mut Rng,
    pub code: Code,
}

impl Writer<'_> {
    /// Loads an operand, at random as volatile or not, and as aligned or not.
    pub fn load_operand(&mut self, shape: Shape, offset: usize) -> String {
        let address = self.code.address(offset);
        let volatile = if self.rng.bool() { "volatile " } else { "" };
        let align = if self.rng.u8(..2) == 0 { 1 } else { 16 };
        self.code.value(format!("load {volatile}{}, ptr {address}, align {align}", shape.name()))
    }

    /// The compiler may change which NaN a lane is, so every NaN is replaced by one number.
    pub fn store_result(&mut self, shape: Shape, mut value: String) {
        if is_float(shape.lane) {
            value = self.apply("fcmp uno $T $a, $a; select $M $1, $T $(7.0), $T $a", shape, [&value, ""]);
        }
        self.code.output(&shape.name(), &value, 0);
    }

    /// Writes a template, and returns the result of its last instruction.
    pub fn apply(&mut self, template: &str, shape: Shape, operands: [&str; 2]) -> String {
        let mut results: Vec<String> = Vec::new();
        for line in self.fill_placeholders(template, shape, operands).split("; ") {
            let mut line = line.to_owned();
            for (number, result) in (1..).zip(&results) {
                line = line.replace(&format!("${number}"), result);
            }
            if let Some(call) = line.strip_prefix("call ") {
                line = self.declare_intrinsic(call);
            }
            if line.starts_with("call void") || line.starts_with("store") {
                self.code.line(line);
                results.push(String::new());
            } else {
                results.push(self.code.value(line));
            }
        }
        results.pop().expect("a template has an instruction")
    }

    /// Takes `TYPE @name(ARGS)`, declares the intrinsic of that name, and returns the instruction that calls it.
    fn declare_intrinsic(&mut self, call: &str) -> String {
        let (head, args) = call.split_once('(').expect("a call has arguments");
        let mut types = Vec::new();
        for arg in args.split(", ") {
            let end_of_type = if arg.starts_with('<') { '>' } else { ' ' };
            types.extend(arg.split_inclusive(end_of_type).next());
        }
        // The suffix only has to keep apart the declarations for different types.
        let argument_suffix = types.concat().replace(['<', '>', ' '], "");
        let result_type = head.split('@').next().unwrap_or_default();
        let result_suffix = result_type.replace(|letter: char| !letter.is_alphanumeric(), "");
        let callee = format!("{}.v{argument_suffix}.{result_suffix}0", head.replace('@', "@llvm."));
        self.code.declarations.insert(format!("declare {callee}({})\n", types.join(", ")));
        format!("call {callee}({args}")
    }

    /// Fills in all but the results of earlier instructions. A name is replaced before any that is a prefix of it.
    fn fill_placeholders(&mut self, template: &str, shape: Shape, [a, b]: [&str; 2]) -> String {
        let lane = shape.lane;
        let bits = bits_of(lane);
        let lanes = || 0..shape.count;
        let mut text = template.to_owned();
        text = text.replace("$c", &vector(lane, lanes().map(|_| interesting(self.rng, bits))));
        text = text.replace("$ns", &vector(lane, lanes().map(|_| self.rng.u128(..u128::from(bits)))));
        text = text.replace("$bits", &vector("i1", lanes().map(|_| self.rng.u128(..2))));
        let divisor = |rng: &mut Rng| if rng.bool() { rng.u128(1..70) } else { interesting(rng, bits).max(1) };
        text = text.replace("$d", &vector(lane, lanes().map(|_| divisor(self.rng))));
        text = text.replace("$f", &self.rng.u32(..1024).to_string());
        while text.contains("$S") {
            let mask = vector("i32", draw_shuffle_mask(self.rng, shape.count));
            text = text.replacen("$S", &format!("{} {mask}", shape.with_lane("i32")), 1);
        }
        if text.contains("$w") {
            text = text.replace("$w", &self.code.input(&shape.with_lane("i8"), OPERAND_BYTES));
        }
        if text.contains("$j") {
            let word = self.code.input("i32", OPERAND_BYTES);
            text = text.replace("$j", &self.code.value(format!("urem i32 {word}, {}", shape.count)));
        }
        let splat = |number: u128| format!("splat ({lane} {number})");
        let doubled = format!("i{}", 2 * bits);
        let integer = format!("i{bits}");
        let replacements = [
            ("WIDTH+2", (bits + 2).to_string()),
            ("WIDTH-1", (bits - 1).to_string()),
            ("WIDTH", bits.to_string()),
            ("LEAST", (-1i128 << (bits - 1)).to_string()),
            ("GREATEST", ((1u128 << (bits - 1)) - 1).to_string()),
            ("ONES", ((1u128 << bits) - 1).to_string()),
            ("$X(", format!("splat (i{} ", bits + 1)),
            ("$X", shape.with_lane(&format!("i{}", bits + 1))),
            ("$D(", format!("splat ({doubled} ")),
            ("$Q(", "splat (i64 ".into()),
            ("$D", shape.with_lane(&doubled)),
            ("$Q", shape.with_lane("i64")),
            ("$E", doubled),
            ("$I", shape.with_lane(&integer)),
            ("$J", integer),
            ("$O", "{ $T, $M }".into()),
            ("$k", splat(interesting(self.rng, bits).max(2))),
            ("$n", splat(self.rng.u128(..u128::from(bits)))),
            ("$m", splat((bits - 1).into())),
            ("$h", splat((bits / 2).into())),
            ("$one", splat(1)),
            ("$a", a.to_owned()),
            ("$b", b.to_owned()),
            ("$i", self.rng.u32(..shape.count).to_string()),
            ("$true", "splat (i1 true)".into()),
            ("$(", format!("splat ({lane} ")),
            ("$T", shape.name()),
            ("$L", lane.into()),
            ("$M", shape.with_lane("i1")),
            ("$W", shape.with_lane("i8")),
            ("$P", shape.with_lane("ptr")),
            ("$B", format!("i{}", shape.count)),
            ("$Z", shape.with_lane("i32") + " zeroinitializer"),
        ];
        for (placeholder, replacement) in replacements {
            text = text.replace(placeholder, &replacement);
        }
        text
    }
}

/// A constant vector.
fn vector(lane: &str, values: impl IntoIterator<Item = impl Display>) -> String {
    let lanes: Vec<_> = values.into_iter().map(|value| format!("{lane} {value}")).collect();
    format!("<{}>", lanes.join(", "))
}
