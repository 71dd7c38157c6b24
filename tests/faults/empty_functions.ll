; Functions of no bytes have addresses of their own, and do not hide the next function from the unwinder.
; link: lld
@_ZTIi = external constant ptr
@first = global ptr @nothing
@second = global ptr @only_a_comment
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @__gxx_personality_v0(...)

define void @nothing() {
  unreachable
}

define i32 @main() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @throw() to label %wrong unwind label %caught
caught:
  %pad = landingpad { ptr, i32 } catch ptr null
  %a = load volatile ptr, ptr @first
  %b = load volatile ptr, ptr @second
  %a_is_shared = icmp eq ptr %a, @main
  %b_is_shared = icmp eq ptr %b, @throw
  %bad = or i1 %a_is_shared, %b_is_shared
  %status = zext i1 %bad to i32
  ret i32 %status
wrong:
  ret i32 1
}

define void @only_a_comment() {
  call void asm sideeffect "/* nothing */", ""()
  unreachable
}

define void @throw() {
  call void asm sideeffect "", ""()
  %e = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %e, ptr @_ZTIi, ptr null)
  unreachable
}
