// Accesses that are merged, narrowed, dropped, or moved behind a branch.
#include "../support/check.h"
#include <stdint.h>
#include <string.h>

static APART void put_big(uint8_t *p, uint64_t x) {
    p[0] = x >> 56, p[1] = x >> 48, p[2] = x >> 40, p[3] = x >> 32;
    p[4] = x >> 24, p[5] = x >> 16, p[6] = x >> 8, p[7] = x;
}
static APART void put_big_backward(uint8_t *p, uint64_t x) {
    p[3] = x >> 8, p[2] = x >> 16, p[1] = x >> 24, p[0] = x >> 32;
}
static APART void put_swapped_pairs(uint8_t *p, uint32_t x) { p[0] = x >> 8, p[1] = x, p[2] = x >> 24, p[3] = x >> 16; }
static APART void put_signed(uint8_t *p, int32_t x) { p[0] = x >> 28, p[1] = x >> 20; }
static APART void put_halves(uint16_t *p, uint32_t x) { p[0] = x >> 16, p[1] = x; }

static APART void set_field(uint32_t *p, uint8_t x) { *p = (*p & ~0xff0000) | x << 16; }
static APART void set_top(uint32_t *p, uint32_t x) { *p = (*p & 0xffff) | x << 16; }
static APART void restore(int *p, int *q) {
    int old = *p;
    *q = 5;
    *p = old;
}

static APART int both_after_store(int *p, int *q, int x) {
    int is_three = *p == 3;
    *q = 4;
    if (x > 0 & is_three) return HIDE(1);
    return 0;
}

#define COUNTER(name, type, step, test)                                                                                \
    static APART int name(type *p) {                                                                                   \
        type old = *p, new = old + step;                                                                               \
        *p = new;                                                                                                      \
        if (test) return HIDE(1);                                                                                      \
        return 0;                                                                                                      \
    }                                                                                                                  \
    static void check_##name(void) {                                                                                   \
        static const int64_t STARTS[] = {-3, -2, -1, 0, 1, 2, 3, INT32_MIN + 2, INT32_MAX - 2};                        \
        for (int i = 0; i < 9; i++) {                                                                                  \
            type count = STARTS[i], old = HIDE(count), new = HIDE(old + step);                                         \
            CHECK(name(&count) == (test) && count == new);                                                             \
        }                                                                                                              \
    }
COUNTER(was_last, int32_t, -1, old < 2)
COUNTER(was_not_last, int64_t, -1, old > 1)
COUNTER(was_positive, int32_t, -1, old > 0)
COUNTER(is_zero, uint64_t, -1, new == 0)
COUNTER(was_small, uint32_t, -1, old < 2)
COUNTER(was_enough, uint32_t, -2, old > 1)
COUNTER(has_wrapped, uint32_t, 1, new == 0)
COUNTER(was_negative, int32_t, 1, old < 0)
COUNTER(is_negative, int32_t, 2, new < 0)

int main(void) {
    uint8_t bytes[8];
    put_big(bytes, HIDE(0x0102030405060708));
    CHECK(!memcmp(bytes, "\1\2\3\4\5\6\7\10", 8));
    put_big_backward(bytes, HIDE(0x0102030405060708));
    CHECK(!memcmp(bytes, "\4\5\6\7\5", 5));
    put_swapped_pairs(bytes, HIDE(0x01020304));
    CHECK(!memcmp(bytes, "\3\4\1\2", 4));
    put_signed(bytes, HIDE(-0x70000000));
    CHECK(bytes[0] == 0xf9 && bytes[1] == 0);
    uint16_t halves[2];
    put_halves(halves, HIDE(0x01020304));
    CHECK(halves[0] == 0x0102 && halves[1] == 0x0304);

    uint32_t word = HIDE(0x11223344);
    set_field(&word, HIDE(0xee));
    CHECK(word == 0x11ee3344);
    set_top(&word, HIDE(0xabcdef));
    CHECK(word == 0xcdef3344);

    int three = 3;
    restore(&three, HIDE(&three));
    CHECK(three == 3);
    CHECK(both_after_store(&three, HIDE(&three), HIDE(1)) == 1 && three == 4);

    check_was_last(), check_was_not_last(), check_was_positive(), check_is_zero(), check_was_small();
    check_was_enough(), check_has_wrapped(), check_was_negative(), check_is_negative();
}
