; The registers of Swift's conventions, which are those that llc takes.

define i64 @context_and_error(i64 %a, ptr swiftself %self, ptr swifterror %error) {
  store ptr %self, ptr %error
  ret i64 %a
}
; > *; *; movq %rdi, %rax; movq %r13, %r12; *; retq

define swiftcc void @result_in_memory(ptr sret(i64) %result, i64 %a) {
  store i64 %a, ptr %result
  ret void
}
; > movq %rdi, (%rax); retq
