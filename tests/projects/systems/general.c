// What a compiler would do in vector registers or by misaligned accesses, if it could. It exits with zero.
#include <stdarg.h>

struct task { long saved[12]; };
struct __attribute__((packed)) record { char tag; short small; int medium; long large; };

__attribute__((noinline)) void copy(struct task *to, const struct task *from) { *to = *from; }
__attribute__((noinline)) void clear(struct task *task) { *task = (struct task){0}; }

__attribute__((noinline)) long sum(int count, ...) {
  va_list list;
  va_start(list, count);
  long total = 0;
  while (count--) total += va_arg(list, long);
  va_end(list);
  return total;
}

__attribute__((noinline)) long rotate(struct record *record) {
  long large = record->large;
  record->large = record->medium;
  record->medium = record->small;
  record->small = large;
  return large;
}

int main(void) {
  struct task first = {{1, 2, 3, [11] = 12}}, second;
  copy(&second, &first);
  clear(&first);
  struct record record = {1, -2, -300000, 0x1122334455667788};
  if (rotate(&record) != 0x1122334455667788 || record.large != -300000 || record.medium != -2) return 1;
  if (record.small != 0x7788 || second.saved[11] != 12 || first.saved[11] != 0) return 2;
  return sum(10, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L) != 55;
}
