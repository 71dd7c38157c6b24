//! Random structured code for the optimizer, as a front end writes it: conditions that depend on each other, loops that
//! test at the top, switches that choose values, and operations that are safe only behind their guards.

use super::types::{Lane, Type, Value};
use super::{NOISE_BYTES, Writer};

/// How deeply conditions and loops nest in one statement.
const MAX_NESTING: u32 = 3;

/// Where `continue` and `break` lead.
#[derive(Clone)]
pub struct LoopLabels {
    next: String,
    exit: String,
}

impl Writer<'_> {
    pub(super) fn structured_statement(&mut self) {
        let can_nest = self.nesting < MAX_NESTING;
        self.nesting += 1;
        match self.rng.u8(..27) {
            0..3 if can_nest => self.while_loop(),
            3..5 if can_nest => self.if_else(),
            5 if can_nest => self.related_conditions(),
            6 => self.choose_by_switch(),
            7 | 8 => self.guarded_trap(),
            9..12 => self.guarded_poison(),
            12 | 13 => self.call_helper(),
            14 | 15 if let Some(labels) = self.enclosing_loop.clone() => {
                let target = if self.rng.bool() { labels.next } else { labels.exit };
                let condition = self.condition(None, 0);
                let stay = self.fresh("n");
                self.put(format!("br {condition}, label %{target}, label %{stay} {stay}:"));
            }
            16..19 => self.simple_statement(),
            19..22 => self.array_loop(),
            _ => self.object_statement(),
        }
        self.nesting -= 1;
    }

    /// Mixes a value into a place in the trace, so that each time it is computed counts.
    pub(super) fn accumulate(&mut self, value: Value) {
        let word = Type::int(64);
        let value = self.convert(value, word);
        let address = if self.one_in(3) { self.slot(8) } else { "%checksum".into() };
        let old = self.value(word, format!("load i64, ptr {address}, align 1"));
        let scaled = self.binary("mul", &old, &word.splat(33));
        let new = self.binary("add", &scaled, &value);
        self.put(format!("store {new}, ptr {address}, align 1"));
    }

    fn nested_statements(&mut self) {
        for _ in 0..self.rng.u8(1..4) {
            self.structured_statement();
        }
    }

    pub(super) fn only_if(&mut self, condition: &Value, write_body: impl FnOnce(&mut Self)) {
        let [body, exit] = self.labels();
        self.put(format!("br {condition}, label %{body}, label %{exit} {body}:"));
        write_body(self);
        self.put(format!("br label %{exit} {exit}:"));
    }

    pub(super) fn if_then(&mut self, write_body: impl FnOnce(&mut Self)) {
        let condition = self.condition(None, 0);
        self.only_if(&condition, write_body);
    }

    fn if_else(&mut self) {
        let [yes, no, exit] = self.labels();
        let condition = self.condition(None, 1);
        self.put(format!("br {condition}, label %{yes}, label %{no}"));
        for label in [yes, no] {
            self.put(format!("{label}:"));
            self.structured_statement();
            self.put(format!("br label %{exit}"));
        }
        self.put(format!("{exit}:"));
    }

    fn machine_integer(&mut self) -> Type {
        Type::int(self.pick(&[8, 16, 32, 32, 64, 64]))
    }

    /// A number near zero, of either sign.
    fn small_constant(&mut self, ty: Type) -> Value {
        ty.splat(self.rng.i128(-5..9) as u128)
    }

    /// Tests of one small number against nearby ones, inside and after each other, so that some imply others.
    fn related_conditions(&mut self) {
        let ty = self.machine_integer();
        let any = self.expression(ty, 0);
        let number = self.binary("srem", &any, &ty.splat(8));
        self.test_number(&number, 2);
        self.test_number(&number, 2);
    }

    fn test_number(&mut self, number: &Value, depth: u32) {
        let offset = if self.one_in(3) { self.small_constant(number.ty) } else { number.ty.splat(0) };
        let shifted = self.binary("add nsw", number, &offset);
        let wider = if self.one_in(4) { self.resize(shifted, Type::int(64)) } else { shifted };
        let limit = self.small_constant(wider.ty);
        let predicate = self.word("eq ne ult ule ugt uge slt sle sgt sge");
        let condition = self.compare(predicate, &wider, &limit);
        if depth == 0 {
            return self.accumulate(condition);
        }
        self.only_if(&condition, |writer| {
            writer.accumulate(wider);
            writer.test_number(number, depth - 1);
        });
    }

    /// It runs up to three times, and may not run at all. Its counter is in an alloca.
    fn while_loop(&mut self) {
        let [header, body, next, exit] = self.labels();
        let ty = self.machine_integer();
        let counter = Value { ty, name: self.alloca(&ty.to_string()) };
        // The limit is either computed once, or loaded each time from memory that the body may write.
        let limit_address = if self.one_in(3) { Some(self.place(ty.bits() / 8)) } else { None };
        let mut any = self.expression(ty, 0);
        self.put(format!("store {ty} 0, ptr {} br label %{header} {header}:", counter.name));
        if let Some(address) = limit_address {
            any = self.value(ty, format!("load {ty}, ptr {address}"));
        }
        let limit = self.binary("and", &any, &ty.splat(3));
        let index = self.read(&counter);
        let predicate = self.word("ult slt");
        let goes_on = self.compare(predicate, &index, &limit);
        self.put(format!("br {goes_on}, label %{body}, label %{exit} {body}:"));

        let flags = self.pick(&["add", "add nsw", "add nuw"]);
        let incremented = self.binary(flags, &index, &ty.splat(1));
        self.put(format!("store {incremented}, ptr {}", counter.name));
        let labels = LoopLabels { next: self.pick(&[header.clone(), next.clone()]), exit: exit.clone() };
        let outer_loop = self.enclosing_loop.replace(labels);
        let outer_counter = self.counter.replace(index);
        self.nested_statements();
        self.counter = outer_counter;
        self.enclosing_loop = outer_loop;
        self.put(format!("br label %{next} {next}: br label %{header} {exit}:"));
        let last = self.read(&counter);
        self.accumulate(last);
    }

    /// A switch whose cases only assign constants.
    fn choose_by_switch(&mut self) {
        let [default, exit] = self.labels();
        let key_type = Type::int(self.pick(&[3, 8, 8, 32, 64]));
        let span = self.rng.u128(3..=if key_type.bits() == 3 { 8 } else { 20 });
        let first = self.pick(&[0, 0, 1, 120, 250, u128::MAX - 2]);
        let has_default = !self.one_in(3);
        let any = self.expression(Type::int(32), 0);
        let row = self.binary("urem", &any, &Type::int(32).splat(if has_default { span + 3 } else { span }));
        let row = self.cast(if key_type.bits() < 32 { "trunc" } else { "zext" }, row, key_type);
        let key = self.binary("add", &row, &key_type.splat(first.wrapping_sub(has_default.into())));

        let integer = Type::int(self.pick(&[1, 8, 16, 32, 64]));
        let result_type = self.pick(&[integer, integer, integer, Type { lane: Lane::Float(64), lanes: None }]);
        // Not every byte is a valid `i1`.
        let is_pointer = result_type.bits() > 1 && self.one_in(5);
        let ty = if is_pointer { "ptr".into() } else { result_type.to_string() };
        let mut choices = self.switch_results(result_type, span as usize + 1, is_pointer);
        let result = self.alloca(&ty);
        let mut blocks = if has_default {
            format!("{default}: store {ty} {}, ptr {result} br label %{exit}", choices.pop().expect("it has one more"))
        } else {
            format!("{default}: unreachable")
        };
        self.put(format!("switch {key}, label %{default} ["));
        let has_holes = has_default && self.rng.bool();
        for (row, choice) in (0..span).zip(choices) {
            if has_holes && self.one_in(4) {
                continue;
            }
            let label = self.fresh("n");
            self.put(format!("{}, label %{label}", key_type.splat(first.wrapping_add(row))));
            blocks += &format!(" {label}: store {ty} {choice}, ptr {result} br label %{exit}");
        }
        self.put(format!("] {blocks} {exit}:"));
        let address = if is_pointer { self.name(format!("load ptr, ptr {result}")) } else { result };
        let value = self.value(result_type, format!("load {result_type}, ptr {address}"));
        self.accumulate(value);
    }

    /// Constants that lie on a line, or are small, or are anything.
    fn switch_results(&mut self, ty: Type, count: usize, is_pointer: bool) -> Vec<String> {
        let kind = self.rng.u8(..4);
        let [start, step] = [self.rng.u128(..), self.rng.i128(-3..300) as u128];
        let result = |row| match kind {
            _ if is_pointer => format!("getelementptr (i64, ptr @noise, i64 {})", self.rng.u32(..NOISE_BYTES / 8)),
            0 if !ty.is_float() => ty.splat(start.wrapping_add(step.wrapping_mul(row))).name,
            1 if !ty.is_float() => ty.splat(self.rng.u128(..7)).name,
            2 if !ty.is_float() => ty.splat(self.rng.i128(-130..200) as u128).name,
            _ => self.constant(ty).name,
        };
        (0..count as u128).map(result).collect()
    }

    /// A division or a load that would trap if it ran without its guard.
    fn guarded_trap(&mut self) {
        let ty = self.machine_integer();
        let any = Value { ty: Type::int(64), name: "%invariant".into() };
        let amount = Type::int(64).splat(self.rng.u128(..60));
        let shifted = self.binary("lshr", &any, &amount);
        let narrow = self.resize(shifted, ty);
        let divisor = self.binary("and", &narrow, &ty.splat(2));
        let is_safe = self.compare("ne", &divisor, &ty.splat(0));
        let address = self.name(format!("select {is_safe}, ptr @noise, ptr null"));
        self.only_if(&is_safe, |writer| {
            let value = match writer.word("udiv srem load") {
                "load" => writer.value(ty, format!("load {ty}, ptr {address}, !noundef !{{}}")),
                operation => writer.binary(operation, &narrow, &divisor),
            };
            writer.accumulate(value);
        });
    }

    /// An operation with a flag, whose result is used only where the flag holds, and the same one without the flag.
    fn guarded_poison(&mut self) {
        let ty = self.machine_integer();
        let a = self.expression(ty, 0);
        let b = if self.one_in(3) { self.constant(ty) } else { self.expression(ty, 0) };
        let (operation, flag, b, holds) = self.flag_and_its_condition(&a, b);
        let flagged = format!("{operation} {flag}");
        let predicate = self.word("slt ult sgt ugt eq");
        match self.rng.u8(..3) {
            0 => self.only_if(&holds, |writer| {
                let result = writer.binary(&flagged, &a, &b);
                let relation = writer.compare(predicate, &result, &a);
                writer.accumulate(relation);
            }),
            1 => {
                let result = self.binary(&flagged, &a, &b);
                let chosen = self.select(&holds, &result, &b);
                self.accumulate(chosen);
            }
            _ => {
                let result = self.binary(&flagged, &a, &b);
                let relation = self.compare(predicate, &result, &a);
                let both = self.select(&holds, &relation, &Type::int(1).splat(0));
                self.only_if(&both, |writer| writer.accumulate(result));
            }
        }
        let plain = self.binary(operation, &a, &b);
        let relation = self.compare(predicate, &plain, &a);
        let wide = self.resize(plain, Type::int(128));
        let high = self.binary("lshr", &wide, &wide.ty.splat(5));
        self.accumulate(relation);
        self.accumulate(high);
    }

    /// An operation, a flag for it, its second operand, and whether the flag holds.
    fn flag_and_its_condition(&mut self, a: &Value, b: Value) -> (&'static str, &'static str, Value, Value) {
        let ty = a.ty;
        let operation = self.word("add add sub mul shl lshr or");
        let flag = self.word("nsw nuw");
        match operation {
            "or" => {
                let common = self.binary("and", a, &b);
                (operation, "disjoint", b, self.compare("eq", &common, &ty.splat(0)))
            }
            "shl" | "lshr" => {
                let amount = ty.splat(self.rng.u128(1..4));
                let (flag, inverse) = match (operation, flag) {
                    ("lshr", _) => ("exact", "shl"),
                    (_, "nsw") => (flag, "ashr"),
                    _ => (flag, "lshr"),
                };
                let there = self.binary(operation, a, &amount);
                let back = self.binary(inverse, &there, &amount);
                (operation, flag, amount, self.compare("eq", &back, a))
            }
            _ => {
                let sign = if flag == "nsw" { 's' } else { 'u' };
                let pair = self.name(format!("call {{ {ty}, i1 }} @llvm.{sign}{operation}.with.overflow({a}, {b})"));
                let overflows = self.value(Type::int(1), format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
                (operation, flag, b, self.binary("xor", &overflows, &Type::int(1).splat(1)))
            }
        }
    }
}
