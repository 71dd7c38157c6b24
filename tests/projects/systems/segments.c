// The segment gs is made to start at an array, and fs is the thread's own. It exits with zero.
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static long cells[8] = {11, 22, 33, 44};
register unsigned long stack __asm__("rsp");

__attribute__((noinline)) long sum(long __seg_gs *first, int count) {
  long total = 0;
  for (int i = 0; i < count; i++) total += first[i];
  return total;
}

int main(void) {
  syscall(SYS_arch_prctl, ARCH_SET_GS, cells);
  *(short __seg_gs *)32 = -1;
  *(double __seg_gs *)40 = 2.0;
  *(char __seg_gs *)49 = 1;
  __asm__ volatile("" : "+r"(stack) : : "memory");
  if (sum(0, 4) != 110 || cells[4] != 0xffff || cells[5] != 1L << 62 || cells[6] != 256) return 1;
  if (*(void *__seg_fs *)0 != __builtin_thread_pointer()) return 2;
  return (unsigned long)__builtin_frame_address(0) - stack > 4096;
}
