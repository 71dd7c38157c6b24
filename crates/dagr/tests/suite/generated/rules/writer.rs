//! Writes the pattern of a rule as a function in LLVM IR, from which the builder makes those nodes again.

use dagr_describe::{Case, FLAGS, Model, NodePattern, Pattern, Ty};
use dagr_formula::signed;
use fastrand::Rng;

use super::exemptions::Obstacle;
use super::witness::{ALL_DEMANDED, Witness};
use crate::generated::code::Code;

/// The buffer starts with the variables. The result follows, and then the memory that addresses point at.
pub const VARIABLE_BYTES: usize = 16;
pub const MAX_VARIABLES: usize = 5;
const RESULT: usize = VARIABLE_BYTES * MAX_VARIABLES;
const MEMORY: usize = RESULT + VARIABLE_BYTES;
/// How far apart the addresses in different variables are.
const ADDRESS_STRIDE: usize = 12;

pub fn write_function(rng: &mut Rng, model: &Model, case: &Case, witness: &Witness) -> Result<Code, Obstacle> {
    let mut writer = Writer { model, case, witness, code: Code::default(), values: vec![None; case.variables.len()] };
    let result = writer.pattern(&case.pattern)?;
    writer.use_result(&result, rng.bool());
    Ok(writer.code)
}

fn type_name(ty: Ty) -> String {
    match ty {
        Ty::Float(32) => "float".into(),
        Ty::Float(_) => "double".into(),
        _ => ty.to_string(),
    }
}

fn literal(ty: Ty, bits: u128) -> String {
    match ty {
        Ty::Float(width) => format!("bitcast (i{width} {} to {})", signed(bits, width), type_name(ty)),
        _ => signed(bits, ty.bits()).to_string(),
    }
}

/// The names of a node's flags, each after a space.
fn flag_names(flags: u16) -> String {
    let mut names = String::new();
    for (bit, name) in FLAGS.iter().enumerate() {
        if flags & (1 << bit) != 0 {
            names += &format!(" {name}");
        }
    }
    names
}

struct Writer<'a> {
    model: &'a Model,
    case: &'a Case,
    witness: &'a Witness,
    code: Code,
    /// The IR value of each variable that has been written.
    values: Vec<Option<String>>,
}

