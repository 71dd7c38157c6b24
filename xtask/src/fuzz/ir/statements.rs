//! Random statements: the choice among their kinds, assignments and calls.

use super::types::{Type, Value};
use super::{Signature, TRACE_BYTES, Writer};

impl Writer<'_> {
    pub(super) fn statement(&mut self, block: usize) {
        self.line();
        if self.is_for_optimizer() && !self.one_in(3) {
            return self.structured_statement();
        }
        match self.rng.u8(..20) {
            0..3 if self.blocks > 1 => self.jump(block),
            3 if self.blocks > 1 => self.switch(block),
            4 if self.blocks > 1 => self.counted_loops(),
            5 | 6 if !self.callees.is_empty() => self.call_statement(),
            12.. if self.is_peer() && !self.callees.is_empty() => self.call_statement(),
            9..12 if self.is_for_optimizer() && !self.callees.is_empty() => self.call_statement(),
            7 if self.one_in(2) => self.copy_or_fill(),
            8 if !self.is_peer() => self.try_block(),
            _ => self.simple_statement(),
        }
    }

    pub(super) fn simple_statement(&mut self) {
        let variable = self.any_variable();
        let depth = if self.is_peer() { 0 } else { self.rng.u32(..4) };
        let value = self.expression(variable.ty, depth);
        match self.rng.u8(..8) {
            0 | 1 if !self.is_peer() => self.store(value),
            2 => self.observe(&value),
            3 if self.one_in(2) => self.store_in_pieces(value),
            // What is overwritten unseen would have been computed in vain.
            4 | 5 => {
                let old = self.read(&variable);
                let mixed = self.binary(if old.ty.is_float() { "fsub" } else { "xor" }, &value, &old);
                self.assign(&variable, &mixed);
            }
            _ => self.assign(&variable, &value),
        }
    }

    pub(super) fn any_variable(&mut self) -> Value {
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

    /// Reserves the next bytes of the trace, and returns their address.
    pub(super) fn slot(&mut self, bytes: u32) -> String {
        let offset = self.trace_offset;
        self.trace_offset = (offset + bytes) % TRACE_BYTES;
        format!("getelementptr (i8, ptr @trace, i64 {offset})")
    }

    /// Stores a value in the trace, which is part of the program's output.
    pub(super) fn observe(&mut self, value: &Value) {
        let bits = value.ty.lane.bits();
        let mut value = self.canonicalize_nans(value.clone());
        if !value.ty.is_float() {
            let wider = value.ty.of_ints(bits.next_power_of_two().max(8));
            let extension = self.word("zext sext");
            value = self.cast(extension, value, wider);
        }
        let slot = self.slot(value.ty.bits() / 8);
        self.put(format!("store {value}, ptr {slot}, align 1"));
    }

    pub(super) fn call(&mut self, callee: &Signature, pointer: &str, args: Vec<String>) -> Vec<Value> {
        let call = format!("call {}", callee.with_arguments(pointer, args));
        let ty = callee.result_type();
        match callee.results[..] {
            [] => {
                self.put(call);
                Vec::new()
            }
            [only] => vec![self.value(only, call)],
            _ => {
                let whole = self.name(call);
                let results = callee.results.iter().enumerate();
                results
                    .map(|(index, &result)| self.value(result, format!("extractvalue {ty} {whole}, {index}")))
                    .collect()
            }
        }
    }

    fn call_statement(&mut self) {
        let callee = self.callees[self.rng.usize(..self.callees.len())];
        let argument =
            |&(ty, _): &(Type, _)| if self.one_in(3) { self.constant(ty) } else { self.expression(ty, 0) }.name;
        let args: Vec<_> = callee.params.iter().map(argument).collect();
        if callee.results == self.signature.results && self.one_in(2) {
            let condition = self.condition(None, 0);
            let [leave, stay] = self.labels();
            self.put(format!("br {condition}, label %{leave}, label %{stay} {leave}:"));
            let call = format!("tail call {}", callee.with_arguments("@memory", args));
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
}
