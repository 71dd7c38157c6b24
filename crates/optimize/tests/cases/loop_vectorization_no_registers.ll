; passes: loop-vectorization
; vectors: powerpc-linux-gnu ppc

define void @increment(ptr noalias %a, ptr noalias %b, i64 %n) {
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
; > unchanged

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 4}
