; Widening, narrowing, masks and reductions on AArch64, none of which goes lane by lane.
; flags: -mtriple=aarch64-linux-gnu

define <16 x i8> @rounded_average(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i16>
  %b = zext <16 x i8> %q to <16 x i16>
  %s = add <16 x i16> %a, %b
  %t = add <16 x i16> %s, splat (i16 1)
  %h = lshr <16 x i16> %t, splat (i16 1)
  %r = trunc <16 x i16> %h to <16 x i8>
  ret <16 x i8> %r
}
; > urhadd v0.16b, v0.16b, v1.16b; ret

define <4 x i32> @signed_absolute_difference(<4 x i32> %p, <4 x i32> %q) {
  %a = sext <4 x i32> %p to <4 x i64>
  %b = sext <4 x i32> %q to <4 x i64>
  %s = sub <4 x i64> %a, %b
  %h = call <4 x i64> @llvm.abs(<4 x i64> %s, i1 false)
  %r = trunc <4 x i64> %h to <4 x i32>
  ret <4 x i32> %r
}
; > sabd v0.4s, v0.4s, v1.4s; ret

define <8 x i16> @high_product(<8 x i16> %p, <8 x i16> %q) {
  %a = zext <8 x i16> %p to <8 x i32>
  %b = zext <8 x i16> %q to <8 x i32>
  %s = mul <8 x i32> %a, %b
  %h = lshr <8 x i32> %s, splat (i32 16)
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}
; > umull v2.4s, v0.4h, v1.4h; umull2 v0.4s, v0.8h, v1.8h; uzp2 v0.8h, v2.8h, v0.8h; ret

define <8 x i16> @saturating_pack(<8 x i32> %s) {
  %c = call <8 x i32> @llvm.smin(<8 x i32> %s, <8 x i32> splat (i32 32767))
  %h = call <8 x i32> @llvm.smax(<8 x i32> %c, <8 x i32> splat (i32 -32768))
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}
; > sqxtn v0.4h, v0.4s; sqxtn2 v0.8h, v1.4s; ret

define i32 @sum_of_absolute_differences(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i32>
  %b = zext <16 x i8> %q to <16 x i32>
  %d = sub <16 x i32> %a, %b
  %m = call <16 x i32> @llvm.abs(<16 x i32> %d, i1 false)
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %m)
  ret i32 %r
}
; > uabd v0.16b, v0.16b, v1.16b; uaddlv h0, v0.16b; umov w0, v0.h[0]; ret

define i32 @dot_product_of_bytes(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i32>
  %b = zext <16 x i8> %q to <16 x i32>
  %m = mul <16 x i32> %a, %b
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %m)
  ret i32 %r
}
; > umull v2.8h, v0.8b, v1.8b; umull2 v0.8h, v0.16b, v1.16b; uaddlp v1.4s, v2.8h; uadalp v1.4s, v0.8h; addv s0, v1.4s
; > fmov w0, s0; ret

define <8 x i32> @whole_products(<8 x i16> %p, <8 x i16> %q) {
  %a = sext <8 x i16> %p to <8 x i32>
  %b = sext <8 x i16> %q to <8 x i32>
  %r = mul <8 x i32> %a, %b
  ret <8 x i32> %r
}
; > smull v2.4s, v0.4h, v1.4h; smull2 v1.4s, v0.8h, v1.8h; mov v0.16b, v2.16b; ret

define i1 @any_lane(<4 x i32> %p, <4 x i32> %q) {
  %m = icmp sgt <4 x i32> %p, %q
  %r = call i1 @llvm.vector.reduce.or(<4 x i1> %m)
  ret i1 %r
}
; > cmgt v0.4s, v0.4s, v1.4s; umaxv s0, v0.4s; fmov w8, s0; and w0, w8, #1; ret

