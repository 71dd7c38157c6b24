; passes: licm

@variable = global i32 0, align 4
declare void @may_not_return() memory(none) nounwind
declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @reads_memory() memory(read) nounwind willreturn
declare i1 @goes_on() memory(inaccessiblemem: readwrite) nounwind willreturn

define void @leaves_two_loops(ptr noalias %to, ptr %from, i32 %n) {
  br label %outer
outer:
  br label %inner
inner:
  %loaded = load i32, ptr %from
  %quotient = udiv i32 %loaded, %n
  %result = call i32 @pure(i32 %quotient)
  store i32 %result, ptr %to
  %again = call i1 @goes_on()
  br i1 %again, label %inner, label %outer.latch
outer.latch:
  %once_more = call i1 @goes_on()
  br i1 %once_more, label %outer, label %exit
exit:
  ret void
}
; > b0:
; >   %v3 = load i32, ptr %v1, align 4
; >   %v4 = udiv i32 %v3, %v2
; >   %v5 = call i32 @pure(i32 %v4)
; >   br label %b1
; > b1:
; >   br label %b2
; > b2:
; >   store i32 %v5, ptr %v0, align 4
; >   %v6 = call i1 @goes_on()
; >   br i1 %v6, label %b2, label %b3
; > b3:
; >   %v7 = call i1 @goes_on()
; >   br i1 %v7, label %b1, label %b4
; > b4:
; >   ret void

define void @gets_a_preheader(ptr %to, i32 %n, i1 %c) {
entry:
  br i1 %c, label %loop, label %other
other:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ %next, %loop ]
  %step = mul i32 %n, %n
  %next = add i32 %i, %step
  store i32 %next, ptr %to
  br label %loop
}
; > b0:
; >   br i1 %v2, label %b1, label %b2
; > b3:
; >   %v3 = phi i32 [ %v4, %b3 ], [ %v5, %b1 ]
; >   %v4 = add i32 %v3, %v6
; >   store i32 %v4, ptr %v0, align 4
; >   br label %b3
; > b2:
; >   br label %b1
; > b1:
; >   %v5 = phi i32 [ 0, %b0 ], [ 1, %b2 ]
; >   %v6 = mul i32 %v1, %v1
; >   br label %b3

define void @may_be_written(ptr %to, ptr %from) {
  br label %loop
loop:
  %loaded = load i32, ptr %from
  %called = call i32 @reads_memory()
  %sum = add i32 %loaded, %called
  store i32 %sum, ptr %to
  br label %loop
}
; > unchanged

define void @may_trap_behind_a_branch(ptr noalias %to, ptr dereferenceable(3) %from, i32 %n, i1 %c) {
  br label %loop
loop:
  br i1 %c, label %guarded, label %latch
guarded:
  %loaded = load i32, ptr %from
  %quotient = udiv i32 1, %n
  %sum = add i32 %loaded, %quotient
  store i32 %sum, ptr %to
  br label %latch
latch:
  br label %loop
}
; > unchanged

define void @may_trap_after_an_exit(ptr noalias %to, ptr %from, i1 %c) {
  br label %loop
loop:
  br i1 %c, label %body, label %exit
body:
  %loaded = load i32, ptr %from
  store i32 %loaded, ptr %to
  br label %loop
exit:
  ret void
}
; > unchanged

define void @may_trap_after_a_call(ptr noalias %to, ptr %from) {
  br label %loop
loop:
  call void @may_not_return()
  %loaded = load i32, ptr %from
  store i32 %loaded, ptr %to
  br label %loop
}
; > unchanged

define void @speculated_load_loses_its_promises(ptr noalias %to, i1 %c) {
  br label %loop
loop:
  br i1 %c, label %body, label %exit
body:
  %loaded = load i32, ptr @variable, align 16, !range !0
  store i32 %loaded, ptr %to
  br label %loop
exit:
  ret void
}
; > b0:
; >   %v2 = load i32, ptr @variable, align 4
; >   br label %b1
; > b1:
; >   br i1 %v1, label %b2, label %b3
; > b2:
; >   store i32 %v2, ptr %v0, align 4
; >   br label %b1
; > b3:
; >   ret void

define void @waits_for_another_thread(ptr %flag, ptr noalias %to) {
  br label %loop
loop:
  %loaded = load i32, ptr @variable
  store i32 %loaded, ptr %to
  %is_set = load atomic i32, ptr %flag acquire, align 4
  br label %loop
}
; > unchanged

!0 = !{i32 0, i32 2}
