//! Keeps the records of constants, and decodes one when a body first uses it.

use super::Decoder;
use super::codes::constant;
use super::operators::{CASTS, binary_operator, comparison};
use super::stream::{Fields, Stream, damaged, decode_signed};
use crate::{
    Assembly, Compound, Flags, GlobalId, Inst, MAX_NESTING, Op, Result, Span, Type, UnsupportedOp, Value, refuse,
};

// The flags of inline assembly.
const SIDE_EFFECTS: u64 = 1;
const ALIGN_STACK: u64 = 1 << 1;
const INTEL_DIALECT: u64 = 1 << 2;
const MAY_UNWIND: u64 = 1 << 3;

#[derive(Clone, Copy)]
pub(super) struct ConstantRecord {
    code: u32,
    ty: Type,
    fields: Span,
}

/// The constants of the module, or of one function.
#[derive(Default)]
pub(super) struct Constants {
    records: Vec<ConstantRecord>,
    fields: Vec<u64>,
}

impl Constants {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.fields.clear();
    }

    pub fn read(&mut self, mut stream: Stream, types: &[Type]) -> Result<()> {
        let mut ty = Type::I32;
        while let Some(code) = stream.next_record()? {
            if code == constant::SET_TYPE {
                ty = Fields { rest: &stream.fields, at: stream.offset() }.entry(types)?;
            } else {
                let fields = Span::append(&mut self.fields, stream.fields.iter().copied());
                self.records.push(ConstantRecord { code, ty, fields });
            }
        }
        Ok(())
    }

    /// A record and its fields.
    #[inline]
    pub fn get(&self, index: usize) -> Option<(ConstantRecord, &[u64])> {
        let record = *self.records.get(index)?;
        Some((record, &self.fields[record.fields.range()]))
    }

    /// The value of an integer that fits.
    pub fn integer(&self, index: u64) -> Option<i64> {
        let (record, fields) = self.get(index as usize)?;
        if !record.ty.is_scalar_int() {
            return None;
        }
        match (record.code, fields) {
            (constant::NULL, _) => Some(0),
            (constant::INTEGER, &[number]) if record.ty == Type::I1 => Some(decode_signed(number) & 1),
            (constant::INTEGER, &[number]) => Some(decode_signed(number)),
            (constant::WIDE_INTEGER, &[low, ref high @ ..]) => {
                let low = decode_signed(low);
                let is_extension = |&word: &u64| word == 0 || decode_signed(word) == -1 && low < 0;
                if high.iter().all(is_extension) { Some(low) } else { None }
            }
            _ => None,
        }
    }

    /// The function and the block of each `blockaddress`.
    pub fn labels(&self) -> impl Iterator<Item = (GlobalId, u32)> {
        self.records.iter().filter(|record| record.code == constant::BLOCK_ADDRESS).filter_map(|record| {
            match self.fields[record.fields.range()] {
                [_, function, block] if function < u32::MAX.into() => {
                    Some((GlobalId::from_u32(function as u32), block as u32))
                }
                _ => None,
            }
        })
    }
}

/// Whether it is an integer, or a float of up to 64 bits.
fn is_simple_number(ty: Type) -> bool {
    ty.is_scalar_int() || ty.is_scalar_float() && ty.bits() <= 64
}

/// The low and the high word of a float of more than 64 bits.
fn wide_float_words(ty: Type, first: u64, second: u64) -> [u64; 2] {
    // The first field of an `x86_fp80` has its highest 64 bits, and the second the other 16.
    if ty == Type::X86_FP80 { [first << 16 | second & 0xffff, first >> 48] } else { [first, second] }
}

impl Decoder<'_, '_> {
    /// Decodes a constant, within the limit on nesting.
    pub(super) fn nested_constant(&mut self, record: ConstantRecord, fields: &[u64]) -> Result<Value> {
        if self.nesting == MAX_NESTING {
            refuse!(self.at, "a constant that contains itself, or is nested more than {MAX_NESTING} deep,");
        }
        self.nesting += 1;
        let value = self.constant(record.code, record.ty, Fields { rest: fields, at: self.at });
        self.nesting -= 1;
        value
    }

