; passes: if-conversion

define i32 @triangle(i1 %c, i32 %x) {
entry:
  br i1 %c, label %return, label %change
change:
  %next = add i32 %x, 1
  br label %return
return:
  %result = phi i32 [ %x, %entry ], [ %next, %change ]
  ret i32 %result
}
; > b0:
; >   %v2 = add i32 %v1, 1
; >   %v3 = select i1 %v0, i32 %v1, i32 %v2
; >   br label %b1
; > b1:
; >   %v4 = phi i32 [ %v3, %b0 ]
; >   ret i32 %v4

define i32 @load_may_trap(i1 %c, ptr %p) {
entry:
  br i1 %c, label %load, label %return
load:
  %loaded = load i32, ptr %p
  br label %return
return:
  %result = phi i32 [ 0, %entry ], [ %loaded, %load ]
  ret i32 %result
}
; > unchanged
