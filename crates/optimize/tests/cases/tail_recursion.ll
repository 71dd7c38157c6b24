; passes: tail-recursion

declare void @keep(ptr)

define i32 @gcd(i32 %a, i32 %b) {
entry:
  %is_done = icmp eq i32 %b, 0
  br i1 %is_done, label %return, label %recurse
recurse:
  %rest = urem i32 %a, %b
  %deeper = call i32 @gcd(i32 %b, i32 %rest)
  br label %return
return:
  %result = phi i32 [ %a, %entry ], [ %deeper, %recurse ]
  ret i32 %result
}
; > b0:
; >   br label %b1
; > b2:
; >   %v2 = phi i32 [ %v3, %b1 ]
; >   ret i32 %v2
; > b3:
; >   %v4 = urem i32 %v3, %v5
; >   br label %b1
; > b1:
; >   %v3 = phi i32 [ %v0, %b0 ], [ %v5, %b3 ]
; >   %v5 = phi i32 [ %v1, %b0 ], [ %v4, %b3 ]
; >   %v6 = icmp eq i32 %v5, 0
; >   br i1 %v6, label %b2, label %b3

define i32 @factorial(i32 %n) {
  %is_done = icmp eq i32 %n, 0
  br i1 %is_done, label %done, label %recurse
recurse:
  %less = sub i32 %n, 1
  %deeper = call i32 @factorial(i32 %less)
  %product = mul nsw i32 %n, %deeper
  ret i32 %product
done:
  ret i32 1
}
; > b0:
; >   br label %b1
; > b2:
; >   %v1 = mul i32 %v2, 1
; >   ret i32 %v1
; > b3:
; >   %v3 = sub i32 %v4, 1
; >   %v5 = mul i32 %v2, %v4
; >   br label %b1
; > b1:
; >   %v4 = phi i32 [ %v0, %b0 ], [ %v3, %b3 ]
; >   %v2 = phi i32 [ 1, %b0 ], [ %v5, %b3 ]
; >   %v6 = icmp eq i32 %v4, 0
; >   br i1 %v6, label %b2, label %b3

define void @calls_itself_from_its_entry(i32 %n) {
  %a = alloca i32
  store i32 %n, ptr %a
  call void @calls_itself_from_its_entry(i32 1)
  ret void
}
; > b0:
; >   %v1 = alloca i32, i32 1, align 4
; >   br label %b1
; > b1:
; >   %v2 = phi i32 [ %v0, %b0 ], [ 1, %b1 ]
; >   store i32 %v2, ptr %v1, align 4
; >   br label %b1

define i32 @subtraction_is_not_associative(i32 %n) {
  %deeper = call i32 @subtraction_is_not_associative(i32 0)
  %difference = sub i32 %n, %deeper
  ret i32 %difference
}
; > unchanged

define i32 @returns_something_else(i32 %n) {
  %deeper = call i32 @returns_something_else(i32 0)
  ret i32 %n
}
; > unchanged

define void @passes_its_alloca(ptr captures(none) %p) {
  %a = alloca i32
  call void @passes_its_alloca(ptr %a)
  ret void
}
; > unchanged

define void @alloca_is_captured() {
  %a = alloca i32
  call void @keep(ptr %a)
  call void @alloca_is_captured()
  ret void
}
; > unchanged

define void @copies_its_argument(ptr byval(i64) %copy, ptr %next) {
  call void @copies_its_argument(ptr byval(i64) %next, ptr %next)
  ret void
}
; > unchanged

define weak void @may_be_replaced() {
  call void @may_be_replaced()
  ret void
}
; > unchanged
