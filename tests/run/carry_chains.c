// Carries that pass through many words, beside the same arithmetic done in bytes.
// only: little-endian
#include "../support/check.h"
#include <string.h>

typedef unsigned long word;
enum { WORDS = 11 };

// Returns the last carry. `sign` is 1 for a sum and -1 for a difference.
static APART int by_bytes(word *out, const word *a, const word *b, int words, int sign) {
    int carry = 0;
    for (int i = 0; i < 8 * words; i++) {
        int total = ((unsigned char *)a)[i] + sign * (((unsigned char *)b)[i] + HIDE(carry));
        ((unsigned char *)out)[i] = total;
        carry = total != (unsigned char)total;
    }
    return carry;
}

// Each word is stored before the next is loaded.
static APART word add_words(word *out, const word *a, const word *b) {
    word carry = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) out[i] = __builtin_addcl(a[i], b[i], carry, &carry);
    return carry;
}

// Each chain overwrites the flags of the other.
static APART word both_chains(word *sum, word *difference, const word *a, const word *b) {
    word carry = 0, borrow = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        sum[i] = __builtin_addcl(a[i], b[i], carry, &carry);
        difference[i] = __builtin_subcl(a[i], b[i], borrow, &borrow);
    }
    return 2 * carry + borrow;
}

static const word EDGES[] = {0, 1, -1ul, -2ul, 1ul << 63, (1ul << 63) - 1};

int main(void) {
    word state = 1;
    for (int round = 0; round < 3000; round++) {
        word a[WORDS], b[WORDS], sum[WORDS], difference[WORDS], out[WORDS], other[WORDS];
        for (int i = 0; i < WORDS; i++) {
            state = state * 6364136223846793005 + 1442695040888963407;
            a[i] = EDGES[(state >> 40) % 6];
            // Most words pass a carry on, or most pass a borrow on.
            b[i] = state >> 61 == 0 ? EDGES[(state >> 50) % 6] : round & 1 ? ~a[i] : a[i];
        }
        word carry = by_bytes(sum, a, b, WORDS, 1), borrow = by_bytes(difference, a, b, WORDS, -1);
        CHECK(add_words(out, a, b) == carry && !memcmp(out, sum, sizeof sum));
        CHECK(both_chains(out, other, a, b) == 2 * carry + borrow);
        CHECK(!memcmp(out, sum, sizeof sum) && !memcmp(other, difference, sizeof sum));
    }
}
