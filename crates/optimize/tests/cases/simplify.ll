; passes: simplify

@table = constant [2 x i16] [i16 1, i16 2]
@replaceable = weak constant i16 3
declare void @opaque()
declare void @use(i32)

define i32 @folds_constants_and_branches(i32 %x) {
entry:
  %two = load i16, ptr getelementptr (i16, ptr @table, i64 1)
  %is_two = icmp eq i16 %two, 2
  br i1 %is_two, label %return, label %never
never:
  call void @opaque()
  br label %return
return:
  %factor = phi i32 [ 1, %entry ], [ 0, %never ]
  %result = mul i32 %x, %factor
  ret i32 %result
}
; > b0:
; >   ret i32 %v0

define i16 @constant_may_be_replaced() {
  %result = load i16, ptr @replaceable
  ret i16 %result
}
; > unchanged

define i32 @shared_instruction_loses_its_flag(i32 %x, i32 %y, ptr %p) {
  %flagged = add nsw i32 %x, %y
  store i32 %flagged, ptr %p
  %plain = add i32 %x, %y
  ret i32 %plain
}
; > b0:
; >   %v3 = add i32 %v0, %v1
; >   store i32 %v3, ptr %v2, align 4
; >   ret i32 %v3

define i1 @learns_from_a_branch(i32 %i) {
  %is_small = icmp ult i32 %i, 8
  br i1 %is_small, label %small, label %large
small:
  %is_in_bounds = icmp ult i32 %i, 8
  call void @use(i32 %i)
  %is_below_nine = icmp slt i32 %i, 9
  %both = and i1 %is_in_bounds, %is_below_nine
  ret i1 %both
large:
  %is_above_eight = icmp ugt i32 %i, 8
  ret i1 %is_above_eight
}
; > b0:
; >   %v1 = icmp ult i32 %v0, 8
; >   br i1 %v1, label %b1, label %b2
; > b1:
; >   call void @use(i32 %v0)
; >   ret i1 true
; > b2:
; >   %v2 = icmp ugt i32 %v0, 8
; >   ret i1 %v2

define i32 @forwards_stores_on_both_paths(ptr %p, ptr noalias %q, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %change, label %return
change:
  store i32 2, ptr %p
  br label %return
return:
  store i32 3, ptr %q
  %result = load i32, ptr %p
  ret i32 %result
}
; > b0:
; >   store i32 1, ptr %v0, align 4
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   store i32 2, ptr %v0, align 4
; >   br label %b2
; > b2:
; >   %v3 = phi i32 [ 1, %b0 ], [ 2, %b1 ]
; >   store i32 3, ptr %v1, align 4
; >   ret i32 %v3

define i32 @store_may_alias(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %result = load i32, ptr %p
  ret i32 %result
}
; > unchanged

define i32 @call_may_write(ptr %p) {
  store i32 1, ptr %p
  call void @opaque()
  %result = load i32, ptr %p
  ret i32 %result
}
; > unchanged
