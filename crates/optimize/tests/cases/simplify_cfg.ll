; passes: simplify-cfg

declare void @opaque()

define i32 @skips_an_empty_block(i1 %c) {
  br i1 %c, label %empty, label %busy
empty:
  br label %return
busy:
  call void @opaque()
  br label %return
return:
  %result = phi i32 [ 1, %empty ], [ 2, %busy ]
  ret i32 %result
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b2:
; >   call void @opaque()
; >   br label %b1
; > b1:
; >   %v1 = phi i32 [ 1, %b0 ], [ 2, %b2 ]
; >   ret i32 %v1

define i32 @two_edges_would_pass_different_values(i1 %c) {
entry:
  br i1 %c, label %empty, label %return
empty:
  br label %return
return:
  %result = phi i32 [ 1, %empty ], [ 2, %entry ]
  ret i32 %result
}
; > unchanged
