; What is particular to AArch64.
; flags: -mtriple aarch64-linux-gnu

define ptr @zero_and_step(ptr %at) {
  store i32 0, ptr %at
  %next = getelementptr i8, ptr %at, i64 4
  ret ptr %next
}
; > str wzr, [x0], #4; ret

define i64 @pair(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %q
  %shifted = shl i64 %b, 7
  %sum = add i64 %a, %shifted
  ret i64 %sum
}
; > ldp x8, x9, [x0, #0]; add x0, x8, x9, lsl #7; ret

define i64 @volatile_is_not_paired(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load volatile i64, ptr %p
  %b = load volatile i64, ptr %q
  %both = and i64 %a, %b
  ret i64 %both
}
; > ldr x8, [x0]; ldr x9, [x0, #8]; and x0, x8, x9; ret

define i32 @field(i32 %x) {
  %down = lshr i32 %x, 5
  %bits = and i32 %down, 63
  ret i32 %bits
}
; > ubfx w0, w0, #5, #6; ret

define i64 @two_conditions(i64 %a, i64 %b, i64 %c) {
  %first = icmp slt i64 %a, %b
  %second = icmp ult i64 %b, %c
  %both = and i1 %first, %second
  %chosen = select i1 %both, i64 %a, i64 %c
  ret i64 %chosen
}
; > cmp *; ccmp *; csel x0, x0, x2, *; ret

define void @on_a_bit(i64 %x, ptr %p) {
  %bit = and i64 %x, 4096
  %is_clear = icmp eq i64 %bit, 0
  br i1 %is_clear, label %done, label %write
write:
  store i64 %x, ptr %p
  br label %done
done:
  ret void
}
; > tbz x0, #12, *; str x0, [x1]; ret; ret

define <4 x i32> @multiply_and_add(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c) {
  %product = mul <4 x i32> %b, %c
  %sum = add <4 x i32> %product, %a
  ret <4 x i32> %sum
}
; > mla v0.4s, v1.4s, v2.4s; ret

define <8 x i16> @even_lanes(<8 x i16> %a, <8 x i16> %b) {
  %even = shufflevector <8 x i16> %a, <8 x i16> %b, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  ret <8 x i16> %even
}
; > uzp1 v0.8h, v0.8h, v1.8h; ret

define i32 @atomic_with_lse(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw add ptr %p, i32 %x seq_cst
  ret i32 %old
}
; > ldaddal w1, w0, [x0]; ret

define i32 @atomic_by_call(ptr %p, i32 %x) "target-features"="+outline-atomics" {
  %old = atomicrmw xchg ptr %p, i32 %x seq_cst
  ret i32 %old
}
; > stp x29, x30, [sp, #-16]!; mov *; mov *; mov *; bl __aarch64_swp4_acq_rel; ldp x29, x30, [sp], #16; ret

define i64 @mask_of_the_low_word(i64 %x) {
  %low = and i64 %x, 1431655765
  ret i64 %low
}
; > and w0, w0, #1431655765; ret

define i32 @inserted_field(i32 %into, i32 %x) {
  %up = shl i32 %x, 8
  %field = and i32 %up, 7936
  %rest = and i32 %into, -7937
  %both = or i32 %field, %rest
  ret i32 %both
}
; > bfi w0, w1, #8, #5; ret

define <4 x i32> @widened_product(<4 x i16> %a, <4 x i16> %b) {
  %x = zext <4 x i16> %a to <4 x i32>
  %y = zext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %x, %y
  ret <4 x i32> %product
}
; > umull v0.4s, v0.4h, v1.4h; ret

define void @inreg_makes_sret_ordinary(i64 %first, ptr inreg sret(i64) %result) {
  store i64 %first, ptr %result
  ret void
}
; > str x0, [x1]; mov x0, x1; ret

; The extension has another user, so it stays, but the rotation does not wait for it.
define i64 @rotate_by_shared_word(i64 %x, i32 %n, ptr %out) {
  %count = zext i32 %n to i64
  store i64 %count, ptr %out
  %r = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %count)
  ret i64 %r
}
; > mov w8, w1; str x8, [x2]; sub w8, wzr, w1; ror x0, x0, x8; ret

define void @steps_a_pointer_in_the_access(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr [3 x i32], ptr %p, i64 %i
  store i32 0, ptr %a
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > str wzr, [x0], #12; sub x1, x1, #1; cbnz x1, *; ret

define i32 @two_gaps(i32 %a) {
  %b = and i32 %a, -16711921
  ret i32 %b
}
; > and w8, w0, #4294967055; and w0, w8, #4278255615; ret
