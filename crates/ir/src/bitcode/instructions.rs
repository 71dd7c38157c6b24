//! Reads instructions other than calls.

use super::Decoder;
use super::globals::alignment;
use super::stream::{Fields, damaged, signed};
use crate::*;

pub(super) const CASTS: [Cast; 14] = {
    use Cast::*;
    [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToAddr,
    ]
};

#[rustfmt::skip]
const UPDATES: [Rmw; 21] = {
    use Rmw::*;
    [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin,
        UIncWrap, UDecWrap, USubCond, USubSat, FMaximum, FMinimum,
    ]
};

/// The operations on floats have the numbers of the signed ones.
pub(super) fn binary(fields: &mut Fields, ty: Type) -> Result<Binary> {
    use Binary::*;
    fields.entry(if ty.is_float() { &[FAdd, FSub, FMul, UDiv, FDiv, URem, FRem] } else { &Binary::ALL[..13] })
}

pub(super) fn predicate(number: u64, at: u32) -> Result<Op> {
    use IntPredicate::*;
    let mut fields = Fields { rest: &[number ^ number & 32], at };
    if number < 32 {
        fields.entry(FloatPredicate::ALL).map(Op::FCmp)
    } else {
        fields.entry(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]).map(Op::ICmp)
    }
}

/// The lowest bit once stood for all of them. The others are in the order of [`Flags`].
pub(super) fn fast_math(bits: u64) -> Flags {
    if bits & 1 != 0 { Flags::FAST } else { Flags::from_bits_retain((bits << 4) as u16) & Flags::FAST }
}

fn flags_of(op: Op, is_float: bool, bits: u64) -> Flags {
    let if_lowest = |flag| if bits & 1 != 0 { flag } else { Flags::empty() };
    match op {
        _ if bits == 0 => Flags::empty(),
        Op::Cast(Cast::ZExt | Cast::UiToFp) => if_lowest(Flags::NNEG),
        _ if is_float => fast_math(bits),
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) | Op::Cast(Cast::Trunc) => {
            Flags::from_bits_retain(bits as u16 & 3)
        }
        Op::Binary(Binary::UDiv | Binary::SDiv | Binary::LShr | Binary::AShr) => if_lowest(Flags::EXACT),
        Op::Binary(Binary::Or) => if_lowest(Flags::DISJOINT),
        _ => Flags::empty(),
    }
}

impl Decoder<'_, '_> {
    fn ty(&self, fields: &mut Fields) -> Result<Type> {
        let ty = fields.entry(&self.tables.types)?;
        if ty == Type::VOID { Err(damaged(self.at, "a value has no type")) } else { Ok(ty) }
    }

    /// Two operands of one type.
    #[inline]
    fn pair(&mut self, fields: &mut Fields) -> Result<(Value, Value, Type)> {
        let first = self.typed_value(fields)?;
        Ok((first, self.value(fields, self.body[first].ty)?, self.body[first].ty))
    }

    #[inline]
    fn flagged(&mut self, op: Op, ty: Type, operands: &[Value], fields: &mut Fields) -> Inst {
        let is_float = ty.is_float() || matches!(op, Op::FCmp(_));
        Inst { flags: flags_of(op, is_float, fields.next_or_zero()), ..self.inst(op, ty, operands) }
    }

