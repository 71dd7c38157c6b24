; The intrinsics that save, restore and reset the environment and its modes. The C library says what the state is.
@three = global double 3.0

declare i32 @fetestexcept(i32)
declare i32 @fegetround()
declare i32 @fesetenv(ptr)
declare void @exit(i32)
declare i32 @llvm.get.rounding()
declare void @llvm.set.rounding(i32)
declare i256 @llvm.get.fpenv.i256()
declare void @llvm.set.fpenv.i256(i256)
declare void @llvm.reset.fpenv()
declare i64 @llvm.get.fpmode.i64()
declare void @llvm.set.fpmode.i64(i64)
declare void @llvm.reset.fpmode()
declare double @llvm.experimental.constrained.fdiv.f64(double, double, metadata, metadata)

; Rounding is either upward or to the nearest, and some flag is set or none is.
define void @expect(i32 %step, i1 %is_upward, i1 %has_flags) strictfp {
  %mode = call i32 @llvm.get.rounding() strictfp
  %library_mode = call i32 @fegetround() strictfp
  %flags = call i32 @fetestexcept(i32 1040187453) strictfp ; The five of C, on x86-64 and PowerPC, and four on AArch64.
  %wanted = select i1 %is_upward, i32 2, i32 1
  %is_unusual = icmp ne i32 %library_mode, 0
  %is_flagged = icmp ne i32 %flags, 0
  %a = icmp ne i32 %mode, %wanted
  %b = xor i1 %is_unusual, %is_upward
  %c = xor i1 %is_flagged, %has_flags
  %ab = or i1 %a, %b
  %is_wrong = or i1 %ab, %c
  br i1 %is_wrong, label %wrong, label %right
wrong:
  call void @exit(i32 %step) strictfp
  unreachable
right:
  ret void
}

define i32 @main() strictfp {
  call void @llvm.reset.fpenv() strictfp
  call void @llvm.set.rounding(i32 2) strictfp
  %upward = call i64 @llvm.get.fpmode.i64() strictfp
  %three = load volatile double, ptr @three
  %unused = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double %three, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %saved = call i256 @llvm.get.fpenv.i256() strictfp
  call void @expect(i32 1, i1 true, i1 true) strictfp
  call void @llvm.reset.fpmode() strictfp
  call void @expect(i32 2, i1 false, i1 true) strictfp
  call void @llvm.set.fpmode.i64(i64 %upward) strictfp
  call void @expect(i32 3, i1 true, i1 true) strictfp
  call void @llvm.reset.fpenv() strictfp
  call void @expect(i32 4, i1 false, i1 false) strictfp
  call void @llvm.set.fpenv.i256(i256 %saved) strictfp
  call void @expect(i32 5, i1 true, i1 true) strictfp

  ; What was saved is an `fenv_t`.
  call void @llvm.reset.fpenv() strictfp
  %copy = alloca i256, align 16
  store i256 %saved, ptr %copy
  call i32 @fesetenv(ptr %copy) strictfp
  call void @expect(i32 6, i1 true, i1 true) strictfp
  ret i32 0
}
