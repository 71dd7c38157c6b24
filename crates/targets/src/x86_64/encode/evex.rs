//! The EVEX prefix of AVX-512.
//!
//! An instruction that has both a VEX and an EVEX form is one opcode. It takes the longer prefix only where its
//! operands need that: for 512 bits, a register from xmm16 up, a predicate, a broadcast, or a rounding of its own.

use dagr_machine::{At, InstInfo, Operand, Predicate};

use super::Encoding;
use super::instruction::{Prefixed, number, value};
use crate::x86_64::isa::{XMM16, XMM31};

const EVEX_PREFIX: u8 = 0x62;

/// Added to the scale of an address, this says that one lane is read from there, and is used for all.
pub const BROADCAST: i64 = 4;
/// The scale's place among the fields of an address.
pub(crate) const SCALE: usize = 2;

/// This bit of a control suppresses exceptions, and the two lowest may then choose the rounding.
const SUPPRESSES_EXCEPTIONS: i64 = 8;
const ROUNDINGS: [&str; 4] = ["{rn-sae}, ", "{rd-sae}, ", "{ru-sae}, ", "{rz-sae}, "];

/// What a description says of an instruction's EVEX form.
#[derive(Clone, Copy)]
pub struct Evex {
    exists: bool,
    /// There is no VEX form.
    is_required: bool,
    w: bool,
    /// The width of the lanes in which a predicate acts as a blend of the result would, or zero.
    pub masked_bits: u8,
    /// The width of a lane that can be broadcast from memory, or zero.
    pub broadcast_bits: u8,
    /// A displacement of one byte counts in these.
    pub access_bytes: u8,
    /// An operand that is always its mask, and whether it zeroes the inactive lanes.
    mask: Option<(At, bool)>,
    /// An operand that may suppress exceptions, and whether it chooses the rounding too.
    control: Option<(At, bool)>,
}

impl Evex {
    pub(super) const NONE: Self = Self {
        exists: false,
        is_required: false,
        w: false,
        masked_bits: 0,
        broadcast_bits: 0,
        access_bytes: 1,
        mask: None,
        control: None,
    };
}

/// The methods that descriptions call.
impl Encoding {
    /// It has only an EVEX form.
    pub(crate) const fn evex(self) -> Self {
        self.evex_if(1)
    }

    pub(crate) const fn evex_if(mut self, is_required: u8) -> Self {
        if is_required != 0 {
            self.is_vex = true;
            self.evex.exists = true;
            self.evex.is_required = true;
        }
        self
    }

    /// It has an EVEX form too, with this `W`.
    pub(crate) const fn extends(mut self, w: u8) -> Self {
        self.evex.exists = true;
        self.evex.w = w != 0;
        self
    }

    pub(crate) const fn masks(mut self, lane_bits: u8) -> Self {
        self.evex.masked_bits = lane_bits;
        self
    }

    /// The usual EVEX form of an instruction whose lanes all have one width. Zero says that there is none.
    pub(crate) const fn lanes(mut self, bits: u8) -> Self {
        if bits == 0 {
            return self;
        }
        self.evex.broadcast_bits = if bits >= 32 { bits } else { 0 };
        self.extends((bits == 64) as u8).masks(bits)
    }

    /// The size of its operand in memory. A memory form gets this by itself.
    pub(crate) const fn accesses(mut self, bytes: u8) -> Self {
        self.evex.access_bytes = bytes;
        self
    }

    pub(crate) const fn masked_by(mut self, mask: At) -> Self {
        self.evex.mask = Some((mask, false));
        self
    }

    pub(crate) const fn zeroed_by(mut self, mask: At) -> Self {
        self.evex.mask = Some((mask, true));
        self
    }

    /// `kind` is the descriptions' `suppresses` or `rounds`.
    pub(crate) const fn control(mut self, operand: At, kind: u8) -> Self {
        const ROUNDS: u8 = 2;
        self.evex.control = Some((operand, kind == ROUNDS));
        self
    }
}

