; A product that is a tie, and an addend so small that a double would lose it.

define i32 @differs(bfloat %a, bfloat %b, bfloat %c, i16 %expected) noinline {
  %result = call bfloat @llvm.fma(bfloat %a, bfloat %b, bfloat %c)
  %bits = bitcast bfloat %result to i16
  %differs = icmp ne i16 %bits, %expected
  %count = zext i1 %differs to i32
  ret i32 %count
}

; 1.0625 squared lies halfway between 0x3F90 and 0x3F91, and 1.0625 times 1.1875 between 0x3FA1 and 0x3FA2.
define i32 @main() {
  %up = call i32 @differs(bfloat 0xR3F88, bfloat 0xR3F88, bfloat 0xR0100, i16 u0x3F91)
  %even = call i32 @differs(bfloat 0xR3F88, bfloat 0xR3F88, bfloat 0xR0000, i16 u0x3F90)
  %down = call i32 @differs(bfloat 0xR3F88, bfloat 0xR3F98, bfloat 0xR8100, i16 u0x3FA1)
  %negative = call i32 @differs(bfloat 0xRBF88, bfloat 0xR3F88, bfloat 0xR8100, i16 u0xBF91)
  %plain = call i32 @differs(bfloat 2.0, bfloat 3.0, bfloat 1.0, i16 u0x40E0)
  %infinite = call i32 @differs(bfloat 0xR7F80, bfloat 1.0, bfloat -1.0, i16 u0x7F80)
  %a = add i32 %up, %even
  %b = add i32 %down, %negative
  %c = add i32 %plain, %infinite
  %d = add i32 %a, %b
  %status = add i32 %c, %d
  ret i32 %status
}