define i16 @least_lane(<8 x i16> %p, <8 x i16> %q) {
  %r = call i16 @llvm.vector.reduce.smin(<8 x i16> %p)
  ret i16 %r
}
; > sminv h0, v0.8h; umov w0, v0.h[0]; ret

define <8 x i16> @unequal_divisors(<8 x i16> %p, <8 x i16> %q) {
  %r = udiv <8 x i16> %p, <i16 3, i16 5, i16 9, i16 10, i16 11, i16 13, i16 17, i16 60>
  ret <8 x i16> %r
}
; > adrp x16, *; ldr q1, [x16, :lo12:*]; umull v2.4s, v0.4h, v1.4h; umull2 v0.4s, v0.8h, v1.8h
; > uzp2 v0.8h, v2.8h, v0.8h; adrp x16, *; ldr q1, [x16, :lo12:*]; ushl v0.8h, v0.8h, v1.8h; ret

define <4 x float> @maximum(<4 x float> %p, <4 x float> %q) {
  %r = call <4 x float> @llvm.maximum(<4 x float> %p, <4 x float> %q)
  ret <4 x float> %r
}
; > fmax v0.4s, v0.4s, v1.4s; ret

define <4 x i32> @population(<4 x i32> %p, <4 x i32> %q) {
  %r = call <4 x i32> @llvm.ctpop(<4 x i32> %p)
  ret <4 x i32> %r
}
; > cnt v0.16b, v0.16b; uaddlp v0.8h, v0.16b; uaddlp v0.4s, v0.8h; ret

define <8 x i16> @deinterleave_three(ptr %p) {
  %w = load <24 x i16>, ptr %p
  %s0 = shufflevector <24 x i16> %w, <24 x i16> poison, <8 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21>
  %s1 = shufflevector <24 x i16> %w, <24 x i16> poison, <8 x i32> <i32 1, i32 4, i32 7, i32 10, i32 13, i32 16, i32 19, i32 22>
  %s2 = shufflevector <24 x i16> %w, <24 x i16> poison, <8 x i32> <i32 2, i32 5, i32 8, i32 11, i32 14, i32 17, i32 20, i32 23>
  %t0 = add <8 x i16> %s0, %s1
  %t1 = xor <8 x i16> %t0, %s2
  ret <8 x i16> %t1
}
; > ld3 {v28.8h-v30.8h}, [x0]; add v0.8h, v28.8h, v29.8h; eor v0.16b, v0.16b, v30.16b; ret

define <4 x i32> @reverse_without_a_table(<4 x i32> %p, <4 x i32> %q) {
  %r = call <4 x i32> @llvm.vector.reverse(<4 x i32> %p)
  ret <4 x i32> %r
}
; > ext v0.16b, v0.16b, v0.16b, #8; rev64 v0.4s, v0.4s; ret

define <2 x i64> @product_of_extended_and_masked(<2 x i32> %p, <2 x i64> %q) {
  %a = zext <2 x i32> %p to <2 x i64>
  %b = lshr <2 x i64> %q, splat (i64 32)
  %r = mul <2 x i64> %a, %b
  ret <2 x i64> %r
}
; > shrn v1.2s, v1.2d, #32; umull v0.2d, v0.2s, v1.2s; ret

define <16 x i8> @clear_odd_bytes(<16 x i8> %p) {
  %r = and <16 x i8> %p, <i8 -1, i8 0, i8 -1, i8 0, i8 -1, i8 0, i8 -1, i8 0, i8 -1, i8 0, i8 -1, i8 0, i8 -1, i8 0, i8 -1, i8 0>
  ret <16 x i8> %r
}
; > bic v0.8h, #255, lsl #8; ret

define <4 x i32> @short_vector_stays_in_registers(<4 x i8> %p) {
  %r = zext <4 x i8> %p to <4 x i32>
  ret <4 x i32> %r
}
; > uzp1 v0.16b, v0.16b, v0.16b; uxtl v0.8h, v0.8b; uxtl v0.4s, v0.4h; ret
