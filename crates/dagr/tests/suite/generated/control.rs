//! Random functions with loops, branches, memory and calls, and more live values than there are registers.

use fastrand::Rng;

use super::{BUFFER_BYTES, Checks, Code, Target, noise};

const TYPES: [&str; 7] = ["i8", "i16", "i32", "i32", "i64", "i64", "double"];

struct Generator<'a> {
    rng: &'a mut Rng,
    code: Code,
    /// The type and the current value of each.
    variables: Vec<(&'static str, String)>,
    block: String,
}

pub fn generate(rng: &mut Rng, _: &Target) -> Checks {
    let mut checks = Checks::default();
    for _ in 0..150 {
        let count = rng.usize(2..48);
        let mut generator = Generator { rng, code: Code::default(), variables: Vec::new(), block: "entry".into() };
        for index in 0..count {
            let ty = TYPES[generator.rng.usize(..TYPES.len())];
            let bits = generator.code.input("i64", 8 * (index % 19));
            let value = generator.convert("i64", &bits, ty);
            generator.variables.push((ty, value));
        }
        generator.statements(3);
        for (index, (ty, value)) in generator.variables.clone().into_iter().enumerate() {
            let (bits, old) = (generator.convert(ty, &value, "i64"), generator.code.input("i64", 8 * (index % 20)));
            let mixed = generator.code.value(format!("xor i64 {bits}, {old}"));
            generator.code.output("i64", &mixed, 8 * (index % 20));
        }
        let Generator { code, .. } = generator;
        let runs = code.interpret((0..4).map(|_| noise(rng)));
        checks.add("random", code, &runs);
    }
    checks
}

