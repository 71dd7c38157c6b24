; Registers of 256 bits, and the other features of x86-64-v3.
; flags: -mcpu=x86-64-v3

define <8 x i32> @in_one_register(<8 x i32> %a, ptr %p) {
  %b = load <8 x i16>, ptr %p, align 1
  %c = sext <8 x i16> %b to <8 x i32>
  %d = mul <8 x i32> %a, %c
  ret <8 x i32> %d
}
; > vpmovsxwd (%rdi), %ymm1; vpmulld %ymm1, %ymm0, %ymm0; retq

define void @upper_halves_are_cleared(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 32, i1 false)
  call void @other()
  ret void
}
; > pushq %rax; vmovups (%rsi), %ymm0; vmovups %ymm0, (%rdi); vzeroupper; call other@PLT; addq $8, %rsp; retq

define void @unless_they_are_passed(ptr %p) {
  %a = load <4 x double>, ptr %p
  tail call void @takes(<4 x double> %a)
  ret void
}
; > vmovups (%rdi), %ymm0; jmp takes@PLT

define <8 x i32> @halves_for_avx(<8 x i32> %a, <8 x i32> %b) "target-features"="-avx2" {
  %c = add <8 x i32> %a, %b
  ret <8 x i32> %c
}
; > vpaddd %xmm1, %xmm0, %xmm2; vextractf128 $1, %ymm0, %xmm0; vextractf128 $1, %ymm1, %xmm1
; > vpaddd %xmm1, %xmm0, %xmm0; vinsertf128 $1, %xmm0, %ymm2, %ymm0; retq

define <4 x i32> @without_avx(<4 x i32> %a, <4 x i32> %b) "target-features"="-avx" {
  %c = mul <4 x i32> %a, %b
  ret <4 x i32> %c
}
; > pmulld %xmm1, %xmm0; retq

define <8 x float> @broadcast(ptr %p) {
  %x = load float, ptr %p
  %a = insertelement <8 x float> poison, float %x, i32 0
  %b = shufflevector <8 x float> %a, <8 x float> poison, <8 x i32> zeroinitializer
  ret <8 x float> %b
}
; > vpbroadcastd (%rdi), %ymm0; retq

define <8 x i32> @across_halves(<8 x i32> %a) {
  %b = shufflevector <8 x i32> %a, <8 x i32> poison, <8 x i32> <i32 7, i32 0, i32 5, i32 2, i32 3, i32 3, i32 1, i32 6>
  ret <8 x i32> %b
}
; > vmovups *(%rip), %ymm1; vpermd %ymm0, %ymm1, %ymm0; retq

define <8 x i32> @rotated_by_bytes(<8 x i32> %a) {
  %b = call <8 x i32> @llvm.fshl.v8i32(<8 x i32> %a, <8 x i32> %a, <8 x i32> splat (i32 8))
  ret <8 x i32> %b
}
; > vpshufb *(%rip), %ymm0, %ymm0; retq

define <4 x float> @masked(ptr %p, <4 x i32> %a) {
  %m = icmp sgt <4 x i32> %a, zeroinitializer
  %b = call <4 x float> @llvm.masked.load.v4f32.p0(ptr %p, <4 x i1> %m, <4 x float> zeroinitializer)
  ret <4 x float> %b
}
; > vxorps %xmm1, %xmm1, %xmm1; vpcmpgtd %xmm1, %xmm0, %xmm0; vmaskmovps (%rdi), %xmm0, %xmm0; retq

define <8 x half> @halves(<8 x half> %a) {
  %b = fpext <8 x half> %a to <8 x float>
  %c = fadd <8 x float> %b, %b
  %d = fptrunc <8 x float> %c to <8 x half>
  ret <8 x half> %d
}
; > vcvtph2ps %xmm0, %ymm0; vaddps %ymm0, %ymm0, %ymm0; vcvtps2ph $4, %ymm0, %xmm0; vzeroupper; retq

define float @one_half(half %a) {
  %b = fpext half %a to float
  ret float %b
}
; > vcvtph2ps %xmm0, %xmm0; retq

define double @fused(double %a, double %b, double %c) {
  %n = fneg double %a
  %d = call double @llvm.fma.f64(double %n, double %b, double %c)
  %m = fneg double %d
  %e = call double @llvm.fma.f64(double %a, double %b, double %m)
  ret double %e
}
; > vfnmadd231sd %xmm1, %xmm0, %xmm2; vfmsub231sd %xmm1, %xmm0, %xmm2; vmovaps %xmm2, %xmm0; retq

define i64 @bits(i64 %a, i64 %n, ptr %p) {
  %b = lshr i64 %a, %n
  %c = add i64 %b, -1
  %d = and i64 %b, %c
  %e = load i64, ptr %p
  %f = call i64 @llvm.bswap.i64(i64 %e)
  %g = xor i64 %d, -1
  %h = and i64 %g, %f
  ret i64 %h
}
; > shrxq %rsi, %rdi, %rax; blsrq %rax, %rax; movbeq (%rdx), %rcx; andnq %rcx, %rax, %rax; retq

define <8 x float> @assembly(<8 x float> %a) {
  %b = call <8 x float> asm "vaddps $1, $1, $0", "=x,x"(<8 x float> %a)
  ret <8 x float> %b
}
; > # *; vaddps %ymm0, %ymm0, %ymm0; retq

declare void @other()
declare void @takes(<4 x double>)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare <8 x i32> @llvm.fshl.v8i32(<8 x i32>, <8 x i32>, <8 x i32>)
declare <4 x float> @llvm.masked.load.v4f32.p0(ptr, <4 x i1>, <4 x float>)
declare double @llvm.fma.f64(double, double, double)
declare i64 @llvm.bswap.i64(i64)
