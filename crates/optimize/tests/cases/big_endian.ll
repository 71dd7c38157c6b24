; passes: sroa, simplify

target datalayout = "E-p:32:32"

@words = constant [2 x i32] [i32 u0x01020304, i32 u0x05060708]

define i8 @first_byte_of_a_union_is_the_highest(i32 %word) {
  %union = alloca i32
  store i32 %word, ptr %union
  %byte = load i8, ptr %union
  ret i8 %byte
}
; > b0:
; >   %v1 = lshr i32 %v0, 24
; >   %v2 = trunc i32 %v1 to i8
; >   ret i8 %v2

define i64 @first_member_is_the_high_half(i32 %first, i32 %second) {
  %pair = alloca i64
  store i32 %first, ptr %pair
  %at.second = getelementptr i8, ptr %pair, i32 4
  store i32 %second, ptr %at.second
  %whole = load i64, ptr %pair
  ret i64 %whole
}
; > b0:
; >   %v2 = zext i32 %v0 to i64
; >   %v3 = shl i64 %v2, 32
; >   %v4 = zext i32 %v1 to i64
; >   %v5 = or disjoint i64 %v3, %v4
; >   ret i64 %v5

define i32 @byte_is_put_into_a_float(i8 %last) {
  %union = alloca float
  store float 1.0, ptr %union
  %at.last = getelementptr i8, ptr %union, i32 3
  store i8 %last, ptr %at.last
  %bits = load i32, ptr %union
  ret i32 %bits
}
; > b0:
; >   %v1 = zext i8 %v0 to i32
; >   %v2 = or disjoint i32 %v1, 1065353216
; >   ret i32 %v2

define i16 @part_of_a_store_is_forwarded(ptr %p) {
  store i32 u0x00010002, ptr %p
  %high = load i16, ptr %p
  ret i16 %high
}
; > b0:
; >   store i32 65538, ptr %v0, align 4
; >   ret i16 1

define i16 @constant_load_across_two_words() {
  %bytes = load i16, ptr getelementptr (i8, ptr @words, i32 3)
  ret i16 %bytes
}
; > b0:
; >   ret i16 1029

define ptr @index_wraps_at_32_bits(ptr %p) {
  %half = getelementptr i8, ptr %p, i32 u0x80000000
  %whole = getelementptr i8, ptr %half, i32 u0x80000000
  ret ptr %whole
}
; > b0:
; >   ret ptr %v0
