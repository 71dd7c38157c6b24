// Loops whose counters are scaled or whose selects become branches, and variables that leave memory.
// clang: -fno-vectorize -fno-slp-vectorize
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include "../support/check.h"

struct item { long key, pad[5], value; };
static struct item items[40];
static int numbers[64];

APART static long total(struct item *from, long start, long end) {
    long sum = 0;
    for (long i = start; i != end; i++) sum += from[i].key * from[i + 1].value;
    return sum;
}

APART static long backward(int *from, long count) {
    long sum = 0;
    do sum = sum * 3 + from[count]; while (--count);
    return sum;
}

// Scaled, this bound would wrap and be met at the third item.
APART static long until(struct item *from, unsigned long bound) {
    long sum = 0;
#pragma nounroll
    for (unsigned long i = 0; i != bound; i++) {
        if (from[i].key == 9) break;
        sum += from[i].key;
    }
    return sum;
}

APART static long largest(double *from, long count) {
    long best = 0;
#pragma nounroll
    for (long i = 1; i < count; i++) best = from[i] * 2 > from[best] * 2 ? i : best;
    return best;
}

APART static int meets(int turns) {
    int a = 1, b = 2, late;
    if (turns > 2) goto inside;
    for (; turns; turns--) {
        late = a, a = b, b = late;
    inside:
        switch (turns % 3) {
        case 0: a += 10; continue;
        case 1: b += 100;
        }
        a += b;
    }
    return a * 1000 + b;
}

static jmp_buf buffer;
APART static int returns_twice(void) {
    volatile int count = 0;
    if (setjmp(buffer) < 3) longjmp(buffer, ++count);
    return count;
}

APART static double root(double x) { return sqrt(x); }

int main(void) {
    for (int i = 0; i < 40; i++) items[i].key = i, items[i].value = 2, numbers[i] = i;
    CHECK(total(items + 5, HIDE(-3), HIDE(20)) == 598 && total(items, HIDE(7), HIDE(7)) == 0);
    CHECK(backward(numbers, HIDE(5)) == 547);
    CHECK(until(HIDE(&items[0]), HIDE((1ul << (8 * sizeof(long) - 3)) + 3)) == 36);
    double values[] = {1, 5, 2, 9, 3, 9, 4};
    CHECK(largest(values, HIDE(7)) == 3);
    CHECK(meets(HIDE(2)) == 104103 && meets(HIDE(4)) == 427315);
    CHECK(returns_twice() == 3);
    errno = 0;
    CHECK(root(HIDE(6.25)) == 2.5 && errno == 0 && isnan(root(HIDE(-1.0))) && errno == EDOM);
}
