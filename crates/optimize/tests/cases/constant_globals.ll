; passes: all

@never_written = internal global [2 x i32] [i32 1, i32 2]
@stored_to = internal global [2 x i32] [i32 1, i32 2]
@chosen = internal global i32 3
@named_by_another = internal global i32 4
@another = global ptr @named_by_another
@visible = global i32 5
@in_a_section = internal global i32 6, section "tunables"
declare void @read(ptr readonly captures(none))

define i32 @folds() {
  call void @read(ptr @never_written)
  %loaded = load i32, ptr getelementptr (i32, ptr @never_written, i64 1)
  ret i32 %loaded
}
; > b0:
; >   tail call void @read(ptr @never_written)
; >   ret i32 2

define void @writes(i64 %i, i1 %c, ptr %p) {
  %element = getelementptr i32, ptr @stored_to, i64 %i
  store i32 0, ptr %element
  %either = select i1 %c, ptr @chosen, ptr %p
  store i32 0, ptr %either
  ret void
}
; > unchanged

define void @does_not_fold(ptr %to) {
  %a = load i32, ptr @stored_to
  store volatile i32 %a, ptr %to
  %b = load i32, ptr @chosen
  store volatile i32 %b, ptr %to
  %c = load i32, ptr @named_by_another
  store volatile i32 %c, ptr %to
  %d = load i32, ptr @visible
  store volatile i32 %d, ptr %to
  %e = load i32, ptr @in_a_section
  store volatile i32 %e, ptr %to
  ret void
}
; > unchanged
