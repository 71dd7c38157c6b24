; Conditions, carries and single bits on x86-64.

; The addition makes the one move that is needed.
define i32 @sum_in_another_register(i32 %x, i32 %y) {
  %shifted = shl i32 %x, 7
  %r = add i32 %shifted, %y
  ret i32 %r
}
; > shll $7, %edi; leal (%rdi,%rsi,1), %eax; retq

define void @second_test_loads(i32 %x, ptr %p, ptr %flag) {
  %first = icmp eq i32 %x, 7
  %byte = load i8, ptr %p
  %second = trunc nuw i8 %byte to i1
  %both = select i1 %first, i1 %second, i1 false
  br i1 %both, label %yes, label %no
yes:
  store volatile i8 0, ptr %flag
  ret void
no:
  ret void
}
; > cmpl $7, %edi; jne *; testb $1, (%rsi); je *; movb $0, (%rdx); retq; retq

define i32 @choose_if_both(i32 %a, i32 %b, i32 %x) {
  %first = icmp sgt i32 %a, 3
  %second = icmp ult i32 %b, 9
  %both = select i1 %first, i1 %second, i1 false
  %r = select i1 %both, i32 12, i32 %x
  ret i32 %r
}
; > cmpl $9, %esi; movl $12, %eax; cmovael %edx, %eax; cmpl $3, %edi; cmovlel %edx, %eax; retq

define i1 @low_half_is_tag(i64 %x) {
  %low = and i64 %x, 4294967295
  %r = icmp eq i64 %low, 4294967295
  ret i1 %r
}
; > cmpl $-1, %edi; sete %al; retq

define i32 @count_nonzero(i32 %count, ptr %p) {
  %x = load i32, ptr %p
  %is_set = icmp ne i32 %x, 0
  %one = zext i1 %is_set to i32
  %r = add i32 %count, %one
  ret i32 %r
}
; > movl %edi, %eax; cmpl $1, (%rsi); sbbl $-1, %eax; retq

define i64 @clear_bit(i64 %x, i32 %n) {
  %masked = and i32 %n, 63
  %count = zext i32 %masked to i64
  %bit = shl i64 1, %count
  %others = xor i64 %bit, -1
  %r = and i64 %x, %others
  ret i64 %r
}
; > movq %rdi, %rax; btrq %rsi, %rax; retq

define void @four_words(ptr %p, ptr %q) {
  %a = load i256, ptr %p
  %b = load i256, ptr %q
  %sum = add i256 %a, %b
  store i256 %sum, ptr %p
  ret void
}
; > movq (%rdi), %rax; movq 8(%rdi), %rcx; movq 16(%rdi), %rdx; movq 24(%rdi), %r8; addq (%rsi), %rax; adcq 8(%rsi), %rcx; adcq 16(%rsi), %rdx; adcq 24(%rsi), %r8; movq %rax, (%rdi); movq %rcx, 8(%rdi); movq %rdx, 16(%rdi); movq %r8, 24(%rdi); retq

define i1 @three_words_less(i192 %a, i192 %b) {
  %r = icmp slt i192 %a, %b
  ret i1 %r
}
; > subq %rcx, %rdi; sbbq %r8, %rsi; sbbq %r9, %rdx; setl %al; retq

define void @release(ptr %p, ptr %flag) {
  %old = load i32, ptr %p
  %new = add nsw i32 %old, -1
  store i32 %new, ptr %p
  %was_last = icmp slt i32 %old, 2
  br i1 %was_last, label %yes, label %no
yes:
  store volatile i8 0, ptr %flag
  ret void
no:
  ret void
}
; > subl $1, (%rdi); jg *; movb $0, (%rsi); retq; retq

define void @store_big_endian(ptr %p, i32 %x) {
  %s0 = lshr i32 %x, 24
  %b0 = trunc i32 %s0 to i8
  %p0 = getelementptr i8, ptr %p, i64 0
  store i8 %b0, ptr %p0
  %s1 = lshr i32 %x, 16
  %b1 = trunc i32 %s1 to i8
  %p1 = getelementptr i8, ptr %p, i64 1
  store i8 %b1, ptr %p1
  %s2 = lshr i32 %x, 8
  %b2 = trunc i32 %s2 to i8
  %p2 = getelementptr i8, ptr %p, i64 2
  store i8 %b2, ptr %p2
  %s3 = lshr i32 %x, 0
  %b3 = trunc i32 %s3 to i8
  %p3 = getelementptr i8, ptr %p, i64 3
  store i8 %b3, ptr %p3
  ret void
}
; > bswapl %esi; movl %esi, (%rdi); retq

