; Record forms, logic on the condition register, and truth values on PowerPC.
; flags: -mtriple powerpc64le-linux-gnu

define ptr @test_halfword(i16 %x, ptr %a, ptr %b) {
  %m = and i16 %x, 18
  %c = icmp eq i16 %m, 0
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}
; > andi. 3, 3, 18; isel 3, 4, 5, 2; blr

define ptr @test_word_field(i32 %x, ptr %a, ptr %b) {
  %m = and i32 %x, 1044480
  %c = icmp eq i32 %m, 0
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}
; > rlwinm. 3, 3, 0, 12, 19; isel 3, 4, 5, 2; blr

define ptr @test_long_field(i64 %x, ptr %a, ptr %b) {
  %s = lshr i64 %x, 40
  %c = icmp eq i64 %s, 0
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}
; > rldicl. 3, 3, 24, 40; isel 3, 4, 5, 2; blr

define ptr @test_moved_bit(i64 %x, ptr %a, ptr %b) {
  %s = lshr i64 %x, 5
  %c = trunc i64 %s to i1
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}
; > rlwinm. 3, 3, 0, 26, 26; isel 3, 5, 4, 2; blr

define i1 @has_bit(i32 %x) {
  %m = and i32 %x, 64
  %r = icmp ne i32 %m, 0
  ret i1 %r
}
; > rldicl 3, 3, 58, 63; blr

define i1 @lacks_lowest_bit(i32 %x) {
  %m = and i32 %x, 1
  %r = icmp eq i32 %m, 0
  ret i1 %r
}
; > xori 3, 3, 1; blr

define i64 @zero_unless_bits_clear(i32 %x, i64 %a) {
  %m = and i32 %x, 18
  %c = icmp eq i32 %m, 0
  %r = select i1 %c, i64 %a, i64 0
  ret i64 %r
}
; > andi. 3, 3, 18; isel 3, 0, 4, 1; blr

define i64 @zero_if_equal(i32 %x, i32 %y, i64 %a) {
  %c = icmp eq i32 %x, %y
  %r = select i1 %c, i64 0, i64 %a
  ret i64 %r
}
; > cmpw 3, 4; isel 3, 0, 5, 2; blr

define i1 @both_signed(i64 %x, i64 %y, i64 %z) {
  %c = icmp slt i64 %x, %y
  %d = icmp sge i64 %y, %z
  %r = and i1 %c, %d
  ret i1 %r
}
; > cmpd 4, 5; cmpd 1, 3, 4; crorc 2, 0, 4; li 3, 1; isel 3, 0, 3, 2; blr

define i1 @either_unsigned(i64 %x, i64 %y, i64 %z) {
  %c = icmp ult i64 %x, %y
  %d = icmp ugt i64 %y, %z
  %r = select i1 %c, i1 true, i1 %d
  ret i1 %r
}
; > cmpld 3, 4; cmpld 1, 4, 5; crnor 2, 0, 5; li 3, 1; isel 3, 0, 3, 2; blr

define i1 @chain(i32 %x, i32 %y, i32 %z) {
  %c = icmp sgt i32 %x, -5
  %d = icmp ult i32 %y, 40000
  %e = icmp eq i32 %z, 7
  %f = and i1 %c, %d
  %r = xor i1 %f, %e
  ret i1 %r
}
; > cmpwi 3, -5; cmplwi 1, 4, 40000; crnand 2, 1, 4; cmpwi 1, 5, 7; crxor 2, 2, 6; li 3, 1; isel 3, 0, 3, 2; blr

define i1 @frozen_chain(i32 %x, i32 %y, i32 %z) {
  %c = icmp sgt i32 %x, -5
  %d = icmp ult i32 %y, 9
  %e = icmp eq i32 %z, 7
  %f = and i1 %c, %d
  %r = select i1 %e, i1 true, i1 %f
  ret i1 %r
}
; > cmpwi 3, -5; cmplwi 1, 4, 9; crnand 2, 1, 4; cmpwi 1, 5, 7; crandc 2, 2, 6; li 3, 1; isel 3, 0, 3, 2; blr

define ptr @both_floats(double %x, double %y, double %z, ptr %a, ptr %b) {
  %c = fcmp olt double %x, %y
  %d = fcmp olt double %y, %z
  %e = and i1 %c, %d
  %r = select i1 %e, ptr %a, ptr %b
  ret ptr %r
}
; > fcmpu 0, 1, 2; fcmpu 1, 2, 3; crnand 2, 0, 4; isel 3, 7, 6, 2; blr

