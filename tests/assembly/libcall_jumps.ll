; A libcall whose result is returned as it is becomes a jump.

define fp128 @quad_sum(fp128 %a, fp128 %b) {
  %sum = fadd fp128 %a, %b
  ret fp128 %sum
}
; > jmp __addtf3@PLT

define double @remainder_and_more(double %a, double %b) {
  %rest = frem double %a, %b
  %twice = fadd double %rest, %rest
  ret double %twice
}
; > pushq %rax; call fmod@PLT; addsd %xmm0, %xmm0; addq $8, %rsp; retq

; The copy is of a local, which a jump would free too early.
define void @copy_of_local(ptr %to, i64 %size) {
  %local = alloca [64 x i8], align 8
  store volatile i8 1, ptr %local
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %local, i64 %size, i1 false)
  ret void
}
; > subq $72, %rsp; movb $1, (%rsp); *; *; call memcpy@PLT; addq $72, %rsp; retq
