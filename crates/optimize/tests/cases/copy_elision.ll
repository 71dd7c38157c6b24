; passes: copy-elision

declare void @make(ptr sret([16 x i8]) captures(none))
declare void @make_from(ptr sret([16 x i8]) captures(none), ptr captures(none)) memory(argmem: readwrite)
declare void @use(ptr captures(none))
declare void @keep(ptr)
declare void @opaque()

define void @result_built_in_a_member() {
  %a = alloca [16 x i8], align 8
  %whole = alloca [32 x i8], align 1
  call void @use(ptr %whole)
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @make(ptr sret([16 x i8]) %a)
  %member = getelementptr i8, ptr %whole, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %member, ptr %a, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @use(ptr %whole)
  ret void
}
; > b0:
; >   %v0 = alloca [32 x i8], i32 1, align 8
; >   %v1 = getelementptr i8, ptr %v0, i64 8
; >   call void @use(ptr %v0)
; >   call void @make(ptr sret([16 x i8]) %v1)
; >   %v2 = getelementptr i8, ptr %v0, i64 8
; >   call void @use(ptr %v0)
; >   ret void

define void @callee_reads_the_destination() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  call void @make_from(ptr sret([16 x i8]) %a, ptr %b)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @use(ptr %b)
  ret void
}
; > unchanged

define void @caller_would_see_half_a_result(ptr noalias dereferenceable(16) %to) {
  %a = alloca [16 x i8], align 1
  call void @make(ptr sret([16 x i8]) %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  ret void
}
; > unchanged

define void @destination_is_less_aligned(ptr noalias writable dead_on_unwind sret([16 x i8]) align 4 %to) {
  %a = alloca [16 x i8], align 8
  call void @make(ptr sret([16 x i8]) %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  ret void
}
; > unchanged

define void @named_result(ptr noalias writable dead_on_unwind sret([16 x i8]) align 8 %to, i1 %c) {
  %a = alloca [16 x i8], align 8
  call void @make(ptr sret([16 x i8]) %a)
  br i1 %c, label %change, label %return
change:
  call void @use(ptr %a)
  br label %return
return:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  ret void
}
; > b0:
; >   %v2 = getelementptr i8, ptr %v0, i64 0
; >   call void @make(ptr sret([16 x i8]) %v2)
; >   br i1 %v1, label %b1, label %b2
; > b1:
; >   call void @use(ptr %v2)
; >   br label %b2
; > b2:
; >   ret void

define void @returns_without_the_copy(ptr noalias writable dead_on_unwind sret([16 x i8]) align 8 %to, i1 %c) {
  %a = alloca [16 x i8], align 8
  call void @make(ptr sret([16 x i8]) %a)
  br i1 %c, label %copy, label %return
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 16, i1 false)
  br label %return
return:
  ret void
}
; > unchanged

define void @chain_of_moves_in_a_loop() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  %c = alloca [16 x i8]
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @make(ptr sret([16 x i8]) %a)
  br label %first
first:
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  br label %second
second:
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %b)
  call void @use(ptr %c)
  br label %loop
}
; > b0:
; >   %v0 = alloca [16 x i8], i32 1, align 1
; >   %v1 = getelementptr i8, ptr %v0, i64 0
; >   %v2 = getelementptr i8, ptr %v1, i64 0
; >   br label %b1
; > b1:
; >   call void @make(ptr sret([16 x i8]) %v2)
; >   br label %b2
; > b2:
; >   br label %b3
; > b3:
; >   call void @use(ptr %v0)
; >   br label %b1

define void @source_is_read_in_the_next_iteration() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  br label %loop
loop:
  call void @use(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @use(ptr %b)
  br label %loop
}
; > unchanged

define void @source_is_used_afterwards() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  call void @make(ptr sret([16 x i8]) %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @use(ptr %b)
  call void @use(ptr %a)
  ret void
}
; > unchanged

define void @source_is_captured() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  call void @keep(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @use(ptr %b)
  ret void
}
; > unchanged

define void @captured_destination_outlives_a_new_source(i1 %c) {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  br i1 %c, label %copy, label %join
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @keep(ptr %b)
  br label %join
join:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  ret void
}
; > unchanged
