; Stores merge and die, and loads are forwarded and joined, unless they are volatile.

define void @constants_merge(ptr %p) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  store i8 1, ptr %p
  store i8 2, ptr %p1
  store i16 3, ptr %p2
  ret void
}
; > movl $197121, (%rdi); retq

define void @volatile_stores_stay(ptr %p) {
  %p1 = getelementptr i8, ptr %p, i64 1
  store volatile i8 1, ptr %p
  store volatile i8 1, ptr %p
  store volatile i8 2, ptr %p1
  ret void
}
; > movb $1, (%rdi); movb $1, (%rdi); movb $2, 1(%rdi); retq

define i8 @forwarded_past_another_store(ptr %p, i32 %x) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p8 = getelementptr i8, ptr %p, i64 8
  store i32 0, ptr %p
  store i32 %x, ptr %p
  store i32 7, ptr %p8
  %v = load i8, ptr %p1
  ret i8 %v
}
; > movl %esi, %eax; movl %eax, (%rdi); movl $7, 8(%rdi); shrl $8, %eax; retq

define i32 @bytes_join_in_reverse(ptr %p) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %a = load i8, ptr %p3
  %b = load i8, ptr %p2
  %c = load i8, ptr %p1
  %d = load i8, ptr %p
  %wa = zext i8 %a to i32
  %wb = zext i8 %b to i32
  %wc = zext i8 %c to i32
  %wd = zext i8 %d to i32
  %sb = shl i32 %wb, 8
  %sc = shl i32 %wc, 16
  %sd = shl i32 %wd, 24
  %ab = or i32 %wa, %sb
  %abc = or i32 %ab, %sc
  %all = or i32 %abc, %sd
  ret i32 %all
}
; > movl (%rdi), %eax; bswapl %eax; retq

define float @halves_are_sliced(ptr %p) {
  %both = load i64, ptr %p
  %low = trunc i64 %both to i32
  %shifted = lshr i64 %both, 32
  %high = trunc i64 %shifted to i32
  %a = bitcast i32 %low to float
  %b = bitcast i32 %high to float
  %r = fsub float %a, %b
  ret float %r
}
; > movss (%rdi), %xmm0; subss 4(%rdi), %xmm0; retq

define i32 @no_slice_past_a_store(ptr %p, ptr %q) {
  %both = load i64, ptr %p
  store i64 %both, ptr %q
  %shifted = lshr i64 %both, 32
  %high = trunc i64 %shifted to i32
  ret i32 %high
}
; > movq (%rdi), %rax; movq %rax, (%rsi); shrq $32, %rax; retq

define <2 x i64> @vector_passes_through(<2 x i64> %v) {
  ret <2 x i64> %v
}
; > retq

define i64 @words_of_a_copy(i64 %a, i64 %b, ptr %p) {
  %v = insertelement <2 x i64> poison, i64 %a, i32 0
  %w = insertelement <2 x i64> %v, i64 %b, i32 1
  %r = tail call i64 @takes_vector(<2 x i64> %w)
  ret i64 %r
}
; > movq %rdi, %xmm0; movq %rsi, %xmm1; punpcklqdq %xmm1, %xmm0; jmp takes_vector@PLT

declare i64 @takes_vector(<2 x i64>)
