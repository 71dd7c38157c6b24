; passes: all

define i1 @assumption_goes_and_bounds_merge(i32 %c, i1 %promise) {
  call void @llvm.assume(i1 %promise)
  %is_below = icmp slt i32 %c, -5
  %is_above = icmp sgt i32 %c, 5
  %is_outside = select i1 %is_below, i1 true, i1 %is_above
  ret i1 %is_outside
}
; > b0:
; >   %v2 = add i32 %v0, 5
; >   %v3 = icmp ugt i32 %v2, 10
; >   ret i1 %v3

define internal i1 @asks(i32 %x) {
  %is_constant = call i1 @llvm.is.constant.i32(i32 %x)
  ret i1 %is_constant
}
; > removed

define i1 @query_waits_for_inlining() {
  %answer = call i1 @asks(i32 7)
  ret i1 %answer
}
; > b0:
; >   ret i1 true

define i1 @query_is_answered_in_the_end(i32 %x) {
  %answer = call i1 @asks(i32 %x)
  ret i1 %answer
}
; > b0:
; >   ret i1 false

declare void @llvm.assume(i1)
declare i1 @llvm.is.constant.i32(i32)
