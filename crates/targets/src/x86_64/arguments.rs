//! Where arguments and results go under System V's convention, and under those that are derived from it.

use dagr_dag::{Part, PartPlace, Signature, Ty, Usage};
use dagr_ir::{Align, Convention, ParamFlags, Type};
use dagr_machine::{PReg, RegSet};

use super::isa::*;

pub(super) const INTEGER_ARGUMENTS: [PReg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub(super) const FLOAT_ARGUMENTS: [PReg; 8] = [XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];
/// The place of a result on the x87's stack.
pub(super) const ON_X87: PartPlace = PartPlace::Aside(0);

/// The registers that a convention tries before those of C, whatever the argument's attributes are.
fn own_registers(part: &Part, convention: Convention) -> &'static [PReg] {
    let is_narrow = part.source.is_int() && part.source.bits() <= 16;
    match convention {
        _ if part.source.scalar() == Type::X86_FP80 => &[],
        Convention::GHC if part.ty.is_int() => &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15],
        Convention::GHC if part.source.is_float() && matches!(part.source.bits(), 16 | 128) => &[],
        Convention::GHC => &FLOAT_ARGUMENTS[1..7],
        Convention::PRESERVE_NONE if part.ty.is_int() && !is_narrow => {
            &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX]
        }
        _ => &[],
    }
}

pub(super) fn place(parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    let mut last = PartPlace::Stack(0);
    let mut taken = RegSet::EMPTY;
    for part in parts {
        let is_free = |register: &PReg| !taken.contains(*register);
        let is_by_value = part.flags.contains(ParamFlags::BY_VALUE);
        let is_extended = part.source.scalar() == Type::X86_FP80;
        // The two halves of one of these go in registers or on the stack together.
        let is_half = is_extended || part.source == Type::I128 && part.member.is_none();
        let is_first_half = is_half && part.index % 2 == 0;
        let needs_stack = is_by_value
            || is_extended
            || part.ty == Ty::V256 && signature.is_variadic
            || is_half && !is_first_half && matches!(last, PartPlace::Stack(_));
        let register = if let Some(own) = own_registers(part, signature.convention).iter().copied().find(is_free) {
            part.is_indirect = is_by_value;
            usage.has_indirect |= is_by_value;
            Some(own)
        } else if part.flags.contains(ParamFlags::NEST) {
            Some(R10)
        } else if needs_stack || signature.convention == Convention::GHC {
            None
        } else {
            let registers: &[PReg] = if part.ty.is_int() { &INTEGER_ARGUMENTS } else { &FLOAT_ARGUMENTS };
            let mut free = registers.iter().copied().filter(is_free);
            let first = free.next();
            if is_first_half && free.next().is_none() { None } else { first }
        };
        if let Some(register) = register {
            taken.insert(register);
            part.place = PartPlace::Register(register);
        } else {
            let size = if is_by_value { part.bytes } else { part.ty.bytes() };
            if !is_by_value {
                part.align = Align::of(if is_first_half { 16 } else { size.into() });
            }
            let offset = usage.stack_bytes.next_multiple_of(part.align.bytes().max(8) as u32);
            usage.stack_bytes = offset + size.max(1).next_multiple_of(8);
            part.place = PartPlace::Stack(offset);
        }
        last = part.place;
    }
    usage.integer_registers = (taken & const { RegSet::of(&INTEGER_ARGUMENTS) }).0.count_ones();
    usage.float_registers = (taken & const { RegSet::of(&FLOAT_ARGUMENTS) }).0.count_ones();
    match signature.convention {
        Convention::GHC if usage.stack_bytes > 0 => usage.unsupported = Some("a `ghccc` argument that has no register"),
        Convention::GHC | Convention::PRESERVE_NONE | Convention::TAIL if signature.is_variadic => {
            usage.unsupported = Some("a variadic function with this calling convention");
        }
        Convention::TAIL => {
            // With the return address, they keep the stack aligned however a tail call changes them.
            usage.stack_bytes = (usage.stack_bytes + 8).next_multiple_of(16) - 8;
            usage.is_popped = true;
            if usage.stack_bytes > u16::MAX.into() {
                usage.unsupported = Some("`tailcc` with 64 KiB of arguments");
            }
        }
        _ => {}
    }
    usage
}

/// The ABI has two registers of each kind for results. Beyond those this follows LLVM, which goes on with its rules for
/// 32-bit code: that is how a third `double` comes to be on the x87's stack.
pub(super) fn place_results(parts: &mut [Part], signature: Signature) -> bool {
    let is_fast = matches!(signature.convention, Convention::FAST | Convention::TAIL);
    let mut integers = [RAX, RDX, RCX].into_iter();
    let (mut vectors, mut on_x87) = (0, 0);
    for part in parts {
        let scalar = part.source.scalar();
        if part.ty.is_int() && scalar != Type::X86_FP80 {
            let Some(register) = integers.next() else { return false };
            part.place = PartPlace::Register(register);
            continue;
        }
        let (vector_limit, may_use_x87) = match scalar {
            Type::X86_FP80 => (0, true),
            Type::FP128 => (2, false),
            _ if part.ty.is_vector() => (4, false),
            Type::FLOAT | Type::DOUBLE if is_fast || part.flags.contains(ParamFlags::IN_REGISTER) => (3, true),
            Type::FLOAT | Type::DOUBLE => (2, true),
            _ => (3, false),
        };
        if vectors < vector_limit {
            part.place = PartPlace::Register(FLOAT_ARGUMENTS[vectors]);
            vectors += 1;
        } else if scalar == Type::X86_FP80 && part.index % 2 == 1 {
            part.place = ON_X87;
        } else if may_use_x87 && on_x87 < 2 {
            part.place = ON_X87;
            on_x87 += 1;
        } else {
            return false;
        }
    }
    true
}
