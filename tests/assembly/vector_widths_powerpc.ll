; Widening, narrowing, masks and reductions on PowerPC, none of which goes lane by lane.
; flags: -mtriple=powerpc64le-linux-gnu

define <16 x i8> @rounded_average(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i16>
  %b = zext <16 x i8> %q to <16 x i16>
  %s = add <16 x i16> %a, %b
  %t = add <16 x i16> %s, splat (i16 1)
  %h = lshr <16 x i16> %t, splat (i16 1)
  %r = trunc <16 x i16> %h to <16 x i8>
  ret <16 x i8> %r
}
; > vavgub 2, 2, 3; blr

define <16 x i8> @distance_in_one(<16 x i8> %p, <16 x i8> %q) "target-cpu"="pwr9" {
  %high = call <16 x i8> @llvm.umax(<16 x i8> %p, <16 x i8> %q)
  %low = call <16 x i8> @llvm.umin(<16 x i8> %p, <16 x i8> %q)
  %r = sub <16 x i8> %high, %low
  ret <16 x i8> %r
}
; > vabsdub 2, 2, 3; blr

define <8 x i16> @saturating_pack(<8 x i32> %s) {
  %c = call <8 x i32> @llvm.smin(<8 x i32> %s, <8 x i32> splat (i32 32767))
  %h = call <8 x i32> @llvm.smax(<8 x i32> %c, <8 x i32> splat (i32 -32768))
  %r = trunc <8 x i32> %h to <8 x i16>
  ret <8 x i16> %r
}
; > vpkswss 2, 3, 2; blr

define i32 @dot_product_of_bytes(<16 x i8> %p, <16 x i8> %q) {
  %a = zext <16 x i8> %p to <16 x i32>
  %b = zext <16 x i8> %q to <16 x i32>
  %m = mul <16 x i32> %a, %b
  %r = call i32 @llvm.vector.reduce.add(<16 x i32> %m)
  ret i32 %r
}
; > vxor 4, 4, 4; vmsumubm 2, 2, 3, 4; xxpermdi 32+3, 32+2, 32+2, 0; vadduwm 2, 2, 3; vspltw 3, 2, 2%4
; > vadduwm 2, 2, 3; vsldoi 2, 2, 2, 8; mfvsrd 3, 32+2; blr

define <8 x i16> @carries(<8 x i16> %p, <8 x i16> %q) {
  %o = call { <8 x i16>, <8 x i1> } @llvm.uadd.with.overflow(<8 x i16> %p, <8 x i16> %q)
  %c = extractvalue { <8 x i16>, <8 x i1> } %o, 1
  %r = sext <8 x i1> %c to <8 x i16>
  ret <8 x i16> %r
}
; > vadduhm 3, 2, 3; vcmpgtuh 2, 2, 3; blr

define <4 x float> @maximum(<4 x float> %p, <4 x float> %q) {
  %r = call <4 x float> @llvm.maximum(<4 x float> %p, <4 x float> %q)
  ret <4 x float> %r
}
; > xvcmpeqsp 32+4, 32+2, 32+2; xvcmpeqsp 32+5, 32+3, 32+3; vand 4, 4, 5; xvmaxsp 32+5, 32+2, 32+3
; > xvaddsp 32+2, 32+2, 32+3; vsel 2, 2, 5, 4; blr

define void @indexed_copy(ptr %p, ptr %q, i64 %i) {
  %from = getelementptr i8, ptr %p, i64 %i
  %to = getelementptr i8, ptr %q, i64 %i
  %v = load <4 x i32>, ptr %from
  store <4 x i32> %v, ptr %to
  ret void
}
; > lxvd2x 32+2, 5, 3; stxvd2x 32+2, 5, 4; blr

define <4 x i32> @from_a_slot(i64 %i) {
  %slot = alloca [2 x <4 x i32>]
  %first = getelementptr i32, ptr %slot, i64 %i
  store i32 1, ptr %first
  %second = getelementptr i8, ptr %slot, i64 16
  %r = load <4 x i32>, ptr %second
  ret <4 x i32> %r
}
; > rldicr 3, 3, 2, 61; li 4, 1; li 0, -32; add 0, 0, 3; stwx 4, 1, 0; addi 3, 1, -16; lxvd2x 32+2, 0, 3
; > xxswapd 32+2, 32+2; blr
