; Block placement, tail merging, shared stack slots and the dispatch of interpreters.

declare void @use(ptr)
declare void @f()
declare void @g()
declare void @fail() noreturn

; Both sides of a branch stay before the place where they meet.
define void @diamond(i1 %c, ptr %p) {
  br i1 %c, label %then, label %else
then:
  store volatile i32 1, ptr %p
  br label %end
else:
  store volatile i64 2, ptr %p
  br label %end
end:
  call void @f()
  ret void
}
; > pushq %rax; testb $1, %dil; je *; movl $1, (%rsi); jmp *; movq $2, (%rsi); call f@PLT; addq $8, %rsp; retq

; The two chains of tests become one, from the end up.
define i32 @equal_tests(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  store volatile i32 1, ptr %p
  br label %left.1
left.1:
  %a = load volatile i32, ptr %p
  %a.big = icmp ugt i32 %a, 10
  br i1 %a.big, label %yes, label %left.2
left.2:
  %b = load volatile i32, ptr %p
  %b.big = icmp ugt i32 %b, 20
  br i1 %b.big, label %yes, label %no
right:
  store volatile i32 2, ptr %p
  br label %right.1
right.1:
  %d = load volatile i32, ptr %p
  %d.big = icmp ugt i32 %d, 10
  br i1 %d.big, label %yes, label %right.2
right.2:
  %e = load volatile i32, ptr %p
  %e.big = icmp ugt i32 %e, 20
  br i1 %e.big, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 2
}
; > testb $1, %dil; je *; movl $1, (%rsi); jmp *; movl $2, (%rsi); movl (%rsi), %eax; cmpl $10, %eax; ja *
; > movl (%rsi), %eax; cmpl $20, %eax; jbe *; movl $1, %eax; retq; movl $2, %eax; retq

; Both lifetimes reach the failure, but neither starts within the other.
define void @lifetimes_that_meet(i1 %c, i1 %d) {
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @use(ptr %a)
  br i1 %c, label %fail, label %second
second:
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @use(ptr %b)
  br i1 %d, label %fail, label %end
end:
  call void @llvm.lifetime.end(ptr %b)
  ret void
fail:
  call void @fail()
  unreachable
}
; > pushq %r14; pushq %rbx; subq $72, %rsp; movl %edi, %r14d; movl %esi, %ebx; leaq (%rsp), %rdi; call use@PLT
; > testb $1, %r14b; jne *; leaq (%rsp), %rdi; call use@PLT; testb $1, %bl; jne *; addq $72, %rsp; popq %rbx; popq %r14
; > retq; call fail@PLT

define void @nested_lifetimes() {
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @use(ptr %b)
  call void @llvm.lifetime.end(ptr %b)
  call void @use(ptr %a)
  call void @llvm.lifetime.end(ptr %a)
  ret void
}
; > subq $136, %rsp; leaq 64(%rsp), %rdi; call use@PLT; leaq (%rsp), %rdi; call use@PLT; addq $136, %rsp; retq

; `%next` is always `%pc + 8`, so one register holds both.
define ptr @one_program_counter(ptr %code) {
entry:
  %second = getelementptr i8, ptr %code, i64 8
  br label %dispatch
dispatch:
  %pc = phi ptr [ %code, %entry ], [ %next, %step ], [ %skip.pc, %skip ]
  %next = phi ptr [ %second, %entry ], [ %step.next, %step ], [ %skip.next, %skip ]
  %target = load ptr, ptr %pc
  indirectbr ptr %target, [label %step, label %skip, label %end]
step:
  %step.next = getelementptr i8, ptr %next, i64 8
  br label %dispatch
skip:
  %skip.pc = getelementptr i8, ptr %next, i64 16
  %skip.next = getelementptr i8, ptr %next, i64 24
  br label %dispatch
end:
  ret ptr %next
}
; > leaq 8(%rdi), %rax; jmpq *-8(%rax); addq $8, %rax; jmpq *-8(%rax); addq $24, %rax; jmpq *-8(%rax); retq

@handlers = constant [3 x ptr] [ptr blockaddress(@one_program_counter, %step), ptr blockaddress(@one_program_counter, %skip), ptr blockaddress(@one_program_counter, %end)]

; The arguments go to callee-saved registers only on the path that makes a call.
define void @early_exit(ptr %p, ptr %q) {
  %x = load i32, ptr %p
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %end, label %work
work:
  call void @f()
  store ptr %p, ptr %q
  br label %end
end:
  ret void
}
; > cmpl $0, (%rdi); je *; pushq %r14; pushq %rbx; pushq %rax; movq %rdi, %r14; movq %rsi, %rbx; call f@PLT
; > movq %r14, (%rbx); addq $8, %rsp; popq %rbx; popq %r14; retq; retq

; What fails the first test of bits needs no second.
define void @last_bit_test(i32 %x) {
  switch i32 %x, label %never [i32 1, label %odd i32 3, label %odd i32 9, label %odd i32 11, label %odd
                               i32 2, label %even i32 4, label %even i32 8, label %even i32 14, label %even]
odd:
  store volatile i32 1, ptr null
  ret void
even:
  store volatile i32 2, ptr null
  ret void
never:
  unreachable
}
; > movl $2570, %eax; btq %rdi, %rax; jae *; *; movl $1, (%rax); retq; *; movl $2, (%rax); retq
