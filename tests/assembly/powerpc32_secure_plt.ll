; With the secure PLT, a call through it needs r30. One function that asks for that PLT decides for the whole object.
; flags: -mtriple powerpc-linux-gnu -relocation-model pic

target triple = "powerpc-unknown-linux-gnu"

define void @guaranteed_tail_call() "target-features"="+secure-plt" {
  musttail call void @far()
  ret void
}
; > mflr 0; stw 0, 4(1); stwu 1, -16(1); stw 30, 12(1); bcl 20, 31, .+4; mflr 30; addis 30, *; addi 30, *
; > lwz 12, *; lwz 0, 20(1); mtlr 0; lwz 30, 12(1); addi 1, 1, 16; mtctr 12; bctr

define void @without_the_attribute() {
  tail call void @far()
  ret void
}
; > mflr 0; stw 0, 4(1); stwu 1, -16(1); stw 30, 12(1); bcl 20, 31, .+4; mflr 30; addis 30, *; addi 30, *
; > bl far+32768@plt; lwz 0, 20(1); mtlr 0; lwz 30, 12(1); addi 1, 1, 16; blr

declare void @far()