impl Generator<'_> {
    /// Floats stay small whole or half numbers, so that converting one is always defined.
    fn convert(&mut self, from: &str, value: &str, to: &str) -> String {
        let width = |ty: &str| ty[1..].parse::<u32>().unwrap_or(0);
        match (from, to) {
            _ if from == to => value.to_owned(),
            ("double", _) => {
                let whole = self.code.value(format!("fptosi double {value} to i64"));
                self.convert("i64", &whole, to)
            }
            (_, "double") => {
                let small = self.convert(from, value, "i16");
                self.code.value(format!("sitofp i16 {small} to double"))
            }
            _ if width(from) > width(to) => self.code.value(format!("trunc {from} {value} to {to}")),
            _ => self.code.value(format!("{} {from} {value} to {to}", if self.rng.bool() { "zext" } else { "sext" })),
        }
    }

    fn operand(&mut self, ty: &str) -> String {
        if self.rng.u8(..4) == 0 {
            let constant = dagr_prove::interesting(self.rng, 64) as i64;
            return if ty == "double" { format!("{}.0", constant as i8) } else { constant.to_string() };
        }
        let (from, value) = self.variables[self.rng.usize(..self.variables.len())].clone();
        self.convert(from, &value, ty)
    }

    fn condition(&mut self) -> String {
        let ty = TYPES[self.rng.usize(..TYPES.len())];
        let (a, b) = (self.operand(ty), self.operand(ty));
        let (op, predicates) =
            if ty == "double" { ("fcmp", "oeq une olt oge ule") } else { ("icmp", "eq ne ult uge slt sgt sle") };
        let predicate = self.rng.choice(predicates.split(' ').collect::<Vec<_>>()).expect("there are some");
        self.code.value(format!("{op} {predicate} {ty} {a}, {b}"))
    }

    fn expression(&mut self, ty: &str) -> String {
        let (a, b) = (self.operand(ty), self.operand(ty));
        let op = match self.rng.u8(..12) {
            0 => return a,
            1 => {
                let condition = self.condition();
                return self.code.value(format!("select i1 {condition}, {ty} {a}, {ty} {b}"));
            }
            // Without SSE4.1 this is a call.
            choice if ty == "double" => {
                let (half, other) = (
                    self.code.value(format!("fmul double {a}, 0.5")),
                    self.code.value(format!("fmul double {b}, 0.5")),
                );
                let sum = self.code.value(format!("fsub double {half}, {other}"));
                return if choice < 8 { self.code.intrinsic(ty, "floor", &[(ty, &sum)]) } else { sum };
            }
            2 | 3 => {
                let address = self.address();
                return self.code.value(format!("load {ty}, ptr {address}, align 1"));
            }
            4 => ["shl", "lshr", "ashr"][self.rng.usize(..3)],
            5 => ["udiv", "sdiv", "urem", "srem"][self.rng.usize(..4)],
            _ => ["add", "add", "sub", "mul", "and", "or", "xor"][self.rng.usize(..7)],
        };
        let b = match op {
            "shl" | "lshr" | "ashr" => self.code.value(format!("and {ty} {b}, 7")),
            "udiv" | "sdiv" | "urem" | "srem" => {
                let small = self.code.value(format!("and {ty} {b}, 63"));
                self.code.value(format!("add {ty} {small}, 1"))
            }
            _ => b,
        };
        self.code.value(format!("{op} {ty} {a}, {b}"))
    }

    /// Most are close together, so that accesses overlap and stores merge.
    fn address(&mut self) -> String {
        let base = self.code.address(self.rng.usize(..12) << self.rng.usize(..3));
        if self.rng.u8(..3) != 0 {
            return base;
        }
        let index = self.operand("i64");
        let (index, element) =
            (self.code.value(format!("and i64 {index}, {}", BUFFER_BYTES / 8 / 2 - 3)), TYPES[self.rng.usize(..6)]);
        self.code.value(format!("getelementptr {element}, ptr {base}, i64 {index}"))
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(1..10) {
            match self.rng.u8(..10) {
                0 | 1 if depth > 0 => self.diamond(depth - 1),
                2 if depth > 0 => self.counted_loop(depth - 1),
                3 | 4 => {
                    let ty = TYPES[self.rng.usize(..6)];
                    let (value, address) = (self.operand(ty), self.address());
                    self.code.line(format!("store {ty} {value}, ptr {address}, align 1"));
                }
                _ => {
                    let index = self.rng.usize(..self.variables.len());
                    self.variables[index].1 = self.expression(self.variables[index].0);
                }
            }
        }
    }

    fn start(&mut self, block: &str) {
        self.code.text += &format!("{block}:\n");
        self.block = block.to_owned();
    }

    fn diamond(&mut self, depth: u32) {
        let (condition, [then, otherwise, join]) = (self.condition(), [(); 3].map(|()| self.code.fresh("b")));
        let (before, has_else) = ((self.variables.clone(), self.block.clone()), self.rng.bool());
        self.code
            .line(format!("br i1 {condition}, label %{then}, label %{}", if has_else { &otherwise } else { &join }));
        let [left, right] = [Some(then), has_else.then_some(otherwise)].map(|arm| {
            let Some(arm) = arm else { return before.clone() };
            self.variables.clone_from(&before.0);
            self.start(&arm);
            self.statements(depth);
            self.code.line(format!("br label %{join}"));
            (self.variables.clone(), self.block.clone())
        });
        self.start(&join);
        for (index, ((ty, a), (_, b))) in left.0.iter().zip(&right.0).enumerate() {
            self.variables[index].1 = if a == b {
                a.clone()
            } else {
                self.code.value(format!("phi {ty} [{a}, %{}], [{b}, %{}]", left.1, right.1))
            };
        }
    }

    fn counted_loop(&mut self, depth: u32) {
        let ([header, exit], counter) = ([(); 2].map(|()| self.code.fresh("b")), self.code.fresh("%count"));
        let (initial, entry) = (self.variables.clone(), self.block.clone());
        self.code.line(format!("br label %{header}"));
        self.start(&header);
        let (phis_at, carried) = (
            self.code.text.len(),
            initial.iter().map(|(ty, _)| (*ty, self.code.fresh("%carried"))).collect::<Vec<_>>(),
        );
        self.variables.clone_from(&carried);
        self.statements(depth);
        let next = self.code.value(format!("add i32 {counter}, 1"));
        let goes_on = self.code.value(format!("icmp ult i32 {next}, {}", self.rng.u8(1..5)));
        self.code.line(format!("br i1 {goes_on}, label %{header}, label %{exit}"));
        let mut phis = format!("  {counter} = phi i32 [0, %{entry}], [{next}, %{}]\n", self.block);
        for (((ty, name), (_, first)), (_, last)) in carried.iter().zip(&initial).zip(&self.variables) {
            phis += &format!("  {name} = phi {ty} [{first}, %{entry}], [{last}, %{}]\n", self.block);
        }
        self.code.text.insert_str(phis_at, &phis);
        self.start(&exit);
    }
}
