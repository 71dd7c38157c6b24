// The guard changes while a protected function runs, so the program exits with zero only if that guard is checked.
#include <stdlib.h>

unsigned long __stack_chk_guard = 1, own_guard = 1;
static unsigned long cells[8];

void __stack_chk_fail(void) { exit(0); }

__attribute__((noinline)) void change(char *buffer) {
  *buffer = 0;
  GUARD += 1;
}

__attribute__((noinline)) void protected(void) {
  char buffer[32];
  change(buffer);
}

__attribute__((no_stack_protector)) int main(void) {
#ifdef BASE
  // arch_prctl(ARCH_SET_GS, BASE)
  long result;
  __asm__ volatile("syscall" : "=a"(result) : "a"(158), "D"(0x1001), "S"(BASE) : "rcx", "r11", "memory");
#endif
  protected();
  return 1;
}
