; mem2reg promotes allocas even without optimization, unless something could observe that.
; flags: -O0

declare void @sink(ptr)
declare i32 @setjmp(ptr) returns_twice

define i32 @promoted(i32 %x, i1 %c) noinline optnone {
  %v = alloca i32
  store i32 %x, ptr %v
  br i1 %c, label %set, label %done
set:
  store i32 7, ptr %v
  br label %done
done:
  %r = load i32, ptr %v
  ret i32 %r
}
; > movl %edi, %eax; testb $1, %sil; je *; movl $7, %eax; retq

define i32 @read_as_another_type(float %x) {
  %v = alloca float
  store float %x, ptr %v
  %r = load i32, ptr %v
  ret i32 %r
}
; > movss %xmm0, -8(%rsp); movl -8(%rsp), %eax; retq

define i32 @read_after_setjmp(ptr %buffer) {
  %v = alloca i32
  store i32 1, ptr %v
  call i32 @setjmp(ptr %buffer)
  %r = load i32, ptr %v
  ret i32 %r
}
; > pushq %rax; movl $1, (%rsp); call setjmp@PLT; movl (%rsp), %eax; addq $8, %rsp; retq

define i32 @described(i32 %x) !dbg !3 {
  %named = alloca i32
  %unnamed = alloca i32
    #dbg_declare(ptr %named, !4, !DIExpression(), !5)
  store i32 %x, ptr %unnamed
  %y = load i32, ptr %unnamed
  store i32 %y, ptr %named
  ret i32 %y
}
; > movl %edi, -8(%rsp); movl %edi, %eax; retq

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "described", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "named", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
