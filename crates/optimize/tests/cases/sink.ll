; passes: sink

define i32 @into_the_side_that_uses_it(i1 %c, ptr %p, i32 %x) {
entry:
  %loaded = load i32, ptr %p
  %product = mul i32 %loaded, %x
  br i1 %c, label %use, label %skip
use:
  ret i32 %product
skip:
  ret i32 0
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b1:
; >   %v3 = load i32, ptr %v1, align 4
; >   %v4 = mul i32 %v3, %v2
; >   ret i32 %v4
; > b2:
; >   ret i32 0

define i32 @load_stays_above_a_store(i1 %c, ptr %p, ptr %q) {
entry:
  %loaded = load i32, ptr %p
  br i1 %c, label %write, label %skip
write:
  store i32 1, ptr %q
  br label %use
use:
  ret i32 %loaded
skip:
  ret i32 0
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b1:
; >   %v3 = load i32, ptr %v1, align 4
; >   store i32 1, ptr %v2, align 4
; >   br label %b3
; > b2:
; >   ret i32 0
; > b3:
; >   ret i32 %v3

define void @increment_follows_the_last_use(ptr %start, ptr %end, i32 %x) {
entry:
  %invariant = mul i32 %x, %x
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i8, ptr %p, i64 4
  store i32 %invariant, ptr %p
  %is_done = icmp eq ptr %next, %end
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}
; > b0:
; >   %v3 = mul i32 %v2, %v2
; >   br label %b1
; > b1:
; >   %v4 = phi ptr [ %v0, %b0 ], [ %v5, %b1 ]
; >   store i32 %v3, ptr %v4, align 4
; >   %v5 = getelementptr i8, ptr %v4, i64 4
; >   %v6 = icmp eq ptr %v5, %v1
; >   br i1 %v6, label %b2, label %b1
; > b2:
; >   ret void

define i32 @load_stays_above_a_store_in_its_block(i1 %c, ptr %p, ptr %q) {
  %loaded = load i32, ptr %p
  store i32 1, ptr %q
  br i1 %c, label %use, label %skip
use:
  ret i32 %loaded
skip:
  ret i32 0
}
; > unchanged
