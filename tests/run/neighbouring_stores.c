// Straight-line code that can become vector code, and some that only seems so. Each function is compiled twice, once
// with `optnone`, and the two must leave the same bytes however their arguments overlap.

#include <stddef.h>
#include <string.h>

enum { LENGTH = 48, MIDDLE = 16 };

#define FOUR(X) X(0) X(1) X(2) X(3)
#define EIGHT(X) FOUR(X) X(4) X(5) X(6) X(7)
#define ADD_IN_PLACE(i) a[i] += b[i];
#define COPY(i) a[i] = b[i];
#define LOAD(i) __typeof__(*a) x##i = b[i], y##i = a[i];
#define SCALE(i) a[i] = x##i * k + y##i;
#define LESSER(i) a[i] = x##i < y##i ? x##i : y##i;
#define SHIFT(i) a[i] = (x##i << (i + 1)) ^ y##i;
#define HALVE(i) a[i] = (x##i + y##i + 1) >> 1;

#define KERNELS(X) \
    X(may_overlap, int, FOUR(ADD_IN_PLACE)) \
    X(copies_in_order, long long, FOUR(COPY)) \
    X(scales_floats, float, FOUR(LOAD) FOUR(SCALE)) \
    X(scales_doubles, double, FOUR(LOAD) FOUR(SCALE)) \
    X(selects, float, FOUR(LOAD) FOUR(LESSER)) \
    X(shifts, unsigned, FOUR(LOAD) FOUR(SHIFT)) \
    X(averages, unsigned short, EIGHT(LOAD) EIGHT(HALVE)) \
    X(reverses, int, FOUR(LOAD) a[0] = x3 + y0; a[1] = y1 + x2; a[2] = x1 + y2; a[3] = y3 + x0;) \
    X(multiplies_complex, double, LOAD(0) LOAD(1) a[0] = x0 * y0 - x1 * y1; a[1] = x0 * y1 + x1 * y0;) \
    X(reads_between, int, FOUR(LOAD) SCALE(0) SCALE(1) a[9] = b[1]; SCALE(2) SCALE(3)) \
    X(writes_between, float, LOAD(0) LOAD(1) a[2] = k; LOAD(2) LOAD(3) FOUR(SCALE)) \
    X(keeps_a_lane, double, LOAD(0) LOAD(1) a[0] = x0 / (y0 + 1); a[1] = x1 / (y1 + 1); a[7] = a[1] + x0;)

#define DEFINE_ONE(attribute, name, T, ...) \
    __attribute__((noinline, attribute)) void name(void *bytes, int distance, int factor) { \
        _Pragma("clang fp contract(off)") T *a = (T *)bytes + MIDDLE, *b = a + distance, k = factor; \
        __VA_ARGS__ \
    }
#define DEFINE(name, T, ...) \
    DEFINE_ONE(used, name, T, __VA_ARGS__) \
    DEFINE_ONE(optnone, plain_##name, T, __VA_ARGS__) \
    static int check_##name(int distance) { \
        T first[LENGTH], second[LENGTH]; \
        for (int i = 0; i < LENGTH; i++) first[i] = second[i] = (T)(i * 37 % 23) / (T)1.75; \
        name(first, distance, 3); \
        plain_##name(second, distance, 3); \
        return memcmp(first, second, sizeof first); \
    }
KERNELS(DEFINE)

#define LIST(name, ...) check_##name,
static int (*const checks[])(int) = {KERNELS(LIST)};

int main(void) {
    for (size_t check = 0; check < sizeof checks / sizeof *checks; check++)
        for (int distance = -9; distance <= 9; distance++)
            if (checks[check](distance)) return check + 1;
    return 0;
}
