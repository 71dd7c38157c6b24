// Under strict semantics an operation sees the rounding mode of its place, and raises its flags there.
// clang: -ffp-model=strict
#include <fenv.h>
#include <limits.h>
#include "../support/check.h"

APART static void divide_both_ways(double a, double b, double *results) {
    fesetround(FE_UPWARD);
    results[0] = a / b;
    CHECK(__builtin_flt_rounds() == 2);
    fesetround(FE_DOWNWARD);
    results[1] = a / b;
    results[2] = 1.0 / 10.0;
    CHECK(__builtin_flt_rounds() == 3);
    fesetround(FE_TONEAREST);
}

APART static int flags_of_unused_quotient(double a, double b) {
    feclearexcept(FE_ALL_EXCEPT);
    (void)(a / b);
    return fetestexcept(FE_DIVBYZERO | FE_INVALID);
}

APART static int comparison_is_invalid(double a, int is_ordered) {
    feclearexcept(FE_ALL_EXCEPT);
    (void)HIDE(is_ordered ? a < 1 : a == 1);
    return fetestexcept(FE_INVALID) != 0;
}

// It has no constrained form, and must not add its operands, which would overflow.
APART static int flags_of_minimum(double a, double b) {
    feclearexcept(FE_ALL_EXCEPT);
    CHECK(__builtin_fminimum_num(a, b) == a);
    return fetestexcept(FE_ALL_EXCEPT);
}

/* Some conversions take a difference, whose zero would be negative. */
APART static int converts_zero_to_negative(int narrow, long long wide) {
    fesetround(FE_DOWNWARD);
    int is_negative = __builtin_signbit((double)narrow) || __builtin_signbit((double)wide);
    fesetround(FE_TONEAREST);
    return is_negative;
}

int main(void) {
    double results[3];
    divide_both_ways(HIDE(1.0), HIDE(3.0), results);
    CHECK(results[0] == 0x1.5555555555556p-2 && results[1] == 0x1.5555555555555p-2 && results[2] == 0x1.9999999999999p-4);
    CHECK(flags_of_unused_quotient(HIDE(1.0), HIDE(0.0)) == FE_DIVBYZERO && flags_of_unused_quotient(1, 2) == 0);
    CHECK(comparison_is_invalid(HIDE(__builtin_nan("")), 1) && !comparison_is_invalid(HIDE(__builtin_nan("")), 0));
    feclearexcept(FE_ALL_EXCEPT);
    CHECK((unsigned long)HIDE(3.0) == 3 && (unsigned long)HIDE(-(double)LONG_MIN) == LONG_MAX + 1ul && !fetestexcept(FE_ALL_EXCEPT));
    CHECK(!converts_zero_to_negative(HIDE(0), HIDE(0ll)));
    CHECK(flags_of_minimum(HIDE(0x1p1023), HIDE(0x1p1023)) == 0);
}
