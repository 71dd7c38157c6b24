; Big-endian order: the bytes of initializers, of loads and of stores, and the order of lanes in a bitcast.
; only: big-endian

@word = global i32 u0x01020304
@word.bytes = constant [4 x i8] c"\01\02\03\04"
@pair = global i64 u0x0102030405060708
@pair.bytes = constant [8 x i8] c"\01\02\03\04\05\06\07\08"
@odd = global i20 u0x10203
@odd.bytes = constant [3 x i8] c"\01\02\03"
@wide = global i72 u0x010203040506070809
@wide.bytes = constant [9 x i8] c"\01\02\03\04\05\06\07\08\09"
@single = global float 1.5
@single.bytes = constant [4 x i8] c"\3f\c0\00\00"
@double = global double -2.5
@double.bytes = constant [8 x i8] c"\c0\04\00\00\00\00\00\00"
@quad = global fp128 0xL00000000000000013FFF000000000000
@quad.bytes = constant [16 x i8] c"\3f\ff\00\00\00\00\00\00\00\00\00\00\00\00\00\01"
@doubles = global ppc_fp128 0xM3FF00000000000003C30000000000000
@doubles.bytes = constant [16 x i8] c"\3f\f0\00\00\00\00\00\00\3c\30\00\00\00\00\00\00"
@halves = global <3 x i16> <i16 1, i16 2, i16 u0x0304>
@halves.bytes = constant [6 x i8] c"\00\01\00\02\03\04"
@triples = global <2 x i24> <i24 u0x010203, i24 4>
@triples.bytes = constant [6 x i8] c"\01\02\03\00\00\04"
@bits = global <8 x i1> <i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1, i1 0>
@bits.bytes = constant [1 x i8] c"\82"
@nibbles = global <4 x i4> <i4 1, i4 2, i4 3, i4 4>
@nibbles.bytes = constant [2 x i8] c"\12\34"
@copy = global [16 x i8] zeroinitializer, align 16

declare i32 @memcmp(ptr, ptr, i32)
declare void @exit(i32)

define void @expect(i32 %step, i1 %holds) noinline {
  br i1 %holds, label %right, label %wrong
wrong:
  call void @exit(i32 %step)
  unreachable
right:
  ret void
}

define void @same(i32 %step, ptr %a, ptr %b, i32 %size) noinline {
  %order = call i32 @memcmp(ptr %a, ptr %b, i32 %size)
  %equal = icmp eq i32 %order, 0
  call void @expect(i32 %step, i1 %equal)
  ret void
}

define void @initializers() {
  call void @same(i32 1, ptr @word, ptr @word.bytes, i32 4)
  call void @same(i32 2, ptr @pair, ptr @pair.bytes, i32 8)
  call void @same(i32 3, ptr @odd, ptr @odd.bytes, i32 3)
  call void @same(i32 4, ptr @wide, ptr @wide.bytes, i32 9)
  call void @same(i32 5, ptr @single, ptr @single.bytes, i32 4)
  call void @same(i32 6, ptr @double, ptr @double.bytes, i32 8)
  call void @same(i32 7, ptr @quad, ptr @quad.bytes, i32 16)
  call void @same(i32 8, ptr @doubles, ptr @doubles.bytes, i32 16)
  call void @same(i32 9, ptr @halves, ptr @halves.bytes, i32 6)
  call void @same(i32 10, ptr @triples, ptr @triples.bytes, i32 6)
  call void @same(i32 11, ptr @bits, ptr @bits.bytes, i32 1)
  call void @same(i32 12, ptr @nibbles, ptr @nibbles.bytes, i32 2)
  ret void
}

