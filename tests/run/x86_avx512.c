// AVX-512's intrinsics that are done on each half, against the same on each quarter. They need only AVX2 to run.
// only: x86_64
#include <immintrin.h>
#include "../support/check.h"

static union { __m512i whole; __m128i quarter[4]; unsigned long long word[8]; } a, b, counts, result;
static __m128i count;

#define COMPARE(wide, narrow) \
    result.whole = (__m512i)wide; \
    for (int i = 0; i < 4; i++) CHECK(_mm_test_all_ones(_mm_cmpeq_epi8(result.quarter[i], (__m128i)narrow)))
#define BINARY(name) COMPARE(_mm512_##name(a.whole, b.whole), _mm_##name(a.quarter[i], b.quarter[i]))
#define BY(name, amount) COMPARE(_mm512_##name(a.whole, amount), _mm_##name(a.quarter[i], amount))
#define SHIFT(name, lane) BY(name##_##lane, count); BY(name##i_##lane, 5); BY(name##i_##lane, HIDE(3))
#define EACH(name) COMPARE(_mm512_##name(a.whole, counts.whole), _mm_##name(a.quarter[i], counts.quarter[i]))
#define PERMUTE(name, wide, narrow) \
    COMPARE(_mm512_##name((wide)a.whole, b.whole), _mm_##name((narrow)a.quarter[i], b.quarter[i]))

APART __attribute__((target("avx512bw"))) static void check_integers(void) {
    BINARY(avg_epu8); BINARY(avg_epu16); BINARY(mulhi_epi16); BINARY(mulhi_epu16); BINARY(mulhrs_epi16);
    BINARY(madd_epi16); BINARY(maddubs_epi16); BINARY(sad_epu8); BINARY(shuffle_epi8);
    BINARY(packs_epi16); BINARY(packs_epi32); BINARY(packus_epi16); BINARY(packus_epi32);
    SHIFT(sll, epi16); SHIFT(sll, epi32); SHIFT(sll, epi64); SHIFT(sra, epi16); SHIFT(sra, epi32);
    SHIFT(srl, epi16); SHIFT(srl, epi32); SHIFT(srl, epi64);
    EACH(sllv_epi32); EACH(sllv_epi64); EACH(srlv_epi32); EACH(srlv_epi64); EACH(srav_epi32);
    PERMUTE(permutevar_ps, __m512, __m128); PERMUTE(permutevar_pd, __m512d, __m128d);
}

#define ROUND(name) COMPARE(_mm512_##name##_epi128(a.whole, b.whole), _mm_##name##_si128(a.quarter[i], b.quarter[i]))

APART __attribute__((target("avx512f,vpclmulqdq,vaes"))) static void check_ciphers(void) {
    COMPARE(_mm512_clmulepi64_epi128(a.whole, b.whole, 0x10), _mm_clmulepi64_si128(a.quarter[i], b.quarter[i], 0x10));
    ROUND(aesenc); ROUND(aesenclast); ROUND(aesdec); ROUND(aesdeclast);
}

int main(void) {
    unsigned long long noise = HIDE(1);
    for (int i = 0; i < 8; i++) {
        a.word[i] = noise = noise * 0x9e3779b97f4a7c15 + 1;
        b.word[i] = noise = noise * 0x9e3779b97f4a7c15 + 1;
        counts.word[i] = 9 * i;
    }
    count[0] = HIDE(7);
    if (__builtin_cpu_supports("avx2")) check_integers();
    if (__builtin_cpu_supports("vpclmulqdq")) check_ciphers();
}
