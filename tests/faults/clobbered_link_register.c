// Assembly that destroys the link register makes a leaf save its return address, on each path that reaches it.
// only: ppc64 ppc32 aarch64
#include "../support/check.h"

#ifdef __aarch64__
#define DESTROY() __asm__ volatile("mov x30, 0" ::: "x30")
#define CALL_NEXT() __asm__ volatile("bl 1f\n1:" ::: "lr")
#else
#define DESTROY() __asm__ volatile("mtlr %0" ::"r"(0L) : "lr")
#define CALL_NEXT() __asm__ volatile("bl 1f\n1:" ::: "lr")
#endif

APART int leaf(int x) {
  DESTROY();
  return x + 1;
}

APART int after_early_exit(int x) {
  if (x == 0) return 7;
  CALL_NEXT();
  return x * 3;
}

APART int before_tail_call(int x) {
  DESTROY();
  return leaf(x * 2);
}

APART int knows_its_caller(void) {
  void *before = __builtin_return_address(0);
  DESTROY();
  return before != 0 && before == __builtin_return_address(0);
}

int main(void) {
  CHECK(leaf(1) == 2 && after_early_exit(0) == 7 && after_early_exit(2) == 6);
  CHECK(before_tail_call(4) == 9 && knows_its_caller());
  return 0;
}
