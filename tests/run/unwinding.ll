; An exception passes through frames of each shape, and its catcher finds its registers as it left them.
; with: unwinding.cpp

declare i64 @may_throw(i64, ptr)

define i64 @saves_registers(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f) {
  %first = call i64 @may_throw(i64 0, ptr null)
  %early = icmp eq i64 %a, 0
  br i1 %early, label %leave, label %go_on, !prof !0
leave:
  ret i64 %b
go_on:
  %r = call i64 @realigns(i64 %a)
  %1 = add i64 %r, %b
  %2 = mul i64 %1, %c
  %3 = xor i64 %2, %d
  %4 = sub i64 %3, %e
  %5 = or i64 %4, %f
  %6 = add i64 %5, %first
  ret i64 %6
}

define internal i64 @realigns(i64 %size) {
  %fixed = alloca i8, align 64
  %variable = alloca i8, i64 %size
  %a = call i64 @may_throw(i64 0, ptr %variable)
  %b = call i64 @may_throw(i64 1, ptr %fixed)
  %sum = add i64 %a, %b
  ret i64 %sum
}

!0 = !{!"branch_weights", i32 100, i32 1}
