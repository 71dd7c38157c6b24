//! Gives each piece an alloca, and rewrites the loads, the stores, the mem intrinsics and the lifetime markers of the
//! old one.

use dagr_ir::{Align, Binary, Block, Body, Cast, Inst, Intrinsic, Op, Type, Types, Value};

use super::bits::Emitter;
use super::partition::words;
use super::slices::{Bytes, Candidate, Piece, Pointer, Slices};
use crate::analysis::effects::{is_mem_intrinsic, is_memset, lifetime_marker_address};
use crate::analysis::pointers::store_size;
use crate::edit::{Edit, Substitution, byte_array};
use crate::function::Function;

/// Returns the allocas of the pieces that are scalars, which are then only loaded and stored whole.
pub fn run(types: &Types, slices: &mut Slices, function: &mut Function) -> Vec<Value> {
    let body = &mut function.body;
    let substitution = Substitution::new(body);
    let mut allocas = Vec::new();
    let mut scalars = Vec::new();
    for candidate in slices.candidates.iter_mut().filter(|candidate| !candidate.is_rejected) {
        allocate_pieces(types, body, candidate);
        allocas.extend(candidate.pieces.iter().map(|piece| piece.alloca));
        scalars.extend(candidate.pieces.iter().filter(|piece| piece.ty.is_some()).map(|piece| piece.alloca));
    }

    let mut rewriter = Rewriter { slices, emitter: Emitter { types, body, insts: allocas, at: 0 }, substitution };
    for &block in &function.cfg.order {
        rewriter.rewrite_block(block);
    }
    let Rewriter { substitution, .. } = rewriter;
    substitution.apply(function);
    scalars
}

fn allocate_pieces(types: &Types, body: &mut Body, candidate: &mut Candidate) {
    let at = body[candidate.alloca].at;
    let whole = Bytes::new(0, candidate.size);
    for piece in candidate.pieces.iter_mut().filter(|piece| piece.bytes != whole) {
        let element = piece.ty.unwrap_or_else(|| byte_array(types, piece.bytes.size().into()));
        piece.alloca = body.new_alloca(element, candidate.align.at(piece.bytes.start.into()), at);
    }
}

struct Rewriter<'a> {
    slices: &'a Slices,
    emitter: Emitter<'a>,
    substitution: Substitution,
}

/// One side of a mem intrinsic, from some offset on.
#[derive(Clone, Copy)]
enum Side<'a> {
    /// This many bytes from an address, which is not that of a scalar piece.
    Memory(Value, u32),
    Scalar(&'a Candidate, &'a Piece, u32),
}

impl<'a> Rewriter<'a> {
    fn rewrite_block(&mut self, block: Block) {
        let mut has_changed = !self.emitter.insts.is_empty();
        for position in self.emitter.body.blocks[block].insts.range() {
            let inst = self.emitter.body.order[position];
            self.emitter.at = self.emitter.body[inst].at;
            if self.rewrite(inst) {
                has_changed = true;
            } else {
                self.emitter.insts.push(inst);
            }
        }
        if has_changed {
            self.emitter.body.set_insts(block, &self.emitter.insts);
        }
        self.emitter.insts.clear();
    }

    /// The candidate that an access of this type touches, and where.
    fn locate(&self, address: Value, ty: Type) -> Option<(&'a Candidate, Bytes)> {
        let Pointer { candidate, offset } = self.slices.pointer(address)?;
        Some((&self.slices.candidates[candidate], Bytes::new(offset as u32, store_size(self.emitter.types, ty) as u32)))
    }

    /// Tells whether an instruction has been replaced.
    #[inline]
    fn rewrite(&mut self, inst: Value) -> bool {
        let body = &*self.emitter.body;
        let Inst { op, ty, .. } = body[inst];
        match (op, body.operands_of(inst)) {
            (Op::Alloca { .. } | Op::Address(_), _) => return self.slices.pointer(inst).is_some(),
            (Op::Load(_), &[address]) if let Some((candidate, bytes)) = self.locate(address, ty) => {
                let value = self.emitter.read(candidate, bytes, ty);
                self.substitution.insert(inst, value);
            }
            (Op::Store(_), &[value, address])
                if let Some((candidate, bytes)) = self.locate(address, body[value].ty) =>
            {
                self.emitter.write(candidate, bytes, value);
            }
            (_, &[to, from, size, ..])
                if is_mem_intrinsic(op) && self.slices.pointer(to).or(self.slices.pointer(from)).is_some() =>
            {
                let size = body.as_int(size).expect("a candidate has only constant sizes");
                self.rewrite_transfer(inst, to, from, size as u32);
            }
            _ if let Some(pointer) = lifetime_marker_address(body, inst).and_then(|it| self.slices.pointer(it)) => {
                self.rewrite_marker(op, &self.slices.candidates[pointer.candidate]);
            }
            _ => return false,
        }
        true
    }

