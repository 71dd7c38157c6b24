; passes: slp-vectorization
; vectors: x86_64-linux-gnu x86-64

declare void @may_not_return() memory(none)

define void @scales(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  ret void
}
; > b0:
; >   %v3 = getelementptr i8, ptr %v0, i64 8
; >   %v4 = getelementptr i8, ptr %v1, i64 8
; >   %v5 = load <2 x double>, ptr %v1, align 8
; >   %v6 = insertelement <2 x double> undef, double %v2, i32 0
; >   %v7 = shufflevector <2 x double> %v6, <2 x double> undef, <2 x i32> zeroinitializer
; >   %v8 = fmul <2 x double> %v5, %v7
; >   store <2 x double> %v8, ptr %v0, align 8
; >   ret void

define void @reversed(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 -8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  ret void
}
; > b0:
; >   %v3 = getelementptr i8, ptr %v0, i64 8
; >   %v4 = getelementptr i8, ptr %v1, i64 -8
; >   %v5 = load <2 x double>, ptr %v4, align 8
; >   %v6 = shufflevector <2 x double> %v5, <2 x double> undef, <2 x i32> <i32 1, i32 0>
; >   %v7 = insertelement <2 x double> undef, double %v2, i32 0
; >   %v8 = shufflevector <2 x double> %v7, <2 x double> undef, <2 x i32> zeroinitializer
; >   %v9 = fmul <2 x double> %v6, %v8
; >   store <2 x double> %v9, ptr %v0, align 8
; >   ret void

define void @flags_of_one_lane(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load i64, ptr %q
  %x1 = load i64, ptr %q1
  %r0 = add nsw nuw i64 %x0, 3
  store i64 %r0, ptr %p
  %r1 = add nsw i64 3, %x1
  store i64 %r1, ptr %p1
  ret void
}
; > b0:
; >   %v2 = getelementptr i8, ptr %v0, i64 8
; >   %v3 = getelementptr i8, ptr %v1, i64 8
; >   %v4 = load <2 x i64>, ptr %v1, align 8
; >   %v5 = add nsw <2 x i64> %v4, splat (i64 3)
; >   store <2 x i64> %v5, ptr %v0, align 8
; >   ret void

define void @adds_and_subtracts(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %y0 = fdiv double %x0, 3.0
  %y1 = fdiv double %x1, 5.0
  %r0 = fadd double %y0, %y
  store double %r0, ptr %p
  %r1 = fsub double %y1, %y
  store double %r1, ptr %p1
  ret void
}
; > b0:
; >   %v3 = getelementptr i8, ptr %v0, i64 8
; >   %v4 = getelementptr i8, ptr %v1, i64 8
; >   %v5 = load <2 x double>, ptr %v1, align 8
; >   %v6 = fdiv <2 x double> %v5, <double 0x4008000000000000, double 0x4014000000000000>
; >   %v7 = insertelement <2 x double> undef, double %v2, i32 0
; >   %v8 = shufflevector <2 x double> %v7, <2 x double> undef, <2 x i32> zeroinitializer
; >   %v9 = fadd <2 x double> %v6, %v8
; >   %v10 = fsub <2 x double> %v6, %v8
; >   %v11 = shufflevector <2 x double> %v9, <2 x double> %v10, <2 x i32> <i32 0, i32 3>
; >   store <2 x double> %v11, ptr %v0, align 8
; >   ret void

define void @reads_what_was_stored(ptr %p, ptr %q, double %y, ptr %r) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  %seen = load double, ptr %r
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  store double %seen, ptr %q
  ret void
}
; > unchanged

define void @may_stop_between(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  call void @may_not_return()
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  ret void
}
; > unchanged

; Putting the vector together costs what it would save.
define void @loads_have_a_gap(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 16
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  ret void
}
; > unchanged

define void @only_one_may_be_fused(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul contract double %x0, %y
  store double %r0, ptr %p
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  ret void
}
; > unchanged

define void @is_volatile(ptr %p, ptr %q, double %y) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  %r1 = fmul double %y, %x1
  store volatile double %r1, ptr %p1
  ret void
}
; > unchanged

define void @writes_between_the_loads(ptr %p, ptr %q, double %y, ptr %r) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  store double 0.0, ptr %r
  %x1 = load double, ptr %q1
  %r0 = fmul double %x0, %y
  store double %r0, ptr %p
  %r1 = fmul double %y, %x1
  store double %r1, ptr %p1
  ret void
}
; > unchanged

define double @extracts_a_later_use(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fdiv double 1.0, %x0
  store double %r0, ptr %p
  %r1 = fdiv double 1.0, %x1
  store double %r1, ptr %p1
  ret double %r1
}
; > b0:
; >   %v2 = getelementptr i8, ptr %v0, i64 8
; >   %v3 = getelementptr i8, ptr %v1, i64 8
; >   %v4 = load <2 x double>, ptr %v1, align 8
; >   %v5 = fdiv <2 x double> splat (double 0x3FF0000000000000), %v4
; >   store <2 x double> %v5, ptr %v0, align 8
; >   %v6 = extractelement <2 x double> %v5, i32 1
; >   ret double %v6

define double @is_used_too_early(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %x0 = load double, ptr %q
  %x1 = load double, ptr %q1
  %r0 = fdiv double 1.0, %x0
  store double %r0, ptr %p
  %r1 = fdiv double 1.0, %x1
  %sum = fadd double %r0, %r1
  store double %r1, ptr %p1
  ret double %sum
}
; > unchanged
