// Finding a thread-local may be a call, which the IR does not show, and which may destroy any register that calls do.
// link: shared
// clang: -ftls-model=global-dynamic
#include <pthread.h>

#include "../support/check.h"

typedef int int4 __attribute__((vector_size(16)));
typedef double double4 __attribute__((vector_size(32)));

// Large, so that the first lookup in a thread has it copied through vector registers.
__thread long exported[512] = {7};
static __thread volatile long own = 9;

APART double scalars(double a, double b, float c, long d, long e, long f) {
  double sum = a + b, product = b * c;
  long seen = *(volatile long *)exported + own;
  return sum * seen + product + a + c + d * e + f;
}

APART int vectors(int4 a, int4 b, volatile double4 *wide) {
  double4 before = *wide;
  int4 sum = a + b;
  int seen = *(volatile long *)exported + own;
  *wide = before + seen;
  sum = sum * seen + a;
  return sum[0] + 1000 * sum[3];
}

static void *first_scalars(void *unused) { return (void *)(long)scalars(1, 2, 3, 4, 5, 6); }

static void *first_vectors(void *wide) { return (void *)(long)vectors((int4){1, 2, 3, 4}, (int4){5, 6, 7, 8}, wide); }

static long in_new_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  void *result = 0;
  pthread_create(&thread, 0, work, argument);
  pthread_join(thread, &result);
  return (long)result;
}

int main(void) {
  double4 wide = {1, 2, 3, 4};
  CHECK(in_new_thread(first_scalars, 0) == 84);
  CHECK(in_new_thread(first_vectors, &wide) == 196097);
  CHECK(wide[0] == 17 && wide[3] == 20);
  return 0;
}
