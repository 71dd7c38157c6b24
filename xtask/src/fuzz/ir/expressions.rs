//! Random expressions, whose operands are first made safe for their operations.

use super::types::{Lane, Type, Value};
use super::{Writer, list};

impl Writer<'_> {
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.rng.u8(..16) {
            0 | 1 => {
                let other = self.any_type();
                let value = self.expression(other, depth);
                self.convert(value, ty)
            }
            2 | 3 => {
                let has_scalar_condition = ty.lanes.is_none() || self.one_in(4);
                let condition = self.condition(if has_scalar_condition { None } else { ty.lanes }, depth);
                let (a, b) = self.operands(ty, depth);
                self.select(&condition, &a, &b)
            }
            4 if !ty.is_float() => {
                let condition = self.condition(ty.lanes, depth);
                self.resize(condition, ty)
            }
            5..8 if ty.lanes.is_some() => {
                let (a, b) = self.operands(ty, depth);
                self.shuffle(&a, &b, ty)
            }
            8 if ty.lanes.is_some() => {
                let vector = self.expression(ty, depth);
                let lane = self.expression(ty.scalar(), depth);
                let index = self.lane_index(ty);
                self.value(ty, format!("insertelement {vector}, {lane}, {index}"))
            }
            _ => {
                let (a, b) = self.operands(ty, depth);
                if ty.is_float() { self.float_operation(a, b) } else { self.integer_operation(a, b) }
            }
        }
    }

    fn operands(&mut self, ty: Type, depth: u32) -> (Value, Value) {
        let a = self.expression(ty, depth);
        let depth = self.rng.u32(..=depth);
        match self.rng.u8(..16) {
            0 => (a.clone(), a),
            1 => (self.constant(ty), a),
            2..7 => (a, self.constant(ty)),
            _ => (a, self.expression(ty, depth)),
        }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        if self.one_in(5) {
            return self.load(ty);
        }
        if !self.records.is_empty() && self.one_in(6) {
            let field = self.load_field();
            return self.convert(field, ty);
        }
        let must_match = !self.one_in(5) && self.variables.iter().any(|variable| variable.ty == ty);
        let choices: Vec<_> =
            self.variables.iter().filter(|variable| !must_match || variable.ty == ty).cloned().collect();
        let value = match self.counter.clone() {
            Some(counter) if self.one_in(4) => counter,
            _ => {
                let variable = self.pick(&choices);
                self.read(&variable)
            }
        };
        self.convert(value, ty)
    }

    pub(super) fn condition(&mut self, lanes: Option<u32>, depth: u32) -> Value {
        let truths = Type { lane: Lane::Int(1), lanes };
        if depth > 0 && self.one_in(5) {
            let (a, b) = (self.condition(lanes, depth - 1), self.condition(lanes, depth - 1));
            return match self.word("and or xor select") {
                "select" => self.select(&a, &b, &truths.splat(0)),
                operation => self.binary(operation, &a, &b),
            };
        }
        let own = self.any_type();
        let reshaped = Type { lanes, ..own };
        let can_reshape = reshaped.fits_memory() && (lanes.is_none() || reshaped.lane.bits() <= 128);
        let ty = if can_reshape && !self.one_in(8) { reshaped } else { own };
        let (a, b) = self.operands(ty, depth);
        let result = match self.rng.u8(..8) {
            0 if ty.is_float() => {
                // The low two bits are for the two kinds of NaN, which go together.
                let numbers = self.rng.u32(..256) << 2;
                let nans = if self.rng.u32(..2) == 0 { 0 } else { 0b11 };
                let classes = numbers | nans;
                self.intrinsic(ty.of_ints(1), "is.fpclass", &[&a, &Type::int(32).splat(classes.into())])
            }
            _ if ty.is_float() => {
                let predicate = self.word("oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno");
                self.compare(predicate, &a, &b)
            }
            0 => {
                let (_, overflows) = self.overflowing(&a, &b);
                overflows
            }
            1 => {
                let common = self.binary("and", &a, &b);
                let predicate = self.word("eq ne");
                self.compare(predicate, &common, &ty.splat(0))
            }
            _ => {
                let predicate = self.word("eq ne ult ule ugt uge slt sle sgt sge");
                self.compare(predicate, &a, &b)
            }
        };
        self.convert(result, truths)
    }

    fn integer_operation(&mut self, a: Value, b: Value) -> Value {
        let ty = a.ty;
        let bits = a.ty.lane.bits();
        let no = Type::int(1).splat(0);
        match self.rng.u8(..20) {
            0..4 => {
                let amount = self.shift_amount(&b);
                match self.word("shl shl shl lshr lshr lshr ashr ashr ashr ushl.sat sshl.sat") {
                    name if name.ends_with("sat") => self.intrinsic(ty, name, &[&a, &amount]),
                    name => self.binary(name, &a, &amount),
                }
            }
            4 if bits > 1 => {
                let name = self.word("udiv sdiv urem srem");
                let divisor = self.divisor(&b);
                self.binary(name, &a, &divisor)
            }
            5 | 6 => {
                let name = self.word("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat");
                self.intrinsic(ty, name, &[&a, &b])
            }
            7 => match self.word("abs ctlz cttz ctpop bitreverse bswap scmp ucmp freeze") {
                name @ ("abs" | "ctlz" | "cttz") => self.intrinsic(ty, name, &[&a, &no]),
                name @ ("scmp" | "ucmp") if bits > 1 => self.intrinsic(ty, name, &[&a, &b]),
                name @ ("ctpop" | "bitreverse") => self.intrinsic(ty, name, &[&a]),
                "bswap" if bits.is_multiple_of(16) => self.intrinsic(ty, "bswap", &[&a]),
                _ => self.value(ty, format!("freeze {a}")),
            },
            8 => {
                let name = self.word("fshl fshr");
                let (other, amount) = self.operands(ty, 0);
                let low = if self.one_in(2) { &a } else { &other };
                self.intrinsic(ty, name, &[&a, low, &amount])
            }
            9 => {
                let (result, overflows) = self.overflowing(&a, &b);
                self.select(&overflows, &b, &result)
            }
            // The high half of a wider result, as vectorizers and big numbers have it.
            10 if bits <= 64 => {
                let wide = ty.of_ints(2 * bits);
                let extension = self.word("zext sext");
                let a = self.cast(extension, a, wide);
                let b = self.cast(extension, b, wide);
                let name = self.word("mul mul add sub");
                let whole = self.binary(name, &a, &b);
                let amount = self.pick(&[1, bits - 1, bits, bits]);
                let high = self.binary("lshr", &whole, &wide.splat(amount.into()));
                self.cast("trunc", high, ty)
            }
            _ => {
                let name = self.word("add add sub mul and or xor");
                self.binary(name, &a, &b)
            }
        }
    }

    fn shift_amount(&mut self, any: &Value) -> Value {
        let ty = any.ty;
        let bits = any.ty.lane.bits();
        match self.rng.u8(..6) {
            0 => ty.constant(|| self.rng.u32(..bits).into()),
            1..4 => ty.splat(self.rng.u32(..bits).into()),
            _ if bits.is_power_of_two() => self.binary("and", any, &ty.splat((bits - 1).into())),
            _ => self.binary("urem", any, &ty.splat(bits.into())),
        }
    }

    /// Gives a value that is neither zero nor minus one.
    fn divisor(&mut self, any: &Value) -> Value {
        let ty = any.ty;
        let bits = any.ty.lane.bits().min(128);
        if self.one_in(2) {
            let number = dagr_prove::interesting(self.rng, bits);
            return ty.splat(if number == 0 || number.trailing_ones() >= bits { 1 } else { number });
        }
        let next = self.binary("add", any, &ty.splat(1));
        let is_unsafe = self.compare("ule", &next, &ty.splat(1));
        self.select(&is_unsafe, &ty.splat(1), any)
    }

    /// Returns the result of an operation that reports overflow, and whether it overflows.
    fn overflowing(&mut self, a: &Value, b: &Value) -> (Value, Value) {
        let name = self.word("sadd uadd ssub usub smul umul");
        let truths = a.ty.of_ints(1);
        let ty = format!("{{ {}, {truths} }}", a.ty);
        let pair = self.name(format!("call {ty} @llvm.{name}.with.overflow({a}, {b})"));
        (
            self.value(a.ty, format!("extractvalue {ty} {pair}, 0")),
            self.value(truths, format!("extractvalue {ty} {pair}, 1")),
        )
    }

    fn float_operation(&mut self, a: Value, b: Value) -> Value {
        let ty = a.ty;
        let bits = a.ty.lane.bits();
        // llc takes the C library's functions on `long double` for those on 128 bits.
        let has_library = bits < 128;
        match self.rng.u8(..14) {
            0 => self.value(ty, format!("fneg {a}")),
            1 => self.intrinsic(ty, "fabs", &[&a]),
            2 => {
                let sign = self.canonicalize_nans(b);
                self.intrinsic(ty, "copysign", &[&a, &sign])
            }
            3 if has_library => {
                let name = self.word("sqrt floor ceil trunc rint nearbyint round roundeven");
                self.intrinsic(ty, name, &[&a])
            }
            // Which zero these give is open, and so is what a signalling NaN does.
            4 if has_library => {
                let [a, b] = [a, b].map(|operand| self.replace_nans(operand, u128::MAX));
                let name = self.word("minnum maxnum minimumnum maximumnum");
                let result = self.intrinsic(ty, name, &[&a, &b]);
                self.binary("fadd", &result, &ty.splat(0))
            }
            5 if has_library => {
                let name = self.word("minimum maximum");
                self.intrinsic(ty, name, &[&a, &b])
            }
            6 if has_library && bits > 16 => {
                let addend = self.leaf(ty);
                self.intrinsic(ty, "fma", &[&a, &b, &addend])
            }
            7 => {
                let predicate = self.word("olt ogt ole oge ult ugt");
                let condition = self.compare(predicate, &a, &b);
                self.select(&condition, &a, &b)
            }
            8 if has_library && self.one_in(4) => self.binary("frem", &a, &b),
            _ => {
                let name = self.word("fadd fadd fsub fsub fmul fdiv");
                self.binary(name, &a, &b)
            }
        }
    }

    pub(super) fn binary(&mut self, name: &str, a: &Value, b: &Value) -> Value {
        self.value(a.ty, format!("{name} {a}, {}", b.name))
    }

    pub(super) fn compare(&mut self, predicate: &str, a: &Value, b: &Value) -> Value {
        let kind = if a.ty.is_float() { "fcmp" } else { "icmp" };
        self.value(a.ty.of_ints(1), format!("{kind} {predicate} {a}, {}", b.name))
    }

    pub(super) fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.value(a.ty, format!("select {condition}, {a}, {b}"))
    }

    /// Calls an intrinsic. LLVM's parser declares it, and adds the types to its name.
    pub(super) fn intrinsic(&mut self, ty: Type, name: &str, args: &[&Value]) -> Value {
        self.value(ty, format!("call {ty} @llvm.{name}({})", list(args)))
    }
}
