// What a single intrinsic does not show: spills of wide vectors and of masks, calls, loops and inline assembly.
// only: x86_64
// clang: -march=tigerlake -mprefer-vector-width=512
// flags: -mcpu=tigerlake
#include <immintrin.h>
#include "../support/check.h"

typedef int Ints __attribute__((vector_size(64)));
static int numbers[16 * 40];

APART static Ints twice(Ints vector) { return vector + vector; }

// More values than registers are live across a call.
#define TEN(X, tens) X(tens##0) X(tens##1) X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7) X(tens##8)
#define ALL(X) TEN(X, ) TEN(X, 1) TEN(X, 2) TEN(X, 3)
#define LOAD(n) Ints v##n = (Ints)_mm512_loadu_si512(numbers + 16 * n); \
    __mmask16 k##n = _mm512_cmpgt_epi32_mask((__m512i)v##n, _mm512_set1_epi32(n));
#define ADD(n) sum = (Ints)_mm512_mask_add_epi32((__m512i)sum, k##n, (__m512i)sum, (__m512i)v##n);
#define EXPECT(n) if (numbers[16 * n + lane] > n) expected += numbers[16 * n + lane];

APART static void check_spills(void) {
    ALL(LOAD)
    Ints sum = {0};
    ALL(ADD)
    sum = twice(sum);
    ALL(ADD)
    for (int lane = 0; lane < 16; lane++) {
        int expected = 0;
        ALL(EXPECT)
        CHECK(sum[lane] == 3 * expected);
    }
}

APART static void keep_positive(int *restrict to, const int *restrict from, const int *restrict places, int count) {
    for (int at = 0; at < count; at++) {
        if (from[at] > 0) to[at] = (from[places[at] & 63] & from[at]) ^ (count | ~places[at]);
    }
}

static void check_loop(void) {
    static int kept[100];
    keep_positive(kept, numbers, numbers + 100, HIDE(99));
    for (int at = 0; at < 100; at++) {
        int place = HIDE(numbers[100 + at]);
        CHECK(kept[at] == (at < 99 && numbers[at] > 0 ? (numbers[place & 63] & numbers[at]) ^ (99 | ~place) : 0));
    }
}

static void check_assembly(void) {
    Ints vector = (Ints)_mm512_loadu_si512(numbers), sum;
    __asm__("vpaddd %1, %1, %0%{%2%}%{z%}" : "=v"(sum) : "v"(vector), "Yk"((__mmask16)HIDE(0x8001)));
    __mmask16 same;
    __asm__("vmovdqa32 %1, %%zmm20; vpcmpeqd %%zmm20, %2, %0" : "=k"(same) : "v"(sum), "v"(twice(vector)) : "xmm20");
    CHECK(sum[15] == 2 * numbers[15] && sum[1] == 0 && same == 0x8001);
}

int main(void) {
    unsigned noise = HIDE(1);
    for (int at = 0; at < 16 * 40; at++) numbers[at] = ((int)(noise = noise * 0x9e3779b9 + 1) >> 20) | 1;
    check_spills();
    check_loop();
    check_assembly();
}
