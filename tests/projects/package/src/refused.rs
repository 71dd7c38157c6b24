//! Only LLVM's assembler has this directive.

#[inline(never)]
pub fn assembles() {
    unsafe { std::arch::asm!(".cv_func_id 0") }
}

/// It shares the unit, so it is LLVM's too.
#[inline(never)]
pub fn unwinds() -> bool {
    std::hint::black_box(assembles as fn());
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err()
}
