; A nested function is called through a trampoline on the stack, which must therefore be executable.
; link: executable-stack

define internal i32 @nested(ptr nest %frame, i32 %x) {
  %outer = load i32, ptr %frame
  %sum = add i32 %outer, %x
  ret i32 %sum
}

define i32 @apply(ptr %function) noinline {
  %result = call i32 %function(i32 2)
  ret i32 %result
}

define i32 @main() {
  %frame = alloca i32
  %memory = alloca [48 x i8], align 16
  store i32 40, ptr %frame
  call void @llvm.init.trampoline(ptr %memory, ptr @nested, ptr %frame)
  %function = call ptr @llvm.adjust.trampoline(ptr %memory)
  %result = call i32 @apply(ptr %function)
  %status = sub i32 %result, 42
  ret i32 %status
}
