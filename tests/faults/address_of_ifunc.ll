; The address of a local ifunc leads to the chosen function, beside inline assembly too.
; link: static shared
define internal i32 @chosen() { ret i32 3 }
define internal ptr @resolver() { ret ptr @chosen }
@own = internal ifunc i32 (), ptr @resolver
@hidden = hidden ifunc i32 (), ptr @resolver
@stored = internal global ptr null

define internal void @store_hidden() {
  call void asm sideeffect "nop", ""()
  store volatile ptr @hidden, ptr @stored
  ret void
}

define i32 @main() {
  store volatile ptr @own, ptr @stored
  %first = load volatile ptr, ptr @stored
  %a = call i32 %first()
  call void @store_hidden()
  %second = load volatile ptr, ptr @stored
  %b = call i32 %second()
  %sum = add i32 %a, %b
  %bad = icmp ne i32 %sum, 6
  %status = zext i1 %bad to i32
  ret i32 %status
}
