; passes: loop-idioms, loop-deletion, simplify

define void @fills_by_index(ptr %p, i32 %n) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %wide = sext i32 %i to i64
  %to = getelementptr i16, ptr %p, i64 %wide
  store i16 257, ptr %to
  %next = add i32 %i, 1
  br label %header
exit:
  ret void
}
; > b0:
; >   %v2 = add i32 %v1, -1
; >   %v3 = zext i32 %v2 to i64
; >   %v4 = icmp sgt i32 %v1, 0
; >   %v5 = add i64 %v3, 1
; >   %v6 = select i1 %v4, i64 %v5, i64 0
; >   %v7 = shl i64 %v6, 1
; >   call void @llvm.memset(ptr %v0, i8 1, i64 %v7, i1 false)
; >   ret void

define void @fills_by_pointer(ptr %p, ptr %end) {
entry:
  br label %header
header:
  %i = phi ptr [ %p, %entry ], [ %next, %header ]
  store double 0.0, ptr %i
  %next = getelementptr inbounds i8, ptr %i, i64 8
  %goes_on = icmp ne ptr %next, %end
  br i1 %goes_on, label %header, label %exit
exit:
  ret void
}
; > b0:
; >   %v2 = ptrtoint ptr %v1 to i64
; >   %v3 = ptrtoint ptr %v0 to i64
; >   %v4 = sub i64 %v2, %v3
; >   %v5 = add i64 %v4, -8
; >   %v6 = and i64 %v5, -8
; >   %v7 = add i64 %v6, 8
; >   call void @llvm.memset(ptr %v0, i8 0, i64 %v7, i1 false)
; >   ret void

define void @copies(ptr noalias %p, ptr %q, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %goes_on = icmp ne i64 %i, %n
  br i1 %goes_on, label %body, label %exit
body:
  %to = getelementptr i32, ptr %p, i64 %i
  %from = getelementptr i32, ptr %q, i64 %i
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  %next = add i64 %i, 1
  br label %header
exit:
  ret void
}
; > b0:
; >   %v3 = shl i64 %v2, 2
; >   call void @llvm.memcpy(ptr %v0, ptr %v1, i64 %v3, i1 false)
; >   ret void