    #[inline]
    pub(super) fn instruction(&mut self, code: u32, mut fields: Fields) -> Result<Inst> {
        let (fields, at) = (&mut fields, self.at);
        Ok(match code {
            2 => {
                let (a, b, ty) = self.pair(fields)?;
                self.flagged(Op::Binary(binary(fields, ty)?), ty, &[a, b], fields)
            }
            3 => {
                let (source, ty) = (self.typed_value(fields)?, self.ty(fields)?);
                self.flagged(Op::Cast(fields.entry(&CASTS)?), ty, &[source], fields)
            }
            6 => {
                let operands = [self.typed_value(fields)?, self.typed_value(fields)?];
                self.inst(Op::ExtractElement, self.body[operands[0]].ty.scalar(), &operands)
            }
            7 => {
                let vector = self.typed_value(fields)?;
                let operands = [vector, self.value(fields, self.body[vector].ty.scalar())?, self.typed_value(fields)?];
                self.inst(Op::InsertElement, self.body[vector].ty, &operands)
            }
            8 => {
                let ((a, b, ty), mask) = (self.pair(fields)?, self.typed_value(fields)?);
                self.inst(
                    Op::ShuffleVector,
                    if ty.is_vector() { ty.with_lanes(self.body[mask].ty.lanes()) } else { ty },
                    &[a, b, mask],
                )
            }
            10 if fields.rest.is_empty() => self.inst(Op::Return, Type::VOID, &[]),
            10 | 39 => {
                let value = self.typed_value(fields)?;
                self.inst(if code == 10 { Op::Return } else { Op::Resume }, Type::VOID, &[value])
            }
            11 if fields.rest.len() == 1 => self.edges(fields, 1).map(|()| self.inst(Op::Jump, Type::VOID, &[]))?,
            11 => {
                let condition = self.edges(fields, 2).and_then(|()| self.value(fields, Type::I1))?;
                self.inst(Op::Branch, Type::VOID, &[condition])
            }
            12 => self.switch(fields)?,
            13 => self.call(Op::Invoke, *fields)?,
            15 => self.inst(Op::Unreachable, Type::VOID, &[]),
            16 => self.phi(fields)?,
            19 => self.alloca(fields)?,
            20 | 41 => {
                let (address, ty) = (self.typed_value(fields)?, self.ty(fields)?);
                self.access(fields, ty).map(|access| self.inst(Op::Load(access), ty, &[address]))?
            }
            23 => {
                let list = self.ty(fields).and_then(|ty| self.value(fields, ty))?;
                self.ty(fields).map(|ty| self.inst(Op::VaArg, ty, &[list]))?
            }
            26 | 27 => self.member_access(code == 27, fields)?,
            28 => {
                let (a, b, ty) = self.pair(fields)?;
                self.flagged(predicate(fields.next()?, at)?, Type::I1.with_lanes(ty.lanes()), &[a, b], fields)
            }
            29 => {
                let ((a, b, ty), condition) = (self.pair(fields)?, self.typed_value(fields)?);
                self.flagged(Op::Select, ty, &[condition, a, b], fields)
            }
            31 => {
                let address = self.ty(fields).and_then(|ty| self.value(fields, ty))?;
                self.edges(fields, fields.rest.len() as u64)?;
                self.inst(Op::IndirectBranch, Type::VOID, &[address])
            }
            34 => self.call(Op::Call, *fields)?,
            36 => ordered(fields, Access::default()).map(|access| self.inst(Op::Fence(access), Type::VOID, &[]))?,
            38 | 59 => {
                let address = self.typed_value(fields)?;
                let value = if code == 59 {
                    self.typed_value(fields)?
                } else {
                    self.relative(fields).and_then(|it| self.numbered(it))?
                };
                let (op, is_volatile, ty) = (fields.entry(&UPDATES)?, fields.next()? != 0, self.body[value].ty);
                let mut access = ordered(fields, Access { is_volatile, ..Access::default() })?;
                access.align = self.align(fields.next_or_zero(), ty)?;
                self.inst(Op::AtomicRmw(op, access), ty, &[address, value])
            }
            43 => {
                let pointee = fields.next().and_then(|_| self.ty(fields))?;
                while self.buffers.stack.is_empty() || !fields.rest.is_empty() {
                    self.typed_value(fields).map(|value| self.buffers.stack.push(value))?;
                }
                let inst = self.body.address(&self.module.types, pointee, &self.buffers.stack, at)?;
                self.buffers.stack.clear();
                inst
            }
            44 | 45 => {
                let (address, value) = (self.typed_value(fields)?, self.typed_value(fields)?);
                self.access(fields, self.body[value].ty)
                    .map(|access| self.inst(Op::Store(access), Type::VOID, &[value, address]))?
            }
            46 => self.compare_exchange(fields)?,
            47 => {
                let (ty, is_cleanup) = (self.ty(fields)?, fields.next()? != 0);
                for _ in 0..fields.next()? {
                    fields
                        .next()
                        .and_then(|_| self.typed_value(fields))
                        .map(|clause| self.buffers.stack.push(clause))?;
                }
                self.stacked(Op::LandingPad { is_cleanup }, ty)
            }
            48..=52 => refuse!(at, "an instruction for Windows' exceptions"),
            56 | 58 => {
                let operand = self.typed_value(fields)?;
                fields.next_or_zero();
                self.flagged(if code == 56 { Op::FNeg } else { Op::Freeze }, self.body[operand].ty, &[operand], fields)
            }
            57 => self.call(Op::CallBranch, *fields)?,
            _ => return Err(damaged(at, "there is no such instruction")),
        })
    }

