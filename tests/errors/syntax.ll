; error: 1:1: this is C or C++ source, not LLVM IR: compile it with `dagr cc`
int main() { return 0; }

; error: 1:18: this `{` is never closed
define void @f() {
  ret void

; error: 1:23: this string never ends
@s = global [1 x i8] c"a

; error: 2:3: expected an instruction, found `launch`
define void @f() {
  launch i32 1
  ret void
}

; error: 3:1: the block before this does not end in a terminator
define void @f() {
  %a = add i32 1, 2
}

; error: 2:13: @g is not declared
define void @f() {
  call void @g()
  ret void
}

; error: 2:12: %nowhere is not defined
define void @f() {
  br label %nowhere
}

; error: 3:3: %a is defined twice
define void @f() {
  %a = add i32 1, 2
  %a = add i32 1, 2
  ret void
}

; error: 2:1: @x is defined twice
@x = global i32 0
@x = global i32 0

; error: 1:13: the type %missing is not defined
@x = global %missing zeroinitializer

; error: 1:14: this contains itself
%self = type { %self }

; error: 2:18: !7 is not defined
define void @f() {
  ret void, !dbg !7
}

; error: 1:19: float cannot hold this number exactly
@x = global float 0x3FB999999999999A

; error: 1:18: this number is out of the range of half
@x = global half 65520.0

; error: 1:19: expected a literal of type float
@x = global float f0x3F80

; error: 1:26: an alignment must be a power of two
@x = global i32 0, align 3

; error: 1:19: expected a function attribute, found `speedy`
attributes #0 = { speedy }

; error: 1:1: the data layout is for another target
target datalayout = "e-p:32:32"
