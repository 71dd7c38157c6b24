; Rounding changes only where a flag allows it.
; flags: -mcpu=x86-64-v3

define double @contracted(double %a, double %b, double %c) {
  %p = fmul contract double %b, %c
  %r = fadd contract double %p, %a
  ret double %r
}
; > vfmadd231sd %xmm2, %xmm1, %xmm0; retq

define double @not_contracted(double %a, double %b, double %c) {
  %p = fmul double %b, %c
  %r = fadd contract double %a, %p
  ret double %r
}
; > vmulsd %xmm2, %xmm1, %xmm1; vaddsd %xmm1, %xmm0, %xmm0; retq

define double @reciprocals(double %a) {
  %exact = fdiv double %a, 4.0
  %kept = fdiv double %exact, 3.0
  %allowed = fdiv arcp double %kept, 3.0
  ret double %allowed
}
; > vmulsd *(%rip), %xmm0, %xmm0; vdivsd *(%rip), %xmm0, %xmm0; vmulsd *(%rip), %xmm0, %xmm0; retq

define float @reassociated(float %a) {
  %b = fadd reassoc nsz float %a, 1.0
  %c = fadd reassoc nsz float %b, 2.0
  %d = fadd float %c, 3.0
  ret float %d
}
; > vaddss *(%rip), %xmm0, %xmm0; vaddss *(%rip), %xmm0, %xmm0; retq

define double @choice_of_constants(i32 %a) {
  %c = icmp eq i32 %a, 5
  %r = select i1 %c, double 1.5, double 2.5
  ret double %r
}
; > cmpl $5, %edi; sete %al; movzbl %al, %eax; leaq *(%rip), %rcx; vmovsd (%rcx,%rax,8), %xmm0; retq

define double @fenced(double %a, double %b, double %c) {
  %p = fmul contract double %b, %c
  %f = call double @llvm.arithmetic.fence(double %p)
  %r = fadd contract double %f, %a
  ret double %r
}
; > vmulsd *; vaddsd *; retq
