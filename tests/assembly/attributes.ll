declare void @eager() nonlazybind
declare dso_local void @near() nonlazybind
declare void @apart() nomerge noreturn

define void @calls_through_got() {
  call void @eager()
  call void @near()
  tail call void @eager()
  ret void
}
; > *; callq *eager@GOTPCREL(%rip); call near@PLT; *; jmpq *eager@GOTPCREL(%rip)

define void @library_through_got(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
}
; > jmpq *memmove@GOTPCREL(%rip)

define void @keeps_calls_apart(i1 %which) {
  br i1 %which, label %first, label %second
first:
  call void @apart()
  unreachable
second:
  call void @apart()
  unreachable
}
; > *; *; *; call apart@PLT; call apart@PLT

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"RtLibUseGOT", i32 1}
