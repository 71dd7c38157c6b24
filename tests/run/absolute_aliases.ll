; Aliases of numbers, as Julia names the objects of its heap, and a function that has no personality but an invoke.
; only: 64-bit

@hidden = private alias i8, inttoptr (i64 140224454401296 to ptr)
@exported = alias i8, inttoptr (i64 4096 to ptr)
@table = global [2 x ptr] [ptr @hidden, ptr getelementptr (i8, ptr @exported, i64 8)]

define i64 @distance() noinline {
  %first = load volatile i64, ptr @table
  %second = load volatile i64, ptr getelementptr (ptr, ptr @table, i64 1)
  %distance = sub i64 %first, %second
  ret i64 %distance
}

define i32 @main() personality ptr null {
  %distance = invoke i64 @distance() to label %next unwind label %pad
next:
  %end = getelementptr i8, ptr @exported, i64 %distance
  %differs = icmp ne ptr %end, getelementptr (i8, ptr @hidden, i64 -8)
  %status = zext i1 %differs to i32
  ret i32 %status
pad:
  %exception = landingpad { ptr, i32 } cleanup
  ret i32 2
}
