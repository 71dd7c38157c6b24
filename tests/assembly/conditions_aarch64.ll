; Conditions on AArch64: chains, conditional selects, and arithmetic that sets the flags.
; flags: -mtriple aarch64-linux-gnu

define i1 @either(i32 %a, i32 %b) {
  %first = icmp eq i32 %a, 100
  %second = icmp sgt i32 %b, -7
  %r = select i1 %first, i1 true, i1 %second
  ret i1 %r
}
; > cmp w0, #100; ccmn w1, #7, #0, ne; cset w0, gt; ret

define void @one_branch(i64 %a, i64 %b, i64 %d, ptr %p) {
  %first = icmp ult i64 %a, %b
  %second = icmp ult i64 %b, %d
  %c = and i1 %first, %second
  br i1 %c, label %yes, label %no
yes:
  store volatile i8 0, ptr %p
  br label %no
no:
  ret void
}
; > cmp x0, x1; ccmp x1, x2, #2, lo; b.hs *; strb wzr, [x3]; ret; ret

; Neither test needs a comparison.
define void @two_branches(i64 %a, i64 %b, ptr %p) {
  %first = icmp ne i64 %a, 0
  %second = icmp slt i64 %b, 0
  %c = and i1 %first, %second
  br i1 %c, label %yes, label %no
yes:
  store volatile i8 0, ptr %p
  br label %no
no:
  ret void
}
; > cbz x0, *; tbz x1, #63, *; strb wzr, [x2]; ret; ret

define i32 @within(double %x, double %low, double %high) {
  %above = fcmp oge double %x, %low
  %below = fcmp olt double %x, %high
  %c = and i1 %above, %below
  %r = zext i1 %c to i32
  ret i32 %r
}
; > fcmp d1, d0; fccmp d0, d2, #0, ls; cset w0, mi; ret

define i32 @one_or(i32 %a, i32 %b) {
  %c = icmp eq i32 %a, 0
  %r = select i1 %c, i32 1, i32 %b
  ret i32 %r
}
; > cmp w0, #0; csinc w0, w1, wzr, ne; ret

define i32 @distance(i32 %a, i32 %b) {
  %d = sub nsw i32 %a, %b
  %r = call i32 @llvm.abs.i32(i32 %d, i1 true)
  ret i32 %r
}
; > subs w8, w0, w1; cneg w0, w8, mi; ret

define i64 @beyond(i64 %a, i64 %otherwise) {
  %c = icmp ugt i64 %a, 11
  %d = add i64 %a, -12
  %e = xor i64 %d, %otherwise
  %r = select i1 %c, i64 %e, i64 %otherwise
  ret i64 %r
}
; > adds x8, x0, #-12; eor x8, x8, x1; csel x0, x8, x1, hs; ret

define i32 @not_negative(i32 %x) {
  %r = call i32 @llvm.smax.i32(i32 %x, i32 0)
  ret i32 %r
}
; > bic w0, w0, w0, asr #31; ret

define i32 @order(i64 %a, i64 %b) {
  %r = call i32 @llvm.ucmp.i32.i64(i64 %a, i64 %b)
  ret i32 %r
}
; > cmp x0, x1; cset w8, hi; csinv w0, w8, wzr, hs; ret

define i1 @is_digit(ptr %p) {
  %x = load i8, ptr %p
  %d = add i8 %x, -48
  %r = icmp ult i8 %d, 10
  ret i1 %r
}
; > ldrb w8, [x0]; sub w8, w8, #48; cmp w8, #10; cset w0, lo; ret

; Both arms are zero or one already.
define i1 @chosen_truth(i1 %c, i64 %a, i64 %b) {
  %less = icmp slt i64 %a, %b
  %same = icmp eq i64 %a, %b
  %r = select i1 %c, i1 %less, i1 %same
  ret i1 %r
}
; > cmp x1, x2; cset w8, lt; cset w9, eq; tst w0, #1; csel w0, w8, w9, ne; ret

