; With LSE2, aligned pairs are atomic, and barriers give them their order.
; flags: -mtriple=aarch64-linux-gnu -mattr=+lse2

define i128 @relaxed_load(ptr %p) {
  %v = load atomic i128, ptr %p monotonic, align 16
  ret i128 %v
}
; > ldp x0, x1, [x0]; ret

define i128 @acquire_load(ptr %p) {
  %v = load atomic i128, ptr %p acquire, align 16
  ret i128 %v
}
; > ldp x0, x1, [x0]; dmb ishld; ret

define i128 @sequential_load(ptr %p) {
  %v = load atomic i128, ptr %p seq_cst, align 16
  ret i128 %v
}
; > ldar x*, [x0]; ldp x0, x1, [x0]; dmb ishld; ret

define void @relaxed_store(ptr %p, i128 %v) {
  store atomic i128 %v, ptr %p monotonic, align 16
  ret void
}
; > stp x2, x3, [x0]; ret

define void @release_store(ptr %p, i128 %v) {
  store atomic i128 %v, ptr %p release, align 16
  ret void
}
; > dmb ish; stp x2, x3, [x0]; ret

define void @sequential_store(ptr %p, i128 %v) {
  store atomic i128 %v, ptr %p seq_cst, align 16
  ret void
}
; > dmb ish; stp x2, x3, [x0]; dmb ish; ret
