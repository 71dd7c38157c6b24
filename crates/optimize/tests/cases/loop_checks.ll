; passes: loop-checks, simplify

declare void @panic()

define void @in_bounds(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %n
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v2 = icmp ne i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   br label %b3
; > b3:
; >   %v3 = phi i64 [ 0, %b1 ], [ %v4, %b3 ]
; >   %v5 = getelementptr [1 x i8], ptr %v0, i64 %v3
; >   store i8 7, ptr %v5, align 1
; >   %v4 = add i64 %v3, 1
; >   %v6 = icmp ult i64 %v4, %v1
; >   br i1 %v6, label %b3, label %b2
; > b2:
; >   ret void

; With no guard, the first iteration runs even if `n` is zero.
define void @may_be_empty(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %n
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v2 = phi i64 [ 0, %b0 ], [ %v3, %b2 ]
; >   %v4 = icmp ult i64 %v2, %v1
; >   br i1 %v4, label %b2, label %b3
; > b2:
; >   %v5 = getelementptr [1 x i8], ptr %v0, i64 %v2
; >   store i8 7, ptr %v5, align 1
; >   %v3 = add i64 %v2, 1
; >   %v6 = icmp ult i64 %v3, %v1
; >   br i1 %v6, label %b1, label %b4
; > b4:
; >   ret void
; > b3:
; >   call void @panic()
; >   unreachable

define void @one_too_far(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %j = add i64 %i, 1
  %ok = icmp ult i64 %j, %n
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %j
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v2 = icmp ne i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   br label %b3
; > b3:
; >   %v3 = phi i64 [ 0, %b1 ], [ %v4, %b4 ]
; >   %v4 = add i64 %v3, 1
; >   %v5 = icmp ult i64 %v4, %v1
; >   br i1 %v5, label %b4, label %b5
; > b4:
; >   %v6 = getelementptr [1 x i8], ptr %v0, i64 %v3
; >   %v7 = getelementptr i8, ptr %v6, i64 1
; >   store i8 7, ptr %v7, align 1
; >   br label %b3
; > b5:
; >   call void @panic()
; >   unreachable
; > b2:
; >   ret void

define void @backwards(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ %n, %entry ], [ %next, %latch ]
  %next = add i64 %i, -1
  %ok = icmp ult i64 %next, %n
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %next
  store i8 7, ptr %a
  %more = icmp ne i64 %next, 0
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v2 = icmp ne i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   br label %b3
; > b3:
; >   %v3 = phi i64 [ %v1, %b1 ], [ %v4, %b3 ]
; >   %v4 = add i64 %v3, -1
; >   %v5 = getelementptr [1 x i8], ptr %v0, i64 %v3
; >   %v6 = getelementptr i8, ptr %v5, i64 -1
; >   store i8 7, ptr %v6, align 1
; >   %v7 = icmp ne i64 %v4, 0
; >   br i1 %v7, label %b3, label %b2
; > b2:
; >   ret void

define void @within_a_longer_array(ptr %p, i64 %n, i64 %length) {
entry:
  %any = icmp ne i64 %n, 0
  %fits = icmp ule i64 %n, %length
  %both = and i1 %any, %fits
  br i1 %both, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %length
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v3 = icmp ne i64 %v1, 0
; >   %v4 = icmp ule i64 %v1, %v2
; >   %v5 = and i1 %v3, %v4
; >   br i1 %v5, label %b1, label %b2
; > b1:
; >   br label %b3
; > b3:
; >   %v6 = phi i64 [ 0, %b1 ], [ %v7, %b3 ]
; >   %v8 = getelementptr [1 x i8], ptr %v0, i64 %v6
; >   store i8 7, ptr %v8, align 1
; >   %v7 = add i64 %v6, 1
; >   %v9 = icmp ult i64 %v7, %v1
; >   br i1 %v9, label %b3, label %b2
; > b2:
; >   ret void

; A negative index counts from the end. The check is decided once the select has gone.
define void @index_from_the_end(ptr %p, i64 %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %negative = icmp slt i64 %i, 0
  %from_end = add i64 %i, %n
  %j = select i1 %negative, i64 %from_end, i64 %i
  %ok = icmp slt i64 %j, %n
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %j
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %fewer = add i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v2 = icmp sgt i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   br label %b3
; > b3:
; >   %v3 = phi i64 [ 0, %b1 ], [ %v4, %b3 ]
; >   %v5 = phi i64 [ %v1, %b1 ], [ %v6, %b3 ]
; >   %v7 = getelementptr [1 x i8], ptr %v0, i64 %v3
; >   store i8 7, ptr %v7, align 1
; >   %v4 = add i64 %v3, 1
; >   %v6 = add i64 %v5, -1
; >   %v8 = icmp sgt i64 %v6, 0
; >   br i1 %v8, label %b3, label %b2
; > b2:
; >   ret void

define void @lower_bound(ptr %p, i64 %n, i64 %first) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %first, %entry ], [ %next, %latch ]
  %ok = icmp sge i64 %i, 1
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 7, ptr %a
  %next = add nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v3 = icmp sgt i64 %v2, 0
; >   br label %b1
; > b1:
; >   %v4 = phi i64 [ %v2, %b0 ], [ %v5, %b2 ]
; >   br i1 %v3, label %b2, label %b3
; > b2:
; >   %v6 = getelementptr [1 x i8], ptr %v0, i64 %v4
; >   store i8 7, ptr %v6, align 1
; >   %v5 = add nsw i64 %v4, 1
; >   %v7 = icmp ne i64 %v5, %v1
; >   br i1 %v7, label %b1, label %b4
; > b4:
; >   ret void
; > b3:
; >   call void @panic()
; >   unreachable

define void @lower_bound_of_a_counter_that_wraps(ptr %p, i64 %n, i64 %first) {
entry:
  br label %loop
loop:
  %i = phi i64 [ %first, %entry ], [ %next, %latch ]
  %ok = icmp sge i64 %i, 1
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v3 = phi i64 [ %v2, %b0 ], [ %v4, %b2 ]
; >   %v5 = icmp sgt i64 %v3, 0
; >   br i1 %v5, label %b2, label %b3
; > b2:
; >   %v6 = getelementptr [1 x i8], ptr %v0, i64 %v3
; >   store i8 7, ptr %v6, align 1
; >   %v4 = add i64 %v3, 1
; >   %v7 = icmp ne i64 %v4, %v1
; >   br i1 %v7, label %b1, label %b4
; > b4:
; >   ret void
; > b3:
; >   call void @panic()
; >   unreachable
