; passes: scalar-promotion

declare i1 @goes_on() memory(inaccessiblemem: readwrite) nounwind willreturn
declare void @may_throw() memory(none)

define void @sum_in_two_loops(ptr noalias %sum, ptr %from) {
  br label %outer
outer:
  br label %inner
inner:
  %term = load i32, ptr %from
  %old = load i32, ptr %sum
  %new = add i32 %old, %term
  store i32 %new, ptr %sum
  %again = call i1 @goes_on()
  br i1 %again, label %inner, label %outer.latch
outer.latch:
  %once_more = call i1 @goes_on()
  br i1 %once_more, label %outer, label %exit
exit:
  ret void
}
; > b0:
; >   %v2 = load i32, ptr %v0, align 4
; >   br label %b1
; > b1:
; >   %v3 = phi i32 [ %v2, %b0 ], [ %v4, %b2 ]
; >   br label %b3
; > b3:
; >   %v5 = phi i32 [ %v3, %b1 ], [ %v4, %b3 ]
; >   %v6 = load i32, ptr %v1, align 4
; >   %v4 = add i32 %v5, %v6
; >   %v7 = call i1 @goes_on()
; >   br i1 %v7, label %b3, label %b2
; > b2:
; >   %v8 = call i1 @goes_on()
; >   br i1 %v8, label %b1, label %b4
; > b5:
; >   ret void
; > b4:
; >   store i32 %v4, ptr %v0, align 4
; >   br label %b5

define void @may_be_read_by_another_name(ptr %sum, ptr %from, i1 %again) {
  br label %loop
loop:
  %term = load i32, ptr %from
  store i32 %term, ptr %sum
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @may_not_be_stored_to(ptr noalias dereferenceable(4) %to, i1 %c, i1 %again) {
  br label %loop
loop:
  br i1 %c, label %write, label %latch
write:
  store i32 1, ptr %to
  br label %latch
latch:
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @a_handler_would_see_an_old_value(ptr noalias %to, i1 %again) {
  br label %loop
loop:
  store i32 1, ptr %to
  call void @may_throw()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @address_changes(ptr %first, i1 %again) {
entry:
  br label %loop
loop:
  %to = phi ptr [ %first, %entry ], [ %next, %loop ]
  store i32 1, ptr %to
  %next = getelementptr i32, ptr %to, i64 1
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
; > unchanged

define void @keeps_a_store_that_may_not_run(ptr noalias align 8 dereferenceable(8) %sum, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %length
  br i1 %ok, label %latch, label %exit
latch:
  %old = load i64, ptr %sum
  %new = add i64 %old, %i
  store i64 %new, ptr %sum
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}
; > b0:
; >   %v2 = load i64, ptr %v0, align 8
; >   br label %b1
; > b1:
; >   %v3 = phi i64 [ 0, %b0 ], [ %v4, %b2 ]
; >   %v5 = phi i64 [ %v2, %b0 ], [ %v6, %b2 ]
; >   %v7 = icmp ult i64 %v3, %v1
; >   br i1 %v7, label %b2, label %b3
; > b2:
; >   %v6 = add i64 %v5, %v3
; >   store i64 %v6, ptr %v0, align 8
; >   %v4 = add i64 %v3, 1
; >   br label %b1
; > b3:
; >   ret void

define void @may_not_be_there(ptr noalias %sum, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %length
  br i1 %ok, label %latch, label %exit
latch:
  %old = load i64, ptr %sum
  %new = add i64 %old, %i
  store i64 %new, ptr %sum
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}
; > unchanged
