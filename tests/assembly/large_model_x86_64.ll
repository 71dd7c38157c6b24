; Position-independent code reaches its own symbols by a distance of 64 bits, and others through the table.
; flags: -code-model=large -relocation-model=pic

@own = internal global i32 0
@other = external global i32

define ptr @local_address() {
  ret ptr @own
}
; > 1: leaq 1b(%rip), %r10; movabsq $own-1b, %r11; addq %r10, %r11; movq %r11, %rax; retq

define ptr @foreign_address() {
  ret ptr @other
}
; > 1: leaq 1b(%rip), %r10; movabsq $_GLOBAL_OFFSET_TABLE_-1b, %r11; addq %r10, %r11; movabsq $other@GOT, %rax; movq (%r11,%rax,1), %rax; retq
