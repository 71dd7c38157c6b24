; Intrinsics and conversions that C seldom makes. The exit status is the number of the check that fails.
; with: mffsl.c

define i32 @main() {
  %t1a = call double @hide.double(double 1.0e30)
  %r1 = call i32 @llvm.fptosi.sat.i32.f64(double %t1a)
  call void @expect.i32(i32 %r1, i32 2147483647, i32 1)
  %t2a = call double @hide.double(double 1.0e300)
  %r2 = call i128 @llvm.fptoui.sat.i128.f64(double %t2a)
  call void @expect.i128(i128 %r2, i128 -1, i32 2)
  %t3a = call half @hide.half(half 0xH7E00)
  %r3 = call i8 @llvm.fptosi.sat.i8.f16(half %t3a)
  call void @expect.i8(i8 %r3, i8 0, i32 3)
  %t4a = call i8 @hide.i8(i8 -65)
  %t4b = call i8 @hide.i8(i8 1)
  %r4 = call i8 @llvm.sshl.sat.i8(i8 %t4a, i8 %t4b)
  call void @expect.i8(i8 %r4, i8 -128, i32 4)
  %t5a = call i16 @hide.i16(i16 256)
  %t5b = call i16 @hide.i16(i16 8)
  %r5 = call i16 @llvm.ushl.sat.i16(i16 %t5a, i16 %t5b)
  call void @expect.i16(i16 %r5, i16 -1, i32 5)
  %t6a = call i32 @hide.i32(i32 24)
  %t6b = call i32 @hide.i32(i32 64)
  %r6 = call i32 @llvm.smul.fix.i32(i32 %t6a, i32 %t6b, i32 4)
  call void @expect.i32(i32 %r6, i32 96, i32 6)
  %t7a = call i8 @hide.i8(i8 100)
  %t7b = call i8 @hide.i8(i8 100)
  %r7 = call i8 @llvm.smul.fix.sat.i8(i8 %t7a, i8 %t7b, i32 2)
  call void @expect.i8(i8 %r7, i8 127, i32 7)
  %t8a = call i32 @hide.i32(i32 24)
  %t8b = call i32 @hide.i32(i32 64)
  %r8 = call i32 @llvm.udiv.fix.i32(i32 %t8a, i32 %t8b, i32 4)
  call void @expect.i32(i32 %r8, i32 6, i32 8)
  %t9a = call double @hide.double(double 2.5)
  %r9 = call double @llvm.roundeven.f64(double %t9a)
  call void @expect.double(double %r9, double 2.0, i32 9)
  %t10a = call double @hide.double(double 2.5)
  %r10 = call i64 @llvm.lround.i64.f64(double %t10a)
  call void @expect.i64(i64 %r10, i64 3, i32 10)
  %t11a = call float @hide.float(float 2.5)
  %r11 = call i64 @llvm.llrint.i64.f32(float %t11a)
  call void @expect.i64(i64 %r11, i64 2, i32 11)
  %t12a = call double @hide.double(double 1.5)
  %t12b = call i32 @hide.i32(i32 3)
  %r12 = call double @llvm.ldexp.f64.i32(double %t12a, i32 %t12b)
  call void @expect.double(double %r12, double 12.0, i32 12)
  %t13a = call double @hide.double(double 3.0)
  %r13 = call double @llvm.exp2.f64(double %t13a)
  call void @expect.double(double %r13, double 8.0, i32 13)
  %t14a = call float @hide.float(float 0x7FF8000000000000)
  %t14b = call float @hide.float(float 1.0)
  %r14 = call float @llvm.minimumnum.f32(float %t14a, float %t14b)
  call void @expect.float(float %r14, float 1.0, i32 14)
  %t15a = call half @hide.half(half 0xH8001)
  %r15 = call i1 @llvm.is.fpclass.f16(half %t15a, i32 16)
  call void @expect.i1(i1 %r15, i1 true, i32 15)
  %t16a = call fp128 @hide.fp128(fp128 0xL00000000000000003FFF000000000000)
  %r16 = call i1 @llvm.is.fpclass.f128(fp128 %t16a, i32 519)
  call void @expect.i1(i1 %r16, i1 false, i32 16)
  %t17a = call i32 @hide.i32(i32 1)
  %r17 = call i1 @llvm.is.constant.i32(i32 %t17a)
  call void @expect.i1(i1 %r17, i1 false, i32 17)
  %t18a = call ptr @hide.ptr(ptr @main)
  %r18 = call i64 @llvm.objectsize.i64.p0(ptr %t18a, i1 false, i1 true, i1 false)
  call void @expect.i64(i64 %r18, i64 -1, i32 18)
  %t19a = call double @hide.double(double 1.5)
  %r19 = call double @llvm.canonicalize.f64(double %t19a)
  call void @expect.double(double %r19, double 1.5, i32 19)
  %t20a = call float @hide.float(float 0x3FF0060000000000)
  %t20b = fptrunc float %t20a to half
  %r20 = bitcast half %t20b to i16
  call void @expect.i16(i16 %r20, i16 u0x3C02, i32 20)
  %t21a = call double @hide.double(double 0x3FF0020000000001)
  %t21b = fptrunc double %t21a to half
  %r21 = bitcast half %t21b to i16
  call void @expect.i16(i16 %r21, i16 u0x3C01, i32 21)
  %t22a = call half @hide.half(half 0xH0001)
  %r22 = fpext half %t22a to float
  call void @expect.float(float %r22, float 0x3E70000000000000, i32 22)
  %t23a = call half @hide.half(half 0xH6800)
  %t23b = fadd half %t23a, 0xH3C00
  %r23 = fptosi half %t23b to i32
  call void @expect.i32(i32 %r23, i32 2048, i32 23)
  %t24a = call float @hide.float(float 0x3FF0300000000000)
  %t24b = fptrunc float %t24a to bfloat
  %r24 = bitcast bfloat %t24b to i16
  call void @expect.i16(i16 %r24, i16 u0x3F82, i32 24)
  %t25a = call bfloat @hide.bfloat(bfloat 0xR4040)
  %t25b = fmul bfloat %t25a, 0xR4000
  %r25 = fpext bfloat %t25b to double
  call void @expect.double(double %r25, double 6.0, i32 25)
  %t27a = call double @hide.double(double 0x4C88000000000000)
  %t27b = fptoui double %t27a to i256
  %t27c = lshr i256 %t27b, 200
  %r27 = trunc i256 %t27c to i64
  call void @expect.i64(i64 %r27, i64 3, i32 27)
  %t28a = call i128 @hide.i128(i128 u0x10000000000000000)
  %t28b = call {i128, i1} @llvm.smul.with.overflow.i128(i128 %t28a, i128 %t28a)
  %r28 = extractvalue {i128, i1} %t28b, 1
  call void @expect.i1(i1 %r28, i1 true, i32 28)
  %t29a = call i32 @hide.i32(i32 0)
  %r29 = call i32 @toward(i32 %t29a)
  call void @expect.i32(i32 %r29, i32 0, i32 29)
  %t30a = call i32 @hide.i32(i32 3)
  %r30 = call i32 @toward(i32 %t30a)
  call void @expect.i32(i32 %r30, i32 3, i32 30)
  %t31a = call i32 @hide.i32(i32 1)
  %r31 = call i32 @toward(i32 %t31a)
  call void @expect.i32(i32 %r31, i32 1, i32 31)
  %copy = alloca [2 x i64]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @words, i64 16, i1 true)
  %r32 = load i64, ptr %copy
  call void @expect.i64(i64 %r32, i64 1, i32 32)
  ret i32 0
}

