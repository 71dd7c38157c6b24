; Shifts, masks and extensions that are one rotation on PowerPC, and wide constants.
; flags: -mtriple powerpc64le-linux-gnu

define i64 @narrow_field(i8 %x) {
  %s = lshr i8 %x, 2
  %m = and i8 %s, 3
  %w = zext i8 %m to i64
  %r = shl i64 %w, 3
  ret i64 %r
}
; > rlwinm 3, 3, 1, 27, 28; blr

define i64 @field_of_truncation(i32 %x) {
  %t = trunc i32 %x to i8
  %w = zext i8 %t to i64
  %r = shl i64 %w, 2
  ret i64 %r
}
; > rlwinm 3, 3, 2, 22, 29; blr

define i64 @long_fields(i64 %x) {
  %s = shl i64 %x, 2
  %r = and i64 %s, -16
  ret i64 %r
}
; > rldicr 3, 3, 2, 59; blr

define i64 @long_shifted_field(i64 %x) {
  %m = and i64 %x, 4294967295
  %r = shl i64 %m, 3
  ret i64 %r
}
; > rldic 3, 3, 3, 29; blr

define i64 @long_low_field(i64 %x) {
  %s = lshr i64 %x, 9
  %r = and i64 %s, 68719476735
  ret i64 %r
}
; > rldicl 3, 3, 55, 28; blr

define i64 @run_in_two_steps(i64 %x) {
  %s = shl i64 %x, 20
  %r = and i64 %s, 1095216660480
  ret i64 %r
}
; > rldicl 3, 3, 52, 0; rldic 3, 3, 32, 24; blr

define i64 @scattered_mask(i16 %x) {
  %m = and i16 %x, 18
  %r = zext i16 %m to i64
  ret i64 %r
}
; > andi. 3, 3, 18; blr

define i32 @rotated_word(i32 %x) {
  %s = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 9)
  %r = and i32 %s, 1020
  ret i32 %r
}
; > rlwinm 3, 3, 9, 22, 29; blr

define i32 @nothing_left(i8 %x) {
  %s = shl i8 %x, 4
  %t = zext i8 %s to i32
  %r = lshr i32 %t, 2
  ret i32 %r
}
; > rlwinm 3, 3, 2, 26, 29; blr

define i32 @moved_boolean(i1 %c) {
  %w = zext i1 %c to i32
  %r = shl i32 %w, 4
  ret i32 %r
}
; > rlwinm 3, 3, 4, 27, 27; blr

define i32 @insert_bytes(ptr %p, i32 %x) {
  %b = load i8, ptr %p
  %w = zext i8 %b to i32
  %s = shl i32 %x, 8
  %r = or i32 %w, %s
  ret i32 %r
}
; > lbz 3, 0(3); rlwimi 3, 4, 8, 0, 23; blr

define i32 @insert_into_word(i32 %old, i32 %x) {
  %k = and i32 %old, -3841
  %s = shl i32 %x, 8
  %f = and i32 %s, 3840
  %r = or i32 %k, %f
  ret i32 %r
}
; > rlwimi 3, 4, 8, 20, 23; blr

define i8 @insert_into_byte(i8 %old, i8 %x) {
  %k = and i8 %old, -13
  %s = shl i8 %x, 2
  %f = and i8 %s, 12
  %r = or i8 %k, %f
  ret i8 %r
}
; > rlwimi 3, 4, 2, 28, 29; blr

define i32 @insert_choice(i32 %old, i1 %c) {
  %k = and i32 %old, -49
  %f = select i1 %c, i32 16, i32 32
  %r = or i32 %k, %f
  ret i32 %r
}
; > andi. 4, 4, 1; li 4, 16; li 5, 32; isel 4, 5, 4, 2; rlwimi 3, 4, 0, 26, 27; blr

define i64 @insert_high_choice(i64 %old, i1 %c) {
  %k = and i64 %old, -12884901889
  %f = select i1 %c, i64 4294967296, i64 8589934592
  %r = or i64 %k, %f
  ret i64 %r
}
; > andi. 4, 4, 1; li 4, 1; rldic 4, 4, 32, 0; li 5, 1; rldic 5, 5, 33, 0; isel 4, 5, 4, 2; rldicl 4, 4, 32, 0; rldimi 3, 4, 32, 30; blr

define i64 @join_words(i32 %low, i32 %high) {
  %l = zext i32 %low to i64
  %h = zext i32 %high to i64
  %s = shl i64 %h, 32
  %r = or i64 %s, %l
  ret i64 %r
}
; > rldimi 3, 4, 32, 0; blr

define i64 @shift_by_extended(i64 %x, i32 %n) {
  %w = zext i32 %n to i64
  %r = shl i64 %x, %w
  ret i64 %r
}
; > sld 3, 3, 4; blr

define i64 @repeated_constant() {
  %r = add i64 72340172838076673, 0
  ret i64 %r
}
; > lis 3, 257; ori 3, 3, 257; rldimi 3, 3, 32, 0; blr

define i64 @rotated_constant() {
  %r = add i64 -9223372036854775801, 0
  ret i64 %r
}
; > li 3, 15; rldicl 3, 3, 63, 0; blr

define i64 @even_divisor(i64 %x) {
  %r = udiv i64 %x, 14
  ret i64 %r
}
; > rldicl 3, 3, 63, 1; lis 4, -28087; ori 4, 4, 9362; rldimi 4, 4, 32, 0; xoris 4, 4, 56173; xori 4, 4, 46808; mulhdu 3, 3, 4; rldicl 3, 3, 62, 2; blr

define i64 @extended_choice(i1 %c, i32 %x) {
  %s = select i1 %c, i32 %x, i32 5
  %r = sext i32 %s to i64
  ret i64 %r
}
; > extsw 4, 4; andi. 3, 3, 1; li 3, 5; isel 3, 3, 4, 2; blr

define void @short_double(ptr %p) {
  store double 1.0, ptr %p
  ret void
}
; > li 4, 1023; rldic 4, 4, 52, 0; std 4, 0(3); blr
