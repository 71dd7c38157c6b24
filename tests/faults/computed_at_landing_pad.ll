; What a landing pad's phis get takes instructions to make, and those must come before the call that throws.

@table = global [2 x i32] [i32 100, i32 200]
@own = thread_local global i32 30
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

define i32 @meet(i1 %early, <4 x i32> %lanes) noinline personality ptr @__gxx_personality_v0 {
entry:
  %large = icmp ugt <4 x i32> %lanes, splat (i32 2)
  invoke void @throw_if(i1 %early) to label %late unwind label %pad
late:
  invoke void @throw_if(i1 true) to label %never unwind label %pad
never:
  ret i32 0
pad:
  %address = phi ptr [ getelementptr (i8, ptr @table, i64 4), %entry ], [ @own, %late ]
  %mask = phi <4 x i1> [ %large, %entry ], [ <i1 true, i1 false, i1 false, i1 false>, %late ]
  %caught = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %caught, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  %chosen = select <4 x i1> %mask, <4 x i32> %lanes, <4 x i32> zeroinitializer
  %total = call i32 @llvm.vector.reduce.add(<4 x i32> %chosen)
  %loaded = load i32, ptr %address
  %sum = add i32 %total, %loaded
  ret i32 %sum
}

define i32 @main() {
  %first = call i32 @meet(i1 true, <4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  %second = call i32 @meet(i1 false, <4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  %a = xor i32 %first, 207
  %b = xor i32 %second, 31
  %status = or i32 %a, %b
  ret i32 %status
}
