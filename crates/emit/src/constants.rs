//! Constant lowering: evaluates the initializers of globals to bytes, and to relocations that the linker completes.

use dagr_ir::{
    Binary, Body, Cast, DataLayout, Global, GlobalId, GlobalKind, Linkage, Module, Op, Result, Type, Value, fail,
    refuse,
};
use dagr_machine::{Address, Data, DataRelocation, Symbol};

use crate::definition::{Definition, MAX_OBJECT_BYTES, Structor};

impl<F> Definition<F> {
    /// For a global that is not a function, whose initializer or target is `value`.
    pub fn of_constant(module: &Module, global: &Global, body: &Body, value: Value) -> Result<Self> {
        if !global.is_emitted() || global.section.as_deref() == Some(b"llvm.metadata") {
            return Ok(Self::None);
        }
        let evaluator = Evaluator::new(module, body, 0);
        match &global.name[..] {
            b"llvm.used" | b"llvm.compiler.used" => return Ok(Self::None),
            b"llvm.global_ctors" | b"llvm.global_dtors" => return evaluator.structors(value).map(Self::Structors),
            _ => {}
        }
        if global.linkage == Linkage::Appending {
            refuse!(global.at, "appending linkage on a variable of one's own");
        }
        if !matches!(global.kind, GlobalKind::Variable { .. }) {
            return evaluator.aliasee(global, value).map(Self::Alias);
        }
        evaluate(module, body, value, module.types.size(global.ty)).map(Self::Variable)
    }
}

/// The contents of a constant of this size.
pub(crate) fn evaluate(module: &Module, body: &Body, value: Value, size: u64) -> Result<Data> {
    let mut evaluator = Evaluator::new(module, body, size);
    evaluator.write(value, 0)?;
    Ok(evaluator.data)
}

struct Evaluator<'a> {
    module: &'a Module<'a>,
    body: &'a Body,
    layout: DataLayout,
    data: Data,
}

impl<'a> Evaluator<'a> {
    fn new(module: &'a Module<'a>, body: &'a Body, size: u64) -> Self {
        Self { module, body, layout: module.types.data_layout, data: Data { size, ..Data::default() } }
    }

    fn aliasee(&self, alias: &Global, value: Value) -> Result<Address> {
        let address = self.address(value)?;
        if alias.absolute_address.is_some() {
            return Ok(address);
        }
        if address.plus.is_none() || address.minus.is_some() {
            refuse!(alias.at, "an alias of a computed number");
        }
        match address.plus {
            Some(Symbol::Global(id)) if self.module.globals[GlobalId::from_u32(id)].is_emitted() => Ok(address),
            _ => fail!(alias.at, "an alias must point into something that this module defines"),
        }
    }

    fn structors(&self, list: Value) -> Result<Vec<Structor>> {
        let mut structors = Vec::new();
        for &entry in self.body.operands_of(list) {
            let &[priority, function, ref key @ ..] = self.body.operands_of(entry) else { continue };
            let key = key.first().and_then(|&key| self.body.as_global(key)).map(|id| &self.module.globals[id]);
            let priority = (self.address(priority)?.offset as u32).min(Structor::DEFAULT_PRIORITY);
            let function = self.address(function)?;
            if function.plus.is_some() && key.is_none_or(Global::is_emitted) {
                structors.push(Structor { priority, function, comdat: key.and_then(|key| key.comdat) });
            }
        }
        structors.sort_by_key(|structor| structor.priority);
        Ok(structors)
    }

    fn write(&mut self, value: Value, offset: u64) -> Result<()> {
        let body = self.body;
        let types = &self.module.types;
        let inst = &body[value];
        let members = body.operands_of(value);
        match inst.op {
            Op::Zero | Op::Undefined => Ok(()),
            Op::Bytes(bytes) => self.write_bytes(offset, &body.bytes[bytes.range()], inst.at),
            Op::Aggregate | Op::Splat if inst.ty.is_vector() => self.write_vector(inst.ty, members, offset, inst.at),
            Op::Aggregate => {
                for (index, &member) in (0..).zip(members) {
                    let (_, member_offset) = types.member(inst.ty, index).expect("the verifier counted them");
                    self.write(member, offset + member_offset)?;
                }
                Ok(())
            }
            Op::Cast(Cast::Bitcast) => {
                let source_type = body[members[0]].ty;
                if types.layout(source_type).is_none() {
                    refuse!(inst.at, "the type {}", types.display(source_type));
                }
                self.write(members[0], offset)
            }
            Op::Unsupported(op) => refuse!(inst.at, "`{}`", op.word()),
            Op::Int(_) | Op::Float(_) | Op::Words(_) => self.write_number(value, offset),
            _ => self.write_expression(value, offset),
        }
    }

    /// A number fills as many bytes as its width needs, and is extended to them with zeros.
    fn write_number(&mut self, value: Value, offset: u64) -> Result<()> {
        let inst = &self.body[value];
        let bits = inst.ty.bits();
        let store_size = bits.div_ceil(8);
        // A `ppc_fp128` is two doubles, which lie in the same order on any target.
        let reverses_words = self.layout.is_big_endian() && inst.ty != Type::PPC_FP128;
        for index in 0..bits.div_ceil(64) {
            let word_bits = (bits - 64 * index).min(64);
            let word_size = word_bits.div_ceil(8);
            let word = low_bits(self.body.word_of(value, index as usize).unwrap_or(0), word_bits);
            let start = if reverses_words { store_size - 8 * index - word_size } else { 8 * index };
            self.write_word(offset + u64::from(start), word, word_size, inst.at)?;
        }
        Ok(())
    }

