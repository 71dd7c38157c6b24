; Some instructions hold only an offset that is a multiple of 4, 8 or 16, and the linker fills in part of it.
; link: static shared lld
; only: little-endian

; In one section and with no alignment, so that these lie at odd addresses.
@pad = internal global <{ i8 }> <{ i8 1 }>, section ".data.odd", align 16
@words = internal global <{ i64, i64, i32, i16, double }> <{ i64 11, i64 12, i32 -13, i16 14, double 15.0 }>, section ".data.odd", align 1
@lanes = internal global <{ <4 x i32>, <4 x i32> }> <{ <4 x i32> splat (i32 1), <4 x i32> <i32 2, i32 3, i32 4, i32 5> }>, section ".data.odd", align 1
; An aligned one, read at odd offsets.
@bytes = internal global [40 x i8] c"\00\01\02\03\04\05\06\07\08\09\0a\0b\0c\0d\0e\0f\10\11\12\13\14\15\16\17\18\19\1a\1b\1c\1d\1e\1f\20\21\22\23\24\25\26\27", align 16
; Its last field is at a multiple of 8 only by chance.
@more = internal global <{ [6 x i8], i8, i64 }> <{ [6 x i8] zeroinitializer, i8 0, i64 21 }>, section ".data.more", align 1
@llvm.used = appending global [1 x ptr] [ptr @pad], section "llvm.metadata"

define i32 @main() {
  %a = load volatile i64, ptr getelementptr (i8, ptr @words, i64 8), align 1
  %b = load volatile i32, ptr getelementptr (i8, ptr @words, i64 16), align 1
  %b.wide = sext i32 %b to i64
  %c = load volatile i16, ptr getelementptr (i8, ptr @words, i64 20), align 1
  %c.wide = zext i16 %c to i64
  %d = load volatile double, ptr getelementptr (i8, ptr @words, i64 22), align 1
  %d.int = fptosi double %d to i64
  store volatile i64 100, ptr @words, align 1
  %e = load volatile i8, ptr @words, align 1
  %e.wide = zext i8 %e to i64
  %low = load <4 x i32>, ptr @lanes, align 1
  %high = load <4 x i32>, ptr getelementptr (i8, ptr @lanes, i64 16), align 1
  %lanes = add <4 x i32> %low, %high
  store volatile <4 x i32> %lanes, ptr @lanes, align 1
  %f = load volatile i32, ptr getelementptr (i8, ptr @lanes, i64 12), align 1
  %f.wide = zext i32 %f to i64
  %g = load volatile i64, ptr getelementptr (i8, ptr @bytes, i64 3), align 1
  %h = load volatile <2 x i64>, ptr getelementptr (i8, ptr @bytes, i64 8), align 8
  %h.high = extractelement <2 x i64> %h, i32 1
  %i = load volatile i64, ptr getelementptr (i8, ptr @more, i64 7), align 1
  %ab = add i64 %a, %b.wide
  %cd = add i64 %c.wide, %d.int
  %ef = add i64 %e.wide, %f.wide
  %gh = sub i64 %h.high, %g
  %abcd = add i64 %ab, %cd
  %efi = add i64 %ef, %i
  %small = add i64 %abcd, %efi
  %sum = xor i64 %small, %gh
  %is_wrong = icmp ne i64 %sum, u0x0d0d0d0d0d0d0d96
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
