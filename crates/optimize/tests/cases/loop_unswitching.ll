; passes: loop-unswitching

declare void @effect()

define i64 @two_versions(ptr %p, i64 %n, i1 %flag) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a = getelementptr i8, ptr %p, i64 %i
  br i1 %flag, label %then, label %latch
then:
  store i8 7, ptr %a
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %next
}
; > b0:
; >   br i1 %v2, label %b1, label %b2
; > b3:
; >   %v3 = phi i64 [ %v4, %b4 ], [ 0, %b1 ]
; >   %v5 = getelementptr [1 x i8], ptr %v0, i64 %v3
; >   br label %b5
; > b4:
; >   %v4 = add i64 %v3, 1
; >   %v6 = icmp ult i64 %v4, %v1
; >   br i1 %v6, label %b3, label %b6
; > b5:
; >   store i8 7, ptr %v5, align 1
; >   br label %b4
; > b6:
; >   %v7 = phi i64 [ %v4, %b4 ], [ %v8, %b7 ]
; >   ret i64 %v7
; > b8:
; >   %v9 = phi i64 [ %v8, %b7 ], [ 0, %b2 ]
; >   %v10 = getelementptr [1 x i8], ptr %v0, i64 %v9
; >   br label %b7
; > b7:
; >   %v8 = add i64 %v9, 1
; >   %v11 = icmp ult i64 %v8, %v1
; >   br i1 %v11, label %b8, label %b6
; > b2:
; >   br label %b8
; > b1:
; >   br label %b3

; The call may not return, so the loop need not branch on `flag`, which may then be poison.
define void @may_be_poison(ptr %p, i64 %n, i1 %flag) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @effect()
  %a = getelementptr i8, ptr %p, i64 %i
  br i1 %flag, label %then, label %latch
then:
  store i8 7, ptr %a
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v3 = freeze i1 %v2
; >   br i1 %v3, label %b1, label %b2
; > b3:
; >   %v4 = phi i64 [ %v5, %b4 ], [ 0, %b1 ]
; >   call void @effect()
; >   %v6 = getelementptr [1 x i8], ptr %v0, i64 %v4
; >   br label %b5
; > b4:
; >   %v5 = add i64 %v4, 1
; >   %v7 = icmp ult i64 %v5, %v1
; >   br i1 %v7, label %b3, label %b6
; > b5:
; >   store i8 7, ptr %v6, align 1
; >   br label %b4
; > b6:
; >   ret void
; > b7:
; >   %v8 = phi i64 [ %v9, %b8 ], [ 0, %b2 ]
; >   call void @effect()
; >   %v10 = getelementptr [1 x i8], ptr %v0, i64 %v8
; >   br label %b8
; > b8:
; >   %v9 = add i64 %v8, 1
; >   %v11 = icmp ult i64 %v9, %v1
; >   br i1 %v11, label %b7, label %b6
; > b2:
; >   br label %b7
; > b1:
; >   br label %b3

define void @leaves_at_once(ptr %p, i64 %n, i1 %flag) optsize {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %flag, label %exit, label %latch
latch:
  call void @effect()
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   br i1 %v2, label %b1, label %b2
; > b3:
; >   %v3 = phi i64 [ %v4, %b4 ], [ 0, %b2 ]
; >   br label %b4
; > b4:
; >   call void @effect()
; >   %v4 = add i64 %v3, 1
; >   %v5 = icmp ult i64 %v4, %v1
; >   br i1 %v5, label %b3, label %b5
; > b5:
; >   ret void
; > b1:
; >   %v6 = phi i64 [ 0, %b0 ]
; >   br label %b5
; > b2:
; >   br label %b3

define void @prefers_size(ptr %p, i64 %n, i1 %flag) optsize {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a = getelementptr i8, ptr %p, i64 %i
  br i1 %flag, label %then, label %latch
then:
  store i8 7, ptr %a
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @rarely_run(ptr %p, i64 %n, i1 %flag, i1 %rare) {
entry:
  br i1 %rare, label %before, label %exit, !prof !{!"branch_weights", i32 1, i32 2000}
before:
  br label %loop
loop:
  %i = phi i64 [ 0, %before ], [ %next, %latch ]
  %a = getelementptr i8, ptr %p, i64 %i
  br i1 %flag, label %then, label %latch
then:
  store i8 7, ptr %a
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @too_large(ptr %p, i64 %n, i1 %flag) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @effect()
  call void @effect()
  call void @effect()
  call void @effect()
  call void @effect()
  call void @effect()
  call void @effect()
  %a = getelementptr i8, ptr %p, i64 %i
  br i1 %flag, label %then, label %latch
then:
  store i8 7, ptr %a
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @varies(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %flag = trunc i64 %i to i1
  %a = getelementptr i8, ptr %p, i64 %i
  br i1 %flag, label %then, label %latch
then:
  store i8 7, ptr %a
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged
