; The registers of Swift's conventions and of GHC's, which are those that llc takes.
; flags: -mtriple=aarch64-linux-gnu

define i64 @context_and_error(i64 %a, ptr swiftself %self, ptr swifterror %error) {
  store ptr %self, ptr %error
  ret i64 %a
}
; > *; *; *; mov x21, x20; *; *; ret

define ghccc void @machine(ptr %base, i64 %word, float %single, double %double, <4 x i32> %vector, ptr %next) {
  store volatile i64 %word, ptr %base
  store volatile float %single, ptr %base
  store volatile double %double, ptr %base
  store volatile <4 x i32> %vector, ptr %base
  tail call ghccc void %next(ptr %base, i64 0)
  ret void
}
; > str x20, [x19]; str s8, [x19]; str d12, [x19]; str q4, [x19]; mov x17, x21; *; br x17