; A constant that code stores has the same bytes.
define void @stores() {
  store volatile i32 u0x01020304, ptr @copy
  call void @same(i32 21, ptr @copy, ptr @word.bytes, i32 4)
  store volatile i64 u0x0102030405060708, ptr @copy
  call void @same(i32 22, ptr @copy, ptr @pair.bytes, i32 8)
  store volatile i20 u0x10203, ptr @copy
  call void @same(i32 23, ptr @copy, ptr @odd.bytes, i32 3)
  store volatile i72 u0x010203040506070809, ptr @copy
  call void @same(i32 24, ptr @copy, ptr @wide.bytes, i32 9)
  store volatile float 1.5, ptr @copy
  call void @same(i32 25, ptr @copy, ptr @single.bytes, i32 4)
  store volatile double -2.5, ptr @copy
  call void @same(i32 26, ptr @copy, ptr @double.bytes, i32 8)
  store volatile fp128 0xL00000000000000013FFF000000000000, ptr @copy
  call void @same(i32 27, ptr @copy, ptr @quad.bytes, i32 16)
  store volatile ppc_fp128 0xM3FF00000000000003C30000000000000, ptr @copy
  call void @same(i32 28, ptr @copy, ptr @doubles.bytes, i32 16)
  store volatile <3 x i16> <i16 1, i16 2, i16 u0x0304>, ptr @copy
  call void @same(i32 29, ptr @copy, ptr @halves.bytes, i32 6)
  store volatile <2 x i24> <i24 u0x010203, i24 4>, ptr @copy
  call void @same(i32 30, ptr @copy, ptr @triples.bytes, i32 6)
  store volatile <8 x i1> <i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1, i1 0>, ptr @copy
  call void @same(i32 31, ptr @copy, ptr @bits.bytes, i32 1)
  store volatile <4 x i4> <i4 1, i4 2, i4 3, i4 4>, ptr @copy
  call void @same(i32 32, ptr @copy, ptr @nibbles.bytes, i32 2)
  ret void
}

define void @casts() {
  %pair = load volatile i64, ptr @pair
  %words = bitcast i64 %pair to <2 x i32>
  %first = extractelement <2 x i32> %words, i32 0
  %first.is_right = icmp eq i32 %first, u0x01020304
  call void @expect(i32 41, i1 %first.is_right)
  %shorts = bitcast <2 x i32> %words to <4 x i16>
  %index = load volatile i8, ptr @word
  %second = extractelement <4 x i16> %shorts, i8 %index
  %second.is_right = icmp eq i16 %second, u0x0304
  call void @expect(i32 42, i1 %second.is_right)
  %changed = insertelement <4 x i16> %shorts, i16 -1, i32 2
  %real = bitcast <4 x i16> %changed to double
  %whole = bitcast double %real to i64
  %whole.is_right = icmp eq i64 %whole, u0x01020304ffff0708
  call void @expect(i32 43, i1 %whole.is_right)
  %bits = load volatile <8 x i1>, ptr @bits
  %moved = shufflevector <8 x i1> %bits, <8 x i1> poison, <4 x i32> <i32 6, i32 0, i32 1, i32 2>
  %mask = bitcast <4 x i1> %moved to i4
  %mask.is_right = icmp eq i4 %mask, -4
  call void @expect(i32 44, i1 %mask.is_right)
  %wide = load i72, ptr @wide
  %top = lshr i72 %wide, 56
  %narrowed = trunc i72 %top to i16
  %narrowed.is_right = icmp eq i16 %narrowed, u0x0102
  call void @expect(i32 45, i1 %narrowed.is_right)
  %triples = load volatile <2 x i24>, ptr @triples
  %joined = bitcast <2 x i24> %triples to i48
  %joined.is_right = icmp eq i48 %joined, u0x010203000004
  call void @expect(i32 46, i1 %joined.is_right)
  store i64 %pair, ptr @copy
  %forwarded = load i16, ptr getelementptr (i8, ptr @copy, i32 2)
  %forwarded.is_right = icmp eq i16 %forwarded, u0x0304
  call void @expect(i32 47, i1 %forwarded.is_right)
  %old = atomicrmw add ptr getelementptr (i8, ptr @copy, i32 1), i8 -1 seq_cst
  %neighbours = load volatile i32, ptr @copy
  %neighbours.is_right = icmp eq i32 %neighbours, u0x01010304
  call void @expect(i32 48, i1 %neighbours.is_right)
  ret void
}

define i32 @main() {
  call void @initializers()
  call void @stores()
  call void @casts()
  ret i32 0
}
