//! dagr has no registers of 512 bits.

use std::arch::asm;
use std::arch::x86_64::__m512i;

#[target_feature(enable = "avx512f")]
#[inline(never)]
pub fn wide(vector: &__m512i) {
    unsafe { asm!("/* {0} */", in(zmm_reg) *vector) }
}

/// It shares the unit, so it is LLVM's too.
#[inline(never)]
pub fn unwinds() -> bool {
    std::hint::black_box(wide as unsafe fn(&__m512i));
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err()
}
