// Floats of every format, and their conversions.
// with: floats.c
// clang: -fno-math-errno
#include <math.h>
#include "../support/check.h"

#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif
long double their_sum(int, long double, double, long double, ...);

APART static long double fused(long double a, long double b, long double c) { return a * b + c; }
APART static _Complex long double turn(_Complex long double z) { return z * __builtin_complex(0.0L, 1.0L); }

int main(void) {
    long double one = HIDE(1.0L), tiny = HIDE(0x1p-60L);
    CHECK(one + tiny > one && (double)(one + tiny) == 1 && (one + tiny) - one == tiny && -one < tiny);
    CHECK(fused(one + one, 3, tiny) - 6 == tiny && fabsl(-one) == 1 && copysignl(one, -tiny) == -1);
    CHECK((int)HIDE(-7.9L) == -7 && (int)(3 - tiny) == 2 && (unsigned)HIDE(4e9L) == 4000000000);
    CHECK((unsigned long long)HIDE(0x1.fffffffffffffffep63L) == -1ull && (long double)HIDE(-1ull) == 0x1.fffffffffffffffep63L);
    CHECK(isnan(HIDE(0.0L) / HIDE(0.0L)) && isinf(one / HIDE(0.0L)) && sqrtl(HIDE(6.25L)) == 2.5 && floorl(-tiny) == -1);
    CHECK(their_sum(1, one, 2, tiny, 4.0L) - 8 == tiny && __real__ turn(HIDE(__builtin_complex(1.0L, 2.0L))) == -2);
    int exponent;
    long double whole;
    CHECK(__builtin_frexpl(HIDE(12.0L), &exponent) == 0.75 && exponent == 4 && modfl(HIDE(2.5L), &whole) == 0.5 && whole == 2);
    quad third = HIDE((quad)1) / 3;
    CHECK(third > (double)third && (float)third == 1.0f / 3 && (__int128)(HIDE((quad)0x1p100) + 1) == ((__int128)1 << 100) + 1);
    CHECK((double)HIDE(-((_BitInt(128))3 << 90)) == -0x3p90);
#ifdef __x86_64__
    CHECK((double)HIDE(-((_BitInt(300))3 << 200)) == -0x3p200 && (unsigned _BitInt(300))HIDE(0x5p250) >> 250 == 5);
#endif
}