define ptr @two_bits_second(i1 %c, double %x, double %y, ptr %a, ptr %b) {
  %d = fcmp ole double %x, %y
  %e = and i1 %c, %d
  %r = select i1 %e, ptr %a, ptr %b
  ret ptr %r
}
; > fcmpu 0, 1, 2; crnor 2, 0, 2; li 4, 1; isel 4, 0, 4, 2; and 3, 3, 4; andi. 3, 3, 1; isel 3, 7, 6, 2; blr

define i1 @boolean_and(i1 %c, i32 %x) {
  %d = icmp ne i32 %x, 3
  %r = and i1 %c, %d
  ret i1 %r
}
; > cmpwi 4, 3; isel 3, 0, 3, 2; blr

define i1 @boolean_or(i1 %c, i32 %x) {
  %d = icmp ne i32 %x, 3
  %r = or i1 %c, %d
  ret i1 %r
}
; > li 5, 1; cmpwi 4, 3; isel 3, 3, 5, 2; blr

define i1 @boolean_xor(i1 %c, i32 %x) {
  %d = icmp ne i32 %x, 3
  %r = xor i1 %c, %d
  ret i1 %r
}
; > cmpwi 4, 3; li 4, 1; isel 4, 0, 4, 2; xor 3, 3, 4; blr

define i64 @zero_if_either(i32 %x, i32 %y, i64 %a) {
  %c = icmp eq i32 %x, 1
  %d = icmp sgt i32 %y, 2
  %e = or i1 %c, %d
  %r = select i1 %e, i64 0, i64 %a
  ret i64 %r
}
; > cmpwi 4, 2; cmpwi 1, 3, 1; crnor 2, 1, 6; li 0, 0; isel 3, 5, 0, 2; blr

define i32 @one_more_if_both(i32 %x, i32 %y) {
  %c = icmp eq i32 %x, 1
  %d = icmp sgt i32 %y, 2
  %e = and i1 %c, %d
  %r = select i1 %e, i32 8, i32 7
  ret i32 %r
}
; > li 5, 8; li 6, 7; cmpwi 4, 2; cmpwi 1, 3, 1; crnand 2, 1, 6; isel 3, 6, 5, 2; blr

define i32 @one_less_if_both(i32 %x, i32 %y) {
  %c = icmp eq i32 %x, 1
  %d = icmp sgt i32 %y, 2
  %e = and i1 %c, %d
  %r = select i1 %e, i32 6, i32 7
  ret i32 %r
}
; > li 5, 6; li 6, 7; cmpwi 4, 2; cmpwi 1, 3, 1; crnand 2, 1, 6; isel 3, 6, 5, 2; blr

define i32 @bit_if_both(i32 %x, i32 %y) {
  %c = icmp eq i32 %x, 1
  %d = icmp sgt i32 %y, 2
  %e = and i1 %c, %d
  %r = select i1 %e, i32 16, i32 0
  ret i32 %r
}
; > li 5, 16; cmpwi 4, 2; cmpwi 1, 3, 1; crnand 2, 1, 6; isel 3, 0, 5, 2; blr

define i32 @bit_if_unequal(i32 %x, i32 %y) {
  %c = icmp ne i32 %x, %y
  %r = select i1 %c, i32 16, i32 0
  ret i32 %r
}
; > li 5, 16; cmpw 3, 4; isel 3, 0, 5, 2; blr

define i1 @in_order(i32 %x, i32 %y, i32 %u, i32 %v) {
  %c = icmp eq i32 %x, %y
  %d = icmp slt i32 %u, %v
  %e = icmp slt i32 %x, %y
  %r = select i1 %c, i1 %d, i1 %e
  ret i1 %r
}
; > cmpw 5, 6; cmpw 1, 3, 4; crnand 2, 0, 6; crandc 2, 2, 4; li 3, 1; isel 3, 0, 3, 2; blr

define ptr @negative_byte(i8 %x, ptr %a, ptr %b) {
  %c = icmp slt i8 %x, 0
  %r = select i1 %c, ptr %a, ptr %b
  ret ptr %r
}
; > extsb. 3, 3; isel 3, 4, 5, 0; blr

define i8 @three_way_at_once(i32 %x, i32 %y) "target-cpu"="pwr9" {
  %r = call i8 @llvm.scmp.i8.i32(i32 %x, i32 %y)
  ret i8 %r
}
; > cmpw 3, 4; li 3, -1; li 4, 1; isel 4, 0, 4, 2; isel 3, 3, 4, 0; blr
