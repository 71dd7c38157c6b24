//! Turns instructions into bytes: the same bytes that GNU `as` makes of their assembly.

use dagr_emit::elf;
use dagr_machine::{At, Code, Encoder, Libcall, Opcode, Operand, Reference, Relocation, Symbol, Via};

use super::X86_64;
use super::isa::{BRANCH, ENCODINGS};

/// What the `encode` clause of a description builds, by calling these methods.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// Bytes that come before the instruction, and after it.
    first: &'static [u8],
    then: &'static [u8],
    is_locked: bool,
    /// The operands' size, and that of the `rm` operand.
    pub(super) bits: u8,
    rm_bits: u8,
    /// A prefix that is part of the opcode, and then the rest of it.
    prefix: u8,
    opcode: u32,
    /// Shorter opcodes: for an immediate that fits a byte, for one that is 1, and for rax as `rm`.
    for_byte: u8,
    for_one: u8,
    for_accumulator: u8,
    reg: Option<At>,
    extension: u8,
    rm: Option<At>,
    /// An operand whose number or condition code is added to the opcode.
    in_opcode: Option<At>,
    imm: Option<At>,
    imm_bits: u8,
    last_byte: Option<u8>,
    /// For a VEX form: the operand that only it has, a register in its immediate, and whether it takes 256 bits.
    is_vex: bool,
    source: Option<At>,
    fourth: Option<At>,
    is_wide: bool,
    /// The opcode of a move that goes the other way, which may have a shorter VEX prefix.
    as_store: u32,
    /// A vector of indices and their stride, for which `rm` is the base.
    gathers: Option<[At; 2]>,
    special: Special,
    /// The zero and sign flags that it leaves are those of its result.
    pub(super) tests_result: bool,
}

#[derive(Clone, Copy)]
enum Special {
    None,
    Relative(At),
    SkippedIf(At),
    ThreadField(u8),
    FindThreadLocal,
    AskDescriptor,
}

/// Declares methods that set some fields.
macro_rules! setters {
    ($($name:ident($($arg:ident: $ty:ty),*) { $($field:ident: $value:expr),* })*) => {
        $(pub(super) const fn $name(self, $($arg: $ty),*) -> Self { Self { $($field: $value,)* ..self } })*
    };
}

impl Encoding {
    pub(super) const NONE: Self = Self {
        first: &[],
        then: &[],
        is_vex: false,
        source: None,
        fourth: None,
        as_store: 0,
        gathers: None,
        is_wide: false,
        is_locked: false,
        bits: 32,
        rm_bits: 32,
        prefix: 0,
        opcode: 0,
        for_byte: 0,
        for_one: 0,
        for_accumulator: 0,
        reg: None,
        extension: 0,
        rm: None,
        in_opcode: None,
        imm: None,
        imm_bits: 0,
        last_byte: None,
        special: Special::None,
        tests_result: false,
    };

