//! Random uses of objects in memory, for the optimizer: aggregates in allocas, pointers that may alias, and temporaries
//! that are copied and passed to calls. Every byte is written before it is read.

use super::types::{Type, Value};
use super::{Writer, list};

/// The size of a record, and of a variable of the module.
pub const RECORD_BYTES: u32 = 32;
/// Layouts of that size. None has padding.
const RECORD_TYPES: [&str; 4] =
    ["[4 x i64]", "{ i32, i32, i64, [8 x i16] }", "{ { i64, double }, i8, i8, i16, float, i64 }", "[32 x i8]"];
/// The size of a temporary, which fits in a record with room to spare.
pub const TEMPORARY_BYTES: u32 = 24;
/// How many internal variables the module has. Each is seldom chosen, so that some are never written.
pub const STATICS: u32 = 6;

/// An alloca that one statement has to itself.
struct Temporary {
    address: String,
    has_markers: bool,
}

impl Writer<'_> {
    pub(super) fn allocate_records(&mut self) {
        for _ in 0..self.rng.u8(1..4) {
            let ty = self.pick(&RECORD_TYPES);
            let record = self.alloca(ty);
            self.put("\n ");
            if self.one_in(3) {
                self.put(format!("call void @llvm.memset(ptr {record}, i8 0, i64 {RECORD_BYTES}, i1 false)"));
            } else {
                self.memcpy(&record, "%shared", RECORD_BYTES);
            }
            self.records.push(record);
        }
        self.put("%pointer = alloca ptr store ptr %shared, ptr %pointer");
    }

    /// The others are dead at the return.
    pub(super) fn observe_some_records(&mut self) {
        for record in self.records.clone() {
            if !self.one_in(3) {
                self.line();
                self.observe_bytes(&record, RECORD_BYTES);
            }
        }
    }

    /// Adds an alloca to the entry block.
    pub(super) fn alloca(&mut self, ty: &str) -> String {
        let name = self.fresh("%a");
        self.text.insert_str(self.entry_position, &format!("\n  {name} = alloca {ty}, align 8"));
        name
    }

    fn memcpy(&mut self, to: &str, from: &str, bytes: u32) {
        self.put(format!("call void @llvm.memcpy(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"));
    }

    fn observe_bytes(&mut self, address: &str, bytes: u32) {
        let slot = self.slot(bytes);
        self.memcpy(&slot, address, bytes);
    }

    /// A pointer to a record's worth of memory, aligned to 8 bytes.
    fn object(&mut self) -> String {
        match self.rng.u8(..16) {
            0..7 => self.pick(&self.records.clone()),
            7..12 => self.word("%local %shared %shared @memory").into(),
            12 => format!("@static{}", self.rng.u32(..STATICS)),
            13 => self.name("load ptr, ptr %pointer"),
            14 if self.one_in(4) => self.name("load ptr, ptr @pointer_to_static"),
            _ => {
                let condition = self.condition(None, 0);
                let choices = [self.object(), self.object()];
                self.name(format!("select {condition}, ptr {}, ptr {}", choices[0], choices[1]))
            }
        }
    }

    /// The address of some bytes of an object, aligned to their number up to 8.
    fn part_of(&mut self, object: &str, object_bytes: u32, bytes: u32) -> String {
        let align = bytes.next_power_of_two().min(8);
        let offset = self.rng.u32(..=object_bytes - bytes) / align * align;
        self.name(format!("getelementptr inbounds i8, ptr {object}, i64 {offset}"))
    }

    pub(super) fn place(&mut self, bytes: u32) -> String {
        let object = self.object();
        self.part_of(&object, RECORD_BYTES, bytes)
    }

    fn field_type(&mut self) -> Type {
        Type::int(self.pick(&[8, 16, 32, 32, 64, 64, 64]))
    }

    pub(super) fn load_field(&mut self) -> Value {
        let ty = self.field_type();
        let address = self.place(ty.bits() / 8);
        self.value(ty, format!("load {ty}, ptr {address}"))
    }

    fn store_field(&mut self, object: &str, object_bytes: u32) {
        let ty = self.field_type();
        let value = if self.one_in(3) { self.constant(ty) } else { self.expression(ty, 0) };
        let address = self.part_of(object, object_bytes, ty.bits() / 8);
        self.put(format!("store {value}, ptr {address}"));
    }

    pub(super) fn object_statement(&mut self) {
        match self.rng.u8(..16) {
            0..6 => self.access_something(),
            6 => {
                let object = self.object();
                self.put(format!("store ptr {object}, ptr %pointer"));
            }
            7 => self.update_aggregate_value(),
            8 | 9 => self.overwrite(),
            10 => self.update_in_place(),
            _ => self.pass_through_temporaries(),
        }
    }

    /// A read or a write, which may or may not alias whatever is going on around it.
    fn access_something(&mut self) {
        let object = self.object();
        self.access(&object, RECORD_BYTES);
    }

    fn access(&mut self, object: &str, object_bytes: u32) {
        match self.rng.u8(..12) {
            0..5 => self.store_field(object, object_bytes),
            5..9 => {
                let ty = self.field_type();
                let address = self.part_of(object, object_bytes, ty.bits() / 8);
                let value = self.value(ty, format!("load {ty}, ptr {address}"));
                self.accumulate(value);
            }
            9 => {
                let bytes = self.rng.u32(1..=object_bytes);
                let address = self.part_of(object, object_bytes, bytes);
                let byte = self.constant(Type::int(8));
                self.put(format!("call void @llvm.memset(ptr {address}, {byte}, i64 {bytes}, i1 false)"));
            }
            10 => {
                let bytes = self.rng.u32(1..=object_bytes);
                let to = self.part_of(object, object_bytes, bytes);
                let from = self.place(bytes);
                self.put(format!("call void @llvm.memmove(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"));
            }
            _ => {
                let address = self.part_of(object, object_bytes, TEMPORARY_BYTES);
                let helper = self.helper("scramble");
                self.put(format!("call void {helper}(ptr {address})"));
            }
        }
    }

    /// Several accesses to one object, some behind a condition, so that earlier stores may be dead.
    fn overwrite(&mut self) {
        let object = self.object();
        for _ in 0..self.rng.u8(2..7) {
            match self.rng.u8(..6) {
                0 => self.access_something(),
                1 => self.if_then(|writer| writer.access(&object, RECORD_BYTES)),
                _ => self.access(&object, RECORD_BYTES),
            }
        }
    }

    fn update_in_place(&mut self) {
        let ty = self.field_type();
        let address = self.place(ty.bits() / 8);
        let old = self.value(ty, format!("load {ty}, ptr {address}"));
        let change = self.expression(ty, 0);
        let new = self.binary("add", &old, &change);
        self.put(format!("store {new}, ptr {address}"));
    }

    /// Loads a struct, replaces a member, and stores it.
    fn update_aggregate_value(&mut self) {
        let members = self.pick(&[&[64, 64][..], &[32, 32, 64], &[64, 8, 8, 16, 32]]);
        let ty = format!("{{ {} }}", list(members.iter().map(|&bits| Type::int(bits))));
        let from = self.place(16);
        let whole = self.name(format!("load {ty}, ptr {from}"));
        let read = self.rng.usize(..members.len());
        let member = self.value(Type::int(members[read]), format!("extractvalue {ty} {whole}, {read}"));
        let written = self.rng.usize(..members.len());
        let member = self.resize(member, Type::int(members[written]));
        let whole = self.name(format!("insertvalue {ty} {whole}, {member}, {written}"));
        let to = self.place(16);
        self.put(format!("store {ty} {whole}, ptr {to}"));
    }

    fn start_temporary(&mut self) -> Temporary {
        let ty = self.pick(&["[3 x i64]", "{ i64, i32, i32, i64 }"]);
        let temporary = Temporary { address: self.alloca(ty), has_markers: !self.one_in(3) };
        if temporary.has_markers {
            self.put(format!("call void @llvm.lifetime.start.p0(ptr {})", temporary.address));
        }
        temporary
    }

    fn end_temporary(&mut self, temporary: &Temporary) {
        if temporary.has_markers {
            self.put(format!("call void @llvm.lifetime.end.p0(ptr {})", temporary.address));
        }
    }

    /// Makes a value in a temporary, moves it through others, and uses it, as a front end's code for a struct does.
    fn pass_through_temporaries(&mut self) {
        let source = self.place(TEMPORARY_BYTES);
        let destination = if self.one_in(3) { source.clone() } else { self.place(TEMPORARY_BYTES) };
        let mut current = self.start_temporary();
        self.initialize_temporary(&current.address, &source);
        let stays_in_memory = self.rng.bool();
        let mut live = Vec::new();
        for _ in 0..self.rng.u8(..3) {
            if stays_in_memory {
                self.inspect(&current.address);
            }
            self.disturb(&[&source, &destination, &current.address]);
            let next = self.start_temporary();
            self.memcpy(&next.address, &current.address, TEMPORARY_BYTES);
            let previous = std::mem::replace(&mut current, next);
            if self.rng.bool() {
                self.end_temporary(&previous);
            } else {
                self.disturb(&[&previous.address, &current.address]);
                live.push(previous);
            }
        }
        self.disturb(&[&source, &destination, &current.address]);
        self.use_temporary(&current.address, &destination);
        for temporary in [current].iter().chain(&live) {
            if stays_in_memory && !self.one_in(3) {
                self.inspect(&temporary.address);
            }
            self.end_temporary(temporary);
        }
    }

    /// Now and then accesses one of the places, which may forbid eliding a copy.
    fn disturb(&mut self, places: &[&str]) {
        if self.rng.bool() {
            let place = self.pick(places);
            self.access(place, TEMPORARY_BYTES);
        }
    }

    /// Reads a temporary by a call that is never inlined, which keeps it from SROA.
    fn inspect(&mut self, temporary: &str) {
        let sum = self.value(Type::int(64), format!("call i64 @inspect(ptr {temporary})"));
        self.accumulate(sum);
    }

    fn initialize_temporary(&mut self, temporary: &str, source: &str) {
        match self.rng.u8(..8) {
            0..4 => self.memcpy(temporary, source, TEMPORARY_BYTES),
            4 => {
                let byte = self.expression(Type::int(8), 0);
                self.put(format!("call void @llvm.memset(ptr {temporary}, {byte}, i64 {TEMPORARY_BYTES}, i1 false)"));
            }
            _ => {
                let helper = self.helper("produce");
                let seed = self.expression(Type::int(64), 0);
                self.put(format!("call void {helper}(ptr sret([3 x i64]) {temporary}, ptr {source}, {seed})"));
            }
        }
    }

    fn use_temporary(&mut self, temporary: &str, destination: &str) {
        let call = match self.rng.u8(..8) {
            0..2 => format!("call i64 {}(ptr {temporary}, ptr {destination})", self.helper("consume")),
            2 => {
                let helper = self.helper("consume_by_value");
                format!("call i64 {helper}(ptr byval([3 x i64]) align 8 {temporary}, ptr {destination})")
            }
            3 => {
                let helper = self.helper("keep");
                self.put(format!("call void {helper}(ptr {temporary})"));
                self.store_field(temporary, TEMPORARY_BYTES);
                format!("call i64 {}()", self.helper("read_kept"))
            }
            _ => return self.memcpy(destination, temporary, TEMPORARY_BYTES),
        };
        let result = self.value(Type::int(64), call);
        self.accumulate(result);
    }
}
