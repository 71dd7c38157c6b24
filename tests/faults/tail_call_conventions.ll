; A tail call is no jump if its result or its arguments would then be in the wrong place.
; only: x86_64

@triple = global {double, double, double} {double 1.0, double 2.0, double 3.0}
@words = global [3 x i64] [i64 1, i64 2, i64 3], align 64
@seen = global ptr null

; The third double is on the x87's stack in C's convention, and in xmm2 with `fastcc`.
define {double, double, double} @in_c() noinline {
  %triple = load volatile {double, double, double}, ptr @triple
  ret {double, double, double} %triple
}

define fastcc {double, double, double} @fast() noinline {
  %triple = tail call {double, double, double} @in_c()
  ret {double, double, double} %triple
}

define void @drops() noinline {
  tail call {double, double, double} @in_c()
  ret void
}

define double @invokes() noinline personality ptr @__gcc_personality_v0 {
  %triple = invoke {double, double, double} @in_c() to label %returned unwind label %thrown
returned:
  %third = extractvalue {double, double, double} %triple, 2
  ret double %third
thrown:
  landingpad {ptr, i32} cleanup
  unreachable
}

declare i32 @__gcc_personality_v0(...)

; These conventions pass the addresses of copies. Each turn adds its number to the first, and swaps them.
define preserve_nonecc i64 @swaps(ptr byval([3 x i64]) %a, ptr byval([3 x i64]) %b, i64 %turns) noinline {
  %first = load i64, ptr %a
  %more = add i64 %first, %turns
  store i64 %more, ptr %a
  %left = sub i64 %turns, 1
  %is_last = icmp eq i64 %turns, 0
  br i1 %is_last, label %end, label %again
again:
  %result = musttail call preserve_nonecc i64 @swaps(ptr byval([3 x i64]) %b, ptr byval([3 x i64]) %a, i64 %left)
  ret i64 %result
end:
  ret i64 %more
}

define win64cc i64 @changes(ptr byval([3 x i64]) %copy) noinline {
  %old = atomicrmw xchg ptr %copy, i64 77 monotonic
  ret i64 %old
}

define win64cc i64 @passes_on(ptr byval([3 x i64]) %copy) noinline {
  %old = tail call win64cc i64 @changes(ptr byval([3 x i64]) %copy)
  ret i64 %old
}

define tailcc i64 @misalignment(ptr byval({[3 x i64]}) align 64 %copy) noinline {
  store volatile ptr %copy, ptr @seen
  %address = load volatile i64, ptr @seen
  %low = and i64 %address, 63
  ret i64 %low
}

define tailcc i64 @has_no_arguments() noinline {
  %low = tail call tailcc i64 @misalignment(ptr byval({[3 x i64]}) align 64 @words)
  ret i64 %low
}

define void @expect(i64 %found, i64 %expected, i32 %status) {
  %is_right = icmp eq i64 %found, %expected
  br i1 %is_right, label %right, label %wrong
wrong:
  call void @exit(i32 %status)
  unreachable
right:
  ret void
}

declare void @exit(i32)

define i32 @main() {
entry:
  br label %loop
; A ninth value on the x87's stack would be a NaN.
loop:
  %turn = phi i64 [0, %entry], [%next, %loop]
  call void @drops()
  %triple = call fastcc {double, double, double} @fast()
  %third = extractvalue {double, double, double} %triple, 2
  %again = call double @invokes()
  %sum = fadd double %third, %again
  %whole = fptosi double %sum to i64
  call void @expect(i64 %whole, i64 6, i32 1)
  %buffer = alloca i8, i64 %whole
  store volatile ptr %buffer, ptr @seen
  %low = call tailcc i64 @has_no_arguments()
  call void @expect(i64 %low, i64 0, i32 2)
  %next = add i64 %turn, 1
  %is_done = icmp eq i64 %next, 10
  br i1 %is_done, label %end, label %loop
end:
  %total = call preserve_nonecc i64 @swaps(ptr byval([3 x i64]) @words, ptr byval([3 x i64]) @words, i64 1000000)
  call void @expect(i64 %total, i64 250000500001, i32 5)
  %old = call win64cc i64 @passes_on(ptr byval([3 x i64]) @words)
  call void @expect(i64 %old, i64 1, i32 3)
  %kept = load volatile i64, ptr @words
  call void @expect(i64 %kept, i64 1, i32 4)
  ret i32 0
}