    setters! {
        first(bytes: &'static [u8]) { first: bytes }
        then(bytes: &'static [u8]) { then: bytes }
        vex() { is_vex: true }
        upgraded() { is_vex: true }
        unary(reg: At, rm: At) { reg: Some(reg), rm: Some(rm) }
        binary(reg: At, source: At, rm: At) { reg: Some(reg), source: Some(source), rm: Some(rm) }
        fourth(at: At) { fourth: Some(at) }
        as_store(opcode: u32) { as_store: opcode & 0xffff }
        gathers(indices: At, stride: At) { gathers: Some([indices, stride]) }
        lock() { is_locked: true }
        size(bits: u8) { bits: bits, rm_bits: bits }
        rm_size(bits: u8) { rm_bits: bits }
        for_byte(opcode: u8) { for_byte: opcode }
        for_one(opcode: u8) { for_one: opcode }
        for_accumulator(opcode: u8) { for_accumulator: opcode }
        reg(at: At) { reg: Some(at) }
        extension(digit: u8) { extension: digit }
        rm(at: At) { rm: Some(at) }
        in_opcode(at: At) { in_opcode: Some(at) }
        condition(at: At) { in_opcode: Some(at) }
        imm(at: At, bits: u8) { imm: Some(at), imm_bits: bits }
        byte(value: u8) { last_byte: Some(value) }
        relative(at: At) { special: Special::Relative(at) }
        skipped_if(at: At) { special: Special::SkippedIf(at) }
        thread_field(offset: u8) { special: Special::ThreadField(offset) }
        asks_descriptor() { special: Special::AskDescriptor }
        finds_thread_local() { special: Special::FindThreadLocal }
        tests_result() { tests_result: true }
    }

    pub(super) const fn op(self, bytes: u32) -> Self {
        let shift = (bytes | 1).ilog2() & !7;
        match (bytes >> shift) as u8 {
            prefix @ (0x66 | 0xf2 | 0xf3) if shift > 0 => Self { prefix, opcode: bytes & ((1 << shift) - 1), ..self },
            _ => Self { opcode: bytes, ..self },
        }
    }

    pub(super) const fn packed(self, bytes: u32, size: u16) -> Self {
        Self { is_wide: size == 256, ..self.op(bytes) }
    }

    /// One of the eight basic operations, with an immediate.
    pub(super) const fn alu_imm(self, number: u8, at: At) -> Self {
        let (is_wide, bits) = ((self.bits > 8) as u8, if self.bits < 32 { self.bits } else { 32 });
        let general = Self { opcode: 0x80 + is_wide as u32, for_byte: 0x83 * is_wide, ..self };
        general.extension(number).imm(at, bits).for_accumulator(8 * number + 4 + is_wide)
    }
}

/// A register's number within its class, or an immediate.
#[inline]
fn number(operand: Operand) -> i64 {
    match operand {
        Operand::Imm(value) => value,
        _ => operand.as_physical().map_or(0, |register| i64::from(register.0 & 15)),
    }
}

/// Appends the bytes from the highest that is not zero down to the lowest.
#[inline]
fn push_big_endian(bytes: &mut Vec<u8>, value: u32) {
    (0..=(value | 1).ilog2() / 8).rev().for_each(|byte| bytes.push((value >> (8 * byte)) as u8));
}

/// Appends a field for the linker. `after` bytes of the instruction follow it.
fn relocate(code: &mut Code, to: Reference, after: i32) {
    let kind = match to.via {
        Via::Direct => elf::R_X86_64_PC32,
        Via::Got => elf::R_X86_64_REX_GOTPCRELX,
        Via::Plt => elf::R_X86_64_PLT32,
        Via::ThreadOffset => elf::R_X86_64_TPOFF32,
        Via::GotThreadOffset => elf::R_X86_64_GOTTPOFF,
        Via::GotThreadIndex => elf::R_X86_64_TLSGD,
        Via::GotThreadBlock => elf::R_X86_64_TLSLD,
        Via::BlockOffset => elf::R_X86_64_DTPOFF32,
        Via::GotThreadDescriptor => elf::R_X86_64_GOTPC32_TLSDESC,
    };
    let offset = to.offset - if matches!(to.via, Via::ThreadOffset | Via::BlockOffset) { 0 } else { 4 + after };
    code.relocations.push(Relocation {
        offset: code.bytes.len() as u32,
        kind: kind as u16,
        to: Reference { offset, ..to },
    });
    code.bytes.extend([0; 4]);
}

const CALL_OPCODE: u8 = 0xe8;

/// As [`relocate`], for the target of a call or a jump, which has no REX prefix for the linker to rewrite.
fn relocate_callee(code: &mut Code, to: Reference) {
    relocate(code, to, 0);
    if to.via == Via::Got {
        code.relocations.last_mut().expect("it has just been added").kind = elf::R_X86_64_GOTPCRELX as u16;
    }
}

/// Appends the ModRM byte and what follows it, for a base, an index, a scale and an offset.
#[inline]
fn address(code: &mut Code, reg: u8, [base, index, scale, offset]: [Operand; 4], after: i32) {
    let (has_base, has_index, low_base) = (base != Operand::None, index != Operand::None, number(base) as u8 & 7);
    let mode = match offset {
        _ if !has_base => 0,
        Operand::Imm(0) if low_base != 5 => 0,
        Operand::Imm(-128..128) => 1,
        _ => 2,
    };
    let first = mode << 6 | reg << 3;
    if !has_base && matches!(offset, Operand::Symbol(_)) {
        code.bytes.push(first | 5);
    } else if has_index || !has_base || low_base == 4 {
        let index = if has_index { number(index) as u8 & 7 } else { 4 };
        code.bytes.extend([first | 4, (number(scale) as u8) << 6 | index << 3 | if has_base { low_base } else { 5 }]);
    } else {
        code.bytes.push(first | low_base);
    }
    match offset {
        Operand::Symbol(to) => relocate(code, to, after),
        _ if mode == 1 => code.bytes.push(number(offset) as u8),
        _ if mode == 2 || !has_base => code.bytes.extend((number(offset) as i32).to_le_bytes()),
        _ => {}
    }
}

impl Encoding {
    #[inline]
    fn write(&self, operands: &[Operand], code: &mut Code) {
        let (mut opcode, mut reg, mut rm, mut imm_bytes) =
            (self.opcode, self.reg, self.rm, usize::from(self.imm_bits / 8));
        // An operation between registers is described as writing `rm`. With memory to read, it goes the other way.
        if let Some(At::Compound(_)) = reg {
            (opcode, reg, rm) = (opcode | 2, rm, reg);
        }
        let value = |at: Option<At>| {
            at.map_or(0, |at| if let At::Fixed(value) = at { value.into() } else { number(operands[at.index()]) })
        };
        let imm = value(self.imm);
        if self.for_byte != 0 && (-128..128).contains(&imm) {
            (opcode, imm_bytes) = (self.for_byte.into(), 1);
        } else if self.for_one != 0 && imm == 1 {
            (opcode, imm_bytes) = (self.for_one.into(), 0);
        } else if self.for_accumulator != 0 && matches!(rm, Some(At::Register(_))) && value(rm) == 0 {
            (opcode, rm) = (self.for_accumulator.into(), None);
        }
        if self.is_vex && self.as_store != 0 && value(rm) >= 8 && value(reg) < 8 {
            (opcode, reg, rm) = (self.as_store, rm, reg);
        }
        let memory = match rm {
            Some(base) if let Some([indices, stride]) = self.gathers => {
                let scale = Operand::Imm(value(Some(stride)).max(1).ilog2().into());
                Some([operands[base.index()], operands[indices.index()], scale, Operand::Imm(0)])
            }
            Some(At::Compound(first)) => operands[usize::from(first)..].first_chunk().copied(),
            Some(At::Immediate(at)) => Some([Operand::None, Operand::None, Operand::Imm(0), operands[usize::from(at)]]),
            _ => None,
        };
        let (reg_number, added) = (value(reg) as u8 | self.extension, value(self.in_opcode) as u8);
        let (base, index) =
            memory.map_or((value(rm) as u8, 0), |memory| (number(memory[0]) as u8, number(memory[1]) as u8));
        let (added, base) = if let Some(At::Register(_)) = self.in_opcode { (added & 7, added) } else { (added, base) };
        let rex = u8::from(self.bits == 64) << 3 | reg_number >> 3 << 2 | index >> 3 << 1 | base >> 3;
        // Without a prefix, four of the byte registers are ah to bh.
        let needs_rex =
            self.bits == 8 && reg.is_some() && reg_number >= 4 || self.rm_bits == 8 && memory.is_none() && base >= 4;

        let bytes = &mut code.bytes;
        if self.bits == 16 {
            bytes.push(0x66);
        }
        if self.is_locked {
            bytes.push(0xf0);
        }
        if self.is_vex {
            self.vex_prefix(rex, value(self.source) as u8, bytes);
            opcode &= 0xff;
        } else {
            bytes.extend(Some(self.prefix).filter(|&prefix| prefix != 0));
            bytes.extend((rex != 0 || needs_rex).then_some(0x40 | rex));
        }
        push_big_endian(bytes, opcode + u32::from(added));
        match memory {
            Some(memory) => address(
                code,
                reg_number & 7,
                memory,
                imm_bytes as i32 + i32::from(self.last_byte.is_some() || self.fourth.is_some()),
            ),
            None if rm.is_some() => bytes.push(0xc0 | (reg_number & 7) << 3 | base & 7),
            None => {}
        }
        if imm_bytes > 0 {
            code.bytes.extend_from_slice(&imm.to_le_bytes()[..imm_bytes]);
        }
        code.bytes.extend(self.last_byte.or(self.fourth.map(|_| (value(self.fourth) as u8) << 4)));
    }

    /// It stands for the other prefixes, and for all but the last byte of the opcode.
    fn vex_prefix(&self, rex: u8, source: u8, bytes: &mut Vec<u8>) {
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&it| it == self.prefix).expect("there are no others") as u8;
        let last = (!source & 15) << 3 | u8::from(self.is_wide) << 2 | prefix;
        match self.opcode >> 8 {
            0x0f if rex & !4 == 0 => bytes.extend([0xc5, !rex >> 2 << 7 | last]),
            map => bytes.extend([
                0xc4,
                !rex << 5 | if map == 0x0f { 1 } else { 2 + u8::from(map == 0x0f3a) },
                rex >> 3 << 7 | last,
            ]),
        }
    }
}

impl Encoder for X86_64 {
    const LOOP_ALIGN: u32 = 16;

