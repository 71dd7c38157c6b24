//! Accesses through pointers into segments, such as x86-64's `__seg_gs`.

use dagr_ir::{self as ir, Access, Align, Intrinsic, Ordering, Result, Type};
use dagr_machine::{Opcode, SlotKind};

use super::builder::FunctionBuilder;
use crate::{Ty, Values};

const MAX_BYTES: u64 = 4096;

/// One integer of a value in a segment, with its instructions.
struct Piece {
    offset: u64,
    ty: Ty,
    load: Opcode,
    store: Opcode,
}

impl FunctionBuilder<'_> {
    /// Lowers an instruction if it loads from a segment or stores to one, and refuses any other that would touch one.
    #[cold]
    pub(super) fn try_segment_access(&mut self, inst: ir::Value) -> Result<bool> {
        let body = self.body;
        let operands = body.operands_of(inst);
        let is_segment = |&value: &ir::Value| body[value].ty.is_segment_pointer();
        let touches_segment = match (body[inst].op, operands) {
            (ir::Op::Load(access), [pointer]) if is_segment(pointer) => {
                self.load_from_segment(inst, *pointer, access)?;
                return Ok(true);
            }
            (ir::Op::Store(access), [stored, pointer]) if is_segment(pointer) => {
                self.store_to_segment(*stored, *pointer, access)?;
                return Ok(true);
            }
            (ir::Op::AtomicRmw(..) | ir::Op::CmpXchg(_) | ir::Op::VaArg, _) => operands.iter().any(is_segment),
            (ir::Op::Intrinsic(Intrinsic::PtrMask | Intrinsic::IsConstant | Intrinsic::ObjectSize), _) => false,
            (ir::Op::Intrinsic(intrinsic), _) => !intrinsic.is_hint() && operands.iter().any(is_segment),
            (_, [args @ .., callee]) if let Some(call) = body.call_of(inst) => {
                let mut args = args.iter().zip(&body.attributes[call.args.range()]);
                is_segment(callee) || args.any(|(arg, attributes)| is_segment(arg) && attributes.pointee != Type::VOID)
            }
            _ => false,
        };
        if touches_segment {
            return Err(self.unsupported("reaching a segment by anything but a load or a store"));
        }
        Ok(false)
    }

    fn load_from_segment(&mut self, load: ir::Value, pointer: ir::Value, access: Access) -> Result<()> {
        let ty = self.body[load].ty;
        let pieces = self.segment_pieces(ty, pointer, access)?;
        let address = self.node(pointer)?;
        let mut words = Values::new();
        for piece in &pieces {
            let address = self.graph.offset(address, piece.offset as i64);
            words.push(self.graph.instruction(piece.load, &[address], &[piece.ty])[0]);
        }
        if self.is_single_word(ty) {
            self.define(load, &words);
            return Ok(());
        }
        let copy = self.graph.new_slot(SlotKind::Local, self.module.types.size(ty), Align(3));
        for (piece, word) in pieces.iter().zip(words) {
            self.graph.store_at(word, copy, piece.offset, Access::default());
        }
        let parts = self.load_parts(ty, copy, Access::default())?;
        self.define(load, &parts);
        Ok(())
    }

    fn store_to_segment(&mut self, stored: ir::Value, pointer: ir::Value, access: Access) -> Result<()> {
        let ty = self.body[stored].ty;
        let pieces = self.segment_pieces(ty, pointer, access)?;
        let address = self.node(pointer)?;
        let mut words = self.scalar_parts(stored)?;
        if !self.is_single_word(ty) {
            let copy = self.graph.new_slot(SlotKind::Local, self.module.types.size(ty), Align(3));
            self.store_parts(ty, &words, copy, Access::default())?;
            words = pieces
                .iter()
                .map(|piece| self.graph.load_at(piece.ty, copy, piece.offset, Access::default()))
                .collect();
        }
        for (piece, word) in pieces.iter().zip(words) {
            let address = self.graph.offset(address, piece.offset as i64);
            self.graph.instruction(piece.store, &[word, address], &[]);
        }
        Ok(())
    }

    /// Any other value goes through a copy on the stack.
    fn is_single_word(&self, ty: Type) -> bool {
        ty.is_scalar_pointer() || self.graph.legal_type(ty).is_some_and(|ty| ty.is_int() && ty != Ty::I1)
    }

    /// The integers that cover a value in a segment.
    fn segment_pieces(&self, ty: Type, pointer: ir::Value, access: Access) -> Result<Vec<Piece>> {
        let bytes = if ty.is_int() || ty.is_float() {
            u64::from(ty.bits() * ty.lanes().max(1)).div_ceil(8)
        } else {
            self.module.types.size(ty)
        };
        let word_bytes = u64::from(self.graph.word_type.bytes());
        if bytes > MAX_BYTES
            || access.ordering == Some(Ordering::SeqCst)
            || access.ordering.is_some() && bytes > word_bytes
        {
            return Err(self.unsupported("in a segment, an access that is very wide or sequentially consistent"));
        }
        let address_space = self.body[pointer].ty.address_space();
        let mut pieces = Vec::new();
        let mut offset = 0;
        while offset < bytes {
            let ty = Ty::of_bytes(word_bytes.min(1 << (bytes - offset).ilog2()) as u32);
            let Some([load, store]) = self.graph.target.isa.segment_accesses(address_space, ty) else {
                return Err(
                    self.unsupported(format_args!("on this target, an access to address space {address_space}"))
                );
            };
            pieces.push(Piece { offset, ty, load, store });
            offset += u64::from(ty.bytes());
        }
        Ok(pieces)
    }
}
