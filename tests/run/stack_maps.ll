; A moving collector, in tests/support, finds the pointers of a frame by its stack map and moves their object.
; only: x86_64 aarch64
; with: collector.c
; link: static

declare void @collect(i64)
declare void @check_patch_point(i64, ptr)
declare ptr addrspace(1) @allocate()
declare i32 @__gxx_personality_v0(...)

@shadowed = global ptr @with_patch_point

define i64 @twice(i64 %x) noinline {
  %sum = add i64 %x, %x
  ret i64 %sum
}

define i64 @with_patch_point(i64 %x) noinline {
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 3, i32 8, i64 %x)
  %sum = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 4, i32 20, ptr @twice, i32 1, i64 %x, i64 %x)
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 5, i32 16, ptr null, i32 0)
  ret i64 %sum
}

define i32 @main() gc "statepoint-example" personality ptr @__gxx_personality_v0 {
  %object = call ptr addrspace(1) @allocate()
  %field = getelementptr i64, ptr addrspace(1) %object, i64 1
  store i64 21, ptr addrspace(1) %field
  %number = call i64 @twice(i64 4)
  %first = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(
      i64 1, i32 0, ptr elementtype(void (i64)) @collect, i32 1, i32 0, i64 1, i32 0, i32 0)
      [ "deopt"(i32 -7, i64 81985529216486895, i64 %number), "gc-live"(ptr addrspace(1) %object, ptr addrspace(1) %field) ]
  %object.1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %first, i32 0, i32 0)
  %field.1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %first, i32 0, i32 1)
  %second = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(
      i64 2, i32 0, ptr elementtype(void (i64)) @collect, i32 1, i32 0, i64 2, i32 0, i32 0)
      [ "deopt"(i32 -7, i64 81985529216486895, i64 %number), "gc-live"(ptr addrspace(1) %field.1, ptr addrspace(1) %object.1) ]
      to label %next unwind label %pad
next:
  %field.2 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %second, i32 1, i32 0)
  %value = load i64, ptr addrspace(1) %field.2
  %third = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(
      i64 6, i32 0, ptr elementtype(i64 (i64)) @with_patch_point, i32 1, i32 0, i64 %value, i32 0, i32 0)
  %result = call i64 @llvm.experimental.gc.result.i64(token %third)
  call void @check_patch_point(i64 5, ptr @with_patch_point)
  call void @collect(i64 2882400015) [ "deopt"(i32 -7, i64 81985529216486895, i64 %number) ]
  %wrong = icmp ne i64 %result, 42
  %status = zext i1 %wrong to i32
  ret i32 %status
pad:
  %token = landingpad token cleanup
  %field.3 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 1, i32 0)
  %lost = load i32, ptr addrspace(1) %field.3
  ret i32 %lost
}
