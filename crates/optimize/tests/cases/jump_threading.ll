; passes: jump-threading, simplify

declare i32 @make()
declare void @use(i32)

define void @flag_is_tested_again(i1 %c) {
entry:
  br i1 %c, label %some, label %join
some:
  %made = call i32 @make()
  br label %join
join:
  %is_some = phi i1 [ true, %some ], [ false, %entry ]
  %value = phi i32 [ %made, %some ], [ undef, %entry ]
  br i1 %is_some, label %then, label %return
then:
  call void @use(i32 %value)
  br label %return
return:
  ret void
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b1:
; >   %v1 = call i32 @make()
; >   call void @use(i32 %v1)
; >   br label %b3
; > b2:
; >   br label %b3
; > b3:
; >   ret void

define void @never_through_a_loop_header() {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %is_done = icmp eq i32 %i, 7
  br i1 %is_done, label %exit, label %body
body:
  %next = call i32 @make()
  br label %header
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v0 = phi i32 [ 0, %b0 ], [ %v1, %b2 ]
; >   %v2 = icmp eq i32 %v0, 7
; >   br i1 %v2, label %b3, label %b2
; > b3:
; >   ret void
; > b2:
; >   %v1 = call i32 @make()
; >   br label %b1

define i32 @comparison_is_branched_on_at_once(i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %c, label %left, label %right
left:
  %x.is_zero = icmp eq i32 %x, 0
  br label %join
right:
  %y.is_zero = icmp eq i32 %y, 0
  br label %join
join:
  %is_zero = phi i1 [ %x.is_zero, %left ], [ %y.is_zero, %right ]
  br i1 %is_zero, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b1:
; >   %v3 = icmp eq i32 %v1, 0
; >   br i1 %v3, label %b3, label %b4
; > b2:
; >   %v4 = icmp eq i32 %v2, 0
; >   br i1 %v4, label %b3, label %b4
; > b3:
; >   ret i32 1
; > b4:
; >   ret i32 0