    fn write_expression(&mut self, value: Value, offset: u64) -> Result<()> {
        let inst = &self.body[value];
        let address = self.address(value)?;
        let bits = self.module.types.total_bits(inst.ty);
        if !matches!(bits, 8 | 16 | 32 | 64) || address.plus.is_none() && address.minus.is_some() {
            refuse!(inst.at, "this expression in an initializer");
        }
        let size = bits / 8;
        if address.is_number() {
            return self.write_word(offset, address.offset as u64, size, inst.at);
        }
        self.data.relocations.push(DataRelocation { offset, size: size as u8, address, at: inst.at });
        self.grow_to(offset + u64::from(size), inst.at)
    }

    /// Lanes are packed with no padding. A splat has one member, which stands for all.
    fn write_vector(&mut self, ty: Type, members: &[Value], offset: u64, at: u32) -> Result<()> {
        let lane_bits = self.module.types.total_bits(ty.scalar()) as usize;
        let count = ty.lanes() as usize;
        let lanes = members.iter().cycle().take(count).enumerate();
        if lane_bits.is_multiple_of(8) {
            for (index, &lane) in lanes {
                self.write(lane, offset + (index * lane_bits / 8) as u64)?;
            }
            return Ok(());
        }
        // The vector is stored as one integer. In big-endian order, its first lane is the most significant.
        let mut bytes = vec![0; (lane_bits * count).div_ceil(8)];
        for (index, &lane) in lanes {
            let significance = if self.layout.is_big_endian() { count - 1 - index } else { index };
            for bit in 0..lane_bits {
                let Some(word) = self.body.word_of(lane, bit / 64) else {
                    refuse!(at, "this expression in an initializer")
                };
                let is_set = word & (1 << (bit % 64)) != 0;
                if is_set {
                    let position = significance * lane_bits + bit;
                    bytes[position / 8] |= 1 << (position % 8);
                }
            }
        }
        if self.layout.is_big_endian() {
            bytes.reverse();
        }
        self.write_bytes(offset, &bytes, at)
    }

    fn write_word(&mut self, offset: u64, word: u64, size: u32, at: u32) -> Result<()> {
        let field = &mut [0; 8][..size as usize];
        self.layout.store_integer(word, field);
        self.write_bytes(offset, field, at)
    }

    /// Zeros are not stored, so a variable that has nothing else is left with no bytes.
    fn write_bytes(&mut self, offset: u64, bytes: &[u8], at: u32) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            self.grow_to(offset + bytes.len() as u64, at)?;
            self.data.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn grow_to(&mut self, end: u64, at: u32) -> Result<()> {
        if end > MAX_OBJECT_BYTES {
            refuse!(at, "an initializer of more than 1 GiB");
        }
        if end as usize > self.data.bytes.len() {
            self.data.bytes.resize(end as usize, 0);
        }
        Ok(())
    }

    /// Evaluates a scalar constant expression.
    fn address(&self, value: Value) -> Result<Address> {
        self.evaluate(value, u32::MAX)
    }

    /// Only the low `used_bits` of the result matter, so truncation is left to whoever stores it.
    fn evaluate(&self, value: Value, used_bits: u32) -> Result<Address> {
        use Cast::*;
        let inst = &self.body[value];
        if inst.ty.is_vector() || !inst.ty.is_numeric() {
            refuse!(inst.at, "this expression in an initializer");
        }
        let bits = self.module.types.total_bits(inst.ty);
        let used_bits = used_bits.min(bits);
        let operand = |operand| self.evaluate(operand, used_bits);
        let address = match (inst.op, self.body.operands_of(value)) {
            (Op::Int(number), _) => Some(Address::number(number)),
            (Op::Zero | Op::Undefined, _) => Some(Address::number(0)),
            (Op::Global(id), _) => Some(Address::of(Symbol::Global(id.as_u32()))),
            (Op::BlockAddress(label), _) => Some(Address::of(Symbol::Label(label))),
            (Op::Address(offset), &[base]) => operand(base)?.checked_add(Address::number(offset)),
            (Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast | Bitcast), &[source]) => {
                let address = operand(source)?;
                let source_bits = self.module.types.total_bits(self.body[source].ty);
                if source_bits >= used_bits { Some(address) } else { zero_extend(address, source_bits) }
            }
            (Op::Binary(Binary::Add), &[left, right]) => operand(left)?.checked_add(operand(right)?),
            (Op::Binary(Binary::Sub), &[left, right]) => operand(left)?.checked_add(operand(right)?.negated()),
            _ => None,
        };
        match address {
            Some(address) => Ok(address),
            None => refuse!(inst.at, "this expression in an initializer"),
        }
    }
}

/// No relocation extends an address, so this works only on a number.
fn zero_extend(address: Address, from_bits: u32) -> Option<Address> {
    if !address.is_number() || from_bits >= 64 {
        return None;
    }
    Some(Address::number(low_bits(address.offset as u64, from_bits) as i64))
}

/// `count` is from 1 to 64.
fn low_bits(word: u64, count: u32) -> u64 {
    word & (u64::MAX >> (64 - count))
}
