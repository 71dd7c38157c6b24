//! A function for each case of each rule, written from its pattern, with constants that satisfy its guard.

use dagr_describe::{Case, FLAGS, Model, NodePattern, Pattern, Ty};
use dagr_formula::{Facet, evaluate, mask, signed};
use dagr_prove::interesting;
use fastrand::Rng;

use super::{Checks, Code, Target, noise, put};

/// Variables are 16 bytes apart from the start of the buffer. The result, and then what addresses point at, follow.
const RESULT: usize = 80;
const MEMORY: usize = 96;
const RUNS: usize = 10;
const ALL_FEATURES: &str = r#""target-features"="+popcnt,+lzcnt,+bmi,+bmi2,+movbe,+fma""#;

/// A constant's value, or what a variable is made to be known as.
#[derive(Clone, Copy, Default)]
struct Choice {
    zeros: u128,
    ones: u128,
    signs: u32,
}

pub fn generate(rng: &mut Rng, target: &Target) -> Checks {
    let model = &*target.model;
    let (mut checks, host_has_all) =
        (Checks::default(), is_x86_feature_detected!("fma") && is_x86_feature_detected!("bmi2"));
    for case in model.rules.iter().flat_map(|rule| &rule.cases).filter(|case| !case.ty.is_vector()) {
        let Some((choices, demanded)) = (0..5000).find_map(|attempt| choose(rng, model, case, attempt)) else {
            continue;
        };
        let mut writer =
            Writer { model, code: Code::default(), case, choices, values: vec![None; case.variables.len()] };
        let Some(result) = writer.pattern(&case.pattern, false) else { continue };
        writer.consume(&result, demanded, rng.bool());
        let needs_features = case.features(model) != 0;
        writer.code.attributes = if needs_features { ALL_FEATURES } else { "" };
        let input = |_| {
            let (mut buffer, mut last) = (noise(rng), 0);
            for (index, variable) in case.variables.iter().enumerate().take(RESULT / 16) {
                // Equal and neighbouring values are where comparisons go wrong.
                let near = [last, writer.choices[rng.usize(..case.variables.len())].ones][rng.usize(..2)];
                last = if rng.u8(..3) == 0 {
                    near.wrapping_add(rng.u128(..3)).wrapping_sub(1)
                } else {
                    interesting(rng, variable.ty.bits())
                };
                put(&mut buffer, 16 * index, last, variable.ty.bits());
            }
            buffer
        };
        let inputs: Vec<_> = (0..if host_has_all || !needs_features { RUNS } else { 0 }).map(input).collect();
        let runs = writer.code.interpret(inputs);
        checks.add(&case.name, writer.code, &runs);
    }
    checks
}

/// At first nothing is known of variables and every bit is demanded, since that is enough for most guards.
fn choose(rng: &mut Rng, model: &Model, case: &Case, attempt: u32) -> Option<(Vec<Choice>, u128)> {
    let mut choice = |variable: &dagr_describe::Variable| {
        let (bits, value) = (variable.ty.bits(), interesting(rng, variable.ty.bits()));
        match rng.u8(..5) {
            _ if variable.is_constant => Choice { zeros: !value & mask(bits), ones: value, signs: 1 },
            _ if attempt < 1000 || !matches!(variable.ty, Ty::Int(8..)) => Choice { signs: 1, ..Choice::default() },
            0 | 1 => Choice { zeros: value & !1, ones: 0, signs: 1 },
            2 => Choice { zeros: 0, ones: value & mask(bits - 1), signs: 1 },
            _ => Choice { zeros: 0, ones: 0, signs: rng.u32(1..bits) },
        }
    };
    let choices: Vec<_> = case.variables.iter().map(&mut choice).collect();
    let is_masked = attempt >= 3000 && matches!(case.ty, Ty::Int(8..));
    let demanded = if is_masked { interesting(rng, case.ty.bits()) | 1 } else { u128::MAX };
    let mut inputs = |variable: u32, facet| match facet {
        Facet::Demanded => demanded,
        Facet::Zeros => choices[variable as usize].zeros,
        Facet::Signs => choices[variable as usize].signs.into(),
        _ => choices[variable as usize].ones,
    };
    let mut shifts_fit = true;
    for pattern in case.pattern.subpatterns() {
        if let Pattern::Node(NodePattern { form, args, .. }) = pattern
            && matches!(&model.node_of(*form).name[..], "shl" | "lshr" | "ashr")
            && let Pattern::Node(NodePattern { binds: Some(amount), args, .. }) = &args[1]
        {
            shifts_fit &= !args.is_empty()
                || (1..model.forms[*form].result.bits().into()).contains(&choices[*amount as usize].ones);
        }
    }
    (shifts_fit && evaluate(model.terms().table(), case.guard, &mut inputs) != 0).then_some((choices, demanded))
}

