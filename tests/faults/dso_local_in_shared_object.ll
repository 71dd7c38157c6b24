; A shared library reaches its exported `dso_local` definitions.
; link: shared
$grouped = comdat any
@variable = dso_local global i32 1
@weak = weak dso_local global i32 2
@grouped = dso_local global i32 4, comdat
@common = common dso_local global i32 0
@alias = dso_local alias i32, ptr @variable
@distance = dso_local constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @own to i64), i64 ptrtoint (ptr @distance to i64)) to i32)

define weak dso_local i32 @replaceable() {
  %value = load volatile i32, ptr @weak
  ret i32 %value
}

define dso_local i32 @own() {
  %value = load volatile i32, ptr @grouped
  ret i32 %value
}

define dso_local i32 @with_assembly() {
  call void asm sideeffect "nop", ""()
  %a = call i32 @own()
  %b = load volatile i32, ptr @variable
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @main() {
  %slot = alloca ptr
  store volatile ptr @with_assembly, ptr %slot
  %pointer = load volatile ptr, ptr %slot
  %a = call i32 %pointer()
  %b = call i32 @with_assembly()
  %c = call i32 @replaceable()
  %d = load volatile i32, ptr @alias
  %e = load volatile i32, ptr @common
  %offset = load volatile i32, ptr @distance
  %relative = getelementptr i8, ptr @distance, i32 %offset
  %f = call i32 %relative()
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %ef = add i32 %e, %f
  %abcd = add i32 %ab, %cd
  %sum = add i32 %abcd, %ef
  %bad = icmp ne i32 %sum, 17
  %status = zext i1 %bad to i32
  ret i32 %status
}
