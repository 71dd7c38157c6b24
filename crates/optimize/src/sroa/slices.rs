//! Finds the allocas that are only accessed at constant offsets, and the byte ranges of those accesses.

use cranelift_entity::EntityRef;
use dagr_ir::{Align, Block, Body, Op, Type, Types, Value, refill};

use crate::analysis::effects::{is_mem_intrinsic, is_memset, is_volatile_transfer, lifetime_marker_address};
use crate::analysis::pointers::{alloca_size, store_size};
use crate::function::Function;

/// Offsets in a larger alloca would not fit.
const MAX_BYTES: u64 = 1 << 30;

/// A half-open range of an alloca's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes {
    pub start: u32,
    pub end: u32,
}

impl Bytes {
    pub fn new(start: u32, size: u32) -> Self {
        Self { start, end: start + size }
    }

    pub fn size(self) -> u32 {
        self.end - self.start
    }

    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }
}

/// What a load or a store accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub bytes: Bytes,
    pub ty: Type,
}

/// A part of an alloca that becomes an alloca of its own.
#[derive(Clone, Copy)]
pub struct Piece {
    pub bytes: Bytes,
    /// `None` for a large part that is only ever copied or filled, and stays in memory.
    pub ty: Option<Type>,
    /// It is the old alloca until the new one has been made.
    pub alloca: Value,
}

pub struct Candidate {
    pub alloca: Value,
    pub size: u32,
    pub align: Align,
    /// It is no longer a candidate.
    pub is_rejected: bool,
    pub fields: Vec<Field>,
    /// What its mem intrinsics touch.
    pub transfers: Vec<Bytes>,
    pub marker_count: usize,
    /// In order. Bytes that nothing accesses are in none.
    pub pieces: Vec<Piece>,
}

/// A pointer into a candidate.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub candidate: usize,
    pub offset: i64,
}

/// A `memcpy` from one candidate to another.
#[derive(Clone, Copy)]
pub struct CandidateCopy {
    pub ends: [(usize, Bytes); 2],
}

#[derive(Default)]
pub struct Slices {
    pub candidates: Vec<Candidate>,
    pub copies: Vec<CandidateCopy>,
    /// For each value, one more than the index of its entry in `pointers`, or zero.
    pointer_numbers: Vec<u32>,
    pointers: Vec<Pointer>,
}

impl Slices {
    /// Tells whether any candidate is left.
    pub fn collect(&mut self, types: &Types, function: &Function) -> bool {
        let body = &function.body;
        self.candidates.clear();
        for &inst in body.insts_of(Block::ENTRY) {
            if let Op::Alloca { align, .. } = body[inst].op
                && let Some(size @ ..=MAX_BYTES) = alloca_size(types, body, inst)
                && body[inst].ty == Type::PTR
            {
                self.candidates.push(Candidate::new(inst, size as u32, align));
            }
        }
        if self.candidates.is_empty() {
            return false;
        }
        self.copies.clear();
        self.pointers.clear();
        refill(&mut self.pointer_numbers, body.values.len(), 0);
        for candidate in 0..self.candidates.len() {
            self.add_pointer(self.candidates[candidate].alloca, Pointer { candidate, offset: 0 });
        }
        for &block in &function.cfg.order {
            for &inst in body.insts_of(block) {
                self.visit(types, body, inst);
            }
            for &edge in body.edges_of(block) {
                self.reject_all(body.args_of(edge));
            }
        }
        self.candidates.iter().any(|candidate| !candidate.is_rejected)
    }

    fn add_pointer(&mut self, value: Value, pointer: Pointer) {
        self.pointers.push(pointer);
        self.pointer_numbers[value.index()] = self.pointers.len() as u32;
    }

    /// Where a value points, if that is into an alloca which is still a candidate.
    #[inline]
    pub fn pointer(&self, value: Value) -> Option<Pointer> {
        let pointer = self.pointers[self.pointer_numbers.get(value.index())?.checked_sub(1)? as usize];
        if self.candidates[pointer.candidate].is_rejected { None } else { Some(pointer) }
    }

