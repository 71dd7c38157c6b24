; passes: dead-stores

declare void @opaque()
declare void @may_throw() memory(none)
declare void @keep(ptr)
declare void @read(ptr captures(none)) memory(argmem: read) nounwind willreturn
declare i32 @setjmp(ptr) returns_twice

define void @overwritten_on_both_paths(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  store i64 3, ptr %p
  ret void
}
; > b0:
; >   br i1 %v1, label %b1, label %b2
; > b1:
; >   store i32 2, ptr %v0, align 4
; >   ret void
; > b2:
; >   store i64 3, ptr %v0, align 8
; >   ret void

define void @overwritten_on_one_path(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  store i16 3, ptr %p
  ret void
}
; > unchanged

define void @memset_overwritten_in_pieces(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 false)
  %high = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p
  store i32 2, ptr %high
  ret void
}
; > b0:
; >   %v1 = getelementptr i8, ptr %v0, i64 4
; >   store i32 1, ptr %v0, align 4
; >   store i32 2, ptr %v1, align 4
; >   ret void

define void @pieces_leave_a_gap(ptr %p) {
  store i64 0, ptr %p
  %high = getelementptr i8, ptr %p, i64 4
  store i24 1, ptr %p
  store i32 2, ptr %high
  ret void
}
; > unchanged

define i32 @read_with_the_type_of_the_first_store(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  %seen = load i32, ptr %q, !tbaa !3
  store float 2.0, ptr %p, !tbaa !4
  ret i32 %seen
}
; > unchanged

define void @seen_by_a_handler(ptr noalias %p) {
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}
; > unchanged

define void @seen_by_another_thread(ptr %p, ptr noalias %flag) {
  store i32 1, ptr %p
  store atomic i32 1, ptr %flag release, align 4
  store i32 2, ptr %p
  ret void
}
; > unchanged

define void @volatile_stays() {
  %a = alloca i32
  store volatile i32 1, ptr %a
  ret void
}
; > unchanged

define void @dead_at_the_return(ptr byval(i64) %copy, i64 %i) {
  %a = alloca [4 x i32]
  call void @keep(ptr %a)
  %element = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %element
  store i64 2, ptr %copy
  ret void
}
; > b0:
; >   %v2 = alloca [4 x i32], i32 1, align 4
; >   call void @keep(ptr %v2)
; >   %v3 = getelementptr [4 x i8], ptr %v2, i64 %v1
; >   ret void

define void @dead_at_the_end_of_its_lifetime() {
  %a = alloca i32
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @keep(ptr %a)
  store i32 1, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  br label %loop
}
; > b0:
; >   %v0 = alloca i32, i32 1, align 4
; >   br label %b1
; > b1:
; >   call void @llvm.lifetime.start.p0(ptr %v0)
; >   call void @keep(ptr %v0)
; >   call void @llvm.lifetime.end.p0(ptr %v0)
; >   br label %b1

define void @read_through_a_captured_pointer() {
  %a = alloca i32
  call void @keep(ptr %a)
  store i32 1, ptr %a
  call void @opaque()
  ret void
}
; > unchanged

define i32 @loaded_through_a_captured_pointer(ptr %pp) {
  %a = alloca i32
  call void @keep(ptr %a)
  %p = load ptr, ptr %pp
  store i32 1, ptr %a
  %seen = load i32, ptr %p
  ret i32 %seen
}
; > unchanged

define void @read_in_the_next_iteration(i1 %c) {
  %a = alloca i32
  br label %loop
loop:
  call void @read(ptr %a)
  store i32 1, ptr %a
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @read_after_a_longjmp(ptr %buffer) {
  %a = alloca i32
  call i32 @setjmp(ptr %buffer)
  call void @read(ptr %a)
  store i32 1, ptr %a
  call void @opaque()
  ret void
}
; > unchanged

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