impl Writer<'_> {
    fn pattern(&mut self, pattern: &Pattern) -> Result<String, Obstacle> {
        let node = match pattern {
            Pattern::Variable(variable) => return self.variable(*variable as usize),
            Pattern::Node(node) => node,
        };
        let form = &self.model.forms[node.form];
        if form.types().any(Ty::is_vector) {
            return Err(Obstacle::Vector);
        }
        let name = &self.model.node_of(node.form).name;
        let value = match (node.literal, node.binds) {
            (Some(value), _) => literal(form.result, value.into()),
            (None, Some(variable)) if name == "const" => {
                literal(form.result, self.witness.variables[variable as usize].ones)
            }
            _ => {
                let args = self.operands(node)?;
                self.operation(node, &args).ok_or_else(|| Obstacle::Node(name.clone()))?
            }
        };
        if let Some(variable) = node.binds {
            self.values[variable as usize] = Some(value.clone());
        }
        Ok(value)
    }

    /// The last operand of a load or of a store is its address.
    fn operands(&mut self, node: &NodePattern) -> Result<Vec<String>, Obstacle> {
        let declared = self.model.node_of(node.form);
        let accesses_memory =
            declared.has("loads") || declared.name.contains("store") || declared.name == "ordered_load";
        let mut operands = Vec::new();
        for (index, arg) in node.args.iter().enumerate() {
            let is_address = accesses_memory && index + 1 == node.args.len();
            operands.push(if is_address { self.address(arg)? } else { self.pattern(arg)? });
        }
        Ok(operands)
    }

    fn address(&mut self, pattern: &Pattern) -> Result<String, Obstacle> {
        let &Pattern::Variable(variable) = pattern else { return Err(Obstacle::ComputedAddress) };
        let index = variable as usize;
        if index >= MAX_VARIABLES {
            return Err(Obstacle::TooManyVariables);
        }
        Ok(self.values[index].get_or_insert_with(|| self.code.address(MEMORY + ADDRESS_STRIDE * index)).clone())
    }

    /// Reads a variable from the buffer, and gives it the known bits that the witness asks for.
    fn variable(&mut self, index: usize) -> Result<String, Obstacle> {
        if let Some(value) = &self.values[index] {
            return Ok(value.clone());
        }
        if index >= MAX_VARIABLES {
            return Err(Obstacle::TooManyVariables);
        }
        let ty = self.case.variables[index].ty;
        let offset = VARIABLE_BYTES * index;
        let mut value = if ty == Ty::Int(1) {
            let byte = self.code.input("i8", offset);
            self.code.value(format!("trunc i8 {byte} to i1"))
        } else {
            self.code.input(&type_name(ty), offset)
        };
        let known = self.witness.variables[index];
        let steps = [
            (known.zeros != 0, "and", !known.zeros),
            (known.ones != 0, "or", known.ones),
            (known.signs > 1, "ashr", (known.signs - 1).into()),
        ];
        for (is_needed, operation, constant) in steps {
            if is_needed {
                value = self.code.value(format!("{operation} {ty} {value}, {}", literal(ty, constant)));
                // With only one user, it might be combined away.
                self.code.output(&type_name(ty), &value, offset);
            }
        }
        self.values[index] = Some(value.clone());
        Ok(value)
    }

    /// Returns `None` for a node that it knows no IR for, and an empty name for one that has no result.
    fn operation(&mut self, node: &NodePattern, args: &[String]) -> Option<String> {
        let form = &self.model.forms[node.form];
        let name = self.model.node_of(node.form).name.as_str();
        let flags = flag_names(node.flags);
        let (to, from) = (type_name(form.key.ty), type_name(form.key.from));
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or("", String::as_str));
        let typed: Vec<_> = args.iter().map(|arg| (from.as_str(), arg.as_str())).collect();
        let volatile = if name.starts_with("ordered") { "volatile " } else { "" };
        let double_word = 2 * self.model.pointer_bits;
        let code = &mut self.code;
        Some(match name {
            "add" | "sub" | "mul" | "udiv" | "urem" | "sdiv" | "srem" | "and" | "or" | "xor" | "shl" | "lshr"
            | "ashr" | "fadd" | "fsub" | "fmul" | "fdiv" => code.value(format!("{name}{flags} {to} {a}, {b}")),
            "eq" | "ne" | "ult" | "ule" | "ugt" | "uge" | "slt" | "sle" | "sgt" | "sge" => {
                code.value(format!("icmp {name} {from} {a}, {b}"))
            }
            _ if let Some(predicate) = float_predicate(name) => {
                code.value(format!("fcmp{flags} {predicate} {from} {a}, {b}"))
            }
            "zext" | "sext" | "trunc" | "bitcast" | "fptosi" | "fptoui" | "sitofp" | "uitofp" | "fpext" | "fptrunc" => {
                code.value(format!("{name}{flags} {from} {a} to {to}"))
            }
            "both" => code.value(format!("and i1 {a}, {b}")),
            "either" => code.value(format!("or i1 {a}, {b}")),
            "select" => code.value(format!("select i1 {a}, {to} {b}, {to} {c}")),
            "freeze" | "fneg" => code.value(format!("{name} {to} {a}")),
            "smin" | "smax" | "umin" | "umax" | "ctpop" | "bswap" | "bitreverse" | "fshl" | "fshr" | "fabs"
            | "copysign" | "floor" | "ceil" | "roundeven" | "round" | "rint" | "nearbyint" | "fma" => {
                code.intrinsic(&to, name, &typed)
            }
            "fsqrt" => code.intrinsic(&to, "sqrt", &typed),
            "ftrunc" => code.intrinsic(&to, "trunc", &typed),
            "rotl" => code.intrinsic(&to, "fshl", &[typed[0], typed[0], typed[1]]),
            "rotr" => code.intrinsic(&to, "fshr", &[typed[0], typed[0], typed[1]]),
            "abs" | "ctlz" | "cttz" => code.intrinsic(&to, name, &[typed[0], ("i1", "false")]),
            _ if let Some(count) = name.strip_suffix("_nonzero") => {
                code.intrinsic(&to, count, &[typed[0], ("i1", "true")])
            }
            _ if let Some(operation) = name.strip_suffix("_overflow") => {
                let pair_type = format!("{{ {from}, i1 }}");
                let pair = code.intrinsic(&pair_type, &format!("{operation}.with.overflow"), &typed);
                code.value(format!("extractvalue {pair_type} {pair}, 1"))
            }
            "umulhi" => multiply_high(code, "zext", form.result, double_word, [a, b]),
            "smulhi" => multiply_high(code, "sext", form.result, double_word, [a, b]),
            "load" | "ordered_load" => code.value(format!("load {volatile}{to}, ptr {a}, align 1")),
            "zextload" | "sextload" => {
                let narrow = code.value(format!("load {from}, ptr {a}, align 1"));
                code.value(format!("{} {from} {narrow} to {to}", name.trim_end_matches("load")))
            }
            "store" | "ordered_store" | "truncstore" => {
                let value = if to == from { a.to_owned() } else { code.value(format!("trunc {from} {a} to {to}")) };
                code.line(format!("store {volatile}{to} {value}, ptr {b}, align 1"));
                String::new()
            }
            "branch" => {
                branch_on(code, a);
                String::new()
            }
            _ => return None,
        })
    }

    /// Makes the demanded bits of the result show in the buffer. A truth value is stored, or else branched on.
    fn use_result(&mut self, result: &str, branches: bool) {
        let ty = self.case.ty;
        let observed = match ty {
            Ty::Void => return,
            Ty::Int(1) if branches => return branch_on(&mut self.code, result),
            Ty::Float(_) => self.canonicalize_float(result),
            _ if self.witness.demanded == ALL_DEMANDED => result.to_owned(),
            _ => self.mask_undemanded_bits(result),
        };
        self.code.output(&type_name(ty), &observed, RESULT);
    }

    /// A rule may change which NaN a result is, and under `nsz` which zero, so those are replaced by one number.
    fn canonicalize_float(&mut self, result: &str) -> String {
        let ty = type_name(self.case.ty);
        let has_fast_math_flags = matches!(&self.case.pattern, Pattern::Node(root) if root.flags != 0);
        let predicate = if has_fast_math_flags { "ueq" } else { "uno" };
        let may_vary = self.code.value(format!("fcmp {predicate} {ty} {result}, 0.0"));
        self.code.value(format!("select i1 {may_vary}, {ty} 7.0, {ty} {result}"))
    }

    fn mask_undemanded_bits(&mut self, result: &str) -> String {
        let ty = self.case.ty;
        self.code.value(format!("and {ty} {result}, {}", literal(ty, self.witness.demanded)))
    }
}

fn float_predicate(node: &str) -> Option<&str> {
    match node {
        "feq" => Some("oeq"),
        "flt" => Some("olt"),
        "fle" => Some("ole"),
        "fne" => Some("une"),
        "fone" | "ford" | "fult" | "fule" | "fueq" | "funo" => node.strip_prefix('f'),
        _ => None,
    }
}

fn multiply_high(code: &mut Code, extension: &str, ty: Ty, product_bits: u32, factors: [&str; 2]) -> String {
    let [a, b] = factors.map(|factor| code.value(format!("{extension} {ty} {factor} to i{product_bits}")));
    let product = code.value(format!("mul i{product_bits} {a}, {b}"));
    let high = code.value(format!("lshr i{product_bits} {product}, {}", ty.bits()));
    code.value(format!("trunc i{product_bits} {high} to {ty}"))
}

fn branch_on(code: &mut Code, condition: &str) {
    code.line(format!("br i1 {condition}, label %taken, label %joined\ntaken:"));
    code.output("i32", "12345", RESULT);
    code.line("br label %joined\njoined:");
}
