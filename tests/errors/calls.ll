; error: 2:3: a call with more than 128 MiB of arguments is not supported
define void @f(ptr %p) {
  call void %p(ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p, ptr byval([16777216 x i8]) %p)
  ret void
}

; error: 2:3: `va_arg` of the type i72 is not supported
define void @f(ptr %list) {
  va_arg ptr %list, i72
  ret void
}

; error: 1:1: a `ghccc` argument that has no register is not supported
define ghccc void @f(half %x) {
  ret void
}

; error: 2:3: the calling convention `aarch64_sme_preservemost_from_x0` is not supported
define void @f(ptr %p) {
  call aarch64_sme_preservemost_from_x0 void %p()
  ret void
}

; error: 2:3: a call of an interrupt handler is not supported
define void @f(ptr %handler) {
  call x86_intrcc void %handler(ptr byval(i64) null)
  ret void
}

; error: 2:3: a `kcfi` check on a call that leaves no registers for it is not supported
define void @f(ptr %callee) {
  call preserve_mostcc void %callee() [ "kcfi"(i32 1) ]
  ret void
}

; error: 2:3: the operand bundle "kcfi" needs one constant integer
define void @f(ptr %callee, i32 %hash) {
  call void %callee() [ "kcfi"(i32 %hash) ]
  ret void
}
