; Arguments on the stack follow the stack pointer as allocations move it, and keep their alignment.

@source = global [40 x i64] zeroinitializer, align 128
@size = global i64 16
@seen = global ptr null
@errors = global i64 0

define void @check(ptr %copy, i64 %mask, i64 %expected) noinline {
  store volatile ptr %copy, ptr @seen
  %address = load volatile i64, ptr @seen
  %misaligned = and i64 %address, %mask
  %last = getelementptr i64, ptr %copy, i64 39
  %found = load i64, ptr %last
  %wrong = xor i64 %found, %expected
  %before = load i64, ptr @errors
  %either = or i64 %misaligned, %wrong
  %after = or i64 %before, %either
  store i64 %after, ptr @errors
  ret void
}

define void @takes_two(ptr byval([40 x i64]) align 16 %first, ptr byval([40 x i64]) align 16 %second, i64 %expected) noinline {
  call void @check(ptr %first, i64 15, i64 %expected)
  call void @check(ptr %second, i64 15, i64 %expected)
  ret void
}

define void @takes_aligned(i64 %expected, ptr byval([40 x i64]) align 128 %copy) noinline {
  call void @check(ptr %copy, i64 127, i64 %expected)
  ret void
}

; The allocation comes after the call, so the address of the arguments differs from one turn to the next.
define void @in_loop() noinline {
entry:
  br label %loop
loop:
  %turn = phi i64 [1, %entry], [%next, %loop]
  store i64 %turn, ptr getelementptr (i64, ptr @source, i64 39)
  call void @takes_two(ptr byval([40 x i64]) align 16 @source, ptr byval([40 x i64]) align 16 @source, i64 %turn)
  %size = load volatile i64, ptr @size
  %buffer = alloca i8, i64 %size
  store volatile ptr %buffer, ptr @seen
  call void @takes_two(ptr byval([40 x i64]) align 16 @source, ptr byval([40 x i64]) align 16 @source, i64 %turn)
  %next = add i64 %turn, 1
  %again = icmp ult i64 %next, 10
  br i1 %again, label %loop, label %end
end:
  ret void
}

define void @aligned() noinline {
entry:
  br label %loop
loop:
  %turn = phi i64 [1, %entry], [%next, %loop]
  store i64 %turn, ptr getelementptr (i64, ptr @source, i64 39)
  %top = call ptr @llvm.stacksave()
  %buffer = alloca [2 x i64], i64 %turn
  store volatile i64 %turn, ptr %buffer
  call void @takes_aligned(i64 %turn, ptr byval([40 x i64]) align 128 @source)
  %kept = load volatile i64, ptr %buffer
  call void @check(ptr @source, i64 0, i64 %kept)
  call void @llvm.stackrestore(ptr %top)
  call void @takes_aligned(i64 %turn, ptr byval([40 x i64]) align 128 @source)
  %next = add i64 %turn, 1
  %again = icmp ult i64 %next, 10
  br i1 %again, label %loop, label %end
end:
  ret void
}

define void @aligned_and_probed() noinline "probe-stack"="inline-asm" {
  %size = load volatile i64, ptr @size
  %more = add i64 %size, 9000
  %first = alloca i8, i64 %more
  store volatile ptr %first, ptr @seen
  call void @takes_aligned(i64 9, ptr byval([40 x i64]) align 128 @source)
  %second = alloca i8, i64 %size
  store volatile i64 9, ptr %second
  call void @takes_aligned(i64 9, ptr byval([40 x i64]) align 128 @source)
  %kept = load volatile i64, ptr %second
  call void @check(ptr @source, i64 0, i64 %kept)
  ret void
}

define i32 @main() {
  call void @in_loop()
  call void @aligned()
  call void @aligned_and_probed()
  %errors = load i64, ptr @errors
  %failed = icmp ne i64 %errors, 0
  %status = zext i1 %failed to i32
  ret i32 %status
}
