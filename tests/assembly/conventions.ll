; Where LLVM's conventions put what no document says.

define preserve_nonecc i16 @narrow_arguments_go_as_in_c(i64 %wide, i16 %narrow) {
  ret i16 %narrow
}
; > movl %edi, %eax; retq
