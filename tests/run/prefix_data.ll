; Data just before a function's entry, as GHC keeps its info tables: with a distance and the alignment that is stated.
; only: 64-bit

@payload = internal constant i32 77

define internal i32 @described() align 8 prefix <{ i32, i32 }> <{
    i32 trunc (i64 sub (i64 ptrtoint (ptr @payload to i64), i64 ptrtoint (ptr @described to i64)) to i32), i32 5 }> {
  ret i32 1
}

define internal i32 @with_assembly() align 16 prefix i32 9 {
  call void asm sideeffect "nop\0A\09nop", "~{dirflag},~{fpsr},~{flags}"()
  ret i32 2
}

@functions = global [2 x ptr] [ptr @described, ptr @with_assembly]

define i32 @main() {
  %first = load volatile ptr, ptr @functions
  %at.distance = getelementptr i8, ptr %first, i32 -8
  %distance = load i32, ptr %at.distance
  %at.payload = getelementptr i8, ptr %first, i32 %distance
  %payload = load i32, ptr %at.payload
  %at.tag = getelementptr i8, ptr %first, i32 -4
  %tag = load i32, ptr %at.tag
  %one = call i32 %first()

  %second = load volatile ptr, ptr getelementptr (ptr, ptr @functions, i32 1)
  %at.nine = getelementptr i8, ptr %second, i32 -4
  %nine = load i32, ptr %at.nine
  %address = ptrtoint ptr %at.nine to i32
  %misalignment = and i32 %address, 15
  %two = call i32 %second()

  %a = add i32 %payload, %tag
  %b = add i32 %a, %one
  %c = add i32 %b, %nine
  %d = add i32 %c, %two
  %e = add i32 %d, %misalignment
  %status = sub i32 %e, 94
  ret i32 %status
}
