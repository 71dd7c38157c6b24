; passes: argument-forwarding

declare void @by_value(ptr byval([16 x i8]) align 8)
declare void @reads(ptr noalias readonly captures(none), ptr) memory(argmem: readwrite)

define void @argument_is_a_copy(ptr noalias align 8 %from, ptr %other) {
  %a = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  call void @by_value(ptr byval([16 x i8]) align 8 %a)
  call void @reads(ptr %a, ptr %other)
  ret void
}
; > b0:
; >   %v2 = alloca [16 x i8], i32 1, align 8
; >   call void @llvm.memcpy.p0.p0.i64(ptr %v2, ptr %v0, i64 16, i1 false)
; >   call void @by_value(ptr byval([16 x i8]) align 8 %v0)
; >   call void @reads(ptr %v0, ptr %v1)
; >   ret void

define void @original_is_less_aligned(ptr align 4 %from) {
  %a = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  call void @by_value(ptr byval([16 x i8]) align 8 %a)
  ret void
}
; > unchanged

define void @callee_may_write_the_original(ptr align 8 %from) {
  %a = alloca [16 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  call void @reads(ptr %a, ptr %from)
  ret void
}
; > unchanged