/// What an EVEX prefix says beyond what a VEX prefix can, for some operands.
#[derive(Clone, Copy)]
pub(crate) struct Decorations {
    /// One that follows the operands of the description.
    pub predicate: Option<Predicate>,
    pub broadcasts: bool,
    /// The operand's value, if it suppresses exceptions.
    control: Option<i64>,
}

fn is_upper(operand: Operand) -> bool {
    operand.as_physical().is_some_and(|register| (XMM16..=XMM31).contains(&register))
}

impl Encoding {
    #[inline]
    pub fn has_evex_form(&self) -> bool {
        self.is_vex && self.evex.exists
    }

    /// `None` if the instruction does without an EVEX prefix.
    #[inline]
    pub(crate) fn decorations(&self, info: &InstInfo, operands: &[Operand]) -> Option<Decorations> {
        if !self.has_evex_form() {
            return None;
        }
        let broadcasts = match self.rm {
            Some(At::Compound(first)) => number(operands[usize::from(first) + SCALE]) & BROADCAST != 0,
            _ => false,
        };
        let control = self.evex.control.map(|(at, _)| value(Some(at), operands));
        let control = control.filter(|control| control & SUPPRESSES_EXCEPTIONS != 0);
        let predicate = Predicate::of(info, operands);
        let is_needed = self.evex.is_required
            || self.vector_bits == 512
            || broadcasts
            || control.is_some()
            || predicate.is_some()
            || operands.iter().copied().any(is_upper);
        is_needed.then_some(Decorations { predicate, broadcasts, control })
    }

    /// What a displacement of one byte is multiplied by.
    pub(super) fn displacement_unit(&self, decorations: Decorations) -> i64 {
        if decorations.broadcasts { self.evex.broadcast_bits / 8 } else { self.evex.access_bytes }.into()
    }

    /// How many lanes a broadcast fills.
    pub(crate) fn broadcast_count(&self) -> u16 {
        self.vector_bits / u16::from(self.evex.broadcast_bits)
    }

    /// The assembly for the operand at `index`, if that is the control.
    pub(crate) fn control_text(&self, index: usize, decorations: Option<Decorations>) -> Option<&'static str> {
        let (_, rounds) = self.evex.control.filter(|(at, _)| at.index() == index)?;
        Some(match decorations.and_then(|decorations| decorations.control) {
            None => "",
            Some(control) if rounds => ROUNDINGS[control as usize % ROUNDINGS.len()],
            Some(_) => "{sae}, ",
        })
    }

    /// As in VEX, the bits that extend registers are inverted.
    pub(super) fn write_evex_prefix(
        &self,
        prefixed: Prefixed,
        decorations: Decorations,
        operands: &[Operand],
        bytes: &mut Vec<u8>,
    ) {
        let fifth_bit = |at: Option<At>| match at {
            Some(At::Register(index)) => u8::from(is_upper(operands[usize::from(index)])),
            _ => 0,
        };
        let Prefixed { rex, map, w_vvvv_pp } = prefixed;
        // The bit that extends an index also extends a register in `rm`.
        let extensions = (rex & 7 | fifth_bit(self.rm) << 1) << 1 | fifth_bit(self.reg);
        let (mask, is_zeroing) = match (decorations.predicate, self.evex.mask) {
            (Some(predicate), _) => (predicate.mask.0 & 7, predicate.is_zeroing),
            (None, Some((at, is_zeroing))) => (value(Some(at), operands) as u8, is_zeroing),
            (None, None) => (0, false),
        };
        let length = match (decorations.control, self.evex.control) {
            (Some(control), Some((_, true))) => control as u8 & 3,
            (Some(_), _) => 0,
            (None, _) => (self.vector_bits / 256) as u8,
        };
        let b = u8::from(decorations.broadcasts || decorations.control.is_some());
        let v = fifth_bit(self.vsib.map(|vsib| vsib.indices).or(self.vvvv));
        bytes.extend([
            EVEX_PREFIX,
            !extensions << 4 | map,
            w_vvvv_pp | u8::from(self.evex.w) << 7 | 1 << 2,
            u8::from(is_zeroing) << 7 | length << 5 | b << 4 | (v ^ 1) << 3 | mask,
        ]);
    }
}
