; An atomic on AArch64 acquires and releases only if it is asked to.
; flags: -mtriple aarch64-linux-gnu

define i32 @monotonic(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw or ptr %p, i32 %x monotonic
  ret i32 %old
}
; > ldset w1, w0, [x0]; ret

define i32 @acquire(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw or ptr %p, i32 %x acquire
  ret i32 %old
}
; > ldseta w1, w0, [x0]; ret

define i32 @release(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw or ptr %p, i32 %x release
  ret i32 %old
}
; > ldsetl w1, w0, [x0]; ret

define i32 @acq_rel(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw or ptr %p, i32 %x acq_rel
  ret i32 %old
}
; > ldsetal w1, w0, [x0]; ret

define i64 @release_in_loop(ptr %p, i64 %x) {
  %old = atomicrmw add ptr %p, i64 %x release
  ret i64 %old
}
; > ldxr x9, [x0]; add x8, x9, x1; stlxr w16, x8, [x0]; cbnz w16, .-12; mov x0, x9; ret

define i8 @acquire_in_loop(ptr %p, i8 %x) {
  %old = atomicrmw max ptr %p, i8 %x acquire
  ret i8 %old
}
; > sxtb x8, w1; ldaxrb w10, [x0]; cmp w8, w10, sxtb; csel w9, w8, w10, gt; stxrb w16, w9, [x0]; cbnz w16, .-16; mov w0, w10; ret

define i64 @minimum(ptr %p, i64 %x) "target-features"="+lse" {
  %old = atomicrmw umin ptr %p, i64 %x monotonic
  ret i64 %old
}
; > ldumin x1, x0, [x0]; ret

define i32 @failure_acquires(i32 %expected, i32 %new, ptr %p) "target-features"="+lse" {
  %pair = cmpxchg ptr %p, i32 %expected, i32 %new release acquire
  %old = extractvalue { i32, i1 } %pair, 0
  ret i32 %old
}
; > casal w0, w1, [x2]; ret

define i32 @relaxed_by_call(i32 %expected, i32 %new, ptr %p) "target-features"="+outline-atomics" {
  %pair = cmpxchg ptr %p, i32 %expected, i32 %new monotonic monotonic
  %old = extractvalue { i32, i1 } %pair, 0
  ret i32 %old
}
; > stp x29, x30, [sp, #-16]!; bl __aarch64_cas4_relax; ldp x29, x30, [sp], #16; ret

define void @release_by_call(i16 %x, ptr %p) "target-features"="+outline-atomics" {
  %old = atomicrmw xchg ptr %p, i16 %x release
  ret void
}
; > stp x29, x30, [sp, #-16]!; bl __aarch64_swp2_rel; ldp x29, x30, [sp], #16; ret

define void @fences() {
  fence acquire
  fence release
  ret void
}
; > dmb ishld; dmb ish; ret
