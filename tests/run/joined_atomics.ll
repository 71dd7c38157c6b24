; The intrinsics in which LLVM's back end joins an atomic update with a test of its result.
; only: x86_64

@word = global i32 2
@results = global [7 x i8] zeroinitializer
@expected = constant [7 x i8] [i8 0, i8 1, i8 1, i8 1, i8 0, i8 8, i8 1]

declare i32 @memcmp(ptr, ptr, i64)

define i32 @main() {
  %one = call i8 @llvm.x86.atomic.sub.cc.i32(ptr @word, i32 1, i32 4)
  store i8 %one, ptr @results
  %zero = call i8 @llvm.x86.atomic.add.cc.i32(ptr @word, i32 -1, i32 4)
  store i8 %zero, ptr getelementptr (i8, ptr @results, i64 1)
  %negative = call i8 @llvm.x86.atomic.xor.cc.i32(ptr @word, i32 -8, i32 8)
  store i8 %negative, ptr getelementptr (i8, ptr @results, i64 2)
  %eight = call i8 @llvm.x86.atomic.and.cc.i32(ptr @word, i32 15, i32 5)
  store i8 %eight, ptr getelementptr (i8, ptr @results, i64 3)
  %was.clear = call i8 @llvm.x86.atomic.bts.rm.i32(ptr @word, i32 4)
  store i8 %was.clear, ptr getelementptr (i8, ptr @results, i64 4)
  %in.place = call i32 @llvm.x86.atomic.btr.i32(ptr @word, i8 3)
  %byte = trunc i32 %in.place to i8
  store i8 %byte, ptr getelementptr (i8, ptr @results, i64 5)
  %last = load i32, ptr @word
  %is.sixteen = icmp eq i32 %last, 16
  %flag = zext i1 %is.sixteen to i8
  store i8 %flag, ptr getelementptr (i8, ptr @results, i64 6)
  %difference = call i32 @memcmp(ptr @results, ptr @expected, i64 7)
  %differs = icmp ne i32 %difference, 0
  %status = zext i1 %differs to i32
  ret i32 %status
}
