// Jump tables, bit tests, search trees and computed jumps, against plain comparisons.
#include "../support/check.h"

#define CASES(X) X(-2147483647 - 1, 1) X(-900, 2) X(-3, 3) X(-2, 4) X(-1, 5) X(1, 6) X(2, 7) X(5, 8) X(6, 8) X(7, 9) \
    X(300, 10) X(302, 10) X(305, 10) X(340, 10) X(1000, 11) X(5000, 12) X(5001, 12) X(5002, 12) X(2147483647, 13)
#define AS_CASE(value, result) case value: seen = result; return;
#define AS_TEST(value, result) if (HIDE(x) == value) return result;

static volatile int seen;
APART static void by_switch(int x) { switch (x) { CASES(AS_CASE) } seen = 0; }
APART static void by_wide_switch(__int128 x) { switch (x) { CASES(AS_CASE) } seen = 0; }
APART static int by_tests(int x) { CASES(AS_TEST) return 0; }

APART static int interpret(const unsigned char *code, int a) {
    static const void *const labels[] = {&&add, &&twice, &&swap, &&again, &&stop};
    static const int distances[] = {0, &&twice - &&add};
    int b = 1, rounds = 3;
    const unsigned char *next = code;
    CHECK(&&add + distances[HIDE(1)] == labels[1]);
    goto *labels[*next++];
add: a += b; goto *labels[*next++];
twice: a *= HIDE(2); goto *labels[*next++];
swap: { int c = a; a = b; b = c; } goto *labels[*next++];
again: if (--rounds) next = code; goto *labels[*next++];
stop: return 1000 * a + b;
}

/* clang makes this a table of distances. */
APART static const char *name(int x) {
    switch (x) { case 0: return "zero"; case 1: return "one"; case 2: return "two"; case 3: return "three"; }
    return "many";
}

int main(void) {
    for (long x = -1100; x < 5100; x++) {
        int value = x < -1000 ? 2147483647 + x + 1001 : x == -1000 ? -2147483647 - 1 : x;
        by_switch(value);
        CHECK(seen == by_tests(value));
        by_wide_switch(value);
        CHECK(seen == by_tests(value));
    }
    CHECK(interpret((const unsigned char[]){0, 1, 2, 3, 4}, HIDE(5)) == 26076);
    CHECK(name(HIDE(3))[2] == 'r' && name(HIDE(9))[0] == 'm');
}
