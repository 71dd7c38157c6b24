; passes: sroa, simplify

declare void @keep(ptr)

define i64 @struct_through_a_copy(i32 %a, i64 %b) {
  %first = alloca { i32, i64 }
  %second = alloca { i32, i64 }
  store i32 %a, ptr %first
  %first.b = getelementptr i8, ptr %first, i64 8
  store i64 %b, ptr %first.b
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  %second.b = getelementptr i8, ptr %second, i64 8
  %result = load i64, ptr %second.b
  ret i64 %result
}
; > b0:
; >   ret i64 %v1

define i16 @union(float %x, i1 %c) {
  %u = alloca i32
  call void @llvm.memset.p0.i64(ptr %u, i8 1, i64 4, i1 false)
  br i1 %c, label %change, label %return
change:
  store float %x, ptr %u
  br label %return
return:
  %high = getelementptr i8, ptr %u, i64 2
  %result = load i16, ptr %high
  ret i16 %result
}
; > b0:
; >   br i1 %v1, label %b1, label %b2
; > b1:
; >   br label %b2
; > b2:
; >   %v2 = phi float [ 0x3820202020000000, %b0 ], [ %v0, %b1 ]
; >   %v3 = bitcast float %v2 to i32
; >   %v4 = lshr i32 %v3, 16
; >   %v5 = trunc i32 %v4 to i16
; >   ret i16 %v5

define void @copied_in_and_out(ptr %to, ptr %from, i32 %x) {
  %s = alloca { i32, i32, i64 }
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %from, i64 16, i1 false)
  %member = getelementptr i8, ptr %s, i64 4
  store i32 %x, ptr %member
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %s, i64 16, i1 false)
  ret void
}
; > b0:
; >   %v3 = load i32, ptr %v1, align 1
; >   %v4 = getelementptr i8, ptr %v1, i64 8
; >   %v5 = load i64, ptr %v4, align 1
; >   store i32 %v3, ptr %v0, align 1
; >   %v6 = getelementptr i8, ptr %v0, i64 4
; >   store i32 %v2, ptr %v6, align 1
; >   %v7 = getelementptr i8, ptr %v0, i64 8
; >   store i64 %v5, ptr %v7, align 1
; >   ret void

define i32 @variable_index(i64 %i) {
  %array = alloca [2 x i32]
  store i64 1, ptr %array
  %element = getelementptr i32, ptr %array, i64 %i
  %result = load i32, ptr %element
  ret i32 %result
}
; > unchanged

define void @member_escapes() {
  %s = alloca { i32, i32 }
  store i32 1, ptr %s
  %member = getelementptr i8, ptr %s, i64 4
  call void @keep(ptr %member)
  ret void
}
; > unchanged

define float @pair_of_floats_is_split(<2 x float> %pair) {
  %point = alloca { float, float }
  store <2 x float> %pair, ptr %point
  %y = getelementptr i8, ptr %point, i64 4
  %result = load float, ptr %y
  ret float %result
}
; > b0:
; >   %v1 = bitcast <2 x float> %v0 to i64
; >   %v2 = lshr i64 %v1, 32
; >   %v3 = trunc i64 %v2 to i32
; >   %v4 = bitcast i32 %v3 to float
; >   ret float %v4
