//! Assigns arguments and results to registers and the stack. A call's variadic arguments are placed like named ones.

use dagr_dag::{Part, PartPlace, Signature, Ty, Usage};
use dagr_ir::{Convention, ParamFlags, Type};
use dagr_machine::{PReg, RegSet};

use crate::aarch64::isa::*;

/// How many registers of each bank carry arguments.
pub(super) const ARGUMENT_REGISTERS: u32 = 8;
pub(super) const SWIFT_ERROR: PReg = X21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bank {
    General,
    Vector,
}

impl Bank {
    pub fn of(ty: Ty) -> Self {
        if ty.is_int() { Self::General } else { Self::Vector }
    }

    pub fn register(self, number: u32) -> PReg {
        let first = if self == Self::General { X0 } else { V0 };
        PReg(first.0 + number as u8)
    }

    /// How many of its registers are taken.
    pub fn taken(self, usage: &mut Usage) -> &mut u32 {
        if self == Self::General { &mut usage.integer_registers } else { &mut usage.float_registers }
    }
}

pub(super) fn place_arguments(mut parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    while !parts.is_empty() {
        let array_length = homogeneous_array_length(parts);
        let group = parts.split_off_mut(..array_length.unwrap_or(1)).expect("it has that many");
        place_group(group, array_length.is_some(), &mut usage);
    }
    usage.stack_bytes = usage.stack_bytes.next_multiple_of(8);
    if signature.convention == Convention::SWIFT_TAIL {
        usage.is_popped = true;
        if usage.stack_bytes > 0 || signature.is_variadic {
            usage.unsupported = Some("on AArch64, a `swifttailcc` argument that has no register");
        }
    }
    usage
}

/// GHC's virtual machine has registers of its own for each type, and nothing goes on the stack.
pub(super) fn place_for_ghc(parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    let mut taken = RegSet::EMPTY;
    for part in parts {
        let registers = match part.ty {
            _ if part.flags.contains(ParamFlags::BY_VALUE) => RegSet::EMPTY,
            Ty::F32 if part.source == Type::FLOAT => RegSet::span(V8, V11),
            Ty::F64 => RegSet::span(V12, V15),
            Ty::V128 if part.source_bits() <= 64 => RegSet::span(V12, V15),
            Ty::V128 => RegSet::span(V4, V5),
            ty if ty.is_int() => RegSet::span(X19, X28),
            _ => RegSet::EMPTY,
        };
        let Some(register) = (registers - taken).iter().next() else {
            usage.unsupported = Some("a `ghccc` argument that has no register");
            break;
        };
        taken.insert(register);
        part.place = PartPlace::Register(register);
    }
    if signature.is_variadic {
        usage.unsupported = Some("a variadic function with this calling convention");
    }
    usage
}

/// If the first part starts an array of one type, how many parts that has. They go in registers all together or not at
/// all, unless they are narrow integers.
fn homogeneous_array_length(parts: &[Part]) -> Option<usize> {
    const START: (Option<u32>, u32) = (Some(0), 0);
    let first = parts[0];
    let position = |part: &Part| (part.member, part.index);
    let is_narrow_integer = first.ty.is_int() && first.ty != Ty::I64;
    if !first.is_element || position(&first) != START || is_narrow_integer {
        return None;
    }
    let length = 1 + parts[1..].iter().take_while(|part| part.is_element && position(part) > START).count();
    let without_pointers = |ty: Type| if ty.is_pointer() { Type::I64.with_lanes(ty.lanes()) } else { ty };
    let element = without_pointers(first.source);
    if parts[..length].iter().all(|part| without_pointers(part.source) == element) { Some(length) } else { None }
}

/// Places one part, or all those of a homogeneous array.
fn place_group(group: &mut [Part], is_array: bool, usage: &mut Usage) {
    let first = group[0];
    let bank = Bank::of(first.ty);
    let next = bank.taken(usage);
    if let Some(register) = dedicated_register(first.flags, *next) {
        group[0].place = PartPlace::Register(register);
        return;
    }
    if starts_multiword_value(&first) && !is_array {
        *next = next.next_multiple_of(2);
    }
    if first.flags.contains(ParamFlags::BY_VALUE) {
        place_on_stack(group, is_array, &mut usage.stack_bytes);
    } else if *next + group.len() as u32 <= ARGUMENT_REGISTERS {
        for part in group {
            part.place = PartPlace::Register(bank.register(*next));
            *next += 1;
        }
    } else {
        // No later argument takes a register that is left over.
        *next = ARGUMENT_REGISTERS;
        place_on_stack(group, is_array, &mut usage.stack_bytes);
    }
}

/// The register that an attribute gives to an argument.
fn dedicated_register(flags: ParamFlags, next_register: u32) -> Option<PReg> {
    // With `inreg`, the address of the result is an ordinary argument while x0 or x1 is free.
    if flags.contains(ParamFlags::STRUCT_RETURN | ParamFlags::IN_REGISTER) && next_register < 2 {
        None
    } else if flags.contains(ParamFlags::NEST) {
        Some(X15)
    } else if flags.contains(ParamFlags::SWIFT_SELF) {
        Some(X20)
    } else if flags.contains(ParamFlags::SWIFT_ERROR) {
        Some(SWIFT_ERROR)
    } else if flags.contains(ParamFlags::STRUCT_RETURN) {
        Some(X8)
    } else {
        None
    }
}

/// Such a value starts in an even register, or at a multiple of 16 bytes.
fn starts_multiword_value(part: &Part) -> bool {
    part.ty == Ty::I64 && part.source_bits() > 64 && part.index == 0
}

fn place_on_stack(group: &mut [Part], is_array: bool, stack_bytes: &mut u32) {
    let is_by_value = group[0].flags.contains(ParamFlags::BY_VALUE);
    *stack_bytes = stack_bytes.next_multiple_of(stack_align(&group[0], is_array).max(8));
    for part in group {
        part.place = PartPlace::Stack(*stack_bytes);
        if is_by_value {
            *stack_bytes += part.bytes.max(1);
        } else {
            part.bytes = value_bytes(part);
            *stack_bytes += part.bytes;
        }
    }
}

fn stack_align(first: &Part, is_array: bool) -> u32 {
    let requested = first.align.bytes() as u32;
    if requested > 1 && first.flags.contains(ParamFlags::BY_VALUE) {
        requested
    } else if requested > 1 && is_array {
        requested.min(16)
    } else if starts_multiword_value(first) || is_array && first.source_bits() > 64 {
        16
    } else {
        value_bytes(first)
    }
}

/// How many of a part's bytes hold its value.
fn value_bytes(part: &Part) -> u32 {
    match part.ty {
        Ty::F32 if part.source.bits() == 16 => 2,
        Ty::V128 if part.source_bits() <= 64 && part.source.lanes() <= 8 => 8,
        ty => ty.bytes(),
    }
}

pub(super) fn place_results(parts: &mut [Part]) -> bool {
    let mut usage = Usage::default();
    for part in parts {
        let bank = Bank::of(part.ty);
        let next = bank.taken(&mut usage);
        if *next == ARGUMENT_REGISTERS {
            return false;
        }
        part.place = PartPlace::Register(bank.register(*next));
        *next += 1;
    }
    true
}
