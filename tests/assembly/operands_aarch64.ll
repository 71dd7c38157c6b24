; Addresses and operands on AArch64 that take in a mask, an extension or a shift.
; flags: -mtriple aarch64-linux-gnu

define i8 @low_word_index(ptr %p, i64 %i) {
  %low = and i64 %i, 4294967295
  %q = getelementptr i8, ptr %p, i64 %low
  %r = load i8, ptr %q
  ret i8 %r
}
; > ldrb w0, [x0, w1, uxtw]; ret

define i32 @scaled_low_word(ptr %p, i64 %i) {
  %low = and i64 %i, 4294967295
  %q = getelementptr i32, ptr %p, i64 %low
  %r = load i32, ptr %q
  ret i32 %r
}
; > ldr w0, [x0, w1, uxtw #2]; ret

define i64 @scaled_then_masked(ptr %p, i64 %i) {
  %up = shl i64 %i, 3
  %offset = and i64 %up, 34359738360
  %q = getelementptr i8, ptr %p, i64 %offset
  %r = load i64, ptr %q
  ret i64 %r
}
; > ldr x0, [x0, w1, uxtw #3]; ret

define ptr @backward(ptr %p, i64 %n) {
  %back = sub i64 0, %n
  %q = getelementptr i32, ptr %p, i64 %back
  ret ptr %q
}
; > sub x0, x0, x1, lsl #2; ret

define i64 @shared_scale(i64 %a, i64 %b, i64 %i) {
  %up = shl i64 %i, 2
  %x = add i64 %a, %up
  %y = sub i64 %b, %up
  %r = xor i64 %x, %y
  ret i64 %r
}
; > add x8, x0, x2, lsl #2; sub x9, x1, x2, lsl #2; eor x0, x8, x9; ret

define i64 @add_into_zeros(i64 %x) {
  %low = and i64 %x, 1023
  %r = add i64 %low, 1099511627776
  ret i64 %r
}
; > and x8, x0, #1023; orr x0, x8, #1099511627776; ret

define i1 @test_of_byte(ptr %p) {
  %x = load i8, ptr %p
  %bits = and i8 %x, -127
  %r = icmp eq i8 %bits, 0
  ret i1 %r
}
; > ldrb w8, [x0]; tst w8, #4294967169; cset w0, eq; ret

define i32 @loaded_mask(ptr %p, i16 %mask) {
  %x = load i16, ptr %p
  %bits = and i16 %x, %mask
  %r = zext i16 %bits to i32
  ret i32 %r
}
; > ldrh w8, [x0]; and w0, w8, w1; ret

define i64 @loaded_sum(ptr %p, i32 %y) {
  %x = load i32, ptr %p
  %sum = add nsw i32 %x, %y
  %r = sext i32 %sum to i64
  ret i64 %r
}
; > ldrsw x8, [x0]; add x0, x8, w1, sxtw #0; ret
