; passes: store-forwarding

define void @forwards(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i64 %i
  %before = getelementptr i32, ptr %a, i64 -1
  br label %latch
latch:
  %x = load i32, ptr %before
  %y = mul i32 %x, 3
  store i32 %y, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v2 = load i32, ptr %v0, align 4
; >   br label %b1
; > b1:
; >   %v3 = phi i64 [ 1, %b0 ], [ %v4, %b2 ]
; >   %v5 = phi i32 [ %v2, %b0 ], [ %v6, %b2 ]
; >   %v7 = getelementptr [4 x i8], ptr %v0, i64 %v3
; >   %v8 = getelementptr i8, ptr %v7, i64 -4
; >   br label %b2
; > b2:
; >   %v6 = mul i32 %v5, 3
; >   store i32 %v6, ptr %v7, align 4
; >   %v4 = add i64 %v3, 1
; >   %v9 = icmp ult i64 %v4, %v1
; >   br i1 %v9, label %b1, label %b3
; > b3:
; >   ret void

define void @two_iterations_back(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i64 %i
  %before = getelementptr i32, ptr %a, i64 -2
  br label %latch
latch:
  %x = load i32, ptr %before
  %y = mul i32 %x, 3
  store i32 %y, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @stores_overlap(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i64 %i
  %before = getelementptr i32, ptr %a, i64 -1
  br label %latch
latch:
  %x = load i64, ptr %before
  %y = mul i64 %x, 3
  store i64 %y, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @may_be_overwritten(ptr %p, i64 %n, ptr %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i64 %i
  %before = getelementptr i32, ptr %a, i64 -1
  br label %latch
latch:
  %x = load i32, ptr %before
  %y = mul i32 %x, 3
  store i32 %y, ptr %a
  store i32 0, ptr %q
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @is_partly_overwritten(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i64 %i
  %before = getelementptr i32, ptr %a, i64 -1
  br label %latch
latch:
  %x = load i32, ptr %before
  %y = mul i32 %x, 3
  store i32 %y, ptr %a
  store i8 0, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @may_not_be_loaded(ptr %p, i64 %n, i1 %skips) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %a = getelementptr i32, ptr %p, i64 %i
  %before = getelementptr i32, ptr %a, i64 -1
  br i1 %skips, label %exit, label %latch
latch:
  %x = load i32, ptr %before
  %y = mul i32 %x, 3
  store i32 %y, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged
