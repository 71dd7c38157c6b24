// Frames of each shape, for a debugger to step through one instruction at a time.
#include "check.h"

APART static long use(volatile char *bytes) { return bytes[0] = 1; }
APART static long saves(long a) {
    long b = HIDE(1), c = HIDE(2), d = HIDE(3), e = HIDE(4), f = HIDE(5);
    char byte;
    return use(&byte) + a * b + c * d + e * f;
}
APART static long leaves_early(long a) { return a ? saves(a) + a : 0; }
APART static long jumps(long a) { return saves(a + saves(a)); }
APART static long aligned(long a) { _Alignas(64) char bytes[64]; return use(bytes) + a; }
APART static long variable(long a) { return use(__builtin_alloca(a)) + a; }
APART static long probed(long a) { char bytes[140000]; return use(bytes) + a; }

APART void finished(void) { (void)HIDE(0); }
APART long stepped(long a) {
    long sum = leaves_early(a - 9) + leaves_early(a) + jumps(a) + aligned(a) + variable(a) + probed(a);
    return finished(), sum;
}

int main(void) { return !stepped(HIDE(9)); }
