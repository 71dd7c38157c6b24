; passes: loop-vectorization, simplify
; vectors: x86_64-linux-gnu x86-64-v3
; What becomes of accesses, branches and reductions. A hint fixes the lanes.

define void @reversed(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %j = sub i64 63, %i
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
; >   br label %b1
; > b1:
; >   %v2 = phi i64 [ 0, %b0 ], [ %v3, %b1 ]
; >   %v4 = shl i64 %v2, 2
; >   %v5 = sub i64 0, %v4
; >   %v6 = getelementptr [1 x i8], ptr %v1, i64 %v5
; >   %v7 = getelementptr i8, ptr %v6, i64 240
; >   %v8 = load <4 x i32>, ptr %v7, align 4
; >   %v9 = shufflevector <4 x i32> %v8, <4 x i32> undef, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
; >   %v10 = add <4 x i32> %v9, splat (i32 1)
; >   %v11 = getelementptr [4 x i8], ptr %v0, i64 %v2
; >   store <4 x i32> %v10, ptr %v11, align 4
; >   %v3 = add nuw i64 %v2, 4
; >   %v12 = icmp ne i64 %v3, 64
; >   br i1 %v12, label %b1, label %b2
; > b2:
; >   ret void

define void @pairs(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds [2 x i32], ptr %a, i64 %i
  %q = getelementptr i32, ptr %p, i64 1
  %x = load i32, ptr %p
  %y = load i32, ptr %q
  %sum = add i32 %x, %y
  store i32 %sum, ptr %q
  store i32 %y, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = getelementptr [8 x i8], ptr %v0, i64 %v1
; >   %v4 = load <8 x i32>, ptr %v3, align 4
; >   %v5 = shufflevector <8 x i32> %v4, <8 x i32> undef, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
; >   %v6 = shufflevector <8 x i32> %v4, <8 x i32> undef, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
; >   %v7 = add <4 x i32> %v5, %v6
; >   %v8 = shufflevector <4 x i32> %v6, <4 x i32> %v7, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
; >   store <8 x i32> %v8, ptr %v3, align 4
; >   %v2 = add nuw i64 %v1, 4
; >   %v9 = icmp ne i64 %v2, 64
; >   br i1 %v9, label %b1, label %b2
; > b2:
; >   ret void

define void @gaps_are_not_loaded(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds [2 x i32], ptr %b, i64 %i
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
; >   br label %b1
; > b1:
; >   %v2 = phi i64 [ 0, %b0 ], [ %v3, %b1 ]
; >   %v4 = getelementptr [8 x i8], ptr %v1, i64 %v2
; >   %v5 = getelementptr i8, ptr %v4, i64 8
; >   %v6 = getelementptr i8, ptr %v4, i64 16
; >   %v7 = getelementptr i8, ptr %v4, i64 24
; >   %v8 = load i32, ptr %v4, align 4
; >   %v9 = load i32, ptr %v5, align 4
; >   %v10 = load i32, ptr %v6, align 4
; >   %v11 = load i32, ptr %v7, align 4
; >   %v12 = insertelement <4 x i32> undef, i32 %v8, i32 0
; >   %v13 = insertelement <4 x i32> %v12, i32 %v9, i32 1
; >   %v14 = insertelement <4 x i32> %v13, i32 %v10, i32 2
; >   %v15 = insertelement <4 x i32> %v14, i32 %v11, i32 3
; >   %v16 = add <4 x i32> %v15, splat (i32 1)
; >   %v17 = getelementptr [4 x i8], ptr %v0, i64 %v2
; >   store <4 x i32> %v16, ptr %v17, align 4
; >   %v3 = add nuw i64 %v2, 4
; >   %v18 = icmp ne i64 %v3, 64
; >   br i1 %v18, label %b1, label %b2
; > b2:
; >   ret void

define void @narrowed(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %p
  %q = getelementptr inbounds i8, ptr %b, i64 %i
  %y = load i8, ptr %q
  %wide.x = zext i8 %x to i32
  %wide.y = zext i8 %y to i32
  %sum = add nuw nsw i32 %wide.x, %wide.y
  %half = ashr i32 %sum, 1
  %byte = trunc i32 %half to i8
  store i8 %byte, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v2 = phi i64 [ 0, %b0 ], [ %v3, %b1 ]
; >   %v4 = getelementptr [1 x i8], ptr %v0, i64 %v2
; >   %v5 = load <4 x i8>, ptr %v4, align 1
; >   %v6 = getelementptr [1 x i8], ptr %v1, i64 %v2
; >   %v7 = load <4 x i8>, ptr %v6, align 1
; >   %v8 = zext <4 x i8> %v5 to <4 x i16>
; >   %v9 = zext <4 x i8> %v7 to <4 x i16>
; >   %v10 = add <4 x i16> %v8, %v9
; >   %v11 = lshr <4 x i16> %v10, splat (i16 1)
; >   %v12 = trunc <4 x i16> %v11 to <4 x i8>
; >   store <4 x i8> %v12, ptr %v4, align 1
; >   %v3 = add nuw i64 %v2, 4
; >   %v13 = icmp ne i64 %v3, 64
; >   br i1 %v13, label %b1, label %b2
; > b2:
; >   ret void

define void @shifted_bits_are_demanded(ptr %a, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %a, i64 %i
  %x = load i8, ptr %p
  %wide = zext i8 %x to i32
  %product = mul i32 %wide, %k
  %high = lshr i32 %product, 5
  %byte = trunc i32 %high to i8
  store i8 %byte, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v2 = trunc i32 %v1 to i16
; >   %v3 = insertelement <4 x i16> undef, i16 %v2, i32 0
; >   %v4 = shufflevector <4 x i16> %v3, <4 x i16> undef, <4 x i32> zeroinitializer
; >   br label %b1
; > b1:
; >   %v5 = phi i64 [ 0, %b0 ], [ %v6, %b1 ]
; >   %v7 = getelementptr [1 x i8], ptr %v0, i64 %v5
; >   %v8 = load <4 x i8>, ptr %v7, align 1
; >   %v9 = zext <4 x i8> %v8 to <4 x i16>
; >   %v10 = mul <4 x i16> %v9, %v4
; >   %v11 = lshr <4 x i16> %v10, splat (i16 5)
; >   %v12 = trunc <4 x i16> %v11 to <4 x i8>
; >   store <4 x i8> %v12, ptr %v7, align 1
; >   %v6 = add nuw i64 %v5, 4
; >   %v13 = icmp ne i64 %v6, 64
; >   br i1 %v13, label %b1, label %b2
; > b2:
; >   ret void

define void @masked_store(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %clear, label %latch
clear:
  store i32 0, ptr %p
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v4 = load <4 x i32>, ptr %v3, align 4
; >   %v5 = icmp slt <4 x i32> %v4, splat (i32 0)
; >   call void @llvm.masked.store(<4 x i32> splat (i32 0), ptr %v3, <4 x i1> %v5)
; >   %v2 = add nuw i64 %v1, 4
; >   %v6 = icmp ne i64 %v2, 64
; >   br i1 %v6, label %b1, label %b2
; > b2:
; >   ret void

define void @stored_on_both_sides(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %clear, label %count
clear:
  store i32 0, ptr %p
  br label %latch
count:
  %number = trunc i64 %i to i32
  store i32 %number, ptr %p
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v1 = insertelement <4 x i32> undef, i32 0, i32 0
; >   %v2 = shufflevector <4 x i32> %v1, <4 x i32> undef, <4 x i32> zeroinitializer
; >   %v3 = add <4 x i32> %v2, <i32 0, i32 1, i32 2, i32 3>
; >   br label %b1
; > b1:
; >   %v4 = phi i64 [ 0, %b0 ], [ %v5, %b1 ]
; >   %v6 = phi <4 x i32> [ %v3, %b0 ], [ %v7, %b1 ]
; >   %v8 = getelementptr [4 x i8], ptr %v0, i64 %v4
; >   %v9 = load <4 x i32>, ptr %v8, align 4
; >   %v10 = icmp slt <4 x i32> %v9, splat (i32 0)
; >   %v11 = select <4 x i1> %v10, <4 x i32> splat (i32 0), <4 x i32> %v6
; >   store <4 x i32> %v11, ptr %v8, align 4
; >   %v5 = add nuw i64 %v4, 4
; >   %v7 = add <4 x i32> %v6, splat (i32 4)
; >   %v12 = icmp ne i64 %v5, 64
; >   br i1 %v12, label %b1, label %b2
; > b2:
; >   ret void

define i32 @recurrence(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %last = phi i32 [ 0, %entry ], [ %x, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %rise = sub i32 %x, %last
  store i32 %rise, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %x
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <4 x i32> [ splat (i32 0), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v4 = load <4 x i32>, ptr %v5, align 4
; >   %v6 = shufflevector <4 x i32> %v3, <4 x i32> %v4, <4 x i32> <i32 3, i32 4, i32 5, i32 6>
; >   %v7 = sub <4 x i32> %v4, %v6
; >   store <4 x i32> %v7, ptr %v5, align 4
; >   %v2 = add nuw i64 %v1, 4
; >   %v8 = icmp ne i64 %v2, 64
; >   br i1 %v8, label %b1, label %b2
; > b2:
; >   %v9 = extractelement <4 x i32> %v4, i32 3
; >   ret i32 %v9

define i32 @conditional_sum(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 7, %entry ], [ %new, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %positive = icmp sgt i32 %x, 9
  %sum = add nsw i32 %total, %x
  %new = select i1 %positive, i32 %sum, i32 %total
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %new
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <4 x i32> [ splat (i32 0), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v6 = load <4 x i32>, ptr %v5, align 4
; >   %v7 = icmp sgt <4 x i32> %v6, splat (i32 9)
; >   %v8 = select <4 x i1> %v7, <4 x i32> %v6, <4 x i32> splat (i32 0)
; >   %v4 = add <4 x i32> %v3, %v8
; >   %v2 = add nuw i64 %v1, 4
; >   %v9 = icmp ne i64 %v2, 64
; >   br i1 %v9, label %b1, label %b2
; > b2:
; >   %v10 = call i32 @llvm.vector.reduce.add(<4 x i32> %v4)
; >   %v11 = add i32 %v10, 7
; >   ret i32 %v11

define i64 @partial_sum(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i64 [ 0, %entry ], [ %new, %loop ]
  %p = getelementptr inbounds i16, ptr %a, i64 %i
  %x = load i16, ptr %p
  %wide = zext i16 %x to i64
  %new = add i64 %total, %wide
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i64 %new
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <2 x i64> [ splat (i64 0), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [2 x i8], ptr %v0, i64 %v1
; >   %v6 = load <4 x i16>, ptr %v5, align 2
; >   %v7 = zext <4 x i16> %v6 to <4 x i64>
; >   %v4 = call <2 x i64> @llvm.vector.partial.reduce.add(<2 x i64> %v3, <4 x i64> %v7)
; >   %v2 = add nuw i64 %v1, 4
; >   %v8 = icmp ne i64 %v2, 64
; >   br i1 %v8, label %b1, label %b2
; > b2:
; >   %v9 = call i64 @llvm.vector.reduce.add(<2 x i64> %v4)
; >   ret i64 %v9

define i32 @minimum(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 100, %entry ], [ %new, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %less = icmp slt i32 %x, %total
  %new = select i1 %less, i32 %x, i32 %total
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %new
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <4 x i32> [ splat (i32 2147483647), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v6 = load <4 x i32>, ptr %v5, align 4
; >   %v4 = call <4 x i32> @llvm.smin(<4 x i32> %v3, <4 x i32> %v6)
; >   %v2 = add nuw i64 %v1, 4
; >   %v7 = icmp ne i64 %v2, 64
; >   br i1 %v7, label %b1, label %b2
; > b2:
; >   %v8 = call i32 @llvm.vector.reduce.smin(<4 x i32> %v4)
; >   %v9 = call i32 @llvm.smin(i32 %v8, i32 100)
; >   ret i32 %v9

define i32 @any(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 1, %entry ], [ %new, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %found = icmp eq i32 %x, 5
  %new = select i1 %found, i32 3, i32 %total
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i32 %new
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <4 x i1> [ splat (i1 false), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v6 = load <4 x i32>, ptr %v5, align 4
; >   %v7 = icmp eq <4 x i32> %v6, splat (i32 5)
; >   %v4 = or <4 x i1> %v3, %v7
; >   %v2 = add nuw i64 %v1, 4
; >   %v8 = icmp ne i64 %v2, 64
; >   br i1 %v8, label %b1, label %b2
; > b2:
; >   %v9 = call i1 @llvm.vector.reduce.or(<4 x i1> %v4)
; >   %v10 = freeze i1 %v9
; >   %v11 = select i1 %v10, i32 3, i32 1
; >   ret i32 %v11

define i8 @flag_in_a_byte(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i8 [ 0, %entry ], [ %new, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %found = icmp eq i32 %x, 5
  %old = trunc i8 %total to i1
  %either = or i1 %old, %found
  %new = zext i1 %either to i8
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret i8 %new
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <4 x i1> [ splat (i1 false), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v6 = load <4 x i32>, ptr %v5, align 4
; >   %v7 = icmp eq <4 x i32> %v6, splat (i32 5)
; >   %v4 = or <4 x i1> %v3, %v7
; >   %v2 = add nuw i64 %v1, 4
; >   %v8 = icmp ne i64 %v2, 64
; >   br i1 %v8, label %b1, label %b2
; > b2:
; >   %v9 = call i1 @llvm.vector.reduce.or(<4 x i1> %v4)
; >   %v10 = zext i1 %v9 to i8
; >   ret i8 %v10

define void @sum_in_memory(ptr %a, ptr %total) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %old = load i32, ptr %total
  %new = add i32 %old, %x
  store i32 %new, ptr %total
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v2 = ptrtoint ptr %v1 to i64
; >   %v3 = ptrtoint ptr %v0 to i64
; >   %v4 = sub i64 %v2, %v3
; >   %v5 = add i64 %v4, 3
; >   %v6 = icmp ult i64 %v5, 259
; >   br i1 %v6, label %b1, label %b2, !prof !{!"branch_weights", i32 1, i32 16}
; > b2:
; >   %v7 = load i32, ptr %v1, align 4
; >   br label %b3
; > b3:
; >   %v8 = phi i64 [ 0, %b2 ], [ %v9, %b3 ]
; >   %v10 = phi <4 x i32> [ splat (i32 0), %b2 ], [ %v11, %b3 ]
; >   %v12 = getelementptr [4 x i8], ptr %v0, i64 %v8
; >   %v13 = load <4 x i32>, ptr %v12, align 4
; >   %v11 = add <4 x i32> %v10, %v13
; >   %v9 = add nuw i64 %v8, 4
; >   %v14 = icmp ne i64 %v9, 64
; >   br i1 %v14, label %b3, label %b4
; > b4:
; >   %v15 = call i32 @llvm.vector.reduce.add(<4 x i32> %v11)
; >   %v16 = add i32 %v7, %v15
; >   store i32 %v16, ptr %v1, align 4
; >   br label %b5
; > b1:
; >   br label %b6
; > b6:
; >   %v17 = phi i64 [ 0, %b1 ], [ %v18, %b6 ]
; >   %v19 = getelementptr inbounds [4 x i8], ptr %v0, i64 %v17
; >   %v20 = load i32, ptr %v19, align 4
; >   %v21 = load i32, ptr %v1, align 4
; >   %v22 = add i32 %v21, %v20
; >   store i32 %v22, ptr %v1, align 4
; >   %v18 = add nuw nsw i64 %v17, 1
; >   %v23 = icmp ne i64 %v18, 64
; >   br i1 %v23, label %b6, label %b5
; > b5:
; >   ret void

define void @addresses(ptr %a, ptr %base) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds ptr, ptr %a, i64 %i
  %element = getelementptr inbounds i32, ptr %base, i64 %i
  store ptr %element, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v2 = ptrtoint ptr %v1 to i64
; >   %v3 = insertelement <4 x i64> undef, i64 %v2, i32 0
; >   %v4 = shufflevector <4 x i64> %v3, <4 x i64> undef, <4 x i32> zeroinitializer
; >   %v5 = add <4 x i64> %v4, <i64 0, i64 4, i64 8, i64 12>
; >   br label %b1
; > b1:
; >   %v6 = phi i64 [ 0, %b0 ], [ %v7, %b1 ]
; >   %v8 = phi <4 x i64> [ %v5, %b0 ], [ %v9, %b1 ]
; >   %v10 = inttoptr <4 x i64> %v8 to <4 x ptr>
; >   %v11 = getelementptr [8 x i8], ptr %v0, i64 %v6
; >   store <4 x ptr> %v10, ptr %v11, align 8
; >   %v7 = add nuw i64 %v6, 4
; >   %v9 = add <4 x i64> %v8, splat (i64 16)
; >   %v12 = icmp ne i64 %v7, 64
; >   br i1 %v12, label %b1, label %b2
; > b2:
; >   ret void

define float @float_sum(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi float [ 1.0, %entry ], [ %new, %loop ]
  %p = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %p
  %new = fadd reassoc float %total, %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret float %new
}
; > b0:
; >   br label %b1
; > b1:
; >   %v1 = phi i64 [ 0, %b0 ], [ %v2, %b1 ]
; >   %v3 = phi <4 x float> [ splat (float 0x8000000000000000), %b0 ], [ %v4, %b1 ]
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v6 = load <4 x float>, ptr %v5, align 4
; >   %v4 = fadd reassoc <4 x float> %v3, %v6
; >   %v2 = add nuw i64 %v1, 4
; >   %v7 = icmp ne i64 %v2, 64
; >   br i1 %v7, label %b1, label %b2
; > b2:
; >   %v8 = call reassoc float @llvm.vector.reduce.fadd(float 0x3FF0000000000000, <4 x float> %v4)
; >   ret float %v8

define void @maximum_keeps_the_first_zero(ptr %a, float %y) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds float, ptr %a, i64 %i
  %x = load float, ptr %p
  %most = call float @llvm.maxnum.f32(float %x, float %y)
  store float %most, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, 64
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
; > b0:
; >   %v2 = insertelement <4 x float> undef, float %v1, i32 0
; >   %v3 = shufflevector <4 x float> %v2, <4 x float> undef, <4 x i32> zeroinitializer
; >   br label %b1
; > b1:
; >   %v4 = phi i64 [ 0, %b0 ], [ %v5, %b1 ]
; >   %v6 = getelementptr [4 x i8], ptr %v0, i64 %v4
; >   %v7 = load <4 x float>, ptr %v6, align 4
; >   %v8 = fcmp olt <4 x float> %v7, %v3
; >   %v9 = select <4 x i1> %v8, <4 x float> %v3, <4 x float> %v7
; >   %v10 = fcmp uno <4 x float> %v7, %v7
; >   %v11 = select <4 x i1> %v10, <4 x float> %v3, <4 x float> %v9
; >   store <4 x float> %v11, ptr %v6, align 4
; >   %v5 = add nuw i64 %v4, 4
; >   %v12 = icmp ne i64 %v5, 64
; >   br i1 %v12, label %b1, label %b2
; > b2:
; >   ret void

declare float @llvm.maxnum.f32(float, float)

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
