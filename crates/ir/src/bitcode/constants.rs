//! Finds values by their numbers, and makes constants of their records.

use super::Decoder;
use super::attributes::skip_range;
use super::instructions::{CASTS, binary, predicate};
use super::stream::{Fields, Stream, damaged, signed};
use crate::text::MAX_NESTING;
use crate::*;

const BLOCK_ADDRESS: u32 = 21;

#[derive(Clone, Copy)]
struct Record {
    code: u32,
    ty: Type,
    fields: Span,
}

#[derive(Default)]
pub(super) struct Constants {
    records: Vec<Record>,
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
            if code == 1 {
                ty = Fields { rest: &stream.fields, at: stream.offset() }.entry(types)?;
            } else {
                self.records.push(Record {
                    code,
                    ty,
                    fields: Span::append(&mut self.fields, stream.fields.iter().copied()),
                });
            }
        }
        Ok(())
    }

    /// The value of an integer that fits.
    pub fn integer(&self, index: u64) -> Option<i64> {
        let record = self.records.get(index as usize).filter(|it| it.ty.is_int() && !it.ty.is_vector())?;
        match (record.code, &self.fields[record.fields.range()]) {
            (2, _) => Some(0),
            (4, &[number]) => Some(if record.ty == Type::I1 { signed(number) & 1 } else { signed(number) }),
            (5, &[low, ref high @ ..]) => {
                high.iter().all(|&word| word == 0 || signed(word) == -1 && signed(low) < 0).then(|| signed(low))
            }
            _ => None,
        }
    }

    /// The function and the block of each `blockaddress`.
    pub fn labels(&self) -> impl Iterator<Item = (GlobalId, u32)> {
        self.records.iter().filter(|record| record.code == BLOCK_ADDRESS).filter_map(|record| {
            match self.fields[record.fields.range()] {
                [_, function @ ..0xffff_ffff, block] => Some((GlobalId::from_u32(function as u32), block as u32)),
                _ => None,
            }
        })
    }
}

impl Decoder<'_, '_> {
    /// A value that is defined by now, or has been used with its type.
    #[inline]
    pub(super) fn numbered(&mut self, number: u64) -> Result<Value> {
        let known = match (number as usize).checked_sub(self.buffers.shared.len()) {
            Some(local) => self.buffers.locals.get(local).copied().flatten(),
            None => Some(self.buffers.shared[number as usize])
                .filter(|it| it.0 == self.buffers.bodies_read)
                .and_then(|it| it.1),
        };
        known.map_or_else(|| self.first_use(number as usize), Ok)
    }

    #[inline]
    pub(super) fn numbered_as(&mut self, number: u64, ty: Type) -> Result<Value> {
        let value = match (number as usize).checked_sub(self.buffers.shared.len()) {
            Some(local) if (self.defined..self.room).contains(&local) => self.forward(local, ty),
            _ => self.numbered(number)?,
        };
        if self.body[value].ty == ty { Ok(value) } else { Err(damaged(self.at, "a value is used as another type")) }
    }

    fn forward(&mut self, local: usize, ty: Type) -> Value {
        self.buffers.locals.resize(self.buffers.locals.len().max(local + 1), None);
        *self.buffers.locals[local].get_or_insert_with(|| self.body.add(Op::Forward, ty, &[], self.at))
    }

    fn first_use(&mut self, number: usize) -> Result<Value> {
        let (tables, own) = (self.tables, number.wrapping_sub(self.buffers.shared.len() + self.first_constant));
        let value = if number < tables.sources.len() {
            let id = GlobalId::from_u32(number as u32);
            self.body.constant(Op::Global(id), Type::pointer(self.module.globals[id].address_space), self.at)
        } else if let Some(&record) = tables.constants.records.get(number - tables.sources.len()) {
            self.nested(record, &tables.constants.fields[record.fields.range()])?
        } else if let Some(&record) = self.buffers.constants.records.get(own) {
            let fields = smallvec::SmallVec::<[u64; 8]>::from(&self.buffers.constants.fields[record.fields.range()]);
            self.nested(record, &fields)?
        } else {
            return Err(damaged(self.at, "a value is not defined"));
        };
        match number.checked_sub(self.buffers.shared.len()) {
            Some(local) => self.buffers.locals[local] = Some(value),
            None => self.buffers.shared[number] = (self.buffers.bodies_read, Some(value)),
        }
        Ok(value)
    }

