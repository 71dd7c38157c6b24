; Data at a function's entry, which starts with a jump over the rest.
; only: x86_64

define i32 @marked(i32 %x) noinline prologue <{ i8, i8, i32 }> <{ i8 235, i8 4, i32 40 }> {
  %sum = add i32 %x, 1
  ret i32 %sum
}

define i32 @main() {
  %mark = load i32, ptr getelementptr (i8, ptr @marked, i32 2), align 1
  %sum = call i32 @marked(i32 %mark)
  %status = sub i32 %sum, 41
  ret i32 %status
}