    /// A variable starts its life undefined, so no value reaches it from an earlier iteration of a loop.
    fn rewrite_marker(&mut self, op: Op, candidate: &Candidate) {
        let Op::Intrinsic(marker) = op else { unreachable!("a marker is an intrinsic") };
        for piece in &candidate.pieces {
            match piece.ty {
                Some(ty) if marker == Intrinsic::LifetimeStart => {
                    let undefined = self.emitter.body.undefined(ty);
                    self.emitter.store(undefined, piece.alloca, Align::default());
                }
                Some(_) => {}
                None => {
                    let inst = self.emitter.body.new_intrinsic(marker, Type::VOID, &[piece.alloca], self.emitter.at);
                    self.emitter.insts.push(inst);
                }
            }
        }
    }

    /// Splits a mem intrinsic at the ends of the pieces on either side.
    fn rewrite_transfer(&mut self, inst: Value, to: Value, from: Value, size: u32) {
        let is_fill = is_memset(self.emitter.body[inst].op);
        let mut done = 0;
        while done < size {
            let (destination, room) = self.side(to, done);
            let (source, supply) = if is_fill { (Side::Memory(from, 0), u32::MAX) } else { self.side(from, done) };
            let length = room.min(supply).min(size - done);
            match (destination, source) {
                (Side::Memory(to, to_offset), Side::Memory(from, from_offset)) => {
                    let operands = [self.address(to, to_offset), self.address(from, from_offset)];
                    self.shorter_transfer(inst, operands, length);
                }
                (Side::Scalar(candidate, piece, start), _) if is_fill => {
                    self.fill(candidate, piece, Bytes::new(start, length), from)
                }
                _ => self.copy_scalar(destination, source, length),
            }
            done += length;
        }
    }

    /// What is at an offset from a pointer, and how many bytes of it follow.
    fn side(&self, pointer: Value, offset: u32) -> (Side<'a>, u32) {
        let Some(Pointer { candidate, offset: first }) = self.slices.pointer(pointer) else {
            return (Side::Memory(pointer, offset), u32::MAX);
        };
        let candidate = &self.slices.candidates[candidate];
        let start = first as u32 + offset;
        let piece = &candidate.pieces_in(Bytes::new(start, 1))[0];
        let side = match piece.ty {
            Some(_) => Side::Scalar(candidate, piece, start),
            None => Side::Memory(piece.alloca, start - piece.bytes.start),
        };
        (side, piece.bytes.end - start)
    }

    fn address(&mut self, base: Value, offset: u32) -> Value {
        if offset == 0 {
            base
        } else {
            self.emitter.emit(Op::Address(offset.into()), self.emitter.body[base].ty, &[base])
        }
    }

    /// A copy of a mem intrinsic, with another destination, source and size.
    fn shorter_transfer(&mut self, inst: Value, [to, from]: [Value; 2], length: u32) {
        let body = &mut *self.emitter.body;
        let &[_, _, size, is_volatile, declaration] = body.operands_of(inst) else { unreachable!("they were counted") };
        let size = body.int(body[size].ty, length.into(), self.emitter.at);
        let op = body[inst].op;
        self.emitter.emit(op, Type::VOID, &[to, from, size, is_volatile, declaration]);
    }

    fn copy_scalar(&mut self, destination: Side, source: Side, length: u32) {
        let whole_type = |side: Side| match side {
            Side::Scalar(_, piece, _) if piece.bytes.size() == length => piece.ty,
            _ => None,
        };
        let ty = whole_type(destination).or(whole_type(source)).unwrap_or(Type::int(8 * length));
        // A mem intrinsic does not keep the alignment of its operands.
        let align = Align::default();
        let value = match source {
            Side::Scalar(candidate, _, start) => self.emitter.read(candidate, Bytes::new(start, length), ty),
            Side::Memory(base, offset) => {
                let address = self.address(base, offset);
                self.emitter.load(ty, address, align)
            }
        };
        match destination {
            Side::Scalar(candidate, _, start) => self.emitter.write(candidate, Bytes::new(start, length), value),
            Side::Memory(base, offset) => {
                let address = self.address(base, offset);
                self.emitter.store(value, address, align);
            }
        }
    }

    /// Does what `memset` does to some bytes of a piece.
    fn fill(&mut self, candidate: &Candidate, piece: &Piece, bytes: Bytes, byte: Value) {
        const ONE_IN_EACH_BYTE: i64 = 0x0101_0101_0101_0101;
        let emitter = &mut self.emitter;
        if let Some(ty) = piece.ty
            && piece.bytes == bytes
            && emitter.body.as_int(byte) == Some(0)
        {
            let zero = emitter.body.constant(Op::Zero, ty, emitter.at);
            return emitter.write(candidate, bytes, zero);
        }
        for word in words(Bytes::new(0, bytes.size()), i64::BITS / 8) {
            let wide = emitter.cast(Cast::ZExt, byte, Type::int(8 * word.size()));
            let repeated = emitter.binary_with(Binary::Mul, wide, ONE_IN_EACH_BYTE);
            emitter.write(candidate, Bytes::new(bytes.start + word.start, word.size()), repeated);
        }
    }
}
