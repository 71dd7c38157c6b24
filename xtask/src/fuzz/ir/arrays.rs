//! Random counted loops over arrays, for the optimizer: those that fill, copy or sum, and those that do nothing.

use super::types::{Type, Value};
use super::{INDEX_LIMIT, Writer};

/// How a loop's counter runs. It stays from zero to twice [`INDEX_LIMIT`].
struct Counting {
    start: Value,
    step: i128,
    predicate: &'static str,
    bound: Value,
}

impl Writer<'_> {
    pub(super) fn array_loop(&mut self) {
        let element = Type::int(self.pick(&[8, 8, 16, 32, 64]));
        let destination = self.array(element);
        let source = self.array(element);
        let byte = self.expression(Type::int(8), 0);
        let filler = match self.rng.u8(..4) {
            0 => self.constant(element),
            1 => self.resize(byte, element),
            _ => element.splat(u128::from_le_bytes([self.pick(&[0, 0xff, 0x5a]); 16])),
        };
        let Counting { start, step, predicate, bound } = self.counting();
        let ty = start.ty;
        let first = self.element_of(&destination, element, &start);
        let end = self.element_of(&destination, element, &bound);

        let [before, header, body, latch, exit] = self.labels();
        let counter = Value { ty, name: self.fresh("%i") };
        let next = Value { ty, name: self.fresh("%i") };
        let pointer = self.fresh("%i");
        let next_pointer = self.fresh("%i");
        self.put(format!("br label %{before} {before}: br label %{header} {header}:"));
        self.put(format!("{} = phi {ty} [{}, %{before}], [{}, %{latch}]", counter.name, start.name, next.name));
        self.put(format!("{pointer} = phi ptr [{first}, %{before}], [{next_pointer}, %{latch}]"));
        let flag = self.pick(&["", "nsw"]);
        self.put(format!("{} = add {flag} {counter}, {step}", next.name));
        self.put(format!("{next_pointer} = getelementptr inbounds {element}, ptr {pointer}, i64 {step}"));
        // Only an ordered test is sure to stop a counter that starts at its bound and is tested after its step.
        let tests_next = predicate != "ne" && self.rng.bool();
        let goes_on = if predicate == "ne" && self.rng.bool() {
            self.value(Type::int(1), format!("icmp ne ptr {pointer}, {end}"))
        } else {
            self.compare(predicate, if tests_next { &next } else { &counter }, &bound)
        };
        let test = |stay: &str| format!("br {goes_on}, label %{stay}, label %{exit}");
        let tests_at_top = self.rng.bool();
        self.put(if tests_at_top { test(&body) } else { format!("br label %{body}") });

        self.put(format!("{body}:"));
        let to = if self.one_in(3) { pointer.clone() } else { self.element_of(&destination, element, &counter) };
        let from = self.element_of(&source, element, &counter);
        self.array_operation(&to, &from, &filler);
        self.put(format!("br label %{latch} {latch}:"));
        self.put(if tests_at_top { format!("br label %{header}") } else { test(&header) });

        self.put(format!("{exit}:"));
        match self.rng.u8(..4) {
            0 => self.accumulate(counter),
            1 => self.accumulate(next),
            2 => {
                let last = self.value(element, format!("load {element}, ptr {pointer}"));
                self.accumulate(last);
            }
            _ => {}
        }
    }

    /// It has room for every index, and for one before the first.
    fn array(&mut self, element: Type) -> String {
        let base = self.word("%local %local %shared @memory");
        let offset = self.rng.u32(1..4);
        self.name(format!("getelementptr inbounds {element}, ptr {base}, i64 {offset}"))
    }

    fn element_of(&mut self, array: &str, element: Type, index: &Value) -> String {
        let index = self.resize(index.clone(), Type::int(64));
        self.name(format!("getelementptr inbounds {element}, ptr {array}, {index}"))
    }

    fn counting(&mut self) -> Counting {
        let ty = Type::int(self.pick(&[8, 32, 32, 64]));
        let is_constant = self.one_in(3);
        let mut any_index = || {
            let any = if is_constant || self.one_in(3) { self.constant(ty) } else { self.expression(ty, 0) };
            self.binary("and", &any, &ty.splat((INDEX_LIMIT - 1).into()))
        };
        let [mut low, mut high] = [any_index(), any_index()];
        // So a counter that falls stays above zero.
        low = self.binary("add", &low, &ty.splat(1));
        let predicate = self.word("ne ne ult slt");
        high = self.binary("add", &high, &if predicate == "ne" { low.clone() } else { ty.splat(1) });
        match (self.one_in(4), predicate) {
            (false, _) => Counting { start: low, step: 1, predicate, bound: high },
            (true, "ne") => Counting { start: high, step: -1, predicate, bound: low },
            (true, _) => Counting { start: high, step: -1, predicate: self.word("ugt sgt"), bound: low },
        }
    }

    fn array_operation(&mut self, to: &str, from: &str, filler: &Value) {
        let ty = filler.ty;
        match self.rng.u8(..8) {
            0..3 => self.put(format!("store {filler}, ptr {to}")),
            3 => self.if_then(|writer| writer.put(format!("store {filler}, ptr {to}"))),
            4 => {}
            kind => {
                let loaded = self.value(ty, format!("load {ty}, ptr {from}"));
                if kind == 5 { self.accumulate(loaded) } else { self.put(format!("store {loaded}, ptr {to}")) }
            }
        }
    }
}
