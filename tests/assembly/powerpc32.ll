; What is particular to 32-bit PowerPC.
; flags: -mtriple powerpc-linux-gnu -relocation-model static

target triple = "powerpc-unknown-linux-gnu"

@words = external global [8 x i32]

define i64 @carry(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  ret i64 %sum
}
; > addc 4, *; adde 3, *; blr

define i64 @decrement(i64 %a) {
  %less = add i64 %a, -1
  ret i64 %less
}
; > addic 4, 4, -1; addme 3, 3; blr

define void @order_of_pairs(i64 %a, i64 %b) {
  %is_less = icmp slt i64 %a, %b
  br i1 %is_less, label %call, label %done
call:
  tail call void @far()
  ret void
done:
  ret void
}
; > cmpw 3, 5; bne .+8; cmplw 4, 6; bclr 4, 0; b far

define i32 @field_as_offset(i32 %x) {
  %high = lshr i32 %x, 7
  %field = and i32 %high, 255
  %offset = shl i32 %field, 4
  ret i32 %offset
}
; > rlwinm 3, 3, 29, 20, 27; blr

define i32 @low_half_in_load() {
  %word = load i32, ptr getelementptr (i32, ptr @words, i32 3)
  ret i32 %word
}
; > lis 3, words+12@ha; lwz 3, words+12@l(3); blr

define i32 @select_by_branch(i32 %a, i32 %b, i32 %c) {
  %is_zero = icmp eq i32 %c, 0
  %chosen = select i1 %is_zero, i32 %a, i32 %b
  ret i32 %chosen
}
; > cmpwi 5, 0; bc 12, 2, .+8; mr 3, 4; blr

define i32 @select_by_isel(i32 %a, i32 %b, i32 %c) "target-cpu"="e500mc" {
  %is_zero = icmp eq i32 %c, 0
  %chosen = select i1 %is_zero, i32 %a, i32 %b
  ret i32 %chosen
}
; > cmpwi 5, 0; isel 3, 3, 4, 2; blr

define void @fence_without_lwsync() "target-cpu"="440" {
  fence acquire
  ret void
}
; > sync; blr

define void @variadic_calls(double %x) {
  call void (...) @variadic(double %x)
  call void (...) @variadic()
  ret void
}
; > mflr 0; stw 0, 4(1); stwu 1, -16(1); crset 6; bl variadic; crclr 6; bl variadic
; > lwz 0, 20(1); mtlr 0; addi 1, 1, 16; blr

define i32 @counted_loop_with_update(ptr %start, i32 %count) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %next = getelementptr i32, ptr %at, i32 1
  %word = load i32, ptr %next
  %more = add i32 %sum, %word
  %fewer = add i32 %left, -1
  %is_done = icmp eq i32 %fewer, 0
  br i1 %is_done, label %done, label %loop
done:
  ret i32 %more
}
; > mtctr 4; li 5, 0; lwzu 6, 4(3); add 5, 5, 6; bc 16, 0, *; mr 3, 5; blr

define i32 @reversed_load(ptr %p) {
  %word = load i32, ptr %p
  %swapped = call i32 @llvm.bswap.i32(i32 %word)
  ret i32 %swapped
}
; > lwbrx 3, 0, 3; blr

declare void @far()
declare void @variadic(...)
declare i32 @llvm.bswap.i32(i32)

define i32 @add_high_halfword(i32 %a) {
  %r = add i32 %a, 196608
  ret i32 %r
}
; > addis 3, 3, 3; blr

define i32 @test_field(i32 %a, i32 %b) {
  %field = and i32 %a, 1044480
  %is_clear = icmp eq i32 %field, 0
  br i1 %is_clear, label %clear, label %set
clear:
  ret i32 %b
set:
  ret i32 %a
}
; > rlwinm. 5, 3, 0, 12, 19; bclr 4, 2; mr 3, 4; blr

define i1 @float_condition(double %a, double %b) {
  %r = fcmp olt double %a, %b
  ret i1 %r
}
; > fcmpu 0, 1, 2; li 3, 1; bc 12, 0, .+8; li 3, 0; blr

define double @bits_and_back(double %a) {
  %bits = bitcast double %a to i64
  %pair = insertelement <2 x i64> poison, i64 %bits, i32 1
  %same = extractelement <2 x i64> %pair, i32 1
  %r = bitcast i64 %same to double
  ret double %r
}
; > blr

define i32 @sign_word_of_loaded_double(ptr %p, ptr %q) {
  %x = load double, ptr %p
  %sum = fadd double %x, %x
  %bits = bitcast double %x to i64
  %moved = lshr i64 %bits, 32
  %r = trunc i64 %moved to i32
  store double %sum, ptr %q
  ret i32 %r
}
; > lfd 0, 0(3); fadd 0, 0, 0; lwz 3, 0(3); stfd 0, 0(4); blr
