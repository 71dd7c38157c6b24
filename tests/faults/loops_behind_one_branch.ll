; Two loops are entered from one block, and each must get its own count.

@sum = internal global i64 0

define void @either(i1 %which, i64 %ones, i64 %hundreds) noinline {
entry:
  br i1 %which, label %first, label %second
first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  %a = load volatile i64, ptr @sum
  %a.next = add i64 %a, 1
  store volatile i64 %a.next, ptr @sum
  %i.next = add i64 %i, 1
  %i.ends = icmp eq i64 %i.next, %ones
  br i1 %i.ends, label %done, label %first
second:
  %j = phi i64 [ 0, %entry ], [ %j.next, %second ]
  %b = load volatile i64, ptr @sum
  %b.next = add i64 %b, 100
  store volatile i64 %b.next, ptr @sum
  %j.next = add i64 %j, 1
  %j.ends = icmp eq i64 %j.next, %hundreds
  br i1 %j.ends, label %done, label %second
done:
  ret void
}

define i32 @main() {
  call void @either(i1 true, i64 3, i64 5)
  call void @either(i1 false, i64 3, i64 5)
  %sum = load volatile i64, ptr @sum
  %is_wrong = icmp ne i64 %sum, 503
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
