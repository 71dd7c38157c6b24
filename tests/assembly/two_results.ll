; An instruction with two results is not repeated, and needs no comparison after it.

define i1 @exchanged(ptr %cell, i32 %expected, i32 %new) {
  %pair = cmpxchg ptr %cell, i32 %expected, i32 %new seq_cst seq_cst
  %has_succeeded = extractvalue { i32, i1 } %pair, 1
  ret i1 %has_succeeded
}
; > movl %esi, %eax; lock cmpxchgl %edx, (%rdi); sete %al; retq

define { i64, i1 } @checked_sum_with_memory(i64 %a, ptr %p) {
  %b = load i64, ptr %p
  %pair = call { i64, i1 } @llvm.sadd.with.overflow.i64(i64 %a, i64 %b)
  ret { i64, i1 } %pair
}
; > movq %rdi, %rax; addq (%rsi), %rax; seto %dl; retq