    #[inline]
    fn reject_all(&mut self, values: &[Value]) {
        for &value in values {
            if let Some(pointer) = self.pointer(value) {
                self.candidates[pointer.candidate].is_rejected = true;
            }
        }
    }

    #[inline]
    fn visit(&mut self, types: &Types, body: &Body, inst: Value) {
        match (body[inst].op, body.operands_of(inst)) {
            (Op::Address(offset), &[base]) if body[inst].ty == Type::PTR => {
                if let Some(pointer) = self.pointer(base) {
                    self.add_pointer(inst, Pointer { offset: pointer.offset.wrapping_add(offset), ..pointer });
                }
            }
            (Op::Load(access), &[address]) if access.is_plain() => self.add_field(types, address, body[inst].ty),
            (Op::Store(access), &[value, address]) if access.is_plain() => {
                self.reject_all(&[value]);
                self.add_field(types, address, body[value].ty);
            }
            (op, &[to, from, size, ..])
                if is_mem_intrinsic(op)
                    && !is_volatile_transfer(body, inst)
                    && let Some(size) = body.as_int(size) =>
            {
                let destination = self.add_transfer(to, size as u64);
                let source = if is_memset(op) { None } else { self.add_transfer(from, size as u64) };
                match (destination, source) {
                    // The two may overlap.
                    (Some((to, _)), Some((from, _))) if to == from => self.candidates[to].is_rejected = true,
                    (Some(to), Some(from)) => self.copies.push(CandidateCopy { ends: [to, from] }),
                    _ => {}
                }
            }
            _ if let Some(address) = lifetime_marker_address(body, inst) => {
                if let Some(pointer) = self.pointer(address) {
                    self.candidates[pointer.candidate].marker_count += 1;
                }
            }
            (_, operands) => self.reject_all(operands),
        }
    }

    /// The bytes of a candidate that an access touches. One that is out of bounds rejects it.
    fn locate(&mut self, address: Value, size: u64) -> Option<(usize, Bytes)> {
        let Pointer { candidate, offset } = self.pointer(address)?;
        let end = u64::try_from(offset).ok().and_then(|start| start.checked_add(size));
        if size == 0 || end.is_none_or(|end| end > self.candidates[candidate].size.into()) {
            self.candidates[candidate].is_rejected = true;
            return None;
        }
        Some((candidate, Bytes::new(offset as u32, size as u32)))
    }

    #[inline]
    fn add_field(&mut self, types: &Types, address: Value, ty: Type) {
        if self.pointer(address).is_none() {
            return;
        }
        let Some((index, bytes)) = self.locate(address, store_size(types, ty)) else { return };
        let candidate = &mut self.candidates[index];
        candidate.is_rejected |= !ty.is_numeric() || ty.is_scalable();
        if candidate.fields.last() != Some(&Field { bytes, ty }) {
            candidate.fields.push(Field { bytes, ty });
        }
    }

    fn add_transfer(&mut self, address: Value, size: u64) -> Option<(usize, Bytes)> {
        let (index, bytes) = self.locate(address, size)?;
        self.candidates[index].transfers.push(bytes);
        Some((index, bytes))
    }
}

impl Candidate {
    fn new(alloca: Value, size: u32, align: Align) -> Self {
        Self {
            alloca,
            size,
            align,
            is_rejected: false,
            fields: Vec::new(),
            transfers: Vec::new(),
            marker_count: 0,
            pieces: Vec::new(),
        }
    }

    /// The pieces that overlap a range.
    pub fn pieces_in(&self, bytes: Bytes) -> &[Piece] {
        let first = self.pieces.partition_point(|piece| piece.bytes.end <= bytes.start);
        let count = self.pieces[first..].partition_point(|piece| piece.bytes.start < bytes.end);
        &self.pieces[first..first + count]
    }
}
