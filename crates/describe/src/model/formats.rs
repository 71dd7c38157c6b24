//! Instruction formats: the layouts of fixed bits and named fields that an architecture's manual draws.

use crate::error::{Location, Result, fail};
use crate::syntax::ast::{FormatPart, Ident};

const MAX_WIDTH: u32 = 64;

#[derive(Debug)]
pub(super) struct Format {
    pub width: u32,
    pub fixed_bits: u64,
    slices: Vec<Slice>,
}

/// Some bits of a field's value, and their place in the instruction. A field that is split has several.
#[derive(Debug)]
pub(super) struct Slice {
    names: Vec<Ident>,
    /// The lowest bit of the value that it holds.
    pub lowest: u32,
    pub width: u32,
    /// Its lowest bit in the instruction.
    pub shift: u32,
}

impl Slice {
    fn mask(&self) -> i128 {
        (1 << self.width) - 1
    }

    /// Its bits of `value`, in their place.
    pub fn place(&self, value: i128) -> u64 {
        ((value >> self.lowest & self.mask()) << self.shift) as u64
    }
}

impl Format {
    pub fn new(parts: &[FormatPart], location: &Location) -> Result<Self> {
        let mut format = Self { width: 0, fixed_bits: 0, slices: Vec::new() };
        for part in parts.iter().rev() {
            let shift = format.width;
            match *part {
                FormatPart::Bits(ref digits) => {
                    let Ok(bits) = u64::from_str_radix(digits, 2) else {
                        fail!(location, "`{digits}` is not binary digits");
                    };
                    format.fixed_bits |= bits.unbounded_shl(shift);
                    format.width += digits.len() as u32;
                }
                FormatPart::Field { ref names, width, lowest } => {
                    format.slices.push(Slice { names: names.clone(), lowest, width, shift });
                    format.width += width;
                }
            }
        }
        if !format.width.is_multiple_of(8) || format.width > MAX_WIDTH {
            fail!(location, "a format has up to eight whole bytes, and this one has {} bits", format.width);
        }
        Ok(format)
    }

    /// The slices of the field with this name. There are none if there is no such field.
    pub fn field(&self, name: &str) -> Vec<&Slice> {
        self.slices.iter().filter(|slice| slice.names.iter().any(|found| **found == *name)).collect()
    }
}

/// Whether a field holds all of `value`, as an unsigned or as a signed number.
pub(super) fn fits(field: &[&Slice], value: i128) -> bool {
    let mut held = 0;
    for slice in field {
        held |= slice.mask() << slice.lowest;
    }
    let top = held.ilog2();
    let sign_extension = -1 << top;
    let is_signed = value & sign_extension == sign_extension;
    let lost = if is_signed { value & !(held | sign_extension) } else { value & !held };
    lost == 0
}
