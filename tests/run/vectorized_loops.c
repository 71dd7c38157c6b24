// Loops that the optimizer vectorizes. Each is compared with a copy that is not optimized, for many trip counts, on
// arrays that overlap and on arrays that end at an unmapped page.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "../support/check.h"

enum { PAGE = 1 << 16, MOST = 70, BYTES = 1024 };

typedef uint64_t kernel(void *, void *, long);

#define KERNEL(name, A, B, ...)                                                                           \
  APART static uint64_t name(void *first, void *second, long n) {                                         \
    A *a = first; B *b = second; uint64_t result = 0; __VA_ARGS__ return result;                          \
  }                                                                                                       \
  __attribute__((optnone, noinline)) static uint64_t plain_##name(void *first, void *second, long n) {    \
    A *a = first; B *b = second; uint64_t result = 0; __VA_ARGS__ return result;                          \
  }

KERNEL(add, uint32_t, uint32_t, for (int i = 0; i < n; i++) a[i] += b[i] ^ i;)
KERNEL(backward, uint16_t, uint16_t, for (long i = n - 1; i >= 0; i--) a[i] = b[i] * 3u;)
KERNEL(mirror, uint32_t, uint32_t, for (long i = 0; i < n; i++) a[i] = b[n - 1 - i] + 1;)
KERNEL(average, uint8_t, uint8_t, for (uint8_t *end = a + n; a != end; a++, b++) *a = (*a + *b + 1) >> 1;)
KERNEL(saturate, uint8_t, int16_t,
       for (int i = 0; i < n; i++) { int x = b[i] / 64; a[i] = x < 0 ? 0 : x > 255 ? 255 : x; })
KERNEL(distance_four, uint32_t, uint32_t, for (long i = 4; i < n; i++) a[i] = a[i - 4] + 7;)
KERNEL(distance_one, uint32_t, uint32_t, for (long i = 1; i < n; i++) a[i] = a[i - 1] * 5 + 1;)
KERNEL(pairs, uint32_t, uint32_t, for (long i = 0; i < n / 2; i++) {
  uint32_t x = b[2 * i], y = b[2 * i + 1];
  a[2 * i + 1] = x - y, a[2 * i] = x + y;
})
KERNEL(gaps, uint32_t, uint32_t,
       _Pragma("clang loop vectorize(enable)") for (long i = 0; i < (n + 1) / 2; i++) a[2 * i] = ~b[2 * i];)
KERNEL(either, uint32_t, uint32_t,
       for (long i = 0; i < n; i++) { if (b[i] & 4) a[i] = b[i] / 3 + 9; else a[i] = b[i] >> 3 ^ 5; })
KERNEL(masked, uint32_t, uint32_t,
       _Pragma("clang loop vectorize(enable)") for (long i = 0; i < n + 20; i++) if (i < n) a[i] = b[i] + 2;)
KERNEL(differences, uint16_t, uint16_t,
       uint16_t last = 1; for (long i = 0; i < n; i++) { uint16_t x = b[i]; a[i] = x - last, last = x; } result = last;)
KERNEL(dot, int8_t, int8_t, uint32_t sum = 5; for (long i = 0; i < n; i++) sum += a[i] * b[i]; result = sum;)
KERNEL(count, uint8_t, uint8_t, for (long i = 0; i < n; i++) result += a[i] < b[i];)
KERNEL(extremes, int16_t, uint32_t, int16_t least = 99; uint32_t most = 1, all = -1, odd = 0, product = 3;
       for (long i = 0; i < n; i++) {
         if (a[i] < least) least = a[i];
         most = b[i] > most ? b[i] : most, all &= b[i] | 0xfffff, odd ^= b[i], product *= b[i] | 1;
       } result = least + most * 3ull + all * 5ull + odd * 7ull + product * 11ull;)
KERNEL(any, uint32_t, uint32_t,
       int found = 2; for (long i = 0; i < n; i++) if (a[i] % 64 == 0) found = 9; result = found;)
