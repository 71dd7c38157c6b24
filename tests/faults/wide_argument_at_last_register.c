// Each convention has its own rule for 128 bits that meet the last register: split, skipped, or left to what follows.
// with: wide_arguments.c
// only: 64-bit
#include "../support/check.h"
#define SIDE(name) own_##name
#include "../support/wide_arguments.c"

int gcc_calls_own(void);
FOR_EACH_COUNT(DECLARE_GCC)

int main(void) {
#define CALL_GCC(count, ...) CHECK(gcc_after_##count(ARGUMENTS(count)) == EXPECTED(count));
  FOR_EACH_COUNT(CALL_GCC)
  CHECK(gcc_calls_own());
  return 0;
}
