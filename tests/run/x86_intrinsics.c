// The vendor's intrinsics as programs use them, and those whose results differ from run to run.
// only: x86_64
#include <immintrin.h>
#include "../support/check.h"

APART __attribute__((target("avx2"))) static void check_both_halves(void) {
    __v8si sums = _mm256_madd_epi16(_mm256_set_epi64x(HIDE(0x30002), 0, 0, 5), _mm256_set1_epi16(-10));
    __v4di shifted = _mm256_sll_epi64(_mm256_set_epi64x(1, 2, 3, HIDE(4)), _mm_cvtsi32_si128(HIDE(3)));
    CHECK(sums[0] == -50 && sums[6] == -50 && sums[1] == 0 && shifted[0] == 32 && shifted[3] == 8);
}

APART __attribute__((target("rdrnd,xsave"))) static void check_state(void) {
    static _Alignas(64) unsigned char area[4096];
    unsigned long long numbers[2], start = __rdtsc();
    while (!_rdrand64_step(numbers) || !_rdrand64_step(numbers + 1)) {}
    CHECK(numbers[0] != numbers[1] && __rdtsc() > start && _xgetbv(0) & 1);
    unsigned control = _mm_getcsr();
    _xsave64(area, 2);
    _mm_setcsr(control ^ _MM_ROUND_UP);
    CHECK(_mm_getcsr() != control);
    _xrstor64(area, 2);
    CHECK(_mm_getcsr() == control);
}

int main(void) {
    __m128i shifted = _mm_slli_epi32(_mm_set1_epi32(HIDE(3)), HIDE(4)), gone = _mm_srli_epi16(shifted, 300);
    CHECK(shifted[1] == 0x3000000030 && !gone[0]);
    if (__builtin_cpu_supports("avx2")) check_state();
    __m128i bytes = _mm_set_epi64x(HIDE(0x8000000000000000), 0x0100ff);
    CHECK(_mm_movemask_epi8(bytes) == 0x8001 && _mm_movemask_ps((__m128)bytes) == 8 && _mm_movemask_pd((__m128d)bytes) == 2);
    CHECK(_mm_sad_epu8(bytes, _mm_setzero_si128())[0] == 256 && _mm_packus_epi16(bytes, bytes)[1] == 0x01ff);
    if (__builtin_cpu_supports("avx2")) check_both_halves();
}
