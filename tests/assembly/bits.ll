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
