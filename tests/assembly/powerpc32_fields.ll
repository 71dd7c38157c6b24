; Fields on 32-bit PowerPC, where a mask may wrap around.
; flags: -mtriple powerpc-linux-gnu

define i32 @field_around(i32 %x) {
  %s = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 9)
  %r = and i32 %s, -3841
  ret i32 %r
}
; > rlwinm 3, 3, 9, 24, 19; blr

define i32 @moved_boolean(i1 %c) {
  %w = zext i1 %c to i32
  %r = shl i32 %w, 4
  ret i32 %r
}
; > rlwinm 3, 3, 4, 27, 27; blr

define i32 @insert_bytes(ptr %p, i32 %x) {
  %b = load i8, ptr %p
  %w = zext i8 %b to i32
  %s = shl i32 %x, 8
  %r = or i32 %w, %s
  ret i32 %r
}
; > lbz 3, 0(3); rlwimi 3, 4, 8, 0, 23; blr

define i32 @insert_into_word(i32 %old, i32 %x) {
  %k = and i32 %old, -3841
  %s = shl i32 %x, 8
  %f = and i32 %s, 3840
  %r = or i32 %k, %f
  ret i32 %r
}
; > rlwimi 3, 4, 8, 20, 23; blr
