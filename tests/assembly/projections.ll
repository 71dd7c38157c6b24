; Projections: the nodes that one instruction computes together are selected as one.

define i32 @quotient_and_remainder(i32 %a, i32 %b) {
  %q = udiv i32 %a, %b
  %r = urem i32 %a, %b
  %s = add i32 %q, %r
  ret i32 %s
}
; > movl %edi, %eax; xorl %edx, %edx; divl %esi; addl %edx, %eax; retq

define i128 @wide_sum(i128 %a, i128 %b) {
  %s = add i128 %a, %b
  ret i128 %s
}
; > movq %rdi, %rax; addq %rdx, %rax; adcq %rcx, %rsi; movq %rsi, %rdx; retq

define i128 @whole_product(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %p = mul i128 %x, %y
  ret i128 %p
}
; > movq %rdi, %rax; mulq %rsi; retq

define i32 @checked_sum(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %sum = extractvalue { i32, i1 } %pair, 0
  %overflows = extractvalue { i32, i1 } %pair, 1
  br i1 %overflows, label %bad, label %good
bad:
  call void @llvm.trap()
  unreachable
good:
  ret i32 %sum
}
; > movl %edi, %eax; addl %esi, %eax; jo *; retq; ud2

define i64 @one_comparison(i64 %a, i64 %b, ptr %p) {
  %c = icmp slt i64 %a, %b
  %low = select i1 %c, i64 %a, i64 7
  %high = select i1 %c, i64 %b, i64 9
  %r = sub i64 %high, %low
  ret i64 %r
}
; > cmpq %rsi, %rdi; movl $7, %ecx; cmovlq %rdi, %rcx; movl $9, %eax; cmovlq %rsi, %rax; subq %rcx, %rax; retq

define void @branch_to_callee(i32 %a) {
  %c = icmp ugt i32 %a, 9
  br i1 %c, label %call, label %done
call:
  tail call void @elsewhere()
  br label %done
done:
  ret void
}
; > cmpl $9, %edi; ja elsewhere@PLT; retq

declare void @elsewhere()
declare void @llvm.trap()
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)

; The rounding mode may have changed between the two.
define i32 @not_across_control(<2 x double> %x, ptr %control) strictfp {
  %before = call i32 @llvm.x86.sse2.cvtsd2si(<2 x double> %x) strictfp
  call void @llvm.x86.sse.ldmxcsr(ptr %control) strictfp
  %after = call i32 @llvm.x86.sse2.cvtsd2si(<2 x double> %x) strictfp
  %difference = sub i32 %before, %after
  ret i32 %difference
}
; > cvtsd2si %xmm0, %eax; ldmxcsr (%rdi); cvtsd2si %xmm0, %ecx; subl %ecx, %eax; ret*

declare i32 @llvm.x86.sse2.cvtsd2si(<2 x double>)
declare void @llvm.x86.sse.ldmxcsr(ptr)
