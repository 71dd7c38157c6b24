//! Statements: assignments, accesses that overlap, calls, exceptions, and jumps to anywhere.

use super::types::{Type, Value};
use super::{MEMORY_BYTES, Signature, TRACE_BYTES, Writer};

const INDEX: Type = Type::int(32);
/// A variable index is less than this.
const INDICES: u32 = 8;

/// How a loop's counter runs.
struct Count {
    first: Value,
    /// One step beyond its last value.
    end: Value,
    step: &'static str,
    /// It goes on while this holds of its next value and the end.
    predicate: &'static str,
}

impl Writer<'_> {
    pub(super) fn statement(&mut self, block: usize) {
        self.line();
        match self.rng.u8(..20) {
            0..3 if self.blocks > 1 => self.jump(block),
            3 if self.blocks > 1 => self.switch(block),
            4 if self.blocks > 1 => self.counted_loops(),
            5 | 6 if !self.callees.is_empty() => self.call_statement(),
            12.. if self.is_peer() && !self.callees.is_empty() => self.call_statement(),
            7 if self.one_in(2) => self.copy_or_fill(),
            8 if !self.is_peer() => self.attempt(),
            _ => self.simple_statement(),
        }
    }

    fn simple_statement(&mut self) {
        let variable = self.any_variable();
        let depth = if self.is_peer() { 0 } else { self.rng.u32(..4) };
        let value = self.expression(variable.ty, depth);
        match self.rng.u8(..8) {
            0 | 1 if !self.is_peer() => self.store(value),
            2 => self.observe(&value),
            // Pieces of one value, side by side, which may become one store.
            3 if self.one_in(2) => {
                let (whole, bytes) = (self.convert(value, Type::int(64)), 1 << self.rng.u32(..3));
                let ((base, _), is_swapped) = (self.address(1), self.one_in(2));
                for at in (0..8).step_by(bytes as usize).take(self.rng.usize(2..9)) {
                    let amount = 8 * if is_swapped { 8 - bytes - at } else { at };
                    let shifted = self.binary("lshr", &whole, &whole.ty.splat(amount.into()));
                    let piece = self.cast("trunc", shifted, Type::int(8 * bytes));
                    let address = self.name(format!("getelementptr i8, ptr {base}, i64 {at}"));
                    self.put(format!("store {piece}, ptr {address}, align 1"));
                }
            }
            // What is overwritten unseen would have been computed in vain.
            4 | 5 => {
                let old = self.read(&variable);
                let mixed = self.binary(if old.ty.is_float() { "fsub" } else { "xor" }, &value, &old);
                self.assign(&variable, &mixed);
            }
            _ => self.assign(&variable, &value),
        }
    }

    fn any_variable(&mut self) -> Value {
        self.variables[self.rng.usize(..self.variables.len())].clone()
    }

    pub(super) fn read(&mut self, variable: &Value) -> Value {
        self.value(variable.ty, format!("load {}, ptr {}", variable.ty, variable.name))
    }

    /// A volatile store keeps its variable in memory.
    fn assign(&mut self, variable: &Value, value: &Value) {
        let kind = if self.one_in(40) { "volatile" } else { "" };
        self.put(format!("store {kind} {value}, ptr {}", variable.name));
    }

    /// With its alignment, which is at least what is asked for, up to 8. Most are close together.
    fn address(&mut self, least_align: u32) -> (String, u32) {
        let base = self.word("%local %shared %shared @memory");
        let offset = (self.rng.u32(..8) << self.rng.u32(..4)).next_multiple_of(least_align);
        let mut address = self.name(format!("getelementptr inbounds i8, ptr {base}, i64 {offset}"));
        let mut bits = offset | if base == "%shared" { 8 } else { 32 };
        if self.counter.is_some() || self.one_in(3) {
            let index = self.counter.clone().unwrap_or_else(|| {
                let (variable, ty) = (self.any_variable(), Type::int(self.pick(&[8, 32, 64])));
                let value = self.read(&variable);
                let value = self.convert(value, ty);
                self.binary("and", &value, &ty.splat((INDICES - 1).into()))
            });
            let stride = self.pick(&[1u32, 2, 3, 4, 4, 8, 8]).next_multiple_of(least_align);
            address = self.name(format!("getelementptr [{stride} x i8], ptr {address}, {index}"));
            bits |= stride;
        }
        (address, if self.one_in(4) { least_align } else { 1 << bits.trailing_zeros() })
    }

    /// Only whole bytes mean the same to accesses of other types.
    fn in_memory(ty: Type) -> Type {
        match ty.bits() {
            _ if !ty.fits_memory() => Type::int(64),
            bits if bits % 8 == 0 => ty,
            bits => Type::int(bits.next_multiple_of(8)),
        }
    }

    pub(super) fn load(&mut self, ty: Type) -> Value {
        let stored = Self::in_memory(if self.one_in(4) { ty.of_ints(self.pick(&[8, 16, 32])) } else { ty });
        let counter = self.counter.take_if(|_| self.rng.bool());
        let ((address, align), kind) = (self.address(1), if self.one_in(12) { "volatile" } else { "" });
        self.counter = self.counter.take().or(counter);
        let value = self.value(stored, format!("load {kind} {stored}, ptr {address}, align {align}"));
        self.convert(value, ty)
    }

    fn store(&mut self, value: Value) {
        let ty = Self::in_memory(if self.one_in(4) { value.ty.of_ints(self.pick(&[8, 16, 32])) } else { value.ty });
        let value = self.convert(value, ty);
        let value = self.settle(value);
        let is_word = !ty.is_float() && ty.lanes.is_none() && ty.bits().is_power_of_two() && ty.bits() <= 64;
        let is_atomic = is_word && self.one_in(10);
        let (address, align) = self.address(if is_atomic { ty.bits() / 8 } else { 1 });
        match self.rng.u8(..4) {
            _ if is_atomic => {
                let name = self.word("xchg add sub and nand or xor max min umax umin");
                let old = self.value(ty, format!("atomicrmw {name} ptr {address}, {value} seq_cst, align {align}"));
                self.observe(&old);
            }
            0 if !ty.is_float() => {
                let (old, name) = (
                    self.value(ty, format!("load {ty}, ptr {address}, align {align}")),
                    self.word("add sub and or xor"),
                );
                let new = self.binary(name, &old, &value);
                self.put(format!("store {new}, ptr {address}, align {align}"));
            }
            1 if ty.lanes.is_some() && ty.lane.bits().is_power_of_two() && ty.lane.bits() >= 8 => {
                let mask = self.condition(ty.lanes, 0);
                if self.one_in(2) {
                    return self.put(format!("call void @llvm.masked.store({value}, ptr align 1 {address}, {mask})"));
                }
                let loaded =
                    self.value(ty, format!("call {ty} @llvm.masked.load(ptr align 1 {address}, {mask}, {value})"));
                self.observe(&loaded);
            }
            _ => self.put(format!("store {value}, ptr {address}, align {align}")),
        }
    }

    fn copy_or_fill(&mut self) {
        let ((to, _), (from, _)) = (self.address(1), self.address(1));
        let size = self.rng.u32(..=MEMORY_BYTES / 2) >> self.rng.u32(..3);
        if self.one_in(2) {
            return self.put(format!("call void @llvm.memmove(ptr {to}, ptr {from}, i64 {size}, i1 false)"));
        }
        let byte = if self.one_in(2) { self.constant(Type::int(8)) } else { self.expression(Type::int(8), 0) };
        self.put(format!("call void @llvm.memset(ptr {to}, {byte}, i64 {size}, i1 false)"));
    }

    /// The next place in the trace.
    pub(super) fn slot(&mut self, bytes: u32) -> String {
        let offset = self.traced;
        self.traced = (offset + bytes) % TRACE_BYTES;
        format!("getelementptr (i8, ptr @trace, i64 {offset})")
    }

    pub(super) fn observe(&mut self, value: &Value) {
        let (mut value, bits) = (self.settle(value.clone()), value.ty.lane.bits());
        if !value.ty.is_float() {
            let (wider, extension) = (value.ty.of_ints(bits.next_power_of_two().max(8)), self.word("zext sext"));
            value = self.cast(extension, value, wider);
        }
        let slot = self.slot(value.ty.bits() / 8);
        self.put(format!("store {value}, ptr {slot}, align 1"));
    }

    pub(super) fn call(&mut self, callee: &Signature, pointer: &str, args: Vec<String>) -> Vec<Value> {
        let (call, ty) = (format!("call {}", callee.with(pointer, args)), callee.result_type());
        match callee.results[..] {
            [] => {
                self.put(call);
                Vec::new()
            }
            [only] => vec![self.value(only, call)],
            _ => {
                let (whole, results) = (self.name(call), callee.results.iter().enumerate());
                results.map(|(at, &result)| self.value(result, format!("extractvalue {ty} {whole}, {at}"))).collect()
            }
        }
    }

    fn call_statement(&mut self) {
        let callee = self.callees[self.rng.usize(..self.callees.len())];
        let argument =
            |&(ty, _): &(Type, _)| if self.one_in(3) { self.constant(ty) } else { self.expression(ty, 0) }.name;
        let args: Vec<_> = callee.params.iter().map(argument).collect();
        if callee.results == self.signature.results && self.one_in(2) {
            let (condition, [leave, stay]) = (self.condition(None, 0), [(); 2].map(|()| self.fresh("n")));
            self.put(format!("br {condition}, label %{leave}, label %{stay} {leave}:"));
            let call = format!("tail call {}", callee.with("@memory", args));
            let result = if callee.results.is_empty() {
                self.put(call);
                String::new()
            } else {
                self.name(call)
            };
            return self.put(format!("ret {} {result} {stay}:", callee.result_type()));
        }
        let pointer = self.word("%local %shared @memory");
        for result in self.call(callee, pointer, args) {
            let variable = self.any_variable();
            self.observe(&result);
            let value = self.convert(result, variable.ty);
            self.assign(&variable, &value);
        }
    }

    /// One loop, or a branch straight into one of two.
    fn counted_loops(&mut self) {
        let [before, first, second, exit] = [(); 4].map(|()| self.fresh("n"));
        let counts = [self.count(), self.count()];
        let condition = self.one_in(3).then(|| self.condition(None, 0));
        self.put(format!("br label %{before} {before}:"));
        if let Some(condition) = condition {
            self.put(format!("br {condition}, label %{first}, label %{second}"));
            self.counted_loop([&before, &second, &exit], &counts[1]);
        } else {
            self.put(format!("br label %{first}"));
        }
        self.counted_loop([&before, &first, &exit], &counts[0]);
        self.put(format!("{exit}:"));
    }

    fn count(&mut self) -> Count {
        let (ty, is_downward) = (Type::int(self.pick(&[8, 32, 32, 64, 64])), self.one_in(3));
        let any = self.expression(ty, 0);
        let (highest, zero) = (self.binary("and", &any, &ty.splat((INDICES - 1).into())), ty.splat(0));
        let (first, last, step, order) =
            if is_downward { (highest, zero, "sub", "sgt") } else { (zero, highest, "add", "ult") };
        let end = self.binary(step, &last, &ty.splat(1));
        Count { first, end, step, predicate: self.pick(&["ne", order]) }
    }

    fn counted_loop(&mut self, [before, body, exit]: [&str; 3], Count { first, end, step, predicate }: &Count) {
        let (ty, [latch, counter, next]) = (first.ty, ["n", "%i", "%i"].map(|prefix| self.fresh(prefix)));
        self.put(format!("{body}: {counter} = phi {ty} [{}, %{before}], [{next}, %{latch}]", first.name));
        self.counter = Some(Value { ty, name: counter.clone() });
        (0..self.rng.u8(1..4)).for_each(|_| self.simple_statement());
        self.counter = None;
        self.put(format!("br label %{latch} {latch}: {next} = {step} nsw {ty} {counter}, 1"));
        let goes_on = self.compare(predicate, &Value { ty, name: next }, end);
        self.put(format!("br {goes_on}, label %{body}, label %{exit}"));
    }

    /// Statements, after each of which an exception may skip the rest.
    fn attempt(&mut self) {
        let [pad, exit] = [(); 2].map(|()| self.fresh("n"));
        for _ in 0..self.rng.u8(1..5) {
            self.simple_statement();
            let (condition, next) = (self.condition(None, 0), self.fresh("n"));
            self.put(format!("invoke void @throw_if({condition}) to label %{next} unwind label %{pad} {next}:"));
        }
        self.put(format!("br label %{exit} {pad}: landingpad {{ ptr, i32 }} cleanup br label %{exit} {exit}:"));
    }

    /// A jump that may go backward uses up fuel, and none is made without.
    fn burn_fuel(&mut self, otherwise: &str) {
        let (fuel, rest) = (Value { ty: Type::int(8), name: "%fuel".into() }, self.fresh("n"));
        let left = self.read(&fuel);
        let (is_empty, less) =
            (self.compare("eq", &left, &fuel.ty.splat(0)), self.binary("sub", &left, &fuel.ty.splat(1)));
        self.put(format!("br {is_empty}, label %{otherwise}, label %{rest} {rest}: store {less}, ptr %fuel"));
    }

    fn jump(&mut self, block: usize) {
        let (target, next) = (self.rng.usize(..=self.blocks.min(block + 3)), self.fresh("n"));
        if target <= block {
            self.burn_fuel(&next);
        }
        let (depth, name) = (self.rng.u32(..3), &self.signature.name);
        let condition = self.condition(None, depth);
        if self.has_computed_jumps && self.one_in(2) {
            let choices = format!("ptr blockaddress(@{name}, %b{target}), ptr blockaddress(@{name}, %{next})");
            let address = self.name(format!("select {condition}, {choices}"));
            return self.put(format!("indirectbr ptr {address}, [label %b{target}, label %{next}] {next}:"));
        }
        self.put(format!("br {condition}, label %b{target}, label %{next} {next}:"));
    }

    fn switch(&mut self, block: usize) {
        let (next, first) = (self.fresh("n"), if self.one_in(2) { 0 } else { block + 1 });
        if first <= block {
            self.burn_fuel(&next);
        }
        let ty = Some(self.any_type().scalar()).filter(|ty| !ty.is_float() && ty.bits() >= 8).unwrap_or(INDEX);
        let (any, base, span) = (self.expression(ty, 1), self.constant(ty), 4u128 << self.rng.u32(..4));
        let (low, stride) = (self.binary("and", &any, &ty.splat(span - 1)), self.pick(&[1, 1, 1, 2, 7]));
        let spread = self.binary("mul", &low, &ty.splat(stride));
        let start = base.name.parse::<i128>().expect("it is an integer") as u128 * u128::from(ty.bits() <= 128);
        let key = self.binary("add", &spread, &ty.splat(start));
        self.put(format!("switch {key}, label %{next} ["));
        for case in 0..span {
            if !self.one_in(3) {
                let target = self.rng.usize(first..=self.blocks);
                self.put(format!("{}, label %b{target}", ty.splat(start.wrapping_add(case * stride))));
            }
        }
        self.put(format!("] {next}:"));
    }
}
