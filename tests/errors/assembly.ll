; error: 3:3: in this assembly: no such instruction
define void @f() {
  call void asm sideeffect "nop; nop", ""()
  call void asm sideeffect "nop\0Amistake %eax", ""()
  ret void
}

; error: 2:1: in this assembly: no such instruction
module asm "nop"
module asm "mistake"

; error: 2:3: in this assembly, there is no operand `3`
define void @f() {
  call void asm sideeffect "incl $3", "r"(i32 1)
  ret void
}
