; What only x86-64 has.
; only: x86_64
; with: windows.c

define i32 @main() {
  %t1a = call i64 @hide.i64(i64 1000)
  %t1b = call preserve_mostcc i64 @by_preserve_mostcc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r1 = add i64 %t1b, %t1a
  call void @expect.i64(i64 %r1, i64 1054, i32 1)
  %t2a = call i64 @hide.i64(i64 1000)
  %t2b = call preserve_allcc i64 @by_preserve_allcc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r2 = add i64 %t2b, %t2a
  call void @expect.i64(i64 %r2, i64 1054, i32 2)
  %t3a = call i64 @hide.i64(i64 1000)
  %t3b = call preserve_nonecc i64 @by_preserve_nonecc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r3 = add i64 %t3b, %t3a
  call void @expect.i64(i64 %r3, i64 1054, i32 3)
  %t4a = call i64 @hide.i64(i64 1000)
  %t4b = call tailcc i64 @by_tailcc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r4 = add i64 %t4b, %t4a
  call void @expect.i64(i64 %r4, i64 1054, i32 4)
  %t5a = call i64 @hide.i64(i64 1000)
  %t5b = call win64cc i64 @by_win64cc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r5 = add i64 %t5b, %t5a
  call void @expect.i64(i64 %r5, i64 1054, i32 5)
  %r6 = call tailcc i64 @few(i64 3000000, i64 0)
  call void @expect.i64(i64 %r6, i64 10, i32 6)
  %t7a = alloca i64
  call void @enter_ghc(ptr %t7a)
  %r7 = load i64, ptr %t7a
  call void @expect.i64(i64 %r7, i64 41, i32 7)
  %r8 = call win64cc i64 @their_windows(i64 1, double 2.0, i64 3, double 4.0, i64 50)
  call void @expect.i64(i64 %r8, i64 65, i32 8)
  %r9 = call i64 asm inteldialect "lea $0, [$1 + 2]", "=r,r"(i64 5)
  call void @expect.i64(i64 %r9, i64 7, i32 9)
  %r10 = call i32 @checksum(i8 1)
  call void @expect.i32(i32 %r10, i32 u0xF26B8303, i32 10)
  %r11 = call i64 @in_intel_syntax(i64 1)
  call void @expect.i64(i64 %r11, i64 48, i32 11)
  ret i32 0
}

module asm ".intel_syntax"
module asm "in_intel_syntax: movzx eax, byte ptr [rip + 1f + 2] // it's \22as rustc writes it"
module asm "/* not // the"
module asm "end // yet */ add rax, rdi; ret"
module asm "1: .ascii \22a//\22"
module asm ".att_syntax"
declare dso_local i64 @in_intel_syntax(i64)

define internal void @expect.i64(i64 %found, i64 %wanted, i32 %number) {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.i32(i32 %found, i32 %wanted, i32 %number) {
  %same = icmp eq i32 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

declare void @exit(i32)
declare i64 @labs(i64)
declare win64cc i64 @their_windows(i64, double, i64, double, i64)
declare i32 @llvm.x86.sse42.crc32.32.8(i32, i8)

define internal i64 @hide.i64(i64 %x) {
  ret i64 %x
}

define internal preserve_mostcc i64 @by_preserve_mostcc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

define internal preserve_allcc i64 @by_preserve_allcc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

define internal preserve_nonecc i64 @by_preserve_nonecc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

define internal tailcc i64 @by_tailcc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

define internal win64cc i64 @by_win64cc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

; The two call each other with different room for arguments, and the stack does not grow.
define internal tailcc i64 @few(i64 %left, i64 %last) {
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %again
again:
  %found = musttail call tailcc i64 @many(i64 %left, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10)
  ret i64 %found
done:
  ret i64 %last
}

define internal tailcc i64 @many(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9) {
  %less = sub i64 %a0, 1
  %found = tail call tailcc i64 @few(i64 %less, i64 %a9)
  ret i64 %found
}

define internal void @enter_ghc(ptr %result) {
  call ghccc void @by_ghccc(ptr %result, i64 40, i64 1)
  ret void
}

define internal ghccc void @by_ghccc(ptr %result, i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  store i64 %sum, ptr %result
  ret void
}

define internal i32 @checksum(i8 %byte) "target-features"="+sse4.2,+crc32" {
  %sum = call i32 @llvm.x86.sse42.crc32.32.8(i32 0, i8 %byte)
  ret i32 %sum
}
