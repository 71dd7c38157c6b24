; The intrinsics that regroup the lanes of vectors. The exit status is the number of the first that is wrong.
; Each input goes through a volatile load, so that nothing is folded.
@in0 = global <16 x i8> <i8 -123, i8 -86, i8 -49, i8 -12, i8 25, i8 62, i8 99, i8 -120, i8 -83, i8 -46, i8 -9, i8 28, i8 65, i8 102, i8 -117, i8 -80>
@in1 = global <16 x i8> <i8 72, i8 -93, i8 -2, i8 89, i8 -76, i8 15, i8 106, i8 -59, i8 32, i8 123, i8 -42, i8 49, i8 -116, i8 -25, i8 66, i8 -99>
@in2 = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
@in3 = global <3 x i16> <i16 1, i16 2, i16 3>
@in4 = global <9 x i16> <i16 10, i16 11, i16 12, i16 13, i16 14, i16 15, i16 16, i16 17, i16 18>
@in5 = global <1 x i24> <i24 1>
@in6 = global <2 x i24> <i24 20, i24 300>
@in7 = global <2 x float> <float 1.0, float 2.0>
@in8 = global <4 x float> <float 4.0, float 8.0, float 16.0, float 32.0>
@in9 = global <4 x i32> <i32 5, i32 6, i32 7, i32 8>
@in10 = global <4 x i8> <i8 0, i8 1, i8 1, i8 0>
@in11 = global <2 x i32> <i32 5, i32 7>
@counter = global i8 200
@in13 = global i32 -2147483641
@in14 = global i32 7

define void @fail_if(i1 %is_wrong, i32 %status) {
  br i1 %is_wrong, label %wrong, label %right
wrong:
  call void @exit(i32 %status)
  unreachable
right:
  ret void
}

