; Small comparisons of memory need no call, and conversions of floats fold.

define i1 @same_bytes(ptr %a, ptr %b) {
  %order = call i32 @bcmp(ptr %a, ptr %b, i64 8)
  %is_same = icmp eq i32 %order, 0
  ret i1 %is_same
}
; > movq (%rsi), %rax; cmpq %rax, (%rdi); sete %al; retq

define i1 @same_by_memcmp(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4)
  %is_same = icmp eq i32 %order, 0
  ret i1 %is_same
}
; > movl (%rsi), %eax; cmpl %eax, (%rdi); sete %al; retq

define float @there_and_back(float %x) {
  %wide = fpext float %x to double
  %narrow = fptrunc double %wide to float
  ret float %narrow
}
; > retq

define double @extending_load(ptr %p) {
  %x = load float, ptr %p
  %wide = fpext float %x to double
  ret double %wide
}
; > xorps %xmm0, %xmm0; cvtss2sd (%rdi), %xmm0; retq

declare i32 @bcmp(ptr, ptr, i64)
declare i32 @memcmp(ptr, ptr, i64)

define void @unused_sine(double %x) {
  %unused = call double @llvm.sin.f64(double %x)
  ret void
}
; > ret*

declare double @llvm.sin.f64(double)
