; Many cases lead to one block, whose phi names, once for each, a phi that is written further down.

define i32 @main() {
entry:
  br i1 false, label %exit, label %choose
exit:
  %status = phi i32 [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose],
                    [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose], [1, %entry]
  %again = phi i32 [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose],
                   [%x, %choose], [%x, %choose], [%x, %choose], [%x, %choose], [1, %entry]
  %sum = add i32 %status, %again
  ret i32 %sum
choose:
  %x = phi i32 [1, %entry], [0, %choose], [0, %choose], [0, %choose], [0, %choose], [0, %choose], [0, %choose],
               [0, %choose], [0, %choose], [0, %choose], [0, %choose]
  switch i32 %x, label %exit [
    i32 1, label %choose  i32 3, label %choose  i32 5, label %choose  i32 7, label %choose  i32 9, label %choose
    i32 11, label %choose  i32 13, label %choose  i32 15, label %choose  i32 17, label %choose  i32 19, label %choose
    i32 0, label %exit  i32 2, label %exit  i32 4, label %exit  i32 6, label %exit  i32 8, label %exit
    i32 10, label %exit  i32 12, label %exit  i32 14, label %exit  i32 16, label %exit
  ]
}
