// Integers of 64 bits, which some targets hold in two words, and the order of their bytes in memory.
#include <stdint.h>
#include <string.h>
#include "../support/check.h"

static const int64_t NUMBERS[] = {0, 1, -1, 7, -8, -9, 0x7fffffff, 0x80000000, 0xffffffff, 0x100000000, 0x1ffffffff,
                                  -0x100000000, -0x100000001, 0x123456789abcdef, INT64_MAX, INT64_MIN};
enum { COUNT = sizeof NUMBERS / sizeof *NUMBERS };

/* An operation with a constant has an expansion of its own, which must agree with the general one. */
#define AGREES(x, op, constant) CHECK((x op (constant)) == (x op HIDE(constant)))
#define COMPARES(x, constant) (AGREES(x, <, constant), AGREES(x, >, constant))
#define DIVIDES(x, constant) (AGREES(x, /, constant), AGREES(x, %, constant))

APART static void check_constants(int64_t x) {
    uint64_t u = x;
    COMPARES(x, 0ll), COMPARES(x, -1ll), COMPARES(x, 0xffffffffll), COMPARES(x, -0x100000000ll);
    COMPARES(u, 7ull), COMPARES(u, 0x100000000ull), COMPARES(u, 0x1ffffffffull);
    DIVIDES(x, 2ll), DIVIDES(x, 8ll), DIVIDES(x, 0x100000000ll), DIVIDES(u, 8ull);
}

APART static void check_overflow(int64_t a, int64_t b) {
    int64_t result;
    CHECK(__builtin_add_overflow(a, b, &result) == (b < 0 ? a < INT64_MIN - b : a > INT64_MAX - b));
    CHECK(__builtin_sub_overflow(a, b, &result) == (b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b));
}

APART static uint64_t rotate(uint64_t x, unsigned n) { return __builtin_rotateleft64(x, n); }

/* The store is forwarded to the load. */
APART static uint16_t second_halfword(unsigned char *bytes, uint64_t x) {
    memcpy(bytes, &x, sizeof x);
    uint16_t part;
    memcpy(&part, bytes + 2, sizeof part);
    return part;
}

APART static double from_bits(uint64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        check_constants(HIDE(NUMBERS[i]));
        for (int j = 0; j < COUNT; j++) check_overflow(HIDE(NUMBERS[i]), HIDE(NUMBERS[j]));
    }
    uint64_t expected = 0x8123456789abcdef;
    for (unsigned n = 0; n < 130; n++) {
        CHECK(rotate(HIDE(0x8123456789abcdefull), HIDE(n)) == expected);
        expected = expected << 1 | expected >> 63;
    }
    int is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    unsigned char bytes[8];
    CHECK(second_halfword(HIDE(&bytes[0]), HIDE(0x0102030405060708ull)) == (is_big_endian ? 0x0304 : 0x0506));
    CHECK(bytes[0] == (is_big_endian ? 1 : 8));
    CHECK(from_bits(HIDE(0x3ff0000000000001ull)) == 0x1.0000000000001p0);
}
