; A module that looks at frames keeps them all, on 32-bit PowerPC.
; flags: -mtriple powerpc-linux-gnu -relocation-model static

target triple = "powerpc-unknown-linux-gnu"

define void @passes_its_frame() {
  %frame = tail call ptr @llvm.frameaddress.p0(i32 0)
  tail call void @far(ptr %frame)
  ret void
}
; > mflr 0; stw 0, 4(1); stwu 1, -16(1); stw 31, 12(1); mr 31, 1; mr 3, 31; bl far
; > lwz 0, 20(31); mtlr 0; addi 0, 31, 16; lwz 31, 12(31); mr 1, 0; blr

declare void @far(ptr)
declare ptr @llvm.frameaddress.p0(i32)
