; Vectors of every shape stay in vector registers, with the instructions of SSE2.

define <4 x i32> @splat_rules(<4 x i32> %a) {
  %b = mul <4 x i32> %a, splat (i32 8)
  %c = udiv <4 x i32> %b, splat (i32 1)
  %d = shl <4 x i32> %c, splat (i32 1)
  ret <4 x i32> %d
}
; > pslld $4, %xmm0; retq

define void @split(ptr %p) {
  %a = load <8 x i32>, ptr %p, align 16
  %b = add <8 x i32> %a, %a
  store <8 x i32> %b, ptr %p
  ret void
}
; > movups (%rdi), %xmm0; movups 16(%rdi), %xmm1; pslld $1, %xmm0; pslld $1, %xmm1; movups %xmm0, (%rdi)
; > movups %xmm1, 16(%rdi); retq

define void @padding_is_not_touched(ptr %p, ptr %q) {
  %a = load <3 x float>, ptr %p, align 4
  %b = fadd <3 x float> %a, %a
  store <3 x float> %b, ptr %q, align 4
  ret void
}
; > movsd (%rdi), %xmm0; movss 8(%rdi), %xmm1; punpcklqdq %xmm1, %xmm0; addps %xmm0, %xmm0; movsd %xmm0, (%rsi)
; > pshufd $2, %xmm0, %xmm0; movss %xmm0, 8(%rsi); retq

define <4 x i32> @widened(ptr %p) {
  %a = load <4 x i8>, ptr %p
  %b = zext <4 x i8> %a to <4 x i32>
  ret <4 x i32> %b
}
; > movss (%rdi), %xmm0; xorps %xmm1, %xmm1; punpcklbw %xmm1, %xmm0; punpcklwd %xmm1, %xmm0; retq

define i16 @mask_as_bits(<16 x i8> %a, <16 x i8> %b) {
  %c = icmp eq <16 x i8> %a, %b
  %d = bitcast <16 x i1> %c to i16
  ret i16 %d
}
; > pcmpeqb %xmm1, %xmm0; pmovmskb %xmm0, %eax; retq

define <8 x i16> @saturated(<8 x i16> %a, <8 x i16> %b) {
  %c = call <8 x i16> @llvm.usub.sat.v8i16(<8 x i16> %a, <8 x i16> %b)
  ret <8 x i16> %c
}
; > psubusw %xmm1, %xmm0; retq

define i32 @reduced(<4 x i32> %a) {
  %b = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %a)
  ret i32 %b
}
; > pshufd $14, %xmm0, %xmm1; paddd %xmm0, %xmm1; pshufd $1, %xmm1, %xmm0; paddd %xmm1, %xmm0; movd %xmm0, %eax; retq

define float @extracted_load(ptr %p) {
  %a = load <4 x float>, ptr %p
  %b = extractelement <4 x float> %a, i32 2
  ret float %b
}
; > movss 8(%rdi), %xmm0; retq

define i32 @extracted_insertion(<4 x i32> %a, i32 %x) {
  %b = insertelement <4 x i32> %a, i32 %x, i32 1
  %c = shufflevector <4 x i32> %b, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %d = extractelement <4 x i32> %c, i32 2
  ret i32 %d
}
; > movl %edi, %eax; retq

define <2 x double> @built_from_loads(ptr %p) {
  %q = getelementptr double, ptr %p, i64 1
  %x = load double, ptr %p
  %y = load double, ptr %q
  %a = insertelement <2 x double> poison, double %x, i32 0
  %b = insertelement <2 x double> %a, double %y, i32 1
  ret <2 x double> %b
}
; > movups (%rdi), %xmm0; retq

define <2 x double> @built_from_conversions(<4 x i32> %v) {
  %i = extractelement <4 x i32> %v, i32 3
  %j = extractelement <4 x i32> %v, i32 1
  %x = sitofp i32 %i to double
  %y = sitofp i32 %j to double
  %a = insertelement <2 x double> poison, double %x, i32 0
  %b = insertelement <2 x double> %a, double %y, i32 1
  ret <2 x double> %b
}
; > pshufd $7, %xmm0, %xmm0; cvtdq2pd %xmm0, %xmm0; retq

define <4 x i32> @shuffle_of_shuffles(<4 x i32> %a, <4 x i32> %b) {
  %c = shufflevector <4 x i32> %a, <4 x i32> %b, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %d = shufflevector <8 x i32> %c, <8 x i32> poison, <4 x i32> <i32 5, i32 1, i32 4, i32 0>
  %e = shufflevector <4 x i32> %d, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  ret <4 x i32> %e
}
; > punpckldq %xmm1, %xmm0; retq

define <4 x i32> @masking_is_a_shuffle(<4 x i32> %a) {
  %b = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> <i32 1, i32 2, i32 3, i32 0>
  %c = and <4 x i32> %b, <i32 -1, i32 -1, i32 -1, i32 0>
  ret <4 x i32> %c
}
; > psrldq $4, %xmm0; retq

define <2 x double> @constant_mask(<2 x double> %a, <2 x double> %b) {
  %c = select <2 x i1> <i1 false, i1 true>, <2 x double> %a, <2 x double> %b
  ret <2 x double> %c
}
; > shufps $228, %xmm0, %xmm1; movaps %xmm1, %xmm0; retq

define <8 x i16> @reversed(<8 x i16> %a) {
  %b = call <8 x i16> @llvm.vector.reverse.v8i16(<8 x i16> %a)
  ret <8 x i16> %b
}
; > pshufhw $177, %xmm0, %xmm1; pshuflw $177, %xmm0, %xmm0; shufps $27, %xmm0, %xmm1; movaps %xmm1, %xmm0; retq

define void @merged_constants(ptr %p) {
  %q = getelementptr double, ptr %p, i64 1
  store double 1.5, ptr %p
  store double 2.5, ptr %q
  ret void
}
; > movups *(%rip), %xmm0; movups %xmm0, (%rdi); retq

define double @coerced(double %a) {
  %v = bitcast double %a to <2 x float>
  %w = fmul <2 x float> %v, %v
  %b = bitcast <2 x float> %w to i64
  %c = bitcast i64 %b to double
  ret double %c
}
; > mulps %xmm0, %xmm0; retq

define <2 x i64> @bits_of_a_double(double %a) {
  %b = bitcast double %a to i64
  %c = insertelement <2 x i64> poison, i64 %b, i32 0
  ret <2 x i64> %c
}
; > retq

define <4 x float> @least(<4 x float> %a, <4 x float> %b) {
  %c = fcmp olt <4 x float> %a, %b
  %d = select <4 x i1> %c, <4 x float> %a, <4 x float> %b
  ret <4 x float> %d
}
; > minps %xmm1, %xmm0; retq

declare <8 x i16> @llvm.usub.sat.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.vector.reverse.v8i16(<8 x i16>)
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
