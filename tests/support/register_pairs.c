// Both compilers define these functions, under different names, and each calls the other's.
#include <stdarg.h>
#include "check.h"

#ifndef OWN
#define OWN(name) gcc_##name
#define OTHER(name) dagr_##name
#endif

typedef long long Pair;
typedef struct { char bytes[3]; } Small;
typedef struct { int words[5]; } Large;
#define A 0x1111111122222222
#define B -0x3333333344444444
#define INTS int a, int b, int c, int d, int e, int f
#define DOUBLES double p, double q, double r, double s, double t, double u, double v

#define FUNCTION(result, name, params, ...) result OTHER(name) params; result OWN(name) params { __VA_ARGS__ }

// A pair starts at an odd register. Once one has gone on the stack, no register is left for what follows.
FUNCTION(Pair, skips_register, (int a, Pair x, int b, Pair y), return x - 2 * y + a + 3 * b;)
FUNCTION(Pair, fills_last_pair, (INTS, Pair x, int g, Pair y), return x - 2 * y + f + 3 * g;)
FUNCTION(Pair, misses_last_register, (INTS, int g, Pair x, int h), return x + g + 3 * h;)
FUNCTION(int, narrow_on_stack, (INTS, int g, int h, signed char i, unsigned short j, _Bool k), return i + j + k;)
FUNCTION(double, floats_on_stack, (DOUBLES, double w, double x, int a, double y), return w + 2 * x + 4 * y + a;)
FUNCTION(long double, long_double_at_last, (DOUBLES, long double x, double y), return x + v + 2 * y;)
// The callee may change its copy of a struct, and the caller's stays as it was.
FUNCTION(Small, small_struct, (Small s, Large l), s.bytes[2] += ++*HIDE(&l.words[4]); return s;)

FUNCTION(long double, variadic, (const char *kinds, ...),
    va_list list;
    long double sum = 0;
    va_start(list, kinds);
    for (; *kinds; kinds++) {
        sum *= 2;
        if (*kinds == 'i') sum += va_arg(list, int);
        if (*kinds == 'p') sum += va_arg(list, Pair) >> 31;
        if (*kinds == 'd') sum += va_arg(list, double);
        if (*kinds == 'L') sum += va_arg(list, long double);
        if (*kinds == 's') sum += va_arg(list, Large).words[4];
    }
    va_end(list);
    return sum;)

void OWN(make_calls)(void) {
    CHECK(OTHER(skips_register)(1, A, 2, B) == A - 2 * B + 7);
    CHECK(OTHER(fills_last_pair)(1, 2, 3, 4, 5, 6, A, 7, B) == A - 2 * B + 27);
    CHECK(OTHER(misses_last_register)(1, 2, 3, 4, 5, 6, 7, B, 8) == B + 31);
    CHECK(OTHER(narrow_on_stack)(1, 2, 3, 4, 5, 6, 7, 8, -9, 60000, 1) == 59992);
    CHECK(OTHER(floats_on_stack)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11) == 80);
    CHECK(OTHER(long_double_at_last)(1, 2, 3, 4, 5, 6, 7, 1 + 0x1p-60L, 0.5) == 9 + 0x1p-60L);
    Small small = {{1, 2, 3}};
    Large large = {{1, 2, 3, 4, 5}};
    CHECK(OTHER(small_struct)(small, large).bytes[2] == 9 && small.bytes[2] == 3 && large.words[4] == 5);
    // A bit of the condition register says whether there are floats in registers, so these alternate.
    CHECK(OTHER(variadic)("ipip", 1, 1LL << 32, 3, -1LL << 33) == 18);
    CHECK(OTHER(variadic)("dLs", 1.5, 2.5L, large) == 16);
    CHECK(OTHER(variadic)("iiiiiipi", 0, 0, 0, 0, 0, 1, 3LL << 31, 5) == 15);
    CHECK(OTHER(variadic)("ddddddddd", 0., 0., 0., 0., 0., 0., 1., 3., 5.) == 15);
}