    fn constant(&mut self, code: u32, ty: Type, mut fields: Fields) -> Result<Value> {
        let at = self.at;
        match (code, fields.rest) {
            (constant::INTEGER | constant::WIDE_INTEGER | constant::FLOAT, _) if ty.is_vector() => {
                let lane = self.constant(code, ty.scalar(), fields)?;
                Ok(self.compound_constant(Op::Splat, ty, &[lane]))
            }
            (constant::NULL, _) if is_simple_number(ty) => self.number(ty, 0),
            (constant::NULL, _) => Ok(self.body.constant(Op::Zero, ty, at)),
            (constant::UNDEF | constant::POISON, _) => Ok(self.body.constant(Op::Undefined, ty, at)),
            (constant::INTEGER, &[number]) => self.number(ty, decode_signed(number) as u64),
            (constant::WIDE_INTEGER, words) if ty.is_int() => {
                Ok(self.body.wide_int(ty, words.iter().map(|&word| decode_signed(word) as u64).collect(), at))
            }
            (constant::FLOAT, &[bits]) => self.number(ty, bits),
            (constant::FLOAT, &[first, second]) if ty.is_float() && ty.bits() > 64 => {
                let words = Span::append(&mut self.body.words, wide_float_words(ty, first, second));
                Ok(self.body.constant(Op::Words(words), ty, at))
            }
            (constant::AGGREGATE, members) => self.expression(Op::Aggregate, ty, members),
            (constant::STRING, characters) => self.string(ty, characters, characters.len()),
            (constant::C_STRING, characters) => self.string(ty, characters, characters.len() + 1),
            (constant::DATA, numbers) => self.data(ty, numbers),
            (constant::BINARY, &[_, left, right, ..]) => {
                self.expression(Op::Binary(binary_operator(&mut fields, ty)?), ty, &[left, right])
            }
            (constant::CAST, &[_, _, source]) => self.expression(Op::Cast(fields.entry(&CASTS)?), ty, &[source]),
            (constant::SELECT, &[condition, if_true, if_false]) => {
                self.expression(Op::Select, ty, &[condition, if_true, if_false])
            }
            (constant::EXTRACT_ELEMENT, &[_, vector, _, index]) => {
                self.expression(Op::ExtractElement, ty, &[vector, index])
            }
            (constant::INSERT_ELEMENT, &[vector, lane, _, index]) => {
                self.expression(Op::InsertElement, ty, &[vector, lane, index])
            }
            (constant::SHUFFLE_VECTOR | constant::SHUFFLE_VECTOR_WITH_TYPE, &[.., left, right, mask]) => {
                self.expression(Op::ShuffleVector, ty, &[left, right, mask])
            }
            (constant::COMPARE, &[_, left, right, predicate]) => {
                self.expression(comparison(predicate, at)?, ty, &[left, right])
            }
            (constant::UNARY, &[_, operand]) => self.expression(Op::FNeg, ty, &[operand]),
            (
                constant::GEP_WITHOUT_FLAGS
                | constant::INBOUNDS_GEP
                | constant::GEP_WITH_INRANGE_INDEX
                | constant::GEP_WITH_INRANGE
                | constant::GEP,
                _,
            ) => self.constant_getelementptr(code, fields),
            _ if ty.is_scalar_pointer() => self.pointer_constant(code, ty, fields),
            _ => Err(damaged(at, "there is no such kind of constant")),
        }
    }

    /// The kinds of constant that can only be pointers.
    fn pointer_constant(&mut self, code: u32, ty: Type, fields: Fields) -> Result<Value> {
        let op = match (code, fields.rest) {
            (constant::BLOCK_ADDRESS, &[_, function, block]) => self.block_address(function, block)?,
            (constant::DSO_LOCAL_EQUIVALENT, &[_, global]) if global < self.tables.sources.len() as u64 => {
                self.module.local_equivalent(GlobalId::from_u32(global as u32))
            }
            (constant::NO_CFI, &[_, global]) => return self.constant_operand(global),
            (constant::INLINE_ASM, _) => self.inline_assembly(fields)?,
            (constant::PTR_AUTH | constant::PTR_AUTH_2, _) => Op::Unsupported(UnsupportedOp::PtrAuth),
            _ => return Err(damaged(self.at, "there is no such kind of constant")),
        };
        Ok(self.body.constant(op, ty, self.at))
    }

    fn constant_operand(&mut self, number: u64) -> Result<Value> {
        let value = self.value_by_number(number)?;
        if self.body.is_constant(value) { Ok(value) } else { Err(damaged(self.at, "a constant holds a variable")) }
    }

    /// Adds a constant that has operands.
    fn compound_constant(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.body.add(op, ty, operands, self.at);
        self.body[value].flags = Flags::CONSTANT;
        value
    }

