//! Evaluates initializers to bytes, and to addresses that the linker completes.

use dagr_ir::{Binary, Body, Cast, Global, GlobalId, GlobalKind, Linkage, Module, Op, Result, Type, Value, refuse};
use dagr_machine::Symbol;

use crate::{Definition, Initializer, MAX_OBJECT_BYTES};

/// That of a constructor which runs after all the numbered ones.
pub(crate) const DEFAULT_PRIORITY: u32 = 65535;

/// `plus - minus + offset`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub plus: Option<Symbol>,
    pub minus: Option<Symbol>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct DataRelocation {
    pub offset: u64,
    /// 1, 2, 4 or 8.
    pub size: u8,
    pub address: Address,
    /// Where it is in the input.
    pub at: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    pub size: u64,
    /// Zeros follow, up to the size.
    pub bytes: Vec<u8>,
    /// In ascending order.
    pub relocations: Vec<DataRelocation>,
}

impl<F> Definition<F> {
    /// For a global that is not a function, whose initializer or target is `value`.
    pub fn of_constant(module: &Module, global: &Global, body: &Body, value: Value) -> Result<Self> {
        let mut evaluator =
            Evaluator { module, body, data: Data { size: module.types.size(global.ty), ..Data::default() } };
        match (&global.kind, &global.name[..]) {
            _ if !global.is_emitted() || global.section.as_deref() == Some(b"llvm.metadata") => Ok(Self::None),
            (_, b"llvm.used" | b"llvm.compiler.used") => Ok(Self::None),
            (_, b"llvm.global_ctors" | b"llvm.global_dtors") => evaluator.initializers(value).map(Self::Initializers),
            _ if global.linkage == Linkage::Appending => {
                refuse!(global.at, "appending linkage on a variable of one's own")
            }
            (GlobalKind::Variable { .. }, _) => evaluator.write(value, 0).map(|()| Self::Variable(evaluator.data)),
            _ => evaluator.aliasee(global, value).map(Self::Alias),
        }
    }
}

struct Evaluator<'a> {
    module: &'a Module<'a>,
    body: &'a Body,
    data: Data,
}

