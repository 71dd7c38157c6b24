; Loads and stores whose lanes are by turns in memory, masks in memory, and sums in groups.
; Each byte of the source is its own number.
; only: 64-bit

declare void @abort()

@source = global [128 x i8] c"\00\01\02\03\04\05\06\07\08\09\0A\0B\0C\0D\0E\0F\10\11\12\13\14\15\16\17\18\19\1A\1B\1C\1D\1E\1F\20\21\22\23\24\25\26\27\28\29\2A\2B\2C\2D\2E\2F\30\31\32\33\34\35\36\37\38\39\3A\3B\3C\3D\3E\3F\40\41\42\43\44\45\46\47\48\49\4A\4B\4C\4D\4E\4F\50\51\52\53\54\55\56\57\58\59\5A\5B\5C\5D\5E\5F\60\61\62\63\64\65\66\67\68\69\6A\6B\6C\6D\6E\6F\70\71\72\73\74\75\76\77\78\79\7A\7B\7C\7D\7E\7F"
@target = global [128 x i8] zeroinitializer

; Moves each member to the place of the one before it.
define void @rotate_3_of_16xi8(ptr %from, ptr %to) {
  %all = load <48 x i8>, ptr %from, align 1
  %m0 = shufflevector <48 x i8> %all, <48 x i8> poison, <16 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21, i32 24, i32 27, i32 30, i32 33, i32 36, i32 39, i32 42, i32 45>
  %m1 = shufflevector <48 x i8> %all, <48 x i8> poison, <16 x i32> <i32 1, i32 4, i32 7, i32 10, i32 13, i32 16, i32 19, i32 22, i32 25, i32 28, i32 31, i32 34, i32 37, i32 40, i32 43, i32 46>
  %m2 = shufflevector <48 x i8> %all, <48 x i8> poison, <16 x i32> <i32 2, i32 5, i32 8, i32 11, i32 14, i32 17, i32 20, i32 23, i32 26, i32 29, i32 32, i32 35, i32 38, i32 41, i32 44, i32 47>
  %low = shufflevector <16 x i8> %m1, <16 x i8> %m2, <32 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
  %high = shufflevector <16 x i8> %m0, <16 x i8> poison, <32 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
  %joined = shufflevector <32 x i8> %low, <32 x i8> %high, <48 x i32> <i32 0, i32 16, i32 32, i32 1, i32 17, i32 33, i32 2, i32 18, i32 34, i32 3, i32 19, i32 35, i32 4, i32 20, i32 36, i32 5, i32 21, i32 37, i32 6, i32 22, i32 38, i32 7, i32 23, i32 39, i32 8, i32 24, i32 40, i32 9, i32 25, i32 41, i32 10, i32 26, i32 42, i32 11, i32 27, i32 43, i32 12, i32 28, i32 44, i32 13, i32 29, i32 45, i32 14, i32 30, i32 46, i32 15, i32 31, i32 47>
  store <48 x i8> %joined, ptr %to, align 1
  ret void
}

define void @rotate_4_of_8xi8(ptr %from, ptr %to) {
  %all = load <32 x i8>, ptr %from, align 1
  %m0 = shufflevector <32 x i8> %all, <32 x i8> poison, <8 x i32> <i32 0, i32 4, i32 8, i32 12, i32 16, i32 20, i32 24, i32 28>
  %m1 = shufflevector <32 x i8> %all, <32 x i8> poison, <8 x i32> <i32 1, i32 5, i32 9, i32 13, i32 17, i32 21, i32 25, i32 29>
  %m2 = shufflevector <32 x i8> %all, <32 x i8> poison, <8 x i32> <i32 2, i32 6, i32 10, i32 14, i32 18, i32 22, i32 26, i32 30>
  %m3 = shufflevector <32 x i8> %all, <32 x i8> poison, <8 x i32> <i32 3, i32 7, i32 11, i32 15, i32 19, i32 23, i32 27, i32 31>
  %low = shufflevector <8 x i8> %m1, <8 x i8> %m2, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %high = shufflevector <8 x i8> %m3, <8 x i8> %m0, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %joined = shufflevector <16 x i8> %low, <16 x i8> %high, <32 x i32> <i32 0, i32 8, i32 16, i32 24, i32 1, i32 9, i32 17, i32 25, i32 2, i32 10, i32 18, i32 26, i32 3, i32 11, i32 19, i32 27, i32 4, i32 12, i32 20, i32 28, i32 5, i32 13, i32 21, i32 29, i32 6, i32 14, i32 22, i32 30, i32 7, i32 15, i32 23, i32 31>
  store <32 x i8> %joined, ptr %to, align 1
  ret void
}

