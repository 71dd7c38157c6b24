; passes: partial-unrolling, simplify

declare void @panic()

define void @four_times(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %latch
latch:
  %a = getelementptr i64, ptr %p, i64 %i
  store i64 %i, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v2 = icmp ne i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   %v3 = add i64 %v1, -1
; >   %v4 = lshr i64 %v3, 2
; >   %v5 = icmp ne i64 %v4, 0
; >   br i1 %v5, label %b3, label %b4
; > b3:
; >   %v6 = phi i64 [ 0, %b1 ], [ %v7, %b3 ]
; >   %v8 = phi i64 [ %v4, %b1 ], [ %v9, %b3 ]
; >   %v10 = getelementptr [8 x i8], ptr %v0, i64 %v6
; >   store i64 %v6, ptr %v10, align 8
; >   %v11 = add i64 %v6, 1
; >   %v12 = getelementptr i8, ptr %v10, i64 8
; >   store i64 %v11, ptr %v12, align 8
; >   %v13 = add i64 %v6, 2
; >   %v14 = getelementptr i8, ptr %v10, i64 16
; >   store i64 %v13, ptr %v14, align 8
; >   %v15 = add i64 %v6, 3
; >   %v16 = getelementptr i8, ptr %v10, i64 24
; >   store i64 %v15, ptr %v16, align 8
; >   %v7 = add i64 %v6, 4
; >   %v9 = add i64 %v8, -1
; >   %v17 = icmp ne i64 %v9, 0
; >   br i1 %v17, label %b3, label %b4
; > b4:
; >   %v18 = phi i64 [ 0, %b1 ], [ %v7, %b3 ], [ %v19, %b4 ]
; >   %v20 = getelementptr [8 x i8], ptr %v0, i64 %v18
; >   store i64 %v18, ptr %v20, align 8
; >   %v19 = add i64 %v18, 1
; >   %v21 = icmp ult i64 %v19, %v1
; >   br i1 %v21, label %b4, label %b2
; > b2:
; >   ret void

define void @drops_the_check(ptr %p, i64 %n, i64 %length) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %ok = icmp ult i64 %i, %length
  br i1 %ok, label %latch, label %fail
latch:
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 7, ptr %a
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
fail:
  call void @panic()
  unreachable
exit:
  ret void
}
; > b0:
; >   %v3 = icmp ne i64 %v1, 0
; >   br i1 %v3, label %b1, label %b2
; > b1:
; >   %v4 = freeze i64 %v2
; >   %v5 = add i64 %v1, -1
; >   %v6 = freeze i64 %v5
; >   %v7 = call i64 @llvm.umin(i64 %v4, i64 %v6)
; >   %v8 = lshr i64 %v7, 1
; >   %v9 = icmp ne i64 %v8, 0
; >   br i1 %v9, label %b3, label %b4
; > b3:
; >   %v10 = phi i64 [ 0, %b1 ], [ %v11, %b3 ]
; >   %v12 = phi i64 [ %v8, %b1 ], [ %v13, %b3 ]
; >   %v14 = getelementptr [1 x i8], ptr %v0, i64 %v10
; >   store i8 7, ptr %v14, align 1
; >   %v15 = getelementptr i8, ptr %v14, i64 1
; >   store i8 7, ptr %v15, align 1
; >   %v11 = add i64 %v10, 2
; >   %v13 = add i64 %v12, -1
; >   %v16 = icmp ne i64 %v13, 0
; >   br i1 %v16, label %b3, label %b4
; > b4:
; >   %v17 = phi i64 [ 0, %b1 ], [ %v11, %b3 ], [ %v18, %b5 ]
; >   %v19 = icmp ult i64 %v17, %v2
; >   br i1 %v19, label %b5, label %b6
; > b5:
; >   %v20 = getelementptr [1 x i8], ptr %v0, i64 %v17
; >   store i8 7, ptr %v20, align 1
; >   %v18 = add i64 %v17, 1
; >   %v21 = icmp ult i64 %v18, %v1
; >   br i1 %v21, label %b4, label %b2
; > b6:
; >   call void @panic()
; >   unreachable
; > b2:
; >   ret void

!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 2}}
