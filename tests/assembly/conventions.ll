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

define preserve_mostcc void @the_address_of_a_result_is_not_returned_in_a_saved_register(ptr sret(i64) %result) {
  store i64 1, ptr %result
  ret void
}
; > pushq %rdi; movq $1, (%rdi); popq %rdi; retq

define void @so_a_caller_that_must_return_it_cannot_jump(ptr sret(i64) %result) {
  tail call preserve_mostcc void @fills(ptr sret(i64) %result)
  ret void
}
; > pushq %rax; movq %rdi, %rax; call fills@PLT; addq $8, %rsp; retq

declare preserve_mostcc void @fills(ptr sret(i64))

define preserve_nonecc ptr @nest_has_no_register_of_its_own(ptr %first, ptr nest %chain) {
  ret ptr %chain
}
; > movq %r13, %rax; retq

define inreg {float, float, float} @inreg_gives_a_third_register(float %a, float %b, float %c) {
  %result = insertvalue {float, float, float} zeroinitializer, float %c, 2
  ret {float, float, float} %result
}
; > xorps %xmm0, %xmm0; * %xmm1; retq

; An instruction needs rax, but that is still the one register that is free on entry.
define coldcc void @a_probe_takes_no_saved_register() "probe-stack"="inline-asm" {
  %room = alloca [9000 x i8]
  store volatile i8 0, ptr %room
  call i64 @llvm.readcyclecounter()
  ret void
}
; > pushq %rdx; leaq -9000(%rsp), %rax; 1: *; cmpq %rax, %rsp; *; *; *; 2:; movq %rax, %rsp; *
; > movb $0, (%rsp); rdtsc; *; *; addq $9000, %rsp; popq %rdx; retq