define void @rotate_2_of_8xi16(ptr %from, ptr %to) {
  %all = load <16 x i16>, ptr %from, align 1
  %m0 = shufflevector <16 x i16> %all, <16 x i16> poison, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  %m1 = shufflevector <16 x i16> %all, <16 x i16> poison, <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
  %low = shufflevector <8 x i16> %m1, <8 x i16> %m0, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %joined = shufflevector <16 x i16> %low, <16 x i16> poison, <16 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11, i32 4, i32 12, i32 5, i32 13, i32 6, i32 14, i32 7, i32 15>
  store <16 x i16> %joined, ptr %to, align 1
  ret void
}

define void @rotate_4_of_8xi16(ptr %from, ptr %to) {
  %all = load <32 x i16>, ptr %from, align 1
  %m0 = shufflevector <32 x i16> %all, <32 x i16> poison, <8 x i32> <i32 0, i32 4, i32 8, i32 12, i32 16, i32 20, i32 24, i32 28>
  %m1 = shufflevector <32 x i16> %all, <32 x i16> poison, <8 x i32> <i32 1, i32 5, i32 9, i32 13, i32 17, i32 21, i32 25, i32 29>
  %m2 = shufflevector <32 x i16> %all, <32 x i16> poison, <8 x i32> <i32 2, i32 6, i32 10, i32 14, i32 18, i32 22, i32 26, i32 30>
  %m3 = shufflevector <32 x i16> %all, <32 x i16> poison, <8 x i32> <i32 3, i32 7, i32 11, i32 15, i32 19, i32 23, i32 27, i32 31>
  %low = shufflevector <8 x i16> %m1, <8 x i16> %m2, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %high = shufflevector <8 x i16> %m3, <8 x i16> %m0, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %joined = shufflevector <16 x i16> %low, <16 x i16> %high, <32 x i32> <i32 0, i32 8, i32 16, i32 24, i32 1, i32 9, i32 17, i32 25, i32 2, i32 10, i32 18, i32 26, i32 3, i32 11, i32 19, i32 27, i32 4, i32 12, i32 20, i32 28, i32 5, i32 13, i32 21, i32 29, i32 6, i32 14, i32 22, i32 30, i32 7, i32 15, i32 23, i32 31>
  store <32 x i16> %joined, ptr %to, align 1
  ret void
}

define void @rotate_3_of_8xi32(ptr %from, ptr %to) {
  %all = load <24 x i32>, ptr %from, align 1
  %m0 = shufflevector <24 x i32> %all, <24 x i32> poison, <8 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21>
  %m1 = shufflevector <24 x i32> %all, <24 x i32> poison, <8 x i32> <i32 1, i32 4, i32 7, i32 10, i32 13, i32 16, i32 19, i32 22>
  %m2 = shufflevector <24 x i32> %all, <24 x i32> poison, <8 x i32> <i32 2, i32 5, i32 8, i32 11, i32 14, i32 17, i32 20, i32 23>
  %low = shufflevector <8 x i32> %m1, <8 x i32> %m2, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %high = shufflevector <8 x i32> %m0, <8 x i32> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %joined = shufflevector <16 x i32> %low, <16 x i32> %high, <24 x i32> <i32 0, i32 8, i32 16, i32 1, i32 9, i32 17, i32 2, i32 10, i32 18, i32 3, i32 11, i32 19, i32 4, i32 12, i32 20, i32 5, i32 13, i32 21, i32 6, i32 14, i32 22, i32 7, i32 15, i32 23>
  store <24 x i32> %joined, ptr %to, align 1
  ret void
}

define void @rotate_3_of_2xi64(ptr %from, ptr %to) {
  %all = load <6 x i64>, ptr %from, align 1
  %m0 = shufflevector <6 x i64> %all, <6 x i64> poison, <2 x i32> <i32 0, i32 3>
  %m1 = shufflevector <6 x i64> %all, <6 x i64> poison, <2 x i32> <i32 1, i32 4>
  %m2 = shufflevector <6 x i64> %all, <6 x i64> poison, <2 x i32> <i32 2, i32 5>
  %low = shufflevector <2 x i64> %m1, <2 x i64> %m2, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %high = shufflevector <2 x i64> %m0, <2 x i64> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %joined = shufflevector <4 x i64> %low, <4 x i64> %high, <6 x i32> <i32 0, i32 2, i32 4, i32 1, i32 3, i32 5>
  store <6 x i64> %joined, ptr %to, align 1
  ret void
}

define void @check_rotated(i64 %bytes, i64 %member, i64 %group) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %passed ]
  %within = urem i64 %at, %group
  %start = sub i64 %at, %within
  %later = add i64 %within, %member
  %wrapped = urem i64 %later, %group
  %wanted = add i64 %start, %wrapped
  %address = getelementptr i8, ptr @target, i64 %at
  %byte = load i8, ptr %address
  %found = zext i8 %byte to i64
  %is_right = icmp eq i64 %found, %wanted
  br i1 %is_right, label %passed, label %failed
