; flags: -mcpu=x86-64-v4

define <16 x float> @merged(<16 x float> %old, <16 x float> %a, <16 x float> %b) {
  %less = fcmp olt <16 x float> %a, %b
  %sum = fadd <16 x float> %a, %b
  %r = select <16 x i1> %less, <16 x float> %sum, <16 x float> %old
  ret <16 x float> %r
}
; > vcmpps $1, %zmm2, %zmm1, %k1; vaddps %zmm2, %zmm1, %zmm0{%k1}; retq

define <8 x i64> @zeroed(<8 x i64> %a, <8 x i64> %b, i8 %bits) {
  %mask = bitcast i8 %bits to <8 x i1>
  %product = mul <8 x i64> %a, %b
  %r = select <8 x i1> %mask, <8 x i64> %product, <8 x i64> zeroinitializer
  ret <8 x i64> %r
}
; > kmovw %edi, %k1; vpmullq %zmm1, %zmm0, %zmm0{%k1}{z}; retq

define i64 @in_range(<64 x i8> %a, <64 x i8> %low, <64 x i8> %high) {
  %above = icmp ugt <64 x i8> %a, %low
  %below = icmp ult <64 x i8> %a, %high
  %both = and <64 x i1> %above, %below
  %r = bitcast <64 x i1> %both to i64
  ret i64 %r
}
; > vpcmpub $6, %zmm1, %zmm0, %k1; vpcmpub $1, %zmm2, %zmm0, %k1{%k1}; kmovq %k1, %rax; vzeroupper; retq

define <16 x i32> @broadcast(<16 x i32> %a, ptr %p) {
  %x = load i32, ptr %p
  %first = insertelement <16 x i32> poison, i32 %x, i32 0
  %all = shufflevector <16 x i32> %first, <16 x i32> poison, <16 x i32> zeroinitializer
  %r = add <16 x i32> %a, %all
  ret <16 x i32> %r
}
; > vpaddd (%rdi){1to16}, %zmm0, %zmm0; retq

define <4 x i32> @majority(<4 x i32> %c, <4 x i32> %a, <4 x i32> %b) {
  %both = and <4 x i32> %a, %b
  %either = or <4 x i32> %a, %b
  %with_third = and <4 x i32> %either, %c
  %r = or <4 x i32> %both, %with_third
  ret <4 x i32> %r
}
; > vpternlogd $232, %xmm2, %xmm1, %xmm0; retq

define <8 x double> @two_sources(<8 x double> %b, <8 x double> %a) {
  %r = shufflevector <8 x double> %a, <8 x double> %b, <8 x i32> <i32 9, i32 0, i32 7, i32 12, i32 3, i32 3, i32 15, i32 2>
  ret <8 x double> %r
}
; > vmovups *(%rip), %zmm2; vpermt2d %zmm1, %zmm2, %zmm0; retq

define <16 x float> @gather(ptr %p, <16 x float> %old, <16 x i32> %indices, i16 %bits) {
  %mask = bitcast i16 %bits to <16 x i1>
  %addresses = getelementptr float, ptr %p, <16 x i32> %indices
  %r = call <16 x float> @llvm.masked.gather.v16f32.v16p0(<16 x ptr> align 4 %addresses, <16 x i1> %mask, <16 x float> %old)
  ret <16 x float> %r
}
; > kmovw %esi, %k1; vpgatherdd (%rdi,%zmm1,4), %zmm0{%k1}; retq

define void @compress(ptr %p, <16 x i32> %a) {
  %negative = icmp slt <16 x i32> %a, zeroinitializer
  call void @llvm.masked.compressstore.v16i32(<16 x i32> %a, ptr %p, <16 x i1> %negative)
  ret void
}
; > vpmovd2m %zmm0, %k1; vpcompressd %zmm0, (%rdi){%k1}; vzeroupper; retq

; This processor prefers 256 bits, which counts only where the function says that it needs no more.
define void @halves(ptr %p) "min-legal-vector-width"="256" {
  %a = load <16 x float>, ptr %p
  %b = fadd <16 x float> %a, %a
  store <16 x float> %b, ptr %p
  ret void
}
; > vmovups (%rdi), %ymm0; vmovups 32(%rdi), %ymm1; vaddps %ymm0, %ymm0, %ymm0; vaddps %ymm1, %ymm1, %ymm1; vmovups %ymm0, (%rdi); vmovups %ymm1, 32(%rdi); vzeroupper; retq

define void @whole(ptr %p) "min-legal-vector-width"="256" "prefer-vector-width"="512" {
  %a = load <16 x float>, ptr %p
  %b = fadd <16 x float> %a, %a
  store <16 x float> %b, ptr %p
  ret void
}
; > vmovups (%rdi), %zmm0; vaddps %zmm0, %zmm0, %zmm0; vmovups %zmm0, (%rdi); vzeroupper; retq

define i16 @signs_without_dq(<16 x i32> %a) "target-features"="-avx512dq" {
  %low = trunc <16 x i32> %a to <16 x i1>
  %r = bitcast <16 x i1> %low to i16
  ret i16 %r
}
; > vpslld $31, %zmm0, %zmm0; vpsrad $31, %zmm0, %zmm1; vptestmd %zmm0, %zmm1, %k1; kmovw %k1, %eax; vzeroupper; retq

define i64 @to_unsigned(double %x) {
  %r = fptoui double %x to i64
  ret i64 %r
}
; > vcvttsd2usi %xmm0, %rax; retq

define <8 x i32> @vex_dot(<8 x i32> %c, <32 x i8> %a, <32 x i8> %b) "target-cpu"="alderlake" {
  %r = call <8 x i32> @llvm.x86.avx512.vpdpbusd.256(<8 x i32> %c, <32 x i8> %a, <32 x i8> %b)
  ret <8 x i32> %r
}
; > {vex} vpdpbusd %ymm2, %ymm1, %ymm0; retq

declare <16 x float> @llvm.masked.gather.v16f32.v16p0(<16 x ptr>, <16 x i1>, <16 x float>)
declare void @llvm.masked.compressstore.v16i32(<16 x i32>, ptr, <16 x i1>)
declare <8 x i32> @llvm.x86.avx512.vpdpbusd.256(<8 x i32>, <32 x i8>, <32 x i8>)
