// Each atomic update gives the old value and stores the new one, at each width and with each ordering.
#include "../support/check.h"

#define UPDATE(T, order, name, new) { \
        T cell[3] = {1, old, 2}; \
        CHECK(__atomic_fetch_##name(&cell[1], operand, order) == old); \
        CHECK(cell[0] == 1 && cell[1] == (T)(new) && cell[2] == 2); \
    }

#define DEFINE(name, T, order) \
    APART static void name(T old, T operand) { \
        UPDATE(T, order, and, old & operand) \
        UPDATE(T, order, or, old | operand) \
        UPDATE(T, order, xor, old ^ operand) \
        UPDATE(T, order, max, old > operand ? old : operand) \
        UPDATE(T, order, min, old < operand ? old : operand) \
        T cell = old, expected = operand; \
        CHECK(__atomic_compare_exchange_n(&cell, &expected, 7, 0, order, __ATOMIC_RELAXED) == (old == operand)); \
        CHECK(expected == old && __atomic_exchange_n(&cell, 0, order) == (old == operand ? 7 : old)); \
    }

DEFINE(signed_bytes, signed char, __ATOMIC_RELAXED)
DEFINE(bytes, unsigned char, __ATOMIC_ACQUIRE)
DEFINE(signed_halves, short, __ATOMIC_RELEASE)
DEFINE(halves, unsigned short, __ATOMIC_ACQ_REL)
DEFINE(signed_words, int, __ATOMIC_ACQUIRE)
DEFINE(words, unsigned, __ATOMIC_RELEASE)
DEFINE(signed_longs, long, __ATOMIC_SEQ_CST)
DEFINE(longs, unsigned long, __ATOMIC_RELAXED)

int main(void) {
    static const long long values[] = {0, 5, -1, -6, 0x7f, 0x180, 0x8000, 0x17fff, 0x80000000, 0x123456789a};
    enum { COUNT = sizeof values / sizeof *values };
    for (int pair = 0; pair < COUNT * COUNT; pair++) {
        long long old = HIDE(values[pair / COUNT]), operand = HIDE(values[pair % COUNT]);
        signed_bytes(old, operand);
        bytes(old, operand);
        signed_halves(old, operand);
        halves(old, operand);
        signed_words(old, operand);
        words(old, operand);
        signed_longs(old, operand);
        longs(old, operand);
    }
}
