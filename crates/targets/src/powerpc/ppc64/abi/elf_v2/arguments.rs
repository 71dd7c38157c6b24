//! Assigns arguments and results to registers and the stack, under ELFv2's calling convention and under `fastcc`.
//!
//! Every argument has a *home* in the caller's parameter save area, whose first eight words go with r3 to r10. The area
//! exists only if some argument is in it, or the callee is variadic.
//!
//! With `fastcc` each bank of registers is filled by itself. Only `byval` arguments and those that find no register
//! take room in the area, and a home says no more than which general register comes next.

use std::ops::Range;

use dagr_dag::{Part, PartPlace, Signature, Ty, Usage};
use dagr_ir::{Convention, ParamFlags, Type};
use dagr_machine::PReg;

use crate::powerpc::ppc64::frame::HEADER_BYTES;
use crate::powerpc::ppc64::isa::*;

/// Where the homes of the arguments in registers end.
pub(super) const REGISTER_HOMES_END: u32 = HEADER_BYTES + 8 * 8;
/// The place of a float that has run out of floating-point registers, and is in a general one.
pub(super) const FLOAT_IN_GENERAL: PartPlace = PartPlace::Custom(0);
/// The place of a `byval` argument that general registers hold whole.
pub(super) const BYVAL_IN_GENERAL: PartPlace = PartPlace::Custom(1);

/// The numbers of the registers of each bank that are still free.
struct FreeRegisters {
    general: Range<u8>,
    float: Range<u8>,
    vector: Range<u8>,
}

impl FreeRegisters {
    /// Given the last register of each bank.
    fn up_to(general: PReg, float: PReg, vector: PReg) -> Self {
        Self { general: R3.0..general.0 + 1, float: F1.0..float.0 + 1, vector: V2.0..vector.0 + 1 }
    }

    fn take(&mut self, ty: Ty) -> Option<PReg> {
        let bank = if ty.is_int() {
            &mut self.general
        } else if ty == Ty::V128 {
            &mut self.vector
        } else {
            &mut self.float
        };
        bank.next().map(PReg)
    }

    /// Takes general registers for as much of a `byval` argument as they can hold, and gives the home of the first.
    fn take_for_byval(&mut self, bytes: u32) -> u32 {
        let home = HEADER_BYTES + 8 * u32::from(self.general.start - R3.0);
        self.general.start += bytes.div_ceil(8).min(self.general.len() as u32) as u8;
        home
    }
}

/// Where an integer with this home is passed.
pub(super) fn integer_place(home: u32) -> PartPlace {
    if home < REGISTER_HOMES_END {
        PartPlace::Register(PReg(R3.0 + ((home - HEADER_BYTES) / 8) as u8))
    } else {
        PartPlace::Stack(home)
    }
}

/// The alignment of a part's home. The members of an array are packed, and anything else starts a word. LLVM aligns an
/// array that is `byval` to no more than that, whatever it asks for.
fn home_align(part: &Part, starts_split_value: bool) -> u32 {
    if !part.is_element {
        return if part.ty == Ty::V128 { 16 } else { part.align.bytes().max(8) as u32 };
    }
    let mut align = part.ty.bytes().max(4);
    if starts_split_value && part.source != Type::PPC_FP128 {
        align = align.max(1 << part.source_bits().div_ceil(8).ilog2());
    }
    let starts_array = part.member.unwrap_or(0) == 0 && part.index == 0;
    if starts_array { align.max(8) } else { align }
}

fn home_bytes(part: &Part) -> u32 {
    if part.flags.contains(ParamFlags::BY_VALUE) {
        part.bytes.next_multiple_of(8)
    } else if part.ty == Ty::F32 && part.is_element {
        4
    } else {
        part.ty.bytes().max(8)
    }
}

/// [`Usage::integer_registers`] counts the words of all the homes.
pub(super) fn place_arguments(parts: &mut [Part], signature: Signature) -> Usage {
    let is_fast = signature.convention == Convention::FAST && !signature.is_variadic;
    let mut free = FreeRegisters::up_to(R10, F13, V13);
    let mut homes_end = HEADER_BYTES;
    let mut has_save_area = signature.is_variadic;
    for index in 0..parts.len() {
        let starts_split_value = parts[index].index == 0 && parts.get(index + 1).is_some_and(|next| next.index == 1);
        let follows_float_in_general = index > 0 && parts[index - 1].place == FLOAT_IN_GENERAL;
        let part = &mut parts[index];
        if part.flags.contains(ParamFlags::NEST) {
            part.place = PartPlace::Register(R11);
            continue;
        }
        let is_by_value = part.flags.contains(ParamFlags::BY_VALUE);
        // Otherwise its home decides its register.
        let takes_next_register = !part.ty.is_int() || is_fast && !is_by_value;
        let register = if takes_next_register { free.take(part.ty) } else { None };
        if is_fast && let Some(register) = register {
            part.home = REGISTER_HOMES_END;
            part.place = PartPlace::Register(register);
            continue;
        }

        let mut align = home_align(part, starts_split_value);
        // An integer cannot share its register with a float.
        if follows_float_in_general && part.ty.is_int() {
            align = align.max(8);
        }
        let offset = homes_end.next_multiple_of(align);
        homes_end = offset + home_bytes(part);
        part.home = if is_fast && is_by_value { free.take_for_byval(part.bytes) } else { offset };
        part.place = match register {
            Some(register) => PartPlace::Register(register),
            None if is_by_value && part.bytes > 0 && part.home + part.bytes <= REGISTER_HOMES_END => BYVAL_IN_GENERAL,
            None if is_by_value || is_fast => PartPlace::Stack(offset),
            None if !part.ty.is_int() && offset < REGISTER_HOMES_END => FLOAT_IN_GENERAL,
            None => integer_place(offset),
        };
        // llc's `fastcc` callees may store a `byval` argument in the area even if it came in registers.
        has_save_area |= matches!(part.place, PartPlace::Stack(_)) || is_fast && is_by_value;
    }
    Usage {
        signature,
        integer_registers: (homes_end - HEADER_BYTES).div_ceil(8),
        stack_bytes: if has_save_area { homes_end.next_multiple_of(8).max(REGISTER_HOMES_END) } else { 0 },
        ..Usage::default()
    }
}

pub(super) fn place_results(parts: &mut [Part], signature: Signature) -> bool {
    let mut free = match signature.convention {
        Convention::COLD => FreeRegisters::up_to(R3, F1, V2),
        _ => FreeRegisters::up_to(R6, F8, V9),
    };
    for part in parts {
        let Some(register) = free.take(part.ty) else { return false };
        part.place = PartPlace::Register(register);
    }
    true
}
