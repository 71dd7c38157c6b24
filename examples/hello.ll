@greeting = private constant [18 x i8] c"The sum is %lld.\0A\00"

declare i32 @printf(ptr, ...)

define i64 @sum_of_squares(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %square = mul i64 %i, %i
  %more = add i64 %sum, %square
  %next = add i64 %i, 1
  %again = icmp ule i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i64 %more
}

define i32 @main() {
  %sum = call i64 @sum_of_squares(i64 100)
  call i32 (ptr, ...) @printf(ptr @greeting, i64 %sum)
  ret i32 0
}
