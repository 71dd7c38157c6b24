; IR as llvmlite, tutorials and older versions of LLVM write it.
%"pair" = type {i32, %"pair" addrspace(1)*}
@"text" = internal constant [4 x i8] c"abc\00"

declare void @"llvm.memcpy.p0i8.p0i8.i32"(i8* nocapture, i8* nocapture readonly, i32, i32, i1) argmemonly nounwind
declare i32 @llvm.ctlz.i32(i32) nounwind readnone
declare void @llvm.dbg.value(metadata, i64, metadata, metadata)
declare i32 @llvm.experimental.vector.reduce.add.i32.v4i32(<4 x i32>)

define i32 @"main"()
{
entry:
  %"copy" = alloca [4 x i8]
  %2 = bitcast [4 x i8]* %"copy" to i8*
  call void @"llvm.memcpy.p0i8.p0i8.i32"(i8* %2, i8* getelementptr inbounds ([4 x i8], [4 x i8]* @"text", i32 0, i32 0), i32 4, i32 1, i1 false)
  %5 = load i8, i8* %2
  %6 = zext i8 %5 to i32
  call void @llvm.dbg.value(metadata i32 %6, i64 0, metadata !0, metadata !DIExpression())
  %zeros = call i32 @llvm.ctlz.i32(i32 %6)
  %least = call i32 @llvm.umin.i32(i32 %zeros, i32 99)
  %lanes = insertelement <4 x i32> <i32 0, i32 -20, i32 -4, i32 -1>, i32 %least, i32 0
  %sum = call i32 @llvm.experimental.vector.reduce.add.i32.v4i32(<4 x i32> %lanes)
  %status = add i32 %sum, select (i1 icmp eq (i32 1, i32 2), i32 1, i32 0)
  ret i32 %status
}
!0 = !{}