    /// The verifier takes it for granted that a result has the type that follows from the operands, so that is checked
    /// here.
    fn expression(&mut self, op: Op, ty: Type, numbers: &[u64]) -> Result<Value> {
        let operands = numbers.iter().map(|&number| self.constant_operand(number)).collect::<Result<Vec<_>>>()?;
        let type_of = |value: Value| self.body[value].ty;
        let fits = match (op, &operands[..]) {
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                type_of(left) == type_of(right) && ty == Type::I1.with_lanes(type_of(left).lanes())
            }
            (Op::Select, &[_, value, _]) | (Op::FNeg | Op::InsertElement, &[value, ..]) => type_of(value) == ty,
            (Op::ExtractElement, &[vector, _]) => type_of(vector).scalar() == ty,
            (Op::ShuffleVector, &[left, _, mask]) => type_of(left).with_lanes(type_of(mask).lanes()) == ty,
            _ => true,
        };
        if !fits {
            return Err(damaged(self.at, "a constant has another type than its operands give"));
        }
        Ok(self.compound_constant(op, ty, &operands))
    }

    /// A scalar of up to 64 bits.
    fn number(&mut self, ty: Type, bits: u64) -> Result<Value> {
        if !is_simple_number(ty) {
            return Err(damaged(self.at, "a number has another type"));
        }
        Ok(if ty.is_int() {
            self.body.int(ty, bits as i64, self.at)
        } else {
            self.body.constant(Op::Float(bits), ty, self.at)
        })
    }

    fn data(&mut self, ty: Type, numbers: &[u64]) -> Result<Value> {
        let element = self.module.types.member(ty, 0).map_or(ty.scalar(), |(element, _)| element);
        let members = numbers.iter().map(|&bits| self.number(element, bits)).collect::<Result<Vec<_>>>()?;
        Ok(self.compound_constant(Op::Aggregate, ty, &members))
    }

    fn append_bytes(&mut self, characters: &[u64]) -> Span {
        Span::append(&mut self.body.bytes, characters.iter().map(|&character| character as u8))
    }

    /// An array of `i8`, padded with zeros to `length`.
    fn string(&mut self, ty: Type, characters: &[u64], length: usize) -> Result<Value> {
        if self.module.types.compound(ty) != Some(&Compound::Array { element: Type::I8, length: length as u64 }) {
            return Err(damaged(self.at, "a string has another type"));
        }
        let start = self.append_bytes(characters).start as usize;
        self.body.bytes.resize(start + length, 0);
        Ok(self.body.constant(Op::Bytes(Span::new(start, start + length)), ty, self.at))
    }

    fn block_address(&self, function: u64, block: u64) -> Result<Op> {
        if let Some(owner) = self.module.globals.values().as_slice().get(function as usize) {
            owner.check_block_address(self.at)?;
        }
        let widen = |&(function, block): &(GlobalId, u32)| (u64::from(function.as_u32()), u64::from(block));
        match self.tables.labels.binary_search_by_key(&(function, block), widen) {
            Ok(label) => Ok(Op::BlockAddress(label as u32)),
            Err(_) => Err(damaged(self.at, "a blockaddress has no function")),
        }
    }

    fn inline_assembly(&mut self, mut fields: Fields) -> Result<Op> {
        let [_type, flags] = fields.array_or_zeros();
        let template = self.counted_string(&mut fields)?;
        let constraints = self.counted_string(&mut fields)?;
        self.body.assembly.push(Assembly {
            template,
            constraints,
            is_intel: flags & INTEL_DIALECT != 0,
            uses_stack: flags & ALIGN_STACK != 0,
            has_side_effects: flags & SIDE_EFFECTS != 0,
            may_unwind: flags & MAY_UNWIND != 0,
        });
        Ok(Op::Assembly(self.body.assembly.len() as u32 - 1))
    }

    /// A string after its length.
    fn counted_string(&mut self, fields: &mut Fields) -> Result<Span> {
        let length = fields.next()?;
        Ok(self.append_bytes(fields.take(length)?))
    }

    fn constant_getelementptr(&mut self, code: u32, mut fields: Fields) -> Result<Value> {
        let pointee = fields.entry(&self.tables.types)?;
        let has_flags = !matches!(code, constant::GEP_WITHOUT_FLAGS | constant::INBOUNDS_GEP);
        if has_flags {
            fields.next()?;
        }
        if code == constant::GEP_WITH_INRANGE {
            let bits = fields.next()?;
            fields.skip_range(bits)?;
        }
        // Each operand comes after its type, and there must be a base.
        let numbers = fields.rest.iter().skip(1).step_by(2);
        let operands = numbers.map(|&number| self.constant_operand(number)).collect::<Result<Vec<_>>>()?;
        fields.take(2)?;
        let inst = self.body.address(&self.module.types, pointee, &operands, self.at)?;
        Ok(self.body.values.push(Inst { flags: Flags::CONSTANT, ..inst }))
    }
}
