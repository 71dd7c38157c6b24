; What people write by hand and clang does not: odd names, forward references, typed pointers, rare instructions.
; only: 64-bit
source_filename = "a \22quoted\22 name.c"
target triple = "x86_64-unknown-linux-gnu" $group = comdat any

@"with space and \23hash(" = internal global %later { i8 1, <{ i8, i32 }> <{ i8 2, i32 u0x10 }>, [2 x i16] [i16 -1, i16 s0xF] }
@0 = private unnamed_addr constant [4 x i8] c"}\5C;\00", align 1
@bits = internal constant <4 x i2> <i2 1, i2 2, i2 3, i2 0>
@distance = internal constant i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@in_group = linkonce_odr global double 0x4004000000000000, comdat($group)
%later = type { i8, <{ i8, i32 }>, [2 x i16] }
%node = type { %node*, i32 }

declare void @exit(i32) noreturn
declare void @llvm.va_start.p0(ptr)
declare i32 @llvm.vector.reduce.add.v3i32(<3 x i32>)
declare i8 @llvm.scmp.i8.i32(i32, i32)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
declare ptr @llvm.thread.pointer.p0()
declare void @llvm.x86.sse2.pause()

/* A comment { that opens a brace. */
define internal void @expect(i64 %found, i64 %wanted, i32 %status) {
  %same = icmp eq i64 %found, %wanted   ; a comment with a } and a "
  br i1 %same, label %"good block", label %1
1: call void @exit(i32 %status) unreachable
"good block":
  ret void
  }

define internal fastcc [5 x i64] @too_many_results(i64 %x) {
  %a = insertvalue [5 x i64] zeroinitializer, i64 %x, 4
  ret [5 x i64] %a
}

define internal double @variadic(i32, ...) {
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  br label %more
more:
  %left = phi i32 [ %0, %1 ], [ %fewer, %more ]
  %sum = phi double [ 0.0, %1 ], [ %total, %more ]
  %integer = va_arg ptr %list, i32
  %float = va_arg ptr %list, double
  %factor = sitofp i32 %integer to double
  %product = fmul double %factor, %float
  %total = fadd double %sum, %product
  %fewer = sub i32 %left, 1
  switch i32 %fewer, label %more [ i32 0, label %done ]
done:
  ret double %total
}

define internal <3 x i32> @shuffle(<3 x i32> %v, <8 x i1> %mask, <5 x i64> %long) {
  %s = shufflevector <3 x i32> %v, <3 x i32> splat (i32 100), <3 x i32> <i32 2, i32 4, i32 0>
  %m = bitcast <8 x i1> %mask to i8
  %lane = extractelement <5 x i64> %long, i8 %m
  %narrow = trunc i64 %lane to i32
  %r = insertelement <3 x i32> %s, i32 %narrow, i32 2
  ret <3 x i32> %r
}

define internal i64 @two_computed_jumps(i1 %first, ptr %unused) {
  %target = select i1 %first, ptr blockaddress(@two_computed_jumps, %a), ptr blockaddress(@two_computed_jumps, %b)
  indirectbr ptr %target, [label %a, label %b, label %a]
a:
  indirectbr ptr blockaddress(@two_computed_jumps, %b), [label %b]
b:
  %way = phi i64 [ 1, %0 ], [ 2, %a ]
  ret i64 %way
never:
  ret i64 ptrtoint (ptr blockaddress(@two_computed_jumps, %never) to i64)
}

define i32 @main() #0 {
  %field = getelementptr %later, %later* @"with space and \23hash(", i32 0, i32 1, i32 1
  %cast = addrspacecast ptr %field to ptr addrspace(1)
  %packed = load i32, ptr addrspace(1) %cast, align 1, !range !{i32 0, i32 99}
  %1 = zext i32 %packed to i64
  call void @expect(i64 %1, i64 16, i32 1)
  %lanes = load i8, ptr @bits
  %2 = zext i8 %lanes to i64
  call void @expect(i64 %2, i64 57, i32 2)
  %offset = load volatile i32, ptr @distance
  %string = getelementptr i8, ptr @distance, i32 %offset
  %3 = ptrtoint ptr %string to i64
  call void @expect(i64 %3, i64 ptrtoint (ptr @0 to i64), i32 3)
  %results = call fastcc [5 x i64] @too_many_results(i64 9)
  %4 = extractvalue [5 x i64] %results, 4
  call void @expect(i64 %4, i64 9, i32 4)
  %half = load double, ptr @in_group
  %sum = call double (i32, ...) @variadic(i32 9, i32 2, double %half, i32 1, double 1.0, i32 1, double 1.0, i32 1, double 1.0,
      i32 1, double 1.0, i32 1, double 1.0, i32 1, double 1.0, i32 1, double 1.0, i32 10, double 1.0e+02)
  %5 = fptosi double %sum to i64
  call void @expect(i64 %5, i64 1012, i32 5)
  %v = call <3 x i32> @shuffle(<3 x i32> <i32 1, i32 2, i32 3>, <8 x i1> bitcast (i8 4 to <8 x i1>), <5 x i64> <i64 0, i64 0, i64 0, i64 0, i64 50>)
  %total = call i32 @llvm.vector.reduce.add.v3i32(<3 x i32> %v)
  %6 = sext i32 %total to i64
  call void @expect(i64 %6, i64 153, i32 6)
  %order = call i8 @llvm.scmp.i8.i32(i32 -5, i32 %total)
  %7 = sext i8 %order to i64
  call void @expect(i64 %7, i64 -1, i32 7)
  call void @llvm.x86.sse2.pause()
  %thread = call ptr @llvm.thread.pointer.p0()
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr %thread, i64 7)
  %8 = ptrtoint ptr %masked to i64
  call void @expect(i64 %8, i64 0, i32 8)
  %9 = call i64 @two_computed_jumps(i1 true, ptr poison)
  %kept = call i64 asm sideeffect "", "=r,0,~{memory}"(i64 %9)
  call void @expect(i64 %kept, i64 2, i32 9)
  ret i32 0
}

attributes #0 = { nounwind "frame-pointer"="all" "language.own"="value" }
