; passes: loop-deletion

define i32 @only_counts(i32 %first, i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ %first, %entry ], [ %next, %header ]
  %next = add i32 %i, 1
  %goes_on = icmp slt i32 %next, %n
  br i1 %goes_on, label %header, label %exit
exit:
  ret i32 %next
}
; > b0:
; >   %v2 = sub i32 %v1, %v0
; >   %v3 = add i32 %v2, -2
; >   %v4 = zext i32 %v3 to i64
; >   %v5 = add i32 %v0, 1
; >   %v6 = icmp slt i32 %v5, %v1
; >   %v7 = add i64 %v4, 1
; >   %v8 = select i1 %v6, i64 %v7, i64 0
; >   %v9 = add i32 %v0, 1
; >   %v10 = trunc i64 %v8 to i32
; >   %v11 = add i32 %v9, %v10
; >   br label %b1
; > b1:
; >   ret i32 %v11

define void @may_never_end(i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i32 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %next = add i32 %i, 2
  br label %header
exit:
  ret void
}
; > unchanged

define i32 @has_another_result(i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %header ]
  %square = mul i32 %i, %i
  %next = add i32 %i, 1
  %goes_on = icmp ne i32 %i, %n
  br i1 %goes_on, label %header, label %exit
exit:
  ret i32 %square
}
; > unchanged

define void @has_an_effect(ptr %p, i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i32 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  store i32 %i, ptr %p
  %next = add i32 %i, 1
  br label %header
exit:
  ret void
}
; > unchanged

; The count of a bound that is the greatest number would wrap to zero.
define i64 @inclusive_bound(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw i64 %i, 1
  %more = icmp ule i64 %i, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %i
}
; > b0:
; >   %v1 = icmp ule i64 0, %v0
; >   %v2 = call i64 @llvm.uadd.sat(i64 %v0, i64 1)
; >   %v3 = select i1 %v1, i64 %v2, i64 0
; >   %v4 = add i64 0, %v3
; >   br label %b1
; > b1:
; >   ret i64 %v4
