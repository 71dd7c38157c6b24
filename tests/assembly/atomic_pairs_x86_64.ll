; With AVX, an aligned move of 16 bytes is atomic.
; flags: -mcpu=x86-64-v3

define i128 @sequential_load(ptr %p) {
  %v = load atomic i128, ptr %p seq_cst, align 16
  ret i128 %v
}
; > vmovaps (%rdi), %xmm0; vmovq %xmm0, %rax; vpextrq $1, %xmm0, %rdx; ret*

define void @release_store(ptr %p, fp128 %v) {
  store atomic fp128 %v, ptr %p release, align 16
  ret void
}
; > vmovaps %xmm0, (%rdi); ret*

define void @sequential_store(ptr %p, fp128 %v) {
  store atomic fp128 %v, ptr %p seq_cst, align 16
  ret void
}
; > vmovaps %xmm0, (%rdi); mfence; ret*
