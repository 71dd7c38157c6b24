; passes: switch-tables

@name = global i8 0
@own = thread_local global i8 0
declare void @opaque()

define i64 @line(i32 %key) {
entry:
  switch i32 %key, label %default [ i32 5, label %case0  i32 6, label %case1  i32 7, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: unreachable
join:
  %result = phi i64 [ 100, %case0 ], [ 90, %case1 ], [ 80, %case2 ]
  ret i64 %result
}
; > b0:
; >   %v1 = add i32 %v0, -5
; >   %v2 = zext i32 %v1 to i64
; >   %v3 = mul i64 %v2, -10
; >   %v4 = add i64 %v3, 100
; >   br label %b1
; > b1:
; >   %v5 = phi i64 [ %v4, %b0 ]
; >   ret i64 %v5

define i1 @bits_with_holes(i8 %key) {
entry:
  switch i8 %key, label %default [ i8 126, label %case0  i8 -128, label %case1  i8 -125, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: br label %join
join:
  %result = phi i1 [ true, %case0 ], [ true, %case1 ], [ true, %case2 ], [ false, %default ]
  ret i1 %result
}
; > b0:
; >   %v1 = add i8 %v0, -126
; >   %v2 = icmp ult i8 %v1, 6
; >   br i1 %v2, label %b1, label %b2
; > b2:
; >   br label %b3
; > b3:
; >   %v3 = phi i1 [ false, %b2 ], [ %v4, %b1 ]
; >   ret i1 %v3
; > b1:
; >   %v5 = zext i8 %v1 to i64
; >   %v6 = lshr i64 37, %v5
; >   %v4 = trunc i64 %v6 to i1
; >   br label %b3

define i32 @array_of_narrow_numbers(i32 %key) {
entry:
  switch i32 %key, label %default [ i32 -1, label %case0  i32 0, label %case1  i32 1, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: br label %join
join:
  %result = phi i32 [ -300, %case0 ], [ 7, %case1 ], [ 1000, %case2 ], [ 9, %default ]
  ret i32 %result
}
; > b0:
; >   %v1 = add i32 %v0, 1
; >   %v2 = icmp ult i32 %v1, 3
; >   br i1 %v2, label %b1, label %b2
; > b2:
; >   br label %b3
; > b3:
; >   %v3 = phi i32 [ 9, %b2 ], [ %v4, %b1 ]
; >   ret i32 %v3
; > b1:
; >   %v5 = zext i32 %v1 to i64
; >   %v6 = getelementptr [2 x i8], ptr @switch.table.11, i64 %v5
; >   %v7 = load i16, ptr %v6, align 2
; >   %v4 = sext i16 %v7 to i32
; >   br label %b3
; > @switch.table.11 = private unnamed_addr constant [3 x i16] [i16 -300, i16 7, i16 1000], align 2

define ptr @addresses_for_every_key(i2 %key) {
entry:
  switch i2 %key, label %default [ i2 0, label %case0  i2 1, label %case1  i2 -2, label %case2  i2 -1, label %case3 ]
case0: br label %join
case1: br label %join
case2: br label %join
case3: br label %join
default: br label %join
join:
  %result = phi ptr [ @name, %case0 ], [ null, %case1 ], [ getelementptr (i8, ptr @name, i64 1), %case2 ], [ @opaque, %case3 ], [ null, %default ]
  ret ptr %result
}
; > b0:
; >   %v1 = zext i2 %v0 to i64
; >   %v2 = getelementptr [8 x i8], ptr @switch.table.12, i64 %v1
; >   %v3 = load ptr, ptr %v2, align 8
; >   br label %b1
; > b1:
; >   %v4 = phi ptr [ %v3, %b0 ]
; >   ret ptr %v4
; > @switch.table.12 = private unnamed_addr constant [4 x ptr] [ptr @name, ptr null, ptr getelementptr (i8, ptr @name, i64 1), ptr @opaque], align 8

define i32 @hole_does_more(i32 %key) {
entry:
  switch i32 %key, label %default [ i32 0, label %case0  i32 1, label %case1  i32 3, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: call void @opaque() br label %join
join:
  %result = phi i32 [ 1, %case0 ], [ 5, %case1 ], [ 2, %case2 ], [ 0, %default ]
  ret i32 %result
}
; > unchanged

define double @too_sparse_for_an_array(i32 %key) {
entry:
  switch i32 %key, label %default [ i32 0, label %case0  i32 1, label %case1  i32 30, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: br label %join
join:
  %result = phi double [ 1.0, %case0 ], [ 5.0, %case1 ], [ 2.0, %case2 ], [ 0.0, %default ]
  ret double %result
}
; > unchanged

define ptr @thread_local_address(i32 %key) {
entry:
  switch i32 %key, label %default [ i32 0, label %case0  i32 1, label %case1  i32 2, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: unreachable
join:
  %result = phi ptr [ @name, %case0 ], [ @own, %case1 ], [ null, %case2 ]
  ret ptr %result
}
; > unchanged

define double @no_tables(i32 %key) "no-jump-tables"="true" {
entry:
  switch i32 %key, label %default [ i32 0, label %case0  i32 1, label %case1  i32 2, label %case2 ]
case0: br label %join
case1: br label %join
case2: br label %join
default: unreachable
join:
  %result = phi double [ 1.0, %case0 ], [ 5.0, %case1 ], [ 2.0, %case2 ]
  ret double %result
}
; > unchanged
