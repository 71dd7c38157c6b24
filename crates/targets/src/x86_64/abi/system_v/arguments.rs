//! Assigns arguments and results to registers and the stack, under System V's calling convention and those of LLVM's
//! that are derived from it.

use dagr_dag::{Part, PartPlace, Signature, Ty, Usage};
use dagr_ir::{Align, Convention, ParamFlags, Type};
use dagr_machine::{PReg, RegSet};

use crate::x86_64::isa::*;
use crate::x86_64::x87::ON_X87;

pub(super) const INTEGER_ARGUMENTS: [PReg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub(super) const FLOAT_ARGUMENTS: [PReg; 8] = [XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];
pub(super) const SWIFT_ERROR: PReg = R12;

fn is_swift(convention: Convention) -> bool {
    matches!(convention, Convention::SWIFT | Convention::SWIFT_TAIL)
}

fn is_x87(part: &Part) -> bool {
    part.source.scalar() == Type::X86_FP80
}

/// Whether it is one of two words that go in registers or on the stack together.
fn is_in_pair(part: &Part) -> bool {
    is_x87(part) || part.source == Type::I128 && part.member.is_none()
}

fn starts_pair(part: &Part) -> bool {
    is_in_pair(part) && part.index.is_multiple_of(2)
}

pub(super) fn place_arguments(parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    let mut taken = RegSet::EMPTY;
    let mut follows_stack_part = true;
    for part in parts {
        let special = special_registers(part, signature.convention);
        let register = if let Some(&register) = special.iter().find(|&&register| !taken.contains(register)) {
            part.is_indirect = part.flags.contains(ParamFlags::BY_VALUE);
            usage.has_indirect |= part.is_indirect;
            Some(register)
        } else {
            usual_register(part, signature, taken, follows_stack_part)
        };
        if let Some(register) = register {
            taken.insert(register);
            part.place = PartPlace::Register(register);
        } else {
            place_on_stack(part, &mut usage.stack_bytes);
        }
        follows_stack_part = register.is_none();
    }
    usage.integer_registers = (taken & const { RegSet::of(&INTEGER_ARGUMENTS) }).0.count_ones();
    usage.float_registers = (taken & const { RegSet::of(&FLOAT_ARGUMENTS) }).0.count_ones();
    apply_convention_limits(&mut usage);
    usage
}

/// The registers that a convention tries before those of C, whatever the argument's attributes are.
fn special_registers(part: &Part, convention: Convention) -> &'static [PReg] {
    if is_x87(part) {
        return &[];
    }
    let is_narrow = part.source.is_int() && part.source.bits() <= 16;
    match convention {
        Convention::GHC if part.ty.is_int() => &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15],
        Convention::GHC if part.source.is_float() && matches!(part.source.bits(), 16 | 128) => &[],
        Convention::GHC => &FLOAT_ARGUMENTS[1..7],
        Convention::PRESERVE_NONE if part.ty.is_int() && !is_narrow => {
            &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX]
        }
        _ => &[],
    }
}

/// The register that C's rules give to a part, or `None` if it goes on the stack.
#[inline]
fn usual_register(part: &Part, signature: Signature, taken: RegSet, follows_stack_part: bool) -> Option<PReg> {
    if !part.flags.is_empty()
        && let Some(register) = dedicated_register(part.flags, signature.convention)
    {
        return Some(register);
    }
    let needs_stack = part.flags.contains(ParamFlags::BY_VALUE)
        || is_x87(part)
        || part.ty >= Ty::V256 && signature.is_variadic
        || is_in_pair(part) && !starts_pair(part) && follows_stack_part;
    if needs_stack || signature.convention == Convention::GHC {
        return None;
    }
    let registers: &[PReg] = if part.ty.is_int() { &INTEGER_ARGUMENTS } else { &FLOAT_ARGUMENTS };
    let mut free = registers.iter().copied().filter(|&register| !taken.contains(register));
    let first = free.next();
    if starts_pair(part) && free.next().is_none() { None } else { first }
}

