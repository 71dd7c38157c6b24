; passes: induction-variables, simplify

define void @signed(ptr %p, i32 %first, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 %i, ptr %a
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v3 = sext i32 %v1 to i64
; >   %v4 = sext i32 %v2 to i64
; >   br label %b1
; > b1:
; >   %v5 = phi i64 [ %v3, %b0 ], [ %v6, %b1 ]
; >   %v7 = trunc nsw i64 %v5 to i32
; >   %v8 = getelementptr [4 x i8], ptr %v0, i64 %v5
; >   store i32 %v7, ptr %v8, align 4
; >   %v6 = add nsw i64 %v5, 1
; >   %v9 = icmp slt i64 %v6, %v4
; >   br i1 %v9, label %b1, label %b2
; > b2:
; >   ret void

define void @offset_and_scaled(ptr %p, i32 %first, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %twice = shl nsw i32 %i, 1
  %j = add nsw i32 %twice, %first
  %wide = sext i32 %j to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 %i, ptr %a
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v3 = sext i32 %v1 to i64
; >   %v4 = sext i32 %v2 to i64
; >   br label %b1
; > b1:
; >   %v5 = phi i64 [ 0, %b0 ], [ %v6, %b1 ]
; >   %v7 = trunc nsw i64 %v5 to i32
; >   %v8 = shl i64 %v5, 1
; >   %v9 = add i64 %v8, %v3
; >   %v10 = getelementptr [4 x i8], ptr %v0, i64 %v9
; >   store i32 %v7, ptr %v10, align 4
; >   %v6 = add nsw i64 %v5, 1
; >   %v11 = icmp slt i64 %v6, %v4
; >   br i1 %v11, label %b1, label %b2
; > b2:
; >   ret void

; It has no flags, but stops at a bound that it starts below.
define void @unsigned(ptr %p, i32 %first, i32 %n) {
entry:
  %any = icmp ult i32 %first, %n
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 %i, ptr %a
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v3 = icmp ult i32 %v1, %v2
; >   br i1 %v3, label %b1, label %b2
; > b1:
; >   %v4 = zext i32 %v1 to i64
; >   %v5 = zext i32 %v2 to i64
; >   br label %b3
; > b3:
; >   %v6 = phi i64 [ %v4, %b1 ], [ %v7, %b3 ]
; >   %v8 = trunc nuw i64 %v6 to i32
; >   %v9 = getelementptr [4 x i8], ptr %v0, i64 %v6
; >   store i32 %v8, ptr %v9, align 4
; >   %v7 = add nsw i64 %v6, 1
; >   %v10 = icmp ult i64 %v7, %v5
; >   br i1 %v10, label %b3, label %b2
; > b2:
; >   ret void

define void @may_start_past_its_bound(ptr %p, i32 %first, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %first, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 %i, ptr %a
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @may_step_over_its_bound(ptr %p, i32 %first, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 %i, ptr %a
  %next = add i32 %i, 2
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @index_wraps(ptr %p, i32 %first, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %j = add i32 %i, %first
  %wide = zext i32 %j to i64
  %a = getelementptr i32, ptr %p, i64 %wide
  store i32 %i, ptr %a
  %next = add nuw i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @merges_counters(ptr %p, i64 %n, i64 %m) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = phi i64 [ 5, %entry ], [ %j_next, %loop ]
  %a = getelementptr i64, ptr %p, i64 %j
  store i64 %i, ptr %a
  %j_next = add nsw i64 %j, 1
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v3 = phi i64 [ 0, %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [8 x i8], ptr %v0, i64 %v3
; >   %v6 = getelementptr i8, ptr %v5, i64 40
; >   store i64 %v3, ptr %v6, align 8
; >   %v4 = add i64 %v3, 1
; >   %v7 = icmp ult i64 %v4, %v1
; >   br i1 %v7, label %b1, label %b2
; > b2:
; >   ret void

define void @distance_is_no_constant(ptr %p, i64 %n, i64 %m) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = phi i64 [ %m, %entry ], [ %j_next, %loop ]
  %a = getelementptr i64, ptr %p, i64 %j
  store i64 %i, ptr %a
  %j_next = add i64 %j, 1
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged

; Nothing uses `i` after it has overflowed, so `j` must not be computed from it.
define void @other_counter_may_be_poison(ptr %p, i8 %first) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %j = phi i8 [ 1, %entry ], [ %j_next, %loop ]
  %early = load volatile i1, ptr %p
  %chosen = select i1 %early, i8 %i, i8 %j
  store volatile i8 %chosen, ptr %p
  %next = add nsw i8 %i, 1
  %j_next = add nuw i8 %j, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > unchanged
