; error: 3:3: a call of `forbidden`, which has the attribute `error`: say "no"
declare void @forbidden() "dontcall-error"="say \22no\22"
define void @f() {
  tail call void @forbidden()
  ret void
}

; error: 4:3: a call into SME's streaming mode, or with its matrix state, is not supported
target triple = "aarch64-linux-gnu"
declare void @streaming() "aarch64_pstate_sm_enabled"
define void @f() "target-features"="+sme" {
  call void @streaming()
  ret void
}

; error: 3:3: a call into SME's streaming mode, or with its matrix state, is not supported
target triple = "aarch64-linux-gnu"
define void @f(ptr %callee) "target-features"="+sme" {
  call void %callee() "aarch64_inout_za"
  ret void
}

; error: 2:18: the attribute `aarch64_pstate_sm_compatible` is not supported
target triple = "aarch64-linux-gnu"
define void @f() "aarch64_pstate_sm_compatible" {
  ret void
}

; error: 3:3: a call of a function with `no_callee_saved_registers` is not supported
declare void @careless() "no_callee_saved_registers"
define void @f() {
  call void @careless()
  ret void
}

; error: 1:18: the attribute `warn-stack-size` takes a number
define void @f() "warn-stack-size"="much" {
  ret void
}

; error: 2:1: the target feature `+tpidr-el1` is not supported
target triple = "aarch64-linux-gnu"
define void @f() "target-features"="+tpidr-el1" {
  ret void
}

; error: 2:1: the target feature `+longcall` is not supported
target triple = "powerpc64le-linux-gnu"
define void @f() "target-features"="+longcall" {
  ret void
}

; error: 2:1: the processor `pwr7` is not supported
target triple = "powerpc64le-linux-gnu"
define void @f() "target-cpu"="pwr7" {
  ret void
}

; error: 2:6: the module flag "ptrauth-elf-got" is not supported
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"ptrauth-elf-got", i32 1}
