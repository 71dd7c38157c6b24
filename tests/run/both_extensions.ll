; The upper half of one vector is extended both with its signs and with zeros.

define void @extend(ptr %from, ptr %signed, ptr %unsigned) noinline {
  %lanes = load <8 x i16>, ptr %from
  %with_signs = sext <8 x i16> %lanes to <8 x i32>
  %with_zeros = zext <8 x i16> %lanes to <8 x i32>
  store <8 x i32> %with_signs, ptr %signed
  store <8 x i32> %with_zeros, ptr %unsigned
  ret void
}

@lanes = global <8 x i16> <i16 1, i16 -2, i16 3, i16 -4, i16 5, i16 -6, i16 7, i16 -8>

define i32 @main() {
  %signed = alloca <8 x i32>
  %unsigned = alloca <8 x i32>
  call void @extend(ptr @lanes, ptr %signed, ptr %unsigned)
  %with_signs = load <8 x i32>, ptr %signed
  %with_zeros = load <8 x i32>, ptr %unsigned
  %a = icmp ne <8 x i32> %with_signs, <i32 1, i32 -2, i32 3, i32 -4, i32 5, i32 -6, i32 7, i32 -8>
  %b = icmp ne <8 x i32> %with_zeros, <i32 1, i32 65534, i32 3, i32 65532, i32 5, i32 65530, i32 7, i32 65528>
  %either = or <8 x i1> %a, %b
  %is_wrong = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %either)
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
