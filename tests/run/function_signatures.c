// UBSan finds a marker and a hash of the function's type in the eight bytes before its entry.
// clang: -fsanitize=function -fsanitize-trap=function
#include <string.h>
#include "../support/check.h"

static int twice(int x) { return 2 * x; }
static int thrice(int x) { __asm__("" : "+r"(x)); __asm__ volatile("nop"); return 3 * x; }
__attribute__((aligned(64))) static long negated(long x) { return -x; }

static unsigned before(void *function, int words) {
    unsigned word;
    memcpy(&word, (char *)HIDE(function) - 4 * words, 4);
    return word;
}

int main(void) {
    CHECK(HIDE(&twice)(4) == 8 && HIDE(&thrice)(4) == 12 && HIDE(&negated)(4) == -4);
    CHECK(before(twice, 2) == 0xc105cafe && before(thrice, 2) == 0xc105cafe && before(negated, 2) == 0xc105cafe);
    CHECK(before(twice, 1) == before(thrice, 1) && before(twice, 1) != before(negated, 1));
    CHECK(HIDE((unsigned long)negated) % 64 == 0);
}
