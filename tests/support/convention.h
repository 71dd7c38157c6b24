/* Both compilers define these functions, under different names, and each calls the other's. */
#include <stdarg.h>
#include "check.h"

typedef struct { long a, b; } Two;
typedef struct { double a; int b; } Mixed;
typedef struct { float a, b, c; } Floats;
typedef struct { float a, b; } Pair;
typedef struct { long a[5]; } Large;
typedef struct { char a[300]; } Huge;
typedef struct { } __attribute__((aligned(16))) Empty;
#ifdef __LP64__
typedef __int128 Wide;
#else
typedef long long Wide;
#endif
typedef int Ints __attribute__((vector_size(16)));
typedef float Singles __attribute__((vector_size(16)));

#define FUNCTIONS(define, side) \
    define(long, side##_many, (signed char a, short b, int c, long d, unsigned char e, _Bool f, signed char g, long h), \
           { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h; }) \
    define(double, side##_floats, (float a, double b, int c, double d, double e, double f, double g, double h, double i, float j), \
           { return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j; }) \
    define(Two, side##_two, (int a, int b, int c, int d, int e, Two two, int f), { return (Two){two.b + a + f, two.a + e}; }) \
    define(Mixed, side##_mixed, (Mixed m, Floats f), { return (Mixed){m.a + f.c, m.b + f.a + f.b}; }) \
    /* On 64-bit PowerPC the floating-point registers end inside `g`, whose home is a register or else memory. */ \
    define(Pair, side##_split, (Pair a, Pair b, Pair c, Pair d, Pair e, Pair f, Pair g), { return g; }) \
    define(Pair, side##_split_late, (Two two, Pair a, Pair b, Pair c, Pair d, Pair e, Pair f, Pair g), { return g; }) \
    define(Large, side##_large, (int a, Large l, Huge h), { l.a[4] += a + h.a[0] + h.a[299]; return l; }) \
    define(Wide, side##_wide, (int a, Wide b, Wide c, Wide d, int e), { return a + b * c - d + e; }) \
    define(long, side##_empty, (long a, Empty e, long b), { return a + 2 * b; }) \
    define(Ints, side##_vectors, (Ints a, Singles b), { return a * __builtin_convertvector(b, Ints); }) \
    define(double, side##_variadic, (const char *kinds, ...), { \
        va_list list; va_list copy; double sum = 0; \
        va_start(list, kinds); va_copy(copy, list); \
        for (; *kinds; kinds++) \
            sum = 2 * sum + (*kinds == 'i' ? va_arg(copy, int) : *kinds == 'd' ? va_arg(copy, double) : va_arg(copy, Large).a[3]); \
        va_end(copy); va_end(list); \
        return sum; })

#define DECLARE(result, name, params, ...) result name params;
#define DEFINE(result, name, params, ...) result name params __VA_ARGS__
FUNCTIONS(DECLARE, ours)
FUNCTIONS(DECLARE, theirs)

#define CALL_ALL(side) do { \
    CHECK(side##_many(-1, -2, -3, -4, 250, 1, -7, 8) == 1241); \
    CHECK(side##_floats(1, 2, 3, 4, 5, 6, 7, 8, 9, 10) == 385); \
    Two two = side##_two(1, 2, 3, 4, 5, (Two){10, 20}, 6); \
    CHECK(two.a == 27 && two.b == 15); \
    Mixed mixed = side##_mixed((Mixed){1.5, 2}, (Floats){3, 4, 5}); \
    CHECK(mixed.a == 6.5 && mixed.b == 9); \
    Pair zeros = {0, 0}; \
    Pair split = side##_split(zeros, zeros, zeros, zeros, zeros, zeros, (Pair){3, 4}); \
    CHECK(split.a == 3 && split.b == 4); \
    split = side##_split_late(two, zeros, zeros, zeros, zeros, zeros, zeros, (Pair){5, 6}); \
    CHECK(split.a == 5 && split.b == 6); \
    Large large = {{1, 2, 3, 4, 5}}; \
    CHECK(side##_large(1, large, (Huge){{[0] = 10, [299] = 100}}).a[4] == 116 && large.a[4] == 5); \
    CHECK(side##_wide(1, (Wide)1 << (4 * sizeof(Wide) + 6), 3, -5, 2) == ((Wide)3 << (4 * sizeof(Wide) + 6)) + 8); \
    CHECK(side##_empty(1, (Empty){}, 20) == 41); \
    /* Without vector registers, GCC passes a vector by reference and clang by its lanes. */ \
    if (sizeof(long) == 8) { \
        Ints ints = side##_vectors((Ints){1, 2, 3, 4}, (Singles){5, 6, 7, -8}); \
        CHECK(ints[0] == 5 && ints[1] == 12 && ints[2] == 21 && ints[3] == -32); \
    } \
    CHECK(side##_variadic("iiiiiidddddddddL", 1, 0, 0, 0, 0, 1, 0., 0., 0., 0., 0., 0., 0., 1., 1., large) == 33802); \
} while (0)
