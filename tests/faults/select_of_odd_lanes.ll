; A mask that is in a register chooses between vectors that are held lane by lane.

@mask = global <4 x i32> <i32 -1, i32 5, i32 0, i32 -7>

define i32 @main() {
  %words = load volatile <4 x i32>, ptr @mask
  %is_negative = icmp slt <4 x i32> %words, zeroinitializer
  %narrow = trunc <4 x i32> %words to <4 x i24>
  %chosen = select <4 x i1> %is_negative, <4 x i24> %narrow, <4 x i24> <i24 10, i24 200, i24 3000, i24 40000>
  %sum = call i24 @llvm.vector.reduce.add(<4 x i24> %chosen)
  %is_wrong = icmp ne i24 %sum, 3192
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
