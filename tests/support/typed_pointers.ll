; In the syntax of LLVM 14.
source_filename = "old"

%pair = type { i32, i8* }
; Bitcode names the first of these in the second before it defines it.
%list = type { %node* }
%node = type { %list, [2 x %list] }
$shared = comdat any
@head = global %list zeroinitializer
@last = global %node zeroinitializer
@text = private unnamed_addr constant [3 x i8] c"ab\00"
@table = global [2 x %pair] [%pair { i32 1, i8* getelementptr ([3 x i8], [3 x i8]* @text, i64 0, i64 1) }, %pair zeroinitializer]
@counter = thread_local global i64 7, align 8
@other = alias i32 (%pair*, i32), i32 (%pair*, i32)* @shared

declare i32 @print(i8*, ...)
declare i32 @personality(...)
declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)

define linkonce_odr i32 @shared(%pair* byval(%pair) align 8 %p, i32 signext %n) comdat personality i32 (...)* @personality {
entry:
  %room = alloca [24 x i8], align 8
  %bytes = bitcast [24 x i8]* %room to i8*
  %field = getelementptr inbounds %pair, %pair* %p, i64 0, i32 1
  %name = load i8*, i8** %field, align 8
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %bytes, i8* %name, i64 24, i1 false)
  switch i32 %n, label %loop [ i32 -3, label %done ]
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %called ]
  %old = atomicrmw add i64* @counter, i64 1 seq_cst, align 8
  %real = sitofp i64 %old to double
  %next = invoke i32 (i8*, ...) @print(i8* %bytes, double %real, i32 %i) to label %called unwind label %pad
called:
  %again = icmp sgt i32 %next, 0
  br i1 %again, label %loop, label %done
pad:
  %thrown = landingpad { i8*, i32 } cleanup
  resume { i8*, i32 } %thrown
done:
  ret i32 0
}

define void ()* @defined_late(i32 %n) {
  br label %count
allocate:
  %room = alloca i8, i32 %bytes, align 1
  store volatile i8 0, i8* %room, align 1
  ret void ()* null
count:
  %bytes = add i32 %n, 1
  br label %allocate
}
