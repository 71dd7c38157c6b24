; Intel's syntax means what it means to LLVM, where GNU `as` alone would read it differently.
; only: x86_64
; link: shared

module asm ".intel_syntax"
module asm ".set STEP, 3"
module asm ".macro jump_if condition, target"
module asm "j\5Ccondition \5Ctarget"
module asm ".endm"
module asm ".globl le; .hidden le; .type le, @function"
module asm "le: mov eax, 1 << STEP /* three"
module asm "*/ + 1; cmp eax, 16; jump_if ne, 1f; ret"
module asm "1: ud2"
module asm ".size le, . - le"

@near = internal constant [2 x i64] [i64 6, i64 7]
@Byte = global i64 8

declare hidden i32 @le()
declare void @abort()

define internal void @expect(i64 %found, i64 %wanted) {
  %is_right = icmp eq i64 %found, %wanted
  br i1 %is_right, label %right, label %wrong
wrong:
  call void @abort()
  unreachable
right:
  ret void
}

define i32 @main() {
  %rounded = call i64 asm inteldialect "mov $0, 20 + 15 & -16", "=r"()
  call void @expect(i64 %rounded, i64 32)
  %logic = call i64 asm inteldialect "mov $0, 1 | 2 ^ 3 and 4", "=r"()
  call void @expect(i64 %logic, i64 3)
  %signed = call i64 asm inteldialect "mov $0, -15 - STEP >> 7 % 4 - 1", "=r"()
  call void @expect(i64 %signed, i64 -5)
  %radixes = call i64 asm inteldialect "mov $0, 0ffh + 101b + 17o", "=r"()
  call void @expect(i64 %radixes, i64 275)
  %address = call i64 asm inteldialect "lea $0, [$1 + 2*$1 - 8 & 15]", "=r,r"(i64 100)
  call void @expect(i64 %address, i64 308)
  %directive = call i64 asm inteldialect ".byte 0xb8; .long 1 << 1 + 1", "={ax}"()
  call void @expect(i64 %directive, i64 3)

  %first = call i64 asm inteldialect "mov $0, qword ptr [rip + ${1:c}]", "=r,s"(ptr @near)
  call void @expect(i64 %first, i64 6)
  %second = call i64 asm inteldialect "mov $0, [rip + near + 1 << 3]", "=r"()
  call void @expect(i64 %second, i64 7)
  %exported = call i64 asm inteldialect "mov $0, [rip + Byte@GOTPCREL]; mov $0, [$0]", "=r"()
  call void @expect(i64 %exported, i64 8)
  %called = call i64 asm alignstack inteldialect "call le", "={ax},~{flags}"()
  call void @expect(i64 %called, i64 16)

  %cells = alloca [2 x i64]
  call void asm inteldialect "mov qword ptr $$8 $0, $$9", "=*m"(ptr elementtype([2 x i64]) %cells)
  %cell = getelementptr i64, ptr %cells, i64 1
  %stored = load i64, ptr %cell
  call void @expect(i64 %stored, i64 9)

  ; This instruction has the other of its two names here.
  %difference = call double asm inteldialect "fsubrp", "={st},0,{st(1)},~{st(1)}"(double 5.0, double 3.0)
  %whole = fptosi double %difference to i64
  call void @expect(i64 %whole, i64 2)
  %below = call i8 asm inteldialect "cmp $1, 1 << 1 + 1", "={@ccb},r"(i64 3)
  %flag = zext i8 %below to i64
  call void @expect(i64 %flag, i64 1)
  ret i32 0
}