    fn nested(&mut self, record: Record, fields: &[u64]) -> Result<Value> {
        if self.nesting == MAX_NESTING {
            refuse!(self.at, "a constant that contains itself, or is nested more than {MAX_NESTING} deep,");
        }
        self.nesting += 1;
        let value = self.constant(record.code, record.ty, Fields { rest: fields, at: self.at });
        self.nesting -= 1;
        value
    }

    fn member(&mut self, number: u64) -> Result<Value> {
        let value = self.numbered(number)?;
        if self.body.is_constant(value) { Ok(value) } else { Err(damaged(self.at, "a constant holds a variable")) }
    }

    fn composed(&mut self, op: Op, ty: Type, members: &[Value]) -> Value {
        let value = self.body.add(op, ty, members, self.at);
        self.body[value].flags = Flags::CONSTANT;
        value
    }

    fn expression(&mut self, op: Op, ty: Type, numbers: &[u64]) -> Result<Value> {
        let members = numbers.iter().map(|&number| self.member(number)).collect::<Result<Vec<_>>>()?;
        let fits = match (op, &members[..]) {
            (Op::ICmp(_) | Op::FCmp(_), &[a, b]) => {
                self.body[a].ty == self.body[b].ty && ty == Type::I1.with_lanes(self.body[a].ty.lanes())
            }
            (Op::Select, &[_, a, _]) | (Op::FNeg | Op::InsertElement, &[a, ..]) => self.body[a].ty == ty,
            (Op::ExtractElement, &[a, _]) => self.body[a].ty.scalar() == ty,
            (Op::ShuffleVector, &[a, _, mask]) => self.body[a].ty.with_lanes(self.body[mask].ty.lanes()) == ty,
            _ => true,
        };
        if fits {
            Ok(self.composed(op, ty, &members))
        } else {
            Err(damaged(self.at, "a constant has another type than its operands give"))
        }
    }

    /// A scalar of up to 64 bits.
    fn number(&mut self, ty: Type, bits: u64) -> Result<Value> {
        match ty {
            _ if ty.is_vector() || !ty.is_int() && (!ty.is_float() || ty.bits() > 64) => {
                Err(damaged(self.at, "a number has another type"))
            }
            _ if ty.is_int() => Ok(self.body.int(ty, bits as i64, self.at)),
            _ => Ok(self.body.constant(Op::Float(bits), ty, self.at)),
        }
    }

    fn bytes(&mut self, fields: &[u64]) -> Span {
        Span::append(&mut self.body.bytes, fields.iter().map(|&field| field as u8))
    }

