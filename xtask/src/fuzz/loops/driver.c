// Runs a kernel many times, on arrays that overlap or that end against an unmapped page, and prints a hash of all
// that it returns and writes.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#pragma STDC FP_CONTRACT OFF
#define PLAIN __attribute__((optnone, noinline)) static

enum { ARRAYS = 3, REGION = 1 << 16, MARGIN = 160, TRIALS = 75 };

// Iteration `i` may touch the elements from `stride * i + low` to `stride * i + high`. A stride of zero is the
// kernel's `s`. A short array is touched only while `i < k`.
struct array { int type, size, is_float, stride, low, high, is_short, may_overlap; };
typedef uint64_t kernel(void *, void *, void *, long n, long k, long s);

static char *regions[ARRAYS];
static uint64_t state;
static const uint16_t table[16] = {3, 1, 4, 1, 5, 9, 2, 6, 500, 35, 8, 9, 7, 65535, 3, 2};

PLAIN uint64_t draw(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state ^ state >> 29;
}

PLAIN uint64_t bits_of(double number) {
  uint64_t bits = 0;
  if (number == number) memcpy(&bits, &number, 8);
  return bits;
}

// Fills the elements from `first` up to `end` that are mapped, or else hashes them.
PLAIN uint64_t visit(char *region, char *first, char *end, struct array array, int fills) {
  uint64_t hash = 0, edges[] = {0, -1, 1ull << (8 * array.size - 1), (1ull << (8 * array.size - 1)) - 1};
  for (char *at = first < region ? region : first; at < end && at < region + REGION; at += array.size) {
    uint64_t bits = 0;
    if (fills) {
      bits = draw();
      if (array.is_float && array.size == 4) *(float *)at = (int)(bits % 2001 - 1000) / 7.0f;
      else if (array.is_float) *(double *)at = (int)(bits % 2001 - 1000) / 7.0;
      else memcpy(at, bits >> 61 ? &bits : &edges[bits >> 40 & 3], array.size);
    } else if (array.is_float) bits = bits_of(array.size == 4 ? *(float *)at : *(double *)at);
    else memcpy(&bits, at, array.size);
    hash = hash * 31 + bits + (hash >> 40);
  }
  return hash;
}

PLAIN void run(const char *name, kernel *function, long fixed_count, const struct array *arrays) {
  static const int counts[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 20, 31, 32, 33, 48,
                               63, 64, 65, 80, 99, 127, 128, 131};
  uint64_t hash = state = 1;
  for (int trial = 0; trial < TRIALS; trial++) {
    long n = fixed_count ? fixed_count : counts[trial % (sizeof counts / sizeof *counts)];
    long k = draw() % (2 * n + 1), s = 1 + (draw() % 4 == 0);
    char *bases[ARRAYS], *firsts[ARRAYS], *ends[ARRAYS], *homes[ARRAYS];
    for (int index = 0; index < ARRAYS; index++) {
      struct array array = arrays[index];
      long count = array.is_short && k < n ? k : n;
      long stride = array.stride ? array.stride : s;
      long bytes = count ? (stride * (count - 1) + array.high - array.low + 1) * array.size : 0;
      int other = draw() % ARRAYS;
      homes[index] = regions[index];
      firsts[index] = homes[index] + (trial % 3 == 0 ? 0 : trial % 3 == 1 ? REGION - bytes : REGION / 2);
      if (trial % 3 == 2 && other < index && arrays[other].type == array.type && array.may_overlap) {
        int reach = draw() % 2 ? 5 : draw() % 2 ? 70 : bytes / array.size + 2;
        homes[index] = homes[other];
        firsts[index] = firsts[other] + ((long)(draw() % (2 * reach + 1)) - reach) * array.size;
      }
      bases[index] = firsts[index] - array.low * array.size;
      ends[index] = firsts[index] + bytes;
      visit(homes[index], firsts[index] - MARGIN, ends[index] + MARGIN, array, 1);
    }
    hash = hash * 31 + function(bases[0], bases[1], bases[2], n, k, s);
    for (int index = 0; index < ARRAYS; index++)
      hash = hash * 31 + visit(homes[index], firsts[index] - MARGIN, ends[index] + MARGIN, arrays[index], 0);
  }
  printf("%s %llx\n", name, (unsigned long long)hash);
}

PLAIN void map_regions(void) {
  char *all = mmap(0, (2 * ARRAYS + 1) * REGION, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int index = 0; index < ARRAYS; index++) {
    regions[index] = all + (2 * index + 1) * REGION;
    mprotect(regions[index], REGION, PROT_READ | PROT_WRITE);
  }
}
