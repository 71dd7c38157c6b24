; passes: loop-vectorization, simplify
; vectors: x86_64-linux-gnu x86-64
; The blocks around a vector loop, and its lanes.

; The store may be up to three elements ahead of the load.
define void @checked(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v3 = and i64 %v2, -4
; >   %v4 = icmp eq i64 %v3, 0
; >   br i1 %v4, label %b1, label %b2
; > b2:
; >   %v5 = ptrtoint ptr %v0 to i64
; >   %v6 = ptrtoint ptr %v1 to i64
; >   %v7 = sub i64 %v5, %v6
; >   %v8 = add i64 %v7, -1
; >   %v9 = icmp ult i64 %v8, 15
; >   br i1 %v9, label %b1, label %b3, !prof !{!"branch_weights", i32 1, i32 16}
; > b3:
; >   br label %b4
; > b4:
; >   %v10 = phi i64 [ 0, %b3 ], [ %v11, %b4 ]
; >   %v12 = getelementptr [4 x i8], ptr %v1, i64 %v10
; >   %v13 = load <4 x i32>, ptr %v12, align 4
; >   %v14 = add <4 x i32> %v13, splat (i32 1)
; >   %v15 = getelementptr [4 x i8], ptr %v0, i64 %v10
; >   store <4 x i32> %v14, ptr %v15, align 4
; >   %v11 = add nuw i64 %v10, 4
; >   %v16 = icmp ne i64 %v11, %v3
; >   br i1 %v16, label %b4, label %b5
; > b5:
; >   %v17 = icmp eq i64 %v2, %v3
; >   br i1 %v17, label %b6, label %b1
; > b1:
; >   %v18 = phi i64 [ 0, %b0 ], [ 0, %b2 ], [ %v3, %b5 ]
; >   br label %b7
; > b7:
; >   %v19 = phi i64 [ %v18, %b1 ], [ %v20, %b7 ]
; >   %v21 = getelementptr inbounds [4 x i8], ptr %v1, i64 %v19
; >   %v22 = load i32, ptr %v21, align 4
; >   %v23 = add i32 %v22, 1
; >   %v24 = getelementptr inbounds [4 x i8], ptr %v0, i64 %v19
; >   store i32 %v23, ptr %v24, align 4
; >   %v20 = add nuw nsw i64 %v19, 1
; >   %v25 = icmp ne i64 %v20, %v2
; >   br i1 %v25, label %b7, label %b6
; > b6:
; >   ret void

define void @interleaved_with_epilogue(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %p
  %y = xor i8 %x, 32
  store i8 %y, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v2 = and i64 %v1, -16
; >   %v3 = and i64 %v1, -64
; >   %v4 = icmp eq i64 %v2, 0
; >   br i1 %v4, label %b1, label %b2
; > b2:
; >   %v5 = icmp eq i64 %v3, 0
; >   br i1 %v5, label %b3, label %b4
; > b4:
; >   br label %b5
; > b5:
; >   %v6 = phi i64 [ 0, %b4 ], [ %v7, %b5 ]
; >   %v8 = getelementptr [1 x i8], ptr %v0, i64 %v6
; >   %v9 = load <64 x i8>, ptr %v8, align 1
; >   %v10 = xor <64 x i8> %v9, splat (i8 32)
; >   store <64 x i8> %v10, ptr %v8, align 1
; >   %v7 = add nuw i64 %v6, 64
; >   %v11 = icmp ne i64 %v7, %v3
; >   br i1 %v11, label %b5, label %b6
; > b6:
; >   br label %b3
; > b3:
; >   %v12 = icmp eq i64 %v3, %v2
; >   br i1 %v12, label %b7, label %b8
; > b8:
; >   br label %b9
; > b9:
; >   %v13 = phi i64 [ %v3, %b8 ], [ %v14, %b9 ]
; >   %v15 = getelementptr [1 x i8], ptr %v0, i64 %v13
; >   %v16 = load <16 x i8>, ptr %v15, align 1
; >   %v17 = xor <16 x i8> %v16, splat (i8 32)
; >   store <16 x i8> %v17, ptr %v15, align 1
; >   %v14 = add nuw i64 %v13, 16
; >   %v18 = icmp ne i64 %v14, %v2
; >   br i1 %v18, label %b9, label %b10
; > b10:
; >   br label %b7
; > b7:
; >   %v19 = icmp eq i64 %v1, %v2
; >   br i1 %v19, label %b11, label %b1
; > b1:
; >   %v20 = phi i64 [ 0, %b0 ], [ %v2, %b7 ]
; >   br label %b12
; > b12:
; >   %v21 = phi i64 [ %v20, %b1 ], [ %v22, %b12 ]
; >   %v23 = getelementptr inbounds [1 x i8], ptr %v0, i64 %v21
; >   %v24 = load i8, ptr %v23, align 1
; >   %v25 = xor i8 %v24, 32
; >   store i8 %v25, ptr %v23, align 1
; >   %v22 = add nuw nsw i64 %v21, 1
; >   %v26 = icmp ne i64 %v22, %v1
; >   br i1 %v26, label %b12, label %b11
; > b11:
; >   ret void

; No scalar loop is left, and nothing is interleaved.
define void @replaced_for_size(ptr noalias %a, ptr noalias %b) optsize {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v2 = phi i64 [ 0, %b0 ], [ %v3, %b1 ]
; >   %v4 = getelementptr [4 x i8], ptr %v1, i64 %v2
; >   %v5 = load <4 x i32>, ptr %v4, align 4
; >   %v6 = add <4 x i32> %v5, splat (i32 1)
; >   %v7 = getelementptr [4 x i8], ptr %v0, i64 %v2
; >   store <4 x i32> %v6, ptr %v7, align 4
; >   %v3 = add nuw i64 %v2, 4
; >   %v8 = icmp ne i64 %v3, 100
; >   br i1 %v8, label %b1, label %b2
; > b2:
; >   ret void

; The scalar loop takes whichever exit comes first.
define void @bounds_checked(ptr noalias %a, ptr noalias %b, i64 %n, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %inside = icmp ult i64 %i, %length
  br i1 %inside, label %body, label %exit
body:
  %from = getelementptr inbounds i32, ptr %b, i64 %i
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v4 = freeze i64 %v3
; >   %v5 = add i64 %v2, -1
; >   %v6 = freeze i64 %v5
; >   %v7 = call i64 @llvm.umin(i64 %v4, i64 %v6)
; >   %v8 = and i64 %v7, -4
; >   %v9 = icmp eq i64 %v8, 0
; >   br i1 %v9, label %b1, label %b2
; > b2:
; >   br label %b3
; > b3:
; >   %v10 = phi i64 [ 0, %b2 ], [ %v11, %b3 ]
; >   %v12 = getelementptr [4 x i8], ptr %v1, i64 %v10
; >   %v13 = load <4 x i32>, ptr %v12, align 4
; >   %v14 = add <4 x i32> %v13, splat (i32 1)
; >   %v15 = getelementptr [4 x i8], ptr %v0, i64 %v10
; >   store <4 x i32> %v14, ptr %v15, align 4
; >   %v11 = add nuw i64 %v10, 4
; >   %v16 = icmp ne i64 %v11, %v8
; >   br i1 %v16, label %b3, label %b4
; > b4:
; >   br label %b1
; > b1:
; >   %v17 = phi i64 [ 0, %b0 ], [ %v8, %b4 ]
; >   br label %b5
; > b5:
; >   %v18 = phi i64 [ %v17, %b1 ], [ %v19, %b6 ]
; >   %v20 = icmp ult i64 %v18, %v3
; >   br i1 %v20, label %b6, label %b7
; > b6:
; >   %v21 = getelementptr inbounds [4 x i8], ptr %v1, i64 %v18
; >   %v22 = load i32, ptr %v21, align 4
; >   %v23 = add i32 %v22, 1
; >   %v24 = getelementptr inbounds [4 x i8], ptr %v0, i64 %v18
; >   store i32 %v23, ptr %v24, align 4
; >   %v19 = add nuw nsw i64 %v18, 1
; >   %v25 = icmp ne i64 %v19, %v2
; >   br i1 %v25, label %b5, label %b7
; > b7:
; >   ret void

define void @distance_of_four(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr i32, ptr %from, i64 4
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 1024
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v4 = load <4 x i32>, ptr %v3, align 4
; >   %v5 = add <4 x i32> %v4, splat (i32 1)
; >   %v6 = getelementptr i8, ptr %v3, i64 16
; >   store <4 x i32> %v5, ptr %v6, align 4
; >   %v2 = add nuw i64 %v1, 4
; >   %v7 = icmp ne i64 %v2, 1024
; >   br i1 %v7, label %b1, label %b2
; > b2:
; >   ret void

define void @variable_stride(ptr noalias %a, ptr noalias %b, i64 %stride) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = mul i64 %i, %stride
  %from = getelementptr inbounds i32, ptr %b, i64 %j
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v3 = shl i64 %v2, 2
; >   %v4 = icmp ne i64 %v3, 4
; >   br i1 %v4, label %b1, label %b2, !prof !{!"branch_weights", i32 1, i32 16}
; > b2:
; >   br label %b3
; > b3:
; >   %v5 = phi i64 [ 0, %b2 ], [ %v6, %b3 ]
; >   %v7 = getelementptr [4 x i8], ptr %v1, i64 %v5
; >   %v8 = load <4 x i32>, ptr %v7, align 4
; >   %v9 = add <4 x i32> %v8, splat (i32 1)
; >   %v10 = getelementptr [4 x i8], ptr %v0, i64 %v5
; >   store <4 x i32> %v9, ptr %v10, align 4
; >   %v6 = add nuw i64 %v5, 4
; >   %v11 = icmp ne i64 %v6, 64
; >   br i1 %v11, label %b3, label %b4
; > b4:
; >   br label %b5
; > b1:
; >   br label %b6
; > b6:
; >   %v12 = phi i64 [ 0, %b1 ], [ %v13, %b6 ]
; >   %v14 = mul i64 %v12, %v2
; >   %v15 = getelementptr inbounds [4 x i8], ptr %v1, i64 %v14
; >   %v16 = load i32, ptr %v15, align 4
; >   %v17 = add i32 %v16, 1
; >   %v18 = getelementptr inbounds [4 x i8], ptr %v0, i64 %v12
; >   store i32 %v17, ptr %v18, align 4
; >   %v13 = add nuw nsw i64 %v12, 1
; >   %v19 = icmp ne i64 %v13, 64
; >   br i1 %v19, label %b6, label %b5
; > b5:
; >   ret void

define void @negative_index_wraps(ptr noalias %a, ptr noalias %b, i64 %k, i64 %length) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = add i64 %i, %k
  %negative = icmp slt i64 %j, 0
  %wrapped = add i64 %j, %length
  %index = select i1 %negative, i64 %wrapped, i64 %j
  %from = getelementptr inbounds i32, ptr %b, i64 %index
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v4 = icmp ugt i64 %v2, 9223372036854775807
; >   %v5 = sub i64 9223372036854775807, %v2
; >   %v6 = icmp ult i64 %v5, 63
; >   %v7 = or i1 %v4, %v6
; >   br i1 %v7, label %b1, label %b2, !prof !{!"branch_weights", i32 1, i32 16}
; > b2:
; >   %v8 = getelementptr [4 x i8], ptr %v1, i64 %v2
; >   br label %b3
; > b3:
; >   %v9 = phi i64 [ 0, %b2 ], [ %v10, %b3 ]
; >   %v11 = getelementptr [4 x i8], ptr %v8, i64 %v9
; >   %v12 = load <4 x i32>, ptr %v11, align 4
; >   %v13 = add <4 x i32> %v12, splat (i32 1)
; >   %v14 = getelementptr [4 x i8], ptr %v0, i64 %v9
; >   store <4 x i32> %v13, ptr %v14, align 4
; >   %v10 = add nuw i64 %v9, 4
; >   %v15 = icmp ne i64 %v10, 64
; >   br i1 %v15, label %b3, label %b4
; > b4:
; >   br label %b5
; > b1:
; >   br label %b6
; > b6:
; >   %v16 = phi i64 [ 0, %b1 ], [ %v17, %b6 ]
; >   %v18 = add i64 %v16, %v2
; >   %v19 = icmp slt i64 %v18, 0
; >   %v20 = add i64 %v18, %v3
; >   %v21 = select i1 %v19, i64 %v20, i64 %v18
; >   %v22 = getelementptr inbounds [4 x i8], ptr %v1, i64 %v21
; >   %v23 = load i32, ptr %v22, align 4
; >   %v24 = add i32 %v23, 1
; >   %v25 = getelementptr inbounds [4 x i8], ptr %v0, i64 %v16
; >   store i32 %v24, ptr %v25, align 4
; >   %v17 = add nuw nsw i64 %v16, 1
; >   %v26 = icmp ne i64 %v17, 64
; >   br i1 %v26, label %b6, label %b5
; > b5:
; >   ret void

define void @broadcast(ptr noalias %a, ptr noalias %b, i1 %moves) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %last = phi i64 [ 0, %entry ], [ %j, %loop ]
  %j = select i1 %moves, i64 %i, i64 %last
  %from = getelementptr inbounds i32, ptr %b, i64 %j
  %x = load i32, ptr %from
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %y, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v3 = freeze i1 %v2
; >   br i1 %v3, label %b1, label %b2, !prof !{!"branch_weights", i32 16, i32 1}
; > b1:
; >   br label %b3
; > b3:
; >   %v4 = phi i64 [ 0, %b1 ], [ %v5, %b3 ]
; >   %v6 = getelementptr [4 x i8], ptr %v1, i64 %v4
; >   %v7 = load <4 x i32>, ptr %v6, align 4
; >   %v8 = add <4 x i32> %v7, splat (i32 1)
; >   %v9 = getelementptr [4 x i8], ptr %v0, i64 %v4
; >   store <4 x i32> %v8, ptr %v9, align 4
; >   %v5 = add nuw i64 %v4, 4
; >   %v10 = icmp ne i64 %v5, 64
; >   br i1 %v10, label %b3, label %b4
; > b4:
; >   br label %b5
; > b2:
; >   br label %b6
; > b6:
; >   %v11 = phi i64 [ 0, %b2 ], [ %v12, %b6 ]
; >   %v13 = phi i64 [ 0, %b2 ], [ %v14, %b6 ]
; >   %v14 = select i1 %v2, i64 %v11, i64 %v13
; >   %v15 = getelementptr inbounds [4 x i8], ptr %v1, i64 %v14
; >   %v16 = load i32, ptr %v15, align 4
; >   %v17 = add i32 %v16, 1
; >   %v18 = getelementptr inbounds [4 x i8], ptr %v0, i64 %v11
; >   store i32 %v17, ptr %v18, align 4
; >   %v12 = add nuw nsw i64 %v11, 1
; >   %v19 = icmp ne i64 %v12, 64
; >   br i1 %v19, label %b6, label %b5
; > b5:
; >   ret void

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
