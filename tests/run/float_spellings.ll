; The spellings of floats and of denormal modes that came after LLVM 22, each beside its bits.
; only: little-endian

@floats = global <{ float, float, float, float, float, float, double, double, half, bfloat, fp128 }> <{
  float 1.000000e-01, float f0x3FC00000, float -0x1.8p+1, float -inf, float +nan(0x12), float +snan(0x1),
  double -qnan, double f0x400921FB54442D18, half 1.000000e-01, bfloat +inf, fp128 2.500000e+00 }>
@bits = global <{ i32, i32, i32, i32, i32, i32, i64, i64, i16, i16, i128 }> <{
  i32 u0x3DCCCCCD, i32 u0x3FC00000, i32 u0xC0400000, i32 u0xFF800000, i32 u0x7FC00012, i32 u0x7F800001,
  i64 u0xFFF8000000000000, i64 u0x400921FB54442D18, i16 u0x2E66, i16 u0x7F80, i128 u0x40004000000000000000000000000000 }>

declare i32 @memcmp(ptr, ptr, i64)

define i32 @main() denormal_fpenv(ieee, float: preservesign|dynamic) {
  %difference = call i32 @memcmp(ptr @floats, ptr @bits, i64 60)
  %differs = icmp ne i32 %difference, 0
  %status = zext i1 %differs to i32
  ret i32 %status
}
