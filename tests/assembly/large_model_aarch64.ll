; Static code makes all 64 bits of an address.
; flags: -mtriple=aarch64-linux-gnu -code-model=large -relocation-model=static

@x = external global i32

define ptr @address() {
  ret ptr @x
}
; > movz x0, #:abs_g0_nc:x; movk x0, #:abs_g1_nc:x; movk x0, #:abs_g2_nc:x; movk x0, #:abs_g3:x; ret
