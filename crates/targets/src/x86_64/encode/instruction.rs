//! Writes one instruction: its prefixes, opcode, ModRM and SIB bytes, displacement and immediate.

use dagr_machine::{At, Code, InstInfo, Operand, Reference, Relocation, Via};

use super::Encoding;
use super::encoding::Vsib;
use super::evex::BROADCAST;
use crate::x86_64::isa::RelocationKind;

const OPERAND_SIZE_PREFIX: u8 = 0x66;
const LOCK_PREFIX: u8 = 0xf0;
const VEX2_PREFIX: u8 = 0xc5;
const VEX3_PREFIX: u8 = 0xc4;

const MAP_0F: u8 = 1;

const REX: u8 = 0x40;
const REX_W: u8 = 1 << 3;
const REX_R: u8 = 1 << 2;

/// The bit of an opcode that makes `reg` the destination.
const DIRECTION_BIT: u32 = 1 << 1;

/// The values of the field `mod`.
const NO_DISPLACEMENT: u8 = 0b00;
const DISPLACEMENT8: u8 = 0b01;
const DISPLACEMENT32: u8 = 0b10;
const REGISTER_DIRECT: u8 = 0b11;

/// The numbers of rsp and rbp mean something else in an address.
const RM_HAS_SIB: u8 = 0b100;
const RM_RIP_RELATIVE: u8 = 0b101;
const SIB_NO_INDEX: u8 = 0b100;
const SIB_NO_BASE: u8 = 0b101;

/// A register's number within its bank, or an immediate.
#[inline]
pub(super) fn number(operand: Operand) -> i64 {
    match operand {
        Operand::Imm(value) => value,
        _ => operand.as_physical().map_or(0, |register| i64::from(register.0 & 15)),
    }
}

/// The value of a field, which is zero if the instruction does not have it.
#[inline]
pub(super) fn value(field: Option<At>, operands: &[Operand]) -> i64 {
    match field {
        None => 0,
        Some(At::Fixed(value)) => value.into(),
        Some(at) => number(operands[at.index()]),
    }
}

#[inline]
fn modrm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | (reg & 7) << 3 | rm & 7
}

#[inline]
fn sib(scale: u8, index: u8, base: u8) -> u8 {
    scale << 6 | (index & 7) << 3 | base & 7
}

/// The bit of a register's number that goes in a REX or VEX prefix.
#[inline]
fn high_bit(register: u8) -> u8 {
    register >> 3
}

/// A memory operand. Registers are given by their numbers within their banks.
#[derive(Clone, Copy)]
pub(super) struct Address<'a> {
    base: Option<u8>,
    index: Option<u8>,
    scale: u8,
    displacement: &'a Operand,
}

#[inline]
fn optional_register(operand: &Operand) -> Option<u8> {
    operand.as_physical().map(|register| register.0 & 15)
}

impl<'a> Address<'a> {
    /// A number is an absolute address, and a symbol is relative to the instruction.
    pub fn without_registers(displacement: &'a Operand) -> Self {
        Self { base: None, index: None, scale: 0, displacement }
    }

    /// From the fields of the compound `mem`.
    #[inline]
    fn of_fields([base, index, scale, displacement]: &'a [Operand; 4]) -> Self {
        let scale = (number(*scale) & !BROADCAST) as u8;
        Self { base: optional_register(base), index: optional_register(index), scale, displacement }
    }

    /// Appends the ModRM byte, the SIB byte and the displacement. `trailing_bytes` of the instruction follow them.
    /// A displacement of one byte counts in units of `2 ** unit_shift`.
    #[inline(always)]
    pub fn write(self, reg: u8, trailing_bytes: i32, unit_shift: u32, code: &mut Code) {
        let has_base = self.base.is_some();
        let base = self.base.map_or(SIB_NO_BASE, |base| base & 7);
        let mode = match *self.displacement {
            _ if !has_base => NO_DISPLACEMENT,
            Operand::Imm(0) if base != SIB_NO_BASE => NO_DISPLACEMENT,
            Operand::Imm(offset) if offset == i64::from((offset >> unit_shift) as i8) << unit_shift => DISPLACEMENT8,
            _ => DISPLACEMENT32,
        };
        if !has_base && matches!(self.displacement, Operand::Symbol(_)) {
            code.bytes.push(modrm(mode, reg, RM_RIP_RELATIVE));
        } else if self.index.is_some() || !has_base || base == RM_HAS_SIB {
            code.bytes
                .extend([modrm(mode, reg, RM_HAS_SIB), sib(self.scale, self.index.unwrap_or(SIB_NO_INDEX), base)]);
        } else {
            code.bytes.push(modrm(mode, reg, base));
        }
        if let Operand::Symbol(to) = *self.displacement {
            relocate(code, relocation_kind(to.via), to, trailing_bytes);
        } else if mode == DISPLACEMENT8 {
            code.bytes.push((number(*self.displacement) >> unit_shift) as u8);
        } else if mode == DISPLACEMENT32 || !has_base {
            code.bytes.extend((number(*self.displacement) as i32).to_le_bytes());
        }
    }
}

