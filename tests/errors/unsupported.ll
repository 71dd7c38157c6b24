; error: 1:22: an integer of more than 32767 bits is not supported
@x = external global i40000

; error: 1:18: the attribute `safestack` is not supported
define void @f() safestack {
  ret void
}

; error: 1:1: the attribute `swiftasync` is not supported
define void @f(ptr swiftasync %x) {
  ret void
}

; error: 2:3: the operand bundle "funclet" is not supported
define void @f() {
  call void @f() [ "funclet"(token none) ]
  ret void
}

; error: 1:1: the type ptr addrspace(270) is not supported
define void @f(ptr addrspace(270) %p) {
  ret void
}

; error: 1:1: a value that needs more than 65536 registers is not supported
define void @f([70000 x i8] %a) {
  ret void
}

; error: 1:1: the target `riscv64-linux-gnu` is not supported
target triple = "riscv64-linux-gnu"

; error: 2:6: on this target, the tiny code model is not supported
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"Code Model", i32 0}

; error: 2:3: the type <vscale x 2 x i64> is not supported
define void @f(ptr %p) {
  %a = load <vscale x 2 x i64>, ptr %p
  ret void
}

; error: 1:1: the calling convention `anyregcc` is not supported
define anyregcc void @f() {
  ret void
}

; error: 3:3: the intrinsic `llvm.x86.xend` is not supported
declare void @llvm.x86.xend()
define void @f() {
  call void @llvm.x86.xend()
  ret void
}

; error: 3:3: the intrinsic `llvm.x86.tilezero` is not supported
declare void @llvm.x86.tilezero(i8)
define void @f() "target-features"="+amx-tile" {
  call void @llvm.x86.tilezero(i8 0)
  ret void
}

; error: 3:3: `llvm.x86.bmi.pdep.32` needs the target feature `bmi2`, which this function lacks
declare i32 @llvm.x86.bmi.pdep.32(i32, i32)
define i32 @f(i32 %a) {
  %b = call i32 @llvm.x86.bmi.pdep.32(i32 %a, i32 %a)
  ret i32 %b
}

; error: 2:3: unwinding to one of Windows' pads is not supported
define void @f() personality ptr @f {
  invoke void @f() to label %done unwind label %pad
pad:
  %token = cleanuppad within none []
  cleanupret from %token unwind to caller
done:
  ret void
}

; error: 2:1: the type <vscale x 4 x i32> is not supported
target triple = "aarch64-linux-gnu"
define void @f(<vscale x 4 x i32> %x) "target-features"="+sve" {
  ret void
}

; error: 2:19: the attribute `split-stack` on a variable is not supported
@x = global i32 0 #0
attributes #0 = { "split-stack" }

; error: 1:1: the attribute `noimplicitfloat` on a function that has vector registers is not supported
define void @f() noimplicitfloat {
  ret void
}

; error: 2:3: `llvm.get.dynamic.area.offset` with a result of type i65 is not supported
define i65 @f() {
  %offset = call i65 @llvm.get.dynamic.area.offset()
  ret i65 %offset
}

; error: 3:3: on this target, computing with `fp128` is not supported
target triple = "powerpc-unknown-linux-gnu"
define fp128 @f(fp128 %x) {
  %sum = fadd fp128 %x, %x
  ret fp128 %sum
}

; error: 2:3: reaching a segment by anything but a load or a store is not supported
define void @f(ptr addrspace(256) %p) {
  %old = atomicrmw add ptr addrspace(256) %p, i32 1 monotonic
  ret void
}

; error: 2:3: a variable in the register `rbx`, which is not reserved, is not supported
define i64 @f() {
  %value = call i64 @llvm.read_register.i64(metadata !0)
  ret i64 %value
}
!0 = !{!"rbx"}

; error: 2:3: computing with floats or vectors without their registers is not supported
define i32 @f(i32 %x) "target-features"="-sse" {
  %float = sitofp i32 %x to float
  %bits = bitcast float %float to i32
  ret i32 %bits
}

; error: 1:1: on this target, the attribute `shadowcallstack` is not supported
define void @f() shadowcallstack {
  ret void
}
