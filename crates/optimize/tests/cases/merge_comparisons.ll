; passes: merge-comparisons

define i32 @two_bounds(i32 %c) {
entry:
  %is_below = icmp slt i32 %c, 48
  br i1 %is_below, label %other, label %second
second:
  %is_digit = icmp sle i32 %c, 57
  br i1 %is_digit, label %digit, label %other
digit:
  ret i32 1
other:
  ret i32 0
}
; > b0:
; >   %v1 = icmp slt i32 %v0, 48
; >   %v2 = add i32 %v0, -48
; >   %v3 = icmp ule i32 %v2, 9
; >   br i1 %v3, label %b1, label %b2
; > b2:
; >   ret i32 0
; > b1:
; >   ret i32 1

define i32 @bounds_that_fail_differently(i32 %c) {
entry:
  %is_below = icmp slt i32 %c, 48
  br i1 %is_below, label %other, label %second
second:
  %is_digit = icmp sle i32 %c, 57
  br i1 %is_digit, label %digit, label %other
digit:
  ret i32 0
other:
  %side = phi i32 [ -1, %entry ], [ 1, %second ]
  ret i32 %side
}
; > unchanged

define i32 @three_equalities(i8 %c) {
entry:
  %is_blank = icmp eq i8 %c, 32
  br i1 %is_blank, label %space, label %second
second:
  %is_no_tab = icmp ne i8 %c, 9
  br i1 %is_no_tab, label %third, label %space
third:
  %is_line_end = icmp eq i8 %c, 10
  br i1 %is_line_end, label %space, label %other
space:
  ret i32 1
other:
  ret i32 0
}
; > b0:
; >   %v1 = icmp eq i8 %v0, 32
; >   switch i8 %v0, label %b1 [ i8 32, label %b2  i8 9, label %b2  i8 10, label %b2 ]
; > b2:
; >   ret i32 1
; > b1:
; >   ret i32 0
