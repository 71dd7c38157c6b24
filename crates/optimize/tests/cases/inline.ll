; passes: inline

declare void @may_throw()
declare i32 @personality(...)

define internal i32 @maximum(i32 %a, i32 %b) {
  %is_less = icmp slt i32 %a, %b
  br i1 %is_less, label %second, label %first
first:
  ret i32 %a
second:
  ret i32 %b
}
; > removed

define i32 @small_callee_folds() {
  %result = call i32 @maximum(i32 1, i32 2)
  ret i32 %result
}
; > b0:
; >   ret i32 2

define i32 @stays_out_of_line() noinline { ret i32 1 }
; > unchanged

define weak i32 @replaceable() { ret i32 2 }
; > unchanged

define i32 @needs_avx() "target-features"="+avx" { ret i32 3 }
; > unchanged

define void @calls_that_must_stay(ptr %p) {
  %a = call i32 @stays_out_of_line()
  store volatile i32 %a, ptr %p
  %b = call i32 @replaceable()
  store volatile i32 %b, ptr %p
  %c = call i32 @needs_avx()
  store volatile i32 %c, ptr %p
  ret void
}
; > b0:
; >   %v1 = call i32 @stays_out_of_line() nounwind willreturn memory(none)
; >   store volatile i32 %v1, ptr %v0, align 4
; >   %v2 = call i32 @replaceable()
; >   store volatile i32 %v2, ptr %v0, align 4
; >   %v3 = call i32 @needs_avx() nounwind willreturn memory(none)
; >   store volatile i32 %v3, ptr %v0, align 4
; >   ret void

define internal void @changes_its_copy(ptr byval(i32) %copy) {
  store volatile i32 1, ptr %copy
  ret void
}
; > removed

define void @argument_is_copied(ptr %p) {
  call void @changes_its_copy(ptr byval(i32) %p)
  ret void
}
; > b0:
; >   %v1 = alloca i32, i32 1, align 4
; >   call void @llvm.lifetime.start(ptr %v1)
; >   call void @llvm.memcpy(ptr %v1, ptr %v0, i64 4, i1 false)
; >   store volatile i32 1, ptr %v1, align 4
; >   call void @llvm.lifetime.end(ptr %v1)
; >   ret void

define internal void @passes_an_exception_on() {
  call void @may_throw()
  ret void
}
; > removed

define i32 @call_becomes_an_invoke() personality ptr @personality {
  invoke void @passes_an_exception_on() to label %return unwind label %pad
return:
  ret i32 0
pad:
  landingpad { ptr, i32 } catch ptr null
  ret i32 1
}
; > b0:
; >   invoke void @may_throw() to label %b1 unwind label %b2
; > b1:
; >   ret i32 0
; > b2:
; >   %v0 = landingpad { ptr, i32 } catch ptr null
; >   ret i32 1

define i32 @only_reads(ptr %p) noinline {
  %result = load i32, ptr %p
  ret i32 %result
}
; > unchanged

define void @writes(ptr %p) noinline {
  store i32 0, ptr %p
  ret void
}
; > unchanged

define i32 @sees_what_its_callees_do(ptr %p) {
  store i32 1, ptr %p
  %read = call i32 @only_reads(ptr %p)
  %still_one = load i32, ptr %p
  call void @writes(ptr %p)
  %changed = load i32, ptr %p
  %sum = add i32 %read, %still_one
  %result = xor i32 %sum, %changed
  ret i32 %result
}
; > b0:
; >   store i32 1, ptr %v0, align 4
; >   %v1 = call i32 @only_reads(ptr %v0) nounwind willreturn memory(argmem: read)
; >   call void @writes(ptr %v0) nounwind willreturn memory(argmem: write)
; >   %v2 = load i32, ptr %v0, align 4
; >   %v3 = add i32 %v1, 1
; >   %v4 = xor i32 %v3, %v2
; >   ret i32 %v4

declare void @clean_up() nounwind
declare void @keep(ptr)
@first_type = external constant ptr
@second_type = external constant ptr

define internal void @catches_one_type() personality ptr @personality {
entry:
  invoke void @may_throw() to label %return unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr @first_type
  call void @clean_up()
  resume { ptr, i32 } %exception
return:
  ret void
}
; > removed

define i32 @resume_goes_to_the_outer_pad() personality ptr @personality {
entry:
  invoke void @catches_one_type() to label %return unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr @second_type
  %selector = extractvalue { ptr, i32 } %exception, 1
  ret i32 %selector
return:
  ret i32 0
}
; > b0:
; >   invoke void @may_throw() to label %b1 unwind label %b2
; > b1:
; >   br label %b3
; > b2:
; >   %v0 = landingpad { ptr, i32 } catch ptr @first_type catch ptr @second_type
; >   call void @clean_up()
; >   br label %b4
; > b3:
; >   ret i32 0
; > b4:
; >   %v1 = extractvalue { ptr, i32 } %v0, 1
; >   ret i32 %v1

define internal void @has_variables(i64 %size) alwaysinline {
  %fixed = alloca i32
  %dynamic = alloca i8, i64 %size
  tail call void @clean_up()
  call void @keep(ptr %fixed)
  call void @keep(ptr %dynamic)
  ret void
}
; > removed

define void @allocas_do_not_pile_up_in_a_loop(i64 %size) {
entry:
  br label %loop
loop:
  call void @has_variables(i64 %size)
  br label %loop
}
; > b0:
; >   %v1 = alloca i32, i32 1, align 4
; >   br label %b1
; > b1:
; >   %v2 = call ptr @llvm.stacksave()
; >   call void @llvm.lifetime.start(ptr %v1)
; >   %v3 = alloca i8, i64 %v0, align 1
; >   call void @clean_up()
; >   call void @keep(ptr %v1)
; >   call void @keep(ptr %v3)
; >   call void @llvm.lifetime.end(ptr %v1)
; >   call void @llvm.stackrestore(ptr %v2)
; >   br label %b1

define internal i32 @applies(ptr %function, i32 %x) {
  %result = call i32 %function(i32 %x)
  ret i32 %result
}
; > removed

define dso_local i32 @increments(i32 %x) {
  %result = add i32 %x, 1
  ret i32 %result
}
; > unchanged

@other_name = dso_local alias i32 (i32), ptr @increments

define i32 @call_becomes_direct() {
  %once = call i32 @applies(ptr @increments, i32 1)
  %twice = call i32 @other_name(i32 %once)
  ret i32 %twice
}
; > b0:
; >   ret i32 3

define void @is_protected() sspstrong {
  %buffer = alloca [16 x i8]
  call void @keep(ptr %buffer)
  ret void
}
; > unchanged

define void @would_lose_the_protector() {
  call void @is_protected()
  ret void
}
; > unchanged

define i32 @is_not_optimized(i64 %size) noinline optnone {
  %sum = add i32 1, 2
  %result = call i32 @increments(i32 %sum)
  %forced = call i32 @increments(i32 %result) alwaysinline
  ret i32 %forced
}
; > b0:
; >   %v1 = add i32 1, 2
; >   %v2 = call i32 @increments(i32 %v1) nounwind willreturn memory(none)
; >   %v3 = add i32 %v2, 1
; >   ret i32 %v3
