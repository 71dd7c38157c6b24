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

declare void @fail()
declare void @llvm.assume(i1)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
declare i8 @llvm.ucmp.i8.i32(i32, i32)
declare i64 @strlen(ptr)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)

@greeting = constant [6 x i8] c"hello\00"

define i1 @bounds_check_follows_from_two_conditions(i64 %index, i64 %count, i64 %length) {
entry:
  %fits = icmp ule i64 %count, %length
  call void @llvm.assume(i1 %fits)
  %goes_on = icmp ult i64 %index, %count
  br i1 %goes_on, label %body, label %exit
body:
  %is_in_bounds = icmp ult i64 %index, %length
  ret i1 %is_in_bounds
exit:
  %is_not_known = icmp ult i64 %index, %length
  ret i1 %is_not_known
}
; > b0:
; >   %v3 = icmp ule i64 %v1, %v2
; >   call void @llvm.assume(i1 %v3)
; >   %v4 = icmp ult i64 %v0, %v1
; >   br i1 %v4, label %b1, label %b2
; > b1:
; >   ret i1 true
; > b2:
; >   %v5 = icmp ult i64 %v0, %v2
; >   ret i1 %v5

define i32 @switch_loses_the_cases_outside_its_range(i32 %x) {
entry:
  %bit = and i32 %x, 1
  switch i32 %bit, label %other [ i32 0, label %zero
                                  i32 1, label %one
                                  i32 2, label %other ]
zero:
  ret i32 10
one:
  ret i32 11
other:
  ret i32 12
}
; > b0:
; >   %v1 = and i32 %v0, 1
; >   %v2 = icmp eq i32 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   ret i32 10
; > b2:
; >   ret i32 11

define i1 @small_sum_does_not_overflow(i8 %a, i8 %b) {
  %wide.a = zext i8 %a to i32
  %wide.b = zext i8 %b to i32
  %sum = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %wide.a, i32 %wide.b)
  %overflows = extractvalue { i32, i1 } %sum, 1
  ret i1 %overflows
}
; > b0:
; >   ret i1 false

define i1 @three_way_comparison_is_tested(i32 %a, i32 %b) {
  %order = call i8 @llvm.ucmp.i8.i32(i32 %a, i32 %b)
  %is_at_most = icmp slt i8 %order, 1
  ret i1 %is_at_most
}
; > b0:
; >   %v2 = icmp ule i32 %v0, %v1
; >   ret i1 %v2

define i32 @neighbouring_elements_do_not_alias(ptr %array, i32 %i) {
  %next = add nsw i32 %i, 1
  %at.i = getelementptr inbounds i32, ptr %array, i32 %i
  %at.next = getelementptr inbounds i32, ptr %array, i32 %next
  store i32 1, ptr %at.i
  store i32 2, ptr %at.next
  %first = load i32, ptr %at.i
  ret i32 %first
}
; > b0:
; >   %v2 = sext i32 %v1 to i64
; >   %v3 = getelementptr [4 x i8], ptr %v0, i64 %v2
; >   %v4 = getelementptr i8, ptr %v3, i64 4
; >   store i32 1, ptr %v3, align 4
; >   store i32 2, ptr %v4, align 4
; >   ret i32 1

define void @capture_later_in_a_loop_counts(ptr %slot) {
entry:
  %variable = alloca i32
  br label %loop
loop:
  store i32 1, ptr %variable
  call void @fail()
  %value = load i32, ptr %variable
  store ptr %variable, ptr %slot
  %is_done = icmp eq i32 %value, 2
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}
; > unchanged

define i32 @larger_of_two_variables(i32 %a, i32 %b, i1 %c) {
  %first = alloca i32
  %second = alloca i32
  store i32 %a, ptr %first
  store i32 %b, ptr %second
  %chosen = select i1 %c, ptr %first, ptr %second
  %value = load i32, ptr %chosen
  ret i32 %value
}
; > b0:
; >   %v3 = alloca i32, i32 1, align 4
; >   %v4 = alloca i32, i32 1, align 4
; >   store i32 %v0, ptr %v3, align 4
; >   store i32 %v1, ptr %v4, align 4
; >   %v5 = select i1 %v2, i32 %v0, i32 %v1
; >   ret i32 %v5

