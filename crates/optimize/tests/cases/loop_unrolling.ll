; passes: loop-unrolling, simplify

declare void @use(i32)

define i32 @tests_at_the_top() {
entry:
  br label %header
header:
  %i = phi i32 [ 7, %entry ], [ %next, %body ]
  %goes_on = icmp sgt i32 %i, 2
  br i1 %goes_on, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, -2
  br label %header
exit:
  ret i32 %i
}
; > b0:
; >   call void @use(i32 7)
; >   call void @use(i32 5)
; >   call void @use(i32 3)
; >   ret i32 1

define void @tests_a_pointer_at_the_bottom(ptr %p) {
entry:
  %end = getelementptr i8, ptr %p, i64 8
  br label %header
header:
  %i = phi ptr [ %p, %entry ], [ %next, %header ]
  store volatile i32 1, ptr %i
  %next = getelementptr i8, ptr %i, i64 4
  %goes_on = icmp ne ptr %next, %end
  br i1 %goes_on, label %header, label %exit
exit:
  ret void
}
; > b0:
; >   store volatile i32 1, ptr %v0, align 4
; >   %v1 = getelementptr i8, ptr %v0, i64 4
; >   store volatile i32 1, ptr %v1, align 4
; >   ret void

define void @too_long() {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %header ]
  call void @use(i32 %i)
  %next = add i32 %i, 1
  %goes_on = icmp ne i32 %next, 50
  br i1 %goes_on, label %header, label %exit
exit:
  ret void
}
; > unchanged

define void @prefers_size() optsize {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %header ]
  call void @use(i32 %i)
  %next = add i32 %i, 1
  %goes_on = icmp ne i32 %next, 3
  br i1 %goes_on, label %header, label %exit
exit:
  ret void
}
; > unchanged
