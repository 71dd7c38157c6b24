; An alias of an ifunc is an ifunc too: a call through it, or through its address, reaches the chosen function, not the resolver.
; link: static shared
define internal i32 @chosen() { ret i32 3 }
define internal ptr @resolver() { ret ptr @chosen }
@indirect = ifunc i32 (), ptr @resolver
@exported = alias i32 (), ptr @indirect
@unnamed = private alias i32 (), ptr @exported
@own = internal alias i8, ptr @indirect
@stored = global ptr @unnamed

define i32 @main() {
  %a = call i32 @exported()
  %b = call i32 @unnamed()
  %c = call i32 @own()
  %pointer = load volatile ptr, ptr @stored
  %d = call i32 %pointer()
  store volatile ptr @own, ptr @stored
  %taken = load volatile ptr, ptr @stored
  %e = call i32 %taken()
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %sum = add i32 %abcd, %e
  %bad = icmp ne i32 %sum, 15
  %status = zext i1 %bad to i32
  ret i32 %status
}
