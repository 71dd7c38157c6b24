//! Converts between a value's scalar parts and the registers in which inline assembly sees it.

use dagr_ir::{Result, Type};
use smallvec::{SmallVec, smallvec};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::{Member, Number};
use crate::{Op, Ty, Value, Values};

impl FunctionBuilder<'_> {
    /// Returns the contents of `count` registers of the type `register`, in the order of their words in memory.
    pub(super) fn copy_to_registers(&mut self, ty: Type, parts: &[Value], register: Ty, count: u32) -> Result<Values> {
        if register.is_vector()
            && let Some(member) = self.as_vector_argument(ty)
            && member.part != Ty::I1
        {
            return Ok(smallvec![self.graph.calls().split_value(&member, parts)[0]]);
        }
        let is_one_scalar_register = count == 1 && !register.is_vector();
        // Assembly sees all of a register, so a boolean must be 0 or 1 in all of it.
        if is_one_scalar_register && ty == Type::I1 {
            let word = self.graph.resize(Op::ZEXT, parts[0], self.graph.word_type);
            return Ok(smallvec![if register.is_int() { word } else { self.graph.reinterpret(word, register) }]);
        }
        if is_one_scalar_register && let &[part] = parts {
            return Ok(smallvec![self.graph.reinterpret(part, register)]);
        }
        let member = self.members(ty)?[0];
        let word_bits = self.graph.word_bits();
        let mut types = self.graph.types();
        let lanes = types.lanes(member.ty, parts);
        let packed = types.pack(&lanes);
        let words = types.resize(Op::ZEXT, &packed, word_bits * count.max(2)).words;
        if register.is_vector() {
            return Ok(smallvec![self.graph.make(Op::PAIR, Ty::V128, &words)]);
        }
        if register.bits() > word_bits {
            return Ok(smallvec![self.graph.double_from_words(&words)]);
        }
        let mut registers: Values =
            words[..count as usize].iter().map(|&word| self.graph.reinterpret(word, register)).collect();
        if self.graph.is_big_endian() {
            registers.reverse();
        }
        Ok(registers)
    }

    /// Returns the scalar parts of a value of the type `ty`.
    pub(super) fn copy_from_registers(&mut self, ty: Type, registers: &[Value]) -> Result<Values> {
        let Member { ty, part, count, .. } = self.members(ty)?[0];
        let is_vector_register = self.graph.ty(registers[0]).is_vector();
        if is_vector_register
            && part != Ty::I1
            && let Some(member) = self.as_vector_argument(ty)
        {
            let mut parts = Values::new();
            self.graph.calls().join_value(&member, registers, &mut parts);
            return Ok(parts);
        }
        let words: SmallVec<[Value; 2]> = if is_vector_register {
            [0, 1].map(|index| self.graph.extract(Ty::I64, registers[0], index)).into()
        } else if count == 1 && registers.len() == 1 {
            return Ok(smallvec![self.graph.reinterpret(registers[0], part)]);
        } else if self.graph.ty(registers[0]) == Ty::F64 {
            self.graph.double_to_words(registers[0])
        } else {
            let word_type = self.graph.word_type;
            let mut words: SmallVec<_> =
                registers.iter().map(|&register| self.graph.reinterpret(register, word_type)).collect();
            if self.graph.is_big_endian() {
                words.reverse();
            }
            words
        };
        Ok(self.unpack_bits(&Number { bits: self.graph.word_bits() * words.len() as u32, words }, ty))
    }
}