fn spell(ty: Ty) -> String {
    match ty {
        Ty::Float(32) => "float".into(),
        Ty::Float(_) => "double".into(),
        _ => ty.to_string(),
    }
}

fn literal(ty: Ty, bits: u128) -> String {
    match ty {
        Ty::Float(width) => format!("bitcast (i{width} {} to {})", signed(bits, width), spell(ty)),
        _ => signed(bits, ty.bits()).to_string(),
    }
}

struct Writer<'a> {
    code: Code,
    model: &'a Model,
    case: &'a Case,
    choices: Vec<Choice>,
    values: Vec<Option<String>>,
}

impl Writer<'_> {
    /// `None` for a pattern that IR cannot say directly.
    fn pattern(&mut self, pattern: &Pattern, is_address: bool) -> Option<String> {
        let node = match *pattern {
            Pattern::Variable(variable) => return self.variable(variable as usize, is_address),
            Pattern::Node(ref node) if !is_address => node,
            Pattern::Node(_) => return None,
        };
        let (form, declared) = (&self.model.forms[node.form], self.model.node_of(node.form));
        let value = if declared.name == "const" {
            literal(form.result, node.literal.map(u128::from).or(node.binds.map(|it| self.choices[it as usize].ones))?)
        } else {
            let touches_memory =
                declared.has("loads") || declared.name.contains("store") || declared.name == "ordered_load";
            let args = node
                .args
                .iter()
                .enumerate()
                .map(|(index, arg)| self.pattern(arg, touches_memory && index + 1 == node.args.len()));
            let args = args.collect::<Option<Vec<_>>>()?;
            self.node(node, &args)?
        };
        node.binds.into_iter().for_each(|variable| self.values[variable as usize] = Some(value.clone()));
        Some(value)
    }

    fn variable(&mut self, index: usize, is_address: bool) -> Option<String> {
        let (ty, choice, code) = (self.case.variables[index].ty, self.choices[index], &mut self.code);
        if self.values[index].is_none() && !ty.is_vector() && index < RESULT / 16 {
            let mut value = match ty {
                _ if is_address => code.address(MEMORY + 12 * index),
                Ty::Int(1) => {
                    let byte = code.input("i8", 16 * index);
                    code.value(format!("trunc i8 {byte} to i1"))
                }
                _ => code.input(&spell(ty), 16 * index),
            };
            for (op, operand, neutral) in
                [("and", !choice.zeros, u128::MAX), ("or", choice.ones, 0), ("ashr", (choice.signs - 1).into(), 0)]
            {
                if operand != neutral && !is_address {
                    value = code.value(format!("{op} {ty} {value}, {}", literal(ty, operand)));
                    // With one user, it might be rewritten away.
                    code.output(&spell(ty), &value, 16 * index);
                }
            }
            self.values[index] = Some(value);
        }
        self.values[index].clone()
    }

    fn node(&mut self, node: &NodePattern, args: &[String]) -> Option<String> {
        let (form, name, code) =
            (&self.model.forms[node.form], &self.model.node_of(node.form).name[..], &mut self.code);
        let flags = String::from_iter(
            FLAGS.iter().enumerate().filter(|(bit, _)| node.flags >> bit & 1 != 0).map(|it| format!(" {}", it.1)),
        );
        let ([to, from], [a, b, c]) = (
            [form.key.ty, form.key.from].map(spell),
            [0, 1, 2].map(|index| args.get(index).map_or("", String::as_str)),
        );
        let typed: Vec<_> = args.iter().map(|arg| (&from[..], &arg[..])).collect();
        let volatile = if name.starts_with("ordered") { "volatile " } else { "" };
        Some(match name {
            _ if form.types().any(Ty::is_vector) => return None,
            "add" | "sub" | "mul" | "udiv" | "urem" | "sdiv" | "srem" | "and" | "or" | "xor" | "shl" | "lshr"
            | "ashr" | "fadd" | "fsub" | "fmul" | "fdiv" => code.value(format!("{name}{flags} {to} {a}, {b}")),
            "eq" | "ne" | "ult" | "ule" | "ugt" | "uge" | "slt" | "sle" | "sgt" | "sge" => {
                code.value(format!("icmp {name} {from} {a}, {b}"))
            }
            "feq" | "flt" | "fle" => code.value(format!("fcmp{flags} o{} {from} {a}, {b}", &name[1..])),
            "fne" => code.value(format!("fcmp{flags} une {from} {a}, {b}")),
            "fone" | "ford" | "fult" | "fule" | "fueq" | "funo" => {
                code.value(format!("fcmp{flags} {} {from} {a}, {b}", &name[1..]))
            }
            "zext" | "sext" | "trunc" | "bitcast" | "fptosi" | "fptoui" | "sitofp" | "uitofp" | "fpext" | "fptrunc" => {
                code.value(format!("{name}{flags} {from} {a} to {to}"))
            }
            "select" => code.value(format!("select i1 {a}, {to} {b}, {to} {c}")),
            "freeze" | "fneg" => code.value(format!("{name} {to} {a}")),
            "smin" | "smax" | "umin" | "umax" | "ctpop" | "bswap" | "bitreverse" | "fshl" | "fshr" | "fabs"
            | "copysign" | "floor" | "ceil" | "roundeven" | "round" | "rint" | "nearbyint" | "fma" => {
                code.intrinsic(&to, name, &typed)
            }
            "fsqrt" | "ftrunc" => code.intrinsic(&to, &name[1..], &typed),
            "rotl" | "rotr" => code.intrinsic(&to, &name.replace("rot", "fsh"), &[typed[0], typed[0], typed[1]]),
            "abs" | "ctlz" | "cttz" => code.intrinsic(&to, name, &[typed[0], ("i1", "false")]),
            "ctlz_nonzero" | "cttz_nonzero" => code.intrinsic(&to, &name[..4], &[typed[0], ("i1", "true")]),
            _ if let Some(operation) = name.strip_suffix("_overflow") => {
                let pair = code.intrinsic(&format!("{{ {from}, i1 }}"), &format!("{operation}.with.overflow"), &typed);
                code.value(format!("extractvalue {{ {from}, i1 }} {pair}, 1"))
            }
            "umulhi" | "smulhi" => {
                let (bits, extend) = (form.result.bits(), if name == "umulhi" { "zext" } else { "sext" });
                let [a, b] = [a, b].map(|factor| code.value(format!("{extend} {to} {factor} to i128")));
                let product = code.value(format!("mul i128 {a}, {b}"));
                let high = code.value(format!("lshr i128 {product}, {bits}"));
                code.value(format!("trunc i128 {high} to {to}"))
            }
            "load" | "ordered_load" => code.value(format!("load {volatile}{to}, ptr {a}, align 1")),
            "zextload" | "sextload" => {
                let narrow = code.value(format!("load {from}, ptr {a}, align 1"));
                code.value(format!("{} {from} {narrow} to {to}", &name[..4]))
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

    fn consume(&mut self, result: &str, demanded: u128, branches: bool) {
        let (ty, code) = (self.case.ty, &mut self.code);
        let seen = match ty {
            Ty::Void => return,
            Ty::Int(1) if branches => return branch_on(code, result),
            // Which NaN it is may change, and under `nsz` which zero.
            Ty::Float(_) => {
                let is_loose = matches!(&self.case.pattern, Pattern::Node(root) if root.flags != 0);
                let is_vague =
                    code.value(format!("fcmp {} {} {result}, 0.0", if is_loose { "ueq" } else { "uno" }, spell(ty)));
                code.value(format!("select i1 {is_vague}, {0} 7.0, {0} {result}", spell(ty)))
            }
            _ if demanded == u128::MAX => result.to_owned(),
            _ => {
                // Demanded bits are worked out only in a function that needs a sweep, as one with an odd width does.
                let odd = code.input("i24", RESULT);
                let quotient = code.value(format!("lshr i24 {odd}, 1"));
                code.output("i24", &quotient, RESULT + 8);
                code.value(format!("and {ty} {result}, {}", literal(ty, demanded)))
            }
        };
        code.output(&spell(ty), &seen, RESULT);
    }
}

fn branch_on(code: &mut Code, condition: &str) {
    code.line(format!("br i1 {condition}, label %taken, label %joined\ntaken:"));
    code.output("i32", "12345", RESULT);
    code.line("br label %joined\njoined:");
}
