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

; error: 7:3: in this assembly: no such instruction
module asm ".macro wrong"
module asm "mistake"
module asm ".endm"
define void @f() {
  call void asm sideeffect "nop\0A# 100 \22other.S\22\0Anop", ""()
  call void asm sideeffect "incl %eax", ""()
  call void asm sideeffect "wrong", ""()
  call void asm sideeffect "incl %eax", ""()
  ret void
}

; error: 2:3: in this assembly: local label
define void @f() {
  call void asm sideeffect "jmp 7f", ""()
  call void asm sideeffect "incl %eax", ""()
  ret void
}

; error: 2:3: in this assembly, the constraint `I` does not allow 32
define void @f() {
  call void asm sideeffect "shll $0, %eax", "I"(i32 32)
  ret void
}

; error: 2:3: in this assembly, the operands are not at the top of the x87's stack
define void @f(double %x) {
  call void asm sideeffect "", "{st(1)}"(double %x)
  ret void
}

; error: 2:3: assembly that needs more registers than are free is not supported
define void @f(i32 %a, i32 %b) {
  call void asm sideeffect "", "Q,Q,~{rax},~{rbx},~{rcx}"(i32 %a, i32 %b)
  ret void
}
