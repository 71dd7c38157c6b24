; A load is inserted into a vector, and is also used across a store, so that the insertion cannot fold it.

@pair = global [2 x double] [double 2.0, double 3.0]

define <2 x double> @multiply(double %low, ptr %p, ptr %copy) noinline {
  %high = load double, ptr %p
  %half = insertelement <2 x double> poison, double %low, i32 0
  %whole = insertelement <2 x double> %half, double %high, i32 1
  %lane = extractelement <2 x double> %whole, i32 1
  %square = fmul double %lane, %lane
  store double %square, ptr %copy
  ret <2 x double> %whole
}

define i32 @main() {
  %second = getelementptr double, ptr @pair, i64 1
  %vector = call <2 x double> @multiply(double 5.0, ptr @pair, ptr %second)
  %low = extractelement <2 x double> %vector, i32 0
  %high = extractelement <2 x double> %vector, i32 1
  %square = load double, ptr %second
  %difference = fsub double %low, %high
  %product = fmul double %difference, %square
  %is_wrong = fcmp une double %product, 12.0
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
