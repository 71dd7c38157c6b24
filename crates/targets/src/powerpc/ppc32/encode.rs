//! The computed fields and the relocations that only 32-bit encodings have.

use dagr_machine::{At, Code, Operand};

use super::common::encode::{Encoding, relocate};
use super::isa::RelocationKind;
use crate::words;

/// The method of the same name describes it.
#[derive(Clone, Copy)]
pub(crate) enum OwnField {
    RelativeToEarlier { kind: RelocationKind, operand: At, bytes_back: u8 },
}

/// The methods that descriptions call.
impl Encoding {
    /// Relocates the word with a symbol's distance from an earlier word, and not from the field itself.
    pub(super) const fn relative_to_earlier(self, kind: RelocationKind, operand: At, bytes_back: u8) -> Self {
        self.own(OwnField::RelativeToEarlier { kind, operand, bytes_back })
    }
}

impl OwnField {
    /// Completes the word that goes at `offset` in the code.
    pub(super) fn apply(self, _: &mut u32, offset: u32, operands: &[Operand], code: &mut Code) {
        let Self::RelativeToEarlier { kind, operand, bytes_back } = self;
        let mut to = words::reference(operands, operand);
        to.offset += i32::from(bytes_back) + offset_in_word(kind) as i32;
        relocate(code, offset, kind, to);
    }
}

/// Where a relocation's field starts in its word. The low bits come last.
pub(super) fn offset_in_word(kind: RelocationKind) -> u32 {
    use RelocationKind::*;
    let is_for_whole_word = matches!(kind, Branch24 | PltBranch24 | Relative32 | TlsMarker | TlsgdMarker | TlsldMarker);
    if is_for_whole_word { 0 } else { 2 }
}
