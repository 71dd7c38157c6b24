; `frem` by a power of two, and `frexp` of 16 bits, are written out. The exit status is the number of the first that is wrong.

define i64 @remainder(double %x) noinline {
  %rest = frem double %x, -4.0
  %bits = bitcast double %rest to i64
  ret i64 %bits
}

; The exponent, and below it the bits of the fraction.
define i32 @split(half %x) noinline {
  %both = call { half, i32 } @llvm.frexp.f16.i32(half %x)
  %fraction = extractvalue { half, i32 } %both, 0
  %exponent = extractvalue { half, i32 } %both, 1
  %bits = bitcast half %fraction to i16
  %low = zext i16 %bits to i32
  %high = shl i32 %exponent, 16
  %joined = or i32 %high, %low
  ret i32 %joined
}

define void @fail_if(i1 %is_wrong, i32 %status) {
  br i1 %is_wrong, label %wrong, label %right
wrong:
  call void @exit(i32 %status)
  unreachable
right:
  ret void
}

define i32 @main() {
  %r1 = call i64 @remainder(double 11.5)
  %wrong1 = icmp ne i64 %r1, u0x400C000000000000
  call void @fail_if(i1 %wrong1, i32 1)
  %r2 = call i64 @remainder(double -8.0)
  %wrong2 = icmp ne i64 %r2, u0x8000000000000000
  call void @fail_if(i1 %wrong2, i32 2)
  %r3 = call i64 @remainder(double -5.25)
  %wrong3 = icmp ne i64 %r3, u0xBFF4000000000000
  call void @fail_if(i1 %wrong3, i32 3)
  %r4 = call i64 @remainder(double 0.75)
  %wrong4 = icmp ne i64 %r4, u0x3FE8000000000000
  call void @fail_if(i1 %wrong4, i32 4)
  %r5 = call i64 @remainder(double 0x4450000000000000)
  %wrong5 = icmp ne i64 %r5, u0x0000000000000000
  call void @fail_if(i1 %wrong5, i32 5)
  %r6 = call i64 @remainder(double 0x0000000000000001)
  %wrong6 = icmp ne i64 %r6, u0x0000000000000001
  call void @fail_if(i1 %wrong6, i32 6)
  %r7 = call i32 @split(half 0xH0001)
  %wrong7 = icmp ne i32 %r7, u0xFFE93800
  call void @fail_if(i1 %wrong7, i32 7)
  %r8 = call i32 @split(half 0xHC500)
  %wrong8 = icmp ne i32 %r8, u0x0003B900
  call void @fail_if(i1 %wrong8, i32 8)
  %r9 = call i32 @split(half 0xH7BFF)
  %wrong9 = icmp ne i32 %r9, u0x00103BFF
  call void @fail_if(i1 %wrong9, i32 9)
  %r10 = call i32 @split(half 0xH8000)
  %wrong10 = icmp ne i32 %r10, u0x00008000
  call void @fail_if(i1 %wrong10, i32 10)
  ret i32 0
}

declare void @exit(i32)
declare { half, i32 } @llvm.frexp.f16.i32(half)