define void @replace_byte(ptr %p, i8 %x) {
  %old = load i32, ptr %p
  %kept = and i32 %old, -65281
  %wide = zext i8 %x to i32
  %field = shl i32 %wide, 8
  %new = or i32 %kept, %field
  store i32 %new, ptr %p
  ret void
}
; > movb %sil, 1(%rdi); retq

define void @store_what_is_there(ptr %p) {
  %x = load i64, ptr %p
  store i64 %x, ptr %p
  ret void
}
; > retq

define i8 @three_way(i64 %x, ptr %p) {
  %y = load i64, ptr %p
  %r = call i8 @llvm.ucmp.i8.i64(i64 %x, i64 %y)
  ret i8 %r
}
; > cmpq (%rsi), %rdi; seta %al; sbbb $0, %al; retq

define i32 @count_multiples(i32 %count, i32 %x) {
  %rest = srem i32 %x, 100
  %divides = icmp eq i32 %rest, 0
  %one = zext i1 %divides to i32
  %r = add i32 %count, %one
  ret i32 %r
}
; > movl %edi, %eax; movslq %esi, %rcx; imulq $1374389535, %rcx, %rcx; sarq $37, %rcx; movl %esi, %edx; shrl $31, %edx; addl %edx, %ecx; imull $100, %ecx, %ecx; xorl %esi, %ecx; cmpl $1, %ecx; adcl $0, %eax; retq

define i64 @count_bit(i64 %count, i64 %x, i64 %n) {
  %moved = lshr i64 %x, %n
  %bit = and i64 %moved, 1
  %r = add i64 %count, %bit
  ret i64 %r
}
; > movq %rdi, %rax; btq %rdx, %rsi; adcq $0, %rax; retq

define i128 @add_wide_constant(i128 %x) {
  %r = add i128 %x, 92233720368547758081
  ret i128 %r
}
; > movq %rsi, %rdx; movq %rdi, %rax; addq $1, %rax; adcq $5, %rdx; retq

define i32 @subtract_choice(i32 %x, i32 %y) {
  %is_small = icmp ult i32 %y, 10
  %step = select i1 %is_small, i32 4, i32 3
  %r = sub i32 %x, %step
  ret i32 %r
}
; > movl %edi, %eax; cmpl $10, %esi; sbbl $3, %eax; retq

define ptr @field_as_index(ptr %base, i32 %x) {
  %moved = lshr i32 %x, 7
  %field = and i32 %moved, 1023
  %index = zext i32 %field to i64
  %r = getelementptr i128, ptr %base, i64 %index
  ret ptr %r
}
; > shrl $3, %esi; andl $16368, %esi; leaq (%rdi,%rsi,1), %rax; retq

define i64 @hash_bits(i64 %x) {
  %product = mul i64 %x, 2654435769
  %moved = lshr i64 %product, 20
  %r = and i64 %moved, 511
  ret i64 %r
}
; > imull $-1640531527, %edi, %eax; shrq $20, %rax; andl $511, %eax; retq

define i1 @test_in_memory(i64 %mask, ptr %p) {
  %x = load i64, ptr %p
  %both = and i64 %mask, %x
  %r = icmp eq i64 %both, 0
  ret i1 %r
}
; > testq %rdi, (%rsi); sete %al; retq

define void @reduce_in_memory(ptr %p, i64 %x) {
  %old = load i64, ptr %p
  %step = add i64 %x, 5
  %new = sub i64 %old, %step
  store i64 %new, ptr %p
  ret void
}
; > addq $5, %rsi; subq %rsi, (%rdi); retq

; The low bits that the mask clears are zero already.
define i64 @wrapped_offset(i64 %x) {
  %scaled = shl i64 %x, 3
  %moved = add i64 %scaled, 16
  %r = and i64 %moved, 4294967288
  ret i64 %r
}
; > leal 16(,%rdi,8), %eax; retq
