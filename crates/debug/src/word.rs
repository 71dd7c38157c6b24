//! What DWARF needs of the target's data layout.

use dagr_ir::Module;

/// An address, which is also what the stack of a DWARF expression holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub bits: u32,
    pub is_big_endian: bool,
}

impl Word {
    pub fn of(_: &Module) -> Self {
        Self { bits: 64, is_big_endian: false }
    }

    pub fn bytes(self) -> u8 {
        (self.bits / 8) as u8
    }
}