fn relocation_kind(via: Via) -> RelocationKind {
    match via {
        Via::Direct => RelocationKind::PcRelative,
        Via::Got => RelocationKind::GotWithRex,
        Via::Plt => RelocationKind::Plt,
        Via::ThreadOffset => RelocationKind::Tpoff,
        Via::GotThreadOffset => RelocationKind::GotTpoff,
        Via::GotThreadIndex => RelocationKind::Tlsgd,
        Via::GotThreadBlock => RelocationKind::Tlsld,
        Via::BlockOffset => RelocationKind::Dtpoff,
        Via::GotThreadDescriptor => RelocationKind::Tlsdesc,
        Via::AddressTable => unreachable!("the ABI has none"),
    }
}

/// Appends four bytes for the linker to fill in. `trailing_bytes` of the instruction follow them.
fn relocate(code: &mut Code, kind: RelocationKind, mut to: Reference, trailing_bytes: i32) {
    const FIELD: [u8; 4] = [0; 4];
    // The processor counts a distance from the end of the instruction, and the linker from the field.
    if !matches!(kind, RelocationKind::Tpoff | RelocationKind::Dtpoff) {
        to.offset -= FIELD.len() as i32 + trailing_bytes;
    }
    code.relocations.push(Relocation { offset: code.bytes.len() as u32, kind: kind as u16, to });
    code.bytes.extend(FIELD);
}

/// Appends the target of a call or a jump, which has no REX prefix for the linker to rewrite.
pub(super) fn relocate_callee(code: &mut Code, to: Reference) {
    let kind = if to.via == Via::Got { RelocationKind::Got } else { relocation_kind(to.via) };
    relocate(code, kind, to, 0);
}

/// What VEX and EVEX have in common: they stand for the mandatory prefix, the REX prefix and the escape bytes.
#[derive(Clone, Copy)]
pub(super) struct Prefixed {
    pub rex: u8,
    pub map: u8,
    /// These three fields, in their places in a byte.
    pub w_vvvv_pp: u8,
}

/// The one of an instruction's encodings that suits its operands.
struct Form {
    opcode: u32,
    reg: Option<At>,
    rm: Option<At>,
    imm: i64,
    imm_bytes: usize,
}

impl Encoding {
    #[inline]
    pub(super) fn write(&self, info: &InstInfo, operands: &[Operand], code: &mut Code) {
        if self.is_vex {
            self.write_as::<true>(info, operands, code)
        } else {
            self.write_as::<false>(info, operands, code)
        }
    }

    /// Most instructions have no VEX or EVEX prefix, so there is a copy of this without all that concerns those.
    #[inline(never)]
    fn write_as<const IS_VEX: bool>(&self, info: &InstInfo, operands: &[Operand], code: &mut Code) {
        let decorations = if IS_VEX { self.decorations(info, operands) } else { None };
        let form = self.shortest_form(operands, IS_VEX && decorations.is_none());
        let memory = match self.vsib {
            Some(vsib) if IS_VEX => form.rm.map(|base| vsib.address(base, operands)),
            _ => form.rm.and_then(|rm| memory_operand(rm, operands)),
        };
        let reg = value(form.reg, operands) as u8 | self.extension;
        let (mut base, index) = match memory {
            Some(address) => (address.base.unwrap_or(0), address.index.unwrap_or(0)),
            None => (value(form.rm, operands) as u8, 0),
        };
        let mut added_to_opcode = value(self.in_opcode, operands) as u8;
        if let Some(At::Register(_)) = self.in_opcode {
            // Its high bit goes where that of a base would.
            base = added_to_opcode;
            added_to_opcode &= 7;
        }
        let rex_w = if self.bits == 64 { REX_W } else { 0 };
        let rex = rex_w | high_bit(reg) << 2 | high_bit(index) << 1 | high_bit(base);

        let bytes = &mut code.bytes;
        if self.bits == 16 {
            bytes.push(OPERAND_SIZE_PREFIX);
        }
        if self.is_locked {
            bytes.push(LOCK_PREFIX);
        }
        if IS_VEX {
            let prefixed = self.prefixed(rex, value(self.vvvv, operands) as u8);
            match decorations {
                Some(decorations) => self.write_evex_prefix(prefixed, decorations, operands, bytes),
                None => self.write_vex_prefix(prefixed, bytes),
            }
            bytes.push(form.opcode as u8 + added_to_opcode);
        } else {
            if self.prefix != 0 {
                bytes.push(self.prefix);
            }
            // Without a REX prefix, the byte registers from 4 up are ah to bh.
            let reg_needs_rex = self.bits == 8 && form.reg.is_some() && reg >= 4;
            let rm_needs_rex = self.rm_bits == 8 && memory.is_none() && base >= 4;
            if rex != 0 || reg_needs_rex || rm_needs_rex {
                bytes.push(REX | rex);
            }
            write_opcode(form.opcode + u32::from(added_to_opcode), bytes);
        }

        let last_byte = match self.fourth {
            Some(_) => self.last_byte.or(Some((value(self.fourth, operands) as u8) << 4)),
            None => self.last_byte,
        };
        if let Some(address) = memory {
            let trailing_bytes = form.imm_bytes + last_byte.as_slice().len();
            let unit_shift = decorations.map_or(0, |decorations| self.displacement_unit(decorations).ilog2());
            address.write(reg, trailing_bytes as i32, unit_shift, code);
        } else if form.rm.is_some() {
            bytes.push(modrm(REGISTER_DIRECT, reg, base));
        }
        if form.imm_bytes > 0 {
            // To append a fixed number of bytes takes no call.
            let end = code.bytes.len() + form.imm_bytes;
            code.bytes.extend(form.imm.to_le_bytes());
            code.bytes.truncate(end);
        }
        if let Some(byte) = last_byte {
            code.bytes.push(byte);
        }
    }