/// The register that an attribute gives to an argument.
fn dedicated_register(flags: ParamFlags, convention: Convention) -> Option<PReg> {
    if flags.contains(ParamFlags::NEST) {
        Some(R10)
    } else if flags.contains(ParamFlags::SWIFT_SELF) {
        Some(R13)
    } else if flags.contains(ParamFlags::SWIFT_ERROR) {
        Some(SWIFT_ERROR)
    } else if flags.contains(ParamFlags::STRUCT_RETURN) && is_swift(convention) {
        Some(RAX)
    } else {
        None
    }
}

fn place_on_stack(part: &mut Part, stack_bytes: &mut u32) {
    let is_by_value = part.flags.contains(ParamFlags::BY_VALUE);
    let size = if is_by_value { part.bytes } else { part.ty.bytes() };
    if !is_by_value {
        part.align = Align::of(if starts_pair(part) { 16 } else { size.into() });
    }
    let offset = stack_bytes.next_multiple_of(part.align.bytes().max(8) as u32);
    *stack_bytes = offset + size.max(1).next_multiple_of(8);
    part.place = PartPlace::Stack(offset);
}

/// Refuses what LLVM's conventions cannot pass, and has the callee pop the arguments of `tailcc`.
fn apply_convention_limits(usage: &mut Usage) {
    match usage.signature.convention {
        Convention::GHC if usage.stack_bytes > 0 => usage.unsupported = Some("a `ghccc` argument that has no register"),
        Convention::GHC | Convention::PRESERVE_NONE | Convention::TAIL | Convention::SWIFT_TAIL
            if usage.signature.is_variadic =>
        {
            usage.unsupported = Some("a variadic function with this calling convention");
        }
        Convention::TAIL | Convention::SWIFT_TAIL => {
            // With the return address, they keep the stack aligned however a tail call changes them.
            usage.stack_bytes = (usage.stack_bytes + 8).next_multiple_of(16) - 8;
            usage.is_popped = true;
            if usage.stack_bytes > u16::MAX.into() {
                usage.unsupported = Some("`tailcc` with 64 KiB of arguments");
            }
        }
        _ => {}
    }
}

/// The ABI has two registers of each kind for results. Beyond those this follows LLVM, which goes on with its rules for
/// 32-bit code: that is how a third `double` comes to be on the x87's stack.
pub(super) fn place_results(parts: &mut [Part], signature: Signature) -> bool {
    let is_fast = matches!(signature.convention, Convention::FAST | Convention::TAIL);
    let is_swift = is_swift(signature.convention);
    let mut integers = [RAX, RDX, RCX, R8].into_iter().take(if is_swift { 4 } else { 3 });
    let mut vector_count = 0;
    let mut x87_count = 0;
    for part in parts {
        if part.ty.is_int() && !is_x87(part) {
            let Some(register) = integers.next() else { return false };
            part.place = PartPlace::Register(register);
            continue;
        }
        let (vector_limit, may_use_x87) = match part.source.scalar() {
            Type::X86_FP80 => (0, true),
            Type::FP128 => (2, false),
            Type::FLOAT | Type::DOUBLE if is_swift => (4, false),
            _ if part.ty.is_vector() => (4, false),
            Type::FLOAT | Type::DOUBLE if is_fast || part.flags.contains(ParamFlags::IN_REGISTER) => (3, true),
            Type::FLOAT | Type::DOUBLE => (2, true),
            _ => (3, false),
        };
        if vector_count < vector_limit {
            part.place = PartPlace::Register(FLOAT_ARGUMENTS[vector_count]);
            vector_count += 1;
        } else if is_x87(part) && !starts_pair(part) {
            part.place = ON_X87;
        } else if may_use_x87 && x87_count < 2 {
            part.place = ON_X87;
            x87_count += 1;
        } else {
            return false;
        }
    }
    true
}
