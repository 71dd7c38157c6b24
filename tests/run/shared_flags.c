// Arithmetic next to a comparison that it can stand in for, and chains of comparisons under one branch.
#include "../support/check.h"

#define PREDICATES(each, ...) \
    each(eq, ==, __VA_ARGS__) each(ne, !=, __VA_ARGS__) each(lt, <, __VA_ARGS__) each(le, <=, __VA_ARGS__) \
    each(gt, >, __VA_ARGS__) each(ge, >=, __VA_ARGS__)

// Each shape has what is stored, and the two sides of the comparison. `T` is the type that is compared.
#define SHAPES(each, T, U) \
    PREDICATES(each, same, T, U, a - b, a, b) PREDICATES(each, swapped, T, U, b - a, a, b) \
    PREDICATES(each, below, T, U, a - 4, a, 5) PREDICATES(each, at, T, U, a - 5, a, 5) \
    PREDICATES(each, above, T, U, a - 6, a, 5) PREDICATES(each, negative, T, U, a + 4, a, -5) \
    PREDICATES(each, across_zero, T, U, a + 1, a, 0) PREDICATES(each, sum, T, U, a + b, a + b, 0) \
    PREDICATES(each, shifted, T, U, a - (b << 3), a - (b << 3), 0) PREDICATES(each, masked, T, U, a & b, a & b, 0)

#define TYPES(each) \
    SHAPES(each, int, unsigned) SHAPES(each, unsigned, unsigned) SHAPES(each, Long, Unsigned) \
    SHAPES(each, Unsigned, Unsigned)

typedef long long Long;
typedef unsigned long long Unsigned;

#define DEFINE(name, op, shape, T, U, stored, left, right) \
    APART static U shape##_##name##_##T(U a, U b, U otherwise) { \
        return (T)(left) op (T)(right) ? (stored) ^ 0x70 : otherwise + (stored); \
    }
TYPES(DEFINE)

#define TRY(name, op, shape, T, U, stored, left, right) { \
        U a = x, b = y, value = HIDE(stored); \
        U expected = HIDE((T)(left)) op HIDE((T)(right)) ? value ^ 0x70 : 99 + value; \
        CHECK(shape##_##name##_##T(a, b, HIDE(99)) == expected); \
    }

static volatile int taken;

APART static void all_three(long a, long b, int c) {
    if ((a < b) & (c != -3) & ((unsigned long)a > 4)) taken = 1;
}

APART static void any_of(double a, double b, int c) {
    if ((a < b) | (c >= 6) | !(a <= 5)) taken = 1;
}

int main(void) {
    static const Unsigned values[] = {
        0, 1, 4, 5, 6, 8, -1, -3, -4, -5, -6, 0x7fffffff, 0x80000000, 0x80000004, 1ULL << 63, (1ULL << 63) - 1,
    };
    enum { COUNT = sizeof values / sizeof *values };
    for (int pair = 0; pair < COUNT * COUNT; pair++) {
        Unsigned x = values[pair / COUNT], y = values[pair % COUNT];
        TYPES(TRY)

        taken = 0;
        all_three(x, y, y);
        CHECK(taken == (HIDE((long)x < (long)y) && HIDE((int)y != -3) && HIDE((unsigned long)x > 4)));
        double a = x == 8 ? __builtin_nan("") : (int)x;
        taken = 0;
        any_of(a, (int)y, y);
        CHECK(taken == (HIDE(a < (int)y) || HIDE((int)y >= 6) || !HIDE(a <= 5)));
    }
}
