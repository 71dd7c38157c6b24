; The linker keeps and drops a section along with its group, or with the global that it is associated with.
; link: gc lld-gc
; flags: -data-sections

$live = comdat nodeduplicate
$dead = comdat nodeduplicate

; Only a counter is referred to, as in coverage. Its record is found by the bounds of the section.
@live = private global i64 0, section "counters", comdat
@live_record = private global i64 11, section "records", comdat($live)
@dead = private global i64 0, section "counters", comdat
@dead_record = private global i64 13, section "records", comdat($dead)

@kept = global i64 1
@dropped = global i64 2
@of_kept = private global i64 17, section "notes", !associated !{ptr @kept}
@of_dropped = private global i64 19, section "notes", !associated !{ptr @dropped}
@of_main = private global i64 23, section "notes", !associated !{ptr @main}

@retained = private global i64 29, section "marks"
@unretained = private global i64 31, section "marks"

@llvm.used = appending global [1 x ptr] [ptr @retained], section "llvm.metadata"
@llvm.compiler.used = appending global [6 x ptr]
  [ptr @live_record, ptr @dead_record, ptr @of_kept, ptr @of_dropped, ptr @of_main, ptr @unretained], section "llvm.metadata"

@__start_records = external hidden global i64
@__stop_records = external hidden global i64
@__start_notes = external hidden global i64
@__stop_notes = external hidden global i64
@__start_marks = external hidden global i64
@__stop_marks = external hidden global i64

define internal i64 @sum(ptr %start, ptr %stop) {
entry:
  br label %next
next:
  %at = phi ptr [ %start, %entry ], [ %after, %next ]
  %before = phi i64 [ 0, %entry ], [ %total, %next ]
  %item = load i64, ptr %at
  %total = add i64 %before, %item
  %after = getelementptr i64, ptr %at, i64 1
  %more = icmp ult ptr %after, %stop
  br i1 %more, label %next, label %done
done:
  ret i64 %total
}

define i32 @main() {
  store volatile i64 1, ptr @live
  store volatile i64 1, ptr @kept
  call void asm sideeffect ".Lin_main: .pushsection notes,\22awo\22,@progbits,.Lin_main; .balign 8; .8byte 100; .popsection", ""()
  %records = call i64 @sum(ptr @__start_records, ptr @__stop_records)
  %notes = call i64 @sum(ptr @__start_notes, ptr @__stop_notes)
  %marks = call i64 @sum(ptr @__start_marks, ptr @__stop_marks)
  %a = icmp ne i64 %records, 11
  %b = icmp ne i64 %notes, 140
  %c = icmp ne i64 %marks, 29
  %ab = or i1 %a, %b
  %bad = or i1 %ab, %c
  %status = zext i1 %bad to i32
  ret i32 %status
}
