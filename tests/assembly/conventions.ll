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
