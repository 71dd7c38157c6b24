; More values meet at a landing pad than calls preserve registers, and each invoke passes them in another order.

@one = internal global i64 1
@_ZTIi = external constant ptr

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)

define void @throw_if(i1 %should) noinline {
  br i1 %should, label %throw, label %return
throw:
  %thrown = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %thrown, ptr @_ZTIi, ptr null)
  unreachable
return:
  ret void
}

define i64 @meet(i1 %first, i1 %second) noinline personality ptr @__gxx_personality_v0 {
entry:
  %v0 = load volatile i64, ptr @one
  %v1 = mul i64 %v0, 3
  %v2 = mul i64 %v0, 6
  %v3 = mul i64 %v0, 11
  %v4 = mul i64 %v0, 18
  %v5 = mul i64 %v0, 27
  %v6 = mul i64 %v0, 38
  %v7 = mul i64 %v0, 51
  %v8 = mul i64 %v0, 66
  %v9 = mul i64 %v0, 83
  %v10 = mul i64 %v0, 102
  %v11 = mul i64 %v0, 123
  %v12 = mul i64 %v0, 146
  %v13 = mul i64 %v0, 171
  %v14 = mul i64 %v0, 198
  %v15 = mul i64 %v0, 227
  %v16 = mul i64 %v0, 258
  %v17 = mul i64 %v0, 291
  %v18 = mul i64 %v0, 326
  %v19 = mul i64 %v0, 363
  %f3 = sitofp i64 %v3 to double
  %f7 = sitofp i64 %v7 to double
  %f11 = sitofp i64 %v11 to double
  %f15 = sitofp i64 %v15 to double
  %f19 = sitofp i64 %v19 to double
  invoke void @throw_if(i1 %first) to label %next unwind label %pad
next:
  invoke void @throw_if(i1 %second) to label %last unwind label %pad
last:
  invoke void @throw_if(i1 true) to label %never unwind label %pad
never:
  ret i64 0
pad:
  %p0 = phi i64 [%v0, %entry], [%v4, %next], [50, %last]
  %p1 = phi i64 [%v1, %entry], [%v5, %next], [51, %last]
  %p2 = phi i64 [%v2, %entry], [%v6, %next], [52, %last]
  %p3 = phi double [%f3, %entry], [%f7, %next], [53.0, %last]
  %p4 = phi i64 [%v4, %entry], [%v8, %next], [54, %last]
  %p5 = phi i64 [%v5, %entry], [%v9, %next], [55, %last]
  %p6 = phi i64 [%v6, %entry], [%v10, %next], [56, %last]
  %p7 = phi double [%f7, %entry], [%f11, %next], [57.0, %last]
  %p8 = phi i64 [%v8, %entry], [%v12, %next], [58, %last]
  %p9 = phi i64 [%v9, %entry], [%v13, %next], [59, %last]
  %p10 = phi i64 [%v10, %entry], [%v14, %next], [60, %last]
  %p11 = phi double [%f11, %entry], [%f15, %next], [61.0, %last]
  %p12 = phi i64 [%v12, %entry], [%v16, %next], [62, %last]
  %p13 = phi i64 [%v13, %entry], [%v17, %next], [63, %last]
  %p14 = phi i64 [%v14, %entry], [%v18, %next], [64, %last]
  %p15 = phi double [%f15, %entry], [%f19, %next], [65.0, %last]
  %p16 = phi i64 [%v16, %entry], [%v0, %next], [66, %last]
  %p17 = phi i64 [%v17, %entry], [%v1, %next], [67, %last]
  %p18 = phi i64 [%v18, %entry], [%v2, %next], [68, %last]
  %p19 = phi double [%f19, %entry], [%f3, %next], [69.0, %last]
  %caught = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %caught, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  %s0 = call i64 @mix(i64 0, i64 %p0)
  %s1 = call i64 @mix(i64 %s0, i64 %p1)
  %s2 = call i64 @mix(i64 %s1, i64 %p2)
  %i3 = fptosi double %p3 to i64
  %s3 = call i64 @mix(i64 %s2, i64 %i3)
  %s4 = call i64 @mix(i64 %s3, i64 %p4)
  %s5 = call i64 @mix(i64 %s4, i64 %p5)
  %s6 = call i64 @mix(i64 %s5, i64 %p6)
  %i7 = fptosi double %p7 to i64
  %s7 = call i64 @mix(i64 %s6, i64 %i7)
  %s8 = call i64 @mix(i64 %s7, i64 %p8)
  %s9 = call i64 @mix(i64 %s8, i64 %p9)
  %s10 = call i64 @mix(i64 %s9, i64 %p10)
  %i11 = fptosi double %p11 to i64
  %s11 = call i64 @mix(i64 %s10, i64 %i11)
  %s12 = call i64 @mix(i64 %s11, i64 %p12)
  %s13 = call i64 @mix(i64 %s12, i64 %p13)
  %s14 = call i64 @mix(i64 %s13, i64 %p14)
  %i15 = fptosi double %p15 to i64
  %s15 = call i64 @mix(i64 %s14, i64 %i15)
  %s16 = call i64 @mix(i64 %s15, i64 %p16)
  %s17 = call i64 @mix(i64 %s16, i64 %p17)
  %s18 = call i64 @mix(i64 %s17, i64 %p18)
  %i19 = fptosi double %p19 to i64
  %s19 = call i64 @mix(i64 %s18, i64 %i19)
  ret i64 %s19
}

define i64 @mix(i64 %sum, i64 %value) noinline {
  %scaled = mul i64 %sum, 3
  %more = add i64 %scaled, %value
  ret i64 %more
}

define i32 @main() {
  %r0 = call i64 @meet(i1 true, i1 false)
  %w0 = icmp ne i64 %r0, 4067914923
  %r1 = call i64 @meet(i1 false, i1 true)
  %w1 = icmp ne i64 %r1, 40098003563
  %r2 = call i64 @meet(i1 false, i1 false)
  %w2 = icmp ne i64 %r2, 88041306090
  %some = or i1 %w0, %w1
  %any = or i1 %some, %w2
  %status = zext i1 %any to i32
  ret i32 %status
}