    #[inline(always)]
    fn shortest_form(&self, operands: &[Operand], has_vex_prefix: bool) -> Form {
        let imm = value(self.imm, operands);
        let imm_bytes = usize::from(self.imm_bits / 8);
        let mut form = Form { opcode: self.opcode, reg: self.reg, rm: self.rm, imm, imm_bytes };
        // An operation between registers is described as writing `rm`. With memory to read, it goes the other way.
        if let Some(At::Compound(_)) = form.reg {
            form.opcode |= DIRECTION_BIT;
            std::mem::swap(&mut form.reg, &mut form.rm);
        }
        if self.for_byte != 0 && (-128..128).contains(&imm) {
            form.opcode = self.for_byte.into();
            form.imm_bytes = 1;
        } else if self.for_one != 0 && imm == 1 {
            form.opcode = self.for_one.into();
            form.imm_bytes = 0;
        } else if self.for_accumulator != 0 && matches!(form.rm, Some(At::Register(_))) && value(form.rm, operands) == 0
        {
            form.opcode = self.for_accumulator.into();
            form.rm = None;
        }
        // The VEX prefix of two bytes can extend `reg`, but not `rm`.
        let is_reversible = has_vex_prefix && self.as_store != 0;
        if is_reversible && value(form.rm, operands) >= 8 && value(form.reg, operands) < 8 {
            form.opcode = self.as_store;
            std::mem::swap(&mut form.reg, &mut form.rm);
        }
        form
    }

    fn prefixed(&self, rex: u8, vvvv: u8) -> Prefixed {
        let pp = match self.prefix {
            0 => 0,
            0x66 => 1,
            0xf3 => 2,
            _ => 3,
        };
        let map = match self.opcode >> 8 {
            0x0f => MAP_0F,
            0x0f3a => 3,
            _ => 2,
        };
        let rex = if self.vex_w { rex | REX_W } else { rex };
        Prefixed { rex, map, w_vvvv_pp: (rex & REX_W) << 4 | (!vvvv & 15) << 3 | pp }
    }

    /// It inverts R, X and B.
    fn write_vex_prefix(&self, Prefixed { rex, map, w_vvvv_pp }: Prefixed, bytes: &mut Vec<u8>) {
        let last = w_vvvv_pp | u8::from(self.vector_bits == 256) << 2;
        if map == MAP_0F && rex & !REX_R == 0 {
            bytes.extend([VEX2_PREFIX, (!rex & REX_R) << 5 | last]);
        } else {
            bytes.extend([VEX3_PREFIX, (!rex & !REX_W) << 5 | map, last]);
        }
    }
}

/// `None` if `rm` is a register.
#[inline(always)]
fn memory_operand(rm: At, operands: &[Operand]) -> Option<Address<'_>> {
    match rm {
        At::Compound(first) => operands[usize::from(first)..].first_chunk().map(Address::of_fields),
        At::Immediate(at) => Some(Address::without_registers(&operands[usize::from(at)])),
        _ => None,
    }
}

impl Vsib {
    fn address(self, base: At, operands: &[Operand]) -> Address<'_> {
        Address {
            base: optional_register(&operands[base.index()]),
            index: optional_register(&operands[self.indices.index()]),
            scale: value(Some(self.stride), operands).max(1).ilog2() as u8,
            displacement: &Operand::Imm(0),
        }
    }
}

/// Appends the bytes from the highest that is not zero down to the lowest.
#[inline]
fn write_opcode(opcode: u32, bytes: &mut Vec<u8>) {
    match opcode.to_be_bytes() {
        [0, 0, 0, last] => bytes.push(last),
        [0, 0, rest @ ..] => bytes.extend(rest),
        [0, rest @ ..] => bytes.extend(rest),
        all => bytes.extend(all),
    }
}
