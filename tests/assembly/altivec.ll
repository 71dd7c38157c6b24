; Vectors on PowerPC, whose manual numbers lanes from the other end.
; flags: -mtriple=powerpc64le-linux-gnu

define void @no_swaps(ptr %p, ptr %q) {
  %a = load <4 x i32>, ptr %p
  %b = add <4 x i32> %a, splat (i32 3)
  store <4 x i32> %b, ptr %q
  ret void
}
; > lxvd2x 32+2, 0, 3; vspltisw 3, 3; vadduwm 2, 2, 3; stxvd2x 32+2, 0, 4; blr

define <4 x i32> @swapped_for_the_caller(ptr %p) {
  %a = load <4 x i32>, ptr %p
  ret <4 x i32> %a
}
; > lxvd2x 32+2, 0, 3; xxswapd 32+2, 32+2; blr

define void @power9(ptr %p) "target-cpu"="pwr9" {
  %q = getelementptr i8, ptr %p, i64 32
  %a = load <2 x double>, ptr %q
  %b = fmul <2 x double> %a, %a
  store <2 x double> %b, ptr %p
  ret void
}
; > lxv 32+2, 32(3); xvmuldp 32+2, 32+2, 32+2; stxv 32+2, 0(3); blr

define <4 x i32> @interleaved(<4 x i32> %a, <4 x i32> %b) {
  %c = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  ret <4 x i32> %c
}
; > vmrglw 2, 3, 2; blr

define <8 x i16> @truncated(<8 x i32> %a) {
  %b = trunc <8 x i32> %a to <8 x i16>
  ret <8 x i16> %b
}
; > vpkuwum 2, 3, 2; blr

define <4 x i32> @one_lane(<4 x i32> %a) {
  %b = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> splat (i32 1)
  ret <4 x i32> %b
}
; > vspltw 2, 2, 2%4; blr

define <16 x i8> @chosen(<16 x i8> %a, <16 x i8> %b, <16 x i8> %c) {
  %m = icmp ugt <16 x i8> %a, %b
  %d = select <16 x i1> %m, <16 x i8> %c, <16 x i8> %b
  ret <16 x i8> %d
}
; > vcmpgtub 2, 2, 3; vsel 2, 3, 4, 2; blr

define <4 x i32> @swapped_bytes(<4 x i32> %a) "target-cpu"="pwr9" {
  %b = call <4 x i32> @llvm.bswap.v4i32(<4 x i32> %a)
  ret <4 x i32> %b
}
; > xxbrw 32+2, 32+2; blr

declare <4 x i32> @llvm.bswap.v4i32(<4 x i32>)
