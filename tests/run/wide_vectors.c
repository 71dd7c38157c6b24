// Vectors of 256 bits across calls, in spills, and beside code that has only 128.
// only: x86_64
// flags: -mcpu=native
#include "../support/check.h"

typedef int Ints __attribute__((vector_size(32)));
#define WIDE APART __attribute__((target("avx2"))) static

APART static int narrow(int value) { return value + 1; }

WIDE Ints ninth(Ints a, Ints b, Ints c, Ints d, Ints e, Ints f, Ints g, Ints h, int between, Ints last) {
    return a + b + c + d + e + f + g + h + between + last * 100;
}

WIDE void check(void) {
    Ints steps = {0, 1, 2, 3, 4, 5, 6, HIDE(7)}, kept = steps * steps;
    int between = narrow(HIDE(9));
    Ints sum = ninth(steps, steps, steps, steps, steps, steps, steps, steps, between, kept);
    CHECK(kept[7] == 49 && kept[4] == 16 && sum[0] == 10 && sum[7] == 4966);
}

int main(void) {
    if (__builtin_cpu_supports("avx2")) check();
}
