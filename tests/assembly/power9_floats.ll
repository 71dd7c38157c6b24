; `half` and `fp128` by the instructions of POWER9.
; flags: -mtriple powerpc64le-linux-gnu -mcpu=pwr9

define half @product(half %a, half %b) {
  %r = fmul half %a, %b
  ret half %r
}
; > mtvsrd 0, 3; xscvhpdp 0, 0; mtvsrd 1, 4; xscvhpdp 1, 1; fmul 0, 0, 1; xscvdphp 0, 0; mfvsrd 3, 0; blr

define half @from_double(double %a) {
  %r = fptrunc double %a to half
  ret half %r
}
; > xscvdphp 0, 1; mfvsrd 3, 0; blr

define half @from_integer(i32 %a) {
  %r = sitofp i32 %a to half
  ret half %r
}
; > mtvsrwa 0, 3; fcfid 0, 0; xscvdphp 0, 0; mfvsrd 3, 0; blr

define i1 @quad_less(fp128 %a, fp128 %b) {
  %r = fcmp olt fp128 %a, %b
  ret i1 %r
}
; > xscmpuqp 0, 2, 3; mfocrf 3, 128; rldicl 3, 3, 33, 63; blr

define fp128 @quad_negation(fp128 %a) {
  %r = fneg fp128 %a
  ret fp128 %r
}
; > xsnegqp 2, 2; blr

define float @quad_to_float(fp128 %a) {
  %r = fptrunc fp128 %a to float
  ret float %r
}
; > xscvqpdpo 2, 2; xxsldwi 0, 32+2, 32+2, 0; frsp 1, 0; blr

define fp128 @quad_from_double(double %a) {
  %r = fpext double %a to fp128
  ret fp128 %r
}
; > xxlor 32+2, 1, 1; xscvdpqp 2, 2; blr

define i64 @quad_to_unsigned(fp128 %a) {
  %r = fptoui fp128 %a to i64
  ret i64 %r
}
; > xscvqpudz 2, 2; mfvsrd 3, 32+2; blr

define fp128 @quad_from_signed(i64 %a) {
  %r = sitofp i64 %a to fp128
  ret fp128 %r
}
; > mtvsrdd 32+2, 3, 3; xscvsdqp 2, 2; blr