define internal void @expect.i32(i32 %found, i32 %wanted, i32 %number) {
  %same = icmp eq i32 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.i128(i128 %found, i128 %wanted, i32 %number) {
  %same = icmp eq i128 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.i8(i8 %found, i8 %wanted, i32 %number) {
  %same = icmp eq i8 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.i16(i16 %found, i16 %wanted, i32 %number) {
  %same = icmp eq i16 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.double(double %found, double %wanted, i32 %number) {
  %same = fcmp oeq double %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.i64(i64 %found, i64 %wanted, i32 %number) {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.float(float %found, float %wanted, i32 %number) {
  %same = fcmp oeq float %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

define internal void @expect.i1(i1 %found, i1 %wanted, i32 %number) {
  %same = icmp eq i1 %found, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
right:
  ret void
}

declare void @exit(i32)
declare i32 @llvm.fptosi.sat.i32.f64(double)
declare i128 @llvm.fptoui.sat.i128.f64(double)
declare i8 @llvm.fptosi.sat.i8.f16(half)
declare i8 @llvm.sshl.sat.i8(i8, i8)
declare i16 @llvm.ushl.sat.i16(i16, i16)
declare i32 @llvm.smul.fix.i32(i32, i32, i32)
declare i8 @llvm.smul.fix.sat.i8(i8, i8, i32)
declare i32 @llvm.udiv.fix.i32(i32, i32, i32)
declare double @llvm.roundeven.f64(double)
declare i64 @llvm.lround.i64.f64(double)
declare i64 @llvm.llrint.i64.f32(float)
declare double @llvm.ldexp.f64.i32(double, i32)
declare double @llvm.exp2.f64(double)
declare float @llvm.minimumnum.f32(float, float)
declare i1 @llvm.is.fpclass.f16(half, i32)
declare i1 @llvm.is.fpclass.f128(fp128, i32)
declare i1 @llvm.is.constant.i32(i32)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare double @llvm.canonicalize.f64(double)

define internal double @hide.double(double %x) noinline {
  ret double %x
}

define internal half @hide.half(half %x) noinline {
  ret half %x
}

define internal i8 @hide.i8(i8 %x) noinline {
  ret i8 %x
}

define internal i16 @hide.i16(i16 %x) noinline {
  ret i16 %x
}

define internal i32 @hide.i32(i32 %x) noinline {
  ret i32 %x
}

define internal float @hide.float(float %x) noinline {
  ret float %x
}

define internal fp128 @hide.fp128(fp128 %x) noinline {
  ret fp128 %x
}

define internal ptr @hide.ptr(ptr %x) noinline {
  ret ptr %x
}

define internal bfloat @hide.bfloat(bfloat %x) noinline {
  ret bfloat %x
}

define internal i64 @hide.i64(i64 %x) noinline {
  ret i64 %x
}

define internal i128 @hide.i128(i128 %x) noinline {
  ret i128 %x
}

define internal i32 @toward(i32 %mode) {
  call void @llvm.set.rounding(i32 %mode)
  %found = call i32 @llvm.get.rounding()
  ret i32 %found
}

@words = global [2 x i64] [i64 1, i64 2]
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.set.rounding(i32)
declare i32 @llvm.get.rounding()
declare {i128, i1} @llvm.smul.with.overflow.i128(i128, i128)