define i32 @main() {
  %in0 = load volatile <16 x i8>, ptr @in0
  %in1 = load volatile <16 x i8>, ptr @in1
  %in2 = load volatile <4 x i32>, ptr @in2
  %a_zext = zext <16 x i8> %in0 to <16 x i32>
  %b_zext = zext <16 x i8> %in1 to <16 x i32>
  %products_zext = mul <16 x i32> %a_zext, %b_zext
  %dot_zext = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v16i32(<4 x i32> %in2, <16 x i32> %products_zext)
  %dot_zext_total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %dot_zext)
  %wrong1 = icmp ne i32 %dot_zext_total, 309370
  call void @fail_if(i1 %wrong1, i32 1)

  %a_sext = sext <16 x i8> %in0 to <16 x i32>
  %b_sext = sext <16 x i8> %in1 to <16 x i32>
  %products_sext = mul <16 x i32> %a_sext, %b_sext
  %dot_sext = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v16i32(<4 x i32> %in2, <16 x i32> %products_sext)
  %dot_sext_total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %dot_sext)
  %wrong2 = icmp ne i32 %dot_sext_total, -1670
  call void @fail_if(i1 %wrong2, i32 2)

  %sum = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v16i32(<4 x i32> %in2, <16 x i32> %a_sext)
  %sum_total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sum)
  %wrong3 = icmp ne i32 %sum_total, -334
  call void @fail_if(i1 %wrong3, i32 3)

  %products_mixed = mul <16 x i32> %a_zext, %b_sext
  %mixed = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v16i32(<4 x i32> %in2, <16 x i32> %products_mixed)
  %mixed_total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %mixed)
  %wrong4 = icmp ne i32 %mixed_total, 20602
  call void @fail_if(i1 %wrong4, i32 4)

  %in3 = load volatile <3 x i16>, ptr @in3
  %in4 = load volatile <9 x i16>, ptr @in4
  %odd = call <3 x i16> @llvm.vector.partial.reduce.add.v3i16.v9i16(<3 x i16> %in3, <9 x i16> %in4)
  %odd_total = call i16 @llvm.vector.reduce.add.v3i16(<3 x i16> %odd)
  %wrong5 = icmp ne i16 %odd_total, 132
  call void @fail_if(i1 %wrong5, i32 5)

  %in5 = load volatile <1 x i24>, ptr @in5
  %in6 = load volatile <2 x i24>, ptr @in6
  %single = call <1 x i24> @llvm.vector.partial.reduce.add.v1i24.v2i24(<1 x i24> %in5, <2 x i24> %in6)
  %differs6 = icmp ne <1 x i24> %single, <i24 321>
  %wrong6 = call i1 @llvm.vector.reduce.or.v1i1(<1 x i1> %differs6)
  call void @fail_if(i1 %wrong6, i32 6)

  %in7 = load volatile <2 x float>, ptr @in7
  %in8 = load volatile <4 x float>, ptr @in8
  %floats = call <2 x float> @llvm.vector.partial.reduce.fadd.v2f32.v4f32(<2 x float> %in7, <4 x float> %in8)
  %floats_total = call float @llvm.vector.reduce.fadd.v2f32(float 0.0, <2 x float> %floats)
  %wrong7 = fcmp une float %floats_total, 63.0
  call void @fail_if(i1 %wrong7, i32 7)

  %in9 = load volatile <4 x i32>, ptr @in9
  %in10 = load volatile <4 x i8>, ptr @in10
  %mask = trunc <4 x i8> %in10 to <4 x i1>
  %left = call <4 x i32> @llvm.vector.splice.left.v4i32(<4 x i32> %in2, <4 x i32> %in9, i32 1)
  %differs8 = icmp ne <4 x i32> %left, <i32 2, i32 3, i32 4, i32 5>
  %wrong8 = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %differs8)
  call void @fail_if(i1 %wrong8, i32 8)

  %right = call <4 x i32> @llvm.vector.splice.right.v4i32(<4 x i32> %in2, <4 x i32> %in9, i32 1)
  %differs9 = icmp ne <4 x i32> %right, <i32 4, i32 5, i32 6, i32 7>
  %wrong9 = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %differs9)
  call void @fail_if(i1 %wrong9, i32 9)

  %spliced = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %in2, <4 x i32> %in9, i32 -3)
  %differs10 = icmp ne <4 x i32> %spliced, <i32 2, i32 3, i32 4, i32 5>
  %wrong10 = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %differs10)
  call void @fail_if(i1 %wrong10, i32 10)

  %woven = call <12 x i32> @llvm.vector.interleave3.v12i32(<4 x i32> %in2, <4 x i32> %in9, <4 x i32> %right)
  %differs11 = icmp ne <12 x i32> %woven, <i32 1, i32 5, i32 4, i32 2, i32 6, i32 5, i32 3, i32 7, i32 6, i32 4, i32 8, i32 7>
  %wrong11 = call i1 @llvm.vector.reduce.or.v12i1(<12 x i1> %differs11)
  call void @fail_if(i1 %wrong11, i32 11)

  %halves = call { <6 x i32>, <6 x i32> } @llvm.vector.deinterleave2.v12i32(<12 x i32> %woven)
  %odds = extractvalue { <6 x i32>, <6 x i32> } %halves, 1
  %differs12 = icmp ne <6 x i32> %odds, <i32 5, i32 2, i32 5, i32 7, i32 4, i32 7>
  %wrong12 = call i1 @llvm.vector.reduce.or.v6i1(<6 x i1> %differs12)
  call void @fail_if(i1 %wrong12, i32 12)

  %compressed = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %in9, <4 x i1> %mask, <4 x i32> %in2)
  %differs13 = icmp ne <4 x i32> %compressed, <i32 6, i32 7, i32 3, i32 4>
  %wrong13 = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %differs13)
  call void @fail_if(i1 %wrong13, i32 13)

  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %in9, <4 x i1> %mask, i32 9)
  %wrong14 = icmp ne i32 %last, 7
  call void @fail_if(i1 %wrong14, i32 14)

  %none = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %in9, <4 x i1> zeroinitializer, i32 9)
  %wrong15 = icmp ne i32 %none, 9
  call void @fail_if(i1 %wrong15, i32 15)

  %in11 = load volatile <2 x i32>, ptr @in11
  %found = call <4 x i1> @llvm.experimental.vector.match.v4i32.v2i32(<4 x i32> %in9, <2 x i32> %in11, <4 x i1> %mask)
  %differs16 = icmp ne <4 x i1> %found, <i1 0, i1 0, i1 1, i1 0>
  %wrong16 = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %differs16)
  call void @fail_if(i1 %wrong16, i32 16)

  %counters = freeze <4 x ptr> <ptr null, ptr @counter, ptr @counter, ptr null>
  call void @llvm.experimental.vector.histogram.add.v4p0.i8(<4 x ptr> %counters, i8 3, <4 x i1> %mask)
  %after_add = load i8, ptr @counter
  %wrong17 = icmp ne i8 %after_add, -50
  call void @fail_if(i1 %wrong17, i32 17)

  call void @llvm.experimental.vector.histogram.uadd.sat.v4p0.i8(<4 x ptr> %counters, i8 30, <4 x i1> %mask)
  %after_uadd_sat = load i8, ptr @counter
  %wrong18 = icmp ne i8 %after_uadd_sat, -1
  call void @fail_if(i1 %wrong18, i32 18)

  call void @llvm.experimental.vector.histogram.umin.v4p0.i8(<4 x ptr> %counters, i8 9, <4 x i1> %mask)
  %after_umin = load i8, ptr @counter
  %wrong19 = icmp ne i8 %after_umin, 9
  call void @fail_if(i1 %wrong19, i32 19)

  call void @llvm.experimental.vector.histogram.umax.v4p0.i8(<4 x ptr> %counters, i8 11, <4 x i1> %mask)
  %after_umax = load i8, ptr @counter
  %wrong20 = icmp ne i8 %after_umax, 11
  call void @fail_if(i1 %wrong20, i32 20)

  %in13 = load volatile i32, ptr @in13
  %in14 = load volatile i32, ptr @in14
  %carryless = call i32 @llvm.clmul.i32(i32 %in13, i32 %in14)
  %wrong21 = icmp ne i32 %carryless, -2147483627
  call void @fail_if(i1 %wrong21, i32 21)
  ret i32 0
}

