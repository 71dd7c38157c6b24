; Bit fields on AArch64.
; flags: -mtriple aarch64-linux-gnu

define i8 @narrow_field(i8 %x) {
  %down = lshr i8 %x, 2
  %r = and i8 %down, 3
  ret i8 %r
}
; > ubfx w0, w0, #2, #2; ret

define i64 @signed_high_half(i32 %x) {
  %down = ashr i32 %x, 16
  %r = sext i32 %down to i64
  ret i64 %r
}
; > sbfx x0, x0, #16, #16; ret

define i32 @field_to_bottom(i32 %into, i32 %x) {
  %down = lshr i32 %x, 9
  %field = and i32 %down, 31
  %rest = and i32 %into, -32
  %r = or i32 %rest, %field
  ret i32 %r
}
; > bfxil w0, w1, #9, #5; ret

define i32 @byte_to_bottom(i32 %into, i8 %x) {
  %field = zext i8 %x to i32
  %rest = and i32 %into, -256
  %r = or i32 %rest, %field
  ret i32 %r
}
; > bfxil w0, w1, #0, #8; ret

define i32 @over_extension(i16 %low, i16 %high) {
  %rest = zext i16 %low to i32
  %wide = zext i16 %high to i32
  %field = shl i32 %wide, 16
  %r = or i32 %rest, %field
  ret i32 %r
}
; > bfi w0, w1, #16, #16; ret

define i32 @byte_in_the_middle(i32 %into, i8 %x) {
  %wide = zext i8 %x to i32
  %field = shl i32 %wide, 4
  %rest = and i32 %into, -4081
  %r = or i32 %rest, %field
  ret i32 %r
}
; > bfi w0, w1, #4, #8; ret

define i64 @bit_in_place(i64 %into, i64 %x) {
  %field = and i64 %x, 16384
  %rest = and i64 %into, -16385
  %r = or i64 %rest, %field
  ret i64 %r
}
; > lsr x8, x1, #14; bfi x0, x8, #14, #1; ret

define i32 @constant_field(i32 %into) {
  %rest = and i32 %into, -256
  %r = or i32 %rest, 20
  ret i32 %r
}
; > movz w8, #20, lsl #0; bfxil w0, w8, #0, #8; ret

define i64 @funnel(i64 %high, i64 %low) {
  %r = call i64 @llvm.fshl.i64(i64 %high, i64 %low, i64 56)
  ret i64 %r
}
; > extr x0, x0, x1, #8; ret

define i32 @reflected_amount(i32 %x, i32 %n) {
  %left = sub i32 32, %n
  %r = lshr i32 %x, %left
  ret i32 %r
}
; > sub w8, wzr, w1; lsr w0, w0, w8; ret

define i32 @two_masks(i32 %x) {
  %r = and i32 %x, 67108928
  ret i32 %r
}
; > and w8, w0, #134217664; and w0, w8, #4227858559; ret

; The insertion does not wait for the mask.
define i32 @shared_field(i32 %into, i32 %x, ptr %p) {
  %field = and i32 %x, 31
  store i32 %field, ptr %p
  %rest = and i32 %into, -32
  %r = or i32 %rest, %field
  ret i32 %r
}
; > and w8, w1, #31; str w8, [x2]; bfxil w0, w1, #0, #5; ret
