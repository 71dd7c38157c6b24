; What is particular to PowerPC.
; flags: -mtriple powerpc64le-linux-gnu

define i64 @counted_loop_with_update(ptr %start, i64 %count) {
entry:
  br label %loop
loop:
  %left = phi i64 [ %count, %entry ], [ %fewer, %loop ]
  %at = phi ptr [ %start, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %next = getelementptr i64, ptr %at, i64 1
  %word = load i64, ptr %next
  %more = add i64 %sum, %word
  %fewer = add i64 %left, -1
  %is_done = icmp eq i64 %fewer, 0
  br i1 %is_done, label %done, label %loop
done:
  ret i64 %more
}
; > mtctr 4; li 5, 0; ldu 6, 8(3); add 5, 5, 6; bc 16, 0, *; mr 3, 5; blr

define i64 @record_form(i64 %a, i64 %b) {
  %both = and i64 %a, %b
  %is_none = icmp eq i64 %both, 0
  %chosen = select i1 %is_none, i64 %a, i64 %b
  ret i64 %chosen
}
; > and. 5, 3, 4; isel 3, 3, 4, 2; blr

define i64 @condition_logic(i64 %a, i64 %b, i64 %c) {
  %first = icmp slt i64 %a, %b
  %second = icmp ult i64 %b, %c
  %both = and i1 %first, %second
  %chosen = select i1 %both, i64 %a, i64 %c
  ret i64 %chosen
}
; > cmpd 3, 4; cmpld 1, 4, 5; crnand 2, 0, 4; isel 3, 5, 3, 2; blr

define i32 @reversed_load(ptr %p) {
  %word = load i32, ptr %p
  %swapped = call i32 @llvm.bswap.i32(i32 %word)
  ret i32 %swapped
}
; > lwbrx 3, 0, 3; blr

define double @integer_loaded_as_float(ptr %p) {
  %word = load i32, ptr %p
  %real = sitofp i32 %word to double
  ret double %real
}
; > lfiwax 0, 0, 3; fcfid 1, 0; blr

define double @byte_loaded_as_float(ptr %p) "target-cpu"="pwr9" {
  %byte = load i8, ptr %p
  %real = uitofp i8 %byte to double
  ret double %real
}
; > lxsibzx 0, 0, 3; fcfid 1, 0; blr

define void @indirect_tail_call(ptr %callee) "target-cpu"="pwr10" {
  tail call void %callee()
  ret void
}
; > mr 12, 3; mtctr 12; bctr

define ptr @relative_address() "target-cpu"="pwr10" {
  ret ptr @relative_address
}
; > pld 3, relative_address@got@pcrel; blr

define fastcc i64 @floats_take_no_general_register(double %x, i64 %y) {
  ret i64 %y
}
; > blr

define internal void @near() {
  ret void
}
; > blr

; Only a callee that may have another TOC is followed by room to restore it.
define void @calls(ptr %callee) {
  call void %callee()
  call void @near()
  call void @far(ptr null)
  ret void
}
; > 1: addis 2, 12, *; addi 2, 2, *; mflr 0; std 0, 16(1); stdu 1, -32(1)
; > mr 12, 3; std 2, 24(1); mtctr 12; bctrl; ld 2, 24(1); bl near; li 3, 0; bl far; nop
; > addi 1, 1, 32; ld 0, 16(1); mtlr 0; blr

define void @probed_and_without_toc() "probe-stack"="inline-asm" "target-cpu"="pwr10" {
  %room = alloca [9000 x i8]
  call void @far(ptr %room)
  ret void
}
; > mflr 0; std 0, 16(1); li 12, -9040; mr 0, 1; cmpdi 12, -4096; bge .+16; stdu 0, -4096(1); addi 12, 12, 4096; b .-16
; > stdux 0, 1, 12; addi 3, 1, 32; bl far@notoc; addi 1, 1, 9040; ld 0, 16(1); mtlr 0; blr

declare void @far(ptr)
declare i32 @llvm.bswap.i32(i32)

; The extension has another user, so it stays, but the rotation does not wait for it.
define i64 @rotate_by_shared_word(i64 %x, i32 %n, ptr %out) {
  %count = zext i32 %n to i64
  store i64 %count, ptr %out
  %r = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 %count)
  ret i64 %r
}
; > clrldi 4, 4, 32; std 4, 0(5); rotld 3, 3, 4; blr

define void @counted_loop_with_long_steps(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %a
  %next = add nuw i64 %i, 4
  %ends = icmp eq i64 %next, %n
  br i1 %ends, label %done, label %loop
done:
  ret void
}
; > addi 3, 3, -16; addi 4, 4, -4; rldicl 4, 4, 62, 2; addi 4, 4, 1; li 5, 1; mtctr 4; stwu 5, 16(3); bc 16, 0, *; blr