KERNEL(all, uint32_t, uint32_t,
       _Bool all = 1, some = 0;
       for (long i = 0; i < n; i++) all &= a[i] % 64 != 0, some = some || b[i] < 1u << 26; result = all + 2 * some;)
KERNEL(into_memory, uint32_t, uint32_t, for (long i = 0; i < n; i++) *a += b[i];)
KERNEL(one_after_another, uint32_t, uint32_t,
       int i = -64; for (; i < 0; i++) result += (i ^ n) & 21; for (; i < n; i++) a[i] = b[i] + i;)
KERNEL(in_order, uint8_t, uint8_t,
       float sum = 0; for (long i = 0; i < n; i++) sum += a[i] / 7.0f; result = sum * 0x1p20f;)
KERNEL(bounded, uint32_t, uint32_t,
       for (unsigned long i = 0; i < n + 5ul; i++) { if (i >= n) return i; a[i] = b[i] * 9; })

static char *pages;

static void fill(char *bytes) {
  uint32_t state = 1;
  for (int i = 0; i < BYTES; i++) bytes[i] = (state = state * 69069 + 1) >> 24;
}

// The arrays are in the first or the last bytes of the mapped page, from `area` on.
static void compare(kernel *function, kernel *plain, char *area, long first, long second, long n) {
  char expected[BYTES];
  fill(area);
  uint64_t result = plain(area + first, area + second, n);
  memcpy(expected, area, BYTES);
  fill(area);
  CHECK(function(area + first, area + second, n) == result);
  CHECK(memcmp(expected, area, BYTES) == 0);
}

static void test(kernel *function, kernel *plain, int first_size, int second_size) {
  char *start = pages + PAGE, *end = pages + 2 * PAGE - BYTES;
  for (long n = 0; n <= MOST; n++) {
    compare(function, plain, start, 0, BYTES / 2, n);
    compare(function, plain, start, BYTES / 2, 0, n);
    compare(function, plain, end, BYTES - n * first_size, 0, n);
    compare(function, plain, end, 0, BYTES - n * second_size, n);
  }
  for (long distance = -MOST; distance <= MOST && first_size == second_size; distance++)
    compare(function, plain, start, 320, 320 + distance * first_size, 67);
}

// An index of 32 bits wraps round in the middle of the loop.
APART static void wrapping(uint8_t *bytes, uint32_t first, uint32_t n) {
  for (uint32_t i = 0; i < n; i++) bytes[first + i] += 3;
}

#define TEST(name, first_size, second_size) test(name, plain_##name, first_size, second_size)

int main(void) {
  pages = mmap(0, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
  TEST(add, 4, 4), TEST(backward, 2, 2), TEST(mirror, 4, 4), TEST(average, 1, 1), TEST(saturate, 1, 2);
  TEST(distance_four, 4, 4), TEST(distance_one, 4, 4), TEST(pairs, 4, 4), TEST(gaps, 4, 4), TEST(either, 4, 4);
  TEST(masked, 4, 4), TEST(differences, 2, 2), TEST(dot, 1, 1), TEST(count, 1, 1), TEST(extremes, 2, 4);
  TEST(any, 4, 4), TEST(all, 4, 4), TEST(into_memory, 4, 4), TEST(one_after_another, 4, 4), TEST(in_order, 1, 1),
  TEST(bounded, 4, 4);

#ifdef __x86_64__
  uint8_t *huge = mmap(0, (1ul << 32) + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(mprotect(huge, PAGE, PROT_READ | PROT_WRITE) == 0);
  CHECK(mprotect(huge + (1ul << 32) - PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
  wrapping(huge, HIDE(-50u), HIDE(100u));
  wrapping(huge, HIDE(10u), HIDE(100u));
  CHECK(huge[-50u] == 3 && huge[-1u] == 3 && huge[9] == 3 && huge[49] == 6 && huge[109] == 3 && huge[110] == 0);
#endif
  return 0;
}
