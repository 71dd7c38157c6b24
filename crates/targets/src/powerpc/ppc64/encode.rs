//! The computed fields and the relocations that only 64-bit encodings have.

use dagr_machine::{At, Code, Libcall, Operand, Reference, Symbol, Via};

use super::common::encode::{BI, Condition, Encoding, RA, XO, number, relocate};
use super::isa::RelocationKind;
use crate::words::{self, WORD_BYTES};

/// Extended opcodes.
const SETBC: u32 = 384;
const SETBCR: u32 = 416;

/// In `st_other`: the local entry point is two instructions after the global one.
const LOCAL_ENTRY_AT_8: u8 = 3 << 5;
/// In `st_other`: there is only one entry point, and r2 is not preserved.
const CHANGES_TOC: u8 = 1 << 5;

pub(super) const TARGET_SYMBOLS: &[&str] = &[".TOC."];
/// What the TOC pointer holds. The linker defines it.
const TOC_BASE: Symbol = Symbol::OfTarget(0);
const TLS_GET_ADDR: Symbol = Symbol::Libcall(Libcall::named("__tls_get_addr"));

/// The method of the same name describes each.
#[derive(Clone, Copy)]
pub(crate) enum OwnField {
    SetsByCondition(At),
    RelativeTlsMarker(At),
    CallsTlsGetAddr(RelocationKind),
    GlobalEntry,
    ChangesToc,
}

/// The methods that descriptions call.
impl Encoding {
    /// The index of a lane, modulo the number of lanes, in the place of `ra`.
    pub(super) const fn lane_index(self, operand: At, lane_count: u8) -> Self {
        self.field(operand, 0, lane_count.ilog2() as u8, RA as u8)
    }

    /// Sets the bit that `setbc` tests. For one that must be clear, the word becomes `setbcr`.
    pub(super) const fn sets_by_condition(self, operand: At) -> Self {
        self.own(OwnField::SetsByCondition(operand))
    }

    /// The marker of a PC-relative sequence, which the linker tells from the usual one by its being one byte off.
    pub(super) const fn relative_tls_marker(self, operand: At) -> Self {
        self.own(OwnField::RelativeTlsMarker(operand))
    }

    pub(super) const fn calls_tls_get_addr(self, kind: RelocationKind) -> Self {
        self.own(OwnField::CallsTlsGetAddr(kind))
    }

    /// Relocates the two words that compute the TOC pointer, and gives the function a local entry point after them.
    pub(super) const fn global_entry(self) -> Self {
        self.own(OwnField::GlobalEntry)
    }

    /// Marks the function's symbol. There is no word.
    pub(super) const fn changes_toc(self) -> Self {
        self.own(OwnField::ChangesToc)
    }
}

impl OwnField {
    /// Completes `word`, which goes at `offset` in the code.
    pub(super) fn apply(self, word: &mut u32, offset: u32, operands: &[Operand], code: &mut Code) {
        let direct = |symbol, offset| Reference { symbol, offset, via: Via::Direct };
        match self {
            Self::SetsByCondition(operand) => {
                let condition = Condition(number(operands[operand.index()]));
                *word |= condition.bit() << BI;
                if condition.wants_clear() {
                    *word ^= (SETBC ^ SETBCR) << XO;
                }
            }
            Self::RelativeTlsMarker(operand) => {
                relocate(code, offset + 1, RelocationKind::TlsMarker, words::reference(operands, operand));
            }
            Self::CallsTlsGetAddr(kind) => relocate(code, offset, kind, direct(TLS_GET_ADDR, 0)),
            Self::GlobalEntry => {
                // Both halves are of the distance from the first word.
                relocate(code, offset - WORD_BYTES, RelocationKind::RelativeHigh, direct(TOC_BASE, 0));
                relocate(code, offset, RelocationKind::RelativeLow, direct(TOC_BASE, WORD_BYTES as i32));
                code.symbol_flags = LOCAL_ENTRY_AT_8;
            }
            Self::ChangesToc => code.symbol_flags = CHANGES_TOC,
        }
    }
}

/// Where a relocation's field starts in its word. The low bits come first.
pub(super) fn offset_in_word(_: RelocationKind) -> u32 {
    0
}
