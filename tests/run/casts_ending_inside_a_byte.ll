; A cast of an integer to a vector whose last byte is not full keeps every bit, in either byte order.

@positive = global i16 256
@negative = global i8 -4

define i32 @main() {
  %positive = load volatile i16, ptr @positive
  %wide_positive = sext i16 %positive to i325
  %mostly_zeros = bitcast i325 %wide_positive to <13 x i25>
  %sum = call i25 @llvm.vector.reduce.add(<13 x i25> %mostly_zeros)
  %sum_is_wrong = icmp ne i25 %sum, 256

  %negative = load volatile i8, ptr @negative
  %wide_negative = sext i8 %negative to i765
  %mostly_ones = bitcast i765 %wide_negative to <45 x i17>
  %common = call i17 @llvm.vector.reduce.and(<45 x i17> %mostly_ones)
  %common_is_wrong = icmp ne i17 %common, -4

  %is_wrong = or i1 %sum_is_wrong, %common_is_wrong
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
