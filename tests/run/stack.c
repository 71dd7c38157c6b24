// Frames that grow, that are realigned, and that are left by tail calls.
#include <stdint.h>
#include <string.h>
#include "../support/check.h"

APART static long sum(const char *bytes, long count, long a, long b, long c, long d, long e, long f) {
    return count ? bytes[count - 1] + f + sum(bytes, count - 1, a, b, c, d, e, HIDE(0)) : a + b + c + d + e;
}

APART static long grows(int size, long a, long b, long c, long d, long e, long on_stack) {
    _Alignas(128) char aligned[3] = {1, 2, 3};
    long total = 0;
    for (int round = 0; round < 20000; round++) {
        char variable[size + 1000];
        memset(variable, 2, size);
        total += sum(variable, size, a, b, c, d, e, on_stack) + sum(aligned, 3, 0, 0, 0, 0, 0, HIDE(0));
        CHECK(HIDE((uintptr_t)aligned) % 128 == 0 && HIDE((uintptr_t)variable) % 16 == 0);
    }
    return total;
}

/* clang refuses these for PowerPC. */
#ifndef __powerpc__
APART long odd(long n, long total);
APART long even(long n, long total) { if (!n) return total; __attribute__((musttail)) return HIDE(&odd)(n - 1, total + 1); }
APART long odd(long n, long total) { __attribute__((musttail)) return even(n - 1, total + 2); }
#else
#define even(n, total) (n / 2 * 3)
#endif

APART static void *caller(void) { return __builtin_return_address(0); }
APART static void *frame(void) { return __builtin_frame_address(0); }

int main(void) {
    CHECK(grows(HIDE(5), 1, 2, 3, 4, 5, HIDE(100)) == 20000 * 131);
    CHECK(even(HIDE(20000000), 0) == 30000000);
    CHECK((uintptr_t)caller() - (uintptr_t)main < 4096);
    CHECK((uintptr_t)__builtin_frame_address(0) - (uintptr_t)frame() < 4096);
}