declare void @exit(i32)
declare <1 x i24> @llvm.vector.partial.reduce.add.v1i24.v2i24(<1 x i24>, <2 x i24>)
declare <12 x i32> @llvm.vector.interleave3.v12i32(<4 x i32>, <4 x i32>, <4 x i32>)
declare <2 x float> @llvm.vector.partial.reduce.fadd.v2f32.v4f32(<2 x float>, <4 x float>)
declare <3 x i16> @llvm.vector.partial.reduce.add.v3i16.v9i16(<3 x i16>, <9 x i16>)
declare <4 x i1> @llvm.experimental.vector.match.v4i32.v2i32(<4 x i32>, <2 x i32>, <4 x i1>)
declare <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32>, <4 x i1>, <4 x i32>)
declare <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v16i32(<4 x i32>, <16 x i32>)
declare <4 x i32> @llvm.vector.splice.left.v4i32(<4 x i32>, <4 x i32>, i32)
declare <4 x i32> @llvm.vector.splice.right.v4i32(<4 x i32>, <4 x i32>, i32)
declare <4 x i32> @llvm.vector.splice.v4i32(<4 x i32>, <4 x i32>, i32)
declare float @llvm.vector.reduce.fadd.v2f32(float, <2 x float>)
declare i1 @llvm.vector.reduce.or.v12i1(<12 x i1>)
declare i1 @llvm.vector.reduce.or.v1i1(<1 x i1>)
declare i1 @llvm.vector.reduce.or.v4i1(<4 x i1>)
declare i1 @llvm.vector.reduce.or.v6i1(<6 x i1>)
declare i16 @llvm.vector.reduce.add.v3i16(<3 x i16>)
declare i32 @llvm.clmul.i32(i32, i32)
declare i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32>, <4 x i1>, i32)
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
declare void @llvm.experimental.vector.histogram.add.v4p0.i8(<4 x ptr>, i8, <4 x i1>)
declare void @llvm.experimental.vector.histogram.uadd.sat.v4p0.i8(<4 x ptr>, i8, <4 x i1>)
declare void @llvm.experimental.vector.histogram.umax.v4p0.i8(<4 x ptr>, i8, <4 x i1>)
declare void @llvm.experimental.vector.histogram.umin.v4p0.i8(<4 x ptr>, i8, <4 x i1>)
declare { <6 x i32>, <6 x i32> } @llvm.vector.deinterleave2.v12i32(<12 x i32>)
