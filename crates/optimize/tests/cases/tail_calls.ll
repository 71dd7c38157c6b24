; passes: tail-calls

declare void @use(ptr captures(none))
declare void @keep(ptr)
declare void @opaque()

define void @only_calls_without_the_frame(ptr %p) {
  %a = alloca i32
  call void @use(ptr %a)
  notail call void @use(ptr %p)
  call void @use(ptr %p)
  ret void
}
; > b0:
; >   %v1 = alloca i32, i32 1, align 4
; >   call void @use(ptr %v1)
; >   notail call void @use(ptr %v0)
; >   tail call void @use(ptr %v0)
; >   ret void

define void @frame_is_captured() {
  %a = alloca i32
  call void @keep(ptr %a)
  call void @opaque()
  ret void
}
; > unchanged
