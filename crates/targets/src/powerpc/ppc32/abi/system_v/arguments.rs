//! Assigns arguments and results to registers and the stack, under the System V calling convention.
//!
//! Each bank of registers is filled by itself, and what finds no register goes on the stack. An integer of several
//! words starts in r3, r5, r7 or r9, or at a multiple of eight bytes. A struct is passed as the address of a copy.

use dagr_dag::{Part, PartPlace, Signature, Ty, Usage};
use dagr_ir::{Convention, ParamFlags};
use dagr_machine::PReg;

use crate::powerpc::ppc32::frame::HEADER_BYTES;
use crate::powerpc::ppc32::isa::*;

/// How many registers of each bank carry arguments.
pub(super) const ARGUMENT_REGISTERS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bank {
    General,
    Float,
}

impl Bank {
    pub fn of(ty: Ty) -> Self {
        if ty.is_int() { Self::General } else { Self::Float }
    }

    /// `number` counts from the first that carries arguments.
    pub fn register(self, number: u32) -> PReg {
        let first = if self == Self::General { R3 } else { F1 };
        PReg(first.0 + number as u8)
    }

    /// How many of its registers are in use, or have been skipped.
    pub fn taken(self, usage: &mut Usage) -> &mut u32 {
        match self {
            Self::General => &mut usage.integer_registers,
            Self::Float => &mut usage.float_registers,
        }
    }

    /// Takes the next register, unless `limit` of them are taken.
    fn take(self, usage: &mut Usage, limit: u32) -> Option<PReg> {
        let taken = self.taken(usage);
        if *taken >= limit {
            return None;
        }
        *taken += 1;
        Some(self.register(*taken - 1))
    }
}

/// [`Usage::stack_bytes`] includes the frame's header, unless nothing is on the stack.
pub(super) fn place_arguments(parts: &mut [Part], signature: Signature) -> Usage {
    let mut usage = Usage { signature, ..Usage::default() };
    for index in 0..parts.len() {
        let starts_split_value = parts[index].index == 0 && parts.get(index + 1).is_some_and(|next| next.index == 1);
        let part = &mut parts[index];
        if part.flags.contains(ParamFlags::NEST) {
            part.place = PartPlace::Register(R11);
            continue;
        }
        if part.flags.contains(ParamFlags::BY_VALUE) {
            part.is_indirect = true;
            usage.has_indirect = true;
        }
        if part.source.is_vector() && signature.features.includes(HAS_ALTIVEC) {
            usage.unsupported = Some("with AltiVec in 32-bit code, a vector as an argument or a result");
        }

        let bank = Bank::of(part.ty);
        if starts_split_value && bank == Bank::General {
            usage.integer_registers = usage.integer_registers.next_multiple_of(2);
        }
        // A pair of doubles is not divided between the last register and the stack.
        if starts_split_value && part.ty == Ty::F64 && usage.float_registers == ARGUMENT_REGISTERS - 1 {
            usage.float_registers = ARGUMENT_REGISTERS;
        }
        part.place = match bank.take(&mut usage, ARGUMENT_REGISTERS) {
            Some(register) => PartPlace::Register(register),
            None => {
                let bytes = part.ty.bytes().max(4);
                let align = if starts_split_value && bank == Bank::General { 8 } else { bytes };
                let offset = next_stack_offset(usage).next_multiple_of(align);
                usage.stack_bytes = offset + bytes;
                PartPlace::Stack(offset)
            }
        };
    }
    usage
}

/// Where the stack is free, after these arguments.
pub(super) fn next_stack_offset(usage: Usage) -> u32 {
    usage.stack_bytes.max(HEADER_BYTES)
}

pub(super) fn place_results(parts: &mut [Part], signature: Signature) -> bool {
    let limit = if signature.convention == Convention::COLD { 1 } else { ARGUMENT_REGISTERS };
    let mut usage = Usage::default();
    for part in parts {
        let Some(register) = Bank::of(part.ty).take(&mut usage, limit) else { return false };
        part.place = PartPlace::Register(register);
    }
    true
}
