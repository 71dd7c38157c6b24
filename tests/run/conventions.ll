; Calling conventions of every target, and a recursion that fits its stack only if slots are shared.
; only: 64-bit

define i32 @main() {
  %t1a = call i64 @hide.i64(i64 1000)
  %t1b = call fastcc i64 @by_fastcc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r1 = add i64 %t1b, %t1a
  call void @expect.i64(i64 %r1, i64 1054, i32 1)
  %t2a = call i64 @hide.i64(i64 1000)
  %t2b = call coldcc i64 @by_coldcc(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, double 3.0)
  %r2 = add i64 %t2b, %t2a
  call void @expect.i64(i64 %r2, i64 1054, i32 2)
  %r3 = call i64 @nested(ptr nest inttoptr (i64 5 to ptr), i64 2)
  call void @expect.i64(i64 %r3, i64 7, i32 3)
  %r4 = call i64 @shares(i64 2000)
  call void @expect.i64(i64 %r4, i64 0, i32 4)
  %r5 = call i64 @from_dynamic_area(i64 100)
  call void @expect.i64(i64 %r5, i64 0, i32 5)
  ret i32 0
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

declare void @exit(i32)
declare i64 @labs(i64)
declare ptr @memset(ptr, i32, i64)

define internal i64 @hide.i64(i64 %x) {
  ret i64 %x
}

define internal fastcc i64 @by_fastcc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

define internal coldcc i64 @by_coldcc(i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5, i64 %a6, i64 %a7, i64 %a8, i64 %a9, double %x) {
  %whole = fptosi double %x to i64
  %other = call i64 @labs(i64 %a0)
  %b = mul i64 %a9, %a4
  %c = add i64 %b, %other
  %d = add i64 %c, %whole
  ret i64 %d
}

define internal i64 @nested(ptr nest %chain, i64 %x) {
  %number = ptrtoint ptr %chain to i64
  %sum = add i64 %number, %x
  ret i64 %sum
}

define internal i64 @shares(i64 %depth) {
  %a = alloca [3000 x i8]
  %b = alloca [3000 x i8]
  %c = alloca [3000 x i8]
  %d = alloca [3000 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call ptr @memset(ptr %a, i32 1, i64 3000)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call ptr @memset(ptr %b, i32 1, i64 3000)
  call void @llvm.lifetime.end.p0(ptr %b)
  call void @llvm.lifetime.start.p0(ptr %c)
  call ptr @memset(ptr %c, i32 1, i64 3000)
  call void @llvm.lifetime.end.p0(ptr %c)
  call void @llvm.lifetime.start.p0(ptr %d)
  call ptr @memset(ptr %d, i32 1, i64 3000)
  call void @llvm.lifetime.end.p0(ptr %d)
  %is_last = icmp eq i64 %depth, 0
  br i1 %is_last, label %last, label %deeper
deeper:
  %less = sub i64 %depth, 1
  %found = call i64 @shares(i64 %less)
  ret i64 %found
last:
  ret i64 0
}

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define internal i64 @from_dynamic_area(i64 %size) {
  %latest = alloca i8, i64 %size, align 16
  call ptr @memset(ptr %latest, i32 1, i64 %size)
  %top = call ptr @llvm.stacksave.p0()
  %offset = call i64 @llvm.get.dynamic.area.offset.i64()
  %area = getelementptr i8, ptr %top, i64 %offset
  %a = ptrtoint ptr %area to i64
  %b = ptrtoint ptr %latest to i64
  %distance = sub i64 %a, %b
  ret i64 %distance
}

declare ptr @llvm.stacksave.p0()
declare i64 @llvm.get.dynamic.area.offset.i64()
