; With "trap-func-name", each kind of trap calls that function. The module need not declare it.
@codes = global i32 0

define void @record(i8 zeroext %code) {
  %wide = zext i8 %code to i32
  store volatile i32 %wide, ptr @codes
  ret void
}

define i32 @main() {
  call void @llvm.debugtrap() "trap-func-name"="sched_yield"
  call void @llvm.ubsantrap(i8 200) "trap-func-name"="record"
  %code = load volatile i32, ptr @codes
  %is_right = icmp eq i32 %code, 200
  br i1 %is_right, label %right, label %wrong
right:
  call void @llvm.trap() #0
  unreachable
wrong:
  ret i32 1
}

define void @finish() {
  call void @_exit(i32 0)
  unreachable
}

declare void @_exit(i32)

attributes #0 = { "trap-func-name"="finish" }
