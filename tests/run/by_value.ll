; An argument too large to copy piece by piece, which the callee changes.

@original = global [1000 x i32] zeroinitializer

define i32 @take_last(ptr byval([1000 x i32]) %copy) noinline {
  %at = getelementptr i32, ptr %copy, i64 999
  %last = load i32, ptr %at
  store volatile i32 0, ptr %at
  %first = load i32, ptr %copy
  %sum = add i32 %first, %last
  ret i32 %sum
}

define i32 @main() {
  %at = getelementptr i32, ptr @original, i64 999
  store i32 100, ptr @original
  store i32 21, ptr %at
  %taken = call i32 @take_last(ptr byval([1000 x i32]) @original)
  %left = load i32, ptr %at
  %is_copied = icmp eq i32 %taken, 121
  %is_kept = icmp eq i32 %left, 21
  %is_right = and i1 %is_copied, %is_kept
  %status = select i1 %is_right, i32 0, i32 1
  ret i32 %status
}