passed:
  %next = add i64 %at, 1
  %goes_on = icmp ult i64 %next, %bytes
  br i1 %goes_on, label %loop, label %done
done:
  ret void
failed:
  call void @abort()
  unreachable
}

; Loads a mask, reverses it, and stores it.
define void @reverse_mask(ptr %from, ptr %to) {
  %mask = load <32 x i1>, ptr %from, align 1
  %reversed = call <32 x i1> @llvm.vector.reverse(<32 x i1> %mask)
  store <32 x i1> %reversed, ptr %to, align 1
  ret void
}

; The sum of the products of two rows of bytes, of one row, and of the distances between them.
define i32 @sum_in_groups(ptr %p, ptr %q) {
  %a = load <32 x i8>, ptr %p, align 1
  %b = load <32 x i8>, ptr %q, align 1
  %wide_a = zext <32 x i8> %a to <32 x i32>
  %wide_b = zext <32 x i8> %b to <32 x i32>
  %products = mul <32 x i32> %wide_a, %wide_b
  %first = call <4 x i32> @llvm.vector.partial.reduce.add(<4 x i32> zeroinitializer, <32 x i32> %products)
  %negated = sub <32 x i8> zeroinitializer, %b
  %signed = sext <32 x i8> %negated to <32 x i32>
  %second = call <4 x i32> @llvm.vector.partial.reduce.add(<4 x i32> %first, <32 x i32> %signed)
  %differences = sub <32 x i32> %wide_a, %wide_b
  %distances = call <32 x i32> @llvm.abs(<32 x i32> %differences, i1 false)
  %third = call <4 x i32> @llvm.vector.partial.reduce.add(<4 x i32> %second, <32 x i32> %distances)
  %sum = call i32 @llvm.vector.reduce.add(<4 x i32> %third)
  ret i32 %sum
}

; The sum of each even product and the odd one after it, and of each even halfword and the odd one after it.
define <4 x i32> @sum_in_pairs(ptr %p, ptr %q) {
  %a = load <8 x i16>, ptr %p, align 1
  %b = load <8 x i16>, ptr %q, align 1
  %negated = sub <8 x i16> zeroinitializer, %b
  %wide_a = sext <8 x i16> %a to <8 x i32>
  %wide_b = sext <8 x i16> %negated to <8 x i32>
  %products = mul <8 x i32> %wide_a, %wide_b
  %even = shufflevector <8 x i32> %products, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %odd = shufflevector <8 x i32> %products, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %pairs = add <4 x i32> %even, %odd
  %unsigned = zext <8 x i16> %negated to <8 x i32>
  %first = shufflevector <8 x i32> %unsigned, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %second = shufflevector <8 x i32> %unsigned, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %sums = add <4 x i32> %second, %first
  %both = sub <4 x i32> %pairs, %sums
  ret <4 x i32> %both
}

define i32 @main() {
  call void @rotate_3_of_16xi8(ptr @source, ptr @target)
  call void @check_rotated(i64 48, i64 1, i64 3)
  call void @rotate_4_of_8xi8(ptr @source, ptr @target)
  call void @check_rotated(i64 32, i64 1, i64 4)
  call void @rotate_2_of_8xi16(ptr @source, ptr @target)
  call void @check_rotated(i64 32, i64 2, i64 4)
  call void @rotate_4_of_8xi16(ptr @source, ptr @target)
  call void @check_rotated(i64 64, i64 2, i64 8)
  call void @rotate_3_of_8xi32(ptr @source, ptr @target)
  call void @check_rotated(i64 96, i64 4, i64 12)
  call void @rotate_3_of_2xi64(ptr @source, ptr @target)
  call void @check_rotated(i64 48, i64 8, i64 24)
  %later = getelementptr i8, ptr @source, i64 90
  call void @reverse_mask(ptr %later, ptr @target)
  %reversed = load i32, ptr @target
  %wrong_bits = xor i32 %reversed, 1524251322
  %sum = call i32 @sum_in_groups(ptr @source, ptr %later)
  %wrong_sum = xor i32 %sum, 54560
  %pairs = call <4 x i32> @sum_in_pairs(ptr @source, ptr %later)
  %wrong_lanes = xor <4 x i32> %pairs, <i32 -24473602, i32 -76249850, i32 -132253234, i32 -192483754>
  %wrong_pairs = call i32 @llvm.vector.reduce.or(<4 x i32> %wrong_lanes)
  %wrong_scalars = or i32 %wrong_bits, %wrong_sum
  %wrong = or i32 %wrong_scalars, %wrong_pairs
  %fails = icmp ne i32 %wrong, 0
  %status = zext i1 %fails to i32
  ret i32 %status
}
