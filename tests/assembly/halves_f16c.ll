; `half` by the conversions of F16C.
; flags: -mcpu=x86-64-v3

define half @product(half %a, half %b) {
  %r = fmul half %a, %b
  ret half %r
}
; > vcvtph2ps %xmm0, %xmm0; vcvtph2ps %xmm1, %xmm1; vmulss %xmm1, %xmm0, %xmm0; vcvtps2ph $4, %xmm0, %xmm0; retq

define half @from_integer(i32 %a) {
  %r = sitofp i32 %a to half
  ret half %r
}
; > vxorps %xmm0, %xmm0, %xmm0; vcvtsi2ssl %edi, %xmm0, %xmm0; vcvtps2ph $4, %xmm0, %xmm0; retq
