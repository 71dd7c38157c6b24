// Conversions between integers and floats, in each rounding mode, where the processor has few instructions for them.
// only: ppc32
// clang: -ffp-model=strict
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include "../support/check.h"

static const int MODES[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

// The results are in the order of the modes, and the exceptions are the same in all.
#define CONVERTS(from, value, to, exceptions, ...) \
    for (int mode = 0; mode < 4; mode++) { \
        static const to results[4] = {__VA_ARGS__}; \
        volatile from input = value; \
        fesetround(MODES[mode]), feclearexcept(FE_ALL_EXCEPT); \
        volatile to found = input; \
        int raised = fetestexcept(FE_ALL_EXCEPT); \
        fesetround(FE_TONEAREST); \
        CHECK(__builtin_memcmp((void *)&found, &results[mode], sizeof found) == 0 && raised == (exceptions)); \
    }
#define ALWAYS(result) result, result, result, result
#define IS_INVALID(from, value, to) do { \
        feclearexcept(FE_ALL_EXCEPT); \
        (void)HIDE((to)HIDE((from)(value))); \
        CHECK(fetestexcept(FE_INVALID)); \
    } while (0)

static void to_floats(void) {
    CONVERTS(int32_t, 0, double, 0, ALWAYS(0.0))
    CONVERTS(uint32_t, 0, float, 0, ALWAYS(0.0f))
    CONVERTS(int32_t, INT32_MIN, double, 0, ALWAYS(-0x1p31))
    CONVERTS(uint32_t, UINT32_MAX, double, 0, ALWAYS(4294967295.0))
    CONVERTS(int8_t, -7, float, 0, ALWAYS(-7.0f))
    CONVERTS(int32_t, -0x1000001, float, FE_INEXACT, -0x1p24f, -0x1p24f, -0x1.000002p24f, -0x1p24f)
    CONVERTS(uint32_t, UINT32_MAX, float, FE_INEXACT, 0x1p32f, 0x1p32f, 0x1.fffffep31f, 0x1.fffffep31f)
    CONVERTS(int64_t, -(1LL << 53) - 1, double, FE_INEXACT, -0x1p53, -0x1p53, -0x1.0000000000001p53, -0x1p53)
    // By way of a double, this would be rounded twice.
    CONVERTS(uint64_t, 0x8000008000000001, float, FE_INEXACT, 0x1.000002p63f, 0x1.000002p63f, 0x1p63f, 0x1p63f)
}

static void to_integers(void) {
    CONVERTS(double, -2.75, int32_t, FE_INEXACT, ALWAYS(-2))
    CONVERTS(double, -0x1p31, int32_t, 0, ALWAYS(INT32_MIN))
    CONVERTS(double, 3, uint32_t, 0, ALWAYS(3))
    CONVERTS(double, -0.5, uint32_t, FE_INEXACT, ALWAYS(0))
    CONVERTS(float, 0x1p31f, uint32_t, 0, ALWAYS(0x80000000))
    CONVERTS(double, 4294967295.5, uint32_t, FE_INEXACT, ALWAYS(UINT32_MAX))
    CONVERTS(float, 200.5f, uint8_t, FE_INEXACT, ALWAYS(200))
    CONVERTS(double, -0x1p40, int64_t, 0, ALWAYS(-(1LL << 40)))
    IS_INVALID(double, 0x1p31, int32_t);
    IS_INVALID(double, 0x1p32, uint32_t);
    IS_INVALID(double, -1, uint32_t);
    IS_INVALID(float, NAN, uint32_t);
}

int main(void) {
    to_floats();
    to_integers();
    long double just_below = HIDE(0x1p31L - 0x1p-40L);
    CHECK((int32_t)just_below == INT32_MAX && (uint32_t)(2 * just_below) == UINT32_MAX && (int64_t)-just_below == -INT32_MAX);
    CHECK((long double)HIDE(INT64_MAX) == 0x1p63L - 1 && (long double)HIDE(UINT32_MAX) == 0x1p32L - 1);
}
