; passes: memcpy-forwarding

define void @copy_of_part_of_a_copy(ptr noalias %to, ptr %from) {
  %a = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  %half = getelementptr i8, ptr %a, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %half, i64 8, i1 false)
  ret void
}
; > b0:
; >   %v2 = alloca [16 x i8], i32 1, align 1
; >   call void @llvm.memcpy.p0.p0.i64(ptr %v2, ptr %v1, i64 16, i1 false)
; >   %v3 = getelementptr i8, ptr %v2, i64 8
; >   %v4 = getelementptr i8, ptr %v1, i64 8
; >   call void @llvm.memcpy(ptr %v0, ptr %v4, i64 8, i1 false)
; >   ret void

define void @original_may_overlap(ptr %to, ptr %from) {
  %a = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  ret void
}
; > b0:
; >   %v2 = alloca [16 x i8], i32 1, align 1
; >   call void @llvm.memcpy.p0.p0.i64(ptr %v2, ptr %v1, i64 16, i1 false)
; >   call void @llvm.memmove(ptr %v0, ptr %v1, i64 16, i1 false)
; >   ret void

define void @original_has_changed(ptr noalias %to, ptr %from, ptr %other) {
  %a = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  store i8 0, ptr %other
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  ret void
}
; > unchanged

define void @original_overwritten_by_its_own_move(ptr noalias %to, ptr %from) {
  %next = getelementptr i8, ptr %from, i64 1
  call void @llvm.memmove.p0.p0.i64(ptr %next, ptr %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %next, i64 16, i1 false)
  ret void
}
; > unchanged

define void @reads_more_than_was_copied(ptr noalias %to, ptr noalias %between, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %between, ptr %from, i64 15, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %between, i64 16, i1 false)
  ret void
}
; > unchanged

define void @copy_of_a_fill(ptr %to, i8 %byte) {
  %a = alloca [16 x i8]
  call void @llvm.memset.p0.i64(ptr %a, i8 %byte, i64 16, i1 false)
  br label %next
next:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 12, i1 false)
  ret void
}
; > b0:
; >   %v2 = alloca [16 x i8], i32 1, align 1
; >   call void @llvm.memset.p0.i64(ptr %v2, i8 %v1, i64 16, i1 false)
; >   br label %b1
; > b1:
; >   call void @llvm.memset(ptr %v0, i8 %v1, i64 12, i1 false)
; >   ret void

define void @copy_of_nothing(ptr %to) {
  %a = alloca [16 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  ret void
}
; > b0:
; >   %v1 = alloca [16 x i8], i32 1, align 1
; >   ret void
