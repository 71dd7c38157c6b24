; Counters, selects and square roots in loops.

declare double @sqrt(double)

define void @counts_bytes(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr [7 x i64], ptr %p, i64 %i
  store i64 0, ptr %a
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > xorl %eax, %eax; movq $0, (%rdi,%rax,1); addq $56, %rax; decq %rsi; jne *; retq

define void @may_leave_early(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a = getelementptr [7 x i64], ptr %p, i64 %i
  %v = load i64, ptr %a
  %found = icmp eq i64 %v, 0
  br i1 %found, label %done, label %latch
latch:
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > xorl %eax, %eax; cmpq $0, (%rdi,%rax,1); je *; addq $56, %rax; decq %rsi; jne *; retq

define void @hoists_an_offset(ptr %p, i64 %n, i64 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, %k
  %a = getelementptr i32, ptr %p, i64 %j
  store i32 1, ptr %a
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > leaq (%rdi,%rdx,4), %rax; xorl %ecx, %ecx; movl $1, (%rax,%rcx,4); incq %rcx; cmpq %rsi, %rcx; jne *; retq

define void @steps_by_a_variable(ptr %p, i64 %n, i64 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = mul i64 %i, %k
  %a = getelementptr i32, ptr %p, i64 %j
  store i32 1, ptr %a
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > shlq $2, %rdx; movl $1, (%rdi); addq %rdx, %rdi; decq %rsi; jne *; retq

define i64 @computes_a_last_value(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %a = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %a
  %more = add i64 %sum, 8
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret i64 %more
}
; > xorl %eax, %eax; movl $1, (%rdi,%rax,4); incq %rax; cmpq %rsi, %rax; jne *; leaq 0(,%rsi,8), %rax; retq

define void @may_step_over_its_bound(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 1, ptr %p
  %next = add i64 %i, 2
  %ends = icmp uge i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > xorl %eax, %eax; movl $1, (%rdi); addq $2, %rax; cmpq %rsi, %rax; jb *; retq

define i64 @waits_for_its_choice(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %best = phi i64 [ 0, %entry ], [ %chosen, %loop ]
  %a = getelementptr double, ptr %p, i64 %i
  %b = getelementptr double, ptr %p, i64 %best
  %x = load double, ptr %a
  %y = load double, ptr %b
  %more = fcmp ogt double %x, %y
  %chosen = select i1 %more, i64 %i, i64 %best
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret i64 %chosen
}
; > xorl %ecx, %ecx; xorl %eax, %eax; movsd (%rdi,%rcx,8), %xmm0; ucomisd (%rdi,%rax,8), %xmm0; jbe *; movq %rcx, %rax
; > incq %rcx; cmpq %rsi, %rcx; jne *; retq

define i64 @cannot_be_predicted(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %best = phi i64 [ 0, %entry ], [ %chosen, %loop ]
  %a = getelementptr double, ptr %p, i64 %i
  %b = getelementptr double, ptr %p, i64 %best
  %x = load double, ptr %a
  %y = load double, ptr %b
  %more = fcmp ogt double %x, %y
  %chosen = select i1 %more, i64 %i, i64 %best, !unpredictable !{}
  %next = add i64 %i, 1
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret i64 %chosen
}
; > xorl %ecx, %ecx; xorl %eax, %eax; movsd (%rdi,%rcx,8), %xmm0; ucomisd (%rdi,%rax,8), %xmm0; cmovaq %rcx, %rax
; > incq %rcx; cmpq %rsi, %rcx; jne *; retq

define double @root(double %x) {
  %r = call double @sqrt(double %x)
  ret double %r
}
; > xorps %xmm1, %xmm1; ucomisd %xmm0, %xmm1; ja *; sqrtsd %xmm0, %xmm0; retq; pushq %rax; call sqrt@PLT; addq $8, %rsp
; > retq

define double @same_root_twice(double %x) {
  %r = call double @sqrt(double %x)
  %s = call double @sqrt(double %x)
  %t = fadd double %r, %s
  ret double %t
}
; > subq $24, %rsp; xorps %xmm1, %xmm1; ucomisd %xmm0, %xmm1; ja *; movaps %xmm0, %xmm1; sqrtsd %xmm1, %xmm1
; > xorps %xmm2, %xmm2; ucomisd %xmm0, %xmm2; ja *; movaps %xmm1, %xmm0; addsd %xmm0, %xmm1; movaps %xmm1, %xmm0
; > addq $24, %rsp; retq; movsd %xmm0, (%rsp); call sqrt@PLT; movaps %xmm0, %xmm1; movsd (%rsp), %xmm0; jmp *
; > movsd %xmm1, 8(%rsp); call sqrt@PLT; movsd 8(%rsp), %xmm1; jmp *

define double @small_root(double %x) optsize {
  %r = tail call double @sqrt(double %x)
  ret double %r
}
; > jmp sqrt@PLT
