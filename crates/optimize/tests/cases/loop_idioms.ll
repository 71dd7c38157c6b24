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

define void @moves_down(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr i32, ptr %p, i64 %i
  %from = getelementptr i32, ptr %to, i64 1
  %x = load i32, ptr %from
  store i32 %x, ptr %to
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
; >   %v3 = shl i64 %v1, 2
; >   %v4 = getelementptr i8, ptr %v0, i64 4
; >   call void @llvm.memmove(ptr %v0, ptr %v4, i64 %v3, i1 false)
; >   br label %b2
; > b2:
; >   ret void

define void @fills_backwards(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ %n, %entry ], [ %next, %loop ]
  %next = add i64 %i, -1
  %a = getelementptr i32, ptr %p, i64 %next
  store i32 -1, ptr %a
  %more = icmp ne i64 %next, 0
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v2 = icmp ne i64 %v1, 0
; >   br i1 %v2, label %b1, label %b2
; > b1:
; >   %v3 = add i64 %v1, -1
; >   %v4 = shl i64 %v1, 2
; >   %v5 = getelementptr [4 x i8], ptr %v0, i64 %v1
; >   %v6 = shl i64 %v3, 2
; >   %v7 = sub i64 0, %v6
; >   %v8 = getelementptr [1 x i8], ptr %v5, i64 %v7
; >   %v9 = getelementptr i8, ptr %v8, i64 -4
; >   call void @llvm.memset(ptr %v9, i8 -1, i64 %v4, i1 false)
; >   br label %b2
; > b2:
; >   ret void

define void @clears_each_member(ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr { ptr, double }, ptr %p, i64 %i
  %b = getelementptr i8, ptr %a, i64 8
  store double 0.0, ptr %b
  store ptr null, ptr %a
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
; >   %v3 = shl i64 %v1, 4
; >   call void @llvm.memset(ptr %v0, i8 0, i64 %v3, i1 false)
; >   br label %b2
; > b2:
; >   ret void

define void @also_does_other_work(ptr noalias %p, ptr %q, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %exit
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a = getelementptr i8, ptr %p, i64 %i
  store i8 0, ptr %a
  %b = getelementptr i64, ptr %q, i64 %i
  store i64 %i, ptr %b
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
; > b0:
; >   %v3 = icmp ne i64 %v2, 0
; >   br i1 %v3, label %b1, label %b2
; > b1:
; >   call void @llvm.memset(ptr %v0, i8 0, i64 %v2, i1 false)
; >   br label %b3
; > b3:
; >   %v4 = phi i64 [ 0, %b1 ], [ %v5, %b3 ]
; >   %v6 = getelementptr [8 x i8], ptr %v1, i64 %v4
; >   store i64 %v4, ptr %v6, align 8
; >   %v5 = add i64 %v4, 1
; >   %v7 = icmp ult i64 %v5, %v2
; >   br i1 %v7, label %b3, label %b2
; > b2:
; >   ret void