define i32 @cycle_with_two_entries(i1 %c, ptr %p) {
entry:
  br i1 true, label %second, label %first
first:
  %count = phi i32 [ 0, %entry ], [ %next, %second ]
  br i1 %c, label %second, label %exit
second:
  %seen = phi i32 [ 5, %entry ], [ %count, %first ]
  %next = add i32 %seen, 1
  br label %first
exit:
  ret i32 %count
}
; > b0:
; >   br label %b1
; > b2:
; >   %v2 = phi i32 [ %v3, %b1 ]
; >   br i1 %v0, label %b1, label %b3
; > b1:
; >   %v4 = phi i32 [ 5, %b0 ], [ %v2, %b2 ]
; >   %v3 = add i32 %v4, 1
; >   br label %b2
; > b3:
; >   ret i32 %v2

define i64 @queries_and_library_calls(ptr %from) {
  %buffer = alloca [8 x i8]
  %room = call i64 @llvm.objectsize.i64.p0(ptr %buffer, i1 false, i1 true, i1 false)
  %length = call i64 @strlen(ptr @greeting)
  %fits = call ptr @__memcpy_chk(ptr %buffer, ptr %from, i64 %length, i64 %room)
  %overruns = call ptr @__memcpy_chk(ptr %buffer, ptr %from, i64 9, i64 %room)
  %own = call i64 @strlen(ptr @greeting) nobuiltin
  ret i64 %own
}
; > b0:
; >   %v1 = alloca [8 x i8], i32 1, align 1
; >   call void @llvm.memcpy(ptr %v1, ptr %v0, i64 5, i1 false)
; >   %v2 = call ptr @__memcpy_chk(ptr %v1, ptr %v0, i64 9, i64 8)
; >   %v3 = call i64 @strlen(ptr @greeting) nobuiltin
; >   ret i64 %v3

define i64 @edge_knows_a_select(i1 %c, i64 %x, i64 %y, ptr %p) {
entry:
  %chosen = select i1 %c, i64 %x, i64 %y
  br i1 %c, label %join, label %other
other:
  store i8 0, ptr %p
  br label %join
join:
  %r = phi i64 [ %chosen, %entry ], [ 0, %other ]
  ret i64 %r
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b2:
; >   store i8 0, ptr %v3, align 1
; >   br label %b1
; > b1:
; >   %v4 = phi i64 [ %v1, %b0 ], [ 0, %b2 ]
; >   ret i64 %v4

define float @load_of_one_of_three(i1 %c, i1 %d, ptr %p) {
  %low = alloca float
  %high = alloca float
  store float 0.0, ptr %low
  store float 1.0, ptr %high
  %x = load float, ptr %p
  %first = select i1 %c, ptr %low, ptr %p
  %second = select i1 %d, ptr %high, ptr %first
  %value = load float, ptr %second
  ret float %value
}
; > b0:
; >   %v3 = alloca float, i32 1, align 4
; >   %v4 = alloca float, i32 1, align 4
; >   store float 0x0000000000000000, ptr %v3, align 4
; >   store float 0x3FF0000000000000, ptr %v4, align 4
; >   %v5 = load float, ptr %v2, align 4
; >   %v6 = select i1 %v0, float 0x0000000000000000, float %v5
; >   %v7 = select i1 %v1, float 0x3FF0000000000000, float %v6
; >   ret float %v7

define i1 @test_of_a_minimum_stays(i32 %x) {
  %less = icmp slt i32 %x, 100
  %least = select i1 %less, i32 %x, i32 100
  %above = icmp sgt i32 %least, -100
  ret i1 %above
}
; > unchanged

define i32 @overflow_is_not_asked_for(i32 %x, i32 %y) {
  %both = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %x, i32 %y)
  %sum = extractvalue { i32, i1 } %both, 0
  ret i32 %sum
}
; > b0:
; >   %v2 = add i32 %v0, %v1
; >   ret i32 %v2

declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)

define i1 @compared_with_undefined(i32 %x) {
  %differs = icmp ne i32 %x, undef
  ret i1 %differs
}
; > b0:
; >   ret i1 false
