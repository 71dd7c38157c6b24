; `half` and `bfloat` by the instructions of AArch64.
; flags: -mtriple aarch64-linux-gnu -mattr=+fullfp16,+bf16

define half @product(half %a, half %b) {
  %r = fmul half %a, %b
  ret half %r
}
; > fmul h0, h0, h1; ret

define half @from_double(double %a) {
  %r = fptrunc double %a to half
  ret half %r
}
; > fcvt h0, d0; ret

define half @from_integer(i32 %a) {
  %r = sitofp i32 %a to half
  ret half %r
}
; > scvtf s0, w0; fcvt h0, s0; ret

define bfloat @bfloat_product(bfloat %a, bfloat %b) {
  %r = fmul bfloat %a, %b
  ret bfloat %r
}
; > fmov w8, s0; fmov w9, s1; lsl w8, w8, #16; fmov s0, w8; lsl w8, w9, #16; fmov s1, w8; fmul s0, s0, s1; bfcvt h0, s0; ret

define bfloat @bfloat_from_double(double %a) {
  %r = fptrunc double %a to bfloat
  ret bfloat %r
}
; > fcvtxn s0, d0; bfcvt h0, s0; ret