    fn switch(&mut self, fields: &mut Fields) -> Result<Inst> {
        let ty = self.ty(fields)?;
        let mut operand = self.value(fields, ty)?;
        loop {
            self.buffers.stack.push(operand);
            self.edges(fields, 1)?;
            let Some(&case) = fields.rest.split_off_first() else { return Ok(self.stacked(Op::Switch, Type::VOID)) };
            operand = self.numbered(case)?;
        }
    }

    fn phi(&mut self, fields: &mut Fields) -> Result<Inst> {
        let (ty, start) = (self.ty(fields)?, self.buffers.phis.incoming.len());
        while fields.rest.len() >= 2 {
            let value = self.numbered_as(self.next_number().wrapping_sub(signed(fields.next()?) as u64), ty)?;
            let block = self.block(fields)?;
            self.buffers.phis.incoming.push((value, block));
        }
        Ok(Inst { operands: Span::new(start, self.buffers.phis.incoming.len()), ..self.inst(Op::Param, ty, &[]) })
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Inst> {
        let element = self.ty(fields)?;
        let count_type = self.ty(fields)?;
        let [count, packed, space] = fields.several();
        // The count may be defined in a block that comes later in the file.
        let count = self.numbered_as(count, count_type)?;
        let align = self.align(packed & 31 | packed >> 8 << 5, element)?;
        let op = match packed {
            _ if packed & 1 << 5 != 0 => Op::Exotic(Exotic::InAlloca),
            _ if packed & 1 << 7 != 0 => Op::Exotic(Exotic::SwiftError),
            _ => Op::Alloca { element, align },
        };
        Ok(self.inst(op, Type::pointer(space.min(Type::MAX_ADDRESS_SPACE.into()) as u32), &[count]))
    }

    fn member_access(&mut self, inserts: bool, fields: &mut Fields) -> Result<Inst> {
        let given = 1 + usize::from(inserts);
        (0..given).try_for_each(|_| self.typed_value(fields).map(|value| self.buffers.stack.push(value)))?;
        self.buffers.stack.extend(fields.rest.iter().map(|&index| self.body.int(Type::I64, index as i64, self.at)));
        let (aggregate, indices) = (self.body[self.buffers.stack[0]].ty, &self.buffers.stack[given..]);
        match self.body.member_type(&self.module.types, aggregate, indices).filter(|_| !indices.is_empty()) {
            Some(_) if inserts => Ok(self.stacked(Op::InsertValue, aggregate)),
            Some(member) => Ok(self.stacked(Op::ExtractValue, member)),
            None => Err(damaged(self.at, "the indices lead to no member")),
        }
    }

    #[inline]
    fn align(&self, field: u64, ty: Type) -> Result<Align> {
        Ok(alignment(field, self.at)?
            .unwrap_or_else(|| Align::of(self.module.types.layout(ty).map_or(1, |it| it.align.into()))))
    }

    /// What ends a load or a store.
    #[inline]
    fn access(&self, fields: &mut Fields, ty: Type) -> Result<Access> {
        let access =
            Access { align: self.align(fields.next()?, ty)?, is_volatile: fields.next()? != 0, ..Access::default() };
        if fields.rest.is_empty() { Ok(access) } else { ordered(fields, access) }
    }

    fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Inst> {
        let (address, (expected, new, ty)) = (self.typed_value(fields)?, self.pair(fields)?);
        let is_volatile = fields.next()? != 0;
        let mut access = ordered(fields, Access { is_volatile, ..Access::default() })?;
        access.ordering = Ordering::covering(access.ordering, ordered(fields, access)?.ordering);
        access.align = self.align(fields.next_or_zero(), ty)?;
        let result = self.module.types.intern(Compound::Struct { fields: [ty, Type::I1].into(), packed: false });
        Ok(self.inst(Op::CmpXchg(access), result, &[address, expected, new]))
    }
}

/// An ordering, counted from one, and a scope, of which the first is a single thread.
fn ordered(fields: &mut Fields, access: Access) -> Result<Access> {
    let ordering = Fields { rest: &[fields.next()?.wrapping_sub(1)], at: fields.at }.entry(Ordering::ALL)?;
    Ok(Access { ordering: Some(ordering), is_single_thread: fields.next()? == 0, ..access })
}