define void @boolean_argument(i1 %c, ptr %p) {
  %byte = zext i1 %c to i8
  store i8 %byte, ptr %p
  ret void
}
; > strb w0, [x1]; ret

define i64 @signed_pair(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 4
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %r = xor i64 %x, %y
  ret i64 %r
}
; > ldpsw x8, x9, [x0, #0]; eor x0, x8, x9; ret

define i1 @two_chains(i64 %a, i64 %b, i64 %d) {
  %first = icmp slt i64 %a, %b
  %second = icmp ult i64 %b, %d
  %both = and i1 %first, %second
  %third = icmp ne i64 %a, %d
  %fourth = icmp sgt i64 %d, 7
  %others = and i1 %third, %fourth
  %r = and i1 %both, %others
  ret i1 %r
}
; > cmp x0, x1; ccmp x1, x2, #2, lt; ccmp x2, #7, #4, lo; ccmp x0, x2, #4, gt; cset w0, ne; ret

define i1 @two_chains_in_order(i64 %a, i64 %b, i64 %d) {
  %first = icmp slt i64 %a, %b
  %second = icmp ult i64 %b, %d
  %both = and i1 %first, %second
  %third = icmp ne i64 %a, %d
  %fourth = icmp sgt i64 %d, 7
  %others = and i1 %third, %fourth
  %r = select i1 %both, i1 %others, i1 false
  ret i1 %r
}
; > cmp x0, x1; ccmp x1, x2, #2, lt; ccmp x2, #7, #4, lo; ccmp x0, x2, #4, gt; cset w0, ne; ret

define i1 @not_both(i64 %a, i64 %b, i64 %d) {
  %first = icmp slt i64 %a, %b
  %second = icmp ult i64 %b, %d
  %both = and i1 %first, %second
  %r = xor i1 %both, true
  ret i1 %r
}
; > cmp x0, x1; ccmp x1, x2, #2, lt; cset w0, hs; ret

define i64 @mask_of_both(i64 %a, i64 %b, i64 %d) {
  %first = icmp slt i64 %a, %b
  %second = icmp ult i64 %b, %d
  %both = and i1 %first, %second
  %r = sext i1 %both to i64
  ret i64 %r
}
; > cmp x0, x1; ccmp x1, x2, #2, lt; csetm x0, lo; ret

define i1 @large_constant_first(i32 %a, i64 %b, i64 %d) {
  %first = icmp ult i64 %b, %d
  %second = icmp eq i32 %a, 1000
  %r = and i1 %first, %second
  ret i1 %r
}
; > cmp w0, #1000; ccmp x1, x2, #2, eq; cset w0, lo; ret

define i1 @then_a_boolean(i64 %a, i64 %b, i1 %c) {
  %first = icmp ult i64 %a, %b
  %r = select i1 %first, i1 %c, i1 false
  ret i1 %r
}
; > tst w2, #1; ccmp x0, x1, #2, ne; cset w0, lo; ret

define i1 @chains_with_booleans(i64 %x, i64 %y, i1 %c, i1 %d) {
  %first = icmp ult i64 %x, %y
  %second = icmp eq i64 %x, 9
  %one = and i1 %first, %c
  %two = and i1 %second, %d
  %r = and i1 %one, %two
  ret i1 %r
}
; > tst w2, #1; ccmp x0, x1, #2, ne; cset w8, lo; and w8, w8, w3; tst w8, #1; ccmp x0, #9, #0, ne; cset w0, eq; ret

define i64 @by_a_bit(i64 %x, i64 %a, i64 %b) {
  %down = lshr i64 %x, 40
  %c = trunc i64 %down to i1
  %r = select i1 %c, i64 %a, i64 %b
  ret i64 %r
}
; > tst x0, #1099511627776; csel x0, x1, x2, ne; ret