impl Evaluator<'_> {
    fn aliasee(&self, alias: &Global, value: Value) -> Result<Address> {
        match self.address(value)? {
            address @ Address { plus: Some(Symbol::Global(id)), minus: None, .. }
                if self.module.globals[GlobalId::from_u32(id)].is_emitted() =>
            {
                Ok(address)
            }
            Address { plus: None, .. } | Address { minus: Some(_), .. } => refuse!(alias.at, "an alias of a number"),
            _ => dagr_ir::fail!(alias.at, "an alias must point into something that this module defines"),
        }
    }

    fn initializers(&self, list: Value) -> Result<Vec<Initializer>> {
        let mut entries = Vec::new();
        for &entry in self.body.operands_of(list) {
            let &[priority, function, ref key @ ..] = self.body.operands_of(entry) else { continue };
            let key = key.first().and_then(|&key| self.body.as_global(key)).map(|id| &self.module.globals[id]);
            let priority = (self.address(priority)?.offset as u32).min(DEFAULT_PRIORITY);
            let function = self.address(function)?;
            if function.plus.is_some() && key.is_none_or(Global::is_emitted) {
                entries.push(Initializer { priority, function, comdat: key.and_then(|key| key.comdat) });
            }
        }
        entries.sort_by_key(|entry| entry.priority);
        Ok(entries)
    }

    fn put(&mut self, offset: u64, bytes: &[u8], at: u32) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            self.reach(offset + bytes.len() as u64, at)?;
            self.data.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn reach(&mut self, end: u64, at: u32) -> Result<()> {
        if end > MAX_OBJECT_BYTES {
            refuse!(at, "an initializer of more than 1 GiB");
        }
        self.data.bytes.resize(self.data.bytes.len().max(end as usize), 0);
        Ok(())
    }

    fn write(&mut self, value: Value, offset: u64) -> Result<()> {
        let (body, types) = (self.body, &self.module.types);
        let (inst, members) = (&body[value], body.operands_of(value));
        match inst.op {
            Op::Zero | Op::Undefined => Ok(()),
            Op::Bytes(bytes) => self.put(offset, &body.bytes[bytes.range()], inst.at),
            Op::Aggregate | Op::Splat if inst.ty.is_vector() => self.write_vector(inst.ty, members, offset, inst.at),
            Op::Aggregate => (0..).zip(members).try_for_each(|(index, &member)| {
                self.write(member, offset + types.member(inst.ty, index).expect("the verifier counted them").1)
            }),
            Op::Cast(Cast::Bitcast) if types.layout(body[members[0]].ty).is_none() => {
                refuse!(inst.at, "the type {}", types.display(body[members[0]].ty))
            }
            Op::Cast(Cast::Bitcast) => self.write(members[0], offset),
            Op::Unsupported(it) => refuse!(inst.at, "`{}`", it.word()),
            Op::Int(_) | Op::Float(_) | Op::Words(_) => (0..inst.ty.bits().div_ceil(64)).try_for_each(|index| {
                let (word, bits) =
                    (body.word_of(value, index as usize).unwrap_or(0), (inst.ty.bits() - 64 * index).min(64));
                let bytes = (word << (64 - bits) >> (64 - bits)).to_le_bytes();
                self.put(offset + 8 * u64::from(index), &bytes[..bits.div_ceil(8) as usize], inst.at)
            }),
            _ => match (self.address(value)?, types.total_bits(inst.ty)) {
                (Address { plus: None, minus: None, offset: number }, bits @ (8 | 16 | 32 | 64)) => {
                    self.put(offset, &number.to_le_bytes()[..bits as usize / 8], inst.at)
                }
                (address @ Address { plus: Some(_), .. }, bits @ (8 | 16 | 32 | 64)) => {
                    self.data.relocations.push(DataRelocation { offset, size: (bits / 8) as u8, address, at: inst.at });
                    self.reach(offset + u64::from(bits / 8), inst.at)
                }
                _ => refuse!(inst.at, "this expression in an initializer"),
            },
        }
    }

    /// Lanes are packed bit by bit.
    fn write_vector(&mut self, ty: Type, lanes: &[Value], offset: u64, at: u32) -> Result<()> {
        let (bits, mut lanes) = (
            self.module.types.total_bits(ty.scalar()) as usize,
            lanes.iter().cycle().take(ty.lanes() as usize).enumerate(),
        );
        if bits.is_multiple_of(8) {
            return lanes.try_for_each(|(index, &lane)| self.write(lane, offset + (index * bits / 8) as u64));
        }
        let mut bytes = vec![0; (bits * ty.lanes() as usize).div_ceil(8)];
        for (index, &lane) in lanes {
            for bit in 0..bits {
                let Some(word) = self.body.word_of(lane, bit / 64) else {
                    refuse!(at, "this expression in an initializer")
                };
                bytes[(index * bits + bit) / 8] |= ((word >> (bit % 64) & 1) as u8) << ((index * bits + bit) % 8);
            }
        }
        self.put(offset, &bytes, at)
    }

    fn address(&self, value: Value) -> Result<Address> {
        let (inst, operands) = (&self.body[value], self.body.operands_of(value));
        let (at_symbol, bits) =
            (|symbol| Address { plus: Some(symbol), ..Address::default() }, |ty| self.module.types.total_bits(ty));
        let address = match (inst.op, operands) {
            _ if inst.ty.is_vector() || !inst.ty.is_numeric() => None,
            (Op::Int(offset), _) => Some(Address { offset, ..Address::default() }),
            (Op::Zero | Op::Undefined, _) => Some(Address::default()),
            (Op::Global(id), _) => Some(at_symbol(Symbol::Global(id.as_u32()))),
            (Op::BlockAddress(label), _) => Some(at_symbol(Symbol::Label(label))),
            (Op::Address(offset), &[base]) => add(self.address(base)?, Address { offset, ..Address::default() }),
            (
                Op::Cast(
                    Cast::Trunc
                    | Cast::PtrToInt
                    | Cast::PtrToAddr
                    | Cast::IntToPtr
                    | Cast::AddrSpaceCast
                    | Cast::Bitcast,
                ),
                &[source],
            ) => match (self.address(source)?, bits(self.body[source].ty)) {
                (address, from) if from >= bits(inst.ty) => Some(address),
                (Address { plus: None, minus: None, offset }, from @ ..64) => {
                    Some(Address { offset: offset & ((1 << from) - 1), ..Address::default() })
                }
                _ => None,
            },
            (Op::Binary(Binary::Add), &[a, b]) => add(self.address(a)?, self.address(b)?),
            (Op::Binary(Binary::Sub), &[a, b]) => {
                let Address { plus, minus, offset } = self.address(b)?;
                add(self.address(a)?, Address { plus: minus, minus: plus, offset: offset.wrapping_neg() })
            }
            _ => None,
        };
        address.map_or_else(|| refuse!(inst.at, "this expression in an initializer"), Ok)
    }
}

fn add(a: Address, b: Address) -> Option<Address> {
    let either = |a: Option<Symbol>, b: Option<Symbol>| (a.is_none() || b.is_none()).then_some(a.or(b));
    let (plus, minus, offset) = (either(a.plus, b.plus)?, either(a.minus, b.minus)?, a.offset.wrapping_add(b.offset));
    Some(if plus == minus { Address { offset, ..Address::default() } } else { Address { plus, minus, offset } })
}
