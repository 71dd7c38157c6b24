; Redundant move elimination and tail merging.

declare void @sink(i64)

define i64 @constant_kept_down_a_chain(i64 %a, i64 %b, ptr %p) {
entry:
  %first = icmp eq i64 %a, 0
  br i1 %first, label %done, label %second, !prof !0
second:
  %other = icmp eq i64 %b, 0
  br i1 %other, label %done, label %last, !prof !0
last:
  %v = load i64, ptr %p
  br label %done
done:
  %r = phi i64 [ 5, %entry ], [ 5, %second ], [ %v, %last ]
  ret i64 %r
}
; > movl $5, %eax; testq %rdi, %rdi; je *; testq %rsi, %rsi; jne *; retq; movq (%rdx), %rax; retq

define void @shared_tail(i1 %c, ptr %p) {
  br i1 %c, label %one, label %two
one:
  call void @sink(i64 1)
  store i32 9, ptr %p
  br label %done
two:
  call void @sink(i64 2)
  store i32 9, ptr %p
  br label %done
done:
  ret void
}
; > pushq %rbx; movq %rsi, %rbx; testb $1, %dil; je *; movl $1, %edi; jmp *; movl $2, %edi; call sink@PLT
; > movl $9, (%rbx); popq %rbx; retq

define void @argument_stays_on_the_stack(i64, i64, i64, i64, i64, i64, i64 %seventh) {
  call void asm sideeffect "", "~{rax},~{rbx},~{rcx},~{rdx},~{rsi},~{rdi},~{rbp},~{r8},~{r9},~{r10},~{r11},~{r12},~{r13},~{r14},~{r15}"()
  call void @sink(i64 %seventh)
  ret void
}
; > pushq %rbp; pushq %r15; pushq %r14; pushq %r13; pushq %r12; pushq %rbx; pushq %rax; movq 64(%rsp), %rdi
; > call sink@PLT; addq $8, %rsp; popq %rbx; popq %r12; popq %r13; popq %r14; popq %r15; popq %rbp; retq

define void @callee_in_memory(ptr %table) {
  %entry = getelementptr i8, ptr %table, i64 24
  %callee = load ptr, ptr %entry
  call void %callee()
  ret void
}
; > pushq %rax; callq *24(%rdi); addq $8, %rsp; retq

define double @square(double %x) {
  %r = fmul double %x, %x
  ret double %r
}
; > mulsd %xmm0, %xmm0; retq

!0 = !{!"branch_weights", i32 2, i32 1}
