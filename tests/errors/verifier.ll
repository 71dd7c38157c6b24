; error: 3:16: %a has type i32, but is used as i64
define void @f() {
  %a = add i32 1, 2
  %b = add i64 %a, 2
  ret void
}

; error: 2:3: the operands must be numbers of the operation's kind
define void @f() {
  %a = fadd i32 1, 2
  ret void
}

; error: 2:3: this cast cannot convert between these types
define void @f() {
  %a = zext i64 1 to i32
  ret void
}

; error: 2:3: the value must have the function's result type
define i32 @f() {
  ret i64 0
}

; error: 2:3: this uses a value whose definition does not dominate it
define void @f() {
  %a = add i32 %a, 1
  ret void
}

; error: 7:3: this uses a value whose definition does not dominate it
define i32 @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  %x = add i32 1, 2
  br label %b
b:
  ret i32 %x
}

; error: 6:3: this phi has values for 1 of its block's 2 predecessors
define void @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  %x = phi i32 [ 1, %a ]
  ret void
}

; error: 4:3: this phi names a block that is not a predecessor
define void @f() {
  br label %b
b:
  %x = phi i32 [ 1, %0 ], [ 2, %b ]
  ret void
}

; error: 4:3: this phi has two different values for one predecessor
define void @f(i1 %c) {
  br i1 %c, label %b, label %b
b:
  %x = phi i32 [ 1, %0 ], [ 2, %0 ]
  ret void
}

; error: 3:3: the entry block cannot be the target of a branch
define void @f() {
entry:
  br label %entry
}

; error: 2:3: a switch cannot have one case twice
define void @f() {
  switch i8 0, label %b [ i8 1, label %b i8 257, label %b ]
b:
  ret void
}

; error: 2:3: the index must be a constant that names a field of { i8 }
define void @f() {
  %p = getelementptr { i8 }, ptr null, i32 0, i32 1
  ret void
}

; error: 3:3: the intrinsic takes other types
declare i32 @llvm.ctpop.i32(i32)
define void @f() {
  %a = call i32 @llvm.ctpop.i32(i64 1)
  ret void
}

; error: 1:22: the number of members must be that of the type
@x = global [2 x i8] [i8 1]

; error: 2:3: only one argument can be `nest` or `sret`
define void @f(ptr %p) {
  call void %p(ptr nest %p, ptr nest null)
  ret void
}

; error: 2:3: only one argument can be `nest` or `sret`, and it must be a plain pointer
define void @f(ptr %p) {
  call void %p(ptr nest byval(i8) %p)
  ret void
}

; error: 2:3: a result cannot be `byval`, `sret` or `nest`
define void @f(ptr %p) {
  call byval(i8) ptr %p()
  ret void
}

; error: 2:3: cttz.elts gives a scalar
define void @f(<2 x i1> %mask) {
  %count = call <2 x i32> @llvm.experimental.cttz.elts(<2 x i1> %mask, i1 false)
  ret void
}
