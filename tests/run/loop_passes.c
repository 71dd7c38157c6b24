// Each loop is compiled twice, once with `optnone`. The two must agree for every trip count up to a few rounds of an
// unrolled loop, in their results and in all of memory.

#include <stddef.h>
#include <string.h>

enum { LENGTH = 512, MIDDLE = 200, MAX_COUNT = 20 };

struct wide {
    int key, rest[4];
};

long total;

#define LOOPS(X) \
    X(signed_index, for (int i = -k; i < n; i++) a[i + k] += i;) \
    X(inclusive, for (int i = 1; i <= n; i++) r += a[2 * i - k];) \
    X(unsigned_index, for (unsigned i = k; i < (unsigned)n; i++) r += a[i] ^ b[i];) \
    X(index_that_wraps, for (unsigned i = 0; i < (unsigned)n; i++) r = r % 9973 * 3 + a[(unsigned char)(i + 250)];) \
    X(counter_that_wraps, for (unsigned char i = 250; i != (unsigned char)(250 + n); i++) r = r % 9973 * 3 + a[i];) \
    X(downwards, for (int i = n - 1; i >= 0; i--) a[i] = b[i] + i;) \
    X(long_steps, for (int i = 0; i < n; i += 3) r += a[i];) \
    X(two_counters, int j = 5; for (int i = 0; i < n; i++, j++) a[j] += b[i]; r = j;) \
    X(meeting_counters, for (int i = 0, j = n; i < j; i++, j--) a[i] -= a[j];) \
    X(only_counts, long j = k; for (int i = 0; i < n; i++, j += 7) a[i]++; r = j;) \
    X(dead, for (int i = 0; i < n; i++) for (int j = 0; j < 100; j++) r += k;) \
    X(variable_stride, for (int i = 0; i < n; i++) a[i * k] += b[i * k + 1] + b[i * k - n];) \
    X(structs, for (int i = 0; i < n; i++) r += ((struct wide *)a)[i].key * ((struct wide *)b)[i].rest[2];) \
    X(search, for (; r < n; r++) if (((struct wide *)a)[r].key % 8 == k) break;) \
    X(rows, for (int i = 0; i < k; i++) for (int j = 0; j < n; j++) a[i * n + j] += b[j * k + i];) \
    X(decided_check, for (int i = 0; i < n; i++) { if (i < 0 || i >= n) return -1; r += a[i]; }) \
    X(failing_check, for (int i = 0; i < n; i++) { if (i >= 3 * k) return -i; a[i] += 2; }) \
    X(lower_bound, for (int i = k - 2; i < n; i++) { if (i < 0) return -1; a[i] += 2; }) \
    X(invariant_branch, for (int i = 0; i < n; i++) { if (k & 1) a[i] = i; else r += b[i]; }) \
    X(invariant_exit, for (int i = 0; i < n; i++) { a[i] = 1; if (k == 2) return i + 9; b[i] += 2; }) \
    X(fill_downwards, for (int i = n; i > 0; i--) a[i] = -1;) \
    X(move_down, for (int i = 0; i < n; i++) a[i] = a[i + 2];) \
    X(move_up, for (int i = n; i > 0; i--) a[i] = a[i - 2];) \
    X(smear, for (int i = 0; i < n; i++) a[i + 2] = a[i];) \
    X(running_sum, for (int i = 0; i < n; i++) a[i] = (a[i] + a[i - 1]) / (k + 1);) \
    X(running_sum_disturbed, for (int i = 0; i < n; i++) { a[i] += a[i - 1] / (k + 1); b[i - 1] = i; }) \
    X(checked_total, total = k; for (int i = 0; i < n; i++) { if (i == 5 * k) break; total += a[i]; } r = total;) \
    X(fill_pairs, for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1] = 0;) \
    X(by_pointer, for (int *p = a, *end = a + n; p != end; p++) *p += *b++;) \
    X(hinted, _Pragma("clang loop unroll_count(3)") for (int i = 0; i < n; i++) r = r % 9973 + 2 * a[i];)

#define DEFINE(name, ...) \
    __attribute__((noinline)) long name(int *a, int *b, int n, int k) { \
        long r = 0; \
        __VA_ARGS__ return r % 1000003; \
    } \
    __attribute__((optnone, noinline)) long plain_##name(int *a, int *b, int n, int k) { \
        long r = 0; \
        __VA_ARGS__ return r % 1000003; \
    }
LOOPS(DEFINE)

#define LIST(name, ...) {name, plain_##name},
static long (*const loops[][2])(int *, int *, int, int) = {LOOPS(LIST)};

static int memory[2][LENGTH];

int main(void) {
    for (size_t loop = 0; loop < sizeof loops / sizeof *loops; loop++)
        for (int n = 0; n <= MAX_COUNT; n++)
            for (int k = 0; k < 4; k++) {
                long results[2];
                for (int side = 0; side < 2; side++) {
                    int *a = memory[side] + MIDDLE;
                    for (int i = 0; i < LENGTH; i++) memory[side][i] = i * 37 % 11;
                    results[side] = loops[loop][side](a, a + 2 * k - 3, n, k);
                }
                if (results[0] != results[1] || memcmp(memory[0], memory[1], sizeof *memory)) return loop + 1;
            }
    return 0;
}
