; Addresses fold into the instructions that use them, in other blocks too.

@table = internal global [8 x i32] zeroinitializer

define i32 @indexed(ptr %p, i64 %i) {
  %a = getelementptr i8, ptr %p, i64 %i
  %v = load i32, ptr %a
  ret i32 %v
}
; > movl (%rdi,%rsi,1), %eax; retq

define i32 @global_with_offset() {
  %v = load i32, ptr getelementptr (i32, ptr @table, i64 3)
  ret i32 %v
}
; > movl table+12(%rip), %eax; retq

define i64 @displaced_first(ptr %p, i64 %i, ptr %out) {
  %field = getelementptr i8, ptr %p, i64 24
  store ptr %field, ptr %out
  %a = getelementptr i8, ptr %field, i64 %i
  %b = getelementptr i64, ptr %field, i64 %i
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  %r = add i64 %x, %y
  ret i64 %r
}
; > leaq 24(%rdi), %rax; movq %rax, (%rdx); movq 24(%rdi,%rsi,1), %rax; addq 24(%rdi,%rsi,8), %rax; retq

define i32 @neighbour(ptr %p, i64 %i, ptr %out) {
  %next = add i64 %i, 1
  store i64 %next, ptr %out
  %a = getelementptr i32, ptr %p, i64 %next
  %v = load i32, ptr %a
  ret i32 %v
}
; > leaq 1(%rsi), %rax; movq %rax, (%rdx); movl 4(%rdi,%rsi,4), %eax; retq

define void @in_another_block(ptr %p, i64 %i, i1 %c) {
  %a = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 1
  br i1 %c, label %then, label %done
then:
  %v = load i32, ptr %a
  %more = add i32 %v, 5
  store i32 %more, ptr %a
  br label %done
done:
  ret void
}
; > testb $1, %dl; je *; addl $5, 4(%rdi,%rsi,8); retq; retq

; The store may alias the load, which therefore cannot move down into the addition.
define i32 @load_stays_above_store(ptr %p, ptr %q, i32 %x) {
  %v = load i32, ptr %p
  store i32 0, ptr %q
  %r = add i32 %v, %x
  ret i32 %r
}
; > movl (%rdi), %eax; movl $0, (%rsi); addl %edx, %eax; retq

define i32 @displaced_twice(ptr %p, i64 %i, ptr %out) {
  %j = add i64 %i, 2
  store i64 %j, ptr %out
  %a = getelementptr i32, ptr %p, i64 %j
  store ptr %a, ptr %out
  %b = getelementptr i8, ptr %a, i64 16
  %x = load i32, ptr %b
  ret i32 %x
}
; > leaq 2(%rsi), %rax; leaq (%rdi,%rax,4), %rax; movq %rax, (%rdx); movl 24(%rdi,%rsi,4), %eax; retq

define i32 @field_of_an_element_of_a_field(ptr %p, i64 %i, ptr %out) {
  %field = getelementptr i8, ptr %p, i64 24
  store volatile ptr %field, ptr %out
  %a = getelementptr i32, ptr %field, i64 %i
  store volatile ptr %a, ptr %out
  %b = getelementptr i8, ptr %a, i64 16
  %x = load i32, ptr %b
  ret i32 %x
}
; > leaq 24(%rdi), %rax; movq %rax, (%rdx); leaq (%rax,%rsi,4), %rax; movq %rax, (%rdx); movl 40(%rdi,%rsi,4), %eax
; > retq
