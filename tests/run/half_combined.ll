; Code is right even if combining stops between two rules that are meant to go together.
; flags: -rewrite-limit=1

define internal void @copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 16, i1 false)
  ret void
}

define i32 @main() {
  %copy = alloca [4 x i32]
  call void @copy(ptr %copy, ptr @words)
  %first = load i32, ptr %copy
  ret i32 %first
}

@words = global [4 x i32] [i32 0, i32 1, i32 2, i32 3]
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
