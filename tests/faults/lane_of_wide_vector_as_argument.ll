; The first lane of a 256-bit vector is passed in the vector's own register, just after `vzeroupper` has cleared the rest.
; only: x86_64
; flags: -mattr=+avx

@lanes = global <4 x double> <double 1.0, double 2.0, double 3.0, double 4.0>

define double @first_lane(ptr %p) noinline {
  %vector = load volatile <4 x double>, ptr %p
  %lane = extractelement <4 x double> %vector, i32 0
  ret double %lane
}

define i32 @is_one(double %x) noinline {
  %is_one = fcmp oeq double %x, 1.0
  %result = zext i1 %is_one to i32
  ret i32 %result
}

define i32 @main() {
  %vector = load volatile <4 x double>, ptr @lanes
  %lane = extractelement <4 x double> %vector, i32 0
  %passed = call i32 @is_one(double %lane)
  %returned = call double @first_lane(ptr @lanes)
  %also = call i32 @is_one(double %returned)
  %both = and i32 %passed, %also
  %status = xor i32 %both, 1
  ret i32 %status
}
