; Widening, narrowing, masks and reductions on x86-64, none of which goes lane by lane.

define <16 x i8> @rounded_average(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i16>
  %b = zext <16 x i8> %q to <16 x i16>
  %s = add <16 x i16> %a, %b
  %t = add <16 x i16> %s, splat (i16 1)
  %h = lshr <16 x i16> %t, splat (i16 1)
  %r = trunc <16 x i16> %h to <16 x i8>
  ret <16 x i8> %r
}
; > pavgb %xmm1, %xmm0; retq

define <8 x i16> @high_product(<8 x i16> %p, <8 x i16> %q) {
  %a = zext <8 x i16> %p to <8 x i32>
  %b = zext <8 x i16> %q to <8 x i32>
  %s = mul <8 x i32> %a, %b
  %h = lshr <8 x i32> %s, splat (i32 16)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}
; > pmulhuw %xmm1, %xmm0; retq

define <8 x i16> @saturating_pack(<8 x i32> %s) {
  %c = call <8 x i32> @llvm.smin(<8 x i32> %s, <8 x i32> splat (i32 32767))
  %h = call <8 x i32> @llvm.smax(<8 x i32> %c, <8 x i32> splat (i32 -32768))
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}
; > packssdw %xmm1, %xmm0; retq

define i32 @sum_of_absolute_differences(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i32>
  %b = zext <16 x i8> %q to <16 x i32>
  %d = sub <16 x i32> %a, %b
  %m = call <16 x i32> @llvm.abs(<16 x i32> %d, i1 false)
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %m)
  ret i32 %r
}
; > psadbw %xmm1, %xmm0; pshufd $14, %xmm0, %xmm1; paddq %xmm0, %xmm1; movq %xmm1, %rax; retq

define i32 @dot_product(<8 x i16> %p, <8 x i16> %q) {
  %a = sext <8 x i16> %p to <8 x i32>
  %b = sext <8 x i16> %q to <8 x i32>
  %m = mul <8 x i32> %a, %b
  %r = call i32 @llvm.vector.reduce.add(<8 x i32> %m)
  ret i32 %r
}
; > pmaddwd %xmm1, %xmm0; pshufd $14, %xmm0, %xmm1; paddd %xmm0, %xmm1; pshufd $1, %xmm1, %xmm0; paddd %xmm1, %xmm0
; > movd %xmm0, %eax; retq

define <4 x i32> @sums_of_neighbouring_products(<8 x i16> %p, <8 x i16> %q) {
  %a = sext <8 x i16> %p to <8 x i32>
  %b = sext <8 x i16> %q to <8 x i32>
  %m = mul <8 x i32> %a, %b
  %e = shufflevector <8 x i32> %m, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %o = shufflevector <8 x i32> %m, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %r = add <4 x i32> %e, %o
  ret <4 x i32> %r
}
; > pmaddwd %xmm1, %xmm0; retq

define i16 @sign_bits(<16 x i8> %p, <16 x i8> %q) {
  %m = icmp slt <16 x i8> %p, zeroinitializer
  %r = bitcast <16 x i1> %m to i16
  ret i16 %r
}
; > pmovmskb %xmm0, %eax; retq

define <8 x i16> @carries(<8 x i16> %p, <8 x i16> %q) {
  %o = call { <8 x i16>, <8 x i1> } @llvm.uadd.with.overflow(<8 x i16> %p, <8 x i16> %q)
  %c = extractvalue { <8 x i16>, <8 x i1> } %o, 1
  %r = sext <8 x i1> %c to <8 x i16>
  ret <8 x i16> %r
}
; > paddw %xmm0, %xmm1; pxor *(%rip), %xmm0; pxor *(%rip), %xmm1; pcmpgtw %xmm1, %xmm0; retq

define <8 x i16> @unequal_divisors(<8 x i16> %p, <8 x i16> %q) {
  %r = udiv <8 x i16> %p, <i16 3, i16 5, i16 9, i16 10, i16 11, i16 13, i16 17, i16 60>
  ret <8 x i16> %r
}
; > pmulhuw *(%rip), %xmm0; pmulhuw *(%rip), %xmm0; retq

define <4 x i1> @is_infinite(<4 x float> %p, <4 x float> %q) {
  %r = call <4 x i1> @llvm.is.fpclass(<4 x float> %p, i32 516)
  ret <4 x i1> %r
}
; > pand *(%rip), %xmm0; cmpeqps *(%rip), %xmm0; retq

define <4 x i1> @strictly_less(<4 x float> %p, <4 x float> %q) strictfp {
  %r = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %p, <4 x float> %q, metadata !"olt", metadata !"fpexcept.strict") strictfp
  ret <4 x i1> %r
}
; > cmpltps %xmm1, %xmm0; retq

define <4 x i32> @shift_by_one_instruction(<4 x i32> %p, <4 x i32> %q) "target-features"="+avx2" {
  %r = shl <4 x i32> %p, %q
  ret <4 x i32> %r
}
; > vpsllvd %xmm1, %xmm0, %xmm0; retq

define <8 x i16> @shift_and_truncate(<8 x i32> %s) {
  %h = lshr <8 x i32> %s, splat (i32 3)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}
; > pslld $13, %xmm0; psrad $16, %xmm0; pslld $13, %xmm1; psrad $16, %xmm1; packssdw %xmm1, %xmm0; retq

define <4 x float> @blend_by_signs(<4 x i32> %p, <4 x float> %a, <4 x float> %b) "target-features"="+sse4.1" {
  %m = icmp slt <4 x i32> %p, zeroinitializer
  %r = select <4 x i1> %m, <4 x float> %a, <4 x float> %b
  ret <4 x float> %r
}
; > blendvps %xmm0, %xmm1, %xmm2; movaps %xmm2, %xmm0; retq

define i16 @halfword_of_word(<4 x i32> %p) {
  %w = extractelement <4 x i32> %p, i32 3
  %r = trunc i32 %w to i16
  ret i16 %r
}
; > pextrw $6, %xmm0, %eax; retq
