; error: 2:3: the type x86_fp80 is not supported
define void @f(ptr %p) {
  %a = load x86_fp80, ptr %p
  ret void
}

; error: 1:17: a scalable vector is not supported
declare void @g(<vscale x 2 x i64>)

; error: 1:22: an integer of more than 32767 bits is not supported
@x = external global i40000

; error: 1:8: the calling convention `ghccc` is not supported
define ghccc void @f() {
  ret void
}

; error: 1:18: the attribute `sspstrong` is not supported
define void @f() sspstrong {
  ret void
}

; error: 1:1: the attribute `swiftself` is not supported
define void @f(ptr swiftself %x) {
  ret void
}

; error: 2:20: the operand bundle "deopt" is not supported
define void @f() {
  call void @f() [ "deopt"() ]
  ret void
}

; error: 2:3: inline assembly is not supported
define void @f() {
  call void asm "nop", ""()
  ret void
}

; error: 1:1: module-level assembly is not supported
module asm "nop"

; error: 3:3: the intrinsic `llvm.x86.sse.sfence` is not supported
declare void @llvm.x86.sse.sfence()
define void @f() {
  call void @llvm.x86.sse.sfence()
  ret void
}

; error: 2:3: an atomic operation on more than 64 bits is not supported
define void @f(ptr %p) {
  %a = load atomic i128, ptr %p seq_cst, align 16
  ret void
}

; error: 1:1: the type ptr addrspace(257) is not supported
define void @f(ptr addrspace(257) %p) {
  ret void
}

; error: 1:1: a value that needs more than 65536 registers is not supported
define void @f([70000 x i8] %a) {
  ret void
}

; error: 2:3: `invoke` is not supported
define void @f() {
  invoke void @f() to label %a unwind label %b
a:
  ret void
b:
  %e = landingpad i32 cleanup
  ret void
}

; error: 1:1: the target `riscv64-linux-gnu` is not supported
target triple = "riscv64-linux-gnu"

; error: 2:6: the module flag "Code Model" is not supported
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"Code Model", i32 4}
