//! Random control flow: counted loops, exceptions, switches, and jumps to anywhere.

use super::types::{Type, Value};
use super::{INDEX_LIMIT, Writer};

/// How a loop's counter runs.
struct TripCount {
    first: Value,
    /// One step beyond its last value.
    end: Value,
    step: &'static str,
    /// It goes on while this holds of its next value and the end.
    predicate: &'static str,
}

impl Writer<'_> {
    pub(super) fn labels<const N: usize>(&mut self) -> [String; N] {
        std::array::from_fn(|_| self.fresh("n"))
    }

    /// One loop, or a branch straight into one of two.
    pub(super) fn counted_loops(&mut self) {
        let [before, first, second, exit] = self.labels();
        let counts = [self.trip_count(), self.trip_count()];
        let condition = if self.one_in(3) { Some(self.condition(None, 0)) } else { None };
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

    fn trip_count(&mut self) -> TripCount {
        let ty = Type::int(self.pick(&[8, 32, 32, 64, 64]));
        let is_downward = self.one_in(3);
        let any = self.expression(ty, 0);
        let highest = self.binary("and", &any, &ty.splat((INDEX_LIMIT - 1).into()));
        let zero = ty.splat(0);
        let (first, last) = if is_downward { (highest, zero) } else { (zero, highest) };
        let (step, order) = if is_downward { ("sub", "sgt") } else { ("add", "ult") };
        let end = self.binary(step, &last, &ty.splat(1));
        TripCount { first, end, step, predicate: self.pick(&["ne", order]) }
    }

    fn counted_loop(&mut self, [before, body, exit]: [&str; 3], TripCount { first, end, step, predicate }: &TripCount) {
        let ty = first.ty;
        let latch = self.fresh("n");
        let counter = self.fresh("%i");
        let next = self.fresh("%i");
        self.put(format!("{body}: {counter} = phi {ty} [{}, %{before}], [{next}, %{latch}]", first.name));
        self.counter = Some(Value { ty, name: counter.clone() });
        for _ in 0..self.rng.u8(1..4) {
            self.simple_statement();
        }
        self.counter = None;
        self.put(format!("br label %{latch} {latch}: {next} = {step} nsw {ty} {counter}, 1"));
        let goes_on = self.compare(predicate, &Value { ty, name: next }, end);
        self.put(format!("br {goes_on}, label %{body}, label %{exit}"));
    }

    /// Statements, after each of which an exception may skip the rest.
    pub(super) fn try_block(&mut self) {
        let [pad, exit] = self.labels();
        for _ in 0..self.rng.u8(1..5) {
            self.simple_statement();
            let condition = self.condition(None, 0);
            let next = self.fresh("n");
            self.put(format!("invoke void @throw_if({condition}) to label %{next} unwind label %{pad} {next}:"));
        }
        self.put(format!("br label %{exit} {pad}: landingpad {{ ptr, i32 }} cleanup br label %{exit} {exit}:"));
    }

    /// A jump that may go backward uses up fuel, and none is made without.
    fn burn_fuel(&mut self, otherwise: &str) {
        let fuel = Value { ty: Type::int(8), name: "%fuel".into() };
        let rest = self.fresh("n");
        let left = self.read(&fuel);
        let is_empty = self.compare("eq", &left, &fuel.ty.splat(0));
        let less = self.binary("sub", &left, &fuel.ty.splat(1));
        self.put(format!("br {is_empty}, label %{otherwise}, label %{rest} {rest}: store {less}, ptr %fuel"));
    }

    pub(super) fn jump(&mut self, block: usize) {
        let target = self.rng.usize(..=self.blocks.min(block + 3));
        let next = self.fresh("n");
        if target <= block {
            self.burn_fuel(&next);
        }
        let depth = self.rng.u32(..3);
        let name = &self.signature.name;
        let condition = self.condition(None, depth);
        if self.has_computed_jumps && self.one_in(2) {
            let choices = format!("ptr blockaddress(@{name}, %b{target}), ptr blockaddress(@{name}, %{next})");
            let address = self.name(format!("select {condition}, {choices}"));
            return self.put(format!("indirectbr ptr {address}, [label %b{target}, label %{next}] {next}:"));
        }
        self.put(format!("br {condition}, label %b{target}, label %{next} {next}:"));
    }

    pub(super) fn switch(&mut self, block: usize) {
        let next = self.fresh("n");
        let first = if self.one_in(2) { 0 } else { block + 1 };
        if first <= block {
            self.burn_fuel(&next);
        }
        let scalar = self.any_type().scalar();
        let ty = if !scalar.is_float() && scalar.bits() >= 8 { scalar } else { Type::int(32) };
        let any = self.expression(ty, 1);
        let base = self.constant(ty);
        let span = 4u128 << self.rng.u32(..4);
        let low = self.binary("and", &any, &ty.splat(span - 1));
        let stride = self.pick(&[1, 1, 1, 2, 7]);
        let spread = self.binary("mul", &low, &ty.splat(stride));
        let base = base.name.parse::<i128>().expect("it is an integer") as u128;
        let start = if ty.bits() <= 128 { base } else { 0 };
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
