; passes: loop-rotation

declare void @use(i32)
declare i1 @only_once() noduplicate

define i32 @while_loop(i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %twice = add i32 %i, %i
  %goes_on = icmp slt i32 %twice, %n
  br i1 %goes_on, label %body, label %exit
body:
  call void @use(i32 %twice)
  %next = add i32 %i, 1
  br label %header
exit:
  ret i32 %i
}
; > b0:
; >   br label %b1
; > b2:
; >   %v1 = add i32 %v2, %v2
; >   %v3 = icmp slt i32 %v1, %v0
; >   br i1 %v3, label %b3, label %b4
; > b3:
; >   %v4 = phi i32 [ %v2, %b2 ], [ 0, %b1 ]
; >   %v5 = phi i32 [ %v1, %b2 ], [ %v6, %b1 ]
; >   call void @use(i32 %v5)
; >   %v2 = add i32 %v4, 1
; >   br label %b2
; > b4:
; >   %v7 = phi i32 [ %v2, %b2 ], [ 0, %b1 ]
; >   ret i32 %v7
; > b1:
; >   %v6 = add i32 0, 0
; >   %v8 = icmp slt i32 %v6, %v0
; >   br i1 %v8, label %b3, label %b4

define void @inner_loop_follows_the_header(i1 %outer_goes_on, i1 %inner_goes_on) {
  br label %outer
outer:
  br i1 %outer_goes_on, label %inner, label %exit
inner:
  br i1 %inner_goes_on, label %body, label %outer.latch
body:
  call void @use(i32 0)
  br label %inner
outer.latch:
  br label %outer
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b2:
; >   br i1 %v0, label %b3, label %b4
; > b5:
; >   br i1 %v1, label %b6, label %b7
; > b4:
; >   ret void
; > b6:
; >   call void @use(i32 0)
; >   br label %b5
; > b7:
; >   br label %b2
; > b3:
; >   br label %b8
; > b8:
; >   br i1 %v1, label %b6, label %b7
; > b1:
; >   br i1 %v0, label %b3, label %b4

define void @already_tests_at_the_bottom(i1 %a, i1 %b) {
  br label %header
header:
  br i1 %a, label %latch, label %exit
latch:
  br i1 %b, label %header, label %exit
exit:
  ret void
}
; > unchanged

define void @header_cannot_be_copied() {
  br label %header
header:
  %goes_on = call i1 @only_once()
  br i1 %goes_on, label %body, label %exit
body:
  br label %header
exit:
  ret void
}
; > unchanged

define void @smallest_code(i1 %goes_on) minsize {
  br label %header
header:
  br i1 %goes_on, label %body, label %exit
body:
  br label %header
exit:
  ret void
}
; > unchanged
