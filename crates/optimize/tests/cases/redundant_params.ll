; passes: redundant-params

define i32 @one_value_goes_round(i32 %x, ptr %p) {
entry:
  br label %loop
loop:
  %same = phi i32 [ %x, %entry ], [ %same.next, %latch ]
  %other = phi i32 [ %x, %entry ], [ %other.next, %latch ]
  %c = load volatile i1, ptr %p
  br i1 %c, label %reset, label %latch
reset:
  br label %latch
latch:
  %same.next = phi i32 [ %same, %loop ], [ %x, %reset ]
  %other.next = phi i32 [ %other, %loop ], [ 0, %reset ]
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %exit
exit:
  %sum = add i32 %same.next, %other.next
  ret i32 %sum
}
; > b0:
; >   br label %b1
; > b1:
; >   %v2 = phi i32 [ %v0, %b0 ], [ %v0, %b2 ]
; >   %v3 = phi i32 [ %v0, %b0 ], [ %v4, %b2 ]
; >   %v5 = load volatile i1, ptr %v1, align 1
; >   br i1 %v5, label %b3, label %b2
; > b2:
; >   %v6 = phi i32 [ %v0, %b1 ], [ %v0, %b3 ]
; >   %v4 = phi i32 [ %v3, %b1 ], [ 0, %b3 ]
; >   %v7 = load volatile i1, ptr %v1, align 1
; >   br i1 %v7, label %b1, label %b4
; > b3:
; >   br label %b2
; > b4:
; >   %v8 = add i32 %v0, %v4
; >   ret i32 %v8
