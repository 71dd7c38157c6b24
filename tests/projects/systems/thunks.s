# The thunks that a kernel would define.
	.globl __x86_indirect_thunk_r11, __x86_return_thunk
__x86_indirect_thunk_r11:
	jmp *%r11
__x86_return_thunk:
	ret
	.section .note.GNU-stack, "", @progbits
