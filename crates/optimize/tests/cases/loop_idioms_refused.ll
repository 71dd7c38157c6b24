; passes: loop-idioms

declare void @may_exit() memory(none)

define void @copy_may_overlap(ptr %p, ptr %q, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i64 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %to = getelementptr i8, ptr %p, i64 %i
  %from = getelementptr i8, ptr %q, i64 %i
  %x = load i8, ptr %from
  store i8 %x, ptr %to
  %next = add i64 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

define void @bytes_differ(ptr %p, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i64 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %to = getelementptr i16, ptr %p, i64 %i
  store i16 1, ptr %to
  %next = add i64 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

define void @leaves_gaps(ptr %p, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i64 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %to = getelementptr i16, ptr %p, i64 %i
  store i8 0, ptr %to
  %next = add i64 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

define void @index_may_wrap(ptr %p, i8 %n) {
entry:
  br label %header
header:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i8 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %wide = sext i8 %i to i64
  %to = getelementptr i8, ptr %p, i64 %wide
  store i8 0, ptr %to
  %next = add i8 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

define void @may_stop_early(ptr %p, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i64 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %to = getelementptr i8, ptr %p, i64 %i
  store i8 0, ptr %to
  call void @may_exit()
  %next = add i64 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

define void @memset(ptr %p, i8 %byte, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i64 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %to = getelementptr i8, ptr %p, i64 %i
  store i8 %byte, ptr %to
  %next = add i64 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

define void @smears_upwards(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr i32, ptr %p, i64 %i
  %from = getelementptr i32, ptr %to, i64 -1
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define i32 @also_uses_what_it_moves(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr i32, ptr %p, i64 %i
  %from = getelementptr i32, ptr %to, i64 1
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %x
}
; > unchanged
