; Masks that are extensions, and bits that nobody looks at.

define i32 @byte_into_place(i32 %x) {
  %shifted = shl i32 %x, 8
  %r = and i32 %shifted, 65280
  ret i32 %r
}
; > movzbl %dil, %eax; shll $8, %eax; retq

; The extension of the sign is never seen, and then what remains is an extension with zeros.
define i32 @unseen_sign(i8 %x) {
  %odd = sext i8 %x to i24
  %low = and i24 %odd, 255
  %r = zext i24 %low to i32
  ret i32 %r
}
; > movzbl %dil, %eax; retq

define i32 @known_in_another_block(i32 %x, i1 %c) {
entry:
  %small = lshr i32 %x, 24
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %either = phi i32 [ %small, %entry ], [ 7, %other ]
  %r = and i32 %either, 255
  ret i32 %r
}
; > movl %edi, %eax; shrl $24, %eax; testb $1, %sil; je *; movl $7, %eax; retq; retq

define i64 @bit_by_masked_number(i64 %x, i64 %n) {
  %m = and i64 %n, 63
  %s = lshr i64 %x, %m
  %r = and i64 %s, 1
  ret i64 %r
}
; > btq %rsi, %rdi; setb %al; movzbl %al, %eax; retq

define i32 @bit_of_long(i64 %x, i64 %n) {
  %s = lshr i64 %x, %n
  %t = trunc i64 %s to i32
  %r = and i32 %t, 1
  ret i32 %r
}
; > btq %rsi, %rdi; setb %al; movzbl %al, %eax; retq

define i32 @bit_of_long_by_masked_number(i64 %x, i32 %n) {
  %m = and i32 %n, 63
  %w = zext i32 %m to i64
  %s = lshr i64 %x, %w
  %t = trunc i64 %s to i32
  %r = and i32 %t, 1
  ret i32 %r
}
; > btq %rsi, %rdi; setb %al; movzbl %al, %eax; retq

define i1 @tests_masked_bit(i64 %x, i64 %n) {
  %m = and i64 %n, 63
  %s = shl i64 1, %m
  %a = and i64 %x, %s
  %r = icmp ne i64 %a, 0
  ret i1 %r
}
; > btq %rsi, %rdi; setb %al; retq

; Nothing else in this function needs a sweep.
define i8 @unseen_bit(i32 %x, i32 %y) {
  %marked = or i32 %x, 256
  %sum = sub i32 %marked, %y
  %r = trunc i32 %sum to i8
  ret i8 %r
}
; > movl %edi, %eax; subl %esi, %eax; retq
