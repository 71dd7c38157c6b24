; passes: branch-hints

declare i64 @llvm.expect.i64(i64, i64)

define i32 @unlikely(i64 %x) {
entry:
  %expected = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %is_set = icmp ne i64 %expected, 0
  br i1 %is_set, label %rare, label %usual
rare:
  ret i32 1
usual:
  ret i32 2
}
; > b0:
; >   %v1 = call i64 @llvm.expect.i64(i64 %v0, i64 0)
; >   %v2 = icmp ne i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2, !prof !{!"branch_weights", i32 1, i32 2000}
; > b1:
; >   ret i32 1
; > b2:
; >   ret i32 2

define i32 @constant_condition() {
entry:
  br i1 false, label %dead, label %live
dead:
  ret i32 1
live:
  ret i32 2
}
; > b0:
; >   br label %b1
; > b1:
; >   ret i32 2