    fn constant(&mut self, code: u32, ty: Type, mut fields: Fields) -> Result<Value> {
        let (at, types) = (self.at, &self.module.types);
        let op = match (code, fields.rest) {
            (4..=6, _) if ty.is_vector() => {
                return self.constant(code, ty.scalar(), fields).map(|lane| self.composed(Op::Splat, ty, &[lane]));
            }
            (2, _) if !ty.is_vector() && (ty.is_int() || ty.is_float() && ty.bits() <= 64) => {
                return self.number(ty, 0);
            }
            (2, _) => Op::Zero,
            (3 | 26, _) => Op::Undefined,
            (4, &[number]) => return self.number(ty, signed(number) as u64),
            (5, words) if ty.is_int() => {
                return Ok(self.body.wide_int(ty, words.iter().map(|&it| signed(it) as u64).collect(), at));
            }
            (6, &[bits]) => return self.number(ty, bits),
            (6, &[first, second]) if ty.is_float() && ty.bits() > 64 => {
                let words =
                    if ty == Type::X86_FP80 { [first << 16 | second & 0xffff, first >> 48] } else { [first, second] };
                Op::Words(Span::append(&mut self.body.words, words))
            }
            (7, members) => return self.expression(Op::Aggregate, ty, members),
            (8 | 9, characters) => {
                let length = characters.len() as u64 + u64::from(code == 9);
                if types.compound(ty) != Some(&Compound::Array { element: Type::I8, length }) {
                    return Err(damaged(at, "a string has another type"));
                }
                let start = self.bytes(characters).start as usize;
                self.body.bytes.resize(start + length as usize, 0);
                Op::Bytes(Span::new(start, self.body.bytes.len()))
            }
            (22, numbers) => {
                let element = types.member(ty, 0).map_or(ty.scalar(), |member| member.0);
                let members = numbers.iter().map(|&bits| self.number(element, bits)).collect::<Result<Vec<_>>>()?;
                return Ok(self.composed(Op::Aggregate, ty, &members));
            }
            (10, &[_, a, b, ..]) => return self.expression(Op::Binary(binary(&mut fields, ty)?), ty, &[a, b]),
            (11, &[_, _, source]) => return self.expression(Op::Cast(fields.entry(&CASTS)?), ty, &[source]),
            (13, &[condition, a, b]) => return self.expression(Op::Select, ty, &[condition, a, b]),
            (14, &[_, vector, _, index]) => return self.expression(Op::ExtractElement, ty, &[vector, index]),
            (15, &[vector, lane, _, index]) => return self.expression(Op::InsertElement, ty, &[vector, lane, index]),
            (16 | 19, &[.., a, b, mask]) => return self.expression(Op::ShuffleVector, ty, &[a, b, mask]),
            (17, &[_, a, b, number]) => return self.expression(predicate(number, at)?, ty, &[a, b]),
            (25, &[_, operand]) => return self.expression(Op::FNeg, ty, &[operand]),
            (12 | 20 | 24 | 31 | 32, _) => return self.constant_address(code, fields),
            _ if !ty.is_pointer() || ty.is_vector() => return Err(damaged(at, "there is no such kind of constant")),
            (BLOCK_ADDRESS, &[_, function, block]) => {
                if let Some(owner) = self.module.globals.values().as_slice().get(function as usize) {
                    owner.check_block_address(at)?;
                }
                let label = self
                    .tables
                    .labels
                    .binary_search_by_key(&(function, block), |it| (it.0.as_u32().into(), it.1.into()))
                    .ok();
                Op::BlockAddress(label.ok_or_else(|| damaged(at, "a blockaddress has no function"))? as u32)
            }
            (27, &[_, global]) if global < self.tables.sources.len() as u64 => {
                self.module.local_equivalent(GlobalId::from_u32(global as u32))
            }
            (29, &[_, global]) => return self.member(global),
            (30, _) => {
                let [_, flags] = fields.several();
                let mut string = || fields.next().and_then(|length| fields.take(length)).map(|text| self.bytes(text));
                let assembly = Assembly {
                    template: string()?,
                    constraints: string()?,
                    is_intel: flags & 4 != 0,
                    uses_stack: flags & 2 != 0,
                };
                self.body.assembly.push(assembly);
                Op::Assembly(self.body.assembly.len() as u32 - 1)
            }
            (33 | 34, _) => Op::Exotic(Exotic::PtrAuth),
            _ => return Err(damaged(at, "there is no such kind of constant")),
        };
        Ok(self.body.constant(op, ty, at))
    }

    fn constant_address(&mut self, code: u32, mut fields: Fields) -> Result<Value> {
        let pointee = fields.entry(&self.tables.types)?;
        fields.take((code > 20).into())?;
        if code == 31 {
            fields.next().and_then(|bits| skip_range(&mut fields, bits))?;
        }
        let given =
            fields.rest.iter().skip(1).step_by(2).map(|&number| self.member(number)).collect::<Result<Vec<_>>>()?;
        fields.take(2)?;
        let inst = self.body.address(&self.module.types, pointee, &given, self.at)?;
        Ok(self.body.values.push(Inst { flags: Flags::CONSTANT, ..inst }))
    }
}
