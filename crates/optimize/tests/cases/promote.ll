; passes: promote

declare void @keep(ptr)

define i32 @variable(i1 %c) {
  %x = alloca i32
  store i32 1, ptr %x
  br i1 %c, label %change, label %return
change:
  store i32 2, ptr %x
  br label %return
return:
  %result = load i32, ptr %x
  ret i32 %result
}
; > b0:
; >   br i1 %v0, label %b1, label %b2
; > b1:
; >   br label %b2
; > b2:
; >   %v1 = phi i32 [ 1, %b0 ], [ 2, %b1 ]
; >   ret i32 %v1

define i32 @address_escapes() {
  %x = alloca i32
  store i32 1, ptr %x
  call void @keep(ptr %x)
  %result = load i32, ptr %x
  ret i32 %result
}
; > unchanged

define i32 @volatile_access() {
  %x = alloca i32
  store volatile i32 1, ptr %x
  %result = load i32, ptr %x
  ret i32 %result
}
; > unchanged
