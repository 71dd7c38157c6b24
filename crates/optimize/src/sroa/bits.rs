//! Reads and writes any bytes of an alloca that has been split, by loads and stores of its pieces. The instructions
//! give what memory would have, in either byte order.

use dagr_ir::{Access, Align, Binary, Body, Cast, Flags, Op, Type, Types, Value};

use super::partition::is_lane;
use super::slices::{Bytes, Candidate, Piece};

/// Makes instructions, and collects them.
pub struct Emitter<'a> {
    pub types: &'a Types,
    pub body: &'a mut Body,
    pub insts: Vec<Value>,
    pub at: u32,
}

fn int_of(bytes: Bytes) -> Type {
    Type::int(8 * bytes.size())
}

impl Emitter<'_> {
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.body.add(op, ty, operands, self.at);
        self.insts.push(value);
        value
    }

    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> Value {
        self.emit(Op::Load(Access::aligned(align)), ty, &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, align: Align) {
        self.emit(Op::Store(Access::aligned(align)), Type::VOID, &[value, address]);
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.body[value].ty == ty { value } else { self.emit(Op::Cast(cast), ty, &[value]) }
    }

    pub fn binary_with(&mut self, op: Binary, left: Value, number: i64) -> Value {
        let ty = self.body[left].ty;
        let right = self.body.int(ty, number, self.at);
        self.emit(Op::Binary(op), ty, &[left, right])
    }

    /// What a load of `ty` gives from memory that a value of the same size was stored to.
    fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let from = self.body[value].ty;
        if from == ty {
            return value;
        }
        let bits = self.types.total_bits(from).next_multiple_of(8);
        let as_bits = match from {
            Type::PTR => self.cast(Cast::PtrToInt, value, Type::int(bits)),
            _ if from.is_scalar_int() => self.cast(Cast::ZExt, value, Type::int(bits)),
            _ => value,
        };
        if ty != Type::PTR && !ty.is_scalar_int() {
            return self.cast(Cast::Bitcast, as_bits, ty);
        }
        let number = self.cast(Cast::Bitcast, as_bits, Type::int(bits));
        self.cast(if ty == Type::PTR { Cast::IntToPtr } else { Cast::Trunc }, number, ty)
    }

    /// How far up the bits of `part` are in the integer that `whole` holds.
    fn shift_of(&self, whole: Bytes, part: Bytes) -> i64 {
        let bytes =
            if self.types.data_layout.is_big_endian() { whole.end - part.end } else { part.start - whole.start };
        8 * i64::from(bytes)
    }

    /// Takes some bytes out of a value that fills `whole`.
    fn extract(&mut self, value: Value, whole: Bytes, part: Bytes) -> Value {
        if whole == part {
            return value;
        }
        let mut number = self.reinterpret(value, int_of(whole));
        let shift = self.shift_of(whole, part);
        if shift != 0 {
            number = self.binary_with(Binary::LShr, number, shift);
        }
        self.cast(Cast::Trunc, number, int_of(part))
    }

    /// An integer that fills `whole`, with a value in `part` and zeros around it.
    fn place(&mut self, value: Value, whole: Bytes, part: Bytes) -> Value {
        let number = self.reinterpret(value, int_of(part));
        let wide = self.cast(Cast::ZExt, number, int_of(whole));
        let shift = self.shift_of(whole, part);
        if shift == 0 { wide } else { self.binary_with(Binary::Shl, wide, shift) }
    }

    fn join(&mut self, left: Value, right: Value) -> Value {
        let joined = self.emit(Op::Binary(Binary::Or), self.body[left].ty, &[left, right]);
        self.body[joined].flags = Flags::DISJOINT;
        joined
    }

    /// A piece's value as a vector of which `part` is a lane, and the index of that lane.
    fn as_lanes(&mut self, value: Value, piece: &Piece, part: Bytes) -> (Value, Value) {
        let lanes = self.cast(Cast::Bitcast, value, int_of(part).with_lanes(piece.bytes.size() / part.size()));
        let index = (part.start - piece.bytes.start) / part.size();
        (lanes, self.body.int(Type::I32, index.into(), self.at))
    }

    fn load_piece(&mut self, piece: &Piece) -> Value {
        self.load(piece.ty.expect("it is a scalar"), piece.alloca, Align::default())
    }

    fn read_piece(&mut self, piece: &Piece, part: Bytes) -> Value {
        let value = self.load_piece(piece);
        if !is_lane(piece, part) {
            return self.extract(value, piece.bytes, part);
        }
        let (lanes, index) = self.as_lanes(value, piece, part);
        self.emit(Op::ExtractElement, int_of(part), &[lanes, index])
    }

    fn write_piece(&mut self, piece: &Piece, part: Bytes, value: Value) {
        let whole = if part == piece.bytes {
            value
        } else if is_lane(piece, part) {
            let old = self.load_piece(piece);
            let (lanes, index) = self.as_lanes(old, piece, part);
            let lane = self.reinterpret(value, int_of(part));
            self.emit(Op::InsertElement, self.body[lanes].ty, &[lanes, lane, index])
        } else {
            let old = self.load_piece(piece);
            let old = self.reinterpret(old, int_of(piece.bytes));
            let ones = self.body.int(int_of(part), -1, self.at);
            let mask = self.place(ones, piece.bytes, part);
            let keep = self.binary_with(Binary::Xor, mask, -1);
            let rest = self.emit(Op::Binary(Binary::And), int_of(piece.bytes), &[old, keep]);
            let placed = self.place(value, piece.bytes, part);
            self.join(rest, placed)
        };
        let whole = self.reinterpret(whole, piece.ty.expect("it is a scalar"));
        self.store(whole, piece.alloca, Align::default());
    }

    /// What a load of `ty` from these bytes of a candidate gives.
    pub fn read(&mut self, candidate: &Candidate, bytes: Bytes, ty: Type) -> Value {
        let mut whole = None;
        for piece in candidate.pieces_in(bytes) {
            let part = piece.bytes.intersection(bytes);
            let mut value = self.read_piece(piece, part);
            if part != bytes {
                value = self.place(value, bytes, part);
            }
            whole = Some(whole.map_or(value, |rest| self.join(rest, value)));
        }
        self.reinterpret(whole.expect("what is accessed is in a piece"), ty)
    }

    /// Does what a store of a value to these bytes of a candidate does.
    pub fn write(&mut self, candidate: &Candidate, bytes: Bytes, value: Value) {
        for piece in candidate.pieces_in(bytes) {
            let part = piece.bytes.intersection(bytes);
            let extracted = self.extract(value, bytes, part);
            self.write_piece(piece, part, extracted);
        }
    }
}
