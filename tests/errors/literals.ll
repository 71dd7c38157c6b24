; error: 1:17: this literal has too many digits for i32
@g = global i32 99999999999999999999999

; error: 1:16: this literal has too many digits for i8
@g = global i8 u0x10000000000000000

; error: 1:17: this literal has too many digits for i65
@g = global i65 36893488147419103232

; error: 1:18: this literal has too many digits for i128
@g = global i128 u0x100000000000000000000000000000000

; error: 1:18: this literal has too many digits for half
@g = global half 0xH3C000

; error: 1:20: this literal has too many digits for bfloat
@g = global bfloat 0xR3C000

; error: 1:19: this literal has too many digits for float
@g = global float 0x3FF00000000000000

; error: 1:20: this literal has too many digits for double
@g = global double 0x3FF00000000000000

; error: 1:22: this literal has too many digits for x86_fp80
@g = global x86_fp80 0xK3FFF80000000000000000

; error: 1:22: this literal has too many digits for x86_fp80
@g = global x86_fp80 0xK03FFF8000000000000000

; error: 1:19: this literal has too many digits for fp128
@g = global fp128 0xL000000000000000003FFF000000000000

; error: 1:23: this literal has too many digits for ppc_fp128
@g = global ppc_fp128 0xM000000000000000003FFF000000000000

; error: 1:1: this number has too many digits
@4294967296 = global i8 0

; error: 1:1: this number has too many digits
!4294967296 = !{}

; error: 1:20: expected a literal of type double
@g = global double 0x+1
