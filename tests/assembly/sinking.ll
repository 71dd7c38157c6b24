; Instructions move to the colder blocks that use them, as far as the order of memory accesses allows.

declare void @use(i64)

define void @arithmetic_and_its_load(ptr %p, i1 %c) {
  %x = load i64, ptr %p
  %y = mul i64 %x, 1000
  br i1 %c, label %then, label %end
then:
  store i64 %y, ptr %p
  br label %end
end:
  ret void
}
; > testb $1, %sil; je *; imulq $1000, (%rdi), %rax; movq %rax, (%rdi); retq; retq

define void @load_before_a_store(ptr %p, ptr %q, i1 %c) {
  %x = load i64, ptr %p
  store i64 0, ptr %q
  br i1 %c, label %then, label %end
then:
  store i64 %x, ptr %p
  br label %end
end:
  ret void
}
; > movq (%rdi), %rax; movq $0, (%rsi); testb $1, %dl; je *; movq %rax, (%rdi); retq; retq

define void @store_on_the_way(ptr %p, ptr %q, i1 %c, i1 %d) {
  %x = load i64, ptr %p
  br i1 %c, label %write, label %end
write:
  store i64 0, ptr %q
  br i1 %d, label %then, label %end
then:
  store i64 %x, ptr %p
  br label %end
end:
  ret void
}
; > testb $1, %dl; je *; movq (%rdi), %rax; movq $0, (%rsi); testb $1, %cl; je *; movq %rax, (%rdi); retq; retq

define void @store_on_one_of_two_ways(ptr %p, ptr %q, i1 %c, i1 %d) {
  %x = load i64, ptr %p
  br i1 %c, label %write, label %join
write:
  store i64 0, ptr %q
  br label %join
join:
  br i1 %d, label %then, label %end
then:
  store i64 %x, ptr %p
  br label %end
end:
  ret void
}
; > movq (%rdi), %rax; testb $1, %dl; je *; movq $0, (%rsi); testb $1, %cl; je *; movq %rax, (%rdi); retq; retq

define void @volatile_load(ptr %p, i1 %c) {
  %x = load volatile i64, ptr %p
  br i1 %c, label %then, label %end
then:
  store i64 %x, ptr %p
  br label %end
end:
  ret void
}
; > movq (%rdi), %rax; testb $1, %sil; je *; movq %rax, (%rdi); retq; retq

define void @load_before_a_signal_fence(ptr %p, i1 %c) {
  %x = load i64, ptr %p
  fence syncscope("singlethread") seq_cst
  br i1 %c, label %then, label %end
then:
  store i64 %x, ptr %p
  br label %end
end:
  ret void
}
; > movq (%rdi), %rax; testb $1, %sil; je *; movq %rax, (%rdi); retq; retq

define void @not_into_a_loop(ptr %p, i64 %x, i64 %n) {
entry:
  %y = mul i64 %x, 1000
  br label %loop
loop:
  %i = phi i64 [ %n, %entry ], [ %next, %loop ]
  store volatile i64 %y, ptr %p
  %next = lshr i64 %i, 1
  %more = icmp ugt i64 %next, 5
  br i1 %more, label %loop, label %end
end:
  ret void
}
; > imulq $1000, %rsi, %rax; movq %rax, (%rdi); shrq $1, %rdx; cmpq $5, %rdx; ja *; retq

define ptr @update_after_the_last_use(ptr %p, i1 %c) {
entry:
  br i1 %c, label %push, label %end
push:
  %next = getelementptr i8, ptr %p, i64 16
  store volatile i64 1, ptr %p
  br label %end
end:
  %top = phi ptr [ %p, %entry ], [ %next, %push ]
  store i64 2, ptr %top
  ret ptr null
}
; > testb $1, %sil; je *; movq $1, (%rdi); addq $16, %rdi; movq $2, (%rdi); xorl %eax, %eax; retq