    #[inline]
    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code) {
        let (encoding, start) = (&ENCODINGS[usize::from(opcode.0)], code.bytes.len());
        if !encoding.first.is_empty() {
            code.bytes.extend_from_slice(encoding.first);
        }
        if encoding.opcode == 0 && encoding.rm.is_none() {
            return code.bytes.extend_from_slice(encoding.then);
        }
        match encoding.special {
            Special::SkippedIf(condition) => code.bytes.extend([0x70 + number(operands[condition.index()]) as u8, 0]),
            Special::ThreadField(_) => code.bytes.push(0x64),
            _ => {}
        }
        encoding.write(operands, code);
        if !encoding.then.is_empty() {
            code.bytes.extend_from_slice(encoding.then);
        }
        match encoding.special {
            Special::None => {}
            Special::Relative(at) => {
                let Operand::Symbol(to) = operands[at.index()] else { unreachable!("a call goes to a symbol") };
                relocate_callee(code, to);
            }
            Special::SkippedIf(_) => code.bytes[start + 1] = (code.bytes.len() - start - 2) as u8,
            Special::AskDescriptor => {
                let to = Reference { offset: 0, ..code.relocations.last().expect("it has named a symbol").to };
                let (offset, kind) = (code.bytes.len() as u32 - 2, elf::R_X86_64_TLSDESC_CALL as u16);
                code.relocations.push(Relocation { offset, kind, to });
            }
            Special::ThreadField(offset) => address(
                code,
                number(operands[0]) as u8 & 7,
                [Operand::None, Operand::None, Operand::Imm(0), Operand::Imm(offset.into())],
                0,
            ),
            Special::FindThreadLocal => {
                let is_direct_call = encoding.then.ends_with(&[CALL_OPCODE]);
                let via = if is_direct_call { Via::Plt } else { Via::Got };
                relocate_callee(code, Reference::new(Symbol::Libcall(const { Libcall::named("__tls_get_addr") }), via));
            }
        }
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        let (short, long) = match opcode {
            Opcode::JUMP => (2, 5),
            BRANCH => (2, 6),
            _ => (4, 12),
        };
        if [2, short].iter().all(|end| (-128..128).contains(&(distance - end))) { short as u32 } else { long }
    }

    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        const UNEQUAL: i64 = 5;
        const PARITY: i64 = 10;
        let mut jump = |code: Option<i64>, size: u32, distance: i64| {
            let beyond = (distance - i64::from(size)) as i32;
            match (code, size) {
                (None, 2) => bytes.push(0xeb),
                (None, _) => bytes.push(0xe9),
                (Some(code), 2) => bytes.push(0x70 + code as u8),
                (Some(code), _) => bytes.extend([0x0f, 0x80 + code as u8]),
            }
            bytes.extend_from_slice(&beyond.to_le_bytes()[..if size == 2 { 1 } else { 4 }]);
        };
        let code = operands.get(1).map(|&code| number(code));
        if matches!(opcode, Opcode::JUMP | BRANCH) {
            return jump(code, size, distance);
        }
        // Floats are equal if neither flag says otherwise.
        let (half, wants_equal) = (size / 2, code.is_some_and(|code| code & 1 == 0));
        jump(Some(UNEQUAL), half, if wants_equal { size.into() } else { distance });
        jump(Some(PARITY + i64::from(wants_equal)), half, distance - i64::from(half));
    }

    /// With the fewest instructions that do nothing.
    fn pad(mut length: u32, bytes: &mut Vec<u8>) {
        while length > 0 {
            let step = length.min(10);
            bytes.extend_from_slice(match step {
                1 => &[0x90],
                2 => &[0x66, 0x90],
                3 => &[0x0f, 0x1f, 0],
                4 => &[0x0f, 0x1f, 0x40, 0],
                5 => &[0x0f, 0x1f, 0x44, 0, 0],
                6 => &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
                7 => &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
                8 => &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
                9 => &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
                _ => &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
            });
            length -= step;
        }
    }
}
