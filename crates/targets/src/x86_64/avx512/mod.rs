//! What AVX-512 needs beyond its descriptions: the registers that it adds, and the passes that make one instruction of
//! several. No selection rule could do those for every instruction, and for the vendor's intrinsics too.

mod broadcasts;
mod folder;
mod masks;
pub(super) mod registers;
mod ternary_logic;

use dagr_machine::Function;

use self::folder::Folder;
use super::isa::HAS_AVX512F;

/// Runs before allocation.
pub(super) fn optimize(function: &mut Function) {
    if !function.features.includes(HAS_AVX512F) {
        return;
    }
    let mut folder = Folder::new(function);
    for fold in [ternary_logic::merge, masks::absorb_blend, masks::absorb_conjunction, broadcasts::absorb] {
        folder.run(fold);
    }
    folder.finish();
}
