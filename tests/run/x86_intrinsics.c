// The vendor's intrinsics, which an optimizer would mostly have replaced.
// only: x86_64
#include <immintrin.h>
#include "../support/check.h"

APART __attribute__((target("avx2"))) static void check_both_halves(void) {
    __v8si sums = _mm256_madd_epi16(_mm256_set_epi64x(HIDE(0x30002), 0, 0, 5), _mm256_set1_epi16(-10));
    __v4di shifted = _mm256_sll_epi64(_mm256_set_epi64x(1, 2, 3, HIDE(4)), _mm_cvtsi32_si128(HIDE(3)));
    CHECK(sums[0] == -50 && sums[6] == -50 && sums[1] == 0 && shifted[0] == 32 && shifted[3] == 8);
}

int main(void) {
    __m128i bytes = _mm_set_epi64x(HIDE(0x8000000000000000), 0x0100ff);
    CHECK(_mm_movemask_epi8(bytes) == 0x8001 && _mm_movemask_ps((__m128)bytes) == 8 && _mm_movemask_pd((__m128d)bytes) == 2);
    CHECK(_mm_sad_epu8(bytes, _mm_setzero_si128())[0] == 256 && _mm_packus_epi16(bytes, bytes)[1] == 0x01ff);
    if (__builtin_cpu_supports("avx2")) check_both_halves();
}
