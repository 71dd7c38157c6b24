; Frames, and where the conventions of LLVM put what no document says.

define preserve_nonecc i16 @narrow_arguments_go_as_in_c(i64 %wide, i16 %narrow) {
  ret i16 %narrow
}
; > movl %edi, %eax; retq

define void @each_page_is_probed() "probe-stack"="inline-asm" {
  %room = alloca [9000 x i8]
  call void @use(ptr %room)
  ret void
}
; > leaq -9000(%rsp), %r11; 1: leaq -4096(%rsp), %rsp; cmpq %r11, %rsp; jbe 2f; testq %rsp, (%rsp); jmp 1b; 2:
; > movq %r11, %rsp; testq %rsp, (%rsp); leaq (%rsp), %rdi; call use@PLT; addq $9000, %rsp; retq

declare void @use(ptr)

define preserve_mostcc void @a_dropped_result_is_in_a_saved_register() {
  %dropped = tail call preserve_mostcc i64 @counts()
  ret void
}
; > pushq %rax; call counts@PLT; popq %rax; retq

define preserve_mostcc i64 @a_returned_result_is_not() {
  %count = tail call preserve_mostcc i64 @counts()
  ret i64 %count
}
; > jmp counts@PLT

declare preserve_mostcc i64 @counts()
