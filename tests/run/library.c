// Blocks of memory of every small size, and the intrinsics on floats.
#include <math.h>
#include <string.h>
#include "../support/check.h"

static char from[300], to[300];

APART static void reset(void) { for (int at = 0; at < 300; at++) from[at] = HIDE(at + 1), to[at] = 0; }
APART static int is_only(int size, int first, int step) {
    for (int at = 0; at < 300; at++) if (to[at] != (at >= 1 && at <= size ? (char)(first + step * (at - 1)) : 0)) return 0;
    return 1;
}

#define SIZE(size) \
    reset(), memcpy(to + 1, from, size), CHECK(is_only(size, 1, 1)); \
    CHECK(memcmp(HIDE(to + 1), from, size) == 0 && (to[size]++, memcmp(HIDE(to + 1), from, size) != 0)); \
    reset(), memset(to + 1, HIDE(0x91), size), CHECK(is_only(size, 0x91, 0)); \
    reset(), memmove(from + 1, from, size), memcpy(to + 1, HIDE(from + 1), HIDE(size)), CHECK(is_only(size, 1, 1));

int main(void) {
    SIZE(1) SIZE(2) SIZE(3) SIZE(5) SIZE(7) SIZE(8) SIZE(11) SIZE(15) SIZE(16) SIZE(17) SIZE(31) SIZE(47) SIZE(128) SIZE(200) SIZE(290)
    __builtin_prefetch(from), __builtin_prefetch(from, 0, 0);
    double nan = HIDE((double)NAN), zero = HIDE(0.0), half = HIDE(2.5);
    CHECK(fmin(nan, half) == 2.5 && fmax(half, nan) == 2.5 && fmin(zero, half) == 0 && fmod(half, 1) == 0.5);
    CHECK(isnan(__builtin_elementwise_minimum(half, nan)) && signbit(__builtin_elementwise_minimum(zero, -zero)));
    CHECK(!signbit(__builtin_elementwise_maximum(-zero, zero)) && round(half) == 3 && rint(half) == 2 && __builtin_powi(half, HIDE(2)) == 6.25);
    CHECK(isnormal(half) && !isnormal(zero) && !isnormal(HIDE(1e-310)) && isinf(1 / zero) && !isfinite(nan));
    CHECK((double)HIDE((__int128)1 << 100) == 0x1p100 && (unsigned __int128)HIDE(0x1p127f) >> 127 == 1);
    CHECK((HIDE(1) ? 1.5 : 2.5) + (HIDE(0) ? 1.5f : 2.5f) + half / 4 == 4.625);
    if (HIDE(0)) __builtin_debugtrap(), __builtin_trap();
}
