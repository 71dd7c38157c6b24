; error: 1:18: `!pcsections` metadata is not supported
define void @f() !pcsections !{!"s"} { ret void }

; error: 1:20: `!pcsections` metadata is not supported
define void @f() { ret void, !pcsections !{!"s"} }

; error: 1:18: `!associated` metadata on a function is not supported
define void @f() !associated !{ptr @g} { ret void }
@g = global i8 0

; error: 1:26: memory tagging is not supported
@g = external global i8, sanitize_memtag

; error: 1:1: the named metadata `!llvm.stats` is not supported
!llvm.stats = !{!0}
!0 = !{!"a", i64 1}

; error: 1:1: each entry of `!llvm.linker.options` needs a key and a value
!llvm.linker.options = !{!0}
!0 = !{!"a"}
