; Constrained operations on vectors give their values and raise just their exceptions. Padding raises none.
; only: little-endian
; with: float_exceptions.c

declare i32 @took_invalid()
declare void @abort()

; The lanes are unordered, less, equal and greater.
@left = global <4 x float> <float 0x7FF8000000000000, float 1.0, float 2.0, float 3.0>
@right = global <4 x float> splat (float 2.0)
@short = global <2 x float> <float 6.0, float 2.0>

define void @expect(<4 x i1> %mask, i4 %wanted, i32 %signals) strictfp {
  %bits = bitcast <4 x i1> %mask to i4
  %is_right = icmp eq i4 %bits, %wanted
  %took = call i32 @took_invalid() strictfp
  %raised_right = icmp eq i32 %took, %signals
  %both = and i1 %is_right, %raised_right
  br i1 %both, label %passed, label %failed
passed:
  ret void
failed:
  call void @abort() strictfp
  unreachable
}

define i32 @main() strictfp {
  call i32 @took_invalid() strictfp
  %a = load <4 x float>, ptr @left
  %b = load <4 x float>, ptr @right
  %fcmp.oeq = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"oeq", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.oeq, i4 4, i32 0) strictfp
  %fcmp.olt = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"olt", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.olt, i4 2, i32 0) strictfp
  %fcmp.ole = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"ole", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.ole, i4 6, i32 0) strictfp
  %fcmp.ogt = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"ogt", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.ogt, i4 8, i32 0) strictfp
  %fcmp.one = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"one", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.one, i4 10, i32 0) strictfp
  %fcmp.ord = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"ord", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.ord, i4 14, i32 0) strictfp
  %fcmp.une = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"une", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.une, i4 11, i32 0) strictfp
  %fcmp.ult = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"ult", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.ult, i4 3, i32 0) strictfp
  %fcmp.uge = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"uge", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.uge, i4 13, i32 0) strictfp
  %fcmp.ueq = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"ueq", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.ueq, i4 5, i32 0) strictfp
  %fcmp.uno = call <4 x i1> @llvm.experimental.constrained.fcmp(<4 x float> %a, <4 x float> %b, metadata !"uno", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmp.uno, i4 1, i32 0) strictfp
  %fcmps.oeq = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"oeq", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.oeq, i4 4, i32 1) strictfp
  %fcmps.olt = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"olt", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.olt, i4 2, i32 1) strictfp
  %fcmps.ole = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"ole", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.ole, i4 6, i32 1) strictfp
  %fcmps.ogt = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"ogt", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.ogt, i4 8, i32 1) strictfp
  %fcmps.one = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"one", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.one, i4 10, i32 1) strictfp
  %fcmps.ord = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"ord", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.ord, i4 14, i32 1) strictfp
  %fcmps.une = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"une", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.une, i4 11, i32 1) strictfp
  %fcmps.ult = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"ult", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.ult, i4 3, i32 1) strictfp
  %fcmps.uge = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"uge", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.uge, i4 13, i32 1) strictfp
  %fcmps.ueq = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"ueq", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.ueq, i4 5, i32 1) strictfp
  %fcmps.uno = call <4 x i1> @llvm.experimental.constrained.fcmps(<4 x float> %a, <4 x float> %b, metadata !"uno", metadata !"fpexcept.strict") strictfp
  call void @expect(<4 x i1> %fcmps.uno, i4 1, i32 1) strictfp
  ; Zeros in the padding would make this invalid.
  %s = load <2 x float>, ptr @short
  %q = call <2 x float> @llvm.experimental.constrained.fdiv(<2 x float> %s, <2 x float> %s, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %words = bitcast <2 x float> %q to <2 x i32>
  %is_one = icmp eq <2 x i32> %words, splat (i32 1065353216)
  %twice = shufflevector <2 x i1> %is_one, <2 x i1> %is_one, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  call void @expect(<4 x i1> %twice, i4 15, i32 0) strictfp
  ret i32 0
}
